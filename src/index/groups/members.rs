//! Brings the events of each group together, a slice of the groups at a time.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;

use crate::base::threads;
use crate::index::indexer::Indexer;
use crate::index::scan::{KeptByLog, KeptLines};
use crate::index::store::{Block, CompactEvent, Store};

/// The events of so many groups fit a core's cache.
pub const SLICE: usize = 2048;
/// So many of a block's stretches may overlap. With more, its events would be looked at too often.
const OPEN_STRETCHES: usize = 4;

#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub event: CompactEvent<'a>,
    pub group: u32,
    pub source: u32,
    /// A hash of the heading that it stands under, if its log has any.
    pub heading: u32,
    /// See [`Block::matches`].
    pub matches: u32,
    /// It is read in full in any case.
    pub is_kept: bool,
}

/// Where each slice has its events.
pub struct Members<'a> {
    blocks: Vec<SourceBlock<'a>>,
    /// For each slice, in the order of the logs.
    stretches: Vec<Vec<Stretch>>,
}

struct SourceBlock<'a> {
    block: &'a Block,
    source: u32,
    /// Those of its log, if that has headings.
    headed: Option<&'a KeptLines>,
    /// The positions of the events that are read in full in any case; `None` if all are.
    kept: Option<Vec<usize>>,
}

struct Stretch {
    number: u32,
    events: Range<u32>,
}

/// Room for one slice's members.
#[derive(Default)]
pub struct Buffers<'a> {
    found: Vec<Member<'a>>,
    sorted: Vec<Member<'a>>,
}

impl<'a> Members<'a> {
    pub fn of(indexer: &Indexer<'_>, store: &'a Store, kept_by_log: &'a KeptByLog) -> Self {
        let mut stretches: Vec<_> = (0..(store.groups as usize).div_ceil(SLICE)).map(|_| vec![]).collect();
        let mut blocks = Vec::with_capacity(store.blocks.len());
        let look = |block: &Block| {
            let kept = kept_by_log[block.log].as_ref().map(|lines| block.events_among(&lines.kept));
            (kept, stretches_of((0..block.events()).map(|at| block.group(at))))
        };
        for (block, (kept, own)) in std::iter::zip(&store.blocks, threads::map(&store.blocks, indexer.threads, look)) {
            let number = blocks.len() as u32;
            own.into_iter().for_each(|(slice, events)| stretches[slice as usize].push(Stretch { number, events }));
            let headed = kept_by_log[block.log].as_ref().filter(|lines| !lines.headings.is_empty());
            blocks.push(SourceBlock { block, source: indexer.logs[block.log].source() as u32, headed, kept });
        }
        Self { blocks, stretches }
    }

    pub fn slices(&self) -> Range<usize> {
        0..self.stretches.len()
    }

    /// The members of each of a slice's groups, in the order of the logs.
    pub fn groups<'r>(&self, slice: usize, buffers: &'r mut Buffers<'a>) -> impl Iterator<Item = &'r [Member<'a>]> {
        buffers.found.clear();
        for Stretch { number, events } in &self.stretches[slice] {
            let SourceBlock { block, source, headed, ref kept } = self.blocks[*number as usize];
            let events = (events.start as usize..events.end as usize).map(|at| (at, block.group(at)));
            for (at, group) in events.filter(|&(_, group)| group as usize / SLICE == slice) {
                let is_kept = kept.as_ref().is_none_or(|kept| kept.binary_search(&at).is_ok());
                let heading = headed.and_then(|lines| Some(lines.heading_at(block.line(at)?.number)));
                buffers.found.push(Member {
                    event: block.columns.event(at),
                    group,
                    source,
                    heading: heading.map_or(0, |heading| FixedState::default().hash_one(heading) as u32),
                    matches: block.matches(at),
                    is_kept,
                });
            }
        }
        sort_by_group(&buffers.found, &mut buffers.sorted);
        buffers.sorted.chunk_by(|one, other| one.group == other.group)
    }
}

/// Each with its slice. Most of a block is of one or two, but a late lookup or retry may be of any.
fn stretches_of(groups: impl Iterator<Item = u32>) -> Vec<(u32, Range<u32>)> {
    let mut stretches: Vec<(u32, Range<u32>)> = Vec::new();
    for (at, slice) in std::iter::zip(0.., groups.map(|group| group / SLICE as u32)) {
        match stretches.iter_mut().rev().take(OPEN_STRETCHES).find(|(other, _)| *other == slice) {
            Some((_, events)) => events.end = at + 1,
            None => stretches.push((slice, at..at + 1)),
        }
    }
    stretches
}

/// A stable counting sort.
fn sort_by_group<'a>(members: &[Member<'a>], sorted: &mut Vec<Member<'a>>) {
    let group = |member: &Member<'_>| member.group as usize % SLICE;
    let mut places = [0; SLICE];
    members.iter().for_each(|member| places[group(member)] += 1);
    places.iter_mut().fold(0, |before, place| before + std::mem::replace(place, before));
    sorted.truncate(members.len());
    sorted.extend(&members[sorted.len()..]);
    for member in members {
        sorted[places[group(member)]] = *member;
        places[group(member)] += 1;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_slices_stretches_hold_each_of_its_events_once(slices in prop::collection::vec(0..9_u32, 0..200)) {
            let stretches = stretches_of(slices.iter().map(|slice| slice * SLICE as u32 + 7));
            for slice in 0..9 {
                let is_own = |at: &u32| slices[*at as usize] == slice;
                let held = stretches.iter().filter(|(other, _)| *other == slice).flat_map(|(_, events)| events.clone());
                prop_assert!(held.filter(is_own).eq((0..slices.len() as u32).filter(is_own)));
            }
            prop_assert!(stretches.iter().map(|(_, events)| events.len()).sum::<usize>() <= OPEN_STRETCHES * slices.len());
        }
    }
}
