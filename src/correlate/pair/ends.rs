//! An end line goes in, and joins the call that it is about, or becomes a call with no start.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::calls::{Calls, LastEnd, rpc};
use crate::base::time::Span;
use crate::correlate::choose::{differ, keep_preferred};
use crate::correlate::timeline::TimedEvent;
use crate::correlate::tools::Tools;
use crate::correlate::tree::{Level, Link, Node, NodeId, Parent, Strength};
use crate::model::codes::Hop;
use crate::model::event::{Basis, Cause, Facts, Outcome, Standing};
use crate::model::limits::{AT_ONCE, ECHO, NEIGHBOURS, NEXT_STEP, RETRY_WINDOW, ROUNDING};

/// Whether a line names the call by one of its ids.
fn names(line: &Facts, call: &Node<'_>) -> bool {
    call.facts.shares_id(line) || (line.rpc_id.is_some() && call.facts.rpc_id == line.rpc_id)
}

/// Whether an end's duration leads back to a time when the call was over, and no id says otherwise.
fn began_after(end: &TimedEvent<'_>, call: &Node<'_>) -> bool {
    let gap = end.since(call.last());
    !names(end.facts(), call) && gap.zip(end.facts().duration).is_some_and(|(gap, took)| took + AT_ONCE < gap)
}

impl<'a> Calls<'a, '_> {
    pub fn end(&mut self, line: &'a TimedEvent<'a>, outcome: &Outcome) {
        if self.answers_another_request(line, outcome) {
            return;
        }
        let facts = line.identified();
        let (open, mut ended): (Vec<NodeId>, Vec<NodeId>) =
            self.likely(line, &facts).into_iter().partition(|id| self.open.contains(id));
        ended.sort_by_key(|&id| self.forest[id].last().order);
        let ended = || ended.iter().rev().copied();
        if let Some(id) = ended().find(|&id| open.is_empty() && replaces_a_guess(&self.forest[id], line)) {
            self.forest[id].outcome = None;
            self.add_line(id, line);
        } else if let Some(id) = ended().find(|&id| repeats_its_end(&self.forest[id], line, outcome, open.is_empty())) {
            self.add_line(id, line);
        } else if self.cannot_tell(&open, &facts) && outcome.cause().is_some() {
            self.forest.add(Level::Answer, self.writer, line).is_loose = true;
        } else if !open.is_empty() {
            let id = self.likeliest(open, line, &facts);
            self.add_line(id, line);
        } else if let Some(id) = ended().find(|&id| self.changes_its_end(&self.forest[id], line, outcome)) {
            self.change_end(id, line, outcome);
        } else if facts.tool.is_some()
            || outcome.cause().is_some()
            || (!facts.receipts.is_empty() && self.started_tools.is_empty() && facts.rpc_id.is_some())
        {
            self.add_call(line);
        }
    }

    fn answers_another_request(&mut self, line: &'a TimedEvent<'a>, outcome: &Outcome) -> bool {
        let Some(rpc) = rpc(line.facts()).filter(|_| line.facts().tool.is_none()) else { return false };
        // A client's reply to the server never shows a tool's success, nor that the client stopped waiting.
        let may_be_reply = !outcome.succeeded() && !outcome.gave_up();
        (may_be_reply && self.asked_by_server.remove(&rpc)) || self.by_rpc.get(&rpc) == Some(&None)
    }

    /// The calls, open or ended, that the line fits best by what it says.
    fn likely(&self, line: &'a TimedEvent<'a>, facts: &Facts) -> Vec<NodeId> {
        let mut calls = self.candidates(line, facts);
        // A second logger may give another duration, such as the limit that was passed.
        let is_told_again = |call: &Node<'_>| {
            call.end.is_some_and(|end| line.since(end).is_some_and(|gap| gap <= AT_ONCE)) && !call.has_format(line)
        };
        calls.retain(|&id| is_told_again(&self.forest[id]) || !self.timing.rules_out(&self.forest[id], line));
        let open = || calls.iter().filter(|id| self.open.contains(id)).map(|&id| &self.forest[id].facts);
        if open().all(|call| call.our_ref.is_some()) || open().any(|call| call.shares_reference_or_key(facts)) {
            keep_preferred(&mut calls, |&id| self.forest[id].facts.shares_reference_or_key(facts));
        }
        let is_tagged = |id: &NodeId| !facts.tags.is_empty() && self.forest[*id].facts.tags == facts.tags;
        if calls.iter().any(|id| is_tagged(id) && (self.open.contains(id) || facts.our_ref.is_none())) {
            calls.retain(is_tagged);
        }
        keep_preferred(&mut calls, |&id| !self.forest[id].facts.arguments_differ(facts));
        keep_preferred(&mut calls, |&id| !differ(&self.forest[id].facts.attempt, &facts.attempt));
        calls
    }

    /// Where a server logs no successes, its calls all look open. The client's log may yet tell whose failure it was.
    fn cannot_tell(&self, open: &[NodeId], facts: &Facts) -> bool {
        let differ = |pair: &[NodeId]| !self.forest[pair[0]].facts.fits_intent(&self.forest[pair[1]].facts);
        self.writer.hop != Hop::Client
            && !self.writer.ends_calls
            && facts.duration.is_none()
            && open.windows(2).any(differ)
    }

    fn likeliest(&mut self, mut open: Vec<NodeId>, line: &TimedEvent<'_>, facts: &Facts) -> NodeId {
        let forest = &*self.forest;
        keep_preferred(&mut open, |&id| forest[id].facts.arguments_match(facts));
        keep_preferred(&mut open, |&id| facts.echo().is_some_and(|echo| forest[id].facts.arguments_match(echo)));
        let misfit = |id: NodeId| Some((line.since(forest[id].first())? - facts.duration?).abs());
        let closest = open.iter().filter_map(|&id| misfit(id)).min();
        // Two times and a duration are each rounded.
        let rounding = line.time.map_or(Span::ZERO, |time| time.precision) + ROUNDING;
        keep_preferred(&mut open, |&id| {
            misfit(id).zip(closest).is_some_and(|(misfit, closest)| misfit <= closest + closest + rounding)
        });
        keep_preferred(&mut open, |&id| {
            let call = &forest[id].facts;
            // A later end under this line's own JSON-RPC id may be any of these calls'.
            let rpc_id = call.rpc_id.as_deref().filter(|_| call.rpc_id != facts.rpc_id);
            let own = call.ids.iter().chain(&call.our_ref).map(|field| field.value.as_str()).chain(rpc_id);
            let is_its_own = |end: &LastEnd| end.at > line.order && end.start <= Some(forest[id].last().order);
            !own.filter_map(|value| self.last_ends.get(value)).any(is_its_own)
        });
        keep_preferred(&mut open, |&id| !self.timing.is_answered_after(&forest[id], line));
        let is_one_intent = open.iter().all(|&id| forest[id].facts.fits_intent(&forest[open[0]].facts));
        let is_first = facts.in_order
            || line.outcome().is_some_and(Outcome::gave_up)
            || (self.writer.ends_calls && !is_one_intent);
        let chosen = open[if is_first { 0 } else { open.len() - 1 }];
        if !is_one_intent && !facts.in_order {
            self.confusable.push(open);
        }
        chosen
    }

    /// Whether the line tells a different end of a call that has ended: a late answer, or an unusable one.
    fn changes_its_end(&self, call: &Node<'_>, line: &TimedEvent<'_>, outcome: &Outcome) -> bool {
        let (facts, gap) = (line.facts(), line.since(call.last()));
        let is_named = names(facts, call);
        let is_soon = gap.is_none_or(|gap| gap <= ECHO);
        let is_retried = (self.announced > Some(call.last().order) && facts.rpc_id.is_none())
            || facts.attempt > call.facts.attempt.max(Some(1));
        let began_afterwards = began_after(line, call);
        // One call has one duration.
        let is_timed_anew = !call.facts.shares_id(facts)
            && call.facts.duration.zip(facts.duration).is_some_and(|(one, other)| (one - other).abs() > AT_ONCE);
        let is_for_another = facts.answers_other_arguments_than(&call.facts);
        let is_same_try = call.start.is_some() && !is_retried && !began_afterwards && (is_named || !is_for_another);
        let is_late_answer = || is_same_try && (!call.has_format(line) || outcome.cause().is_none());
        let is_swallowed_failure =
            || is_same_try && outcome.succeeded() && self.writer.hop != Hop::Client && (is_named || is_soon);
        let is_unusable_answer = || {
            let stands_out = !call.facts.arguments.is_empty() || gap.is_some_and(|gap| gap <= AT_ONCE);
            let follows_it =
                is_soon && !began_afterwards && (call.start.is_some() || (!facts.states_intent() && stands_out));
            outcome.cause().is_some() && (is_named || follows_it) && !is_timed_anew
        };
        call.children.is_empty()
            && match &call.outcome {
                Some(Outcome::Pending) => {
                    let began_before = facts
                        .duration
                        .zip(line.since(call.first()))
                        .is_some_and(|(took, gap)| took > gap + self.timing.leeway());
                    let is_next_calls = call.has_format(line) && facts.rpc_id.is_none();
                    // A JSON-RPC id is free again once it is answered.
                    let is_named = is_named && (call.facts.shares_id(facts) || !is_for_another);
                    let is_for_another = is_for_another || began_before || is_next_calls;
                    is_named || !(began_afterwards || is_for_another || outcome.cause().is_some_and(Cause::did_not_run))
                }
                Some(first) if first.gave_up() => is_late_answer(),
                Some(Outcome::Failed(_)) => is_swallowed_failure(),
                Some(first) => first.succeeded() && is_unusable_answer(),
                None => false,
            }
    }

    /// The call keeps the end that its caller acted on, and the other goes under it.
    fn change_end(&mut self, id: NodeId, line: &'a TimedEvent<'a>, outcome: &Outcome) {
        let before = self.forest[id].clone();
        if before.outcome == Some(Outcome::Pending) {
            self.forest[id].outcome = None;
            return self.add_line(id, line);
        }
        // "Succeeded" may say only that the tool returned, and the result that follows at once what it returned.
        let is_its_result = outcome.failure().is_some_and(|failure| failure.remarks.is_structured)
            && line.since(before.last()).is_some_and(|gap| gap <= AT_ONCE);
        if is_its_result && before.succeeded() && before.facts.receipts.is_empty() && before.facts.body.is_none() {
            self.forest[id].outcome = None;
            return self.add_line(id, line);
        }
        // A server that fails and then answers has swallowed the failure of a request.
        let is_swallowed = self.writer.hop != Hop::Client
            && outcome.succeeded()
            && before.cause().is_some_and(|cause| {
                !cause.gave_up()
                    || line.facts().body.as_ref().is_some_and(|body| body.empty)
                    || (cause == Cause::TimedOut && line.since(before.last()).is_some_and(|gap| gap <= AT_ONCE))
            });
        let (level, inner_line) = if is_swallowed { (Level::Answer, before.last()) } else { (Level::Call, line) };
        let inner = self.forest.add(level, self.writer, inner_line).id;
        let call = &mut self.forest[id];
        if is_swallowed {
            call.outcome = None;
            call.add_line(line);
        } else if before.succeeded() {
            (call.outcome, call.end) = (Some(outcome.clone()), Some(line));
            call.lines.push(line);
            self.forest[inner] = Node { id: inner, ..before };
        }
        self.forest.set_parent(inner, Parent::Sure(Link { to: id, strength: Strength::Id }));
    }

    /// Where writes ended differently and nothing says which was which, none is known to have ended either way.
    pub fn doubt_swapped_ends(self, tools: &Tools<'_>) {
        let ending = |call: &Node<'_>| {
            let is_answer = |outcome: &Outcome| outcome.cause().is_none() && *outcome != Outcome::Pending;
            let standing = call.facts.state.as_ref().map(|state| state.standing).filter(|it| *it != Standing::Stands);
            call.outcome.as_ref().map(|outcome| (is_answer(outcome), call.did_not_run(), standing))
        };
        let mut groups: Vec<BTreeSet<NodeId>> = Vec::new();
        for calls in self.confusable {
            match groups.last_mut().filter(|group| calls.iter().any(|id| group.contains(id))) {
                Some(group) => group.extend(calls),
                None => groups.push(calls.into_iter().collect()),
            }
        }
        for group in groups {
            let endings: HashSet<_> = group.iter().map(|&id| ending(&self.forest[id])).collect();
            for id in group {
                let call = &mut self.forest[id];
                let is_write = call.facts.tool.as_deref().is_none_or(tools.may_write);
                let would_settle = |(answered, refused, _)| answered || refused || self.writer.hop != Hop::Client;
                call.facts.receipts.clear();
                if endings.len() > 1 && is_write && ending(call).is_some_and(would_settle) {
                    call.outcome = Some(Outcome::Unclear);
                }
            }
        }
    }
}

/// A line that names the tool outranks one that only sounded like its end, and gave nothing.
fn replaces_a_guess(call: &Node<'_>, line: &TimedEvent<'_>) -> bool {
    // Its writer was still waiting long afterwards, so it was a step's.
    let is_outlasted = |end: &TimedEvent<'_>| {
        line.outcome().is_some_and(Outcome::gave_up) && names(line.facts(), call) && line.since(end) >= Some(NEXT_STEP)
    };
    let is_a_guess = |end: &&TimedEvent<'_>| {
        let Facts { tool, rpc_id, body, receipts, answer_form, .. } = end.facts();
        let says_nothing = tool.is_none() && rpc_id.is_none() && body.is_none() && receipts.is_empty();
        // An odd one may tell of a try that failed.
        let is_odd = answer_form.iter().any(|it| it.oddity.is_some());
        says_nothing && !is_odd && (end.event.basis == Basis::Guess || is_outlasted(end))
    };
    let has_only_that_end =
        call.lines.iter().rev().take(NEIGHBOURS).filter(|it| it.outcome().is_some()).all(is_a_guess);
    line.facts().tool.is_some() && call.start.is_some() && call.was_answered() && has_only_that_end
}

/// Whether the line tells the call's end a second time.
fn repeats_its_end(call: &Node<'_>, line: &TimedEvent<'_>, outcome: &Outcome, none_is_open: bool) -> bool {
    let (Some(first_told), facts) = (&call.outcome, line.facts()) else { return false };
    let is_named = names(facts, call);
    let window = if none_is_open && call.start.is_some() { RETRY_WINDOW } else { ECHO };
    let is_next_line = line.order == call.last().order.next() && outcome.cause().is_some() && facts.tool.is_none();
    let is_soon = line.since(call.last()).map_or(none_is_open || is_next_line, |gap| gap <= window);
    let both_failed = first_told.cause().is_some() && outcome.cause().is_some();
    let either_is_unconfirmed =
        [first_told, outcome].contains(&&Outcome::Unconfirmed) && (is_named || none_is_open) && !first_told.gave_up();
    let only_closes_it = facts.only_ended
        && first_told.cause().is_some()
        && none_is_open
        && line.since(call.last()).is_none_or(|gap| gap <= AT_ONCE);
    let agrees = first_told.agrees_with(outcome)
        || either_is_unconfirmed
        || only_closes_it
        || (both_failed && none_is_open && call.start.is_some());
    let is_new_try = differ(&call.facts.attempt, &facts.attempt) && call.start.is_none();
    // Where two hops share a log, each tells the start and the end.
    let ends = call.lines.iter().take(NEIGHBOURS).filter(|it| it.outcome().is_some()).count();
    let has_start_to_spare = call.lines.len().min(NEIGHBOURS) > 2 * ends;
    let is_told_anew = !call.has_format(line)
        || (is_named && call.start.is_some() && none_is_open && (facts.rpc_id.is_some() || has_start_to_spare));
    is_soon && agrees && is_told_anew && !is_new_try && !began_after(line, call) && !call.facts.receipts_differ(facts)
}

#[cfg(test)]
mod tests {
    use crate::correlate::examples::actions;

    const TWO_CALLS: &str = "agent.log\n00:00.0 calling tool book_van day=4\n00:01.0 calling tool book_van day=9\n";

    #[test]
    fn a_duration_tells_which_call_ended() {
        let end = "00:01.5 tool book_van succeeded in 500 ms booking_id=BK-7710";
        assert_eq!(actions(&format!("{TWO_CALLS}{end}")), ["book_van executed 1 BK-7710", "book_van unknown 1"]);
    }

    #[test]
    fn an_end_that_fits_two_calls_settles_neither() {
        let end = "00:01.5 tool book_van succeeded booking_id=BK-7710";
        assert_eq!(actions(&format!("{TWO_CALLS}{end}")), ["book_van unknown 1", "book_van unknown 1"]);
    }

    #[test]
    fn a_line_that_only_sounded_like_the_end_gives_way_to_one_that_names_the_tool() {
        let logs = "agent.log
            00:00.0 calling tool book_van day=4
            00:02.0 planner call finished
            00:30.0 tool book_van timed out";
        assert_eq!(actions(logs), ["book_van unknown 1"]);
    }

    #[test]
    fn so_does_a_bare_success_after_which_its_writer_waits_on() {
        let logs = "server.log
            00:00.0 calling tool book_van day=4 request_id=c81f
            00:00.1 pricing call finished outcome=ok request_id=c81f
            00:30.0 tool book_van timed out request_id=c81f";
        assert_eq!(actions(logs), ["book_van unknown 1"]);
    }

    #[test]
    fn two_hops_in_one_log_end_a_call_twice_in_the_same_words() {
        let logs = "all.log
            00:00.00 calling tool book_van day=4 call_id=c81f
            00:00.01 handling tool call tool=book_van day=4 call_id=c81f
            00:09.00 tool book_van timed out call_id=c81f
            00:09.01 tool book_van timed out call_id=c81f";
        assert_eq!(actions(logs), ["book_van unknown 1"]);
    }

    #[test]
    fn an_answer_after_the_timeout_is_the_same_attempts() {
        let logs = "agent.log
            00:00.0 calling tool book_van day=4 call_id=c81f
            00:30.0 tool book_van timed out call_id=c81f
            00:34.0 tool book_van succeeded call_id=c81f booking_id=BK-7710";
        assert_eq!(actions(logs), ["book_van executed 1 BK-7710"]);
    }

    #[test]
    fn an_end_that_began_before_a_pending_call_does_not_finish_it() {
        let logs = r#"agent.log
            00:05.0 calling tool book_van day=4
            00:05.2 tool book_van returned result={"status":"pending"}
            00:07.0 tool book_van succeeded booking_id=BK-7710 duration_ms=4500"#;
        assert_eq!(actions(logs), ["book_van executed 1 BK-7710", "book_van unknown 1"]);
    }
}
