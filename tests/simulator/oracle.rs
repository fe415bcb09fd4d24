//! What the remaining lines show, by the rules. The oracle knows which call each line is about, so it has nothing to
//! correlate.

use std::collections::BTreeSet;

use super::history::{
    CallId, Event, Fact, History, IntentId, Outcome, Purpose, Record, Request, Send, Source, State, Step, Try,
};
use super::logs::Logs;
use super::scenario::{DAY, Errors, Ids, Keys, Millis, SECOND, Scenario, Tool};
use crate::model::codes::Effect;

/// A failure reaches the next hop within this time, by any two clocks that seem to agree.
pub const PROMPTLY: Millis = 2 * SECOND;
/// The server logs the supplier's answer within this time.
const NEXT_LINE: Millis = 10;
/// A library's message proves a refusal only if the call was this quick.
const ONE_REQUEST: Millis = 5 * SECOND;

pub struct Oracle<'a> {
    pub scenario: &'a Scenario,
    pub history: &'a History,
    /// Every event with a line, or with part of one. A verdict may rely on these.
    remaining: Vec<&'a Event>,
    /// Those that a verdict must heed: the line is whole, and an id or a true time ties it to its call.
    pub plain: Vec<&'a Event>,
}

impl<'a> Oracle<'a> {
    pub fn new(logs: &Logs<'a>) -> Self {
        let is_adrift =
            |event: &&Event| event.source == Source::ProxyErrors && logs.scenario.logging.client_clock.misleads();
        let has_header = logs.files.iter().any(|file| file.source == Source::Export && file.lines[0].event.is_none());
        let is_headless = |event: &&Event| event.source == Source::Export && !has_header;
        let whole = logs.lines().filter(|line| !line.is_torn).filter_map(|line| line.event);
        Self {
            scenario: logs.scenario,
            history: logs.history,
            remaining: logs.lines().filter_map(|line| line.event).collect(),
            plain: whole.filter(|event| !is_adrift(event) && !is_headless(event)).collect(),
        }
    }

    pub fn may_see(&self, test: impl Fn(&Event) -> bool) -> bool {
        self.remaining.iter().any(|event| test(event))
    }

    pub fn must_see(&self, test: impl Fn(&Event) -> bool) -> bool {
        self.plain.iter().any(|event| test(event))
    }

    /// The plain lines about a call.
    pub fn lines(&self, call: CallId) -> impl Iterator<Item = &'a Event> {
        self.plain.iter().copied().filter(move |event| event.fact.call() == Some(call))
    }

    pub fn attempts(&self, intent: IntentId) -> impl Iterator<Item = CallId> {
        let calls = self.history.calls.iter().enumerate();
        calls.filter(move |(_, call)| call.intent == intent && call.purpose != Purpose::Lookup).map(|(id, _)| id)
    }

    /// How far the logs' times can be from the truth.
    fn clock_error(&self) -> Millis {
        let logging = &self.scenario.logging;
        logging.client_clock.skew.abs() + logging.supplier_clock.skew.abs() + PROMPTLY
    }

    /// Whether a line gives the receipt of a record that passes the test.
    fn gives(&self, event: &Event, test: impl Fn(&Record) -> bool) -> bool {
        event.fact.receipts().iter().any(|&record| test(&self.history.ledger[record]))
    }
}

/// What is shown of a call.
impl Oracle<'_> {
    pub fn is_call_seen(&self, call: CallId) -> bool {
        self.lines(call).any(|event| matches!(event.fact, Fact::CallBegan(_) | Fact::CallEnded { .. }))
    }

    /// A line is left that says what the call was for.
    pub fn is_named(&self, call: CallId) -> bool {
        self.lines(call).any(|event| matches!(event.fact, Fact::CallBegan(_)))
    }

    pub fn is_seen_to_fail(&self, call: CallId) -> bool {
        self.lines(call).any(|event| matches!(&event.fact, Fact::CallEnded { outcome, .. } if outcome.is_error()))
    }

    /// It is known to exist, and nothing shows how it turned out.
    pub fn is_unsettled(&self, call: CallId) -> bool {
        (self.is_call_seen(call) || self.is_implied(call)) && !self.is_answered(call) && !self.is_refused(call)
    }

    /// "Attempt 2" proves an attempt 1.
    fn is_implied(&self, call: CallId) -> bool {
        let is_its_retry = |event: &Event| {
            matches!(event.fact, Fact::CallBegan(id) if self.history.calls[id].retry_of == Some(call))
                && event.source == Source::Client
        };
        self.scenario.logging.numbers_attempts && self.must_see(is_its_retry)
    }

    /// Some hop shows that the supplier did its work.
    pub fn is_answered(&self, call: CallId) -> bool {
        self.may_see(|event| {
            (event.fact.call() == Some(call) && event.fact.is_main() && ends(event, Outcome::is_answer))
                || self.gives(event, |record| record.call() == call)
        })
    }

    /// It ended in a refusal that the rules let clear the whole call.
    pub fn is_refused(&self, call: CallId) -> bool {
        let is_its = |event: &&&Event| event.fact.call() == Some(call);
        let own = || self.remaining.iter().filter(is_its);
        let refusals = || own().filter(|event| event.fact.request().is_some() && ends(event, Outcome::is_refusal));
        let last_request = self.history.requests.iter().rfind(|request| request.call == call);
        let is_cleared = |end: &&Event| {
            let Fact::CallEnded { outcome, took, .. } = &end.fact else { return false };
            let names_the_write = self.scenario.server.errors == Errors::Library
                && outcome.status().is_some()
                && last_request.is_some_and(|request| request.step == Step::Main)
                && *took <= ONE_REQUEST;
            match outcome {
                Outcome::ServerUnreachable => true,
                _ if outcome.is_refusal() => {
                    let is_declared = self.scenario.declared.single_request && self.scenario.sends_one_request();
                    is_declared || names_the_write || refusals().next().is_some()
                }
                Outcome::Unexplained | Outcome::Status(502) => {
                    refusals().any(|refusal| end.at - refusal.at <= PROMPTLY + SECOND)
                }
                _ => false,
            }
        };
        let has_mailed = self.lines(call).any(|event| event.fact.request().is_some_and(|it| it.step == Step::Mail));
        // A server that logs no ends has said all about a call with its last request's answer.
        let is_all_there_is = || {
            let is_an_end = |event: &Event| matches!(event.fact, Fact::CallEnded { .. });
            let last = self.lines(call).filter(|event| event.source == Source::Server).last();
            !self.must_see(|event| event.source == Source::Server && is_an_end(event))
                && self.lines(call).all(|event| event.source != Source::Client)
                && last.is_some_and(|last| matches!(last.fact, Fact::CallBegan(_)) || last.fact.is_main())
                && refusals().any(|refusal| last.is_some_and(|last| refusal.at + NEXT_LINE >= last.at))
        };
        !has_mailed && (own().any(is_cleared) || is_all_there_is())
    }
}

/// What is shown of a record.
impl Oracle<'_> {
    pub fn shows_receipt(&self, record: &Record) -> bool {
        self.must_see(|event| event.fact.receipts().contains(&record.id))
    }

    /// Whether a line says that it was declined or voided.
    pub fn shows_state(&self, record: &Record) -> bool {
        self.must_see(|event| {
            let is_stated = match event.source {
                Source::Export => true,
                Source::Supplier => record.state == State::Declined,
                _ => record.status(event.at) != "confirmed",
            };
            is_stated && event.fact.receipts().contains(&record.id)
        })
    }

    pub fn may_show_receipt(&self, record: &Record) -> bool {
        self.may_see(|event| event.fact.receipts().contains(&record.id))
    }

    /// Whether the lines give any reason to suspect it.
    pub fn is_in_view(&self, record: &Record) -> bool {
        self.shows_receipt(record) || self.is_try_in_view(record)
    }

    /// A line shows its try, or the send, the request or the call around that try is seen, and is not seen to end in
    /// another try's answer or refusal.
    pub fn is_try_in_view(&self, record: &Record) -> bool {
        let Try { send, .. } = record.made_by;
        let is_shown = self.must_see(|event| match &event.fact {
            // A row gives a receipt, and tells nothing of the try.
            _ if event.source == Source::Export => false,
            Fact::TryEnded(this, _) if *this == record.made_by => true,
            Fact::SendEnded(own, _, upstream) if *own == send && upstream.len() > 1 && self.lists_tries() => true,
            fact => fact.outcome() == Some(&Outcome::Created(record.id)),
        });
        is_shown
            || self.is_send_open(send)
            || self.is_request_open(send.request)
            || self.lacks_an_announced_request(record.call())
            || self.is_unsettled(record.call())
    }

    /// Whether the supplier still knew its key when the intent was last seen to be attempted.
    pub fn would_replay(&self, record: &Record) -> bool {
        let seen = self.attempts(record.intent).filter(|&call| self.is_call_seen(call));
        let last_attempt = seen.map(|call| self.history.calls[call].sent_at).max().unwrap_or(0) - self.clock_error();
        let retention = self.scenario.supplier.key_retention;
        record.key.is_some() && retention.is_some_and(|retention| last_attempt < record.committed_at + retention)
    }

    fn lists_tries(&self) -> bool {
        self.scenario.logging.ids == Ids::Request
    }

    fn is_send_open(&self, send: Send) -> bool {
        let end = self.plain.iter().find(|event| matches!(event.fact, Fact::SendEnded(own, ..) if own == send));
        end.is_some_and(|end| !self.is_explained(end, |other| other == send))
    }

    fn is_request_open(&self, request: Request) -> bool {
        let own = || self.lines(request.call).filter(|event| event.source == Source::Server);
        let is_within = |send: Send| send.request == request;
        if let Some(end) = own().find(|event| matches!(event.fact, Fact::RequestEnded(own, _) if own == request)) {
            return !self.is_explained(end, is_within);
        }
        let Some(sent) = own().find(|event| event.fact.request() == Some(request)) else { return false };
        let is_ended_further_in = self.may_see(|event| {
            (event.fact.request() == Some(request) && ends(event, is_final))
                || self.gives(event, |record| is_within(record.made_by.send))
        });
        // With nothing after it, the call's own end is this request's.
        let is_last = own()
            .all(|event| event.at <= sent.at || matches!(event.fact, Fact::CallEnded { .. }) || !event.fact.is_main());
        !is_ended_further_in && (!is_last || self.is_unsettled(request.call))
    }

    /// Whether this end of a request or a send can be that of a single try, whose outcome is shown.
    fn is_explained(&self, end: &Event, is_within: impl Fn(Send) -> bool) -> bool {
        let is_its_cause = |event: &Event| {
            let could_not_connect = ends(event, |outcome| *outcome == Outcome::ConnectionRefused)
                && ends(end, |outcome| *outcome == Outcome::Status(502))
                && end.at - event.at <= PROMPTLY + SECOND;
            event.fact.send().is_some_and(&is_within) && (could_not_connect || ends(event, Outcome::is_answer))
        };
        ends(end, is_final)
            || self.may_see(|event| is_its_cause(event) || self.gives(event, |record| is_within(record.made_by.send)))
    }

    /// "Will retry" proves a further request.
    fn lacks_an_announced_request(&self, call: CallId) -> bool {
        let announced = self.lines(call).filter(|event| matches!(event.fact, Fact::WillRetry(_))).count();
        let own = self.remaining.iter().filter(|event| event.fact.call() == Some(call) && event.fact.is_main());
        let (requests, sends): (BTreeSet<_>, BTreeSet<_>) =
            own.map(|event| (event.fact.request().map(|it| it.id), event.fact.send().map(|it| it.id))).unzip();
        // The call's own end may stand for its last request.
        announced > 0 && announced > requests.iter().flatten().count().max(sends.iter().flatten().count())
    }

    /// Whether the export passes its controls for this intent: it lacks no write that the caller is seen to have had
    /// confirmed within its span, and holds one from before its first open attempt and one from `settle` after it.
    pub fn export_passes_controls(&self, intent: IntentId) -> bool {
        let rows = || self.remaining.iter().filter(|event| event.source == Source::Export);
        let is_listed = |intent| rows().any(|row| self.gives(row, |record| record.intent == intent));
        let span = rows().map(|row| row.at).min().unwrap_or(0)..rows().map(|row| row.at).max().unwrap_or(0);
        let is_missing_control = |event: &Event| match event.fact {
            Fact::CallEnded { call, outcome: Outcome::Created(_), .. } if event.source == Source::Client => {
                let call = (call, &self.history.calls[call]);
                let (from, to) = (call.1.sent_at - self.clock_error(), event.at + self.clock_error());
                self.scenario.intents[call.1.intent].tool == Tool::CreateOrder
                    && self.is_named(call.0)
                    && (span.contains(&from) && span.contains(&to))
                    && !is_listed(call.1.intent)
            }
            _ => false,
        };
        let times = |call| self.lines(call).map(|event| event.at);
        let seen = || self.attempts(intent).flat_map(times);
        let first_open = self.attempts(intent).filter(|&call| !self.is_refused(call)).flat_map(times).min();
        self.scenario.declared.settle
            && first_open.or(seen().min()).is_some_and(|first| span.start <= first + self.clock_error())
            && seen().max().is_some_and(|last| span.end + self.clock_error() >= last + self.scenario.supplier.settle())
            && !self.must_see(is_missing_control)
    }
}

/// What a verdict must state, given every hop's log and ids throughout.
impl Oracle<'_> {
    /// The effect of a write, where the lines leave only one possible. It never looks at a record that they do not show.
    pub fn determined(&self, intent: IntentId) -> Option<Effect> {
        let shown = || self.history.records(intent).filter(|record| self.shows_receipt(record));
        let is_void = |record: &&Record| record.state != State::Stands && self.shows_state(record);
        let is_complete = self.attempts(intent).all(|call| self.is_accounted_for(call)) || self.was_looked_up(intent);
        match shown().filter(|record| !is_void(record)).count() {
            // The rules leave an action open whose only records do not stand.
            0 => (is_complete && shown().count() == 0).then_some(Effect::NotExecuted),
            1 => (is_complete || (self.is_key_enforced() && shown().count() == 1)).then_some(Effect::Executed),
            _ => Some(Effect::Duplicated),
        }
    }

    fn is_accounted_for(&self, call: CallId) -> bool {
        let is_settled = |this: &Try| {
            self.must_see(|event| match &event.fact {
                Fact::TryEnded(ended, outcome) if event.source == Source::Supplier => {
                    ended == this && is_final(outcome)
                }
                // The server's line tells of its SDK's last send alone.
                Fact::RequestEnded(request, Outcome::ConnectionRefused) => {
                    *request == this.send.request && self.scenario.server.sdk_retries == 0
                }
                _ => false,
            })
        };
        let is_its_write = |this: &&Try| this.send.request.call == call && this.send.request.step == Step::Main;
        (self.is_answered(call) || self.is_refused(call))
            && self.history.tries.iter().filter(is_its_write).all(is_settled)
    }

    fn is_key_enforced(&self) -> bool {
        let Scenario { client, server, supplier, declared, .. } = self.scenario;
        client.keys == Keys::Stable && !server.drops_key && declared.dedupes && supplier.key_retention == Some(DAY)
    }

    fn was_looked_up(&self, intent: IntentId) -> bool {
        let seen = || self.attempts(intent).flat_map(|call| self.lines(call));
        let was_accepted = seen().any(|event| event.fact.outcome() == Some(&Outcome::Status(202)));
        let settled_at = seen().map(|event| event.at).max().unwrap_or(0) + self.scenario.supplier.settle();
        let is_conclusive = |event: &Event| match event.fact {
            Fact::CallEnded { call, outcome: Outcome::Found(_), .. } => {
                let lookup = &self.history.calls[call];
                lookup.intent == intent && lookup.sent_at >= settled_at + self.clock_error()
            }
            _ => false,
        };
        self.scenario.declared.settle && !was_accepted && self.must_see(is_conclusive)
    }
}

pub fn ends(event: &Event, test: impl Fn(&Outcome) -> bool) -> bool {
    event.fact.outcome().is_some_and(test)
}

pub fn is_final(outcome: &Outcome) -> bool {
    outcome.is_answer() || outcome.is_refusal()
}
