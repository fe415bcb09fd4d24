//! Finds the healthy-looking groups that could bear on a verdict although they share no link with a suspect.

use std::ops::RangeInclusive;

use foldhash::HashMap;
use indexmap::IndexSet;

use super::patterns::{Census, Group, Intent};
use crate::base::time::{Moment, Span};
use crate::model::limits::RETRY_WINDOW;
use crate::verdict::USUAL;

/// Well over what clocks may disagree by unnoticed.
const MARGIN: Span = Span::seconds(5);
/// More than the calls before and after a line with no id that it is ever compared with.
const NEIGHBOURS_BEFORE: usize = 80;
const NEIGHBOURS_AFTER: usize = 40;
/// A tool whose calls show more sets of argument names than this is read in full.
const MOST_CLASSES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Skipped,
    /// Read in full, though nothing about it is in doubt.
    Kept,
    /// It may be part of an action that went wrong.
    Suspect,
}

pub type Window = RangeInclusive<Moment>;

/// A line that no id ties to a call may belong to any call near it in time, and may make that one a failure.
pub fn suspect_neighbours(census: &Census, mut windows: Vec<Window>, fates: &mut [Fate]) {
    let groups = &census.groups;
    windows.sort_unstable_by_key(|window| *window.start());
    let mut done = 0;
    for window in &windows {
        let from = groups.partition_point(|group| group.first < *window.start() - MARGIN);
        let to = groups.partition_point(|group| group.first <= *window.end() + MARGIN) + NEIGHBOURS_AFTER;
        let range = from.saturating_sub(NEIGHBOURS_BEFORE).max(done)..to.min(groups.len()).max(done);
        done = range.end;
        fates[range].fill(Fate::Suspect);
    }
    // Slow calls, which began long before a window and were still open in it.
    for (group, fate) in std::iter::zip(groups, fates) {
        let next = windows.partition_point(|window| *window.start() < group.first);
        if windows.get(next).is_some_and(|window| *window.start() - MARGIN <= group.last) {
            *fate = Fate::Suspect;
        }
    }
}

/// Intents that can be compared by a hash.
#[derive(PartialEq, Eq, Hash)]
struct Class<'a> {
    tool: &'a Option<String>,
    names: &'a [String],
    has_reference: bool,
}

/// How one class is compared with another of its tool.
struct Comparison {
    other: usize,
    /// Which of the class's arguments the other has too.
    shared: Vec<usize>,
    /// Calls under different references are different actions.
    are_apart: bool,
}

/// What is remembered of the earlier groups that have some arguments.
#[derive(Default)]
struct Earlier {
    /// Until when a like call would be a suspect's retry.
    retried_until: Option<Moment>,
    /// How many more like calls show whether the last suspect was planned again.
    awaited: usize,
    /// The healthy group that ends last.
    latest: Option<usize>,
}

/// Keeps the calls whose arguments do not conflict with a suspect's: the one before it, the next few however late,
/// and all within the time of a retry. Also keeps equal calls that overlap, which may be one call dispatched twice.
pub fn keep_look_alikes(census: &Census, fates: &mut [Fate]) {
    let mut classes = IndexSet::new();
    let by_pattern: Vec<Vec<usize>> = (census.patterns.values())
        .map(|pattern| pattern.intents.iter().map(|intent| classes.insert_full(Class::of(intent)).0).collect())
        .collect();
    let comparisons = comparisons(&classes);
    // By the earlier group's class, the later one's, and the arguments that they share.
    let mut memory: HashMap<(usize, usize, u64), Earlier> = HashMap::default();
    let mut forget_at = 1024;
    for (at, group) in census.groups.iter().enumerate() {
        let mut arguments = &census.arguments[group.arguments..];
        for &class in &by_pattern[group.pattern as usize] {
            let own = arguments.split_off(..classes[class].names.len()).unwrap_or_default();
            let Some(comparisons) = &comparisons[class] else {
                fates[at] = fates[at].max(Fate::Kept);
                continue;
            };
            for comparison in comparisons {
                let shared = comparison.shared.iter().map(|&argument| u64::from(own[argument])).sum();
                if let Some(earlier) = memory.get_mut(&(comparison.other, class, shared)) {
                    earlier.meet(at, comparison, &census.groups, fates);
                }
                if fates[at] == Fate::Suspect || !comparison.are_apart {
                    memory.entry((class, comparison.other, shared)).or_default().note(at, &census.groups, fates[at]);
                }
            }
        }
        if memory.len() > forget_at {
            memory.retain(|_, earlier| earlier.matters_at(group.first, &census.groups));
            forget_at = 1024 + 2 * memory.len();
        }
    }
}

impl<'a> Class<'a> {
    fn of(intent: &'a Intent) -> Self {
        Self { tool: &intent.tool, names: &intent.names, has_reference: intent.has_reference }
    }
}

/// For each class; `None` if there would be too many.
fn comparisons(classes: &IndexSet<Class<'_>>) -> Vec<Option<Vec<Comparison>>> {
    let mut by_tool: HashMap<&Option<String>, Vec<usize>> = HashMap::default();
    classes.iter().enumerate().for_each(|(at, class)| by_tool.entry(class.tool).or_default().push(at));
    let of_class = |class: &Class<'_>| {
        let comparison = |&other: &usize| Comparison {
            other,
            shared: (0..class.names.len()).filter(|&at| classes[other].names.contains(&class.names[at])).collect(),
            are_apart: class.has_reference && classes[other].has_reference,
        };
        let others = &by_tool[class.tool];
        (others.len() <= MOST_CLASSES).then(|| others.iter().map(comparison).collect())
    };
    classes.iter().map(of_class).collect()
}

impl Earlier {
    fn meet(&mut self, at: usize, comparison: &Comparison, groups: &[Group], fates: &mut [Fate]) {
        let (group, is_suspect) = (&groups[at], fates[at] == Fate::Suspect);
        let mut keep = |at: usize| fates[at] = fates[at].max(Fate::Kept);
        let may_be_retry = !comparison.are_apart && self.retried_until.is_some_and(|until| group.first <= until);
        if !is_suspect && (self.awaited > 0 || may_be_retry) {
            self.awaited = self.awaited.saturating_sub(1);
            keep(at);
        }
        let overlaps = |latest: usize| !comparison.shared.is_empty() && group.first <= groups[latest].last;
        if let Some(latest) = self.latest.filter(|&latest| latest != at && (is_suspect || overlaps(latest))) {
            keep(latest);
            keep(at);
        }
    }

    fn note(&mut self, at: usize, groups: &[Group], fate: Fate) {
        if fate == Fate::Suspect {
            self.retried_until = self.retried_until.max(Some(groups[at].last + RETRY_WINDOW + MARGIN));
            self.awaited = USUAL;
        } else if self.latest.is_none_or(|latest| groups[latest].last <= groups[at].last) {
            self.latest = Some(at);
        }
    }

    fn matters_at(&self, now: Moment, groups: &[Group]) -> bool {
        self.awaited > 0
            || self.retried_until.is_some_and(|until| now <= until)
            || self.latest.is_some_and(|latest| now <= groups[latest].last + RETRY_WINDOW)
    }
}
