//! Plays an outage against a ledger. A seed goes in; the agent's log, the ledger and what is to be done come out.

use std::collections::BTreeMap;

use serde_json::json;

/// Seconds since midnight.
pub const OUTAGE: std::ops::Range<u64> = 7200..8400;
const TIMEOUT: u64 = 20;

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Answered,
    /// It landed, and no log shows that.
    Silent,
    Lost,
}

const STORIES: [&[Fate]; 7] = {
    use Fate::*;
    [&[Lost], &[Silent], &[Lost, Answered], &[Silent, Answered], &[Lost, Lost], &[Silent, Lost], &[Silent, Silent]]
};

pub struct Record {
    pub id: String,
    pub kind: &'static str,
    pub reference: String,
    pub amount: String,
    pub currency: &'static str,
    pub made: u64,
    /// The log confirms it.
    pub is_confirmed: bool,
}

#[derive(Default)]
pub struct Outage {
    pub log: String,
    pub ledger: Vec<Record>,
    /// By reference, for each write that timed out.
    pub todo: BTreeMap<String, &'static str>,
}

impl Outage {
    /// Two tools write about once in `pace` seconds, throughout `hours`.
    pub fn play(seed: u64, hours: std::ops::Range<u64>, pace: u64) -> Self {
        let mut state = seed;
        let mut below = |bound: u64| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (state >> 33) % bound
        };
        let (mut outage, mut lines) = (Self::default(), Vec::new());
        for number in hours.start * 3600 / pace..hours.end * 3600 / pace {
            let (tool, kind) = [("place_order", "order"), ("issue_refund", "refund")][below(2) as usize];
            let (start, reference) = (number * pace + below(pace), format!("REQ-{}", 10_000 + number));
            let (amount, currency) = (format!("{}.{:02}", 10 + number, below(100)), ["EUR", "USD"][below(2) as usize]);
            let fails = OUTAGE.contains(&start) && below(3) > 0;
            let story = if fails { STORIES[below(7) as usize] } else { &[Fate::Answered] };
            for (attempt, &fate) in (0..).zip(story) {
                let (sent, call) = (start + attempt * (TIMEOUT + 2), format!("call-{number}x{attempt}"));
                let id = format!("{kind}_{:08x}", below(1 << 31));
                let mut log = |at: u64, msg: &str, field: &str, value| {
                    let line = json!({"ts": time(at), "msg": msg, "tool": tool, "request_id": call, field: value});
                    lines.push((at, format!("{line}\n")));
                };
                let arguments = json!({"reference": reference, "amount": amount, "currency": currency});
                log(sent, "tool call started", "arguments", arguments);
                let is_confirmed = fate == Fate::Answered;
                if is_confirmed {
                    log(sent + 1, "tool call succeeded", "result", json!({"id": id}));
                } else {
                    log(sent + TIMEOUT, "tool call failed", "error", json!("MCP error -32001: Request timed out"));
                }
                if fate != Fate::Lost {
                    let made = if is_confirmed { sent } else { sent + 25 + below(30) };
                    let (reference, amount) = (reference.clone(), amount.clone());
                    outage.ledger.push(Record { id, kind, reference, amount, currency, made, is_confirmed });
                }
            }
            let todo = match story.iter().filter(|&&fate| fate != Fate::Lost).count() {
                0 => "reissue",
                1 if story.contains(&Fate::Answered) => "nothing",
                1 => "record",
                _ => "reverse",
            };
            outage.todo.extend(fails.then_some((reference, todo)));
        }
        lines.sort_by_key(|(at, _)| *at);
        outage.log = lines.into_iter().map(|(_, line)| line).collect();
        outage.ledger.sort_by_key(|record| record.made);
        outage
    }

    /// The records that pass `filter`, newest first.
    pub fn export(&self, filter: impl Fn(&Record) -> bool) -> String {
        let row = |Record { id, kind, reference, amount, currency, made, .. }: &Record| {
            format!("{id},{kind},{reference},{amount},{currency},succeeded,{}\n", time(*made))
        };
        let rows: String = self.ledger.iter().rev().filter(|record| filter(record)).map(row).collect();
        format!("ID,Type,Reference,Amount,Currency,Status,Created\n{rows}")
    }
}

pub fn time(second: u64) -> String {
    format!("2026-06-09T{:02}:{:02}:{:02}Z", second / 3600, second / 60 % 60, second % 60)
}
