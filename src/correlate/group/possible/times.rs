//! The tries that an action may own because they were made during one of its calls, or soon after one that failed.

use foldhash::HashSet;

use super::writes::{Writes, has_room_for, is_after};
use crate::correlate::choose::differ;
use crate::correlate::group::action::ActionId;
use crate::correlate::tree::{Level, Node, NodeId, Strength};
use crate::model::event::{Facts, Request};
use crate::model::limits::{LIKELY_SKEW, RETRY_WINDOW, TOLERATED_SKEW};

impl Writes<'_, '_> {
    /// A write that found no call, and that may have run, keeps open each like call that could have sent it.
    pub fn by_stray(&self) -> Vec<(ActionId, NodeId)> {
        let has_no_call = |id: NodeId| self.owners.get(&id).is_none_or(|&at| self.actions[at].has_no_call);
        let is_unclaimed = |node: &Node<'_>| {
            node.parent.node().is_none()
                && has_no_call(node.id)
                && node.parent.candidates().all(|candidate| has_no_call(self.trees.forest.root(candidate)))
        };
        // Time alone put it under a request for another kind of record.
        let is_under_another_kind = |node: &Node<'_>| {
            let sent = node.parent.node().and_then(|parent| self.trees.forest[parent].facts.request.as_ref());
            (node.level == Level::Record && node.parent.strength() <= Some(Strength::Time))
                && differ(&sent.and_then(Request::endpoint), &node.facts.noun)
        };
        let is_under_a_read = |node: &Node<'_>| {
            let call = &self.trees.forest[self.trees.forest.root(node.id)];
            node.is_tied_only_by_time() && call.facts.tool.is_some() && self.trees.reads(&call.facts)
        };
        let is_stray = |node: &&Node<'_>| {
            (node.is_logged_write() || (node.level == Level::ProxyTry && node.facts.request.is_none()))
                && (is_unclaimed(node) || is_under_a_read(node) || is_under_another_kind(node))
                && self.trees.tries_that_may_have_run(node.id) > 0
        };
        let mut found = Vec::new();
        for stray in self.trees.forest.all().filter(is_stray) {
            let owner = self.owners.get(&self.trees.forest.root(stray.id));
            let is_apart = |call: &&Node<'_>| owner != Some(&self.owners[&call.id]);
            let senders = self.near(stray).filter(is_apart).filter(|call| self.may_have_sent(call, stray));
            found.extend(senders.map(|call| (self.owners[&call.id], stray.id)));
        }
        found
    }

    fn may_have_sent(&self, call: &Node<'_>, stray: &Node<'_>) -> bool {
        let (forest, vocabulary) = (self.trees.forest, self.trees.tools.vocabulary);
        let nodes = || forest.nodes(call.id);
        let is_skewed = stray.writer.is_skewed || nodes().any(|node| node.writer.is_skewed);
        let skew = if is_skewed { LIKELY_SKEW } else { TOLERATED_SKEW };
        let times = stray.moment().zip(call.moment()).zip(nodes().filter_map(|node| node.last().moment()).max());
        let Some(((sent, from), until)) = times else { return false };
        // A record from after the call's end may as well come from a retry, which has an id of its own.
        let is_its_late_record = |node: &Node<'_>| {
            node.level == Level::Record
                && !node.facts.shares_id(&call.facts)
                && node.first().since(call.last()) > Some(TOLERATED_SKEW)
                && node.moment().is_some_and(|made| (made - sent).abs() <= skew)
        };
        let is_like = || {
            let (asked, endpoint) =
                (forest.identity(call.id), stray.facts.request.as_ref().and_then(Request::endpoint));
            let makes_it = asked.tool.as_ref().zip(endpoint).and_then(|(tool, made)| vocabulary.makes(tool, &made));
            let goes_there =
                |node: &Node<'_>| node.facts.request.is_some() && !node.facts.requests_differ(&stray.facts);
            asked.fits_intent(&stray.facts)
                && (!asked.ids_differ(&stray.facts) || nodes().any(is_its_late_record))
                && (makes_it == Some(true) || nodes().any(goes_there))
        };
        // A record like the one that a failed call asked for may be that of a retry which no line shows.
        // If that call has a record of its own, it may as well be the retry.
        let lead = if nodes().any(|node| node.level == Level::Record) { RETRY_WINDOW } else { skew };
        let may_be_its_retry = match call.succeeded() && call.facts.is_an_effect() {
            true => sent > until && has_room_for(call, stray),
            false => (from - lead..=until + RETRY_WINDOW).contains(&sent),
        };
        // A request that shows only where it went may have made any record of that kind.
        let is_its_kind = || {
            let endpoint = call.facts.request.as_ref().and_then(Request::endpoint);
            call.level != Level::Call
                && !self.intent(call).states_intent()
                && !call.facts.ids_differ(&stray.facts)
                && endpoint.is_some_and(|made| Some(&made) == stray.facts.noun.as_ref())
        };
        let is_near = (from - skew..=until + skew).contains(&sent);
        (may_be_its_retry && forest.nodes(stray.id).any(|record| self.is_like_record(record, call)))
            || (is_near && if stray.level == Level::Record { may_be_its_retry && is_its_kind() } else { is_like() })
    }

    /// A record that was looked up by a reference which no write shows may be that of a failed call whose start is lost.
    pub fn by_found_record(&self) -> Vec<(ActionId, NodeId)> {
        let forest = self.trees.forest;
        let is_nameless = |call: &&Node<'_>| {
            call.level == Level::Call && call.start.is_none() && !call.succeeded() && !self.intent(call).states_intent()
        };
        if !self.calls.iter().any(is_nameless) {
            return Vec::new();
        }
        let written = self.calls.iter().flat_map(|call| forest.nodes(call.id));
        let claimed: HashSet<&str> =
            written.flat_map(|node| node.facts.reference().into_iter().chain(node.facts.receipt())).collect();
        let mut found = Vec::new();
        for action in self.actions.iter().filter(|action| self.trees.reads(&action.facts)) {
            let is_unclaimed = |item: &Facts| {
                let is_asked_for = |it: &str| !action.facts.states_intent() || action.facts.carries(it);
                item.reference().is_some_and(|it| is_asked_for(it) && !claimed.contains(it))
                    && item.receipt().is_some_and(|it| !claimed.contains(it))
            };
            let finds_one = |read: &&Node<'_>| read.facts.body.iter().flat_map(|body| &body.items).any(is_unclaimed);
            for read in action.nodes(forest).filter(finds_one) {
                let makers = self.near(read).filter(is_nameless).filter(|call| !is_after(call, read.last()));
                found.extend(makers.map(|call| (self.owners[&call.id], read.id)));
            }
        }
        found
    }

    /// A call whose start is lost may be the second dispatch of one beside it, whose arguments its answer repeats.
    pub fn by_overlap(&self) -> Vec<(ActionId, NodeId)> {
        let mut found = Vec::new();
        for call in self.calls.iter().filter(|call| call.start.is_none() && self.intent(call).arguments.is_empty()) {
            let Some(echo) = call.facts.echo() else { continue };
            let is_twin = |other: &&Node<'_>| {
                self.owners[&other.id] != self.owners[&call.id]
                    && other.overlaps(call)
                    && call.overlaps(other)
                    && [&other.facts].into_iter().chain(other.facts.echo()).any(|asked| asked.arguments_match(echo))
                    && other.facts.fits_intent(&call.facts)
                    && other.facts.fits_intent(echo)
            };
            for twin in self.near(call).filter(is_twin) {
                found.extend([(self.owners[&call.id], twin.id), (self.owners[&twin.id], call.id)]);
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use crate::correlate::examples::actions;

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
    fn a_record_of_its_kind_keeps_open_a_request_that_says_nothing_of_itself() {
        let logs = r#"access.log
            10.0.0.5 - - [04/May/2026:10:00:02 +0000] "POST /v1/orders HTTP/1.1" 502 12 "-" "shop"
            error.log
            2026/05/04 10:00:02 [error] 31#31: *1 connect() failed (111: Connection refused) while connecting to upstream, client: 10.0.0.5, server: shop.example, request: "POST /v1/orders HTTP/1.1"
            supplier.log
            00:02.3 order created order_id=PO-7711 sku=A-1"#;
        assert!(!actions(logs).iter().any(|action| action.contains("not_executed")), "{:?}", actions(logs));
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
    fn a_record_from_during_a_refused_retry_does_not_settle_the_call_before_it() {
        let made_at = |time: &str| {
            actions(&format!(
                "agent.log
                00:00.0 calling tool create_order sku=A-1
                00:10.0 tool create_order timed out
                01:10.0 calling tool create_order sku=A-1
                01:10.5 tool create_order failed status=429
                supplier.log
                {time} order created order_id=PO-7711 sku=A-1
                01:10.4 POST /v1/orders status=429"
            ))
        };
        assert_eq!(made_at("00:15.0"), ["create_order executed 2 PO-7711"]);
        assert_eq!(made_at("01:10.1"), ["create_order maybe_duplicated 3 PO-7711"]);
    }

    #[test]
    fn a_success_whose_start_is_lost_may_be_a_second_dispatch() {
        let logs = r#"agent.log
            00:00.1 calling tool book_van day=4
            00:00.5 tool book_van succeeded duration_ms=400 result={"id":"BK-7710","day":4}
            00:00.6 tool book_van succeeded duration_ms=400 result={"id":"BK-7711","day":4}"#;
        assert_eq!(actions(logs), ["book_van maybe_duplicated 2 BK-7710", "book_van maybe_duplicated 2 BK-7711"]);
    }
}
