//! A call whose every seen try was refused goes in. If anything points to one more try, that comes out too, open.

use super::attempt::{Attempt, Ending};
use super::proof::{Shortfall, failures};
use crate::correlate::{Level, Node, NodeId, Strength, Time};
use crate::model::codes::Hop;
use crate::model::event::{Cause, Outcome, Request};
use crate::model::limits::{QUICK_CALL, QUICK_CONNECT, SLACK, TOLERATED_SKEW};
use crate::verdict::view::ActionView;

impl<'a> ActionView<'_, 'a> {
    pub(super) fn check_whole_call(&self, id: NodeId, outcome_source: &'a Node<'a>, tries: &mut Vec<Attempt<'a>>) {
        let Some(last) = tries.last() else { return };
        let is_last_try =
            self.ended_in_the_refusal(id, outcome_source) || self.is_the_last_try(id, outcome_source, last);
        let is_declared_whole = self.sends_one_request() && tries.len() == 1 && self.is_surely_its_own(id, last);
        if !is_declared_whole && (!is_last_try || self.has_silent_gap(id)) {
            let (call, is_pending) = (&self.forest[id], outcome_source.outcome == Some(Outcome::Pending));
            let shortfall = Some(Shortfall::CallGoesOn).filter(|_| !is_pending);
            tries.push(Attempt {
                ending: Ending::Open(call.cause()),
                is_pending,
                shortfall,
                ..self.unseen(id, call.last())
            });
        }
    }

    /// Whether the call's own ending, at this hop or the next, passes the refusal on.
    fn ended_in_the_refusal(&self, id: NodeId, outcome_source: &'a Node<'a>) -> bool {
        let call = &self.forest[id];
        let inner = || self.forest.nodes(id).skip(1);
        let passes_on = |inner: &Node<'_>, cause: Cause| {
            let is_own_connect_timeout =
                inner.cause() == Some(Cause::ConnectTimedOut) && inner.writer.id == call.writer.id;
            let statuses_differ = call.facts.status.zip(inner.facts.status).is_some_and(|(told, own)| told != own);
            // An error that quotes the refusal may tell of a try before it that got no answer.
            let got_no_answer = cause.got_no_answer();
            (inner.cause() == Some(cause) && !statuses_differ)
                || (cause == Cause::TimedOut && is_own_connect_timeout)
                || (call.facts.status.is_some() && inner.facts.status == call.facts.status && !got_no_answer)
        };
        let ended_within = |inner: &Node<'_>| inner.level == Level::Call && inner.cause().is_some();
        // An error with no cause that comes seconds after the refusal leaves time for a retry.
        // In a trace, that retry would have a span.
        let limit = if inner().any(|inner| inner.facts.parent.is_some()) { QUICK_CALL } else { TOLERATED_SKEW };
        let is_prompt = || inner().any(|inner| call.last().since(inner.last()).is_none_or(|gap| gap <= limit));
        // An odd answer counts as a failure, but it is not understood, so it may tell of more.
        let says_it_failed = call.lines.iter().any(|line| line.outcome().and_then(Outcome::cause).is_some());
        // Where another program logged the refusal, words that are not known may tell of a further try, if there was time.
        let is_understood = || {
            let mut words = failures(call).flat_map(|failure| &failure.remarks.other_words);
            let leaves_no_time = |last: &Node<'_>| {
                last.writer.hop == Hop::Server && call.last().since(last.last()).is_some_and(|gap| gap <= SLACK)
            };
            inner().any(|inner| inner.writer.id == call.writer.id)
                || inner().last().is_some_and(leaves_no_time)
                || words.all(|word| self.is_own_work(word))
        };
        // A proxy goes on to its next upstream, so only its answer shows that a failed try was its last.
        let may_go_on = |tried: &Node<'_>| {
            tried.level == Level::ProxyTry && self.forest.lineage(tried.id).all(|outer| outer.facts.status.is_none())
        };
        // "Service unavailable" is what tools say of a connection that could not be made.
        let names_the_outage = |cause: Cause| {
            let last = inner().last().filter(|last| last.cause().is_some_and(Cause::never_sent) && !may_go_on(last));
            cause == Cause::Unavailable && call.facts.status.is_none() && last.is_some() && is_prompt()
        };
        // A console that wraps its lines may run the next word into the address.
        let differ = |(shown, named): (&Request, &Request)| !shown.may_be(named) && !shown.may_be_cut_from(named);
        let is_another_request = |shown: &Node<'_>| {
            call.facts.status.is_some()
                && shown.facts.request.as_ref().zip(call.facts.request.as_ref()).is_some_and(differ)
        };
        let last_shown = inner().filter(|inner| inner.level != Level::Call && inner.facts.status.is_some()).last();
        match call.cause() {
            _ if call.outcome == Some(Outcome::Pending) || last_shown.is_some_and(is_another_request) => false,
            _ if inner().any(|inner| ended_within(inner) && !may_be_another_call(inner, call)) => true,
            Some(cause) => {
                cause.did_not_run()
                    || (cause.is_vague()
                        && says_it_failed
                        && is_prompt()
                        && is_understood()
                        && !inner().last().is_some_and(|last| self.forest.lineage(last.id).any(may_go_on)))
                    || names_the_outage(cause)
                    || inner().any(|inner| passes_on(inner, cause))
            }
            // Words of success confirm nothing by themselves, and still speak against the refusal.
            None if call.end.and_then(|end| end.outcome()).is_some_and(Outcome::succeeded) => false,
            // Another hop's bare answer does not show what the call did after the last line that is left of it.
            None if call.outcome.is_none() && call.writer.ends_calls && outcome_source.cause().is_none() => false,
            None => !matches!(outcome_source.outcome, None | Some(Outcome::Unclear | Outcome::Pending)),
        }
    }

    /// A supplier serves others too, so its refusal is this call's only by a shared id, reference or key.
    fn is_surely_its_own(&self, id: NodeId, last: &Attempt<'_>) -> bool {
        let call = &self.forest[id];
        // A proxy's try is on its answer's line, which is what ties both to the call.
        let mut lineage = self.forest.lineage(last.leaf);
        let refusal = lineage.find(|node| node.level != Level::ProxyTry || node.facts.status.is_none()).unwrap_or(call);
        let is_prompt = || refusal.last().since(call.first()).is_none_or(|gap| gap <= TOLERATED_SKEW);
        match refusal.parent.strength() {
            _ if refusal.writer.hop != Hop::Supplier => true,
            Some(Strength::Id) => true,
            Some(Strength::Reference) => !refusal.facts.ids_differ(&call.facts) && is_prompt(),
            _ => false,
        }
    }

    /// The server logs its requests and no ends of calls, so its last line about a call is all that there will be.
    fn is_the_last_try(&self, id: NodeId, outcome_source: &Node<'_>, last: &Attempt<'_>) -> bool {
        let call = &self.forest[id];
        let logs_no_ends = outcome_source.outcome.is_none()
            && call.writer.hop != Hop::Client
            && !call.writer.ends_calls
            && !call.writer.ends_failed_calls;
        logs_no_ends && self.is_surely_its_own(id, last)
    }

    /// Many HTTP clients log answers and not timeouts, so a long silence before the first line may be a try.
    fn has_silent_gap(&self, id: NodeId) -> bool {
        let first = self.forest.sure_children(id).next().map(|child| &self.forest[child]);
        let first = first.filter(|child| child.level != Level::Call);
        let Some((call, first)) = self.forest[id].began().zip(first) else { return false };
        let is_past = |time: Time, limit| time.is_own() && time.axis == call.axis && time.at - call.at > limit;
        match first.began() {
            Some(began) => is_past(began, QUICK_CALL),
            None => {
                first.cause() != Some(Cause::ConnectTimedOut)
                    && first.first().time.is_some_and(|ended| is_past(ended, QUICK_CONNECT))
            }
        }
    }
}

/// No id ties the two, and the inner call began late or left the outer one waiting.
fn may_be_another_call(inner: &Node<'_>, outer: &Node<'_>) -> bool {
    let end = inner.last();
    let is_named = outer.facts.shares_id(end.facts())
        || (outer.facts.rpc_id.is_some() && outer.facts.rpc_id == end.facts().rpc_id);
    let wait = outer.end.zip(inner.end).and_then(|(outer, inner)| outer.since(inner));
    let delay = inner
        .began()
        .zip(outer.began())
        .filter(|(inner, outer)| inner.is_own() && outer.is_own())
        .map(|(inner, outer)| inner.at - outer.at);
    !is_named && wait.max(delay).is_some_and(|gap| gap > TOLERATED_SKEW)
}

#[cfg(test)]
mod tests {
    use crate::model::codes::Effect;
    use crate::testing::example;

    #[test]
    fn a_refused_request_clears_only_a_call_that_ends_with_it() {
        for (ending, effect) in [
            ("00:00.5 tool create_order failed status=429 call_id=c81f", Effect::NotExecuted),
            ("00:30.0 tool create_order timed out call_id=c81f", Effect::Unknown),
            ("", Effect::Unknown),
        ] {
            let logs = format!(
                "server.log
                00:00.0 calling tool get_stock call_id=b70e
                00:00.1 tool get_stock succeeded call_id=b70e
                00:00.2 calling tool create_order call_id=c81f
                00:00.4 POST https://shop.example/orders status=429 call_id=c81f
                {ending}"
            );
            assert_eq!(example::actions(&logs, "")[0].effect, effect, "{ending}");
        }
    }

    #[test]
    fn an_error_with_another_status_than_the_last_try_comes_from_a_further_one() {
        for (status, effect) in [(502, Effect::NotExecuted), (500, Effect::Unknown)] {
            let logs = format!(
                r#"server.log
                00:00.0 calling tool create_order call_id=c81f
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
    fn an_error_that_names_another_request_and_status_comes_from_a_further_one() {
        for (status, url, effect) in [
            ("422 Unprocessable Entity", "shop.example/v1/orders", Effect::NotExecuted),
            ("429 Too Many Requests", "mail.example/v1/emails", Effect::Unknown),
        ] {
            let logs = format!(
                r#"agent.log
                00:00.0 calling tool create_order our_ref=REQ-7
                00:00.8 tool create_order failed error="Client error '{status}' for url 'https://{url}'"
                supplier.log
                00:00.1 POST /v1/orders status=422 our_ref=REQ-7"#
            );
            assert_eq!(example::action(&logs, "").effect, effect, "{url}");
        }
    }

    #[test]
    fn another_logs_refusal_does_not_explain_an_error_in_unknown_words() {
        for (error, effect) in [("Unexpected error", Effect::NotExecuted), ("Verbindung geschlossen", Effect::Unknown)]
        {
            let logs = format!(
                r#"agent.log
                00:00.0 calling tool create_order request_id=c81f
                00:00.5 tool create_order failed error="{error}" request_id=c81f
                supplier.log
                00:00.1 POST /v1/orders status=429 request_id=c81f"#
            );
            assert_eq!(example::action(&logs, "").effect, effect, "{error}");
        }
    }

    #[test]
    fn a_refused_connection_explains_a_prompt_word_of_an_outage_and_no_status() {
        for (ending, effect) in [
            ("00:00.5 tool create_order failed: shop unavailable", Effect::NotExecuted),
            ("00:09.0 tool create_order failed: shop unavailable", Effect::Unknown),
            ("00:00.5 tool create_order failed: could not reach the shop", Effect::NotExecuted),
            ("00:01.5 tool create_order failed: Verbindung geschlossen", Effect::Unknown),
            ("00:00.5 tool create_order failed: 503 Service Unavailable", Effect::Unknown),
            ("00:00.5 tool create_order failed: order was created, but mail is unavailable", Effect::Unknown),
        ] {
            let logs = format!(
                "agent.log
                00:00.0 calling tool create_order sku=A-1
                {ending}
                server.log
                00:00.1 handling tool call tool=create_order sku=A-1
                00:00.4 POST https://shop.example/orders failed: connect ECONNREFUSED 192.0.2.10:443"
            );
            assert_eq!(example::action(&logs, "").effect, effect, "{ending}");
        }
    }

    #[test]
    fn a_refusal_is_the_last_word_only_in_a_log_that_ends_no_call() {
        let ended = "00:00.0 handling tool call tool=get_stock call_id=b70e
            00:00.1 tool get_stock failed status=404 call_id=b70e";
        for (before, effect) in [("", Effect::NotExecuted), (ended, Effect::Unknown)] {
            let logs = format!(
                "server.log
                {before}
                00:00.2 handling tool call tool=create_order call_id=c81f
                00:00.4 POST https://shop.example/orders status=429 call_id=c81f"
            );
            let actions = example::actions(&logs, "");
            assert_eq!(actions.iter().find(|action| action.tool == "create_order").unwrap().effect, effect);
        }
    }

    #[test]
    fn a_proxys_failed_try_does_not_explain_an_error_with_no_cause() {
        let logs = r#"server.log
            00:00.0 calling tool create_order call_id=c81f
            00:00.7 tool create_order failed error=kaputt call_id=c81f
            error.log
            2026/05/04 10:00:00 [error] 31#31: *2 connect() failed (111: Connection refused) while connecting to upstream, client: 10.0.0.5, server: shop.example, request: "POST /v1/orders HTTP/1.1""#;
        assert_eq!(example::action(logs, "").effect, Effect::Unknown);
    }
}
