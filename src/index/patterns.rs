//! Sorts groups into patterns. Two groups of one pattern differ only in their values and by a little in their timing.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::quality::FixedState;
use indexmap::{IndexMap, IndexSet};

use super::builder::Index;
use super::indexer::Indexer;
use super::members::{self, Member, Room};
use super::summary::Kind;
use super::survey::Surveys;
use crate::base::threads;
use crate::base::time::{Moment, Span};

/// A larger group is always read in full.
const MOST_STEPS: usize = 24;

/// The steps that share links: as a rule, one call as each hop saw it.
#[derive(Clone, Copy)]
pub struct Group {
    pub id: u32,
    pub pattern: u32,
    pub first: Moment,
    pub last: Moment,
    /// Where the arguments of its intents start in [`Census::arguments`].
    pub arguments: usize,
}

pub struct Pattern {
    /// The source and the kind of each step.
    pub steps: Vec<(usize, u32)>,
    pub intents: Vec<Intent>,
    /// Nothing about it had to be read in full.
    pub is_plain: bool,
    pub count: usize,
    /// For each pair of steps, the longest time from one to the other, and the group that took it.
    pub extremes: Vec<(Span, u32)>,
}

/// What a group may be compared by, to tell whether another is a repeat of it.
pub struct Intent {
    step: usize,
    pub tool: Option<String>,
    /// The names of its arguments.
    pub names: Vec<String>,
    pub has_reference: bool,
}

#[derive(Default)]
pub struct Census {
    /// By the time of their first steps.
    pub groups: Vec<Group>,
    pub patterns: IndexMap<u64, Pattern, FixedState>,
    pub arguments: Vec<u32>,
    /// Room for one group's details.
    details: Vec<u32>,
}

impl Census {
    pub fn take(indexer: &Indexer<'_>, book: &Index, kinds: &IndexSet<Kind>, surveys: &Surveys) -> Self {
        let index = &members::Members::of(indexer, book, surveys);
        let worker = || {
            let mut room = Room::default();
            move |&slice: &usize| {
                let mut census = Self { groups: Vec::with_capacity(members::SLICE), ..Self::default() };
                for group in index.groups(slice, &mut room) {
                    census.count(group, book.wanted.contains(&group[0].group), kinds);
                }
                census
            }
        };
        let mut all = Self { groups: Vec::with_capacity(book.groups as usize), ..Self::default() };
        threads::in_order(&Vec::from_iter(index.slices()), indexer.threads, worker, |_, part| all.merge(part));
        all.groups.sort_unstable_by_key(|group| (group.first, group.id));
        all
    }

    pub fn pattern(&self, group: &Group) -> &Pattern {
        &self.patterns[group.pattern as usize]
    }

    fn count(&mut self, members: &[Member<'_>], is_wanted: bool, kinds: &IndexSet<Kind>) {
        let id = members[0].group;
        // Without a start, its times do not show which calls it overlaps.
        let has_start = members.iter().any(|member| kinds[member.step.kind as usize].starts_call);
        let is_plain =
            has_start && !is_wanted && members.len() <= MOST_STEPS && !members.iter().any(|member| member.is_kept);
        let place = self.patterns.entry(signature(members, is_plain, &mut self.details));
        let number = place.index() as u32;
        let pattern = place.or_insert_with(|| Pattern {
            steps: members.iter().map(|member| (member.source as usize, member.step.kind)).collect(),
            intents: intents(&members.iter().map(|member| &kinds[member.step.kind as usize]).collect::<Vec<_>>()),
            is_plain,
            count: 0,
            extremes: vec![(Span(i64::MIN), id); if is_plain { members.len().pow(2) } else { 0 }],
        });
        pattern.count += 1;
        let times = || members.iter().map(|member| member.step.time);
        for (row, from) in pattern.extremes.chunks_mut(members.len()).zip(times()) {
            for (longest, to) in row.iter_mut().zip(times()).filter(|(longest, to)| *to - from > longest.0) {
                *longest = (to - from, id);
            }
        }
        let (first, last) =
            times().fold((Moment(i64::MAX), Moment(i64::MIN)), |(first, last), time| (first.min(time), last.max(time)));
        self.groups.push(Group { id, pattern: number, first, last, arguments: self.arguments.len() });
        for intent in &pattern.intents {
            self.arguments.extend(members[intent.step].step.details.iter().take(intent.names.len()));
        }
    }

    fn merge(&mut self, part: Self) {
        let merged = |(signature, pattern): (u64, Pattern)| {
            let place = self.patterns.entry(signature);
            let number = place.index() as u32;
            let place = place.and_modify(|known| {
                known.count += pattern.count;
                for (longest, other) in std::iter::zip(&mut known.extremes, &pattern.extremes) {
                    *longest = if other.0 > longest.0 { *other } else { *longest };
                }
            });
            place.or_insert(pattern);
            number
        };
        let numbers: Vec<u32> = part.patterns.into_iter().map(merged).collect();
        let before = self.arguments.len();
        let moved = |group: Group| Group {
            pattern: numbers[group.pattern as usize],
            arguments: before + group.arguments,
            ..group
        };
        self.groups.extend(part.groups.into_iter().map(moved));
        self.arguments.extend(part.arguments);
    }
}

/// Which kinds of step there are, which of their values are equal, and roughly how far apart in time they lie.
fn signature(members: &[Member<'_>], is_plain: bool, details: &mut Vec<u32>) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    is_plain.hash(&mut hasher);
    for Member { step, source, novelty, .. } in members {
        let seconds = (step.time - members[0].step.time).0 / Span::seconds(2).0;
        let scale = (u64::BITS - seconds.unsigned_abs().leading_zeros()).div_ceil(3) as i8 * seconds.signum() as i8;
        let identifiers = if is_plain { u16::from_le_bytes([*novelty, scale.cast_unsigned()]) } else { 0 };
        hasher.write_u128(u128::from(identifiers) << 64 | u128::from(*source) << 32 | u128::from(step.kind));
    }
    details.clear();
    for member in members.iter().filter(|_| is_plain) {
        details.extend(member.step.details.iter().copied());
    }
    for detail in &*details {
        details.iter().position(|other| other == detail).hash(&mut hasher);
    }
    hasher.finish()
}

/// A call's arguments are those of its start. If no start shows any, it may be taken to have any step's, or none.
fn intents(steps: &[&Kind]) -> Vec<Intent> {
    let tools: IndexSet<&Option<String>> = steps.iter().map(|kind| &kind.tool).collect();
    let mut intents = Vec::new();
    for &tool in tools.iter().filter(|tool| tool.is_some() || tools.len() == 1) {
        let starts = || steps.iter().filter(|kind| kind.starts_call && kind.tool == *tool);
        let has_reference = starts().any(|kind| kind.has_reference);
        let starts_show_some = starts().any(|kind| !kind.arguments.is_empty());
        let intent = |step, names: &[String]| Intent { step, tool: tool.clone(), names: names.to_vec(), has_reference };
        let shows_them = |(_, kind): &(usize, &&Kind)| match starts_show_some {
            true => kind.starts_call && kind.tool == *tool,
            false => kind.tool == *tool || kind.tool.is_none(),
        };
        let showing = steps.iter().enumerate().filter(|(_, kind)| !kind.arguments.is_empty()).filter(shows_them);
        intents.extend(showing.map(|(step, kind)| intent(step, &kind.arguments)));
        intents.extend((!starts_show_some).then(|| intent(0, &[])));
    }
    intents
}
