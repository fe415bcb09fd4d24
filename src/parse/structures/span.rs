//! A trace span: a start and an end in one record.

use serde_json::Value;

use crate::base::time::Stamp;
use crate::model::codes::Hop;
use crate::model::event::{Claim, Facts, Named, Outcome, What};
use crate::parse::facts::identifiers;
use crate::parse::facts::record;
use crate::parse::rules::answer;
use crate::parse::rules::cause;
use crate::parse::rules::wording::Wording;
use crate::parse::statement::Statement;
use crate::parse::syntax::http;
use crate::parse::syntax::line::Line;
use crate::parse::syntax::value::scalar;
use crate::parse::vocabulary::{Role, Vocabulary};

const OWN_FIELDS: [&str; 11] = [
    "name",
    "kind",
    "trace_id",
    "span_id",
    "parent_span_id",
    "start",
    "end",
    "status",
    "status_message",
    "service",
    "exception",
];

pub fn read(span: &Value, vocabulary: &Vocabulary) -> Vec<Statement> {
    let text = |name: &str| scalar(&span[name]);
    let attributes = span.as_object().into_iter().flatten().filter(|(name, _)| !OWN_FIELDS.contains(&name.as_str()));
    let line = Line::of_object(&attributes.map(|(name, value)| (name.clone(), value.clone())).collect(), vocabulary);
    let name = text("name").unwrap_or_default();
    let mut facts = identifiers::identity(&line, vocabulary);
    facts.ids.extend(text("span_id").map(|value| Named { name: "span_id".to_owned(), value }));
    (facts.parent, facts.trace) = (text("parent_span_id"), text("trace_id"));
    let after_marker = name.split(' ').skip_while(|word| !["tools/call", "execute_tool", "tool"].contains(word)).nth(1);
    let by_name = || {
        crate::parse::syntax::tool_names::in_prose(
            &name,
            vocabulary,
            &crate::parse::syntax::tool_names::Known::default(),
        )
        .filter(|tool| tool.certain)
    };
    facts.tool = line.text(Role::Tool).or(after_marker.map(str::to_owned)).or_else(|| by_name().map(|tool| tool.name));
    let is_call = facts.tool.is_some() || name.contains("tools/call");
    let exchange =
        http::in_fields(&line, vocabulary).filter(|exchange| exchange.request.method.is_some() && !exchange.incidental);
    if !is_call && exchange.is_none() {
        return vec![];
    }
    if let Some(exchange) = exchange.filter(|_| !is_call) {
        facts.request = Some(exchange.request);
        record::add_fields(
            &mut facts,
            exchange.query.into_iter().map(|field| (field.name, Some(field.value))).collect(),
            vocabulary,
        );
    }
    if line.value(Role::Arguments).is_some() {
        identifiers::add_arguments(&mut facts, &line, true, vocabulary);
    }
    let start = facts.clone();
    let outcome = outcome(span, &line, is_call, &mut facts, vocabulary);
    let hop = match (text("kind").as_deref(), is_call) {
        (Some("client"), true) => Some(Hop::Client),
        (Some("server"), true) | (Some("client"), false) => Some(Hop::Server),
        (Some("server"), false) => Some(Hop::Supplier),
        _ => None,
    };
    let statement = |claim, facts, time: &str| Statement {
        hop,
        ..Statement::new(claim, facts, text(time).and_then(|time| Stamp::parse(&time)), &"span")
    };
    let (sent, ended) = if is_call {
        (What::CallSent, outcome.map(What::CallEnded))
    } else {
        (What::RequestSent, outcome.map(What::RequestEnded))
    };
    vec![statement(Claim::exact(sent, "span"), start, "start"), statement(ended, facts, "end")]
}

/// A span's status is no verdict: a cancelled span ends with none.
fn outcome(span: &Value, line: &Line, is_call: bool, facts: &mut Facts, vocabulary: &Vocabulary) -> Claim<Outcome> {
    let tool = facts.tool.clone();
    let wording = Wording { vocabulary, tool: tool.as_deref(), echoes: &[] };
    facts.status = http::status_in_fields(line).filter(|_| !is_call);
    let told = ["status_message", "exception"].iter().map(|name| cause::text_of(&span[name], vocabulary));
    let error = cause::joined(told.chain(line.texts(Role::Error)));
    if span["status"] == "error" || facts.status.is_some_and(|code| code >= 300) || line.text(Role::Error).is_some() {
        let (mut failure, status) =
            cause::failure(cause::Shown { error: &error, remark: "", status: facts.status }, wording);
        facts.status = status;
        if is_call {
            cause::weigh_as_relayed(&mut failure, vocabulary);
        }
        return failure.claim().map(|_| Outcome::Failed(failure));
    }
    let subject = facts.tool.clone().or_else(|| facts.request.as_ref()?.endpoint()).unwrap_or_default();
    if let Some(result) = line.value(Role::Result) {
        return answer::read(result, facts, &subject, wording);
    }
    let mut loose = Facts::default();
    identifiers::add_loose_fields(&mut loose, line, vocabulary);
    record::lift_receipts(&mut loose, &subject, vocabulary);
    facts.receipts = loose
        .receipts
        .into_iter()
        .filter(|receipt| vocabulary.makes(&subject, &receipt.name.replace("id", "")) == Some(true))
        .collect();
    let outcome = match facts.status {
        Some(202) => Outcome::Pending,
        Some(_) => Outcome::Succeeded,
        None if !is_call => Outcome::Unclear,
        None if !facts.receipts.is_empty() => Outcome::Succeeded,
        None => Outcome::Unconfirmed,
    };
    Claim::exact(outcome, "span")
}
