//! Exit statuses, and the ways in and out.

use std::process::{Command, Stdio};

use crate::incidents::*;
use crate::support::{BINARY, Folder, repo};

/// Without it, a refusal that names no request clears no write.
const ONE_REQUEST: &str = "--set=*.single_request=true";

fn code(logs: &[&str], flags: &[&str]) -> i32 {
    Folder::new().piped(logs.concat(), &[&["--exit-code", "--now", LATER, ONE_REQUEST], flags].concat()).code
}

#[test]
fn each_step_has_its_code() {
    assert_eq!(code(&[HEALTHY_WRITE], &[]), 0);
    assert_eq!(code(&[REFUSED], &[]), 10);
    assert_eq!(code(&[NOT_FOUND], &[]), 11);
    assert_eq!(code(&[UNKNOWN], &[]), 12);
    assert_eq!(code(&[UNKNOWN], &["--answer", "SHIP-204=BK-1"]), 13);
    assert_eq!(code(&[REJECTED], &[]), 14);
    assert_eq!(code(&[REJECTED], &["--set", "*.owner=false"]), 15);
    assert_eq!(Folder::new().piped(REFUSED, &["--exit-code"]).code, 12);
    assert_eq!(Folder::new().piped(UNKNOWN, &[]).code, 0);
}

#[test]
fn an_open_write_outranks_everything_else() {
    assert_eq!(code(&[UNKNOWN, REFUSED, REJECTED, READ_TIMEOUT, NOT_FOUND], &[]), 12);
}

#[test]
fn retry_is_withheld_when_the_job_holds_another_write() {
    assert_eq!(code(&[HEALTHY_WRITE, REFUSED], &[]), 3);
    assert_eq!(code(&[HEALTHY_WRITE, READ_TIMEOUT], &[]), 3);
    assert_eq!(code(&[HEALTHY_WRITE, REFUSED], &["--ref", "PICK-9"]), 10);
}

#[test]
fn partial_input_withholds_only_the_codes_that_scripts_act_on() {
    for (log, status) in [(HEALTHY_WRITE, 3), (REFUSED, 3), (UNKNOWN, 12)] {
        let folder = Folder::new().with("a.log", log).with("b.log.gz", b"\x1f\x8b\x08\0\0\0\0\0\0\x03\x4b");
        let run = folder.triage(&["a.log", "b.log.gz", "--exit-code", ONE_REQUEST]);
        run.says("The input is partial").fails(status, "b.log.gz");
        assert!(!run.stdout.contains("Nothing failed"));
    }
}

#[test]
fn an_unread_failure_is_shown_and_withholds_all_clear() {
    let stray = "time=2026-05-04T10:09:00Z msg=\"upstream response\" method=POST path=/v1/zorp status=503\n";
    let run = Folder::new().piped([HEALTHY_WRITE, stray].concat(), &["--exit-code"]);
    run.says("Cannot vouch for these logs").says("/v1/zorp").says("1 unread").fails(3, "is unread");
}

#[test]
fn a_hidden_outcome_withholds_all_clear() {
    let log = "2026-05-04T10:00:00.000Z [freight] [info] Message from client: method=\"tools/call\" id=2 params\n\
               2026-05-04T10:00:01.000Z [freight] [info] Message from server: id=2 result(1 blocks)\n";
    Folder::new().piped(log, &["--exit-code"]).says("Cannot vouch").fails(3, "a write is unconfirmed");
}

#[test]
fn logs_with_no_tool_call_are_not_all_is_well() {
    let run = Folder::new().piped(NOISE, &[]);
    assert_eq!(run.says("No tool call was recognised").code, 3);
    Folder::new().piped(NOISE, &["--format", "json"]).fails(3, "no tool call was recognised");
    assert_eq!(Folder::new().piped(UNKNOWN, &["--tool", "other"]).says("No action matches the filters").code, 3);
}

#[test]
fn input_that_cannot_be_read_is_named() {
    Folder::new().triage(&["gone.log"]).fails(1, "gone.log");
    Folder::new().with("blank.log", "").triage(&["blank.log"]).fails(1, "blank.log");
    Folder::new().piped("", &[]).fails(1, "empty");
}

#[test]
fn wrong_usage_says_what_is_right() {
    Folder::new().triage(&["--since", "lunch"]).fails(2, "or an age such as 2h");
    Folder::new().triage(&["--now", "10:00"]).fails(2, "write a date and a time");
    Folder::new().triage(&["--bogus"]).fails(2, "to pass '--bogus' as a value");
    Folder::new().triage(&["--tz", "Mars"]).fails(2, "is not a zone");
    Folder::new().triage(&["--strict", "init"]).fails(1, "put it before the flags");
}

#[test]
fn filters_choose_actions_by_time_tool_and_reference() {
    let folder = Folder::new().with("a.log", [UNKNOWN, REFUSED, REJECTED].concat());
    for (flags, tool) in [
        (&["--until", "10:01"][..], "book_freight"),
        (&["--since", "2026-05-04T12:01+02:00", "--until", "2026-05-04 10:02:30"], "cancel_pickup"),
        (&["--since", "27m 30s", "--now", LATER], "create_label"),
        (&["--since", "2026-05-04", "--tool", "cancel_*"], "cancel_pickup"),
        (&["--ref", "bk-5e1c77a0"], "book_freight"),
    ] {
        let report = folder.report(&[&["a.log"], flags].concat());
        let tools: Vec<_> = report["actions"].as_array().unwrap().iter().map(|action| &action["tool"]).collect();
        assert_eq!(tools, [tool], "{flags:?}");
    }
}

#[test]
fn a_file_named_like_a_command_stays_reachable() {
    Folder::new().with("demo", UNKNOWN).triage(&["./demo"]).says("book_freight");
}

#[test]
fn output_goes_to_a_file_but_never_over_a_log() {
    let folder = Folder::new().with("a.log", UNKNOWN);
    assert_eq!(folder.triage(&["a.log", "--output", "report.txt"]).stdout, "");
    assert_eq!(folder.read("report.txt"), folder.triage(&["a.log"]).stdout);
    folder.triage(&["a.log", "--output", "./a.log"]).fails(1, "would overwrite the log a.log");
    assert_eq!(folder.read("a.log"), UNKNOWN);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = Command::new(BINARY);
    command.arg(repo("examples/double-refund")).arg("--exit-code").stdout(writer).stdin(Stdio::null());
    let output = command.output().unwrap();
    assert_eq!((output.status.code(), output.stderr.as_slice()), (Some(13), &[][..]));
}
