//! The second stage: numbered lines become records.
//!
//! Layers come off from the outside in: paste marks, tables, prefixes, envelopes. What an envelope holds starts over
//! at the prefixes. What is left is joined into entries.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::Read;

use super::envelope::content::{Content, Opened};
use super::envelope::export::{Document, Export, partial};
use super::envelope::fragments::Fragments;
use super::envelope::open;
use super::envelope::order::{Order, TimedItem};
use super::envelope::prefix::{Prefixes, Stripped};
use super::envelope::yaml::YamlEntry;
use super::inspect;
use super::json::{self, Brackets, MAX_NESTING};
use super::line::{Scope, StreamLine};
use super::manifest::InputGap;
use super::multiline::entries::{self, Entries};
use super::multiline::json_value::OpenValue;
use super::multiline::traceback;
use super::paste::clean::clean;
use super::paste::headings::{self, Headings};
use super::record::{Form, MAX_RECORD, Record};
use super::table::{TableItem, Tables, json_lines};
use crate::model::codes::Hop;
use crate::model::place::{FileId, Place};

const MAX_ENVELOPES: u8 = 16;
const MAX_PREFIXES: usize = 8;
/// One damaged file can have a gap on every line.
const MAX_GAPS: usize = 20;
const MAX_OPEN_VALUES: usize = 64;
/// Docker cuts lines at 16 KiB.
const DOCKER_CUT: usize = 16_000;

/// Reads the lines of one file.
pub struct Splitter<'a> {
    file: FileId,
    hop: Option<Hop>,
    sink: &'a mut dyn FnMut(Record),
    gaps: Vec<InputGap>,
    headings: Headings,
    is_framed: bool,
    yaml: YamlEntry,
    tables: Tables,
    /// Every line so far was a record in JSON. Among a log's entries, such a line is the body of an answer.
    is_a_list: bool,
    prefixes: Prefixes,
    fragments: Fragments,
    /// Shippers copy Docker's envelope but drop its line ends, and then a missing one marks no cut.
    has_docker_line_ends: bool,
    order: Order,
    values: Vec<OpenValue>,
    entries: Entries,
    /// By their first line, the lengths of the JSON values that are on their way to the sink.
    lengths: HashMap<u64, u64>,
}

impl<'a> Splitter<'a> {
    pub fn new(file: FileId, hop: Option<Hop>, sink: &'a mut dyn FnMut(Record)) -> Self {
        Self {
            file,
            hop,
            sink,
            gaps: Vec::new(),
            headings: Headings::default(),
            is_framed: false,
            yaml: YamlEntry::default(),
            tables: Tables::default(),
            is_a_list: true,
            prefixes: Prefixes::default(),
            fragments: Fragments::default(),
            has_docker_line_ends: false,
            order: Order::default(),
            values: Vec::new(),
            entries: Entries::default(),
            lengths: HashMap::new(),
        }
    }

    pub fn push(&mut self, number: u64, text: &str) {
        let text = clean(text);
        let text = self.headings.unquote(&text);
        let may_be_yaml = self.values.is_empty() && !self.tables.is_open();
        let is_held = may_be_yaml && (self.yaml.add(number, text) || (self.end_yaml() && self.yaml.add(number, text)));
        if !is_held {
            self.read_line(number, text);
        }
    }

    /// Says whether any lines were held.
    fn end_yaml(&mut self) -> bool {
        match self.yaml.take() {
            None => return false,
            Some((first, Ok(entry))) => self.unpack(&self.outer_line(first + 1, String::new()), entry),
            Some((first, Err(lines))) => {
                if lines.len() > 1 {
                    self.gap(first, "this YAML entry is damaged or cut off; export with --format=json".to_owned());
                }
                (first..).zip(lines).for_each(|(number, line)| self.read_line(number, &line));
            }
        }
        self.deliver();
        true
    }

    fn read_line(&mut self, number: u64, text: &str) {
        if let Some(reason) = partial::grafana_limit(text) {
            self.gap(number, reason);
        }
        if let Some(row) = self.is_a_list.then(|| json_lines::row(text)).flatten() {
            self.take_from_tables(vec![TableItem::Row(number, row)]);
            return self.deliver();
        }
        self.is_a_list &= json_lines::may_stand_between_rows(text);
        let whole_cell = self.values.is_empty().then(|| self.tables.line_in_one_cell(text)).flatten();
        let text = self.unframe(whole_cell.as_deref().unwrap_or(text));
        let (opens, text, closes) =
            if self.tables.is_in_cell() { (false, text, false) } else { headings::split_fences(text) };
        if opens {
            self.pass_fence();
        }
        if self.values.is_empty() && self.tables.wants(text) {
            let found = self.tables.offer(number, text);
            self.take_from_tables(found);
        } else {
            self.strip_prefixes(self.outer_line(number, text.to_owned()), 0);
        }
        if closes {
            self.pass_fence();
        }
        self.deliver();
    }

    /// Passes over lines. What waits for a further line gives up as if they were read.
    pub fn skip(&mut self, lines: u64) {
        self.entries.pass(lines);
        self.deliver();
    }

    /// Reads an export that starts on line `number` straight from its bytes.
    pub fn push_export(&mut self, number: u64, export: &Export, bytes: &mut dyn Read) {
        self.read_export(&self.outer_line(number, String::new()), export, Document::Bytes(bytes));
    }

    pub fn gap(&mut self, number: u64, mut message: String) {
        if self.gaps.len() == MAX_GAPS {
            message = "more could not be read from here on".to_owned();
        }
        if self.gaps.len() <= MAX_GAPS && self.gaps.last().is_none_or(|last| last.message != message) {
            self.gaps.push(InputGap { place: Place { file: self.file, line: number }, message });
        }
    }

    pub fn finish(mut self) -> Vec<InputGap> {
        self.end_yaml();
        self.end_block();
        self.gaps
    }

    /// The first line decides whether a box is a frame. A table and a program's own drawing keep their sides.
    fn unframe<'t>(&mut self, text: &'t str) -> &'t str {
        let opens = |inside: &str| !inside.is_empty() && !inside.contains('│') && !self.entries.is_drawing();
        let inside = entries::inside_frame(text).filter(|inside| self.is_framed || opens(inside));
        self.is_framed = inside.is_some();
        inside.unwrap_or(text)
    }

    fn outer_line(&self, number: u64, text: String) -> StreamLine {
        StreamLine { number, scope: Scope { stream: self.headings.current.clone(), depth: 0 }, time: None, text }
    }

    fn pass_fence(&mut self) {
        self.end_block();
        self.headings.pass_fence();
        self.prefixes = Prefixes::default();
    }

    /// Lets go of all that waits for a further line.
    fn end_block(&mut self) {
        let found = self.tables.end();
        self.take_from_tables(found);
        loop {
            self.release();
            if let Some(line) = self.fragments.take_unfinished() {
                self.strip_prefixes(line, 1);
            } else if let Some(value) = self.values.pop() {
                self.read_value(value.line);
            } else {
                break;
            }
        }
        self.order = Order::default();
        self.entries.close_all();
        self.deliver();
    }

    fn release(&mut self) {
        let items = self.order.release();
        self.read_items(items);
    }

    fn hold(&mut self, item: TimedItem) {
        let items = self.order.offer(item);
        self.read_items(items);
    }

    fn read_items(&mut self, items: Vec<TimedItem>) {
        for item in items {
            match item {
                TimedItem::Prefixed(line, layers) => self.read_bare(line, layers),
                TimedItem::Enveloped(around, opened) => self.read_content(&around, opened),
            }
            self.deliver();
        }
    }

    fn take_from_tables(&mut self, found: Vec<TableItem>) {
        for found in found {
            match found {
                TableItem::Text(number, text) => self.strip_prefixes(self.outer_line(number, text), 0),
                TableItem::Unclosed(number) => {
                    self.gap(number, "a quoted cell starts here and never ends; export the table again".to_owned())
                }
                TableItem::Row(number, row) => {
                    self.unpack(&self.outer_line(number, String::new()), open::open_row(row))
                }
            }
        }
    }

    /// `layers` counts the prefixes that are already off.
    fn strip_prefixes(&mut self, mut line: StreamLine, mut layers: usize) {
        while let Some(stripped) = (layers < MAX_PREFIXES).then(|| self.prefixes.strip(&mut line, layers)).flatten() {
            layers += 1;
            if let Stripped::Fragment(fragment) = stripped {
                let Some(whole) = self.fragments.join(line, &fragment) else { return };
                line = whole;
            }
        }
        if self.order.is_open() && line.scope.depth == 0 && line.time.is_some() {
            self.hold(TimedItem::Prefixed(line, layers));
        } else {
            self.read_bare(line, layers);
        }
    }

    /// Takes a line whose prefixes are off.
    fn read_bare(&mut self, line: StreamLine, layers: usize) {
        if self.extend_value(&line) {
            return;
        }
        let text = line.text.trim();
        if let Some(objects) = json::split_joined(text) {
            let alone = |text: &str| StreamLine { text: text.to_owned(), scope: line.scope.clone(), ..line };
            return objects.into_iter().for_each(|object| self.read_bare(alone(object), layers));
        }
        if let Some(opened) = text.starts_with('{').then(|| open::open_text(text)).flatten() {
            return self.unpack(&line, opened);
        }
        let is_outer = layers == 0 && line.scope.depth == 0;
        if is_outer && traceback::is_part_of_trace(&line.text) {
            let items = self.order.release_before_continuation();
            self.read_items(items);
        } else if is_outer && !text.is_empty() && !inspect::starts_json(text) {
            self.release();
        }
        if self.entries.extend(&line) || text.is_empty() || text == "--" {
            self.headings.pass_line(text);
        } else if !is_outer {
            self.headings.pass_line(text);
            self.start(line);
        } else if self.headings.read(text) {
            (self.prefixes, self.order) = Default::default();
            self.entries.close_all();
            if headings::file_banner(text).is_none() && !headings::asks_for_a_list(text) {
                self.entries.add_whole(self.outer_line(line.number, text.to_owned()), Form::Entry);
            }
        } else {
            self.start(line);
        }
    }

    fn start(&mut self, line: StreamLine) {
        if !inspect::starts_json(line.text.trim()) {
            return self.entries.start(line);
        }
        match OpenValue::start(line) {
            Ok(value) if self.values.len() < MAX_OPEN_VALUES => self.values.push(value),
            Ok(OpenValue { line, .. }) | Err(line) => self.read_value(line),
        }
    }

    /// Adds `line` to its scope's open JSON value, if it continues it.
    fn extend_value(&mut self, line: &StreamLine) -> bool {
        let Some(at) = self.values.iter().position(|value| value.line.scope == line.scope) else { return false };
        let extended = self.values[at].extend(&line.text);
        if !extended || self.values[at].is_done() {
            let value = self.values.remove(at);
            self.read_value(value.line);
        }
        extended
    }

    /// Takes a JSON value, whole or cut, on one line or on many.
    fn read_value(&mut self, mut line: StreamLine) {
        let text = line.text.trim().trim_end_matches(',');
        let is_spread = text.contains('\n');
        if let Some(opened) = is_spread.then(|| open::open_text(text)).flatten() {
            return self.unpack(&line, opened);
        }
        if let Some((export, value)) = Export::of_text(text) {
            // Only the text shows on which line each item stands.
            let mut bytes = text.as_bytes();
            let document = value.filter(|_| !is_spread).map_or(Document::Bytes(&mut bytes), Document::Parsed);
            return self.read_export(&line, &export, document);
        }
        if memchr::memchr2_iter(b'{', b'[', text.as_bytes()).count() > MAX_NESTING
            && Brackets::of(text).deepest > MAX_NESTING
        {
            self.gap(line.number, format!("this JSON is nested more than {MAX_NESTING} levels deep and was not read"));
            return;
        }
        if !is_spread && !text.ends_with(['}', ']']) {
            // It may be wrapped.
            return self.entries.start(line);
        }
        if is_spread && line.scope.depth == 0 {
            self.lengths.insert(line.number, text.lines().count() as u64);
        }
        if text.len() != line.text.len() || is_spread {
            line.text = text.lines().map(str::trim).collect::<Vec<_>>().join(" ");
        }
        self.entries.add_whole(line, Form::Entry);
    }

    fn read_export(&mut self, start: &StreamLine, export: &Export, document: Document<'_>) {
        // Within an envelope, a line end is not one of the file's.
        let number = |offset| start.number + if start.scope.depth == 0 { offset } else { 0 };
        let mut around = StreamLine { text: String::new(), scope: start.scope.clone(), ..*start };
        let gaps = export.read(document, &mut |lines, opened| {
            around.number = number(lines.start);
            if number(lines.end - 1) > around.number {
                self.lengths.insert(around.number, lines.end - lines.start);
            }
            self.unpack(&around, opened);
            self.deliver();
        });
        if start.scope.depth == 0 && start.time.is_none() {
            // The next export may run the other way.
            self.release();
            self.order = Order::default();
        }
        for (offset, message) in gaps {
            self.gap(number(offset), message);
        }
    }

    fn unpack(&mut self, around: &StreamLine, opened: Opened) {
        if self.order.is_open() && around.scope.depth == 0 && around.time.is_none() && opened.time.is_some() {
            self.hold(TimedItem::Enveloped(
                StreamLine { text: String::new(), scope: around.scope.clone(), ..*around },
                opened,
            ));
        } else {
            self.read_content(around, opened);
        }
    }

    fn read_content(&mut self, around: &StreamLine, opened: Opened) {
        if around.scope.depth >= MAX_ENVELOPES {
            return self
                .gap(around.number, format!("this line is in more than {MAX_ENVELOPES} envelopes and was not read"));
        }
        let mut scope = Scope { stream: around.scope.stream.clone(), depth: around.scope.depth + 1 };
        scope.enter(&opened.stream);
        let inner = |text| StreamLine { number: around.number, scope, time: opened.time.or(around.time), text };
        match opened.content {
            Content::Text(text) => self.split(&inner(text)),
            Content::Record(form, text) => self.entries.add_whole(inner(text), form),
            Content::Lost(reason) => self.gap(around.number, reason.to_owned()),
            Content::Docker(text, mut fragment) => {
                self.has_docker_line_ends |= fragment.is_last;
                let is_cut =
                    self.has_docker_line_ends || text.len() >= DOCKER_CUT || !Brackets::of(&text).open.is_empty();
                fragment.is_last |= !is_cut;
                if let Some(whole) = self.fragments.join(inner(text), &fragment) {
                    self.split(&whole);
                }
            }
        }
    }

    fn split(&mut self, message: &StreamLine) {
        for text in message.text.strip_suffix('\n').unwrap_or(&message.text).split('\n') {
            let text = Cow::into_owned(clean(text.trim_end_matches('\r')));
            self.strip_prefixes(StreamLine { text, scope: message.scope.clone(), ..*message }, 0);
        }
    }

    fn deliver(&mut self) {
        while let Some((StreamLine { number, scope, time, text }, form)) = self.entries.next_finished() {
            if text.len() > MAX_RECORD {
                self.gap(number, format!("this entry is over {} MiB, and was read in parts", MAX_RECORD >> 20));
            }
            if !text.is_empty() {
                let place = Place { file: self.file, line: number };
                let lines = self.lengths.remove(&number).unwrap_or(1);
                (self.sink)(Record { place, lines, hop: self.hop, stream: scope.stream, time, form, text });
            }
        }
    }
}
