//! What this folder hands on: one log entry, row or span.

use crate::base::time::Stamp;
use crate::model::codes::Hop;
use crate::model::place::Place;

/// The most bytes in one line, one entry, or one item of an export.
pub const MAX_RECORD: usize = 16 << 20;

/// One log entry, freed from envelopes, prefixes, colour codes and wrapping.
#[derive(Clone, Debug)]
pub struct Record {
    /// Where it starts. The items of an export that is written on one line all share that line.
    pub place: Place,
    /// How many lines of the file a JSON value was printed on. For anything else, 1.
    pub lines: u64,
    /// The hop that the user stated for its input.
    pub hop: Option<Hop>,
    /// What sets it apart within its file: a pod, a service, a log stream, a heading in a paste. Often empty.
    pub stream: String,
    /// The envelope's time. A time within the text outranks it.
    pub time: Option<Stamp>,
    pub form: Form,
    /// Further lines of the entry follow after `\n`.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A log line, or a JSON value.
    Entry,
    /// A traceback or a bare exception, with its whole chain of causes. It often explains the entry before it.
    Trace,
    /// A table row or an item of a list of records, as a JSON object.
    Row,
    /// A trace span, as a JSON object with the same members whichever store it is from.
    Span,
}
