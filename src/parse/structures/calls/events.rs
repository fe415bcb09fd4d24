//! A call becomes a small line for its start and one for its end. The rules for log lines say what those prove.

use std::sync::Arc;

use serde_json::Value;

use super::call::{Call, Cited};
use crate::base::time::Stamp;
use crate::model::event::{Basis, Cause, Declaration, Event, Facts, HopClues, Named, Outcome, SourceLine, What};
use crate::model::place::Place;
use crate::parse::layouts::layout::{Forced, Ruling};
use crate::parse::rules::general;
use crate::parse::rules::signals::worded_values;
use crate::parse::statement::{Statement, hash};
use crate::parse::structures::parts::part::{End, Fields, Kind};
use crate::parse::syntax::line::Line;
use crate::parse::syntax::tool_names::Known;
use crate::parse::vocabulary::{Role, Vocabulary};

/// An event, and the object that it was read from.
pub struct Placed {
    pub order: usize,
    pub position: usize,
    pub event: Event,
}

/// `id` is one that no other call has. `stream` is its conversation's.
pub fn of_call(call: &Call, id: Option<Named>, stream: &str, vocabulary: &Vocabulary) -> Vec<Placed> {
    let part = &call.part;
    let (sent, ended) = match part.kind {
        Kind::Call => (Forced::CallSent, Forced::CallEnded),
        _ => (Forced::RequestSent, Forced::RequestEnded),
    };
    let mut lines = Vec::new();
    if let Some(cited) = &call.start {
        let mut line = line_of(call, &Fields::new(), part.started, vocabulary);
        part.arguments.iter().for_each(|arguments| line.push("arguments", Some(Role::Arguments), arguments.clone()));
        lines.push((line, Ruling { event: Some(sent), ..Ruling::default() }, cited));
    }
    if let Some((end, cited)) = call.end() {
        let cause = end.cause.or((part.is_built_in && end.failed).then_some(Cause::Unexplained));
        // A span that was cancelled ends like one that went well.
        let says_nothing =
            end.result.is_none() && !part.is_built_in && end.fields.iter().all(|(name, _)| name == "duration_ms");
        let ruling = Ruling { event: Some(ended), cause, hidden: end.is_hidden || says_nothing, ..Ruling::default() };
        lines.push((end_line(call, end, vocabulary), ruling, cited));
    }
    let mut placed: Vec<Placed> = Vec::new();
    for (line, ruling, cited) in lines {
        let earlier =
            placed.last().filter(|earlier| earlier.order == cited.order).map(|earlier| earlier.event.line.clone());
        let source = earlier.unwrap_or_else(|| source_line(call, cited, stream));
        for Statement { what, basis, rule, tool_basis, facts, .. } in
            general::read(&line, &ruling, vocabulary, &Known::default())
        {
            let mut facts = Facts { parent: part.parent.clone(), ..facts };
            facts.ids.extend(
                id.iter().cloned().chain(part.span.clone().map(|value| Named { name: "span_id".to_owned(), value })),
            );
            let (what, basis, rule) = match what {
                What::RequestEnded(_) if part.kind == Kind::UnknownRequest => {
                    (What::RequestEnded(Outcome::Unclear), Basis::Guess, "span_not_understood")
                }
                What::RequestEnded(Outcome::Unconfirmed) if facts.status.is_none() => {
                    (What::RequestEnded(Outcome::Unclear), basis, rule)
                }
                what => (what, basis, rule),
            };
            let format = hash(&("structure", part.span.is_some(), what.is_start()));
            let event = Event { what, basis, rule, tool_basis, facts, stamp: line.stamp, format, line: source.clone() };
            placed.push(Placed { order: cited.order, position: cited.origin.position, event });
        }
    }
    if let Some(first) = placed.first().filter(|_| part.is_read_only) {
        let declared = Declaration {
            read_only: Some(true),
            idempotent: None,
            parameters: vec![],
            key_parameter: None,
            ref_parameter: None,
        };
        let facts = Facts { tool: first.event.facts.tool.clone(), ..Facts::default() };
        placed.insert(
            1,
            Placed { event: Event { what: What::Declared(declared), facts, ..first.event.clone() }, ..*first },
        );
    }
    placed
}

pub fn unread(cited: &Cited) -> Placed {
    let Cited { origin, source, .. } = cited;
    let line = SourceLine {
        place: Place { line: origin.place.line + source.offset, ..origin.place },
        text: source.text.clone(),
        stream: origin.stream.clone(),
        style: u8::from(origin.is_timed_json),
        hop: HopClues { stated: origin.hop, ..HopClues::default() },
        layout: source.layout,
    };
    let event = Event {
        what: What::Unread,
        basis: Basis::Guess,
        rule: "structure_not_understood",
        tool_basis: Basis::Guess,
        facts: Facts::default(),
        stamp: None,
        format: 0,
        line: Arc::new(line),
    };
    Placed { order: cited.order, position: origin.position, event }
}

fn source_line(call: &Call, cited: &Cited, stream: &str) -> Arc<SourceLine> {
    let (mut line, first) = (Arc::unwrap_or_clone(unread(cited).event.line), &call.first().origin);
    line.stream = stream.to_owned();
    line.hop.by_layout = call.part.hop;
    // Each side of a span is a writer of its own. A history is one, whichever of its messages have times.
    line.style = match (&call.part.span, call.part.hop) {
        (None, _) if first.is_log_line || !first.is_known => u8::from(first.is_timed_json),
        (None, _) if call.part.kind == Kind::Call => 0,
        (_, hop) => hop.map_or(2, |hop| 3 + hop as u8),
    };
    Arc::new(line)
}

fn line_of(call: &Call, more: &Fields, stamp: Option<Stamp>, vocabulary: &Vocabulary) -> Line {
    let mut line = Line { stamp, is_json: true, ..Line::default() };
    call.part.tool.iter().for_each(|tool| line.push("tool", Some(Role::Tool), tool.as_str().into()));
    call.part.trace.iter().for_each(|trace| line.push("trace_id", Some(Role::Trace), trace.as_str().into()));
    for (name, value) in call.part.fields.iter().chain(more) {
        line.add_field(name, value.clone(), vocabulary, 0);
    }
    line
}

fn end_line(call: &Call, end: End, vocabulary: &Vocabulary) -> Line {
    let mut line = line_of(call, &end.fields, end.time, vocabulary);
    line.echoes = call.part.arguments.iter().flat_map(|arguments| worded_values(arguments, vocabulary)).collect();
    let End { mut result, mut error, failed, is_hidden, .. } = end;
    if failed {
        line.push("is_error", Some(Role::ErrorFlag), Value::Bool(true));
        // Under a flag the result is the error. Beside an error, text only repeats it.
        let text = result.take_if(|result| !result.is_object() || error.is_none());
        error = error.or(text);
    } else if call.part.is_built_in && !is_hidden {
        line.push("success", Some(Role::SuccessFlag), Value::Bool(true));
        result = None;
    }
    error.into_iter().for_each(|error| line.push("error", Some(Role::Error), error));
    result.into_iter().for_each(|result| line.push("result", Some(Role::Result), result));
    line
}
