//! Large inputs: skipping lines must never change a report.

mod day;
mod exports;
mod lines;
mod mixed;
#[cfg(unix)]
mod progress;
mod reads;
mod storms;
mod structures;

use std::io::Write;

use serde_json::Value;

use self::day::{CLIENT, Call, Day, HEALTHY, Layout, SERVER, Ties};
use crate::support::{Folder, Run, command};

const JSON_REPORT: [&str; 4] = ["--format", "json", "--now", "2026-05-12T00:00:00Z"];

fn run(folder: &Folder, args: &[&str], variables: &[(&str, &str)]) -> Run {
    Run::of(command(folder.path()).args(args).args(JSON_REPORT).envs(variables.iter().copied()))
}

/// The report, and the percentage of the lines that were read in full for it.
struct Compared {
    report: Value,
    read: u64,
}

#[track_caller]
fn compare(folder: &Folder, args: &[&str]) -> Compared {
    let args = [&["."], args].concat();
    let (fast, plain) =
        (run(folder, &args, &[("TRIAGE_SIEVE", "tell")]), run(folder, &args, &[("TRIAGE_SIEVE", "off")]));
    let differing = std::iter::zip(fast.stdout.lines(), plain.stdout.lines()).position(|(one, other)| one != other);
    let around =
        |run: &Run, at: usize| run.stdout.lines().skip(at.saturating_sub(12)).take(30).collect::<Vec<_>>().join("\n");
    if let Some(at) = differing {
        panic!("with the sieve:\n{}\n\nwithout:\n{}", around(&fast, at), around(&plain, at));
    }
    assert_eq!((fast.code, fast.stdout.len()), (plain.code, plain.stdout.len()), "{}", fast.stderr);
    let told = fast.stderr.lines().rfind(|line| line.starts_with("sieve:")).expect("the sieve tells what it read");
    let numbers: Vec<u64> = told.split(' ').filter_map(|word| word.parse().ok()).collect();
    Compared { report: fast.json(), read: 100 * numbers[0] / numbers[1] }
}

impl Compared {
    #[track_caller]
    fn read_under(&self, percent: u64) -> &Self {
        assert!(self.read < percent, "{}% of the lines were read in full", self.read);
        self
    }

    #[track_caller]
    fn action(&self, call: &Call) -> &Value {
        let mut actions = self.report["actions"].as_array().unwrap().iter();
        actions.find(|action| action["our_ref"] == call.reference).expect("the call is reported")
    }
}

fn usual_day() -> (Day, [Call; 7]) {
    let mut day = Day::new(Layout::Json, Ties::IdAndReference);
    let calls = day.plant_incidents();
    (day, calls)
}

#[test]
fn every_planted_incident_is_found_in_every_layout() {
    for layout in [Layout::Json, Layout::Logfmt, Layout::Prose, Layout::Docker, Layout::Compose] {
        let mut day = Day::new(layout, Ties::IdAndReference);
        let calls = day.plant_incidents();
        let compared = compare(&day.folder(), &[]);
        let effects = calls.each_ref().map(|call| compared.action(call)["effect"].as_str().unwrap());
        assert_eq!(effects, ["unknown", "executed", "duplicated", "executed", "unknown", "duplicated", "duplicated"]);
        assert_eq!(compared.read_under(40).report["summary"]["healthy"], HEALTHY);
    }
}

#[test]
fn weaker_ties_give_the_same_report() {
    for (ties, percent) in [(Ties::Id, 40), (Ties::IdPerHop, 90), (Ties::Nothing, 90)] {
        let mut day = Day::new(Layout::Logfmt, ties);
        day.plant_incidents();
        assert!(compare(&day.folder(), &[]).read_under(percent).report["summary"]["actions"].as_u64() >= Some(5));
    }
}

#[test]
fn a_call_that_is_never_answered_keeps_later_ones_only_if_it_takes_their_answers() {
    for (states_duration, percent) in [(true, 40), (false, 101)] {
        let mut day = Day::with_calls(0, Layout::Prose, Ties::Nothing);
        for number in 0..900 {
            let call = Call { amount: 1_000 + number, ..day.call(number * 3_000) };
            day.start(&call);
            let answer = [("payment_id", &*call.receipt), ("duration_ms", "90")];
            if number == 100 {
                day.tell(&call, 2_000, CLIENT, "tool call failed", &[("error", "request timed out")]);
            } else {
                day.tell(&call, 93, SERVER, "tool call completed", &answer[..1 + usize::from(states_duration)]);
                day.tell(&call, 95, CLIENT, "tool call succeeded", &answer[..1]);
            }
        }
        assert_eq!(compare(&day.folder(), &[]).read_under(percent).report["actions"][0]["effect"], "unknown");
    }
}

#[test]
fn a_refused_write_is_not_safe_when_a_like_call_follows_much_later() {
    let mut day = Day::new(Layout::Json, Ties::IdAndReference);
    let [replanned, alone] = [77, 78].map(|amount| Call { amount, ..day.call(amount * 5_000 + 700) });
    let later = Call { amount: 77, ..day.call(3_001_700) };
    day.refused(&replanned);
    day.refused(&alone);
    day.healthy(&later);
    let compared = compare(&day.folder(), &[]);
    assert_eq!(compared.read_under(40).action(&replanned)["safe_to_retry"], false);
    assert_eq!(compared.action(&alone)["safe_to_retry"], true);
}

#[test]
fn a_healthy_read_that_looks_a_write_up_is_kept() {
    let (mut day, [lost, ..]) = usual_day();
    let lookup = Call { tool: "find_payments", ..day.again(&lost, 900_000) };
    day.read(&lookup, &format!(r#"{{"payments":[{{"id":"PAY-5","payment_ref":"{}"}}]}}"#, lost.reference));
    assert_eq!(compare(&day.folder(), &[]).read_under(40).action(&lost)["receipts"][0], "PAY-5");
}

#[test]
fn healthy_calls_that_are_looked_up_hours_later_are_counted() {
    let mut day = Day::with_calls(5_000, Layout::Json, Ties::IdAndReference);
    day.plant_incidents();
    for at in (10_000..3_000_000).step_by(40_000) {
        let call = day.call(at);
        day.healthy(&call);
        let lookup = day.again(&call, 7_000_000 - at + at % 9_973);
        day.read(&Call { tool: "get_payment", ..lookup }, &format!(r#"{{"payment_id":"{}"}}"#, call.receipt));
    }
    compare(&day.folder(), &[]).read_under(40);
}

#[test]
fn a_change_of_response_shape_is_found() {
    let mut day = Day::new(Layout::Json, Ties::IdAndReference);
    for number in 0..200 {
        let call = Call { tool: "get_rate", ..day.call(number * 17_000 + 1_300) };
        day.read(&call, if number < 160 { r#"{"rate":3,"pair":"a"}"# } else { r#"{"price":3,"pair":"a"}"# });
    }
    let compared = compare(&day.folder(), &[]);
    assert_eq!(compared.read_under(50).report["actions"][0]["findings"][0]["code"], "contract_drift");
}

#[test]
fn a_log_that_runs_newest_first_is_skipped_too() {
    let (mut day, calls) = usual_day();
    let [usual, turned] = [day.folder(), day.folder_newest_first()].map(|folder| compare(&folder, &[]));
    for call in calls {
        assert_eq!(turned.read_under(40).action(&call)["effect"], usual.action(&call)["effect"]);
    }
}

#[test]
fn other_clocks_give_the_same_report() {
    for (zone, skew) in [("Z", [9_000, 0, 9_000]), ("", [0, 7_200_000, 0]), ("-05:00", [0; 3])] {
        let (mut day, _) = usual_day();
        (day.zone, day.skew) = (zone, skew);
        // The call that reaches the server soonest shows the most skew.
        let prompt = day.call(2_222_222);
        let fields = [("amount", "5"), ("payment_ref", &prompt.reference)];
        day.tell(&prompt, 0, CLIENT, "sending tool call", &fields);
        day.tell(&prompt, 1, SERVER, "tool call received", &fields);
        day.supplier(&prompt, 100, "201");
        day.answer(&prompt, 102);
        assert_eq!(compare(&day.folder(), &[]).read_under(40).report["summary"]["actions"], 7);
    }
}

#[test]
fn times_with_no_full_date_are_skipped_too() {
    for date in ["May 11 ", "05/11/2026 ", "11.05.26 ", ""] {
        let mut day = Day::new(Layout::Prose, Ties::IdAndReference);
        (day.date, day.zone) = (date, "");
        let [lost, late, ..] = day.plant_incidents();
        let folder = day.folder();
        let compared = compare(&folder, &[]);
        assert_eq!(compared.read_under(40).action(&lost)["effect"], "unknown");
        assert_eq!(compared.action(&late)["effect"], "executed");
        compare(&folder, &["--since", "09:10"]).action(&late);
    }
}

#[test]
fn a_small_file_with_no_times_bears_on_its_own_calls_only() {
    let (mut day, [lost, ..]) = usual_day();
    let healthy = day.call(2_222_222);
    day.healthy(&healthy);
    let failure = format!("ERROR tool call failed tool=send_payment payment_ref={} error=timeout\n", healthy.reference);
    let noted = compare(&day.folder().with("note.txt", failure), &[]);
    assert_eq!(noted.read_under(40).action(&healthy)["receipts"][0], healthy.receipt);

    let row = format!("payment_id,payment_ref,status\nPAY-77777,{},paid\n", lost.reference);
    compare(&day.folder().with("found.csv", row), &[]).action(&lost);
}

#[test]
fn damaged_files_report_the_same_gaps() {
    let (mut day, _) = usual_day();
    day.raw(2_000_500, SERVER, &format!("{{\"blob\":\"{}\"}}", "x".repeat(300_000)));
    let [(_, client), (_, server), (_, supplier)] = &day.files()[..] else { panic!("there are three hops") };
    let (before, after) = client.split_at(client.len() / 2);
    let packed = gzip(supplier);
    let folder = Folder::new()
        .with(
            "client.log",
            [before.as_bytes(), b"\n\xff\x01\x02\x03\x04\n", after.as_bytes(), b"{\"time\":\"20"].concat(),
        )
        .with("server.log", server.replace('\n', "\r\n"))
        .with("supplier.log.gz", &packed[..packed.len() - 900]);
    let compared = compare(&folder, &[]);
    let notes = compared.read_under(50).report["notes"].as_array().unwrap();
    assert_eq!(notes.iter().filter(|note| note["code"] == "partial_input").count(), 3);
}

#[test]
fn filters_count_the_skipped_calls() {
    let (mut day, [lost, ..]) = usual_day();
    let healthy = day.call(2_222_222);
    day.healthy(&healthy);
    let folder = day.folder();
    let selections: [&[&str]; 5] = [
        &["--ref", &lost.reference],
        &["--ref", "INV-0"],
        &["--tool", "get_*"],
        &["--since", "2026-05-11T09:20:00Z", "--until", "09:40"],
        &["--strict", "--set", "send_payment.kind=read"],
    ];
    for args in selections {
        compare(&folder, args).read_under(40);
    }
    let by_receipt = compare(&folder, &["--ref", &healthy.receipt]);
    let id = by_receipt.read_under(40).action(&healthy)["id"].as_str().unwrap();
    compare(&folder, &["--ref", id]).action(&healthy);
    assert_eq!(compare(&folder, &["--all"]).report["actions"].as_array().unwrap().len() as u64, HEALTHY + 8);
}

fn gzip(text: &str) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(text.as_bytes()).unwrap();
    packer.finish().unwrap()
}

#[test]
fn threads_pipes_and_compression_change_nothing() {
    let mut day = Day::with_calls(3_000, Layout::Compose, Ties::IdAndReference);
    day.plant_incidents();
    let (_, text) = day.files().remove(0);
    let (plain, packed) = (Folder::new().with("stdin", &text), Folder::new().with("stdin", gzip(&text)));
    let wanted = run(&plain, &["stdin"], &[("TRIAGE_THREADS", "1")]).json();
    assert_eq!(wanted["summary"]["actions"], 7);
    for threads in ["2", "7"] {
        assert_eq!(run(&plain, &["stdin"], &[("TRIAGE_THREADS", threads)]).json(), wanted);
    }
    assert_eq!(run(&packed, &["stdin"], &[]).json(), wanted);
    assert_eq!(plain.piped(gzip(&text), &JSON_REPORT).json(), wanted);
    assert_eq!(plain.piped(text, &JSON_REPORT).json(), wanted);
}

#[test]
fn a_bad_setting_or_a_missing_temporary_folder_is_named() {
    let folder = Folder::new().with("a.log.gz", gzip(&"2026-05-11T09:00:00Z INFO idle\n".repeat(400_000)));
    run(&folder, &["."], &[("TRIAGE_THREADS", "0")]).fails(1, "TRIAGE_THREADS is \"0\"; set it to a number");
    run(&folder, &["."], &[("TRIAGE_SIEVE", "no")]).fails(1, "TRIAGE_SIEVE is \"no\"");
    if cfg!(unix) {
        run(&folder, &["."], &[("TMPDIR", "gone")]).fails(1, "to gone; set TMPDIR");
    }
}
