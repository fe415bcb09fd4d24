//! Nesting gives each line its best place, even where the right one is lost. Here every such link is held to what a
//! single try looks like. Where a check fails, the two nodes may be two tries.

use foldhash::HashMap;

use crate::base::time::Span;
use crate::correlate::choose::differ;
use crate::correlate::group::action::{Action, ActionId, Owners};
use crate::correlate::group::trees::Trees;
use crate::correlate::timeline::WriterId;
use crate::correlate::tree::{Forest, Level, Node, NodeId, Strength};
use crate::model::event::{Key, Outcome};
use crate::model::limits::{AT_ONCE, NEIGHBOURS, PROMPT, SAME_INSTANT, SLACK, TOLERATED_SKEW};

/// A node, and the one that it was put under.
struct Nested<'n, 'a> {
    inner: &'n Node<'a>,
    outer: &'n Node<'a>,
    strength: Strength,
    /// All the calls that are linked between their two logs.
    links: LinkedCalls,
    action: &'n Action,
    forest: &'n Forest<'a>,
}

#[derive(Clone, Copy, Default)]
struct LinkedCalls {
    /// How many of them began together.
    prompt: usize,
    /// How many keep their JSON-RPC id, less how many have two.
    id_agreement: Option<isize>,
}

const CHECKS: [fn(&Nested<'_, '_>) -> bool; 14] = [
    ids_are_another_calls,
    served_too_late,
    fits_only_by_a_shift,
    outlasts_its_answer,
    refusal_came_from_another,
    failure_never_came_back,
    sent_after_its_call_failed,
    ended_before_its_call_began,
    answer_came_another_way,
    older_than_its_request,
    made_before_its_log_begins,
    another_calls_key,
    another_calls_receipt,
    another_partys_record,
];

pub(super) fn by_failed_check(actions: &[Action], owners: &Owners, trees: Trees<'_, '_>) -> Vec<(ActionId, NodeId)> {
    let (forest, linked) = (trees.forest, linked_calls(trees.forest));
    let doubt = |inner: &Node<'_>| {
        let (strength, outer) = (inner.parent.strength()?, &forest[inner.parent.node()?]);
        let at = *owners.get(&forest.root(inner.id))?;
        let links = linked.get(&(inner.writer.id, outer.writer.id)).copied().unwrap_or_default();
        let nested = Nested { inner, outer, strength, links, action: &actions[at], forest };
        let fails = !inner.is_implied && CHECKS.iter().any(|check| check(&nested));
        // Of the two tries, the further one is whichever may have run.
        let further = || if trees.tries_that_may_have_run(inner.id) > 0 { inner } else { outer };
        fails.then(further).filter(|further| !further.did_not_run()).map(|further| (at, further.id))
    };
    forest.all().filter_map(doubt).collect()
}

/// By the inner and the outer writer.
fn linked_calls(forest: &Forest<'_>) -> HashMap<(WriterId, WriterId), LinkedCalls> {
    let mut linked: HashMap<_, LinkedCalls> = HashMap::default();
    let calls = forest.all().filter(|node| node.level == Level::Call);
    for (inner, outer) in calls.filter_map(|inner| Some((inner, &forest[inner.parent.node()?]))) {
        let links = linked.entry((inner.writer.id, outer.writer.id)).or_default();
        links.prompt += usize::from(inner.first().since(outer.first()).is_some_and(|gap| gap.abs() <= PROMPT));
        if let (Some(mine), Some(theirs)) = (&inner.facts.rpc_id, &outer.facts.rpc_id) {
            *links.id_agreement.get_or_insert(0) += if mine == theirs { 1 } else { -1 };
        }
    }
    linked
}

impl Nested<'_, '_> {
    /// The node that tells how the outer one ended.
    fn told(&self) -> Option<&Node<'_>> {
        self.forest.outcome_source(self.outer.id)
    }
}

/// The two have different ids, and the logs either pass such ids on or have each lost one half of a call.
fn ids_are_another_calls(&Nested { inner, outer, strength, links, .. }: &Nested<'_, '_>) -> bool {
    // A gateway gives a call another id and passes it on at once. So one late call does not show that there is one.
    let passes_ids_on = links.id_agreement >= Some(0) || (links.id_agreement == Some(-1) && links.prompt == 0);
    let (mine, theirs) = (&inner.facts, &outer.facts);
    let lacks_the_start = outer.start.is_none() && inner.outcome.is_none();
    let lacks_the_end = outer.outcome.is_none() && inner.start.is_none() && strength < Strength::Id;
    let are_halves = (lacks_the_start || lacks_the_end) && theirs.names_another_call_than(mine);
    let is_renumbered = differ(&mine.rpc_id, &theirs.rpc_id) && strength < Strength::Id && !mine.shares_receipt(theirs);
    inner.level == Level::Call && (are_halves || (passes_ids_on && is_renumbered))
}

/// No id ties the two, the caller never heard this call's answer, and it began when a retry could have.
fn served_too_late(&Nested { inner, outer, strength, .. }: &Nested<'_, '_>) -> bool {
    let was_heard = outer.facts.shares_receipt(&inner.facts)
        || (outer.succeeded() && inner.succeeded())
        || (outer.did_not_run() && outer.cause() == inner.cause());
    let times = inner.began().zip(outer.last().time).filter(|(began, last_seen)| began.axis == last_seen.axis);
    let delay = times.map(|(began, last_seen)| began.at - last_seen.at);
    let is_over = outer.end.is_some() && outer.facts.names_another_call_than(&inner.facts);
    let leeway = if is_over { SLACK } else { TOLERATED_SKEW };
    inner.level == Level::Call && strength < Strength::Id && !was_heard && delay > Some(leeway)
}

/// Its own log had ended the call, and gives the request another id.
fn sent_after_its_call_failed(&Nested { inner, outer, .. }: &Nested<'_, '_>) -> bool {
    outer.is_call_in_log_of(inner)
        && outer.cause().is_some()
        && inner.facts.ids_differ(&outer.facts)
        && inner.first().order > outer.last().order
}

/// Only its time ties a failed try to a call that had yet to begin, while another call of the action was under way.
fn ended_before_its_call_began(&Nested { inner, outer, strength, action, forest, .. }: &Nested<'_, '_>) -> bool {
    let Some(ended) = inner.end.and_then(|end| end.time).filter(|_| strength == Strength::Time) else { return false };
    let began_later = |call: &Node<'_>| call.began().is_some_and(|began| began.at > ended.at + ended.precision);
    let was_under_way =
        |call: &Node<'_>| !began_later(call) && call.last().time.is_some_and(|until| until.at >= ended.at);
    inner.cause().is_some_and(|cause| !cause.did_not_run())
        && began_later(outer)
        && action.roots.iter().rev().take(NEIGHBOURS).any(|&root| was_under_way(&forest[root]))
}

/// A clock was shifted to make the two fit, and neither an id nor their ends bear that out.
fn fits_only_by_a_shift(&Nested { inner, outer, strength, links, forest, .. }: &Nested<'_, '_>) -> bool {
    // In a log that ends no call, only a receipt or the fit of other calls bears it out.
    let is_alone = links.prompt < 2 && !forest.nodes(inner.id).any(|it| it.facts.shares_receipt(&outer.facts));
    let lacks_its_end = inner.end.is_none() && (inner.writer.ends_calls || inner.writer.ends_failed_calls || is_alone);
    inner.level == Level::Call
        && strength < Strength::Id
        && (inner.writer.is_skewed || outer.writer.is_skewed)
        && ((outer.end.is_none() && forest.nodes(inner.id).any(Node::did_not_run))
            || (lacks_its_end && (outer.succeeded() || outer.did_not_run())))
}

/// Whatever the clocks say, a call that took longer at the server cannot have given its caller a success.
fn outlasts_its_answer(&Nested { inner, outer, strength, .. }: &Nested<'_, '_>) -> bool {
    let excess = inner.facts.duration.zip(outer.took()).map(|(inner, outer)| inner - outer);
    inner.level == Level::Call
        && strength < Strength::Id
        && (outer.succeeded() && !inner.was_answered())
        && excess > Some(SAME_INSTANT)
}

/// The server never ended this call, and another of its calls met the refusal that the caller got a moment later.
fn refusal_came_from_another(&Nested { inner, outer, strength, action, forest, .. }: &Nested<'_, '_>) -> bool {
    let gave_it = |other: &Node<'_>| {
        let is_just_before = |node: &Node<'_>| outer.last().since(node.last()).is_some_and(|gap| gap.abs() <= AT_ONCE);
        (other.is_call_in_log_of(inner) && other.id != inner.id)
            && forest.nodes(other.id).any(|node| node.cause() == outer.cause() && is_just_before(node))
    };
    inner.level == Level::Call
        && inner.outcome.is_none()
        && strength < Strength::Id
        && (outer.did_not_run() && !forest.nodes(inner.id).any(Node::did_not_run))
        && [&action.roots, &outer.children]
            .iter()
            .flat_map(|ids| ids.iter().rev().take(NEIGHBOURS))
            .any(|&id| gave_it(&forest[id]))
}

/// An error travels back at once. Whoever did not end with it was waiting for another try.
fn failure_never_came_back(nested @ &Nested { inner, outer, strength, forest, .. }: &Nested<'_, '_>) -> bool {
    let ended_otherwise = |told: &Node<'_>| match (told.level, told.cause(), told.last().since(inner.last())) {
        (Level::Answer | Level::ProxyTry, Some(cause), Some(wait)) if cause.gave_up() => wait > -TOLERATED_SKEW,
        // A proxy's error log tells only of tries that got no answer.
        (Level::ProxyTry, Some(_), Some(wait)) if told.facts.status.is_none() => wait > -TOLERATED_SKEW,
        (Level::Answer | Level::ProxyTry, Some(_), Some(wait)) => {
            wait > TOLERATED_SKEW && told.facts.status != inner.facts.status
        }
        (Level::Call, Some(cause), Some(wait)) if inner.level == Level::Call && strength < Strength::Id => {
            wait > TOLERATED_SKEW && !cause.did_not_run()
        }
        _ => false,
    };
    let would_close = || forest.nodes(inner.id).any(Node::did_not_run) || forest.nodes(outer.id).any(Node::succeeded);
    (inner.facts.status.is_some() || inner.level == Level::Call)
        && inner.cause().is_some_and(|cause| !cause.gave_up())
        && nested.told().is_some_and(ended_otherwise)
        && would_close()
}

/// The caller got this answer, so it did not come from a try that ended otherwise.
fn answer_came_another_way(&Nested { inner, outer, forest, .. }: &Nested<'_, '_>) -> bool {
    let got_it = |above: &Node<'_>| match inner.outcome {
        Some(Outcome::Pending) => above.outcome == inner.outcome,
        _ => above.facts.status == inner.facts.status,
    };
    inner.facts.status.is_some()
        && !inner.succeeded()
        && outer.cause().is_some()
        && outer.level != Level::Call
        && outer.facts.status != inner.facts.status
        && forest.lineage(outer.id).any(got_it)
        && forest.nodes(outer.id).any(Node::succeeded)
}

/// By its own log's clock, the record was there long before the request that it hangs under can have begun.
fn older_than_its_request(&Nested { inner, outer, forest, .. }: &Nested<'_, '_>) -> bool {
    // Whoever got this very answer timed the whole request.
    let leeway = |timer: &Node<'_>| if timer.facts.status == outer.facts.status { SLACK } else { TOLERATED_SKEW };
    let longest = || forest.lineage(outer.id).find_map(|timer| Some(timer.took()? + leeway(timer)));
    (inner.level, outer.level) == (Level::Record, Level::Answer)
        && inner.writer.id == outer.writer.id
        && !outer.succeeded()
        && longest().is_some_and(|longest| outer.last().since(inner.last()) > Some(longest))
}

/// The server's log begins in the middle of the call, and the record may be from the part that is lost.
fn made_before_its_log_begins(&Nested { inner, outer, forest, .. }: &Nested<'_, '_>) -> bool {
    let Some(request) = forest.lineage(outer.id).find(|it| it.level == Level::Request) else { return false };
    let call = forest.lineage(request.id).find(|call| call.is_call_in_log_of(request) && call.start.is_none());
    let first_sent = call.and_then(|call| forest[*call.children.first()?].moment());
    let Some((began, first_sent)) = call.and_then(Node::began).zip(first_sent) else { return false };
    inner.level == Level::Record
        && !forest.lineage(outer.id).any(Node::succeeded)
        && first_sent - began.at > AT_ONCE
        && (inner.writer.is_skewed || request.writer.is_skewed || inner.moment() < Some(first_sent))
}

/// It carries another key than the call that it was put under, and that of another call.
fn another_calls_key(&Nested { inner, strength, action, forest, .. }: &Nested<'_, '_>) -> bool {
    let mut calls = action.roots.iter().rev().take(NEIGHBOURS).map(|&root| &forest[root].facts);
    inner.level == Level::Record
        && strength < Strength::Id
        && inner.facts.keys_differ(&forest[forest.root(inner.id)].facts)
        && calls.any(|call| call.key.value() == inner.facts.key.value())
}

/// It gives the receipt with which another call was answered, and that call may have made it.
fn another_calls_receipt(&Nested { inner, outer, strength, action, forest, .. }: &Nested<'_, '_>) -> bool {
    // A replay gives an earlier call's receipt too, unless the record came only after its own call began.
    let was_given_it = |node: &Node<'_>, call: &Node<'_>| {
        let may_be_its_own = || inner.last().since(call.first()).is_some_and(|gap| (Span::ZERO..PROMPT).contains(&gap));
        node.facts.shares_receipt(&inner.facts)
            && ((node.level == Level::Call && node.outcome == Some(Outcome::Succeeded))
                || (node.succeeded() && may_be_its_own()))
    };
    let is_its_own_record = |node: &Node<'_>| {
        (node.writer.id, node.level) == (inner.writer.id, inner.level) && node.outcome != Some(Outcome::Replayed)
    };
    let own = forest.root(inner.id);
    let may_follow = |call: &Node<'_>| inner.last().follows(call.first()) != Some(false);
    // With no key, a 201 is no replay, whatever an export's clock says.
    let made_a_record = |call: &Node<'_>| {
        let shown = || forest.nodes(call.id).map(|node| &node.facts);
        inner.facts.exported && shown().any(|it| it.status == Some(201)) && shown().any(|it| it.key == Key::Absent)
    };
    let may_have_made_it = |call: &Node<'_>| {
        call.id != own
            && forest.nodes(call.id).any(|node| was_given_it(node, call))
            && (may_follow(call) || call.facts.keys_differ(&forest[own].facts) || made_a_record(call))
            && !forest.nodes(call.id).any(is_its_own_record)
    };
    strength < Strength::Id
        && inner.succeeded()
        && !forest.lineage(outer.id).any(|above| above.facts.shares_receipt(&inner.facts))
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
    fn a_record_from_before_the_first_line_of_its_call_may_be_a_lost_trys() {
        let made_at = |time: &str| {
            actions(&format!(
                "server.log
                00:00.6 sending POST https://vans.example/bookings call_id=c81f
                00:00.9 POST https://vans.example/bookings status=500 call_id=c81f
                00:00.9 tool create_booking failed status=500 duration_ms=900 day=4 call_id=c81f
                supplier.log
                00:00.{time} booking created booking_id=BK-7710 day=4"
            ))
        };
        assert_eq!(made_at("7"), ["create_booking executed 1 BK-7710"]);
        assert_eq!(made_at("2"), ["create_booking maybe_duplicated 2 BK-7710"]);
    }

    #[test]
    fn a_refusal_that_one_served_call_accounts_for_does_not_clear_its_twin() {
        let refused = r#"tool create_order failed error="Client error '429 Too Many Requests' for url 'https://shop.example/orders'""#;
        let logs = format!(
            "agent.log
            00:02.020 calling tool create_order sku=A-1
            00:02.355 {refused} duration_ms=355
            server.log
            00:02.008 handling tool call tool=create_order sku=A-1
            00:02.028 handling tool call tool=create_order sku=A-1
            00:02.347 {refused} duration_ms=339"
        );
        assert!(actions(&logs)[0].starts_with("create_order unknown"), "{:?}", actions(&logs));
    }

    #[test]
    fn a_call_that_took_longer_at_the_server_is_not_the_one_that_succeeded() {
        let logs = r#"agent.log
            00:04.277 calling tool create_order our_ref=REQ-881
            00:04.435 tool create_order succeeded order_id=PO-7711 duration_ms=158 our_ref=REQ-881
            server.log
            00:02.009 handling tool call tool=create_order our_ref=REQ-881
            00:02.269 tool create_order returned result={"status":"pending"} duration_ms=260 our_ref=REQ-881"#;
        assert_eq!(actions(logs), ["create_order maybe_duplicated 2 PO-7711"]);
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
    fn another_json_rpc_id_is_another_call_where_the_logs_pass_them_on() {
        let other_call_served_as = |id: u8| {
            actions(&format!(
                "agent.log
                00:00.0 calling tool get_stock rpc_id=1
                00:00.2 tool get_stock succeeded rpc_id=1
                00:01.0 calling tool book_van our_ref=V-204 rpc_id=2
                server.log
                00:00.1 handling tool call tool=get_stock rpc_id={id}
                00:01.7 handling tool call tool=book_van our_ref=V-204 rpc_id=9
                00:01.9 tool book_van succeeded booking_id=BK-7710 rpc_id=9"
            ))
        };
        assert_eq!(other_call_served_as(8)[0], "book_van executed 1 BK-7710");
        assert_eq!(other_call_served_as(1)[0], "book_van maybe_duplicated 2 BK-7710");
    }

    #[test]
    fn an_error_that_reached_the_caller_is_not_that_of_the_try_that_timed_out() {
        let logs = r#"server.log
            00:00.0 handling tool call tool=create_order request_id=c81f
            00:03.6 tool create_order failed status=500 request_id=c81f
            access.log
            10.0.0.5 - - [04/May/2026:10:00:03 +0000] "POST /v1/orders HTTP/1.1" 504 12 "-" "shop" request_id=c81f
            error.log
            2026/05/04 10:00:03 [error] 31#31: *2 upstream timed out (110: Connection timed out) while reading response header from upstream, client: 10.0.0.5, server: shop.example, request: "POST /v1/orders HTTP/1.1"
            supplier.log
            00:00.2 order created order_id=PO-7711 request_id=c81f
            00:03.5 POST /v1/orders status=500 request_id=c81f"#;
        assert!(actions(logs)[0].starts_with("create_order maybe_duplicated"), "{:?}", actions(logs));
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
    fn one_call_that_is_served_late_under_another_json_rpc_id_shows_no_gateway() {
        let served_at = |time: &str| {
            actions(&format!(
                "agent.log
                00:00.0 calling tool book_van our_ref=V-204 rpc_id=2
                server.log
                {time} handling tool call tool=book_van our_ref=V-204 rpc_id=3
                00:01.2 tool book_van succeeded booking_id=BK-7710 rpc_id=3"
            ))
        };
        assert_eq!(served_at("00:00.1"), ["book_van executed 1 BK-7710"]);
        assert_eq!(served_at("00:00.9"), ["book_van maybe_duplicated 2 BK-7710"]);
    }

    #[test]
    fn a_request_under_another_id_after_its_call_was_cancelled_may_be_the_retrys() {
        let sent_as = |id: &str| {
            actions(&format!(
                "server.log
                00:10.0 tool create_order cancelled duration_ms=10000 request_id=c81f
                00:10.5 sending POST https://shop.example/orders request_id={id}
                00:10.7 POST https://shop.example/orders status=201 request_id={id}"
            ))
        };
        assert_eq!(sent_as("c81f"), ["create_order executed 1"]);
        assert_eq!(sent_as("d92a"), ["create_order maybe_duplicated 2"]);
    }

    #[test]
    fn a_server_error_from_before_the_retry_began_may_be_the_first_calls() {
        let logs = r#"agent.log
            00:07.2 calling tool create_order sku=A-1
            00:07.8 tool create_order failed status=429
            00:08.3 calling tool create_order sku=A-1
            00:08.6 tool create_order failed error="MCP error -32000: Connection closed"
            access.log
            10.0.0.5 - - [04/May/2026:10:00:07 +0000] "POST /v1/orders HTTP/1.1" 500 12 "-" "shop"
            supplier.log
            00:07.78 POST /v1/orders status=429
            00:08.44 order created order_id=PO-7711 sku=A-1"#;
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
