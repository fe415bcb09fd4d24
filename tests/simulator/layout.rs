//! How each program words its lines. The three layouts state the same facts, so they must get the same verdict.

use chrono::{DateTime, FixedOffset, TimeDelta};
use serde_json::{Map, Value, json};

use super::history::{Call, CallId, Event, Fact, History, Outcome, Purpose, Source, reference, sku, token};
use super::scenario::{Clock, Ids, Millis, SECOND, Scenario, Tool};
use super::world::SERVER_BACKOFF;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Logfmt,
    Json,
    Prose,
}

type Fields = Vec<(String, Value)>;

/// A line of an application's log, before it is laid out.
struct Entry {
    is_error: bool,
    /// For structured layouts, with `details`.
    message: String,
    details: Fields,
    /// For prose: the message and the details in one.
    sentence: String,
    /// The ids that the logger appends in every layout.
    context: Fields,
}

macro_rules! fields {
    ($($name:expr => $value:expr),* $(,)?) => { vec![$(($name.to_string(), json!($value))),*] };
}

#[derive(Clone, Copy)]
pub struct Scribe<'a> {
    pub scenario: &'a Scenario,
    pub history: &'a History,
}

impl Scribe<'_> {
    pub fn line(self, event: &Event) -> String {
        match (event.source, &event.fact) {
            (Source::ProxyAccess, Fact::RequestEnded { call, outcome, took, upstream, .. }) => {
                self.access_line(event.at, *call, outcome, *took, upstream)
            }
            (Source::ProxyErrors, Fact::TryEnded(this, outcome)) => {
                self.proxy_error_line(event.at, this.call, this.request, outcome)
            }
            (Source::Export, Fact::TryEnded(_, Outcome::Created(record))) => {
                let record = &self.history.ledger[*record];
                let created = self.time(event.at, Source::Export).to_rfc3339();
                format!("{},{},{},confirmed,{created}", record.receipt, reference(record.intent), sku(record.intent))
            }
            (source, fact) => self.lay_out(event.at, source, self.entry(source, fact)),
        }
    }

    pub fn export_header(self) -> String {
        format!("order_id,{},sku,status,created_at", self.scenario.logging.spelling.reference)
    }

    /// A line about no call at all.
    pub fn chatter(self, at: Millis, source: Source, message: &str) -> String {
        self.lay_out(at, source, Entry::plain(message))
    }

    fn entry(self, source: Source, fact: &Fact) -> Entry {
        let Some(call) = fact.call() else {
            return Entry::plain(if source == Source::Client {
                "agent started"
            } else {
                "MCP server listening on :8931"
            });
        };
        let (message, details, sentence) = match fact {
            Fact::CallBegan(_) => self.call_began(source, call),
            Fact::CallEnded { outcome, took, .. } => self.call_ended(source, call, outcome, *took),
            Fact::RequestSent { .. } => self.request_sent(call),
            Fact::RequestEnded { outcome, took, .. } => self.request_ended(call, outcome, *took),
            Fact::TryEnded(_, outcome) => self.try_ended(call, outcome),
            Fact::WillRetry(_) | Fact::Started => (
                "will retry upstream request".into(),
                fields!["delay_ms" => SERVER_BACKOFF],
                format!("Will retry upstream request in {SERVER_BACKOFF} ms"),
            ),
        };
        let is_error = fact.outcome().is_some_and(Outcome::is_error);
        Entry { is_error, message, details, sentence, context: self.context(source, call, fact) }
    }

    fn call_began(self, source: Source, call: CallId) -> (String, Fields, String) {
        let (tool, arguments) = (self.tool_name(call), self.arguments(call));
        let (message, sentence) = match source {
            Source::Client => ("tool call started", format!("Calling tool {tool} with args {arguments}")),
            _ => ("handling tool call", format!("Received tools/call {tool} {arguments}")),
        };
        (message.into(), fields!["tool" => tool, "arguments" => arguments], sentence)
    }

    fn call_ended(self, source: Source, call: CallId, outcome: &Outcome, took: Millis) -> (String, Fields, String) {
        let tool = self.tool_name(call);
        let subject = if source == Source::Client { "tool call" } else { "tool handler" };
        let mut details = fields!["tool" => tool, "duration_ms" => took];
        if *outcome == Outcome::Cancelled {
            return (format!("{subject} cancelled"), details, format!("Tool {tool} cancelled after {took} ms"));
        }
        if outcome.is_error() {
            let error = error_text(outcome);
            details.extend(fields!["error" => error]);
            return (format!("{subject} failed"), details, format!("Tool {tool} failed after {took} ms: {error}"));
        }
        let result = self.body(outcome);
        details.extend(fields!["result" => result]);
        (format!("{subject} finished"), details, format!("Tool {tool} returned in {took} ms: {result}"))
    }

    fn request_sent(self, call: CallId) -> (String, Fields, String) {
        let (method, url) = (self.method(call), self.url(call));
        (
            "sending upstream request".into(),
            fields!["method" => method, "url" => url],
            format!("Sending {method} {url}"),
        )
    }

    fn request_ended(self, call: CallId, outcome: &Outcome, took: Millis) -> (String, Fields, String) {
        let (method, url) = (self.method(call), self.url(call));
        let mut details = fields!["method" => method, "url" => url, "duration_ms" => took];
        let Some(status) = outcome.status() else {
            let error = error_text(outcome);
            details.extend(fields!["error" => error]);
            return (
                "upstream request failed".into(),
                details,
                format!("{method} {url} failed after {took} ms: {error}"),
            );
        };
        details.extend(fields!["status" => status]);
        let sentence = format!("HTTP Request: {method} {url} \"HTTP/1.1 {status} {}\" in {took} ms", reason(status));
        ("upstream response".into(), details, sentence)
    }

    fn try_ended(self, call: CallId, outcome: &Outcome) -> (String, Fields, String) {
        let kind = self.tool(call).record();
        match *outcome {
            Outcome::Created(record) => {
                let receipt = &self.history.ledger[record].receipt;
                (
                    format!("{kind} created"),
                    fields![format!("{kind}_id") => receipt],
                    format!("{kind} {receipt} created"),
                )
            }
            Outcome::Replayed(record) => {
                let receipt = &self.history.ledger[record].receipt;
                let details = fields![format!("{kind}_id") => receipt];
                ("idempotent replay".into(), details, format!("idempotent replay, returning {kind} {receipt}"))
            }
            _ => {
                let (method, path, status) = (self.method(call), self.path(call), outcome.proxy_status());
                let details = fields!["method" => method, "path" => path, "status" => status];
                ("request served".into(), details, format!("10.0.0.5:52798 - \"{method} {path} HTTP/1.1\" {status}"))
            }
        }
    }

    fn context(self, source: Source, id: CallId, fact: &Fact) -> Fields {
        let (call, logging) = (self.call(id), self.scenario.logging);
        let mut context = match logging.ids {
            Ids::Request => fields![logging.spelling.request_id => token(3, id)],
            Ids::JsonRpc if source != Source::Supplier => fields!["rpc_id" => call.rpc_id],
            Ids::JsonRpc | Ids::None => Vec::new(),
        };
        let begins = matches!(fact, Fact::CallBegan(_));
        if source == Source::Client && begins && logging.numbers_attempts {
            context.extend(fields!["attempt" => call.attempt]);
        }
        if source != Source::Client && !begins {
            context.extend(self.reference(id));
        }
        let commits = matches!(fact, Fact::TryEnded(_, Outcome::Created(_) | Outcome::Replayed(_)));
        if commits {
            context.extend(fields!["sku" => sku(call.intent)]);
        }
        if (commits || matches!(fact, Fact::RequestSent { .. })) && self.method(id) == "POST" {
            context.extend(fields![logging.spelling.key => self.forwarded_key(id)]);
        }
        context
    }

    fn lay_out(self, at: Millis, source: Source, entry: Entry) -> String {
        let layouts = self.scenario.logging.layouts;
        let (layout, logger) = match source {
            Source::Client => (layouts.client, "agent"),
            Source::Server => (layouts.server, "shop-mcp"),
            _ => (layouts.supplier, "supplier-api"),
        };
        let level = if entry.is_error { "error" } else { "info" };
        let zone = if self.clock(source).omits_zone { "" } else { "%:z" };
        let stamp = |separator: char| self.time(at, source).format(&format!("%F{separator}%T%.3f{zone}")).to_string();
        if layout == Layout::Prose {
            let line = format!("{} {} [{logger}] {}", stamp(' '), level.to_uppercase(), entry.sentence);
            return format!("{line} {}", pairs(entry.context)).trim_end().to_owned();
        }
        let head = fields!["time" => stamp('T'), "level" => level, "logger" => logger, "msg" => entry.message];
        let fields = [head, entry.details, entry.context].concat();
        if layout == Layout::Json { Value::Object(Map::from_iter(fields)).to_string() } else { pairs(fields) }
    }

    fn access_line(self, at: Millis, call: CallId, outcome: &Outcome, took: Millis, upstream: &[u16]) -> String {
        let time = self.time(at, Source::ProxyAccess).format("%d/%b/%Y:%T %z");
        let (method, path, status) = (self.method(call), self.path(call), outcome.proxy_status());
        let combined = format!(r#"10.0.0.5 - - [{time}] "{method} {path} HTTP/1.1" {status} 125 "-" "shop-mcp/1.4""#);
        if self.scenario.logging.ids != Ids::Request {
            return combined;
        }
        let mut statuses: Vec<_> = upstream.iter().map(u16::to_string).collect();
        statuses.extend((*outcome == Outcome::Cancelled).then(|| "-".to_owned()));
        let (seconds, statuses, id) = (took as f64 / 1000.0, statuses.join(", "), token(3, call));
        format!(r#"{combined} rt={seconds:.3} upstream_status="{statuses}" request_id={id}"#)
    }

    fn proxy_error_line(self, at: Millis, call: CallId, connection: usize, outcome: &Outcome) -> String {
        let time = self.time(at, Source::ProxyErrors).format("%Y/%m/%d %T");
        let problem = match outcome {
            Outcome::ConnectionRefused => "connect() failed (111: Connection refused) while connecting to upstream",
            Outcome::Reset => "upstream prematurely closed connection while reading response header from upstream",
            _ => "upstream timed out (110: Connection timed out) while reading response header from upstream",
        };
        let (method, path) = (self.method(call), self.path(call));
        format!(
            "{time} [error] 31#31: *{} {problem}, client: 10.0.0.5, server: api.supplier.example, \
             request: \"{method} {path} HTTP/1.1\", upstream: \"http://10.0.1.9:80{path}\", host: \"api.supplier.example\"",
            connection + 1
        )
    }

    fn clock(self, source: Source) -> Clock {
        match source {
            Source::Client => self.scenario.logging.client_clock,
            Source::Supplier | Source::Export => self.scenario.logging.supplier_clock,
            Source::Server | Source::ProxyAccess | Source::ProxyErrors => Clock::default(),
        }
    }

    fn time(self, at: Millis, source: Source) -> DateTime<FixedOffset> {
        // In the future, so that no key has expired by the day of the run.
        let start = if self.scenario.logging.near_midnight { "2076-03-17T23:59:52Z" } else { "2076-03-17T09:14:00Z" };
        let clock = self.clock(source);
        let zone = FixedOffset::east_opt((clock.zone / SECOND) as i32).unwrap();
        DateTime::parse_from_rfc3339(start).unwrap().with_timezone(&zone) + TimeDelta::milliseconds(at + clock.skew)
    }
}

/// What a call carries.
impl<'a> Scribe<'a> {
    fn call(self, call: CallId) -> &'a Call {
        &self.history.calls[call]
    }

    fn tool(self, call: CallId) -> Tool {
        self.scenario.intents[self.call(call).intent].tool
    }

    fn is_lookup(self, call: CallId) -> bool {
        self.call(call).purpose == Purpose::Lookup
    }

    fn tool_name(self, call: CallId) -> String {
        if self.is_lookup(call) { self.tool(call).lookup_name() } else { self.tool(call).name().to_owned() }
    }

    fn reference(self, call: CallId) -> Option<(String, Value)> {
        let name = self.scenario.logging.spelling.reference;
        let is_sent = self.scenario.client.sends_reference && self.tool(call).writes();
        is_sent.then(|| (name.to_owned(), json!(reference(self.call(call).intent))))
    }

    fn forwarded_key(self, call: CallId) -> &'a str {
        self.call(call).key.as_deref().filter(|_| !self.scenario.server.drops_key).unwrap_or("-")
    }

    fn arguments(self, id: CallId) -> Value {
        let call = self.call(id);
        let wanted = if self.is_lookup(id) { Vec::new() } else { fields!["sku" => sku(call.intent), "qty" => 12] };
        let key = call.key.as_ref().map(|key| (self.scenario.logging.spelling.key.to_owned(), json!(key)));
        Value::Object(wanted.into_iter().chain(self.reference(id)).chain(key).collect())
    }

    fn method(self, call: CallId) -> &'static str {
        if self.tool(call).writes() && !self.is_lookup(call) { "POST" } else { "GET" }
    }

    fn path(self, call: CallId) -> String {
        let (tool, intent) = (self.tool(call), self.call(call).intent);
        let collection = format!("/v1/{}s", tool.record());
        if self.is_lookup(call) {
            format!("{collection}?{}={}", self.scenario.logging.spelling.reference, reference(intent))
        } else if tool.writes() {
            collection
        } else {
            format!("{collection}?sku={}", sku(intent))
        }
    }

    fn url(self, call: CallId) -> String {
        format!("https://api.supplier.example{}", self.path(call))
    }

    fn body(self, outcome: &Outcome) -> Value {
        let mut items = outcome.records().iter().map(|&record| {
            let record = &self.history.ledger[record];
            let mut item = fields!["id" => record.receipt, "status" => "confirmed", "sku" => sku(record.intent)];
            item.extend(self.reference(record.made_by.call));
            Value::Object(Map::from_iter(item))
        });
        match outcome {
            Outcome::Found(_) => json!({"results": items.collect::<Value>(), "next": null}),
            Outcome::InStock => json!({"available": 8}),
            _ => items.next().unwrap_or_else(|| json!({"status": "pending"})),
        }
    }
}

impl Entry {
    fn plain(text: &str) -> Self {
        Self { is_error: false, message: text.into(), details: Vec::new(), sentence: text.into(), context: Vec::new() }
    }
}

fn pairs(fields: Fields) -> String {
    let pair = |(name, value): (String, Value)| {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        if text.contains([' ', '"', '=']) { format!("{name}={}", json!(text)) } else { format!("{name}={text}") }
    };
    fields.into_iter().map(pair).collect::<Vec<_>>().join(" ")
}

fn error_text(outcome: &Outcome) -> String {
    match outcome {
        Outcome::Status(status) => return format!("Upstream responded {status} {}", reason(*status)),
        Outcome::ConnectionRefused => "connect ECONNREFUSED 192.0.2.10:443",
        Outcome::Reset => "read ECONNRESET",
        Outcome::TimedOut => "The operation was aborted due to timeout",
        Outcome::ServerUnreachable => "Not connected",
        Outcome::ServerGone => "MCP error -32000: Connection closed",
        Outcome::NoAnswer => "MCP error -32001: Request timed out",
        _ => "MCP error -32603: Internal error",
    }
    .to_owned()
}

fn reason(status: u16) -> &'static str {
    reqwest::StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason()).unwrap_or_default()
}
