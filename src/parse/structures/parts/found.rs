//! The parts of one record, each with the object that it was read from.

use super::part::{Kind, Part};
use crate::base::time::Stamp;

/// What a record's structure holds.
#[derive(Clone, Default)]
pub struct Found {
    pub parts: Vec<Located>,
    /// Objects that say that they are calls or results, and were not understood.
    pub unread: Vec<Source>,
    /// Its structure is known, so nothing else in it is searched for words.
    pub is_known: bool,
    /// The names of the record's own members.
    pub keys: Vec<String>,
    /// JSON with a time, which sets it apart from the prose of its file.
    pub is_timed_json: bool,
    pub is_log_line: bool,
    pub time: Option<Stamp>,
}

impl Found {
    pub fn tools(&self) -> impl Iterator<Item = &str> {
        let calls = self.parts.iter().filter(|found| found.is_sure && found.part.kind == Kind::Call);
        calls.filter_map(|found| found.part.tool.as_deref()?.rsplit("__").next())
    }
}

#[derive(Clone)]
pub struct Located {
    pub part: Part,
    pub source: Source,
    /// If not, it counts only once a start and an end share its id.
    pub is_sure: bool,
    /// Its time is that of an object around it.
    pub has_borrowed_time: bool,
    pub history: Option<History>,
}

/// The object that a part was read from.
#[derive(Clone)]
pub struct Source {
    /// Lines below the first of its record, if that is printed with one member a line.
    pub offset: u64,
    pub text: String,
    pub layout: Option<usize>,
    /// A hash of its place and its type. One program writes each call once in each shape, unless it repeats a history.
    pub shape: u64,
}

/// A list of messages within a record.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct History {
    /// Counts the lists of its record.
    pub number: u32,
    /// A hash of the first thing that the user said.
    pub opening: Option<u64>,
}
