//! The fewest and the most effects of the tries at one write.

use std::collections::HashSet;

use super::{Ending, Matter, Try, key};
use crate::correlate::{Forest, Level, Node};

/// How many successes one without a receipt is compared with. It keeps a storm linear.
const REACH: usize = 32;

pub fn of(matter: &Matter<'_, '_>, tries: &[&Try<'_>]) -> (usize, usize) {
    let successes: Vec<&Try<'_>> = tries.iter().copied().filter(|one| one.succeeded()).collect();
    let honoured = honoured_keys(&successes);
    let is_absorbed = |one: &Try<'_>| !one.is_unseen && honoured.contains(&one.effective_key());

    let named = || successes.iter().filter(|one| one.receipt.is_some());
    let receipts = named().map(|one| &one.receipt).collect::<HashSet<_>>().len();
    let mut keys: HashSet<&str> = named().filter_map(|one| one.effective_key()).collect();
    let mut unmatched: Vec<&Try<'_>> = named().copied().collect();
    let (mut least, mut possible) = (receipts, 0);
    for &one in successes.iter().filter(|one| one.receipt.is_none() && one.ending == Ending::Succeeded) {
        let has_new_key = one.effective_key().is_none_or(|key| keys.insert(key));
        let twin = unmatched.iter().take(REACH).position(|other| may_be_one_success(matter.forest, one, other));
        match twin {
            // A replay with no key returns an earlier success, whose receipt it may be the first to show.
            _ if is_absorbed(one) && least > 0 => {}
            None if has_new_key => {
                least += 1;
                unmatched.push(one);
            }
            _ => {
                possible += 1;
                twin.into_iter().for_each(|at| _ = unmatched.swap_remove(at));
            }
        }
    }
    least = least.max(usize::from(!successes.is_empty()));

    let first_replay = tries.iter().position(|one| one.ending == Ending::Replayed);
    let is_its_original = |at: usize, one: &Try<'_>| one.is_unseen && first_replay == Some(at + 1);
    let open = tries.iter().enumerate().filter(|&(at, one)| one.is_open() && !is_its_original(at, one));
    possible += open.filter(|(_, one)| !is_absorbed(one)).count();
    // Once the key has expired, a replay says nothing of the tries before that.
    let may_have_written = || tries.iter().filter(|one| one.is_open()).count() + fresh_successes(&successes);
    (least, if outlast_the_key(matter, tries) { may_have_written().max(least + possible) } else { least + possible })
}

/// A replay, or a receipt given twice, shows that the supplier knows this key again.
fn honoured_keys<'t>(successes: &[&'t Try<'_>]) -> HashSet<Option<&'t str>> {
    let mut receipts = HashSet::new();
    let shows_it = |one: &&&Try<'_>| {
        let is_given_again = one.receipt.as_ref().is_some_and(|receipt| !receipts.insert(receipt.clone()));
        one.ending == Ending::Replayed || (is_given_again && one.effective_key().is_some())
    };
    successes.iter().filter(shows_it).map(|one| one.effective_key()).collect()
}

/// The successes that are no replay, each receipt counted once.
fn fresh_successes(successes: &[&Try<'_>]) -> usize {
    let fresh = successes.iter().filter(|one| one.ending == Ending::Succeeded);
    fresh.map(|one| one.receipt.as_deref().ok_or(one.leaf)).collect::<HashSet<_>>().len()
}

fn outlast_the_key(matter: &Matter<'_, '_>, tries: &[&Try<'_>]) -> bool {
    let starts = || tries.iter().filter(|one| one.refusal().is_none()).filter_map(|one| Some(one.began?.at));
    starts().min().zip(starts().max()).is_some_and(|(first, last)| last - first > key::retention(matter))
}

/// Two logs may each show the same success, placed under different tries. They are two only if one log shows both,
/// or if neither fell within the other's call.
fn may_be_one_success(forest: &Forest<'_>, one: &Try<'_>, other: &Try<'_>) -> bool {
    let is_same_witness = |one: &Node<'_>, other: &Node<'_>| {
        std::ptr::eq(one.writer, other.writer) && (one.level == Level::Call) == (other.level == Level::Call)
    };
    let falls_within = |inner: &Try<'_>, outer: &Try<'_>| {
        let call = || forest.lineage(outer.leaf).filter(|node| node.succeeded() && !node.is_implied).last();
        let window = call().and_then(|call| call.began().zip(call.last().time));
        window.zip(inner.line.time).is_some_and(|((from, until), ended)| from.at <= ended.at && ended.at <= until.at)
    };
    let is_seen_twice = witnesses(forest, one.leaf)
        .any(|mine| witnesses(forest, other.leaf).any(|theirs| is_same_witness(mine, theirs)));
    !is_seen_twice && (falls_within(one, other) || falls_within(other, one))
}

/// The nodes that tell of this try's success, and not of a later try's.
fn witnesses<'f, 'a>(forest: &'f Forest<'a>, leaf: usize) -> impl Iterator<Item = &'f Node<'a>> {
    let ended = |&&child: &&usize| forest.nodes(child).map(|node| node.last().moment()).max();
    let ended_last =
        move |parent: usize| forest[parent].children.iter().rev().take(REACH).rev().max_by_key(ended).copied();
    let outer = move |&id: &usize| forest[id].parent.filter(|&parent| ended_last(parent) == Some(id));
    std::iter::successors(Some(leaf), outer).map(|id| &forest[id]).filter(|node| node.succeeded() && !node.is_implied)
}
