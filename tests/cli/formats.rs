//! What was released keeps working. The files under `tests/formats/` are frozen.

use serde_json::{Value, json};

use crate::incidents::*;
use crate::lookup::supplier::{Response, Supplier};
use crate::support::{Folder, Run, command, repo};

fn frozen_report() -> Value {
    serde_json::from_str(&std::fs::read_to_string(repo("tests/formats/v1/report.json")).unwrap()).unwrap()
}

/// Every path of `old` is in `new`, with the same type.
fn assert_covers(new: &Value, old: &Value, path: &str) {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => old.iter().for_each(|(name, value)| {
            assert_covers(
                new.get(name).unwrap_or_else(|| panic!("{path}/{name} is gone")),
                value,
                &format!("{path}/{name}"),
            );
        }),
        (Value::Array(old), Value::Array(new)) => {
            old.first().zip(new.first()).into_iter().for_each(|it| assert_covers(it.1, it.0, path))
        }
        (Value::Null, _) => {}
        _ => assert_eq!(std::mem::discriminant(old), std::mem::discriminant(new), "{path} changed its type"),
    }
}

#[test]
fn the_first_config_and_playbook_still_apply() {
    let config = repo("tests/formats/v1/triage.toml");
    // The frozen config names a host. Any request for it would end at this proxy.
    let (folder, proxy) = (Folder::new(), Supplier::answering(vec![Response::new(502, "")]));
    let args = ["--config", config.to_str().unwrap(), "--now", LATER, "--set=*.forwards_key=true"];
    let run = Run::of(command(folder.path()).args(args).env("HTTPS_PROXY", &proxy.url).write_stdin(UNKNOWN));
    assert!(proxy.requests().is_empty());
    run.says("1. Search the portal for SHIP-204, then tell logistics-oncall. 2. Replay bk-5e1c77a0 before 2026-05-05");
    run.says("https://freight.example/bookings?ref=SHIP-204&key=bk-5e1c77a0&pallets=6");
}

#[test]
fn a_script_written_for_the_first_report_finds_all_its_fields() {
    assert_covers(&Folder::new().report(&["demo"]), &frozen_report(), "");
}

#[test]
fn old_and_new_reports_fit_the_schema() {
    let folder =
        Folder::new().with("a.log", [UNKNOWN, HEALTHY_WRITE, REFUSED, REJECTED, READ_TIMEOUT, NOT_FOUND].concat());
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.add_resource("urn:triage:report", folder.triage(&["schema"]).json()).unwrap();
    let schema = compiler.compile("urn:triage:report", &mut schemas).unwrap();
    let mut report = folder.report(&["a.log", "--all", "--answer", "SHIP-204=unreadable"]);
    for report in [&frozen_report(), &report] {
        schemas.validate(report, schema).unwrap_or_else(|error| panic!("{error:#}"));
    }
    report["actions"][0]["step"] = json!("shrug");
    assert!(schemas.validate(&report, schema).is_err());
}

#[test]
fn a_script_written_for_the_first_worklist_finds_its_columns_in_place() {
    let load = |csv: &str| -> Vec<csv::StringRecord> {
        csv::ReaderBuilder::new().has_headers(false).from_reader(csv.as_bytes()).records().map(Result::unwrap).collect()
    };
    let frozen = load(&std::fs::read_to_string(repo("tests/formats/v1/worklist.csv")).unwrap());
    let args = ["logs", "export.csv", "--settle=2m", "--format=csv"];
    let printed = load(&Run::of(command(&repo("examples/outage")).args(args)).stdout);
    assert!(frozen[0].iter().eq(printed[0].iter().take(frozen[0].len())), "a column has moved: {:?}", printed[0]);
    for old in &frozen[1..] {
        let new = printed.iter().find(|row| row[2] == old[2]).expect("each reference has its row");
        // The sentence is for people, and may change.
        for (at, column) in frozen[0].iter().enumerate().filter(|&(_, column)| column != "verdict") {
            assert_eq!(new[at], old[at], "{column} of {}", &old[2]);
        }
    }
}
