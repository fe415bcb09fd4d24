//! Learns a shape by experiment: other values are put in each slot, and the parser says whether that changes anything.

use std::ops::Range;

use super::slots::{Form, Slot};
use super::summary::{self, LineSummary, Meaning, Oracle, Values};
use crate::base::time::Stamp;

/// Counts, levels, statuses and error codes.
const NUMBERS: [&str; 13] = ["0", "1", "2", "7", "20", "50", "200", "202", "404", "429", "503", "32001", "987654"];
const DECIMALS: [&str; 3] = ["0.0", "1.5", "503.25"];
const WORDS: [&str; 4] = ["failed503Timeout", "started123", "succeeded200ok", "create123order"];

pub enum Lesson {
    /// The values in these slots bear on the meaning.
    Pinned(Vec<usize>),
    Learned(Box<Template>),
    /// Its lines have to be parsed one by one.
    Opaque,
}

pub struct Template {
    pub meaning: Meaning,
    /// Where a step has its time.
    pub time: Option<Source>,
    pub values: Values<Source>,
}

/// Where the lines of a shape hold a value.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Fixed(String),
    /// From some bytes before one slot to some bytes after another.
    Around {
        before: usize,
        first: usize,
        last: usize,
        after: usize,
    },
}

impl Source {
    #[inline(always)]
    pub fn read<'a>(&'a self, line: &'a [u8], slots: &[Slot]) -> &'a [u8] {
        match *self {
            Self::Fixed(ref value) => value.as_bytes(),
            Self::Around { before, first, last, after } => {
                line.get(slots[first].start.wrapping_sub(before)..slots[last].end + after).unwrap_or_default()
            }
        }
    }

    /// `None` if the range holds no slot, or only part of one.
    fn at(range: Range<usize>, slots: &[Slot]) -> Option<Self> {
        let first = slots.iter().position(|slot| slot.end > range.start)?;
        let last = slots.iter().rposition(|slot| slot.start < range.end).filter(|&last| last >= first)?;
        let (before, after) = (slots[first].start.checked_sub(range.start)?, range.end.checked_sub(slots[last].end)?);
        Some(Self::Around { before, first, last, after })
    }

    fn covers(&self, slot: usize) -> bool {
        matches!(*self, Self::Around { first, last, .. } if (first..=last).contains(&slot))
    }

    fn stamp(&self, line: &str, slots: &[Slot]) -> Option<Stamp> {
        Stamp::parse(std::str::from_utf8(self.read(line.as_bytes(), slots)).ok()?)
    }
}

/// The sources that every experiment so far bears out.
#[derive(Clone)]
struct Guesses {
    time: Vec<Source>,
    values: Values<Vec<Source>>,
}

/// `pinned` slots are already part of the shape. `loaded` are values that a parser file speaks of.
pub fn learn(line: &str, slots: &[Slot], pinned: &[usize], loaded: &[(String, Form)], oracle: Oracle<'_>) -> Lesson {
    let summary = oracle.summary(line);
    let is_step = matches!(summary.meaning, Meaning::Step(..));
    let mut guesses = Guesses::of(&summary, line, slots);
    if is_step && guesses.time.is_empty() {
        return Lesson::Opaque;
    }
    let times: Vec<Source> = summary::times_in(line).filter_map(|range| Source::at(range, slots)).collect();
    let mut telling = Vec::new();
    for (at, slot) in slots.iter().enumerate().filter(|(at, _)| !pinned.contains(at)) {
        let mut narrowed = guesses.clone();
        let is_time = times.iter().chain(&guesses.time).any(|source| source.covers(at));
        let loaded = loaded.iter().filter(|(_, form)| *form == slot.form && !is_time).map(|(value, _)| value.clone());
        let is_free = probes(&line[slot.range()], slot.form, is_time).into_iter().chain(loaded).all(|probe| {
            let (line, slots) = with_value(line, slots, at, &probe);
            let found = oracle.summary(&line);
            (&found.meaning, &found.tools) == (&summary.meaning, &summary.tools)
                && (!is_step || narrowed.narrow(&found, &line, &slots))
        });
        if is_free { guesses = narrowed } else { telling.push(at) }
    }
    if !telling.is_empty() {
        return Lesson::Pinned(telling);
    }
    let mut values = guesses.values.map(|sources| sources[0].clone());
    values.mentions.retain(|source| !values.links.contains(source) && !values.arguments.contains(source));
    Lesson::Learned(Box::new(Template { meaning: summary.meaning, time: guesses.time.into_iter().next(), values }))
}

impl Guesses {
    fn of(summary: &LineSummary, line: &str, slots: &[Slot]) -> Self {
        let ranges = summary::times_in(line).chain(slots.iter().map(|slot| slot.range()));
        let times = ranges.filter_map(|range| Source::at(range, slots));
        let lowered = line.to_ascii_lowercase();
        let sources = |value: &String| {
            let wanted = value.to_ascii_lowercase();
            let found = lowered.match_indices(&wanted).filter_map(|(at, _)| Source::at(at..at + value.len(), slots));
            std::iter::once(Source::Fixed(value.clone())).chain(found).collect()
        };
        Self {
            time: times
                .filter(|source| summary.stamp.is_some() && source.stamp(line, slots) == summary.stamp)
                .collect(),
            values: summary.values.map(sources),
        }
    }

    /// Whether some source is left for every value.
    fn narrow(&mut self, found: &LineSummary, line: &str, slots: &[Slot]) -> bool {
        self.time.retain(|source| source.stamp(line, slots) == found.stamp);
        let is_left = |(sources, value): (&mut Vec<Source>, &String)| {
            sources.retain(|source| source.read(line.as_bytes(), slots).eq_ignore_ascii_case(value.as_bytes()));
            !sources.is_empty()
        };
        let mut lists = std::iter::zip(self.values.lists_mut(), found.values.lists());
        !self.time.is_empty()
            && lists
                .all(|(sources, values)| sources.len() == values.len() && std::iter::zip(sources, values).all(is_left))
    }
}

fn probes(value: &str, form: Form, is_time: bool) -> Vec<String> {
    let all = |probes: &[&str]| probes.iter().map(|&probe| probe.to_owned()).collect();
    let with_digits = |digit: &str| value.replace(|letter: char| letter.is_ascii_digit(), digit);
    match form {
        _ if is_time => vec![nudged(value)],
        Form::Small => all(&NUMBERS),
        Form::Decimal => all(&DECIMALS),
        Form::Long | Form::Figure | Form::Hex | Form::Uuid => vec![nudged(value), with_digits("5")],
        Form::Word => [vec![nudged(value)], all(&WORDS)].concat(),
    }
}

/// With another last digit. A time stays a time.
fn nudged(value: &str) -> String {
    let Some(at) = value.rfind(|letter: char| letter.is_ascii_digit()) else { return value.to_owned() };
    format!("{}{}{}", &value[..at], if &value[at..=at] == "1" { 2 } else { 1 }, &value[at + 1..])
}

fn with_value(line: &str, slots: &[Slot], at: usize, value: &str) -> (String, Vec<Slot>) {
    let old = slots[at];
    let moved = |offset: usize| if offset >= old.end { offset + value.len() - old.range().len() } else { offset };
    let slots = slots.iter().map(|slot| Slot { start: moved(slot.start), end: moved(slot.end), ..*slot }).collect();
    ([&line[..old.start], value, &line[old.end..]].concat(), slots)
}
