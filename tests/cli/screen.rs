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
fn a_wait_of_a_day_is_not_shown_as_a_bare_time_of_day() {
    let log = "03:12:01 calling tool send_payout ref=PO-881\n03:12:31 tool send_payout failed: Request timed out\n";
    assert!(screen(log, &[]).contains("counts only from 03:12:31, 1 day after these logs"));
    assert!(screen(log, &["--settle", "2m"]).contains("counts only from 03:14:31."));
}

#[test]
fn an_escalation() {
    assert_snapshot!(screen(REJECTED, &["--set", "create_label.owner=shipping-oncall", "--set=*.single_request=true"]));
}

#[test]
fn one_action_in_full() {
    assert_snapshot!(screen(&[HEALTHY_WRITE, REFUSED].concat(), &["--ref", "PICK-9", "--set=*.single_request=true"]));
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
fn an_outage_lists_its_actions_only_on_request() {
    let log = unknown_writes(25);
    let rows = |screen: &str| screen.lines().filter(|line| line.contains("  SHIP-")).count();
    assert_eq!((rows(&screen(&log, &[])), rows(&screen(&log, &["--all"]))), (0, 25));
}

#[test]
fn the_last_23_rows_hold_the_verdict_the_next_step_and_what_not_to_do() {
    let several = [UNKNOWN, HEALTHY_WRITE, REFUSED, READ_TIMEOUT, NOT_FOUND].concat();
    for (log, flags) in
        [(UNKNOWN, &[][..]), (UNKNOWN, &["--set=*.lookup=false"]), (UNKNOWN, &["--ref=SHIP-204"]), (&several, &[])]
    {
        let screen = screen(log, flags);
        let last = screen.lines().rev().take(23).collect::<Vec<_>>().join("\n");
        assert!(["uncertain_action  unknown", "Next: ", "!  Do not"].iter().all(|it| last.contains(it)), "{screen}");
    }
}

#[test]
fn the_config_for_unconfirmed_answers_works_as_pasted() {
    let answer = |(number, result): (usize, &str)| {
        let ids = format!(r#""ts":"2026-05-04T10:0{number}:00Z","tool":"post_note","request_id":"c{number}""#);
        format!(
            "{{{ids},\"msg\":\"calling tool\",\"arguments\":{{\"n\":{number}}}}}\n{{{ids},\"msg\":\"tool returned\",\"result\":\"{result}\"}}\n"
        )
    };
    let log: String = ["Notiz abgelegt", "Notiz angehängt"].into_iter().enumerate().map(answer).collect();
    let shown = screen(&log, &[]);
    let pasted = shown.split_once("triage.toml:\n").expect(&shown).1.split("\n\n").next().unwrap();
    Folder::new().with("triage.toml", pasted).piped(log, &[]).says("Nothing failed");
}

#[test]
fn a_long_folder_is_named_once() {
    let folder = Folder::new().with("var/log/freight/production/agent.log", UNKNOWN);
    folder.triage(&["var"]).says(" agent.log:2").says("of agent.log in var/log/freight/production/;");
}
