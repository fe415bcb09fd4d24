//! The tries that an action may own because they were made during one of its calls, or soon after one that failed.

use crate::base::time::Span;
use crate::correlate::group::action::{Action, ActionId, Owners};
use crate::correlate::group::trees::Trees;
use crate::correlate::timeline::TimedEvent;
use crate::correlate::tree::{Level, Node, NodeId, Parent, Strength};
use crate::model::event::{Facts, Request};
use crate::model::limits::{LIKELY_SKEW, NEIGHBOURS, RETRY_WINDOW, TOLERATED_SKEW};

pub(super) struct Writes<'w, 'a> {
    /// The roots of all actions that write, in the order of their starts.
    calls: Vec<&'w Node<'a>>,
    actions: &'w [Action],
    owners: &'w Owners,
    trees: Trees<'w, 'a>,
}

impl<'w, 'a> Writes<'w, 'a> {
    pub fn of(actions: &'w [Action], owners: &'w Owners, trees: Trees<'w, 'a>) -> Self {
        let writes = actions.iter().filter(|action| !trees.reads(&action.facts));
        let mut calls: Vec<_> = writes.flat_map(|action| &action.roots).map(|&root| &trees.forest[root]).collect();
        calls.sort_by_key(|call| call.moment());
        Self { calls, actions, owners, trees }
    }

    fn near(&self, node: &Node<'_>) -> impl Iterator<Item = &'w Node<'a>> {
        let here = self.calls.partition_point(|call| call.moment() <= node.moment());
        self.calls[here.saturating_sub(NEIGHBOURS)..self.calls.len().min(here + NEIGHBOURS)].iter().copied()
    }

    fn intent(&self, call: &Node<'_>) -> &'w Facts {
        &self.actions[self.owners[&call.id]].facts
    }

    /// A write that found no call, and that may have run, keeps open each like call that could have sent it.
    pub fn by_stray(&self) -> Vec<(ActionId, NodeId)> {
        let is_stray = |node: &&Node<'_>| {
            node.parent == Parent::None
                && !self.owners.contains_key(&node.id)
                && node.is_logged_write()
                && self.trees.tries_that_may_have_run(node.id) > 0
        };
        let mut found = Vec::new();
        for stray in self.trees.forest.all().filter(is_stray) {
            let senders = self.near(stray).filter(|call| self.may_have_sent(call, stray));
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
        let may_be_its_retry = !call.succeeded() && (from - skew..=until + RETRY_WINDOW).contains(&sent);
        (may_be_its_retry && forest.nodes(stray.id).any(|record| self.is_like_record(record, call)))
            || ((from - skew..=until + skew).contains(&sent) && stray.level != Level::Record && is_like())
    }

    /// It is a record of what the call asked for, or like the one that it made.
    fn is_like_record(&self, record: &Node<'_>, call: &Node<'_>) -> bool {
        let is_like = |made: &Node<'_>| made.level == Level::Record && record.facts.arguments_match(&made.facts);
        record.level == Level::Record
            && record.facts.fits_intent(self.intent(call))
            && (record.facts.arguments_match(self.intent(call)) || self.trees.forest.nodes(call.id).any(is_like))
    }

    /// A line from after its own call's end, and with no id, may come from a like call that had begun by then.
    pub fn by_late_line(&self) -> Vec<(ActionId, NodeId)> {
        let forest = self.trees.forest;
        let is_after = |later: &Node<'_>, earlier: &TimedEvent<'_>| later.last().since(earlier) > Some(Span::ZERO);
        let mut found = Vec::new();
        for own in &self.calls {
            let is_late = |node: &&Node<'_>| {
                node.parent.strength().is_some_and(|strength| strength < Strength::Id)
                    && node.is_logged_write()
                    && node.began().is_none()
                    && !node.did_not_run()
                    && !node.facts.shares_receipt(&own.facts)
                    && own.end.is_some_and(|end| is_after(node, end))
                    && !forest
                        .lineage(node.id)
                        .any(|outer| outer.writer.id == own.writer.id && is_after(outer, own.last()))
            };
            for line in forest.nodes(own.id).filter(is_late) {
                let may_be_its_call = |call: &&Node<'_>| {
                    let is_another_action = self.owners[&call.id] != self.owners[&own.id];
                    is_after(line, call.first())
                        && (is_after(call, line.last()) || call.is_slow_refusal())
                        && match is_another_action {
                            true => self.is_like_record(line, call),
                            false => call.did_not_run(),
                        }
                };
                found.extend(self.near(line).filter(may_be_its_call).map(|call| (self.owners[&call.id], line.id)));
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
                    && other.facts.arguments_match(echo)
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
