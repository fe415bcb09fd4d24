//! Chooses the reader for one record, and holds what it found.

use std::sync::Arc;

use serde_json::Value;

use crate::base::time::{Span, Stamp};
use crate::input::{Form, Record};
use crate::model::codes::Hop;
use crate::model::event::{Basis, Claim, Event, Facts, HopClues, Outcome, SourceLine, What};
use crate::model::place::{FileId, Place};
use crate::parse::facts::identifiers;
use crate::parse::facts::{speaker, tool};
use crate::parse::layouts::layout::{Forced, Ruling};
use crate::parse::layouts::parsers::Parsers;
use crate::parse::rules::signals::is_worded;
use crate::parse::rules::{answer, general, undoing};
use crate::parse::statement::Statement;
use crate::parse::structures::frame;
use crate::parse::structures::parts::find;
use crate::parse::structures::parts::found::Found;
use crate::parse::structures::row;
use crate::parse::structures::webhook;
use crate::parse::syntax::dump::{self, Detail};
use crate::parse::syntax::line::{Field, Line};
use crate::parse::syntax::severity::Severity;
use crate::parse::syntax::tool_names::Known;
use crate::parse::vocabulary::{Role, Sense};

/// An HTTP client's log has up to so many lines of headers between an answer's status and its body.
const DETAIL_REACH: u64 = 32;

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
    /// What it may add to a request or an answer above it.
    pub detail: Option<Box<Detail>>,
    statements: Vec<Statement>,
    layout: Option<usize>,
    hop_by_layout: Option<Hop>,
    hop_named: Option<Hop>,
    hop_by_logger: Option<Hop>,
    style: u8,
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
    /// What its neighbours show it to be.
    forced: Option<Forced>,
    /// On a start, the arguments that hold words. On any other line, those of its call.
    pub echoes: Vec<String>,
    /// The ids on a line that says something which no rule accounts for.
    pub unexplained_ids: Vec<String>,
    /// The label under which it quotes the model or the user, unless that names a program.
    pub speaker: Option<String>,
    /// The ids of the records that it may take back.
    pub undone_ids: Vec<String>,
    /// What it holds of a history or a trace, until the collector of calls takes it.
    pub structure: Option<Box<Found>>,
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
            detail: None,
            statements: vec![],
            layout: None,
            hop_by_layout: None,
            hop_named: None,
            hop_by_logger: None,
            style: 0,
            time_above: None,
            is_alarm: false,
            may_say_more: false,
            candidate: None,
            has_named_arguments: false,
            forced: None,
            echoes: vec![],
            unexplained_ids: vec![],
            speaker: None,
            undone_ids: vec![],
        };
        if !parsed.is_known_structure() {
            parsed.read(parsers, known);
        }
        parsed
    }

    pub fn explain(&mut self, trace: &str, parsers: &Parsers, known: &Known) {
        self.trace = Some(format!("{}\n{trace}", self.trace.take().unwrap_or_default()));
        self.read(parsers, known);
    }

    pub fn statements(&self) -> &[Statement] {
        &self.statements
    }

    pub fn record(&self) -> &Record {
        &self.record
    }

    fn is_known_structure(&self) -> bool {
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

    /// A write was answered with a success, and the line does not give the receipt.
    pub fn lacks_receipt(&self) -> bool {
        let lacks = |Statement { what, facts, .. }: &Statement| {
            *what == What::RequestEnded(Outcome::Succeeded)
                && facts.writes() != Some(false)
                && facts.body.is_none()
                && facts.receipts.iter().all(|receipt| !receipt.name.ends_with("id"))
        };
        self.statements.iter().any(lacks)
    }

    /// Takes a later line for the headers or the body of its request or its answer. Returns whether it did.
    pub fn take_detail(&mut self, later: &Self, parsers: &Parsers, known: &Known) -> bool {
        let is_near = self.is_above(later, DETAIL_REACH) && self.stream() == later.stream();
        let Some((statement, detail)) = self.statements.first().zip(later.detail.as_deref()).filter(|_| is_near) else {
            return false;
        };
        let is_an_answer = matches!(statement.what, What::RequestEnded(_)) && statement.facts.status.is_some();
        let has_body = statement.facts.body.is_some() || self.details.iter().any(|it| it.role == Some(Role::Result));
        // In a log of JSON lines, an object with no time is an entry all the same.
        let is_an_entry = later.stamp.is_none() && later.text().starts_with('{') && self.text().starts_with('{');
        let is_anothers =
            |it: &Statement| it.facts.ids_differ(&statement.facts) || it.facts.tools_differ(&statement.facts);
        match detail {
            _ if later.statements.iter().any(is_anothers) => return false,
            Detail::Arguments(arguments) if self.lacks_arguments() && self.is_just_above(later) => {
                let (name, role) = ("arguments".to_owned(), Some(Role::Arguments));
                self.details.push(Field { name, role, value: arguments.clone() });
            }
            Detail::Body(body) if is_an_answer && !has_body && !is_an_entry => {
                self.details.push(Field { name: "body".to_owned(), role: Some(Role::Result), value: body.clone() });
            }
            Detail::Headers(headers) if is_an_answer || statement.what == What::RequestSent => {
                self.details.extend_from_slice(headers);
            }
            _ => return false,
        }
        self.read(parsers, known);
        true
    }

    fn lacks_arguments(&self) -> bool {
        let is_a_start = |it: &Statement| matches!(it.what, What::CallSent | What::RequestSent);
        matches!(&self.statements[..], [only] if is_a_start(only) && !only.facts.states_intent())
    }

    /// It starts a call, and a later line gave the arguments.
    pub fn has_later_arguments(&self) -> bool {
        self.details.iter().any(|detail| detail.role == Some(Role::Arguments))
            && self.statements.iter().any(|statement| statement.what == What::CallSent)
    }

    /// It may be a header or a body that speaks against the success of an answer above it.
    pub fn has_objecting_detail(&self, parsers: &Parsers) -> bool {
        match self.detail.as_deref() {
            Some(Detail::Headers(headers)) => headers.iter().any(|header| header.role == Some(Role::Error)),
            Some(Detail::Body(body)) => answer::objects(body, &parsers.vocabulary),
            Some(Detail::Arguments(_)) | None => false,
        }
    }

    pub fn read_as_record(&mut self, parsers: &Parsers, known: &Known) {
        if self.statements.is_empty() && self.is_general() {
            self.statements.extend(general::as_record(
                &Line::read(&self.record.text, &parsers.vocabulary),
                &parsers.vocabulary,
                known,
            ));
            self.may_say_more &= self.statements.is_empty();
        }
    }

    /// A broken row of an export may be the very record that a write made, so it is kept.
    pub fn follow_export(&mut self, export: &mut Option<(FileId, String)>) {
        let is_within =
            export.as_ref().is_some_and(|(file, stream)| (*file, &**stream) == (self.file(), self.stream()));
        match self.statements.first() {
            Some(row) if row.facts.exported && !is_within => *export = Some((self.file(), self.stream().to_owned())),
            None if is_within => self.statements.push(row::broken(&self.record.text)),
            _ => {}
        }
    }

    /// The record that it tells of, if the `next` line rolls a transaction back.
    pub fn rolled_back_by(&self, next: &Self) -> Option<String> {
        let made = self.statements.iter().find(|statement| matches!(statement.what, What::Recorded(_)))?;
        let is_undone = self.is_just_above(next) && !made.facts.exported && undoing::rolls_back(next.text());
        made.facts.receipt().filter(|_| is_undone).map(str::to_owned)
    }

    pub fn drop_successes(&mut self) {
        self.statements.retain(|statement| !statement.what.outcome().is_some_and(Outcome::succeeded));
    }

    pub fn is_just_above(&self, next: &Self) -> bool {
        self.is_above(next, 2)
    }

    fn is_above(&self, next: &Self, lines: u64) -> bool {
        let (mine, theirs) = (self.record.place, next.record.place);
        mine.file == theirs.file && theirs.line.saturating_sub(mine.line) <= lines
    }

    pub fn text(&self) -> &str {
        &self.record.text
    }

    /// Reads it again, knowing that it may repeat these arguments.
    pub fn read_with_echoes(&mut self, echoes: Vec<String>, parsers: &Parsers, known: &Known) {
        self.echoes = echoes;
        self.read(parsers, known);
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
        !self.statements.is_empty() || self.is_alarm || self.may_say_more
    }

    fn read(&mut self, parsers: &Parsers, known: &Known) {
        let vocabulary = &parsers.vocabulary;
        self.statements.clear();
        for (index, rule) in parsers.rules_for(&self.record.text) {
            let lines = rule.apply(&self.record.text, vocabulary);
            if lines.is_empty() {
                continue;
            }
            let ruling = rule.ruling();
            (self.layout, self.hop_by_layout) = (Some(index), ruling.hop.or(parsers.layouts[index].hop));
            lines.into_iter().for_each(|line| self.read_line(line, &ruling, parsers, known));
            if !ruling.read_on {
                return;
            }
        }
        if self.layout.is_none() {
            let ruling = Ruling { event: self.forced, ..Ruling::default() };
            let unquoted = dump::unquoted(&self.record.text);
            let mut line = Line::read(unquoted.as_deref().unwrap_or(&self.record.text), vocabulary);
            if self.record.form == Form::Entry {
                line.name_leading_fields();
                self.detail = dump::detail(&self.record.text, &line, vocabulary).map(Box::new);
            }
            let says_body = self.detail.is_some() && line.prose.to_ascii_lowercase().contains("body");
            self.read_line(line, &ruling, parsers, known);
            // A line that names a call or a request is no part of another, unless it says so.
            let stands_alone = |it: &Statement| {
                it.facts.tool.is_some()
                    || it.facts.request.is_some()
                    || it.facts.rpc_id.is_some()
                    || !it.facts.ids.is_empty() && matches!(it.what, What::CallEnded(_))
            };
            self.detail = self.detail.take().filter(|_| says_body || !self.statements.iter().any(stands_alone));
        }
    }

    fn read_line(&mut self, mut line: Line, ruling: &Ruling, parsers: &Parsers, known: &Known) {
        let vocabulary = &parsers.vocabulary;
        let is_timed_at_start = ruling.timed_at_start || line.stamp.is_none() && line.started.is_some();
        // A rule's line may give both ends of a try, and no duration.
        let ends = line.started.zip(line.stamp).filter(|_| self.layout.is_some() && !is_timed_at_start);
        let lasted = ends.and_then(|(start, end)| Some(end.absolute()? - start.absolute()?));
        line.stamp = line.stamp.or(line.started);
        self.stamp = line.stamp.or(self.stamp);
        if ruling.event == Some(Forced::Noise) {
            return;
        }
        line.echoes.clone_from(&self.echoes);
        if let Some(trace) = &self.trace {
            line.push("exception", Some(Role::Error), Value::from(trace.as_str()));
        }
        line.fields.extend_from_slice(&self.details);
        self.hop_named = line.texts(Role::Hop).find_map(|name| vocabulary.hop_named(&name));
        let names =
            line.all(Role::MaybeTool).filter(|field| field.name == "name").filter_map(|field| field.value.as_str());
        let logger = names.fold(line.logger.clone(), |all, name| all + " " + name);
        self.hop_by_logger = vocabulary.hop_named(&logger).filter(|&hop| hop != Hop::Supplier);
        self.style = u8::from(line.is_json && self.layout.is_none() && line.stamp.is_some());
        let item = line.structures.first().filter(|_| self.record.form == Form::Row);
        let as_row = || row::read(item?, &line, vocabulary);
        let framed = if ruling.event.is_none() {
            frame::read(&line, vocabulary).or_else(as_row).or_else(|| webhook::read(&line, vocabulary))
        } else {
            None
        };
        let is_framed = framed.is_some();
        let mut statements = framed.unwrap_or_else(|| general::read(&line, ruling, vocabulary, known));
        if !is_framed && item.is_some_and(|item| row::is_the_agents(item, vocabulary)) {
            statements.retain(|statement| !matches!(statement.what, What::Recorded(_)));
        }
        for statement in statements.iter_mut().filter(|statement| statement.what.outcome().is_some()) {
            statement.facts.duration = statement.facts.duration.or(lasted.filter(|lasted| *lasted >= Span::ZERO));
        }
        for statement in statements.iter_mut().filter(|statement| is_timed_at_start && !statement.what.is_start()) {
            let later = |stamp: Stamp| Stamp {
                since_midnight: stamp.since_midnight + statement.facts.duration.unwrap_or_default(),
                ..stamp
            };
            statement.stamp = statement.stamp.map(later);
        }
        let senses = vocabulary.senses(&line.prose);
        let failed = statements
            .iter()
            .any(|statement| statement.what.outcome().is_some_and(|outcome| outcome.cause().is_some()));
        if statements.iter().any(|statement| statement.what == What::CallSent) {
            let arguments =
                statements.iter().flat_map(|statement| &statement.facts.arguments).map(|field| field.value.clone());
            self.echoes = arguments.chain(line.texts(Role::Error)).filter(|text| is_worded(text, vocabulary)).collect();
        }
        let is_a_step = |it: &Statement| {
            it.what == What::CallEnded(Outcome::Unconfirmed) && it.basis == Basis::Stated && it.facts.tool.is_none()
        };
        let says_nothing = !is_framed && statements.iter().all(|it| it.what == What::CallMentioned || is_a_step(it));
        self.unexplained_ids = if says_nothing { general::unexplained_ids(&line, vocabulary, known) } else { vec![] };
        self.speaker = (!is_framed && self.layout.is_none()).then(|| speaker::find(&line, vocabulary)).flatten();
        self.undone_ids = undoing::ids(&self.record.text, &line, &statements, vocabulary);
        self.has_named_arguments = line.value(Role::Arguments).is_some();
        let names_a_tool = statements.iter().any(|statement| statement.facts.tool.is_some());
        self.candidate = (!is_framed && !names_a_tool && self.layout.is_none())
            .then(|| tool::candidate(&line, vocabulary))
            .flatten()
            .map(|name| {
                let facts = identifiers::identity(&line, vocabulary);
                let has_request = statements.iter().any(|statement| statement.facts.request.is_some());
                let is_at_work = has_request
                    || (senses.any(&Sense::STARTS) && !(line.fields.is_empty() && line.tags.is_empty()))
                    || (failed && senses.any(&[Sense::TimedOut, Sense::Unanswered]) && line.prose.starts_with(&name));
                PossibleTool {
                    name,
                    ids: facts.ids.iter().map(|id| id.value.clone()).collect(),
                    links: facts.reference().into_iter().chain(facts.key.value()).map(str::to_owned).collect(),
                    is_at_work,
                }
            });
        self.is_alarm = !is_framed && (failed || line.level >= Severity::Warning || senses.first_failure().is_some());
        self.may_say_more = !is_framed
            && (self.is_alarm
                || !statements.is_empty()
                || self.candidate.is_some()
                || line.value(Role::Status).is_some()
                || senses.any(&Sense::STARTS)
                || senses.any(&[Sense::Finished, Sense::Succeeded]));
        if statements.is_empty() && !is_framed && self.looks_like_a_failed_call(&line, parsers) {
            statements.push(Statement::new(
                Claim::guess(What::Unread, "failure_words"),
                Facts::default(),
                line.stamp,
                &(),
            ));
        }
        // Most lines make one statement, and a list that grows by itself makes room for four.
        self.statements.reserve_exact(statements.len());
        self.statements.extend(statements);
    }

    fn looks_like_a_failed_call(&self, line: &Line, parsers: &Parsers) -> bool {
        let is_chat = line.stamp.is_none() && line.level == Severity::Unstated && line.fields.is_empty();
        if line.level < Severity::Unstated || is_chat {
            return false;
        }
        // A field's name, such as `idempotency_key`, is no failure word.
        let said = line
            .fields
            .iter()
            .filter(|field| field.role != Some(Role::Arguments))
            .filter_map(|field| field.value.as_str())
            .fold(line.prose.clone(), |all, value| all + " " + value);
        let is_trouble = line.level == Severity::Error || parsers.vocabulary.senses(&said).first_failure().is_some();
        is_trouble && {
            let senses = parsers.vocabulary.senses(&self.record.text);
            senses.has(Sense::Call) && !senses.any(&[Sense::Unrelated, Sense::Startup, Sense::Retrying])
        }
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
        self.statements.into_iter().map(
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
