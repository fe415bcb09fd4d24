//! Nested calls go in. The answers come out that may be to a request which a tool only made on its way to the write.
//!
//! Tools POST to geocoders, renderers and fraud checks. So where a call went on after a 2xx and never succeeded, that
//! 2xx is the write only if something says so: its address, its record, the tool's healthy calls or the config.

use foldhash::HashSet;

use super::tools::Tools;
use super::tree::{Forest, Level, Node, NodeId, Strength};
use crate::base::text::{each_word, singular};
use crate::model::codes::Hop;
use crate::model::event::{Cause, Request};
use crate::model::limits::NEXT_STEP;
use crate::parse::NamePart;

#[derive(Default)]
pub struct SideRequests {
    /// Each may be the write, and is not shown to be.
    pub doubted: Vec<NodeId>,
    /// Each is the service's other traffic, under a call that shows its own write.
    pub unrelated: Vec<NodeId>,
}

pub fn find(forest: &Forest<'_>, tools: &Tools<'_>) -> SideRequests {
    let roots = forest.all().filter(|node| node.level == Level::Call && node.parent.node().is_none());
    let (confirmed, others): (Vec<Call<'_, '_>>, Vec<_>) =
        roots.filter_map(|root| Call::of(root.id, forest, tools)).partition(Call::is_confirmed);
    let usual: HashSet<_> = confirmed.iter().filter_map(Call::usual_endpoint).collect();
    let unrelated = confirmed.iter().flat_map(Call::other_traffic).collect();
    let mut found = Vec::new();
    for call in others {
        let is_usual = |node: &Node<'_>| endpoint(node).is_some_and(|it| usual.contains(&(call.tool, it)));
        let is_its_own = |node: &Node<'_>| call.is_named_for(node) || is_usual(node);
        let is_doubted = |write: &Node<'_>| {
            call.only_prepares(write) || (!is_its_own(write) && call.went_on_after(write, is_its_own))
        };
        let succeeded = || call.writes().filter(|write| call.success(write).is_some());
        // Beside the write's own success, they are only earlier or later stages.
        if succeeded().all(is_doubted) && !(tools.sends_one_request)(call.tool) {
            found.extend(succeeded().flat_map(|it| forest.nodes(it.id)).filter(|it| it.succeeded()).map(|it| it.id));
        }
        found.extend(forest.nodes(call.root).filter(|it| call.may_be_anothers(it) && !is_its_own(it)).map(|it| it.id));
    }
    SideRequests { doubted: found, unrelated }
}

/// One call of a tool that writes, at all its hops.
struct Call<'f, 'a> {
    root: NodeId,
    tool: &'f str,
    forest: &'f Forest<'a>,
    tools: &'f Tools<'f>,
}

impl<'f, 'a> Call<'f, 'a> {
    fn of(root: NodeId, forest: &'f Forest<'a>, tools: &'f Tools<'f>) -> Option<Self> {
        forest.nodes(root).find(|node| is_a_write(node) || node.level == Level::Answer)?;
        let tool = forest.nodes(root).find_map(|node| node.facts.tool.as_deref())?;
        Some(Self { root, tool, forest, tools })
    }

    fn ends(&self) -> impl Iterator<Item = &'f Node<'a>> {
        self.forest.nodes(self.root).filter(|node| node.level == Level::Call)
    }

    fn writes(&self) -> impl Iterator<Item = &'f Node<'a>> {
        self.forest.nodes(self.root).filter(|node| is_a_write(node))
    }

    fn is_confirmed(&self) -> bool {
        self.ends().any(|call| call.confirmed.is_some())
    }

    /// A request's answer is a node under it, unless one line tells of both.
    fn success(&self, write: &Node<'_>) -> Option<&'f Node<'a>> {
        self.forest.nodes(write.id).find(|node| node.confirmed.is_some())
    }

    /// That of the request which gave the call its receipt, or else of its last.
    fn usual_endpoint(&self) -> Option<(&'f str, String)> {
        let was_returned = |write: &&Node<'_>| self.ends().any(|call| call.facts.shares_receipt(&write.facts));
        Some((self.tool, endpoint(self.writes().find(was_returned).or_else(|| self.writes().last())?)?))
    }

    /// Its address or its record is in the tool's words.
    fn is_named_for(&self, node: &Node<'_>) -> bool {
        let vocabulary = self.tools.vocabulary;
        let Some(request) = &node.facts.request else { return false };
        let site = request.host.rsplit('.').nth(1);
        // `/accounts/7/screenings` says whose it is before it says what it is.
        let is_a_scope = |part: &str| {
            let noun = singular(part);
            vocabulary.is(&noun, NamePart::Party) && request.endpoint().is_some_and(|last| last != noun)
        };
        let records = self.forest.nodes(node.id).filter(|inner| inner.level != Level::Call).flat_map(|inner| {
            inner.facts.noun.iter().chain(inner.facts.receipts.first().map(|id| &id.name)).map(String::as_str)
        });
        let mut names = request.parts().filter(|part| !is_a_scope(part)).chain(site).chain(records);
        names.any(|name| vocabulary.makes(self.tool, name) == Some(true))
    }

    /// Its write has its id or its name. These answers have neither, and come from other addresses.
    fn other_traffic(&self) -> Vec<NodeId> {
        let is_its_write = |write: &&Node<'_>| {
            self.success(write).is_some() && (!write.is_tied_only_by_time() || self.is_named_for(write))
        };
        let Some(own) = self.writes().find(is_its_write) else { return vec![] };
        let is_unrelated = |answer: &&Node<'_>| {
            (answer.level == Level::Answer && answer.writer.id == own.writer.id && answer.children.is_empty())
                && (answer.is_tied_only_by_time() && !self.is_named_for(answer))
                && self.writes().filter(is_its_write).all(|write| answer.facts.requests_differ(&write.facts))
                && (answer.facts.is_off_topic || !own.is_tied_only_by_time())
        };
        self.ends()
            .flat_map(|call| &call.children)
            .map(|&id| &self.forest[id])
            .filter(is_unrelated)
            .map(|it| it.id)
            .collect()
    }

    /// Only time puts this success under the call, and something sets it apart.
    fn may_be_anothers(&self, answer: &Node<'_>) -> bool {
        let is_by_time = answer.level == Level::Answer && answer.parent.strength() == Some(Strength::Time);
        let call = answer.parent.node().map(|id| &self.forest[id]).filter(|call| call.level == Level::Call);
        let Some(call) = call.filter(|_| is_by_time && answer.succeeded()) else { return false };
        let (facts, made) = (&answer.facts, endpoint(answer));
        let may_be_a_page =
            made.is_some() && facts.writes().is_none() && facts.status == Some(200) && facts.receipts.is_empty();
        // A service logs its own routes with no host.
        let is_hostless = facts.request.as_ref().is_none_or(|request| request.host.is_empty());
        let is_late = call.end.is_some_and(|end| answer.first().follows(end) == Some(true));
        let is_of_another_kind = made.is_some_and(|it| self.tools.vocabulary.makes(self.tool, &it) == Some(false));
        let is_apart = (is_hostless && (is_late || !call.facts.ids.is_empty()))
            || (is_late && is_of_another_kind)
            || facts.is_off_topic;
        may_be_a_page || (call.writer.id == answer.writer.id && is_apart)
    }

    /// It reads, checks or keeps the books, in a word that the tool's name lacks: `/refunds/calculate`, `/sessions`.
    fn only_prepares(&self, write: &Node<'_>) -> bool {
        let vocabulary = self.tools.vocabulary;
        let (Some(Request { host, path, .. }), Some(answer)) = (&write.facts.request, self.success(write)) else {
            return false;
        };
        let has = |name: &str, parts: &[NamePart]| {
            each_word(name).any(|word| {
                let is_listed = |part: &NamePart| vocabulary.is(&word, *part) || vocabulary.is(&singular(&word), *part);
                parts.iter().any(is_listed) && vocabulary.makes(self.tool, &word) != Some(true)
            })
        };
        let last = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let reads = has(last, &[NamePart::ReadVerb, NamePart::OtherVerb]) && !vocabulary.has(last, NamePart::OnlyVerb);
        let keeps_books = has(last, &[NamePart::Bookkeeping]) && !has(last, &[NamePart::Handle]);
        // Reads and writes share such an address. GraphQL answers under the operation's name.
        let is_shared = (endpoint(write).is_none() && answer.facts.status == Some(200)) || path.contains("graphql");
        let mut members = answer.facts.body.iter().flat_map(|body| body.shape.keys());
        let is_a_query = is_shared && !members.any(|member| vocabulary.has(member, NamePart::OnlyVerb));
        reads
            || has(path, &[NamePart::Rehearsal, NamePart::Infrastructure])
            || has(host.split('.').next().unwrap_or_default(), &[NamePart::Infrastructure])
            || ((keeps_books || is_a_query) && !self.is_named_for(write))
    }

    fn went_on_after(&self, write: &Node<'_>, is_its_own: impl Fn(&Node<'_>) -> bool) -> bool {
        let vocabulary = self.tools.vocabulary;
        let others = || {
            let failed_calls = self.ends().filter(|call| call.cause().is_some());
            let unfinished = self.writes().filter(|write| self.success(write).is_none());
            unfinished.chain(failed_calls).filter(|other| other.facts.requests_differ(&write.facts))
        };
        let endpoint = endpoint(write).unwrap_or_default();
        // A call that made such a record, and failed on the next, is partly applied.
        let made_a_record = vocabulary.is_record(&endpoint) && !vocabulary.is(&endpoint, NamePart::Bookkeeping);
        let came_first =
            |other: &Node<'_>| other.level != Level::Call && write.first().follows(other.last()) == Some(true);
        if others().next().is_some() {
            !made_a_record
                && (self.shows_no_change(write) || others().any(|other| is_its_own(other) || came_first(other)))
        } else {
            let may_be_its_kind = made_a_record && vocabulary.makes(self.tool, &endpoint).is_none();
            self.shows_no_change(write) && !may_be_its_kind && (self.waited_on(write) || self.failed_beside(write))
        }
    }

    /// Nothing in it or under it tells of something made or changed.
    fn shows_no_change(&self, write: &Node<'_>) -> bool {
        let method = write.facts.request.as_ref().and_then(|request| request.method.as_deref());
        let says_more = |node: &Node<'_>| {
            node.facts.status == Some(201)
                || node.facts.receipt().is_some()
                || node.first().facts().key.value().is_some()
        };
        !matches!(method, Some("PATCH" | "DELETE")) && !self.forest.nodes(write.id).any(says_more)
    }

    /// The tool had the answer in good time, so it was waiting for something else. A supplier's may have been lost.
    fn waited_on(&self, write: &Node<'_>) -> bool {
        let Some(answer) = self.success(write) else { return false };
        let mut given_up = self.ends().filter(|call| call.cause().is_some_and(Cause::gave_up));
        answer.writer.hop != Hop::Supplier && given_up.any(|call| call.last().since(answer.last()) >= Some(NEXT_STEP))
    }

    /// A program that logs a 200 and fails the call all the same may have been serving or sending something else.
    fn failed_beside(&self, answer: &Node<'_>) -> bool {
        let has_failed = |call: &Node<'_>| {
            call.level == Level::Call
                && call.writer.id == answer.writer.id
                && call.cause().is_some_and(|it| !it.gave_up())
        };
        (answer.level, answer.parent.strength()) == (Level::Answer, Some(Strength::Time))
            && answer.children.is_empty()
            && answer.parent.node().is_some_and(|call| has_failed(&self.forest[call]))
    }
}

fn is_a_write(node: &Node<'_>) -> bool {
    !matches!(node.level, Level::Call | Level::Record) && node.facts.writes() == Some(true)
}

fn endpoint(node: &Node<'_>) -> Option<String> {
    node.facts.request.as_ref()?.endpoint()
}

#[cfg(test)]
mod tests {
    use crate::model::codes::Effect::{self, Executed, Unknown};
    use crate::testing::example;

    /// A call that sends these requests, and times out.
    fn effect(requests: &[&str], later: &str, settings: &str) -> Effect {
        let line = |(at, request)| format!("00:0{}.0 POST https://{request} call_id=c81f\n", at + 1);
        let logs = format!(
            "server.log
            00:00.0 calling tool create_order call_id=c81f
            {}
            00:30.0 tool create_order timed out call_id=c81f
            {later}",
            requests.iter().enumerate().map(line).collect::<String>()
        );
        example::actions(&logs, settings)[0].effect
    }

    #[test]
    fn a_bare_2xx_in_other_words_than_the_tools_is_not_the_write_if_the_call_waited_on() {
        for (request, wanted) in [
            ("maps.example/geocode status=200", Unknown),
            ("shop.example/customers status=200", Unknown),
            ("shop.example/customers/create status=200", Unknown),
            ("shop.example/orders/create status=200", Executed),
            ("shop.example/orders status=200", Executed),
            ("shop.example/dockets status=201", Executed),
            ("shop.example/dockets status=200 docket_id=DK-881", Executed),
        ] {
            assert_eq!(effect(&[request], "", ""), wanted, "{request}");
        }
    }

    #[test]
    fn the_party_that_an_address_begins_with_is_not_what_it_is_for() {
        let logs = "server.log
            00:00.0 calling tool credit_account call_id=c81f
            00:01.0 POST https://bank.example/accounts/88213/WHAT status=200 call_id=c81f
            00:30.0 tool credit_account timed out call_id=c81f";
        let effects = ["screenings", "credits"].map(|what| example::action(&logs.replace("WHAT", what), "").effect);
        assert_eq!(effects, [Unknown, Executed]);
    }

    #[test]
    fn nor_is_any_step_before_the_tools_own_request_unless_it_made_a_known_record() {
        let own = "shop.example/orders";
        assert_eq!(effect(&["risk.example/decisions status=201 id=dec_5521", own], "", ""), Unknown);
        assert_eq!(effect(&["shop.example/quotes status=201 quote_id=QT-881", own], "", ""), Unknown);
        assert_eq!(effect(&["shop.example/payments status=201 payment_id=PAY-881", own], "", ""), Executed);
    }

    #[test]
    fn nor_is_one_that_only_checks_or_keeps_the_books_whatever_else_it_is_called() {
        for request in [
            "shop.example/orders/calculate status=200",
            "shop.example/validations/order status=200",
            "shop.example/sessions status=201",
            r#"node.example/ status=200 body={"result":"0x5208"}"#,
            "vault.shop.example/orders/sign status=200",
            r#"shop.example/graphql status=200 body={"data":{"shop":{"id":"SH-881"}}}"#,
        ] {
            assert_eq!(effect(&[request], "", ""), Unknown, "{request}");
            assert_eq!(effect(&[request, "shop.example/orders status=201"], "", ""), Executed, "{request}");
        }
    }

    #[test]
    fn a_healthy_call_or_the_config_can_show_that_it_is() {
        let healthy = "01:00.0 calling tool create_order call_id=d92a our_ref=W-305
            01:01.0 POST https://shop.example/submit status=200 call_id=d92a
            01:01.1 tool create_order succeeded call_id=d92a";
        let request = ["shop.example/submit status=200 our_ref=W-204"];
        assert_eq!(effect(&request, "", ""), Unknown);
        assert_eq!(effect(&request, healthy, ""), Executed);
        assert_eq!(effect(&request, "", "single_request = true"), Executed);
    }
}
