//! Sorts groups into patterns. Two groups of one pattern differ only in their values and by a little in their timing.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::quality::FixedState;
use indexmap::{IndexMap, IndexSet};

use super::members::{Buffers, Member, Members};
use crate::base::threads;
use crate::base::time::{Moment, Span};
use crate::index::indexer::Indexer;
use crate::index::scan::KeptByLog;
use crate::index::shapes::shape_of;
use crate::index::store::{EventType, EventTypes, Phase, Store};
use crate::input::Log;

/// A larger group is always read in full.
const MOST_EVENTS: usize = 24;

/// The events that belong together: as a rule, one call as each hop saw it.
#[derive(Clone, Copy)]
pub struct Group {
    pub id: u32,
    pub pattern: u32,
    /// An export's row counts only where there is no other event.
    pub first: Moment,
    pub last: Moment,
    /// The log of its first event.
    pub source: u32,
    /// Where the arguments of its intents start in [`Groups::arguments`].
    pub arguments: u32,
}

pub struct Pattern {
    /// The source and the type of each event, as its first group has them.
    pub events: Vec<(usize, u32)>,
    pub intents: Vec<Intent>,
    /// Nothing about it had to be read in full.
    pub is_plain: bool,
    pub rows: usize,
    pub count: usize,
    /// For each pair of events, the longest time from one to the other's end, and the group that took it.
    pub extremes: Vec<(Span, u32)>,
}

impl Pattern {
    pub fn types<'t>(&self, types: &'t EventTypes) -> impl Iterator<Item = &'t EventType> + Clone {
        self.events.iter().map(|&(_, event_type)| &types[event_type as usize])
    }

    /// Its calls have ids, each start has an end, and none of its lines tells of a failure.
    pub fn is_answered(&self, types: &EventTypes) -> bool {
        let in_phase = |phase: Phase| self.types(types).filter(move |it| it.phase == phase);
        let (starts, ends) = (in_phase(Phase::Opens), in_phase(Phase::Closes));
        self.types(types).all(|it| !it.has_failed)
            && starts.clone().chain(ends.clone()).all(|it| it.is_named)
            && (starts.clone().next().is_some() && starts.count() == ends.count())
    }

    pub fn is_only_rows(&self) -> bool {
        self.rows == self.events.len()
    }
}

/// What a group may be compared by, to tell whether another is a repeat of it.
pub struct Intent {
    event: usize,
    pub tool: Option<String>,
    /// The names of its arguments.
    pub names: Vec<String>,
    pub has_reference: bool,
}

#[derive(Default)]
pub struct Groups {
    /// By the time of their first events.
    pub all: Vec<Group>,
    pub patterns: IndexMap<u64, Pattern, FixedState>,
    pub arguments: Vec<u32>,
    /// For each source. Logs whose names differ only in their numbers, such as one for each session, are of one family.
    pub families: Vec<u32>,
}

impl Groups {
    pub fn of(indexer: &Indexer<'_>, store: &Store, types: &EventTypes, kept: &KeptByLog) -> Self {
        let (members, families) = (&Members::of(indexer, store, kept), families(indexer.logs));
        let types: &Vec<&EventType> = &types.iter().collect();
        let worker = || {
            let (mut buffers, mut details, families) = (Buffers::default(), Vec::new(), &families);
            move |&slice: &usize| {
                let mut groups = Self::default();
                for group in members.groups(slice, &mut buffers) {
                    groups.add(group, types, families, &mut details);
                }
                groups
            }
        };
        let mut groups = Self::default();
        threads::in_order(&Vec::from_iter(members.slices()), indexer.threads, worker, |_, part| groups.merge(part));
        groups.all.sort_by_key(|group| group.first);
        Self { families, ..groups }
    }

    pub fn pattern(&self, group: &Group) -> &Pattern {
        &self.patterns[group.pattern as usize]
    }

    fn add(&mut self, members: &[Member<'_>], types: &[&EventType], families: &[u32], details: &mut Vec<u32>) {
        let (id, source) = (members[0].group, members[0].source);
        let type_of = |member: &Member<'_>| types[member.event.event_type as usize];
        let rows = members.iter().filter(|member| type_of(member).row.is_some()).count();
        // Without a start, its times do not show which calls it overlaps.
        let has_start = members.iter().map(type_of).any(|it| it.starts_call || it.phase == Phase::OtherRpc);
        // Which of a call's rows are one record turns on all their cells.
        let is_plain = ((has_start && rows <= 1) || rows == members.len())
            && members.len() <= MOST_EVENTS
            && !members.iter().any(|member| member.is_kept);
        let is_on_one_clock = members.iter().all(|member| member.source == source && type_of(member).is_in_utc);
        let family = (is_plain && is_on_one_clock).then(|| families[source as usize]);
        let place = self.patterns.entry(signature(members, is_plain, family, details));
        let number = place.index() as u32;
        let pattern = place.or_insert_with(|| Pattern {
            events: members.iter().map(|member| (member.source as usize, member.event.event_type)).collect(),
            intents: intents(&members.iter().map(type_of).collect::<Vec<_>>()),
            is_plain,
            rows,
            count: 0,
            extremes: vec![(Span(i64::MIN), id); if is_plain { members.len().pow(2) } else { 0 }],
        });
        pattern.count += 1;
        for (row, from) in pattern.extremes.chunks_mut(members.len()).zip(members) {
            for (longest, to) in std::iter::zip(row, members) {
                let took = to.event.until - from.event.time;
                if took > longest.0 {
                    *longest = (took, id);
                }
            }
        }
        let timed = members.iter().filter(|member| rows == 0 || rows == members.len() || type_of(member).row.is_none());
        let (first, last) = timed.fold((Moment(i64::MAX), Moment(i64::MIN)), |(first, last), member| {
            (first.min(member.event.time), last.max(member.event.until))
        });
        self.all.push(Group { id, pattern: number, first, last, source, arguments: self.arguments.len() as u32 });
        for intent in &pattern.intents {
            self.arguments.extend(members[intent.event].event.details.iter().take(intent.names.len()));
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
        let before = self.arguments.len() as u32;
        let moved = |group: Group| Group {
            pattern: numbers[group.pattern as usize],
            arguments: before + group.arguments,
            ..group
        };
        self.all.extend(part.all.into_iter().map(moved));
        self.arguments.extend(part.arguments);
    }
}

fn families(logs: &[Log]) -> Vec<u32> {
    let mut families = IndexSet::new();
    logs.iter().map(|log| families.insert_full((shape_of(&log.name), log.stated_hop())).0 as u32).collect()
}

/// Which types of event there are, which of their values are equal, and roughly how far apart in time they lie.
fn signature(members: &[Member<'_>], is_plain: bool, family: Option<u32>, details: &mut Vec<u32>) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    (is_plain, family.is_some()).hash(&mut hasher);
    let scale = |span: Span| {
        let seconds = span.0 / Span::seconds(2).0;
        ((u64::BITS - seconds.unsigned_abs().leading_zeros()).div_ceil(3) as i8 * seconds.signum() as i8)
            .cast_unsigned()
    };
    for Member { event, source, heading, matches, .. } in members {
        let timing = u16::from_le_bytes([scale(event.time - members[0].event.time), scale(event.until - event.time)]);
        let particulars = if is_plain { u64::from(*matches) << 16 | u64::from(timing) } else { 0 };
        let source = family.unwrap_or(*source) ^ heading;
        hasher.write_u128(u128::from(particulars) << 64 | u128::from(source) << 32 | u128::from(event.event_type));
    }
    details.clear();
    for member in members.iter().filter(|_| is_plain) {
        details.extend(member.event.details.iter().copied());
    }
    for detail in &*details {
        details.iter().position(|other| other == detail).hash(&mut hasher);
    }
    hasher.finish()
}

/// A call's arguments are those of its start. If no start shows any, it may be taken to have any event's, or none.
fn intents(events: &[&EventType]) -> Vec<Intent> {
    let is_of_a_call = |it: &&&EventType| it.row.is_none() && it.phase != Phase::OtherRpc;
    let tools: IndexSet<&Option<String>> = events.iter().filter(is_of_a_call).map(|it| &it.tool).collect();
    let mut intents = Vec::new();
    for &tool in tools.iter().filter(|tool| tool.is_some() || tools.len() == 1) {
        let starts = || events.iter().filter(|it| it.starts_call && it.tool == *tool);
        let has_reference = starts().any(|it| it.has_reference);
        let starts_show_some = starts().any(|it| !it.arguments.is_empty());
        let intent =
            |event, names: &[String]| Intent { event, tool: tool.clone(), names: names.to_vec(), has_reference };
        let shows_them = |(_, it): &(usize, &&EventType)| match starts_show_some {
            true => it.starts_call && it.tool == *tool,
            false => it.tool == *tool || it.tool.is_none(),
        };
        let showing = events.iter().enumerate().filter(|(_, it)| !it.arguments.is_empty()).filter(shows_them);
        intents.extend(showing.map(|(event, it)| intent(event, &it.arguments)));
        intents.extend((!starts_show_some).then(|| intent(0, &[])));
    }
    intents
}
