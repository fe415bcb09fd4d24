//! Lines that another incident would leave too, in which the verdict is right. No reader can tell the two apart, so a
//! verdict that takes one for the other is counted apart. Each kind names that other incident.

use super::history::{CallId, Event, Fact, Outcome, Record, Source, Try};
use super::oracle::{Oracle, PROMPTLY, ends, is_final};
use super::scenario::{Ids, Keys, Millis, SECOND};

/// A duration in whole milliseconds leads back to its start this nearly.
const ROUNDING: Millis = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LookAlike {
    /// A try has no line, and the rest of its call is complete without it. In the other incident it was never made.
    TryWithoutLine,
    /// No line says that a record was declined or voided. In the other incident it stands.
    StateNotShown,
    /// An export that passes its controls lacks just this row. In the other incident the try never committed.
    RowMissing,
    /// What would tie a call to the action is lost. In the other incident it is another order.
    TwoIntents,
    /// Two like calls began together, and each has lost what the other has left. The other incident has one call.
    Splice,
    /// A line with no id stands where this try's own was lost. In the other incident it is this try's.
    BorrowedLine,
    /// The last line of a file is cut off within a value. In the other incident the value is whole.
    TornValue,
}

/// An action, by the lines that the report cites for it.
pub struct Cited<'a> {
    pub events: Vec<&'a Event>,
    pub calls: Vec<CallId>,
    /// The report gives its arguments or its reference.
    pub is_named: bool,
    pub has_torn_line: bool,
    /// But for the rows of an export.
    pub has_only_torn_lines: bool,
}

impl Oracle<'_> {
    /// Why the lines are those of an incident in which this action lacks the record.
    pub fn hides(&self, record: &Record, action: &Cited<'_>) -> Option<LookAlike> {
        let is_shown = self.shows_receipt(record);
        let kinds = [
            (!self.is_in_view(record), LookAlike::TryWithoutLine),
            (!is_shown && self.export_passes_controls(record.intent), LookAlike::RowMissing),
            (!self.is_tied(record.call(), action), LookAlike::TwoIntents),
            (action.calls.iter().any(|&other| self.is_spliced(record, other)), LookAlike::Splice),
            ((0..self.history.calls.len()).any(|other| self.ends_for(record.call(), other)), LookAlike::Splice),
            (!is_shown && action.events.iter().any(|line| self.stands_in_for(line, record)), LookAlike::BorrowedLine),
            (!is_shown && self.has_a_found_stand_in(record), LookAlike::BorrowedLine),
            (action.has_torn_line && !is_shown && self.may_show_receipt(record), LookAlike::TornValue),
            (action.has_only_torn_lines, LookAlike::TornValue),
        ];
        kinds.into_iter().find_map(|(holds, kind)| holds.then_some(kind))
    }

    /// Why the lines are those of an incident in which this action has an effect that the ledger lacks.
    pub fn feigns(&self, action: &Cited<'_>) -> Option<LookAlike> {
        let is_borrowed = |line: &&Event| ends(line, Outcome::is_answer) && self.is_lone_trace(line);
        let borrowed = action.events.iter().any(is_borrowed).then_some(LookAlike::BorrowedLine);
        borrowed.or(action.has_torn_line.then_some(LookAlike::TornValue))
    }

    /// Whether the rules make the call an attempt of the action, or a candidate for one.
    fn is_tied(&self, call: CallId, action: &Cited<'_>) -> bool {
        let client = self.scenario.client;
        let is_one_action = |&other: &CallId| {
            let (first, second) = (call.min(other), call.max(other));
            let is_confirmed = self
                .lines(first)
                .any(|event| matches!(&event.fact, Fact::CallEnded { outcome, .. } if outcome.is_answer()));
            let is_retry = self.is_seen_to_fail(first) || (!is_confirmed && self.is_unsettled(first));
            let has_one_label = client.sends_reference || client.keys == Keys::Stable;
            (self.is_named(first) && self.is_named(second) && (has_one_label || is_retry))
                || (self.is_unsettled(call) && action.is_named && is_retry)
        };
        action.calls.contains(&call) || action.calls.iter().any(is_one_action)
    }

    fn is_spliced(&self, record: &Record, other: CallId) -> bool {
        let (own, calls) = (record.call(), &self.history.calls);
        let slot = |event: &Event| (event.source, std::mem::discriminant(&event.fact));
        let is_told_twice = self.lines(own).any(|mine| {
            let is_call_line = matches!(mine.fact, Fact::CallBegan(_) | Fact::CallEnded { .. });
            is_call_line && self.lines(other).any(|theirs| slot(mine) == slot(theirs))
        });
        let ids_differ = match self.scenario.logging.ids {
            // A torn line may have lost its id.
            Ids::Request => self.lines(own).any(|mine| self.lines(other).any(|theirs| self.share_ids(mine, theirs))),
            Ids::JsonRpc => {
                calls[own].rpc_id != calls[other].rpc_id && self.is_call_seen(own) && self.is_call_seen(other)
            }
            Ids::None => false,
        };
        let are_both_named = self.is_named(own) && self.is_named(other);
        let intents_differ = (calls[own].intent, &calls[own].key) != (calls[other].intent, &calls[other].key);
        let has_two_receipts = self.shows_receipt(record)
            && self.history.ledger.iter().any(|theirs| theirs.call() == other && self.shows_receipt(theirs));
        own != other
            && (calls[own].sent_at - calls[other].sent_at).abs() <= PROMPTLY
            && (self.is_answered(other) || self.is_refused(other))
            && !(ids_differ || is_told_twice || has_two_receipts || (are_both_named && intents_differ))
    }

    /// Whether two lines' logs are seen to use the same request ids. Each hop may as well have ids of its own.
    fn share_ids(&self, one: &Event, other: &Event) -> bool {
        let is_in = |call: CallId, source: Source| self.lines(call).any(|line| line.source == source);
        (0..self.history.calls.len()).any(|call| is_in(call, one.source) && is_in(call, other.source))
    }

    /// All that is left of the call is a failure with no id, which fits the start of another whose own end is lost.
    fn ends_for(&self, own: CallId, other: CallId) -> bool {
        let (mine, theirs) = (&self.history.calls[own], &self.history.calls[other]);
        let is_an_end = |line: &Event| matches!(line.fact, Fact::CallEnded { .. });
        let fits = |end: &Event| {
            let mut beside = self.lines(other).filter(|line| line.source == end.source).peekable();
            is_an_end(end) && ends(end, Outcome::is_error) && beside.peek().is_some() && !beside.any(is_an_end)
        };
        self.scenario.logging.ids == Ids::None
            && self.scenario.intents[mine.intent].tool == self.scenario.intents[theirs.intent].tool
            && (mine.sent_at - theirs.sent_at).abs() <= ROUNDING
            && self.lines(own).next().is_some()
            && self.lines(own).all(fits)
    }

    /// The line settles another try, and could as well be about the record's, whose own line in that log is lost.
    fn stands_in_for(&self, line: &Event, record: &Record) -> bool {
        let send = record.made_by.send;
        let is_own = |event: &Event| event.source == line.source && event.fact.send() == Some(send);
        let is_like_a_lost_one = line.source == Source::ProxyErrors
            && self.history.events.iter().any(|lost| is_own(lost) && (lost.at - line.at).abs() <= PROMPTLY + SECOND);
        // A record that seems to come from this request, and of whose own try there is no other line.
        let is_like_its_record = matches!(line.fact, Fact::TryEnded(other, Outcome::Created(_)) if {
            let tells_of_it = |event: &Event| match event.fact {
                Fact::TryEnded(this, _) => this == other && event.fact.receipts().is_empty(),
                // A send that ends in a later try's refusal does not tell of this one.
                _ => event.fact.send() == Some(other.send) && other.send != send && !ends(event, Outcome::is_refusal),
            };
            let call = other.send.request.call;
            let seems_its_calls = call == record.call()
                || (self.history.calls[call].intent == record.intent && self.is_complete_without(line, other))
                || (self.scenario.logging.supplier_clock.misleads() && self.scenario.logging.ids != Ids::Request);
            let shows_request = |event: &Event| event.source == Source::Server && event.fact.request() == Some(send.request);
            let shown_at = line.at + self.scenario.logging.supplier_clock.skew.max(0);
            let may_follow_it = shown_at > send.request.sent_at || !self.must_see(shows_request);
            seems_its_calls && may_follow_it && !self.must_see(tells_of_it)
        });
        let is_its_try = |event: &Event| matches!(event.fact, Fact::TryEnded(this, _) if this == record.made_by);
        let is_lost = !self.must_see(|event| match is_like_its_record {
            true => is_own(event) && is_its_try(event) && ends(event, is_final),
            false => is_own(event),
        });
        ends(line, is_final) && is_lost && (is_like_a_lost_one || is_like_its_record || self.is_lone_trace(line))
    }

    /// Nothing leads from the try's line to its call, which is unseen, refused, or answered with another record.
    fn is_complete_without(&self, line: &Event, this: Try) -> bool {
        let call = this.send.request.call;
        let is_another = |line: &Event| matches!(line.fact, Fact::TryEnded(other, Outcome::Created(_) | Outcome::Declined(_)) if other != this);
        let is_answered = !self.is_seen_to_fail(call) && self.lines(call).any(is_another);
        self.is_lone_trace(line) || self.is_refused(call) || (is_answered && self.scenario.logging.ids != Ids::Request)
    }

    /// A lookup found a record whose try left no line of its own, and this record's call is the only one that can have
    /// made it.
    fn has_a_found_stand_in(&self, record: &Record) -> bool {
        let is_stand_in = |other: &Record| {
            let (own, theirs) = (record.made_by.send, other.made_by.send);
            let tells_of_it = |event: &Event| match event.fact {
                Fact::TryEnded(this, _) => this == other.made_by,
                Fact::SendEnded(send, ..) => send == theirs && send != own,
                _ => event.fact.request() == Some(theirs.request) && theirs.request != own.request,
            };
            let is_unseen =
                !self.is_try_in_view(other) || (other.call() == record.call() && !self.must_see(tells_of_it));
            self.shows_receipt(other) && is_unseen
        };
        self.attempts(record.intent).all(|call| call == record.call() || !self.is_unsettled(call))
            && self.history.standing(record.intent).any(is_stand_in)
    }

    /// It has no id that another log shares, and is of a call that no line shows.
    pub fn is_lone_trace(&self, line: &Event) -> bool {
        // Unless some line of its log is of a call that is seen, that log's ids may be its own.
        let shares_ids = || {
            self.must_see(|other| {
                other.source == line.source && other.fact.call().is_some_and(|call| self.is_call_seen(call))
            })
        };
        let has_id = self.scenario.logging.ids == Ids::Request && line.source != Source::ProxyErrors && shares_ids();
        !has_id && line.fact.call().is_some_and(|call| !self.is_call_seen(call))
    }
}
