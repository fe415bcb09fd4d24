//! Every compact event of every log, and the group that it belongs to.

use std::ops::Range;

use super::column::Column;
use super::columns::{Columns, Recording};
use super::links::{Link, Links, MOST_GROUPS};
use crate::base::threads;
use crate::base::time::Moment;
use crate::input::LineStart;
use crate::model::place::{FileId, Place};

/// So many links are added in the time that one takes to come from memory.
const LOOKAHEAD: usize = 48;

/// For each log, some of its lines.
pub type Chosen = Vec<Vec<LineStart>>;

/// Takes in events while their groups can still be joined.
pub struct StoreBuilder {
    pub blocks: Vec<Block>,
    links: Links,
    /// How many of them came before the present log.
    earlier_links: usize,
    /// For each block.
    mentions: Vec<Vec<(Link, u32)>>,
    has_overflowed: bool,
}

/// The events of one stretch of a log.
pub struct Block {
    pub log: FileId,
    /// `None` for the events of lines that were read in full, whose numbers count from the log's start.
    origin: Option<LineStart>,
    pub columns: Columns,
    groups: Column,
    matches: Column,
}

pub struct Store {
    /// Those that were scanned come first, in the order of the logs.
    pub blocks: Vec<Block>,
    /// One more than the highest group.
    pub groups: u32,
    links: Links,
}

impl StoreBuilder {
    pub fn new() -> Self {
        Self { blocks: vec![], links: Links::new(), earlier_links: 0, mentions: vec![], has_overflowed: false }
    }

    pub fn events(&self) -> usize {
        self.blocks.iter().map(Block::events).sum()
    }

    pub fn add(&mut self, log: FileId, origin: Option<LineStart>, recording: Recording) {
        let Recording { columns, links, link_ends, mentions } = recording;
        let events = link_ends.len();
        self.has_overflowed |= self.links.groups() + events > MOST_GROUPS / 2;
        let mut added = vec![(0, 0); events];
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
        let matches = Column::of(added.iter().map(|&(_, novelty)| novelty.into()));
        self.mentions.push(mentions);
        self.blocks.push(Block { log, origin, columns, groups, matches });
    }

    /// Expects the rest of a log to bring new links at the rate of the part that ends with `block`.
    pub fn foresee(&mut self, block: &Range<u64>, size: u64) {
        let own = self.links.count() - self.earlier_links;
        self.links.expected = self.earlier_links + (own as f64 * size as f64 / block.end as f64) as usize;
        if block.end == size {
            self.earlier_links = self.links.count();
        }
    }

    pub fn first_and_last_time(&self) -> Option<(Moment, Moment)> {
        let events = self.blocks.iter().flat_map(|block| (0..block.events()).map(|at| block.columns.event(at)));
        events.map(|it| (it.time, it.until)).reduce(|one, other| (one.0.min(other.0), one.1.max(other.1)))
    }

    /// Whether there were too many groups to tell apart.
    pub fn has_overflowed(&self) -> bool {
        self.has_overflowed
    }

    pub fn join(&mut self, one: u32, other: u32) {
        self.links.join(one, other);
    }

    /// For each group, the earliest of all that it is joined with.
    pub fn earliest_groups(&self) -> Vec<u32> {
        self.links.earliest_groups()
    }

    pub fn close(mut self, threads: usize) -> Store {
        let links = &self.links;
        let holders = |(block, mentions): (&mut Block, Vec<(Link, u32)>)| block.find_mentioned(&mentions, links);
        let joined = threads::map(std::iter::zip(&mut self.blocks, self.mentions), threads, holders);
        let mut store = Store { blocks: self.blocks, groups: self.links.groups() as u32, links: self.links };
        store.join(&joined.concat(), threads);
        store
    }
}

impl Store {
    /// Afterwards each event is in the earliest of all the groups that its own is joined with.
    pub fn join(&mut self, pairs: &[(u32, u32)], threads: usize) {
        pairs.iter().for_each(|&(one, other)| self.links.join(one, other));
        let earliest = self.links.earliest_groups();
        threads::map(&mut self.blocks, threads, |block| {
            if block.events_of(|group| earliest[group as usize] != group).next().is_some() {
                block.groups = Column::of((0..block.events()).map(|at| earliest[block.group(at) as usize].into()));
            }
        });
    }

    /// The group that this one has become part of.
    pub fn joined(&mut self, group: u32) -> u32 {
        self.links.earliest(group)
    }

    /// The group that holds an id, a reference, a key or a receipt.
    pub fn group_of(&mut self, value: &str) -> Option<u32> {
        self.links.group_of(Link::of(value.as_bytes()))
    }

    /// The lines of the groups that pass the test, all of which lie in `range`. Each comes with its group.
    pub fn lines(&self, range: Range<u32>, threads: usize, test: impl Fn(u32) -> bool + Sync) -> Vec<GroupLine> {
        let overlaps = |block: &&Block| block.spread().start < range.end && range.start < block.spread().end;
        let passing = |block: &Block| {
            let line = |(at, group)| {
                let start = block.line(at).unwrap_or_else(|| block.columns.line(at));
                let (event_type, is_scanned) = (block.columns.event_type(at), block.origin.is_some());
                GroupLine { log: block.log, start, group, event_type, is_scanned }
            };
            block.events_of(&test).map(line).collect::<Vec<_>>()
        };
        threads::map(self.blocks.iter().filter(overlaps), threads, passing).concat()
    }
}

/// The group of the event that the scan found on a line.
pub fn group_at(blocks: &[Block], place: Place) -> Option<u32> {
    let is_above = |block: &Block| block.origin.is_some_and(|it| (block.log, it.number) < (place.file, place.line));
    let block = blocks[..blocks.partition_point(is_above)].last().filter(|it| it.log == place.file)?;
    Some(block.group(block.columns.position(place.line - block.origin?.number)?))
}

#[derive(Clone, Copy)]
pub struct GroupLine {
    pub log: FileId,
    pub start: LineStart,
    pub group: u32,
    pub event_type: u32,
    /// If not, it is read in any case, and only its number is known.
    pub is_scanned: bool,
}

impl GroupLine {
    pub fn place(&self) -> Place {
        Place { file: self.log, line: self.start.number }
    }

    pub fn chosen(lines: &[Self], logs: usize) -> Chosen {
        let mut chosen = vec![vec![]; logs];
        lines.iter().filter(|line| line.is_scanned).for_each(|line| chosen[line.log].push(line.start));
        chosen
    }
}

impl Block {
    pub fn events(&self) -> usize {
        self.groups.count()
    }

    /// It holds no group outside this range.
    fn spread(&self) -> Range<u32> {
        let (least, most) = self.groups.range().into_inner();
        least as u32..most as u32 + 1
    }

    /// The position and the group of each event whose group passes the test.
    #[inline(always)]
    pub fn events_of(&self, test: impl Fn(u32) -> bool) -> impl Iterator<Item = (usize, u32)> {
        (0..self.events()).map(|at| (at, self.group(at))).filter(move |&(_, group)| test(group))
    }

    #[inline(always)]
    pub fn group(&self, at: usize) -> u32 {
        self.groups.get(at) as u32
    }

    /// A bit for each of an event's links that no earlier event had, and then for each mention that is another's link.
    #[inline(always)]
    pub fn matches(&self, at: usize) -> u32 {
        self.matches.get(at) as u32
    }

    /// Notes which mentions are links, and returns the groups that they join.
    fn find_mentioned(&mut self, mentions: &[(Link, u32)], links: &Links) -> Vec<(u32, u32)> {
        mentions.iter().for_each(|&(link, _)| links.prefetch(link));
        let (mut joined, mut matches) = (Vec::new(), Vec::new());
        for own in mentions.chunk_by(|one, next| one.1 == next.1) {
            let at = own[0].1 as usize;
            for (bit, holder) in (u8::BITS..).zip(own).filter_map(|(bit, it)| Some((bit, links.holder(it.0)?))) {
                if matches.is_empty() {
                    matches = (0..self.events()).map(|at| self.matches.get(at)).collect();
                }
                matches[at] |= 1 << bit.min(u32::BITS - 1);
                joined.push((holder, self.group(at)));
            }
        }
        if !matches.is_empty() {
            self.matches = Column::of(matches.iter().copied());
        }
        joined
    }

    /// `None` if the event was read in full.
    pub fn line(&self, at: usize) -> Option<LineStart> {
        self.origin.map(|origin| self.columns.line(at).after(origin))
    }

    /// The positions, in order, of the events that are read in full in any case. `kept` is in order too.
    pub fn events_among(&self, kept: &[LineStart]) -> Vec<usize> {
        let ends = self.events().checked_sub(1).and_then(|last| self.line(0).zip(self.line(last)));
        let Some((first, last)) = ends else { return (0..self.events()).collect() };
        let kept = &kept[kept.partition_point(|&line| line < first)..kept.partition_point(|&line| line <= last)];
        let before = first.number - self.columns.line(0).number;
        kept.iter().filter_map(|line| self.columns.position(line.number - before)).collect()
    }
}
