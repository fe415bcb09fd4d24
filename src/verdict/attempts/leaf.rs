//! An innermost node goes in, with the node that tells how it ended. One try comes out.

use super::attempt::{Attempt, Ending};
use super::proof::Shortfall;
use crate::base::text::cut_start;
use crate::correlate::{Level, Node, NodeId};
use crate::model::codes::Kind;
use crate::model::event::{Cause, Claim, Confirmed, Key, Outcome, Request, Sign, What};
use crate::model::limits::{AT_ONCE, QUICK_CONNECT};
use crate::verdict::view::ActionView;

impl<'a> ActionView<'_, 'a> {
    pub(super) fn leaf(&self, id: NodeId, outcome_source: &'a Node<'a>) -> Attempt<'a> {
        let is_lookup = self.kind == Kind::Write && self.only_looked_up(id, outcome_source);
        let cause = outcome_source.cause();
        let proof = cause.filter(|cause| cause.did_not_run()).map(|cause| self.prove(id, outcome_source, cause));
        // A 409 may be any conflict. Another refusal counts as one only by its words.
        let says_it_exists = cause == Some(Cause::Conflict) && outcome_source.facts.status.is_some_and(|it| it != 409);
        let is_replay = outcome_source.outcome == Some(Outcome::Replayed)
            || is_lookup
            || self
                .forest
                .lineage(id)
                .take_while(|node| node.children.len() < 2)
                .any(|node| node.outcome == Some(Outcome::Replayed));
        let ending = match (self.confirmation(outcome_source), proof) {
            (Some(confirmed), _) if is_replay => Ending::Replayed(confirmed),
            (Some(confirmed), _) => Ending::Succeeded(confirmed),
            (None, Some(Ok(proof))) => Ending::DidNotRun(proof),
            (None, _) => Ending::Open(cause),
        };
        let lineage = || self.forest.lineage(id);
        let line = outcome_source.end.unwrap_or(self.forest[id].last());
        let request =
            lineage().filter(|node| node.level != Level::Call).filter_map(|node| node.facts.request.as_ref()).last();
        // A call's receipt is not that of the mail with which it ended.
        let ends_with_a_notice =
            outcome_source.level == Level::Call && request.is_some_and(|it| self.is_beside_the_write(it));
        Attempt {
            ending,
            shortfall: proof.and_then(Result::err).or(says_it_exists.then_some(Shortfall::PointsToMore(Sign::Exists))),
            leaf: id,
            line,
            began: lineage().find_map(Node::began).or(line.time),
            stage: 0,
            receipt: outcome_source
                .facts
                .receipt()
                .or_else(|| self.forest[id].facts.receipt().filter(|_| self.forest[id].is_record_in_doubt()))
                .filter(|_| outcome_source.succeeded() && !matches!(ending, Ending::Open(_)) && !ends_with_a_notice)
                .map(str::to_owned),
            key: self.key_of(id),
            key_sent: self.key_sent(id),
            request,
            is_unseen: false,
            is_noted: false,
            is_lookup,
            is_pending: lineage().any(|node| node.outcome == Some(Outcome::Pending)),
        }
    }

    /// Whether the call's receipt came from a read: the read gives it, or a log that shows the action's other writes
    /// shows only a search here, from the call's start to its end.
    fn only_looked_up(&self, id: NodeId, outcome_source: &Node<'_>) -> bool {
        let leaf = &self.forest[id];
        // The try that a success over mere reads implies stands for the whole call.
        let call = leaf.parent.node().filter(|_| leaf.is_implied).map_or(leaf, |parent| &self.forest[parent]);
        let requests = || self.forest.nodes(call.id).filter(|node| node.level != Level::Call && !node.is_implied);
        let reads = || requests().filter(|node| node.facts.writes() == Some(false));
        let is_search = |read: &Node<'_>| {
            let is_its_write = |write: &Node<'_>| {
                let endpoint = |node: &Node<'_>| node.facts.request.as_ref().and_then(Request::endpoint);
                write.writer.id == call.writer.id
                    && write.facts.writes() == Some(true)
                    && endpoint(write) == endpoint(read)
            };
            let is_prompt = call.end.is_some_and(|end| end.since(read.last()).is_none_or(|gap| gap <= AT_ONCE));
            read.writer.id == call.writer.id
                && read.succeeded()
                && !read.found_nothing()
                && is_prompt
                && self.nodes().any(is_its_write)
        };
        let shows_only_reads = call.start.is_some() && requests().all(|node| node.facts.writes() == Some(false));
        outcome_source.facts.receipt().is_some()
            && reads()
                .any(|read| read.facts.shares_receipt(&outcome_source.facts) || (shows_only_reads && is_search(read)))
    }

    /// What confirms the node's success, if it is one.
    pub(super) fn confirmation(&self, node: &Node<'_>) -> Option<Confirmed> {
        let of_a_read = || Claim::exact((), "read_answered").confirmed().filter(|_| self.kind == Kind::Read);
        let has_no_receipt = node.facts.receipts.is_empty();
        // A tool that swallows a refusal says that it succeeded, and has no receipt to show.
        let is_over_a_refusal = |parent: NodeId| {
            let mut shown = self
                .forest
                .nodes(parent)
                .filter(|inner| inner.level != Level::Call && !inner.is_implied && inner.outcome.is_some());
            let is_the_calls_word = matches!(node.last().event.what, What::CallEnded(_));
            is_the_calls_word && shown.next().is_some_and(Node::did_not_run) && shown.all(Node::did_not_run)
        };
        let is_doubted = has_no_receipt && node.is_implied && node.parent.node().is_some_and(is_over_a_refusal);
        node.confirmed.filter(|_| !is_doubted).or_else(of_a_read).filter(|_| node.succeeded())
    }

    /// The key of the innermost call that shows it whole. A call whose start is missing may have had any.
    pub(super) fn key_of(&self, id: NodeId) -> Option<&'a str> {
        let is_further_call = |node: &Node<'_>| {
            let siblings = node.parent.node().map_or(0, |parent| self.forest[parent].children.len());
            node.level == Level::Call && node.start.is_none() && siblings > 1
        };
        let leaf = &self.forest[id];
        // What fails long after a call was answered with an error belongs to a retry that no line shows.
        let was_over = |call: &Node<'_>| {
            call.level == Level::Call
                && call.cause().is_some_and(|cause| !cause.got_no_answer())
                && !call.facts.shares_id(&leaf.facts)
                && !leaf.succeeded()
                && leaf.last().since(call.last()).is_some_and(|gap| gap > QUICK_CONNECT)
        };
        let further_call = self.forest.lineage(id).position(is_further_call).map(|at| at + 1);
        let reach = further_call.or_else(|| self.forest.lineage(id).position(was_over)).unwrap_or(usize::MAX);
        let keys =
            || self.forest.lineage(id).take(reach).filter_map(|node| Some((node.level, node.facts.key.value()?)));
        let of_a_call = keys().find(|&(level, key)| level == Level::Call && cut_start(key).is_none());
        of_a_call.or_else(|| keys().last()).map(|(_, key)| key)
    }

    pub(super) fn key_sent(&self, id: NodeId) -> &'a Key {
        let shows_it =
            |node: &&Node<'_>| node.level != Level::Call && node.facts.key != Key::NotShown && !node.is_implied;
        self.forest.lineage(id).find(shows_it).map_or(&Key::NotShown, |node| &node.facts.key)
    }
}
