//! A log store's document or row goes in; its message comes out, with any fields that the writer logged.

use serde_json::Value;

use super::content::{Content, Opened};
use super::detect::Envelope;
use super::stores::{self, plain_column as plain};
use crate::base::time::{Span, Stamp};
use crate::input::inspect;
use crate::input::json::{Object, stamp_of, text_of};
use crate::input::multiline::traceback;
use crate::input::paste::clean::clean;
use crate::input::record::Form;

// Names are compared in the form that `plain` gives them. Within a list, the first that is present wins.
const MESSAGES: [&str; 10] =
    ["message", "msg", "raw", "log", "content", "line", "textpayload", "body", "logentry", "logmessage"];
const TIMES: [&str; 9] =
    ["tsns", "timestamp", "timegenerated", "time", "date", "datetime", "ts", "timestamputc", "timeutc"];
const SERVICES: [&str; 20] = [
    "servicename",
    "service",
    "app",
    "application",
    "appname",
    "functionname",
    "approlename",
    "cloudrolename",
    "containerappname",
    "containerappnames",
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
const INSTANCES: [&str; 12] = [
    "logstreamname",
    "logstream",
    "kubernetespodname",
    "podname",
    "pod",
    "instance",
    "instanceid",
    "approleinstance",
    "cloudroleinstance",
    "hostname",
    "host",
    "computer",
];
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
/// Under `event`, in the Elastic Common Schema. `original` is a copy of the message.
const SHIPPER_EVENT: [&str; 9] =
    ["original", "ingested", "created", "dataset", "module", "agent_id_status", "timezone", "sequence", "hash"];
const SHIPPER_GROUPS: [&str; 9] =
    ["kubernetes", "docker", "container", "host", "agent", "ecs", "cloud", "data_stream", "elastic_agent"];

/// Whether a table with these columns is an export of log lines, and not of records that have a message.
pub fn is_log_table<'a>(columns: impl Iterator<Item = &'a String> + Clone) -> bool {
    let is_known = stores::is_known(columns.clone());
    let columns: Vec<_> = columns.map(|column| (column.starts_with(['@', '_']), plain(column))).collect();
    let has = |names: &[&str]| columns.iter().any(|(_, column)| names.contains(&column.as_str()));
    let marked = columns.iter().any(|(marked, column)| *marked && MESSAGES.contains(&column.as_str()));
    let of_logs = has(&SERVICES) || has(&INSTANCES) || has(&LEVELS) || has(&["logger", "labels", "source"]);
    is_known || marked || (has(&MESSAGES) && has(&TIMES) && (of_logs || columns.len() <= 3))
}

pub fn open(document: Object) -> Opened {
    if ["_source", "jsonPayload"].iter().any(|key| document.get(*key).is_some_and(Value::is_object)) {
        // It came from another store.
        return Opened {
            stream: String::new(),
            time: None,
            content: Content::Text(Value::Object(document).to_string()),
        };
    }
    let mut fields = lift_groups(document);
    let stream = writer_of(&fields);
    // Insights names the log group `@log`.
    fields.shift_remove("@log");
    let written = stores::take_written(&mut fields);
    let time = take_time(&mut fields);
    if fields.get("Status").or(fields.get("status")).and_then(Value::as_str).is_some_and(inspect::is_level)
        && let Some(level) = take(&mut fields, &["status"], Value::is_string)
    {
        fields.entry("level").or_insert(level);
    }
    fields.retain(|name, value| !is_added(name, value));
    let says_more = |name: &String| stores::is_linking_id(name) || LEVELS.contains(&plain(name).as_str());
    if let Some((message, mut own)) = written {
        fields.retain(|name, _| says_more(name) && !own.contains_key(name));
        own.append(&mut fields);
        return Opened { stream, time, content: with_fields(message, own) };
    }
    // Beside an `event` or a frame, a `body` or a `content` is one of its fields.
    let is_whole = fields.get("event").is_some_and(Value::is_string) || fields.contains_key("jsonrpc");
    let message = take(&mut fields, &MESSAGES[..if is_whole { 3 } else { MESSAGES.len() }], Value::is_string);
    let message = message.as_ref().map(text_of).unwrap_or_default();
    // A program that logs fields may mean something else by `host` or `unit`, so there they stay.
    let is_own = |name: &String| !is_context(name) && !LEVELS.contains(&plain(name).as_str());
    if stores::is_whole_entry(&message) {
        fields.retain(|name, _| says_more(name));
    } else if inspect::starts_entry(&message) || message.starts_with('{') || !fields.keys().any(is_own) {
        fields.retain(|name, _| !is_context(name));
    }
    let fields = fields.into_iter().map(|(name, value)| (name.trim_start_matches('@').to_owned(), value)).collect();
    Opened { stream, time, content: with_fields(message, fields) }
}

fn take_time(fields: &mut Object) -> Option<Stamp> {
    let name = find(fields, &TIMES, |value| stamp_of(value).is_some())?;
    let stamp = stamp_of(&fields.shift_remove(&name)?)?;
    let is_utc = name.to_ascii_lowercase().trim_end_matches([']', ')']).ends_with("utc");
    Some(Stamp { offset: stamp.offset.or(is_utc.then_some(Span::ZERO)), ..stamp })
}

/// [`stream_of`], or else what Loki's labels or Splunk's source say.
fn writer_of(fields: &Object) -> String {
    let labels = fields.get("labels").and_then(|labels| serde_json::from_str(&text_of(labels)).ok());
    match (labels, fields.get("source")) {
        (Some(labels), _) if find(fields, &["line"], Value::is_string).is_some() => stream_of_labels(&labels),
        (_, Some(source)) if fields.contains_key("_raw") => {
            format!("{} {}", text_of(source), stream_of(fields)).trim().into()
        }
        _ => stream_of(fields),
    }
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
        let is_event = name == "event" && SHIPPER_EVENT.iter().any(|key| value.get(key).is_some());
        if let ("@fields", Value::Object(own)) = (name.as_str(), &value) {
            flat.extend(own.clone());
        } else if is_input
            || is_event
            || SHIPPER_GROUPS.contains(&name.as_str())
            || matches!(name.as_str(), "log" | "service")
        {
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
        || name.ends_with(".keyword")
        || name.strip_prefix("event.").is_some_and(|key| SHIPPER_EVENT.contains(&key))
        || BOOKKEEPING.contains(&plain(name).as_str())
}

/// Whether a field may say no more than where a line came from.
fn is_context(name: &str) -> bool {
    let plain = plain(name);
    name.starts_with("service.") || [&CONTEXT[..], &SERVICES, &INSTANCES].iter().any(|names| names.contains(&&*plain))
}
