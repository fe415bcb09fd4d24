//! Brings the steps of each group together, a slice of the groups at a time.

use std::ops::Range;

use super::builder::{Index, Page};
use super::columns::Step;
use super::indexer::Indexer;
use super::survey::Surveys;
use crate::base::threads;

/// The steps of so many groups fit a core's cache.
pub const SLICE: usize = 2048;
/// So many of a page's stretches may overlap. With more, its steps would be looked at too often.
const OPEN_STRETCHES: usize = 4;

#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub step: Step<'a>,
    pub group: u32,
    pub source: u32,
    /// Which of its links no earlier step had.
    pub novelty: u8,
    /// It is read in full in any case.
    pub is_kept: bool,
}

/// Where each slice has its steps.
pub struct Members<'a> {
    sheets: Vec<Sheet<'a>>,
    /// For each slice, in the order of the logs.
    stretches: Vec<Vec<Stretch>>,
}

struct Sheet<'a> {
    page: &'a Page,
    source: u32,
    /// The positions of the steps that are read in full in any case; `None` if all are.
    kept: Option<Vec<usize>>,
}

struct Stretch {
    sheet: u32,
    steps: Range<u32>,
}

/// Room for one slice's members.
#[derive(Default)]
pub struct Room<'a> {
    found: Vec<Member<'a>>,
    sorted: Vec<Member<'a>>,
}

impl<'a> Members<'a> {
    pub fn of(indexer: &Indexer<'_>, book: &'a Index, surveys: &Surveys) -> Self {
        let mut stretches: Vec<_> = (0..(book.groups as usize).div_ceil(SLICE)).map(|_| vec![]).collect();
        let mut sheets = Vec::with_capacity(book.pages.len());
        let look = |page: &Page| {
            let kept = surveys[page.log].as_ref().map(|survey| page.steps_among(&survey.kept));
            (kept, stretches_of((0..page.steps()).map(|at| page.group(at))))
        };
        for (page, (kept, own)) in std::iter::zip(&book.pages, threads::map(&book.pages, indexer.threads, look)) {
            let sheet = sheets.len() as u32;
            own.into_iter().for_each(|(slice, steps)| stretches[slice as usize].push(Stretch { sheet, steps }));
            sheets.push(Sheet { page, source: indexer.logs[page.log].source() as u32, kept });
        }
        Self { sheets, stretches }
    }

    pub fn slices(&self) -> Range<usize> {
        0..self.stretches.len()
    }

    /// The members of each of a slice's groups, in the order of the logs.
    pub fn groups<'r>(&self, slice: usize, room: &'r mut Room<'a>) -> impl Iterator<Item = &'r [Member<'a>]> {
        room.found.clear();
        for Stretch { sheet, steps } in &self.stretches[slice] {
            let Sheet { page, source, ref kept } = self.sheets[*sheet as usize];
            let steps = (steps.start as usize..steps.end as usize).map(|at| (at, page.group(at)));
            for (at, group) in steps.filter(|&(_, group)| group as usize / SLICE == slice) {
                let is_kept = kept.as_ref().is_none_or(|kept| kept.binary_search(&at).is_ok());
                room.found.push(Member {
                    step: page.columns.step(at),
                    group,
                    source,
                    novelty: page.novelty(at),
                    is_kept,
                });
            }
        }
        sort_by_group(&room.found, &mut room.sorted);
        room.sorted.chunk_by(|one, other| one.group == other.group)
    }
}

/// Each with its slice. Most of a page is of one or two, but a late lookup or retry may be of any.
fn stretches_of(groups: impl Iterator<Item = u32>) -> Vec<(u32, Range<u32>)> {
    let mut stretches: Vec<(u32, Range<u32>)> = Vec::new();
    for (at, slice) in std::iter::zip(0.., groups.map(|group| group / SLICE as u32)) {
        match stretches.iter_mut().rev().take(OPEN_STRETCHES).find(|(other, _)| *other == slice) {
            Some((_, steps)) => steps.end = at + 1,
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
        fn a_slices_stretches_hold_each_of_its_steps_once(slices in prop::collection::vec(0..9_u32, 0..200)) {
            let stretches = stretches_of(slices.iter().map(|slice| slice * SLICE as u32 + 7));
            for slice in 0..9 {
                let is_own = |at: &u32| slices[*at as usize] == slice;
                let held = stretches.iter().filter(|(other, _)| *other == slice).flat_map(|(_, steps)| steps.clone());
                prop_assert!(held.filter(is_own).eq((0..slices.len() as u32).filter(is_own)));
            }
            prop_assert!(stretches.iter().map(|(_, steps)| steps.len()).sum::<usize>() <= OPEN_STRETCHES * slices.len());
        }
    }
}
