//! A layer's nodes go in. Each comes out with the open parents that it could go under, by the strongest link it has.

use std::collections::BTreeSet;

use super::fit;
use super::parents::{Candidate, OpenParent, OpenParents};
use super::ties::Ties;
use crate::base::text::is_of_one_series;
use crate::base::time::Span;
use crate::correlate::choose::differ;
use crate::correlate::tools::Tools;
use crate::correlate::tree::{Forest, Level, Link, Node, NodeId, Parent, Strength};
use crate::model::event::Request;
use crate::model::limits::{AFTERMATH, LIKELY_SKEW, SAME_INSTANT, SLACK};

/// Its candidates are all of one strength, and there is at least one.
pub struct Unplaced<'p> {
    pub node: NodeId,
    pub strength: Strength,
    pub candidates: Vec<Candidate<'p>>,
}

struct ParentSearch<'s, 'p, 'a> {
    forest: &'s mut Forest<'a>,
    parents: &'p OpenParents,
    tools: &'s Tools<'s>,
    /// The kinds of record that the layer writes.
    endpoints: BTreeSet<String>,
    /// Those that the layer shows.
    keys: BTreeSet<String>,
    /// The layer names parties as the parents do, or serves several. A deeper hop may name only its own service account.
    shares_parties: bool,
}

pub fn find<'p>(
    forest: &mut Forest<'_>,
    parents: &'p OpenParents,
    layer: &[NodeId],
    tools: &Tools<'_>,
) -> Vec<Unplaced<'p>> {
    let writes = layer.iter().filter_map(|&id| forest[id].facts.request.as_ref().filter(|it| it.writes == Some(true)));
    let endpoints = writes.filter_map(Request::endpoint).collect();
    let shares_parties = shares_parties(forest, parents, layer);
    let keys = layer.iter().filter_map(|&id| forest[id].facts.key.value()).map(str::to_owned).collect();
    let mut search = ParentSearch { forest, parents, tools, endpoints, keys, shares_parties };
    let share = |at: usize| at as f64 / layer.len() as f64;
    layer.iter().enumerate().filter_map(|(at, &id)| search.unplaced(id, share(at))).collect()
}

fn shares_parties(forest: &Forest<'_>, parents: &OpenParents, layer: &[NodeId]) -> bool {
    let named = || layer.iter().flat_map(|&id| &forest[id].facts.parties);
    let sent = || parents.all.iter().flat_map(|open| open.known.parties.iter().chain(&open.known.arguments));
    // A service account is not numbered as the callers are.
    let user = sent().find(|it| it.name.starts_with("user") && it.value.contains(char::is_numeric));
    let names_callers = user.is_some_and(|user| {
        named().any(|it| {
            it.name == user.name && it.value.contains(char::is_numeric) && is_of_one_series(&user.value, &it.value)
        })
    });
    let tenants = || named().filter(|it| !it.name.starts_with("user"));
    let serves_several =
        tenants().next().is_some_and(|one| tenants().any(|it| it.name == one.name && it.value != one.value));
    let values: BTreeSet<&str> = named().map(|it| &*it.value).collect();
    names_callers || serves_several || (!values.is_empty() && sent().any(|it| values.contains(&*it.value)))
}

impl<'p> ParentSearch<'_, 'p, '_> {
    fn unplaced(&mut self, id: NodeId, share: f64) -> Option<Unplaced<'p>> {
        let node = &self.forest[id];
        if let Some(open) = self.parents.on_same_line(node).filter(|_| node.level != Level::Call) {
            let candidates = vec![Candidate { open, strength: Strength::Id, misfit: Span::ZERO }];
            return Some(Unplaced { node: id, strength: Strength::Id, candidates });
        }
        let (mut candidates, untimely) = self.weigh(node, self.parents.sharing(node, share));
        if node.level != Level::Call && untimely.is_some_and(|untimely| untimely.strength == Strength::Id) {
            candidates.retain(|candidate| !node.facts.ids_differ(&candidate.open.known));
        }
        let is_firm = |one: &Candidate<'_>| one.strength >= Strength::Reference;
        let is_its_write = |one: &Candidate<'_>| is_firm(one) && !self.is_a_lookup_of(node, one);
        if candidates.iter().chain(&untimely).any(is_its_write) {
            // Only a request that was sent while the read lasted can show that it writes after all.
            let may_be_its_request = |one: &Candidate<'_>| node.level != Level::Record && one.is_on_time();
            candidates.retain(|one| !self.is_a_lookup_of(node, one) || may_be_its_request(one));
        }
        if !candidates.iter().any(is_firm) {
            let is_outranked = candidates.iter().any(|fitting| fitting.strength == Strength::Arguments);
            candidates.extend(self.weigh(node, self.parents.nearby(node, share)).0);
            let has_its_call = |like: &Candidate<'_>| candidates.iter().any(|one| self.is_under_way(node, one, like));
            if let Some(candidate) = untimely.filter(|one| !has_its_call(one) && (is_firm(one) || !is_outranked)) {
                return self.place_untimely(id, candidate, share);
            }
        }
        // Retries share a key, so it may point to the wrong one where the right one has lost its start.
        let fits_loosely = |one: &Candidate<'_>| {
            let is_late = one.misfit > SLACK || fit::delay(node, one.open) > Span::ZERO;
            one.strength == Strength::Reference && (is_late || differ(&node.facts.rpc_id, &one.open.known.rpc_id))
        };
        if node.level == Level::Call && candidates.iter().any(fits_loosely) {
            let near = self.weigh(node, self.parents.nearby(node, share)).0;
            let has_its_call = |like: &Candidate<'_>| near.iter().any(|one| self.is_under_way(node, one, like));
            candidates.extend(near.iter().filter(|one| !is_firm(one)));
            candidates.retain(|like| !(fits_loosely(like) && has_its_call(like)));
        }
        let strength = candidates.iter().map(|candidate| candidate.strength).max()?;
        candidates.retain(|candidate| candidate.strength == strength);
        candidates.sort_by_key(|candidate| candidate.open.position);
        candidates.dedup_by_key(|candidate| candidate.open.position);
        self.ties().narrow(node, strength, &mut candidates);
        (!candidates.is_empty()).then_some(Unplaced { node: id, strength, candidates })
    }

    fn ties(&self) -> Ties<'_, '_> {
        Ties { forest: self.forest, parents: self.parents, tools: self.tools, endpoints: &self.endpoints }
    }

    /// The parents that fit, and one that is firmly linked though its time does not fit.
    fn weigh(&self, node: &Node<'_>, parents: Vec<&'p OpenParent>) -> (Vec<Candidate<'p>>, Option<Candidate<'p>>) {
        let (mut fitting, mut untimely) = (Vec::new(), None);
        let rank = |one: &Candidate<'_>| {
            (!self.is_a_lookup_of(node, one), one.strength, !self.ties().goes_elsewhere(one.open))
        };
        for open in parents {
            let Some(strength) = fit::strength(node, open, self.forest) else { continue };
            if strength < Strength::Id && self.shares_parties && node.facts.parties_differ(&open.known) {
                continue;
            }
            if strength == Strength::Time && self.is_another_callers(node, open) {
                continue;
            }
            let is_firm = || strength >= Strength::Reference || self.is_second_record(node, strength, open);
            match fit::misfit(node, open, self.forest) {
                Some(misfit) => fitting.push(Candidate { open, strength, misfit }),
                None if is_firm() && fit::is_same_subject(node, open, self.forest, self.tools) != Some(false) => {
                    let found = Candidate { open, strength, misfit: Span::ZERO };
                    untimely = untimely.filter(|held| rank(held) > rank(&found)).or(Some(found));
                }
                None => {}
            }
        }
        (fitting, untimely)
    }

    /// A success in another program's log, that came long after the caller had gone, or under another key though the
    /// caller's own is seen there.
    fn is_another_callers(&self, node: &Node<'_>, open: &OpenParent) -> bool {
        let is_late = || node.earliest().zip(open.until).is_some_and(|(mine, theirs)| mine.at - theirs.at > AFTERMATH);
        let passes_its_key = || open.known.key.value().is_some_and(|key| self.keys.contains(key));
        node.level != Level::Call
            && node.succeeded()
            && self.forest.lineage(open.node).all(|outer| outer.writer.id != node.writer.id)
            && (is_late() || (node.facts.keys_differ(&open.known) && passes_its_key()))
    }

    /// This call is under way at the node's time. It has the node's JSON-RPC id, or it is `like` the call that shares
    /// the node's key, and has lost the line that would show its own.
    fn is_under_way(&self, node: &Node<'_>, one: &Candidate<'_>, like: &Candidate<'_>) -> bool {
        let (call, known) = (&self.forest[one.open.node], &one.open.known);
        let is_named = node.facts.rpc_id.is_some() && node.facts.rpc_id == known.rpc_id;
        let hides_its_key = call.start.is_none()
            && call.began().is_some()
            && known.key.value().is_none()
            && known.fits_intent(&like.open.known)
            && !node.facts.names_another_call_than(known);
        let began_together = node.level == Level::Call && fit::delay(node, one.open) == Span::ZERO;
        let is_own = call.writer.id == node.writer.id;
        one.is_on_time() && ((is_own && is_named) || ((is_own || began_together) && hides_its_key))
    }

    /// A record like the one that a call made, during it or soon after, may be a proxy's or a server's other try.
    fn is_second_record(&self, node: &Node<'_>, strength: Strength, open: &OpenParent) -> bool {
        let window = open.until.map(|until| self.forest[open.root].began().unwrap_or(until).at..until.at + AFTERMATH);
        strength == Strength::Arguments
            && node.level == Level::Record
            && !node.facts.exported
            && window.zip(node.first().moment()).is_some_and(|(window, made)| window.contains(&made))
    }

    /// Each call whose second record the node may be.
    fn like_calls(&self, node: &Node<'_>, share: f64) -> Vec<Link> {
        let each = self.parents.sharing(node, share).into_iter().filter_map(|open| self.weigh(node, vec![open]).1);
        each.filter(|one| one.strength == Strength::Arguments).map(|one| one.link()).collect()
    }

    /// A lookup names the same reference as the write that it asks about, and returns its record.
    fn is_a_lookup_of(&self, node: &Node<'_>, &Candidate { open, strength, .. }: &Candidate<'_>) -> bool {
        let is_write = node.level == Level::Record || node.facts.writes() == Some(true);
        let reads = open.reads.unwrap_or_else(|| open.known.tool.as_deref().is_some_and(self.tools.is_read));
        is_write && reads && strength != Strength::Id
    }

    /// A line that shares an intent with a try, at a time when that try cannot have caused it, is a try of its own.
    fn place_untimely(&mut self, id: NodeId, candidate: Candidate<'p>, share: f64) -> Option<Unplaced<'p>> {
        let (Candidate { open, strength, .. }, node) = (candidate, &self.forest[id]);
        let times = node.first().time.zip(open.from.or(open.until));
        let is_later = times.is_none_or(|(mine, theirs)| mine.may_follow(theirs));
        let is_slow = is_later
            && !open.is_concluded()
            && node.start.is_none()
            && !node.is_startless_refusal()
            && !(node.level == Level::Call && differ(&node.facts.rpc_id, &open.known.rpc_id));
        let is_same_record = node.facts.shares_receipt(&open.known)
            || (node.facts.exported && is_later && open.known.receipts.is_empty());
        // A request that its log sends after a failure is the retry, and that failure is not its answer.
        let outer = &self.forest[open.node];
        let is_retry = (node.level, outer.level) == (Level::Answer, Level::Request)
            && node.writer.id == outer.writer.id
            && node.cause().is_some()
            && outer.first().since(node.last()) > Some(SAME_INSTANT);
        if is_retry {
            return None;
        } else if strength == Strength::Arguments {
            let links = self.like_calls(node, share);
            self.forest.set_parent(id, Parent::OneOf { links, guess: None });
            return None;
        } else if is_slow || is_same_record || (strength == Strength::Id && node.level != Level::Call) {
            return Some(Unplaced { node: id, strength, candidates: vec![candidate] });
        }
        // A write long before a read is what that read looked for.
        let is_long_before = !is_later && times.is_some_and(|(mine, theirs)| theirs.at - mine.at > LIKELY_SKEW);
        let has_a_maker = || {
            let mut writes = self.parents.nearby(node, share).into_iter().filter(|other| other.reads == Some(false));
            writes.any(|other| fit::is_same_subject(node, other, self.forest, self.tools) == Some(true))
        };
        let is_its_kind = match open.reads {
            Some(true) => node.facts.writes() == Some(true) && !is_long_before && !has_a_maker(),
            // Under the name of a declared read, a record would be left out.
            Some(false) => node.level != Level::Record || open.known.tool.as_deref().is_none_or(self.tools.may_write),
            None => node.facts.writes() != Some(false) && node.facts.arguments_match(&open.known),
        };
        if is_its_kind {
            let facts = &mut self.forest[id].facts;
            facts.tool = facts.tool.take().or_else(|| open.known.tool.clone());
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use crate::correlate::examples::actions;

    /// Two calls time out, and the supplier logs one record.
    fn with_record(fields: &str) -> Vec<String> {
        actions(&format!(
            "agent.log
            00:00.0 calling tool create_booking day=4 our_ref=V-204 request_id=c81f
            00:00.1 calling tool cancel_booking day=9 our_ref=V-205 request_id=d92a
            00:30.0 tool create_booking timed out request_id=c81f
            00:30.1 tool cancel_booking timed out request_id=d92a
            supplier.log
            00:05.0 booking created booking_id=BK-7710 {fields}"
        ))
    }

    #[test]
    fn a_record_finds_its_call_by_an_id_a_reference_or_an_argument() {
        for fields in ["request_id=c81f", "our_ref=V-204", "day=4"] {
            assert_eq!(
                with_record(fields),
                ["cancel_booking unknown 1", "create_booking executed 1 BK-7710"],
                "{fields}"
            );
        }
    }

    #[test]
    fn equal_arguments_do_not_join_calls_that_began_seconds_apart() {
        let served_at = |second: &str| {
            actions(&format!(
                "agent.log
                00:00.0 calling tool book_van day=4
                server.log
                00:{second}.1 handling tool call tool=book_van day=4
                00:{second}.9 tool book_van succeeded booking_id=BK-7710"
            ))
        };
        assert_eq!(served_at("00"), ["book_van executed 1 BK-7710"]);
        assert_eq!(served_at("20"), ["book_van maybe_duplicated 2 BK-7710"]);
    }

    #[test]
    fn equal_arguments_join_a_call_that_was_served_while_its_caller_waited() {
        let logs = "agent.log
            00:00.0 calling tool book_van day=4
            00:15.0 tool book_van timed out
            server.log
            00:13.0 handling tool call tool=book_van day=4
            00:17.0 tool book_van succeeded booking_id=BK-7710";
        assert_eq!(actions(logs), ["book_van executed 1 BK-7710"]);
    }

    #[test]
    fn a_late_record_keeps_each_like_call_before_it_open() {
        let logs = "agent.log
            00:00.0 calling tool create_booking day=4
            00:01.0 tool create_booking succeeded booking_id=BK-7710
            00:02.0 calling tool create_booking day=4
            00:03.0 tool create_booking succeeded booking_id=BK-7711
            supplier.log
            00:20.0 booking created booking_id=BK-7712 day=4";
        assert_eq!(
            actions(logs),
            ["create_booking maybe_duplicated 2 BK-7710", "create_booking maybe_duplicated 2 BK-7711"]
        );
    }

    #[test]
    fn a_user_of_the_callers_series_is_another_caller_and_any_other_a_service_account() {
        let with = |user: &str| {
            actions(&format!(
                "agent.log
                00:00.0 calling tool book_van day=4 user_id=u_5101
                00:30.0 tool book_van timed out user_id=u_5101
                server.log
                00:00.1 handling tool call tool=book_van day=4 user_id={user}
                00:00.4 tool book_van succeeded booking_id=BK-7710 user_id={user}"
            ))
        };
        assert_eq!(with("svc-depot"), ["book_van executed 1 BK-7710"]);
        assert_eq!(with("u_5138"), ["book_van executed 1 BK-7710", "book_van unknown 1"]);
    }

    #[test]
    fn a_suppliers_refusal_does_not_clear_the_try_that_its_proxy_lost() {
        let logs = r#"agent.log
            00:02.0 calling tool create_order request_id=c81f
            00:02.3 tool create_order failed error="MCP error -32603: Internal error" request_id=c81f
            error.log
            2026/05/04 10:00:02 [error] 31#31: *1 upstream prematurely closed connection while reading response header from upstream, client: 10.0.0.5, server: shop.example, request: "POST /v1/orders HTTP/1.1"
            supplier.log
            00:02.27 request served method=POST path=/v1/orders status=429 request_id=c81f"#;
        assert!(actions(logs)[0].starts_with("create_order unknown"), "{:?}", actions(logs));
    }

    #[test]
    fn time_alone_gives_no_call_an_answer_about_another_thing() {
        let logs = r#"agent.log
            00:02.0 calling tool create_order sku=SKU-4720
            server.log
            00:02.4 tool create_order succeeded duration_ms=140 result={"id":"PO-7711","sku":"SKU-4107"}"#;
        assert_eq!(actions(logs), ["create_order executed 1 PO-7711", "create_order unknown 1"]);
    }

    #[test]
    fn a_shared_id_joins_a_refused_call_to_a_server_whose_clock_is_a_little_slow() {
        let logs = "agent.log
            00:01.0 calling tool create_order request_id=c81f
            00:01.2 tool create_order failed status=401 request_id=c81f
            server.log
            00:00.1 handling tool call tool=create_order request_id=c81f
            00:00.3 POST https://shop.example/orders status=401 request_id=c81f";
        assert_eq!(actions(logs), ["create_order not_executed 1"]);
    }

    #[test]
    fn a_write_from_just_before_a_read_that_hung_may_be_its_own() {
        let logs = "agent.log
            00:01.0 calling tool get_quote pallets=4
            00:31.0 tool get_quote timed out
            server.log
            00:00.8 sending POST /v1/bookings";
        assert_eq!(actions(logs), ["get_quote unknown 1"]);
    }

    #[test]
    fn a_refusal_does_not_clear_a_request_that_is_sent_after_it() {
        for failure in [r#"failed error="connect ECONNREFUSED 192.0.2.10:443""#, "status=429"] {
            let logs = format!(
                "server.log
                00:00.0 calling tool create_order request_id=c81f
                00:00.2 POST https://shop.example/orders {failure} request_id=c81f
                00:00.4 sending POST https://shop.example/orders request_id=c81f"
            );
            assert_eq!(actions(&logs), ["create_order unknown 2"], "{failure}");
        }
    }

    #[test]
    fn a_refusal_does_not_clear_an_earlier_request_that_failed_in_unknown_words() {
        let logs = r#"server.log
            00:00.0 calling tool create_order request_id=c81f
            00:00.1 sending POST https://shop.example/orders request_id=c81f
            00:00.2 POST https://shop.example/orders failed error="kaputt" request_id=c81f
            00:00.3 sending POST https://shop.example/orders request_id=c81f
            00:00.5 POST https://shop.example/orders status=429 request_id=c81f
            00:00.6 tool create_order failed status=429 request_id=c81f
            supplier.log
            00:00.4 POST /orders status=429 request_id=c81f"#;
        assert_eq!(actions(logs), ["create_order unknown 2"]);
    }
}
