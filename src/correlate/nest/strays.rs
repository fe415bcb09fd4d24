//! A layer's answers go in. One whose request has no line comes out under its call, and under no other request.

use std::collections::BTreeSet;

use super::matching;
use super::parents::OpenParents;
use crate::base::time::Span;
use crate::correlate::by_time::ByTime;
use crate::correlate::tools::Tools;
use crate::correlate::tree::{Forest, Level, Node, NodeId, Parent};
use crate::model::codes::Hop;
use crate::model::limits::{AT_ONCE, SAME_INSTANT};

/// The layer without the answers whose duration leads back to no request, where most do lead back to one.
pub fn leave_out(forest: &Forest<'_>, parents: &OpenParents, layer: &[NodeId]) -> Vec<NodeId> {
    let requests = parents.all.iter().map(|open| &forest[open.node]).filter(|node| node.level == Level::Request);
    let (sent, answered) = (by_start(requests), by_start(layer.iter().map(|&id| &forest[id])));
    let has_request = |&id: &NodeId| {
        let answer = Some(&forest[id]).filter(|node| is_our_answer(node) && node.began().is_some())?;
        Some(beside(&sent, answer, SAME_INSTANT).next().is_some())
    };
    // A timer may start a little apart from the line, so a request that no answer claims exactly may still be its own.
    let has_free_request = |id: NodeId| {
        beside(&sent, &forest[id], AT_ONCE).any(|request| beside(&answered, request, SAME_INSTANT).next().is_none())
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

fn by_start<'n, 'a>(nodes: impl Iterator<Item = &'n Node<'a>>) -> ByTime<&'n Node<'a>> {
    nodes.filter_map(|node| Some((node.began()?.at, node))).collect()
}

/// Those of the node's writer that began so near to it, and that no id sets apart from it.
fn beside<'n, 'a>(nodes: &ByTime<&'n Node<'a>>, node: &Node<'_>, within: Span) -> impl Iterator<Item = &'n Node<'a>> {
    let near = node.began().into_iter().flat_map(move |began| nodes.around(began.at, within));
    near.filter(|other| other.writer.id == node.writer.id && !other.facts.names_another_call_than(&node.facts))
}

fn is_our_answer(node: &Node<'_>) -> bool {
    node.level == Level::Answer && node.writer.hop != Hop::Supplier && !node.is_loose
}
