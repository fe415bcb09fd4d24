//! Chooses the reader for one record, and holds what it found.

use std::sync::Arc;

use serde_json::Value;

use super::layout::{Forced, Ruling};
use super::line::{Level, Line};
use super::tool::Known;
use super::vocabulary::{Role, Sense};
use super::{Library, Statement, frame, general, row, span, transcript, value};
use crate::event::{Event, Facts, HopClues, SourceLine, What};
use crate::input::{Form, Record};
use crate::terms::Hop;
use crate::time::Stamp;

pub struct Understanding {
    record: Record,
    /// The traceback that follows it.
    trace: Option<String>,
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
}

impl Understanding {
    pub fn of(record: Record, library: &Library, known: &Known) -> Self {
        let mut understood = Self {
            stamp: record.time,
            record,
            trace: None,
            statements: vec![],
            layout: None,
            hop_by_layout: None,
            hop_named: None,
            hop_by_logger: None,
            style: 0,
            time_above: None,
            is_alarm: false,
            may_say_more: false,
        };
        understood.read(library, known);
        understood
    }

    pub fn explain(&mut self, trace: &str, library: &Library, known: &Known) {
        self.trace = Some(format!("{}\n{trace}", self.trace.take().unwrap_or_default()));
        self.read(library, known);
    }

    pub fn look_again(&mut self, library: &Library, known: &Known) {
        let mut names =
            self.record.text.split(|letter: char| !letter.is_alphanumeric() && !matches!(letter, '_' | '-'));
        if self.certain_tools().next().is_none() && self.may_say_more && names.any(|name| known.contains(name)) {
            self.read(library, known);
        }
    }

    pub fn certain_tools(&self) -> impl Iterator<Item = &str> {
        let is_certain = |statement: &&Statement| statement.tool_is_certain || statement.what == What::CallSent;
        self.statements.iter().filter(is_certain).filter_map(|statement| statement.facts.tool.as_deref())
    }

    /// The id and the parent of a span that is neither a call nor a request.
    pub fn passing_span(&self) -> Option<(String, String)> {
        let is_passing = self.record.form == Form::Span && self.statements.is_empty();
        let span = is_passing.then(|| value::read(&self.record.text).0)?;
        Some((value::scalar(&span["span_id"])?, value::scalar(&span["parent_span_id"])?))
    }

    pub fn is_worth_keeping(&self) -> bool {
        !self.statements.is_empty() || self.is_alarm || self.may_say_more
    }

    fn read(&mut self, library: &Library, known: &Known) {
        let vocabulary = &library.vocabulary;
        self.statements.clear();
        if self.record.form == Form::Span {
            self.statements = span::read(&value::read(&self.record.text).0, vocabulary);
            self.hop_by_layout = self.statements.first().and_then(|statement| statement.hop);
            self.style = self.hop_by_layout.map_or(2, |hop| 3 + hop as u8);
            self.stamp = self.statements.last().and_then(|statement| statement.stamp);
            return;
        }
        for (index, layout) in library.layouts.iter().enumerate() {
            for rule in &layout.rules {
                let lines = rule.apply(&self.record.text, vocabulary);
                if lines.is_empty() {
                    continue;
                }
                let ruling = rule.ruling();
                (self.layout, self.hop_by_layout) = (Some(index), ruling.hop.or(layout.hop));
                lines.into_iter().for_each(|line| self.read_line(line, &ruling, library, known));
                if !ruling.read_on {
                    return;
                }
            }
        }
        if self.layout.is_none() {
            self.read_line(Line::read(&self.record.text, vocabulary), &Ruling::default(), library, known);
        }
    }

    fn read_line(&mut self, mut line: Line, ruling: &Ruling, library: &Library, known: &Known) {
        let vocabulary = &library.vocabulary;
        self.stamp = line.stamp.or(self.stamp);
        if ruling.event == Some(Forced::Noise) {
            return;
        }
        if let Some(trace) = &self.trace {
            line.push("exception", Some(Role::Error), Value::from(trace.as_str()));
        }
        self.hop_named = line.texts(Role::Hop).find_map(|name| vocabulary.hop_named(&name));
        let names =
            line.all(Role::MaybeTool).filter(|field| field.name == "name").filter_map(|field| field.value.as_str());
        let logger = names.fold(line.logger.clone(), |all, name| all + " " + name);
        self.hop_by_logger = vocabulary.hop_named(&logger).filter(|&hop| hop != Hop::Supplier);
        self.style = u8::from(line.is_json && self.layout.is_none() && line.stamp.is_some());
        let as_row =
            || row::read(line.structures.first()?, &line, vocabulary).filter(|_| self.record.form == Form::Row);
        let framed = if ruling.event.is_none() { frame::read(&line, vocabulary).or_else(as_row) } else { None };
        let is_framed = framed.is_some();
        let mut statements = framed.unwrap_or_else(|| {
            let parts = if ruling.event.is_none() && line.text(Role::Tool).is_none() {
                transcript::parts(&line, vocabulary)
            } else {
                vec![]
            };
            let lines = if parts.is_empty() { std::slice::from_ref(&line) } else { &parts };
            lines.iter().flat_map(|line| general::read(line, ruling, vocabulary, known)).collect()
        });
        for statement in statements.iter_mut().filter(|_| ruling.timed_at_start) {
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
        self.is_alarm = !is_framed && (failed || line.level >= Level::Warning || senses.first_failure().is_some());
        self.may_say_more = !is_framed
            && (self.is_alarm
                || !statements.is_empty()
                || senses.any(&general::STARTS)
                || senses.any(&[Sense::Finished, Sense::Succeeded]));
        if statements.is_empty() && !is_framed && self.looks_like_a_failed_call(&line, library) {
            let facts = Facts::default();
            statements.push(Statement {
                what: What::Unread,
                facts,
                stamp: line.stamp,
                hop: None,
                voice: 0,
                tool_is_certain: false,
            });
        }
        self.statements.extend(statements);
    }

    fn looks_like_a_failed_call(&self, line: &Line, library: &Library) -> bool {
        let senses = library.vocabulary.senses(&self.record.text);
        let is_trouble =
            line.level == Level::Error || (line.level >= Level::Unstated && senses.first_failure().is_some());
        let is_chat = line.stamp.is_none() && line.level == Level::Unstated && line.fields.is_empty();
        is_trouble
            && !is_chat
            && senses.has(Sense::Call)
            && !senses.any(&[Sense::Unrelated, Sense::Startup, Sense::Retrying])
    }

    pub fn into_events(self, library: &Library) -> impl Iterator<Item = Event> {
        let layout = self.layout.map(|index| &library.layouts[index]);
        let (proxied, in_order) = layout.map_or((false, false), |layout| (layout.proxy, layout.answers_in_order));
        let by_wording = self.hop_by_logger.or(self.statements.iter().find_map(|statement| statement.hop));
        let Record { place, hop: stated, stream, time, text, form } = self.record;
        let hop = HopClues { stated, by_layout: self.hop_by_layout, named: self.hop_named, by_wording };
        let line = Arc::new(SourceLine { place, text, stream, style: self.style, hop, layout: self.layout });
        // A line with no time of its own, amid lines that have one, was written no earlier than the line above.
        let fallback = time.or(self.time_above.filter(|_| form != Form::Row).map(Stamp::vaguely));
        self.statements.into_iter().map(move |Statement { what, facts, stamp, voice, .. }| Event {
            what,
            facts: Facts { proxied, in_order, ..facts },
            stamp: stamp.or(fallback),
            voice,
            line: line.clone(),
        })
    }
}
