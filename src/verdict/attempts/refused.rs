//! Every try that is seen within a call was refused. That clears the call only if nothing points to one more.

use super::fold::{SINGLE_CONNECT, SINGLE_TRY};
use super::{Attempt, Ending};
use crate::base::time::Span;
use crate::correlate::{Level, Node, Time};
use crate::model::codes::Hop;
use crate::model::event::{Cause, Outcome};
use crate::verdict::ActionView;

/// A call or its answer passes from hop to hop sooner than this, by any two clocks.
const PASSAGE: Span = Span::seconds(2);

impl<'a> ActionView<'_, 'a> {
    pub(super) fn check_whole_call(&self, id: usize, outcome_source: &'a Node<'a>, tries: &mut Vec<Attempt<'a>>) {
        let Some(last) = tries.last_mut() else { return };
        let is_closed = self.ended_in_the_refusal(id, outcome_source);
        let may_assume = !self.inputs.query.strict && self.may_be_the_last_try(id, outcome_source, last);
        if let (false, true, Ending::DidNotRun(proof)) = (is_closed, may_assume, &mut last.ending) {
            proof.assumes_single_try = true;
        } else if !is_closed || self.has_silent_gap(id) {
            let (call, is_pending) = (&self.forest[id], outcome_source.outcome == Some(Outcome::Pending));
            tries.push(Attempt { ending: Ending::Open(call.cause()), is_pending, ..self.unseen(id, call.last()) });
        }
    }

    /// Whether the call's own ending, at this hop or the next, passes the refusal on.
    fn ended_in_the_refusal(&self, id: usize, outcome_source: &Node<'_>) -> bool {
        let call = &self.forest[id];
        let inner = || self.forest.nodes(id).skip(1);
        let passes_on = |inner: &Node<'_>, cause: Cause| {
            let is_own_connect_timeout =
                inner.cause() == Some(Cause::ConnectTimedOut) && std::ptr::eq(inner.writer, call.writer);
            inner.cause() == Some(cause)
                || (cause == Cause::TimedOut && is_own_connect_timeout)
                || (call.facts.status.is_some() && inner.facts.status == call.facts.status)
        };
        let ended_within = |inner: &Node<'_>| inner.level == Level::Call && inner.cause().is_some();
        // An error with no cause that comes seconds after the refusal leaves time for a retry.
        let is_prompt = || inner().any(|inner| call.last().since(inner.last()).is_none_or(|gap| gap <= PASSAGE));
        match call.cause() {
            _ if inner().any(|inner| ended_within(inner) && !may_be_another_call(inner, call)) => true,
            Some(cause) => {
                cause.did_not_run() || (cause.is_vague() && is_prompt()) || inner().any(|inner| passes_on(inner, cause))
            }
            None => !matches!(outcome_source.outcome, None | Some(Outcome::Unclear | Outcome::Pending)),
        }
    }

    /// The refusal came after the caller had stopped waiting, or to a server that logs no ends.
    fn may_be_the_last_try(&self, id: usize, outcome_source: &Node<'_>, last: &Attempt<'_>) -> bool {
        let (call, refusal) = (&self.forest[id], &self.forest[last.leaf]);
        let is_another_calls = |inner: &Node<'_>| inner.level == Level::Call && may_be_another_call(inner, call);
        let explains_the_wait = call.cause().is_some_and(Cause::gave_up)
            && call.end.is_some_and(|end| last.line.follows(end) == Some(true))
            && refusal.began().zip(call.end.and_then(|end| end.time)).is_none_or(|(sent, end)| sent.at <= end.at)
            && !refusal.is_loose
            && !refusal.is_bare_refusal()
            && !self.forest.nodes(id).skip(1).any(is_another_calls);
        let is_prompt = || refusal.last().since(call.first()).is_none_or(|gap| gap <= PASSAGE);
        let is_its_own = refusal.writer.hop != Hop::Supplier
            || refusal.facts.shares_id(&call.facts)
            || (refusal.facts.shares_reference_or_key(&call.facts)
                && !refusal.facts.ids_differ(&call.facts)
                && is_prompt());
        let logs_no_ends =
            outcome_source.outcome.is_none() && call.writer.hop != Hop::Client && !call.writer.ends_calls;
        explains_the_wait || (logs_no_ends && is_its_own && !self.has_silent_gap(id))
    }

    /// Many HTTP clients log answers and not timeouts, so a long silence before the first line may be a try.
    fn has_silent_gap(&self, id: usize) -> bool {
        let first = self.forest.sure_children(id).next().map(|child| &self.forest[child]);
        let first = first.filter(|child| child.level != Level::Call);
        let Some((call, first)) = self.forest[id].began().zip(first) else { return false };
        let is_past = |time: Time, limit| time.is_own() && time.frame == call.frame && time.at - call.at > limit;
        match first.began() {
            Some(began) => is_past(began, SINGLE_TRY),
            None => {
                first.cause() != Some(Cause::ConnectTimedOut)
                    && first.first().time.is_some_and(|ended| is_past(ended, SINGLE_CONNECT))
            }
        }
    }
}

/// No id ties the two, and the inner call began late or left the outer one waiting.
fn may_be_another_call(inner: &Node<'_>, outer: &Node<'_>) -> bool {
    let end = inner.last();
    let is_named = outer.facts.shares_id(end.facts())
        || (outer.facts.rpc_id.is_some() && outer.facts.rpc_id == end.facts().rpc_id);
    let wait = outer.end.zip(inner.end).and_then(|(outer, inner)| outer.since(inner));
    let delay = inner
        .began()
        .zip(outer.began())
        .filter(|(inner, outer)| inner.is_own() && outer.is_own())
        .map(|(inner, outer)| inner.at - outer.at);
    !is_named && wait.max(delay).is_some_and(|gap| gap > PASSAGE)
}
