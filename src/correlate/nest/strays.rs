//! A layer's answers go in. One whose request has no line comes out under its call, and under no other request.

use std::collections::BTreeSet;

use super::matching;
use super::parents::OpenParents;
use crate::correlate::tools::Tools;
use crate::correlate::tree::{Forest, Level, Node, NodeId, Parent};
use crate::model::codes::Hop;
use crate::model::limits::SAME_INSTANT;

/// The layer without the answers whose duration leads back to no request, where most do lead back to one.
pub fn leave_out(forest: &Forest<'_>, parents: &OpenParents, layer: &[NodeId]) -> Vec<NodeId> {
    let requests = parents.all.iter().map(|open| &forest[open.node]).filter(|node| node.level == Level::Request);
    let sent: BTreeSet<_> = requests.filter_map(|node| Some((node.writer.id, node.began()?.at))).collect();
    let has_request = |&id: &NodeId| {
        let (writer, began) = (forest[id].writer.id, forest[id].began().filter(|_| is_our_answer(&forest[id]))?.at);
        Some(sent.range((writer, began - SAME_INSTANT)..=(writer, began + SAME_INSTANT)).next().is_some())
    };
    let found: Vec<Option<bool>> = layer.iter().map(has_request).collect();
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

fn is_our_answer(node: &Node<'_>) -> bool {
    node.level == Level::Answer && node.writer.hop != Hop::Supplier && !node.is_loose
}
