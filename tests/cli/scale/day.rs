//! Makes up the logs of a busy hour: healthy calls and noise, with trouble planted among them.

use crate::support::Folder;

pub const CLIENT: usize = 0;
pub const SERVER: usize = 1;
pub const SUPPLIER: usize = 2;
const HOPS: [&str; 3] = ["client", "server", "supplier"];
const HOUR: u64 = 3_600_000;
pub const HEALTHY: u64 = 360;

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Json,
    Logfmt,
    Prose,
    /// JSON within Docker's envelope.
    Docker,
    /// One file, with the prefixes of compose.
    Compose,
}

/// What ties a call's lines together.
#[derive(Clone, Copy, PartialEq)]
pub enum Ties {
    IdAndReference,
    Id,
    /// Each hop has an id of its own.
    IdPerHop,
    Nothing,
}

pub struct Day {
    layout: Layout,
    ties: Ties,
    /// Added to each hop's clock, in milliseconds.
    pub skew: [u64; 3],
    pub zone: &'static str,
    /// All that stands before the time of day.
    pub date: &'static str,
    lines: Vec<(u64, usize, Line)>,
    seed: u64,
}

enum Line {
    Entry(&'static str, String, Vec<(&'static str, String)>),
    Raw(String),
}

#[derive(Clone)]
pub struct Call {
    pub at: u64,
    pub tool: &'static str,
    pub id: String,
    pub reference: String,
    pub amount: u64,
    pub receipt: String,
}

impl Day {
    pub fn new(layout: Layout, ties: Ties) -> Self {
        Self::with_calls(HEALTHY, layout, ties)
    }

    pub fn with_calls(calls: u64, layout: Layout, ties: Ties) -> Self {
        let mut day = Self {
            layout,
            ties,
            skew: [0; 3],
            zone: "Z",
            date: "2026-05-11T",
            lines: vec![],
            seed: 0x9e37_79b9_7f4a_7c15,
        };
        for at in (0..calls).map(|number| number * HOUR / calls) {
            let call = day.call(at);
            match day.random(4) {
                0 => day.read(&Call { tool: "get_balance", ..call }, r#"{"balance":12,"currency":"EUR"}"#),
                _ => day.healthy(&call),
            }
            let (hop, load) = (day.random(3) as usize, day.random(900));
            day.log(at + 900, hop, "debug", "heartbeat", vec![("load", load.to_string())]);
        }
        day
    }

    fn random(&mut self, below: u64) -> u64 {
        self.seed = self.seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.seed >> 20) % below
    }

    pub fn call(&mut self, at: u64) -> Call {
        let [id, reference, receipt] = [(); 3].map(|()| self.random(1 << 40));
        let (id, reference, receipt) = (format!("c-{id:012x}"), format!("INV-{reference}"), format!("PAY-{receipt}"));
        Call { at, tool: "send_payment", id, reference, amount: 100 + self.random(400), receipt }
    }

    /// The same intent, tried again.
    pub fn again(&mut self, call: &Call, after: u64) -> Call {
        Call { reference: call.reference.clone(), amount: call.amount, ..self.call(call.at + after) }
    }

    pub fn log(&mut self, at: u64, hop: usize, level: &'static str, text: &str, fields: Vec<(&'static str, String)>) {
        self.lines.push((at, hop, Line::Entry(level, text.to_owned(), fields)));
    }

    pub fn raw(&mut self, at: u64, hop: usize, text: &str) {
        self.lines.extend(text.lines().map(|line| (at, hop, Line::Raw(line.to_owned()))));
    }

    fn naming(&self, call: &Call, hop: usize) -> Vec<(&'static str, String)> {
        let id = if self.ties == Ties::IdPerHop { format!("{}{hop}", call.id) } else { call.id.clone() };
        let id = (self.ties != Ties::Nothing).then_some(("call_id", id));
        (hop != SUPPLIER).then(|| ("tool", call.tool.to_owned())).into_iter().chain(id).collect()
    }

    pub fn tell(&mut self, call: &Call, after: u64, hop: usize, text: &str, more: &[(&'static str, &str)]) {
        let more = more.iter().map(|&(name, value)| (name, value.to_owned()));
        let level = if text.contains("failed") { "error" } else { "info" };
        self.log(call.at + after, hop, level, text, self.naming(call, hop).into_iter().chain(more).collect());
    }

    pub fn start(&mut self, call: &Call) {
        let amount = call.amount.to_string();
        // A sum of money would make a read a write.
        let mut fields = vec![(if call.tool == "send_payment" { "amount" } else { "ledger" }, amount.as_str())];
        fields.extend((self.ties == Ties::IdAndReference).then_some(("payment_ref", call.reference.as_str())));
        self.tell(call, 0, CLIENT, "sending tool call", &fields);
        self.tell(call, 3, SERVER, "tool call received", &fields);
    }

    pub fn supplier(&mut self, call: &Call, after: u64, status: &str) {
        let mut fields = vec![("method", "POST"), ("path", "/payments"), ("status", status)];
        fields.extend((status == "201").then_some(("payment_id", call.receipt.as_str())));
        self.tell(call, after, SUPPLIER, "served", &fields);
    }

    pub fn answer(&mut self, call: &Call, after: u64) {
        self.tell(call, after, SERVER, "tool call completed", &[("payment_id", &call.receipt)]);
        self.tell(call, after + 2, CLIENT, "tool call succeeded", &[("payment_id", &call.receipt)]);
    }

    pub fn healthy(&mut self, call: &Call) {
        let took = 40 + self.random(300);
        self.start(call);
        self.supplier(call, took, "201");
        self.answer(call, took + 2);
    }

    pub fn read(&mut self, call: &Call, result: &str) {
        self.start(call);
        self.tell(call, 20, SERVER, "tool call completed", &[("result", result)]);
        self.tell(call, 22, CLIENT, "tool call succeeded", &[("result", result)]);
    }

    pub fn timed_out(&mut self, call: &Call) {
        self.start(call);
        self.tell(call, 20_000, CLIENT, "tool call failed", &[("error", "request timed out")]);
    }

    pub fn refused(&mut self, call: &Call) {
        self.start(call);
        self.supplier(call, 30, "429");
        self.tell(call, 33, SERVER, "tool call failed", &[("error", "HTTP 429")]);
        self.tell(call, 35, CLIENT, "tool call failed", &[("error", "HTTP 429")]);
    }

    /// One incident of each of the usual sorts, and returns their calls.
    pub fn plant_incidents(&mut self) -> [Call; 7] {
        let calls = [1, 2, 3, 4, 5, 6, 7].map(|number| self.call(number * 400_000 + 1_700));
        let [lost, late, retried, refused, unanswered, reissued, doubled] = &calls;
        self.timed_out(lost);
        self.timed_out(late);
        self.supplier(late, 26_000, "201");
        self.timed_out(retried);
        self.supplier(retried, 21_000, "201");
        self.refused(refused);
        self.start(unanswered);
        self.healthy(reissued);
        self.healthy(doubled);
        for (call, after) in [(retried, 24_000), (refused, 1_500_000), (reissued, 1_000_000), (doubled, 10)] {
            let again = self.again(call, after);
            self.healthy(&again);
        }
        calls
    }

    /// The names and the texts of its files.
    pub fn files(&mut self) -> Vec<(String, String)> {
        self.lines.sort_by_key(|&(at, ..)| at);
        let mut texts = [(); 3].map(|()| String::new());
        for (at, hop, line) in &self.lines {
            let at = at + self.skew[*hop];
            let (hour, minute, second) = (9 + at / 3_600_000, at / 60_000 % 60, at / 1000 % 60);
            let time = format!("{}{hour:02}:{minute:02}:{second:02}.{:03}{}", self.date, at % 1000, self.zone);
            let text = match line {
                Line::Entry(level, text, fields) => self.entry(&time, level, text, fields),
                Line::Raw(text) => text.clone(),
            };
            match self.layout {
                Layout::Docker => {
                    texts[*hop] +=
                        &serde_json::json!({"log": text + "\n", "stream": "stderr", "time": time}).to_string()
                }
                Layout::Compose => texts[0] += &format!("{}-1  | {text}", HOPS[*hop]),
                _ => texts[*hop] += &text,
            }
            texts[if self.layout == Layout::Compose { 0 } else { *hop }].push('\n');
        }
        let name = |hop| if self.layout == Layout::Compose { "all.log".to_owned() } else { format!("{hop}.log") };
        HOPS.map(name).into_iter().zip(texts).filter(|(_, text)| !text.is_empty()).collect()
    }

    pub fn folder(&mut self) -> Folder {
        self.files().into_iter().fold(Folder::new(), |folder, (name, text)| folder.with(&name, text))
    }

    pub fn folder_newest_first(&mut self) -> Folder {
        let turned = |text: &str| text.split_inclusive('\n').rev().collect::<String>();
        self.files().into_iter().fold(Folder::new(), |folder, (name, text)| folder.with(&name, turned(&text)))
    }

    fn entry(&self, time: &str, level: &str, text: &str, fields: &[(&str, String)]) -> String {
        let is_bare = |value: &str| value.starts_with('{') || value.parse::<u64>().is_ok();
        let pair = |(name, value): &(&str, String)| match value.contains(' ') {
            true => format!(" {name}={value:?}"),
            false => format!(" {name}={value}"),
        };
        let member = |(name, value): &(&str, String)| match is_bare(value) {
            true => format!(",{name:?}:{value}"),
            false => format!(",{name:?}:{value:?}"),
        };
        let (pairs, members): (String, String) = fields.iter().map(|field| (pair(field), member(field))).unzip();
        match self.layout {
            Layout::Json | Layout::Docker => {
                format!(r#"{{"time":"{time}","level":"{level}","message":"{text}"{members}}}"#)
            }
            Layout::Logfmt | Layout::Compose => format!("time={time} level={level} msg={text:?}{pairs}"),
            Layout::Prose => format!("{time} {} {text}{pairs}", level.to_uppercase()),
        }
    }
}
