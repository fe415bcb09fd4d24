//! A failure that names no call goes in. It ends the client's call that it must be about, or puts a success in doubt.

use super::calls::Calls;
use super::same_call::may_be_one;
use crate::base::time::Span;
use crate::correlate::timeline::TimedEvent;
use crate::correlate::tools::Tools;
use crate::correlate::tree::{Node, NodeId};
use crate::model::event::{AnswerForm, Basis, Cause, Outcome, What};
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
        let recent = || self.calls_before(line);
        let headed = recent().find(|call| call.end.is_some_and(|end| is_heading_of(end, line)));
        let open = || recent().find(|call| call.outcome.is_none());
        let explained = || recent().find(|call| is_explained_by(call, line) || may_have_swallowed(call, line, tools));
        let Some(call) = headed.or_else(open).or_else(explained) else {
            return self.doubt_success_around(line, tools);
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

    /// Something got no answer while one write was under way, in a log that shows no requests. That write's success may
    /// be a second try's.
    pub fn doubt_success_around(&mut self, line: &'a TimedEvent<'a>, tools: &Tools<'_>) {
        if self.writer.ends_requests || !line.outcome().and_then(Outcome::cause).is_some_and(Cause::got_no_answer) {
            return;
        }
        let Some(only) = self.only_call_around(line) else { return };
        let (id, tool) = (only.id, only.facts.tool.as_deref());
        let may_repeat_a_write = !tool.is_some_and(tools.is_read) && !tool.is_some_and(tools.sends_one_request);
        if only.succeeded() && may_repeat_a_write {
            self.forest[id].announcements.push(line);
        }
    }

    /// A tool that only rehearses its write says that it succeeded too.
    pub fn withdraw_success_around(&mut self, line: &'a TimedEvent<'a>) {
        if let Some(id) = self.only_call_around(line).filter(|call| call.succeeded()).map(|call| call.id) {
            let oddity = Some("a line within it tells of a dry run or a mock");
            self.forest[id].facts.answer_form = Some(Box::new(AnswerForm { form: String::new(), oddity }));
        }
    }

    fn only_call_around(&self, line: &TimedEvent<'_>) -> Option<&Node<'a>> {
        let mut under_way = self.calls_before(line).filter(|call| call.end.is_none_or(|end| end.order > line.order));
        under_way.next().filter(|_| under_way.next().is_none())
    }

    /// Those that the line can be about, latest first.
    fn calls_before(&self, line: &TimedEvent<'_>) -> impl Iterator<Item = &Node<'a>> {
        let before = self.all.partition_point(|&id| self.forest[id].first().order < line.order);
        let calls = self.all[..before].iter().rev().take(NEIGHBOURS).map(|&id| &self.forest[id]);
        calls.filter(|call| may_be_one(&call.facts, line.facts()))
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
        assert_eq!([timed_out_at("15.0"), timed_out_at("15.6")], [Step::Reconcile, Step::QueryOurRef]);
    }

    #[test]
    fn a_timeout_within_a_write_that_succeeds_may_be_its_first_try() {
        for log in ["agent.log", "server.log"] {
            let step = |settings| {
                let logs = format!(
                    "{log}
                    00:00.0 calling tool book_van our_ref=V-204
                    00:08.3 WARN The operation was aborted due to timeout
                    00:09.7 tool book_van succeeded booking_id=BK-7710 our_ref=V-204"
                );
                example::action(&logs, settings).step
            };
            assert_eq!(["", "single_request = true"].map(step), [Step::QueryOurRef, Step::None], "{log}");
        }
    }

    #[test]
    fn a_rehearsal_within_a_write_takes_its_success_back() {
        for (within, step) in [
            ("[dry run] would POST /v1/bookings", Step::QueryOurRef),
            ("WARN no key is set; using a stub client", Step::QueryOurRef),
            ("dry run is disabled", Step::None),
            ("dry run passed", Step::None),
        ] {
            let logs = format!(
                "server.log
                00:00.0 calling tool book_van our_ref=V-204
                00:00.1 {within}
                00:00.2 tool book_van succeeded our_ref=V-204"
            );
            assert_eq!(example::action(&logs, "").step, step, "{within}");
        }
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
