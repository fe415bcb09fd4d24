//! A judgement on the lines that were read goes in. It either stands, or shows that more must be read.

use anyhow::Result;
use foldhash::HashMap;

use super::batches::Batch;
use super::count::{are_left_out, may_be_id_of_skipped};
use super::index::{Health, Index, Need};
use super::related;
use super::samples::{self, Results};
use crate::index::excerpts::Evidence;
use crate::index::groups::Group;
use crate::index::indexer::Indexer;
use crate::model::limits::RETRY_WINDOW;
use crate::model::query::Query;
use crate::model::report::Report;
use crate::verdict::Judgement;

pub enum Review {
    /// The index has chosen more groups.
    ReadMore,
    /// A sample is not what it was by itself.
    ReadEveryCall,
    Stands {
        /// What the skipped groups add to the report.
        counted: Box<Report>,
        /// These are yet to be counted, and listed if the selection lists them.
        to_judge: Vec<Batch>,
        /// These are healthy and counted, and the selection lists them.
        to_list: Vec<Batch>,
        /// Logs of which no line may have been read, each with one whose sample stands for its calls.
        like_logs: HashMap<usize, usize>,
    },
}

impl Index {
    pub fn review(
        &mut self,
        indexer: &Indexer<'_>,
        evidence: &Evidence,
        judgement: &mut Judgement<'_>,
        query: &Query,
    ) -> Result<Review> {
        let results = samples::assess(&self.owners, judgement);
        // A write may not be paired by its time alone.
        let is_split = |at: usize| self.is_of_split_tool(self.groups.pattern(&self.groups.all[at]));
        if !self.split_tools.is_empty() && results.iter().any(|(&at, result)| !result.only_reads() && is_split(at)) {
            return Ok(Review::ReadEveryCall);
        }
        let needs_more = self.keep_sought(&query.selection.refs)
            | self.keep_failing(judgement, &results, query)
            | self.keep_twins(&results)
            | self.keep_held(&results)
            | self.keep_after_split_failures(&results)
            | self.keep_drawn_in(&results)
            | self.doubt_reads(&results, query)
            | self.review_exports(indexer, judgement, &results)?;
        if needs_more || self.add_samples() {
            return Ok(Review::ReadMore);
        }
        Ok(self.count(judgement, &results, &query.selection).map_or(Review::ReadEveryCall, |rest| Review::Stands {
            counted: Box::new(rest.counted),
            to_judge: Self::batches(&rest.to_judge, evidence),
            to_list: Self::batches(&rest.to_list, evidence),
            like_logs: rest.like_logs,
        }))
    }

    /// Those with one of these references, keys or receipts. Says whether any was skipped.
    fn keep_sought(&mut self, values: &[String]) -> bool {
        let ids: Vec<u32> = values.iter().filter_map(|value| self.store.group_of(value)).collect();
        let groups: Vec<usize> = ids.into_iter().map(|id| self.positions[id as usize] as usize).collect();
        self.require(groups, Need::Kept)
    }

    /// A failed read that is shown needs its retry, and an id is sure to be an action's own only among actions that
    /// are judged together.
    fn keep_failing(&mut self, judgement: &Judgement<'_>, results: &Results, query: &Query) -> bool {
        let is_failing = |health| matches!(health, Health::Failing | Health::FailingReads);
        if !self.health.iter().copied().any(is_failing) {
            return false;
        }
        let goes_by_id = !query.replies.is_empty()
            || !query.reissues.is_empty()
            || query.selection.refs.iter().any(|value| may_be_id_of_skipped(judgement, value));
        let mut is_kept = vec![goes_by_id; self.health.len()];
        for (&at, result) in results {
            let group = &self.groups.all[at];
            is_kept[group.pattern as usize] |= match self.health_of(group) {
                Health::FailingReads => !result.only_reads() || !are_left_out(judgement, result, &query.selection),
                _ => self.needs[at] == Need::Sample && !result.stands_alone(),
            };
        }
        let is_suspect = |group: &Group| is_failing(self.health_of(group)) && is_kept[group.pattern as usize];
        let is_new = |&at: &usize| self.needs[at] != Need::Suspect && is_suspect(&self.groups.all[at]);
        let failing = Vec::from_iter((0..self.needs.len()).filter(is_new));
        self.require(failing.iter().copied(), Need::Suspect);
        !failing.is_empty()
    }

    /// Says whether any pattern that was taken for reads may write after all.
    fn doubt_reads(&mut self, results: &Results, query: &Query) -> bool {
        let samples = results.iter().filter(|&(&at, _)| self.needs[at] == Need::Sample);
        let doubted = samples.filter(|(_, result)| query.strict || !result.only_reads());
        let patterns = Vec::from_iter(doubted.map(|(&at, _)| self.groups.all[at].pattern as usize));
        patterns.into_iter().filter(|&pattern| std::mem::take(&mut self.is_read_only[pattern])).count() > 0
    }

    /// Lines that make no action alone may still be part of a failed one, as their sample has turned out to be.
    fn keep_drawn_in(&mut self, results: &Results) -> bool {
        let failed = results.iter().filter(|&(&at, result)| self.needs[at] == Need::Sample && result.has_failed);
        let groups = failed.map(|(&at, _)| &self.groups.all[at]).filter(|it| self.health_of(it) == Health::NoCall);
        let patterns = Vec::from_iter(groups.filter(|it| !self.groups.pattern(it).is_only_rows()).map(|it| it.pattern));
        !patterns.is_empty() && self.require(self.skipped(|group| patterns.contains(&group.pattern)), Need::Kept)
    }

    /// If one call's answer is taken for an earlier call's, so may the next one's be.
    fn keep_held(&mut self, results: &Results) -> bool {
        let has_shifted = |at: &usize| {
            self.needs[*at] != Need::Suspect && results.get(at).is_some_and(|it| !it.is_healthy() || it.calls == 0)
        };
        self.held.iter().any(has_shifted) && {
            let held = std::mem::take(&mut self.held);
            self.require(held, Need::Kept)
        }
    }

    /// A line that is left over among later reads may be put under one that failed, for as long as that may be retried.
    fn keep_after_split_failures(&mut self, results: &Results) -> bool {
        let is_split = |group: &Group| self.is_of_split_tool(self.groups.pattern(group));
        let failed = results.iter().filter(|(_, result)| result.has_failed).map(|(&at, _)| &self.groups.all[at]);
        let mut spans = Vec::from_iter(failed.filter(|it| is_split(it)).map(|it| (it.first, it.last + RETRY_WINDOW)));
        spans.sort_unstable();
        let (mut later, mut done) = (Vec::new(), 0);
        for (from, until) in spans {
            let [from, to] = [from, until].map(|time| self.groups.all.partition_point(|it| it.first <= time).max(done));
            later.extend((from..to).filter(|&at| is_split(&self.groups.all[at])));
            done = to;
        }
        self.require(later, Need::Kept)
    }

    fn keep_twins(&mut self, results: &Results) -> bool {
        let cleared = Vec::from_iter(results.iter().filter(|(_, result)| result.is_cleared).map(|(&at, _)| at));
        !cleared.is_empty() && {
            let twins = related::twins(&self.groups, &cleared, |group| self.health_of(group) == Health::Healthy);
            self.require(twins, Need::Kept)
        }
    }
}
