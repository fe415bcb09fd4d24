//! With no logs, the person's own account is written down as a log, and judged like any other.

use anyhow::Result;
use serde_json::json;

use super::prompt::{ask, choose, say};
use crate::base::time::{Moment, Span};
use crate::config::Setting;

const TIMEOUT: (&str, bool) = ("timed out with no response", false);

/// What the person may have seen, the same in a log's words, and whether it says that there was just one request.
const FAILURES: [(&str, (&str, bool)); 7] = [
    ("It timed out, was cancelled or got no answer", TIMEOUT),
    ("A server error (5xx), or the connection broke", ("HTTP 500 Internal Server Error", false)),
    ("Its only request could not connect", ("[Errno 111] Connection refused", true)),
    ("Its only request was rate-limited (429)", ("HTTP 429 Too Many Requests", true)),
    ("Its only request was rejected as invalid (400, 422)", ("HTTP 422 Unprocessable Entity", true)),
    ("Its only request was denied (401, 403)", ("HTTP 403 Forbidden", true)),
    ("What it looked for was not found (404)", ("HTTP 404 Not Found", false)),
];

/// The log, and the setting that stands for "its only request".
pub fn ask_for_log() -> Result<(String, Option<Setting>)> {
    say("", "No logs, so a few questions stand in for them.");
    let tool = ask("Which tool was called?", word)?.unwrap_or_else(|| "the_tool".into());
    let (error, is_only_request) = choose("What did the caller see?", &FAILURES)?.unwrap_or(TIMEOUT);
    let our_ref = ask("Which reference of ours did the call carry, such as an order number?", word)?;
    let key = ask("Which idempotency key did it carry?", word)?;
    let age: Option<Span> =
        ask("How long ago did it fail (90s, 10m, 2h)?", |text| text.trim_end_matches("ago").trim().parse())?;
    // With no time, neither an empty lookup nor a key's retention can be relied on.
    let time = age.map(|age| (Moment::now() - age).rfc3339());
    let given = [("our_ref", our_ref), ("idempotency_key", key)];
    let arguments: serde_json::Map<_, _> =
        given.into_iter().filter_map(|(name, value)| Some((name.into(), value?.into()))).collect();
    let call = json!({"time": time, "logger": "mcp.client", "msg": "calling tool", "tool": tool, "request_id": "1", "arguments": arguments});
    let end = json!({"time": time, "logger": "mcp.client", "msg": "tool call failed", "tool": tool, "request_id": "1", "error": error});
    let setting = is_only_request.then(|| Setting { tool, field: "single_request".into(), value: "true".into() });
    Ok((format!("{call}\n{end}\n"), setting))
}

fn word(text: &str) -> Result<String, String> {
    if text.contains(char::is_whitespace) { Err("Give it as one word.".into()) } else { Ok(text.into()) }
}
