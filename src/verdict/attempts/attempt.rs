//! One try at a write or a read, and how it ended. Each ending that closes a write holds its proof.

use super::proof::{Proof, Shortfall};
use crate::correlate::{NodeId, Time, TimedEvent};
use crate::model::event::{Cause, Confirmed, Key, Request};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Succeeded(Confirmed),
    Replayed(Confirmed),
    DidNotRun(Proof),
    /// It made a record that never took effect, or that has been taken back.
    Void,
    /// A conclusive lookup shows that it left nothing behind.
    RuledOut,
    /// It may have run. With no cause, it went unanswered or its answer is hidden.
    Open(Option<Cause>),
}

#[derive(Clone, Debug)]
pub struct Attempt<'a> {
    pub ending: Ending,
    /// The innermost node that shows it, or that proves that it was made.
    pub leaf: NodeId,
    /// The line that says how it ended, or else its last.
    pub line: &'a TimedEvent<'a>,
    /// By its innermost start, or else by `line`.
    pub began: Option<Time>,
    /// A call may make several writes, one after another. This is the number of those before it.
    pub stage: usize,
    pub receipt: Option<String>,
    pub key: Option<&'a str>,
    /// The key as the request to the supplier shows it.
    pub key_sent: &'a Key,
    pub request: Option<&'a Request>,
    /// Why its refusal does not clear it.
    pub shortfall: Option<Shortfall>,
    /// No line shows it. Another line proves it, or leaves room for it.
    pub is_unseen: bool,
    /// Only a journal tells of it, so `began` is its one time, and `line` is not about it.
    pub is_noted: bool,
    /// It only looked for an earlier try's record, and returned that.
    pub is_lookup: bool,
    /// Accepted and unfinished, so it may take effect at any time.
    pub is_pending: bool,
}

impl Attempt<'_> {
    pub fn succeeded(&self) -> bool {
        matches!(self.ending, Ending::Succeeded(_) | Ending::Replayed(_))
    }

    pub fn is_replay(&self) -> bool {
        matches!(self.ending, Ending::Replayed(_))
    }

    /// It succeeded, and not with an earlier try's result.
    pub fn is_fresh_success(&self) -> bool {
        matches!(self.ending, Ending::Succeeded(_))
    }

    pub fn is_open(&self) -> bool {
        matches!(self.ending, Ending::Open(_))
    }

    pub fn refusal(&self) -> Option<Cause> {
        if let Ending::DidNotRun(proof) = self.ending { Some(proof.cause()) } else { None }
    }

    pub fn cause(&self) -> Option<Cause> {
        if let Ending::Open(cause) = self.ending { cause } else { self.refusal() }
    }

    /// Whether the call's key reached the supplier, if a line shows it.
    pub fn key_forwarded(&self) -> Option<bool> {
        Some(self.key_sent.value() == Some(self.key?)).filter(|_| *self.key_sent != Key::NotShown)
    }

    /// The key by which the supplier could know it again.
    pub fn effective_key(&self) -> Option<&str> {
        if *self.key_sent == Key::NotShown { self.key } else { self.key_sent.value() }
    }
}
