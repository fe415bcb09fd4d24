//! Every step of every log, and the group that it belongs to.

use std::ops::Range;

use super::Sieve;
use super::excerpts::Chosen;
use super::links::{Link, Links, MOST_GROUPS};
use super::tape::{Recorder, Step, Tape};
use crate::input::LineStart;
use crate::workers;

/// A gigabyte of log. With less, taking memory back from the system costs more than it is worth.
const PAGES_PER_RELEASE: usize = 4096;
/// So many links are added in the time that one takes to come from memory.
const LOOKAHEAD: usize = 48;

/// Takes in steps while their groups can still be joined.
pub struct Ledger {
    pages: Vec<Page>,
    links: Links,
    /// For each page.
    mentions: Vec<Vec<(Link, u32)>>,
    has_overflowed: bool,
}

/// The steps of one block.
pub struct Page {
    pub log: usize,
    /// `None` for the events of lines that were read in full.
    origin: Option<LineStart>,
    tape: Tape,
    groups: Vec<u32>,
    novelty: Vec<u8>,
    /// It holds no group outside this range.
    pub spread: Range<u32>,
}

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub step: Step<'a>,
    /// `None` if it was read in full.
    pub line: Option<LineStart>,
    pub group: u32,
    /// Which of its links no earlier step had.
    pub novelty: u8,
}

/// The ledger once all is in.
pub struct Book {
    pub pages: Vec<Page>,
    /// One more than the highest group.
    pub groups: u32,
    /// The groups that hold a value that was asked for.
    pub wanted: Vec<u32>,
}

/// The allocator keeps freed memory for some seconds, in which the next stage would take as much again.
pub fn release_memory() {
    mimalloc::collect(true);
}

impl Ledger {
    pub fn new() -> Self {
        Self { pages: vec![], links: Links::new(), mentions: vec![], has_overflowed: false }
    }

    pub fn steps(&self) -> usize {
        self.pages.iter().map(|page| page.groups.len()).sum()
    }

    pub fn add(&mut self, log: usize, origin: Option<LineStart>, recorder: &Recorder) {
        let steps = recorder.link_ends.len();
        self.has_overflowed |= self.links.groups() + steps > MOST_GROUPS / 2;
        let (mut groups, mut novelty) = (vec![0; steps], vec![0; steps]);
        if !self.has_overflowed {
            let (mut start, mut coming) = (0, recorder.links.iter());
            coming.by_ref().take(LOOKAHEAD).for_each(|&link| self.links.prefetch(link));
            for (step, &end) in recorder.link_ends.iter().enumerate() {
                let links = &recorder.links[start..end as usize];
                coming.by_ref().take(links.len()).for_each(|&link| self.links.prefetch(link));
                (groups[step], novelty[step]) = self.links.add(links);
                start = end as usize;
            }
        }
        if (self.pages.len() + 1).is_multiple_of(PAGES_PER_RELEASE) {
            release_memory();
        }
        self.mentions.push(recorder.mentions.clone());
        self.pages.push(Page { log, origin, tape: recorder.tape(), groups, novelty, spread: 0..0 });
    }

    /// Whether there were too many groups to tell apart.
    pub fn has_overflowed(&self) -> bool {
        self.has_overflowed
    }

    pub fn close(mut self, wanted: &[String]) -> Book {
        let wanted: Vec<u32> = wanted.iter().map(|value| self.links.add(&[Link::of(value.as_bytes())]).0).collect();
        for (page, mentions) in std::iter::zip(&self.pages, self.mentions) {
            mentions.iter().for_each(|&(link, _)| self.links.prefetch(link));
            for (link, step) in mentions {
                if let Some(holder) = self.links.holder(link) {
                    self.links.join(holder, page.groups[step as usize]);
                }
            }
        }
        let earliest = self.links.finish();
        for page in &mut self.pages {
            let (mut least, mut end) = (u32::MAX, 0);
            for group in &mut page.groups {
                *group = earliest[*group as usize];
                (least, end) = (least.min(*group), end.max(*group + 1));
            }
            page.spread = least.min(end)..end;
        }
        let wanted = wanted.into_iter().map(|group| earliest[group as usize]).collect();
        Book { pages: self.pages, groups: earliest.len() as u32, wanted }
    }
}

impl Book {
    /// Whether [`release_memory`] is worth its cost.
    pub fn is_large(&self) -> bool {
        self.pages.len() >= PAGES_PER_RELEASE
    }

    /// The lines of the groups that pass the test.
    pub fn lines(&self, sieve: &Sieve<'_>, test: impl Fn(u32) -> bool + Sync) -> Chosen {
        let passing = |page: &Page| page.entries(&test).filter_map(|entry| entry.line).collect::<Vec<_>>();
        let mut lines = vec![vec![]; sieve.logs.len()];
        for (page, found) in std::iter::zip(&self.pages, workers::map(&self.pages, sieve.threads, passing)) {
            lines[page.log].extend(found);
        }
        lines
    }
}

impl Page {
    /// The entries whose group passes the test.
    pub fn entries(&self, test: impl Fn(u32) -> bool) -> impl Iterator<Item = Entry<'_>> {
        let count = self.groups.iter().rposition(|&group| test(group)).map_or(0, |last| last + 1);
        let steps = self.tape.steps().take(count).enumerate();
        steps.filter(move |&(at, _)| test(self.groups[at])).map(|(at, (line, step))| Entry {
            step,
            line: self.origin.map(|origin| line.after(origin)),
            group: self.groups[at],
            novelty: self.novelty[at],
        })
    }
}
