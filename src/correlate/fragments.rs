//! A refusal that no start accounts for is one try of something. Like writes around it may be the other tries.

use super::{Action, Forest, Level, Node, RETRY_WINDOW};
use crate::base::time::Moment;
use crate::model::codes::Hop;
use crate::model::event::Facts;

/// How many writes on either side a fragment is compared with. It keeps a storm linear.
const REACH: usize = 16;

pub fn cast_doubt(actions: &mut [Action], forest: &Forest<'_>) {
    let is_refused = |action: &Action| !action.roots.iter().any(|&root| may_have_written(forest, root));
    let is_nameless = |action: &Action| {
        let has_start = action.roots.iter().any(|&root| forest[root].start.is_some());
        action.facts.tool.is_none() || !(has_start || action.facts.states_intent())
    };
    let fragments: Vec<usize> =
        (0..actions.len()).filter(|&at| is_nameless(&actions[at]) && is_refused(&actions[at])).collect();
    if fragments.is_empty() {
        return;
    }
    let roots = (0..forest.len()).filter(|&id| forest[id].parent.is_none() && may_have_written(forest, id));
    let mut writes: Vec<(Option<Moment>, usize)> = roots.map(|id| (forest[id].first().moment(), id)).collect();
    writes.sort_unstable();
    for at in fragments {
        let action = &mut actions[at];
        let when = forest[action.roots[0]].first().moment();
        let here = writes.partition_point(|&(moment, _)| moment < when);
        // A supplier knows nothing of tools, so a word of its own that looks like one names none.
        let is_suppliers = action.roots.iter().all(|&root| forest[root].writer.hop == Hop::Supplier);
        let tool = action.facts.tool.clone().filter(|_| !is_suppliers || action.facts.states_intent());
        let own = Facts { tool, ..action.facts.clone() };
        let is_like = |&&(moment, root): &&(Option<Moment>, usize)| {
            let other = forest.identity(root);
            let is_near = moment.zip(when).is_none_or(|(one, other)| (one - other).abs() <= RETRY_WINDOW);
            // A record is put under a request by time alone, so that request's path says little about it.
            let may_go_there = |node: &Node<'_>| {
                node.level == Level::Record || (node.facts.request.is_some() && !own.requests_differ(&node.facts))
            };
            let goes_elsewhere = own.requests_differ(&other) && !forest.nodes(root).any(may_go_there);
            // One that names its tool is compared with later calls before it is cleared, and a success needs no retry.
            let starts = forest[root].began().zip(forest[action.roots[0]].began());
            let is_earlier_failure = other.tool.is_some()
                && !forest[root].succeeded()
                && starts.is_some_and(|(other, own)| other.at <= own.at);
            let may_be_its_try = own.tool.is_none() || is_earlier_failure;
            is_near && own.fits_intent(&other) && !goes_elsewhere && may_be_its_try
        };
        let like = writes[here.saturating_sub(REACH)..writes.len().min(here + REACH)].iter().find(is_like);
        action.doubts.extend(like.map(|&(_, root)| root));
    }
}

fn may_have_written(forest: &Forest<'_>, root: usize) -> bool {
    let is_write = |node: &Node<'_>| node.facts.writes() != Some(false);
    let is_unrefused_try = |node: &Node<'_>| node.children.is_empty() && !node.did_not_run();
    forest.tree(root).into_iter().any(|id| is_unrefused_try(&forest[id]) && forest.lineage(id).all(is_write))
}
