//! What the remaining lines show. The oracle knows which call each line is about, so it has nothing to correlate.

use std::collections::BTreeSet;

use super::history::{CallId, Event, Fact, History, IntentId, Outcome, Purpose, Record, RequestId, Source, Try};
use super::logs::Logs;
use super::look_alikes::passes_for_a_lost_line;
use super::scenario::{DAY, Keys, MINUTE, Millis, Scenario};
use crate::model::codes::{Assumption, Effect};

const DEFAULT_SETTLE: Millis = 2 * MINUTE;

pub struct Oracle<'a> {
    pub scenario: &'a Scenario,
    pub history: &'a History,
    /// It excuses the [look-alikes](super::look_alikes).
    pub is_lenient: bool,
    /// Every event with a line, or with part of one. A verdict may rely on these.
    pub remaining: Vec<&'a Event>,
    /// Those that a verdict must heed: the line is whole, and an id or a true time ties it to its call.
    pub plain: Vec<&'a Event>,
}

impl<'a> Oracle<'a> {
    pub fn new(logs: &Logs<'a>, is_lenient: bool) -> Self {
        let stands_in = |event: &&Event| is_lenient && passes_for_a_lost_line(event, logs);
        let is_adrift =
            |event: &&Event| event.source == Source::ProxyErrors && logs.scenario.logging.client_clock.misleads();
        let has_header = logs.files.iter().any(|file| file.source == Source::Export && file.lines[0].event.is_none());
        let is_headless = |event: &&Event| event.source == Source::Export && !has_header;
        let whole = logs.lines().filter(|line| !line.is_torn).filter_map(|line| line.event);
        Self {
            scenario: logs.scenario,
            history: logs.history,
            is_lenient,
            remaining: logs.lines().filter_map(|line| line.event).collect(),
            plain: whole.filter(|event| !is_adrift(event) && !is_headless(event) && !stands_in(event)).collect(),
        }
    }

    pub fn may_see(&self, test: impl Fn(&Fact) -> bool) -> bool {
        self.remaining.iter().any(|event| test(&event.fact))
    }

    pub fn must_see(&self, test: impl Fn(&Fact) -> bool) -> bool {
        self.plain.iter().any(|event| test(&event.fact))
    }

    pub fn records_in(&self, fact: &Fact) -> impl Iterator<Item = &'a Record> {
        fact.outcome().into_iter().flat_map(Outcome::records).map(|&record| &self.history.ledger[record])
    }

    pub fn attempts(&self, intent: IntentId) -> impl Iterator<Item = CallId> {
        let calls = self.history.calls.iter().enumerate();
        calls.filter(move |(_, call)| call.intent == intent && call.purpose != Purpose::Lookup).map(|(id, _)| id)
    }

    fn tries(&self, call: CallId) -> impl Iterator<Item = &'a Try> {
        self.history.tries.iter().filter(move |this| this.call == call)
    }

    /// How far the logs' times can be from the truth.
    fn clock_error(&self) -> Millis {
        let logging = self.scenario.logging;
        logging.client_clock.skew.abs() + logging.supplier_clock.skew.abs() + 2000
    }
}

/// What a verdict must allow for.
impl Oracle<'_> {
    /// Whether the lines give any reason to suspect this effect. They give none when no line shows its try, and the
    /// request or call around it is unseen too, or is seen to end in another try's success or refusal.
    pub fn is_in_view(&self, record: &Record) -> bool {
        let Try { request, call, .. } = record.made_by;
        let is_shown = self.must_see(|fact| {
            matches!(fact, Fact::TryEnded(this, _) if *this == record.made_by)
                || (names_receipts(fact) && self.records_in(fact).any(|shown| shown.receipt == record.receipt))
        });
        if self.has_a_stand_in(record) {
            return false;
        }
        (is_shown && !self.passes_for_anothers(record))
            || (!self.is_request_closed(request) && (self.is_request_seen(request) || self.may_hide_a_request(call)))
            || (self.is_refused_by_hearsay(call) && !self.has_succeeded(call))
    }

    /// Whether the call is known to exist, and nothing shows how it turned out.
    pub fn is_unsettled(&self, call: CallId) -> bool {
        (self.is_call_seen(call) || self.is_implied(call)) && !self.has_succeeded(call) && !self.is_refused(call)
    }

    /// Whether a line gives this intent's tool and arguments, so that a report has no excuse to leave it out.
    pub fn is_named(&self, intent: IntentId) -> bool {
        self.attempts(intent).any(|call| self.must_see(|fact| matches!(fact, Fact::CallBegan(id) if *id == call)))
    }

    /// Whether the supplier still knew this record's key when the intent was last seen to be attempted.
    pub fn would_replay(&self, record: &Record) -> bool {
        let seen = self.attempts(record.intent).filter(|&call| self.is_call_seen(call));
        let last_attempt = seen.map(|call| self.history.calls[call].sent_at).max().unwrap_or(0) - self.clock_error();
        let retention = self.scenario.supplier.key_retention;
        record.key.is_some() && retention.is_some_and(|retention| last_attempt < record.committed_at + retention)
    }

    /// Only an assumption that is false here can be the reason for a wrong verdict.
    pub fn is_false(&self, assumption: Assumption, intent: IntentId) -> bool {
        match assumption {
            Assumption::ReadByName => self.scenario.intents[intent].tool.writes(),
            Assumption::SingleTry => self.attempts(intent).any(|call| self.tries(call).count() > 1),
            Assumption::KeyForwarded => self.scenario.server.drops_key,
            Assumption::LookupSeesAll => self.scenario.supplier.settle() > DEFAULT_SETTLE,
        }
    }

    pub fn is_call_seen(&self, call: CallId) -> bool {
        self.must_see(|fact| matches!(fact, Fact::CallBegan(id) | Fact::CallEnded { call: id, .. } if *id == call))
    }

    /// "Attempt 2" proves an attempt 1.
    fn is_implied(&self, call: CallId) -> bool {
        let is_its_retry =
            |fact: &Fact| matches!(*fact, Fact::CallBegan(id) if self.history.calls[id].retry_of == Some(call));
        self.scenario.logging.numbers_attempts
            && self.plain.iter().any(|event| event.source == Source::Client && is_its_retry(&event.fact))
    }

    /// No line is left that says what the call was for.
    pub fn is_anonymous(&self, call: CallId) -> bool {
        !self.must_see(|fact| matches!(fact, Fact::CallBegan(id) if *id == call))
    }

    pub fn is_seen_at(&self, call: CallId, source: Source) -> bool {
        self.plain.iter().any(|event| event.source == source && event.fact.call() == Some(call))
    }

    pub fn has_ended(&self, call: CallId) -> bool {
        self.must_see(|fact| matches!(fact, Fact::CallEnded { call: id, .. } if *id == call))
    }

    pub fn has_succeeded(&self, call: CallId) -> bool {
        self.may_see(|fact| {
            (fact.call() == Some(call) && fact.outcome().is_some_and(Outcome::is_success))
                || self.records_in(fact).any(|record| record.made_by.call == call)
        })
    }

    pub fn is_refused(&self, call: CallId) -> bool {
        self.may_see(
            |fact| matches!(fact, Fact::CallEnded { call: id, outcome, .. } if *id == call && outcome.is_refusal()),
        )
    }

    /// The call ended in a refusal, and no line shows its single requests: only `single_try` can clear it.
    fn is_refused_by_hearsay(&self, call: CallId) -> bool {
        self.is_call_seen(call)
            && self.is_refused(call)
            && !self.may_see(|fact| fact.call() == Some(call) && fact.request().is_some())
    }

    fn is_request_seen(&self, request: RequestId) -> bool {
        self.must_see(|fact| fact.request() == Some(request) && !matches!(fact, Fact::TryEnded(..)))
    }

    fn is_request_closed(&self, request: RequestId) -> bool {
        self.ends_in_lone_connect_failure(request)
            || self.passes_for_the_last(request)
            || self.may_see(|fact| {
                let is_final = |outcome: &Outcome| outcome.is_success() || outcome.is_refusal();
                (fact.request() == Some(request) && fact.outcome().is_some_and(is_final) && !is_connect_failure(fact))
                    || self.records_in(fact).any(|record| record.made_by.request == request)
            })
    }
}

/// What a verdict must state, given every hop's log and ids throughout.
impl Oracle<'_> {
    /// The effect of a write, where the lines leave only one possible. It never looks at what the ledger holds.
    pub fn determined(&self, intent: IntentId) -> Option<Effect> {
        let shown = self.plain.iter().flat_map(|event| self.records_in(&event.fact));
        let receipts: BTreeSet<_> =
            shown.filter(|record| record.intent == intent).map(|record| &record.receipt).collect();
        let is_complete = self.attempts(intent).all(|call| self.is_accounted_for(call)) || self.was_looked_up(intent);
        match receipts.len() {
            0 => is_complete.then_some(Effect::NotExecuted),
            1 => (is_complete || self.is_key_enforced()).then_some(Effect::Executed),
            _ => Some(Effect::Duplicated),
        }
    }

    fn is_accounted_for(&self, call: CallId) -> bool {
        let is_settled = |this: &Try| {
            self.plain.iter().any(|event| match &event.fact {
                Fact::TryEnded(ended, outcome) if event.source == Source::Supplier => {
                    ended == this && (outcome.is_success() || outcome.is_refusal())
                }
                Fact::RequestEnded { request, outcome: Outcome::ConnectionRefused, .. } => *request == this.request,
                _ => false,
            })
        };
        (self.has_succeeded(call) || self.is_refused(call)) && self.tries(call).all(is_settled)
    }

    fn is_key_enforced(&self) -> bool {
        let Scenario { client, server, supplier, declared, .. } = self.scenario;
        client.keys == Keys::Stable && !server.drops_key && declared.dedupes && supplier.key_retention == Some(DAY)
    }

    fn was_looked_up(&self, intent: IntentId) -> bool {
        let settle = match self.scenario.supplier.settle() {
            settle if self.scenario.declared.settle => settle,
            settle if settle <= DEFAULT_SETTLE => DEFAULT_SETTLE,
            _ => return false,
        };
        let is_attempt = |fact: &Fact| self.attempts(intent).any(|call| fact.call() == Some(call));
        if self.may_see(|fact| is_attempt(fact) && fact.outcome() == Some(&Outcome::Status(202))) {
            return false;
        }
        let last_seen = self.plain.iter().filter(|event| is_attempt(&event.fact)).map(|event| event.at).max();
        let settled_at = last_seen.unwrap_or(0) + settle + self.clock_error();
        self.must_see(|fact| match fact {
            Fact::CallEnded { call, outcome: Outcome::Found(_), .. } => {
                let lookup = &self.history.calls[*call];
                lookup.intent == intent && lookup.sent_at >= settled_at
            }
            _ => false,
        })
    }
}

/// A line about a request gives only its status, and so does the supplier's line about a search.
fn names_receipts(fact: &Fact) -> bool {
    !matches!(fact, Fact::RequestEnded { .. } | Fact::TryEnded(_, Outcome::Found(_)))
}

/// The proxy may go on to another try after one.
pub fn is_connect_failure(fact: &Fact) -> bool {
    matches!(fact, Fact::TryEnded(_, Outcome::ConnectionRefused))
}
