//! One line goes in, and its records come out, if no other line has a part in them.

use std::ops::Range;

use super::files::log::{LineStart, Log};
use super::inspect;
use super::record::{Form, Record};
use super::splitter::Splitter;
use super::table::{Tables, json_lines};
use crate::base::time::Stamp;
use crate::model::place::FileId;

/// A title and some empty rows may stand above a header.
const MOST_LINES_ABOVE_HEADER: usize = 12;
/// A time that ends further into a line is part of its message.
const LONGEST_HEAD: usize = 96;

/// An entry that is whole by itself, or some spans. Under a table's `header`, one row.
pub fn lone_records(header: Option<&str>, text: &str) -> Option<Vec<Record>> {
    let read = |lines: &[&str]| {
        let mut found = Vec::new();
        let mut sink = |record| found.push(record);
        let mut splitter = Splitter::new(FileId(0), None, &mut sink);
        (1..).zip(lines).for_each(|(number, line)| splitter.push(number, line));
        splitter.finish().is_empty().then_some(found)
    };
    if let Some(header) = header {
        let mut records = read(&[header, text])?;
        records.retain(|record| record.place.line > 1 || !header.starts_with('{'));
        return matches!(records[..], [Record { form: Form::Row, .. }]).then_some(records);
    }
    let records = read(&[text]).filter(|records| !records.is_empty() && !text.starts_with([' ', '\t']))?;
    let is_whole = |record: &Record| {
        let is_object = record.text.starts_with("{\"") && record.text.ends_with('}');
        // A piece of a line that a container runtime split would join its own copy.
        let is_repeated = |twice: Vec<Record>| twice.len() == 2 && twice[1].text == record.text;
        // Syslog or a container runtime gives the time of a line that has none of its own.
        let is_timed_by_its_prefix = record.time.is_some() && record.text.starts_with(char::is_alphanumeric);
        (is_object || is_timed_by_its_prefix || inspect::starts_entry(&record.text) || has_an_early_time(&record.text))
            && (record.text == text || read(&[text, text]).is_some_and(is_repeated))
    };
    match &records[..] {
        [entry @ Record { form: Form::Entry, .. }] => is_whole(entry),
        spans => spans.iter().all(|span| span.form == Form::Span),
    }
    .then_some(records)
}

/// It opens with a number of seconds, or has only names before its time: `[shop] 2026-05-04 …`, `app=shop ts=…`.
fn has_an_early_time(text: &str) -> bool {
    let head = inspect::head(text, LONGEST_HEAD);
    let is_a_name = |letter: char| letter.is_ascii_alphanumeric() || " \t[]-_./=|".contains(letter);
    let is_an_epoch = |word: &str| word.starts_with('1') && Stamp::parse(word).is_some();
    let follows_names = |(_, place): (Stamp, Range<usize>)| head[..place.start].chars().all(is_a_name);
    head.split(' ').next().is_some_and(is_an_epoch) || Stamp::find(head).is_some_and(follows_names)
}

/// If a log is one table, its header and where that stands. For records in JSON, the first stands in for a header.
pub fn table_header(log: &Log) -> Option<(LineStart, String)> {
    let head = log.head();
    let lines: Vec<&[u8]> = head.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n")).collect();
    let text = |at: usize| Some(std::str::from_utf8(lines.get(at)?).ok()?.trim_end_matches(['\n', '\r']));
    // A footer may follow the last row.
    let late = lines.len() * 3 / 4;
    let heads_rows = |&at: &usize| {
        let is_first_row = |line: &str| at == 0 && json_lines::row(line).is_some();
        let header = text(at).filter(|header| Tables::default().wants(header) || is_first_row(header));
        let is_row = |at: usize| header.is_some() && text(at).and_then(|row| lone_records(header, row)).is_some();
        (is_row(at + 1) || is_row(at + 2)) && is_row(late)
    };
    let at = (0..MOST_LINES_ABOVE_HEADER.min(late)).find(heads_rows)?;
    let offset = lines[..at].iter().map(|line| line.len() as u64).sum();
    Some((LineStart { number: at as u64 + 1, offset }, text(at)?.to_owned()))
}
