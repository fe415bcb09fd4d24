//! Actions go in with their sure tries, and come out with every other try that may be theirs.
//!
//! Nesting says which lines fit several parents, and this is where that and all other doubt reaches an action. A try may
//! be an action's by its [`links`], by a link that fails the [`checks`], by its [`likeness`] to that action's attempts,
//! by its [`times`], or because it has several possible [`senders`].

mod checks;
mod likeness;
mod links;
mod senders;
mod times;
mod writes;

use super::action::{Action, ActionId, Owners};
use super::trees::Trees;

pub fn add(actions: &mut [Action], trees: Trees<'_, '_>) {
    let roots =
        actions.iter().enumerate().flat_map(|(at, action)| action.roots.iter().map(move |&root| (root, ActionId(at))));
    let owners: Owners = roots.collect();
    links::by_ambiguous_parent(actions, &owners, trees);
    let writes = writes::Writes::of(actions, &owners, trees);
    let apart = checks::by_failed_check(actions, &owners, trees);
    let found = [
        links::by_label(actions, &owners, trees),
        links::by_shared_id(actions, &owners, trees),
        likeness::by_likeness(actions, &owners, &apart, trees),
        apart,
        writes.by_stray(),
        writes.by_found_record(),
        writes.by_other_sender(),
        writes.by_anonymous_try(),
        writes.by_overlap(),
    ];
    for (at, tree) in found.concat() {
        actions[at].add_possible(tree);
    }
    for trees in actions.iter_mut().flat_map(|action| [&mut action.ambiguous, &mut action.possible]) {
        trees.sort_unstable();
        trees.dedup();
    }
}
