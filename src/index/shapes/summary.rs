//! Asks the parser about a line, and parts its answer into a meaning that many lines share and the line's own values.

use std::fmt::Write;
use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::quality::FixedState;

use super::dates::Dates;
use super::slots::{LONGEST_LINE, SlotType};
use super::split::{Breadth, shape_of, split};
use crate::base::text::{cut_start, plain};
use crate::base::time::{Moment, Span, Stamp};
use crate::index::store::{EventType, Phase};
use crate::input::{self, Form, Record};
use crate::model::event::{Event, Facts, Key, NUMERAL, Named, Outcome, What};
use crate::model::place::{FileId, Place};
use crate::parse::{self, Alone, Cue, Known, Parsers};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Meaning {
    /// It cannot be read, or placed in time, without the lines around it.
    Dependent,
    /// It gives no event.
    Noise(Lane),
    /// Nor does this, but it bears on a refused call that it lies within.
    Step(Lane),
    /// It bears on calls other than its own, so it is always read in full.
    Notable(Lane),
    /// It tells of one call, or of one record.
    Compact(Lane, EventType),
}

/// A file's lines in one lane follow one another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Lane {
    pub stream: String,
    pub is_timed: bool,
    pub lends_time: bool,
    pub cue: Cue,
}

#[derive(Clone, Debug, Default)]
pub struct Values<T> {
    /// Ids, the reference, the key and the receipt. Lines that share one belong together.
    pub links: Vec<T>,
    pub arguments: Vec<T>,
    /// Tags, the trace, the connection and the JSON-RPC id, which many calls may share.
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
    /// Those of a compact event.
    pub times: Vec<Moment>,
    pub values: Values<String>,
    /// The tools that it names beyond doubt.
    pub tools: Vec<String>,
    /// Its structure is known, so none of its words is read.
    pub is_structure: bool,
}

#[derive(Clone, Copy)]
pub struct LineParser<'a> {
    pub parsers: &'a Parsers,
    pub known_tools: &'a Known,
    pub dates: Dates,
    /// That of the table whose rows the lines are.
    pub header: Option<&'a str>,
}

impl LineParser<'_> {
    /// Whether a line is mere words, which give no event and can be no part of a JSON value.
    pub fn is_idle(self, line: &str) -> bool {
        let (place, text) = (Place { file: FileId(0), line: 1 }, line.into());
        let record = Record { place, lines: 1, hop: None, stream: String::new(), time: None, form: Form::Entry, text };
        self.header.is_none()
            && !line.contains(['"', ',', '{', '['])
            && parse::parse_alone(vec![record], self.parsers, self.known_tools).is_some_and(|it| it.events.is_empty())
    }

    pub fn summary(self, line: &str) -> LineSummary {
        let (meaning, values) = (Meaning::Dependent, Values::default());
        let mut summary = LineSummary { meaning, times: vec![], values, tools: vec![], is_structure: false };
        let Some(records) = input::lone_records(self.header, line) else { return summary };
        let (stream, lends_time) = (records[0].stream.clone(), input::lends_time(&records[0].text));
        let Some(alone) = parse::parse_alone(records, self.parsers, self.known_tools) else { return summary };
        let Alone { events, stamp, tools, candidate, other_ids, changed_ids, new_state, cue, is_structure, .. } = alone;
        let lane = Lane { stream, is_timed: stamp.is_some(), lends_time, cue };
        let candidate = candidate.filter(|candidate| candidate.is_at_work || !candidate.links.is_empty());
        let ties = candidate.as_ref().map_or(other_ids, |candidate| candidate.links.clone());
        let is_tied = !events.is_empty() || !ties.is_empty() || !changed_ids.is_empty();
        (summary.tools, summary.is_structure) = (tools, is_structure);
        summary.meaning = match events.first().map_or(stamp, |event| event.stamp) {
            Some(_) if alone.retracts => Meaning::Notable(lane),
            None if alone.retracts => Meaning::Dependent,
            _ if !is_tied && candidate.is_none() && alone.is_a_step => Meaning::Step(lane),
            _ if !is_tied && candidate.is_none() => Meaning::Noise(lane),
            None => Meaning::Dependent,
            Some(stamp) if self.dates.moment(stamp).is_some() && is_tied && events.iter().all(concerns_one_call) => {
                // A structure's events quote their own parts of it.
                let parts: Vec<&str> = events.iter().map(|event| event.line.text.as_str()).collect();
                let (mut event_type, mut values) =
                    take_apart(&events, &if is_structure { parts.join(" ") } else { line.into() });
                // A proxy may write when a request began, and leave its end to be worked out.
                let is_worked_out = !is_structure && events.first().is_some_and(|it| it.facts.duration.is_some());
                let written = alone.stamp.filter(|&written| is_worked_out && written != stamp);
                let stamps = written.into_iter().chain([stamp]).chain(events.iter().skip(1).filter_map(|it| it.stamp));
                if events.is_empty() || is_structure {
                    event_type.is_named |= !ties.is_empty();
                    values.links.extend(ties);
                }
                values.mentions.extend(may_be_changed(line, changed_ids));
                let outline = outline(&events)
                    + candidate.as_ref().map_or("", |candidate| &candidate.name)
                    + new_state.as_ref().map_or("", |state| &state.word);
                event_type.outline = (!outline.is_empty()).then(|| FixedState::default().hash_one(outline));
                (summary.values, summary.times) = (values, stamps.filter_map(|it| self.dates.moment(it)).collect());
                Meaning::Compact(lane, event_type)
            }
            Some(_) => Meaning::Notable(lane),
        };
        summary
    }
}

fn concerns_one_call(event: &Event) -> bool {
    let is_cut = event.facts.body.as_ref().is_some_and(|body| body.more_pages || body.partial);
    let is_of_a_try = event.what.is_start() || event.what.outcome().is_some();
    let is_own = is_of_a_try || matches!(event.what, What::CallMentioned | What::OtherRpcSent | What::OtherRequestSent);
    is_own && !is_cut && !matches!(event.what, What::SomethingFailed(_))
}

/// The type, without its outline, and the values of one line's events.
pub fn take_apart(events: &[Event], line: &str) -> (EventType, Values<String>) {
    let (mut values, mut names) = (Values::default(), Vec::new());
    let all_facts = || events.iter().map(|event| &event.facts);
    for facts in all_facts() {
        values.links.extend(facts.links().chain(facts.parent.as_deref()).chain(facts.receipt()).map(str::to_owned));
        values.settings.extend(facts.tags.iter().chain(&facts.trace).cloned());
        // A value that was cut short equals many others, as does one that is not shown or that a re-plan would change.
        let arguments = facts.arguments.iter().filter(|field| field.is_essential());
        // Whose call it is sets it apart from others as an argument does.
        for Named { name, value } in arguments.chain(&facts.parties).filter(|field| cut_start(&field.value).is_none()) {
            let name = plain(name);
            if !names.contains(&name) {
                names.push(name);
                values.arguments.push(value.clone());
            }
        }
        let path = facts.request.iter().flat_map(|request| request.path.split('/'));
        values.mentions.extend(path.filter(|part| part.contains(is_digit)).map(str::to_owned));
        values.mentions.extend(facts.receipts.iter().skip(1).map(|receipt| receipt.value.clone()));
    }
    let framed = all_facts().find(|facts| facts.rpc_id.is_some()).or(all_facts().next());
    let rpc: Vec<&String> = framed.into_iter().flat_map(|facts| facts.connection.iter().chain(&facts.rpc_id)).collect();
    values.settings.extend(rpc.iter().copied().cloned());
    let row = events.iter().find(|event| event.facts.exported);
    values.mentions.extend(coined_words(line).chain(row.into_iter().flat_map(|_| cells(line))).map(str::to_owned));

    let any = |test: fn(&Event) -> bool| events.iter().any(test);
    let starts_call = any(|event| event.what == What::CallSent);
    let is_named = any(|event| event.facts.links().next().is_some() || event.facts.parent.is_some());
    let rpc_details = if any(|event| event.facts.rpc_id.is_some()) { rpc.len() } else { 0 };
    let stream =
        events.first().map(|event| &event.line.stream).filter(|it| !it.is_empty() && (!is_named || rpc_details > 0));
    let event_type = EventType {
        outline: None,
        format: events.first().map_or(0, |event| event.format ^ u64::from(event.line.style)),
        tool: all_facts().find_map(|facts| facts.tool.clone()),
        arguments: names,
        phase: match (starts_call, any(|event| matches!(event.what, What::CallEnded(_)))) {
            (true, false) => Phase::Opens,
            (false, true) => Phase::Closes,
            _ if any(|event| event.what == What::OtherRpcSent) => Phase::OtherRpc,
            _ => Phase::Neither,
        },
        starts_call,
        has_reference: any(|event| event.what == What::CallSent && event.facts.our_ref.is_some()),
        is_named,
        rpc_details,
        stream: stream.map_or(0, |stream| FixedState::default().hash_one(stream)),
        has_failed: any(|event| event.what.outcome().is_some_and(|outcome| outcome.cause().is_some())),
        is_reading: !events.is_empty() && all_facts().all(|facts| facts.writes() == Some(false)),
        has_open_day: any(|event| event.stamp.is_some_and(|stamp| stamp.wall().is_none())),
        is_in_utc: events.first().and_then(|event| event.stamp?.absolute()).is_some(),
        row: row.map(|row| row.stamp.map_or(Span::DAY, |stamp| stamp.precision)),
    };
    (event_type, values)
}

fn is_digit(letter: char) -> bool {
    letter.is_ascii_digit()
}

fn is_figure(word: &str) -> bool {
    word.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'-' | b'T' | b'Z'))
}

/// The records that a line may take back. Whether a number passes for an id turns on its length, and no shape could
/// be learned that way, so each of its numbers counts.
fn may_be_changed(line: &str, mut ids: Vec<String>) -> Vec<String> {
    if ids.is_empty() || line.len() > LONGEST_LINE {
        return ids;
    }
    ids.retain(|id| !is_figure(id));
    let mut slots = Vec::new();
    split(line.as_bytes(), Breadth::None, &mut Vec::new(), &mut slots);
    let numbers = slots.iter().filter(|slot| matches!(slot.form, SlotType::Small | SlotType::Long | SlotType::Figure));
    ids.extend(numbers.map(|slot| line[slot.range()].to_owned()).filter(|number| !number.contains(':')));
    ids
}

/// Words with a digit, other than numbers, durations and the parts of a time.
fn coined_words(line: &str) -> impl Iterator<Item = &str> {
    let is_duration = |word: &str| matches!(word.trim_start_matches(is_digit), "s" | "ms" | "us" | "ns");
    parse::tokens(line).filter(move |word| word.contains(is_digit) && !is_figure(word) && !is_duration(word))
}

/// A row may hold our reference in any cell, or as any word of one.
fn cells(row: &str) -> impl Iterator<Item = &str> {
    let cells = row.split([',', ';', '\t', '|', '"', '\'']).map(str::trim).filter(|cell| !cell.contains(':'));
    let words = row.split([',', ';', '\t', '|', '"', '\'', ' ', '(', ')', '#']).filter(|word| !word.contains(':'));
    cells.chain(words).filter(|text| text.contains(|letter| is_digit(letter) || matches!(letter, '-' | '_')))
}

/// Where a line holds something that reads as a time.
pub fn times_in(line: &str) -> impl Iterator<Item = Range<usize>> {
    let after = |from: usize| Stamp::find(&line[from..]).map(|(_, range)| from + range.start..from + range.end);
    std::iter::successors(after(0), move |found| after(found.end))
}

/// Only the values named here are taken out, so a difference in any other fact makes another type.
fn outline(events: &[Event]) -> String {
    let mut outline = String::new();
    for event in events {
        let (mut what, mut facts) = (event.what.clone(), event.facts.clone());
        let key = if let Key::Sent(key) = &mut facts.key { Some(key) } else { None };
        let named = facts.ids.iter_mut().chain(&mut facts.our_ref).chain(key).chain(&mut facts.receipts);
        named.chain(&mut facts.arguments).chain(&mut facts.parties).for_each(|field| field.value.clear());
        let bare = [&mut facts.parent, &mut facts.trace, &mut facts.rpc_id, &mut facts.connection];
        bare.into_iter().flatten().chain(&mut facts.tags).for_each(String::clear);
        facts.duration = facts.duration.map(|_| Span::ZERO);
        if let Some(request) = &mut facts.request {
            request.path = request.endpoint().unwrap_or_default();
        }
        if let Some(body) = &mut facts.body {
            body.items = body.items.iter().take(2).map(|_| Facts::default()).collect();
            // A sum that happens to end in a nought is no new form of answer.
            body.shape.values_mut().filter(|kind| **kind == NUMERAL).for_each(|kind| *kind = "string");
        }
        if let What::CallEnded(Outcome::Failed(failure)) | What::RequestEnded(Outcome::Failed(failure)) = &mut what {
            failure.text = shape_of(&failure.text).escape_ascii().to_string();
        }
        let line = &event.line;
        _ = write!(outline, "{:?}", (what, event.basis, facts, event.format, line.style, line.hop, line.layout));
    }
    outline
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;

    #[test]
    fn the_digits_of_a_sum_change_no_outline() {
        let parsers = Parsers::load(&[], &Config::default()).unwrap();
        let outline_with = |amount: &str| {
            let line = format!(
                r#"{{"level":"info","tool":"book_van","ok":true,"result":{{"id":"VAN-310","amount":{amount}}}}}"#
            );
            let records = input::lone_records(None, &line).unwrap();
            outline(&parse::parse_alone(records, &parsers, &Default::default()).unwrap().events)
        };
        assert_eq!(outline_with(r#""19.90""#), outline_with(r#""19.95""#));
        assert_ne!(outline_with("19.95"), outline_with(r#""19.95""#));
    }
}
