//! A whole tree goes in; how it ended for its caller, and whether it may have written, comes out.

use crate::correlate::tools::Tools;
use crate::correlate::tree::{Forest, Level, Node, NodeId};
use crate::model::codes::Hop;
use crate::model::event::{Facts, Outcome, State};

#[derive(Clone, Copy)]
pub struct Trees<'t, 'a> {
    pub forest: &'t Forest<'a>,
    pub tools: &'t Tools<'t>,
}

impl<'t> Trees<'t, '_> {
    pub fn reads(self, facts: &Facts) -> bool {
        let by_request = facts.writes() == Some(false);
        facts.writes() != Some(true)
            && facts.key.value().is_none()
            && facts.tool.as_deref().map_or(by_request, |tool| !(self.tools.may_write)(tool))
    }

    /// How the caller saw it end. A writer that logs no end of its own speaks through what is under it.
    pub fn ending(self, root: NodeId) -> Option<&'t Outcome> {
        let node = &self.forest[root];
        // The answer to a read that comes before a write says nothing of how the write ended.
        let only_prepares = |&child: &NodeId| {
            let reads = |child: NodeId| self.forest[child].facts.writes() == Some(false);
            reads(child)
                && node.level == Level::Call
                && !self.reads(&node.facts)
                && node.children.iter().all(|&it| reads(it))
        };
        let inner = || self.ending(self.forest.sure_children(root).next_back().filter(|it| !only_prepares(it))?);
        let lacks_its_end = node.level == Level::Call && node.writer.ends_calls;
        let is_own_answer = |inner: &Node<'_>| inner.writer.id == node.writer.id && inner.outcome.is_some();
        match &node.outcome {
            // A success that only a deeper hop shows did not reach the caller.
            None if lacks_its_end && !self.forest.nodes(root).any(is_own_answer) => None,
            None if node.writer.hop != Hop::Client => inner(),
            Some(Outcome::Unconfirmed) => inner().or(node.outcome.as_ref()),
            Some(_) if node.found_nothing() => {
                let innermost = self.forest.nodes(root).filter(|node| !node.is_implied).last();
                innermost.filter(|inner| inner.cause().is_some()).unwrap_or(node).outcome.as_ref()
            }
            outcome => outcome.as_ref(),
        }
    }

    pub fn is_unconfirmed(self, root: NodeId) -> bool {
        self.ending(root) == Some(&Outcome::Unconfirmed)
    }

    /// Its caller has a reason to try again: an error, no answer, or a record that does not stand.
    pub fn failed(self, root: NodeId) -> bool {
        let call = &self.forest[root].facts;
        self.ending(root).is_none_or(|outcome| !outcome.succeeded() && *outcome != Outcome::Unconfirmed)
            || (call.state.as_ref().is_some_and(State::is_no_effect) && !self.reads(call))
    }

    pub fn landed_and_failed(self, root: NodeId) -> bool {
        self.failed(root) && self.forest.nodes(root).any(Node::succeeded)
    }

    /// How many of its tries may have had an effect.
    pub fn tries_that_may_have_run(self, root: NodeId) -> usize {
        let is_write = |node: &Node<'_>| node.facts.writes() != Some(false);
        let may_have_run = |node: &&Node<'_>| {
            self.forest.is_leaf(node.id) && !node.did_not_run() && self.forest.lineage(node.id).all(is_write)
        };
        self.forest.nodes(root).filter(may_have_run).count()
    }
}
