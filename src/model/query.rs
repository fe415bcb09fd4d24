//! What a run asks of the evidence, and what it adds to it from outside the logs.

use indexmap::IndexMap;

use crate::base::time::{Moment, Stamp, Zone};
use crate::model::codes::LookupOrigin;

#[derive(Clone, Debug)]
pub struct Query {
    pub now: Moment,
    /// `now` was given, and is not the clock's.
    pub is_now_stated: bool,
    /// The zone of times that state none.
    pub zone: Option<Zone>,
    pub strict: bool,
    pub selection: Selection,
    pub replies: Vec<Reply>,
    /// Oldest first.
    pub reissues: Vec<Reissue>,
    /// The exports are declared to hold every record up to this time.
    pub complete_until: Option<Moment>,
}

impl Query {
    /// The failed actions as of `now`, with nothing added.
    pub fn at(now: Moment) -> Self {
        let (selection, replies) = (Selection::default(), Vec::new());
        Self {
            now,
            is_now_stated: false,
            zone: None,
            strict: false,
            selection,
            replies,
            reissues: vec![],
            complete_until: None,
        }
    }
}

/// Which actions are shown. It never hides evidence from a verdict.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// List healthy and hidden actions too.
    pub all: bool,
    /// A time with no offset or no date is taken on the logs' own clock and day.
    pub since: Option<Stamp>,
    pub until: Option<Stamp>,
    /// Names or globs.
    pub tools: Vec<String>,
    /// Each is an our_ref, a key, a receipt or an action id. A healthy match is listed too.
    pub refs: Vec<String>,
}

/// A person or a script noted that they were sending a write again.
#[derive(Clone, Debug)]
pub struct Reissue {
    /// The action's id.
    pub action: String,
    pub at: Moment,
}

/// What the supplier holds for an action, by a live lookup or a person's word.
#[derive(Clone, Debug)]
pub struct Reply {
    /// The action's id.
    pub action: String,
    pub origin: LookupOrigin,
    /// `None` when a person did not say when they looked.
    pub began: Option<Moment>,
    pub holdings: Holdings,
}

#[derive(Clone, Debug)]
pub enum Holdings {
    /// Every page was read. Each item carries the reference that was asked for.
    Complete(Vec<Item>),
    /// More may exist, for the reason given.
    Partial(Vec<Item>, String),
    /// The lookup failed, for the reason given. What it found before that still counts.
    CouldNotLook(Vec<Item>, String),
}

impl Holdings {
    pub fn items(&self) -> &[Item] {
        let (Self::Complete(items) | Self::Partial(items, _) | Self::CouldNotLook(items, _)) = self;
        items
    }

    /// No longer complete, if there is a reason why more may exist.
    pub fn limited_by(self, reason: Option<String>) -> Self {
        match (self, reason) {
            (Self::Complete(items), Some(reason)) => Self::Partial(items, reason),
            (holdings, _) => holdings,
        }
    }
}

/// One of the supplier's records.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Item {
    pub receipt: Option<String>,
    /// To check against the call's arguments. Nested names are joined with dots.
    pub fields: IndexMap<String, String>,
}
