//! The playbooks' words, a team's own, and the commands that describe `triage`.

use crate::incidents::{REJECTED, UNKNOWN};
use crate::support::{Folder, repo};

fn with_playbook(text: &str) -> Folder {
    Folder::new().with("a.log", UNKNOWN).with("ours/team.toml", text)
}

#[test]
fn a_team_replaces_only_what_it_names() {
    let folder = with_playbook(
        r#"format = 1
        [steps.query_our_ref]
        instructions = [
          'Post {"ref": "{our_ref}"} in the channel.',
          "Skipped, for want of {held_receipt}.",
          { say = "Said for an open write.", when = ["write", "open"] },
          { say = "Skipped, since there is a key.", unless = ["key"] },
        ]"#,
    );
    let advice = &folder.report(&["a.log", "--playbooks", "ours"])["actions"][0]["advice"];
    assert_eq!(
        advice["instructions"],
        serde_json::json!([r#"Post {"ref": "SHIP-204"} in the channel."#, "Said for an open write."])
    );
    assert!(advice["do_not"][0].as_str().unwrap().starts_with("Do not repeat the call"));
}

#[test]
fn words_for_one_class_leave_the_others_alone() {
    let folder =
        with_playbook("format = 1\nclass = 'uncertain_action'\nsteps.escalate.instructions = ['Ring the desk.']");
    folder.triage(&["a.log", "--playbooks", "ours", "--set", "*.lookup=false"]).says("1. Ring the desk.");
    folder.piped(REJECTED, &["--playbooks", "ours", "--set=*.single_request=true"]).says("1. Stop the agent");
}

#[test]
fn a_folder_in_the_config_is_relative_to_the_config() {
    let folder =
        with_playbook("format = 1\nexplain.retry = 'Our own words.'").with("etc/t.toml", "playbooks = '../ours'");
    folder.triage(&["explain", "retry", "--config", "etc/t.toml"]).says("Our own words.");
}

#[test]
fn a_faulty_playbook_is_an_error_that_names_the_line() {
    for (text, message) in [
        ("format = 2", "team.toml:1: format: this triage reads format 1"),
        ("class = 'unrecoverable'", "missing field `format`"),
        ("format = 1\n[steps.retyr]", "team.toml:2: unknown value `retyr`; did you mean `retry`?"),
        ("format = 1\n[steps.retry]\ndo_not = ['{recipts}']", "team.toml:3: do_not: no placeholder is named `recipts`"),
        ("format = 1\n[steps.retry]\ndo_not = [{ say = 'x', when = ['opne'] }]", "did you mean `open`?"),
    ] {
        with_playbook(text).triage(&["a.log", "--playbooks", "ours"]).fails(1, message);
    }
    Folder::new().piped(UNKNOWN, &["--playbooks", "gone"]).fails(1, "cannot read the playbook folder gone");
}

#[test]
fn a_tool_names_its_runbook_and_how_to_reverse_it() {
    let example = repo("examples/double-refund");
    let settings =
        ["--set=issue_refund.runbook=https://wiki.example/r", "--set=issue_refund.reverse=Void it in Billing."];
    let run = Folder::new().triage(&[&[example.to_str().unwrap()], &settings[..]].concat());
    run.says("To reverse: Void it in Billing.").says("Runbook: https://wiki.example/r");
}

#[test]
fn the_replay_is_offered_only_under_an_enforced_key_that_is_still_kept() {
    let offers = |flags: &[&str]| {
        Folder::new()
            .piped(UNKNOWN, &[flags, &["--format=json", "--set=*.forwards_key=true"]].concat())
            .stdout
            .contains("resend the same")
    };
    let (enforced, soon) = ("--set=book_freight.dedupes=true", "--now=2026-05-04T10:01:00Z");
    assert!(offers(&[enforced, soon]));
    assert!(offers(&[enforced, soon, "--set=book_freight.lookup=false"]));
    assert!(!offers(&[soon]));
    assert!(!offers(&[enforced, "--now=2026-05-04T11:00:00Z"]));
}

#[test]
fn a_wait_is_mentioned_only_until_it_is_over() {
    let screen = |now| Folder::new().piped(UNKNOWN.replace("20Z", "20.400Z"), &["--now", now, "--settle", "2m"]);
    screen("2026-05-04T10:02:20Z").says("An empty search counts only from 2026-05-04 10:02:21 UTC.");
    assert!(!screen("2026-05-04T10:02:21Z").says("Next: query_our_ref").stdout.contains("empty search"));
}

#[test]
fn every_code_in_the_schema_has_a_long_form() {
    let folder = Folder::new();
    let schema = folder.triage(&["schema"]).json();
    for kind in ["Class", "Step", "FindingCode", "Assumption", "Effect"] {
        for code in schema["$defs"][kind]["enum"].as_array().unwrap() {
            let run = folder.triage(&["explain", code.as_str().unwrap()]);
            assert!(run.code == 0 && run.stdout.lines().count() > 2, "{code}: {run:#?}");
            assert_eq!(
                run.stdout.lines().any(|line| line.starts_with("Lasting fix: ")),
                kind == "FindingCode",
                "{code}"
            );
        }
    }
    folder.triage(&["explain", "blind-rety"]).fails(1, "did you mean blind_retry?");
    folder.triage(&["explain"]).says("single_try");
}

#[test]
fn completions_and_the_man_page_know_the_flags() {
    for shell in ["bash", "zsh", "fish"] {
        Folder::new().triage(&["completions", shell]).says("exit-code");
    }
    Folder::new().triage(&["man"]).says(".TH triage 1").says(r"\-\-exit\-code");
}
