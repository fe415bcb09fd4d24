//! Bytes become records. Nothing here knows what a tool call is.
//!
//! There are two stages: [`Lines`] turns bytes into numbered lines, and [`Records`] turns those into records.

mod clean;
mod decode;
mod document;
mod envelope;
mod export;
mod files;
mod fragments;
mod headings;
mod json;
mod lines;
mod logs;
mod multiline;
mod order;
mod otlp;
mod prefix;
mod records;
mod shape;
mod spool;
mod table;
#[cfg(test)]
mod tests;
mod values;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::bail;

use self::files::Part;
use self::lines::{Lines, Piece};
pub use self::logs::{Excerpt, LineStart, Log};
pub use self::multiline::lends_time;
use self::records::Records;
use crate::base::progress::Progress;
use crate::base::time::Stamp;
use crate::model::codes::Hop;
use crate::model::place::Place;

/// The most bytes in one line, one entry, or one item of an export.
const MAX_RECORD: usize = 16 << 20;

/// Something to read, and its hop if the user stated one.
#[derive(Clone, Debug)]
pub struct Input {
    pub origin: Origin,
    pub hop: Option<Hop>,
}

impl Input {
    pub fn is_typed(&self) -> bool {
        matches!(self.origin, Origin::Stdin) && std::io::stdin().is_terminal()
    }
}

#[derive(Clone, Debug)]
pub enum Origin {
    /// A file, or a folder of files.
    Path(PathBuf),
    Stdin,
    Text {
        name: String,
        text: String,
    },
    Stored(Arc<Stored>),
}

/// Documents that were fetched from a log store.
#[derive(Debug)]
pub struct Stored {
    pub name: String,
    /// One document a line.
    pub text: String,
    /// What to cite for each line.
    pub documents: Vec<String>,
    /// Why some may be missing.
    pub gaps: Vec<String>,
}

/// One log entry, freed from envelopes, prefixes, colour codes and wrapping.
#[derive(Clone, Debug)]
pub struct Record {
    /// Where it starts. The items of an export that is written on one line all share that line.
    pub place: Place,
    /// The hop that the user stated for its input.
    pub hop: Option<Hop>,
    /// What sets it apart within its file: a pod, a service, a log stream, a heading in a paste. Often empty.
    pub stream: String,
    /// The envelope's time. A time within the text outranks it.
    pub time: Option<Stamp>,
    pub form: Form,
    /// Further lines of the entry follow after `\n`.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A log line, or a JSON value.
    Entry,
    /// A traceback or a bare exception, with its whole chain of causes. It often explains the entry before it.
    Trace,
    /// A table row or an item of a list of records, as a JSON object.
    Row,
    /// A trace span, as a flat JSON object.
    Span,
}

/// The account of what was read.
#[derive(Clone, Debug, Default)]
pub struct Intake {
    pub files: Vec<FileRead>,
    /// Each makes the input partial.
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Debug)]
pub struct FileRead {
    pub name: String,
    pub lines: u64,
    /// The log that it is part of, as the index of that log's oldest file. Only rotated files share one.
    pub source: usize,
    pub stored: Option<Arc<Stored>>,
}

impl FileRead {
    /// The name and the line to cite. A stored document is cited as itself.
    pub fn cite(&self, line: u64) -> (&str, u64) {
        let document = self.stored.as_ref().and_then(|stored| stored.documents.get((line as usize).checked_sub(1)?));
        document.map_or((&self.name, line), |document| (document, 1))
    }
}

/// Input that was cut short or could not be read.
#[derive(Clone, Debug)]
pub struct Gap {
    /// On line 0 when it concerns a search, and no one line.
    pub place: Place,
    /// The cause and the fix.
    pub message: String,
}

/// A line on its way to becoming a record.
#[derive(Clone, Debug, Default)]
struct Line {
    number: u64,
    lane: Lane,
    time: Option<Stamp>,
    text: String,
}

/// Lines can continue one another only within a lane.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Lane {
    stream: String,
    /// How many envelopes were around it.
    depth: u8,
}

impl Lane {
    /// Narrows the stream: a pod under a heading, say.
    fn enter(&mut self, name: &str) {
        if !self.stream.is_empty() && !name.is_empty() {
            self.stream.push(' ');
        }
        self.stream.push_str(name);
    }
}

/// Hands every record to `sink`, file by file, in the order in which each file holds them.
pub fn read(inputs: &[Input], sink: &mut dyn FnMut(Record)) -> anyhow::Result<Intake> {
    let progress = Progress::start(None);
    let logs = Log::open_all(inputs, &progress)?;
    read_logs(&logs, &logs.iter().map(|_| None).collect::<Vec<_>>(), &progress, sink)
}

/// Like [`read`], but of a log that has an excerpt, only those lines are read.
pub fn read_logs(
    logs: &[Log],
    excerpts: &[Option<Excerpt>],
    progress: &Progress,
    sink: &mut dyn FnMut(Record),
) -> anyhow::Result<Intake> {
    let mut reading = Reading::default();
    for (log, excerpt) in std::iter::zip(logs, excerpts) {
        reading.add(&log.part, log.lines(excerpt.as_ref(), progress)?, excerpt.as_ref(), sink);
    }
    reading.finish()
}

/// The record that a line gives, if it is an entry that needs no line before it and is whole without another.
pub fn lone_record(text: &str) -> Option<Record> {
    let read = |times: u64| {
        let mut found = Vec::new();
        let mut sink = |record| found.push(record);
        let mut records = Records::new(0, None, &mut sink);
        (1..=times).for_each(|number| records.push(number, text));
        let is_whole = records.finish().is_empty();
        found.pop().filter(|_| is_whole && found.len() as u64 + 1 == times)
    };
    let record = read(1).filter(|record| record.form == Form::Entry && !text.starts_with([' ', '\t']))?;
    let is_object = record.text.starts_with("{\"") && record.text.ends_with('}');
    // A piece of a line that a container runtime split would join its own copy.
    let is_piece = || record.text != text && read(2).is_none_or(|second| second.text != record.text);
    ((is_object || shape::starts_entry(&record.text)) && !is_piece()).then_some(record)
}

#[derive(Default)]
struct Reading {
    intake: Intake,
    any_content: bool,
}

impl Reading {
    fn add(&mut self, part: &Part, mut lines: Lines<'_>, excerpt: Option<&Excerpt>, sink: &mut dyn FnMut(Record)) {
        let in_file = |number| excerpt.map_or(number, |excerpt| excerpt.number_in_file(number));
        let mut records = Records::new(self.intake.files.len(), part.hop, sink);
        self.any_content |= excerpt.is_some_and(|excerpt| excerpt.of_lines > excerpt.lines.len() as u64);
        while let Some(piece) = lines.next_piece() {
            match piece {
                Piece::Line(number, text) => {
                    self.any_content = self.any_content || !text.trim().is_empty();
                    records.skip(excerpt.map_or(0, |excerpt| excerpt.skipped_before(number)));
                    records.push(in_file(number), &text);
                }
                Piece::Export(number, export, bytes) => {
                    self.any_content = true;
                    records.push_export(number, &export, bytes);
                }
                Piece::Gap(number, message) => records.gap(in_file(number), message),
            }
        }
        let stored = if let Origin::Stored(stored) = &part.origin { Some(Arc::clone(stored)) } else { None };
        stored.iter().flat_map(|stored| &stored.gaps).for_each(|gap| records.gap(0, gap.clone()));
        self.intake.gaps.extend(records.finish());
        let lines = excerpt.map_or(lines.count(), |excerpt| excerpt.of_lines);
        self.intake.files.push(FileRead { name: part.name.clone(), lines, source: part.source, stored });
    }

    fn finish(self) -> anyhow::Result<Intake> {
        if !self.any_content && self.intake.gaps.is_empty() {
            let names: Vec<_> = self.intake.files.iter().map(|file| file.name.as_str()).collect();
            let verb = if names.len() == 1 { "is" } else { "are" };
            bail!("{} {verb} empty; name a log file or a folder, or pipe logs in", names.join(", "));
        }
        Ok(self.intake)
    }
}
