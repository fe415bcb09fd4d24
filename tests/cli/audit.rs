//! `triage audit`.

use serde_json::{Value, json};

use crate::agent::{Agent, TIMED_OUT, assert_inert_markdown, assert_no_control_character, double_refund};
use crate::lookup::supplier::{Response, Supplier};
use crate::support::Folder;

const TOOLS: &str = r#"{"jsonrpc": "2.0", "id": 1, "result": {"tools": [
  {"name": "send_email", "annotations": {"idempotentHint": true},
   "inputSchema": {"type": "object", "properties": {"to": {}, "body": {}}}},
  {"name": "book_courier", "inputSchema": {"type": "object", "properties": {"our_ref": {}, "idempotency_key": {}}}},
  {"name": "get_order", "annotations": {"readOnlyHint": true}, "inputSchema": {"type": "object"}},
  {"name": "list_orders", "inputSchema": {"type": "object"}}
]}}"#;

const DEDUPES: &str = "[tools.pay]\ndedupes = true\nforwards_key = true\n";

/// A lookup at a supplier of the test's own.
fn lookup_at(supplier: &Supplier) -> String {
    format!("[tools.pay.lookup]\nurl = '{}/payments?our_ref={{our_ref}}'\n", supplier.url)
}

fn lookup() -> String {
    lookup_at(&Supplier::answering(vec![Response::new(500, "")]))
}

fn fleet() -> Folder {
    double_refund()
        .with("tools.json", TOOLS)
        .with("triage.toml", "[tools.book_courier]\ndedupes = true\nforwards_key = true\nowner = 'logistics'\n")
}

fn keyed(our_ref: &str, key: &str) -> Value {
    json!({"our_ref": our_ref, "idempotency_key": key})
}

fn paid(arguments: Value) -> Agent {
    Agent::default().succeeds("pay", arguments, json!({"id": "TX-1"}))
}

/// The first write tool's answers, recovery and gaps; and the exit status.
fn verdict(folder: &Folder, more: &[&str]) -> (String, i32) {
    let run = folder.triage(&[&["audit", "--format", "json", "--exit-code"], more].concat());
    let tool = &run.json()["writes"][0];
    let gaps = tool["gaps"].as_array().unwrap_or_else(|| panic!("{run:#?}")).iter().map(|gap| &gap["code"]);
    let words =
        [&tool["can_find_out"]["answer"], &tool["can_repeat"]["answer"], &tool["recovery"]].into_iter().chain(gaps);
    (words.map(|word| word.as_str().unwrap_or("-")).collect::<Vec<_>>().join(" "), run.code)
}

#[track_caller]
fn assert_verdict(agent: Agent, config: &str, expected: &str, code: i32) {
    assert_eq!(verdict(&agent.folder().with("triage.toml", config), &["agent.log"]), (expected.into(), code));
}

#[test]
fn each_format() {
    for format in ["text", "json", "markdown"] {
        let run = fleet().triage(&["audit", ".", "--format", format]);
        assert_eq!(run.code, 0);
        insta::assert_snapshot!(format!("fleet_{format}"), run.stdout);
    }
}

#[test]
fn a_declaration_gives_a_recovery_and_is_labelled_as_one() {
    assert_verdict(paid(keyed("A-1", "k-1")), "", "unknown unknown - no_lookup dedupes_undeclared", 20);
    assert_verdict(paid(keyed("A-1", "k-1")), &lookup(), "declared unknown query_our_ref dedupes_undeclared", 0);
    assert_verdict(paid(keyed("A-1", "k-1")), DEDUPES, "unknown declared replay_key no_lookup", 0);
}

#[test]
fn the_logs_outrank_a_declaration() {
    let both = DEDUPES.to_owned() + &lookup();
    let one_bare_call = paid(keyed("A-1", "k-1")).succeeds("pay", json!({"amount": 5}), json!({"id": "TX-2"}));
    assert_verdict(one_bare_call, &both, "no no - no_reference no_key", 20);

    let new_key =
        Agent::default().fails("pay", keyed("A-1", "k-1"), TIMED_OUT).fails("pay", keyed("A-1", "k-2"), TIMED_OUT);
    assert_verdict(new_key, DEDUPES, "unknown no - no_lookup key_changed", 20);

    let two_receipts = Agent::default().duplicates("pay", keyed("A-1", "k-1"));
    assert_verdict(two_receipts, &both, "declared no query_our_ref key_ignored", 0);
}

#[test]
fn a_replay_is_observed_proof() {
    let replayed = paid(keyed("A-1", "k-1")).succeeds("pay", keyed("A-1", "k-1"), json!({"id": "TX-1"}));
    assert_verdict(replayed, "", "unknown observed replay_key no_lookup dedupes_undeclared", 0);
}

#[test]
fn a_key_counts_only_if_it_is_seen_or_declared_to_arrive() {
    let config = "[tools.pay]\ndedupes = true\n";
    assert_verdict(paid(keyed("A-1", "k-1")), config, "unknown unknown - no_lookup forwarding_unproven", 20);
}

#[test]
fn an_uncalled_tool_is_a_read_by_its_hint_or_name_unless_strict() {
    let folder = Folder::new().with("tools.json", TOOLS);
    assert_eq!(folder.report(&["audit", "tools.json"])["summary"]["read_tools"], 2);
    assert_eq!(folder.report(&["audit", "tools.json", "--strict"])["summary"]["read_tools"], 0);
}

#[test]
fn a_probe_passes_only_when_it_finds_the_known_write() {
    let holding = |id| Response::json(json!([{"id": id, "our_ref": "A-1"}]));
    let broken = "no unknown - lookup_broken dedupes_undeclared";
    for (response, expected, code) in [
        (holding("TX-1"), "observed unknown query_our_ref dedupes_undeclared", 0),
        (holding("TX-2"), broken, 20),
        (Response::json(json!([])), broken, 20),
        (Response::new(200, "<html>Sign in</html>"), broken, 20),
    ] {
        let supplier = Supplier::answering(vec![response]);
        let folder = paid(keyed("A-1", "k-1")).folder().with("triage.toml", lookup_at(&supplier));
        verdict(&folder, &["agent.log"]);
        assert!(supplier.requests().is_empty());
        assert_eq!(verdict(&folder, &["agent.log", "--lookup"]), (expected.into(), code));
        assert_eq!(supplier.targets(), ["/payments?our_ref=A-1"]);
    }
}

#[test]
fn a_probe_with_a_named_reference_needs_no_logs() {
    let supplier = Supplier::answering(vec![Response::json(json!([{"id": "TX-8", "our_ref": "A-8"}]))]);
    let folder = Folder::new().with("triage.toml", lookup_at(&supplier));
    let run = folder.triage(&["audit", "--lookup", "--probe", "pay=A-8", "--exit-code"]);
    assert_eq!(run.says("Asked about A-8, and found TX-8.").code, 0);
    folder.triage(&["audit", "--lookup", "--probe", "pya=A-8"]).fails(1, "pya, which has no lookup");
}

#[test]
fn piped_input_is_audited_beside_the_config() {
    let run = Folder::new().with("triage.toml", DEDUPES).piped(TOOLS, &["audit"]);
    run.says("send_email").says("pay unknown yes, declared replay_key");
}

#[test]
fn a_read_that_hides_its_failure_is_named() {
    let server = "time=2026-03-17T10:00:00.500Z level=error msg=\"upstream response\" tool=search_parts request_id=c1 \
        method=GET url=https://parts.example/v1/parts status=503\n";
    let agent = Agent::default()
        .succeeds("search_parts", json!({"q": "valve"}), json!({"items": []}))
        .fails("get_part", json!({"id": "p1"}), "503 Service Unavailable")
        .succeeds("list_shelves", json!({}), json!({"items": [1]}));
    let audit = agent.folder().with("server.log", server).report(&["audit", "."]);
    let reads = audit["reads"].as_array().unwrap().iter();
    let answers: Vec<_> =
        reads.map(|tool| json!([tool["tool"], tool["can_tell_empty_from_failed"]["answer"]])).collect();
    assert_eq!(json!(answers), json!([["get_part", "observed"], ["list_shelves", "unknown"], ["search_parts", "no"]]));
}

#[test]
fn thin_input_never_passes_the_gate() {
    let noise = Folder::new().with("app.log", "listening on port 8080\n");
    noise.triage(&["audit", "app.log"]).fails(3, "no tool was recognised");
    noise.triage(&["audit"]).fails(1, "nothing to audit");
    let cut_short =
        paid(keyed("A-1", "k-1")).folder().with("triage.toml", lookup()).with("more.log.gz", [0x1f, 0x8b, 8, 0, 0]);
    cut_short.triage(&["audit", ".", "--exit-code"]).fails(3, "the input is partial");
}

#[test]
fn a_hostile_tool_name_stays_text() {
    let tools = json!({"tools": [{"name": crate::agent::HOSTILE, "inputSchema": {"type": "object"}}]});
    let folder = Folder::new().with("tools.json", tools.to_string());
    assert_inert_markdown(&folder.triage(&["audit", "tools.json", "--format", "markdown"]).stdout);
    for format in ["text", "json"] {
        assert_no_control_character(&folder.triage(&["audit", "tools.json", "--format", format]).says("EVIL").stdout);
    }
}
