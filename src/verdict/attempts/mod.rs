//! An action's tries, and how each one ended.

mod fold;
mod refused;
mod unseen;

use super::ActionView;
use crate::correlate::{Level, Time, TimedEvent};
use crate::model::codes::Kind;
use crate::model::event::{Cause, Key, Request};

/// A log may number more attempts than are worth listing.
const MOST_UNSEEN: usize = 50;

/// What stands behind "did not run". Only this module can make one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Proof {
    pub cause: Cause,
    assumes_single_try: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Succeeded,
    Replayed,
    DidNotRun(Proof),
    /// A conclusive lookup shows that it left nothing behind.
    RuledOut,
    /// It may have run. With no cause, it went unanswered or its answer is hidden.
    Open(Option<Cause>),
}

#[derive(Clone, Debug)]
pub struct Attempt<'a> {
    pub ending: Ending,
    /// The innermost node that shows it, or that proves that it was made.
    pub leaf: usize,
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
    /// No line shows it. Another line proves it, or leaves room for it.
    pub is_unseen: bool,
    /// Accepted and unfinished, so it may take effect at any time.
    pub is_pending: bool,
}

impl Attempt<'_> {
    pub fn succeeded(&self) -> bool {
        matches!(self.ending, Ending::Succeeded | Ending::Replayed)
    }

    pub fn is_open(&self) -> bool {
        matches!(self.ending, Ending::Open(_))
    }

    pub fn refusal(&self) -> Option<Cause> {
        if let Ending::DidNotRun(proof) = self.ending { Some(proof.cause) } else { None }
    }

    pub fn cause(&self) -> Option<Cause> {
        if let Ending::Open(cause) = self.ending { cause } else { self.refusal() }
    }

    pub fn is_assumed(&self) -> bool {
        matches!(self.ending, Ending::DidNotRun(Proof { assumes_single_try: true, .. }))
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

pub fn of<'a>(view: &ActionView<'_, 'a>) -> Vec<Attempt<'a>> {
    let mut tries = Vec::new();
    for &root in &view.action.roots {
        let mut own = view.fold(root, None);
        view.number_stages(&mut own);
        tries.extend(own);
    }
    if view.roots().all(|root| root.level != Level::Call) {
        view.number_stages(&mut tries);
    }
    view.add_numbered(&mut tries);
    view.add_announced(&mut tries);
    if view.kind == Kind::Write {
        let doubts = view.nodes().flat_map(|node| &node.doubts).chain(&view.action.doubts);
        tries.extend(doubts.take(MOST_UNSEEN).map(|&doubt| view.unseen(doubt, view.forest[doubt].last())));
    }
    tries
}
