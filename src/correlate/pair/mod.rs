//! The timeline goes in. Out comes a node for each call, request and record, made of one writer's lines about it.

mod calls;
mod ends;
mod loose;
mod requests;
mod same_call;
mod starts;
mod timing;
mod unnamed;

use super::timeline::{TimedEvent, Timeline, Writer};
use super::tools::Tools;
use super::tree::Forest;
use crate::model::codes::Hop;
use crate::model::event::What;
use calls::Calls;

pub fn into_nodes<'a>(timeline: &'a Timeline<'a>, tools: &Tools<'_>) -> Forest<'a> {
    let (mut forest, starts) = (Forest::default(), timing::starts(&timeline.events));
    for lines in timeline.events.chunk_by(|one, other| one.writer == other.writer) {
        let writer = &timeline.writers[lines[0].writer];
        pair_calls(Calls::new(lines, writer, &starts, &mut forest), lines, writer, tools);
        requests::collect(lines, writer, &mut forest);
        requests::place_announcements(lines, writer, &mut forest);
        requests::lend_references(writer, &mut forest);
    }
    forest
}

fn pair_calls<'a>(mut calls: Calls<'a, '_>, lines: &'a [TimedEvent<'a>], writer: &Writer, tools: &Tools<'_>) {
    let mut loose = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        match &line.event.what {
            What::CallSent => calls.start(line),
            What::CallMentioned => calls.mention(line),
            What::CallEnded(outcome) if !same_call::is_about_a_request(lines, at, writer) => calls.end(line, outcome),
            What::OtherRpcSent => calls.other_rpc(line),
            What::RetryAnnounced => calls.announced = Some(line.order),
            What::SomethingFailed(_) if writer.hop == Hop::Client => {
                match calls.whose_timer_fired(line, &lines[at + 1..]) {
                    Some(call) => calls.add_line(call, line),
                    None => loose.push(line),
                }
            }
            What::SomethingFailed(_) | What::Rehearsal => loose.push(line),
            _ => {}
        }
    }
    for line in loose {
        match writer.hop {
            _ if line.event.what == What::Rehearsal => calls.withdraw_success_around(line),
            Hop::Client => calls.loose_end(line, tools),
            _ => calls.doubt_success_around(line, tools),
        }
    }
    calls.doubt_swapped_ends(tools);
}
