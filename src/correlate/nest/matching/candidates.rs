//! Finds the tips that a node could go under, by the strongest link that it has.

use std::collections::BTreeSet;

use super::{Candidate, Matching, Unplaced};
use crate::base::time::Span;
use crate::correlate::calls::keep_preferred;
use crate::correlate::nest::link::{self, Link};
use crate::correlate::nest::parents::OpenParent;
use crate::correlate::{Level, Node};
use crate::model::codes::Hop;
use crate::model::event::{Facts, Outcome};

/// The most candidates that one node keeps, and that a report names.
const MOST_CANDIDATES: usize = 16;
/// How long after a call its request may still take effect.
const AFTERMATH: Span = Span::minutes(2);

impl Matching<'_, '_> {
    pub(super) fn unplaced(&mut self, id: usize, share: f64) -> Option<Unplaced> {
        let node = &self.forest[id];
        if let Some(open) = self.parents.on_same_line(node).filter(|_| node.level != Level::Call) {
            return Some(Unplaced {
                node: id,
                link: Link::Id,
                candidates: vec![Candidate { open, link: Link::Id, misfit: Span::ZERO }],
            });
        }
        let (mut candidates, untimely) = self.weigh(node, self.parents.sharing(node, share));
        let is_outranked = |candidate: &Candidate| {
            node.level != Level::Call
                && untimely.is_some_and(|untimely| untimely.link == Link::Id)
                && node.facts.ids_differ(&self.open(candidate).known)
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
            candidates.extend(self.weigh(node, self.parents.nearby(node, share).collect()).0);
        }
        let link = candidates.iter().map(|candidate| candidate.link).min()?;
        candidates.retain(|candidate| candidate.link == link);
        candidates.sort_by_key(|candidate| candidate.open);
        candidates.dedup_by_key(|candidate| candidate.open);
        self.narrow(node, link, &mut candidates);
        (!candidates.is_empty()).then_some(Unplaced { node: id, link, candidates })
    }

    /// The tips that fit, and one that is firmly linked though its time does not fit.
    fn weigh(&self, node: &Node<'_>, mut parents: Vec<usize>) -> (Vec<Candidate>, Option<Candidate>) {
        parents.sort_unstable();
        parents.dedup();
        let (mut fitting, mut untimely) = (Vec::new(), None);
        // A record like the one that a call made, during it or soon after, may be a proxy's or a server's other try.
        let is_second_record = |link: Link, open: &OpenParent| {
            let window =
                open.until.map(|until| self.forest[open.root].began().unwrap_or(until).at..until.at + AFTERMATH);
            link == Link::Likeness
                && node.level == Level::Record
                && !node.facts.exported
                && window.zip(node.first().moment()).is_some_and(|(window, made)| window.contains(&made))
        };
        let rank = |one: &Candidate| (self.is_a_lookup_of(node, one), one.link);
        for open in parents {
            let Some(link) = link::link(node, &self.parents.all[open], self.forest) else { continue };
            let subject = || link::is_same_subject(node, &self.parents.all[open], self.forest, self.tools);
            match link::misfit(node, &self.parents.all[open], self.forest) {
                Some(misfit) => fitting.push(Candidate { open, link, misfit }),
                None if (link <= Link::Reference || is_second_record(link, &self.parents.all[open]))
                    && subject() != Some(false) =>
                {
                    let found = Candidate { open, link, misfit: Span::ZERO };
                    untimely = untimely.filter(|held| rank(held) < rank(&found)).or(Some(found));
                }
                None => {}
            }
        }
        (fitting, untimely)
    }

    /// A lookup names the same reference as the write that it asks about, and returns its record.
    fn is_a_lookup_of(&self, node: &Node<'_>, candidate: &Candidate) -> bool {
        let open = self.open(candidate);
        let is_write = node.level == Level::Record || node.facts.writes() == Some(true);
        let reads = open.reads.unwrap_or_else(|| open.known.tool.as_deref().is_some_and(self.tools.is_read));
        is_write && reads && candidate.link != Link::Id
    }

    /// A line that shares an intent with a try, at a time when that try cannot have caused it, is a try of its own.
    fn place_untimely(&mut self, id: usize, candidate: Candidate) -> Option<Unplaced> {
        let (open, node) = (self.open(&candidate), &self.forest[id]);
        let times = node.first().time.zip(open.from.or(open.until));
        let is_later = times.is_none_or(|(mine, theirs)| mine.at > theirs.at || mine.frame != theirs.frame);
        let is_slow = is_later && !open.is_concluded() && node.start.is_none() && !node.is_bare_refusal();
        let is_same_record = node.facts.shares_receipt(&open.known)
            || (node.facts.exported && is_later && open.known.receipts.is_empty());
        if candidate.link == Link::Likeness {
            self.forest[id].rivals = vec![open.node];
            return None;
        } else if is_slow || is_same_record || (candidate.link == Link::Id && node.level != Level::Call) {
            return Some(Unplaced { node: id, link: candidate.link, candidates: vec![candidate] });
        }
        let is_its_kind = match open.reads {
            Some(reads) => !reads || node.facts.writes() == Some(true),
            None => node.facts.writes() != Some(false) && node.facts.arguments_match(&open.known),
        };
        if is_its_kind {
            let facts = &mut self.forest[id].facts;
            facts.tool = facts.tool.take().or_else(|| open.known.tool.clone());
        }
        None
    }

    fn narrow(&self, node: &Node<'_>, link: Link, candidates: &mut Vec<Candidate>) {
        let is_own = |candidate: &Candidate| {
            self.forest
                .lineage(self.open(candidate).node)
                .any(|outer| std::ptr::eq(outer.writer, node.writer) && outer.level <= Level::Request)
        };
        let subject =
            |candidate: &Candidate| link::is_same_subject(node, self.open(candidate), self.forest, self.tools);
        keep_preferred(candidates, is_own);
        keep_preferred(candidates, |candidate| {
            node.level == Level::Request && is_own(candidate) && candidate.misfit == Span::ZERO
        });
        keep_preferred(candidates, |candidate| link::is_timed_from(node, &self.forest[self.open(candidate).node]));
        keep_preferred(candidates, |candidate| {
            let is_tagged =
                |outer: &Node<'_>| std::ptr::eq(outer.writer, node.writer) && outer.facts.tags == node.facts.tags;
            !node.facts.tags.is_empty() && self.forest.lineage(self.open(candidate).node).any(is_tagged)
        });
        keep_preferred(candidates, |candidate| !node.facts.arguments_differ(&self.open(candidate).known));
        keep_preferred(candidates, |candidate| !node.facts.parties_differ(&self.open(candidate).known));
        keep_preferred(candidates, |candidate| !node.facts.keys_differ(&self.open(candidate).known));
        keep_preferred(candidates, |candidate| !node.facts.references_differ(&self.open(candidate).known));
        if node.facts.writes() == Some(true) {
            keep_preferred(candidates, |candidate| {
                let is_ruled_out = subject(candidate) == Some(false)
                    && (node.writer.hop == Hop::Supplier || self.writes_elsewhere(self.open(candidate)));
                self.open(candidate).reads != Some(true) && !is_ruled_out
            });
            candidates.retain(|candidate| {
                let is_plain =
                    link < Link::Circumstance || (node.writer.hop != Hop::Supplier && candidate.misfit == Span::ZERO);
                self.open(candidate).reads != Some(true) || is_plain || subject(candidate) == Some(true)
            });
        }
        keep_preferred(candidates, |candidate| subject(candidate) == Some(true));
        keep_preferred(candidates, |candidate| subject(candidate) != Some(false));
        // Names are only a hint. They rule out a line of the supplier's, which serves others too.
        if link != Link::Id && node.writer.hop == Hop::Supplier {
            candidates.retain(|candidate| {
                subject(candidate) != Some(false)
                    || node.facts.shares_receipt(&self.open(candidate).known)
                    || self.is_sole_tool()
            });
        }
        if node.is_loose && link == Link::Circumstance {
            candidates.retain(|candidate| {
                let open = self.open(candidate);
                !open.is_concluded()
                    || link::agrees(node, open)
                    || self.was_empty(open)
                    || open.outcome == Some(Outcome::Unconfirmed)
            });
        }
        if candidates.len() > MOST_CANDIDATES && node.first().time.is_some() {
            candidates.sort_by_key(|candidate| (candidate.misfit, link::delay(node, self.open(candidate))));
            let unsettled: Vec<Candidate> = candidates[MOST_CANDIDATES..]
                .iter()
                .filter(|candidate| !self.open(candidate).is_concluded())
                .take(4)
                .copied()
                .collect();
            candidates.splice(MOST_CANDIDATES.., unsettled);
        }
    }

    /// Other requests go to the endpoint that this tool is named for.
    fn writes_elsewhere(&self, open: &OpenParent) -> bool {
        let makes = |tool: &str, endpoint: &str| self.tools.vocabulary.makes(tool, endpoint) == Some(true);
        let mut endpoints = self.endpoints.iter().take(MOST_CANDIDATES);
        open.known.tool.as_deref().is_some_and(|tool| endpoints.any(|endpoint| makes(tool, endpoint)))
    }

    fn is_sole_tool(&self) -> bool {
        let is_first_view =
            |open: &OpenParent| open.known.request.is_none() && open.known.tool == self.parents.all[0].known.tool;
        self.parents.all.len() <= MOST_CANDIDATES && self.parents.all.iter().all(is_first_view)
    }

    /// A read that came back empty may be hiding a failure.
    pub(super) fn was_empty(&self, open: &OpenParent) -> bool {
        self.forest.lineage(open.node).any(Node::found_nothing)
    }

    /// The names under which the witness and the tips give the same ids.
    fn carried_ids(&self, all_unplaced: &[Unplaced]) -> BTreeSet<(String, String)> {
        let mut names = BTreeSet::new();
        for unplaced in all_unplaced {
            let mine = &self.forest[unplaced.node].facts.ids;
            for theirs in unplaced.candidates.iter().flat_map(|candidate| &self.open(candidate).known.ids) {
                let same = mine.iter().filter(|id| id.value == theirs.value);
                names.extend(same.map(|id| (id.name.clone(), theirs.name.clone())));
            }
        }
        names.extend(self.ids_carried_by_other_lines(all_unplaced));
        names
    }

    /// A refusal clears a try, so the rest of its writer's lines are asked too whether ids are passed on.
    fn ids_carried_by_other_lines(&self, all_unplaced: &[Unplaced]) -> Option<(String, String)> {
        let mut nodes = all_unplaced
            .iter()
            .filter(|unplaced| unplaced.link != Link::Id)
            .map(|unplaced| &self.forest[unplaced.node]);
        let refusal = nodes.find(|node| node.did_not_run() && !node.facts.ids.is_empty())?;
        let others = (0..self.forest.len()).map(|id| &self.forest[id]);
        let mut ids = others.filter(|node| std::ptr::eq(node.writer, refusal.writer)).flat_map(|node| &node.facts.ids);
        ids.find(|id| self.parents.is_handed_down(id, refusal, self.forest))
            .map(|id| (id.name.clone(), id.name.clone()))
    }

    /// Where two logs are seen to share their ids, lines whose ids differ are different tries.
    pub(super) fn drop_contradicted(&mut self, all_unplaced: &mut Vec<Unplaced>) {
        let carried = self.carried_ids(all_unplaced);
        let ids_differ = |mine: &Facts, theirs: &Facts| {
            let holds = |facts: &Facts, name: &str| facts.ids.iter().any(|id| id.name == name);
            let is_renamed = carried.iter().any(|(inner, outer)| holds(mine, inner) && holds(theirs, outer));
            !carried.is_empty() && (mine.ids_differ(theirs) || (is_renamed && !mine.may_share_id(theirs)))
        };
        for unplaced in all_unplaced.iter_mut().filter(|unplaced| unplaced.link != Link::Id) {
            let mine = &self.forest[unplaced.node].facts;
            keep_preferred(&mut unplaced.candidates, |candidate| {
                mine.rpc_id.is_none() || self.open(candidate).known.rpc_id == mine.rpc_id
            });
            let tool =
                self.open(&unplaced.candidates[0]).known.tool.clone().filter(|_| unplaced.link == Link::Reference);
            unplaced.candidates.retain(|candidate| !ids_differ(mine, &self.open(candidate).known));
            // It is another try, of the same intent.
            if unplaced.candidates.is_empty() && mine.tool.is_none() && mine.writes() != Some(false) {
                self.forest[unplaced.node].facts.tool = tool;
            }
        }
        all_unplaced.retain(|unplaced| !unplaced.candidates.is_empty());
    }
}
