//! Opens the JSON objects that wrap one log line or one span.

use serde_json::{Value, json};

use super::content::{Content, Opened};
use super::detect::Envelope;
use super::fragments::Fragment;
use super::{document, spans, stores};
use crate::base::encoding;
use crate::input::json::{self, Object, stamp_of, text_of};
use crate::input::record::Form;

pub fn open_text(text: &str) -> Option<Opened> {
    Envelope::of_text(text).and_then(|(envelope, value)| open_as(envelope, &value))
}

pub fn open(value: &Value) -> Option<Opened> {
    open_as(Envelope::of(value)?, value)
}

fn open_as(envelope: Envelope, value: &Value) -> Option<Opened> {
    Some(match envelope {
        Envelope::Journal => journal(value.as_object()?),
        Envelope::Google => google(value),
        Envelope::SearchHit => search_hit(value),
        Envelope::SplunkResult => document::open(value["result"].as_object()?.clone()),
        Envelope::Span => spans::open(value),
        Envelope::Docker => docker(value),
        Envelope::Loki => loki_line(value),
        Envelope::Datadog => datadog(value),
        Envelope::Loguru => loguru(value),
        Envelope::Document => document::open(value.as_object()?.clone()),
    })
}

/// An item of the API's answer. The program's own fields stand within Datadog's.
pub fn datadog(item: &Value) -> Opened {
    let mut fields = item["attributes"].as_object().cloned().unwrap_or_default();
    let own = fields.shift_remove("attributes");
    fields.extend(own.as_ref().and_then(Value::as_object).cloned().unwrap_or_default());
    document::open(fields)
}

/// With `serialize=True`. Its other members tell of the process: `elapsed` is no call's duration.
fn loguru(line: &Value) -> Opened {
    let (record, text) = (&line["record"], text_of(&line["text"]));
    let mut entry = json!({
        "time": record["time"]["repr"],
        "level": record["level"]["name"],
        "logger": record["name"],
        "message": record["message"],
    });
    if let Some(kind) = record["exception"]["type"].as_str() {
        // Only the traceback shows the errors that came before the last.
        let traceback = text.find("Traceback (").map(|at| text[at..].to_owned());
        entry["exception"] =
            traceback.unwrap_or_else(|| format!("{kind}: {}", text_of(&record["exception"]["value"]))).into();
    }
    record["extra"].as_object().into_iter().flatten().for_each(|(name, value)| entry[name] = value.clone());
    Opened::record(Form::Entry, &entry)
}

/// A row of a table: a span, a stored log line, or a record.
pub fn open_row(mut row: Object) -> Opened {
    if row.contains_key("context.span_id") && row.contains_key("start_time") {
        return spans::open(&row.into());
    }
    let is_google = row.keys().any(|column| column == "textPayload" || column.starts_with("jsonPayload."));
    if !is_google && !document::is_log_table(row.keys()) {
        // Whatever its column is called, a log line is no field of a record.
        let column =
            row.iter().find(|(_, cell)| cell.as_str().is_some_and(stores::is_log_line)).map(|(name, _)| name.clone());
        let Some(line) = column.and_then(|column| row.shift_remove(&column)) else {
            return Opened::record(Form::Row, &Value::Object(row));
        };
        row.insert("@message".to_owned(), line);
    }
    row.retain(|_, cell| cell != "");
    // Datadog writes a text as JSON within its cell.
    for cell in row.values_mut() {
        if let Some(text) = cell.as_str().and_then(|text| serde_json::from_str::<String>(text).ok()) {
            *cell = text.into();
        }
    }
    if is_google { google(&nested(row)) } else { document::open(row) }
}

/// Undoes the dots in column names such as `resource.labels.pod_name`.
fn nested(row: Object) -> Value {
    let mut entry = Value::Null;
    for (column, cell) in row {
        let place = column.splitn(8, '.').fold(&mut entry, |group, key| {
            if !group.is_object() {
                *group = Object::new().into();
            }
            &mut group[key]
        });
        *place = cell;
    }
    entry
}

fn docker(value: &Value) -> Opened {
    let text = text_of(&value["log"]);
    let fragment = Fragment { is_stderr: value["stream"] == "stderr", is_last: text.ends_with('\n') };
    let stream = value["attrs"].as_object().map(document::stream_of_labels).unwrap_or_default();
    Opened { stream, time: stamp_of(&value["time"]), content: Content::Docker(text, fragment) }
}

/// `logcli -o jsonl`, and Grafana's download.
fn loki_line(value: &Value) -> Opened {
    Opened {
        stream: value["labels"]
            .as_object()
            .or(value["fields"].as_object())
            .map(document::stream_of_labels)
            .unwrap_or_default(),
        time: ["timestamp", "tsNs", "Time"].iter().find_map(|key| stamp_of(&value[key])),
        content: Content::Text(text_of(value.get("line").unwrap_or(&value["Line"]))),
    }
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
        (_, Ok(bytes)) => encoding::text(&bytes).into_owned(),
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
