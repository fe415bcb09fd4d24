//! Decides, for each node of one witness, which tip it goes under.

use std::collections::BTreeSet;

use super::link::{self, Link};
use super::tips::{Tip, Tips};
use crate::correlate::calls::keep_preferred;
use crate::correlate::{Forest, Level, Node, Tools};
use crate::event::{Cause, Facts, Outcome};
use crate::terms::Hop;
use crate::time::Span;

/// The most candidates that one node keeps, and that a report names.
const MOST_CANDIDATES: usize = 16;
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

    fn seeker(&mut self, id: usize, share: f64) -> Option<Seeker> {
        let node = &self.forest[id];
        if let Some(tip) = self.tips.on_same_line(node).filter(|_| node.level != Level::Call) {
            return Some(Seeker {
                node: id,
                link: Link::Id,
                candidates: vec![Candidate { tip, link: Link::Id, misfit: Span::ZERO }],
            });
        }
        let (mut candidates, untimely) = self.weigh(node, self.tips.sharing(node, share));
        if !candidates.iter().any(|candidate| candidate.link <= Link::Reference) {
            if let Some(candidate) = untimely.filter(|candidate| {
                candidate.link <= Link::Reference || !candidates.iter().any(|fitting| fitting.link == Link::Likeness)
            }) {
                return self.place_untimely(id, candidate);
            }
            candidates.extend(self.weigh(node, self.tips.nearby(node, share).collect()).0);
        }
        let link = candidates.iter().map(|candidate| candidate.link).min()?;
        candidates.retain(|candidate| candidate.link == link);
        candidates.sort_by_key(|candidate| candidate.tip);
        candidates.dedup_by_key(|candidate| candidate.tip);
        self.narrow(node, link, &mut candidates);
        (!candidates.is_empty()).then_some(Seeker { node: id, link, candidates })
    }

    /// The tips that fit, and one that is firmly linked though its time does not fit.
    fn weigh(&self, node: &Node<'_>, mut tips: Vec<usize>) -> (Vec<Candidate>, Option<Candidate>) {
        tips.sort_unstable();
        tips.dedup();
        let (mut fitting, mut untimely) = (Vec::new(), None);
        // A record like the one that a call made, soon after it, may be a proxy's or a server's second try.
        let is_second_record = |link: Link, tip: &Tip| {
            let gap = node.first().time.zip(tip.until).map(|(mine, theirs)| mine.at - theirs.at);
            link == Link::Likeness
                && node.level == Level::Record
                && !node.facts.exported
                && gap.is_some_and(|gap| gap > Span::ZERO && gap < Span::minutes(2))
        };
        for tip in tips {
            let Some(link) = link::link(node, &self.tips.all[tip], self.forest) else { continue };
            let subject = || link::is_same_subject(node, &self.tips.all[tip], self.forest, self.tools);
            match link::misfit(node, &self.tips.all[tip], self.forest) {
                Some(misfit) => fitting.push(Candidate { tip, link, misfit }),
                None if (link <= Link::Reference || is_second_record(link, &self.tips.all[tip]))
                    && subject() != Some(false) =>
                {
                    untimely = Some(Candidate { tip, link, misfit: Span::ZERO })
                }
                None => {}
            }
        }
        (fitting, untimely)
    }

    /// A line that shares an intent with a try, at a time when that try cannot have caused it, is a try of its own.
    fn place_untimely(&mut self, id: usize, candidate: Candidate) -> Option<Seeker> {
        let (tip, node) = (self.tip(&candidate), &self.forest[id]);
        let times = node.first().time.zip(tip.from.or(tip.until));
        let is_later = times.is_none_or(|(mine, theirs)| mine.at > theirs.at || mine.frame != theirs.frame);
        let is_slow = is_later && !tip.is_concluded() && node.start.is_none();
        let is_same_record =
            node.facts.shares_receipt(&tip.known) || (node.facts.exported && is_later && tip.known.receipts.is_empty());
        if candidate.link == Link::Likeness {
            self.forest[id].rivals = vec![tip.node];
            return None;
        } else if is_slow || is_same_record || (candidate.link == Link::Id && node.level != Level::Call) {
            return Some(Seeker { node: id, link: candidate.link, candidates: vec![candidate] });
        }
        if tip.reads != Some(true) || node.facts.writes() == Some(true) {
            let facts = &mut self.forest[id].facts;
            facts.tool = facts.tool.take().or_else(|| tip.known.tool.clone());
        }
        None
    }

    fn narrow(&self, node: &Node<'_>, link: Link, candidates: &mut Vec<Candidate>) {
        let is_own = |candidate: &Candidate| {
            self.forest
                .lineage(self.tip(candidate).node)
                .any(|outer| std::ptr::eq(outer.writer, node.writer) && outer.level <= Level::Request)
        };
        let subject = |candidate: &Candidate| link::is_same_subject(node, self.tip(candidate), self.forest, self.tools);
        keep_preferred(candidates, is_own);
        keep_preferred(candidates, |candidate| {
            let is_tagged =
                |outer: &Node<'_>| std::ptr::eq(outer.writer, node.writer) && outer.facts.tags == node.facts.tags;
            !node.facts.tags.is_empty() && self.forest.lineage(self.tip(candidate).node).any(is_tagged)
        });
        keep_preferred(candidates, |candidate| !node.facts.arguments_differ(&self.tip(candidate).known));
        keep_preferred(candidates, |candidate| !node.facts.keys_differ(&self.tip(candidate).known));
        keep_preferred(candidates, |candidate| !node.facts.references_differ(&self.tip(candidate).known));
        if node.facts.writes() == Some(true) {
            keep_preferred(candidates, |candidate| self.tip(candidate).reads != Some(true));
            candidates.retain(|candidate| {
                let is_plain =
                    link < Link::Circumstance || (node.writer.hop != Hop::Supplier && candidate.misfit == Span::ZERO);
                self.tip(candidate).reads != Some(true) || is_plain || subject(candidate) == Some(true)
            });
        }
        keep_preferred(candidates, |candidate| subject(candidate) == Some(true));
        keep_preferred(candidates, |candidate| subject(candidate) != Some(false));
        // Names are only a hint. They rule out a line of the supplier's, which serves others too.
        if link != Link::Id && node.writer.hop == Hop::Supplier {
            candidates.retain(|candidate| {
                subject(candidate) != Some(false)
                    || node.facts.shares_receipt(&self.tip(candidate).known)
                    || self.is_sole_tool()
            });
        }
        if node.is_loose && link == Link::Circumstance {
            candidates.retain(|candidate| {
                let tip = self.tip(candidate);
                !tip.is_concluded()
                    || link::agrees(node, tip)
                    || self.was_empty(tip)
                    || tip.outcome == Some(Outcome::Hidden)
            });
        }
        if candidates.len() > MOST_CANDIDATES && node.first().time.is_some() {
            candidates.sort_by_key(|candidate| (candidate.misfit, link::delay(node, self.tip(candidate))));
            let unsettled: Vec<Candidate> = candidates[MOST_CANDIDATES..]
                .iter()
                .filter(|candidate| !self.tip(candidate).is_concluded())
                .take(4)
                .copied()
                .collect();
            candidates.splice(MOST_CANDIDATES.., unsettled);
        }
    }

    fn is_sole_tool(&self) -> bool {
        let is_first_view = |tip: &Tip| tip.known.request.is_none() && tip.known.tool == self.tips.all[0].known.tool;
        self.tips.all.len() <= MOST_CANDIDATES && self.tips.all.iter().all(is_first_view)
    }

    /// A read that came back empty may be hiding a failure.
    fn was_empty(&self, tip: &Tip) -> bool {
        self.forest.lineage(tip.node).any(Node::found_nothing)
    }

    /// Where two logs are seen to share their ids, lines whose ids differ are different tries.
    fn drop_contradicted(&self, seekers: &mut Vec<Seeker>) {
        let any_pair = |test: &dyn Fn(&Facts, &Facts) -> bool| {
            seekers.iter().any(|seeker| {
                seeker
                    .candidates
                    .iter()
                    .any(|candidate| test(&self.forest[seeker.node].facts, &self.tip(candidate).known))
            })
        };
        let ids_carry = any_pair(&Facts::shares_id);
        let rpc_ids_carry = any_pair(&|mine, theirs| mine.rpc_id.is_some() && mine.rpc_id == theirs.rpc_id);
        for seeker in seekers.iter_mut().filter(|seeker| seeker.link != Link::Id) {
            let mine = &self.forest[seeker.node].facts;
            if rpc_ids_carry {
                keep_preferred(&mut seeker.candidates, |candidate| {
                    mine.rpc_id.is_none() || self.tip(candidate).known.rpc_id == mine.rpc_id
                });
            }
            seeker.candidates.retain(|candidate| !(ids_carry && mine.ids_differ(&self.tip(candidate).known)));
        }
        seekers.retain(|seeker| !seeker.candidates.is_empty());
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
