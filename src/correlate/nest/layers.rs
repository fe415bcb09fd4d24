//! Nodes go in, and come out sorted into layers, outermost first.

use std::collections::BTreeMap;

use foldhash::HashSet;

use crate::base::time::Moment;
use crate::correlate::choose::differ;
use crate::correlate::timeline::Time;
use crate::correlate::tree::{Forest, Level, Node, NodeId, Parent};
use crate::model::codes::Hop;
use crate::model::event::Cause;
use crate::model::limits::{NEIGHBOURS, SAME_INSTANT, SAMPLE};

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
    /// Its calls, by the time of their first lines. One stands for all that began together.
    calls: BTreeMap<Moment, NodeId>,
    /// Those of its rows.
    receipts: HashSet<&'f str>,
}

impl<'f, 'a> Layer<'f, 'a> {
    fn of(depth: (Depth, Hop), nodes: Vec<&'f Node<'a>>) -> Self {
        let calls = nodes.iter().filter(|node| node.level == Level::Call);
        Self {
            depth,
            formats: nodes.iter().map(|node| node.first().event.format).collect(),
            calls: calls.filter_map(|call| Some((call.first().time.filter(Time::is_fine)?.at, call.id))).collect(),
            receipts: nodes.iter().filter(|node| node.facts.exported).filter_map(|row| row.facts.receipt()).collect(),
            nodes,
        }
    }

    /// Copies of one program write in the same formats, each about work of its own.
    fn has_copy(&self, other: &Self, forest: &Forest<'_>) -> bool {
        self.depth == other.depth
            && !self.formats.is_disjoint(&other.formats)
            && self.receipts.is_disjoint(&other.receipts)
            && !repeat_ids(&other.nodes, &self.nodes)
            && !self.repeats_times(other, forest)
    }

    /// A program may write each line to two files. Two programs do not keep time with each other.
    fn repeats_times(&self, other: &Self, forest: &Forest<'_>) -> bool {
        let is_repeated = |&(&at, &id): &(&Moment, &NodeId)| {
            let near = self.calls.range(at - SAME_INSTANT..=at + SAME_INSTANT);
            near.take(NEIGHBOURS).any(|(_, &twin)| ends_with_its_twin(&forest[id], &forest[twin]))
        };
        2 * other.calls.iter().filter(is_repeated).count() > self.calls.len().min(other.calls.len())
    }

    /// Of two logs at one hop, the outer is the one that stops waiting for calls or, for requests, that shows their
    /// calls. Then it is the one that sees into answers, as a gateway does not, and then the one that speaks first.
    fn rank(&self) -> impl Ord + use<> {
        let is_outer = |node: &&Node<'_>| match self.depth.0 {
            Depth::Call => node.cause().is_some_and(Cause::gave_up),
            _ => node.writer.starts_calls,
        };
        let hides_outcomes = self.nodes.iter().all(|node| node.hides_its_outcome());
        (self.depth, !self.nodes.iter().any(is_outer), hides_outcomes, self.nodes[0].first().moment())
    }

    fn add(&mut self, copy: Self) {
        self.formats.extend(copy.formats);
        self.nodes.extend(copy.nodes);
        self.calls.extend(copy.calls);
        self.receipts.extend(copy.receipts);
    }
}

/// Two workers on one schedule may begin alike and both hang, so a start alone counts only in a known client's layout.
fn ends_with_its_twin(one: &Node<'_>, other: &Node<'_>) -> bool {
    let ends_alike = match (one.end, other.end) {
        (Some(mine), Some(theirs)) => mine.since(theirs).is_some_and(|gap| gap.abs() <= SAME_INSTANT),
        (None, None) => one.first().event.line.hop.by_layout == Some(Hop::Client),
        _ => false,
    };
    ends_alike
        && one.facts.fits_intent(&other.facts)
        && !one.facts.names_another_call_than(&other.facts)
        && !differ(&one.facts.receipt(), &other.facts.receipt())
}

/// The copies of one program together are one layer.
pub fn of(forest: &Forest<'_>) -> Vec<Vec<NodeId>> {
    let mut by_writer: BTreeMap<_, Vec<&Node<'_>>> = BTreeMap::new();
    for node in forest.all().filter(|node| node.parent == Parent::None) {
        by_writer.entry(((depth(node), node.writer.hop), node.writer.id)).or_default().push(node);
    }
    let mut layers: Vec<Layer<'_, '_>> = Vec::new();
    for ((depth, _), nodes) in by_writer {
        let own = Layer::of(depth, nodes);
        match layers.iter_mut().find(|layer| layer.has_copy(&own, forest)) {
            Some(layer) => layer.add(own),
            None => layers.push(own),
        }
    }
    layers.sort_by_cached_key(Layer::rank);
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

    #[test]
    fn logs_that_keep_time_with_each_other_tell_of_the_same_calls() {
        let logs = |end: &str| {
            actions(&format!(
                "a.log
                00:00.120 INFO calling tool book_van day=4
                00:30.120 WARN tool book_van timed out
                b.log
                00:00.121 [info] calling tool book_van day=4
                00:{end} [warn] tool book_van timed out"
            ))
        };
        assert_eq!(logs("30.121"), ["book_van unknown 1"]);
        assert_eq!(logs("30.480"), ["book_van unknown 2"]);
    }
}
