//! One program's lines in one log.

use crate::base::id::id_type;
use crate::input::LogId;
use crate::model::codes::Hop;

id_type! {
    /// A writer's place among all writers, outermost first.
    pub struct WriterId;
}

#[derive(Debug)]
pub struct Writer {
    pub id: WriterId,
    pub source: LogId,
    pub stream: String,
    pub hop: Hop,
    /// It logs the start of calls, so a call with none has lost a line.
    pub starts_calls: bool,
    /// It logs the end of calls that go well, so a call with no end went unanswered.
    pub ends_calls: bool,
    /// It logs the end of calls that fail.
    pub ends_failed_calls: bool,
    /// It logs the answers to its requests, so a request that was answered and has no end has lost a line.
    pub ends_requests: bool,
    /// It stands before the supplier, and may answer in its place.
    pub is_proxy: bool,
    /// Nothing but the look of its lines says which hop that is.
    pub is_hop_guessed: bool,
    /// Its clock was shifted by the least that mends the order, and may still be off.
    pub is_skewed: bool,
}
