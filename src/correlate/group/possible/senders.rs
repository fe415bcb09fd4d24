//! The tries that an action may own though they hang under another's call, since no id says who sent them.

use super::links::explains;
use super::writes::{Writes, has_room_for, is_after};
use crate::correlate::group::action::ActionId;
use crate::correlate::nest::is_passed_on_as;
use crate::correlate::tree::{Level, Node, NodeId, Strength};
use crate::model::codes::Hop;
use crate::model::event::{Request, Standing};
use crate::model::limits::{ECHO, SLACK};

impl Writes<'_, '_> {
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
}

/// A time in whole seconds may stand for a moment well before the call began.
fn may_precede(line: &Node<'_>, call: &Node<'_>) -> bool {
    call.start.is_some_and(|start| start.since(line.last()) > Some(SLACK))
}

#[cfg(test)]
mod tests {
    use crate::correlate::examples::actions;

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
}
