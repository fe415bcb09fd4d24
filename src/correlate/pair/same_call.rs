//! Two of one writer's lines go in; whether they can be about one call comes out.

use crate::correlate::choose::differ;
use crate::correlate::timeline::{TimedEvent, Writer};
use crate::model::codes::Hop;
use crate::model::event::{Facts, Outcome, UNNAMED_ANSWER, What};
use crate::model::limits::{NEIGHBOURS, SAMPLE};

/// Whether nothing shown speaks against the two being one call.
pub fn may_be_one(call: &Facts, line: &Facts) -> bool {
    !call.tools_differ(line)
        && !call.keys_differ(line)
        && !call.references_differ(line)
        && !call.parties_differ(line)
        && !differ(&call.rpc_id, &line.rpc_id)
        && !differ(&call.connection, &line.connection)
        && !differ(&call.trace, &line.trace)
        && !call.ids_differ(line)
}

/// Whether the line that gave this event announces a retry too.
pub fn announces_retry(lines: &[TimedEvent<'_>], at: usize) -> bool {
    lines.get(at + 1).is_some_and(|next| next.event.what == What::RetryAnnounced && next.shares_line(&lines[at]))
}

/// Whether a line that names a tool and an ending is about one request of the call, which goes on.
pub fn is_about_a_request(lines: &[TimedEvent<'_>], at: usize, writer: &Writer) -> bool {
    answers_a_request(lines, at) || repeats_a_request(lines, at, writer)
}

/// "Received response", where the call's line before it sent a request.
fn answers_a_request(lines: &[TimedEvent<'_>], at: usize) -> bool {
    let mut earlier = lines[..at].iter().rev().take(SAMPLE);
    lines[at].event.rule == UNNAMED_ANSWER
        && earlier.find(|line| may_be_one(line.facts(), lines[at].facts())).is_some_and(|line| {
            line.event.what == What::RequestSent && line.facts().request.as_ref().is_some_and(|it| !it.is_rpc)
        })
}

/// A server tells of a failure and a retry on one line, and the tool is not called again.
fn repeats_a_request(lines: &[TimedEvent<'_>], at: usize, writer: &Writer) -> bool {
    let line = &lines[at];
    let is_like = |next: &&TimedEvent<'_>| {
        matches!(next.event.what, What::CallSent | What::CallEnded(_)) && may_be_one(line.facts(), next.facts())
    };
    let is_start = |line: &TimedEvent<'_>| line.event.what == What::CallSent;
    let is_called_again = || lines[at + 1..].iter().take(NEIGHBOURS).find(is_like).is_some_and(is_start);
    let was_called = || lines[..at].iter().rev().take(SAMPLE).filter(is_like).any(is_start);
    announces_retry(lines, at)
        && line.outcome().and_then(Outcome::cause).is_some()
        && writer.hop != Hop::Client
        && !is_called_again()
        && was_called()
}
