//! A write that failed, and whose start is missing, does not say what it was for. Any like call may be its retry,
//! and it may be the retry of any like call that failed.

use foldhash::HashMap;

use super::{Action, Forest, Level, Node, RETRY_WINDOW, Tools};
use crate::base::time::{Moment, Span};

/// How many of the calls that follow are put in doubt. A retry comes soon, and a busy log goes on for ever.
const MOST_CANDIDATES: usize = 16;
/// Two copies of one call are sent within this time.
const DOUBLE_DISPATCH: Span = Span::seconds(1);
/// With no line in common, two logs' clocks may be this far apart.
const UNNOTICED_SKEW: Span = Span::minutes(2);

pub fn cast_doubt(actions: &mut [Action], forest: &Forest<'_>, tools: &Tools<'_>) {
    // When each call began that says what it is for, by its writer and its tool.
    let mut named: HashMap<_, Vec<(Moment, usize)>> = HashMap::default();
    // The same for each action that ends in a failure, by its tool alone.
    let mut failed: HashMap<_, Vec<(Moment, usize)>> = HashMap::default();
    let mut orphans = Vec::new();
    for (at, action) in actions.iter().enumerate() {
        for &root in action.roots.iter().filter(|&&root| forest[root].level == Level::Call) {
            let call = &forest[root];
            let Some(tool) = call.facts.tool.as_deref().filter(|tool| (tools.may_write)(tool)) else { continue };
            let Some(began) = call.earliest() else { continue };
            let kind = (call.first().writer, tool);
            if call.start.is_some() && call.facts.states_intent() {
                named.entry(kind).or_default().push((began.at, at));
                if action.roots.last() == Some(&root) && call.cause().is_some() {
                    failed.entry(tool).or_default().push((began.at, at));
                }
            } else if is_orphan(forest, root) && !shares_its_key(forest, root, action) {
                orphans.push((kind, began.at, root, at));
            }
        }
    }
    named.values_mut().chain(failed.values_mut()).for_each(|calls| calls.sort_unstable());
    for (kind, began, root, own) in orphans {
        let calls = named.get(&kind).map_or(&[][..], Vec::as_slice);
        let later = &calls[calls.partition_point(|&(at, _)| at < began - DOUBLE_DISPATCH)..];
        let ended = forest[root].last().moment().unwrap_or(began);
        let retries = later.iter().take(MOST_CANDIDATES).take_while(|&&(at, _)| at - ended <= RETRY_WINDOW);
        let failures = failed.get(kind.1).map_or(&[][..], Vec::as_slice);
        let earlier = &failures[..failures.partition_point(|&(at, _)| at < began + UNNOTICED_SKEW)];
        let may_be_earlier = |&&(_, at): &&(Moment, usize)| {
            let last = actions[at].roots.last().map(|&last| forest[last].first());
            last.is_some_and(|last| last.writer != kind.0 || last.order < forest[root].first().order)
        };
        let retried = earlier.iter().rev().take(MOST_CANDIDATES).take_while(|&&(at, _)| began - at <= RETRY_WINDOW);
        let doubted: Vec<usize> = retries.chain(retried.filter(may_be_earlier)).map(|&(_, at)| at).collect();
        for at in doubted {
            if at != own && actions[at].doubts.last() != Some(&root) {
                actions[at].doubts.push(root);
            }
        }
    }
}

fn shares_its_key(forest: &Forest<'_>, root: usize, action: &Action) -> bool {
    let own = forest.identity(root);
    let mut others = action.roots.iter().take(MOST_CANDIDATES).filter(|&&other| other != root);
    others.any(|&other| forest[other].facts.shares_reference_or_key(&own))
}

fn is_orphan(forest: &Forest<'_>, root: usize) -> bool {
    let call = &forest[root];
    let is_its_own = |node: &&Node<'_>| node.level <= Level::Request || node.facts.shares_id(&call.facts);
    call.start.is_none()
        && !call.succeeded()
        && !call.did_not_run()
        && !forest.nodes(root).filter(is_its_own).any(|node| node.facts.states_intent())
}
