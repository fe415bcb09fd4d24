//! Decides, for each node of one witness, which tip it goes under.

mod candidates;

use std::collections::BTreeSet;

use super::link::{self, Link, SLACK};
use super::tips::{Tip, Tips};
use crate::correlate::calls::keep_preferred;
use crate::correlate::{Forest, Level, Node, Tools};
use crate::event::{Outcome, Request};
use crate::terms::Hop;
use crate::time::Span;

#[derive(Clone, Copy)]
struct Candidate {
    tip: usize,
    link: Link,
    misfit: Span,
}

struct Seeker {
    node: usize,
    link: Link,
    candidates: Vec<Candidate>,
}

pub struct Matching<'m, 'a> {
    forest: &'m mut Forest<'a>,
    tips: &'m Tips,
    tools: &'m Tools<'m>,
    taken: Vec<bool>,
    /// The tips whose node is a guess, so that they may yet be another node's.
    guessed: Vec<bool>,
    parents: BTreeSet<usize>,
    /// The kinds of record that the witness writes.
    endpoints: BTreeSet<String>,
}

impl<'m, 'a> Matching<'m, 'a> {
    /// Returns the nodes that were given children.
    pub fn run(forest: &'m mut Forest<'a>, tips: &'m Tips, witness: &[usize], tools: &'m Tools<'m>) -> BTreeSet<usize> {
        let (taken, guessed) = (vec![false; tips.all.len()], vec![false; tips.all.len()]);
        let writes =
            witness.iter().filter_map(|&id| forest[id].facts.request.as_ref().filter(|it| it.writes == Some(true)));
        let endpoints = writes.filter_map(Request::endpoint).collect();
        let mut matching = Self { forest, tips, tools, taken, guessed, endpoints, parents: BTreeSet::new() };
        let share = |at: usize| at as f64 / witness.len() as f64;
        let mut seekers: Vec<Seeker> =
            witness.iter().enumerate().filter_map(|(at, &id)| matching.seeker(id, share(at))).collect();
        matching.drop_contradicted(&mut seekers);
        seekers.sort_by_key(|seeker| seeker.link);
        for seekers in seekers.chunk_by(|one, other| one.link == other.link) {
            matching.place_agreeing(seekers);
            // First those with no choice. Then what may have run, so that a refusal cannot take its place.
            let mut leftovers: Vec<&Seeker> =
                seekers.iter().filter(|seeker| matching.forest[seeker.node].parent.is_none()).collect();
            leftovers.sort_by_key(|seeker| (seeker.candidates.len() > 1, matching.forest[seeker.node].did_not_run()));
            leftovers.into_iter().for_each(|seeker| matching.place_leftover(seeker));
            matching.unseat_contested(seekers);
        }
        matching.parents
    }

    fn tip(&self, candidate: &Candidate) -> &'m Tip {
        &self.tips.all[candidate.tip]
    }

    /// One node for each tip whose ending it repeats, best fits first.
    fn place_agreeing(&mut self, seekers: &[Seeker]) {
        let mut pairs = Vec::new();
        for (index, seeker) in seekers.iter().enumerate() {
            let node = &self.forest[seeker.node];
            // A line written before a retry began belongs to the try that was open then, whatever receipt it shares.
            let fits_an_open_try = seeker.link <= Link::Reference
                && !node.writer.is_skewed
                && seeker
                    .candidates
                    .iter()
                    .any(|candidate| candidate.misfit == Span::ZERO && !self.tip(candidate).is_concluded());
            let is_stray_failure = seeker.link == Link::Circumstance
                && node.cause().is_some()
                && node.level != Level::Call
                && seeker.candidates.iter().any(|candidate| candidate.misfit == Span::ZERO);
            let is_timely = |candidate: &&Candidate| match is_stray_failure {
                true => candidate.misfit < SLACK && link::is_passed_on_by(node, self.tip(candidate)),
                false => candidate.misfit < SLACK || !fits_an_open_try,
            };
            for candidate in
                seeker.candidates.iter().filter(is_timely).filter(|candidate| link::agrees(node, self.tip(candidate)))
            {
                let tip = self.tip(candidate);
                let is_renumbered = node.facts.attempt.is_some_and(|number| number != tip.known.attempt.unwrap_or(1));
                let fit =
                    (!node.facts.shares_receipt(&tip.known), candidate.misfit, is_renumbered, link::delay(node, tip));
                pairs.push((fit, index, candidate.tip));
            }
        }
        pairs.sort_unstable();
        for (fit, index, tip) in pairs {
            let seeker = &seekers[index];
            let node = &self.forest[seeker.node];
            if self.taken[tip] || node.parent.is_some() {
                continue;
            }
            let is_as_good = |candidate: &&Candidate| {
                let other = self.tip(candidate);
                (!self.taken[candidate.tip] || (self.guessed[candidate.tip] && node.level != Level::Call))
                    && candidate.misfit <= fit.1
                    && link::delay(node, other) <= fit.3
                    && link::agrees(node, other)
            };
            let rivals: Vec<Candidate> = seeker.candidates.iter().filter(is_as_good).copied().collect();
            let is_guess = fit.0
                && !self.are_alike_to(node, &rivals)
                && rivals.iter().any(|rival| self.tip(rival).reads != Some(true));
            self.attach(seeker.node, tip, if is_guess { &rivals } else { &[] });
        }
    }

    fn place_leftover(&mut self, seeker: &Seeker) {
        let node = &self.forest[seeker.node];
        let mut fitting = seeker.candidates.clone();
        let could_hide_it = |tip: &Tip| {
            !tip.is_concluded()
                || (node.cause().is_some() && (self.was_empty(tip) || tip.outcome == Some(Outcome::Hidden)))
        };
        let mut vacant: Vec<Candidate> = fitting
            .iter()
            .filter(|candidate| !self.taken[candidate.tip] && could_hide_it(self.tip(candidate)))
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
            keep_preferred(&mut vacant, |candidate| link::delay(node, self.tip(candidate)) == Span::ZERO);
        }
        keep_preferred(&mut vacant, |candidate| {
            node.facts.attempt.is_some() && self.tip(candidate).known.attempt == node.facts.attempt
        });
        // A failure may be a first try within any call, and a success a further try within any that is open.
        let is_anonymous = node.level != Level::Call && seeker.link == Link::Circumstance;
        let could_have_made_it = |candidate: &&Candidate| {
            let may_try_again = self.forest[self.tip(candidate).node].level == Level::Call && node.began().is_none();
            is_anonymous && (node.cause().is_some() || (may_try_again && !self.tip(candidate).is_concluded()))
        };
        let contenders: Vec<Candidate> =
            vacant.iter().chain(fitting.iter().filter(could_have_made_it)).copied().collect();
        match vacant.first() {
            Some(first) if self.are_alike_to(node, &contenders) => self.attach(seeker.node, first.tip, &[]),
            Some(first) => self.attach(seeker.node, first.tip, &contenders),
            None => self.place_extra(seeker, fitting),
        }
    }

    /// Every tip that fits has its try already, or needs none.
    fn place_extra(&mut self, seeker: &Seeker, mut fitting: Vec<Candidate>) {
        let node = &self.forest[seeker.node];
        if node.level == Level::Call {
            let is_named = node.facts.tool.is_some() || node.facts.attempt.is_some();
            let may_be_resent = |candidate: &Candidate| {
                let tip = self.tip(candidate);
                let is_in_time = !tip.is_concluded() || (candidate.misfit == Span::ZERO && node.first().time.is_some());
                let is_like = |&sibling: &usize| {
                    let sibling = &self.forest[sibling].facts;
                    sibling.fits_intent(&node.facts)
                        && !sibling.ids_differ(&node.facts)
                        && !sibling.keys_differ(&node.facts)
                };
                is_named && is_in_time && self.forest[tip.node].children.iter().take(4).all(is_like)
            };
            fitting.retain(|candidate| seeker.link == Link::Id || may_be_resent(candidate));
        }
        keep_preferred(&mut fitting, |candidate| node.facts.shares_receipt(&self.tip(candidate).known));
        let Some(last) = fitting.last() else { return };
        let tip = self.tip(last);
        // The supplier serves others too, so beside a request that we saw answered, an anonymous line is only a doubt.
        let may_be_foreign = seeker.link == Link::Circumstance
            && node.writer.hop == Hop::Supplier
            && node.level != Level::ProxyTry
            && node.succeeded()
            && tip.is_concluded()
            && self.forest[tip.node].level != Level::Call;
        if self.are_alike_to(node, &fitting) && !may_be_foreign {
            self.attach(seeker.node, last.tip, &[]);
        } else if node.level != Level::Call || !node.facts.states_intent() {
            self.forest[seeker.node].rivals = fitting.iter().map(|candidate| self.tip(candidate).node).collect();
        }
    }

    /// A refusal that found no place of its own may explain an outer failure as well as the try that was put there.
    fn unseat_contested(&mut self, seekers: &[Seeker]) {
        let failures = |is_refusal: bool| {
            let is_such = |node: &Node<'_>| {
                node.level != Level::Call && node.cause().is_some_and(|cause| cause.did_not_run() == is_refusal)
            };
            let anonymous = seekers.iter().filter(|seeker| seeker.link == Link::Circumstance);
            anonymous.filter(|seeker| is_such(&self.forest[seeker.node])).collect::<Vec<_>>()
        };
        let (refusals, others) = (failures(true), failures(false));
        let mut contested = BTreeSet::new();
        for seeker in refusals {
            let refusal = &self.forest[seeker.node];
            if refusal.parent.is_none_or(|parent| self.forest[parent].children.len() > 1) {
                let tips = seeker.candidates.iter().map(|candidate| self.tip(candidate));
                contested
                    .extend(tips.filter(|tip| link::is_passed_on_as(refusal, tip.known.status)).map(|tip| tip.node));
            }
        }
        for seeker in others {
            let node = &self.forest[seeker.node];
            let Some(parent) = node.parent.filter(|parent| contested.contains(parent)) else { continue };
            if !self.are_alike_to(node, &seeker.candidates) {
                let rivals = seeker.candidates.iter().map(|candidate| self.tip(candidate).node).collect();
                self.forest[parent].children.retain(|&child| child != seeker.node);
                (self.forest[seeker.node].parent, self.forest[seeker.node].rivals) = (None, rivals);
            }
        }
    }

    /// Whether the node proves the same under any of these.
    fn are_alike_to(&self, node: &Node<'_>, candidates: &[Candidate]) -> bool {
        // A key may make an open try harmless, so it matters whose key that was.
        let takes_its_key = node.level != Level::Call && node.cause().is_some_and(|cause| !cause.did_not_run());
        candidates.windows(2).all(|pair| {
            let (one, other) = (self.tip(&pair[0]), self.tip(&pair[1]));
            one.is_same_intent(other, self.forest) && !(takes_its_key && one.known.keys_differ(&other.known))
        })
    }

    fn attach(&mut self, node: usize, tip: usize, rivals: &[Candidate]) {
        // A guess is no part of any action, so a call that says what it is for stands on its own instead.
        if !rivals.is_empty() && self.forest[node].level == Level::Call && self.forest[node].facts.states_intent() {
            return;
        }
        (self.taken[tip], self.guessed[tip]) = (true, self.guessed[tip] || !rivals.is_empty());
        let (inner, mut parent) = (&self.forest[node], self.tips.all[tip].node);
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
        self.parents.insert(parent);
        self.forest[node].rivals = rivals.iter().map(|rival| self.tip(rival).node).collect();
        self.forest.attach(node, parent);
    }
}
