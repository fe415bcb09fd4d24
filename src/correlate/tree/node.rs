//! A try as one writer saw it.

use super::link::{NodeId, Parent, Strength};
use crate::base::time::{Moment, Span};
use crate::correlate::timeline::{Time, TimedEvent, Writer};
use crate::model::codes::Hop;
use crate::model::event::{Basis, Cause, Confirmed, Facts, OUTCOME_NOT_SHOWN, Outcome, Standing};
use crate::model::limits::NEIGHBOURS;

/// What a node is a view of, outermost first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    Call,
    /// A request on its way out. Its answer is its child.
    Request,
    Answer,
    ProxyTry,
    Record,
}

#[derive(Clone, Debug)]
pub struct Node<'a> {
    pub id: NodeId,
    pub level: Level,
    pub writer: &'a Writer,
    /// What its own lines say.
    pub facts: Facts,
    pub outcome: Option<Outcome>,
    /// Its success rests on more than a guess.
    pub confirmed: Option<Confirmed>,
    pub start: Option<&'a TimedEvent<'a>>,
    pub end: Option<&'a TimedEvent<'a>>,
    /// Never empty.
    pub lines: Vec<&'a TimedEvent<'a>>,
    /// Lines that promise another try.
    pub announcements: Vec<&'a TimedEvent<'a>>,
    pub parent: Parent,
    /// With those that hang here by a guess.
    pub children: Vec<NodeId>,
    /// Its line names neither a call nor a request, so it may be about something else.
    pub is_loose: bool,
    /// No line shows it, but no sibling can have given its parent's answer.
    pub is_implied: bool,
}

impl<'a> Node<'a> {
    pub(super) fn new(id: NodeId, level: Level, writer: &'a Writer, line: &'a TimedEvent<'a>) -> Self {
        let outcome = line.outcome().cloned();
        let (start, end) = if outcome.is_some() { (None, Some(line)) } else { (Some(line), None) };
        Self {
            id,
            level,
            writer,
            facts: line.identified(),
            outcome,
            confirmed: None,
            start,
            end,
            lines: vec![line],
            announcements: vec![],
            parent: Parent::None,
            children: vec![],
            is_loose: false,
            is_implied: false,
        }
    }

    /// Takes in another line about the same try.
    pub fn add_line(&mut self, line: &'a TimedEvent<'a>) {
        self.facts.adopt(&line.identified());
        self.lines.push(line);
        match (&mut self.outcome, line.outcome()) {
            (Some(mine), Some(told)) => mine.refine(told),
            (None, Some(told)) => (self.outcome, self.end) = (Some(told.clone()), Some(line)),
            (_, None) if self.start.is_some_and(|start| start.time.is_none_or(|time| !time.is_own())) => {
                self.start = Some(line)
            }
            (_, None) => {}
        }
    }

    /// One log statement speaks once for each try, so a line in a format that the node has is another try's.
    pub fn has_format(&self, line: &TimedEvent<'_>) -> bool {
        let is_alike = |mine: &&TimedEvent<'_>| {
            mine.event.format == line.event.format && mine.outcome().is_some() == line.outcome().is_some()
        };
        self.lines.iter().rev().take(NEIGHBOURS).any(is_alike)
    }

    pub fn first(&self) -> &'a TimedEvent<'a> {
        self.lines[0]
    }

    pub fn last(&self) -> &'a TimedEvent<'a> {
        self.end.unwrap_or(self.lines[0])
    }

    pub fn cause(&self) -> Option<Cause> {
        self.outcome.as_ref()?.cause()
    }

    /// It ended in a way that says that no work ran.
    pub fn did_not_run(&self) -> bool {
        self.cause().is_some_and(Cause::did_not_run)
    }

    pub fn succeeded(&self) -> bool {
        self.outcome.as_ref().is_some_and(Outcome::succeeded)
    }

    /// It was answered with no failure, whether or not that confirms a write.
    pub fn was_answered(&self) -> bool {
        self.succeeded() || self.outcome == Some(Outcome::Unconfirmed)
    }

    /// It is a call whose log shows only that an answer came.
    pub fn hides_its_outcome(&self) -> bool {
        let end = self.last().event;
        (self.level, end.basis, end.rule) == (Level::Call, Basis::Exact, OUTCOME_NOT_SHOWN)
            && self.outcome == Some(Outcome::Unconfirmed)
    }

    /// The outer node shows what that answer was: a failure.
    pub fn hides_failure_of(&self, outer: &Self) -> bool {
        self.hides_its_outcome() && outer.cause().is_some_and(|cause| !cause.gave_up())
    }

    pub fn took(&self) -> Option<Span> {
        self.end.zip(self.start).and_then(|(end, start)| end.since(start)).max(self.end.and(self.facts.duration))
    }

    /// By its start line, or by its end less its duration.
    pub fn began(&self) -> Option<Time> {
        let worked_back = || self.end?.time.and_then(|end| Some(Time { at: end.at - self.facts.duration?, ..end }));
        self.start.and_then(|start| start.time).or_else(worked_back)
    }

    /// When it began, or else the time of its first line.
    pub fn earliest(&self) -> Option<Time> {
        self.began().or(self.first().time)
    }

    /// [`Self::earliest`], by which nodes are sorted.
    pub fn moment(&self) -> Option<Moment> {
        self.earliest().map(|time| time.at)
    }

    /// A request that writes, or a record that a log tells of. A row of an export is neither.
    pub fn is_logged_write(&self) -> bool {
        self.facts.writes() == Some(true) || (self.level == Level::Record && !self.facts.exported)
    }

    /// It is a call, as the other node's own writer saw it.
    pub fn is_call_in_log_of(&self, other: &Self) -> bool {
        self.level == Level::Call && self.writer.id == other.writer.id
    }

    /// Nothing but its time ties it to its parent, and its line names no tool.
    pub fn is_tied_only_by_time(&self) -> bool {
        self.parent.strength() == Some(Strength::Time) && self.facts.tool.is_none()
    }

    /// Whether `next` began before this one had ended.
    pub fn overlaps(&self, next: &Self) -> bool {
        let by_times = || Some(self.end?.time.filter(Time::is_fine)?.at > next.began()?.at);
        self.end.zip(next.start).map_or_else(by_times, |(end, start)| end.follows(start)) == Some(true)
    }

    /// The supplier turned a request down, and does not say when that request came.
    pub fn is_startless_refusal(&self) -> bool {
        self.writer.hop == Hop::Supplier && self.cause().is_some_and(Cause::refused) && self.began().is_none()
    }

    /// It names a record, and gives it a state that is no effect's.
    pub fn is_record_in_doubt(&self) -> bool {
        let is_in_doubt = self.facts.state.as_ref().is_some_and(|state| state.standing > Standing::Pending);
        self.level == Level::Record && self.facts.receipt().is_some() && is_in_doubt
    }

    /// How the report and `succeeds_with` name an answer that confirms nothing.
    pub fn answer_form(&self) -> &str {
        self.facts.answer_form.as_ref().map_or("", |answer| &answer.form)
    }

    pub fn found_nothing(&self) -> bool {
        self.facts.body.as_ref().is_some_and(|body| body.empty)
    }
}
