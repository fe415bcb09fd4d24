//! An action goes in; when each attempt landed, and whether anyone was still waiting for it, comes out.

use std::collections::HashSet;

use crate::base::time::Span;
use crate::model::codes::{Happening, Hop, Kind};
use crate::model::report::{ActionReport, TimelineEntry};

/// The first line that shows one effect of a write.
pub struct Landing {
    /// An index into the timeline.
    pub entry: usize,
    pub late: Option<Lateness>,
}

pub struct Lateness {
    /// The entry in which the caller stopped waiting.
    pub gave_up: usize,
    who: Hop,
    by: Option<Span>,
}

impl std::fmt::Display for Lateness {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if let Some(span) = self.by {
            write!(out, "{span} ")?;
        }
        write!(out, "after the {} gave up", self.who)
    }
}

pub fn landings(action: &ActionReport) -> Vec<Landing> {
    let (mut attempts, mut receipts) = (HashSet::new(), HashSet::new());
    let mut landings = Vec::new();
    for (index, entry) in action.timeline.iter().enumerate() {
        if action.kind == Kind::Read || entry.happening != Happening::Succeeded || is_replay(action, entry) {
            continue;
        }
        let new_attempt = entry.attempt.map(|number| attempts.insert(number));
        let new_receipt = receipt(action, entry).map(|receipt| receipts.insert(receipt));
        if new_receipt.or(new_attempt) == Some(true) {
            landings.push(Landing { entry: index, late: lateness(&action.timeline[..index], entry) });
        }
    }
    landings
}

/// The receipt on this line, or else the one that its attempt turned out to have.
pub fn receipt<'a>(action: &'a ActionReport, entry: &'a TimelineEntry) -> Option<&'a str> {
    let attempt = || action.attempts.iter().find(|attempt| Some(attempt.number) == entry.attempt);
    entry.receipt.as_deref().or_else(|| attempt()?.receipt.as_deref())
}

pub fn is_replay(action: &ActionReport, entry: &TimelineEntry) -> bool {
    action.replays().any(|attempt| Some(attempt.number) == entry.attempt)
}

fn lateness(earlier: &[TimelineEntry], landed: &TimelineEntry) -> Option<Lateness> {
    let callers = [(Hop::Client, Happening::CallSent), (Hop::Server, Happening::RequestSent)];
    callers.into_iter().filter(|(who, _)| *who < landed.hop).find_map(|(who, asks_again)| {
        let is_giving_up = |entry: &TimelineEntry| entry.hop == who && entry.happening == Happening::GaveUp;
        let on_this_attempt = |entry: &TimelineEntry| entry.attempt.is_some() && entry.attempt == landed.attempt;
        let waiting_since = earlier.iter().rposition(|entry| entry.hop == who && entry.happening == asks_again);
        let gave_up = earlier.iter().position(|entry| is_giving_up(entry) && on_this_attempt(entry)).or_else(|| {
            // One call can hold several attempts, so a line about the whole call names none.
            let last = earlier.iter().rposition(|entry| is_giving_up(entry) && entry.attempt.is_none());
            last.filter(|last| waiting_since < Some(*last))
        })?;
        let by = landed.moment.zip(earlier[gave_up].moment).map(|(landed, gave_up)| landed - gave_up);
        Some(Lateness { gave_up, who, by: by.filter(|span| *span > Span::ZERO) })
    })
}
