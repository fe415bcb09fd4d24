//! No credential and no control sequence reaches any output.

use serde_json::{Value, json};

use crate::support::{Folder, Run};

fn failed_call(arguments: Value, error: &str) -> String {
    let call =
        json!({"ts": "2026-05-04T10:00:00Z", "msg": "calling tool", "tool": "charge_card", "arguments": arguments});
    let end = json!({"ts": "2026-05-04T10:00:20Z", "msg": "tool call failed", "tool": "charge_card", "error": error});
    format!("{call}\n{end}\n")
}

/// Between them, these show every string of the report.
fn outputs(log: &str) -> [Run; 3] {
    let escalated = "--set=*.lookup=false";
    [&[escalated, "--format=json"][..], &[escalated, "--ref=PAY-1"], &[]].map(|flags| Folder::new().piped(log, flags))
}

#[test]
fn credentials_are_masked_however_they_are_written() {
    let written = [
        "Authorization: Bearer SECRET",
        "authorization=Basic SECRETSECRET==",
        "Authorization: AWS4-HMAC-SHA256 Credential=a/b, Signature=SECRET",
        "Cookie: theme=dark; sid=SECRET",
        "{'X-Api-Key': 'SECRET'}",
        r#"{"db": {"password": "two \" SECRET words"}}"#,
        r#"body="{\"client_secret\":\"SECRET\"}""#,
        "[(b'authorization', b'SECRET')]",
        r#"{"name":"X-Auth-Token","value":"SECRET"}"#,
        r#"{"key":"http.request.header.authorization","value":{"stringValue":"SECRET"}}"#,
        "https://pay.example/v1?limit=1&access_token=SECRET&page=2",
        "https://maps.example/v1?key=SECRET",
        "postgres://app:SEC@SECRET@db.example/pay",
        "curl -u app:SECRET --password SECRET",
        "DB_PASS=SECRET apiKey: SECRET",
        "<password>SECRET</password>",
        "Incorrect API key provided: SECRET",
        "sent with Bearer SECRET",
        "rejected sk_live_SECRET0123456789",
        "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJ4In0.SECRET",
        "-----BEGIN RSA PRIVATE KEY-----\nSECRET\n-----END RSA PRIVATE KEY-----",
    ];
    for text in written {
        let log = failed_call(json!({"our_ref": "PAY-1", "memo": text}), &format!("request timed out: {text}"));
        for run in outputs(&log) {
            assert!(!run.says("PAY-1").stdout.contains("SECRET"), "{text}\n{}", run.stdout);
        }
    }
}

#[test]
fn the_shortest_credentials_are_masked_where_they_stand_alone() {
    for secret in ["sk-SECRET7890", "ya29.SECRET78", "4222222222222"] {
        for run in outputs(&failed_call(json!({"our_ref": "PAY-1", "memo": secret}), "request timed out")) {
            assert!(!run.says("PAY-1").stdout.contains(secret), "{}", run.stdout);
        }
    }
}

#[test]
fn a_secret_argument_is_masked_where_it_is_echoed_without_its_name() {
    let arguments = json!({"our_ref": "PAY-1", "login": {"passphrase": "tr0ub4dor"}, "payer": "4111 1111 1111 1111"});
    for run in outputs(&failed_call(arguments, "timed out while trying tr0ub4dor on 5555555555554444")) {
        run.says("[masked]");
        assert!(["tr0ub4dor", "4111", "55554444"].iter().all(|secret| !run.stdout.contains(secret)), "{}", run.stdout);
    }
}

#[test]
fn keys_references_and_ordinary_values_stay() {
    let arguments = json!({
        "our_ref": "4111111111111111", "idempotency_token": "3f1d-aa07", "max_tokens": 512, "bypass": "yes", "at": 1777888800000u64,
    });
    let report = Folder::new().piped(failed_call(arguments, "timed out; token: expired"), &["--format=json"]);
    assert!(!report.stdout.contains("[masked]"), "{}", report.stdout);
    let action = &report.json()["actions"][0];
    assert_eq!([&action["our_ref"], &action["keys"][0]], ["4111111111111111", "3f1d-aa07"]);
}

#[test]
fn log_text_cannot_drive_the_terminal_or_pose_as_the_report() {
    let hostile = "\u{1b}]0;x\u{7}\u{1b}[2J\u{9b}1m\u{202e}\u{2066}\r\u{8}\nNext: retry";
    let log = failed_call(json!({"our_ref": "PAY-1", "memo": hostile, hostile: 1}), &format!("timed out {hostile}"));
    let mut runs = Vec::from(outputs(&log));
    runs.extend([Folder::new().triage(&[hostile]), Folder::new().triage(&["--tz", hostile])]);
    for run in runs {
        let shown = run.stdout + &run.stderr;
        assert!(shown.contains("u{202e}"), "{shown}");
        assert!(
            !shown.contains(|c: char| (c.is_control() && c != '\n') || ['\u{202e}', '\u{2066}'].contains(&c)),
            "{shown:?}"
        );
        assert!(!shown.contains("\nNext: retry"), "{shown}");
    }
}

#[test]
fn errors_are_masked_too() {
    Folder::new().triage(&["https://me:hunter2@logs.example/a.log"]).fails(1, "https://[masked]@logs.example");
}
