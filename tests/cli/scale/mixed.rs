//! Several writers share a file, so skipped lines stand between lines that belong together.

use std::fs;

use super::day::{Day, Layout, SERVER, Ties};
use super::{compare, run, usual_day};
use crate::support::{Folder, repo};

#[test]
fn a_quiet_streams_entry_is_not_continued_across_skipped_lines() {
    let (_, text) = Day::new(Layout::Compose, Ties::IdAndReference).files().remove(0);
    let entry = "jobs-1  | 2026-05-11T09:00:00.000Z ERROR tool call failed tool=send_invoice call_id=c-77aa01\n";
    let late = "jobs-1  |     Error: connect ECONNREFUSED 10.0.0.7:443\n";
    compare(&Folder::new().with("all.log", [entry, &text, late].concat()), &[]).read_under(40);
}

#[test]
fn a_trace_is_continued_across_skipped_copies_of_one_frame() {
    let log = format!(
        "2026-05-11 09:00:00.000 ERROR tool call failed tool=send_invoice call_id=c-77aa01\n\
         java.lang.IllegalStateException: broke\n{}Caused by: java.net.ConnectException: Connection refused\n",
        "\tat shop.Pay.send(Pay.java:7)\n".repeat(3_000)
    );
    let folder = Folder::new().with("server.log", log);
    let [fast, plain] = ["tell", "off"].map(|mode| run(&folder, &["."], &[("TRIAGE_SIEVE", mode)]).json());
    assert!(plain["actions"][0]["error"].as_str().unwrap().contains("IllegalStateException: broke Caused by"));
    assert_eq!(fast["actions"][0]["error"], plain["actions"][0]["error"]);
}

#[test]
fn a_line_with_a_blank_time_takes_it_from_a_line_that_says_nothing() {
    let (mut day, _) = usual_day();
    day.raw(1_000_000, SERVER, "[05/11/26 09:16:40] INFO     Warming the cache");
    (1..4).for_each(|after| day.log(1_000_000 + after, SERVER, "debug", "heartbeat", vec![]));
    day.raw(1_000_005, SERVER, "                    ERROR    Tool send_invoice timed out, call_id=c-77aa01");
    let report = compare(&day.folder(), &[]).read_under(90).report.to_string();
    assert!(report.contains("[05/11/26 09:16:40] ERROR    Tool send_invoice"));
}

#[test]
fn captured_logs_read_alike_with_noise_between_their_lines() {
    let noise =
        |at: usize| format!("{{\"ts\":\"2026-05-11T09:00:00Z\",\"level\":\"debug\",\"msg\":\"tick\",\"n\":{at}}}\n");
    let noisy = |(at, line): (usize, &str)| format!("{line}\n{}", noise(at).repeat([5, 0, 1, 0, 30][at % 5]));
    let mut sifted = 0;
    for case in repo("tests/cases/captured").read_dir().unwrap() {
        let files = case.unwrap().path().read_dir().unwrap().map(|file| file.unwrap().path());
        let logs: Vec<_> = files.filter(|path| path.extension().is_some_and(|it| it == "log")).collect();
        let folder = logs.iter().fold(Folder::new(), |folder, log| {
            let text: String = fs::read_to_string(log).unwrap().lines().enumerate().map(noisy).collect();
            folder.with(log.file_name().unwrap().to_str().unwrap(), text)
        });
        sifted += usize::from(!logs.is_empty() && compare(&folder, &[]).read < 50);
    }
    assert!(sifted > 20, "lines were skipped in only {sifted} cases");
}
