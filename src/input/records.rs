//! The second stage: numbered lines become records.
//!
//! Layers come off from the outside in: paste marks, tables, prefixes, envelopes. What an envelope holds starts over
//! at the prefixes. What is left is joined into entries.

use std::borrow::Cow;
use std::io::Read;

use serde_json::Value;

use super::clean::clean;
use super::envelope::{self, Content, Opened};
use super::export::Export;
use super::fragments::Fragments;
use super::headings::{self, Headings};
use super::json::{Brackets, MAX_NESTING};
use super::multiline::{self, Entries};
use super::order::{Item, Order};
use super::prefix::{Peeled, Prefixes};
use super::table::{Found, Tables};
use super::values::OpenValue;
use super::{Form, Gap, Lane, Line, MAX_RECORD, Record, document, shape};
use crate::model::codes::Hop;
use crate::model::place::Place;

const MAX_ENVELOPES: u8 = 16;
const MAX_PREFIXES: usize = 8;
/// One damaged file can have a gap on every line.
const MAX_GAPS: usize = 20;
const MAX_OPEN_VALUES: usize = 64;
/// Docker cuts lines at 16 KiB.
const DOCKER_CUT: usize = 16_000;

/// Reads the lines of one file.
pub struct Records<'a> {
    file: usize,
    hop: Option<Hop>,
    sink: &'a mut dyn FnMut(Record),
    gaps: Vec<Gap>,
    headings: Headings,
    is_framed: bool,
    tables: Tables,
    prefixes: Prefixes,
    fragments: Fragments,
    /// Shippers copy Docker's envelope but drop its line ends, and then a missing one marks no cut.
    has_docker_line_ends: bool,
    order: Order,
    values: Vec<OpenValue>,
    entries: Entries,
}

impl<'a> Records<'a> {
    pub fn new(file: usize, hop: Option<Hop>, sink: &'a mut dyn FnMut(Record)) -> Self {
        Self {
            file,
            hop,
            sink,
            gaps: Vec::new(),
            headings: Headings::default(),
            is_framed: false,
            tables: Tables::default(),
            prefixes: Prefixes::default(),
            fragments: Fragments::default(),
            has_docker_line_ends: false,
            order: Order::default(),
            values: Vec::new(),
            entries: Entries::default(),
        }
    }

    pub fn push(&mut self, number: u64, text: &str) {
        let text = clean(text);
        let text = self.headings.unquote(&text);
        let text = self.unframe(text);
        let (opens, text, closes) =
            if self.tables.is_in_cell() { (false, text, false) } else { headings::split_fences(text) };
        if opens {
            self.pass_fence();
        }
        if self.values.is_empty() && self.tables.wants(text) {
            let found = self.tables.offer(number, text);
            self.take_from_tables(found);
        } else {
            self.peel(self.outer_line(number, text.to_owned()), 0);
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
        self.read_export(&self.outer_line(number, String::new()), export, bytes);
    }

    pub fn gap(&mut self, number: u64, mut message: String) {
        if self.gaps.len() == MAX_GAPS {
            message = "more could not be read from here on".to_owned();
        }
        if self.gaps.len() <= MAX_GAPS && self.gaps.last().is_none_or(|last| last.message != message) {
            self.gaps.push(Gap { place: Place { file: self.file, line: number }, message });
        }
    }

    pub fn finish(mut self) -> Vec<Gap> {
        self.end_block();
        self.gaps
    }

    /// The first line decides whether a box is a frame. A table and a program's own drawing keep their sides.
    fn unframe<'t>(&mut self, text: &'t str) -> &'t str {
        let opens = |inside: &str| !inside.is_empty() && !inside.contains('│') && !self.entries.is_drawing();
        let inside = multiline::inside_frame(text).filter(|inside| self.is_framed || opens(inside));
        self.is_framed = inside.is_some();
        inside.unwrap_or(text)
    }

    fn outer_line(&self, number: u64, text: String) -> Line {
        Line { number, lane: Lane { stream: self.headings.current.clone(), depth: 0 }, time: None, text }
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
                self.peel(line, 1);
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

    fn hold(&mut self, item: Item) {
        let items = self.order.offer(item);
        self.read_items(items);
    }

    fn read_items(&mut self, items: Vec<Item>) {
        for item in items {
            match item {
                Item::Prefixed(line, layers) => self.read_bare(line, layers),
                Item::Enveloped(around, opened) => self.read_content(&around, opened),
            }
            self.deliver();
        }
    }

    fn take_from_tables(&mut self, found: Vec<Found>) {
        for found in found {
            match found {
                Found::Line(number, text) => self.peel(self.outer_line(number, text), 0),
                Found::Unclosed(number) => {
                    self.gap(number, "a quoted cell starts here and never ends; export the table again".to_owned())
                }
                Found::Row(number, row) => {
                    let opened = match document::is_log_table(row.keys()) {
                        true => document::open(row),
                        false => Opened::record(Form::Row, &Value::Object(row)),
                    };
                    self.unpack(&self.outer_line(number, String::new()), opened);
                }
            }
        }
    }

    /// `layers` counts the prefixes that are already off.
    fn peel(&mut self, mut line: Line, mut layers: usize) {
        while let Some(peeled) = (layers < MAX_PREFIXES).then(|| self.prefixes.peel(&mut line, layers)).flatten() {
            layers += 1;
            if let Peeled::Fragment(fragment) = peeled {
                let Some(whole) = self.fragments.join(line, &fragment) else { return };
                line = whole;
            }
        }
        if self.order.is_open() && line.lane.depth == 0 && line.time.is_some() {
            self.hold(Item::Prefixed(line, layers));
        } else {
            self.read_bare(line, layers);
        }
    }

    /// Takes a line whose prefixes are off.
    fn read_bare(&mut self, line: Line, layers: usize) {
        if self.extend_value(&line) {
            return;
        }
        let text = line.text.trim();
        if let Some(opened) = text.starts_with('{').then(|| envelope::open_text(text)).flatten() {
            return self.unpack(&line, opened);
        }
        let is_outer = layers == 0 && line.lane.depth == 0;
        if is_outer && !text.is_empty() && !shape::starts_json(text) {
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
            if headings::file_banner(text).is_none() {
                self.entries.add_whole(self.outer_line(line.number, text.to_owned()), Form::Entry);
            }
        } else {
            self.start(line);
        }
    }

    fn start(&mut self, line: Line) {
        if !shape::starts_json(line.text.trim()) {
            return self.entries.start(line);
        }
        match OpenValue::start(line) {
            Ok(value) if self.values.len() < MAX_OPEN_VALUES => self.values.push(value),
            Ok(OpenValue { line, .. }) | Err(line) => self.read_value(line),
        }
    }

    /// Adds `line` to its lane's open JSON value, if it continues it.
    fn extend_value(&mut self, line: &Line) -> bool {
        let Some(at) = self.values.iter().position(|value| value.line.lane == line.lane) else { return false };
        let extended = self.values[at].extend(&line.text);
        if !extended || self.values[at].is_done() {
            let value = self.values.remove(at);
            self.read_value(value.line);
        }
        extended
    }

    /// Takes a JSON value, whole or cut, on one line or on many.
    fn read_value(&mut self, mut line: Line) {
        let text = line.text.trim().trim_end_matches(',');
        let is_spread = text.contains('\n');
        if let Some(opened) = is_spread.then(|| envelope::open_text(text)).flatten() {
            return self.unpack(&line, opened);
        }
        if let Some(export) = Export::of_text(text) {
            return self.read_export(&line, &export, &mut text.as_bytes());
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
        if text.len() != line.text.len() || is_spread {
            line.text = text.lines().map(str::trim).collect::<Vec<_>>().join(" ");
        }
        self.entries.add_whole(line, Form::Entry);
    }

    fn read_export(&mut self, start: &Line, export: &Export, bytes: &mut dyn Read) {
        // Within an envelope, a line end is not one of the file's.
        let number = |offset| start.number + if start.lane.depth == 0 { offset } else { 0 };
        let mut around = Line { text: String::new(), lane: start.lane.clone(), ..*start };
        let gaps = export.read(bytes, &mut |offset, opened| {
            around.number = number(offset);
            self.unpack(&around, opened);
            self.deliver();
        });
        if start.lane.depth == 0 && start.time.is_none() {
            // The next export may run the other way.
            self.release();
            self.order = Order::default();
        }
        for (offset, message) in gaps {
            self.gap(number(offset), message);
        }
    }

    fn unpack(&mut self, around: &Line, opened: Opened) {
        if self.order.is_open() && around.lane.depth == 0 && around.time.is_none() && opened.time.is_some() {
            self.hold(Item::Enveloped(Line { text: String::new(), lane: around.lane.clone(), ..*around }, opened));
        } else {
            self.read_content(around, opened);
        }
    }

    fn read_content(&mut self, around: &Line, opened: Opened) {
        if around.lane.depth >= MAX_ENVELOPES {
            return self
                .gap(around.number, format!("this line is in more than {MAX_ENVELOPES} envelopes and was not read"));
        }
        let mut lane = Lane { stream: around.lane.stream.clone(), depth: around.lane.depth + 1 };
        lane.enter(&opened.stream);
        let inner = |text| Line { number: around.number, lane, time: opened.time.or(around.time), text };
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

    fn split(&mut self, message: &Line) {
        for text in message.text.strip_suffix('\n').unwrap_or(&message.text).split('\n') {
            let text = Cow::into_owned(clean(text.trim_end_matches('\r')));
            self.peel(Line { text, lane: message.lane.clone(), ..*message }, 0);
        }
    }

    fn deliver(&mut self) {
        while let Some((Line { number, lane, time, text }, form)) = self.entries.next_finished() {
            if text.len() > MAX_RECORD {
                self.gap(number, format!("this entry is over {} MiB, and was read in parts", MAX_RECORD >> 20));
            }
            if !text.is_empty() {
                let place = Place { file: self.file, line: number };
                (self.sink)(Record { place, hop: self.hop, stream: lane.stream, time, form, text });
            }
        }
    }
}
