//! Found, empty, partial and could-not-look stay apart.

use super::*;
use crate::incidents::{HEALTHY_WRITE, NAMELESS};

#[test]
fn one_record_means_executed_and_two_mean_duplicated() {
    let once = given(vec![bookings(&["BK-1"])], "");
    assert_is(&once, "found", "executed", "reconcile");
    assert_eq!(once["receipts"], json!(["BK-1"]));
    assert_is(&given(vec![bookings(&["BK-1", "BK-2"])], ""), "found", "duplicated", "reconcile");
}

#[test]
fn a_complete_empty_reply_clears_the_retry() {
    let action = given(vec![Response::json(json!({"bookings": [], "next": null, "total": 0, "errors": []}))], "");
    assert_is(&action, "empty", "not_executed", "retry");
    assert_eq!(action["safe_to_retry"], true);
}

#[test]
fn an_empty_reply_before_settle_proves_nothing() {
    let supplier = Supplier::answering(vec![bookings(&[])]);
    let folder = folder(&supplier.url, UNKNOWN, "");
    let action = verdict(lookup_command(&folder).args(["--set", "book_freight.settle=1h"]));
    assert_is(&action, "empty", "unknown", "query_our_ref");
    assert!(action["advice"]["instructions"].to_string().contains("from 2026-05-04 11:00:2"), "{action:#}");
}

#[test]
fn a_reply_that_admits_to_being_incomplete_is_partial() {
    for about in [
        json!({"has_more": true}),
        json!({"meta": {"nextCursor": "c2"}}),
        json!({"links": [{"rel": "next", "href": "/2"}]}),
        json!({"total_count": 3}),
        json!({"incomplete_results": true}),
    ] {
        let mut body = about.clone();
        body["bookings"] = json!([]);
        let action = given(vec![Response::json(body)], "");
        assert_eq!([&action["lookups"][0]["outcome"], &action["effect"]], ["partial", "unknown"], "{about}");
    }
}

#[test]
fn what_only_looks_empty_is_could_not_look() {
    for (response, reason) in [
        (Response::new(404, "{}"), "404"),
        (Response::new(401, ""), "401"),
        (Response::new(202, r#"{"bookings": []}"#), "202"),
        (Response::new(200, "<html><form>Sign in</form></html>"), "login page"),
        (Response::new(200, ""), "not JSON"),
        (Response::json(json!({"results": []})), "no list at /bookings (it has one at /results)"),
        (Response::json(json!({"bookings": null})), "no list at /bookings"),
        (Response::json(json!({"bookings": [], "error": "index offline"})), "reports an error"),
        (Response::json(json!({"bookings": [{"id": "BK-9", "our_ref": "SHIP-2040"}]})), "filter may be ignored"),
        (
            Response::json(json!({"bookings": [{"id": "BK-9", "our_ref": "X", "was": "SHIP-204"}]})),
            "none with SHIP-204",
        ),
        (Response::json(json!({"bookings": [{"number": "BK-1", "our_ref": "SHIP-204"}]})), "check `id`"),
    ] {
        assert_could_not_look(&given(vec![response], ""), reason);
    }
}

#[test]
fn other_references_in_the_reply_do_not_count() {
    let mixed = json!({"bookings": [{"id": "BK-9", "our_ref": "SHIP-7"}, booking("BK-1")]});
    assert_eq!(given(vec![Response::json(mixed)], "")["receipts"], json!(["BK-1"]));
}

#[test]
fn an_api_that_fetches_by_reference_may_declare_404_as_absent() {
    assert_is(&given(vec![Response::new(404, "{}")], "absent_on_404 = true"), "empty", "not_executed", "retry");
    let one = Response::json(json!({"bookings": {"no": 71, "meta": {"ours": "SHIP-204"}}}));
    assert_eq!(given(vec![one], "id = \"/no\"\nreference = \"/meta/ours\"")["receipts"], json!(["71"]));
    let to_login = vec![Response::new(302, "").header("location", "/login"), Response::new(404, "")];
    assert_could_not_look(&given(to_login, "absent_on_404 = true"), "404");
}

#[test]
fn a_record_that_differs_from_the_call_is_escalated() {
    let wrong = json!({"bookings": [{"id": "BK-1", "our_ref": "SHIP-204", "pallets": 60}]});
    let action = given(vec![Response::json(wrong)], "");
    assert_eq!([&action["step"], &action["escalation"]], ["escalate", "receipt_mismatch"]);
}

#[test]
fn only_unsettled_writes_are_asked_about_and_only_with_the_flag() {
    let supplier = Supplier::answering(vec![bookings(&[])]);
    let folder = folder(&supplier.url, &(UNKNOWN.to_owned() + HEALTHY_WRITE), "");
    assert_eq!(folder.report(&["agent.log"])["actions"][0]["step"], "query_our_ref");
    assert!(supplier.requests().is_empty());
    verdict(&mut lookup_command(&folder));
    assert_eq!(supplier.targets(), ["/bookings?ref=SHIP-204"]);
}

#[test]
fn a_write_with_no_reference_is_not_looked_up() {
    let supplier = Supplier::answering(vec![bookings(&[])]);
    let run = Run::of(&mut lookup_command(&folder(&supplier.url, NAMELESS, "")));
    run.fails(0, "needs our_ref, which the logs do not show");
    assert_eq!(run.json()["actions"][0]["step"], "query_our_ref");
    assert!(supplier.requests().is_empty());
}

#[test]
fn a_lookup_by_key_asks_about_every_key() {
    let second = UNKNOWN.replace("10:00:", "10:01:").replace("5e1c77a0", "90d4");
    let found = json!({"bookings": [{"id": "BK-1", "key": "bk-90d4"}]});
    let supplier = Supplier::answering(vec![bookings(&[]), Response::json(found)]);
    let by_key = format!("book_freight.lookup.url={}/b?key={{key}}", supplier.url);
    let folder = folder(&supplier.url, &(UNKNOWN.to_owned() + &second), "");
    assert_is(&verdict(lookup_command(&folder).args(["--set", &by_key])), "found", "executed", "reconcile");
    assert_eq!(supplier.targets(), ["/b?key=bk-5e1c77a0", "/b?key=bk-90d4"]);
}
