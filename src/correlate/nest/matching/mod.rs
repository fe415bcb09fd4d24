//! Decides, for each node of one witness, which tip it goes under.

mod candidates;

use std::collections::BTreeSet;

use super::link::{self, Link};
use super::tips::{Tip, Tips};
use crate::correlate::calls::keep_preferred;
use crate::correlate::{Forest, Level, Tools};
use crate::event::{Cause, Outcome};
use crate::terms::Hop;
use crate::time::Span;

/// Where one tip fits exactly, another may be off by this much and still be a candidate.
const SLACK: Span = Span::millis(250);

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
    parents: BTreeSet<usize>,
}

impl<'m, 'a> Matching<'m, 'a> {
    /// Returns the nodes that were given children.
    pub fn run(forest: &'m mut Forest<'a>, tips: &'m Tips, witness: &[usize], tools: &'m Tools<'m>) -> BTreeSet<usize> {
        let mut matching = Self { forest, tips, tools, taken: vec![false; tips.all.len()], parents: BTreeSet::new() };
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
            leftovers.sort_by_key(|seeker| {
                (seeker.candidates.len() > 1, matching.forest[seeker.node].cause().is_some_and(Cause::did_not_run))
            });
            leftovers.into_iter().for_each(|seeker| matching.place_leftover(seeker));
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
                && seeker
                    .candidates
                    .iter()
                    .any(|candidate| candidate.misfit == Span::ZERO && !self.tip(candidate).is_concluded());
            let is_timely = |candidate: &&Candidate| !fits_an_open_try || candidate.misfit < SLACK;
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
                !self.taken[candidate.tip]
                    && candidate.misfit <= fit.1
                    && link::delay(node, other) <= fit.3
                    && link::agrees(node, other)
            };
            let rivals: Vec<Candidate> = seeker.candidates.iter().filter(is_as_good).copied().collect();
            let is_guess = fit.0
                && !self.are_one_intent(&rivals)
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
        if fitting.iter().any(|candidate| candidate.misfit == Span::ZERO)
            && node.first().time.is_some_and(|time| time.precision < Span::seconds(1))
        {
            vacant.retain(|candidate| candidate.misfit < SLACK);
        }
        keep_preferred(&mut vacant, |candidate| candidate.misfit == Span::ZERO);
        if node.began().is_some() {
            keep_preferred(&mut vacant, |candidate| link::delay(node, self.tip(candidate)) == Span::ZERO);
        }
        keep_preferred(&mut vacant, |candidate| {
            node.facts.attempt.is_some() && self.tip(candidate).known.attempt == node.facts.attempt
        });
        // A refusal clears a write, so it must be nobody else's.
        let is_refusal = node.cause().is_some_and(Cause::did_not_run);
        let contenders = if is_refusal && seeker.link == Link::Circumstance {
            [fitting.as_slice(), &vacant].concat()
        } else {
            vacant.clone()
        };
        match vacant.first() {
            Some(first) if self.are_one_intent(&contenders) => self.attach(seeker.node, first.tip, &[]),
            Some(first) => self.attach(seeker.node, first.tip, &contenders),
            None => self.place_extra(seeker, fitting),
        }
    }

    /// Every tip that fits has its try already, or needs none.
    fn place_extra(&mut self, seeker: &Seeker, mut fitting: Vec<Candidate>) {
        let node = &self.forest[seeker.node];
        if node.level == Level::Call {
            let is_named = node.facts.tool.is_some() || node.facts.attempt.is_some();
            fitting.retain(|candidate| {
                seeker.link == Link::Id
                    || (is_named
                        && (!self.tip(candidate).is_concluded()
                            || candidate.misfit == Span::ZERO && node.first().time.is_some()))
            });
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
        if self.are_one_intent(&fitting) && !may_be_foreign {
            self.attach(seeker.node, last.tip, &[]);
        } else if node.level != Level::Call || node.facts.our_ref.is_none() {
            self.forest[seeker.node].rivals = fitting.iter().map(|candidate| self.tip(candidate).node).collect();
        }
    }

    fn are_one_intent(&self, candidates: &[Candidate]) -> bool {
        candidates.windows(2).all(|pair| {
            let (one, other) = (self.tip(&pair[0]), self.tip(&pair[1]));
            one.root == other.root
                || one.known.fits_intent(&other.known)
                || (one.known.shares_reference_or_key(&other.known) && !one.known.tools_differ(&other.known))
        })
    }

    fn attach(&mut self, node: usize, tip: usize, rivals: &[Candidate]) {
        self.taken[tip] = true;
        let (inner, mut parent) = (&self.forest[node], self.tips.all[tip].node);
        // Where no log shows the single requests, a record made after its maker answered 5xx may be another try's.
        let answer = &self.forest[parent];
        let is_after_the_answer = std::ptr::eq(answer.writer, inner.writer)
            && inner.first().order > answer.last().order
            && answer.facts.status >= Some(500)
            && inner.first().since(answer.last()).is_some_and(|gap| gap > SLACK);
        let shows_no_requests = answer.parent.is_some_and(|outer| self.forest[outer].level == Level::Call);
        if inner.level == Level::Record && answer.level == Level::Answer && is_after_the_answer && shows_no_requests {
            parent = answer.parent.unwrap_or(parent);
        }
        self.parents.insert(parent);
        self.forest[node].rivals = rivals.iter().map(|rival| self.tip(rival).node).collect();
        self.forest.attach(node, parent);
    }
}
