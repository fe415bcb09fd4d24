//! The tries that an action may own by a link: one that fits several parents, or names its reference.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::correlate::group::action::{Action, ActionId, Owners};
use crate::correlate::group::trees::Trees;
use crate::correlate::nest::{ends_with, is_passed_on_as};
use crate::correlate::tree::{Forest, Level, Node, NodeId, Strength};
use crate::model::event::{Cause, Outcome};
use crate::model::limits::NEIGHBOURS;

pub(super) fn by_ambiguous_parent(actions: &mut [Action], owners: &Owners, trees: Trees<'_, '_>) {
    let forest = trees.forest;
    let has_written = |node: &Node<'_>| node.succeeded() && node.facts.writes() != Some(false);
    for node in forest.all().filter(|node| node.parent.is_ambiguous()) {
        let (tries, guess) = (trees.tries_that_may_have_run(node.id), node.parent.node());
        // A request's line does not say how it ended, and its answer's does.
        let ending = forest.nodes(node.id).find(|inner| inner.outcome.is_some()).unwrap_or(node);
        let told = guess.and_then(|parent| forest.outcome_source(parent));
        let made_another =
            |told: &Node<'_>| forest.nodes(node.id).any(|it| it.facts.is_another_record_than(&told.facts));
        // A refusal that is passed on accounts for none of the tries before it.
        let is_accounted_for = !ending.did_not_run()
            && explains(told, ending)
            && guess.is_some_and(|parent| !forest.nodes(parent).chain(told).any(made_another));
        for candidate in sure_candidates(forest, node) {
            let Some(&at) = owners.get(&forest.root(candidate)) else { continue };
            // A try that is open stands for one that may have run, whichever line that is.
            let is_another_try = |written: &Node<'_>| node.cause().is_some() || made_another(written);
            let is_closed = forest.outcome_source(candidate).is_some_and(|told| told.succeeded() || told.did_not_run())
                || (node.level != Level::Call
                    && forest.nodes(candidate).any(|it| has_written(it) && is_another_try(it)));
            match tries > usize::from(is_accounted_for || (guess.is_some() && !is_closed)) {
                true => actions[at].add_possible(node.id),
                false => actions[at].ambiguous.push(node.id),
            }
        }
    }
}

/// Whether the ending that an outer line tells can be this node's.
pub(super) fn explains(told: Option<&Node<'_>>, node: &Node<'_>) -> bool {
    match &node.outcome {
        None => true,
        Some(own @ Outcome::Failed(_)) => told.is_some_and(|told| {
            // An error that gives no cause agrees with any failure, and so accounts for none.
            told.outcome.as_ref().is_some_and(|told| told.agrees_with(own))
                && !told.cause().is_some_and(Cause::is_vague)
                && is_passed_on_as(node, told.facts.status)
                && ends_with(node, told.last().time)
        }),
        Some(_) => !told.is_some_and(Node::did_not_run),
    }
}

/// The nodes with a sure place that this one could belong under. An ambiguous candidate stands for its own candidates.
fn sure_candidates(forest: &Forest<'_>, node: &Node<'_>) -> BTreeSet<NodeId> {
    let (mut sure, mut seen, mut waiting) =
        (BTreeSet::new(), BTreeSet::new(), Vec::from_iter(node.parent.candidates()));
    while let Some(id) = waiting.pop() {
        match forest.lineage(id).find(|outer| outer.parent.is_ambiguous()) {
            _ if !seen.insert(id) => {}
            Some(outer) => waiting.extend(outer.parent.candidates()),
            None => _ = sure.insert(id),
        }
    }
    sure
}

/// A write that names an action's reference or key may hang elsewhere, by an id, by time or by a guess.
pub(super) fn by_label(actions: &[Action], owners: &Owners, trees: Trees<'_, '_>) -> Vec<(ActionId, NodeId)> {
    let forest = trees.forest;
    let only_reads = |action: &Action| action.facts.tool.as_deref().is_some_and(|tool| !(trees.tools.may_write)(tool));
    // A write that was put under a read makes its tool look like one that writes.
    let is_named_a_read =
        |action: &Action| action.facts.tool.as_deref().is_some_and(|tool| trees.tools.vocabulary.reads_by_name(tool));
    let is_misplaced = |node: &&Node<'_>| match owners.get(&forest.root(node.id)) {
        _ if node.level != Level::Record && (node.facts.writes() != Some(true) || node.did_not_run()) => false,
        Some(&at) if !forest.lineage(node.id).any(|outer| outer.parent.is_ambiguous()) => {
            let is_guessed = actions[at].has_no_call && node.parent.strength() == Some(Strength::Time);
            node.facts.references_differ(&actions[at].facts)
                || (node.level == Level::Record && node.facts.keys_differ(&actions[at].facts))
                || is_guessed
                || ((only_reads(&actions[at]) || is_named_a_read(&actions[at])) && !node.facts.exported)
        }
        _ => node.level == Level::Record,
    };
    let mut misplaced: HashMap<&str, Vec<&Node<'_>>> = HashMap::default();
    for node in forest.all().filter(is_misplaced) {
        node.facts.labels().for_each(|label| misplaced.entry(label).or_default().push(node));
    }
    let mut found = Vec::new();
    for (at, action) in actions.iter().enumerate().filter(|(_, action)| !only_reads(action)) {
        let is_known = |write: &Node<'_>| {
            // An action's own record does not account for another one under its reference.
            let is_a_second = action.nodes(forest).any(|node| node.facts.is_another_record_than(&write.facts));
            let counted = if is_a_second { &action.possible } else { &action.ambiguous };
            let mut own = action.roots.iter().chain(counted).flat_map(|&root| forest.nodes(root));
            own.any(|node| node.id == write.id || node.facts.shares_receipt(&write.facts))
        };
        let writes = action.facts.labels().find_map(|label| misplaced.get(label)).into_iter().flatten();
        found.extend(writes.take(NEIGHBOURS).filter(|write| !is_known(write)).map(|write| (ActionId(at), write.id)));
    }
    found
}

/// Only its time put a line under a call, and its id ties it to requests that found none.
pub(super) fn by_shared_id(actions: &[Action], owners: &Owners, trees: Trees<'_, '_>) -> Vec<(ActionId, NodeId)> {
    let forest = trees.forest;
    let bare = actions.iter().filter(|action| action.has_no_call).flat_map(|action| &action.roots);
    let mut by_id: HashMap<&str, NodeId> = HashMap::default();
    for &root in bare.filter(|&&root| trees.tries_that_may_have_run(root) > 0) {
        by_id.extend(forest[root].facts.ids.iter().map(|id| (id.value.as_str(), root)));
    }
    let claim = |node: &Node<'_>| {
        let other = node.facts.ids.iter().find_map(|id| by_id.get(id.value.as_str()))?;
        Some((*owners.get(&forest.root(node.id))?, *other)).filter(|(at, _)| owners.get(other) != Some(at))
    };
    forest
        .all()
        .filter(|node| !by_id.is_empty() && node.parent.strength() == Some(Strength::Time))
        .filter_map(claim)
        .collect()
}

#[cfg(test)]
mod tests {
    use crate::correlate::examples::actions;

    #[test]
    fn a_record_that_fits_two_open_calls_proves_neither() {
        let logs = "agent.log
            00:00.0 calling tool create_booking day=4 call_id=c81f
            00:00.1 calling tool create_booking day=9 call_id=d92a
            00:30.0 tool create_booking timed out call_id=c81f
            00:30.1 tool create_booking timed out call_id=d92a
            supplier.log
            00:05.0 booking created booking_id=BK-7710";
        assert_eq!(actions(logs), ["create_booking unknown 1", "create_booking unknown 1"]);
    }

    #[test]
    fn a_lost_try_under_a_refusal_that_fits_two_calls_keeps_them_open() {
        let access = r#"10.0.0.5 - - [04/May/2026:10:00:05 +0000] "POST /v1/orders HTTP/1.1" 401 12 "-" "shop""#;
        let logs = format!(
            r#"server.log
            00:01.97 handling tool call tool=create_order sku=A-1 rpc_id=3
            00:04.99 handling tool call tool=create_order sku=B-2 rpc_id=4
            00:05.00 POST https://shop.example/v1/orders status=401 duration_ms=3024 rpc_id=3
            00:05.01 tool create_order failed status=401 rpc_id=3
            00:05.02 POST https://shop.example/v1/orders status=401 duration_ms=24 rpc_id=4
            00:05.03 tool create_order failed status=401 rpc_id=4
            access.log
            {access}
            {access}
            error.log
            2026/05/04 10:00:04 [error] 31#31: *2 upstream timed out (110: Connection timed out) while reading response header from upstream, client: 10.0.0.5, server: shop.example, request: "POST /v1/orders HTTP/1.1""#
        );
        assert!(actions(&logs).iter().all(|action| action.contains("unknown")), "{:?}", actions(&logs));
    }

    #[test]
    fn a_request_that_timed_out_keeps_open_each_call_that_may_have_sent_it() {
        let logs = "server.log
            00:00.0 handling tool call tool=create_order sku=A-1
            00:00.01 handling tool call tool=create_order sku=B-2
            00:00.02 sending POST https://shop.example/orders
            00:00.04 sending POST https://shop.example/orders
            00:00.06 POST https://shop.example/orders status=422 duration_ms=20
            00:00.07 tool create_order failed status=422 duration_ms=60
            00:04.02 POST https://shop.example/orders timed out duration_ms=4000
            00:04.2 sending POST https://shop.example/orders
            00:04.3 POST https://shop.example/orders status=201 duration_ms=100
            00:04.31 tool create_order succeeded order_id=PO-7711 duration_ms=4310";
        assert!(actions(logs)[0].starts_with("create_order maybe_duplicated"), "{:?}", actions(logs));
    }
}
