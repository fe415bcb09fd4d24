//! A line may mean more than its shape shows: by a value in it, or by the lines around it.

use super::day::{CLIENT, Call, Day, Layout, SERVER, SUPPLIER, Ties};
use super::{compare, usual_day};
use crate::support::Folder;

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
fn a_later_line_that_turns_a_healthy_calls_record_down_is_not_skipped() {
    let mut day = Day::new(Layout::Json, Ties::IdAndReference);
    let call = day.call(1_001_700);
    day.healthy(&call);
    day.log(2_500_300, SERVER, "info", &format!("the payee's bank turned down {}", call.receipt), vec![]);
    assert_eq!(compare(&day.folder(), &[]).read_under(70).action(&call)["step"], "escalate");
}

#[test]
fn a_remark_on_one_of_two_duplicates_is_not_skipped() {
    let mut day = Day::new(Layout::Json, Ties::IdAndReference);
    let first = day.call(1_001_700);
    let second = day.again(&first, 60_000);
    [&first, &second].into_iter().for_each(|call| day.healthy(call));
    assert_eq!(compare(&day.folder(), &[]).action(&first)["step"], "reconcile");
    day.log(3_000_300, SUPPLIER, "info", &format!("treasury pulled {} out of tonight's run", first.receipt), vec![]);
    assert_eq!(compare(&day.folder(), &[]).read_under(40).action(&first)["step"], "escalate");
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
fn lines_are_skipped_whatever_stands_before_their_time_and_whoever_calls() {
    for opening in [
        "I, [TIME #7]  INFO -- :",
        "[Nest] 18  - TIME     LOG [Tools]",
        "TIME depot tools[812]:",
        "[depot] [TIME] INFO",
        "\u{1b}[2mTIME\u{1b}[0m \u{1b}[32mINFO\u{1b}[0m",
    ] {
        let call = |number: u64| {
            let at = |second: u64| format!("2026-05-11T{:02}:{:02}:{second:02}.120Z", 9 + number / 60, number % 60);
            let ending =
                if number == 200 { "timed out".to_owned() } else { format!("succeeded van_id=VAN-7{number:03}") };
            let whose = format!("call_id=c-81f{number:03} user_id=u_5{number:03}");
            let [began, ended] = [0, 20].map(|second| opening.replace("TIME", &at(second)));
            format!(
                "{began} calling tool book_van our_ref=MOVE-{number:03} {whose}\n{ended} tool book_van {ending} {whose}\n"
            )
        };
        let folder = Folder::new().with("agent.log", String::from_iter((0..400).map(call)));
        let compared = compare(&folder, &[]);
        let summary = &compared.read_under(40).report["summary"];
        assert_eq!((&summary["actions"], &summary["healthy"]), (&1.into(), &399.into()), "{opening}");
    }
}

#[test]
fn a_line_that_takes_a_record_back_is_read_with_its_write() {
    let (mut day, [.., doubled]) = usual_day();
    day.log(doubled.at + 500_000, SUPPLIER, "info", &format!("payment {} voided", doubled.receipt), vec![]);
    assert_eq!(compare(&day.folder(), &[]).read_under(40).action(&doubled)["reverse"], serde_json::json!([]));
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
        assert_eq!(compare(&day.folder_newest_first(), &[]).action(&call)["effect"], effect);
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
fn tables_and_headings_change_how_the_lines_below_them_read() {
    let (mut day, [lost, ..]) = usual_day();
    let row = |number: u32| format!("2026-05-11T08:00:{:02}Z,PAY-{number},OLD-{number}\n", number % 60);
    let rows = |numbers: std::ops::Range<u32>| numbers.map(row).collect::<String>();
    let ours = format!("2026-05-11T09:06:43Z,PAY-77777,{}\n", lost.reference);
    let export = format!("created_at,payment_id,payment_ref\n{}{ours}{}", rows(1000..1100), rows(1100..1200));
    let compared = compare(&day.folder().with("export.csv", export), &[]);
    assert_eq!(compared.action(&lost)["receipts"][0], "PAY-77777");

    let pasted: String = day.files().iter().map(|(name, text)| format!("==> {name} <==\n{text}\n")).collect();
    let folder = Folder::new().with("all.txt", pasted);
    assert_eq!(compare(&folder, &[]).read_under(40).report["summary"]["actions"], 7);
    compare(&folder, &["--all"]);
}
