//! An OTLP log record goes in; its message and its fields come out.

use serde_json::Value;

use super::content::Opened;
use super::document;
use super::spans::{any_value, attributes, id, is_stated, service};
use crate::input::json::{stamp_of, text_of};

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
