//! Learns a shape by experiment: other values are put in its slots, and the parser says whether that changes anything.

use std::net::Ipv4Addr;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicIsize;

use anyhow::Result;

use super::dates::Dates;
use super::slots::{self, Slot, SlotType};
use super::split::{Breadth, split};
use super::summary::{self, LineParser, LineSummary, Meaning, Values};
use crate::base::time::{Moment, Stamp};
use crate::config::file;
use crate::parse::{Known, Parsers};

/// Counts, levels, statuses and error codes.
const NUMBERS: [&str; 13] = ["0", "1", "2", "7", "20", "50", "200", "202", "404", "429", "503", "32001", "987654"];
const DECIMALS: [&str; 3] = ["0.0", "1.5", "503.25"];
const WORDS: [&str; 4] = ["failed503Timeout", "started123", "succeeded200ok", "create123order"];
const ONE_DIGIT: &str = "QzXwVkJh7PmRtYbNc";
const TEXTS: [&str; 2] = [
    "Calling tool create_order with our_ref=A-1234 and request_id=req-5678",
    "ERROR: the call to tool create_order failed with status 503 and timed out",
];
const NAMES: [&str; 3] =
    ["Calling tool create_order now", "tool call failed and timed out", "order created and succeeded"];
const CODES: [&str; 6] = ["ERR", "WRN", "DBG", "GET", "PUT", "JPY"];
const MAILS: [&str; 3] = ["failed.timeout@error.example", "order-created@succeeded.example", "a@b.io"];
const LETTERS: [&str; 2] = ["QzXwVkJhPmRtYbNc", "ToolCallFailedWithTimeoutError"];

/// In a slot that a sibling has tried, these many show where a value lies: one of them may be the line's own.
const PROBES_AFTER_A_SIBLING: usize = 2;

/// A learned shape with the same words as another, and other forms in some slots: an id may happen to be all digits.
#[derive(Clone)]
pub struct Sibling {
    pub forms: Vec<SlotType>,
    pub lesson: Lesson,
}

impl Sibling {
    /// Its count, for a shape that has its names in the same slots and means the same.
    pub fn names_tried(self, meaning: &Meaning, slots: &[Slot]) -> Option<Arc<AtomicIsize>> {
        let Lesson::Means(own, count) = self.lesson else { return None };
        let is_alike =
            |(form, slot): (&SlotType, &Slot)| *form == slot.form || !(form.is_name() || slot.form.is_name());
        (own == *meaning && std::iter::zip(&self.forms, slots).all(is_alike)).then_some(count)
    }
}

#[derive(Clone)]
pub enum Lesson {
    Pinned(Vec<usize>),
    /// No value that was tried changed this. It counts the names that have borne that out, for all the siblings.
    Means(Meaning, Arc<AtomicIsize>),
}

/// What a shape has in common with its siblings.
pub fn wording(line: &str, slots: &[Slot], pinned: &[usize]) -> Vec<String> {
    let open = || slots.iter().enumerate().filter(|(at, _)| !pinned.contains(at)).map(|(_, slot)| slot);
    let starts = std::iter::once(0).chain(open().map(|slot| slot.end));
    starts.zip(open().map(|slot| slot.start).chain([line.len()])).map(|(from, to)| line[from..to].to_owned()).collect()
}

pub enum Learned {
    /// The values in these slots bear on the meaning.
    Pinned(Vec<usize>),
    Template(Box<Template>),
    /// The shape says nothing about its lines.
    Opaque,
}

pub struct Template {
    pub meaning: Meaning,
    pub times: Vec<Extract>,
    pub values: Values<Extract>,
    /// It holds only for lines in which each of these pairs of slots is equal.
    pub equal: Vec<(usize, usize)>,
}

/// Where the lines of a shape hold a value.
#[derive(Clone, Debug, PartialEq)]
pub enum Extract {
    Fixed(String),
    /// From some bytes before one slot to some bytes after another.
    Around {
        before: usize,
        first: usize,
        last: usize,
        after: usize,
    },
}

impl Extract {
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

    fn time(&self, line: &str, slots: &[Slot], dates: Dates) -> Option<Moment> {
        dates.moment(Stamp::parse(std::str::from_utf8(self.read(line.as_bytes(), slots)).ok()?)?)
    }
}

/// A number or a code in a team's own rules or in the name of a tool. It may give a line another meaning.
pub type OwnValue = (String, SlotType);

pub fn own_values(parsers: &Parsers, tools: &Known) -> Result<Vec<OwnValue>> {
    let mut texts: Vec<String> = tools.iter().cloned().collect();
    for path in &parsers.own_files {
        let mut layout: toml::Table = file::parse(&path.display().to_string(), &file::read(path)?)?;
        layout.retain(|key, _| matches!(key, "rules" | "vocabulary"));
        texts.push(layout.to_string());
    }
    let (mut values, mut shape, mut slots) = (Vec::new(), Vec::new(), Vec::new());
    for line in texts.iter().flat_map(|text| text.lines()).filter(|line| line.len() <= slots::LONGEST_LINE) {
        split(line.as_bytes(), Breadth::None, &mut shape, &mut slots);
        values.extend(slots.iter().map(|slot| (line[slot.range()].to_owned(), slot.form)));
    }
    values.sort_by(|one, other| one.0.cmp(&other.0));
    values.dedup();
    Ok(values)
}

/// Slots that change together, and the values to try in them.
struct Variable {
    slots: Vec<usize>,
    probes: Vec<String>,
}

struct Experiment<'e> {
    line: &'e str,
    slots: &'e [Slot],
    parser: LineParser<'e>,
    summary: LineSummary,
    guesses: Guesses,
    /// The slots that have changed the meaning.
    telling: Vec<usize>,
}

/// `pinned` slots are already part of the shape.
pub fn learn(
    line: &str,
    slots: &[Slot],
    pinned: &[usize],
    sibling: Option<Sibling>,
    own_values: &[OwnValue],
    parser: LineParser<'_>,
) -> Learned {
    let sibling = sibling.filter(|it| it.forms.len() == slots.len());
    let is_shared = |at: usize| sibling.as_ref().is_some_and(|it| it.forms[at] == slots[at].form);
    let lesson = sibling.as_ref().map(|it| &it.lesson);
    if let Some(Lesson::Pinned(telling)) = lesson
        && telling.iter().all(|at| is_shared(*at) && !pinned.contains(at))
    {
        return Learned::Pinned(telling.clone());
    }
    let summary = parser.summary(line);
    let means_the_same = matches!(lesson, Some(Lesson::Means(meaning, _)) if *meaning == summary.meaning);
    let is_compact = matches!(summary.meaning, Meaning::Compact(..));
    let guesses = Guesses::of(&summary, line, slots, parser.dates);
    // Only in a known structure is it sure that no word of a text is read.
    let reads_text = !summary.is_structure && slots.iter().any(|slot| slot.form == SlotType::Text);
    if reads_text || (is_compact && guesses.times.first().is_none_or(|time| time.0 > 0)) {
        return Learned::Opaque;
    }
    let mut experiment = Experiment { line, slots, parser, summary, guesses, telling: vec![] };
    let variables = experiment.variables(pinned, own_values, is_compact, |at| means_the_same && is_shared(at));
    for round in 0..variables.iter().map(|variable| variable.probes.len()).max().unwrap_or(0) {
        let is_open = |variable: &&Variable| !experiment.telling.contains(&variable.slots[0]);
        let open: Vec<&Variable> = variables.iter().filter(is_open).filter(|it| round < it.probes.len()).collect();
        experiment.run(&open, round);
        // What the numbers mean may turn on the message, so they are tried under each.
        if !experiment.telling.is_empty() && experiment.telling.iter().all(|&at| slots[at].form == SlotType::Name) {
            break;
        }
    }
    let Experiment { summary, guesses, mut telling, .. } = experiment;
    if !telling.is_empty() {
        telling.sort_unstable();
        return Learned::Pinned(telling);
    }
    let mut values = guesses.values.map(|extracts| extracts[0].clone());
    values.links = distinct(values.links);
    values.mentions = distinct(values.mentions);
    values.mentions.retain(|extract| !values.links.contains(extract) && !values.arguments.contains(extract));
    let times = distinct(guesses.times.into_iter().map(|(_, extracts)| extracts[0].clone()).collect());
    let equal = variables.iter().flat_map(|it| it.slots[1..].iter().map(|&other| (it.slots[0], other))).collect();
    Learned::Template(Box::new(Template { meaning: summary.meaning, times, values, equal }))
}

fn distinct(extracts: Vec<Extract>) -> Vec<Extract> {
    let is_first = |&(at, extract): &(usize, &Extract)| !extracts[..at].contains(extract);
    extracts.iter().enumerate().filter(is_first).map(|(_, extract)| extract.clone()).collect()
}

impl Experiment<'_> {
    /// An id that a line repeats, as a span does its parent's, may be what holds the line together.
    fn variables(
        &self,
        pinned: &[usize],
        own_values: &[OwnValue],
        ties_ids: bool,
        was_tried: impl Fn(usize) -> bool,
    ) -> Vec<Variable> {
        let (line, slots) = (self.line, self.slots);
        let written: Vec<Extract> = summary::times_in(line).filter_map(|range| Extract::at(range, slots)).collect();
        let times = || written.iter().chain(self.guesses.times.iter().flat_map(|(_, extracts)| extracts));
        let has_own_rule = self.parser.parsers.rules_for(line).any(|(at, _)| at < self.parser.parsers.own_files.len());
        let mut variables: Vec<Variable> = Vec::new();
        for (at, slot) in slots.iter().enumerate().filter(|(at, _)| !pinned.contains(at)) {
            let value = &line[slot.range()];
            let mut equal = variables.iter_mut().filter(|it| line[slots[it.slots[0]].range()] == *value).peekable();
            if let Some(same) =
                equal.peek_mut().filter(|_| ties_ids && matches!(slot.form, SlotType::Hex | SlotType::Uuid))
            {
                same.slots.push(at);
                continue;
            }
            // Equal values must come apart in some round, to show which of them the parser takes.
            let mut probes = vec![value.to_owned(); equal.count().min(NUMBERS.len())];
            let enough = if was_tried(at) { probes.len() + PROBES_AFTER_A_SIBLING } else { usize::MAX };
            if times().any(|extract| extract.covers(at)) {
                probes.push(nudged(value));
            } else {
                let mut usual = usual_probes(value, slot.form);
                if slot.form == SlotType::Name && self.parser.header.is_some() {
                    // A cell with an underscore is never taken for a name.
                    usual.iter_mut().for_each(|probe| *probe = probe.replace('_', " "));
                }
                let turn = variables.len() % usual.len();
                usual.rotate_left(if slot.form == SlotType::Small { turn } else { 0 });
                probes.extend(usual);
                probes.extend(own_values.iter().filter(|own| own.1 == slot.form).map(|own| own.0.clone()));
                probes.extend(every_range().filter(|_| has_own_rule && slot.form == SlotType::Small));
            }
            probes.truncate(enough);
            variables.push(Variable { slots: vec![at], probes });
        }
        variables.sort_by_key(|variable| !self.often_tells(variable));
        variables
    }

    /// Ids and times seldom do, so one parse can clear them all.
    fn often_tells(&self, variable: &Variable) -> bool {
        matches!(self.slots[variable.slots[0]].form, SlotType::Small | SlotType::Code | SlotType::Name)
    }

    /// Changes all at once, and halves them for as long as that changes the meaning.
    fn run(&mut self, variables: &[&Variable], round: usize) {
        if variables.is_empty() {
            return;
        }
        let (line, slots) = self.with_probes(variables, round);
        let (found, mut narrowed) = (self.parser.summary(&line), self.guesses.clone());
        let is_same = (&found.meaning, &found.tools) == (&self.summary.meaning, &self.summary.tools);
        if is_same && narrowed.narrow(&found, &line, &slots, self.parser.dates) {
            self.guesses = narrowed;
        } else if let [variable] = variables {
            self.telling.extend(&variable.slots);
        } else {
            let likely = Some(variables.partition_point(|it| self.often_tells(it)));
            let middle = likely.filter(|count| (1..variables.len()).contains(count)).unwrap_or(variables.len() / 2);
            let (first, second) = variables.split_at(middle);
            self.run(first, round);
            self.run(second, round);
        }
    }

    fn with_probes(&self, variables: &[&Variable], round: usize) -> (String, Vec<Slot>) {
        let (mut line, mut slots, mut copied) = (String::new(), Vec::new(), 0);
        for (at, slot) in self.slots.iter().enumerate() {
            let probe = variables.iter().find(|it| it.slots.contains(&at)).map(|it| it.probes[round].as_str());
            line.push_str(&self.line[copied..slot.start]);
            let start = line.len();
            line.push_str(probe.unwrap_or(&self.line[slot.range()]));
            slots.push(Slot { start, end: line.len(), ..*slot });
            copied = slot.end;
        }
        (line + &self.line[copied..], slots)
    }
}

/// The extracts that every experiment so far bears out.
#[derive(Clone)]
struct Guesses {
    /// Each with its place among the line's times. One that the parser works out, as from a duration, has none.
    times: Vec<(usize, Vec<Extract>)>,
    values: Values<Vec<Extract>>,
}

impl Guesses {
    fn of(summary: &LineSummary, line: &str, slots: &[Slot], dates: Dates) -> Self {
        let ranges = summary::times_in(line).chain(slots.iter().map(|slot| slot.range()));
        let written: Vec<Extract> = ranges.filter_map(|range| Extract::at(range, slots)).collect();
        let giving = |&time: &Moment| {
            Vec::from_iter(written.iter().filter(|it| it.time(line, slots, dates) == Some(time)).cloned())
        };
        let lowered = line.to_ascii_lowercase();
        let extracts = |value: &String| {
            let wanted = value.to_ascii_lowercase();
            let found = lowered.match_indices(&wanted).filter_map(|(at, _)| Extract::at(at..at + value.len(), slots));
            std::iter::once(Extract::Fixed(value.clone())).chain(found).collect()
        };
        Self {
            times: summary.times.iter().map(giving).enumerate().filter(|(_, extracts)| !extracts.is_empty()).collect(),
            values: summary.values.map(extracts),
        }
    }

    /// Whether some extract is left for every time and every value.
    fn narrow(&mut self, found: &LineSummary, line: &str, slots: &[Slot], dates: Dates) -> bool {
        let has_time = |(at, extracts): &mut (usize, Vec<Extract>)| {
            extracts.retain(|extract| extract.time(line, slots, dates).as_ref() == found.times.get(*at));
            !extracts.is_empty()
        };
        let has_value = |(extracts, value): (&mut Vec<Extract>, &String)| {
            extracts.retain(|extract| extract.read(line.as_bytes(), slots).eq_ignore_ascii_case(value.as_bytes()));
            !extracts.is_empty()
        };
        let mut lists = std::iter::zip(self.values.lists_mut(), found.values.lists());
        self.times.iter_mut().all(has_time)
            && lists.all(|(own, values)| own.len() == values.len() && std::iter::zip(own, values).all(has_value))
    }
}

fn usual_probes(value: &str, form: SlotType) -> Vec<String> {
    let all = |probes: &[&str]| probes.iter().map(|&probe| probe.to_owned()).collect();
    let other_digit = |letter: char| letter.to_digit(10).and_then(|digit| char::from_digit(1 + (digit + 3) % 9, 10));
    match form {
        SlotType::Small => all(&NUMBERS),
        SlotType::Decimal => all(&DECIMALS),
        SlotType::Figure if value.parse::<Ipv4Addr>().is_ok() => vec!["192.0.2.1".to_owned(), "10.20.30.40".to_owned()],
        SlotType::Figure => vec![nudged(value), value.replace(|letter: char| letter.is_ascii_digit(), "5")],
        SlotType::Long | SlotType::Hex | SlotType::Uuid => {
            vec![nudged(value), value.chars().map(|letter| other_digit(letter).unwrap_or(letter)).collect()]
        }
        SlotType::Word if value.len() >= slots::SHORTEST_ID => {
            let long = WORDS.map(|word| format!("{word:Q<length$}", length = slots::SHORTEST_ID));
            [vec![nudged(value)], long.into(), all(&[ONE_DIGIT])].concat()
        }
        SlotType::Word => [vec![nudged(value)], all(&WORDS)].concat(),
        SlotType::Letters => all(&LETTERS),
        SlotType::Code => all(&CODES),
        SlotType::Name => all(&NAMES),
        SlotType::Mail => all(&MAILS),
        SlotType::Text => all(&TEXTS),
    }
}

/// A team's pattern may pick out a range of numbers. These are all below 1,000, and each first two digits above it.
fn every_range() -> impl Iterator<Item = String> {
    let large = [100, 1000, 10_000].into_iter().flat_map(|unit| (10..100).map(move |digits| digits * unit));
    (0..1000).chain(large).map(|number: u32| number.to_string())
}

/// With another last digit. A time stays a time.
fn nudged(value: &str) -> String {
    let Some(at) = value.rfind(|letter: char| letter.is_ascii_digit()) else { return value.to_owned() };
    format!("{}{}{}", &value[..at], if &value[at..=at] == "1" { 2 } else { 1 }, &value[at + 1..])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;

    /// A shape that an id, a time or a duration is part of has a single line, so each would be put to the parser.
    #[test]
    fn no_value_that_differs_from_call_to_call_becomes_part_of_a_shape() {
        let (parsers, known) = (Parsers::load(&[], &Config::default()).unwrap(), Known::default());
        let parser = LineParser { parsers: &parsers, known_tools: &known, dates: Dates::of(&[]), header: None };
        for line in [
            "2026-05-11T09:10:07.120Z INFO POST https://vans.example/refunds status=201 duration_ms=3391 call_id=c81f7710",
            "2026-05-11T09:10:07.120Z INFO calling tool book_van call_id=c81f7710 user_id=u_5101",
            r#"app=vans ts=2026-05-11T09:10:07.120Z msg="calling tool book_van" call_id=c81f7710 user=ann@vans.example"#,
            "2026-05-11T09:10:07.120Z INFO booking voided booking_id=BK-7710 our_ref=MOVE-8104",
            r#"10.1.0.8 - - [11/May/2026:09:10:07 +0000] "POST /bookings HTTP/1.1" 201 64 "-" "node""#,
            r#"[2026-05-11T09:10:07.120Z] "POST /bookings HTTP/1.1" 201 - 88 61 1310 1308 "10.1.0.8" "node" "c81f7710" "vans" "10.1.2.3:80""#,
        ] {
            let (mut slots, mut pinned) = (Vec::new(), Vec::new());
            split(line.as_bytes(), Breadth::Names, &mut Vec::new(), &mut slots);
            loop {
                match learn(line, &slots, &pinned, None, &[], parser) {
                    Learned::Pinned(telling) => pinned.extend(telling),
                    Learned::Template(_) => break,
                    Learned::Opaque => panic!("nothing is learned from {line}"),
                }
            }
            let telling = Vec::from_iter(pinned.iter().map(|&at| &line[slots[at].range()]));
            assert!(
                telling.iter().all(|value| ["201", "1.1", "calling tool book_van"].contains(value)),
                "{telling:?} in {line}"
            );
        }
    }
}
