//! An event, with who wrote it and when.

use super::time::Time;
use super::writer::WriterId;
use crate::base::id::id_type;
use crate::base::time::{Moment, Span};
use crate::model::event::{Cause, Event, Facts, Outcome};

id_type! {
    /// An event's place among all events. Within one writer, that is the order of events.
    pub struct EventId;
}

impl EventId {
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

#[derive(Debug)]
pub struct TimedEvent<'a> {
    pub event: &'a Event,
    pub writer: WriterId,
    pub time: Option<Time>,
    pub order: EventId,
    /// A line that gives this one's receipt together with our reference or key.
    pub owner: Option<&'a Facts>,
}

impl<'a> TimedEvent<'a> {
    pub fn facts(&self) -> &'a Facts {
        &self.event.facts
    }

    pub fn outcome(&self) -> Option<&'a Outcome> {
        self.event.what.outcome()
    }

    /// Its facts, and whose they are where the receipt tells.
    pub fn identified(&self) -> Facts {
        let mut facts = self.facts().clone();
        facts.our_ref = facts.our_ref.or_else(|| self.owner?.our_ref.clone());
        facts
    }

    pub fn moment(&self) -> Option<Moment> {
        self.time.map(|time| time.at)
    }

    /// How long after `earlier`, if both have a time of their own.
    pub fn since(&self, earlier: &Self) -> Option<Span> {
        Some(self.time.filter(Time::is_own)?.at - earlier.time.filter(Time::is_own)?.at)
    }

    /// It tells of a failure that shows that nothing ran.
    pub fn did_not_run(&self) -> bool {
        self.outcome().and_then(Outcome::cause).is_some_and(Cause::did_not_run)
    }

    /// Whether it came after `other`, as far as the order of lines or their times can tell.
    pub fn follows(&self, other: &Self) -> Option<bool> {
        match self.writer == other.writer {
            true => Some(self.order > other.order),
            false => Some(self.moment()? > other.moment()?),
        }
    }

    pub fn shares_line(&self, other: &Self) -> bool {
        self.event.shares_line(other.event)
    }
}
