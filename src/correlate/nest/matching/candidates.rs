//! Finds the tips that a node could go under, by the strongest link that it has.

use std::collections::BTreeSet;

use super::{Candidate, Matching, Seeker};
use crate::correlate::calls::keep_preferred;
use crate::correlate::nest::link::{self, Link};
use crate::correlate::nest::tips::Tip;
use crate::correlate::{Level, Node};
use crate::event::{Facts, Outcome};
use crate::terms::Hop;
use crate::time::Span;

/// The most candidates that one node keeps, and that a report names.
const MOST_CANDIDATES: usize = 16;
/// How long after a call its request may still take effect.
const AFTERMATH: Span = Span::minutes(2);

impl Matching<'_, '_> {
    pub(super) fn seeker(&mut self, id: usize, share: f64) -> Option<Seeker> {
        let node = &self.forest[id];
        if let Some(tip) = self.tips.on_same_line(node).filter(|_| node.level != Level::Call) {
            return Some(Seeker {
                node: id,
                link: Link::Id,
                candidates: vec![Candidate { tip, link: Link::Id, misfit: Span::ZERO }],
            });
        }
        let (mut candidates, untimely) = self.weigh(node, self.tips.sharing(node, share));
        let is_outranked = |candidate: &Candidate| {
            node.level != Level::Call
                && untimely.is_some_and(|untimely| untimely.link == Link::Id)
                && node.facts.ids_differ(&self.tip(candidate).known)
        };
        candidates.retain(|candidate| !is_outranked(candidate));
        let is_its_write = |one: &Candidate| one.link <= Link::Reference && !self.is_a_lookup_of(node, one);
        if node.facts.exported && candidates.iter().chain(&untimely).any(is_its_write) {
            candidates.retain(|candidate| !self.is_a_lookup_of(node, candidate));
        }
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
        // A record like the one that a call made, during it or soon after, may be a proxy's or a server's other try.
        let is_second_record = |link: Link, tip: &Tip| {
            let window = tip.until.map(|until| self.forest[tip.root].began().unwrap_or(until).at..until.at + AFTERMATH);
            link == Link::Likeness
                && node.level == Level::Record
                && !node.facts.exported
                && window.zip(node.first().moment()).is_some_and(|(window, made)| window.contains(&made))
        };
        let rank = |one: &Candidate| (self.is_a_lookup_of(node, one), one.link);
        for tip in tips {
            let Some(link) = link::link(node, &self.tips.all[tip], self.forest) else { continue };
            let subject = || link::is_same_subject(node, &self.tips.all[tip], self.forest, self.tools);
            match link::misfit(node, &self.tips.all[tip], self.forest) {
                Some(misfit) => fitting.push(Candidate { tip, link, misfit }),
                None if (link <= Link::Reference || is_second_record(link, &self.tips.all[tip]))
                    && subject() != Some(false) =>
                {
                    let found = Candidate { tip, link, misfit: Span::ZERO };
                    untimely = untimely.filter(|held| rank(held) < rank(&found)).or(Some(found));
                }
                None => {}
            }
        }
        (fitting, untimely)
    }

    /// A lookup names the same reference as the write that it asks about, and returns its record.
    fn is_a_lookup_of(&self, node: &Node<'_>, candidate: &Candidate) -> bool {
        let tip = self.tip(candidate);
        let is_write = node.level == Level::Record || node.facts.writes() == Some(true);
        let reads = tip.reads.unwrap_or_else(|| tip.known.tool.as_deref().is_some_and(self.tools.is_read));
        is_write && reads && candidate.link != Link::Id
    }

    /// A line that shares an intent with a try, at a time when that try cannot have caused it, is a try of its own.
    fn place_untimely(&mut self, id: usize, candidate: Candidate) -> Option<Seeker> {
        let (tip, node) = (self.tip(&candidate), &self.forest[id]);
        let times = node.first().time.zip(tip.from.or(tip.until));
        let is_later = times.is_none_or(|(mine, theirs)| mine.at > theirs.at || mine.frame != theirs.frame);
        let is_slow = is_later && !tip.is_concluded() && node.start.is_none() && !node.is_bare_refusal();
        let is_same_record =
            node.facts.shares_receipt(&tip.known) || (node.facts.exported && is_later && tip.known.receipts.is_empty());
        if candidate.link == Link::Likeness {
            self.forest[id].rivals = vec![tip.node];
            return None;
        } else if is_slow || is_same_record || (candidate.link == Link::Id && node.level != Level::Call) {
            return Some(Seeker { node: id, link: candidate.link, candidates: vec![candidate] });
        }
        let is_its_kind = match tip.reads {
            Some(reads) => !reads || node.facts.writes() == Some(true),
            None => node.facts.writes() != Some(false) && node.facts.arguments_match(&tip.known),
        };
        if is_its_kind {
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
            node.level == Level::Request && is_own(candidate) && candidate.misfit == Span::ZERO
        });
        keep_preferred(candidates, |candidate| link::is_timed_from(node, &self.forest[self.tip(candidate).node]));
        keep_preferred(candidates, |candidate| {
            let is_tagged =
                |outer: &Node<'_>| std::ptr::eq(outer.writer, node.writer) && outer.facts.tags == node.facts.tags;
            !node.facts.tags.is_empty() && self.forest.lineage(self.tip(candidate).node).any(is_tagged)
        });
        keep_preferred(candidates, |candidate| !node.facts.arguments_differ(&self.tip(candidate).known));
        keep_preferred(candidates, |candidate| !node.facts.keys_differ(&self.tip(candidate).known));
        keep_preferred(candidates, |candidate| !node.facts.references_differ(&self.tip(candidate).known));
        if node.facts.writes() == Some(true) {
            keep_preferred(candidates, |candidate| {
                let is_ruled_out = subject(candidate) == Some(false)
                    && (node.writer.hop == Hop::Supplier || self.writes_elsewhere(self.tip(candidate)));
                self.tip(candidate).reads != Some(true) && !is_ruled_out
            });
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

    /// Other requests go to the endpoint that this tool is named for.
    fn writes_elsewhere(&self, tip: &Tip) -> bool {
        let makes = |tool: &str, endpoint: &str| self.tools.vocabulary.makes(tool, endpoint) == Some(true);
        let mut endpoints = self.endpoints.iter().take(MOST_CANDIDATES);
        tip.known.tool.as_deref().is_some_and(|tool| endpoints.any(|endpoint| makes(tool, endpoint)))
    }

    fn is_sole_tool(&self) -> bool {
        let is_first_view = |tip: &Tip| tip.known.request.is_none() && tip.known.tool == self.tips.all[0].known.tool;
        self.tips.all.len() <= MOST_CANDIDATES && self.tips.all.iter().all(is_first_view)
    }

    /// A read that came back empty may be hiding a failure.
    pub(super) fn was_empty(&self, tip: &Tip) -> bool {
        self.forest.lineage(tip.node).any(Node::found_nothing)
    }

    /// The names under which the witness and the tips give the same ids.
    fn carried_ids(&self, seekers: &[Seeker]) -> BTreeSet<(String, String)> {
        let mut names = BTreeSet::new();
        for seeker in seekers {
            let mine = &self.forest[seeker.node].facts.ids;
            for theirs in seeker.candidates.iter().flat_map(|candidate| &self.tip(candidate).known.ids) {
                let same = mine.iter().filter(|id| id.value == theirs.value);
                names.extend(same.map(|id| (id.name.clone(), theirs.name.clone())));
            }
        }
        names.extend(self.ids_carried_by_other_lines(seekers));
        names
    }

    /// A refusal clears a try, so the rest of its writer's lines are asked too whether ids are passed on.
    fn ids_carried_by_other_lines(&self, seekers: &[Seeker]) -> Option<(String, String)> {
        let mut nodes = seekers.iter().filter(|seeker| seeker.link != Link::Id).map(|seeker| &self.forest[seeker.node]);
        let refusal = nodes.find(|node| node.did_not_run() && !node.facts.ids.is_empty())?;
        let others = (0..self.forest.len()).map(|id| &self.forest[id]);
        let mut ids = others.filter(|node| std::ptr::eq(node.writer, refusal.writer)).flat_map(|node| &node.facts.ids);
        ids.find(|id| self.tips.is_handed_down(id, refusal, self.forest)).map(|id| (id.name.clone(), id.name.clone()))
    }

    /// Where two logs are seen to share their ids, lines whose ids differ are different tries.
    pub(super) fn drop_contradicted(&mut self, seekers: &mut Vec<Seeker>) {
        let carried = self.carried_ids(seekers);
        let ids_differ = |mine: &Facts, theirs: &Facts| {
            let holds = |facts: &Facts, name: &str| facts.ids.iter().any(|id| id.name == name);
            let is_renamed = carried.iter().any(|(inner, outer)| holds(mine, inner) && holds(theirs, outer));
            !carried.is_empty() && (mine.ids_differ(theirs) || (is_renamed && !mine.may_share_id(theirs)))
        };
        for seeker in seekers.iter_mut().filter(|seeker| seeker.link != Link::Id) {
            let mine = &self.forest[seeker.node].facts;
            keep_preferred(&mut seeker.candidates, |candidate| {
                mine.rpc_id.is_none() || self.tip(candidate).known.rpc_id == mine.rpc_id
            });
            let tool = self.tip(&seeker.candidates[0]).known.tool.clone().filter(|_| seeker.link == Link::Reference);
            seeker.candidates.retain(|candidate| !ids_differ(mine, &self.tip(candidate).known));
            // It is another try, of the same intent.
            if seeker.candidates.is_empty() && mine.tool.is_none() && mine.writes() != Some(false) {
                self.forest[seeker.node].facts.tool = tool;
            }
        }
        seekers.retain(|seeker| !seeker.candidates.is_empty());
    }
}
