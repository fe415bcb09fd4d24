//! Runs the script of `docs/runbooks.md`.
#![cfg(unix)]

use std::path::Path;

use chrono::{TimeDelta, Utc};

use crate::incidents::{HEALTHY_WRITE, UNKNOWN};
use crate::support::{BINARY, Folder, Run, repo};

/// Proves, with no assumption, that the one request was refused.
fn rate_limited(seconds_ago: i64, retry_after: u32) -> String {
    let time = (Utc::now() - TimeDelta::seconds(seconds_ago)).format("%FT%T");
    format!(
        "time={time}.100Z msg=\"upstream request\" tool=book_freight attempt=1 our_ref=SHIP-204 idem_key=bk-1 method=POST path=/bookings\n\
         time={time}.200Z msg=\"upstream response\" tool=book_freight attempt=1 our_ref=SHIP-204 status=429 retry_after={retry_after}\n"
    )
}

fn gate(reference: &str, log: &str) -> Run {
    gate_in(&Folder::new().with("a.log", log), reference)
}

fn gate_in(folder: &Folder, reference: &str) -> Run {
    let path = format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut bash = assert_cmd::Command::new("bash");
    Run::of(
        bash.arg(repo("examples/retry-gate.sh"))
            .args([reference, "a.log"])
            .current_dir(folder.path())
            .env("PATH", path),
    )
}

#[test]
fn the_page_shows_the_script_that_is_tested() {
    let [page, script] =
        ["docs/runbooks.md", "examples/retry-gate.sh"].map(|it| std::fs::read_to_string(repo(it)).unwrap());
    assert!(page.contains(&script));
}

#[test]
#[ignore = "needs jq"]
fn it_opens_for_a_proven_refusal_in_fresh_logs() {
    assert_eq!(gate("SHIP-204", &rate_limited(30, 5)).says("retry book_freight with key bk-1").code, 0);
}

#[test]
#[ignore = "needs jq"]
fn it_opens_once_however_many_run_and_whichever_name_they_use() {
    let folder = &Folder::new().with("a.log", rate_limited(-1, 0).replace(" retry_after=0", ""));
    let codes = std::thread::scope(|threads| {
        let gates = ["SHIP-204", "bk-1"].repeat(3).into_iter().map(|name| threads.spawn(move || gate_in(folder, name)));
        gates.collect::<Vec<_>>().into_iter().map(|gate| gate.join().unwrap().code).collect::<Vec<_>>()
    });
    assert_eq!(codes.iter().filter(|&&code| code == 0).count(), 1, "{codes:?}");
    gate_in(folder, "SHIP-204").fails(1, "Ask the supplier");
    assert_eq!(folder.read("triage.journal").lines().count(), 1);
}

#[test]
#[ignore = "needs jq"]
fn it_holds_in_every_other_case() {
    gate("SHIP-204", &rate_limited(3600, 5)).fails(1, "fetch them again");
    gate("SHIP-204", &rate_limited(30, 600)).fails(1, "not before 20");
    gate("SHIP-204", &rate_limited(30, 5).replace("Z ", " ")).fails(1, "no date or zone");
    gate("SHIP-204", UNKNOWN).fails(1, "Ask the supplier");
    gate("INV-88", HEALTHY_WRITE).fails(1, "already done");
    gate("SHIP-999", UNKNOWN).fails(1, "cannot vouch");
    gate("SHIP-204", "").fails(1, "failed with status 1");
}
