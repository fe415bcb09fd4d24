//! A JSON document that holds many log lines, spans or records goes in; they come out one by one.

mod kind;
pub mod partial;
mod walk;

use std::ops::Range;

use serde_json::Value;

pub use self::kind::Export;
pub use self::walk::Document;
use super::content::{Content, Opened};
use super::{document, open, otlp, spans};
use crate::input::inspect;
use crate::input::json::{self, Object, items, stamp_of, text_of};
use crate::input::record::Form;

/// An object with one of these keys is a message in its own right, whatever lists it holds.
const ENTRY_KEYS: [&str; 16] = [
    "jsonrpc", "method", "msg", "message", "event", "level", "severity", "time", "ts", "tool", "tools", "content",
    "role", "id", "name", "error",
];
/// Parts of the names that stand beside the list in an API's reply.
const PAGING_WORDS: [&str; 16] = [
    "next",
    "prev",
    "total",
    "count",
    "more",
    "pag",
    "cursor",
    "object",
    "url",
    "limit",
    "offset",
    "meta",
    "link",
    "export",
    "generated",
    "size",
];

impl Export {
    /// What kind of export `text` is, if it is one, with its value if that is whole.
    pub fn of_text(text: &str) -> Option<(Self, Option<Value>)> {
        let is_entry = |keys: Vec<&str>| keys.iter().any(|key| ENTRY_KEYS.contains(key));
        if !text.contains('[') || json::keys(text).is_some_and(is_entry) {
            return None;
        }
        match serde_json::from_str(text) {
            // A conversation is one record, so that its messages stay apart from the next one's.
            Ok(value) if is_conversation(&value) => None,
            Ok(value) => Some((Self::of(&value, text.contains('\n'))?, Some(value))),
            Err(_) => {
                let is_an_export = |export: &Self| text.contains('\n') || !matches!(export, Self::List(_));
                Some((Self::of_cut(text).filter(is_an_export)?, None))
            }
        }
    }

    /// The same, from its start alone.
    pub fn of_cut(start: &str) -> Option<Self> {
        Self::of(&json::salvage(start)?, true)
    }

    fn of(value: &Value, stands_alone: bool) -> Option<Self> {
        let is_list_of = |list: &Value, fits: fn(&Value) -> bool| {
            list.as_array().is_some_and(|list| list.is_empty() || list.iter().any(fits))
        };
        if let Some(spans) = trace(value) {
            return Some(spans);
        }
        Some(match value {
            Value::Array(list) => list
                .first()
                .filter(|first| first.is_object() || is_insights_row(first) || first[0]["traceId"].is_string())
                .map(|_| Self::List(Vec::new()))?,
            _ if value["log"]["entries"][0].get("request").is_some() => {
                Self::List(vec!["log".to_owned(), "entries".to_owned()])
            }
            _ if value["resourceLogs"].is_array() => Self::OtlpLogs,
            _ if value["data"]["resultType"] == "streams" || value["data"]["result"][0]["stream"].is_object() => {
                Self::Loki
            }
            _ if value["logEvents"].is_array() && value["logStream"].is_string() => Self::Subscription,
            _ if value["hits"]["hits"].is_array() => Self::Search,
            _ if is_list_of(&value["events"], |event| {
                event["message"].is_string() && event["timestamp"].is_number()
            }) =>
            {
                Self::CloudWatch
            }
            _ if is_insights_row(&value["results"][0])
                || (value["results"].is_array() && value["statistics"].is_object()) =>
            {
                Self::Insights
            }
            // Splunk lists its fields and its messages too.
            _ if value["results"][0]["_raw"].is_string() => Self::List(vec!["results".to_owned()]),
            _ if value["data"][0]["type"] == "log" && value["data"][0]["attributes"].is_object() => Self::Datadog,
            _ => Self::List(path_to_list(value.as_object()?, stands_alone)?),
        })
    }

    /// Hands over each item with its lines, counted from 0. Returns the reasons for which the export is partial.
    pub fn read(&self, document: Document<'_>, each: &mut dyn FnMut(Range<u64>, Opened)) -> Vec<(u64, String)> {
        let mut count = 0;
        let walked = walk::walk(document, &self.path(), &mut |lines, item, around| {
            count += 1;
            each(lines, self.open(item, around));
        });
        match walked {
            Ok(around) => partial::reason(self, &around, count).map(|reason| (0, reason)).into_iter().collect(),
            Err(failure) => vec![failure],
        }
    }

    fn path(&self) -> Vec<&str> {
        match self {
            Self::OtlpLogs => vec!["resourceLogs", "scopeLogs", "logRecords"],
            Self::Loki => vec!["data", "result", "values"],
            Self::CloudWatch => vec!["events"],
            Self::Subscription => vec!["logEvents"],
            Self::Insights => vec!["results"],
            Self::Search => vec!["hits", "hits"],
            Self::Datadog => vec!["data"],
            Self::Spans(path) | Self::Jaeger(path, _) | Self::List(path) => path.iter().map(String::as_str).collect(),
        }
    }

    fn open(&self, item: Value, around: &Value) -> Opened {
        match self {
            Self::Spans(_) => spans::otlp(&item, &around["resource"]),
            Self::Jaeger(_, services) => {
                let process = (text_of(&item["traceID"]), text_of(&item["processID"]));
                spans::jaeger(&item, services.get(&process).cloned().unwrap_or(process.1))
            }
            Self::OtlpLogs => otlp::log_record(&item, &around["resource"]),
            Self::Loki => Opened {
                stream: around["stream"].as_object().map(document::stream_of_labels).unwrap_or_default(),
                time: stamp_of(&item[0]),
                content: Content::Text(text_of(&item[1])),
            },
            Self::Subscription => Opened {
                stream: around.as_object().map(document::stream_of).unwrap_or_default(),
                time: stamp_of(&item["timestamp"]),
                content: Content::Text(text_of(&item["message"])),
            },
            Self::Search => open::search_hit(&item),
            Self::CloudWatch => document::open(if let Value::Object(fields) = item { fields } else { Object::new() }),
            Self::Datadog => open::datadog(&item),
            Self::Insights | Self::List(_) => open_item(&item),
        }
    }
}

/// The export of spans that `value` is, in any of the spellings that collectors and trace stores have.
fn trace(value: &Value) -> Option<Export> {
    const GROUPS: [&str; 10] = [
        "data",
        "result",
        "trace",
        "batches",
        "resourceSpans",
        "resource_spans",
        "scopeSpans",
        "scope_spans",
        "instrumentationLibrarySpans",
        "spans",
    ];
    fn first_span(value: &Value) -> Option<(Vec<String>, &Value)> {
        if ["spanId", "spanID", "start_time_unix_nano"].iter().any(|key| value.get(key).is_some()) {
            return Some((vec![], value));
        }
        let within = |key: &&str| {
            first_span(value.get(key)?).map(|(path, span)| ([vec![(*key).to_owned()], path].concat(), span))
        };
        items(value).iter().take(8).find_map(first_span).or_else(|| GROUPS.iter().find_map(within))
    }
    let (path, span) = first_span(value).filter(|(path, _)| path.last().is_some_and(|key| key == "spans"))?;
    if span.get("spanID").is_none() {
        return ["startTimeUnixNano", "start_time_unix_nano"]
            .iter()
            .any(|key| span.get(key).is_some())
            .then_some(Export::Spans(path));
    }
    let services = items(&value["data"]).iter().chain(items(value)).chain([value]).flat_map(|trace| {
        let processes = trace["processes"].as_object().into_iter().flatten();
        processes.map(|(name, process)| ((text_of(&trace["traceID"]), name.clone()), text_of(&process["serviceName"])))
    });
    Some(Export::Jaeger(path, services.collect()))
}

/// A list of chat messages, or an object that holds one.
fn is_conversation(value: &Value) -> bool {
    let is_message = |item: &Value| {
        (item["role"].is_string()
            && ["content", "contents", "parts", "blocks"].iter().any(|key| item.get(key).is_some()))
            || item["type"] == "human"
    };
    let lists = value.as_object().into_iter().flat_map(Object::values).chain([value]);
    lists.into_iter().any(|list| items(list).first().is_some_and(is_message))
}

fn is_insights_row(row: &Value) -> bool {
    row[0]["field"].is_string()
}

/// An item of a plain list: a stored log line, a program's own entry, or a record.
fn open_item(item: &Value) -> Opened {
    if is_insights_row(item) {
        return document::open(
            items(item).iter().map(|cell| (text_of(&cell["field"]), cell["value"].clone())).collect(),
        );
    }
    if let Some(opened) = open::open(item) {
        return opened;
    }
    let has = |keys: &[&str]| keys.iter().any(|key| item.get(key).is_some());
    let wraps_line = item["message"].as_str().is_some_and(|text| inspect::starts_entry(text) || text.starts_with('{'));
    match item.as_object() {
        Some(fields) if wraps_line => document::open(fields.clone()),
        Some(fields) => {
            let is_entry = has(&["jsonrpc", "msg", "level", "inputSchema", "annotations"])
                || document::is_log_table(fields.keys());
            Opened::record(if is_entry { Form::Entry } else { Form::Row }, item)
        }
        None => Opened { stream: String::new(), time: None, content: Content::Text(text_of(item)) },
    }
}

/// The one list of records in `object`. A line among others counts only if it holds nothing but that and paging.
fn path_to_list(object: &Object, stands_alone: bool) -> Option<Vec<String>> {
    if object.keys().any(|key| ENTRY_KEYS.contains(&key.as_str())) {
        return None;
    }
    let is_paging = |key: &str| PAGING_WORDS.iter().any(|word| key.to_lowercase().contains(word));
    let lists: Vec<_> = object.iter().filter(|(key, value)| value[0].is_object() && *key != "links").collect();
    let (key, deeper) = match lists[..] {
        [(key, _)] => (key, Vec::new()),
        [] => object
            .get_key_value("data")
            .and_then(|(key, data)| Some((key, path_to_list(data.as_object()?, stands_alone)?)))?,
        _ => return None,
    };
    let alone = stands_alone || object.keys().all(|other| other == key || is_paging(other));
    alone.then(|| [vec![key.clone()], deeper].concat())
}
