//! One call or request, with all the objects that tell of it.

use std::sync::Arc;

use crate::input::Record;
use crate::model::codes::Hop;
use crate::model::place::Place;
use crate::parse::structures::parts::found::{Found, Source};
use crate::parse::structures::parts::part::{End, Part};

/// What the parts of one record share.
pub struct RecordContext {
    pub place: Place,
    pub hop: Option<Hop>,
    pub stream: String,
    /// How many records the reader of log lines had kept before it.
    pub position: usize,
    pub is_timed_json: bool,
    pub is_log_line: bool,
    /// The names of its own members.
    pub keys: Vec<String>,
    /// If not, the reader of log lines has it too, until a call is found in it.
    pub is_known: bool,
}

impl RecordContext {
    pub fn of(record: &Record, found: &Found, position: usize) -> Arc<Self> {
        let (&Record { place, hop, .. }, &Found { is_timed_json, is_log_line, is_known, .. }) = (record, found);
        let (stream, keys) = (record.stream.clone(), found.keys.clone());
        Arc::new(Self { place, hop, stream, position, is_timed_json, is_log_line, keys, is_known })
    }
}

/// Where a start or an end stands.
#[derive(Clone)]
pub struct Cited {
    /// Counts the parts of all records.
    pub order: usize,
    pub origin: Arc<RecordContext>,
    pub source: Source,
}

/// A list of messages, among those of all records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ListId(pub usize);

#[derive(Clone)]
pub struct Call {
    /// Without its end.
    pub part: Part,
    pub start: Option<Cited>,
    /// The first that each shape gives.
    pub ends: Vec<(End, Cited)>,
    /// The shapes of its starts.
    pub shapes: Vec<u64>,
    /// Those of them that the latest list holds.
    pub listed_shapes: Vec<u64>,
    /// The first and the latest list of messages that held it.
    pub lists: Option<(ListId, ListId)>,
    /// A hash of the first thing that the user said in its conversation.
    pub opening: Option<u64>,
    /// Some object stood outside any list of messages.
    pub is_loose: bool,
    pub is_sure: bool,
    /// It turned out to be part of another.
    pub is_merged: bool,
}

impl Call {
    pub fn first(&self) -> &Cited {
        self.start.as_ref().unwrap_or_else(|| &self.ends[0].1)
    }

    pub fn is_open(&self) -> bool {
        self.ends.is_empty()
    }

    /// Takes in another telling of the same call.
    pub fn absorb(&mut self, other: Self) {
        self.part.adopt(&other.part);
        self.part.parent = self.part.parent.take().or(other.part.parent);
        if self.start.is_none() {
            (self.start, self.part.started) = (other.start, other.part.started);
            self.part.kind = if self.start.is_some() { other.part.kind } else { self.part.kind };
        }
        for (end, cited) in other.ends {
            if !self.ends.iter().any(|(known, _)| known.says_the_same(&end)) {
                self.ends.push((end, cited));
            }
        }
        if other.lists.is_some() && self.lists.map(|it| it.1) != other.lists.map(|it| it.1) {
            self.listed_shapes.clear();
        }
        self.listed_shapes.extend(other.listed_shapes);
        self.shapes.extend(other.shapes);
        self.shapes.sort_unstable();
        self.shapes.dedup();
        self.lists = self.lists.map_or(other.lists, |(first, last)| Some((first, other.lists.map_or(last, |it| it.1))));
        self.opening = self.opening.or(other.opening);
        self.is_loose |= other.is_loose;
        self.is_sure |= other.is_sure;
    }

    /// Its ends as one. A failure in any stands, and what that one lacks comes from the others.
    pub fn end(&self) -> Option<(End, &Cited)> {
        let has_words = |end: &End| end.error.is_some() || end.result.is_some();
        let rank = |(end, _): &&(End, Cited)| (end.failed, !end.fields.is_empty(), has_words(end), end.time.is_some());
        let (end, cited) = self.ends.iter().rev().max_by_key(rank)?;
        let mut end = end.clone();
        for (other, _) in &self.ends {
            end.time = end.time.or(other.time);
            end.error = end.error.or_else(|| other.error.clone());
            // A record in a result may outrank the error.
            if other.result.as_ref().is_some_and(|result| result.is_object()) || !has_words(&end) {
                end.result = end.result.filter(|result| result.is_object()).or_else(|| other.result.clone());
            }
        }
        Some((end, cited))
    }
}

/// Whether an id is too long to be a counter's, which starts again in each conversation or each turn.
pub fn is_unique_id(id: &str) -> bool {
    id.len() >= 16 && id.contains(|letter: char| letter.is_ascii_digit() || letter.is_ascii_uppercase())
}
