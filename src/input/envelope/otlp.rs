//! OpenTelemetry's spans and log records, flattened.

use serde_json::{Value, json};

use super::content::{Content, Opened};
use super::document;
use crate::base::time::Stamp;
use crate::input::json::{Object, items, stamp_of, text_of};
use crate::input::record::Form;

const KINDS: [&str; 6] = ["unspecified", "internal", "server", "client", "producer", "consumer"];
const STATUSES: [&str; 3] = ["unset", "ok", "error"];

pub fn span(span: &Value, resource: &Value) -> Opened {
    let head = json!({
        "name": span["name"],
        "kind": variant(&span["kind"], &KINDS),
        "trace_id": id(&span["traceId"]),
        "span_id": id(&span["spanId"]),
        "parent_span_id": id(&span["parentSpanId"]),
        "start": time(&span["startTimeUnixNano"]),
        "end": time(&span["endTimeUnixNano"]),
        "status": variant(&span["status"]["code"], &STATUSES),
        "status_message": span["status"]["message"],
    });
    flatten(head, span, resource)
}

/// What the Python SDK's console exporter prints.
pub fn console_span(span: &Value) -> Opened {
    let head = json!({
        "name": span["name"],
        "kind": variant(&span["kind"], &KINDS),
        "trace_id": id(&span["context"]["trace_id"]),
        "span_id": id(&span["context"]["span_id"]),
        "parent_span_id": id(&span["parent_id"]),
        "start": time(&span["start_time"]),
        "end": time(&span["end_time"]),
        "status": variant(&span["status"]["status_code"], &STATUSES),
        "status_message": span["status"]["description"],
    });
    flatten(head, span, &span["resource"])
}

pub fn log_record(record: &Value, resource: &Value) -> Opened {
    let mut fields = attributes(&record["attributes"]);
    fields.retain(|name, _| {
        !["log.file.", "log.iostream", "logtag", "code."].iter().any(|added| name.starts_with(added))
    });
    let named = [
        ("level", record["severityText"].clone()),
        ("event", record["eventName"].clone()),
        ("trace_id", id(&record["traceId"])),
        ("span_id", id(&record["spanId"])),
    ];
    fields
        .extend(named.into_iter().filter(|(_, value)| is_stated(value)).map(|(name, value)| (name.to_owned(), value)));
    Opened {
        stream: service(resource),
        time: stamp_of(&record["timeUnixNano"]).or_else(|| stamp_of(&record["observedTimeUnixNano"])),
        content: document::with_fields(text_of(&any_value(&record["body"])), fields),
    }
}

fn flatten(mut flat: Value, span: &Value, resource: &Value) -> Opened {
    let stream = service(resource);
    let time = stamp_of(&flat["start"]);
    flat["service"] = stream.as_str().into();
    flat["exception"] = items(&span["events"]).iter().filter_map(exception).collect::<Vec<_>>().join("\n").into();
    if let Some(object) = flat.as_object_mut() {
        object.retain(|_, value| is_stated(value));
        for (name, value) in attributes(&span["attributes"]) {
            object.entry(name).or_insert(value);
        }
    }
    Opened { stream, time, content: Content::Record(Form::Span, flat.to_string()) }
}

/// The type and the message, then the stack trace, which names the causes.
fn exception(event: &Value) -> Option<String> {
    let fields = Value::Object(attributes(&event["attributes"]));
    let [kind, message, trace] =
        ["type", "message", "stacktrace"].map(|part| text_of(&fields[format!("exception.{part}")]));
    (event["name"] == "exception")
        .then(|| format!("{kind}: {message}\n{trace}").trim_matches([':', ' ', '\n']).to_owned())
}

fn is_stated(value: &Value) -> bool {
    !value.is_null() && value != ""
}

fn service(resource: &Value) -> String {
    attributes(&resource["attributes"]).get("service.name").map(text_of).unwrap_or_default()
}

fn attributes(list: &Value) -> Object {
    let pairs = || items(list).iter().map(|pair| (text_of(&pair["key"]), any_value(&pair["value"]))).collect();
    list.as_object().cloned().unwrap_or_else(pairs)
}

fn any_value(value: &Value) -> Value {
    match value.as_object().and_then(|tagged| tagged.iter().next()) {
        Some((tag, inner)) => match tag.as_str() {
            "intValue" => text_of(inner).parse::<i64>().map_or_else(|_| inner.clone(), Value::from),
            "arrayValue" => items(&inner["values"]).iter().map(any_value).collect(),
            "kvlistValue" => Value::Object(attributes(&inner["values"])),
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

fn id(value: &Value) -> Value {
    let hex = text_of(value).to_lowercase().trim_start_matches("0x").to_owned();
    if hex.bytes().all(|digit| digit == b'0') { Value::Null } else { hex.into() }
}

/// To the microsecond, since a parent and its child often start within one millisecond.
fn time(value: &Value) -> Option<String> {
    let moment = stamp_of(value).and_then(Stamp::absolute)?;
    Some(format!("{}{:03}Z", moment.date_and_time(), moment.0.rem_euclid(1000)))
}
