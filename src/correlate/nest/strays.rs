//! A layer's answers go in. One whose request has no line comes out under its call, and under no other request.

use std::collections::BTreeSet;

use super::matching;
use super::parents::OpenParents;
use crate::base::time::{Moment, Span};
use crate::correlate::timeline::WriterId;
use crate::correlate::tools::Tools;
use crate::correlate::tree::{Forest, Level, Node, NodeId, Parent};
use crate::model::codes::Hop;
use crate::model::limits::{AT_ONCE, SAME_INSTANT};

/// The layer without the answers whose duration leads back to no request, where most do lead back to one.
pub fn leave_out(forest: &Forest<'_>, parents: &OpenParents, layer: &[NodeId]) -> Vec<NodeId> {
    let requests = parents.all.iter().map(|open| &forest[open.node]).filter(|node| node.level == Level::Request);
    let (sent, answered) = (ByStart::of(requests), ByStart::of(layer.iter().map(|&id| &forest[id])));
    let has_request = |&id: &NodeId| {
        let answer = Some(&forest[id]).filter(|node| is_our_answer(node) && node.began().is_some())?;
        Some(sent.beside(answer, SAME_INSTANT).next().is_some())
    };
    // A timer may start a little apart from the line, so a request that no answer claims exactly may still be its own.
    let has_free_request = |id: NodeId| {
        sent.beside(&forest[id], AT_ONCE).any(|request| answered.beside(request, SAME_INSTANT).next().is_none())
    };
    let found: Vec<Option<bool>> =
        layer.iter().map(|id| has_request(id).filter(|&has| has || !has_free_request(*id))).collect();
    let count = |wanted: bool| found.iter().filter(|&&has| has == Some(wanted)).count();
    let are_exact = count(true) >= count(false);
    std::iter::zip(layer, &found).filter(|(_, has)| !are_exact || **has != Some(false)).map(|(&id, _)| id).collect()
}

/// Places the answers that are left over. Returns the calls that were given one.
pub fn place(forest: &mut Forest<'_>, placed: &[NodeId], layer: &[NodeId], tools: &Tools<'_>) -> BTreeSet<NodeId> {
    let is_left_over = |node: &Node<'_>| is_our_answer(node) && node.parent == Parent::None;
    let strays: Vec<NodeId> = layer.iter().copied().filter(|&id| is_left_over(&forest[id])).collect();
    if strays.is_empty() || !placed.iter().any(|&id| forest[id].level == Level::Request) {
        return BTreeSet::new();
    }
    let is_call = |id: NodeId| forest[id].level == Level::Call;
    let innermost = placed.iter().copied().filter(|&id| is_call(id) && !forest.sure_children(id).any(is_call));
    let calls = OpenParents::of(forest, innermost, tools);
    matching::place(forest, &calls, &strays, tools)
}

/// Nodes in the order of their writers and their starts.
struct ByStart<'n, 'a>(Vec<((WriterId, Moment), &'n Node<'a>)>);

impl<'n, 'a> ByStart<'n, 'a> {
    fn of(nodes: impl Iterator<Item = &'n Node<'a>>) -> Self {
        let mut timed: Vec<_> = nodes.filter_map(|node| Some(((node.writer.id, node.began()?.at), node))).collect();
        timed.sort_by_key(|&(start, _)| start);
        Self(timed)
    }

    /// Those of the node's writer that began so near to it, and that no id sets apart from it.
    fn beside(&self, node: &Node<'_>, within: Span) -> impl Iterator<Item = &'n Node<'a>> {
        let before = |at: Moment| self.0.partition_point(|&(start, _)| start < (node.writer.id, at));
        let through = |at: Moment| self.0.partition_point(|&(start, _)| start <= (node.writer.id, at));
        let near = node.began().map_or(0..0, |began| before(began.at - within)..through(began.at + within));
        self.0[near].iter().map(|&(_, other)| other).filter(|other| !other.facts.names_another_call_than(&node.facts))
    }
}

fn is_our_answer(node: &Node<'_>) -> bool {
    node.level == Level::Answer && node.writer.hop != Hop::Supplier && !node.is_loose
}
