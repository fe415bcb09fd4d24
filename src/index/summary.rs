//! Asks the parser about a line, and parts its answer into a meaning that many lines share and the line's own values.

use std::ops::Range;

use crate::base::text::cut_start;
use crate::base::text::plain_name;
use crate::base::time::{Span, Stamp};
use crate::input::{self, Form, Record};
use crate::model::event::{Event, Facts, Key, Named, Outcome, What};
use crate::model::place::Place;
use crate::parse::{self, Known, Parsers};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Meaning {
    /// It cannot be read, or placed in time, without the lines around it.
    Dependent,
    /// It gives no event.
    Noise(Lane),
    /// It tells of something that no healthy call does, or has no value that ties it to one.
    Notable(Lane),
    /// A start or a success, with an id.
    Step(Lane, Kind),
}

/// A file's lines in one lane follow one another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Lane {
    pub stream: String,
    pub is_timed: bool,
    pub lends_time: bool,
    pub cue: Cue,
}

/// How a line bears on the lines next to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cue {
    None,
    LacksReceipt,
    MayGiveReceipt,
}

/// All that lines of one kind have in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kind {
    pub tool: Option<String>,
    pub starts_call: bool,
    /// It starts a call, and gives our reference.
    pub has_reference: bool,
    pub is_in_utc: bool,
    /// The names of [`Values::arguments`].
    pub arguments: Vec<String>,
    /// Its events, with their values taken out. Empty for a line that matters only beside a call with its id.
    pub outline: String,
}

#[derive(Clone, Debug, Default)]
pub struct Values<T> {
    /// Ids, the reference, the key and the receipt. Lines that share one belong together.
    pub links: Vec<T>,
    pub arguments: Vec<T>,
    /// The trace, the connection, the JSON-RPC id and tags, which many calls may share.
    pub settings: Vec<T>,
    /// Words that may be another line's link.
    pub mentions: Vec<T>,
}

impl<T> Values<T> {
    pub fn lists(&self) -> [&Vec<T>; 4] {
        [&self.links, &self.arguments, &self.settings, &self.mentions]
    }

    pub fn map<U>(&self, change: impl Fn(&T) -> U) -> Values<U> {
        let [links, arguments, settings, mentions] = self.lists().map(|list| list.iter().map(&change).collect());
        Values { links, arguments, settings, mentions }
    }

    pub fn lists_mut(&mut self) -> [&mut Vec<T>; 4] {
        [&mut self.links, &mut self.arguments, &mut self.settings, &mut self.mentions]
    }
}

pub struct LineSummary {
    pub meaning: Meaning,
    pub stamp: Option<Stamp>,
    /// Those of a step.
    pub values: Values<String>,
    /// The tools that it names beyond doubt.
    pub tools: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct Oracle<'a> {
    pub parsers: &'a Parsers,
    pub known_tools: &'a Known,
}

impl Oracle<'_> {
    /// Whether a line is mere words, which give no event and can be no part of a JSON value.
    pub fn is_idle(self, line: &str) -> bool {
        let place = Place { file: 0, line: 1 };
        let record = Record {
            place,
            lines: 1,
            hop: None,
            stream: String::new(),
            time: None,
            form: Form::Entry,
            text: line.into(),
        };
        !line.contains(['"', ',', '{', '['])
            && parse::parse_alone(record, self.parsers, self.known_tools).events.is_empty()
    }

    pub fn summary(self, line: &str) -> LineSummary {
        let mut summary =
            LineSummary { meaning: Meaning::Dependent, stamp: None, values: Values::default(), tools: vec![] };
        let Some(record) = input::lone_record(line) else { return summary };
        let (stream, lends_time) = (record.stream.clone(), input::lends_time(&record.text));
        let parse::Alone { events, stamp, tools, candidate, unexplained_ids, lacks_receipt, may_give_receipt } =
            parse::parse_alone(record, self.parsers, self.known_tools);
        let cue = match (lacks_receipt, may_give_receipt) {
            (true, _) => Cue::LacksReceipt,
            (_, true) => Cue::MayGiveReceipt,
            _ => Cue::None,
        };
        let lane = Lane { stream, is_timed: stamp.is_some(), lends_time, cue };
        let candidate = candidate.filter(|candidate| candidate.is_at_work || !candidate.links.is_empty());
        let ties = candidate.as_ref().map_or(unexplained_ids, |candidate| candidate.links.clone());
        let is_tied = !events.is_empty() || !ties.is_empty();
        (summary.stamp, summary.tools) = (events.first().map_or(stamp, |event| event.stamp), tools);
        summary.meaning = match summary.stamp {
            _ if !is_tied && candidate.is_none() => Meaning::Noise(lane),
            None => Meaning::Dependent,
            Some(stamp) if stamp.wall().is_some() && is_tied && events.iter().all(is_step) => {
                let (kind, values) = take_apart(&events, line);
                summary.values = values;
                summary.values.links.extend(ties.into_iter().filter(|_| events.is_empty()));
                let outline = outline(&events) + candidate.as_ref().map_or("", |candidate| &candidate.name);
                Meaning::Step(lane, Kind { outline, ..kind })
            }
            Some(_) => Meaning::Notable(lane),
        };
        summary
    }
}

fn is_step(event: &Event) -> bool {
    let facts = &event.facts;
    let goes_well = event.what.is_start()
        || event.what == What::CallMentioned
        || (event.what.outcome() == Some(&Outcome::Succeeded)
            && matches!(event.what, What::CallEnded(_) | What::RequestEnded(_) | What::Recorded(_)));
    let is_cut = facts.body.as_ref().is_some_and(|body| body.more_pages || body.partial);
    goes_well && !is_cut && facts.attempt <= Some(1) && links(facts).next().is_some()
}

fn links(facts: &Facts) -> impl Iterator<Item = &str> {
    facts.links().chain(facts.parent.as_deref()).chain(facts.receipt())
}

/// The kind, without its outline, and the values of one line's events.
pub fn take_apart(events: &[Event], line: &str) -> (Kind, Values<String>) {
    let (mut values, mut names) = (Values::default(), Vec::new());
    for facts in events.iter().map(|event| &event.facts) {
        values.links.extend(links(facts).map(str::to_owned));
        values.settings.extend([&facts.trace, &facts.connection, &facts.rpc_id].into_iter().flatten().cloned());
        values.settings.extend(facts.tags.iter().cloned());
        // A value that was cut short equals many others, as does one that is not shown or that a re-plan would change.
        for Named { name, value } in
            facts.arguments.iter().filter(|field| cut_start(&field.value).is_none() && field.is_essential())
        {
            let name: String = plain_name(name).collect();
            if !names.contains(&name) {
                names.push(name);
                values.arguments.push(value.clone());
            }
        }
        let path = facts.request.iter().flat_map(|request| request.path.split('/'));
        values.mentions.extend(path.filter(|part| part.contains(is_digit)).map(str::to_owned));
        values.mentions.extend(facts.receipts.iter().skip(1).map(|receipt| receipt.value.clone()));
    }
    values.mentions.extend(coined_words(line).map(str::to_owned));
    let starts = || events.iter().filter(|event| event.what == What::CallSent);
    let kind = Kind {
        tool: events.iter().find_map(|event| event.facts.tool.clone()),
        starts_call: starts().next().is_some(),
        has_reference: starts().any(|event| event.facts.our_ref.is_some()),
        is_in_utc: events.first().and_then(|event| event.stamp?.absolute()).is_some(),
        arguments: names,
        outline: String::new(),
    };
    (kind, values)
}

fn is_digit(letter: char) -> bool {
    letter.is_ascii_digit()
}

pub fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|letter: char| !letter.is_alphanumeric() && !matches!(letter, '-' | '_')).filter(|word| !word.is_empty())
}

/// Words with a digit, other than numbers and the parts of a time.
fn coined_words(line: &str) -> impl Iterator<Item = &str> {
    let is_figure = |word: &str| word.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'-' | b'T' | b'Z'));
    words(line).filter(move |word| word.contains(is_digit) && !is_figure(word))
}

/// Where a line holds something that reads as a time.
pub fn times_in(line: &str) -> impl Iterator<Item = Range<usize>> {
    let after = |from: usize| Stamp::find(&line[from..]).map(|(_, range)| from + range.start..from + range.end);
    std::iter::successors(after(0), move |found| after(found.end))
}

/// Only the values named here are taken out, so a difference in any other fact makes another kind.
fn outline(events: &[Event]) -> String {
    let blanked = |event: &Event| {
        let mut facts = event.facts.clone();
        let key = if let Key::Sent(key) = &mut facts.key { Some(key) } else { None };
        let named = facts.ids.iter_mut().chain(&mut facts.our_ref).chain(key).chain(&mut facts.receipts);
        named.chain(&mut facts.arguments).for_each(|field| field.value.clear());
        let bare = [&mut facts.parent, &mut facts.trace, &mut facts.rpc_id, &mut facts.connection];
        bare.into_iter().flatten().chain(&mut facts.tags).for_each(String::clear);
        facts.duration = facts.duration.map(|_| Span::ZERO);
        if let Some(request) = &mut facts.request {
            request.path = request.endpoint().unwrap_or_default();
        }
        if let Some(body) = &mut facts.body {
            body.items = body.items.iter().take(2).map(|_| Facts::default()).collect();
        }
        let line = &event.line;
        format!("{:?}", (&event.what, event.basis, facts, event.format, line.style, line.hop, line.layout))
    };
    events.iter().map(blanked).collect()
}
