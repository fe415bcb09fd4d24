//! One incident, for the tests that put it through every form in which logs arrive.

use serde_json::{Value, json};

/// The client gave up on one booking, and was told only that the other failed.
pub const CLIENT: &str = r#"2026-03-23T09:00:01.100Z INFO calling tool book_van arguments={"our_ref":"MOVE-7301","town":"Besançon"}
2026-03-23T09:00:31.100Z ERROR tool book_van timed out after 30s our_ref=MOVE-7301
2026-03-23T09:20:00.100Z INFO calling tool hire_crew arguments={"our_ref":"MOVE-7302","size":3}
2026-03-23T09:20:00.400Z ERROR tool hire_crew failed our_ref=MOVE-7302
"#;

/// Both verdicts rest on it: the first on one line, the second on a whole traceback.
pub const SERVER: &str = r#"2026-03-23T09:00:01.120Z INFO tools/call received tool=book_van arguments={"our_ref":"MOVE-7301","town":"Besançon"}
2026-03-23T09:00:38.500Z INFO supplier responded POST /v1/bookings status=201 booking_id=VAN-55120 our_ref=MOVE-7301
2026-03-23T09:20:00.120Z INFO tools/call received tool=hire_crew arguments={"our_ref":"MOVE-7302","size":3}
2026-03-23T09:20:00.300Z ERROR tool hire_crew failed our_ref=MOVE-7302
Traceback (most recent call last):
  File "/srv/moves/crew.py", line 12, in hire_crew
    reply = await client.post("/v1/crews", json=body)
httpx.HTTPStatusError: Client error '429 Too Many Requests' for url 'https://crew.example/v1/crews'
"#;

pub fn expected() -> Value {
    json!([
        {"tool": "book_van", "our_ref": "MOVE-7301", "effect": "executed", "step": "reconcile", "receipts": ["VAN-55120"]},
        {"tool": "hire_crew", "our_ref": "MOVE-7302", "effect": "not_executed", "step": "retry", "receipts": []},
    ])
}

/// What [`expected`] holds, from a report.
pub fn verdicts(report: &Value) -> Value {
    let fields = ["tool", "our_ref", "effect", "step", "receipts"];
    let verdict = |action: &Value| fields.iter().map(|field| (*field, action[field].clone())).collect::<Value>();
    report["actions"].as_array().unwrap().iter().map(verdict).collect()
}

pub fn gaps(report: &Value) -> Vec<&str> {
    let notes = report["notes"].as_array().unwrap().iter();
    notes.filter(|note| note["code"] == "partial_input").map(|note| note["text"].as_str().unwrap()).collect()
}

/// A line, and when a collector took it.
pub struct Collected {
    pub text: String,
    /// `09:00:01.120`
    pub clock: String,
    pub millis: u64,
}

impl Collected {
    pub fn iso(&self) -> String {
        format!("2026-03-23T{}Z", self.clock)
    }

    pub fn iso_nanos(&self) -> String {
        format!("2026-03-23T{}000123Z", self.clock)
    }

    pub fn nanos(&self) -> String {
        format!("{}000000", self.millis)
    }
}

/// A line with no time of its own is collected with the one before it.
pub fn collected(log: &str) -> Vec<Collected> {
    const MIDNIGHT: u64 = 1_774_224_000_000;
    let mut clock = "";
    let collect = |line| {
        clock = str::strip_prefix(line, "2026-03-23T").map_or(clock, |rest| &rest[..12]);
        let parts = clock.split([':', '.']).map(|part| part.parse::<u64>().unwrap());
        let millis: u64 = parts.zip([3_600_000, 60_000, 1000, 1]).map(|(part, unit)| part * unit).sum();
        Collected { text: line.to_owned(), clock: clock.to_owned(), millis: MIDNIGHT + millis }
    };
    log.lines().map(collect).collect()
}
