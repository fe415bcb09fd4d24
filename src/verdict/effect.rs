//! An action's tries, lookups and records go in; the fewest and the most side effects that it can have had come out.

use foldhash::HashSet;
use indexmap::{IndexMap, IndexSet};

use super::attempts::{Attempt, is_another_write};
use super::key::KeyStatus;
use super::lookups::{Lookup, is_change};
use super::range;
use super::records::{self, Records};
use super::view::ActionView;
use crate::base::time::Span;
use crate::correlate::{Level, Node, NodeId};
use crate::model::codes::{Effect, Hop, Kind};
use crate::model::event::{self, Cause, Outcome, State, same_value};
use crate::model::limits::AT_ONCE;

/// Records are compared in pairs, so a storm of them is cut short.
const MOST_COMPARED: usize = 16;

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
    /// The records that do not simply stand, by receipt.
    pub states: IndexMap<String, State>,
    /// Several records exist that may not be duplicates of each other.
    pub has_unlike_records: bool,
    /// Of like records that stand, the one to keep and the others.
    pub keep: Option<String>,
    pub reverse: Vec<String>,
}

impl Tally {
    /// It has records, and none of them is an effect.
    pub fn has_only_doubtful_records(&self) -> bool {
        self.least == 0 && !self.states.is_empty()
    }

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

pub fn tally(
    view: &ActionView<'_, '_>,
    tries: &[Attempt<'_>],
    lookups: &[Lookup<'_>],
    records: &Records<'_>,
    key: &KeyStatus<'_>,
) -> Tally {
    let is_an_effect = |receipt: &str| records.get(receipt).is_none_or(records::SupplierRecord::is_an_effect);
    let holds_an_effect = |root: NodeId| view.forest[root].facts.receipt().is_none_or(is_an_effect);
    let holder = view.action.roots.iter().copied().find(|&root| caller_holds(view, root) && holds_an_effect(root));
    let mut tally = Tally { is_held: holder.is_some(), ..Tally::default() };
    if view.kind == Kind::Read {
        return tally;
    }
    let mut named: Vec<&Attempt<'_>> = tries.iter().filter(|one| one.receipt.is_some()).collect();
    named.sort_by_key(|one| one.line.moment());
    let found = || lookups.iter().flat_map(|lookup| &lookup.receipts).map(String::as_str);
    let receipts: IndexSet<&str> = named.iter().filter_map(|one| one.receipt.as_deref()).chain(found()).collect();
    let state = |receipt: &str| {
        Some((
            receipt.to_owned(),
            records.get(receipt)?.state.clone().filter(|state| state.standing != event::Standing::Stands)?,
        ))
    };
    tally.states = receipts.iter().filter_map(|receipt| state(receipt)).collect();
    tally.receipts = receipts.iter().map(|&receipt| receipt.to_owned()).collect();
    let held = holder.into_iter().flat_map(|root| view.forest.nodes(root).filter(|node| node.succeeded()));
    let held: Vec<&String> = held.flat_map(|node| &node.facts.receipts).map(|receipt| &receipt.value).collect();
    tally.held_receipt = held
        .iter()
        .find(|receipt| tally.receipts.contains(receipt) && is_an_effect(receipt))
        .map(|&receipt| receipt.clone());

    for stage in 0..=tries.iter().map(|one| one.stage).max().unwrap_or(0) {
        let tries: Vec<&Attempt<'_>> = tries.iter().filter(|one| one.stage == stage).collect();
        let own: HashSet<&str> =
            tries.iter().filter_map(|one| one.receipt.as_deref()).chain(found().filter(|_| stage == 0)).collect();
        let effects: Vec<&str> =
            receipts.iter().copied().filter(|receipt| own.contains(receipt) && is_an_effect(receipt)).collect();
        let (mut least, mut most) = range::of(view, &tries);
        if stage == 0 {
            let counted = |lookup: &Lookup<'_>| {
                lookup.items.iter().filter(|item| item.receipt().is_none_or(is_an_effect)).count()
            };
            // A record that was found and does not stand may be what a success with no receipt made.
            let near = view.action.ambiguous.iter().flat_map(|&tree| view.forest.nodes(tree)).chain(view.nodes());
            let in_doubt = near.filter(|node| node.is_record_in_doubt()).filter_map(|node| node.facts.receipt());
            let unclaimed: HashSet<&str> = (receipts.iter().copied().filter(|it| !is_an_effect(it)))
                .chain(in_doubt.filter(|it| !receipts.contains(it)))
                .filter(|it| !tries.iter().any(|one| one.receipt.as_deref() == Some(it)))
                .collect();
            let nameless = tries.iter().filter(|one| one.succeeded() && one.receipt.is_none()).count();
            least = least.saturating_sub(unclaimed.len().min(nameless));
            least = least.max(effects.len()).max(lookups.iter().map(counted).max().unwrap_or(0));
        } else {
            tally.is_partly_applied |= least == 0;
            // A notice about a record that does not stand is not the effect that was wanted.
            least = if tally.has_only_doubtful_records() && effects.is_empty() { 0 } else { least };
        }
        if key.is_enforced && least < 2 && !range::outlast_the_key(view, &tries) {
            most = most.min(1);
        }
        // A notice that went out twice is no second effect of the write before it.
        let is_notice = |one: &&Attempt<'_>| one.receipt.is_none() && view.is_aside(one);
        if stage > 0 && tries.iter().all(is_notice) {
            (least, most) = (least.min(1), most.min(1));
        }
        most = most.max(least);
        match (least > 1).then(|| compare(view, &tries, &effects, records)) {
            Some(Likeness::OneWrite) => (least, most) = (1, most - least + 1),
            Some(Likeness::NotKnown) => (least, tally.has_unlike_records) = (1, true),
            Some(Likeness::Duplicates) => {
                // An answer that left the write unfinished gave the caller its id all the same.
                let told = view.roots().filter_map(|root| root.end?.facts().receipt());
                let mut known = held.iter().map(|held| held.as_str()).chain(told);
                let kept = known.find_map(|known| effects.iter().find(|&&it| it == known)).or(effects.first());
                tally.keep = tally.keep.take().or(kept.map(|&receipt| receipt.to_owned()));
                tally
                    .reverse
                    .extend(effects.iter().filter(|&receipt| Some(receipt) != kept).map(|&receipt| receipt.to_owned()));
            }
            None => {}
        }
        (tally.least, tally.most) = (tally.least.max(least), tally.most.max(most));
    }
    // A record that does not stand leaves it to a person whether to write again.
    let has_unknown_state = tally.states.values().any(|state| state.standing.is_open());
    tally.most = tally.most.max(tally.least + usize::from(has_unknown_state || tally.has_only_doubtful_records()));
    tally
}

/// What several successes of one write amount to.
enum Likeness {
    /// An update made twice, or the parts of one try, such as a debit and its credit.
    OneWrite,
    Duplicates,
    NotKnown,
}

fn compare(view: &ActionView<'_, '_>, tries: &[&Attempt<'_>], effects: &[&str], records: &Records<'_>) -> Likeness {
    let shown: Vec<&records::SupplierRecord<'_>> =
        effects.iter().filter_map(|&receipt| records.get(receipt)).take(MOST_COMPARED).collect();
    let pairs = || shown.iter().enumerate().flat_map(|(at, one)| shown[..at].iter().map(move |other| (one, other)));
    let are_parts = || shown.len() > 1 && pairs().all(|(one, other)| records::are_unlike(view, one, other));
    let differ_only_in_sums = || pairs().any(|(one, other)| records::differ_only_in_sums(view, one, other));
    // A record is no try of its own, unless nothing else shows the try.
    let sent = |one: &&&Attempt<'_>| one.refusal().is_none();
    let request = |one: &&Attempt<'_>| {
        view.forest[one.leaf].parent.node().filter(|_| view.forest[one.leaf].level == Level::Record).unwrap_or(one.leaf)
    };
    let is_one_try = tries.iter().filter(sent).map(request).collect::<HashSet<_>>().len() == 1;
    // A call that sends its work in parts has no reason to repeat one before the first is refused.
    let only_the_last_was_refused = tries.split_last().is_some_and(|(last, earlier)| {
        last.cause().is_some_and(Cause::refused) && earlier.iter().all(|one| one.succeeded() && one.receipt.is_none())
    });
    let shows_a_reason = view.action.roots.len() > 1
        || (!only_the_last_was_refused && view.nodes().any(|node| node.cause().is_some()))
        || view.nodes().any(|node| !node.announcements.is_empty());
    let are_shown_alike = shown.len() > 1
        && pairs().all(|(one, other)| {
            one.fields
                .zip(other.fields)
                .is_some_and(|(one, other)| one.arguments_match(other) || one.shares_reference_or_key(other))
        });
    let differ = || pairs().any(|(one, other)| records::may_be_unlike(view, one, other));
    // A second PUT replaces what the first has put.
    let put_at =
        |one: &&Attempt<'_>| one.request.filter(|it| it.method.as_deref() == Some("PUT")).map(|it| it.path.clone());
    let places: HashSet<_> = tries.iter().filter(|one| one.succeeded()).map(put_at).collect();
    let is_one_put = places.len() == 1 && !places.contains(&None);
    // `HOLD-7` and `FOL-81` are things of two kinds.
    let is_one_series = effects.windows(2).all(|pair| event::series(pair[0]) == event::series(pair[1]));
    // What a call made at another endpoint may be the next step as well as a fallback.
    let made = Vec::from_iter(tries.iter().filter(|one| one.receipt.is_some()));
    let went_two_ways = made.windows(2).any(|pair| {
        let is_one_call = view.forest.root(pair[0].leaf) == view.forest.root(pair[1].leaf);
        is_one_call && is_another_write(pair[0].request, pair[1].request)
    });
    let may_be_undone = view.may_be_undone(|receipt| effects.contains(&receipt));
    // What is routinely said of one record is said of its twin too.
    let remarks = |receipt: &&str| {
        let lines = view.nodes().flat_map(|node| &node.lines).map(|line| line.facts());
        lines.filter(|facts| facts.receipt() == Some(receipt)).map(|facts| facts.remarks).max().unwrap_or(0)
    };
    let is_one_singled_out = || effects.iter().take(MOST_COMPARED).map(remarks).collect::<HashSet<_>>().len() > 1;
    // A retry that no line shows comes after a wait, and the parts of one write are made together.
    let are_made_together = || {
        made.len() > 1
            && pairs().any(|(one, other)| {
                one.fields.zip(other.fields).is_some_and(|(one, other)| one.arguments_differ(other))
            })
            && made.windows(2).all(|pair| {
                let is_exact = |one: &Attempt<'_>| one.line.time.is_some_and(|time| time.precision <= Span::seconds(1));
                is_exact(pair[0]) && pair[1].line.since(pair[0].line).is_some_and(|gap| gap.abs() <= AT_ONCE)
            })
    };
    let mut references = view.nodes().filter(|node| node.succeeded()).filter_map(|node| node.facts.reference());
    let are_for_two_intents = references.next().is_some_and(|first| references.any(|other| !same_value(first, other)));
    match () {
        () if are_for_two_intents => Likeness::NotKnown,
        () if (is_change(view) || is_one_put) && effects.len() < 2 => Likeness::OneWrite,
        () if is_one_try && are_parts() && !differ_only_in_sums() => Likeness::OneWrite,
        () if is_change(view) || is_one_put || !is_one_series => Likeness::NotKnown,
        () if is_one_singled_out() || (is_one_try && are_made_together()) => Likeness::NotKnown,
        () if records::may_be_one(records, &effects[..effects.len().min(MOST_COMPARED)]) => Likeness::NotKnown,
        () if may_be_undone || (differ() && !range::calls_differ(view, tries)) => Likeness::NotKnown,
        () if records::may_be_for_other_intents(view) => Likeness::NotKnown,
        () if (!shows_a_reason || went_two_ways) && !are_shown_alike => Likeness::NotKnown,
        () => Likeness::Duplicates,
    }
}

/// Whether the outermost writer saw this call succeed. One that logs no end of its own speaks through its requests.
fn caller_holds(view: &ActionView<'_, '_>, root: NodeId) -> bool {
    let node = &view.forest[root];
    let inner = || view.forest.nodes(root).skip(1);
    let succeeded_within = || {
        inner().any(Node::succeeded)
            && !inner().any(|inner| inner.cause().is_some_and(|cause| inner.level == Level::Call || cause.gave_up()))
    };
    match node.outcome {
        Some(Outcome::Succeeded | Outcome::Replayed) => {
            node.writer.hop != Hop::Supplier && !is_not_delivered(view, node)
        }
        Some(Outcome::Unconfirmed) => succeeded_within(),
        None if node.writer.hop != Hop::Client && !node.writer.ends_calls => {
            inner().any(|inner| inner.succeeded() && inner.writer.id == node.writer.id) && !is_not_delivered(view, node)
        }
        _ => false,
    }
}

/// The client's log holds this action, and not this call's success.
fn is_not_delivered(view: &ActionView<'_, '_>, node: &Node<'_>) -> bool {
    node.writer.hop != Hop::Client && view.roots().any(|root| root.writer.hop == Hop::Client)
}

#[cfg(test)]
mod tests {
    use crate::testing::example;

    #[test]
    fn of_two_records_under_one_call_the_callers_is_kept() {
        let logs = "server.log
            00:00.0 calling tool create_order sku=A-1 request_id=c81f
            00:04.0 POST https://shop.example/orders timed out request_id=c81f
            00:04.5 POST https://shop.example/orders status=201 request_id=c81f
            00:04.6 tool create_order succeeded order_id=PO-7711 request_id=c81f
            supplier.log
            00:03.9 order created order_id=PO-7710 sku=A-1 request_id=c81f
            00:04.4 order created order_id=PO-7711 sku=A-1 request_id=c81f";
        let action = example::action(logs, "");
        assert_eq!((action.keep.as_deref(), &action.reverse[..]), (Some("PO-7711"), &["PO-7710".to_owned()][..]));
    }
}
