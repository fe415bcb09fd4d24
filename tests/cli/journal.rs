//! `triage note` and `--journal`.

use serde_json::{Value, json};

use crate::incidents::{HEALTHY_WRITE, UNKNOWN, unknown_writes};
use crate::lookup::supplier::{Response, Supplier};
use crate::support::{Folder, Run, command, repo};

const JOURNAL: &str = "logs/incident.jsonl";
const RUN: [&str; 7] = ["logs", "--journal", JOURNAL, "--settle", "2m", "--now", "2026-05-04T14:00:00Z"];

/// The journal lies among the logs, as it often will.
fn incident(log: &str) -> Folder {
    Folder::new().with("logs/agent.log", log)
}

/// Each note is a time of day and what was noted about SHIP-204.
fn noted(log: &str, notes: &[(&str, &str)]) -> Folder {
    let folder = incident(log);
    for (time, what) in notes {
        let now = format!("2026-05-04T{time}:00Z");
        folder.triage(&["note", "--journal", JOURNAL, "SHIP-204", what, "--now", &now, "--by", "oncall"]).fails(0, "");
    }
    folder
}

/// The effect, the `todo` and the exit status.
fn standing(folder: &Folder) -> String {
    let run = folder.triage(&[&RUN[..], &["--exit-code", "--format", "json"]].concat());
    let action = &run.json()["actions"][0];
    format!("{} {} {}", action["effect"], action["todo"], run.code).replace('"', "")
}

#[test]
fn notes_are_answers_attempts_and_work_done() {
    let (none, reissued) = (("10:30", "none"), ("10:31", "reissued"));
    let twice = ("10:30", "found=BK-1,BK-2");
    for (notes, expected) in [
        (&[("10:01", "none")][..], "unknown query_our_ref 12"),
        (&[none], "not_executed reissue 10"),
        (&[("10:30", "unreadable")], "unknown escalate 14"),
        (&[none, reissued], "unknown query_our_ref 12"),
        (&[none, reissued, ("10:32", "none")], "unknown query_our_ref 12"),
        (&[none, reissued, ("10:40", "none")], "not_executed reissue 10"),
        (&[none, reissued, ("10:32", "found=BK-1")], "executed record 13"),
        (&[("10:30", "found=BK-1"), reissued], "maybe_duplicated query_our_ref 12"),
        (&[("10:30", "found=BK-1"), ("10:31", "recorded")], "executed nothing 0"),
        (&[("10:31", "recorded")], "unknown query_our_ref 12"),
        (&[twice, ("10:31", "recorded")], "duplicated reverse 13"),
        (&[twice, ("10:31", "reversed=BK-9")], "duplicated reverse 13"),
        (&[twice, ("10:31", "reversed=BK-2")], "duplicated nothing 0"),
        (&[twice, ("10:31", "reversed=BK-1,BK-2")], "duplicated escalate 14"),
    ] {
        assert_eq!(standing(&noted(UNKNOWN, notes)), expected, "{notes:?}");
    }
}

#[test]
fn the_last_record_that_stands_is_never_reversed() {
    let folder = noted(UNKNOWN, &[("10:30", "found=BK-1,BK-2,BK-3"), ("10:31", "reversed=BK-1")]);
    let action = &folder.report(&RUN)["actions"][0];
    assert_eq!([&action["keep"], &action["reverse"]], [&json!("BK-2"), &json!(["BK-3"])]);
    folder.triage(&RUN).says("oncall").says("reversed BK-1");
}

#[test]
fn a_log_accounts_for_a_reissue_that_it_shows() {
    let resent = |time: &str| {
        let call = "call book_freight our_ref=SHIP-204";
        format!(
            "{UNKNOWN}2026-05-04T{time}:05Z {call} idem_key=bk-5e1c77a0 pallets=6\n2026-05-04T{time}:06Z {call} 201 Created id=BK-1\n"
        )
    };
    let (none, reissued) = (("10:30", "none"), ("10:31", "reissued"));
    assert_eq!(standing(&noted(&resent("10:31"), &[none, reissued])), "executed nothing 0");
    for (log, notes) in [(resent("10:31"), &[none, reissued, reissued][..]), (resent("12:00"), &[none, reissued])] {
        assert_eq!(standing(&noted(&log, notes)), "maybe_duplicated query_our_ref 12");
    }
    let healthy = HEALTHY_WRITE.replace("INV-88", "SHIP-204");
    assert_eq!(standing(&noted(&healthy, &[reissued])), "maybe_duplicated query_our_ref 12");
}

#[test]
fn lookups_are_saved_without_credentials_and_not_repeated() {
    let supplier = Supplier::by_target(|target| match target.rsplit('=').next().unwrap() {
        "SHIP-1" => {
            Response::json(json!([{"id": "BK-1", "ref": "SHIP-1", "pallets": 10, "client_secret": "open-sesame"}]))
        }
        "SHIP-2" => Response::json(json!([])),
        _ => Response::new(403, ""),
    });
    let config = format!("[tools.'*'.lookup]\nurl = '{}/b?token=open-sesame&ref={{our_ref}}'", supplier.url);
    let folder = incident(&unknown_writes(3)).with("triage.toml", config);
    let verdicts = |flags: &[&str]| -> Vec<[Value; 3]> {
        let report = folder.report(flags);
        report["actions"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| ["our_ref", "effect", "escalation"].map(|name| it[name].clone()))
            .collect()
    };
    verdicts(&["logs", "--lookup"]);
    assert_eq!(folder.path().join("logs").read_dir().unwrap().count() + folder.path().read_dir().unwrap().count(), 3);

    let asked = verdicts(&[&RUN[..], &["--lookup"]].concat());
    assert!(asked.contains(&[json!("SHIP-1"), json!("executed"), json!("receipt_mismatch")]), "{asked:?}");
    assert_eq!(verdicts(&RUN), asked);
    assert!(!folder.read(JOURNAL).contains("open-sesame"));

    let before = supplier.targets().len();
    verdicts(&[&RUN[..], &["--lookup"]].concat());
    assert_eq!(supplier.targets()[before..], ["/b?token=open-sesame&ref=SHIP-3"]);
}

#[test]
fn writers_at_once_lose_nothing_and_only_one_gets_a_guarded_note_in() {
    let folder = incident(UNKNOWN);
    let at_once = |more: &[&str]| {
        let note = || folder.triage(&[&["note", "--journal", JOURNAL, "SHIP-204", "reissued"], more].concat()).code;
        std::thread::scope(|threads| [(); 12].map(|()| threads.spawn(note)).map(|it| it.join().unwrap()))
    };
    assert_eq!(at_once(&[]), [0; 12]);
    assert_eq!(at_once(&["--unless-noted-after", "12"]).iter().filter(|&&code| code == 0).count(), 1);
    let is_whole = |line: &str| serde_json::from_str::<Value>(line).is_ok();
    assert_eq!(folder.read(JOURNAL).lines().map(is_whole).collect::<Vec<_>>(), [true; 13]);
}

#[test]
fn a_crash_at_any_byte_spoils_no_other_line() {
    let whole = noted(UNKNOWN, &[("10:29", "unreadable")]).read(JOURNAL);
    for cut in (1..whole.len() - 1).step_by(7) {
        let folder = incident(UNKNOWN).with(JOURNAL, &whole[..cut]);
        folder
            .triage(&["note", "--journal", JOURNAL, "SHIP-204", "none", "--now", "2026-05-04T10:30:00Z"])
            .fails(0, "");
        assert!(folder.read(JOURNAL).starts_with(&whole[..cut]));
        folder.triage(&[&RUN[..], &["--exit-code"]].concat()).fails(10, "incident.jsonl:1: this line was cut short");
    }
}

#[test]
fn mistakes_are_named_and_change_nothing() {
    let folder = incident(UNKNOWN).with("new.jsonl", r#"{"triage_journal":2}"#);
    let note =
        |journal: &str, reference: &str, what: &str| folder.triage(&["note", "--journal", journal, reference, what]);
    note(JOURNAL, "SHIP-204", "done").fails(2, "write found=RECEIPT");
    note(JOURNAL, "SHIP-204", "found=none").fails(2, "not a receipt");
    note(JOURNAL, "SHIP-204", &format!("found=ghp_{}", "a1B2c3".repeat(6))).fails(1, "credential");
    folder.triage(&RUN).fails(0, "does not exist yet");
    assert!(!folder.path().join(JOURNAL).exists());

    note("logs/agent.log", "SHIP-204", "none").fails(1, "agent.log:1: this is not an entry");
    assert_eq!(folder.read("logs/agent.log"), UNKNOWN);
    folder.triage(&["logs", "--journal", "new.jsonl"]).fails(1, "format 2");

    note(JOURNAL, "SHIP-240", "reissued");
    folder.triage(&RUN).fails(0, "no write in these logs has: SHIP-240");
    folder.triage(&[&RUN[..], &["--output", JOURNAL]].concat()).fails(1, "overwrite the journal");
}

#[test]
fn the_first_format_still_loads() {
    let (folder, journal) = (incident(&unknown_writes(4)), repo("tests/formats/v1/journal.jsonl"));
    let run = Run::of(command(folder.path()).args(RUN).args(["--format", "json", "--journal"]).arg(journal));
    let report = run.json();
    let todo = |number| {
        let mut actions = report["actions"].as_array().unwrap().iter();
        actions.find(|it| it["our_ref"] == format!("SHIP-{number}")).unwrap()["todo"].clone()
    };
    assert_eq!([1, 2, 3, 4].map(todo), ["nothing", "query_our_ref", "nothing", "query_our_ref"]);
    assert_eq!(run.stderr, "");
}
