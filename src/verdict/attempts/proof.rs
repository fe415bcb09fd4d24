//! A refusal goes in; either a proof that its try did not run comes out, or the reason why there is none.
//! A refusal proves only the request that it names.

use crate::base::text::{each_word, plain, singular};
use crate::base::time::Span;
use crate::correlate::{Level, Node, NodeId, timing_error};
use crate::model::codes::Hop;
use crate::model::event::{Basis, Cause, Claim, Failure, Named, Outcome, Request, Sign, UNNAMED_ANSWER, What};
use crate::model::limits::{LONGEST_CONNECT, PROMPT, QUICK_CALL, QUICK_CONNECT, SAME_INSTANT, TOLERATED_SKEW};
use crate::parse::NamePart;
use crate::verdict::view::ActionView;

/// What stands behind "did not run".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Proof {
    cause: Cause,
}

impl Proof {
    /// The only way to make one, so no guess can clear a write.
    fn new(cause: Claim<Cause>) -> Option<Self> {
        (cause.basis == Basis::Exact && cause.value.did_not_run()).then_some(Self { cause: cause.value })
    }

    pub fn cause(self) -> Cause {
        self.cause
    }
}

/// Why a refusal does not clear its try.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortfall {
    /// Its cause is a guess from words.
    OnlyWords,
    /// Nothing shows which of the tool's requests was refused.
    NamesNoRequest,
    Slow,
    /// Nothing shows that the call stopped at the refusal.
    CallGoesOn,
    /// The request only told someone, so the write may have come before it.
    SideStep,
    /// The request was a GET.
    OnlyRead,
    NamesARecord,
    PointsToMore(Sign),
}

impl<'a> ActionView<'_, 'a> {
    /// `leaf` is the try, and `source` the node that tells how it failed.
    pub(super) fn prove(&self, leaf: NodeId, source: &'a Node<'a>, cause: Cause) -> Result<Proof, Shortfall> {
        self.check_nothing_more(leaf, source)?;
        let told = failures(source).chain(source.outcome.as_ref().and_then(Outcome::failure));
        let mut proofs = told
            .filter(|failure| failure.cause == cause)
            .filter_map(|failure| Some((Proof::new(failure.claim())?, failure)));
        let (proof, failure) = proofs.next().ok_or(Shortfall::OnlyWords)?;
        // A 5xx that quotes a failed connection shows that the request arrived. Only a proxy knows that it went no further.
        let is_answered = self.forest.lineage(leaf).chain([source]).any(|node| node.facts.status >= Some(500));
        if cause.never_sent() && is_answered && source.writer.hop != Hop::Supplier && !source.facts.proxied {
            return Err(Shortfall::OnlyWords);
        }
        // A call's own error stays one, though the call went on after it.
        let end = source.last().event;
        let is_the_calls_word =
            matches!(end.what, What::CallEnded(_)) && end.rule != UNNAMED_ANSWER && source.announcements.is_empty();
        // A failure that names no request is that of the one which its duration leads back to.
        let is_timed_to = |request: &Node<'_>| {
            timing_error(source, request).is_some_and(|error| error <= SAME_INSTANT)
                && request.began().is_some_and(|time| time.is_fine())
        };
        let is_loose = source.is_loose && !source.parent.node().is_some_and(|it| is_timed_to(&self.forest[it]));
        match source.level != Level::Call && !is_loose && !is_the_calls_word {
            true => self.check_shown_request(leaf, source, cause),
            false => self.check_relayed(leaf, source, failure),
        }?;
        Ok(proof)
    }

    /// A log that records the tool's requests shows this one refused.
    fn check_shown_request(&self, leaf: NodeId, source: &Node<'_>, cause: Cause) -> Result<(), Shortfall> {
        let mut requests = self.forest.lineage(leaf).filter(|node| node.level != Level::Call);
        let (sent, took) = (self.request_sent_by(source, leaf), self.wait_for(leaf, source));
        // A connection is refused at once, so a library that took longer had tried before.
        let limit = if cause == Cause::ConnectTimedOut { LONGEST_CONNECT } else { QUICK_CALL };
        if requests.any(|node| node.facts.request.as_ref().is_some_and(|request| self.is_side_step(request))) {
            Err(Shortfall::SideStep)
        } else if source.facts.request.as_ref().is_some_and(|request| self.acts_on_its_own_record(request)) {
            Err(Shortfall::NamesARecord)
        } else if sent.is_some_and(|sent| sent.facts.requests_differ(&source.facts)) || self.is_only_nearby(source) {
            Err(Shortfall::NamesNoRequest)
        } else if cause.never_sent() && !source.facts.proxied && took > Some(limit) && !self.sends_one_request() {
            Err(Shortfall::Slow)
        } else if self.may_be_an_earlier_calls(source) {
            Err(Shortfall::CallGoesOn)
        } else {
            Ok(())
        }
    }

    /// Only a shift of its log's clock puts the refusal within a call that never heard of it.
    fn may_be_an_earlier_calls(&self, refusal: &Node<'_>) -> bool {
        let call = &self.forest[self.forest.root(refusal.id)];
        let names_the_call = |node: &Node<'_>| node.writer.id != call.writer.id && node.facts.shares_id(&call.facts);
        refusal.writer.is_skewed
            && refusal.writer.id != call.writer.id
            && call.cause().is_some_and(Cause::gave_up)
            && !self.forest.lineage(refusal.id).any(names_the_call)
    }

    /// The line with which the answer's own writer sent this try.
    fn request_sent_by(&self, answer: &Node<'_>, leaf: NodeId) -> Option<&Node<'a>> {
        self.forest.lineage(leaf).find(|node| node.level == Level::Request && node.writer.id == answer.writer.id)
    }

    /// How long the answer's own writer waited for this try.
    pub(super) fn wait_for(&self, leaf: NodeId, answer: &Node<'_>) -> Option<Span> {
        answer.took().or_else(|| answer.last().since(self.request_sent_by(answer, leaf)?.first()))
    }

    /// A busy service's log has many refusals. Nothing but time ties this one to the call: the call did not fail with
    /// it, and its address is not in the tool's words.
    fn is_only_nearby(&self, refusal: &Node<'_>) -> bool {
        let is_the_tools = |part: &str| self.inputs.vocabulary.makes(self.tool(), part) == Some(true);
        refusal.is_tied_only_by_time()
            && refusal.parent.node().is_some_and(|call| self.forest[call].is_call_in_log_of(refusal))
            && self.forest.lineage(refusal.id).skip(1).all(|call| call.cause().is_none_or(Cause::gave_up))
            && refusal.facts.request.as_ref().is_some_and(|request| !request.path.split('/').any(is_the_tools))
            && !self.sends_one_request()
    }

    /// The call's own error, which passes on some library's message.
    fn check_relayed(&self, leaf: NodeId, source: &Node<'_>, failure: &Failure) -> Result<(), Shortfall> {
        let (tried, named) = (&self.forest[leaf], source.facts.request.as_ref());
        let calls = || self.forest.lineage(leaf).filter(|node| node.level == Level::Call);
        let is_own_line = tried.level != Level::Call && tried.writer.id == source.writer.id;
        let is_own_request = is_own_line && tried.level == Level::Request;
        let since_sent = || source.last().since(tried.first()).filter(|_| is_own_request);
        let took =
            since_sent().or_else(|| calls().find_map(Node::took)).or_else(|| source.end?.since(calls().last()?.start?));
        // A log that has lost the call's start may have lost a line about an earlier try too.
        let has_lost_its_start = calls().all(|call| call.start.is_none()) && source.writer.starts_calls;
        let limit = match failure.cause {
            Cause::ConnectTimedOut if is_own_request => QUICK_CONNECT,
            _ if has_lost_its_start && source.level == Level::Call => TOLERATED_SKEW,
            _ => QUICK_CALL,
        };
        let names_another_tool = failure
            .remarks
            .tool
            .as_ref()
            .zip(self.action.facts.tool.as_ref())
            .is_some_and(|(named, own)| !named.ends_with(own));
        let is_the_write = match (named, &tried.facts.request) {
            _ if failure.cause.stopped_before_handler() => !names_another_tool && tried.level == Level::Call,
            (Some(named), Some(sent)) if is_own_line => named.may_be(sent) && !self.is_side_step(sent),
            (None, sent) if is_own_request => {
                let has_lost_its_answer = tried.writer.ends_requests && failure.cause.refused();
                // Nothing shows how the request was answered, so it must have left no time for another try.
                let is_late = failure.cause != Cause::ConnectTimedOut && took > Some(PROMPT);
                !has_lost_its_answer && !is_late && !sent.as_ref().is_some_and(|sent| self.is_side_step(sent))
            }
            (named, _) => named.is_some_and(|named| self.makes_the_record(named, &failure.text)),
        };
        // A library follows a redirect by itself, and then names the request that failed after the write.
        let went_on_from = |(named, sent): (&Request, &Request)| {
            let hosts = [named, sent].map(|request| request.host.split(':').next().unwrap_or_default());
            let is_elsewhere = !hosts.contains(&"") && hosts[0] != hosts[1];
            is_own_request && (!named.may_be(sent) || named.lies_under(sent) || is_elsewhere)
        };
        let checks = [
            (named.is_some_and(|request| request.writes == Some(false)), Shortfall::OnlyRead),
            (named.is_some_and(|request| self.names_a_new_record(request)), Shortfall::NamesARecord),
            (named.zip(tried.facts.request.as_ref()).is_some_and(went_on_from), Shortfall::NamesNoRequest),
            (!failure.remarks.other_words.iter().all(|word| self.is_own_work(word)), Shortfall::OnlyWords),
            (!self.sends_one_request() && !is_the_write, Shortfall::NamesNoRequest),
            (!self.sends_one_request() && took > Some(limit), Shortfall::Slow),
        ];
        checks.into_iter().find(|(fails, _)| *fails).map_or(Ok(()), |(_, shortfall)| Err(shortfall))
    }

    /// Nothing that any hop says about this try points to more than the refusal.
    fn check_nothing_more(&self, leaf: NodeId, source: &'a Node<'a>) -> Result<(), Shortfall> {
        let is_only_try = self.forest.lineage(leaf).all(|node| node.children.len() < 2);
        // After a refusal, a tool may hand the write to a queue.
        if self.forest[leaf].level == Level::Record && self.forest[leaf].outcome == Some(Outcome::Unconfirmed) {
            return Err(Shortfall::PointsToMore(Sign::UnreadLine));
        }
        // A connection is refused at once. If that took seconds, a field that is not understood may tell of an earlier try.
        let is_new =
            |field: &Named| self.roots().filter_map(|it| it.start).all(|it| !it.event.line.text.contains(&field.value));
        let is_slow = self.forest.lineage(leaf).find_map(Node::took) > Some(TOLERATED_SKEW);
        if source.cause() == Some(Cause::NotConnected) && is_slow && source.last().facts().arguments.iter().any(is_new)
        {
            return Err(Shortfall::Slow);
        }
        for failure in self.forest.lineage(leaf).chain([source]).flat_map(failures) {
            let was_sent = |value: &String| {
                self.nodes().any(|node| {
                    let is_asked = node.start.is_some() || !self.shows_its_arguments();
                    node.facts.links().any(|link| link == value) || (is_asked && node.facts.carries(value))
                })
            };
            let applies = |sign: &Sign| match sign {
                Sign::SeveralTries => is_only_try,
                // A call that took seconds had time for more than was declared.
                Sign::NearbyStep => {
                    !self.sends_one_request() || self.forest[self.forest.root(leaf)].took() > Some(TOLERATED_SKEW)
                }
                _ => true,
            };
            if !failure.remarks.receipts.iter().all(was_sent) {
                return Err(Shortfall::NamesARecord);
            } else if let Some(sign) = failure.remarks.sign.filter(applies) {
                return Err(Shortfall::PointsToMore(sign));
            } else if failure.cause == Cause::Conflict && is_only_try {
                return Err(Shortfall::PointsToMore(Sign::Exists));
            }
        }
        Ok(())
    }

    fn shows_its_arguments(&self) -> bool {
        self.roots().any(|root| root.start.is_some_and(|start| !start.facts().arguments.is_empty()))
    }

    /// A part of a path that holds a number, and that the call was not given.
    fn is_new_id(&self, part: &str) -> bool {
        part.contains(|it: char| it.is_ascii_digit()) && !self.action.facts.carries(part)
    }

    /// From `create_payment`, only the write itself can have told the tool the id in `/payments/81/confirm`.
    fn acts_on_its_own_record(&self, request: &Request) -> bool {
        let makes = |noun: &str| self.inputs.vocabulary.makes(self.tool(), noun) == Some(true);
        self.inputs.vocabulary.makes_by_name(self.tool())
            && self.shows_its_arguments()
            && path_parts(request).windows(3).any(|it| makes(it[0]) && self.is_new_id(it[1]) && !makes(it[2]))
    }

    /// From `create_payment`, the same holds for the id in `/payments/81`.
    fn names_a_new_record(&self, request: &Request) -> bool {
        let last = path_parts(request).pop().unwrap_or_default();
        let is_an_id = last.len() > 3 && !last.contains('.');
        let is_new = is_an_id && self.is_new_id(last) && request.method.as_deref() != Some("PUT");
        (is_new && self.inputs.vocabulary.makes_by_name(self.tool()) && self.shows_its_arguments())
            || self.acts_on_its_own_record(request)
    }

    /// A notice, a sign-in or a rehearsal, from a tool whose job is to make a record. Its success is not the write's.
    pub(in crate::verdict) fn is_beside_the_write(&self, request: &Request) -> bool {
        let vocabulary = self.inputs.vocabulary;
        let only_prepares = |word: &str| {
            (vocabulary.is(word, NamePart::SignIn) || vocabulary.is(word, NamePart::Rehearsal))
                && !plain(self.tool()).contains(word)
        };
        let (endpoint, last) =
            (request.endpoint().unwrap_or_default(), request.path.rsplit('/').next().unwrap_or_default());
        each_word(self.tool()).any(|word| vocabulary.is_record(&word))
            && (self.is_side_step(request)
                || only_prepares(&plain(&endpoint))
                || each_word(last).any(|word| only_prepares(&word)))
    }

    pub(super) fn sends_one_request(&self) -> bool {
        self.settings.single_request == Some(true)
    }

    fn tool(&self) -> &str {
        self.action.facts.tool.as_deref().unwrap_or_default()
    }

    /// "Failed to create comment" is plain from `add_comment`, and tells of another step from `close_ticket`.
    pub(super) fn is_own_work(&self, word: &str) -> bool {
        let vocabulary = self.inputs.vocabulary;
        let is_in_name = each_word(self.tool()).any(|own| singular(&own) == singular(word));
        is_in_name || vocabulary.is(word, NamePart::MakingVerb) || vocabulary.makes(self.tool(), word) == Some(true)
    }

    /// A mail or a chat notice, from a tool whose job is not to send one.
    fn is_side_step(&self, request: &Request) -> bool {
        let vocabulary = self.inputs.vocabulary;
        let tells_someone = |name: &str| {
            each_word(name)
                .any(|word| [singular(&word), word.clone()].iter().any(|it| vocabulary.is(it, NamePart::Notice)))
        };
        let endpoint = request.endpoint().unwrap_or_default();
        // A webhook's path is a name that someone chose.
        let is_a_hook = each_word(&request.host).next().is_some_and(|label| singular(&label).ends_with("hook"));
        let is_its_job = tells_someone(self.tool())
            || (vocabulary.makes(self.tool(), &endpoint) == Some(true) && !is_a_hook)
            || each_word(self.tool())
                .next()
                .is_some_and(|verb| verb == "send" && vocabulary.makes(self.tool(), "payment") != Some(true));
        !self.tool().is_empty() && !is_its_job && (tells_someone(&request.host) || tells_someone(&request.path))
    }

    /// Whether the request's endpoint makes the kind of record that the tool makes, and the tool makes no other.
    fn makes_the_record(&self, request: &Request, error: &str) -> bool {
        let makes = |noun: &str| self.inputs.vocabulary.makes(self.tool(), noun) == Some(true);
        let parts = path_parts(request);
        // Only the write itself can have told the tool the id in `/shipments/81/label`.
        let names_a_new_record = parts.last().is_some_and(|last| self.is_new_id(last))
            || parts.windows(2).any(|pair| self.is_new_id(pair[1]) && makes(&singular(pair[0])));
        let may_be_a_search = request.method.is_none() && error.contains('?');
        let has_several_steps = each_word(self.tool()).any(|word| matches!(&*word, "and" | "then"));
        let is_its_kind = request.endpoint().is_some_and(|noun| {
            // A `payment_intent` is a payment, and a `payment_receipt` is not.
            let head = each_word(&noun).filter(|word| !matches!(&**word, "intent" | "request" | "#")).last();
            head.is_some_and(|head| makes(&head))
        });
        is_its_kind && !names_a_new_record && !may_be_a_search && !has_several_steps && !self.is_side_step(request)
    }
}

fn path_parts(request: &Request) -> Vec<&str> {
    request.path.trim_end_matches('/').split('/').collect()
}

pub(super) fn failures<'a>(node: &'a Node<'a>) -> impl Iterator<Item = &'a Failure> {
    node.lines.iter().filter_map(|line| line.outcome()?.failure())
}

#[cfg(test)]
mod tests {
    use crate::model::codes::Effect;
    use crate::testing::example;

    /// A call that begins at 00:00, and goes on with these lines.
    fn effect(lines: &str, settings: &str) -> Effect {
        example::action(
            &format!("server.log\n00:00.0 calling tool create_order sku=A-1 call_id=c81f\n{lines}"),
            settings,
        )
        .effect
    }

    fn fails(time: &str, error: &str) -> String {
        format!("{time} tool create_order failed call_id=c81f error=\"{error}\"")
    }

    fn refused_at(path: &str) -> String {
        format!("Client error '429 Too Many Requests' for url 'https://shop.example/v1/{path}'")
    }

    #[test]
    fn the_sdks_own_refusal_clears_a_call_within_five_seconds() {
        let unknown_tool = "MCP error -32602: Tool create_order not found";
        assert_eq!(effect(&fails("00:01.0", unknown_tool), ""), Effect::NotExecuted);
        assert_eq!(effect(&fails("00:06.0", unknown_tool), ""), Effect::Unknown);
        assert_eq!(effect(&fails("00:01.0", "MCP error -32602: no good"), ""), Effect::Unknown);
    }

    #[test]
    fn a_logged_request_that_was_refused_clears_the_call_unless_it_is_a_side_step() {
        for (url, status, expected) in [
            ("shop.example/v1/orders", 422, Effect::NotExecuted),
            ("shop.example/v1/orders", 409, Effect::Unknown),
            ("shop.example/v1/orders", 503, Effect::Unknown),
            ("mail.example/v1/mail/send", 422, Effect::Unknown),
        ] {
            let lines = format!(
                "00:00.1 sending POST https://{url} call_id=c81f
                00:00.4 POST https://{url} status={status} call_id=c81f
                00:00.5 tool create_order failed status={status} call_id=c81f"
            );
            assert_eq!(effect(&lines, ""), expected, "{url} {status}");
        }
    }

    #[test]
    fn a_librarys_message_clears_the_call_if_it_is_quick_and_names_the_tools_endpoint() {
        assert_eq!(effect(&fails("00:01.0", &refused_at("orders")), ""), Effect::NotExecuted);
        assert_eq!(effect(&fails("00:06.0", &refused_at("orders")), ""), Effect::Unknown);
        assert_eq!(effect(&fails("00:01.0", &refused_at("labels")), ""), Effect::Unknown);
    }

    #[test]
    fn a_refused_request_for_a_record_that_only_the_write_can_have_named_clears_nothing() {
        let logged = |path: &str| {
            let refusal = format!("00:00.4 POST https://shop.example/v1/{path} status=422 call_id=c81f");
            effect(&format!("{refusal}\n00:00.5 tool create_order failed status=422 call_id=c81f"), "")
        };
        assert_eq!(logged("orders/7711/confirm"), Effect::Unknown);
        assert_eq!(logged("shops/7711/orders"), Effect::NotExecuted);
        for path in ["orders/7711/confirm", "orders/7711"] {
            assert_eq!(
                effect(&fails("00:01.0", &refused_at(path)), "single_request = true"),
                Effect::Unknown,
                "{path}"
            );
        }
        assert_eq!(effect(&fails("00:01.0", &refused_at("shops/7711/orders")), ""), Effect::NotExecuted);
    }

    #[test]
    fn a_refusal_that_names_no_request_clears_only_a_tool_with_a_single_request() {
        let refusal = "00:01.0 tool create_order failed status=429 call_id=c81f";
        assert_eq!(effect(refusal, ""), Effect::Unknown);
        assert_eq!(effect(refusal, "single_request = true"), Effect::NotExecuted);
    }

    #[test]
    fn nothing_clears_a_call_whose_error_points_to_more() {
        for error in ["order already exists", "giving up after 3 attempts"] {
            let refusal = format!("00:01.0 tool create_order failed status=422 call_id=c81f error=\"{error}\"");
            assert_eq!(effect(&refusal, "single_request = true"), Effect::Unknown, "{error}");
        }
    }

    #[test]
    fn a_refusal_that_names_no_request_does_not_stand_in_for_a_lost_answer() {
        let sent = "00:00.1 sending POST https://shop.example/v1/orders call_id=c81f\n";
        let answer = "00:00.2 POST https://shop.example/v1/orders status=429 call_id=c81f\n";
        let end = "00:00.5 tool create_order failed status=429 call_id=c81f";
        assert_eq!(effect(&format!("{sent}{end}"), ""), Effect::NotExecuted);
        assert_eq!(effect(&format!("{sent}{}", end.replace("00.5", "03.0")), ""), Effect::Unknown);
        assert_eq!(effect(&format!("{sent}{answer}{}{end}", sent.replace("00.1", "00.3")), ""), Effect::Unknown);
    }
}
