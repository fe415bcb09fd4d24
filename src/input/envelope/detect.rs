//! Tells which envelope a JSON object is, if any.

use serde_json::Value;

use super::stores;
use crate::input::json;

/// Every envelope has one of these keys, so other objects need not be built.
const MARKS: [&str; 23] = [
    "attributes",
    "record",
    "log",
    "MESSAGE",
    "line",
    "Line",
    "_source",
    "_index",
    "logName",
    "insertId",
    "textPayload",
    "jsonPayload",
    "logStreamName",
    "ingestionTime",
    "@message",
    "_raw",
    "_id",
    "TimeGenerated",
    "preview",
    "parent_id",
    "localEndpoint",
    "operationName",
    "startTimeUnixNano",
];
/// Keys that a shipper adds around a line, and a program does not write.
const SHIPPER_MARKS: [&str; 3] = ["kubernetes", "source_type", "ecs"];

/// All that `logcli -o jsonl` and Grafana's download put beside a line.
const LOKI_KEYS: [&str; 8] = ["line", "timestamp", "labels", "fields", "date", "time", "tsns", "id"];

#[derive(Clone, Copy)]
pub enum Envelope {
    Journal,
    Google,
    SearchHit,
    SplunkResult,
    Span,
    Docker,
    Loki,
    Datadog,
    Loguru,
    /// A message among a store's or a shipper's fields.
    Document,
}

impl Envelope {
    pub fn of_text(text: &str) -> Option<(Self, Value)> {
        let marked = json::keys(text)?.iter().any(|key| MARKS.contains(key) || SHIPPER_MARKS.contains(key));
        let value = marked.then(|| serde_json::from_str(text).ok())??;
        Some((Self::of(&value)?, value))
    }

    pub fn of(value: &Value) -> Option<Self> {
        let object = value.as_object()?;
        let has = |keys: &[&str]| keys.iter().any(|key| object.contains_key(*key));
        let has_own_message = has(&["msg", "message", "event"]);
        if has(&["MESSAGE"]) && object.keys().any(|key| key.starts_with('_')) {
            Some(Self::Journal)
        } else if has(&["textPayload", "jsonPayload"]) || (has(&["logName", "insertId"]) && !has_own_message) {
            Some(Self::Google)
        } else if value["_source"].is_object() || (has(&["_index"]) && value["fields"].is_object()) {
            Some(Self::SearchHit)
        } else if value["result"]["_raw"].is_string() {
            Some(Self::SplunkResult)
        } else if value["type"] == "log" && has(&["id"]) && value["attributes"].is_object() {
            Some(Self::Datadog)
        } else if has(&["text"]) && value["record"]["extra"].is_object() {
            Some(Self::Loguru)
        } else if is_span(value) {
            Some(Self::Span)
        } else if value["log"].is_string()
            && has(&["time"])
            && matches!(value["stream"].as_str(), Some("stdout" | "stderr"))
            && object.len() <= 4
        {
            Some(Self::Docker)
        } else if (value["line"].is_string() || value["Line"].is_string()) && !has_own_message {
            object.keys().all(|key| LOKI_KEYS.contains(&key.to_lowercase().as_str())).then_some(Self::Loki)
        } else {
            let stored = has(&["@message", "_raw"])
                || (has(&["_id", "TimeGenerated", "customDimensions"]) && stores::is_known(object.keys()))
                || (has(&["message"]) && (has(&["logStreamName", "ingestionTime"]) || has(&SHIPPER_MARKS)))
                || (value["log"].is_string()
                    && !has_own_message
                    && has(&["stream", "kubernetes", "container_name", "date"]));
            stored.then_some(Self::Document)
        }
    }
}

/// As a console exporter or Phoenix, Logfire, OTLP, Jaeger or Zipkin writes one.
fn is_span(value: &Value) -> bool {
    let has = |keys: &[&str]| keys.iter().all(|key| value.get(key).is_some());
    (has(&["start_time"]) && (value["context"]["span_id"].is_string() || has(&["context.span_id"])))
        || has(&["name", "trace_id", "span_id", "start_time", "end_time", "attributes"])
        || (has(&["span_name", "span_id", "start_timestamp"]) && value["kind"] == "span")
        || has(&["spanId", "startTimeUnixNano"])
        || has(&["spanID", "operationName", "startTime"])
        || has(&["traceId", "id", "localEndpoint"])
}
