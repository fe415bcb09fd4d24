//! Many failed calls are judged in batches, and many healthy ones are listed as they are read.

use serde_json::json;

use super::day::{Call, Day, HEALTHY, Layout, Ties};
use super::{compare, usual_day};
use crate::support::{Run, command};

const FAILED: u64 = 1_200;

fn storm() -> (Day, Vec<Call>) {
    let mut day = Day::with_calls(60, Layout::Logfmt, Ties::IdAndReference);
    let calls: Vec<Call> =
        (0..FAILED).map(|number| Call { amount: 1_000 + number, ..day.call(number * 2_000 + 77) }).collect();
    calls.iter().for_each(|call| day.timed_out(call));
    (day, calls)
}

#[test]
fn failed_calls_that_are_judged_apart_make_one_report() {
    let (mut day, calls) = storm();
    day.supplier(&calls[700], 25_000, "201");
    // Its like, under another reference, is one of the failed calls.
    let refused = Call { amount: calls[900].amount, ..day.call(500_500) };
    day.refused(&refused);
    let compared = compare(&day.folder(), &[]);
    assert_eq!(compared.read_under(15).report["summary"]["actions"], FAILED + 1);
    assert_eq!(compared.action(&calls[700])["effect"], "executed");
    assert_eq!(compared.action(&calls[701])["effect"], "unknown");
    assert_eq!(compared.action(&refused)["step"], "escalate");
}

#[test]
fn a_filter_counts_the_failed_calls_that_it_leaves_out() {
    let (mut day, calls) = storm();
    let compared = compare(&day.folder(), &["--ref", &calls[640].reference]);
    assert_eq!(compared.read_under(15).report["summary"]["filtered_out"], FAILED - 1 + 60);
}

#[test]
fn every_format_lists_every_healthy_action() {
    let folder = usual_day().0.folder();
    assert_eq!(
        compare(&folder, &["--all"]).read_under(40).report["actions"].as_array().unwrap().len() as u64,
        HEALTHY + 7
    );
    let shown = |format, sieve| {
        Run::of(command(folder.path()).args([".", "--all", "--format", format]).env("TRIAGE_SIEVE", sieve))
    };
    assert_eq!(shown("csv", "tell").stdout, shown("csv", "off").stdout);
    assert!(shown("text", "tell").stdout.lines().filter(|line| line.contains("INV-")).count() as u64 >= HEALTHY + 7);
}

#[test]
fn an_audit_and_a_draft_count_the_calls_that_samples_stand_for() {
    let folder = usual_day().0.folder();
    let run = |args: &[&str], sieve| Run::of(command(folder.path()).args(args).env("TRIAGE_SIEVE", sieve));
    let audit = run(&["audit", ".", "--format", "json"], "tell").json();
    assert_eq!(audit, run(&["audit", ".", "--format", "json"], "off").json());
    let counts =
        [&audit["writes"][0]["observed"]["actions"], &audit["reads"][0]["actions"]].map(|it| it.as_u64().unwrap());
    assert_eq!(json!(counts[0] + counts[1]), HEALTHY + 7);
    assert_eq!(run(&["init", ".", "--output", "-"], "tell").stdout, run(&["init", ".", "--output", "-"], "off").stdout);
}

#[test]
fn an_input_that_needs_more_memory_than_there_is_gets_advice() {
    let folder = storm().0.folder();
    for sieve in ["off", "tell"] {
        let run = Run::of(command(folder.path()).arg(".").envs([("TRIAGE_SIEVE", sieve), ("TRIAGE_MEMORY", "1")]));
        assert_eq!((run.code, run.stdout.as_str()), (1, ""));
        assert!(run.stderr.contains("there is room for 1 MiB. Give fewer files"), "{}", run.stderr);
    }
}
