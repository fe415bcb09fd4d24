//! Lookups by an MCP tool.
#![cfg(unix)]

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use super::command::{ask, effects, with_lookup};
use super::*;

/// Answers `tools/list` with `tools.json` and `tools/call` with `result.json`, and keeps each call.
const STAND_IN: &str = r#"
while read -r line; do
  case $line in
    *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
    *tools/list*) result=$(cat tools.json) ;;
    *tools/call*) result=$(cat result.json); printf '%s\n' "$line" >> calls ;;
    *) continue ;;
  esac
  id=${line#*\"id\":}
  printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "${id%%,*}" "$result"
done
"#;

fn lookup(server: &str) -> String {
    format!(
        "mcp = {{ {server}, tool = 'find_bookings', arguments = {{ reference = '{{our_ref}}' }} }}\ntimeout = '60s'\n"
    )
}

fn stand_in(hints: Value, result: Value, more: &str) -> Folder {
    let tools = json!({"tools": [{"name": "find_bookings", "inputSchema": {"type": "object"}, "annotations": hints}]});
    with_lookup(UNKNOWN, &(lookup("command = ['sh', 'server.sh']") + more))
        .with("server.sh", STAND_IN)
        .with("tools.json", tools.to_string())
        .with("result.json", result.to_string())
}

fn said(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

#[test]
fn a_tool_is_called_only_if_it_is_known_to_be_a_read() {
    let (hinted, declare) = (json!({"readOnlyHint": true}), |kind| format!("[tools.find_bookings]\nkind = '{kind}'"));
    for (hints, more) in [(json!({}), String::new()), (hinted.clone(), declare("write"))] {
        let folder = stand_in(hints, said("[]"), &more);
        assert_could_not_look(&ask(&folder), "not known to be read-only");
        assert!(!folder.path().join("calls").exists());
    }
    for (hints, more) in [(json!({}), declare("read")), (hinted, String::new())] {
        let folder = stand_in(hints, said("[]"), &more);
        assert_could_not_look(&verdict(&mut lookup_command(&folder)), "--config");
        assert_is(&ask(&folder), "empty", "not_executed", "retry");
        assert!(folder.read("calls").contains(r#""arguments":{"reference":"SHIP-204"}"#));
    }
}

#[test]
fn only_a_plain_list_is_empty() {
    let given = |result| ask(&stand_in(json!({"readOnlyHint": true}), result, ""));
    assert_could_not_look(&given(json!({"content": [{"type": "text", "text": "[]"}], "isError": true})), "failed");
    assert_could_not_look(&given(said("No bookings could be loaded")), "neither JSON nor CSV");
    let mut hedged = said("Searched 1 of 3 shards");
    hedged["structuredContent"] = json!({"result": []});
    for result in [hedged, json!({"content": []})] {
        assert_is(&given(result), "partial", "unknown", "query_our_ref");
    }
}

#[test]
fn a_server_that_fails_could_not_look() {
    let crashing = with_lookup(UNKNOWN, &lookup("command = ['sh', '-c', 'echo no ledger here >&2; exit 1']"));
    assert_could_not_look(&ask(&crashing), "no ledger here");
    let down = Supplier::answering(vec![Response::new(503, "")]);
    assert_could_not_look(&ask(&with_lookup(UNKNOWN, &lookup(&format!("url = '{}/mcp'", down.url)))), "503");
}

#[test]
fn a_value_from_the_logs_is_a_whole_argument_of_the_tool() {
    let in_a_query = lookup("url = 'https://t.example/mcp'").replace("'{our_ref}'", "'ref = {our_ref}'");
    with_lookup(UNKNOWN, &in_a_query).triage(&["agent.log"]).fails(1, "whole argument");
    with_lookup(UNKNOWN, &lookup("command = ['serve', '{our_ref}']"))
        .triage(&["agent.log"])
        .fails(1, "only in `arguments`");
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
#[ignore = "needs FastMCP: .ci/with-lookups installs it"]
fn fastmcp_is_asked_over_stdio_and_http() {
    let python = std::env::var("TRIAGE_TEST_PYTHON").unwrap();
    let script = crate::support::repo("tests/cli/lookup/ledger_server.py");
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut server = Command::new(&python);
    let mut server = Running(
        server
            .arg(&script)
            .arg(address.port().to_string())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    while TcpStream::connect(address).is_err() {
        assert!(server.0.try_wait().unwrap().is_none(), "the server ended");
        std::thread::sleep(Duration::from_millis(100));
    }
    for server in [format!("command = [{python:?}, {script:?}]"), format!("url = 'http://{address}/mcp'")] {
        let folder = with_lookup(&(confirmed_writes(1) + &unknown_writes(3)), &lookup(&server));
        assert_eq!(effects(&folder), ["SHIP-1 executed", "SHIP-2 not_executed", "SHIP-3 unknown"], "{server}");
        assert_could_not_look(&ask(&folder), "the shard is offline");
    }
}
