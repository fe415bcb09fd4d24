//! Every step of every log, and the group that it belongs to.

use std::ops::Range;

use super::column::Column;
use super::columns::{Columns, Recording};
use super::indexer::Indexer;
use super::links::{Link, Links, MOST_GROUPS};
use crate::base::threads;
use crate::input::LineStart;

/// A gigabyte of log. With less, taking memory back from the system costs more than it is worth.
const PAGES_OF_A_LARGE_BOOK: usize = 4096;
/// So many links are added in the time that one takes to come from memory.
const LOOKAHEAD: usize = 48;

/// For each log, the lines to read in full.
pub type Chosen = Vec<Vec<LineStart>>;

/// Takes in steps while their groups can still be joined.
pub struct IndexBuilder {
    pages: Vec<Page>,
    links: Links,
    /// How many of them came before the present log.
    earlier_links: usize,
    /// For each page.
    mentions: Vec<Vec<(Link, u32)>>,
    has_overflowed: bool,
}

/// The steps of one block.
pub struct Page {
    pub log: usize,
    /// `None` for the events of lines that were read in full.
    origin: Option<LineStart>,
    pub columns: Columns,
    groups: Column,
    novelty: Column,
}

/// The ledger once all is in.
pub struct Index {
    pub pages: Vec<Page>,
    /// One more than the highest group.
    pub groups: u32,
    /// The groups that hold a value that was asked for.
    pub wanted: Vec<u32>,
}

impl IndexBuilder {
    pub fn new() -> Self {
        Self { pages: vec![], links: Links::new(), earlier_links: 0, mentions: vec![], has_overflowed: false }
    }

    pub fn steps(&self) -> usize {
        self.pages.iter().map(Page::steps).sum()
    }

    pub fn add(&mut self, log: usize, origin: Option<LineStart>, recording: Recording) {
        let Recording { columns, links, link_ends, mentions } = recording;
        let steps = link_ends.len();
        self.has_overflowed |= self.links.groups() + steps > MOST_GROUPS / 2;
        let mut added = vec![(0, 0); steps];
        if !self.has_overflowed {
            let (mut start, mut coming) = (0, links.iter());
            coming.by_ref().take(LOOKAHEAD).for_each(|&link| self.links.prefetch(link));
            for (added, end) in std::iter::zip(&mut added, link_ends) {
                let links = &links[start..end as usize];
                coming.by_ref().take(links.len()).for_each(|&link| self.links.prefetch(link));
                (*added, start) = (self.links.add(links), end as usize);
            }
        }
        let groups = Column::of(added.iter().map(|&(group, _)| group.into()));
        let novelty = Column::of(added.iter().map(|&(_, novelty)| novelty.into()));
        self.mentions.push(mentions);
        self.pages.push(Page { log, origin, columns, groups, novelty });
    }

    /// Expects the rest of a log to bring new links at the rate of the part that ends with `block`.
    pub fn foresee(&mut self, block: &Range<u64>, size: u64) {
        let own = self.links.count() - self.earlier_links;
        self.links.expected = self.earlier_links + (own as f64 * size as f64 / block.end as f64) as usize;
        if block.end == size {
            self.earlier_links = self.links.count();
        }
    }

    /// Whether there were too many groups to tell apart.
    pub fn has_overflowed(&self) -> bool {
        self.has_overflowed
    }

    pub fn close(mut self, wanted: &[String], threads: usize) -> Index {
        let wanted: Vec<u32> = wanted.iter().map(|value| self.links.add(&[Link::of(value.as_bytes())]).0).collect();
        for (page, mentions) in std::iter::zip(&self.pages, self.mentions) {
            mentions.iter().for_each(|&(link, _)| self.links.prefetch(link));
            for (link, step) in mentions {
                if let Some(holder) = self.links.holder(link) {
                    self.links.join(holder, page.group(step as usize));
                }
            }
        }
        let earliest = self.links.finish();
        threads::map(&mut self.pages, threads, |page| {
            if page.steps_of(|group| earliest[group as usize] != group).next().is_some() {
                page.groups = Column::of((0..page.steps()).map(|at| earliest[page.group(at) as usize].into()));
            }
        });
        let wanted = wanted.into_iter().map(|group| earliest[group as usize]).collect();
        Index { pages: self.pages, groups: earliest.len() as u32, wanted }
    }
}

impl Index {
    /// Whether it is worth its cost to give freed memory back.
    pub fn is_large(&self) -> bool {
        self.pages.len() >= PAGES_OF_A_LARGE_BOOK
    }

    /// The lines of the groups that pass the test.
    pub fn lines(&self, indexer: &Indexer<'_>, test: impl Fn(u32) -> bool + Sync) -> Chosen {
        let passing = |page: &Page| page.steps_of(&test).filter_map(|(at, _)| page.line(at)).collect::<Vec<_>>();
        let mut lines = vec![vec![]; indexer.logs.len()];
        for (page, found) in std::iter::zip(&self.pages, threads::map(&self.pages, indexer.threads, passing)) {
            lines[page.log].extend(found);
        }
        lines
    }
}

impl Page {
    pub fn steps(&self) -> usize {
        self.groups.count()
    }

    /// It holds no group outside this range.
    pub fn spread(&self) -> Range<u32> {
        let (least, most) = self.groups.range().into_inner();
        least as u32..most as u32 + 1
    }

    /// The position and the group of each step whose group passes the test.
    #[inline(always)]
    pub fn steps_of(&self, test: impl Fn(u32) -> bool) -> impl Iterator<Item = (usize, u32)> {
        (0..self.steps()).map(|at| (at, self.group(at))).filter(move |&(_, group)| test(group))
    }

    #[inline(always)]
    pub fn group(&self, at: usize) -> u32 {
        self.groups.get(at) as u32
    }

    /// Which of a step's links no earlier step had.
    #[inline(always)]
    pub fn novelty(&self, at: usize) -> u8 {
        self.novelty.get(at) as u8
    }

    /// `None` if the step was read in full.
    pub fn line(&self, at: usize) -> Option<LineStart> {
        self.origin.map(|origin| self.columns.line(at).after(origin))
    }

    /// The positions, in order, of the steps that are read in full in any case. `kept` is in order too.
    pub fn steps_among(&self, kept: &[LineStart]) -> Vec<usize> {
        let ends = self.steps().checked_sub(1).and_then(|last| self.line(0).zip(self.line(last)));
        let Some((first, last)) = ends else { return (0..self.steps()).collect() };
        let kept = &kept[kept.partition_point(|&line| line < first)..kept.partition_point(|&line| line <= last)];
        let before = first.number - self.columns.line(0).number;
        kept.iter().filter_map(|line| self.columns.position(line.number - before)).collect()
    }
}
