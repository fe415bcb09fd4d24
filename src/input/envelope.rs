//! JSON objects that wrap one log line or one span.

use serde_json::Value;

use super::json::{self, Object, stamp_of, text_of};
use super::prefix::Fragment;
use super::{Form, document, otlp};
use crate::base::time::Stamp;

/// Every envelope has one of these keys, so other objects need not be built.
const MARKS: [&str; 16] = [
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
    "preview",
    "parent_id",
];
/// Keys that a shipper adds around a line, and a program does not write.
const SHIPPER_MARKS: [&str; 3] = ["kubernetes", "source_type", "ecs"];

/// What an envelope, a row or an item of an export holds.
pub struct Opened {
    pub stream: String,
    pub time: Option<Stamp>,
    pub content: Content,
}

pub enum Content {
    /// Log text, which may be wrapped again.
    Text(String),
    /// Docker's `log`, which lacks its line end if it was cut.
    Docker(String, Fragment),
    /// A finished record.
    Record(Form, String),
    /// Why the envelope is empty.
    Lost(&'static str),
}

impl Opened {
    pub fn record(form: Form, value: &Value) -> Self {
        Self { stream: String::new(), time: None, content: Content::Record(form, value.to_string()) }
    }
}

pub fn open_text(text: &str) -> Option<Opened> {
    let marked = json::keys(text)?.iter().any(|key| MARKS.contains(key) || SHIPPER_MARKS.contains(key));
    marked.then(|| open(&serde_json::from_str(text).ok()?))?
}

pub fn open(value: &Value) -> Option<Opened> {
    let object = value.as_object()?;
    let has = |keys: &[&str]| keys.iter().any(|key| object.contains_key(*key));
    let has_own_message = has(&["msg", "message", "event"]);
    if has(&["MESSAGE"]) && object.keys().any(|key| key.starts_with('_')) {
        Some(journal(object))
    } else if has(&["textPayload", "jsonPayload"]) || (has(&["logName", "insertId"]) && !has_own_message) {
        Some(google(value))
    } else if value["_source"].is_object() || (has(&["_index"]) && value["fields"].is_object()) {
        Some(search_hit(value))
    } else if value["result"]["_raw"].is_string() {
        value["result"].as_object().cloned().map(document::open)
    } else if value["context"]["span_id"].is_string() && has(&["start_time"]) {
        Some(otlp::console_span(value))
    } else if value["log"].is_string()
        && has(&["time"])
        && matches!(value["stream"].as_str(), Some("stdout" | "stderr"))
        && object.len() <= 4
    {
        Some(docker(value))
    } else if let Some(line) = value["line"].as_str().or(value["Line"].as_str()).filter(|_| !has_own_message) {
        loki_line(value, line)
    } else {
        let stored = has(&["@message", "_raw"])
            || (has(&["message"]) && (has(&["logStreamName", "ingestionTime"]) || has(&SHIPPER_MARKS)))
            || (value["log"].is_string()
                && !has_own_message
                && has(&["stream", "kubernetes", "container_name", "date"]));
        stored.then(|| document::open(object.clone()))
    }
}

fn docker(value: &Value) -> Opened {
    let text = text_of(&value["log"]);
    let fragment = Fragment { is_stderr: value["stream"] == "stderr", is_last: text.ends_with('\n') };
    let stream = value["attrs"].as_object().map(document::stream_of_labels).unwrap_or_default();
    Opened { stream, time: stamp_of(&value["time"]), content: Content::Docker(text, fragment) }
}

/// `logcli -o jsonl`, and Grafana's download.
fn loki_line(value: &Value, line: &str) -> Option<Opened> {
    let known = ["line", "timestamp", "labels", "fields", "date", "time", "tsns", "id"];
    value.as_object()?.keys().all(|key| known.contains(&key.to_lowercase().as_str())).then(|| Opened {
        stream: value["labels"]
            .as_object()
            .or(value["fields"].as_object())
            .map(document::stream_of_labels)
            .unwrap_or_default(),
        time: ["timestamp", "tsNs", "Time"].iter().find_map(|key| stamp_of(&value[key])),
        content: Content::Text(line.to_owned()),
    })
}

fn journal(entry: &Object) -> Opened {
    let first = |keys: &[&str]| keys.iter().find_map(|key| entry.get(*key));
    let writer = [first(&["_HOSTNAME"]), first(&["CONTAINER_NAME", "SYSLOG_IDENTIFIER", "_SYSTEMD_UNIT", "_COMM"])];
    let content = match &entry["MESSAGE"] {
        Value::Null => Content::Lost("journalctl left out a long message; export again with --all"),
        message => document::with_fields(journal_text(message), own_journal_fields(entry)),
    };
    Opened {
        stream: writer.into_iter().flatten().map(text_of).collect::<Vec<_>>().join(" "),
        time: first(&["_SOURCE_REALTIME_TIMESTAMP", "__REALTIME_TIMESTAMP"]).and_then(stamp_of),
        content,
    }
}

/// Text that is not printable comes as a list of bytes, and a repeated field as a list of texts.
fn journal_text(message: &Value) -> String {
    match (message, serde_json::from_value::<Vec<u8>>(message.clone())) {
        (_, Ok(bytes)) => String::from_utf8_lossy(&bytes).into_owned(),
        (Value::Array(parts), _) => parts.iter().map(journal_text).collect::<Vec<_>>().join("\n"),
        _ => text_of(message),
    }
}

fn own_journal_fields(entry: &Object) -> Object {
    let standard = [
        "_",
        "MESSAGE",
        "PRIORITY",
        "SYSLOG_",
        "CODE_",
        "CONTAINER_",
        "IMAGE_",
        "THREAD_",
        "PROCESS_",
        "TID",
        "LOGGER",
        "UNIT",
        "JOB_",
        "INVOCATION_",
    ];
    let own = entry.iter().filter(|(key, _)| !standard.iter().any(|start| key.starts_with(start)));
    own.map(|(key, value)| (key.to_lowercase(), value.clone())).collect()
}

fn google(entry: &Value) -> Opened {
    let mut fields = Object::new();
    for part in ["jsonPayload", "protoPayload", "httpRequest"] {
        fields.extend(entry[part].as_object().cloned().unwrap_or_default());
    }
    let message = match entry["textPayload"].as_str() {
        Some(text) => Some(text.to_owned()),
        None => fields
            .get("message")
            .is_some_and(Value::is_string)
            .then(|| fields.shift_remove("message"))
            .flatten()
            .as_ref()
            .map(text_of),
    };
    // The agent moves these out of a structured payload. On plain text they are only its guesses.
    if !fields.is_empty() {
        for (key, name) in [("severity", "severity"), ("trace", "trace_id"), ("spanId", "span_id")] {
            if let Some(last_part) = entry[key].as_str().and_then(|text| text.rsplit('/').next()) {
                fields.entry(name).or_insert(last_part.into());
            }
        }
    }
    Opened {
        stream: entry["resource"]["labels"].as_object().map(document::stream_of).unwrap_or_default(),
        time: stamp_of(&entry["timestamp"]).or_else(|| stamp_of(&entry["receiveTimestamp"])),
        content: document::with_fields(message.unwrap_or_default(), fields),
    }
}

/// A hit of Elasticsearch or OpenSearch. Under `fields`, each value is a list.
pub fn search_hit(hit: &Value) -> Opened {
    let listed = || {
        let fields = hit["fields"].as_object().into_iter().flatten().filter(|(key, _)| !key.ends_with(".keyword"));
        let single = |value: &Value| if let [only] = json::items(value) { only.clone() } else { value.clone() };
        fields.map(|(key, value)| (key.clone(), single(value))).collect()
    };
    document::open(hit["_source"].as_object().cloned().unwrap_or_else(listed))
}
