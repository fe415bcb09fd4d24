//! A trace span, as input flattens it, becomes a call, a request, or a link between them.

use serde_json::{Map, Value};

use super::part::{Fields, Kind, Part, fields};
use crate::base::text::each_word;
use crate::model::codes::Hop;
use crate::parse::layouts::layout::{Forced, Ruling};
use crate::parse::syntax::http;
use crate::parse::syntax::line::Line;
use crate::parse::syntax::value::{opens_structure, scalar};
use crate::parse::vocabulary::{NamePart, Role, Vocabulary};

/// In a span's name, the tool follows one of these.
const BEFORE_TOOL: [&str; 4] = ["tools/call", "execute_tool", "tool", "tool:"];
/// The attributes in which each convention gives the kind of a span.
const KINDS: [&str; 6] = [
    "openinference.span.kind",
    "gen_ai.operation.name",
    "traceloop.span.kind",
    "langfuse.observation.type",
    "langsmith.span.kind",
    "mlflow.spanType",
];
const OPERATIONS: [&str; 7] = [
    "db.operation.name",
    "db.operation",
    "db.query.text",
    "db.statement",
    "sql.query",
    "rpc.method",
    "messaging.operation",
];
const READS: [&str; 8] = ["select", "show", "ping", "connect", "begin", "rollback", "receive", "process"];

/// What a rule maps comes before what the span's own fields say.
pub fn read(span: &Value, ruled: Option<(Fields, Ruling)>, vocabulary: &Vocabulary) -> Part {
    let (mut found, ruling) = ruled.unwrap_or_default();
    let attributes = span["attributes"].as_object().cloned().unwrap_or_default();
    let line = Line::of_object(&span["attributes"], vocabulary);
    let name = span["name"].as_str().unwrap_or_default();
    let said_kind = KINDS.iter().find_map(|kind| attributes.get(*kind)?.as_str()).map(|kind| kind.trim_matches('"'));
    let is_tool = said_kind.map(|kind| ["tool", "execute_tool"].contains(&kind.to_ascii_lowercase().as_str()));
    let is_tool = ruling.event.map(|event| matches!(event, Forced::CallSent | Forced::CallEnded)).or(is_tool);
    let after_marker = name.split(' ').skip_while(|word| !BEFORE_TOOL.contains(word)).nth(1);
    let tool = line.text(Role::Tool).or(after_marker.map(str::to_owned));
    let tool = tool.or_else(|| (is_tool == Some(true)).then(|| name.trim_end_matches(".tool").to_owned()));
    let is_call = is_tool.unwrap_or(tool.is_some()) || name.contains("tools/call");
    let exchange = http::in_fields(&line, vocabulary).filter(|exchange| exchange.request.method.is_some());
    let kind = match exchange {
        _ if matches!(ruling.event, Some(Forced::Noise | Forced::OtherRpcSent)) => Kind::Other,
        _ if matches!(ruling.event, Some(Forced::RequestSent | Forced::RequestEnded)) => Kind::Request,
        _ if is_call => Kind::Call,
        Some(exchange) if exchange.incidental => Kind::Other,
        Some(_) => Kind::Request,
        None if is_tool.is_none() && may_write(span, &attributes, vocabulary) => Kind::UnknownRequest,
        None => Kind::Other,
    };
    let own = [
        ("span_id", "span_id"),
        ("parent_span_id", "parent_span_id"),
        ("trace_id", "trace_id"),
        ("start_time", "start"),
        ("time", "end"),
    ];
    found.extend(fields(own.map(|(field, member)| (field, span[member].clone()))));
    found.extend(fields([("tool", tool.filter(|_| is_call).into())]));
    let told = [&span["status_message"], &span["exception"]].into_iter().filter_map(scalar);
    let errors: Vec<String> = told.chain(line.texts(Role::Error)).collect();
    // A status of OK says only that the function returned.
    found.extend(fields([("is_error", (span["status"] == "error").into()), ("error", errors.into())]));
    match kind {
        Kind::Call => found.extend(from_attributes(&line, kind, vocabulary)),
        Kind::Request => {
            found.extend(from_attributes(&line, kind, vocabulary));
            found.extend(fields([("result", body_in_events(span).into())]));
        }
        Kind::UnknownRequest => found.extend(fields([("url", format!("/{}", name.replace(' ', "_")).into())])),
        Kind::Other => {}
    }
    let hop = match (span["kind"].as_str(), is_call) {
        (Some("client"), true) => Some(Hop::Client),
        (Some("server"), false) => Some(Hop::Supplier),
        (Some("server"), true) | (_, false) => Some(Hop::Server),
        _ => None,
    };
    let event = if span["end"].is_null() && !span["start"].is_null() { Forced::CallSent } else { Forced::CallEnded };
    Part { kind, ..Part::of(found, &Ruling { event: Some(event), hop: ruling.hop.or(hop), ..ruling }, vocabulary) }
}

/// The attributes that say which call it is and how it ended. The others describe the tracer.
fn from_attributes(line: &Line, kind: Kind, vocabulary: &Vocabulary) -> Fields {
    let subject = line.text(Role::Tool).or_else(|| http::in_fields(line, vocabulary)?.request.endpoint());
    let names_the_record = |name: &str| {
        let noun = name.strip_suffix("id").map(|noun| noun.trim_end_matches(['.', '_']));
        subject.as_ref().zip(noun).is_some_and(|(subject, noun)| vocabulary.makes(subject, noun) == Some(true))
    };
    let mut found = Fields::new();
    for field in &line.fields {
        let last = field.name.rsplit('.').next().unwrap_or_default();
        let name = match field.role {
            // OpenInference gives the tool's schema under this name.
            Some(Role::Arguments) if field.name != "tool.parameters" => "arguments",
            Some(Role::Result) => "result",
            Some(Role::CallId) if field.name.contains("tool") => "call_id",
            Some(Role::CallId) if field.name.contains("request") || field.name.contains("corr") => "request_id",
            Some(Role::RpcId) => "rpc_id",
            Some(Role::Connection) => "connection",
            Some(Role::ErrorFlag) => "is_error",
            Some(Role::Status) if kind == Kind::Request => "status",
            Some(Role::Method) if kind == Kind::Request => "method",
            Some(Role::Url) if kind == Kind::Request => "url",
            Some(Role::OurRef | Role::Key | Role::Attempt | Role::Retries | Role::RetryAfter | Role::Replayed) => last,
            Some(Role::Receipt) => "receipt",
            None if names_the_record(&field.name) && !field.name.starts_with("gen_ai.") => "receipt",
            _ => continue,
        };
        found.push((name.to_owned(), field.value.clone()));
    }
    found
}

/// No convention names a place for an answer's body, so a team records it in an event.
fn body_in_events(span: &Value) -> Option<Value> {
    let events = span["events"].as_object().into_iter().flatten().filter(|(name, _)| !name.contains("request"));
    let attributes = events.filter_map(|(_, event)| event.as_object()).flatten();
    attributes.map(|(_, value)| value).rfind(|value| value.as_str().is_some_and(opens_structure)).cloned()
}

/// A call to a database, a queue or another service that is not plainly a read.
fn may_write(span: &Value, attributes: &Map<String, Value>, vocabulary: &Vocabulary) -> bool {
    let has = |groups: &[&str]| attributes.keys().any(|name| groups.iter().any(|group| name.starts_with(group)));
    let goes_out =
        span["kind"] == "client" || span["kind"] == "producer" || has(&["db.system", "rpc.system", "messaging.system"]);
    let operation = OPERATIONS.iter().find_map(|name| attributes.get(*name)?.as_str()).or(span["name"].as_str());
    let verb = operation.and_then(|operation| each_word(operation.rsplit('/').next()?).next());
    let reads = verb.is_some_and(|verb| READS.contains(&&*verb) || vocabulary.is(&verb, NamePart::ReadVerb));
    goes_out && !reads && !has(&["mcp.", "gen_ai.", "llm."]) && span["kind"] != "server" && span["kind"] != "consumer"
}

/// Attributes such as `llm.input_messages.0.message.role`, as the lists that they spell.
pub fn with_lists(attributes: &Value) -> Value {
    let mut nested = Value::Object(Map::new());
    for (name, value) in attributes.as_object().into_iter().flatten() {
        let Some(at) = name
            .match_indices('.')
            .map(|(at, _)| at)
            .find(|at| name[at + 1..].starts_with(|c: char| c.is_ascii_digit()))
        else {
            nested[name] = value.clone();
            continue;
        };
        let mut slot = &mut nested[&name[..at]];
        // These two only repeat the name of the list.
        for step in name[at + 1..].split('.').filter(|step| !["message", "tool_call"].contains(step)).take(8) {
            if !slot.is_object() {
                *slot = Value::Object(Map::new());
            }
            slot = &mut slot[step];
        }
        *slot = value.clone();
    }
    numbered_as_lists(nested)
}

fn numbered_as_lists(value: Value) -> Value {
    let Value::Object(members) = value else { return value };
    let mut members: Vec<_> = members.into_iter().map(|(name, inner)| (name, numbered_as_lists(inner))).collect();
    if members.is_empty() || members.iter().any(|(name, _)| name.parse::<u32>().is_err()) {
        return members.into_iter().collect();
    }
    members.sort_by_key(|(name, _)| name.parse::<u32>().ok());
    members.into_iter().map(|(_, item)| item).collect()
}
