//! Message histories, traces and captures: what counts as one call, and what is no call.

use serde_json::{Value, json};

use crate::support::Folder;

const TIMEOUT: &str = "Error: request timed out";
const RECEIPT: &str = r#"{"booking_id":"VAN-310"}"#;

fn user(text: &str) -> Value {
    json!({"role": "user", "content": text})
}

fn call(id: &str, reference: &str) -> Value {
    let function = json!({"name": "book_van", "arguments": json!({"reference": reference}).to_string()});
    json!({"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": function}]})
}

fn result(id: &str, content: &str) -> Value {
    json!({"role": "tool", "tool_call_id": id, "content": content})
}

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

/// The reference, the effect and the number of attempts of every action, in the order of their references.
fn verdicts(text: &str) -> Vec<String> {
    let report = Folder::new().with("a.json", text).report(&["--all", "a.json"]);
    assert_eq!(report["summary"]["unread"], 0, "{text}");
    let verdict = |action: &Value| {
        let (reference, attempts) = (action["our_ref"].as_str().unwrap_or("-"), action["attempts"].as_array().unwrap());
        format!("{reference} {} {}", action["effect"].as_str().unwrap(), attempts.len())
    };
    let mut verdicts: Vec<String> = report["actions"].as_array().unwrap().iter().map(verdict).collect();
    verdicts.sort();
    verdicts
}

fn retried(first: &str, second: &str) -> Vec<Value> {
    vec![user("Book it."), call(first, "M-1"), result(first, TIMEOUT), call(second, "M-1"), result(second, RECEIPT)]
}

#[test]
fn a_history_reads_the_same_however_it_is_saved() {
    let messages = retried("call_1", "call_2");
    let nested = json!({"id": "run-7", "state": {"memory": {"messages": messages}}});
    for text in [
        lines(&messages),
        json!(messages).to_string(),
        format!("{:#}", json!(messages)),
        nested.to_string(),
        format!("{nested:#}"),
        json!({"id": 7, "body": json!({"messages": messages}).to_string()}).to_string(),
        format!("2026-05-04 10:00:00 DEBUG sending to the model: {}", json!(messages)),
    ] {
        assert_eq!(verdicts(&text), ["M-1 maybe_duplicated 2"], "{text}");
    }
}

#[test]
fn a_history_that_each_prompt_repeats_is_told_once() {
    // The last two ids are used again for the retry, as some providers do.
    let long = ["call_Qk3v9Zt1mW8xLp02", "call_Hd7s2Bn5cR4yTa61"];
    for [first, second] in [long, ["call_1", "call_2"], ["call_0", "call_0"], [long[0], long[0]]] {
        let messages = retried(first, second);
        let prompts = [1, 3, 5, 5].map(|length| json!({"model": "m", "messages": messages[..length]}));
        assert_eq!(verdicts(&lines(&prompts)), ["M-1 maybe_duplicated 2"], "{first} {second}");
    }
}

#[test]
fn a_retry_under_the_same_id_is_not_taken_for_a_copy() {
    let refusal = "MCP error -32602: Tool book_van not found";
    for id in ["call_0", "call_Qk3v9Zt1mW8xLp02"] {
        let messages = [call(id, "M-1"), result(id, refusal), call(id, "M-1")];
        assert_eq!(verdicts(&lines(&messages)), ["M-1 unknown 2"]);
        assert_eq!(verdicts(&json!(messages).to_string()), ["M-1 unknown 2"]);
    }
}

#[test]
fn one_conversations_result_does_not_answer_anothers_call() {
    let open = json!({"messages": [user("First."), call("call_1", "M-1")]});
    let done = json!({"messages": [user("Second."), call("call_1", "M-2"), result("call_1", RECEIPT)]});
    for runs in [[open.clone(), done.clone()], [done, open]] {
        assert_eq!(verdicts(&lines(&runs)), ["M-1 unknown 1", "M-2 executed 1"]);
        assert_eq!(verdicts(&format!("{:#}", json!(runs))), ["M-1 unknown 1", "M-2 executed 1"]);
    }
}

#[test]
fn schemas_prose_and_what_a_tool_returns_hold_no_calls() {
    let quoted = json!([call("call_9", "M-9"), result("call_9", TIMEOUT)]).to_string();
    let read = json!({"role": "assistant", "tool_calls": [{"id": "c1", "function": {"name": "read_file", "arguments": "{}"}}]});
    let schema = json!({"type": "function", "function": {"name": "cancel_van", "parameters": {"type": "object", "properties": {}}}});
    let messages = [user(&quoted), user("tool book_van timed out"), read, result("c1", &quoted)];
    assert_eq!(verdicts(&json!({"tools": [schema], "messages": messages}).to_string()), ["- none 1"]);
}

#[test]
fn a_framework_that_no_file_names_is_read_by_its_structure() {
    let steps = [
        json!({"kind": "said", "id": "s0", "at": "2026-05-04T10:00:00Z", "text": "Book two."}),
        json!({"kind": "do", "id": "s1", "at": "2026-05-04T10:00:01Z", "name": "book_van", "args": {"reference": "M-1"}}),
        json!({"kind": "got", "id": "s1", "at": "2026-05-04T10:00:02Z", "output": {"booking_id": "VAN-310"}}),
        json!({"kind": "do", "id": "s2", "at": "2026-05-04T10:00:03Z", "name": "book_van", "args": {"reference": "M-2"}}),
    ];
    for text in [lines(&steps), format!("{:#}", json!(steps)), json!({"id": "run", "steps": steps}).to_string()] {
        assert_eq!(verdicts(&text), ["M-1 executed 1", "M-2 unknown 1"], "{text}");
    }
}

#[test]
fn an_error_that_starts_like_a_python_object_is_read_to_its_end() {
    let messages =
        [call("call_1", "M-1"), result("call_1", "HTTPConnectionPool(host='depot', port=80): Read timed out.")];
    let report = Folder::new().with("a.json", lines(&messages)).report(&["a.json"]);
    assert_eq!(report["actions"][0]["step"], "query_our_ref");
}

#[test]
fn a_result_that_is_keyed_by_ids_has_not_changed_its_shape() {
    let read = |id: &str, card: &str| {
        let call = json!({"id": id, "function": {"name": "get_wallet", "arguments": json!({"of": id}).to_string()}});
        [
            json!({"role": "assistant", "tool_calls": [call]}),
            result(id, &json!({"cards": {card: {"left": 5}}}).to_string()),
        ]
    };
    let text = lines(&[read("a", "card_48563"), read("b", "card_75040"), read("c", "card_11893")].concat());
    assert_eq!(Folder::new().with("a.json", text).report(&["a.json"])["actions"], json!([]));
}

#[test]
fn calls_that_are_not_understood_are_unread() {
    let odd = json!({"role": "assistant", "content": "", "tool_calls": [{"verb": "book_van", "with": "M-2"}]});
    let messages = [user("Book."), call("call_1", "M-1"), result("call_1", RECEIPT), odd];
    let folder = Folder::new().with("a.json", json!(messages).to_string());
    assert_eq!(folder.report(&["a.json"])["summary"]["unread"], 1);
    assert_eq!(folder.triage(&["a.json", "--exit-code"]).code, 3);
}

#[test]
fn items_about_calls_that_are_not_understood_are_no_records_of_the_supplier() {
    let item = |id: &str| json!({"id": id, "step": {"type": "tool_request", "what": ["book_van"], "reference": "M-1"}});
    let log = "2026-05-04T10:00:00Z ERROR tool=book_van reference=M-1 error=\"read timed out\"\n";
    let folder = Folder::new().with("a.json", json!([item("S-1001"), item("S-1002")]).to_string()).with("b.log", log);
    let report = folder.report(&["a.json", "b.log"]);
    assert_eq!((&report["actions"][0]["effect"], &report["summary"]["unread"]), (&json!("unknown"), &json!(1)));
}

#[test]
fn an_event_cites_the_line_of_its_own_object() {
    let text = format!("{:#}", json!({"id": "run", "messages": retried("call_1", "call_2")}));
    let printed = Folder::new().with("a.json", &text).triage(&["events", "a.json"]).stdout;
    let line = |needle: &str| text.lines().position(|line| line.contains(needle)).unwrap();
    // Each object opens on the line before its first member.
    assert!(printed.contains(&format!("a.json:{}  call_sent", line(r#""id": "call_2""#))), "{printed}");
    assert!(printed.contains(&format!("a.json:{}  call_ended", line("VAN-310") - 2)), "{printed}");
}

fn span(id: &str, parent: &str, name: &str, seconds: [u64; 2], status: u8, attributes: Value) -> Value {
    let [start, end] = seconds.map(|second| format!("{}000000000", 1_778_578_200 + second));
    json!({"traceId": "ab", "spanId": id, "parentSpanId": parent, "name": name, "kind": 3, "startTimeUnixNano": start,
        "endTimeUnixNano": end, "status": {"code": status}, "attributes": attributes})
}

fn trace(spans: &[Value]) -> String {
    json!({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}).to_string()
}

fn tool(result: Option<&str>) -> Value {
    json!({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "book_van",
        "gen_ai.tool.call.arguments": r#"{"reference":"M-1"}"#, "gen_ai.tool.call.result": result})
}

#[test]
fn nested_spans_are_one_attempt_and_several_within_one_are_its_tries() {
    let outer = span("01", "", "execute_tool book_van", [0, 9], 0, tool(Some(RECEIPT)));
    let inner = |id, seconds, status| span(id, "01", "tools/call book_van", seconds, status, json!({}));
    assert_eq!(verdicts(&trace(&[inner("02", [0, 9], 0), outer.clone()])), ["M-1 executed 1"]);
    assert_eq!(verdicts(&trace(&[inner("02", [0, 6], 2), inner("03", [7, 9], 0), outer])), ["M-1 maybe_duplicated 2"]);
}

#[test]
fn spans_that_are_each_others_parent_are_still_a_call() {
    let failed = |id, parent| span(id, parent, "execute_tool book_van", [0, 9], 2, tool(None));
    assert_eq!(verdicts(&trace(&[failed("01", "02"), failed("02", "01")])), ["M-1 unknown 1"]);
}

#[test]
fn a_database_span_keeps_a_refusal_open_and_leaves_a_success_alone() {
    let insert = span("02", "01", "INSERT vans", [0, 1], 0, json!({"db.system": "postgresql"}));
    let select = span("02", "01", "SELECT vans", [0, 1], 0, json!({"db.system": "postgresql"}));
    let post = |status: u16| {
        let request = json!({"http.request.method": "POST", "url.full": "https://depot.example/vans", "http.response.status_code": status});
        span("03", "01", "POST", [1, 2], 0, request)
    };
    let call = |status, result| span("01", "", "execute_tool book_van", [0, 2], status, tool(result));
    let effect = |spans: &[Value]| verdicts(&trace(spans)).concat().split(' ').nth(1).unwrap().to_owned();
    assert_eq!(effect(&[call(2, None), select, post(422)]), "not_executed");
    assert_eq!(effect(&[call(2, None), insert.clone(), post(422)]), "unknown");
    assert_eq!(effect(&[call(0, Some(RECEIPT)), insert, post(201)]), "executed");
}

#[test]
fn a_call_whose_span_was_lost_is_read_from_the_models_span() {
    let asked = |id: &str, reference: &str| {
        let at = "llm.output_messages.0.message.tool_calls.0.tool_call";
        json!({"openinference.span.kind": "LLM", format!("{at}.id"): id, format!("{at}.function.name"): "book_van",
            format!("{at}.function.arguments"): json!({"reference": reference}).to_string()})
    };
    let spans = [
        span("01", "", "chat", [0, 1], 1, asked("call_1", "M-1")),
        span("02", "", "execute_tool book_van", [1, 2], 0, tool(Some(RECEIPT))),
        span("03", "", "chat", [2, 3], 1, asked("call_2", "M-2")),
    ];
    assert_eq!(verdicts(&trace(&spans)), ["M-1 executed 1", "M-2 unknown 1"]);
}

#[test]
fn every_spelling_of_otlp_is_read() {
    let spans = [span("AAAAAAAAAAE=", "", "execute_tool book_van", [0, 30], 2, tool(None))];
    let batch = json!({"resource": {}, "scopeSpans": [{"spans": spans}]});
    for document in [
        json!([{"resourceSpans": [batch]}]),
        json!([batch]),
        json!({"trace": {"resourceSpans": [batch]}}),
        json!({"batches": [batch]}),
        json!(spans),
        spans[0].clone(),
    ] {
        assert_eq!(verdicts(&document.to_string()), ["M-1 unknown 1"], "{document}");
    }
    Folder::new().with("a.json", trace(&spans)).triage(&["events", "a.json"]).says("id=0000000000000001");
}

#[test]
fn an_n8n_node_that_continues_after_its_error_has_failed() {
    let run = |item: Value| json!([{"startTime": 1_778_578_201_000_u64, "executionTime": 90, "executionStatus": "success", "data": {"main": [[{"json": item}]]}}]);
    let node = |name: &str, kind: &str| json!({"name": name, "type": kind, "onError": "continueRegularOutput", "parameters": {"method": "POST"}});
    let execution = |item| {
        json!({"id": "41", "data": {"resultData": {"runData": {"Book van": run(item), "Tidy": run(json!({"id": "X-1"}))}}},
            "workflowData": {"nodes": [node("Book van", "n8n-nodes-base.httpRequest"), node("Tidy", "n8n-nodes-base.set")]}})
    };
    assert_eq!(verdicts(&execution(json!({"error": {"message": "401 Unauthorized"}})).to_string()), ["- unknown 1"]);
    assert_eq!(verdicts(&execution(json!({"id": "VAN-310"})).to_string()), ["- executed 1"]);
}

#[test]
fn the_200_that_carries_mcp_in_a_capture_is_not_the_tools_outcome() {
    let capture = |content: Value| {
        let call = json!({"jsonrpc": "2.0", "id": 3, "method": "tools/call", "params": {"name": "book_van", "arguments": {"reference": "M-1"}}});
        let request =
            json!({"method": "POST", "url": "https://tools.example/mcp", "postData": {"text": call.to_string()}});
        let entry = json!({"startedDateTime": "2026-05-04T10:00:00Z", "time": 9000, "request": request, "response": {"status": 200, "content": content}});
        json!({"log": {"entries": [entry]}}).to_string()
    };
    // {"id":3,"result":{"structuredContent":{"id":"VAN-310"}}}
    let encoded = "eyJpZCI6MywicmVzdWx0Ijp7InN0cnVjdHVyZWRDb250ZW50Ijp7ImlkIjoiVkFOLTMxMCJ9fX0=";
    assert_eq!(verdicts(&capture(json!({"encoding": "base64", "text": encoded}))), ["M-1 executed 1"]);
    assert_eq!(
        verdicts(&capture(json!({"text": r#"{"id":3,"result":{"content":[],"isError":true}}"#}))),
        ["M-1 unknown 1"]
    );
    assert_eq!(verdicts(&capture(json!({}))), ["M-1 unknown 1"]);
}
