//! All nodes, and the trees that their links form: call, request, proxy, record.

use std::ops::{Index, IndexMut};

use super::link::{NodeId, Parent};
use super::node::{Level, Node};
use crate::base::text::cut_start;
use crate::correlate::timeline::{TimedEvent, Writer};
use crate::model::event::{Cause, Facts, Named, Outcome};

#[derive(Default)]
pub struct Forest<'a> {
    nodes: Vec<Node<'a>>,
}

impl<'a> Forest<'a> {
    pub fn add(&mut self, level: Level, writer: &'a Writer, line: &'a TimedEvent<'a>) -> &mut Node<'a> {
        let id = NodeId(self.nodes.len());
        self.nodes.push(Node::new(id, level, writer, line));
        &mut self[id]
    }

    /// Every node, in the order in which they were added.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = &Node<'a>> + Clone {
        self.nodes.iter()
    }

    /// The nodes that were added before this one, latest first.
    pub fn before(&self, id: NodeId) -> impl Iterator<Item = &Node<'a>> {
        self.nodes[..id.0].iter().rev()
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut Node<'a>> {
        self.nodes.iter_mut()
    }

    pub fn set_parent(&mut self, child: NodeId, parent: Parent) {
        if let Some(former) = self[child].parent.node() {
            self[former].children.retain(|&id| id != child);
        }
        if let Some(new) = parent.node() {
            self[new].children.push(child);
        }
        self[child].parent = parent;
    }

    /// The node, then each of its ancestors.
    pub fn lineage(&self, id: NodeId) -> impl Iterator<Item = &Node<'a>> {
        std::iter::successors(Some(&self[id]), |node| Some(&self[node.parent.node()?]))
    }

    pub fn root(&self, id: NodeId) -> NodeId {
        self[id].parent.node().map_or(id, |parent| self.root(parent))
    }

    /// The children that are known to be its own.
    pub fn sure_children(&self, id: NodeId) -> impl DoubleEndedIterator<Item = NodeId> {
        self[id].children.iter().copied().filter(|&child| !self[child].parent.is_ambiguous())
    }

    pub fn is_leaf(&self, id: NodeId) -> bool {
        self.sure_children(id).next().is_none()
    }

    /// The node, and all that is known to be under it, parents first.
    pub fn tree(&self, id: NodeId) -> Vec<NodeId> {
        let (mut found, mut waiting) = (Vec::new(), vec![id]);
        while let Some(id) = waiting.pop() {
            found.push(id);
            waiting.extend(self.sure_children(id).rev());
        }
        found
    }

    pub fn nodes(&self, root: NodeId) -> impl Iterator<Item = &Node<'a>> {
        self.tree(root).into_iter().map(|id| &self[id])
    }

    /// The answer that the call's own log shows after the call was given up.
    pub fn late_answer(&self, call: &Node<'a>) -> Option<&Node<'a>> {
        let first = call.children.first().map(|&id| &self[id]);
        first.filter(|answer| {
            answer.is_call_in_log_of(call) && answer.start.is_none() && call.cause().is_some_and(Cause::gave_up)
        })
    }

    /// The nearest node, from `id` outwards, that tells how this try ended. An earlier sibling ended on its own.
    pub fn outcome_source(&self, id: NodeId) -> Option<&Node<'a>> {
        let node = &self[id];
        let outer =
            || self.outcome_source(node.parent.node().filter(|&parent| self[parent].children.last() == Some(&id))?);
        match node.outcome {
            None => outer(),
            Some(Outcome::Unconfirmed) => {
                outer().filter(|outer| outer.succeeded() || node.hides_failure_of(outer)).or(Some(node))
            }
            Some(Outcome::Unclear) if node.level == Level::Call => outer().or(Some(node)),
            Some(_) => Some(node),
        }
    }

    /// Which call a tree is, by all of its lines. What the supplier says it holds is not the intent.
    pub fn identity(&self, root: NodeId) -> Facts {
        let mut facts = self[root].facts.clone();
        // The loose fields of an end line pass for arguments only where no start gives them.
        let shows_arguments =
            |node: &Node<'_>| node.level == Level::Call && node.start.is_some() && !node.facts.arguments.is_empty();
        if self[root].start.is_none() && self.nodes(root).any(shows_arguments) {
            facts.arguments.clear();
        }
        for node in self.nodes(root).skip(1) {
            let arguments = std::mem::take(&mut facts.arguments);
            facts.drop_parties_cut_from(&node.facts);
            facts.adopt_identity(&node.facts);
            let is_cut = |field: &Named| cut_start(&field.value).is_some();
            let is_fuller = node.level == Level::Call
                && arguments.iter().any(is_cut)
                && !facts.arguments.is_empty()
                && !facts.arguments.iter().any(is_cut);
            if !(arguments.is_empty() || is_fuller) || node.level > Level::Request {
                facts.arguments = arguments;
            }
            // A tree is no read if any of its requests writes. A call with no name is known by its first request.
            let outranks = (self[root].level != Level::Call || self[root].facts.tool.is_some())
                && self[root].facts.request.is_none()
                && (facts.writes(), node.facts.writes()) == (Some(false), Some(true));
            facts.request = facts.request.take().filter(|_| !outranks).or_else(|| node.facts.request.clone());
        }
        facts
    }
}

impl<'a> Index<NodeId> for Forest<'a> {
    type Output = Node<'a>;

    fn index(&self, id: NodeId) -> &Node<'a> {
        &self.nodes[id.0]
    }
}

impl<'a> IndexMut<NodeId> for Forest<'a> {
    fn index_mut(&mut self, id: NodeId) -> &mut Node<'a> {
        &mut self.nodes[id.0]
    }
}
