//! A view whose place is a guess proves nothing, but a try in it that nothing accounts for is a doubt for every candidate.

use std::collections::BTreeSet;

use super::{link, parents};
use crate::correlate::{Forest, Node};
use crate::model::event::{Cause, Outcome};

pub fn cast(forest: &mut Forest<'_>) {
    for id in 0..forest.len() {
        if forest[id].rivals.is_empty() {
            continue;
        }
        let tries = forest.tree(id).into_iter().filter(|&inner| may_have_run(forest, inner)).count();
        let parent = forest[id].parent;
        let is_accounted_for = parent.is_some_and(|parent| explains(parents::answered(forest, parent), &forest[id]));
        for rival in candidates(forest, id) {
            // A try that is open stands for one that may have run, whichever line that is.
            let is_open = parent.is_some() && !parents::answered(forest, rival).is_some_and(is_concluded);
            let is_doubt = tries > usize::from(is_accounted_for || is_open);
            forest[rival].claims.push(id);
            forest[rival].doubts.extend(is_doubt.then_some(id));
        }
    }
}

fn may_have_run(forest: &Forest<'_>, id: usize) -> bool {
    let node = &forest[id];
    forest.sure_children(id).next().is_none() && node.facts.writes() != Some(false) && !node.did_not_run()
}

fn is_concluded(told: &Node<'_>) -> bool {
    told.succeeded() || told.cause().is_some_and(Cause::did_not_run)
}

/// Whether the ending that an outer line tells can be this guess's.
fn explains(told: Option<&Node<'_>>, guess: &Node<'_>) -> bool {
    match &guess.outcome {
        None => true,
        Some(own @ Outcome::Failed(_)) => told.is_some_and(|told| {
            told.outcome.as_ref().is_some_and(|told| told.agrees_with(own))
                && link::is_passed_on_as(guess, told.facts.status)
                && link::ends_with(guess, told.last().time)
        }),
        Some(_) => !told.and_then(Node::cause).is_some_and(Cause::did_not_run),
    }
}

/// The nodes with a sure place that a guess could belong under. A rival that is a guess itself stands for its own rivals.
fn candidates(forest: &Forest<'_>, guess: usize) -> BTreeSet<usize> {
    let (mut sure, mut seen, mut waiting) = (BTreeSet::new(), BTreeSet::new(), forest[guess].rivals.clone());
    while let Some(id) = waiting.pop() {
        match forest.lineage(id).find(|node| !node.rivals.is_empty()) {
            _ if !seen.insert(id) => {}
            Some(outer) => waiting.extend(&outer.rivals),
            None => _ = sure.insert(id),
        }
    }
    sure
}
