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
mod multiline;
mod order;
mod otlp;
mod prefix;
mod records;
mod shape;
mod table;
#[cfg(test)]
mod tests;
mod values;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::bail;

use self::lines::{Lines, Piece};
use self::records::Records;
use crate::terms::Hop;
use crate::time::Stamp;

/// The most bytes in one line, one entry, or one item of an export.
const MAX_RECORD: usize = 16 << 20;

/// Something to read, and its hop if the user stated one.
#[derive(Clone, Debug)]
pub struct Input {
    pub origin: Origin,
    pub hop: Option<Hop>,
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

/// A line of one of [`Intake::files`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub file: usize,
    /// From 1.
    pub line: u64,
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
    let mut intake = Intake::default();
    let mut any_content = false;
    for (file, part) in files::list(inputs)?.into_iter().enumerate() {
        let mut lines = Lines::new(part.open()?);
        let mut records = Records::new(file, part.hop, sink);
        while let Some(piece) = lines.next_piece() {
            match piece {
                Piece::Line(number, text) => {
                    any_content = any_content || !text.trim().is_empty();
                    records.push(number, &text);
                }
                Piece::Export(number, export, bytes) => {
                    any_content = true;
                    records.push_export(number, &export, bytes);
                }
                Piece::Gap(number, message) => records.gap(number, message),
            }
        }
        let stored = if let Origin::Stored(stored) = &part.origin { Some(Arc::clone(stored)) } else { None };
        stored.iter().flat_map(|stored| &stored.gaps).for_each(|gap| records.gap(0, gap.clone()));
        intake.gaps.extend(records.finish());
        intake.files.push(FileRead { name: part.name.clone(), lines: lines.count(), source: part.source, stored });
    }
    if !any_content && intake.gaps.is_empty() {
        let names: Vec<_> = intake.files.iter().map(|file| file.name.as_str()).collect();
        let verb = if names.len() == 1 { "is" } else { "are" };
        bail!("{} {verb} empty; name a log file or a folder, or pipe logs in", names.join(", "));
    }
    Ok(intake)
}
