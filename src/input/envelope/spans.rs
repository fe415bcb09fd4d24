//! A span as OTLP, Jaeger, Zipkin, Phoenix or a console exporter writes it goes in. It comes out in one spelling.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::content::{Content, Opened};
use crate::base::time::{Span, Stamp};
use crate::input::json::{Object, items, stamp_of, text_of};
use crate::input::record::Form;

const KINDS: [&str; 6] = ["unspecified", "internal", "server", "client", "producer", "consumer"];
const STATUSES: [&str; 3] = ["unset", "ok", "error"];

/// Any span that holds all that is known of it.
pub fn open(span: &Value) -> Opened {
    if span.get("operationName").is_some() {
        jaeger(span, text_of(&span["process"]["serviceName"]))
    } else if span.get("traceId").is_some() && span.get("id").is_some() {
        zipkin(span)
    } else if span.get("start_time").or(span.get("start_timestamp")).is_some() {
        python(span)
    } else {
        otlp(span, &span["resource"])
    }
}

pub fn otlp(span: &Value, resource: &Value) -> Opened {
    let field = |camel: &str, snake: &str| span.get(camel).unwrap_or(&span[snake]);
    let head = json!({
        "name": span["name"],
        "kind": variant(&span["kind"], &KINDS),
        "trace_id": id(field("traceId", "trace_id")),
        "span_id": id(field("spanId", "span_id")),
        "parent_span_id": id(field("parentSpanId", "parent_span_id")),
        "start": time(field("startTimeUnixNano", "start_time_unix_nano"), &Value::Null),
        "end": time(field("endTimeUnixNano", "end_time_unix_nano"), &Value::Null),
        "status": variant(&span["status"]["code"], &STATUSES),
        "status_message": span["status"]["message"],
    });
    finish(head, attributes(&span["attributes"]), &span["events"], service(resource))
}

/// What the Python SDK's console exporter prints, and what Phoenix gives as JSON or as a row of a table.
fn python(span: &Value) -> Opened {
    let mut flat = Object::new();
    spread("", span, &mut flat);
    let field = |names: &[&str]| names.iter().find_map(|name| flat.get(*name)).unwrap_or(&Value::Null);
    let head = json!({
        "name": field(&["name", "span_name"]),
        "kind": variant(&span["kind"], &KINDS),
        "trace_id": id(field(&["context.trace_id", "trace_id"])),
        "span_id": id(field(&["context.span_id", "span_id"])),
        "parent_span_id": id(field(&["parent_id", "parent_span_id"])),
        "start": time(field(&["start_time", "start_timestamp"]), &Value::Null),
        "end": time(field(&["end_time", "end_timestamp"]), &Value::Null),
        "status": variant(field(&["status.status_code", "status_code", "otel_status_code"]), &STATUSES),
        "status_message": field(&["status.description", "status_message", "exception_message"]),
    });
    let own =
        flat.iter().filter_map(|(name, value)| Some((name.strip_prefix("attributes.")?.to_owned(), value.clone())));
    let kind = span
        .get("span_kind")
        .filter(|kind| *kind != "UNKNOWN")
        .map(|kind| ("openinference.span.kind".to_owned(), kind.clone()));
    finish(head, own.chain(kind).collect(), &span["events"], service(&span["resource"]))
}

pub fn jaeger(span: &Value, service: String) -> Opened {
    let mut tags = attributes(&span["tags"]);
    let references = items(&span["references"]);
    let parent = references.iter().find(|it| it["refType"] == "CHILD_OF").or(references.first());
    let has_failed = tags.shift_remove("error").is_some_and(|flag| text_of(&flag) == "true");
    let status = tags.shift_remove("otel.status_code").unwrap_or_default();
    let head = json!({
        "name": span["operationName"],
        "kind": variant(&tags.shift_remove("span.kind").unwrap_or_default(), &KINDS),
        "trace_id": id(&span["traceID"]),
        "span_id": id(&span["spanID"]),
        "parent_span_id": id(parent.map_or(&span["parentSpanID"], |parent| &parent["spanID"])),
        "start": time(&span["startTime"], &Value::Null),
        "end": time(&span["startTime"], &span["duration"]),
        "status": if has_failed { "error" } else { variant(&status, &STATUSES) },
        "status_message": tags.shift_remove("otel.status_description"),
    });
    let events = items(&span["logs"]).iter().map(|log| json!({"attributes": log["fields"]})).collect();
    finish(head, tags, &events, service)
}

fn zipkin(span: &Value) -> Opened {
    let mut tags = attributes(&span["tags"]);
    let error = tags.shift_remove("error");
    let status = tags.shift_remove("otel.status_code").unwrap_or_default();
    // The two sides of one request may share an id.
    let is_shared = span["shared"] == true;
    let head = json!({
        "name": span["name"],
        "kind": variant(&span["kind"], &KINDS),
        "trace_id": id(&span["traceId"]),
        "span_id": text_of(&id(&span["id"])) + if is_shared { "-server" } else { "" },
        "parent_span_id": id(if is_shared { &span["id"] } else { &span["parentId"] }),
        "start": time(&span["timestamp"], &Value::Null),
        "end": span.get("duration").and_then(|took| time(&span["timestamp"], took)),
        "status": if error.is_some() { "error" } else { variant(&status, &STATUSES) },
        "status_message": error.filter(|error| error != "true"),
    });
    finish(head, tags, &Value::Null, text_of(&span["localEndpoint"]["serviceName"]))
}

fn finish(mut head: Value, mut attributes: Object, events: &Value, stream: String) -> Opened {
    let time = stamp_of(&head["start"]);
    head["service"] = stream.as_str().into();
    head["exception"] = items(events).iter().filter_map(exception).collect::<Vec<_>>().join("\n").into();
    attributes.retain(|_, value| is_stated(value));
    head["attributes"] = attributes.into();
    // Some conventions put a call's content in events. The last of each name is kept.
    for event in items(events) {
        if let Some(name) = event["name"].as_str().filter(|name| *name != "exception") {
            head["events"][name] = self::attributes(&event["attributes"]).into();
        }
    }
    head.as_object_mut().into_iter().for_each(|head| head.retain(|_, value| is_stated(value)));
    Opened { stream, time, content: Content::Record(Form::Span, head.to_string()) }
}

/// The type and the message, then the stack trace, which names the causes.
fn exception(event: &Value) -> Option<String> {
    let fields = Value::Object(attributes(&event["attributes"]));
    let [kind, message, trace] =
        ["type", "message", "stacktrace"].map(|part| text_of(&fields[format!("exception.{part}")]));
    Some(format!("{kind}: {message}\n{trace}").trim_matches([':', ' ', '\n']).to_owned())
        .filter(|told| !told.is_empty())
}

fn spread(name: &str, value: &Value, flat: &mut Object) {
    match value {
        Value::Object(members) => {
            members
                .iter()
                .for_each(|(key, inner)| spread(format!("{name}.{key}").trim_start_matches('.'), inner, flat));
        }
        _ => drop(flat.insert(name.to_owned(), value.clone())),
    }
}

pub fn is_stated(value: &Value) -> bool {
    !value.is_null() && value != ""
}

pub fn service(resource: &Value) -> String {
    attributes(&resource["attributes"]).get("service.name").map(text_of).unwrap_or_default()
}

pub fn attributes(list: &Value) -> Object {
    let pairs = || items(list).iter().map(|pair| (text_of(&pair["key"]), any_value(&pair["value"]))).collect();
    list.as_object().cloned().unwrap_or_else(pairs)
}

pub fn any_value(value: &Value) -> Value {
    match value.as_object().and_then(|tagged| tagged.iter().find(|(_, inner)| !inner.is_null())) {
        Some((tag, inner)) => match tag.as_str() {
            "intValue" | "int_value" => text_of(inner).parse::<i64>().map_or_else(|_| inner.clone(), Value::from),
            "arrayValue" | "array_value" => items(&inner["values"]).iter().map(any_value).collect(),
            "kvlistValue" | "kvlist_value" => Value::Object(attributes(&inner["values"])),
            _ => inner.clone(),
        },
        None if value.is_object() => Value::Null,
        None => value.clone(),
    }
}

/// An enum by its number, or by a name such as `SPAN_KIND_SERVER` or `SpanKind.SERVER`.
fn variant(value: &Value, names: &[&'static str]) -> &'static str {
    let spelled = text_of(value).to_lowercase();
    let by_number = spelled.parse::<usize>().ok().and_then(|number| names.get(number));
    by_number.or_else(|| names.iter().find(|name| spelled.ends_with(*name))).unwrap_or(&names[0])
}

/// In hex, as logs give it. Protobuf's own JSON has base64, in which 8 or 16 bytes always end in `=`.
pub fn id(value: &Value) -> Value {
    let text = text_of(value);
    let hex = match BASE64_STANDARD.decode(&text).ok().filter(|_| text.ends_with('=')) {
        Some(bytes) => bytes.iter().map(|byte| format!("{byte:02x}")).collect(),
        None => text.to_lowercase().trim_start_matches("0x").to_owned(),
    };
    if hex.bytes().all(|digit| digit == b'0') { Value::Null } else { hex.into() }
}

/// `micros` after `value`. To the microsecond, since a parent and its child often start within one millisecond.
fn time(value: &Value, micros: &Value) -> Option<String> {
    let stamp = stamp_of(value)?;
    let later = Span(micros.as_i64().unwrap_or(0).clamp(0, 365 * Span::DAY.0));
    let moment = Stamp { offset: stamp.offset.or(Some(Span::ZERO)), ..stamp }.absolute()? + later;
    Some(format!("{}{:03}Z", moment.date_and_time(), moment.0.rem_euclid(1000)))
}
