//! Nesting gives each line its best place, even where the right one is lost. Here every such link is held to what a
//! single try looks like. Where a check fails, the two nodes may be two tries.

use crate::correlate::group::action::{Action, ActionId, Owners};
use crate::correlate::group::trees::Trees;
use crate::correlate::tree::{Forest, Level, Node, NodeId, Strength};
use crate::model::event::Outcome;
use crate::model::limits::{NEIGHBOURS, TOLERATED_SKEW};

/// A node, and the one that it was put under.
struct Nested<'n, 'a> {
    inner: &'n Node<'a>,
    outer: &'n Node<'a>,
    strength: Strength,
    action: &'n Action,
    forest: &'n Forest<'a>,
}

const CHECKS: [fn(&Nested<'_, '_>) -> bool; 5] =
    [halves_of_two_calls, served_too_late, failure_never_came_back, another_calls_receipt, another_partys_record];

pub(super) fn by_failed_check(actions: &[Action], owners: &Owners, trees: Trees<'_, '_>) -> Vec<(ActionId, NodeId)> {
    let forest = trees.forest;
    let doubt = |inner: &Node<'_>| {
        let (strength, outer) = (inner.parent.strength()?, &forest[inner.parent.node()?]);
        let at = *owners.get(&forest.root(inner.id))?;
        let nested = Nested { inner, outer, strength, action: &actions[at], forest };
        let fails = !inner.is_implied && CHECKS.iter().any(|check| check(&nested));
        // Of the two tries, the further one is whichever may have run.
        let further = || if trees.tries_that_may_have_run(inner.id) > 0 { inner } else { outer };
        fails.then(further).filter(|further| !further.did_not_run()).map(|further| (at, further.id))
    };
    forest.all().filter_map(doubt).collect()
}

impl Nested<'_, '_> {
    /// The node that tells how the outer one ended.
    fn told(&self) -> Option<&Node<'_>> {
        self.forest.outcome_source(self.outer.id)
    }
}

/// One log has lost a call's start and the other a call's end, and what is left has different ids.
fn halves_of_two_calls(&Nested { inner, outer, .. }: &Nested<'_, '_>) -> bool {
    inner.level == Level::Call
        && outer.start.is_none()
        && inner.outcome.is_none()
        && outer.facts.names_another_call_than(&inner.facts)
}

/// No id ties the two, the caller never heard this call's answer, and it began when a retry could have.
fn served_too_late(&Nested { inner, outer, strength, .. }: &Nested<'_, '_>) -> bool {
    let was_heard = outer.facts.shares_receipt(&inner.facts) || (outer.succeeded() && inner.succeeded());
    let delay = inner.began().zip(outer.last().time).map(|(began, last_seen)| began.at - last_seen.at);
    // A shifted clock hides the delay, since the shift was chosen to make the two fit.
    let is_hidden = outer.end.is_none() && inner.writer.is_skewed && inner.did_not_run();
    inner.level == Level::Call && strength < Strength::Id && !was_heard && (delay > Some(TOLERATED_SKEW) || is_hidden)
}

/// An error status travels back at once. A request that did not end with it was sent again.
fn failure_never_came_back(nested @ &Nested { inner, outer, forest, .. }: &Nested<'_, '_>) -> bool {
    let ended_otherwise = |told: &Node<'_>| match (told.cause(), told.last().since(inner.last())) {
        (Some(cause), Some(wait)) if cause.gave_up() => wait > -TOLERATED_SKEW,
        (Some(_), Some(wait)) => wait > TOLERATED_SKEW && told.facts.status.is_none(),
        _ => false,
    };
    let would_close = || inner.did_not_run() || forest.nodes(outer.id).any(Node::succeeded);
    inner.facts.status.is_some()
        && inner.cause().is_some_and(|cause| !cause.gave_up())
        && nested.told().is_some_and(|told| told.level == Level::Answer && ended_otherwise(told))
        && would_close()
}

/// It gives the receipt with which another call was answered, and that call had begun by then, or had a new key.
fn another_calls_receipt(nested @ &Nested { inner, strength, action, forest, .. }: &Nested<'_, '_>) -> bool {
    let own = forest.root(inner.id);
    let may_have_made_it = |call: &Node<'_>| {
        call.id != own
            && call.outcome == Some(Outcome::Succeeded)
            && call.facts.shares_receipt(&inner.facts)
            && (inner.last().follows(call.first()) == Some(true) || call.facts.keys_differ(&forest[own].facts))
            && !forest.nodes(call.id).any(|node| (node.writer.id, node.level) == (inner.writer.id, inner.level))
    };
    strength < Strength::Id
        && inner.succeeded()
        && !nested.told().is_some_and(Node::succeeded)
        && action.roots.iter().rev().take(NEIGHBOURS).any(|&root| may_have_made_it(&forest[root]))
}

/// Only their time puts two parties' records under one request.
fn another_partys_record(&Nested { inner, outer, strength, forest, .. }: &Nested<'_, '_>) -> bool {
    let mut siblings = outer.children.iter().take(NEIGHBOURS).map(|&id| &forest[id].facts);
    inner.level == Level::Record && strength == Strength::Time && siblings.any(|it| it.parties_differ(&inner.facts))
}

#[cfg(test)]
mod tests {
    use crate::correlate::examples::actions;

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
    fn a_call_that_is_served_after_its_callers_last_line_may_be_its_retry() {
        for ending in ["", "00:20.0 tool book_van timed out our_ref=V-204"] {
            let served_at = |second: &str| {
                actions(&format!(
                    "agent.log
                    00:00.0 calling tool book_van our_ref=V-204
                    {ending}
                    server.log
                    00:{second}.1 handling tool call tool=book_van our_ref=V-204
                    00:{second}.4 tool book_van succeeded booking_id=BK-7710 our_ref=V-204"
                ))
            };
            assert_eq!(served_at("00"), ["book_van executed 1 BK-7710"]);
            assert_eq!(served_at("40"), ["book_van maybe_duplicated 2 BK-7710"]);
        }
    }

    #[test]
    fn a_refusal_does_not_explain_a_request_that_timed_out_seconds_later() {
        let logs = "server.log
            00:00.0 handling tool call tool=create_order request_id=c81f
            00:00.1 sending POST https://shop.example/orders request_id=c81f
            00:04.4 POST https://shop.example/orders timed out duration_ms=4300 request_id=c81f
            00:04.5 tool create_order timed out request_id=c81f
            supplier.log
            00:00.2 POST /orders status=429 request_id=c81f";
        assert!(actions(logs)[0].starts_with("create_order unknown"), "{:?}", actions(logs));
    }

    #[test]
    fn a_record_from_after_the_retry_began_does_not_settle_the_first_attempt() {
        let logs = "agent.log
            00:00.0 calling tool create_order our_ref=REQ-881 call_id=c81f
            00:10.0 tool create_order timed out call_id=c81f
            01:00.0 calling tool create_order our_ref=REQ-881 call_id=d92a
            01:00.3 tool create_order succeeded order_id=PO-7711 call_id=d92a
            export.csv
            order_id,our_ref,created_at
            PO-7711,REQ-881,2026-05-04T10:01:07Z";
        assert!(actions(logs)[0].starts_with("create_order maybe_duplicated"), "{:?}", actions(logs));
    }

    #[test]
    fn two_users_records_are_not_the_parts_of_one_write() {
        let logs = "server.log
            00:00.0 handling tool call tool=create_order
            00:04.0 tool create_order timed out
            supplier.log
            00:00.2 order created order_id=PO-7710 user_id=u_5101
            00:00.3 order created order_id=PO-7711 user_id=u_5138";
        assert!(actions(logs)[0].starts_with("create_order maybe_duplicated"), "{:?}", actions(logs));
    }
}
