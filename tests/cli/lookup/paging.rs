//! Every page is read, or the lookup has failed.

use super::*;

fn page(ids: &[&str], mut about: Value) -> Response {
    about["bookings"] = ids.iter().map(|id| booking(id)).collect();
    Response::json(about)
}

#[track_caller]
fn assert_reads_both(pages: [Response; 2], config: &str, second_target: &str) {
    let supplier = Supplier::answering(pages.into());
    let action = look_up(&supplier, config);
    assert_is(&action, "found", "duplicated", "reconcile");
    assert_eq!(action["receipts"], json!(["BK-1", "BK-2"]));
    assert_eq!(supplier.targets(), ["/bookings?ref=SHIP-204", second_target]);
}

#[test]
fn by_next_url() {
    let pages = [page(&["BK-1"], json!({"next": "/p2"})), page(&["BK-1", "BK-2"], json!({"next": null}))];
    assert_reads_both(pages, "next = \"/next\"", "/p2");
}

#[test]
fn by_link_header() {
    let first = bookings(&["BK-1"]).header("link", r#"</p0>; rel="prev", </p2?a=1,2>; rel="next last""#);
    assert_reads_both([first, bookings(&["BK-2"])], "", "/p2?a=1,2");
}

#[test]
fn by_cursor() {
    let pages =
        [page(&["BK-1"], json!({"meta": {"cursor": "a+b="}})), page(&["BK-2"], json!({"meta": {"cursor": ""}}))];
    let config = "cursor = \"/meta/cursor\"\npage_param = \"after\"";
    assert_reads_both(pages, config, "/bookings?ref=SHIP-204&after=a%2Bb%3D");
}

#[test]
fn by_has_more_and_the_last_id() {
    let pages = [page(&["BK-1"], json!({"has_more": true})), page(&["BK-2"], json!({"has_more": false}))];
    let config = "has_more = \"/has_more\"\npage_param = \"starting_after\"";
    assert_reads_both(pages, config, "/bookings?ref=SHIP-204&starting_after=BK-1");
    assert_could_not_look(&given(vec![bookings(&[])], config), "no true or false at /has_more");
}

#[test]
fn a_failed_second_page_is_could_not_look() {
    let first = |ids| page(ids, json!({"next": "/p2"}));
    let config = "next = \"/next\"\nabsent_on_404 = true";
    assert_could_not_look(&given(vec![first(&[]), Response::new(404, "")], config), "page 2");
    let action = given(vec![first(&["BK-1"]), Response::new(500, "")], config);
    assert_eq!((&action["receipts"], &action["safe_to_retry"]), (&json!(["BK-1"]), &json!(false)));
}

#[test]
fn endless_paging_is_could_not_look() {
    let supplier = Supplier::start(|number| page(&[], json!({"next": format!("/p{number}")})));
    assert_could_not_look(&look_up(&supplier, "next = \"/next\"\nmax_pages = 7"), "had not ended after 7");
    assert_eq!(supplier.requests().len(), 7);
    assert_could_not_look(&given(vec![page(&[], json!({"next": "/same"}))], "next = \"/next\""), "circle");
}
