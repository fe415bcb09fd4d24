//! An empty reply proves absence only if nothing in it, beside it or about the search speaks against that.

use super::*;

#[track_caller]
fn assert_partial(action: &Value, reason: &str) {
    assert_is(action, "partial", "unknown", "query_our_ref");
    assert!(action["lookups"][0]["text"].as_str().unwrap().contains(reason), "{:#}", action["lookups"]);
}

#[test]
fn a_field_that_is_not_known_is_named_and_can_be_accepted() {
    for (mut body, field) in [
        (json!({"code": 500}), "code"),
        (json!({"metadata": {"continue": "eyJ2"}}), "metadata.continue"),
        (json!({"unreachable": ["eu-west"]}), "unreachable"),
        (json!({"region": "eu"}), "region"),
    ] {
        body["bookings"] = json!([]);
        let replies = || vec![Response::json(body.clone())];
        assert_partial(&given(replies(), "accept = [\"other\"]"), &format!("`{field}`"));
        assert_is(&given(replies(), &format!("accept = [\"{field}\"]")), "empty", "not_executed", "retry");
    }
}

#[test]
fn a_header_that_tells_of_more_or_of_a_cache_is_named() {
    for (name, value) in [
        ("x-ms-continuation-nextrowkey", "1!8!c2"),
        ("x-next-page", "2"),
        ("x-total-count", "3"),
        ("x-wp-totalpages", "2"),
        ("content-range", "*/3"),
        ("age", "900"),
        ("cf-cache-status", "HIT"),
    ] {
        assert_partial(&given(vec![bookings(&[]).header(name, value)], ""), &format!("`{name}`"));
    }
    let usual =
        [("x-total-count", "0"), ("x-next-page", ""), ("x-ratelimit-count", "7"), ("x-cache", "MISS"), ("age", "0")];
    let reply = usual.iter().fold(bookings(&[]), |reply, (name, value)| reply.header(name, value));
    assert_is(&given(vec![reply], ""), "empty", "not_executed", "retry");
}

#[test]
fn a_search_by_more_than_the_reference_settles_nothing() {
    let supplier = Supplier::answering(vec![bookings(&[])]);
    let with = |query: &str, more: &str| {
        let url = format!("book_freight.lookup.url={}/bookings?{query}", supplier.url);
        verdict(lookup_command(&folder(&supplier.url, UNKNOWN, more)).args(["--set", &url]))
    };
    assert_partial(&with("ref={our_ref}&status=open", ""), "`status`");
    assert_partial(&with("ref={our_ref}&n={args.pallets}", ""), "`args.pallets`");
    assert_partial(&with("n={args.pallets}", ""), "`args.pallets`");
    assert_partial(&with("q=ref:{our_ref}+AND+open", ""), "`q`");
    assert_eq!(with("ref={our_ref}&status=all&limit=100", "")["effect"], "not_executed");
    assert_eq!(with("ref={our_ref}&tenant=7", "accept = [\"tenant\"]")["effect"], "not_executed");
}

#[test]
fn a_masked_or_cut_reference_is_not_asked_for() {
    let supplier = Supplier::answering(vec![bookings(&[])]);
    for reference in ["SHIP-***4", "[REDACTED]", "SHIP-20...", "SHIP-xxxxab12"] {
        let line = json!({"ts": "2026-05-04T10:00:00Z", "msg": "tool call failed", "tool": "book_freight",
                          "our_ref": reference, "error": "request timed out"});
        let action = verdict(&mut lookup_command(&folder(&supplier.url, &line.to_string(), "")));
        assert_eq!(action["effect"], "unknown", "{reference}");
    }
    assert!(supplier.requests().is_empty());
}

/// Holds `record` under any reference that starts with `OK-`.
fn supplier_with_control(record: impl Fn(&str) -> Vec<Value> + Send + Sync + 'static) -> Supplier {
    Supplier::by_target(move |target| {
        let reference = target.rsplit('=').next().unwrap();
        Response::json(json!({"bookings": if reference.starts_with("OK-") { record(reference) } else { vec![] }}))
    })
}

#[test]
fn a_confirmed_write_must_be_found_too() {
    let log = confirmed_writes(3) + &unknown_writes(2);
    let run = |supplier: &Supplier| verdict(&mut lookup_command(&folder(&supplier.url, &log, "")));

    let sound =
        supplier_with_control(|reference| vec![json!({"id": reference.replace("OK", "BK"), "our_ref": reference})]);
    assert_is(&run(&sound), "empty", "not_executed", "retry");
    assert_eq!(sound.targets().len(), 3, "one control serves the tool");
    assert_eq!(sound.targets()[0], "/bookings?ref=OK-1003");

    assert_partial(&run(&supplier_with_control(|_| vec![])), "control, OK-1003");
    let other_kind = supplier_with_control(|reference| vec![json!({"id": "QUOTE-1", "our_ref": reference})]);
    assert_partial(&run(&other_kind), "control, OK-1003 (BK-1003)");
}

#[test]
fn a_control_is_asked_for_when_healthy_calls_are_skipped_or_filtered_out() {
    let blind = supplier_with_control(|_| vec![]);
    let folder = folder(&blind.url, &(confirmed_writes(300) + UNKNOWN), "");
    assert_partial(
        &verdict(lookup_command(&folder).env("TRIAGE_SIEVE", "tell").args(["--ref", "SHIP-204"])),
        "control",
    );
}
