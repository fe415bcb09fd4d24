//! Hangs each hop's view of a try under the view of the hop before it.
//!
//! A *witness* is one kind of line from one program, such as the proxy's access log. Witnesses are taken outermost
//! first, and each one's nodes go under the *tips* of the trees built so far.

mod doubt;
mod link;
mod matching;
mod parents;
mod strays;

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::{Forest, Level, Node, Tools};
use crate::base::time::Span;
use crate::model::codes::Hop;
use crate::model::event::Cause;
use matching::Matching;
use parents::OpenParents;

pub fn nest(forest: &mut Forest<'_>, tools: &Tools<'_>) {
    let mut placed: Vec<usize> = Vec::new();
    for layer in layers(forest) {
        let parents = OpenParents::of(
            forest,
            placed.iter().copied().filter(|&id| forest.sure_children(id).next().is_none()),
            tools,
        );
        let mut parents = Matching::run(forest, &parents, &strays::leave_out(forest, &parents, &layer), tools);
        parents.extend(strays::adopt(forest, &placed, &layer, tools));
        placed.extend(layer.iter().flat_map(|&id| forest.tree(id)));
        for parent in parents {
            let mut children = std::mem::take(&mut forest[parent].children);
            children.sort_by_key(|&id| (forest[id].first().moment(), forest[id].first().order));
            forest[parent].children = children;
            placed.extend(imply_last_try(forest, parent));
        }
    }
    doubt::cast(forest);
}

/// How far from the agent a node's line was written.
fn depth(node: &Node<'_>) -> (u8, Hop) {
    let is_ours = node.writer.hop != Hop::Supplier && !node.facts.proxied;
    let depth = match node.level {
        Level::Call => 0,
        Level::Request if is_ours => 1,
        Level::Answer if is_ours => 2,
        Level::Record if is_ours => 3,
        Level::Answer if node.writer.is_proxy => 4,
        Level::ProxyTry => 5 + u8::from(node.facts.status.is_none()),
        Level::Request => 7,
        Level::Answer => 8,
        Level::Record => 9 + u8::from(node.facts.exported),
    };
    (depth, node.writer.hop)
}

/// Copies of one program speak in the same voices, and together are one witness.
fn layers(forest: &Forest<'_>) -> Vec<Vec<usize>> {
    let mut by_writer: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for id in (0..forest.len()).filter(|&id| forest[id].parent.is_none()) {
        by_writer.entry((depth(&forest[id]), forest[id].first().writer)).or_default().push(id);
    }
    let mut found: Vec<(_, HashSet<u64>, Vec<usize>)> = Vec::new();
    for ((depth, _), nodes) in by_writer {
        let formats: HashSet<u64> = nodes.iter().map(|&id| forest[id].first().event.format).collect();
        let is_twin = |theirs: &HashSet<u64>, others: &[usize]| {
            !theirs.is_disjoint(&formats) && !repeat_ids(forest, &nodes, others)
        };
        match found.iter_mut().find(|(other, theirs, others)| *other == depth && is_twin(theirs, others)) {
            Some((_, theirs, others)) => {
                theirs.extend(formats);
                others.extend(nodes);
            }
            None => found.push((depth, formats, nodes)),
        }
    }
    // Of two logs at one hop, the one that stops waiting is the outer, and then the one that speaks first.
    found.sort_by_cached_key(|(depth, _, nodes)| {
        let never_gives_up = !nodes.iter().any(|&id| forest[id].cause().is_some_and(Cause::gave_up));
        (*depth, depth.0 == 0 && never_gives_up, forest[nodes[0]].first().moment())
    });
    let in_order = |(_, _, mut nodes): (_, _, Vec<usize>)| {
        nodes.sort_by_key(|&id| (forest[id].first().moment(), forest[id].first().order));
        nodes
    };
    found.into_iter().map(in_order).collect()
}

/// Two logs in one format that hold the same call ids are two hops, and not two copies.
fn repeat_ids(forest: &Forest<'_>, nodes: &[usize], others: &[usize]) -> bool {
    let calls = || nodes.iter().take(64).map(|&id| &forest[id]).filter(|node| node.level == Level::Call);
    let is_repeated = |node: &Node<'_>| {
        others.iter().take(256).map(|&id| &forest[id]).any(|other| {
            let is_distinct =
                node.facts.ids.iter().any(|id| id.value.len() > 3) || node.facts.arguments_match(&other.facts);
            is_distinct && other.facts.shares_id(&node.facts) && other.facts.fits_intent(&node.facts)
        })
    };
    2 * calls().filter(|node| is_repeated(node)).count() > calls().count()
}

/// If no try under a node can have given its answer, there was one more.
fn imply_last_try(forest: &mut Forest<'_>, id: usize) -> Option<usize> {
    let parent = &forest[id];
    // A proxy logs the tries that failed. Its last one explains only a gateway error that follows at once.
    let last = &forest[forest.sure_children(id).next_back()?];
    let relays = |told: &&Node<'_>| {
        let is_gateway_error = told
            .facts
            .status
            .map_or(told.cause().is_some_and(|cause| !cause.gave_up()), |status| matches!(status, 502 | 504));
        let is_prompt = told.last().since(last.last()).is_none_or(|gap| gap <= Span::seconds(2));
        last.level == Level::ProxyTry && (last.last().shares_line(parent.last()) || !(is_gateway_error && is_prompt))
    };
    let told = parents::answered(forest, id).filter(|told| told.succeeded() || relays(told))?;
    let can_be_it = |child: usize| {
        let child = &forest[child];
        let is_aside = child.facts.writes() == Some(false)
            && parent.level == Level::Call
            && !told.found_nothing()
            && told.facts.receipt().is_some();
        // A proxy that lists its tries on one line gives the last as its answer.
        let is_listed_earlier = child.level == Level::ProxyTry && child.last().shares_line(parent.last());
        !is_aside
            && !is_listed_earlier
            && link::is_passed_on_as(child, told.facts.status.filter(|_| child.level == Level::ProxyTry))
            && (child.cause().is_none() || child.cause() == told.cause())
            && !child.facts.is_another_record_than(&told.facts)
    };
    let explains_itself = parent.outcome.is_none()
        && parent.level == Level::Request
        && parent.parent.is_some_and(|above| forest[above].children.len() > 1);
    if explains_itself || forest.sure_children(id).any(can_be_it) {
        return None;
    }
    let mut implied = Node::new(last.level, told.writer, told.last());
    (implied.facts, implied.outcome, implied.is_implied) = (told.facts.clone(), told.outcome.clone(), true);
    (implied.facts.duration, implied.confirmed) = (None, told.confirmed);
    let implied = forest.add(implied);
    forest.attach(implied, id);
    Some(implied)
}
