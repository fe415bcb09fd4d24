//! `examples/outage`: the worklist, the screen and the review of many failed writes.

use std::collections::BTreeMap;

use serde_json::json;

use crate::agent::{Agent, TIMED_OUT};
use crate::support::{Run, command, repo};

/// What happened at the supplier, from the script of the outage.
const TRUTH: [(&str, &str); 4] = [
    ("reissue", "RMA-4119 RMA-4124 RMA-4130 RMA-4134 RMA-4139"),
    ("record", "RMA-4121 RMA-4127 RMA-4131 RMA-4137"),
    ("reverse", "RMA-4122 RMA-4128 RMA-4133"),
    ("nothing", "RMA-4125 RMA-4136"),
];
const MONEY: [(&str, &str, &str); 5] = [
    ("reverse", "EUR", "783.33"),
    ("reverse", "USD", "211.90"),
    ("record", "EUR", "861.89"),
    ("reissue", "EUR", "762.84"),
    ("reissue", "USD", "537.43"),
];

fn outage(flags: &[&str]) -> Run {
    Run::of(command(&repo("examples/outage")).args(["logs", "export.csv"]).args(flags))
}

fn rows(csv: &str) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_reader(csv.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[test]
fn every_write_is_on_its_true_list() {
    let rows = rows(&outage(&["--settle=2m", "--format=csv"]).stdout);
    assert_eq!(rows.len(), 14);
    for (todo, references) in TRUTH {
        let mut listed: Vec<_> = rows.iter().filter(|row| row["todo"] == todo).map(|row| &*row["our_ref"]).collect();
        listed.sort_unstable();
        assert_eq!(listed.join(" "), references, "{todo}");
    }
    let row = |reference| rows.iter().find(|row| row["our_ref"] == reference).unwrap();
    assert_eq!(row("RMA-4130")["reissue_key"], "rf-96d0cc5f");
    let duplicate = row("RMA-4122");
    assert_eq!([&duplicate["keep"], &duplicate["reverse"]], ["RF-91024", "RF-91023"]);
}

#[test]
fn the_totals_are_exact() {
    let report = outage(&["--settle=2m", "--format=json"]).json();
    let open = report["totals"].as_array().unwrap().iter().filter(|total| total["todo"] != "nothing");
    let totals: Vec<_> = open.map(|total| json!([total["todo"], total["currency"], total["amount"]])).collect();
    assert_eq!(totals, MONEY.map(|total| json!(total)));
}

#[test]
fn a_total_to_reverse_counts_each_extra_record() {
    let arguments = json!({"our_ref": "INV-1", "amount_cents": 1050, "currency": "eur"});
    let folder = Agent::default().fails("send_payment", arguments, TIMED_OUT).folder();
    let report = folder.report(&[".", "--answer", "INV-1=TX-1,TX-2,TX-3"]);
    assert_eq!([&report["totals"][0]["todo"], &report["totals"][0]["amount"]], ["reverse", "21.00"]);
}

#[test]
fn it_opens_with_the_work_and_fits_a_screen() {
    for flags in [&["--settle=2m"][..], &[]] {
        let screen = outage(flags).says("Pause the agent's retries").says("Do not repeat").stdout.clone();
        assert!(screen.starts_with("14 of 60 writes timed out at pay.example, 02:59-03:"), "{screen}");
        assert!(screen.lines().count() <= 23 && screen.lines().all(|line| line.len() <= 80), "{screen}");
    }
    outage(&[]).says("5 open writes probably did not land").says("--settle 2m");
    insta::assert_snapshot!(outage(&["--settle=2m"]).stdout);
}

#[test]
fn log_text_stays_text_in_a_spreadsheet() {
    let references = ["=SUM(A1)", "+49-77", "@cmd", "00417", "12345678901234567", "12e5"];
    let fail = |agent: Agent, our_ref| agent.fails("send_payment", json!({"our_ref": our_ref}), TIMED_OUT);
    let csv = references.into_iter().fold(Agent::default(), fail).folder().triage(&[".", "--format=csv"]).stdout;
    let cells: Vec<_> = rows(&csv).into_iter().map(|row| row["our_ref"].clone()).collect();
    assert_eq!(cells, references.map(|reference| format!("'{reference}")));
}

#[test]
fn the_review_charts_every_call_and_blames_the_retries() {
    let run = outage(&["--settle=2m", "--format=markdown"]);
    let review = &run.says("# 14 of 60 writes timed out").says("Retries made all 3 duplicates.").stdout;
    assert!(!review.contains("Turning retries off"), "{review}");
    let bar = regex::Regex::new(r"(?m)  (\d+) of (\d+) failed$").unwrap();
    let sum = |group: usize| bar.captures_iter(review).map(|bar| bar[group].parse::<usize>().unwrap()).sum::<usize>();
    assert_eq!((sum(1), sum(2)), (14, 60));
    insta::assert_snapshot!(review.split("## Actions in full").next().unwrap());
}

#[test]
fn the_audit_cites_a_line_that_holds_the_key() {
    let example = repo("examples/outage");
    let audit = Run::of(command(&example).args(["audit", "logs", "--format=json"])).json();
    let cited = audit["writes"][0]["observed"]["key_forwarded"]["evidence"].as_array().unwrap();
    assert!(!cited.is_empty());
    for citation in cited {
        let log = std::fs::read_to_string(example.join(citation["file"].as_str().unwrap())).unwrap();
        let line = log.lines().nth(citation["line"].as_u64().unwrap() as usize - 1).unwrap();
        assert!(line.contains("upstream request") && line.contains("idempotency_key=rf-"), "{line}");
    }
}
