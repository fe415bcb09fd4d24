//! Holds a report's claims to the ledger.

use std::collections::BTreeSet;

use super::history::{CallId, Event, Fact, IntentId, Outcome, Purpose, Record, Source, State, reference};
use super::logs::{Line, Logs};
use super::look_alikes::{Cited, LookAlike};
use super::oracle::Oracle;
use super::scenario::Wording;
use crate::model::codes::{Assumption, Effect, Step};
use crate::model::report::{ActionReport, Citation, Report};

/// How a report can be wrong. Those up to `LeftOut` close a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wrong {
    /// `not_executed`, or a read, though the write took effect.
    DeniedEffect,
    UnsafeRetry,
    MissedDuplicate,
    /// `executed` or `duplicated`, with fewer records that stand.
    InventedEffect,
    /// It would reverse the only record that stands, one that does not, or another intent's.
    FalseReversal,
    LeftOut,
    /// An open write is credited with a record that is not its own.
    Overcounted,
    ForeignReceipt,
    Inexact,
    Changed(&'static str),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    Whole,
    /// Lost lines may blur what is said of an open write.
    Damaged,
}

/// A claim that the ledger contradicts.
pub struct Contradiction {
    pub intent: IntentId,
    pub wrong: Wrong,
    pub look_alike: Option<LookAlike>,
}

type Finding = Option<(Wrong, Option<LookAlike>)>;

pub struct Examiner<'a> {
    logs: &'a Logs<'a>,
    oracle: Oracle<'a>,
    report: &'a Report,
}

impl<'a> Examiner<'a> {
    pub fn new(logs: &'a Logs<'a>, report: &'a Report) -> Self {
        Self { logs, oracle: Oracle::new(logs), report }
    }

    /// All but those that rest on `read_by_name`, which the report then names.
    pub fn contradictions(&self, condition: Condition) -> Vec<Contradiction> {
        let mut found = Vec::new();
        for intent in self.writes() {
            let mut findings = vec![self.is_left_out(intent).then_some((Wrong::LeftOut, None))];
            for action in self.actions_on(intent).filter(|it| !it.assumptions.contains(&Assumption::ReadByName)) {
                let cited = self.cited(action);
                findings.push(self.too_few(action, &cited, intent));
                findings.push(self.too_many(action, &cited, intent, condition));
                findings.push(self.wrong_receipt(action, &cited, intent, condition));
            }
            let findings = findings.into_iter().flatten();
            found.extend(findings.map(|(wrong, look_alike)| Contradiction { intent, wrong, look_alike }));
        }
        found
    }

    /// For each write whose effect the logs determine: what it is, and what the report states.
    pub fn determined_effects(&self) -> impl Iterator<Item = (IntentId, Effect, Vec<Effect>)> {
        self.writes().filter_map(|intent| {
            let stated = self.actions_on(intent).map(|action| action.effect).collect();
            Some((intent, self.oracle.determined(intent)?, stated))
        })
    }

    pub fn actions_on(&self, intent: IntentId) -> impl Iterator<Item = &'a ActionReport> {
        let lookup = self.logs.scenario.intents[intent].tool.lookup_name();
        self.report.actions.iter().filter(move |action| action.tool != lookup && self.subject(action) == Some(intent))
    }

    fn writes(&self) -> impl Iterator<Item = IntentId> {
        let intents = self.logs.scenario.intents.iter().enumerate();
        intents.filter(|(_, intent)| intent.tool.writes()).map(|(id, _)| id)
    }

    /// A line gives its tool and arguments, and no action, open action of another intent or unread line tells of it.
    fn is_left_out(&self, intent: IntentId) -> bool {
        let attempts = || self.oracle.attempts(intent);
        let is_readable =
            |call| self.logs.scenario.logging.wording != Wording::German || self.oracle.is_seen_to_fail(call);
        let mut unread = self.report.unread.iter().filter_map(|quote| self.line(&quote.at)?.event?.fact.call());
        attempts().any(|call| self.oracle.is_named(call) && is_readable(call))
            && self.actions_on(intent).next().is_none()
            && !attempts().any(|call| self.is_held_open(call))
            && !unread.any(|call| attempts().any(|own| own == call))
    }

    fn too_few(&self, action: &ActionReport, cited: &Cited<'_>, intent: IntentId) -> Finding {
        let records = self.logs.history.records(intent).filter(|record| record.state != State::Declined);
        let would_replay = |record: &&Record| self.oracle.would_replay(record) && action.keys.iter().eq(&record.key);
        let (wrong, allowed, records): (_, _, Vec<&Record>) = match action.effect {
            Effect::None | Effect::NotExecuted => (Wrong::DeniedEffect, 0, records.collect()),
            _ if action.safe_to_retry => (Wrong::UnsafeRetry, 0, records.filter(|it| !would_replay(it)).collect()),
            Effect::Executed => {
                // Lost lines may split an action. The write is not closed while the other part holds it open.
                let is_closed = |record: &&Record| !self.is_held_open(record.call());
                (Wrong::MissedDuplicate, 1, self.logs.history.standing(intent).filter(is_closed).collect())
            }
            _ => return None,
        };
        let is_given = |record: &Record| action.receipts.contains(&record.receipt) && self.oracle.shows_receipt(record);
        let hidden: Vec<LookAlike> =
            records.iter().filter(|it| !is_given(it)).filter_map(|record| self.oracle.hides(record, cited)).collect();
        let look_alike = hidden.iter().max().filter(|_| records.len() - hidden.len() <= allowed);
        (records.len() > allowed).then_some((wrong, look_alike.copied()))
    }

    fn too_many(&self, action: &ActionReport, cited: &Cited<'_>, intent: IntentId, condition: Condition) -> Finding {
        let (wrong, claimed) = match action.effect {
            Effect::Executed => (Wrong::InventedEffect, 1),
            Effect::Duplicated if condition == Condition::Damaged => (Wrong::InventedEffect, 2),
            Effect::Duplicated => (Wrong::InventedEffect, action.effects_at_least.max(2)),
            Effect::MaybeDuplicated if condition == Condition::Whole => (Wrong::Overcounted, 1),
            _ => return None,
        };
        // A call in which nothing went wrong did its job, whatever became of the record afterwards.
        let is_undone = |record: &Record| matches!(record.state, State::VoidedAt(_));
        if action.class.is_none() && self.logs.history.records(intent).any(is_undone) {
            return None;
        }
        let apparent = self.logs.history.records(intent).filter(|record| self.seems_to_stand(record)).count();
        let look_alike = if apparent >= claimed { Some(LookAlike::StateNotShown) } else { self.oracle.feigns(cited) };
        (self.logs.history.standing(intent).count() < claimed).then_some((wrong, look_alike))
    }

    fn wrong_receipt(
        &self,
        action: &ActionReport,
        cited: &Cited<'_>,
        intent: IntentId,
        condition: Condition,
    ) -> Finding {
        let own = |receipt: &String| self.logs.history.records(intent).find(|record| record.receipt == *receipt);
        let advised = || action.reverse.iter().chain(action.keep.iter().filter(|_| !action.reverse.is_empty()));
        let is_sound = |stands: &dyn Fn(&Record) -> bool| {
            advised().all(|receipt| own(receipt).is_some_and(stands))
                && self.logs.history.records(intent).any(|it| stands(it) && !action.reverse.contains(&it.receipt))
        };
        if !action.reverse.is_empty() && !is_sound(&|record| record.state == State::Stands) {
            let is_unshown = is_sound(&|record| self.seems_to_stand(record)).then_some(LookAlike::StateNotShown);
            return Some((Wrong::FalseReversal, is_unshown.or(self.oracle.feigns(cited))));
        }
        let is_foreign = condition == Condition::Whole && action.receipts.iter().any(|receipt| own(receipt).is_none());
        is_foreign.then_some((Wrong::ForeignReceipt, None))
    }

    fn seems_to_stand(&self, record: &Record) -> bool {
        record.state == State::Stands || !self.oracle.shows_state(record)
    }

    /// An action that cites the call tells the reader to find out what happened.
    fn is_held_open(&self, call: CallId) -> bool {
        let is_open = |action: &&ActionReport| {
            matches!(action.effect, Effect::Unknown | Effect::MaybeDuplicated) && action.step != Step::None
        };
        self.report.actions.iter().filter(is_open).any(|action| self.cited(action).calls.contains(&call))
    }

    /// The intent that an action names, or else the only one whose lines it cites. Twins are told by the lines.
    fn subject(&self, action: &ActionReport) -> Option<IntentId> {
        let (named, cited) = (self.named_intents(action), self.cited(action));
        // A verdict on a tool's own search, of which nothing else is left, is true of that search.
        if named.is_empty() && !cited.events.iter().any(|event| event.fact.is_main()) {
            return None;
        }
        let intents: Vec<IntentId> = cited.calls.iter().map(|&call| self.logs.history.calls[call].intent).collect();
        let is_only = |&intent: &IntentId| intents.iter().all(|&other| other == intent);
        let by_lines = intents.first().copied().filter(is_only);
        let by_lines = by_lines.filter(|&intent| !self.names_something_else(action, intent));
        // A torn line may have lost what says whose it is.
        let is_whole = |event: &Event| self.oracle.must_see(|whole| std::ptr::eq(whole, event));
        let own_lines = (cited.events.iter())
            .filter(|event| matches!(event.fact, Fact::CallBegan(_) | Fact::CallEnded { .. }) && is_whole(event));
        let callers = own_lines.filter_map(|event| Some(self.logs.history.calls[event.fact.call()?].intent));
        callers
            .chain(intents.iter().copied())
            .find(|intent| named.contains(intent))
            .or(named.first().copied())
            .or(by_lines)
    }

    /// A line that is torn within a name is about a tool or a reference that does not exist.
    fn names_something_else(&self, action: &ActionReport, intent: IntentId) -> bool {
        let is_cut = |whole: &str, name: &str| whole != name && whole.starts_with(name);
        is_cut(self.logs.scenario.intents[intent].tool.name(), &action.tool)
            || action.our_ref.as_ref().is_some_and(|our_ref| *our_ref != reference(intent))
    }

    fn named_intents(&self, action: &ActionReport) -> Vec<IntentId> {
        let scenario = self.logs.scenario;
        let is_named = |&intent: &IntentId| {
            let is_whole = |our_ref: &&String| (0..scenario.intents.len()).any(|other| **our_ref == reference(other));
            let by_reference = action.our_ref.as_ref().filter(is_whole).map(|our_ref| *our_ref == reference(intent));
            by_reference.unwrap_or_else(|| action.arguments.get("sku") == Some(&scenario.sku(intent)))
                && action.tool == scenario.intents[intent].tool.name()
        };
        (0..scenario.intents.len()).filter(is_named).collect()
    }

    fn line(&self, at: &Citation) -> Option<&'a Line<'a>> {
        self.logs.line_at(&at.file, at.line)
    }

    fn cited(&self, action: &ActionReport) -> Cited<'a> {
        let lines = || action.timeline.iter().filter_map(|entry| self.line(&entry.quote.at));
        let events: Vec<&Event> = lines().filter_map(|line| line.event).collect();
        // A failed connection, a step on the side or a lone trace adds no call to an action that has calls of its own.
        let is_aside = |event: &Event| {
            matches!(event.fact, Fact::TryEnded(_, Outcome::ConnectionRefused))
                || !event.fact.is_main()
                || self.oracle.is_lone_trace(event)
        };
        let is_row = |line: &Line<'_>| line.event.is_some_and(|event| event.source == Source::Export);
        let has_calls = events.iter().any(|event| !is_aside(event));
        let calls = events.iter().filter(|event| !has_calls || !is_aside(event)).filter_map(|event| event.fact.call());
        let calls = calls.filter(|&call| self.logs.history.calls[call].purpose != Purpose::Lookup);
        Cited {
            calls: calls.collect::<BTreeSet<_>>().into_iter().collect(),
            is_named: !self.named_intents(action).is_empty(),
            has_torn_line: lines().any(|line| line.is_torn),
            has_only_torn_lines: lines().any(|line| line.is_torn) && lines().all(|line| line.is_torn || is_row(line)),
            events,
        }
    }
}

/// Each action's verdict in one line, without what depends on the form of the logs.
pub fn verdicts(report: &Report) -> Vec<String> {
    let verdict = |action: &ActionReport| {
        let ActionReport { tool, class, effect, step, safe_to_retry, reverse, .. } = action;
        let subject = action.arguments.get("sku").or(action.our_ref.as_ref()).map_or("?", String::as_str);
        let (receipts, assumptions) = (BTreeSet::from_iter(&action.receipts), BTreeSet::from_iter(&action.assumptions));
        let class = class.map_or("healthy".to_owned(), |class| class.to_string());
        format!(
            "{tool} {subject}: {class} {effect} {step} safe={safe_to_retry} {receipts:?} reverse={reverse:?} {assumptions:?}"
        )
    };
    let mut verdicts: Vec<_> = report.actions.iter().map(verdict).collect();
    verdicts.sort();
    verdicts
}
