//! The text report.

use insta::assert_snapshot;

use crate::incidents::*;
use crate::support::{Folder, Run, command, repo};

fn screen(log: &str, flags: &[&str]) -> String {
    let run = Folder::new().with("agent.log", log).triage(&[&["agent.log", "--now", LATER], flags].concat());
    assert!(run.stdout.lines().all(|line| line.chars().count() <= 80), "too wide:\n{}", run.stdout);
    run.stdout
}

#[test]
fn the_demo_is_the_example_in_any_folder() {
    let demo = Folder::new().with("triage.toml", "not even TOML").triage(&["demo"]).stdout;
    let example = Run::of(command(&repo("examples/double-refund")).args(["agent.log", "server.log", "supplier.csv"]));
    assert_eq!(demo, example.stdout);
    assert_snapshot!(demo);
}

#[test]
fn an_unknown_write() {
    assert_snapshot!(screen(UNKNOWN, &[]));
}

#[test]
fn an_escalation() {
    assert_snapshot!(screen(REJECTED, &["--set", "create_label.owner=shipping-oncall"]));
}

#[test]
fn one_action_in_full() {
    assert_snapshot!(screen(&[HEALTHY_WRITE, REFUSED].concat(), &["--ref", "PICK-9"]));
}

#[test]
fn a_quoted_line_of_json_fits_the_screen() {
    let log = std::fs::read_to_string(repo("examples/double-refund/agent.log")).unwrap();
    assert!(screen(&log, &["--ref", "RMA-3086"]).contains(r#"| {"ts":"2026-03-17T02:41:07.650Z""#));
}

#[test]
fn an_error_that_leaves_a_write_open_is_quoted() {
    let log = UNKNOWN.replace("no response after 20000 ms", "failed: ledger is locked");
    let screen = screen(&log, &[]);
    assert!(screen.lines().any(|line| line.starts_with("Error: ") && line.ends_with("ledger is locked")), "{screen}");
}

#[test]
fn many_failures() {
    assert_snapshot!(screen(&[&unknown_writes(3), HEALTHY_WRITE, REFUSED, READ_TIMEOUT, NOT_FOUND].concat(), &[]));
}

#[test]
fn healthy_actions_are_listed_only_on_request() {
    assert_snapshot!(screen(HEALTHY_WRITE, &[]) + "\n" + &screen(HEALTHY_WRITE, &["--all"]));
}

#[test]
fn a_long_group_is_cut_short_and_says_so() {
    let log = unknown_writes(25);
    let rows = |screen: &str| screen.lines().filter(|line| line.contains("  SHIP-")).count();
    let short = screen(&log, &[]);
    assert!(rows(&short) == 20 && short.contains("and 5 more; --all lists them"), "{short}");
    assert_eq!(rows(&screen(&log, &["--all"])), 25);
}

#[test]
fn a_long_folder_is_named_once() {
    let folder = Folder::new().with("var/log/freight/production/agent.log", UNKNOWN);
    folder.triage(&["var"]).says(" agent.log:2").says("of agent.log in var/log/freight/production/;");
}
