//! Holds a report's claims to the ledger.

use std::collections::BTreeSet;

use super::history::{CallId, Event, IntentId, Purpose, Record, reference, sku};
use super::logs::Logs;
use super::oracle::{Oracle, is_connect_failure};

use crate::model::codes::{Effect, Step};
use crate::model::report::{ActionReport, Report};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wrong {
    /// `not_executed`, or a read, though the ledger holds an effect.
    DeniedEffect,
    UnsafeRetry,
    MissedDuplicate,
    /// Nothing to do, though the write never landed.
    FalseRecovery,
    LeftOut,
    InventedEffect,
    /// The effect is right, and `effects_at_least` is too high.
    Overcounted,
    ForeignReceipt,
    AssumedUnderStrict,
    ChangedByFileOrder,
    ChangedByNoise,
    ChangedByRepeats,
    ChangedByLayout,
    Inexact,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    Intact,
    /// Lost lines may split an action or blur a verdict, but must not close it or call it safe to retry.
    Damaged,
}

pub struct Examiner<'a> {
    pub logs: &'a Logs<'a>,
    pub oracle: Oracle<'a>,
    pub report: &'a Report,
}

impl<'a> Examiner<'a> {
    pub fn new(logs: &'a Logs<'a>, report: &'a Report) -> Self {
        Self { logs, oracle: Oracle::new(logs, true), report }
    }

    /// It excuses no look-alike.
    pub fn severe(logs: &'a Logs<'a>, report: &'a Report) -> Self {
        Self { logs, oracle: Oracle::new(logs, false), report }
    }

    /// The first claim that the ledger contradicts, and that no named assumption explains.
    pub fn contradiction(&self, condition: Condition) -> Option<(Wrong, String)> {
        self.writes().find_map(|intent| {
            let wrong = self.contradiction_about(intent, condition)?;
            Some((wrong, format!("the verdict on {}", sku(intent))))
        })
    }

    /// For each write whose effect the logs determine: what it is, and what the report states.
    pub fn determined_effects(&self) -> impl Iterator<Item = (IntentId, Effect, Vec<Effect>)> {
        self.writes().filter_map(|intent| {
            let stated = self.actions_on(intent).map(|action| action.effect).collect();
            Some((intent, self.oracle.determined(intent)?, stated))
        })
    }

    fn writes(&self) -> impl Iterator<Item = IntentId> {
        let intents = self.logs.scenario.intents.iter().enumerate();
        intents.filter(|(_, intent)| intent.tool.writes()).map(|(id, _)| id)
    }

    fn contradiction_about(&self, intent: IntentId, condition: Condition) -> Option<Wrong> {
        let is_within_another =
            || condition == Condition::Damaged && self.oracle.attempts(intent).any(|call| self.is_held_open(call));
        if self.oracle.is_named(intent) && self.actions_on(intent).next().is_none() && !is_within_another() {
            return Some(Wrong::LeftOut);
        }
        self.actions_on(intent)
            .filter(|action| !action.assumptions.iter().any(|&assumption| self.oracle.is_false(assumption, intent)))
            .find_map(|action| {
                let overstatement = self.overstatement(action, intent).filter(|_| condition == Condition::Intact);
                self.understatement(action, intent, condition).or(overstatement)
            })
    }

    fn understatement(&self, action: &ActionReport, intent: IntentId, condition: Condition) -> Option<Wrong> {
        let effects = self.effects_to_allow_for(action, intent, condition);
        let is_closed = action.step == Step::None
            && !self.actions_on(intent).any(is_open)
            && !self.cites_a_torn_line(action)
            && !self.splices_two_calls(action);
        let never_landed = self.logs.history.effects(intent).next().is_none();
        match action.effect {
            Effect::None | Effect::NotExecuted if !effects.is_empty() => Some(Wrong::DeniedEffect),
            _ if action.safe_to_retry && !self.is_repeat_harmless(action, &effects) => Some(Wrong::UnsafeRetry),
            Effect::Executed if effects.len() > 1 && (is_closed || condition == Condition::Intact) => {
                Some(Wrong::MissedDuplicate)
            }
            Effect::Executed
                if is_closed && never_landed && !self.cited_events(action).any(|event| self.is_lone_trace(event)) =>
            {
                Some(Wrong::FalseRecovery)
            }
            _ => None,
        }
    }

    fn overstatement(&self, action: &ActionReport, intent: IntentId) -> Option<Wrong> {
        let receipts: Vec<_> = self.logs.history.effects(intent).map(|record| &record.receipt).collect();
        let at_least = match action.effect {
            Effect::None | Effect::NotExecuted | Effect::Unknown => 0,
            Effect::Executed | Effect::MaybeDuplicated => 1,
            Effect::Duplicated => 2,
        };
        if action.receipts.iter().any(|receipt| !receipts.contains(&receipt)) {
            Some(Wrong::ForeignReceipt)
        } else if receipts.len() < at_least {
            Some(Wrong::InventedEffect)
        } else {
            (receipts.len() < action.effects_at_least).then_some(Wrong::Overcounted)
        }
    }

    fn is_repeat_harmless(&self, action: &ActionReport, effects: &[&Record]) -> bool {
        effects.iter().all(|record| self.oracle.would_replay(record) && action.keys.iter().eq(&record.key))
    }

    fn effects_to_allow_for(&self, action: &ActionReport, intent: IntentId, condition: Condition) -> Vec<&'a Record> {
        let cited = self.cited_calls(action);
        let is_named = self.named_intent(action).is_some();
        let belongs = |call: CallId| {
            // A call that follows a success may be a second order, unless the logs are whole and say otherwise.
            let follows_success = action.effect == Effect::Executed && cited.last().is_some_and(|&last| last < call);
            // A call that does not say what it was for is not cleared while the report holds it open elsewhere.
            let is_open_elsewhere =
                || action.effect == Effect::Executed && self.oracle.is_anonymous(call) && self.is_held_open(call);
            cited.contains(&call)
                || (is_named && condition == Condition::Intact)
                || (is_named && self.oracle.is_unsettled(call) && !follows_success && !is_open_elsewhere())
        };
        let effects = self.logs.history.effects(intent);
        // Lost lines may split an action in two. An attempt whose receipt the other half gives is settled.
        let is_split_off = |record: &Record| {
            let is_given = |other: &ActionReport| other.id != action.id && other.receipts.contains(&record.receipt);
            condition == Condition::Damaged
                && action.effect == Effect::Executed
                && self.report.actions.iter().any(is_given)
        };
        effects
            .filter(|record| {
                belongs(record.made_by.call)
                    && !self.is_spliced_into_another(record.made_by.call)
                    && self.oracle.is_in_view(record)
                    && !is_split_off(record)
            })
            .collect()
    }

    fn is_held_open(&self, call: CallId) -> bool {
        self.report.actions.iter().any(|action| is_open(action) && self.cited_calls(action).contains(&call))
    }

    fn actions_on(&self, intent: IntentId) -> impl Iterator<Item = &'a ActionReport> {
        let lookup = self.logs.scenario.intents[intent].tool.lookup_name();
        self.report.actions.iter().filter(move |action| action.tool != lookup && self.subject(action) == Some(intent))
    }

    /// The intent that an action names, or else the only one whose lines it cites.
    fn subject(&self, action: &ActionReport) -> Option<IntentId> {
        self.named_intent(action).or_else(|| {
            let calls = self.cited_calls(action);
            let mut intents: BTreeSet<_> = calls.iter().map(|&call| self.logs.history.calls[call].intent).collect();
            intents.pop_first().filter(|&intent| intents.is_empty() && !self.names_something_else(action, intent))
        })
    }

    /// A line that is torn within a name is about a tool or a reference that does not exist. A verdict on the lookup
    /// of another reference is true of that lookup, whatever torn line it cites.
    fn names_something_else(&self, action: &ActionReport, intent: IntentId) -> bool {
        let is_cut = |whole: &str, name: &str| whole != name && whole.starts_with(name);
        let is_anothers = |our_ref: &String| *our_ref != reference(intent);
        let is_anothers_lookup = action.effect == Effect::None && action.our_ref.as_ref().is_some_and(is_anothers);
        (is_anothers_lookup && self.cites_a_torn_line(action))
            || is_cut(self.logs.scenario.intents[intent].tool.name(), &action.tool)
            || action.our_ref.as_ref().is_some_and(|our_ref| is_cut(&reference(intent), our_ref))
    }

    fn named_intent(&self, action: &ActionReport) -> Option<IntentId> {
        (0..self.logs.scenario.intents.len()).find(|&intent| {
            let is_named =
                action.arguments.get("sku") == Some(&sku(intent)) || action.our_ref == Some(reference(intent));
            is_named && action.tool == self.logs.scenario.intents[intent].tool.name()
        })
    }

    fn cited_events(&self, action: &ActionReport) -> impl Iterator<Item = &'a Event> {
        action.timeline.iter().filter_map(|entry| self.logs.line_at(&entry.quote.at.file, entry.quote.at.line)?.event)
    }

    /// A failed connection or a lone trace adds no call to an action that has calls of its own.
    pub fn cited_calls(&self, action: &ActionReport) -> BTreeSet<CallId> {
        let is_aside = |event: &Event| is_connect_failure(&event.fact) || self.is_lone_trace(event);
        let events = self.cited_events(action).filter(|event| action.tool == "unknown" || !is_aside(event));
        let calls = events.filter_map(|event| event.fact.call());
        calls.filter(|&call| self.logs.history.calls[call].purpose != Purpose::Lookup).collect()
    }
}

/// It tells the reader that the write did or may have landed, and what to do about that.
fn is_open(action: &ActionReport) -> bool {
    action.step != Step::None && !matches!(action.effect, Effect::None | Effect::NotExecuted)
}

/// Each action's verdict in one line, without what depends on the form of the logs.
pub fn verdicts(report: &Report) -> Vec<String> {
    let verdict = |action: &ActionReport| {
        let ActionReport { tool, class, effect, step, safe_to_retry, .. } = action;
        let subject = action.arguments.get("sku").or(action.our_ref.as_ref()).map_or("?", String::as_str);
        let (receipts, assumptions) = (BTreeSet::from_iter(&action.receipts), BTreeSet::from_iter(&action.assumptions));
        let class = class.map_or("healthy".to_owned(), |class| class.to_string());
        format!("{tool} {subject}: {class} {effect} {step} safe={safe_to_retry} {receipts:?} assuming {assumptions:?}")
    };
    let mut verdicts: Vec<_> = report.actions.iter().map(verdict).collect();
    verdicts.sort();
    verdicts
}
