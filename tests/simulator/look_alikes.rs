//! Losses that leave the very lines of a harmless incident. No reader can tell the two apart, so a verdict that
//! takes one for the other is not counted as unsafe. The properties print how often that happens.

use super::claims::Examiner;
use super::history::{CallId, Event, Fact, Outcome, Record, RequestId, Source};
use super::logs::Logs;
use super::oracle::{Oracle, is_connect_failure};
use super::scenario::{Ids, Keys, SECOND};
use crate::model::report::ActionReport;

/// A proxy's error line names no call, so it passes for a like line that was lost.
pub fn passes_for_a_lost_line(event: &Event, logs: &Logs) -> bool {
    let is_kept =
        |other: &Event| logs.lines().any(|line| !line.is_torn && line.event.is_some_and(|it| std::ptr::eq(it, other)));
    let is_like = |other: &&Event| other.source == event.source && (other.at - event.at).abs() <= 2 * SECOND;
    event.source == Source::ProxyErrors && !logs.history.events.iter().filter(is_like).all(is_kept)
}

impl Oracle<'_> {
    /// One of the proxy's tries could not connect just before it answered, and no line is left of the other.
    pub fn ends_in_lone_connect_failure(&self, request: RequestId) -> bool {
        if !self.is_lenient {
            return false;
        }
        let events = self.history.events.iter();
        let answer =
            events.rev().find(|event| event.source == Source::ProxyAccess && event.fact.request() == Some(request));
        let is_its_cause = |event: &&Event| {
            let is_prompt = answer.is_some_and(|answer| answer.at - event.at < 3 * SECOND);
            is_connect_failure(&event.fact) && event.fact.request() == Some(request) && is_prompt
        };
        let lists_tries = self.scenario.logging.ids == Ids::Request
            && self
                .plain
                .iter()
                .any(|event| event.source == Source::ProxyAccess && event.fact.request() == Some(request));
        !lists_tries && self.remaining.iter().any(is_its_cause)
    }

    /// All that is left of a call's last requests is that this one was sent, and the call succeeded or was refused.
    pub fn passes_for_the_last(&self, request: RequestId) -> bool {
        if !self.is_lenient {
            return false;
        }
        let Some(call) = self.history.tries.iter().find(|this| this.request == request).map(|this| this.call) else {
            return false;
        };
        let is_ours = |event: &&&Event| event.source == Source::Server && event.fact.call() == Some(call);
        let last = self.plain.iter().filter(is_ours).rfind(|event| !matches!(event.fact, Fact::CallEnded { .. }));
        let is_last =
            last.is_some_and(|event| matches!(event.fact, Fact::RequestSent { request: sent, .. } if sent == request));
        is_last && (self.has_succeeded(call) || self.is_refused(call))
    }

    /// An unsettled call may, unless it was answered and its one request that is left was refused within seconds.
    pub fn may_hide_a_request(&self, call: CallId) -> bool {
        let is_quick_refusal = |event: &&Event| {
            let is_refusal = event.fact.outcome().is_some_and(Outcome::is_refusal);
            let is_quick = event.at - self.history.calls[call].sent_at <= 6 * SECOND;
            event.fact.call() == Some(call) && event.fact.request().is_some() && is_refusal && is_quick
        };
        let is_answered = self.may_see(|fact| {
            matches!(fact, Fact::CallEnded { call: id, outcome: Outcome::Unexplained | Outcome::Status(500..), .. } if *id == call)
        });
        self.is_unsettled(call) && !(self.is_lenient && is_answered && self.remaining.iter().any(is_quick_refusal))
    }

    /// Nothing ties the record to its call, which was over by then and no longer says what it was for.
    pub fn passes_for_anothers(&self, record: &Record) -> bool {
        if !self.is_lenient {
            return false;
        }
        let call = record.made_by.call;
        let is_named = self.scenario.logging.ids == Ids::Request;
        !is_named && self.is_anonymous(call) && self.is_refused(call)
    }

    /// No line gives this record, and a like one passes for it: that of a call of which nothing else is left, that of
    /// a try whose own answer is lost, or a later one that a slow clock puts here.
    pub fn has_a_stand_in(&self, record: &Record) -> bool {
        if !self.is_lenient {
            return false;
        }
        let is_shown = |test: &dyn Fn(&Record) -> bool| self.may_see(|fact| self.records_in(fact).any(test));
        let call = record.made_by.call;
        let is_seen_to_fail = |other: &Record| {
            self.must_see(|fact| {
                fact.request() == Some(other.made_by.request) && fact.outcome().is_some_and(Outcome::is_error)
            })
        };
        let is_unanswered = !self.may_see(|fact| fact.call() == Some(call) && fact.outcome().is_some());
        let was_accepted =
            self.must_see(|fact| fact.call() == Some(call) && fact.outcome() == Some(&Outcome::Status(202)));
        let may_pass_for_a_replay =
            self.scenario.logging.supplier_clock.skew < 0 && self.scenario.client.keys == Keys::Stable;
        let stands_in = |other: &Record| {
            (is_unanswered && !self.is_call_seen(other.made_by.call))
                || (was_accepted && other.made_by.call == call && !is_seen_to_fail(other))
                || (may_pass_for_a_replay && other.made_by.call > call)
        };
        !is_shown(&|other| other.receipt == record.receipt)
            && is_shown(&|other| other.intent == record.intent && stands_in(other))
    }
}

impl Examiner<'_> {
    /// With no ids, what is left of one call and what is left of a like one can read as one call: the start and the
    /// end, or the server's lines and the client's.
    pub fn splices_two_calls(&self, action: &ActionReport) -> bool {
        if !self.oracle.is_lenient {
            return false;
        }
        let (cited, oracle) = (self.cited_calls(action), &self.oracle);
        let any = |test: &dyn Fn(CallId) -> bool| cited.iter().any(|&call| test(call));
        let is_only_at = |call, here, there| oracle.is_seen_at(call, here) && !oracle.is_seen_at(call, there);
        let joins_start_and_end = any(&|call| oracle.is_anonymous(call) && oracle.has_ended(call))
            && any(&|call| !oracle.is_anonymous(call) && !oracle.has_ended(call));
        let joins_two_hops = any(&|call| is_only_at(call, Source::Server, Source::Client) && !oracle.has_ended(call))
            && any(&|call| is_only_at(call, Source::Client, Source::Server));
        self.logs.scenario.logging.ids != Ids::Request && (joins_start_and_end || joins_two_hops)
    }

    pub fn is_spliced_into_another(&self, call: CallId) -> bool {
        let mut citing = self.report.actions.iter().filter(|action| self.cited_calls(action).contains(&call));
        citing.any(|action| self.splices_two_calls(action))
    }

    /// "The call finished" reads as a success when the rest is torn off, and nothing shows that it was.
    pub fn cites_a_torn_line(&self, action: &ActionReport) -> bool {
        if !self.oracle.is_lenient {
            return false;
        }
        let mut lines =
            action.timeline.iter().filter_map(|entry| self.logs.line_at(&entry.quote.at.file, entry.quote.at.line));
        lines.any(|line| line.is_torn)
    }

    /// A proxy's line without an id, which is all that is left of its call, passes for any call's.
    pub fn is_lone_trace(&self, event: &Event) -> bool {
        if !self.oracle.is_lenient {
            return false;
        }
        let is_anonymous = event.source == Source::ProxyAccess && self.logs.scenario.logging.ids != Ids::Request;
        is_anonymous && event.fact.call().is_some_and(|call| !self.oracle.is_call_seen(call))
    }
}
