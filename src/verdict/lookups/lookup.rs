//! One answer of the supplier's about one action.

use indexmap::IndexSet;

use crate::correlate::{Time, TimedEvent};
use crate::model::codes::{LookupOrigin, LookupOutcome};
use crate::model::event::Facts;

pub struct Lookup<'a> {
    pub origin: LookupOrigin,
    pub outcome: LookupOutcome,
    /// For an export, the time up to which it is known to be complete.
    pub began: Option<Time>,
    /// Its first line in the logs, and the one that gives its result.
    pub start: Option<&'a TimedEvent<'a>>,
    pub line: Option<&'a TimedEvent<'a>>,
    /// For an export, the lines that vouch for it or speak against it.
    pub evidence: Vec<&'a TimedEvent<'a>>,
    /// The records that carry our reference, each with its state.
    pub items: Vec<Facts>,
    pub receipts: Vec<String>,
    /// Why it failed or fell short, other than by its time.
    pub fault: Option<String>,
    pub is_conclusive: bool,
    /// The time between the last attempt and the lookup cannot be worked out.
    pub is_untimed: bool,
    /// No attempt began after it.
    pub is_current: bool,
    /// It came after the last attempt, and a shorter `settle` is all that it lacks to be conclusive.
    pub is_only_early: bool,
}

impl Lookup<'_> {
    /// A complete answer, not yet weighed.
    pub(super) fn new(origin: LookupOrigin, began: Option<Time>, mut items: Vec<Facts>) -> Self {
        let mut receipts = IndexSet::new();
        items.retain(|item| item.receipt().is_none_or(|receipt| receipts.insert(receipt.to_owned())));
        Self {
            origin,
            outcome: if items.is_empty() { LookupOutcome::Empty } else { LookupOutcome::Found },
            began,
            start: None,
            line: None,
            evidence: vec![],
            items,
            receipts: receipts.into_iter().collect(),
            fault: None,
            is_conclusive: false,
            is_untimed: false,
            is_current: true,
            is_only_early: false,
        }
    }

    pub(super) fn falls_short(self, outcome: LookupOutcome, fault: impl Into<String>) -> Self {
        Self { outcome, fault: Some(fault.into()), ..self }
    }

    /// The first reason given stands.
    pub(super) fn doubted(self, fault: Option<impl Into<String>>) -> Self {
        Self { fault: self.fault.or(fault.map(Into::into)), ..self }
    }
}
