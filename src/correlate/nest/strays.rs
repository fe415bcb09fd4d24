//! A layer's answers go in. One whose request has no line comes out under its call, and under no other request.

use std::collections::BTreeSet;
use std::collections::btree_set::Range;

use super::matching;
use super::parents::OpenParents;
use crate::base::time::{Moment, Span};
use crate::correlate::tools::Tools;
use crate::correlate::tree::{Forest, Level, Node, NodeId, Parent};
use crate::model::codes::Hop;
use crate::model::limits::AT_ONCE;
use crate::model::limits::SAME_INSTANT;

/// The layer without the answers whose duration leads back to no request, where most do lead back to one.
pub fn leave_out(forest: &Forest<'_>, parents: &OpenParents, layer: &[NodeId]) -> Vec<NodeId> {
    let requests = parents.all.iter().map(|open| &forest[open.node]).filter(|node| node.level == Level::Request);
    let sent: BTreeSet<_> = requests.filter_map(|node| Some((node.writer.id, node.began()?.at))).collect();
    let has_request = |&id: &NodeId| {
        let (writer, began) = (forest[id].writer.id, forest[id].began().filter(|_| is_our_answer(&forest[id]))?.at);
        Some(near(&sent, (writer, began), SAME_INSTANT).next().is_some())
    };
    let answered: BTreeSet<_> =
        layer.iter().filter_map(|&id| Some((forest[id].writer.id, forest[id].began()?.at))).collect();
    // A timer may start a little apart from the line, so a request that no answer claims exactly may still be its own.
    let has_free_request = |id: NodeId| {
        let Some(began) = forest[id].began() else { return false };
        near(&sent, (forest[id].writer.id, began.at), AT_ONCE)
            .any(|&sent| near(&answered, sent, SAME_INSTANT).next().is_none())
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

fn near<W: Ord + Copy>(
    starts: &BTreeSet<(W, Moment)>,
    (writer, at): (W, Moment),
    within: Span,
) -> Range<'_, (W, Moment)> {
    starts.range((writer, at - within)..=(writer, at + within))
}

fn is_our_answer(node: &Node<'_>) -> bool {
    node.level == Level::Answer && node.writer.hop != Hop::Supplier && !node.is_loose
}
