//! What many compact events share, so that each needs to hold only a number for it.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use indexmap::IndexSet;

use crate::base::time::Span;

pub type EventTypes = IndexSet<EventType>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct EventType {
    /// A hash of its line's events, with their values taken out. `None` for a line that matters only beside a call with
    /// its id.
    pub outline: Option<u64>,
    /// That of its first event, which is the same for every tool.
    pub format: u64,
    pub tool: Option<String>,
    /// The names of its arguments.
    pub arguments: Vec<String>,
    pub phase: Phase,
    pub starts_call: bool,
    /// It starts a call, and gives our reference.
    pub has_reference: bool,
    /// It has an id, a reference or a key.
    pub is_named: bool,
    /// How many of its last details make up its JSON-RPC id: none, the id, or the connection and the id.
    pub rpc_details: usize,
    /// A hash of its stream, if it is paired by its order within that.
    pub stream: u64,
    pub has_failed: bool,
    /// It tells of a request that writes nothing.
    pub is_reading: bool,
    pub is_in_utc: bool,
    /// Its time has no full date.
    pub has_open_day: bool,
    /// For a row of an export, the precision of its time.
    pub row: Option<Span>,
}

/// What a line does to the calls that its writer has open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Phase {
    #[default]
    Neither,
    Opens,
    Closes,
    /// It takes up a JSON-RPC id, and calls no tool.
    OtherRpc,
}

impl EventType {
    /// Nothing but its time says which call it belongs to.
    pub fn is_tied_by_time(&self) -> bool {
        self.outline.is_some() && !self.is_named && self.rpc_details == 0 && self.row.is_none()
    }

    pub fn argument_hashes(&self) -> Vec<u32> {
        self.arguments.iter().map(|name| FixedState::default().hash_one(name) as u32).collect()
    }
}
