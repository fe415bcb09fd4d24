//! The tries that an action may own because they say too little of themselves to be told from its attempts.

use foldhash::HashMap;

use crate::correlate::choose::differ;
use crate::correlate::group::action::{Action, ActionId, Owners};
use crate::correlate::group::trees::Trees;
use crate::correlate::tree::{Level, Node, NodeId};
use crate::model::codes::Hop;
use crate::model::event::{Cause, Facts, Request};
use crate::model::limits::{AT_ONCE, ECHO, LIKELY_SKEW, NEIGHBOURS, RETRY_WINDOW, TOLERATED_SKEW};

/// A vague write and a like one near it may be one action. Whichever may have run keeps the other open.
/// `apart` are the nodes that may not belong where they hang.
pub(super) fn by_likeness(
    actions: &[Action],
    owners: &Owners,
    apart: &[(ActionId, NodeId)],
    trees: Trees<'_, '_>,
) -> Vec<(ActionId, NodeId)> {
    let forest = trees.forest;
    let writes = actions.iter().filter(|action| !trees.reads(&action.facts));
    let is_nameless_call = |&id: &NodeId| {
        let call = &forest[id];
        call.level == Level::Call
            && call.start.is_none()
            && call.parent.node().is_some()
            && !call.succeeded()
            && !forest.identity(id).states_intent()
    };
    let nameless = apart.iter().map(|&(_, id)| id).filter(is_nameless_call);
    let vague: Vec<NodeId> = writes.flat_map(|action| vague_roots(action, trees)).chain(nameless).collect();
    // Under its tool, and under no tool for those that name none.
    let mut by_tool: HashMap<Option<&str>, Vec<&Node<'_>>> = HashMap::default();
    for root in forest.all().filter(|node| !vague.is_empty() && node.parent.node().is_none()) {
        let tool = owners.get(&root.id).and_then(|&at| actions[at].facts.tool.as_deref());
        tool.map(Some).into_iter().chain([None]).for_each(|tool| by_tool.entry(tool).or_default().push(root));
    }
    by_tool.values_mut().for_each(|roots| roots.sort_by_key(|root| root.moment()));
    let mut found = Vec::new();
    for root in vague.into_iter().map(|id| &forest[id]) {
        let owner = owners[&forest.root(root.id)];
        let own = own_facts(root, &actions[owner], trees);
        let around = |tool: Option<&str>| {
            let like = by_tool.get(&tool).map_or(&[][..], Vec::as_slice);
            let here = like.partition_point(|other| other.moment() < root.moment());
            like[here.saturating_sub(NEIGHBOURS)..like.len().min(here + NEIGHBOURS)].to_vec()
        };
        // A write that no call accounts for may be this call's too.
        let is_orphan = |other: &&Node<'_>| {
            let has_no_call = owners.get(&other.id).is_some_and(|&at| actions[at].facts.tool.is_none());
            own.tool.is_some() && has_no_call && !other.facts.exported && other.facts.writes() != Some(false)
        };
        let like = around(own.tool.as_deref()).into_iter().chain(around(None).into_iter().filter(is_orphan));
        let near =
            like.filter(|other| owners.get(&other.id) != Some(&owner) && may_be_one_action(root, &own, other, trees));
        let may_have_run = |root: &Node<'_>| trees.tries_that_may_have_run(root.id) > 0;
        let is_open = may_have_run(root) || (root.start.is_none() && may_have_done_more(root, trees));
        if is_open {
            found.extend(near.clone().filter_map(|other| Some((*owners.get(&other.id)?, root.id))));
        }
        // One that is open itself needs no further doubt, unless its key could make a repeat pass for safe.
        if !is_open || forest.nodes(root.id).any(|node| node.succeeded() || node.facts.key.value().is_some()) {
            found.extend(near.filter(|other| may_have_run(other)).take(1).map(|other| (owner, other.id)));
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
    let is_untraceable = action.has_no_call && action.facts.labels().next().is_none();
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
        let is_its_own = |node: &&Node<'_>| {
            let began_apart = node.level == Level::Call
                && node.began().zip(call.began()).is_some_and(|(one, other)| (one.at - other.at).abs() > AT_ONCE);
            (node.level <= Level::Request && !began_apart && !differ(&node.facts.rpc_id, &call.facts.rpc_id))
                || node.facts.shares_id(&call.facts)
        };
        let is_labelled =
            |other: &Node<'_>| other.id != call.id && other.facts.shares_reference_or_key(&forest.identity(call.id));
        (call.level, call.start.is_some(), call.facts.tool.is_some()) == (Level::Call, false, true)
            && !call.succeeded()
            && (!call.did_not_run() || may_have_done_more(call, trees))
            && !forest.nodes(call.id).filter(is_its_own).any(states_intent)
            && !roots().take(NEIGHBOURS).any(is_labelled)
    };
    roots().filter(failed_with_no_start).map(|call| call.id).collect()
}

/// What a vague root says of itself. A call's action may have taken it in by time alone.
fn own_facts(root: &Node<'_>, action: &Action, trees: Trees<'_, '_>) -> Facts {
    let facts = if root.level == Level::Call && (!root.did_not_run() || may_have_done_more(root, trees)) {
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
        let gaps = later.moment().zip(earlier.moment()).zip(earlier.last().moment());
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
        let nodes = || trees.forest.nodes(other.id);
        let is_stray_record =
            |node: &Node<'_>| node.level == Level::Record && other.level != Level::Call && own.fits_intent(&node.facts);
        // One tool's calls may each fail at another of its steps.
        let are_calls = (vague.level, other.level) == (Level::Call, Level::Call) && own.tool.is_some();
        (own.fits_intent(&theirs) && (are_calls || !own.requests_differ(&theirs) || nodes().any(may_go_there)))
            || nodes().any(is_stray_record)
    };
    is_retry && fits()
}

/// Its refusal may not be all that it did: it took seconds, or the call has lost its start and names no request for
/// the record that its tool makes.
fn may_have_done_more(call: &Node<'_>, trees: Trees<'_, '_>) -> bool {
    let is_slow = call.took() > Some(TOLERATED_SKEW);
    let named = call.facts.tool.as_deref().zip(call.facts.request.as_ref().and_then(Request::endpoint));
    let is_the_write = named.is_some_and(|(tool, made)| trees.tools.vocabulary.makes(tool, &made) == Some(true));
    let is_whole = is_the_write || call.cause().is_some_and(Cause::stopped_before_handler);
    let is_unproven = !is_whole && call.start.is_none() && call.writer.starts_calls;
    if call.did_not_run() { call.children.is_empty() && (is_slow || is_unproven) } else { is_slow }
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
    fn so_does_one_that_only_a_reused_json_rpc_id_ties_to_an_earlier_call() {
        let logs = "agent.log
            00:02.0 calling tool create_order sku=A-1 rpc_id=2
            server.log
            00:25.9 tool create_order cancelled duration_ms=10000 rpc_id=2
            00:26.4 handling tool call tool=create_order sku=B-2 rpc_id=3
            00:26.5 POST https://shop.example/orders status=422 rpc_id=3
            00:26.6 tool create_order failed status=422 rpc_id=3";
        assert!(actions(logs).iter().all(|action| action.starts_with("create_order unknown")), "{:?}", actions(logs));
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
