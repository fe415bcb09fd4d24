//! Nodes go in, and come out sorted into layers, outermost first.

use std::collections::BTreeMap;

use foldhash::HashSet;

use crate::correlate::tree::{Forest, Level, Node, NodeId, Parent};
use crate::model::codes::Hop;
use crate::model::event::Cause;
use crate::model::limits::{NEIGHBOURS, SAMPLE};

/// How far from the agent a node's line was written.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Depth {
    Call,
    OurRequest,
    OurAnswer,
    OurRecord,
    ProxyAnswer,
    /// One of the tries that the proxy's access line lists.
    ListedTry,
    FailedTry,
    SupplierRequest,
    SupplierAnswer,
    SupplierRecord,
    Export,
}

struct Layer<'f, 'a> {
    depth: (Depth, Hop),
    formats: HashSet<u64>,
    nodes: Vec<&'f Node<'a>>,
}

/// Copies of one program write in the same formats, and together are one layer.
pub fn of(forest: &Forest<'_>) -> Vec<Vec<NodeId>> {
    let mut by_writer: BTreeMap<_, Vec<&Node<'_>>> = BTreeMap::new();
    for node in forest.all().filter(|node| node.parent == Parent::None) {
        by_writer.entry(((depth(node), node.writer.hop), node.writer.id)).or_default().push(node);
    }
    let mut layers: Vec<Layer<'_, '_>> = Vec::new();
    for ((depth, _), nodes) in by_writer {
        let formats: HashSet<u64> = nodes.iter().map(|node| node.first().event.format).collect();
        let is_copy = |other: &&mut Layer<'_, '_>| {
            other.depth == depth && !other.formats.is_disjoint(&formats) && !repeat_ids(&nodes, &other.nodes)
        };
        match layers.iter_mut().find(is_copy) {
            Some(layer) => {
                layer.formats.extend(formats);
                layer.nodes.extend(nodes);
            }
            None => layers.push(Layer { depth, formats, nodes }),
        }
    }
    // Of two logs at one hop, the one that stops waiting is the outer, and then the one that speaks first.
    layers.sort_by_cached_key(|Layer { depth, nodes, .. }| {
        let never_gives_up = !nodes.iter().any(|node| node.cause().is_some_and(Cause::gave_up));
        (*depth, depth.0 == Depth::Call && never_gives_up, nodes[0].first().moment())
    });
    let in_order = |mut layer: Layer<'_, '_>| {
        layer.nodes.sort_by_key(|node| (node.first().moment(), node.first().order));
        layer.nodes.iter().map(|node| node.id).collect()
    };
    layers.into_iter().map(in_order).collect()
}

fn depth(node: &Node<'_>) -> Depth {
    let is_ours = node.writer.hop != Hop::Supplier && !node.facts.proxied;
    match node.level {
        Level::Call => Depth::Call,
        Level::Request if is_ours => Depth::OurRequest,
        Level::Answer if is_ours => Depth::OurAnswer,
        Level::Record if is_ours => Depth::OurRecord,
        Level::Answer if node.writer.is_proxy => Depth::ProxyAnswer,
        Level::ProxyTry if node.facts.status.is_some() => Depth::ListedTry,
        Level::ProxyTry => Depth::FailedTry,
        Level::Request => Depth::SupplierRequest,
        Level::Answer => Depth::SupplierAnswer,
        Level::Record if node.facts.exported => Depth::Export,
        Level::Record => Depth::SupplierRecord,
    }
}

/// Two logs in one format that hold the same call ids are two hops, and not two copies.
fn repeat_ids(nodes: &[&Node<'_>], others: &[&Node<'_>]) -> bool {
    let calls = || nodes.iter().take(2 * NEIGHBOURS).filter(|node| node.level == Level::Call);
    let is_repeated = |node: &Node<'_>| {
        others.iter().take(SAMPLE).any(|other| {
            let is_distinct =
                || node.facts.ids.iter().any(|id| id.value.len() > 3) || node.facts.arguments_match(&other.facts);
            other.facts.shares_id(&node.facts) && is_distinct() && other.facts.fits_intent(&node.facts)
        })
    };
    2 * calls().filter(|node| is_repeated(node)).count() > calls().count()
}

#[cfg(test)]
mod tests {
    use crate::correlate::examples::actions;

    #[test]
    fn logs_in_one_format_are_two_hops_if_they_share_ids_and_else_two_copies() {
        let logs = |id: &str| {
            actions(&format!(
                "a.log
                00:00.0 calling tool book_van day=4 call_id=c81f
                b.log
                00:00.9 calling tool book_van day=4 call_id={id}"
            ))
        };
        assert_eq!(logs("c81f"), ["book_van unknown 1"]);
        assert_eq!(logs("d92a"), ["book_van unknown 2"]);
    }
}
