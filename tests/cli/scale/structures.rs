//! Frames, spans, transcripts and prose with no ids are skipped like any other healthy call.

use serde_json::{Value, json};

use super::day::{Day, HEALTHY, Layout, Ties};
use super::{Compared, compare};
use crate::support::Folder;

const CALLS: u64 = 300;
/// It gets no answer.
const LOST: u64 = 150;

fn time(millis: u64) -> String {
    format!("2026-05-11T09:{:02}:{:02}.{:03}Z", millis / 60_000, millis / 1000 % 60, millis % 1000)
}

fn id(kind: u64, call: u64) -> String {
    format!("{:016x}", (call * 8 + kind + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

fn arguments(call: u64) -> Value {
    json!({"our_ref": format!("VAN-{}", 70_000 + call), "seats": call % 9 + 1})
}

fn receipt(call: u64) -> String {
    json!({"booking_id": format!("BK-{}", 880_000 + call)}).to_string()
}

/// `lines` gives those of each call, from its number and its time.
fn log(calls: impl Iterator<Item = u64>, lines: impl Fn(u64, u64) -> Vec<String>) -> String {
    calls.flat_map(|call| lines(call, call * 9_000)).map(|line| line + "\n").collect()
}

#[track_caller]
fn only_the_lost_call_is_open(compared: &Compared) {
    let report = &compared.read_under(50).report;
    assert_eq!((&report["summary"]["healthy"], &report["summary"]["actions"]), (&json!(CALLS - 1), &json!(1)));
    let action = &report["actions"][0];
    assert_eq!((&action["our_ref"], &action["effect"]), (&arguments(LOST)["our_ref"], &json!("unknown")));
}

#[test]
fn frames_are_paired_though_each_connection_counts_anew() {
    let frames = |call: u64, at: u64| {
        let frame = |after, way, mut body: Value| {
            body["jsonrpc"] = json!("2.0");
            format!("{} {way} {body}", time(at + after))
        };
        let (rpc, mut lines) = (call % 12 + 1, vec![]);
        if rpc == 1 {
            lines.push(frame(0, "->", json!({"id": 0, "method": "initialize", "params": {}})));
            lines.push(frame(1, "<-", json!({"id": 0, "result": {"protocolVersion": "2025-06-18"}})));
        }
        let params = json!({"name": "book_van", "arguments": arguments(call)});
        lines.push(frame(5, "->", json!({"id": rpc, "method": "tools/call", "params": params})));
        let result = json!({"content": [{"type": "text", "text": receipt(call)}]});
        lines.extend((call != LOST).then(|| frame(300, "<-", json!({"id": rpc, "result": result}))));
        lines
    };
    only_the_lost_call_is_open(&compare(&Folder::new().with("wire.log", log(0..CALLS, frames)), &[]));
}

#[test]
fn spans_are_skipped_whether_a_line_holds_one_calls_or_a_batch() {
    let spans = |call: u64, at: u64| {
        let nanos = |after: u64| format!("{}000000", 1_778_490_000_000 + at + after);
        let text = |key: &str, value: &str| json!({"key": key, "value": {"stringValue": value}});
        let span = |own: u64, parent: String, name: &str, attributes: Vec<Value>| {
            let status = if call == LOST { json!({"code": 2, "message": "Request timed out"}) } else { json!({}) };
            json!({"traceId": id(0, call).repeat(2), "spanId": id(own, call), "parentSpanId": parent, "name": name, "kind": 3,
                "startTimeUnixNano": nanos(own), "endTimeUnixNano": nanos(400 - own), "attributes": attributes, "status": status})
        };
        let mut tool = vec![
            text("gen_ai.tool.name", "book_van"),
            text("gen_ai.tool.call.arguments", &arguments(call).to_string()),
        ];
        tool.extend((call != LOST).then(|| text("gen_ai.tool.call.result", &receipt(call))));
        let mut http = vec![text("http.request.method", "POST"), text("url.full", "https://vans.example/bookings")];
        http.extend((call != LOST).then(|| text("http.response.status_code", "201")));
        [span(2, id(1, call), "POST", http), span(1, String::new(), "execute_tool book_van", tool)]
    };
    for calls in [1, 15] {
        let batch = |first: u64, _| {
            let spans: Vec<Value> = (first..first + calls).flat_map(|call| spans(call, call * 9_000)).collect();
            vec![json!({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}).to_string()]
        };
        let folder = Folder::new().with("spans.jsonl", log((0..CALLS).step_by(calls as usize), batch));
        only_the_lost_call_is_open(&compare(&folder, &[]));
    }
}

#[test]
fn sessions_share_their_samples_and_the_models_prose_is_not_read() {
    let turns = |call: u64, at: u64| {
        let turn = |after, role: &str, block: Value| {
            json!({"type": role, "timestamp": time(at + after), "message": {"role": role, "content": [block]}})
                .to_string()
        };
        let words = ["the", "call", "failed", "so", "I", "will", "book", "a", "van", "again"];
        let prose: Vec<&str> = id(3, call).bytes().map(|byte| words[usize::from(byte) % words.len()]).collect();
        let (own, is_error) = (format!("toolu_{}", id(1, call)), call == LOST);
        let result = if is_error { "MCP error -32001: Request timed out".to_owned() } else { receipt(call) };
        vec![
            turn(0, "assistant", json!({"type": "text", "text": prose.join(" ")})),
            turn(
                1,
                "assistant",
                json!({"type": "tool_use", "id": own, "name": "mcp__vans__book_van", "input": arguments(call)}),
            ),
            turn(
                500,
                "user",
                json!({"type": "tool_result", "tool_use_id": own, "content": result, "is_error": is_error}),
            ),
        ]
    };
    let add = |folder: Folder, first| folder.with(&format!("session-{first}.jsonl"), log(first..first + 10, turns));
    only_the_lost_call_is_open(&compare(&(0..CALLS).step_by(10).fold(Folder::new(), add), &[]));
}

#[test]
fn calls_with_no_ids_are_cut_apart_at_quiet_moments() {
    let mut day = Day::new(Layout::Prose, Ties::Nothing);
    let mut late = day.call(1_805_000);
    late.amount = 7;
    day.start(&late);
    day.tell(&late, 2_000, super::CLIENT, "tool call failed", &[("error", "request timed out")]);
    day.supplier(&late, 2_500, "201");
    day.tell(&late, 2_502, super::SERVER, "tool call completed", &[("payment_id", &late.receipt)]);
    let compared = compare(&day.folder(), &[]);
    let report = &compared.read_under(60).report;
    assert_eq!(
        (&report["summary"]["healthy"], &report["actions"][0]["receipts"]),
        (&json!(HEALTHY), &json!([late.receipt]))
    );
}
