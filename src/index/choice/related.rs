//! Finds the groups that could bear on a verdict although they share no link with a suspect.

use std::ops::RangeInclusive;

use foldhash::HashMap;
use indexmap::IndexSet;

use super::index::Need;
use crate::base::time::{Moment, Span};
use crate::index::groups::{Group, Groups, Intent};
use crate::model::limits::{NEIGHBOURS, RETRY_WINDOW};
use crate::verdict::USUAL;

/// Well over what clocks may disagree by unnoticed.
const MARGIN: Span = Span::seconds(5);
/// More than the calls before and after a line with no id that it is ever compared with.
const NEIGHBOURS_BEFORE: usize = 2 * NEIGHBOURS + 16;
const NEIGHBOURS_AFTER: usize = NEIGHBOURS + 8;
/// A tool whose calls show more sets of argument names than this is read in full.
const MOST_CLASSES: usize = 64;

pub type Window = RangeInclusive<Moment>;

/// How far the lines within a window can bear on other calls.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// Each of its calls was answered, so only a clock that is a little off ties one to another.
    ByTime,
    /// A failure or an open call is compared with a number of calls, however long before or after.
    ByCount,
}

/// A line that no id ties to a call may belong to any call near it in time, and may make that one a failure.
pub fn suspect_neighbours(groups: &Groups, mut windows: Vec<Window>, reach: Reach, needs: &mut [Need]) {
    let groups = &groups.all;
    let (before, after) = if reach == Reach::ByCount { (NEIGHBOURS_BEFORE, NEIGHBOURS_AFTER) } else { (1, 1) };
    windows.sort_unstable_by_key(|window| *window.start());
    let mut done = 0;
    for window in &windows {
        let from = groups.partition_point(|group| group.first < *window.start() - MARGIN);
        let to = groups.partition_point(|group| group.first <= *window.end() + MARGIN) + after;
        let range = from.saturating_sub(before).max(done)..to.min(groups.len()).max(done);
        done = range.end;
        needs[range].fill(Need::Suspect);
    }
    // Slow calls, which began long before a window and were still open in it.
    for (group, need) in std::iter::zip(groups, needs) {
        let next = windows.partition_point(|window| *window.start() < group.first);
        if windows.get(next).is_some_and(|window| *window.start() - MARGIN <= group.last) {
            *need = Need::Suspect;
        }
    }
}

/// Keeps the calls that no reference or argument sets apart from a suspect: the one before it, and all within the time of
/// a retry. Also keeps equal calls that overlap, which may be one call dispatched twice.
/// `reads` says of each pattern whether its calls are reads, of which a failure has just one retry.
pub fn keep_look_alikes(groups: &Groups, reads: &[bool], needs: &mut [Need]) {
    let classes = Classes::of(groups);
    let mut memory: HashMap<Likeness, Earlier> = HashMap::default();
    let mut forget_at = 1024;
    for (at, group) in groups.all.iter().enumerate() {
        if !classes.can_compare(group) {
            needs[at] = needs[at].max(Need::Kept);
        }
        classes.compare(
            group,
            |comparison| !comparison.are_apart,
            |likeness, comparison| {
                if let Some(earlier) = memory.get_mut(&likeness.reversed()) {
                    earlier.meet(at, comparison, reads[group.pattern as usize], &groups.all, needs);
                }
                memory.entry(likeness).or_default().note(at, &groups.all, needs[at]);
            },
        );
        if memory.len() > forget_at {
            memory.retain(|_, earlier| earlier.matters_at(group.first, &groups.all));
            forget_at = 1024 + 2 * memory.len();
        }
    }
}

/// The calls with the arguments of each of the `cleared` writes, under any reference and however far off: on either
/// side, enough to show whether it was planned again or such calls are usual.
pub fn twins(groups: &Groups, cleared: &[usize], is_healthy: impl Fn(&Group) -> bool) -> Vec<usize> {
    let classes = Classes::of(groups);
    let mut holders: HashMap<Likeness, Vec<usize>> = HashMap::default();
    for &at in cleared {
        classes.compare(&groups.all[at], |_| true, |likeness, _| _ = holders.insert(likeness, vec![]));
    }
    for (at, group) in groups.all.iter().enumerate() {
        classes.compare(
            group,
            |_| true,
            |likeness, _| {
                holders
                    .get_mut(&likeness.reversed())
                    .filter(|found| found.last() != Some(&at))
                    .into_iter()
                    .for_each(|found| found.push(at));
            },
        );
    }
    let mut twins = Vec::new();
    let mut take_enough = |side: &mut dyn Iterator<Item = &usize>| {
        let mut healthy = 0;
        for &at in side.take(2 * NEIGHBOURS) {
            twins.push(at);
            healthy += usize::from(is_healthy(&groups.all[at]));
            if healthy == USUAL {
                break;
            }
        }
    };
    for &at in cleared {
        classes.compare(
            &groups.all[at],
            |_| true,
            |likeness, _| {
                let (earlier, later) =
                    holders[&likeness].split_at(holders[&likeness].partition_point(|&other| other < at));
                take_enough(&mut earlier.iter().rev());
                take_enough(&mut later.iter());
            },
        );
    }
    twins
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

/// A group's class, another class, and a hash of the group's values for the arguments that the two share.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Likeness(usize, usize, u64);

impl Likeness {
    /// That of a like group in the other class.
    fn reversed(self) -> Self {
        Self(self.1, self.0, self.2)
    }
}

struct Classes<'g> {
    groups: &'g Groups,
    classes: IndexSet<Class<'g>>,
    by_pattern: Vec<Vec<usize>>,
    /// For each class; `None` if there would be too many.
    comparisons: Vec<Option<Vec<Comparison>>>,
}

impl<'g> Classes<'g> {
    fn of(groups: &'g Groups) -> Self {
        let mut classes = IndexSet::new();
        let mut class_of = |intent: &'g Intent| {
            classes
                .insert_full(Class { tool: &intent.tool, names: &intent.names, has_reference: intent.has_reference })
                .0
        };
        let by_pattern = groups.patterns.values().map(|it| it.intents.iter().map(&mut class_of).collect()).collect();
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
        let comparisons = classes.iter().map(of_class).collect();
        Self { groups, classes, by_pattern, comparisons }
    }

    fn can_compare(&self, group: &Group) -> bool {
        self.by_pattern[group.pattern as usize].iter().all(|&class| self.comparisons[class].is_some())
    }

    fn compare(&self, group: &Group, is_wanted: fn(&&Comparison) -> bool, mut look: impl FnMut(Likeness, &Comparison)) {
        let mut arguments = &self.groups.arguments[group.arguments as usize..];
        for &class in &self.by_pattern[group.pattern as usize] {
            let own = arguments.split_off(..self.classes[class].names.len()).unwrap_or_default();
            for comparison in self.comparisons[class].iter().flatten().filter(is_wanted) {
                let shared = comparison.shared.iter().map(|&argument| u64::from(own[argument])).sum();
                look(Likeness(class, comparison.other, shared), comparison);
            }
        }
    }
}

/// What is remembered of the earlier groups that have some arguments.
#[derive(Default)]
struct Earlier {
    /// Until when a like call would be a suspect's retry.
    retried_until: Option<Moment>,
    /// How many suspects are yet to be followed by a like call that is none.
    unretried: usize,
    /// The group that ends last, of those that are no suspects.
    latest: Option<usize>,
}

impl Earlier {
    fn meet(&mut self, at: usize, comparison: &Comparison, is_read: bool, groups: &[Group], needs: &mut [Need]) {
        let (group, is_suspect) = (&groups[at], needs[at] == Need::Suspect);
        let mut keep = |at: usize| needs[at] = needs[at].max(Need::Kept);
        if let Some(until) =
            self.retried_until.filter(|&until| group.first <= until && (self.unretried > 0 || !is_read))
        {
            keep(at);
            let follows_them_all = group.first > until - RETRY_WINDOW;
            self.unretried = self.unretried.saturating_sub(usize::from(follows_them_all && !is_suspect));
        }
        let overlaps = |latest: usize| !is_read && !comparison.shared.is_empty() && group.first <= groups[latest].last;
        if let Some(latest) = self.latest.filter(|&latest| latest != at && (is_suspect || overlaps(latest))) {
            keep(latest);
            keep(at);
        }
    }

    fn note(&mut self, at: usize, groups: &[Group], need: Need) {
        if need == Need::Suspect {
            self.unretried += 1;
            self.retried_until = self.retried_until.max(Some(groups[at].last + RETRY_WINDOW + MARGIN));
        } else if self.latest.is_none_or(|latest| groups[latest].last <= groups[at].last) {
            self.latest = Some(at);
        }
    }

    fn matters_at(&self, now: Moment, groups: &[Group]) -> bool {
        self.retried_until.is_some_and(|until| now <= until)
            || self.latest.is_some_and(|latest| now <= groups[latest].last + RETRY_WINDOW)
    }
}
