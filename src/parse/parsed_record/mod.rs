//! One record, and what the readers found in it.

mod neighbours;
mod read;
mod unread;

use std::sync::Arc;

use crate::base::time::Stamp;
use crate::input::{Form, Record};
use crate::model::codes::Hop;
use crate::model::event::{Event, Facts, HopClues, Named, SourceLine, What};
use crate::model::place::{FileId, Place};
use crate::parse::facts::logger::Logger;
use crate::parse::layouts::layout::Forced;
use crate::parse::layouts::parsers::Parsers;
use crate::parse::statement::Statement;
use crate::parse::structures::parts::find;
use crate::parse::structures::parts::found::Found;
use crate::parse::syntax::dump::{Detail, Half};
use crate::parse::syntax::line::Field;
use crate::parse::syntax::severity::Severity;
use crate::parse::syntax::tool_names::Known;

pub use neighbours::{DETAIL_REACH, NEXT_LINES};

/// One program's lines within a file: those of one stream, or of one log that is pasted there.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct PartId(pub usize);

/// A name that other lines may show to be a tool's.
#[derive(Clone)]
pub struct PossibleTool {
    pub name: String,
    pub ids: Vec<String>,
    /// The reference and the key on its line.
    pub links: Vec<String>,
    /// Its line shows a request, or a start with arguments.
    pub is_at_work: bool,
}

#[derive(Clone)]
pub struct ParsedRecord {
    record: Record,
    /// The traceback that follows it.
    trace: Option<String>,
    /// The headers and the body of its request or its answer, which later lines hold.
    details: Vec<Field>,
    /// What the lines below it show, by their last heading. Some clients print the request after its answer's status.
    half_below: Option<Half>,
    /// What it may add to a request or an answer above it.
    pub detail: Option<Box<Detail>>,
    statements: Vec<Statement>,
    layout: Option<usize>,
    hop_by_layout: Option<Hop>,
    hop_named: Option<Hop>,
    hop_by_logger: Option<Hop>,
    pub logger: Option<Logger>,
    pub level: Severity,
    style: u8,
    /// Known once all records are in.
    pub part: PartId,
    pub stamp: Option<Stamp>,
    /// The time of the nearest line above that has one.
    pub time_above: Option<Stamp>,
    /// It reports trouble, so a traceback after it is part of it.
    pub is_alarm: bool,
    /// It speaks of a start or an end, and may name a tool that is not yet known.
    may_say_more: bool,
    pub candidate: Option<PossibleTool>,
    /// A field is named as the arguments, so its value is no answer.
    pub has_named_arguments: bool,
    /// The names of the fields that its logger puts on every line, if one of them passed for a receipt.
    context: Vec<String>,
    /// What its neighbours show it to be.
    forced: Option<Forced>,
    /// On a start, the arguments that hold words. On any other line, those of its call.
    pub echoes: Vec<String>,
    /// The ids on a line that says something which no rule accounts for.
    pub unexplained_ids: Vec<String>,
    /// For a line that may tell of a write, and has no call's id.
    pub step: Option<StepClues>,
    /// The label under which it quotes the model or the user, unless that names a program.
    pub speaker: Option<String>,
    /// The ids of the records that it may take back.
    pub undone_ids: Vec<String>,
    /// The ids of the records of which it says something that is not understood.
    pub remarked_ids: Vec<String>,
    /// The transactions that it rolls back.
    pub rolled_back: Vec<String>,
    /// What it says, should it name a record that its log has made.
    pub update: Option<Box<Statement>>,
    /// What it holds of a history or a trace, until the collector of calls takes it.
    pub structure: Option<Box<Found>>,
}

/// What says whose step a line may be, beside its place.
#[derive(Clone, Debug)]
pub enum StepClues {
    Line {
        /// Such as its thread.
        tags: Vec<String>,
        /// If there are any, it is only a step of a call with one of these references.
        references: Vec<String>,
    },
    /// The token of a progress notice, which the call's own frame holds too.
    Progress(String),
}

impl ParsedRecord {
    pub fn of(record: Record, parsers: &Parsers, known: &Known) -> Self {
        let structure = find::find(&record, parsers).map(Box::new);
        let mut parsed = Self {
            stamp: structure.as_ref().map_or(record.time, |found| found.time),
            structure,
            record,
            trace: None,
            details: vec![],
            half_below: None,
            detail: None,
            statements: vec![],
            layout: None,
            hop_by_layout: None,
            hop_named: None,
            hop_by_logger: None,
            logger: None,
            level: Severity::Unstated,
            style: 0,
            part: PartId::default(),
            time_above: None,
            is_alarm: false,
            may_say_more: false,
            candidate: None,
            has_named_arguments: false,
            context: vec![],
            forced: None,
            echoes: vec![],
            unexplained_ids: vec![],
            step: None,
            speaker: None,
            undone_ids: vec![],
            remarked_ids: vec![],
            rolled_back: vec![],
            update: None,
        };
        if !parsed.is_known_structure() {
            parsed.read(parsers, known);
        }
        parsed
    }

    pub fn statements(&self) -> &[Statement] {
        &self.statements
    }

    pub fn record(&self) -> &Record {
        &self.record
    }

    pub fn is_known_structure(&self) -> bool {
        self.structure.as_ref().is_some_and(|found| found.is_known)
    }

    pub fn place(&self) -> Place {
        self.record.place
    }

    pub fn file(&self) -> FileId {
        self.record.place.file
    }

    pub fn stream(&self) -> &str {
        &self.record.stream
    }

    /// No parser file's rule decided what it says.
    pub fn is_general(&self) -> bool {
        let is_entry = self.record.form == Form::Entry && !self.is_known_structure();
        self.layout.is_none() && is_entry && !self.record.text.contains("jsonrpc")
    }

    pub fn retain(&mut self, is_kept: impl FnMut(&mut Statement) -> bool) {
        self.statements.retain_mut(is_kept);
    }

    pub fn text(&self) -> &str {
        &self.record.text
    }

    /// Reads it again, knowing that it may repeat these arguments.
    pub fn read_with_echoes(&mut self, echoes: Vec<String>, parsers: &Parsers, known: &Known) {
        self.echoes = echoes;
        self.read(parsers, known);
    }

    /// Where one of these fields passed for a receipt, all that the line says may rest on it, so it is read again.
    pub fn leave_out(&mut self, fields: &[Named], parsers: &Parsers, known: &Known) {
        if self.statements.iter().any(|it| it.facts.receipts.iter().any(|receipt| fields.contains(receipt))) {
            self.context = fields.iter().map(|field| field.name.clone()).collect();
            self.read(parsers, known);
        }
        self.statements.iter_mut().for_each(|it| it.facts.arguments.retain(|field| !fields.contains(field)));
    }

    pub fn read_as(&mut self, event: Forced, parsers: &Parsers, known: &Known) {
        self.forced = Some(event);
        self.read(parsers, known);
    }

    /// An indented line under a call's start may be its answer, and not the rest of the same entry.
    pub fn as_start_and_end(&self, parsers: &Parsers, known: &Known) -> Option<[Record; 2]> {
        let ends = self.statements.iter().any(|statement| statement.what.outcome().is_some());
        let (first, rest) = self.record.text.split_once('\n').filter(|_| self.record.form == Form::Entry)?;
        let is_stray_cause =
            rest.trim_start().starts_with("Caused by:") && !first.to_ascii_lowercase().contains("error");
        if !(is_stray_cause || (ends && self.is_general())) {
            return None;
        }
        let is_whole = first.matches(['{', '[', '(']).count() == first.matches(['}', ']', ')']).count();
        let start = Record { text: first.to_owned(), ..self.record.clone() };
        let starts = |start: &Record| {
            Self::of(start.clone(), parsers, known).statements.iter().any(|statement| statement.what == What::CallSent)
        };
        let place = Place { line: start.place.line + 1, ..start.place };
        let end = Record { text: rest.trim().to_owned(), place, ..self.record.clone() };
        (is_whole && starts(&start)).then_some([start, end])
    }

    pub fn look_again(&mut self, parsers: &Parsers, known: &Known) {
        let mut names = self
            .record
            .text
            .split(|letter: char| !letter.is_alphanumeric() && !matches!(letter, '_' | '-' | '.' | '/'));
        let holds_tool = |name: &str| {
            known.contains(name)
                || name.split('/').any(|part| known.contains(part))
                || name.split(['.', '/']).any(|part| known.contains(part))
        };
        if self.certain_tools().next().is_none()
            && self.may_say_more
            && names.any(|name| !name.is_empty() && holds_tool(name))
        {
            self.read(parsers, known);
        }
    }

    pub fn certain_tools(&self) -> impl Iterator<Item = &str> {
        let is_certain = |statement: &&Statement| statement.names_tool || statement.what == What::CallSent;
        self.statements.iter().filter(is_certain).filter_map(|statement| statement.facts.tool.as_deref())
    }

    pub fn is_worth_keeping(&self) -> bool {
        !self.statements.is_empty() || self.is_alarm || self.may_say_more || self.update.is_some()
    }

    pub fn into_events(self, parsers: &Parsers) -> impl Iterator<Item = Event> {
        let layout = self.layout.map(|index| &parsers.layouts[index]);
        let (proxied, in_order) = layout.map_or((false, false), |layout| (layout.proxy, layout.answers_in_order));
        let ends_earlier_calls = layout.is_some_and(|layout| layout.prints_only_failures);
        let by_wording = self.hop_by_logger.or(self.statements.iter().find_map(|statement| statement.hop));
        let Record { place, hop: stated, stream, time, text, form, .. } = self.record;
        let hop = HopClues { stated, by_layout: self.hop_by_layout, named: self.hop_named, by_wording };
        let line = Arc::new(SourceLine { place, text, stream, style: self.style, hop, layout: self.layout });
        // A line with no time of its own, amid lines that have one, was written no earlier than the line above.
        let fallback = time.or(self.time_above.filter(|_| form != Form::Row).map(Stamp::vaguely));
        self.update.map(|update| *update).into_iter().chain(self.statements).map(
            move |Statement { what, basis, rule, facts, stamp, format, tool_basis, .. }| Event {
                what,
                basis,
                rule,
                tool_basis,
                facts: Facts { proxied, in_order, ends_earlier_calls, ..facts },
                stamp: stamp.or(fallback),
                format,
                line: line.clone(),
            },
        )
    }
}
