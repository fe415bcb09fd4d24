//! A node goes in, with the parents to which it has equally strong links. Those that lesser signs speak for come out.

use super::fit;
use super::parents::{Candidate, OpenParent, OpenParents};
use crate::correlate::choose::keep_preferred;
use crate::correlate::tools::Tools;
use crate::correlate::tree::{Forest, Level, Node, NodeId, Strength};
use crate::model::codes::Hop;
use crate::model::event::{Cause, Facts, Outcome, Request};
use crate::model::limits::{AT_ONCE, MOST_CANDIDATES, TOLERATED_SKEW};
use std::collections::BTreeSet;

pub struct Ties<'t, 'a> {
    pub forest: &'t Forest<'a>,
    pub parents: &'t OpenParents,
    pub tools: &'t Tools<'t>,
    /// The kinds of record that the layer writes.
    pub endpoints: &'t BTreeSet<String>,
}

impl Ties<'_, '_> {
    /// The surest sign comes first.
    pub(super) fn narrow(&self, node: &Node<'_>, strength: Strength, candidates: &mut Vec<Candidate<'_>>) {
        let own_lineage =
            |one: &Candidate<'_>| self.forest.lineage(one.open.node).filter(|outer| outer.writer.id == node.writer.id);
        let is_own = |one: &Candidate<'_>| own_lineage(one).any(|outer| outer.level <= Level::Request);
        let subject = |one: &Candidate<'_>| fit::is_same_subject(node, one.open, self.forest, self.tools);
        let is_read = |one: &Candidate<'_>| one.open.reads == Some(true);
        let facts = &node.facts;
        keep_preferred(candidates, is_own);
        let is_under_a_call = |one: &Candidate<'_>| self.forest[one.open.node].level == Level::Call;
        let is_sent =
            node.level == Level::Request || (node.began().is_some() && candidates.iter().all(is_under_a_call));
        keep_preferred(candidates, |one| is_sent && is_own(one) && one.is_on_time());
        // A handler that was cancelled may run on. One that has failed by itself seldom does.
        let has_failed_earlier =
            |call: &Node<'_>| earlier_end(call, node).and_then(Outcome::cause).is_some_and(|it| it != Cause::Cancelled);
        keep_preferred(candidates, |one| node.level != Level::Request || !own_lineage(one).any(has_failed_earlier));
        let timing_error = |one: &Candidate<'_>| fit::timing_error(node, &self.forest[one.open.node]);
        let least_error = candidates.iter().filter_map(timing_error).min().filter(|&error| error <= AT_ONCE);
        keep_preferred(candidates, |one| least_error.is_some() && timing_error(one) == least_error);
        keep_preferred(candidates, |one| {
            !facts.tags.is_empty() && own_lineage(one).any(|it| it.facts.tags == facts.tags)
        });
        for differ in [Facts::arguments_differ, Facts::parties_differ, Facts::keys_differ, Facts::references_differ] {
            keep_preferred(candidates, |one| !differ(facts, &one.open.known));
        }
        if facts.writes() == Some(true) {
            let is_ruled_out = |one: &Candidate<'_>| {
                subject(one) == Some(false) && (node.writer.hop == Hop::Supplier || self.writes_elsewhere(one.open))
            };
            keep_preferred(candidates, |one| !is_read(one) && !is_ruled_out(one));
            candidates.retain(|one| {
                // Another log's clock may be a little off.
                let may_be_skewed = !is_own(one) && facts.ids.is_empty() && !one.open.is_concluded();
                let is_in_time = one.is_on_time() || may_be_skewed;
                let is_plain = strength > Strength::Time || (node.writer.hop != Hop::Supplier && is_in_time);
                !is_read(one) || is_plain || subject(one) == Some(true)
            });
        }
        keep_preferred(candidates, |one| subject(one) == Some(true));
        keep_preferred(candidates, |one| subject(one) != Some(false));
        // Of one call's several requests, a record comes from the one that writes its kind.
        if node.level == Level::Record && candidates.len() > 1 {
            let made = |one: &Candidate<'_>| one.open.known.request.as_ref()?.endpoint().filter(|_| !is_read(one));
            let makers: Vec<NodeId> = candidates
                .iter()
                .filter(|one| made(one).is_some() && made(one) == facts.noun)
                .map(|one| one.open.root)
                .collect();
            candidates.retain(|one| {
                !makers.contains(&one.open.root) || one.open.known.request.is_none() || made(one) == facts.noun
            });
        }
        // Names are only a hint. They rule out a line of the supplier's, which serves others too.
        if strength != Strength::Id && node.writer.hop == Hop::Supplier {
            candidates.retain(|one| {
                subject(one) != Some(false) || facts.shares_receipt(&one.open.known) || self.is_sole_tool()
            });
        }
        if node.is_loose && strength == Strength::Time {
            // Long after its own log has ended the call, it is about something else.
            let is_over = |call: &Node<'_>| earlier_end(call, node).is_some_and(|end| !end.gave_up());
            candidates.retain(|one| !own_lineage(one).any(is_over));
            candidates.retain(|Candidate { open, .. }| {
                !open.is_concluded()
                    || fit::agrees(node, open, self.forest)
                    || open.was_empty
                    || open.outcome == Some(Outcome::Unconfirmed)
            });
        }
        if candidates.len() > MOST_CANDIDATES && node.first().time.is_some() {
            candidates.sort_by_key(|one| (one.misfit, fit::delay(node, one.open)));
            let further = candidates.split_off(MOST_CANDIDATES);
            candidates.extend(further.into_iter().filter(|one| !one.open.is_concluded()).take(MOST_CANDIDATES / 4));
        }
    }

    /// It is a request to another endpoint than the one that its tool is named for.
    pub(super) fn goes_elsewhere(&self, open: &OpenParent) -> bool {
        let names = open.known.tool.as_ref().zip(open.known.request.as_ref().and_then(Request::endpoint));
        names.is_some_and(|(tool, endpoint)| self.tools.vocabulary.makes(tool, &endpoint) != Some(true))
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
}

/// How the node's own writer ended the call, if it did so well before the node's first line.
fn earlier_end<'n>(call: &'n Node<'_>, node: &Node<'_>) -> Option<&'n Outcome> {
    let is_earlier = call.end.and_then(|end| node.first().since(end)) > Some(TOLERATED_SKEW);
    call.outcome.as_ref().filter(|_| call.level == Level::Call && is_earlier)
}
