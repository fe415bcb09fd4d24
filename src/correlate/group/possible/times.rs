//! The tries that an action may own because they were made during one of its calls, or soon after one that failed.

use foldhash::HashSet;

use super::links::explains;
use crate::base::time::Span;
use crate::correlate::group::action::{Action, ActionId, Owners};
use crate::correlate::group::trees::Trees;
use crate::correlate::nest::is_passed_on_as;
use crate::correlate::timeline::{Time, TimedEvent};
use crate::correlate::tree::{Level, Node, NodeId, Strength};
use crate::model::codes::Hop;
use crate::model::event::{Facts, Request, Standing};
use crate::model::limits::{AFTERMATH, ECHO, LIKELY_SKEW, NEIGHBOURS, RETRY_WINDOW, SLACK, TOLERATED_SKEW};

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
        let has_no_call = |id: NodeId| self.owners.get(&id).is_none_or(|&at| self.actions[at].is_bare);
        let is_stray = |node: &&Node<'_>| {
            node.parent.node().is_none()
                && has_no_call(node.id)
                && node.parent.candidates().all(|candidate| has_no_call(self.trees.forest.root(candidate)))
                && (node.is_logged_write() || (node.level == Level::ProxyTry && node.facts.request.is_none()))
                && self.trees.tries_that_may_have_run(node.id) > 0
        };
        let mut found = Vec::new();
        for stray in self.trees.forest.all().filter(is_stray) {
            let is_apart = |call: &&Node<'_>| self.owners.get(&stray.id) != Some(&self.owners[&call.id]);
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

    /// It is a record of what the call asked for or, where no line says that, of its tool's kind. Or it is like the
    /// one that the call made.
    fn is_like_record(&self, record: &Node<'_>, call: &Node<'_>) -> bool {
        let is_like = |made: &Node<'_>| made.level == Level::Record && record.facts.arguments_match(&made.facts);
        let intent = self.intent(call);
        let is_its_kind =
            |(tool, noun): (&String, &String)| self.trees.tools.vocabulary.makes(tool, noun) == Some(true);
        let may_be_asked_for = match intent.states_intent() {
            true => record.facts.arguments_match(intent),
            false => {
                call.start.is_none() && intent.tool.as_ref().zip(record.facts.noun.as_ref()).is_some_and(is_its_kind)
            }
        };
        record.level == Level::Record
            && record.facts.fits_intent(intent)
            && (may_be_asked_for || self.trees.forest.nodes(call.id).any(is_like))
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

    /// A write with no id, which its own call does not vouch for, may come from a like call that had room for a further try.
    pub fn by_other_sender(&self) -> Vec<(ActionId, NodeId)> {
        let mut found = Vec::new();
        for own in &self.calls {
            for line in self.trees.forest.nodes(own.id).filter(|line| self.is_unvouched(line, own)) {
                let senders =
                    self.near(line).filter(|call| has_room_for(call, line) && self.would_differ(call, own, line));
                found.extend(senders.map(|call| (self.owners[&call.id], line.id)));
            }
        }
        found
    }

    fn is_unvouched(&self, line: &Node<'_>, own: &Node<'_>) -> bool {
        let forest = self.trees.forest;
        let is_loose = line.parent.strength().is_some_and(|strength| strength < Strength::Id)
            && line.is_logged_write()
            && line.began().is_none()
            && !line.did_not_run()
            && !line.facts.shares_receipt(&own.facts);
        let is_late = || {
            let outlasts_the_call = |outer: &Node<'_>| outer.writer.id == own.writer.id && is_after(outer, own.last());
            own.end.is_some_and(|end| is_after(line, end)) && !forest.lineage(line.id).any(outlasts_the_call)
        };
        // An answer stands for one success.
        let is_unanswered = || {
            let told = line
                .parent
                .node()
                .filter(|&it| forest[it].children.len() == 1)
                .and_then(|it| forest.outcome_source(it));
            let is_a_success = line.level == Level::Record || (line.succeeded() && line.is_tied_only_by_time());
            is_a_success && (may_precede(line, own) || !told.is_some_and(Node::was_answered))
        };
        is_loose && (is_late() || is_unanswered())
    }

    /// Whether a verdict would change if the line were this call's. Within one action, an open call counts in any case.
    fn would_differ(&self, call: &Node<'_>, own: &Node<'_>, line: &Node<'_>) -> bool {
        let is_void = |node: &Node<'_>| node.facts.state.as_ref().is_some_and(|it| it.standing > Standing::Pending);
        let nodes = || self.trees.forest.nodes(call.id);
        if call.id == own.id
            || call.facts.keys_differ(&line.facts)
            || nodes().any(|it| it.facts.shares_receipt(&line.facts))
        {
            false
        } else if self.owners[&call.id] != self.owners[&own.id] {
            self.is_like_record(line, call)
        } else {
            let is_closed =
                self.trees.tries_that_may_have_run(call.id) == 0 || call.did_not_run() || nodes().any(Node::succeeded);
            let is_duplicated = !is_void(line) && nodes().any(Node::succeeded) && !nodes().any(is_void);
            is_closed && !is_duplicated
        }
    }

    /// A request that only its time ties to any call, and whose ending no call passes on, may be an earlier try of any
    /// like call that was under way, and that went on to succeed or was refused with no request surely its own.
    pub fn by_anonymous_try(&self) -> Vec<(ActionId, NodeId)> {
        let (forest, vocabulary) = (self.trees.forest, self.trees.tools.vocabulary);
        let is_passed_on = |line: &Node<'_>| {
            let told = line.parent.node().and_then(|parent| forest.outcome_source(parent));
            // An answer stands for one success.
            let is_its_last = line.parent.node().is_some_and(|parent| forest[parent].children.last() == Some(&line.id));
            match line.succeeded() {
                true => {
                    is_its_last
                        && told.is_some_and(Node::was_answered)
                        && !may_precede(line, &forest[forest.root(line.id)])
                }
                false => {
                    explains(told, line) && forest.lineage(line.id).all(|it| is_passed_on_as(line, it.facts.status))
                }
            }
        };
        let is_anonymous = |line: &&Node<'_>| {
            matches!(line.level, Level::Answer | Level::ProxyTry)
                && line.writer.hop == Hop::Supplier
                && line.facts.writes() == Some(true)
                && (line.parent.is_ambiguous() || line.is_tied_only_by_time())
                && line.began().is_none()
                && forest.nodes(line.id).all(|node| node.facts.links().next().is_none() && !node.facts.states_intent())
                && self.trees.tries_that_may_have_run(line.id) > 0
                && !is_passed_on(line)
        };
        let mut found = Vec::new();
        for line in forest.all().filter(is_anonymous) {
            let endpoint = line.facts.request.as_ref().and_then(Request::endpoint);
            let may_have_sent_it = |call: &&Node<'_>| {
                let names = call.facts.tool.as_ref().zip(endpoint.as_ref());
                let went_on = call.succeeded() && !line.succeeded() && call.last().since(line.last()) > Some(ECHO);
                let is_its_own = |request: &Node<'_>| {
                    request.level != Level::Call
                        && (request.writer.hop != Hop::Supplier || request.parent.strength() > Some(Strength::Time))
                };
                ((call.did_not_run() && !forest.nodes(call.id).any(is_its_own)) || went_on)
                    && call.id != forest.root(line.id)
                    && names.is_some_and(|(tool, made)| vocabulary.makes(tool, made) != Some(false))
                    && has_room_for(call, line)
                    && !is_after(line, call.last())
            };
            found.extend(self.near(line).filter(may_have_sent_it).map(|call| (self.owners[&call.id], line.id)));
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

/// A time in whole seconds may stand for a moment well before the call began.
fn may_precede(line: &Node<'_>, call: &Node<'_>) -> bool {
    call.start.is_some_and(|start| start.since(line.last()) > Some(SLACK))
}

fn is_after(later: &Node<'_>, earlier: &TimedEvent<'_>) -> bool {
    later.last().since(earlier) > Some(Span::ZERO)
}

/// The call was under way when the line was written, or had lasted long enough to give up a try that ended only then.
fn has_room_for(call: &Node<'_>, line: &Node<'_>) -> bool {
    let was_slow = call.end.is_none() || call.took() > Some(TOLERATED_SKEW);
    let times = line.last().time.filter(Time::is_own).zip(call.earliest().filter(Time::is_own));
    times.is_some_and(|(written, began)| written.at + written.precision > began.at)
        && (is_after(call, line.last()) || (was_slow && line.last().since(call.last()) <= Some(AFTERMATH)))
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
    fn a_success_that_its_call_has_no_use_for_may_be_a_refused_calls() {
        let access = |second: u8, status: u16| {
            format!(r#"10.0.0.5 - - [04/May/2026:10:00:0{second} +0000] "POST /v1/orders HTTP/1.1" {status} 1 "-" "-""#)
        };
        let logs = format!(
            "agent.log
            00:02.0 calling tool create_order sku=A-1 rpc_id=2
            00:02.3 tool create_order failed status=429 rpc_id=2
            00:02.5 calling tool create_order sku=B-2 rpc_id=3
            00:03.1 tool create_order succeeded order_id=PO-7711 rpc_id=3
            access.log\n{}\n{}\n{}",
            access(2, 201),
            access(2, 429),
            access(3, 201)
        );
        assert!(!actions(&logs).iter().any(|action| action.contains("not_executed")), "{:?}", actions(&logs));
    }

    #[test]
    fn a_failed_request_that_no_call_passes_on_may_be_a_refused_calls() {
        for (status, is_cleared) in [(500, false), (504, true)] {
            let logs = format!(
                r#"agent.log
                00:02.0 calling tool create_order sku=A-1 rpc_id=2
                00:02.0 calling tool create_order sku=B-2 rpc_id=3
                00:02.3 tool create_order failed status=504 rpc_id=3
                00:02.5 tool create_order failed rpc_id=2 error="Client error '429 Too Many Requests' for url 'https://shop.example/v1/orders'"
                supplier.log
                00:02.2 POST /v1/orders status={status}"#
            );
            assert_eq!(actions(&logs).iter().any(|it| it.contains("not_executed")), is_cleared, "{status}");
        }
    }

    #[test]
    fn a_late_record_may_come_from_any_like_call_that_was_slow() {
        let first_ended_at = |time: &str| {
            actions(&format!(
                "agent.log
                00:00.0 calling tool create_booking day=4
                {time} tool create_booking succeeded booking_id=BK-7710
                00:06.0 calling tool create_booking day=4
                00:36.0 tool create_booking timed out
                supplier.log
                00:15.0 booking created booking_id=BK-7711 day=4"
            ))
        };
        assert!(first_ended_at("00:00.3").contains(&"create_booking executed 1 BK-7710".to_owned()));
        assert!(first_ended_at("00:04.3").contains(&"create_booking maybe_duplicated 2 BK-7710".to_owned()));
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
