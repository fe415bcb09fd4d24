//! What is known of every group of a large input, and which of them are read in full.

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use crate::index::excerpts::Evidence;
use crate::index::groups::{Group, Groups, Pattern};
use crate::index::indexer::Indexer;
use crate::index::scan::KeptByLog;
use crate::index::store::{EventTypes, GroupLine, Store};
use crate::model::place::Place;

pub struct Index {
    pub(super) store: Store,
    pub(super) types: EventTypes,
    pub(super) kept: KeptByLog,
    pub(super) groups: Groups,
    /// For each group's id, its position in `groups`. All else here names a group by that position.
    pub(super) positions: Vec<u32>,
    /// For each group.
    pub(super) needs: Vec<Need>,
    /// For each pattern.
    pub(super) health: Vec<Health>,
    /// For each pattern, whether its samples are reads. Equal reads are no duplicates.
    pub(super) is_read_only: Vec<bool>,
    /// The lines of the groups that were last read in full, and the group of each.
    pub(super) lines_read: Vec<GroupLine>,
    pub(super) owners: Owners,
    /// Those that the skipped rows of exports have been searched for.
    pub(super) searched_references: HashSet<String>,
    /// The reads whose hops share no value. See [`super::views`].
    pub(super) split_tools: HashSet<String>,
    /// The groups with an answer that may be that of an earlier call, which was left unanswered.
    pub(super) held: Vec<usize>,
}

/// The group that each line is part of.
pub type Owners = HashMap<Place, usize>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    Skipped,
    /// Read in full, to stand for the skipped groups of its pattern.
    Sample,
    /// Read in full, since it may bear on a suspect.
    Kept,
    /// It may be part of an action that went wrong.
    Suspect,
}

/// What the samples of a pattern have shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    /// It is rare, or its samples disagree. Each of its groups is a suspect.
    Doubtful,
    Healthy,
    /// Its calls are not healthy, but each has a reference that sets it apart from the rest.
    Failing,
    /// Its reads failed, and any like call may be the retry. They are suspects once a selection shows them.
    FailingReads,
    /// It makes no action.
    NoCall,
}

impl Index {
    pub(super) fn health_of(&self, group: &Group) -> Health {
        self.health[group.pattern as usize]
    }

    pub(super) fn is_of_split_tool(&self, pattern: &Pattern) -> bool {
        pattern.types(&self.types).filter_map(|it| it.tool.as_ref()).any(|tool| self.split_tools.contains(tool))
    }

    /// Raises the need of each group, and says whether any of them was skipped until now.
    pub(super) fn require(&mut self, groups: impl IntoIterator<Item = usize>, need: Need) -> bool {
        let mut is_new = false;
        for at in groups {
            is_new |= self.needs[at] == Need::Skipped;
            self.needs[at] = self.needs[at].max(need);
        }
        is_new
    }

    /// The positions of the skipped groups that pass the test.
    pub(super) fn skipped(&self, test: impl Fn(&Group) -> bool) -> Vec<usize> {
        let groups = self.groups.all.iter().enumerate();
        groups.filter(|&(at, group)| self.needs[at] == Need::Skipped && test(group)).map(|(at, _)| at).collect()
    }

    pub(super) fn lines(&self, threads: usize, test: impl Fn(usize) -> bool + Sync) -> Vec<GroupLine> {
        self.store.lines(0..self.store.groups, threads, |group| test(self.positions[group as usize] as usize))
    }

    pub(super) fn owners_of(&self, lines: &[GroupLine]) -> Owners {
        lines.iter().map(|line| (line.place(), self.positions[line.group as usize] as usize)).collect()
    }

    /// Each pattern needs a sample. So does each log with a failure, since how it logs its other calls is evidence too.
    /// Says whether any was lacking.
    pub(super) fn add_samples(&mut self) -> bool {
        let groups = || std::iter::zip(&self.groups.all, &self.needs);
        let mut has_failure = vec![false; self.groups.families.len()];
        for (group, _) in groups().filter(|&(it, &need)| need == Need::Suspect || self.health_of(it) == Health::Failing)
        {
            has_failure[group.source as usize] = true;
        }
        let key = |group: &Group| (group.pattern, has_failure[group.source as usize].then_some(group.source));
        let mut sampled: HashSet<_> = groups().filter(|(_, need)| **need == Need::Sample).map(|it| key(it.0)).collect();
        let (mut previous, before) = (None, sampled.len());
        for (group, need) in std::iter::zip(&self.groups.all, &mut self.needs).filter(|it| *it.1 == Need::Skipped) {
            if previous.replace(key(group)) != previous && sampled.insert(key(group)) {
                *need = Need::Sample;
            }
        }
        sampled.len() > before
    }

    /// Reads every line that says anything. The index is of no use afterwards.
    pub fn read_every_call(mut self, indexer: &Indexer<'_>) -> Result<Evidence> {
        let chosen = GroupLine::chosen(&self.lines(indexer.threads, |_| true), indexer.logs.len());
        drop((self.store, self.groups));
        indexer.read_checked(&mut self.kept, &chosen)
    }
}
