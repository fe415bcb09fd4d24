//! Decides which call an end line is about.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::{AT_ONCE, Line, Pairing, REACH, differ, keep_preferred, may_be_one, rpc};
use crate::base::time::Span;
use crate::correlate::{Level, Node, RETRY_WINDOW, Tools};
use crate::model::codes::Hop;
use crate::model::event::{Cause, Facts, Outcome};

const END_ECHO: Span = Span::seconds(1);

/// Whether a line names the call by one of its ids.
fn names(line: &Facts, call: &Node<'_>) -> bool {
    call.facts.shares_id(line) || (line.rpc_id.is_some() && call.facts.rpc_id == line.rpc_id)
}

/// Whether an end's duration leads back to a time when the call was over, and no id says otherwise.
fn began_after(end: Line<'_>, call: &Node<'_>) -> bool {
    let gap = end.since(call.last());
    !names(end.facts(), call) && gap.zip(end.facts().duration).is_some_and(|(gap, took)| took + AT_ONCE < gap)
}

impl<'a> Pairing<'a, '_> {
    pub(super) fn end(&mut self, line: Line<'a>, outcome: &Outcome) {
        let facts = line.identified();
        // A client's reply never shows a tool's success, nor that the client stopped waiting.
        let may_be_reply = facts.tool.is_none() && !outcome.succeeded() && !outcome.gave_up();
        if may_be_reply && rpc(line.facts()).is_some_and(|rpc| self.asked_by_server.remove(&rpc)) {
            return;
        }
        if facts.tool.is_none() && rpc(line.facts()).is_some_and(|rpc| self.by_rpc.get(&rpc) == Some(&None)) {
            return;
        }
        let mut candidates = self.candidates(line, &facts);
        candidates.retain(|&id| self.is_told_again(id, line) || !self.timing.rules_out(&self.forest[id], line));
        if !candidates.iter().any(|id| self.open.contains(id) && self.forest[*id].facts.our_ref.is_none())
            || candidates
                .iter()
                .any(|id| self.open.contains(id) && self.forest[*id].facts.shares_reference_or_key(&facts))
        {
            keep_preferred(&mut candidates, |&id| self.forest[id].facts.shares_reference_or_key(&facts));
        }
        let is_tagged = |id: &usize| !facts.tags.is_empty() && self.forest[*id].facts.tags == facts.tags;
        if candidates.iter().any(|id| is_tagged(id) && (self.open.contains(id) || facts.our_ref.is_none())) {
            candidates.retain(is_tagged);
        }
        keep_preferred(&mut candidates, |&id| !self.forest[id].facts.arguments_differ(&facts));
        keep_preferred(&mut candidates, |&id| !differ(&self.forest[id].facts.attempt, &facts.attempt));
        let (open, mut ended): (Vec<usize>, Vec<usize>) = candidates.into_iter().partition(|id| self.open.contains(id));
        ended.sort_by_key(|&id| self.forest[id].last().order);
        let echoed = ended.iter().rev().find(|&&id| self.is_echo(id, line, outcome, open.is_empty()));
        if let Some(&id) = echoed {
            self.hear(id, line);
        } else if self.cannot_tell(&open, &facts) && outcome.cause().is_some() {
            self.forest.add(Node { is_loose: true, ..Node::new(Level::Answer, self.writer, line) });
        } else if !open.is_empty() {
            let id = self.likeliest(open, line, &facts);
            self.hear(id, line);
        } else if let Some(id) = self.overturned(&ended, line, outcome) {
            self.overturn(id, line, outcome);
        } else if facts.tool.is_some()
            || outcome.cause().is_some()
            || (!facts.receipts.is_empty() && self.started_tools.is_empty() && facts.rpc_id.is_some())
        {
            self.add(line);
        }
    }

    /// A second logger may give another duration, such as the limit that was passed.
    fn is_told_again(&self, id: usize, line: Line<'a>) -> bool {
        self.forest[id].end.is_some_and(|end| line.since(end).is_some_and(|gap| gap <= AT_ONCE))
            && !self.forest[id].has_format(line)
    }

    /// Where a server logs no successes, its calls all look open. The client's log may yet tell whose failure it was.
    fn cannot_tell(&self, open: &[usize], facts: &Facts) -> bool {
        let differ = |pair: &[usize]| !self.forest[pair[0]].facts.fits_intent(&self.forest[pair[1]].facts);
        self.writer.hop != Hop::Client
            && !self.writer.ends_calls
            && facts.duration.is_none()
            && open.windows(2).any(differ)
    }

    fn is_echo(&self, id: usize, line: Line<'a>, outcome: &Outcome, none_is_open: bool) -> bool {
        let (call, facts) = (&self.forest[id], line.facts());
        let Some(first_told) = &call.outcome else { return false };
        let is_named = names(facts, call);
        let window = if none_is_open && call.start.is_some() { RETRY_WINDOW } else { END_ECHO };
        let is_soon = line.since(call.last()).map_or(
            none_is_open || (line.order == call.last().order + 1 && outcome.cause().is_some() && facts.tool.is_none()),
            |gap| gap <= window,
        );
        let both_failed = first_told.cause().is_some() && outcome.cause().is_some();
        let either_is_hidden = [first_told, outcome].contains(&&Outcome::Unconfirmed)
            && (is_named || none_is_open)
            && !first_told.gave_up();
        let is_afterword = facts.only_ended
            && first_told.cause().is_some()
            && none_is_open
            && line.since(call.last()).is_none_or(|gap| gap <= AT_ONCE);
        let agrees = first_told.agrees_with(outcome)
            || either_is_hidden
            || is_afterword
            || (both_failed && none_is_open && call.start.is_some());
        let is_new_try = differ(&call.facts.attempt, &facts.attempt) && call.start.is_none();
        let is_told_anew =
            !call.has_format(line) || (is_named && call.start.is_some() && none_is_open && facts.rpc_id.is_some());
        is_soon
            && agrees
            && is_told_anew
            && !is_new_try
            && !began_after(line, call)
            && !call.facts.receipts_differ(facts)
    }

    fn likeliest(&mut self, mut open: Vec<usize>, line: Line<'a>, facts: &Facts) -> usize {
        let forest = &*self.forest;
        keep_preferred(&mut open, |&id| forest[id].facts.arguments_match(facts));
        keep_preferred(&mut open, |&id| facts.echo().is_some_and(|echo| forest[id].facts.arguments_match(echo)));
        let misfit = |id: usize| Some((line.since(forest[id].first())? - facts.duration?).abs());
        let closest = open.iter().filter_map(|&id| misfit(id)).min();
        let slack = line.time.map_or(Span::ZERO, |time| time.precision) + Span::millis(2);
        keep_preferred(&mut open, |&id| {
            misfit(id).zip(closest).is_some_and(|(misfit, closest)| misfit <= closest + closest + slack)
        });
        keep_preferred(&mut open, |&id| {
            let call = &forest[id].facts;
            let own =
                call.ids.iter().chain(&call.our_ref).map(|field| field.value.as_str()).chain(call.rpc_id.as_deref());
            own.filter_map(|value| self.named_ends.get(value)).all(|&end| end <= line.order)
        });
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

    /// A call that has ended, and of which the line tells a different end: a late answer, or an unusable one.
    fn overturned(&self, ended: &[usize], line: Line<'a>, outcome: &Outcome) -> Option<usize> {
        ended.iter().rev().copied().find(|&id| self.overturns(&self.forest[id], line, outcome))
    }

    fn overturns(&self, call: &Node<'_>, line: Line<'a>, outcome: &Outcome) -> bool {
        let (facts, gap) = (line.facts(), line.since(call.last()));
        let is_named = names(facts, call);
        let is_soon = gap.is_none_or(|gap| gap <= END_ECHO);
        let is_retried = (self.announced > Some(call.last().order) && facts.rpc_id.is_none())
            || facts.attempt > call.facts.attempt.max(Some(1));
        let began_afterwards = began_after(line, call);
        // One call has one duration.
        let is_timed_anew = !call.facts.shares_id(facts)
            && call.facts.duration.zip(facts.duration).is_some_and(|(one, other)| (one - other).abs() > AT_ONCE);
        let is_same_try = call.start.is_some() && !is_retried && !began_afterwards;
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
                    let is_for_another = facts.echo().is_some_and(|echo| call.facts.arguments_differ(echo));
                    is_named || !(began_afterwards || is_for_another || outcome.cause().is_some_and(Cause::did_not_run))
                }
                Some(first) if first.gave_up() => is_late_answer(),
                Some(Outcome::Failed(_)) => is_swallowed_failure(),
                Some(first) => first.succeeded() && is_unusable_answer(),
                None => false,
            }
    }

    fn overturn(&mut self, id: usize, line: Line<'a>, outcome: &Outcome) {
        let call = &mut self.forest[id];
        if call.outcome == Some(Outcome::Pending) {
            call.outcome = None;
            return self.hear(id, line);
        }
        let mut inner = Node::new(Level::Call, self.writer, line);
        // A server that fails and then answers has swallowed the failure of a request.
        let is_swallowed = self.writer.hop != Hop::Client
            && outcome.succeeded()
            && call.cause().is_some_and(|cause| {
                !cause.gave_up()
                    || line.facts().body.as_ref().is_some_and(|body| body.empty)
                    || (cause == Cause::TimedOut && line.since(call.last()).is_some_and(|gap| gap <= AT_ONCE))
            });
        if is_swallowed {
            inner = Node::new(Level::Answer, self.writer, call.last());
            call.outcome = None;
            call.hear(line);
        } else if call.succeeded() {
            inner = call.clone();
            (call.outcome, call.end) = (Some(outcome.clone()), Some(line));
            call.lines.push(line);
        }
        let inner = self.forest.add(inner);
        self.forest.attach(inner, id);
    }

    /// A failure that names no call ends one only if nothing else does. It may be about anything, so it refuses nothing.
    pub(super) fn loose_end(&mut self, line: Line<'a>) {
        let before = self.calls.partition_point(|&id| self.forest[id].first().order < line.order);
        let fits = |&id: &usize| may_be_one(&self.forest[id].facts, line.facts());
        let recent = || self.calls[..before].iter().rev().take(REACH).copied().filter(fits);
        let is_linked = |id: usize| {
            self.forest[id].facts.shares_id(line.facts()) || self.forest[id].facts.shares_reference_or_key(line.facts())
        };
        let explains = |&id: &usize| {
            let call = &self.forest[id];
            call.cause().is_some_and(Cause::is_vague)
                && line
                    .since(call.last())
                    .map_or(line.order.abs_diff(call.last().order) == 1, |gap| gap.abs() <= END_ECHO)
        };
        let Some(id) = recent().find(|id| self.open.contains(id)).or_else(|| recent().find(explains)) else { return };
        let is_adjacent = line.event.line.place.line.abs_diff(self.forest[id].first().event.line.place.line) <= 3;
        let is_the_servers =
            line.outcome().and_then(Outcome::cause).is_some_and(Cause::stopped_before_handler) && is_adjacent;
        let is_trusted = is_linked(id) || is_the_servers || !self.open.contains(&id);
        self.hear(id, line);
        if let Some(Outcome::Failed(failure)) = &mut self.forest[id].outcome
            && failure.cause.did_not_run()
            && !is_trusted
        {
            failure.cause = Cause::Unexplained;
        }
    }

    /// Where writes ended differently and nothing says which was which, none is known to have ended either way.
    pub(super) fn blur_confusable(self, tools: &Tools<'_>) {
        let verdict = |call: &Node<'_>| {
            let is_answer = |outcome: &Outcome| outcome.cause().is_none() && *outcome != Outcome::Pending;
            call.outcome.as_ref().map(|outcome| (is_answer(outcome), outcome.cause().is_some_and(Cause::did_not_run)))
        };
        let mut groups: Vec<BTreeSet<usize>> = Vec::new();
        for calls in self.confusable {
            match groups.last_mut().filter(|group| calls.iter().any(|id| group.contains(id))) {
                Some(group) => group.extend(calls),
                None => groups.push(calls.into_iter().collect()),
            }
        }
        for group in groups {
            let verdicts: HashSet<_> = group.iter().map(|&id| verdict(&self.forest[id])).collect();
            for id in group {
                let call = &mut self.forest[id];
                let is_write = call.facts.tool.as_deref().is_none_or(tools.may_write);
                call.facts.receipts.clear();
                if verdicts.len() > 1
                    && is_write
                    && verdict(call)
                        .is_some_and(|(answered, refused)| answered || refused || self.writer.hop != Hop::Client)
                {
                    call.outcome = Some(Outcome::Unclear);
                }
            }
        }
    }
}
