//! Effect is arithmetic: the fewest and the most side effects that the tries can have had.

use foldhash::HashSet;
use indexmap::IndexSet;

use super::key::Standing;
use super::{ActionView, Attempt, Lookup, range};
use crate::correlate::{Level, Node};
use crate::model::codes::{Effect, Hop, Kind};
use crate::model::event::Outcome;

#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub least: usize,
    pub most: usize,
    /// In the order first seen.
    pub receipts: Vec<String>,
    /// A success reached the caller.
    pub is_held: bool,
    pub held_receipt: Option<String>,
    /// A call made one write and failed on a later one.
    pub is_partly_applied: bool,
    /// `most` would be higher but for the declared key.
    pub rests_on_key: bool,
}

impl Tally {
    pub fn effect(&self, kind: Kind) -> Effect {
        match (kind, self.least, self.most) {
            (Kind::Read, ..) => Effect::None,
            (_, 0, 0) => Effect::NotExecuted,
            (_, 0, _) => Effect::Unknown,
            (_, 1, 1) => Effect::Executed,
            (_, 1, _) => Effect::MaybeDuplicated,
            _ => Effect::Duplicated,
        }
    }
}

pub fn tally(view: &ActionView<'_, '_>, tries: &[Attempt<'_>], lookups: &[Lookup<'_>], key: &Standing<'_>) -> Tally {
    let holder = view.action.roots.iter().copied().find(|&root| caller_holds(view, root));
    let mut tally = Tally { is_held: holder.is_some(), ..Tally::default() };
    if view.kind == Kind::Read {
        return tally;
    }
    let mut successes: Vec<&Attempt<'_>> = tries.iter().filter(|one| one.succeeded()).collect();
    successes.sort_by_key(|one| one.line.moment());
    let found: IndexSet<&str> = lookups.iter().flat_map(|lookup| &lookup.receipts).map(String::as_str).collect();
    let unnamed_finds = lookups.iter().map(|lookup| lookup.items.len()).max().unwrap_or(0);
    let seen = successes.iter().filter_map(|one| one.receipt.as_deref());
    tally.receipts =
        seen.chain(found.iter().copied()).collect::<IndexSet<_>>().into_iter().map(str::to_owned).collect();
    for stage in 0..=tries.iter().map(|one| one.stage).max().unwrap_or(0) {
        let tries: Vec<&Attempt<'_>> = tries.iter().filter(|one| one.stage == stage).collect();
        let (mut least, mut most) = range::of(view, &tries);
        if stage == 0 {
            let named = tries.iter().filter_map(|one| one.receipt.as_deref()).chain(found.iter().copied());
            least = least.max(named.collect::<HashSet<_>>().len()).max(unnamed_finds);
        } else {
            tally.is_partly_applied |= least == 0;
        }
        if key.is_enforced && least < 2 && most > 1 && !range::outlast_the_key(view, &tries) {
            (most, tally.rests_on_key) = (1, true);
        }
        tally.least = tally.least.max(least);
        tally.most = tally.most.max(most).max(least);
    }
    let held = holder.into_iter().flat_map(|root| view.forest.nodes(root).filter(|node| node.succeeded()));
    let receipts = held.flat_map(|node| &node.facts.receipts).map(|receipt| &receipt.value);
    tally.held_receipt = { receipts }.find(|receipt| tally.receipts.contains(receipt)).cloned();
    tally
}

/// Whether the outermost writer saw this call succeed. One that logs no end of its own speaks through its requests.
fn caller_holds(view: &ActionView<'_, '_>, root: usize) -> bool {
    let node = &view.forest[root];
    let inner = || view.forest.nodes(root).skip(1);
    let succeeded_within = || {
        inner().any(Node::succeeded)
            && !inner().any(|inner| inner.cause().is_some_and(|cause| inner.level == Level::Call || cause.gave_up()))
    };
    match node.outcome {
        Some(Outcome::Succeeded | Outcome::Replayed) => node.writer.hop != Hop::Supplier && !is_unheard(view, node),
        Some(Outcome::Unconfirmed) => succeeded_within(),
        None if node.writer.hop != Hop::Client && !node.writer.ends_calls => {
            inner().any(|inner| inner.succeeded() && std::ptr::eq(inner.writer, node.writer)) && !is_unheard(view, node)
        }
        _ => false,
    }
}

/// The client's log holds this action, and not this call's success.
fn is_unheard(view: &ActionView<'_, '_>, node: &Node<'_>) -> bool {
    node.writer.hop != Hop::Client && view.roots().any(|root| root.writer.hop == Hop::Client)
}
