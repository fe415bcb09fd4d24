//! Actions go in with their sure tries, and come out with every other try that may be theirs.
//!
//! This is the one place where lost lines and missing ids become doubt. A try may be an action's if its parent is
//! ambiguous, if it says too little of itself to be told from that action's attempts, if it names its reference or key,
//! or if it has no call and was sent during one of that action's.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::action::{Action, ActionId};
use super::attempts::labels;
use super::trees::Trees;
use crate::base::time::{Moment, Span};
use crate::correlate::choose::differ;
use crate::correlate::nest::{ends_with, is_passed_on_as};
use crate::correlate::tree::{Forest, Level, Node, NodeId, Parent, Strength};
use crate::model::codes::Hop;
use crate::model::event::{Cause, Facts, Outcome, Request};
use crate::model::limits::{ECHO, LIKELY_SKEW, NEIGHBOURS, RETRY_WINDOW, TOLERATED_SKEW};

/// For each root, its action.
type Owners = HashMap<NodeId, ActionId>;

pub fn add(actions: &mut [Action], trees: Trees<'_, '_>) {
    let roots =
        actions.iter().enumerate().flat_map(|(at, action)| action.roots.iter().map(move |&root| (root, ActionId(at))));
    let owners: Owners = roots.collect();
    by_ambiguous_parent(actions, &owners, trees);
    let (like, labelled) = (by_likeness(actions, &owners, trees), by_label(actions, &owners, trees.forest));
    let (timed, overlapping) = (by_time(actions, &owners, trees), by_overlap(actions, &owners, trees));
    for (at, tree) in
        [like, labelled, timed, overlapping, by_other_id(&owners, trees), by_late_record(actions, trees)].concat()
    {
        actions[at].add_possible(tree);
    }
    for trees in actions.iter_mut().flat_map(|action| [&mut action.ambiguous, &mut action.possible]) {
        trees.sort_unstable();
        trees.dedup();
    }
}

fn by_ambiguous_parent(actions: &mut [Action], owners: &Owners, trees: Trees<'_, '_>) {
    let forest = trees.forest;
    for node in forest.all().filter(|node| node.parent.is_ambiguous()) {
        let (tries, guess) = (trees.tries_that_may_have_run(node.id), node.parent.node());
        let is_accounted_for = guess.is_some_and(|parent| explains(forest.outcome_source(parent), node));
        for candidate in sure_candidates(forest, node) {
            let Some(&at) = owners.get(&forest.root(candidate)) else { continue };
            // A try that is open stands for one that may have run, whichever line that is.
            let is_closed = forest.outcome_source(candidate).is_some_and(|told| told.succeeded() || told.did_not_run());
            match tries > usize::from(is_accounted_for || (guess.is_some() && !is_closed)) {
                true => actions[at].add_possible(node.id),
                false => actions[at].ambiguous.push(node.id),
            }
        }
    }
}

/// Whether the ending that an outer line tells can be this node's.
fn explains(told: Option<&Node<'_>>, node: &Node<'_>) -> bool {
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

/// A vague write and a like one near it may be one action. Whichever may have run keeps the other open.
fn by_likeness(actions: &[Action], owners: &Owners, trees: Trees<'_, '_>) -> Vec<(ActionId, NodeId)> {
    let forest = trees.forest;
    let writes = actions.iter().filter(|action| !trees.reads(&action.facts));
    let vague: Vec<NodeId> = writes.flat_map(|action| vague_roots(action, trees)).collect();
    // Under its tool, and under no tool for those that name none.
    let mut by_tool: HashMap<Option<&str>, Vec<&Node<'_>>> = HashMap::default();
    for root in forest.all().filter(|node| !vague.is_empty() && node.parent.node().is_none()) {
        let tool = owners.get(&root.id).and_then(|&at| actions[at].facts.tool.as_deref());
        tool.map(Some).into_iter().chain([None]).for_each(|tool| by_tool.entry(tool).or_default().push(root));
    }
    by_tool.values_mut().for_each(|roots| roots.sort_by_key(|root| began(root)));
    let mut found = Vec::new();
    for root in vague.into_iter().map(|id| &forest[id]) {
        let own = own_facts(root, &actions[owners[&root.id]]);
        let around = |tool: Option<&str>| {
            let like = by_tool.get(&tool).map_or(&[][..], Vec::as_slice);
            let here = like.partition_point(|other| began(other) < began(root));
            like[here.saturating_sub(NEIGHBOURS)..like.len().min(here + NEIGHBOURS)].to_vec()
        };
        // A write that no call accounts for may be this call's too.
        let is_orphan = |other: &&Node<'_>| {
            let has_no_call = owners.get(&other.id).is_some_and(|&at| actions[at].facts.tool.is_none());
            own.tool.is_some() && has_no_call && !other.facts.exported && other.facts.writes() != Some(false)
        };
        let like = around(own.tool.as_deref()).into_iter().chain(around(None).into_iter().filter(is_orphan));
        let near = like.filter(|other| {
            owners.get(&other.id) != owners.get(&root.id) && may_be_one_action(root, &own, other, trees)
        });
        let may_have_run = |root: &Node<'_>| trees.tries_that_may_have_run(root.id) > 0;
        let is_open = may_have_run(root) || (root.start.is_none() && is_slow_refusal(root));
        if is_open {
            found.extend(near.clone().filter_map(|other| Some((*owners.get(&other.id)?, root.id))));
        }
        // One that is open itself needs no further doubt.
        if !is_open || forest.nodes(root.id).any(Node::succeeded) {
            found.extend(near.filter(|other| may_have_run(other)).take(1).map(|other| (owners[&root.id], other.id)));
        }
    }
    found
}

/// Those of an action's writes that do not say what they were for, or how they ended.
fn vague_roots(action: &Action, trees: Trees<'_, '_>) -> Vec<NodeId> {
    let forest = trees.forest;
    let roots = || action.roots.iter().map(|&root| &forest[root]);
    let is_nameless =
        action.facts.tool.is_none() || !(action.facts.states_intent() || roots().any(|it| it.start.is_some()));
    let is_refused = || roots().all(|root| trees.tries_that_may_have_run(root.id) == 0);
    let is_untraceable = action.is_bare && labels(&action.facts).next().is_none();
    if is_untraceable || (is_nameless && is_refused()) || roots().all(|root| trees.is_unconfirmed(root.id)) {
        return action.roots.clone();
    }
    // The stray fields of an end line pass for arguments, and tie it to no call that shows its own.
    let states_intent = |node: &Node<'_>| {
        let started = || roots().take(NEIGHBOURS).filter(|root| root.start.is_some());
        let is_tied = || started().next().is_none() || started().any(|root| root.facts.arguments_match(&node.facts));
        node.facts.states_intent() && (node.start.is_some() || node.facts.our_ref.is_some() || is_tied())
    };
    let failed_with_no_start = |call: &&Node<'_>| {
        let is_its_own = |node: &&Node<'_>| node.level <= Level::Request || node.facts.shares_id(&call.facts);
        let is_labelled =
            |other: &Node<'_>| other.id != call.id && other.facts.shares_reference_or_key(&forest.identity(call.id));
        (call.level, call.start.is_some(), call.facts.tool.is_some()) == (Level::Call, false, true)
            && !call.succeeded()
            && (!call.did_not_run() || is_slow_refusal(call))
            && !forest.nodes(call.id).filter(is_its_own).any(states_intent)
            && !roots().take(NEIGHBOURS).any(is_labelled)
    };
    roots().filter(failed_with_no_start).map(|call| call.id).collect()
}

/// What a vague root says of itself. A call's action may have taken it in by time alone.
fn own_facts(root: &Node<'_>, action: &Action) -> Facts {
    let facts = if root.level == Level::Call && (!root.did_not_run() || is_slow_refusal(root)) {
        &root.facts
    } else {
        &action.facts
    };
    // A supplier knows nothing of tools, so a word of its own that looks like one names none.
    let tool = facts.tool.clone().filter(|_| root.writer.hop != Hop::Supplier || facts.states_intent());
    Facts { tool, ..facts.clone() }
}

fn may_be_one_action(vague: &Node<'_>, own: &Facts, other: &Node<'_>, trees: Trees<'_, '_>) -> bool {
    let follows = |later: &Node<'_>, earlier: &Node<'_>| {
        // With no line in common, two logs' clocks may be far apart unnoticed.
        let skew = if later.writer.id == earlier.writer.id { ECHO } else { LIKELY_SKEW };
        let gaps = began(later).zip(began(earlier)).zip(earlier.last().moment());
        gaps.is_none_or(|((later, began), ended)| later >= began - skew && later - ended <= RETRY_WINDOW)
    };
    // A success needs no retry, but a request with no call may be any further try.
    let may_be_retried = other.cause().is_some() || trees.failed(other.id) || own.tool.is_none();
    let is_retry = (follows(other, vague) && (trees.failed(vague.id) || trees.failed(other.id)))
        || (follows(vague, other) && may_be_retried && (trees.failed(vague.id) || trees.failed(other.id)));
    let fits = || {
        let theirs = trees.forest.identity(other.id);
        // A record is put under a request by time alone, so that request's path says little about it.
        let may_go_there = |node: &Node<'_>| {
            node.level == Level::Record || (node.facts.request.is_some() && !own.requests_differ(&node.facts))
        };
        own.fits_intent(&theirs) && (!own.requests_differ(&theirs) || trees.forest.nodes(other.id).any(may_go_there))
    };
    is_retry && fits()
}

/// A write that found no call, and that may have run, keeps open each like call during which it could have been sent.
fn by_time(actions: &[Action], owners: &Owners, trees: Trees<'_, '_>) -> Vec<(ActionId, NodeId)> {
    let forest = trees.forest;
    let is_stray = |node: &&Node<'_>| {
        node.parent == Parent::None
            && !owners.contains_key(&node.id)
            && (node.facts.writes() == Some(true) || (node.level == Level::Record && !node.facts.exported))
            && trees.tries_that_may_have_run(node.id) > 0
    };
    let strays: Vec<&Node<'_>> = forest.all().filter(is_stray).collect();
    let writes = actions.iter().filter(|action| !strays.is_empty() && !trees.reads(&action.facts));
    let mut calls: Vec<&Node<'_>> = writes.flat_map(|action| &action.roots).map(|&root| &forest[root]).collect();
    calls.sort_by_key(|call| began(call));
    let mut found = Vec::new();
    for stray in strays {
        let here = calls.partition_point(|call| began(call) <= began(stray));
        let near = &calls[here.saturating_sub(NEIGHBOURS)..calls.len().min(here + NEIGHBOURS)];
        let senders = near.iter().filter(|call| may_have_sent(call, stray, trees));
        found.extend(senders.map(|call| (owners[&call.id], stray.id)));
    }
    found
}

fn may_have_sent(call: &Node<'_>, stray: &Node<'_>, trees: Trees<'_, '_>) -> bool {
    let nodes = || trees.forest.nodes(call.id);
    let is_skewed = stray.writer.is_skewed || nodes().any(|node| node.writer.is_skewed);
    let skew = if is_skewed { LIKELY_SKEW } else { TOLERATED_SKEW };
    let times = began(stray).zip(began(call)).zip(nodes().filter_map(|node| node.last().moment()).max());
    // A record from after the call's end may as well come from a retry, which has an id of its own.
    let is_its_late_record = |node: &Node<'_>| {
        node.level == Level::Record
            && !node.facts.shares_id(&call.facts)
            && node.first().since(call.last()) > Some(TOLERATED_SKEW)
            && node.first().moment().zip(began(stray)).is_some_and(|(made, sent)| (made - sent).abs() <= skew)
    };
    let is_like = || {
        let (asked, endpoint) =
            (trees.forest.identity(call.id), stray.facts.request.as_ref().and_then(Request::endpoint));
        let makes_it =
            asked.tool.as_ref().zip(endpoint).and_then(|(tool, made)| trees.tools.vocabulary.makes(tool, &made));
        let goes_there = |node: &Node<'_>| node.facts.request.is_some() && !node.facts.requests_differ(&stray.facts);
        asked.fits_intent(&stray.facts)
            && (!asked.ids_differ(&stray.facts) || nodes().any(is_its_late_record))
            && (makes_it == Some(true) || nodes().any(goes_there))
    };
    // A record like the one that a failed call asked for may be that of a retry which no line shows.
    let is_its_retry = |record: &Node<'_>| {
        let asked = trees.forest.identity(call.id);
        let is_like = |made: &Node<'_>| made.level == Level::Record && record.facts.arguments_match(&made.facts);
        record.level == Level::Record
            && record.facts.fits_intent(&asked)
            && (record.facts.arguments_match(&asked) || nodes().any(is_like))
    };
    times.is_some_and(|((sent, from), until)| {
        let is_soon_after = (from - skew..=until + RETRY_WINDOW).contains(&sent) && !call.succeeded();
        (is_soon_after && trees.forest.nodes(stray.id).any(is_its_retry))
            || ((from - skew..=until + skew).contains(&sent) && stray.level != Level::Record && is_like())
    })
}

/// Where one log has lost a call's start or its end, the next log's call may be another: if the two have different
/// ids, or began seconds apart.
fn by_other_id(owners: &Owners, trees: Trees<'_, '_>) -> Vec<(ActionId, NodeId)> {
    let forest = trees.forest;
    let link = |inner: &Node<'_>| {
        let outer = &forest[inner.parent.node()?];
        let has_another_id = outer.facts.ids_differ(&inner.facts) || differ(&outer.facts.rpc_id, &inner.facts.rpc_id);
        let delay =
            began(inner).zip(began(outer)).filter(|_| inner.began().is_some()).map(|(inner, outer)| inner - outer);
        let began_apart = delay > Some(TOLERATED_SKEW) && inner.parent.strength() < Some(Strength::Id);
        let is_spliced = (outer.start.is_none() && inner.outcome.is_none() && has_another_id)
            || (outer.end.is_none() && began_apart);
        let at = *owners.get(&forest.root(inner.id))?;
        (is_spliced && trees.tries_that_may_have_run(inner.id) > 0).then_some((at, inner.id))
    };
    forest.all().filter(|node| node.level == Level::Call).filter_map(link).collect()
}

/// A success whose start is lost may be the second dispatch of a call beside it, whose arguments its answer repeats.
fn by_overlap(actions: &[Action], owners: &Owners, trees: Trees<'_, '_>) -> Vec<(ActionId, NodeId)> {
    let writes = actions.iter().filter(|action| !trees.reads(&action.facts));
    let mut calls: Vec<&Node<'_>> = writes.flat_map(|action| &action.roots).map(|&root| &trees.forest[root]).collect();
    calls.sort_by_key(|call| began(call));
    let mut found = Vec::new();
    for (at, call) in calls.iter().enumerate().filter(|(_, call)| call.start.is_none()) {
        let Some(echo) = call.facts.echo().filter(|_| actions[owners[&call.id]].facts.arguments.is_empty()) else {
            continue;
        };
        let is_twin = |other: &&&Node<'_>| {
            owners[&other.id] != owners[&call.id]
                && other.overlaps(call)
                && call.overlaps(other)
                && other.facts.arguments_match(echo)
                && other.facts.fits_intent(&call.facts)
                && other.facts.fits_intent(echo)
        };
        for twin in calls[at.saturating_sub(NEIGHBOURS)..calls.len().min(at + NEIGHBOURS)].iter().filter(is_twin) {
            found.extend([(owners[&call.id], twin.id), (owners[&twin.id], call.id)]);
        }
    }
    found
}

/// A record that was made during a refused call, and was given to an earlier one, may come from a try before that refusal.
fn by_late_record(actions: &[Action], trees: Trees<'_, '_>) -> Vec<(ActionId, NodeId)> {
    let forest = trees.forest;
    let link = |(at, action): (usize, &Action)| {
        let is_during = |record: &Node<'_>, call: &Node<'_>| {
            let is_within = record.first().since(call.first()) > Some(Span::ZERO)
                && call.last().since(record.first()) > Some(Span::ZERO);
            is_within && call.did_not_run() && forest.root(record.id) != call.id
        };
        let is_late = |node: &&Node<'_>| {
            node.level == Level::Record
                && !node.facts.exported
                && node.parent.strength().is_some_and(|strength| strength < Strength::Id)
                && !forest.lineage(node.id).skip(1).any(Node::succeeded)
                && action.roots.iter().rev().take(NEIGHBOURS).any(|&root| is_during(node, &forest[root]))
        };
        Some((ActionId(at), action.nodes(forest).find(is_late)?.id))
    };
    actions.iter().enumerate().filter(|(_, action)| action.roots.len() > 1).filter_map(link).collect()
}

/// A refusal comes at once, so a call that took seconds over one may have tried before.
fn is_slow_refusal(call: &Node<'_>) -> bool {
    call.did_not_run() && call.children.is_empty() && call.took() > Some(TOLERATED_SKEW)
}

fn began(root: &Node<'_>) -> Option<Moment> {
    root.earliest().map(|time| time.at)
}

/// A write that names an action's reference or key may hang elsewhere, by an id, by time or by a guess.
fn by_label(actions: &[Action], owners: &Owners, forest: &Forest<'_>) -> Vec<(ActionId, NodeId)> {
    let is_misplaced = |node: &&Node<'_>| match owners.get(&forest.root(node.id)) {
        _ if node.level != Level::Record && (node.facts.writes() != Some(true) || node.did_not_run()) => false,
        Some(&at) if !forest.lineage(node.id).any(|outer| outer.parent.is_ambiguous()) => {
            node.facts.references_differ(&actions[at].facts)
        }
        _ => node.level == Level::Record,
    };
    let labelled =
        forest.all().filter(is_misplaced).flat_map(|node| labels(&node.facts).map(move |label| (label, node)));
    let misplaced: HashMap<&str, &Node<'_>> = labelled.collect();
    let link = |(at, action): (usize, &Action)| {
        let write = labels(&action.facts).find_map(|label| misplaced.get(label))?;
        let mut own = action.roots.iter().chain(&action.ambiguous).flat_map(|&root| forest.nodes(root));
        let is_known = own.any(|node| node.id == write.id || node.facts.shares_receipt(&write.facts));
        (!is_known).then_some((ActionId(at), write.id))
    };
    actions.iter().enumerate().filter_map(link).collect()
}

#[cfg(test)]
mod tests {
    use crate::correlate::examples::actions;

    #[test]
    fn a_failure_whose_start_is_lost_keeps_each_like_call_after_it_open() {
        let logs = "agent.log
            00:00.0 tool book_van timed out call_id=b70e
            00:02.0 calling tool book_van day=4 call_id=c81f
            00:03.0 tool book_van succeeded call_id=c81f booking_id=BK-7710
            00:04.0 calling tool book_van day=9 call_id=d92a
            00:05.0 tool book_van succeeded call_id=d92a booking_id=BK-7711";
        assert_eq!(actions(logs), ["book_van maybe_duplicated 2 BK-7710", "book_van maybe_duplicated 2 BK-7711"]);
    }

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
    fn an_unconfirmed_write_is_an_attempt_of_the_failed_action_that_it_fits() {
        let logs = "agent.log
            00:00.0 calling tool book_van day=4 call_id=b70e
            00:00.5 tool book_van ended call_id=b70e
            00:02.0 calling tool book_van day=4 call_id=c81f
            00:02.5 tool book_van ended call_id=c81f
            00:04.0 calling tool book_van day=4 call_id=d92a
            00:34.0 tool book_van timed out call_id=d92a";
        assert!(actions(logs).contains(&"book_van unknown 3".to_owned()), "{:?}", actions(logs));
    }

    #[test]
    fn the_stray_fields_of_a_failure_do_not_say_whose_it_is() {
        let logs = "agent.log
            00:00.0 tool book_van timed out call_id=b70e grund=abgebrochen
            00:02.0 calling tool book_van day=4 call_id=c81f
            00:03.0 tool book_van succeeded call_id=c81f booking_id=BK-7710
            00:04.0 calling tool book_van day=9 call_id=d92a
            00:05.0 tool book_van succeeded call_id=d92a booking_id=BK-7711";
        assert_eq!(actions(logs), ["book_van maybe_duplicated 2 BK-7710", "book_van maybe_duplicated 2 BK-7711"]);
    }

    #[test]
    fn a_write_that_found_no_call_keeps_a_like_call_open_if_the_clock_is_off() {
        let with_stray = |path: &str| {
            actions(&format!(
                "agent.log
                01:00.0 calling tool create_order sku=A-1 request_id=c81f
                01:01.0 tool create_order succeeded order_id=PO-7711 request_id=c81f
                supplier.log
                00:20.0 POST {path} status=504
                00:40.0 POST /v1/orders status=201 request_id=c81f"
            ))
        };
        assert_eq!(with_stray("/v1/orders"), ["create_order maybe_duplicated 2 PO-7711"]);
        assert_eq!(with_stray("/v1/refunds"), ["create_order executed 1 PO-7711"]);
    }

    #[test]
    fn a_start_and_an_end_under_different_ids_may_be_two_calls() {
        let served_as = |id: &str| {
            actions(&format!(
                "agent.log
                00:00.4 tool book_van succeeded booking_id=BK-7710 duration_ms=400 request_id=c81f
                server.log
                00:00.1 handling tool call tool=book_van day=4 request_id={id}"
            ))
        };
        assert_eq!(served_as("c81f"), ["book_van executed 1 BK-7710"]);
        assert_eq!(served_as("d92a"), ["book_van maybe_duplicated 2 BK-7710"]);
    }

    #[test]
    fn a_call_that_is_served_long_after_the_clients_log_stops_may_be_its_retry() {
        let served_at = |second: &str| {
            actions(&format!(
                "agent.log
                00:00.0 calling tool book_van our_ref=V-204
                server.log
                00:{second}.1 handling tool call tool=book_van our_ref=V-204
                00:{second}.4 tool book_van succeeded booking_id=BK-7710 our_ref=V-204"
            ))
        };
        assert_eq!(served_at("00"), ["book_van executed 1 BK-7710"]);
        assert_eq!(served_at("40"), ["book_van maybe_duplicated 2 BK-7710"]);
    }

    #[test]
    fn a_like_record_under_another_id_keeps_a_refused_call_open() {
        let with_record = |sku: &str| {
            actions(&format!(
                "server.log
                00:00.0 handling tool call tool=create_order sku=A-1 request_id=c81f
                00:00.1 tool create_order failed status=422 request_id=c81f
                supplier.log
                00:00.05 POST /v1/orders status=422 request_id=c81f
                00:00.7 order created order_id=PO-7711 sku={sku} request_id=d92a"
            ))
        };
        assert_eq!(with_record("A-1"), ["create_order unknown 2"]);
        assert_eq!(with_record("B-2"), ["create_order not_executed 1"]);
    }

    #[test]
    fn a_slow_refusal_whose_start_is_lost_keeps_each_like_call_after_it_open() {
        let logs = "agent.log
            00:04.0 tool book_van failed status=422 duration_ms=4000 call_id=b70e
            00:05.0 calling tool book_van day=4 call_id=c81f
            00:06.0 tool book_van succeeded call_id=c81f booking_id=BK-7710
            00:07.0 calling tool book_van day=9 call_id=d92a
            00:08.0 tool book_van succeeded call_id=d92a booking_id=BK-7711";
        assert_eq!(actions(logs), ["book_van maybe_duplicated 2 BK-7710", "book_van maybe_duplicated 2 BK-7711"]);
    }
}
