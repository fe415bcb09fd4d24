//! `--answer`: what a person found.

use serde_json::json;

use crate::incidents::{LATER, NAMELESS, UNKNOWN};
use crate::support::Folder;

fn folder(log: &str) -> Folder {
    Folder::new().with("agent.log", log)
}

#[test]
fn each_answer_settles_what_it_can() {
    for (answer, now, effect, step) in [
        ("SHIP-204=BK-1", LATER, "executed", "reconcile"),
        ("SHIP-204=BK-1, BK-2", LATER, "duplicated", "reconcile"),
        ("bk-5e1c77a0=None", LATER, "not_executed", "retry"),
        ("SHIP-204=none", "2026-05-04T10:00:50Z", "unknown", "query_our_ref"),
        ("SHIP-204=unreadable", LATER, "unknown", "escalate"),
    ] {
        let action =
            &folder(UNKNOWN).report(&["agent.log", "--answer", answer, "--now", now, "--settle", "2m"])["actions"][0];
        assert_eq!([&action["effect"], &action["step"], &action["lookups"][0]["origin"]], [effect, step, "person"]);
    }
}

#[test]
fn an_action_with_no_reference_is_answered_by_its_id() {
    let folder = folder(NAMELESS);
    let id = folder.report(&["agent.log"])["actions"][0]["id"].as_str().unwrap().to_owned();
    folder.triage(&["agent.log"]).says(&format!("--answer {id}=RECEIPT")).says("lane=RTM-MUC pallets=6, from 2026");
    let answer = format!("{id}=BK-7");
    assert_eq!(folder.report(&["agent.log", "--answer", &answer])["actions"][0]["receipts"], json!(["BK-7"]));
    folder.triage(&["agent.log", "--answer", &answer]).says("Rests on a person's answer");
}

#[test]
fn nothing_under_one_key_of_two_clears_nothing() {
    let log = UNKNOWN.to_owned() + &UNKNOWN.replace("10:00:", "10:01:").replace("5e1c77a0", "90d4");
    let report = folder(&log).report(&["agent.log", "--answer", "bk-90d4=none", "--now", LATER, "--settle", "2m"]);
    assert_eq!(report["actions"][0]["effect"], "unknown");
}

#[test]
fn an_answer_that_fits_no_write_or_several_is_an_error() {
    folder(UNKNOWN).triage(&["agent.log", "--answer", "SHIP-999=none"]).fails(1, "no write in these logs has");
    let two_tools = UNKNOWN.to_owned() + &UNKNOWN.replace("book_freight", "charge_card").replace("bk-", "ch-");
    folder(&two_tools).triage(&["agent.log", "--answer", "SHIP-204=none"]).fails(1, "fits several writes");
}

#[test]
fn a_word_is_not_taken_for_a_receipt() {
    for answer in ["SHIP-204=unknown", "SHIP-204=", "SHIP-204=BK-1,none"] {
        folder(UNKNOWN).triage(&["agent.log", "--answer", answer]).fails(2, "is not a receipt");
    }
}

#[test]
fn an_escalation_carries_a_complete_hand_over_note() {
    let args =
        ["agent.log", "--answer", "SHIP-204=unreadable", "--now", LATER, "--set", "book_freight.owner=logistics"];
    insta::assert_snapshot!(folder(UNKNOWN).report(&args)["actions"][0]["advice"]["handover"].as_str().unwrap());
}

#[test]
fn nothing_found_holds_as_of_the_time_of_looking() {
    let twice = folder(&(UNKNOWN.to_owned() + &UNKNOWN.replace("10:00:", "10:05:")));
    for (answer, effect) in [
        ("SHIP-204=none", "unknown"),
        ("SHIP-204=none@2026-05-04T10:04Z", "unknown"),
        ("SHIP-204=none@2026-05-04T12:06+02:00", "unknown"),
        ("SHIP-204=none@2026-05-04 10:09", "not_executed"),
    ] {
        let report = twice.report(&["agent.log", "--settle", "2m", "--answer", answer]);
        assert_eq!(report["actions"][0]["effect"], effect, "{answer}");
    }
    let once = folder(UNKNOWN).report(&["agent.log", "--answer", "SHIP-204=none"]);
    assert_eq!(once["actions"][0]["effect"], "not_executed");
    twice.triage(&["agent.log", "--answer", "SHIP-204=none@10:09"]).fails(2, "write when you looked");
    twice.triage(&["agent.log", "--answer", "SHIP-204=none@2999-01-01"]).fails(1, "still to come");
}

#[test]
fn the_settle_flag_outranks_the_file() {
    let folder = folder(UNKNOWN).with("triage.toml", "[tools.book_freight]\nsettle = \"1m\"");
    let args = ["agent.log", "--answer", "SHIP-204=none@2026-05-04T10:09Z", "--settle", "1h"];
    assert_eq!(folder.report(&args[..3])["actions"][0]["effect"], "not_executed");
    assert_eq!(folder.report(&args)["actions"][0]["effect"], "unknown");
    folder.triage(&["agent.log", "--settle", "soon"]).fails(2, "is not a duration");
}
