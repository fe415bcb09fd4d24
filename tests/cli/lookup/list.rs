//! A lookup with no placeholder is fetched once, and is an export.

use super::*;

/// SHIP-1 landed, and SHIP-2 did not. OK-1001 was confirmed before them, and OK-2001 well after.
fn pages() -> [Value; 2] {
    let record =
        |id, reference, time| json!({"no": id, "meta": {"ours": reference}, "created": format!("2026-05-04T{time}Z")});
    [
        json!({"data": [record("BK-1001", "OK-1001", "09:00:02"), record("BK-7", "SHIP-1", "10:00:25")], "has_more": true}),
        json!({"data": [record("BK-2001", "OK-2001", "10:20:02")], "has_more": false}),
    ]
}

fn effects(supplier: &Supplier) -> [Value; 2] {
    let later = confirmed_writes(1).replace("T09:00", "T10:20").replace("-1001", "-2001");
    let config = format!(
        "[tools.'*']\nsettle = '2m'\n[tools.'*'.lookup]\nurl = '{}/bookings'\nitems = '/data'\nid = '/no'\n\
         reference = '/meta/ours'\nhas_more = '/has_more'\npage_param = 'after'",
        supplier.url
    );
    let folder =
        Folder::new().with("agent.log", confirmed_writes(1) + &unknown_writes(2) + &later).with("triage.toml", config);
    let report = Run::of(&mut lookup_command(&folder)).json();
    let actions = report["actions"].as_array().unwrap();
    ["SHIP-1", "SHIP-2"]
        .map(|reference| actions.iter().find(|it| it["our_ref"] == reference).unwrap()["effect"].clone())
}

#[test]
fn a_whole_list_with_its_controls_settles_every_write() {
    let supplier = Supplier::answering(pages().map(Response::json).into());
    assert_eq!(effects(&supplier), ["executed", "not_executed"]);
    assert_eq!(supplier.targets(), ["/bookings", "/bookings?after=BK-7"]);
}

#[test]
fn a_list_that_falls_short_clears_nothing_and_its_records_still_count() {
    let [first, last] = pages().map(Response::json);
    let lacks_a_control = Response::json(json!({"data": [], "has_more": false}));
    for second in [Response::new(500, ""), last.header("x-total-count", "4"), lacks_a_control] {
        assert_eq!(effects(&Supplier::answering(vec![first.clone(), second])), ["executed", "unknown"]);
    }
}
