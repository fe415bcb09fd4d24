//! A line goes in, and comes out as a row if it is a record in JSON, as `jq -c` and database exports print them.

use crate::base::text::{is_one_of, plain};
use crate::input::json::{self, Object};

/// An object with one of these is an entry of a log, a message or a call.
const ENTRY_KEYS: [&str; 24] = [
    "jsonrpc",
    "method",
    "msg",
    "message",
    "text",
    "event",
    "action",
    "op",
    "level",
    "lvl",
    "severity",
    "logger",
    "time",
    "ts",
    "timestamp",
    "tool",
    "toolname",
    "role",
    "content",
    "data",
    "error",
    "result",
    "args",
    "arguments",
];

/// Logs name their fields in any words, so a record must show that it is one: by the date on which it was made.
pub fn row(text: &str) -> Option<Object> {
    let text = text.trim_end().trim_end_matches(',');
    let keys = Vec::from_iter(json::keys(text)?.into_iter().map(plain));
    let is_a_date = |key: &String| {
        key.starts_with("created") || key.starts_with("creation") || (key.ends_with("date") && key != "date")
    };
    let is_a_record = keys.iter().any(is_a_date) && !keys.iter().any(|key| is_one_of(key, &ENTRY_KEYS));
    is_a_record.then(|| serde_json::from_str(text).ok())?
}

/// An empty line, a fence or a comment.
pub fn may_stand_between_rows(text: &str) -> bool {
    text.trim().is_empty() || ["```", "#", "//"].iter().any(|mark| text.starts_with(mark))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_dated_object_with_no_field_of_an_entry_is_a_row() {
        for (text, is_row) in [
            (r#"{"id":"PO-7","our_ref":"REQ-1","created_at":"2026-05-04T10:00:00Z"}"#, true),
            (r#"{"Order No":"PO-7","Order Date":"2026-05-04"},"#, true),
            (r#"{"id":"PO-7","created_at":"2026-05-04T10:00:00Z","msg":"order created"}"#, false),
            (r#"{"zeit":"2026-05-04T10:00:00Z","meldung":"Aufruf","our_ref":"REQ-1"}"#, false),
        ] {
            assert_eq!(super::row(text).is_some(), is_row, "{text}");
        }
    }
}
