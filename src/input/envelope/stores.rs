//! A log store's document goes in, and comes out without the fields that the store added to what the program wrote.
//!
//! A store's fields differ from line to line. Taken for arguments, they would make a retry look like another write.

use serde_json::Value;

use crate::base::text::plain;
use crate::input::inspect;
use crate::input::json::{self, Object};

/// A store that keeps what the program wrote in known places. Names are plain, as [`plain_column`] gives them.
struct Store {
    /// It has all of these.
    marks: &'static [&'static str],
    /// The message, as text.
    message: &'static str,
    /// An object of the program's other fields.
    fields: Option<&'static str>,
}

const STORES: [Store; 11] = [
    // Splunk. Its other fields are extracted from the message.
    Store { marks: &["raw", "time"], message: "raw", fields: None },
    // Grafana, from Loki.
    Store { marks: &["line", "tsns"], message: "line", fields: None },
    Store { marks: &["line", "labels"], message: "line", fields: None },
    // Datadog's archives.
    Store { marks: &["attributes", "date", "service"], message: "message", fields: Some("attributes") },
    // Azure's Application Insights, in both of its schemas.
    Store { marks: &["customdimensions"], message: "message", fields: Some("customdimensions") },
    Store { marks: &["timegenerated", "properties"], message: "message", fields: Some("properties") },
    // Azure's ContainerLogV2, ContainerLog, Container Apps in both of its schemas, and App Service.
    Store { marks: &["timegenerated", "logmessage"], message: "logmessage", fields: None },
    Store { marks: &["timegenerated", "logentry"], message: "logentry", fields: None },
    Store { marks: &["timegenerated", "log"], message: "log", fields: None },
    Store { marks: &["timegenerated", "logs"], message: "logs", fields: None },
    Store { marks: &["timegenerated", "resultdescription"], message: "resultdescription", fields: None },
];
/// A program that logs one of these in its message logs the whole entry there.
const ENTRY_KEYS: [&str; 8] = ["ts", "time", "timestamp", "@timestamp", "asctime", "level", "levelname", "severity"];
/// The ends of the names of ids that a collector attaches, and that link lines.
const LINKING_IDS: [&str; 5] = ["traceid", "spanid", "requestid", "sessionid", "correlationid"];

/// `TimeGenerated [UTC]` is `timegenerated`.
pub fn plain_column(name: &str) -> String {
    plain(name.split_once(" [").map_or(name, |(name, _)| name))
}

fn store_of<'a>(names: impl Iterator<Item = &'a String>) -> Option<&'static Store> {
    let names: Vec<_> = names.map(|name| plain_column(name)).collect();
    let has = |wanted: &&str| names.iter().any(|name| name == wanted);
    STORES.iter().find(|store| store.marks.iter().all(has) && (has(&store.message) || store.fields.is_some()))
}

pub fn is_known<'a>(names: impl Iterator<Item = &'a String>) -> bool {
    store_of(names).is_some()
}

/// The message and the program's own fields, if `document` is in a known store's layout. Else it is left as it is.
pub fn take_written(document: &mut Object) -> Option<(String, Object)> {
    let store = store_of(document.keys())?;
    let mut take = |wanted: &str| {
        let name = document.keys().find(|name| plain_column(name) == wanted)?.clone();
        document.shift_remove(&name)
    };
    let message = take(store.message).as_ref().map(json::text_of).unwrap_or_default();
    let fields = match store.fields.and_then(take) {
        Some(Value::Object(fields)) => fields,
        Some(Value::String(text)) => serde_json::from_str(&text).unwrap_or_default(),
        _ => Object::new(),
    };
    Some((message, fields))
}

/// Whether a message has its own time or level as a field or at its start, so that what stands beside it was added.
pub fn is_whole_entry(message: &str) -> bool {
    match message.starts_with('{') {
        true => json::keys(message).is_some_and(|keys| keys.iter().any(|key| ENTRY_KEYS.contains(key))),
        false => {
            inspect::starts_with_stamp(message) || ["time=", "ts=", "level="].iter().any(|key| message.starts_with(key))
        }
    }
}

/// Stricter than [`is_whole_entry`], since a record's notes or metadata may hold a time too.
pub fn is_log_line(text: &str) -> bool {
    let is_logged = |keys: Vec<&str>| {
        keys.iter().any(|key| matches!(*key, "level" | "levelname" | "severity"))
            && keys.iter().any(|key| matches!(*key, "msg" | "message" | "event"))
    };
    let has_level = || text.split([' ', '[', ']', '=', '|']).take(8).any(inspect::is_level);
    is_whole_entry(text) && json::keys(text).map_or_else(has_level, is_logged)
}

pub fn is_linking_id(name: &str) -> bool {
    let name = plain(name);
    LINKING_IDS.iter().any(|end| name.ends_with(end))
}
