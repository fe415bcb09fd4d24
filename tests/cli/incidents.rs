//! Small incidents for the tests of the command line. All start at 10:00 UTC on 4 May 2026.

/// Long enough after every incident for a lookup to be conclusive.
pub const LATER: &str = "2026-05-04T10:30:00Z";

/// A write that got no answer.
pub const UNKNOWN: &str = "\
2026-05-04T10:00:00Z call book_freight our_ref=SHIP-204 idem_key=bk-5e1c77a0 pallets=6
2026-05-04T10:00:20Z call book_freight our_ref=SHIP-204 no response after 20000 ms
";

/// The same, with no reference and no key.
pub const NAMELESS: &str = "\
2026-05-04T10:00:00Z call book_freight lane=RTM-MUC pallets=6
2026-05-04T10:00:20Z call book_freight no response after 20000 ms
";

pub const HEALTHY_WRITE: &str = "\
2026-05-04T10:01:00Z call send_invoice our_ref=INV-88 total=120
2026-05-04T10:01:01Z call send_invoice our_ref=INV-88 201 Created id=DOC-5150
";

/// A write that never left.
pub const REFUSED: &str = "\
2026-05-04T10:02:00.000Z call cancel_pickup our_ref=PICK-9 depot=MUC
2026-05-04T10:02:00.040Z call cancel_pickup our_ref=PICK-9 failed: connection refused
";

pub const REJECTED: &str = "\
2026-05-04T10:03:00.000Z call create_label our_ref=LBL-31 weight=-2
2026-05-04T10:03:00.200Z call create_label our_ref=LBL-31 422 Unprocessable Entity: weight must be positive
";

pub const READ_TIMEOUT: &str = "\
2026-05-04T10:04:00Z call list_rates lane=RTM-MUC
2026-05-04T10:04:10Z call list_rates no response after 10000 ms
";

pub const NOT_FOUND: &str = "\
2026-05-04T10:05:00.000Z call get_customs_form form=CN-23
2026-05-04T10:05:00.100Z call get_customs_form 404 Not Found
";

pub const NOISE: &str = "2026-05-04T10:00:00Z INFO cache warmed in 12 ms\n";

/// So many writes that got no answer, under references SHIP-1 and up.
pub fn unknown_writes(count: usize) -> String {
    let write = |number| UNKNOWN.replace("204", &format!("{number}")).replace("a0", &format!("a{number}"));
    (1..=count).map(|number| write(number).replace("pallets=6", &format!("pallets={number}"))).collect()
}
