//! A client's failure that names no call goes in, and ends the call that it must be about, if there is one.

use super::calls::Calls;
use super::same_call::may_be_one;
use crate::base::time::Span;
use crate::correlate::timeline::TimedEvent;
use crate::correlate::tools::Tools;
use crate::correlate::tree::{Node, NodeId};
use crate::model::event::{Basis, Cause, Outcome, What};
use crate::model::limits::{AT_ONCE, ECHO, NEIGHBOURS, ODDLY_SLOW};

/// An SDK prints its refusal within so many lines of the call.
const REFUSAL_REACH: u64 = 3;

impl<'a> Calls<'a, '_> {
    /// A timeout is that of the one open call which has waited whole seconds, as a timer does. Its answer may still
    /// come. `None` if one of the `later` lines ends a call at once, and so says which.
    pub fn whose_timer_fired(&self, line: &TimedEvent<'_>, later: &[TimedEvent<'_>]) -> Option<NodeId> {
        line.time.filter(|time| time.is_fine() && line.outcome().and_then(Outcome::cause) == Some(Cause::TimedOut))?;
        let mut next =
            later.iter().take(NEIGHBOURS).take_while(|next| next.since(line).is_none_or(|gap| gap <= AT_ONCE));
        if next.any(|next| matches!(next.event.what, What::CallEnded(_))) {
            return None;
        }
        let is_due = |waited: Span| waited >= ODDLY_SLOW && Span(waited.0 % Span::seconds(1).0) <= AT_ONCE;
        let open = self.open.iter().rev().take(NEIGHBOURS).map(|&id| &self.forest[id]);
        let mut due =
            open.filter(|call| may_be_one(&call.facts, line.facts()) && line.since(call.first()).is_some_and(is_due));
        due.next().filter(|_| due.next().is_none()).map(|call| call.id)
    }

    /// Any other failure ends a call only if nothing else does. It may be about anything, so it refuses nothing.
    pub fn loose_end(&mut self, line: &'a TimedEvent<'a>, tools: &Tools<'_>) {
        let before = self.all.partition_point(|&id| self.forest[id].first().order < line.order);
        let calls = self.all[..before].iter().rev().take(NEIGHBOURS).map(|&id| &self.forest[id]);
        let recent = || calls.clone().filter(|call| may_be_one(&call.facts, line.facts()));
        let headed = recent().find(|call| call.end.is_some_and(|end| is_heading_of(end, line)));
        let open = || recent().find(|call| call.outcome.is_none());
        let explained = || recent().find(|call| is_explained_by(call, line) || may_have_swallowed(call, line, tools));
        let Some(call) = headed.or_else(open).or_else(explained) else {
            return;
        };
        let is_linked = call.facts.shares_id(line.facts()) || call.facts.shares_reference_or_key(line.facts());
        let is_adjacent = line.event.line.place.line.abs_diff(call.first().event.line.place.line) <= REFUSAL_REACH;
        let is_the_servers =
            line.outcome().and_then(Outcome::cause).is_some_and(Cause::stopped_before_handler) && is_adjacent;
        let (id, has_failed) = (call.id, call.cause().is_some());
        let was_answered = may_have_swallowed(call, line, tools);
        self.forest[id].outcome.take_if(|_| !has_failed);
        self.add_line(id, line);
        if let Some(Outcome::Failed(failure)) = &mut self.forest[id].outcome
            && failure.cause.did_not_run()
            && (was_answered || !(is_linked || is_the_servers || has_failed))
        {
            failure.cause = Cause::Unexplained;
        }
    }
}

/// "Response from the tool", with the error on the next line.
fn is_heading_of(end: &TimedEvent<'_>, line: &TimedEvent<'_>) -> bool {
    let says_no_more = end.facts().only_ended && end.event.basis == Basis::Guess && end.time.is_none();
    says_no_more && line.event.line.place.line == end.event.line.place.line + 1
}

/// The line has the id of a write that went on to an answer which confirms nothing.
fn may_have_swallowed(call: &Node<'_>, line: &TimedEvent<'_>, tools: &Tools<'_>) -> bool {
    let confirms_nothing = |end: &TimedEvent<'_>| end.order > line.order && end.event.basis == Basis::Guess;
    call.facts.shares_id(line.facts())
        && call.was_answered()
        && call.end.is_some_and(confirms_nothing)
        && !call.facts.tool.as_deref().is_some_and(tools.is_read)
}

/// The call failed with no cause, beside the line.
fn is_explained_by(call: &Node<'_>, line: &TimedEvent<'_>) -> bool {
    let is_next_to_it = line.order == call.last().order.next() || line.order.next() == call.last().order;
    call.cause().is_some_and(Cause::is_vague) && line.since(call.last()).map_or(is_next_to_it, |gap| gap.abs() <= ECHO)
}

#[cfg(test)]
mod tests {
    use crate::model::codes::Step;
    use crate::testing::example;

    #[test]
    fn a_timeout_that_names_no_call_ends_the_one_whose_timer_is_due() {
        let timed_out_at = |time: &str| {
            let logs = format!(
                "agent.log
                00:00.0 calling tool book_van our_ref=V-204
                00:{time} ERROR TimeoutError: the operation timed out
                00:19.7 tool book_van succeeded booking_id=BK-7710 our_ref=V-204"
            );
            example::actions(&logs, "")[0].step
        };
        assert_eq!([timed_out_at("15.0"), timed_out_at("15.6")], [Step::Reconcile, Step::None]);
    }

    #[test]
    fn an_error_under_a_bare_heading_is_the_calls_result() {
        let logs = "agent.log
            calling tool book_van day=4
            Response from calling tool
            Error: Read timed out.";
        assert_eq!(example::actions(logs, "")[0].step, Step::QueryOurRef);
    }
}
