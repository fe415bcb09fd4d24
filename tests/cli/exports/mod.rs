//! An export settles an outage if it passes its controls, and clears nothing if it does not.

mod outage;

use std::collections::BTreeMap;

use serde_json::Value;

use self::outage::{OUTAGE, Outage, Record, time};
use crate::support::{Folder, Run, command};

const ARGS: [&str; 6] = ["agent.log", "export.csv", "--settle", "5m", "--now", "2026-06-10T00:00Z"];

fn folder(outage: &Outage, filter: impl Fn(&Record) -> bool) -> Folder {
    Folder::new().with("agent.log", &outage.log).with("export.csv", outage.export(filter))
}

fn todo(report: &Value) -> BTreeMap<String, &str> {
    let actions = report["actions"].as_array().unwrap().iter();
    actions.map(|action| (action["our_ref"].as_str().unwrap().to_owned(), action["todo"].as_str().unwrap())).collect()
}

/// How many attempts the report rules out.
fn cleared(report: &Value) -> usize {
    let attempts = report["actions"].as_array().unwrap().iter().flat_map(|it| it["attempts"].as_array().unwrap());
    attempts.filter(|attempt| attempt["fate"] == "ruled_out").count()
}

fn note<'r>(report: &'r Value, code: &str) -> &'r str {
    let mut notes = report["notes"].as_array().unwrap().iter();
    notes.find(|note| note["code"] == code).map_or("", |note| note["text"].as_str().unwrap())
}

#[test]
fn a_whole_export_gives_every_write_its_true_todo() {
    for seed in 1..=4 {
        let outage = Outage::play(seed, 1..3, 40);
        let report = folder(&outage, |_| true).report(&ARGS);
        assert_eq!(todo(&report), outage.todo, "seed {seed}");
        let confirmed = outage.ledger.iter().filter(|record| record.is_confirmed).count();
        let trust =
            format!("export.csv holds all {confirmed} confirmed writes in its span, so what it lacks did not land.");
        assert_eq!(note(&report, "export_complete"), trust);
        assert_eq!(report["unexplained"], Value::Array(vec![]));
    }
}

#[test]
fn a_faulty_export_clears_nothing() {
    type Filter = fn(&Record) -> bool;
    let faults: [(&str, Filter); 5] = [
        ("rows are missing", |record| record.made % 5 != 0),
        ("the outage is missing", |record| !OUTAGE.contains(&record.made)),
        ("one currency", |record| record.currency == "EUR"),
        ("it ends too early", |record| record.made < OUTAGE.start + 200),
        ("it starts too late", |record| record.made > OUTAGE.end),
    ];
    for seed in 1..=2 {
        let outage = Outage::play(seed, 1..3, 40);
        for (fault, filter) in faults {
            assert_eq!(cleared(&folder(&outage, filter).report(&ARGS)), 0, "seed {seed}: {fault}");
        }
    }
}

#[test]
fn a_write_whose_row_is_broken_is_not_cleared() {
    let outage = Outage::play(1, 1..3, 40);
    let (landed, _) = outage.todo.iter().find(|(_, todo)| **todo == "record").unwrap();
    let export = outage.export(|_| true).replace(&format!("{landed},"), &format!("{landed},1,"));
    let report = folder(&outage, |_| true).with("export.csv", export).report(&ARGS);
    let mut truth = outage.todo.clone();
    truth.insert(landed.clone(), "query_our_ref");
    assert_eq!(todo(&report), truth);
}

#[test]
fn an_export_of_one_kind_settles_only_that_tool() {
    let outage = Outage::play(5, 1..3, 40);
    let args = [&ARGS[..], &["--complete-until", "2026-06-09T04:00Z"]].concat();
    let report = folder(&outage, |record| record.kind == "order").report(&args);
    for action in report["actions"].as_array().unwrap() {
        let truth = outage.todo[action["our_ref"].as_str().unwrap()];
        assert_eq!(action["todo"], if action["tool"] == "place_order" { truth } else { "query_our_ref" });
    }
}

#[test]
fn the_report_names_the_missing_control_and_the_record_that_no_call_made() {
    let mut outage = Outage::play(6, 1..3, 40);
    let lost = outage.ledger.remove(10);
    let by_hand = Record { id: "order_9f31c2".into(), reference: "DESK-77".into(), amount: "1.00".into(), ..lost };
    outage.ledger.push(by_hand);
    let folder = folder(&outage, |_| true);
    let report = folder.report(&ARGS);
    assert!(note(&report, "export_incomplete").contains(&format!("({})", lost.reference)), "{:#}", report["notes"]);
    assert_eq!(report["unexplained"].as_array().unwrap().len(), 1);
    assert_eq!(report["unexplained"][0]["receipt"], "order_9f31c2");
    folder.triage(&ARGS).says("lacks 1 confirmed write").says("No call explains 1 record");
}

#[test]
fn without_settle_an_export_must_reach_a_day_past_the_write() {
    let report = folder(&Outage::play(1, 1..3, 40), |_| true).report(&ARGS[..2]);
    assert_eq!(cleared(&report), 0);
    assert!(note(&report, "export_complete").contains("--settle"));
}

#[test]
fn a_declaration_stands_in_for_controls_and_never_outranks_one() {
    let outage = Outage::play(2, 1..3, 40);
    let is_failed = |line: &&str| {
        outage.todo.iter().any(|(reference, &todo)| {
            let number: u64 = reference[4..].parse::<u64>().unwrap() - 10_000;
            todo == "reissue" && line.contains(&format!("call-{number}x"))
        })
    };
    let failures: String = outage.log.split_inclusive('\n').filter(is_failed).collect();
    let declared =
        |folder: &Folder, until: u64| folder.report(&[&ARGS[..], &["--complete-until", &time(until)]].concat());
    let no_controls = folder(&outage, |_| true).with("agent.log", failures);
    assert_eq!(cleared(&no_controls.report(&ARGS)), 0);
    assert_eq!(cleared(&declared(&no_controls, OUTAGE.start + 300)), 0);
    let mut lost = outage.todo.clone();
    lost.retain(|_, todo| *todo == "reissue");
    assert_eq!(todo(&declared(&no_controls, OUTAGE.end + 400)), lost);

    let cut_short = declared(&folder(&outage, |record| record.made < OUTAGE.start), OUTAGE.end + 400);
    assert_eq!(cleared(&cut_short), 0);
    assert!(note(&cut_short, "export_incomplete").contains("not complete until"));
}

#[test]
fn the_fast_path_keeps_every_control() {
    let outage = Outage::play(3, 0..12, 60);
    let is_near = |record: &Record| (OUTAGE.start - 900..OUTAGE.end + 1800).contains(&record.made);
    let far_from_failures = outage.ledger.iter().rfind(|record| record.made < OUTAGE.end + 1400).unwrap();
    for (missing, is_whole) in [("", true), (&*far_from_failures.id, false)] {
        let folder = folder(&outage, |record| is_near(record) && record.id != missing);
        let run =
            |mode| Run::of(command(folder.path()).env("TRIAGE_SIEVE", mode).args(ARGS).args(["--format", "json"]));
        let (fast, full) = (run("tell"), run("off"));
        let counts: Vec<u64> = fast.stderr.split(' ').filter_map(|word| word.parse().ok()).collect();
        assert!(counts[0] < counts[1] / 2, "{}", fast.stderr);
        assert_eq!(fast.stdout, full.stdout);
        assert_eq!(todo(&fast.json()) == outage.todo, is_whole);
    }
}
