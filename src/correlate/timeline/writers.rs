//! Events go in, and come out by the program that wrote them, with the hop at which it runs.

use std::collections::BTreeMap;
use std::path::Path;

use foldhash::{HashMap, HashSet};

use super::blocks::{Logs, join_continued};
use super::event::{EventId, TimedEvent};
use super::repeats::Told;
use super::writer::{Writer, WriterId};
use crate::base::time::Span;
use crate::input::Manifest;
use crate::model::codes::Hop;
use crate::model::event::{Event, Outcome, What};
use crate::model::limits::{MOST_CANDIDATES, NEIGHBOURS, PROMPT};
use crate::model::place::Place;
use crate::parse::{NamePart, Restarts, Vocabulary};

/// The writers, outermost first, and the events of each.
pub fn identify<'a>(
    events: Vec<Told<'a>>,
    manifest: &Manifest,
    restarts: &Restarts,
    vocabulary: &Vocabulary,
) -> (Box<[Writer]>, Vec<Vec<&'a Event>>) {
    let mut logs = Logs::new();
    for Told { event, log } in events {
        let source = manifest.files[log.place.file].source;
        logs.entry((&manifest.files[source].name, source, &log.stream, log.style)).or_default().push(event);
    }
    let mut found = Vec::new();
    for ((name, source, stream, _), events) in join_continued(logs, vocabulary) {
        let file_name = Path::new(name).file_name().map_or(name.into(), |name| name.to_string_lossy());
        let by_name = vocabulary.hop_named(stream).or_else(|| vocabulary.hop_named(&file_name));
        let is_named_proxy = vocabulary.has(stream, NamePart::Proxy) || vocabulary.has(&file_name, NamePart::Proxy);
        let part = |event: &Event| restarts.above(event.line.place, &event.line.stream);
        let mut pasted: BTreeMap<usize, Vec<&Event>> = BTreeMap::new();
        events.into_iter().for_each(|event| pasted.entry(part(event)).or_default().push(event));
        for (named, events) in pasted.into_values().flat_map(split_by_named_hop) {
            let told = told_hop(&events, named.or(by_name));
            let writer = Writer {
                id: WriterId(found.len()),
                source,
                stream: stream.clone(),
                hop: told.unwrap_or_else(|| guessed_hop(&events)),
                starts_calls: events.iter().any(|event| event.what == What::CallSent),
                ends_calls: call_ends(&events).any(|end| end.cause().is_none()),
                ends_failed_calls: call_ends(&events).any(|end| end.cause().is_some()),
                ends_requests: events.iter().any(|event| matches!(event.what, What::RequestEnded(_))),
                is_hop_guessed: told.is_none(),
                is_skewed: false,
                is_proxy: is_named_proxy
                    || events
                        .iter()
                        .any(|event| event.facts.proxied || matches!(event.facts.status, Some(499 | 502 | 504))),
            };
            found.push((writer, events));
        }
    }
    found.sort_by_key(|(writer, _)| writer.hop);
    found.iter_mut().enumerate().for_each(|(at, (writer, _))| writer.id = WriterId(at));
    let (writers, events): (Vec<_>, _) = found.into_iter().unzip();
    (writers.into(), events)
}

fn call_ends<'e>(events: &[&'e Event]) -> impl Iterator<Item = &'e Outcome> {
    events.iter().filter_map(|event| if let What::CallEnded(end) = &event.what { Some(end) } else { None })
}

fn is_call_line(event: &Event) -> bool {
    matches!(event.what, What::CallSent | What::CallEnded(_))
}

/// A merged log holds several writers if its lines name their service, or some are in a client's own layout.
fn split_by_named_hop(events: Vec<&Event>) -> Vec<(Option<Hop>, Vec<&Event>)> {
    let mut parts: BTreeMap<Option<Hop>, Vec<&Event>> = BTreeMap::new();
    let hop = |event: &Event| event.line.hop.named.or(event.line.hop.by_layout.filter(|&hop| hop == Hop::Client));
    events.iter().for_each(|&event| parts.entry(hop(event)).or_default().push(event));
    let starts_calls = |hop| parts.get(&hop).is_some_and(|part| part.iter().any(|event| event.what == What::CallSent));
    let is_merged = starts_calls(Some(Hop::Client)) && (!parts.contains_key(&None) || starts_calls(None));
    if is_merged || parts.len() == 1 { parts.into_iter().collect() } else { vec![(None, events)] }
}

fn told_hop(events: &[&Event], by_name: Option<Hop>) -> Option<Hop> {
    let has_calls = events.iter().any(|event| is_call_line(event));
    let is_export = events.iter().any(|event| event.facts.exported);
    // A supplier knows nothing of tools, and an export is the supplier's, whatever the file is called.
    let by_name = by_name.filter(|&hop| if hop == Hop::Supplier { !has_calls } else { !is_export });
    let by_layout = events
        .iter()
        .filter(|event| is_call_line(event) || !has_calls)
        .filter_map(|event| event.line.hop.by_layout)
        .min();
    events[0].line.hop.stated.or(by_layout).or(by_name)
}

fn guessed_hop(events: &[&Event]) -> Hop {
    let any = |test: &dyn Fn(&Event) -> bool| events.iter().any(|event| test(event));
    let has_calls = any(&is_call_line);
    let has_requests = any(&|event| {
        matches!(event.what, What::RequestSent | What::RequestEnded(_) | What::Recorded(_) | What::Listed)
    });
    let by_wording = commonest(
        events.iter().filter(|event| is_call_line(event) || !has_calls).map(|event| event.line.hop.by_wording),
    );
    // Whoever sends a request learns of its record only from the answer.
    let records_before_answering = events.windows(3).any(|it| {
        matches!([&it[0].what, &it[1].what, &it[2].what], [What::RequestSent, What::Recorded(_), What::RequestEnded(_)])
    });
    match (has_calls, has_requests) {
        (false, true) if records_before_answering => Hop::Supplier,
        (true, true) => Hop::Server,
        (true, false) => by_wording.filter(|&hop| hop != Hop::Supplier).unwrap_or(Hop::Client),
        (false, true) if !any(&|event| event.what == What::RequestSent) => {
            by_wording.map_or(Hop::Supplier, |hop| hop.max(Hop::Server))
        }
        (false, _) => Hop::Server,
    }
}

/// Of two logs of the same calls, the one that sees each call first is the client's.
pub fn correct_guesses(writers: &mut [Writer], events: &[TimedEvent<'_>]) {
    let starts = |lines: &'_ [TimedEvent<'_>]| -> Vec<EventId> {
        lines
            .iter()
            .filter(|line| {
                matches!(line.event.what, What::CallSent | What::CallMentioned) && line.facts().tool.is_some()
            })
            .take(NEIGHBOURS)
            .map(|line| line.order)
            .collect()
    };
    let logs: Vec<Vec<EventId>> = events
        .chunk_by(|one, other| one.writer == other.writer)
        .map(starts)
        .filter(|starts| !starts.is_empty())
        .take(MOST_CANDIDATES)
        .collect();
    let repeats = |inner: &[EventId], outer: &[EventId]| {
        let is_repeat = |line: &TimedEvent<'_>, first: &TimedEvent<'_>| {
            let is_prompt = line.since(first).is_some_and(|gap| gap > Span::ZERO && gap < PROMPT);
            is_prompt && line.event.format != first.event.format && line.facts().fits_intent(first.facts())
        };
        2 * inner.iter().filter(|&&line| outer.iter().any(|&first| is_repeat(&events[line], &events[first]))).count()
            > inner.len()
    };
    for (inner, outer) in logs.iter().flat_map(|inner| logs.iter().map(move |outer| (inner, outer))) {
        let (one, other) = (events[inner[0]].writer, events[outer[0]].writer);
        if one == other || writers[one].hop != writers[other].hop || !repeats(inner, outer) || repeats(outer, inner) {
            continue;
        }
        for (writer, hop) in [(one, Hop::Server), (other, Hop::Client)] {
            if writers[writer].is_hop_guessed {
                writers[writer].hop = hop;
            }
        }
    }
}

/// Behind a balancer, one replica may log a call's start and another its end. Gives the writer that has the start,
/// for each such end.
pub fn replicas_with_the_start(writers: &[Writer], events: &[Vec<&Event>]) -> HashMap<Place, WriterId> {
    let mut by_id: HashMap<(Hop, &str), Vec<(WriterId, &Event)>> = HashMap::default();
    let mut formats: HashMap<WriterId, HashSet<u64>> = HashMap::default();
    for (writer, events) in std::iter::zip(writers, events).filter(|_| writers.len() > 1) {
        for &event in events.iter().filter(|event| is_call_line(event)) {
            formats.entry(writer.id).or_default().insert(event.format);
            let Some(id) = event.facts.ids.first() else { continue };
            by_id.entry((writer.hop, &id.value)).or_default().push((writer.id, event));
        }
    }
    let moved = |mut lines: Vec<(WriterId, &Event)>| {
        lines.sort_by_key(|(_, event)| event.what != What::CallSent);
        let [(starter, start), (ender, end)] = lines[..] else { return None };
        // A session may be stored as a file for each message.
        let is_next_message =
            start.line.layout.is_some() && start.line.layout == end.line.layout && !writers[ender].starts_calls;
        let are_replicas = || starter != ender && (is_next_message || !formats[&starter].is_disjoint(&formats[&ender]));
        (start.what == What::CallSent && end.what != What::CallSent && are_replicas())
            .then_some((end.line.place, starter))
    };
    by_id.into_values().filter_map(moved).collect()
}

fn commonest(hops: impl Iterator<Item = Option<Hop>>) -> Option<Hop> {
    let mut counts: HashMap<Hop, usize> = HashMap::default();
    hops.flatten().for_each(|hop| *counts.entry(hop).or_default() += 1);
    counts.into_iter().max_by_key(|&(hop, count)| (count, std::cmp::Reverse(hop))).map(|(hop, _)| hop)
}

#[cfg(test)]
mod tests {
    use crate::correlate::examples::actions;

    #[test]
    fn a_call_that_one_replica_starts_and_another_ends_is_one_attempt() {
        let logs = "server-1.log
            00:00.0 handling tool call tool=book_van day=4 request_id=c81f
            00:02.4 tool book_van succeeded request_id=d92a booking_id=BK-7711
            server-2.log
            00:00.4 tool book_van succeeded request_id=c81f booking_id=BK-7710
            00:02.0 handling tool call tool=book_van day=9 request_id=d92a";
        assert_eq!(actions(logs), ["book_van executed 1 BK-7710", "book_van executed 1 BK-7711"]);
    }
}
