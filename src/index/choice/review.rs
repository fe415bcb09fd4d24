//! A judgement on the lines that were read goes in. It either stands, or shows that more must be read.

use anyhow::Result;

use super::batches::Batch;
use super::count::may_be_id_of_skipped;
use super::index::{Health, Index, Need};
use super::related;
use super::samples::{self, Results};
use crate::index::excerpts::Evidence;
use crate::index::indexer::Indexer;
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
        let needs_more = self.keep_sought(&query.selection.refs)
            | self.keep_failing(judgement, &results, query)
            | self.keep_twins(&results)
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
        }))
    }

    /// Those with one of these references, keys or receipts. Says whether any was skipped.
    fn keep_sought(&mut self, values: &[String]) -> bool {
        let ids: Vec<u32> = values.iter().filter_map(|value| self.store.group_of(value)).collect();
        let groups: Vec<usize> = ids.into_iter().map(|id| self.positions[id as usize] as usize).collect();
        self.require(groups, Need::Kept)
    }

    /// An id is sure to be an action's own only among actions that are judged together.
    fn keep_failing(&mut self, judgement: &Judgement<'_>, results: &Results, query: &Query) -> bool {
        if !self.health.contains(&Health::Failing) {
            return false;
        }
        let goes_by_id = !query.replies.is_empty()
            || !query.reissues.is_empty()
            || query.selection.refs.iter().any(|value| may_be_id_of_skipped(judgement, value));
        let mut is_kept = vec![goes_by_id; self.health.len()];
        for (&at, _) in results.iter().filter(|&(&at, result)| self.needs[at] == Need::Sample && !result.stands_alone())
        {
            is_kept[self.groups.all[at].pattern as usize] = true;
        }
        let failing = self.skipped(|group| self.health_of(group) == Health::Failing && is_kept[group.pattern as usize]);
        self.require(failing, Need::Suspect)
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

    fn keep_twins(&mut self, results: &Results) -> bool {
        let cleared = Vec::from_iter(results.iter().filter(|(_, result)| result.is_cleared).map(|(&at, _)| at));
        !cleared.is_empty() && {
            let twins = related::twins(&self.groups, &cleared, |group| self.health_of(group) == Health::Healthy);
            self.require(twins, Need::Kept)
        }
    }
}
