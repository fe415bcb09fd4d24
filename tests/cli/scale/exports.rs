//! A large export settles the same writes whether its rows are skipped or not.

use serde_json::{Value, json};

use super::day::{Call, Day, Layout, Ties};
use super::{Compared, compare};

const HEALTHY: u64 = 200;
const OLD_ROWS: u64 = 900;

const COLUMNS: [&str; 5] = ["id", "created_at", "payment_ref", "memo", "status"];

fn as_csv(rows: &[String]) -> String {
    format!("Payments\n{}\n{}\n", COLUMNS.join(","), rows.join("\n"))
}

fn as_json_lines(rows: &[String]) -> String {
    let line = |row: &String| format!("{}\n", Value::from_iter(COLUMNS.into_iter().zip(row.split(','))));
    rows.iter().map(line).collect()
}

fn as_json_list(rows: &[String]) -> String {
    let record = |row: &String| Value::from_iter(COLUMNS.into_iter().zip(row.split(',')));
    format!("{:#}\n", Value::from_iter(rows.iter().map(record)))
}

fn judge(edit: impl FnOnce(&mut Vec<String>, &Call)) -> (Compared, Call) {
    judge_as(as_csv, edit)
}

/// The healthy payments, one that timed out, and an export of the healthy ones that `edit` has changed.
fn judge_as(save: fn(&[String]) -> String, edit: impl FnOnce(&mut Vec<String>, &Call)) -> (Compared, Call) {
    let mut day = Day::with_calls(0, Layout::Json, Ties::IdAndReference);
    let old = |number: u64| format!("PAY-9{number:04},2026-04-{:02}T08:00:00Z,OLD-{number:05},,paid", 1 + number % 28);
    let mut rows: Vec<String> = (0..OLD_ROWS).map(old).collect();
    for number in 0..HEALTHY {
        let call = day.call(number * 15_000);
        day.healthy(&call);
        rows.push(format!(
            "{},2026-05-11T09:{:02}:{:02}Z,{},,paid",
            call.receipt,
            number / 4,
            number % 4 * 15,
            call.reference
        ));
    }
    let lost = Call { amount: 7, ..day.call(1_207_000) };
    day.timed_out(&lost);
    edit(&mut rows, &lost);
    (compare(&day.folder().with("export.txt", save(&rows)), &["--settle", "5m"]), lost)
}

#[test]
fn the_skipped_writes_count_as_controls() {
    for save in [as_csv, as_json_lines, as_json_list] {
        let (compared, lost) = judge_as(save, |_, _| {});
        assert_eq!(compared.read_under(25).action(&lost)["effect"], "not_executed");
        assert_eq!(compared.report["exports"][0]["holds"], HEALTHY);
    }
}

#[test]
fn rows_that_are_missing_for_many_healthy_writes_are_all_named() {
    let (compared, lost) = judge(|rows, _| _ = rows.drain(950..990));
    assert_eq!(compared.action(&lost)["effect"], "unknown");
    assert_eq!(compared.report["exports"][0]["lacks"].as_array().unwrap().len(), 40);
}

#[test]
fn a_row_that_spells_the_reference_otherwise_keeps_the_write_open() {
    let (compared, lost) =
        judge(|rows, lost| rows[400] = rows[400].replace(",,", &format!(",{},", lost.reference.replace('-', ""))));
    assert_eq!(compared.read_under(25).action(&lost)["effect"], "unknown");
}

#[test]
fn a_second_row_makes_a_healthy_write_a_duplicate_in_any_letter_case() {
    let (compared, _) = judge(|rows, _| {
        rows.insert(1_000, rows[999].replacen("PAY-", "PAY-1", 1));
        rows.iter_mut().for_each(|row| *row = row.replace("INV", "inv"));
    });
    assert_eq!(compared.read_under(25).report["actions"][0]["effect"], "duplicated");
}

#[test]
fn a_row_that_no_call_explains_is_reported() {
    let (compared, _) = judge(|rows, _| rows.insert(1_000, "PAY-31337,2026-05-11T09:25:01Z,SHOP-4471,,paid".into()));
    assert_eq!(compared.read_under(25).report["unexplained"][0]["receipt"], json!("PAY-31337"));
}
