//! A write that was answered with neither success nor failure may be an attempt of any like action that failed.

use super::{Action, Forest, Node, RETRY_WINDOW, Tools};
use crate::base::time::Moment;
use crate::model::event::Outcome;

/// How many unconfirmed writes on either side an action is compared with. It keeps a storm linear.
const REACH: usize = 32;

pub fn cast_doubt(actions: &mut [Action], forest: &Forest<'_>, tools: &Tools<'_>) {
    let is_unconfirmed = |action: &&Action| {
        let hides = |&root: &usize| {
            forest[root].outcome == Some(Outcome::Unconfirmed)
                && !forest.nodes(root).any(|node| node.succeeded() || node.cause().is_some())
        };
        action.facts.tool.as_deref().is_none_or(tools.may_write) && action.roots.iter().all(hides)
    };
    let roots = actions.iter().filter(is_unconfirmed).flat_map(|action| &action.roots);
    let mut writes: Vec<_> = roots.map(|&root| (forest[root].first().moment(), root)).collect();
    writes.sort_unstable();
    for action in actions.iter_mut().filter(|_| !writes.is_empty()) {
        let mut nodes = action.roots.iter().flat_map(|&root| forest.nodes(root));
        let Some(failed) = nodes.find(|node| node.cause().is_some()).map(Node::last) else { continue };
        let here = writes.partition_point(|&(moment, _)| moment < failed.moment());
        let could_belong = |&&(moment, root): &&(Option<Moment>, usize)| {
            let is_near = failed.moment().zip(moment).is_none_or(|(one, other)| (one - other).abs() <= RETRY_WINDOW);
            is_near && forest.identity(root).fits_intent(&action.facts) && !action.doubts.contains(&root)
        };
        let near = &writes[here.saturating_sub(REACH)..writes.len().min(here + REACH)];
        let doubts: Vec<usize> = near.iter().filter(could_belong).map(|&(_, root)| root).collect();
        action.doubts.extend(doubts);
    }
}
