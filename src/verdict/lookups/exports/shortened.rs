//! Rows that no call explains go in. For a write, one comes out that may be its record under a part of its reference.

use foldhash::HashMap;

use crate::base::text::is_hidden;
use crate::correlate::{Time, TimedEvent};
use crate::model::limits::{LIKELY_SKEW, SHORTEST_REFERENCE_FIELD};

/// By what is left of the start of their references.
#[derive(Default)]
pub(super) struct ShortenedRows<'a>(HashMap<&'a str, Vec<&'a TimedEvent<'a>>>);

impl<'a> ShortenedRows<'a> {
    pub fn of(unexplained: &[&'a TimedEvent<'a>]) -> Self {
        let mut rows = Self::default();
        for &row in unexplained {
            if let Some(start) = row.facts().reference().and_then(start_if_shortened) {
                rows.0.entry(start).or_default().push(row);
            }
        }
        rows
    }

    pub fn find(&self, reference: &str, sent: Option<Time>) -> Option<&'a TimedEvent<'a>> {
        let is_older = |row: &TimedEvent<'_>| {
            sent.zip(row.time).and_then(|(sent, made)| sent.at_least_since(made)) > Some(LIKELY_SKEW)
        };
        let starts = reference.char_indices().map(|(end, _)| &reference[..end]).chain([reference]);
        starts.filter_map(|start| self.0.get(start)).flatten().copied().find(|row| !is_older(row))
    }
}

/// A supplier cuts a long reference to the size of its field, and leaves no mark.
fn start_if_shortened(reference: &str) -> Option<&str> {
    if !is_hidden(reference) {
        return (reference.len() >= SHORTEST_REFERENCE_FIELD).then_some(reference);
    }
    let start = reference.split(|letter: char| !letter.is_alphanumeric() && !"-_/".contains(letter)).next();
    start.filter(|start| !is_hidden(start)).or(Some(""))
}
