//! Skipped groups that need a verdict each are read a batch at a time, each batch beside all that was read in full. That
//! bounds the memory, and lets the batches share the cores.

use anyhow::Result;

use super::index::{Index, Need, Owners};
use super::samples;
use crate::index::excerpts::Evidence;
use crate::index::indexer::Indexer;
use crate::index::store::GroupLine;
use crate::verdict::Judgement;

const SMALLEST_BATCH: usize = 1024;

/// Some skipped groups, in the order of time.
pub struct Batch(Vec<usize>);

/// The lines of a batch, among those that it was read with.
pub struct BatchLines(Owners);

impl Index {
    /// A batch is large enough to be most of what is read for it.
    pub(super) fn batches(groups: &[usize], evidence: &Evidence) -> Vec<Batch> {
        groups.chunks(SMALLEST_BATCH.max(evidence.lines_read as usize)).map(|groups| Batch(groups.to_vec())).collect()
    }

    pub fn read_batch(&self, indexer: &Indexer<'_>, Batch(groups): &Batch) -> Result<(Evidence, BatchLines)> {
        let ids = || groups.iter().map(|&at| self.groups.all[at].id);
        let range = ids().min().unwrap_or(0)..ids().max().map_or(0, |last| last + 1);
        let is_own = |id: u32| groups.binary_search(&(self.positions[id as usize] as usize)).is_ok();
        let own = self.store.lines(range.clone(), indexer.threads, |id| range.contains(&id) && is_own(id));
        let chosen = GroupLine::chosen(&[&self.lines_read[..], &own].concat(), indexer.logs.len());
        Ok((indexer.read_kept(&self.kept, &chosen)?, BatchLines(self.owners_of(&own))))
    }

    /// For the groups that a batch has shown to be bound up with others.
    pub fn suspect(&mut self, Batch(groups): Batch) {
        self.require(groups, Need::Suspect);
    }
}

impl BatchLines {
    /// Leaves the batch's own verdicts. Returns the groups whose verdicts do not hold apart from all other calls.
    pub fn keep_own(&self, judgement: &mut Judgement<'_>) -> Option<Batch> {
        let (results, mut is_own) = (samples::assess(&self.0, judgement), vec![false; judgement.verdicts.len()]);
        results.values().flat_map(|result| &result.verdicts).for_each(|&position| is_own[position] = true);
        let mut is_own = is_own.into_iter();
        judgement.verdicts.retain(|_| is_own.next() == Some(true));
        let entangled = Vec::from_iter(results.iter().filter(|(_, result)| !result.stands_alone()).map(|(&at, _)| at));
        (!entangled.is_empty()).then_some(Batch(entangled))
    }
}
