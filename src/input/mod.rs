//! Bytes become records. Nothing here knows what a tool call is.

use std::path::PathBuf;

use crate::terms::Hop;
use crate::time::Stamp;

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
    /// Where it starts.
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
}

/// Input that was cut short or could not be read.
#[derive(Clone, Debug)]
pub struct Gap {
    pub place: Place,
    /// The cause and the fix.
    pub message: String,
}

/// Hands every record to `sink`, file by file, in the order in which each file holds them.
pub fn read(inputs: &[Input], sink: &mut dyn FnMut(Record)) -> anyhow::Result<Intake> {
    let mut intake = Intake::default();
    for input in inputs {
        let (name, text) = match &input.origin {
            Origin::Path(path) => (path.display().to_string(), std::fs::read_to_string(path)?),
            Origin::Stdin => ("stdin".to_owned(), std::io::read_to_string(std::io::stdin())?),
            Origin::Text { name, text } => (name.clone(), text.clone()),
        };
        let file = intake.files.len();
        for (line, text) in (1..).zip(text.lines()) {
            let place = Place { file, line };
            sink(Record {
                place,
                hop: input.hop,
                stream: String::new(),
                time: None,
                form: Form::Entry,
                text: text.to_owned(),
            });
        }
        intake.files.push(FileRead { name, lines: text.lines().count() as u64 });
    }
    Ok(intake)
}
