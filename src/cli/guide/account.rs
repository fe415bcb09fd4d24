//! With no logs, the person's own account is written down as a log, and judged like any other.

use anyhow::Result;
use serde_json::json;

use super::prompt::{ask, choose, say};
use crate::base::time::{Moment, Span};

/// What the person may have seen, and the same in a log's words.
const FAILURES: [(&str, &str); 7] = [
    ("It timed out, was cancelled or got no answer", "timed out with no response"),
    ("A server error (5xx), or the connection broke", "HTTP 500 Internal Server Error"),
    ("Its only try could not connect", "connection refused"),
    ("Its only try was rate-limited (429)", "HTTP 429 Too Many Requests"),
    ("Its only try was rejected as invalid (400, 422)", "HTTP 422 Unprocessable Entity"),
    ("Its only try was denied (401, 403)", "HTTP 403 Forbidden"),
    ("What it looked for was not found (404)", "HTTP 404 Not Found"),
];

pub fn ask_for_log() -> Result<String> {
    say("", "No logs, so a few questions stand in for them.");
    let tool = ask("Which tool was called?", word)?.unwrap_or_else(|| "unknown".into());
    let error = choose("What did the caller see?", &FAILURES)?.unwrap_or("timed out with no response");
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
    Ok(format!("{call}\n{end}\n"))
}

fn word(text: &str) -> Result<String, String> {
    if text.contains(char::is_whitespace) { Err("Give it as one word.".into()) } else { Ok(text.into()) }
}
