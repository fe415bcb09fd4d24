//! Logs go in; their index comes out, with the lines that it first chooses to read.

use std::cmp::Reverse;

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::enter::enter;
use super::index::{Health, Index, Need, Owners};
use super::related::{self, Reach, Window};
use super::samples::{self, Openings};
use super::views;
use crate::base::time::Moment;
use crate::index::excerpts::Evidence;
use crate::index::groups::{Group, Groups, Pattern};
use crate::index::indexer::Indexer;
use crate::index::scan::{self, KeptByLog, Scanned};
use crate::index::shapes::{Catalogue, Dates};
use crate::index::store::{self, EventTypes, GroupLine, Store, StoreBuilder};
use crate::model::limits::RETRY_WINDOW;
use crate::model::place::{FileId, Place};
use crate::parse::Known;

/// Unless compact events outnumber the kept lines by this much, too little could be skipped to repay the search.
const FEWEST_EVENTS_PER_KEPT_LINE: usize = 4;
/// Correlation takes more liberties when there are only a few calls, so a large input must still look large.
const FEWEST_KEPT: usize = 24;

pub struct Indexed {
    pub evidence: Evidence,
    /// `None` if no call was skipped.
    pub index: Option<Index>,
}

impl Indexed {
    /// Starts over whenever a line turns out to have held a tool's name before it was known to be one.
    pub fn of(indexer: &Indexer<'_>) -> Result<Self> {
        let (mut known_tools, dates) = (Known::default(), Dates::of(indexer.logs));
        loop {
            let Scanned { kept, store, catalogue } = scan::scan(indexer, &known_tools, dates)?;
            let Catalogue { types, mut tools, loose_words, .. } = catalogue;
            let is_news = |tool: &String| !known_tools.contains(tool) && loose_words.contains(tool);
            if !tools.iter().any(is_news) {
                let indexed = Self::of_scanned(indexer, kept, store, types, dates)?;
                if !indexed.evidence.parsed.tools.iter().any(is_news) {
                    return Ok(indexed);
                }
                tools.extend(indexed.evidence.parsed.tools);
            }
            known_tools.extend(tools);
        }
    }

    fn of_scanned(
        indexer: &Indexer<'_>,
        mut kept: KeptByLog,
        mut store: StoreBuilder,
        mut types: EventTypes,
        dates: Dates,
    ) -> Result<Self> {
        let kept_lines: usize = kept.iter().flatten().map(|lines| lines.kept.len()).sum();
        let mut windows = None;
        if store.events() > kept_lines * FEWEST_EVENTS_PER_KEPT_LINE && !store.has_overflowed() {
            let notable = indexer.read_checked(&mut kept, &vec![vec![]; indexer.logs.len()])?.parsed;
            windows = enter(&notable.events, &kept, &mut store, &mut types, dates);
        }
        indexer.progress.begin("Linking", None);
        let Some(windows) = windows else {
            let store = store.close(indexer.threads);
            let chosen = GroupLine::chosen(&store.lines(0..u32::MAX, indexer.threads, |_| true), kept.len());
            drop(store);
            keep_last_lines(&mut kept);
            return Ok(Self { evidence: indexer.read_checked(&mut kept, &chosen)?, index: None });
        };
        let held = store::join_by_order(&mut store, &types, indexer.logs);
        let mut index = Index::of(indexer, store.close(indexer.threads), types, kept);
        let mut trial = samples::try_patterns(&mut index, indexer)?;
        let (pairs, split_tools) = views::pair(&index, &trial.views);
        if !pairs.is_empty() {
            index.store.join(&pairs, indexer.threads);
            index = Index::of(indexer, index.store, index.types, index.kept);
            trial = samples::try_patterns(&mut index, indexer)?;
        }
        index.split_tools = split_tools;
        index.choose(windows, &trial.openings);
        let held = Vec::from_iter(held.into_iter().map(|id| index.positions[index.store.joined(id) as usize] as usize));
        index.hold(held);
        index.read(indexer)
    }
}

fn keep_last_lines(kept: &mut KeptByLog) {
    kept.iter_mut().flatten().for_each(|lines| lines.kept.append(&mut lines.last));
}

impl Index {
    fn of(indexer: &Indexer<'_>, store: Store, types: EventTypes, kept: KeptByLog) -> Self {
        let groups = Groups::of(indexer, &store, &types, &kept);
        let mut positions = vec![0; store.groups as usize];
        (0..).zip(&groups.all).for_each(|(at, group)| positions[group.id as usize] = at);
        let (needs, health) = (vec![Need::Skipped; groups.all.len()], vec![Health::Doubtful; groups.patterns.len()]);
        let (owners, searched_references) = (Owners::default(), HashSet::default());
        Self {
            is_read_only: vec![false; groups.patterns.len()],
            store,
            types,
            kept,
            groups,
            positions,
            needs,
            health,
            lines_read: vec![],
            owners,
            searched_references,
            split_tools: HashSet::default(),
            held: vec![],
        }
    }

    fn choose(&mut self, mut windows: Vec<Window>, openings: &Openings) {
        let is_loose = Vec::from_iter(self.groups.patterns.values().map(|pattern| self.is_loose(pattern, openings)));
        for (health, _) in
            std::iter::zip(&mut self.health, &is_loose).filter(|it| (*it.0, *it.1) == (Health::FailingReads, true))
        {
            *health = Health::Doubtful;
        }
        let doubtful: Vec<usize> =
            (0..self.needs.len()).filter(|&at| self.health_of(&self.groups.all[at]) == Health::Doubtful).collect();
        let (answered, others): (Vec<usize>, Vec<usize>) =
            doubtful.iter().partition(|&&at| self.groups.pattern(&self.groups.all[at]).is_answered(&self.types));
        windows.extend(self.loose_windows(&others, &is_loose));
        let calm_windows = self.loose_windows(&answered, &is_loose);
        self.require(doubtful, Need::Suspect);
        related::suspect_neighbours(&self.groups, windows, Reach::ByCount, &mut self.needs);
        related::suspect_neighbours(&self.groups, calm_windows, Reach::ByTime, &mut self.needs);
        self.keep_rows_among_calls(false);

        let is_call = |at: &usize| self.health_of(&self.groups.all[*at]) != Health::NoCall;
        let first_calls: Vec<usize> = (0..self.needs.len()).filter(is_call).take(FEWEST_KEPT).collect();
        self.require(first_calls, Need::Sample);
        let last_groups = self.take_last_groups();
        self.require(last_groups, Need::Sample);
        keep_last_lines(&mut self.kept);
    }

    /// Replaces the last lines that are events by their groups. Of a family's that are in UTC, the latest is enough.
    fn take_last_groups(&mut self) -> Vec<usize> {
        let mut groups = Vec::new();
        for (file, kept) in self.kept.iter_mut().enumerate().filter_map(|(file, kept)| Some((file, kept.as_mut()?))) {
            kept.last.retain(|line| {
                let group = store::group_at(&self.store.blocks, Place { file: FileId(file), line: line.number });
                groups.extend(group.map(|group| self.positions[group as usize] as usize));
                group.is_none()
            });
        }
        let all = &self.groups.all;
        groups.sort_unstable_by_key(|&at| Reverse((all[at].last, at)));
        let mut families = HashSet::default();
        groups
            .retain(|&at| !self.is_in_utc(&all[at]) || families.insert(self.groups.families[all[at].source as usize]));
        groups
    }

    /// Of each pattern's held groups, the first after each suspect and the last show whether the rest need reading.
    fn hold(&mut self, mut held: Vec<usize>) {
        held.sort_unstable();
        held.dedup();
        let (mut shown, mut last, mut from) = (HashSet::default(), HashMap::default(), 0);
        for &at in &held {
            if self.needs[from..=at].contains(&Need::Suspect) {
                shown.clear();
            }
            let pattern = self.groups.all[at].pattern;
            if self.needs[at] != Need::Suspect && shown.insert(pattern) {
                self.require([at], Need::Kept);
            }
            last.insert(pattern, at);
            from = at + 1;
        }
        self.require(last.into_values(), Need::Kept);
        self.held = held;
    }

    /// Reads the groups that are needed, and those that could bear on them.
    pub fn read(mut self, indexer: &Indexer<'_>) -> Result<Indexed> {
        related::keep_look_alikes(&self.groups, &self.is_read_only, &mut self.needs);
        self.add_samples();
        let lines = self.lines(indexer.threads, |at| self.needs[at] != Need::Skipped);
        self.owners = self.owners_of(&lines);
        let evidence = indexer.read_checked(&mut self.kept, &GroupLine::chosen(&lines, indexer.logs.len()))?;
        self.lines_read = lines;
        Ok(match self.needs.contains(&Need::Skipped) {
            false => Indexed { evidence, index: None },
            true if evidence.parsed.leans_on_other_calls => {
                drop(evidence);
                Indexed { evidence: self.read_every_call(indexer)?, index: None }
            }
            true => Indexed { evidence, index: Some(self) },
        })
    }

    /// Whether its groups may be part of any call: they lack a call's usual first line, or only time ties them.
    fn is_loose(&self, pattern: &Pattern, openings: &Openings) -> bool {
        let Self { groups, types, .. } = self;
        let opens =
            |&(source, at): &(usize, u32)| openings.contains(&(groups.families[source], types[at as usize].format));
        !pattern.is_only_rows()
            && (!pattern.events.iter().any(opens)
                || pattern.types(types).any(|it| it.is_tied_by_time())
                || self.is_of_split_tool(pattern))
    }

    /// The times of the suspects whose patterns are loose.
    fn loose_windows(&self, suspects: &[usize], is_loose: &[bool]) -> Vec<Window> {
        let Self { groups, types, .. } = self;
        let clock = |&(source, event_type): &(usize, u32)| (source, types[event_type as usize].is_in_utc);
        let trusted = std::iter::zip(groups.patterns.values(), &self.health).filter(|it| *it.1 != Health::Doubtful);
        let clocks: HashSet<(usize, bool)> = trusted.flat_map(|(pattern, _)| &pattern.events).map(clock).collect();
        let all_in_utc = clocks.iter().all(|&(_, is_in_utc)| is_in_utc);
        let loose =
            Vec::from_iter(suspects.iter().map(|&at| &groups.all[at]).filter(|it| is_loose[it.pattern as usize]));
        let is_known = |clock: (usize, bool)| clocks.contains(&clock) || (clock.1 && all_in_utc);
        if loose.iter().any(|group| !groups.pattern(group).events.iter().map(clock).any(is_known)) {
            return vec![Moment(i64::MIN / 2)..=Moment(i64::MAX / 2)];
        }
        let (long, brief): (Vec<&Group>, Vec<&Group>) = loose.iter().partition(|it| it.last - it.first > RETRY_WINDOW);
        brief.iter().map(|group| group.first..=group.last).chain(self.busy_times(&long)).collect()
    }

    /// The stretches of time in which some groups have events.
    fn busy_times(&self, groups: &[&Group]) -> Vec<Window> {
        let ids: HashSet<u32> = groups.iter().map(|group| group.id).collect();
        let blocks = self.store.blocks.iter().filter(|_| !ids.is_empty());
        let own = blocks
            .flat_map(|block| block.events_of(|id| ids.contains(&id)).map(|(at, id)| (id, block.columns.event(at))));
        let mut times: Vec<(u32, Moment, Moment)> = own.map(|(id, event)| (id, event.time, event.until)).collect();
        times.sort_unstable();
        let stretches = times.chunk_by(|one, next| one.0 == next.0 && next.1 - one.2 <= RETRY_WINDOW);
        stretches.map(|events| events[0].1..=events.iter().fold(events[0].2, |last, it| last.max(it.2))).collect()
    }
}
