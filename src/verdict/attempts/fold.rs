//! A tree of nodes goes in; the tries that it shows come out, each with how it ended.

use super::attempt::{Attempt, Ending};
use super::stages::is_another_write;
use crate::correlate::{Level, Node, NodeId, TimedEvent};
use crate::model::codes::Kind;
use crate::model::event::{Cause, Failure, Outcome};
use crate::model::limits::{AT_ONCE, ECHO, QUICK_CONNECT};
use crate::verdict::view::ActionView;

impl<'a> ActionView<'_, 'a> {
    /// `told` is the outer node whose ending is this node's too, unless it has a better one of its own.
    pub(super) fn fold(&self, id: NodeId, told: Option<&'a Node<'a>>) -> Vec<Attempt<'a>> {
        let node = &self.forest[id];
        // Where the clock is in doubt, a call with no end may be another than the one that was refused.
        let may_be_another = |told: &&Node<'_>| {
            let lacks_its_end = node.level == Level::Call && node.outcome.is_none() && node.writer.ends_calls;
            lacks_its_end && node.writer.is_skewed && told.did_not_run() && !node.facts.shares_id(&told.facts)
        };
        // A request that failed in unknown words as likely broke, and the refusal is its retry's, if there was time for one.
        let leaves_time = |told: &Node<'_>| {
            node.level != Level::Call
                && (self.wait_for(id, node) > Some(ECHO) || told.last().since(node.last()) > Some(AT_ONCE))
        };
        let outcome_source = match (&node.outcome, told.filter(|told| !may_be_another(told))) {
            (None | Some(Outcome::Unconfirmed), Some(told))
                if told.outcome.is_some() && !(node.outcome.is_some() && told.cause().is_some()) =>
            {
                told
            }
            (_, Some(told)) if node.hides_failure_of(told) => told,
            // A line that only sounds like a record explains no failure.
            (Some(Outcome::Unconfirmed), Some(told)) if node.level == Level::Record && told.cause().is_some() => told,
            (Some(Outcome::Unclear), Some(told)) if node.level == Level::Call && told.outcome.is_some() => told,
            (Some(Outcome::Failed(own)), Some(told))
                if own.cause.is_vague() && told.cause().is_some_and(Cause::did_not_run) && !leaves_time(told) =>
            {
                told
            }
            _ => node,
        };
        let mut children = self.inner_tries(id);
        children.retain(|&child| !(node.level == Level::Request && only_repeats(&self.forest[child], outcome_source)));
        let Some((&last, earlier)) = children.split_last() else { return vec![self.leaf(id, outcome_source)] };
        let mut tries: Vec<Attempt<'a>> = earlier.iter().flat_map(|&child| self.fold(child, None)).collect();
        let repeats_a_success = |one: &Attempt<'_>| {
            one.succeeded() && !is_another_write(one.request, self.forest[last].facts.request.as_ref())
        };
        // Across two clocks the order counts only where an earlier try can have given that ending.
        let is_sent_afterwards = self.forest[last].start.zip(outcome_source.end).is_some_and(|(sent, end)| {
            sent.follows(end) == Some(true) && (sent.writer == end.writer || !earlier.is_empty())
        });
        let is_told = !(is_sent_afterwards || (outcome_source.succeeded() && tries.iter().any(repeats_a_success)));
        tries.extend(self.fold(last, is_told.then_some(outcome_source)));
        // The retry that the last request announced is the one with which the call failed.
        let announced = self.forest.nodes(last).flat_map(|inner| &inner.announcements).max_by_key(|line| line.order);
        let is_unanswered = |line: &TimedEvent<'_>| {
            !self
                .forest
                .nodes(last)
                .any(|inner| inner.last().follows(line) == Some(true) && inner.last().writer == line.writer)
        };
        if node.level == Level::Call
            && outcome_source.cause().is_some()
            && announced.is_some_and(|line| self.forest[last].level != Level::Call && is_unanswered(line))
        {
            let is_own_end = outcome_source.end.zip(announced).is_some_and(|(end, line)| end.writer == line.writer);
            let further = self.leaf(id, outcome_source);
            // The request that it repeats is shown, so its error is about that request.
            let repeated = self.forest.tree(last).into_iter().find(|&inner| self.forest[inner].level == Level::Request);
            let proof = outcome_source
                .cause()
                .zip(repeated)
                .filter(|_| is_own_end)
                .and_then(|(cause, request)| self.prove(request, outcome_source, cause).ok());
            tries.push(proof.map_or(further.clone(), |proof| Attempt {
                ending: Ending::DidNotRun(proof),
                shortfall: None,
                ..further
            }));
        }
        let passes_on_a_promise = node.facts.receipts.is_empty() && tries.last().is_some_and(|one| one.is_pending);
        let is_over_a_refusal = node.level == Level::Call
            && node.facts.receipts.is_empty()
            && !tries.iter().any(Attempt::succeeded)
            && tries.iter().any(|one| one.cause().is_some_and(Cause::did_not_run));
        if self.confirmation(node).is_some() && is_over_a_refusal && self.kind == Kind::Write {
            tries.extend(tries.iter().all(|one| !one.is_open()).then(|| self.unseen(id, node.last())));
        } else if self.confirmation(node).is_some() && !node.found_nothing() && !passes_on_a_promise {
            self.credit_success(id, &mut tries);
        } else if node.level == Level::Call
            && self.kind == Kind::Write
            && tries.iter().all(|one| one.refusal().is_some())
        {
            self.check_whole_call(id, outcome_source, &mut tries);
        } else if self.is_answered_by_another_try(node, last) && tries.iter().all(|one| one.refusal().is_some()) {
            tries.push(Attempt { ending: Ending::Open(node.cause()), ..self.unseen(id, node.last()) });
        }
        tries
    }

    /// The status of the last try under a request is not the request's: that got a server error of another status, its
    /// caller left while it waited, or it got no answer and either failed much later or has a rival for this one.
    fn is_answered_by_another_try(&self, request: &Node<'_>, last: NodeId) -> bool {
        let sent = self.forest.nodes(last).find_map(|inner| inner.facts.status);
        let got_it = |other: &Node<'_>| {
            other.writer.id == request.writer.id && other.children.is_empty() && other.facts.status == sent
        };
        let is_anothers = || match request.facts.status {
            Some(got) => request.cause() == Some(Cause::Unavailable) && Some(got) != sent,
            None => {
                request.cause().is_some()
                    && !request.facts.shares_id(&self.forest[last].facts)
                    && (self.nodes().any(got_it)
                        || request.last().since(self.forest[last].last()) > Some(QUICK_CONNECT))
            }
        };
        let was_left_waiting = request.facts.status.is_some() && request.cause().is_some_and(Cause::gave_up);
        request.level != Level::Call && if sent.is_some() { is_anothers() } else { was_left_waiting }
    }

    /// A success outranks whatever was seen further in.
    fn credit_success(&self, id: NodeId, tries: &mut Vec<Attempt<'a>>) {
        let node = &self.forest[id];
        if !tries.iter().any(Attempt::succeeded) {
            match tries.iter().rposition(|one| one.ending == Ending::Open(None)) {
                Some(at) => tries[at] = self.leaf(tries[at].leaf, node),
                None => tries.push(self.leaf(id, node)),
            }
        }
        let is_named = |receipt: &str| tries.iter().any(|one| one.receipt.as_deref() == Some(receipt));
        if !node.facts.receipts.iter().any(|receipt| is_named(&receipt.value)) {
            // The receipt is not that of a mail which follows the write.
            let last_write = tries.iter().rposition(|one| !self.is_aside(one));
            let end = last_write.filter(|&at| tries[at].succeeded()).map_or(tries.len(), |at| at + 1);
            let writes = &mut tries[..end];
            let is_this_write = |one: &&mut Attempt<'_>| one.succeeded() && one.receipt.is_none();
            let is_several_writes = writes.windows(2).any(|pair| is_another_write(pair[0].request, pair[1].request));
            let unnamed = if is_several_writes {
                writes.iter_mut().find(is_this_write)
            } else {
                writes.iter_mut().rfind(is_this_write)
            };
            if let Some(one) = unnamed {
                one.receipt = node.facts.receipt().map(str::to_owned);
            } else if !is_several_writes && self.holds_another_record(id) {
                tries.insert(end, self.leaf(id, node));
            }
        }
    }

    /// The caller got `PO-2` while the supplier shows `PO-1`. Bare numbers may be two names for one record.
    fn holds_another_record(&self, id: NodeId) -> bool {
        let held = &self.forest[id].facts;
        held.has_lettered_receipt()
            && self
                .forest
                .nodes(id)
                .any(|inner| inner.level == Level::Record && inner.facts.is_another_record_than(held))
    }
}

/// The line names nothing, and is a dump of the error with which its program went on to end the call.
fn only_repeats(line: &Node<'_>, call: &Node<'_>) -> bool {
    let is_plain = |failure: &Failure| failure.cause.never_sent() && failure.remarks.sign.is_none();
    line.is_loose
        && call.is_call_in_log_of(line)
        && line.cause() == call.cause()
        && line.outcome.as_ref().and_then(Outcome::failure).is_some_and(is_plain)
}

#[cfg(test)]
mod tests {
    use crate::model::codes::Effect;
    use crate::testing::example;

    /// The effect and the number of attempts of a call whose requests are answered as given.
    fn folded(answers: &[&str], ending: &str) -> (Effect, usize) {
        let mut logs = "server.log\n00:00.0 calling tool create_order call_id=c81f\n".to_owned();
        for (second, answer) in answers.iter().enumerate() {
            logs += &format!("00:0{second}.1 sending POST https://shop.example/orders call_id=c81f\n");
            logs += &format!("00:0{second}.4 POST https://shop.example/orders {answer} call_id=c81f\n");
        }
        let action = example::action(&format!("{logs}00:02.0 tool create_order {ending} call_id=c81f"), "");
        (action.effect, action.attempts.len())
    }

    const CREATED: &str = "status=201 order_id=PO-7711";

    #[test]
    fn a_retry_inside_the_server_is_an_attempt() {
        assert_eq!(folded(&["status=504", CREATED], "succeeded"), (Effect::MaybeDuplicated, 2));
        assert_eq!(folded(&["status=429", CREATED], "succeeded"), (Effect::Executed, 2));
    }

    #[test]
    fn a_callers_refusal_explains_a_request_that_failed_in_unknown_words_only_if_that_did_not_wait() {
        let logs = r#"agent.log
            00:00.0 calling tool create_order call_id=c81f
            00:0END.4 tool create_order failed call_id=c81f error="Client error '429 Too Many Requests' for url 'https://shop.example/orders'"
            server.log
            00:00.1 handling tool call tool=create_order call_id=c81f
            00:00.2 sending POST https://shop.example/orders call_id=c81f
            00:0END.3 POST https://shop.example/orders failed error=kaputt call_id=c81f"#;
        let effects = ["0", "4"].map(|second| example::action(&logs.replace("END", second), "").effect);
        assert_eq!(effects, [Effect::NotExecuted, Effect::Unknown]);
    }

    #[test]
    fn a_suppliers_refusal_explains_no_failure_that_came_before_it() {
        let logs = "server.log
            00:02.0 calling tool create_order our_ref=REQ-881 call_id=c81f
            00:02.1 sending POST https://shop.example/orders our_ref=REQ-881 call_id=c81f
            00:06.1 POST https://shop.example/orders failed error=Zeitlimit duration_ms=4000 call_id=c81f
            00:06.5 tool create_order failed error=Fehler call_id=c81f
            supplier.log
            00:06.4 request served method=POST path=/orders status=429 our_ref=REQ-881 call_id=c81f";
        assert_eq!(example::action(logs, "").effect, Effect::Unknown);
    }

    #[test]
    fn a_suppliers_refusal_that_a_later_request_got_does_not_clear_an_unanswered_one() {
        let logs = "server.log
            00:02.0 calling tool create_order our_ref=REQ-881 rpc_id=2
            00:02.1 sending POST https://shop.example/orders our_ref=REQ-881 rpc_id=2
            00:06.1 POST https://shop.example/orders failed error=Zeitlimit our_ref=REQ-881 rpc_id=2
            00:06.2 tool create_order failed error=Zeitlimit our_ref=REQ-881 rpc_id=2
            00:06.5 calling tool create_order our_ref=REQ-881 rpc_id=3
            00:06.6 sending POST https://shop.example/orders our_ref=REQ-881 rpc_id=3
            00:06.7 POST https://shop.example/orders status=429 our_ref=REQ-881 rpc_id=3
            00:06.8 tool create_order failed status=429 our_ref=REQ-881 rpc_id=3
            supplier.log
            00:07.5 request served method=POST path=/orders status=429 our_ref=REQ-881";
        assert_eq!(example::action(logs, "").effect, Effect::Unknown);
    }

    #[test]
    fn a_redirect_that_keeps_the_request_is_no_attempt() {
        assert_eq!(folded(&["status=307", CREATED], "succeeded"), (Effect::Executed, 1));
        assert_eq!(folded(&["status=303", CREATED], "succeeded"), (Effect::MaybeDuplicated, 2));
    }

    #[test]
    fn nor_is_an_answered_rpc_before_the_last_of_a_call_that_succeeded() {
        for (first, effect) in [("status=200", Effect::Executed), ("status=502", Effect::MaybeDuplicated)] {
            let logs = format!(
                "server.log
                00:00.0 calling tool create_order call_id=c81f
                00:00.3 POST https://shop.example/graphql {first} call_id=c81f
                00:00.6 POST https://shop.example/graphql status=200 call_id=c81f
                00:00.7 tool create_order succeeded order_id=PO-7711 call_id=c81f"
            );
            assert_eq!(example::action(&logs, "").effect, effect, "{first}");
        }
    }

    #[test]
    fn a_receipt_outranks_an_error_at_another_hop() {
        assert_eq!(folded(&[CREATED], "failed error=KeyError"), (Effect::Executed, 1));
    }

    #[test]
    fn a_success_with_no_receipt_over_a_refused_request_is_unknown() {
        assert_eq!(folded(&["status=422"], "succeeded").0, Effect::Unknown);
    }

    #[test]
    fn a_server_error_that_the_proxys_refused_try_did_not_give_comes_from_another() {
        for (status, effect) in [(502, Effect::NotExecuted), (500, Effect::Unknown)] {
            let logs = format!(
                r#"server.log
                00:00.0 calling tool create_order call_id=c81f
                00:00.1 sending POST https://shop.example/v1/orders call_id=c81f
                00:00.6 POST https://shop.example/v1/orders status={status} call_id=c81f
                00:00.7 tool create_order failed status={status} call_id=c81f
                access.log
                10.0.0.5 - - [04/May/2026:10:00:00 +0000] "POST /v1/orders HTTP/1.1" 502 12 "-" "shop"
                error.log
                2026/05/04 10:00:00 [error] 31#31: *2 connect() failed (111: Connection refused) while connecting to upstream, client: 10.0.0.5, server: shop.example, request: "POST /v1/orders HTTP/1.1""#
            );
            assert_eq!(example::action(&logs, "").effect, effect, "{status}");
        }
    }

    #[test]
    fn a_mail_after_the_write_does_not_account_for_a_second_receipt() {
        let logs = "server.log
            00:00.0 calling tool create_order request_id=c81f
            00:04.4 POST https://shop.example/orders status=201 request_id=c81f
            00:04.5 POST https://mail.example/emails status=200 request_id=c81f
            00:04.6 tool create_order succeeded order_id=PO-7711 request_id=c81f
            supplier.log
            00:00.2 order created order_id=PO-7710 request_id=c81f";
        assert_eq!(example::action(logs, "").effects_at_most, 2);
    }
}
