//! A log store's document or row: a message, the store's own fields, and perhaps fields that the writer logged.

use serde_json::Value;

use super::content::{Content, Opened};
use super::detect::Envelope;
use crate::input::inspect;
use crate::input::json::{Object, stamp_of, text_of};
use crate::input::multiline::traceback;
use crate::input::paste::clean::clean;
use crate::input::record::Form;

// Names are compared in the form that `plain` gives them. Within a list, the first that is present wins.
const MESSAGES: [&str; 10] =
    ["message", "msg", "raw", "log", "content", "line", "textpayload", "body", "logentry", "logmessage"];
const TIMES: [&str; 10] = [
    "timestamp",
    "time",
    "date",
    "datetime",
    "ts",
    "timegenerated",
    "timegeneratedutc",
    "timestamputc",
    "timeutc",
    "tsns",
];
const SERVICES: [&str; 16] = [
    "servicename",
    "service",
    "app",
    "application",
    "appname",
    "functionname",
    "kubernetescontainername",
    "containername",
    "container",
    "job",
    "unit",
    "loggroup",
    "loggroupname",
    "logfilepath",
    "filename",
    "file",
];
const INSTANCES: [&str; 9] =
    ["logstreamname", "logstream", "kubernetespodname", "podname", "pod", "instance", "instanceid", "hostname", "host"];
const LEVELS: [&str; 4] = ["level", "loglevel", "severity", "severitytext"];
/// What stores and shippers add. None of it is about a call.
const BOOKKEEPING: [&str; 10] = [
    "ptr",
    "ingestiontime",
    "sourcetype",
    "containerid",
    "logoffset",
    "logflags",
    "inputtype",
    "splunkserver",
    "linecount",
    "logtag",
];
const CONTEXT: [&str; 10] =
    ["eventid", "stream", "source", "index", "version", "tags", "namespace", "env", "environment", "offset"];
const SHIPPER_GROUPS: [&str; 9] =
    ["kubernetes", "docker", "container", "host", "agent", "ecs", "cloud", "data_stream", "elastic_agent"];

fn plain(name: &str) -> String {
    let mut plain = name.to_ascii_lowercase();
    plain.retain(|c| c.is_ascii_alphanumeric());
    plain
}

/// Whether a table with these columns is an export of log lines, and not of records that have a message.
pub fn is_log_table<'a>(columns: impl Iterator<Item = &'a String>) -> bool {
    let columns: Vec<_> = columns.map(|column| (column.starts_with(['@', '_']), plain(column))).collect();
    let has = |names: &[&str]| columns.iter().any(|(_, column)| names.contains(&column.as_str()));
    let marked = columns.iter().any(|(marked, column)| *marked && MESSAGES.contains(&column.as_str()));
    let of_logs = has(&SERVICES) || has(&INSTANCES) || has(&LEVELS) || has(&["logger", "labels", "source"]);
    marked || (has(&MESSAGES) && has(&TIMES) && (of_logs || columns.len() <= 3))
}

pub fn open(document: Object) -> Opened {
    let mut fields = lift_groups(document);
    let stream = stream_of(&fields);
    // Insights names the log group `@log`.
    fields.shift_remove("@log");
    let time = take(&mut fields, &TIMES, |value| stamp_of(value).is_some()).as_ref().and_then(stamp_of);
    if fields.get("Status").or(fields.get("status")).and_then(Value::as_str).is_some_and(inspect::is_level)
        && let Some(level) = take(&mut fields, &["status"], Value::is_string)
    {
        fields.entry("level").or_insert(level);
    }
    fields.retain(|name, value| !is_added(name, value));
    // Beside an `event` or a frame, a `body` or a `content` is one of its fields.
    let is_whole = fields.get("event").is_some_and(Value::is_string) || fields.contains_key("jsonrpc");
    let message = take(&mut fields, &MESSAGES[..if is_whole { 3 } else { MESSAGES.len() }], Value::is_string);
    let message = message.as_ref().map(text_of).unwrap_or_default();
    // A program that logs fields may mean something else by `host` or `unit`, so there they stay.
    let is_own = |name: &String| !is_context(name) && !LEVELS.contains(&plain(name).as_str());
    if inspect::starts_entry(&message) || message.starts_with('{') || !fields.keys().any(is_own) {
        fields.retain(|name, _| !is_context(name));
    }
    let fields = fields.into_iter().map(|(name, value)| (name.trim_start_matches('@').to_owned(), value)).collect();
    Opened { stream, time, content: with_fields(message, fields) }
}

/// The message alone where that loses nothing; else one object of the message and the fields.
pub fn with_fields(message: String, mut fields: Object) -> Content {
    let only_level = fields.keys().all(|name| LEVELS.contains(&plain(name).as_str()));
    let is_wrapped_again = || message.starts_with('{') && Envelope::of_text(&message).is_some();
    if (only_level && !level_adds_to(&message, &fields)) || traceback::is_part_of_trace(&message) || is_wrapped_again()
    {
        return Content::Text(message);
    }
    let mut object = serde_json::from_str::<Object>(&message).unwrap_or_else(|_| {
        let message =
            Some(message.lines().map(clean).collect::<Vec<_>>().join("\n")).filter(|message| !message.is_empty());
        message.map(|message| ("message".to_owned(), message.into())).into_iter().collect()
    });
    fields.retain(|name, _| !object.contains_key(name));
    object.append(&mut fields);
    Content::Record(Form::Entry, Value::Object(object).to_string())
}

/// Stores call all of standard error `error`, so the level is not worth parting a traceback's lines for.
fn level_adds_to(message: &str, level: &Object) -> bool {
    let failed = level.values().any(|level| matches!(plain(&text_of(level)).as_str(), "error" | "fatal" | "critical"));
    failed && inspect::is_prose(message) && !message.contains([':', '\n']) && message.contains(' ')
}

/// The service and the instance of it that wrote a document.
pub fn stream_of(fields: &Object) -> String {
    let name = |names: &[&str]| find(fields, names, Value::is_string).map(|name| text_of(&fields[&name]));
    let service = name(&SERVICES).or_else(|| fields.get("@log").map(text_of));
    [service, name(&INSTANCES)].into_iter().flatten().filter(|name| !name.is_empty()).collect::<Vec<_>>().join(" ")
}

/// As [`stream_of`], but labels of any name tell streams apart, unless they vary within one writer.
pub fn stream_of_labels(labels: &Object) -> String {
    let named = stream_of(labels);
    if !named.is_empty() {
        return named;
    }
    let steady =
        labels.iter().filter(|(name, _)| !name.contains("level") && !matches!(name.as_str(), "stream" | "severity"));
    steady.map(|(_, value)| text_of(value)).collect::<Vec<_>>().join(" ")
}

fn find(fields: &Object, names: &[&str], fits: impl Fn(&Value) -> bool) -> Option<String> {
    let ranked = fields.iter().filter_map(|(name, value)| {
        let plain = plain(name);
        let rank = names.iter().position(|known| *known == plain)?;
        fits(value).then_some(((rank, !name.starts_with(['@', '_'])), name))
    });
    ranked.min_by_key(|(rank, _)| *rank).map(|(_, name)| name.clone())
}

fn take(fields: &mut Object, names: &[&str], fits: impl Fn(&Value) -> bool) -> Option<Value> {
    find(fields, names, fits).and_then(|name| fields.shift_remove(&name))
}

/// Spells the groups that shippers nest with dots, as other stores do.
fn lift_groups(document: Object) -> Object {
    fn lift(name: String, value: Value, flat: &mut Object) {
        match value {
            Value::Object(group) => {
                group.into_iter().for_each(|(key, value)| lift(format!("{name}.{key}"), value, flat))
            }
            value => drop(flat.insert(name, value)),
        }
    }
    let mut flat = Object::new();
    for (name, value) in document {
        let is_input = name == "input" && value.as_object().is_some_and(|input| input.keys().eq(["type"]));
        if let ("@fields", Value::Object(own)) = (name.as_str(), &value) {
            flat.extend(own.clone());
        } else if name == "event" && value.as_object().is_some_and(|event| event.contains_key("original")) {
            // Logstash's copy of the message.
        } else if is_input || SHIPPER_GROUPS.contains(&name.as_str()) || matches!(name.as_str(), "log" | "service") {
            lift(name, value, &mut flat);
        } else {
            flat.insert(name, value);
        }
    }
    flat
}

/// Whether a field is empty, or beyond doubt the store's.
fn is_added(name: &str, value: &Value) -> bool {
    let group = name.split_once('.').map(|(group, _)| group);
    value.is_null()
        || matches!(value.as_str(), Some("" | "-"))
        || (name.starts_with('_') && !matches!(name, "_meta" | "_raw"))
        || group.is_some_and(|group| SHIPPER_GROUPS.contains(&group))
        || name.starts_with("log.file.")
        || BOOKKEEPING.contains(&plain(name).as_str())
}

/// Whether a field may say no more than where a line came from.
fn is_context(name: &str) -> bool {
    let plain = plain(name);
    name.starts_with("service.") || [&CONTEXT[..], &SERVICES, &INSTANCES].iter().any(|names| names.contains(&&*plain))
}
