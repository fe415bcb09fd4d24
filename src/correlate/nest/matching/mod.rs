//! Decides, for each node of one witness, which tip it goes under.

mod candidates;

use std::collections::BTreeSet;

use super::link::{self, Link, SLACK};
use super::parents::{OpenParent, OpenParents};
use crate::base::time::Span;
use crate::correlate::calls::keep_preferred;
use crate::correlate::{Forest, Level, Node, Tools};
use crate::model::codes::Hop;
use crate::model::event::{Outcome, Request};

#[derive(Clone, Copy)]
struct Candidate {
    open: usize,
    link: Link,
    misfit: Span,
}

struct Unplaced {
    node: usize,
    link: Link,
    candidates: Vec<Candidate>,
}

pub struct Matching<'m, 'a> {
    forest: &'m mut Forest<'a>,
    parents: &'m OpenParents,
    tools: &'m Tools<'m>,
    taken: Vec<bool>,
    /// The tips whose node is a guess, so that they may yet be another node's.
    guessed: Vec<bool>,
    given_children: BTreeSet<usize>,
    /// The kinds of record that the witness writes.
    endpoints: BTreeSet<String>,
}

impl<'m, 'a> Matching<'m, 'a> {
    /// Returns the nodes that were given children.
    pub fn run(
        forest: &'m mut Forest<'a>,
        parents: &'m OpenParents,
        layer: &[usize],
        tools: &'m Tools<'m>,
    ) -> BTreeSet<usize> {
        let (taken, guessed) = (vec![false; parents.all.len()], vec![false; parents.all.len()]);
        let writes =
            layer.iter().filter_map(|&id| forest[id].facts.request.as_ref().filter(|it| it.writes == Some(true)));
        let endpoints = writes.filter_map(Request::endpoint).collect();
        let mut matching = Self { forest, parents, tools, taken, guessed, endpoints, given_children: BTreeSet::new() };
        let share = |at: usize| at as f64 / layer.len() as f64;
        let mut all_unplaced: Vec<Unplaced> =
            layer.iter().enumerate().filter_map(|(at, &id)| matching.unplaced(id, share(at))).collect();
        matching.drop_contradicted(&mut all_unplaced);
        all_unplaced.sort_by_key(|unplaced| unplaced.link);
        for all_unplaced in all_unplaced.chunk_by(|one, other| one.link == other.link) {
            matching.place_agreeing(all_unplaced);
            // First those with no choice. Then what may have run, so that a refusal cannot take its place.
            let mut leftovers: Vec<&Unplaced> =
                all_unplaced.iter().filter(|unplaced| matching.forest[unplaced.node].parent.is_none()).collect();
            leftovers
                .sort_by_key(|unplaced| (unplaced.candidates.len() > 1, matching.forest[unplaced.node].did_not_run()));
            leftovers.into_iter().for_each(|unplaced| matching.place_leftover(unplaced));
            matching.unseat_contested(all_unplaced);
        }
        matching.given_children
    }

    fn open(&self, candidate: &Candidate) -> &'m OpenParent {
        &self.parents.all[candidate.open]
    }

    /// One node for each tip whose ending it repeats, best fits first.
    fn place_agreeing(&mut self, all_unplaced: &[Unplaced]) {
        let mut pairs = Vec::new();
        for (index, unplaced) in all_unplaced.iter().enumerate() {
            let node = &self.forest[unplaced.node];
            // A line written before a retry began belongs to the try that was open then, whatever receipt it shares.
            let fits_an_open_try = unplaced.link <= Link::Reference
                && !node.writer.is_skewed
                && unplaced
                    .candidates
                    .iter()
                    .any(|candidate| candidate.misfit == Span::ZERO && !self.open(candidate).is_concluded());
            let is_stray_failure = unplaced.link == Link::Circumstance
                && node.cause().is_some()
                && node.level != Level::Call
                && unplaced.candidates.iter().any(|candidate| candidate.misfit == Span::ZERO);
            let is_timely = |candidate: &&Candidate| match is_stray_failure {
                true => candidate.misfit < SLACK && link::is_passed_on_by(node, self.open(candidate)),
                false => candidate.misfit < SLACK || !fits_an_open_try,
            };
            for candidate in unplaced
                .candidates
                .iter()
                .filter(is_timely)
                .filter(|candidate| link::agrees(node, self.open(candidate)))
            {
                let open = self.open(candidate);
                let is_renumbered = node.facts.attempt.is_some_and(|number| number != open.known.attempt.unwrap_or(1));
                let fit =
                    (!node.facts.shares_receipt(&open.known), candidate.misfit, is_renumbered, link::delay(node, open));
                pairs.push((fit, index, candidate.open));
            }
        }
        pairs.sort_unstable();
        for (fit, index, open) in pairs {
            let unplaced = &all_unplaced[index];
            let node = &self.forest[unplaced.node];
            if self.taken[open] || node.parent.is_some() {
                continue;
            }
            let is_as_good = |candidate: &&Candidate| {
                let other = self.open(candidate);
                (!self.taken[candidate.open] || (self.guessed[candidate.open] && node.level != Level::Call))
                    && candidate.misfit <= fit.1
                    && link::delay(node, other) <= fit.3
                    && link::agrees(node, other)
            };
            let rivals: Vec<Candidate> = unplaced.candidates.iter().filter(is_as_good).copied().collect();
            let is_guess = fit.0
                && !self.are_alike_to(node, &rivals)
                && rivals.iter().any(|rival| self.open(rival).reads != Some(true));
            self.attach(unplaced.node, open, if is_guess { &rivals } else { &[] });
        }
    }

    fn place_leftover(&mut self, unplaced: &Unplaced) {
        let node = &self.forest[unplaced.node];
        let mut fitting = unplaced.candidates.clone();
        let could_hide_it = |open: &OpenParent| {
            !open.is_concluded()
                || (node.cause().is_some() && (self.was_empty(open) || open.outcome == Some(Outcome::Unconfirmed)))
        };
        let mut vacant: Vec<Candidate> = fitting
            .iter()
            .filter(|candidate| !self.taken[candidate.open] && could_hide_it(self.open(candidate)))
            .copied()
            .collect();
        keep_preferred(&mut fitting, |candidate| candidate.misfit == Span::ZERO);
        // A refusal would clear the try that it is put under, so it must fit however coarse its time is.
        let must_fit = node.first().time.is_some_and(|time| time.precision < Span::seconds(1) || node.did_not_run());
        if must_fit && fitting.iter().any(|candidate| candidate.misfit == Span::ZERO) {
            vacant.retain(|candidate| candidate.misfit < SLACK);
        }
        keep_preferred(&mut vacant, |candidate| candidate.misfit == Span::ZERO);
        if node.began().is_some() {
            keep_preferred(&mut vacant, |candidate| link::delay(node, self.open(candidate)) == Span::ZERO);
        }
        keep_preferred(&mut vacant, |candidate| {
            node.facts.attempt.is_some() && self.open(candidate).known.attempt == node.facts.attempt
        });
        // A failure may be a first try within any call, and a success a further try within any that is open.
        let is_anonymous = node.level != Level::Call && unplaced.link == Link::Circumstance;
        let could_have_made_it = |candidate: &&Candidate| {
            let may_try_again = self.forest[self.open(candidate).node].level == Level::Call && node.began().is_none();
            is_anonymous && (node.cause().is_some() || (may_try_again && !self.open(candidate).is_concluded()))
        };
        let contenders: Vec<Candidate> =
            vacant.iter().chain(fitting.iter().filter(could_have_made_it)).copied().collect();
        match vacant.first() {
            Some(first) if self.are_alike_to(node, &contenders) => self.attach(unplaced.node, first.open, &[]),
            Some(first) => self.attach(unplaced.node, first.open, &contenders),
            None => self.place_extra(unplaced, fitting),
        }
    }

    /// Every tip that fits has its try already, or needs none.
    fn place_extra(&mut self, unplaced: &Unplaced, mut fitting: Vec<Candidate>) {
        let node = &self.forest[unplaced.node];
        if node.level == Level::Call {
            let is_named = node.facts.tool.is_some() || node.facts.attempt.is_some();
            let may_be_resent = |candidate: &Candidate| {
                let open = self.open(candidate);
                let is_in_time =
                    !open.is_concluded() || (candidate.misfit == Span::ZERO && node.first().time.is_some());
                let is_like = |&sibling: &usize| {
                    let sibling = &self.forest[sibling].facts;
                    sibling.fits_intent(&node.facts)
                        && !sibling.ids_differ(&node.facts)
                        && !sibling.keys_differ(&node.facts)
                };
                is_named && is_in_time && self.forest[open.node].children.iter().take(4).all(is_like)
            };
            fitting.retain(|candidate| unplaced.link == Link::Id || may_be_resent(candidate));
        }
        keep_preferred(&mut fitting, |candidate| node.facts.shares_receipt(&self.open(candidate).known));
        let Some(last) = fitting.last() else { return };
        let open = self.open(last);
        // The supplier serves others too, so beside a request that we saw answered, an anonymous line is only a doubt.
        let may_be_foreign = unplaced.link == Link::Circumstance
            && node.writer.hop == Hop::Supplier
            && node.level != Level::ProxyTry
            && node.succeeded()
            && open.is_concluded()
            && self.forest[open.node].level != Level::Call;
        if self.are_alike_to(node, &fitting) && !may_be_foreign {
            self.attach(unplaced.node, last.open, &[]);
        } else if node.level != Level::Call || !node.facts.states_intent() {
            self.forest[unplaced.node].rivals = fitting.iter().map(|candidate| self.open(candidate).node).collect();
        }
    }

    /// A refusal that found no place of its own may explain an outer failure as well as the try that was put there.
    fn unseat_contested(&mut self, all_unplaced: &[Unplaced]) {
        let failures = |is_refusal: bool| {
            let is_such = |node: &Node<'_>| {
                node.level != Level::Call && node.cause().is_some_and(|cause| cause.did_not_run() == is_refusal)
            };
            let anonymous = all_unplaced.iter().filter(|unplaced| unplaced.link == Link::Circumstance);
            anonymous.filter(|unplaced| is_such(&self.forest[unplaced.node])).collect::<Vec<_>>()
        };
        let (refusals, others) = (failures(true), failures(false));
        let mut contested = BTreeSet::new();
        for unplaced in refusals {
            let refusal = &self.forest[unplaced.node];
            if refusal.parent.is_none_or(|parent| self.forest[parent].children.len() > 1) {
                let parents = unplaced.candidates.iter().map(|candidate| self.open(candidate));
                contested.extend(
                    parents.filter(|open| link::is_passed_on_as(refusal, open.known.status)).map(|open| open.node),
                );
            }
        }
        for unplaced in others {
            let node = &self.forest[unplaced.node];
            let Some(parent) = node.parent.filter(|parent| contested.contains(parent)) else { continue };
            if !self.are_alike_to(node, &unplaced.candidates) {
                let rivals = unplaced.candidates.iter().map(|candidate| self.open(candidate).node).collect();
                self.forest[parent].children.retain(|&child| child != unplaced.node);
                (self.forest[unplaced.node].parent, self.forest[unplaced.node].rivals) = (None, rivals);
            }
        }
    }

    /// Whether the node proves the same under any of these.
    fn are_alike_to(&self, node: &Node<'_>, candidates: &[Candidate]) -> bool {
        // A key may make an open try harmless, so it matters whose key that was.
        let takes_its_key = node.level != Level::Call && node.cause().is_some_and(|cause| !cause.did_not_run());
        candidates.windows(2).all(|pair| {
            let (one, other) = (self.open(&pair[0]), self.open(&pair[1]));
            one.is_same_intent(other, self.forest) && !(takes_its_key && one.known.keys_differ(&other.known))
        })
    }

    fn attach(&mut self, node: usize, open: usize, rivals: &[Candidate]) {
        // A guess is no part of any action, so a call that says what it is for stands on its own instead.
        if !rivals.is_empty() && self.forest[node].level == Level::Call && self.forest[node].facts.states_intent() {
            return;
        }
        (self.taken[open], self.guessed[open]) = (true, self.guessed[open] || !rivals.is_empty());
        let (inner, mut parent) = (&self.forest[node], self.parents.all[open].node);
        // Where no log shows the single requests, a record made after its maker answered 5xx may be another try's.
        let answer = &self.forest[parent];
        let is_after_the_answer = std::ptr::eq(answer.writer, inner.writer)
            && inner.first().order > answer.last().order
            && answer.facts.status >= Some(500)
            && inner.first().since(answer.last()).is_some_and(|gap| gap > SLACK);
        let shows_no_requests =
            answer.rivals.is_empty() && answer.parent.is_some_and(|outer| self.forest[outer].level == Level::Call);
        if inner.level == Level::Record && answer.level == Level::Answer && is_after_the_answer && shows_no_requests {
            parent = answer.parent.unwrap_or(parent);
        }
        self.given_children.insert(parent);
        self.forest[node].rivals = rivals.iter().map(|rival| self.open(rival).node).collect();
        self.forest.attach(node, parent);
    }
}
