//! Reads have no reference, so often only their time or their arguments tie them to other lines.

use super::compare;
use super::day::{CLIENT, Call, Day, HEALTHY, Layout, SERVER, SUPPLIER, Ties};

const READS: u64 = 2_400;
const RESULT: [(&str, &str); 1] = [("result", r#"{"balance":12,"currency":"EUR"}"#)];

/// Several are open at any time, and they ask about a few ledgers only.
fn reads(day: &mut Day) -> Vec<Call> {
    let read = |number| Call { tool: "get_balance", amount: number % 7, ..day.call(1_000_000 + number * 150) };
    (0..READS).map(read).collect()
}

fn answer(day: &mut Day, read: &Call, hops: &[usize]) {
    let took = 60 + read.at * 7 % 900;
    day.tell(read, took, SUPPLIER, "served", &[("method", "GET"), ("path", "/balances"), ("status", "200")]);
    std::iter::zip(1.., hops)
        .for_each(|(after, &hop)| day.tell(read, took + after, hop, "tool call succeeded", &RESULT));
}

#[test]
fn reads_with_an_id_for_each_hop_are_counted_once() {
    let mut day = Day::with_calls(0, Layout::Json, Ties::IdPerHop);
    for (number, read) in reads(&mut day).iter().enumerate() {
        day.tell(read, 0, CLIENT, "sending tool call", &[("ledger", &number.to_string())]);
        day.tell(read, 3, SERVER, "tool call received", &[]);
        if number == 2_200 {
            day.tell(read, 900, SERVER, "tool call failed", &[("error", "HTTP 503")]);
            day.tell(read, 902, CLIENT, "tool call failed", &[("error", "HTTP 503")]);
        } else {
            answer(&mut day, read, &[SERVER, CLIENT]);
        }
    }
    let folder = day.folder();
    let compared = compare(&folder, &[]);
    let summary = &compared.read_under(25).report["summary"];
    assert_eq!([&summary["actions"], &summary["healthy"]], [1, READS - 1]);
    compare(&folder, &["--strict"]);
}

#[test]
fn failed_reads_are_matched_with_their_retries_only_if_they_are_shown() {
    let mut day = Day::new(Layout::Json, Ties::Id);
    let lost = Call { tool: "send_refund", ..day.call(1_100_070) };
    day.timed_out(&lost);
    for (number, read) in reads(&mut day).iter().enumerate() {
        if number % 4 == 0 {
            day.timed_out(read);
        } else {
            day.start(read);
            answer(&mut day, read, &[SERVER, CLIENT]);
        }
    }
    let folder = day.folder();
    let compared = compare(&folder, &["--tool", "send_refund"]);
    let summary = &compared.read_under(15).report["summary"];
    assert_eq!([&summary["actions"], &summary["filtered_out"]], [1, HEALTHY + READS]);
    compare(&folder, &[]);
}
