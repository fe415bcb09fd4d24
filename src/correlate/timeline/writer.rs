//! One program's lines in one log.

use std::ops::{Index, IndexMut};

use crate::model::codes::Hop;

/// A writer's place among all writers, outermost first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WriterId(pub(super) usize);

#[derive(Debug)]
pub struct Writer {
    pub id: WriterId,
    pub source: usize,
    pub stream: String,
    pub hop: Hop,
    /// It logs the end of calls that go well, so a call with no end went unanswered.
    pub ends_calls: bool,
    /// It stands before the supplier, and may answer in its place.
    pub is_proxy: bool,
    /// Nothing but the look of its lines says which hop that is.
    pub is_hop_guessed: bool,
    /// Its clock was shifted by the least that mends the order, and may still be off.
    pub is_skewed: bool,
}

impl Index<WriterId> for [Writer] {
    type Output = Writer;

    fn index(&self, id: WriterId) -> &Writer {
        &self[id.0]
    }
}

impl IndexMut<WriterId> for [Writer] {
    fn index_mut(&mut self, id: WriterId) -> &mut Writer {
        &mut self[id.0]
    }
}
