//! Works out which program wrote each line, and at which hop it runs.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use crate::event::{Event, Outcome, What};
use crate::input::Intake;
use crate::parse::Vocabulary;
use crate::terms::Hop;

/// One program's lines in one log.
#[derive(Debug)]
pub struct Writer {
    pub source: usize,
    pub stream: String,
    pub hop: Hop,
    /// It logs the end of calls that go well, so a call with no end went unanswered.
    pub ends_calls: bool,
    /// It logs calls, so its requests are made on their behalf.
    pub logs_calls: bool,
}

/// The writers, outermost first, and the events of each.
pub fn identify<'a>(
    events: Vec<&'a Event>,
    intake: &Intake,
    vocabulary: &Vocabulary,
) -> (Vec<Writer>, Vec<Vec<&'a Event>>) {
    let mut logs: BTreeMap<_, Vec<&Event>> = BTreeMap::new();
    for event in events {
        let source = intake.files[event.line.place.file].source;
        logs.entry((&intake.files[source].name, source, &event.line.stream, event.line.style)).or_default().push(event);
    }
    let mut found = Vec::new();
    for ((name, source, stream, _), events) in logs {
        let file_name = Path::new(name).file_name().map_or(name.into(), |name| name.to_string_lossy());
        let by_name = vocabulary.hop_named(stream).or_else(|| vocabulary.hop_named(&file_name));
        for (named, events) in split_by_named_hop(events) {
            let writer = Writer {
                source,
                stream: stream.clone(),
                hop: hop(&events, named.or(by_name)),
                ends_calls: events
                    .iter()
                    .any(|event| matches!(&event.what, What::CallEnded(end) if end.cause().is_none())),
                logs_calls: events.iter().any(|event| is_call(event)),
            };
            found.push((writer, events));
        }
    }
    found.sort_by_key(|(writer, _)| writer.hop);
    found.into_iter().unzip()
}

fn is_call(event: &Event) -> bool {
    matches!(event.what, What::CallSent | What::CallEnded(_))
}

/// A merged log whose lines name their service holds several writers.
fn split_by_named_hop(events: Vec<&Event>) -> Vec<(Option<Hop>, Vec<&Event>)> {
    let mut parts: BTreeMap<Option<Hop>, Vec<&Event>> = BTreeMap::new();
    events.iter().for_each(|&event| parts.entry(event.line.hop.named).or_default().push(event));
    let starts_calls = |hop| parts.get(&hop).is_some_and(|part| part.iter().any(|event| event.what == What::CallSent));
    let is_merged =
        starts_calls(Some(Hop::Client)) && parts.len() > 1 && (!parts.contains_key(&None) || starts_calls(None));
    if is_merged || parts.len() == 1 { parts.into_iter().collect() } else { vec![(None, events)] }
}

fn hop(events: &[&Event], by_name: Option<Hop>) -> Hop {
    let any = |test: &dyn Fn(&Event) -> bool| events.iter().any(|event| test(event));
    let has_calls = any(&is_call);
    let calls = || events.iter().filter(|event| is_call(event) || !has_calls);
    let has_requests =
        any(&|event| matches!(event.what, What::RequestSent | What::RequestEnded(_) | What::Recorded(_)));
    let gave_up = any(&|event| matches!(&event.what, What::CallEnded(end) if Outcome::gave_up(end)));
    let by_wording = commonest(calls().map(|event| event.line.hop.by_wording));
    let by_structure = match (has_calls, has_requests) {
        (true, true) => Hop::Server,
        (true, false) => by_wording.filter(|&hop| hop != Hop::Supplier && !gave_up).unwrap_or(Hop::Client),
        (false, _) if any(&|event| event.what == What::RequestSent) => Hop::Server,
        (false, true) => by_wording.unwrap_or(Hop::Supplier),
        (false, false) => Hop::Server,
    };
    // A supplier knows nothing of tools, and an export is the supplier's, whatever the file is called.
    let by_name =
        by_name.filter(|&hop| if hop == Hop::Supplier { !has_calls } else { !any(&|event| event.facts.exported) });
    let by_layout = calls().filter_map(|event| event.line.hop.by_layout).min();
    events[0].line.hop.stated.or(by_layout).or(by_name).unwrap_or(by_structure)
}

fn commonest(hops: impl Iterator<Item = Option<Hop>>) -> Option<Hop> {
    let mut counts: HashMap<Hop, usize> = HashMap::new();
    hops.flatten().for_each(|hop| *counts.entry(hop).or_default() += 1);
    counts.into_iter().max_by_key(|&(hop, count)| (count, std::cmp::Reverse(hop))).map(|(hop, _)| hop)
}
