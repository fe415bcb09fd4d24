//! Only proof closes a write. Each test starts from a log that proves an outcome, and changes one thing in it.

use serde_json::Value;

use crate::support::Folder;

const START: &str = "00:00.0 INFO calling tool create_payment call_id=c-81aa amount=120 our_ref=INV-881";
const TIMED_OUT: &str = "00:30.0 ERROR tool create_payment timed out call_id=c-81aa";
const RETRY: &str = "00:40.0 INFO calling tool create_payment call_id=c-92bb amount=120 our_ref=INV-881
00:41.0 INFO tool create_payment succeeded call_id=c-92bb payment_id=PAY-7782";
const URL: &str = "https://pay.example/v1/payments";

/// Each line starts with its minute and second.
fn log(lines: &[&str]) -> String {
    let dated = |line: &str| format!("2026-05-04T10:{}\n", line.replacen(' ', "00Z ", 1));
    lines.iter().flat_map(|lines| lines.lines()).map(dated).collect()
}

fn action(folder: Folder, flags: &[&str]) -> Value {
    let report = folder.report(&[&[".", "--all", "--tool", "create_payment"], flags].concat());
    report["actions"][0].clone()
}

#[track_caller]
fn has_effect(effect: &str, lines: &[&str]) {
    let folder = Folder::new().with("a.log", log(&[&[START], lines].concat()));
    assert_eq!(action(folder, &["--settle", "2m"])["effect"], effect, "{lines:?}");
}

#[test]
fn a_success_needs_nothing_against_it() {
    let returned = |result: &str| format!("00:00.8 INFO tool create_payment returned call_id=c-81aa result={result}");
    for result in [
        r#"{"id": "pay_7781", "failure_code": null, "refunded": false}"#,
        r#""Created payment PAY-7781. It will be delivered on Monday""#,
        r#"{"exit_code": 0, "stdout": "error: 429 Too Many Requests"}"#,
    ] {
        has_effect("executed", &[&returned(result)]);
    }
    for result in [
        r#"{"id": "pay_7781", "failure_code": "card_declined"}"#,
        r#"{"id": "pay_7781", "canceled_at": "2026-05-04T10:00:00Z"}"#,
        r#"{"id": "pay_7781", "status": "LIMBO_X7"}"#,
        r#"{"data": {"paymentCreate": {"payment": {"id": "pay_7781", "status": "FAILED"}}}}"#,
        r#"{"status": "accepted", "task_id": "tsk_88123"}"#,
        r#"{"id": "j-88123", "status": "accepted", "poll_url": "/jobs/j-88123"}"#,
        r#"{"id": "pay_7781", "object": "error"}"#,
        r#"{"ok": true, "exit_status": 2}"#,
        r#""Payment PAY-7781 created and then rolled back""#,
        r#""Payment will be created shortly""#,
        r#""Created 2 of 5 payments""#,
        r#""Successfully connected to the bank""#,
    ] {
        has_effect("unknown", &[&returned(result)]);
    }
    for fields in ["dry_run=true", "rc=2", "errors=2", "payment_id=PAY-7781 payment_status=declined"] {
        has_effect("unknown", &[&format!("00:00.8 INFO tool create_payment succeeded call_id=c-81aa {fields}")]);
    }
}

#[test]
fn another_success_within_the_call_is_not_the_writes() {
    let within = |effect, line: &str| has_effect(effect, &[&format!("00:10.0 INFO {line}"), TIMED_OUT]);
    within("executed", &format!("POST {URL} status=200 call_id=c-81aa"));
    within("executed", "payment PAY-7781 created our_ref=INV-881");
    for line in [
        &format!("POST {URL}?dry_run=true status=200 call_id=c-81aa"),
        &format!("POST {URL}/validate status=200 call_id=c-81aa"),
        &format!("POST {URL} status=207 call_id=c-81aa"),
        "POST https://hooks.slack.com/services/T1 status=200 call_id=c-81aa",
        "ticket TCK-8812 created our_ref=INV-881",
        "lock released ok call_id=c-81aa",
        "tool create_payment rollback succeeded call_id=c-81aa",
        "tool create_payment started successfully call_id=c-81aa",
        "tool create_payment heartbeat status=ok call_id=c-81aa",
        "assistant: I have created payment PAY-7781 for INV-881.",
        "final answer: Payment PAY-7781 for INV-881 created successfully",
    ] {
        within("unknown", line);
    }
}

#[test]
fn a_program_may_be_called_assistant() {
    let lines = [
        "00:00.0 INFO assistant: calling tool create_payment",
        "00:01.0 INFO assistant: tool create_payment succeeded",
    ];
    assert_eq!(action(Folder::new().with("a.log", log(&lines)), &[])["effect"], "executed");
}

#[test]
fn a_refusal_clears_nothing_if_anything_points_to_more() {
    let relayed = |effect, rest: &str| {
        let error = format!("Client error '422 Unprocessable Entity' for url '{URL}'{rest}");
        has_effect(effect, &[&format!("00:00.8 ERROR tool create_payment failed call_id=c-81aa error={error:?}")]);
    };
    relayed("not_executed", ": amount must be positive");
    for rest in [
        ": reference has been taken",
        ": 3 processed, 2 invalid",
        " (batch 3 of 5)",
        " on second try",
        ": queued for later",
        " at the mirror",
    ] {
        relayed("unknown", rest);
    }
    let shown = |effect, rest: &str| {
        let failed = "00:00.6 ERROR tool create_payment failed call_id=c-81aa";
        has_effect(effect, &[&format!("00:00.3 INFO POST {URL}{rest} status=429 call_id=c-81aa"), failed]);
    };
    shown("not_executed", "");
    for rest in [
        "/pay_991/confirm",
        " payment_id=pay_7781",
        " written=3",
        " x-stainless-retry-count=1",
        " retry_in=2s",
        r#" error="slow down, will retry""#,
    ] {
        shown("unknown", rest);
    }
}

#[test]
fn records_that_differ_in_a_field_not_known_to_be_harmless_are_not_reversed() {
    for (column, first, second, is_reversed) in [
        ("memo", "rent", "rent", true),
        ("balance", "880", "760", true),
        ("Belegnummer", "10023", "10024", true),
        ("iban", "DE110001", "DE220002", false),
        ("instalment", "1", "2", false),
        ("on_hold", "true", "false", false),
        ("reversed_by", "PAY-7790", "", false),
    ] {
        let export = format!(
            "id,reference,amount,created_at,{column}\n\
             PAY-7781,INV-881,120,2026-05-04T10:00:05Z,{first}\nPAY-7782,INV-881,120,2026-05-04T10:00:41Z,{second}\n"
        );
        let action =
            action(Folder::new().with("a.log", log(&[START, TIMED_OUT, RETRY])).with("export.csv", export), &[]);
        assert_eq!(action["step"], if is_reversed { "reconcile" } else { "escalate" }, "{column}");
    }
}

#[test]
fn a_record_that_may_have_been_taken_back_is_not_reversed() {
    let made = "00:01.0 INFO tool create_payment succeeded call_id=c-81aa payment_id=PAY-7781";
    has_effect("duplicated", &[made, RETRY]);
    for line in ["payment PAY-7781 voided", "calling tool cancel_payment call_id=c-55cc payment_id=PAY-7781"] {
        has_effect("maybe_duplicated", &[made, &format!("00:20.0 INFO {line}"), RETRY]);
    }
}

#[test]
fn an_empty_lookup_must_be_fresh_and_list_every_record_of_the_kind() {
    let looked_up = |effect, path: &str, remark: &str, result: &str| {
        let lookup = format!(
            "10:00.0 INFO calling tool list_payments call_id=c-77dd our_ref=INV-881\n\
             10:00.3 INFO GET {URL}{path}?our_ref=INV-881 status=200 {remark} call_id=c-77dd\n\
             10:00.4 INFO tool list_payments succeeded call_id=c-77dd result={result}"
        );
        has_effect(effect, &[&format!("00:00.1 INFO sending POST {URL} call_id=c-81aa"), TIMED_OUT, &lookup]);
    };
    looked_up("not_executed", "", "", "[]");
    looked_up("not_executed", "/search", "", r#"{"count": 0}"#);
    looked_up("unknown", "/archived", "", "[]");
    looked_up("unknown", "", "(cached)", "[]");
    looked_up("unknown", "", "", r#"{"count": 0, "degraded": true}"#);
}

#[test]
fn a_read_verb_that_may_be_a_noun_yields_to_a_verb_after_it() {
    for (call, kind) in [
        ("read_file path=a.txt", "read"),
        ("search_audit_log q=x", "read"),
        ("get_last_import x=1", "read"),
        ("list_bikes max_price=100", "read"),
        ("search_index_rebuild x=1", "write"),
        ("read_replica_promote x=1", "write"),
        ("lookup_table_optimize x=1", "write"),
        ("list_bike asking_price=100", "write"),
    ] {
        let folder = Folder::new().with("a.log", log(&[&format!("00:00.0 INFO calling tool {call}")]));
        assert_eq!(folder.report(&["a.log"])["actions"][0]["kind"], kind, "{call}");
    }
}

#[test]
fn a_key_is_named_as_the_reason_for_a_write() {
    let folder = Folder::new().with("a.log", log(&[&format!("{START} idempotency_key=k-5e1c77"), TIMED_OUT]));
    assert_eq!(action(folder, &[])["kind_rule"], "key");
}
