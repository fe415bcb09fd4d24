//! The blocks of a paste go in, and come out as logs: a block that goes on where another stops is that log.

use std::collections::BTreeMap;

use crate::input::LogId;
use crate::model::event::{Event, What};
use crate::model::limits::{MOST_CANDIDATES, NEIGHBOURS};
use crate::parse::Vocabulary;

/// Events by their file's name and number, their stream and their style.
pub type Logs<'k, 'a> = BTreeMap<BlockKey<'k>, Vec<&'a Event>>;
type BlockKey<'k> = (&'k String, LogId, &'k String, u8);

pub fn join_continued<'k, 'a>(mut logs: Logs<'k, 'a>, vocabulary: &Vocabulary) -> Logs<'k, 'a> {
    // A paste has a few blocks. A file with more streams is a fleet's.
    if logs.len() > MOST_CANDIDATES {
        return logs;
    }
    let mut keys: Vec<BlockKey<'k>> = logs.keys().copied().collect();
    keys.sort_by_key(|key| logs[key][0].line.place);
    for (at, later) in keys.iter().enumerate() {
        let is_continued = |earlier: &&BlockKey<'k>| {
            let (_, source, heading, style) = **earlier;
            let hop = vocabulary.hop_named(later.2);
            (source, style) == (later.1, later.3)
                && (hop.is_none() || hop == vocabulary.hop_named(heading))
                && logs.get(*earlier).is_some_and(|events| goes_on(events, &logs[later]))
        };
        if let Some(earlier) = keys[..at].iter().rfind(is_continued) {
            let events = logs.remove(later).unwrap_or_default();
            logs.entry(*earlier).or_default().extend(events);
        }
    }
    logs
}

/// The later block is further down and later in time, in the same layout, and ends a call that only the earlier began.
fn goes_on(earlier: &[&Event], later: &[&Event]) -> bool {
    let (last, next) = (earlier[earlier.len() - 1], later[0]);
    let is_later = last.stamp.zip(next.stamp).is_some_and(|(last, next)| {
        (last.day, last.offset) == (next.day, next.offset) && last.since_midnight <= next.since_midnight
    });
    let is_its_start = |start: &&Event, end: &Event| {
        let is_named =
            start.facts.shares_id(&end.facts) || (end.facts.rpc_id.is_some() && start.facts.rpc_id == end.facts.rpc_id);
        start.what == What::CallSent && is_named && start.line.layout == end.line.layout
    };
    let is_begun_earlier = |end: &&Event| {
        matches!(end.what, What::CallEnded(_))
            && end.line.layout.is_some()
            && earlier.iter().rev().take(2 * NEIGHBOURS).any(|start| is_its_start(start, end))
            && !later.iter().take(2 * NEIGHBOURS).any(|start| is_its_start(start, end))
    };
    last.line.place < next.line.place && is_later && later.iter().take(2 * NEIGHBOURS).any(is_begun_earlier)
}
