//! Large inputs: skipping lines must never change a report.

mod day;
mod exports;
mod mixed;
#[cfg(unix)]
mod progress;
mod reads;
mod storms;
mod structures;

use std::io::Write;

use serde_json::Value;

use self::day::{CLIENT, Call, Day, HEALTHY, Layout, SERVER, SUPPLIER, Ties};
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
fn a_number_that_changes_a_lines_meaning_is_not_skipped() {
    let mut day = Day::new(Layout::Json, Ties::IdAndReference);
    let calls = [("202", 1_001_700), ("500", 2_001_700)].map(|(status, at)| {
        let call = day.call(at);
        day.start(&call);
        let fields = [("method", "POST"), ("path", "/payments"), ("status", status), ("payment_id", &call.receipt)];
        day.tell(&call, 50, SUPPLIER, "served", &fields);
        day.answer(&call, 60);
        call
    });
    let compared = compare(&day.folder(), &[]);
    assert_eq!(compared.read_under(40).action(&calls[1])["class"], "uncertain_action");
}

#[test]
fn words_that_change_a_lines_meaning_are_not_taken_for_one_more_name() {
    let mut day = Day::with_calls(0, Layout::Json, Ties::IdAndReference);
    let words = ["Ames", "Birch", "Cole", "Dunn", "Eady", "Frost", "Gale", "Hunt", "Ives", "Judd"];
    let odd = day.call(1_504_000);
    for number in 0..300 {
        let call = if number == 150 { odd.clone() } else { day.call(number as u64 * 10_000) };
        let payee = format!("{} {}", words[number % 10], words[number / 10 % 10]);
        let status = if number == 150 { "declined by bank" } else { "paid in full" };
        day.start(&call);
        let fields = [("payment_id", &*call.receipt), ("payee", &payee), ("currency", "EUR"), ("status", status)];
        day.tell(&call, 90, CLIENT, "tool call finished", &fields);
    }
    let compared = compare(&day.folder(), &[]);
    assert_eq!(compared.read_under(40).action(&odd)["effect"], "unknown");
}

#[test]
fn a_name_that_is_cut_short_is_not_taken_for_one_more_name() {
    let mut day = Day::with_calls(0, Layout::Json, Ties::Id);
    for number in 0..300 {
        let call = day.call(number * 10_000);
        let (amount, payee) = match number {
            250 => (7, "Cole Holdings Ltd"),
            253 => (7, "Cole Holdings..."),
            _ => (1_000 + number, ["Ames and Sons", "Birch Freight"][number as usize % 2]),
        };
        day.tell(&call, 0, CLIENT, "sending tool call", &[("amount", &amount.to_string()), ("payee", payee)]);
        match number {
            250 => day.tell(&call, 5_000, CLIENT, "tool call failed", &[("error", "request timed out")]),
            _ => day.tell(&call, 90, CLIENT, "tool call succeeded", &[("payment_id", &call.receipt)]),
        }
    }
    assert_eq!(compare(&day.folder(), &[]).read_under(40).report["actions"][0]["effect"], "maybe_duplicated");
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
fn a_teams_rule_for_one_number_is_not_skipped() {
    let rule =
        "format = 1\nname = 'ours'\nabout = 'Ours'\n[[rules]]\ncontains = 'load=617617'\nevent = 'startup_failed'";
    let mut day = Day::new(Layout::Logfmt, Ties::IdAndReference);
    day.log(2_000_100, SERVER, "debug", "heartbeat", vec![("load", "617617".to_owned())]);
    let compared = compare(&day.folder().with(".parsers/ours.toml", rule), &["--parsers", ".parsers"]);
    assert_eq!(compared.read_under(40).report["notes"][0]["code"], "startup_failure");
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
fn a_line_that_is_not_understood_keeps_a_refusal_from_being_proof() {
    let mut day = Day::new(Layout::Json, Ties::IdAndReference);
    let [plain, odd] = [77, 78].map(|amount| Call { amount, ..day.call(amount * 5_000 + 700) });
    day.refused(&plain);
    day.refused(&odd);
    day.tell(&odd, 5, SERVER, "wallet debited", &[]);
    let compared = compare(&day.folder(), &[]);
    assert_eq!(compared.read_under(40).action(&plain)["effect"], "not_executed");
    assert_eq!(compared.action(&odd)["effect"], "unknown");
}

#[test]
fn a_common_line_about_a_write_is_read_within_a_refused_call() {
    let mut day = Day::new(Layout::Json, Ties::IdAndReference);
    let [plain, odd] = [77, 78].map(|amount| Call { amount, ..day.call(amount * 5_000 + 700) });
    for call in [&plain, &odd] {
        day.start(call);
        day.tell(
            call,
            30,
            SERVER,
            "upstream response",
            &[("method", "POST"), ("path", "/payments"), ("status", "429")],
        );
        day.tell(call, 33, SERVER, "tool call failed", &[("error", "HTTP 429")]);
        day.tell(call, 35, CLIENT, "tool call failed", &[("error", "HTTP 429")]);
    }
    for at in (0..200).map(|number| number * 1_000 + 300).chain([odd.at + 10]) {
        day.log(at, SERVER, "debug", "insert into ledger (amount) values (?)", vec![]);
    }
    let compared = compare(&day.folder(), &[]);
    assert_eq!(compared.read_under(40).action(&plain)["effect"], "not_executed");
    assert_eq!(compared.action(&odd)["effect"], "unknown");
}

#[test]
fn a_line_that_takes_a_record_back_is_read_with_its_write() {
    let (mut day, [.., doubled]) = usual_day();
    day.log(doubled.at + 500_000, SUPPLIER, "info", &format!("payment {} voided", doubled.receipt), vec![]);
    assert_eq!(compare(&day.folder(), &[]).read_under(40).action(&doubled)["reverse"], serde_json::json!([]));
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
fn lines_without_ids_and_lines_that_continue_others_keep_their_neighbours() {
    for layout in [Layout::Prose, Layout::Compose] {
        let mut day = Day::new(layout, Ties::IdAndReference);
        day.plant_incidents();
        let trace =
            "Traceback (most recent call last):\n  File \"pay.py\", line 7, in send\nhttpx.ReadTimeout: timed out";
        day.log(1_000_010, SERVER, "error", "worker crashed", vec![]);
        day.raw(1_000_010, SERVER, trace);
        day.raw(1_400_003, SERVER, "    error: connection reset by peer");
        let fields = [("method", "POST"), ("path", "/payments"), ("status", "504")];
        day.log(3_000_020, SUPPLIER, "warn", "served", fields.map(|(name, value)| (name, value.to_owned())).to_vec());
        day.raw(3_200_000, CLIENT, "\u{1b}[31m\u{fffd} tool call exploded: send_payment failed\n\n");
        compare(&day.folder(), &[]).read_under(90);
    }
}

#[test]
fn a_tool_that_is_named_late_still_gives_meaning_to_earlier_lines() {
    let mut day = Day::new(Layout::Prose, Ties::IdAndReference);
    for number in 0..60 {
        day.log(number * 9_000 + 1_500, CLIENT, "info", "nightly_ledger started", vec![("run", number.to_string())]);
    }
    let call = Call { tool: "nightly_ledger", ..day.call(3_001_700) };
    day.healthy(&call);
    assert_eq!(compare(&day.folder(), &[]).report["actions"][0]["tool"], "nightly_ledger");
}

#[test]
fn a_receipt_on_the_line_after_a_success_is_kept() {
    let mut day = Day::new(Layout::Logfmt, Ties::IdAndReference);
    let call = day.call(1_001_700);
    day.timed_out(&call);
    day.tell(&call, 21_000, SUPPLIER, "served", &[("method", "POST"), ("path", "/payments"), ("status", "201")]);
    day.tell(&call, 21_001, SUPPLIER, "ledger", &[("payment_id", &call.receipt)]);
    day.raw(2_000_500, CLIENT, &"tick tock\n".repeat(100));
    assert_eq!(compare(&day.folder(), &[]).read_under(40).action(&call)["receipts"][0], call.receipt);
}

#[test]
fn a_body_some_lines_below_its_status_is_read_with_its_own_call_only() {
    for (body, effect) in [(r#"{"id":"PAY-90417"}"#, "executed"), (r#"{"success":false}"#, "unknown")] {
        let mut day = Day::new(Layout::Logfmt, Ties::IdAndReference);
        let call = day.call(1_001_700);
        day.timed_out(&call);
        day.tell(&call, 21_000, SUPPLIER, "served", &[("method", "POST"), ("path", "/payments"), ("status", "200")]);
        (1..6).for_each(|after| day.log(1_022_700 + after, SUPPLIER, "debug", "heartbeat", vec![]));
        day.raw(1_022_706, SUPPLIER, &format!("2026-05-11T09:17:02.706Z DEBUG response body: {body}"));
        let compared = compare(&day.folder(), &[]);
        let action = compared.read_under(40).action(&call);
        assert_eq!((&action["effect"], action["receipts"][0] == "PAY-90417"), (&effect.into(), effect == "executed"));
    }
}

#[test]
fn a_line_that_most_calls_show_to_be_a_start_is_one() {
    let mut day = Day::with_calls(0, Layout::Prose, Ties::IdAndReference);
    let calls: Vec<Call> = (0..600).map(|number| day.call(number * 5_000)).collect();
    for (number, call) in calls.iter().enumerate() {
        let (amount, id) = (call.amount.to_string(), vec![("call_id", call.id.clone())]);
        day.tell(call, 0, CLIENT, "sending tool call", &[("amount", &amount), ("payment_ref", &call.reference)]);
        day.log(call.at + 3, SERVER, "info", &format!(r#"send_payment <- {{"amount":{amount}}}"#), id.clone());
        // Alone, the calls that fail would outvote the samples of those that do not.
        if number % 8 == 7 {
            day.tell(call, 2_000, CLIENT, "tool call failed", &[("error", "request timed out")]);
        } else {
            day.log(call.at + 5, SERVER, "info", "POST /payments", id.clone());
            day.log(call.at + 90, SERVER, "info", &format!("POST /payments 201 payment_id={}", call.receipt), id);
            day.tell(call, 95, CLIENT, "tool call succeeded", &[("payment_id", &call.receipt)]);
        }
    }
    assert_eq!(compare(&day.folder(), &[]).action(&calls[303])["effect"], "unknown");
}

#[test]
fn a_line_is_no_answer_merely_because_the_start_above_it_was_skipped() {
    let mut day = Day::new(Layout::Prose, Ties::IdAndReference);
    let start_with_payment_id = |day: &mut Day, call: &Call| {
        let earlier = format!("OLD-{}", call.at);
        let fields = [("payment_id", earlier.as_str()), ("payment_ref", &call.reference)];
        day.tell(call, 0, CLIENT, "sending tool call", &fields);
        day.tell(call, 3, SERVER, "tool call received", &fields);
    };
    for at in (0..80).map(|number| number * 40_000 + 2_015) {
        let call = day.call(at);
        start_with_payment_id(&mut day, &call);
        day.supplier(&call, 50, "201");
        day.answer(&call, 60);
    }
    // The last line would answer the look-alike's start, which is kept, but not the start at 2_002_015.
    let [open, look_alike] = [2_002_000, 2_002_010].map(|at| day.call(at));
    start_with_payment_id(&mut day, &open);
    day.healthy(&look_alike);
    let fields = vec![("payment_id", open.receipt.clone()), ("call_id", open.id.clone())];
    day.log(open.at + 20, CLIENT, "info", "send_payment zapped", fields);
    assert_eq!(compare(&day.folder(), &[]).action(&open)["effect"], "unknown");
}

#[test]
fn a_start_that_sounds_like_an_end_is_read_with_its_own_call() {
    let mut day = Day::with_calls(0, Layout::Prose, Ties::IdAndReference);
    let calls: Vec<Call> = (0..400).map(|number| day.call(number * 5_000)).collect();
    for (number, call) in calls.iter().enumerate() {
        let amount = call.amount.to_string();
        day.tell(call, 0, CLIENT, "sending tool call", &[("amount", &amount), ("payment_ref", &call.reference)]);
        day.tell(call, 3, SERVER, "accepted", &[("amount", &amount)]);
        if number == 200 {
            for hop in [SERVER, CLIENT] {
                day.tell(call, 900, hop, "tool call failed", &[("error", "request timed out")]);
            }
        } else {
            day.tell(call, 90, SERVER, "tool call completed", &[("payment_id", &call.receipt), ("ms", "87")]);
            day.tell(call, 95, CLIENT, "tool call succeeded", &[("payment_id", &call.receipt)]);
        }
    }
    assert_eq!(compare(&day.folder(), &[]).read_under(40).action(&calls[200])["effect"], "unknown");
}

#[test]
fn a_long_run_of_bare_lines_does_not_stop_the_skipping() {
    let (mut day, _) = usual_day();
    day.raw(2_000_500, CLIENT, &"tick tock\n".repeat(60_000));
    assert_eq!(compare(&day.folder(), &[]).read_under(5).report["summary"]["actions"], 7);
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
fn tables_and_headings_change_how_the_lines_below_them_read() {
    let (mut day, [lost, ..]) = usual_day();
    let row = |number: u32| format!("2026-05-11T08:00:{:02}Z,PAY-{number},OLD-{number}\n", number % 60);
    let rows = |numbers: std::ops::Range<u32>| numbers.map(row).collect::<String>();
    let ours = format!("2026-05-11T09:06:43Z,PAY-77777,{}\n", lost.reference);
    let export = format!("created_at,payment_id,payment_ref\n{}{ours}{}", rows(1000..1100), rows(1100..1200));
    let compared = compare(&day.folder().with("export.csv", export), &[]);
    assert_eq!(compared.action(&lost)["receipts"][0], "PAY-77777");

    let pasted: String = day.files().iter().map(|(name, text)| format!("==> {name} <==\n{text}\n")).collect();
    assert_eq!(compare(&Folder::new().with("all.txt", pasted), &[]).report["summary"]["actions"], 7);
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
