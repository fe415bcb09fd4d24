//! Gives each node of one layer its parent: a sure one, or the several that it fits alike.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::candidates::{self, Unplaced};
use super::parents::{Candidate, OpenParent, OpenParents};
use super::{fit, refusals, whole_layer};
use crate::base::time::Span;
use crate::correlate::choose::keep_preferred;
use crate::correlate::tools::Tools;
use crate::correlate::tree::{Forest, Level, Link, Node, NodeId, Parent, Strength};
use crate::model::codes::Hop;
use crate::model::event::Outcome;
use crate::model::limits::{ECHO, MOST_CANDIDATES, NEIGHBOURS, SAME_INSTANT, SLACK, TOLERATED_SKEW};

struct Matching<'m, 'a> {
    forest: &'m mut Forest<'a>,
    /// For each open parent: whether it has been given a node, and whether by a guess.
    taken: Vec<bool>,
    guessed: Vec<bool>,
    given_children: BTreeSet<NodeId>,
}

/// Returns the nodes that were given children.
pub fn place(forest: &mut Forest<'_>, parents: &OpenParents, layer: &[NodeId], tools: &Tools<'_>) -> BTreeSet<NodeId> {
    let mut found = candidates::find(forest, parents, layer, tools);
    whole_layer::drop_contradicted(forest, parents, &mut found);
    whole_layer::doubt_others_successes(forest, layer, &mut found, tools);
    whole_layer::pair_by_order(forest, parents, layer, &mut found);
    found.sort_by_key(|unplaced| Reverse(unplaced.strength));
    let none = vec![false; parents.all.len()];
    let mut matching = Matching { forest, taken: none.clone(), guessed: none, given_children: BTreeSet::new() };
    for equals in found.chunk_by(|one, other| one.strength == other.strength) {
        matching.place_agreeing(equals);
        // First those with no choice. Then what may have run, so that a refusal cannot take its place.
        let mut rest: Vec<_> = equals.iter().filter(|it| matching.forest[it.node].parent == Parent::None).collect();
        rest.sort_by_key(|unplaced| (unplaced.candidates.len() > 1, matching.forest[unplaced.node].did_not_run()));
        rest.into_iter().for_each(|unplaced| matching.place_leftover(unplaced));
        matching.reopen_contested(equals);
    }
    found.iter().for_each(|unplaced| matching.reopen_unvouched(unplaced.node, parents, tools));
    refusals::reopen_unrelayed(matching.forest, parents, layer, tools);
    matching.given_children
}

fn one_of(candidates: &[Candidate<'_>], guess: Option<NodeId>) -> Parent {
    Parent::OneOf { links: candidates.iter().map(Candidate::link).collect(), guess }
}

impl Matching<'_, '_> {
    /// One node for each parent whose ending it repeats, best fits first.
    fn place_agreeing(&mut self, equals: &[Unplaced<'_>]) {
        let mut pairs = Vec::new();
        for (index, unplaced @ Unplaced { strength, candidates, .. }) in equals.iter().enumerate() {
            let node = &self.forest[unplaced.node];
            // A line written before a retry began belongs to the try that was open then, whatever receipt it shares.
            let began_later = |one: &Candidate<'_>| {
                node.level == Level::Call && node.start.is_some() && fit::delay(node, one.open) > TOLERATED_SKEW
            };
            let fits_an_open_try = *strength >= Strength::Reference
                && !node.writer.is_skewed
                && candidates.iter().any(|one| one.is_on_time() && !one.open.is_concluded() && !began_later(one));
            let is_stray_failure = *strength == Strength::Time
                && node.cause().is_some()
                && node.level != Level::Call
                && candidates.iter().any(Candidate::is_on_time);
            let is_timely = |one: &&Candidate<'_>| match is_stray_failure {
                true => one.misfit < SLACK && fit::is_passed_on_by(node, one.open),
                false => one.misfit < SLACK || !fits_an_open_try,
            };
            for one in candidates.iter().filter(is_timely).filter(|one| fit::agrees(node, one.open, self.forest)) {
                let lacks_receipt = !node.facts.shares_receipt(&one.open.known);
                let is_renumbered = node.facts.attempt.is_some_and(|it| it != one.open.known.attempt.unwrap_or(1));
                pairs.push(((lacks_receipt, one.misfit, is_renumbered, fit::delay(node, one.open), index), one));
            }
        }
        pairs.sort_by_key(|&(rank, one)| (rank, one.open.position));
        for ((lacks_receipt, misfit, _, delay, index), best) in pairs {
            let (node, candidates) = (&self.forest[equals[index].node], &equals[index].candidates);
            if self.taken[best.open.position] || node.parent != Parent::None {
                continue;
            }
            let may_be_a_retry = equals[index].strength < Strength::Id && self.follows_an_announcement(node);
            let may_be_a_further_one = may_be_a_retry || self.is_sent_with_another(equals, index);
            let is_as_good = |one: &&Candidate<'_>| {
                let at = one.open.position;
                (!self.taken[at] || (self.guessed[at] && node.level != Level::Call) || may_be_a_further_one)
                    && one.misfit <= misfit
                    && (fit::delay(node, one.open) <= delay || may_be_a_retry)
                    && fit::agrees(node, one.open, self.forest)
            };
            let rivals: Vec<Candidate<'_>> = candidates.iter().filter(is_as_good).copied().collect();
            let is_guess = lacks_receipt
                && !self.are_alike_to(node, &rivals)
                && rivals.iter().any(|rival| rival.open.reads != Some(true));
            self.attach(node.id, best, if is_guess { &rivals } else { &[] });
        }
    }

    /// A request that leaves soon after a retry was announced may be that retry, whichever call has just begun.
    fn follows_an_announcement(&self, request: &Node<'_>) -> bool {
        let earlier = self.forest.before(request.id).take(NEIGHBOURS).filter(|it| it.writer.id == request.writer.id);
        let mut announcements = earlier.flat_map(|node| &node.announcements);
        request.level == Level::Request
            && announcements.any(|line| request.first().since(line).is_some_and(|gap| gap <= ECHO))
    }

    /// Of two requests that leave at one instant, either may be a further one of a call that has had its first.
    fn is_sent_with_another(&self, equals: &[Unplaced<'_>], index: usize) -> bool {
        let node = &self.forest[equals[index].node];
        let next = equals.get(index + 1).map(|next| &self.forest[next.node]);
        node.level == Level::Request
            && equals[index].strength == Strength::Time
            && node.first().time.is_some_and(|time| time.is_fine())
            && next.and_then(|next| next.first().since(node.first())).is_some_and(|gap| gap <= SAME_INSTANT)
    }

    /// Under a parent that has no node yet, and whose ending leaves room for this one.
    fn place_leftover(&mut self, unplaced: &Unplaced<'_>) {
        let node = &self.forest[unplaced.node];
        let has_room = |open: &OpenParent| {
            let may_hide_a_failure = open.was_empty || open.outcome == Some(Outcome::Unconfirmed);
            !self.taken[open.position] && (!open.is_concluded() || (node.cause().is_some() && may_hide_a_failure))
        };
        let (mut fitting, mut vacant) = (unplaced.candidates.clone(), unplaced.candidates.clone());
        vacant.retain(|one| has_room(one.open));
        keep_preferred(&mut fitting, Candidate::is_on_time);
        // A refusal or a success would close the try that it is put under, so it must fit however coarse its time is.
        let must_fit = node.first().time.is_some_and(|time| time.is_fine() || node.did_not_run() || node.succeeded());
        if must_fit && fitting.iter().any(Candidate::is_on_time) {
            vacant.retain(|one| one.misfit < SLACK);
        }
        keep_preferred(&mut vacant, Candidate::is_on_time);
        keep_preferred(&mut vacant, |one| node.began().is_some() && fit::delay(node, one.open) == Span::ZERO);
        keep_preferred(&mut vacant, |one| node.facts.attempt.is_some() && one.open.known.attempt == node.facts.attempt);
        // A failure may be a first try within any call, and a success a further try within any that is open.
        let is_anonymous = node.level != Level::Call && unplaced.strength == Strength::Time;
        let could_have_made_it = |one: &&Candidate<'_>| {
            let may_try_again = self.forest[one.open.node].level == Level::Call && node.began().is_none();
            is_anonymous && (node.cause().is_some() || (may_try_again && !one.open.is_concluded()))
        };
        let rivals: Vec<Candidate<'_>> =
            vacant.iter().chain(fitting.iter().filter(could_have_made_it)).copied().collect();
        match vacant.first() {
            Some(first) => self.attach(node.id, first, if self.are_alike_to(node, &rivals) { &[] } else { &rivals }),
            None => self.place_extra(unplaced, fitting),
        }
    }

    /// Every parent that fits has its try already, or needs none.
    fn place_extra(&mut self, unplaced: &Unplaced<'_>, mut fitting: Vec<Candidate<'_>>) {
        let node = &self.forest[unplaced.node];
        if node.level == Level::Call && unplaced.strength != Strength::Id {
            // An end with no start says too little to be tied to one call by its time.
            let is_named = (node.facts.tool.is_some() || node.facts.attempt.is_some())
                && (node.start.is_some() || !node.writer.starts_calls || unplaced.strength > Strength::Time);
            let is_like = |&sibling: &NodeId| {
                let sibling = &self.forest[sibling].facts;
                sibling.fits_intent(&node.facts)
                    && !sibling.ids_differ(&node.facts)
                    && !sibling.keys_differ(&node.facts)
            };
            // Only if a gateway may have sent the parent's call again.
            fitting.retain(|one| {
                let is_in_time = !one.open.is_concluded() || (one.is_on_time() && node.first().time.is_some());
                is_named && is_in_time && self.forest[one.open.node].children.iter().take(MOST_CANDIDATES).all(is_like)
            });
        }
        keep_preferred(&mut fitting, |one| node.facts.shares_receipt(&one.open.known));
        let Some(last) = fitting.last() else { return };
        // The supplier serves others too, so beside a request that we saw answered, an anonymous line is only a doubt.
        let may_be_foreign = unplaced.strength == Strength::Time
            && node.writer.hop == Hop::Supplier
            && node.level != Level::ProxyTry
            && node.succeeded()
            && last.open.is_concluded()
            && self.forest[last.open.node].level != Level::Call;
        // Nor does time alone put its lines about two references under one call.
        let mut siblings = self.forest[last.open.node].children.iter().take(NEIGHBOURS);
        let is_of_another = unplaced.strength == Strength::Time
            && node.writer.hop == Hop::Supplier
            && siblings.any(|&it| self.forest[it].facts.references_differ(&node.facts));
        if self.are_alike_to(node, &fitting) && !may_be_foreign && !is_of_another {
            self.attach(node.id, last, &[]);
        } else if node.level != Level::Call || !node.facts.states_intent() {
            self.forest.set_parent(unplaced.node, one_of(&fitting, None));
        }
    }

    /// A refusal that found no place of its own may explain an outer failure as well as the try that was put there.
    fn reopen_contested(&mut self, equals: &[Unplaced<'_>]) {
        let is_anonymous_failure = |unplaced: &&Unplaced<'_>| {
            let node = &self.forest[unplaced.node];
            unplaced.strength == Strength::Time && node.level != Level::Call && node.cause().is_some()
        };
        let (refusals, others): (Vec<_>, Vec<_>) =
            equals.iter().filter(is_anonymous_failure).partition(|it| self.forest[it.node].did_not_run());
        let mut contested = BTreeSet::new();
        for Unplaced { node, candidates, .. } in refusals {
            let refusal = &self.forest[*node];
            if refusal.parent.node().is_none_or(|parent| self.forest[parent].children.len() > 1) {
                let passing = candidates.iter().filter(|one| fit::is_passed_on_as(refusal, one.open.known.status));
                contested.extend(passing.map(|one| one.open.node));
            }
        }
        for Unplaced { node, candidates, .. } in others {
            let is_contested = self.forest[*node].parent.node().is_some_and(|parent| contested.contains(&parent));
            if is_contested && !self.are_alike_to(&self.forest[*node], candidates) {
                self.forest.set_parent(*node, one_of(candidates, None));
            }
        }
    }

    /// A line that only its time ties to a call, and whose ending that call does not pass on, may as well be about
    /// another call that has no line in this log.
    fn reopen_unvouched(&mut self, id: NodeId, parents: &OpenParents, tools: &Tools<'_>) {
        let (forest, node) = (&*self.forest, &self.forest[id]);
        let Parent::Sure(link @ Link { strength: Strength::Time, .. }) = node.parent else { return };
        let told = forest.outcome_source(link.to).filter(|_| forest[link.to].children.len() == 1);
        let is_unvouched = match node.level {
            Level::Call => false,
            Level::ProxyTry => !node.did_not_run() && told.is_none_or(|told| told.facts.status.is_none()),
            _ => node.is_startless_refusal() || (node.succeeded() && !told.is_some_and(Node::succeeded)),
        };
        if !is_unvouched || node.facts.writes() == Some(false) || node.first().time.is_none() {
            return;
        }
        let near = parents.nearby(node, 0.0);
        let Some(own) = near.iter().find(|open| open.node == link.to) else { return };
        let is_rival = |open: &&&OpenParent| {
            let other = &forest[open.node];
            let is_whole = other.level == Level::ProxyTry
                || (node.succeeded() && other.level != Level::Call && other.did_not_run())
                || (node.is_startless_refusal() && (open.is_concluded() || other.level != Level::Call));
            !self.taken[open.position]
                && !is_whole
                && open.reads != Some(true)
                && !open.is_same_intent(own, forest)
                && fit::strength(node, open, forest).is_some()
                && fit::misfit(node, open, forest).is_some_and(|misfit| misfit < SLACK)
                && fit::is_same_subject(node, open, forest, tools) != Some(false)
        };
        let mut links: Vec<Link> = near.iter().filter(is_rival).map(|open| Link { to: open.node, ..link }).collect();
        if !links.is_empty() {
            links.push(link);
            let guess = node.succeeded().then_some(link.to);
            self.forest.set_parent(id, Parent::OneOf { links, guess });
        }
    }

    /// Whether the node proves the same under any of these.
    fn are_alike_to(&self, node: &Node<'_>, candidates: &[Candidate<'_>]) -> bool {
        // A key may make an open try harmless, so it matters whose key that was.
        let takes_its_key = node.level != Level::Call && node.cause().is_some() && !node.did_not_run();
        candidates.windows(2).all(|pair| {
            let (one, other) = (pair[0].open, pair[1].open);
            one.is_same_intent(other, self.forest) && !(takes_its_key && one.known.keys_differ(&other.known))
        })
    }

    /// With `rivals`, it is a guess.
    fn attach(&mut self, id: NodeId, chosen: &Candidate<'_>, rivals: &[Candidate<'_>]) {
        let (node, outer) = (&self.forest[id], &self.forest[chosen.open.node]);
        // A guess is no part of any action, so a call that says what it is for stands on its own instead.
        if !rivals.is_empty() && node.level == Level::Call && node.facts.states_intent() {
            return;
        }
        self.taken[chosen.open.position] = true;
        self.guessed[chosen.open.position] |= !rivals.is_empty();
        // Where no log shows the single requests, a record made after its maker answered 5xx may be another try's.
        // So may one made long before, unless an id or the request's start ties the two.
        let is_apart_from_the_answer = (node.level, outer.level) == (Level::Record, Level::Answer)
            && outer.writer.id == node.writer.id
            && outer.facts.status >= Some(500)
            && match node.first().order > outer.last().order {
                true => node.first().since(outer.last()) > Some(SLACK),
                false => {
                    let is_tied = outer.began().is_some() || node.facts.shares_id(&outer.facts);
                    !is_tied && outer.last().since(node.first()) > Some(TOLERATED_SKEW)
                }
            };
        if is_apart_from_the_answer && outer.parent == Parent::None && !node.facts.shares_id(&outer.facts) {
            return;
        }
        // A log that breaks off at a request shows no further ones either.
        let is_cut_off = |request: &&Node<'_>| {
            request.level == Level::Request && self.forest.lineage(request.id).all(|above| above.end.is_none())
        };
        let above = self.forest.lineage(outer.id).take_while(|_| !outer.parent.is_ambiguous()).skip(1);
        let call = { above }.find(|it| !is_cut_off(it)).filter(|it| it.level == Level::Call).map(|call| call.id);
        let to = call.filter(|_| is_apart_from_the_answer).unwrap_or(outer.id);
        // A read makes no record, so one with its id was made by another request of its call.
        let is_under_a_read = node.level == Level::Record && !node.facts.exported && chosen.open.reads == Some(true);
        let its_call = self.forest.lineage(outer.id).find(|it| it.level == Level::Call).map(|call| call.id);
        let to = its_call.filter(|_| is_under_a_read && chosen.strength == Strength::Id).unwrap_or(to);
        self.given_children.insert(to);
        let sure = Parent::Sure(Link { to, strength: chosen.strength });
        self.forest.set_parent(id, if rivals.is_empty() { sure } else { one_of(rivals, Some(to)) });
    }
}

#[cfg(test)]
mod tests {
    use crate::correlate::examples::actions;

    #[test]
    fn a_second_record_under_one_answered_call_is_a_second_try() {
        let logs = "agent.log
            00:00.0 calling tool create_booking day=4 request_id=c81f
            00:04.0 tool create_booking succeeded request_id=c81f booking_id=BK-7711
            supplier.log
            00:00.5 booking created booking_id=BK-7710 day=4 request_id=c81f
            00:03.9 booking created booking_id=BK-7711 day=4 request_id=c81f";
        assert_eq!(actions(logs), ["create_booking duplicated 2 BK-7710 BK-7711"]);
    }

    #[test]
    fn a_success_with_no_id_is_not_a_failed_calls_while_another_call_lacks_its_line() {
        let logs = r#"agent.log
            00:00.1 calling tool create_order sku=A-1
            00:00.2 tool create_order failed status=502 duration_ms=100
            00:00.3 calling tool create_order sku=B-2
            00:00.6 tool create_order failed status=429 duration_ms=300
            access.log
            10.0.0.5 - - [04/May/2026:10:00:00 +0000] "POST /v1/orders HTTP/1.1" 201 12 "-" "shop""#;
        assert!(actions(logs).iter().all(|action| action.starts_with("create_order unknown")), "{:?}", actions(logs));
    }

    #[test]
    fn a_refusal_with_no_id_clears_no_call_while_an_unanswered_one_lacks_its_line() {
        let logs = r#"agent.log
            00:00.1 calling tool create_order sku=A-1
            00:00.2 calling tool create_order sku=B-2
            00:00.4 tool create_order failed status=429 sku=A-1
            00:09.0 tool create_order timed out sku=B-2
            access.log
            10.0.0.5 - - [04/May/2026:10:00:00 +0000] "POST /v1/orders HTTP/1.1" 429 12 "-" "shop""#;
        assert!(actions(logs).iter().all(|action| action.starts_with("create_order unknown")), "{:?}", actions(logs));
    }

    #[test]
    fn a_record_long_before_a_server_error_may_be_an_earlier_trys() {
        let failed_at = |time: &str| {
            actions(&format!(
                "agent.log
                00:00.0 calling tool create_booking day=4
                00:{time}5 tool create_booking failed status=500
                supplier.log
                00:00.2 booking created booking_id=BK-7710 day=4
                00:{time}0 POST /v1/bookings status=500"
            ))
        };
        assert_eq!(failed_at("00.3"), ["create_booking executed 1 BK-7710"]);
        assert_eq!(failed_at("04.3"), ["create_booking maybe_duplicated 2 BK-7710"]);
    }
}
