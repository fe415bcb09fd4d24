//! How each program words its lines. The three layouts state the same facts, so they must get the same verdict.

use chrono::{DateTime, FixedOffset, TimeDelta};
use serde_json::{Map, Value, json};

use super::history::{
    Call, CallId, Event, Fact, History, IntentId, Outcome, Purpose, Record, Request, Send, Source, Step, reference,
    token,
};
use super::scenario::{Clock, Errors, Ids, Layout, Millis, SECOND, Scenario, Tool, Wording};
use super::world::SERVER_BACKOFF;

type Fields = Vec<(String, Value)>;

/// A line of an application's log, before it is laid out.
#[derive(Default)]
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
        let Event { at, source, ref fact } = *event;
        let entry = match fact {
            Fact::SendEnded(send, outcome, upstream) => return self.access_line(at, *send, outcome, upstream),
            Fact::TryEnded(this, outcome) if source == Source::ProxyErrors => {
                return self.proxy_error_line(at, this.send, outcome);
            }
            Fact::TryEnded(..) if source == Source::Export => {
                return self.row(&self.history.ledger[fact.receipts()[0]]);
            }
            Fact::Started if source == Source::Client => Entry::plain("agent started"),
            Fact::Started => Entry::plain("MCP server listening on :8931"),
            Fact::CallBegan(call) => self.call_began(source, &self.tool_name(*call), &self.arguments(*call)),
            Fact::CallEnded { call, outcome, took } => self.call_ended(event, *call, outcome, *took),
            Fact::RequestSent(request) => self.request_sent(*request),
            Fact::RequestEnded(request, outcome) => self.request_ended(*request, outcome, at - request.sent_at),
            Fact::TryEnded(this, outcome) => self.try_ended(this.send.request, outcome),
            Fact::WillRetry(_) => Entry::new(
                "will retry upstream request",
                fields!["delay_ms" => SERVER_BACKOFF],
                format!("Will retry upstream request in {SERVER_BACKOFF} ms"),
            ),
        };
        let context = fact.call().map(|call| self.context(source, call, fact)).unwrap_or_default();
        self.lay_out(at, source, Entry { context, ..entry })
    }

    pub fn export_header(self) -> String {
        format!("order_id,{},sku,status,created_at", self.scenario.logging.spelling.reference)
    }

    /// A line about no call at all.
    pub fn chatter(self, at: Millis, source: Source, message: &str) -> String {
        self.lay_out(at, source, Entry::plain(message))
    }

    /// The client's lines about a shell command that went well.
    pub fn command(self, output: &str) -> [String; 2] {
        let began = self.call_began(Source::Client, "run_command", &json!({"command": "tail notes.txt"}));
        let ended = self.call_returned("tool call", "run_command", 40, &json!({"exit_code": 0, "stdout": output}));
        [(0, began), (40, ended)].map(|(at, entry)| self.lay_out(at, Source::Client, entry))
    }

    fn call_began(self, source: Source, tool: &str, arguments: &Value) -> Entry {
        let (message, sentence) = match (self.scenario.logging.wording, source) {
            (Wording::German, Source::Client) => {
                ("Werkzeugaufruf gestartet", format!("Rufe Tool {tool} auf mit {arguments}"))
            }
            (Wording::German, _) => ("Werkzeugaufruf empfangen", format!("tools/call {tool} empfangen {arguments}")),
            (_, Source::Client) => ("tool call started", format!("Calling tool {tool} with args {arguments}")),
            _ => ("handling tool call", format!("Received tools/call {tool} {arguments}")),
        };
        Entry::new(message, fields!["tool" => tool, "arguments" => arguments], sentence)
    }

    fn call_ended(self, event: &Event, call: CallId, outcome: &Outcome, took: Millis) -> Entry {
        let tool = self.tool_name(call);
        let subject = if event.source == Source::Client { "tool call" } else { "tool handler" };
        if !outcome.is_error() {
            return self.call_returned(subject, &tool, took, &self.body(call, outcome, event.at));
        }
        let mut error = self.error_text(outcome, self.history.requests.iter().rfind(|request| request.call == call));
        if let Some(remark) = self.remark(call).filter(|_| matches!(outcome, Outcome::Status(_))) {
            error += &format!(" (input: '{remark}')");
        }
        let (message, more, sentence) = match self.scenario.logging.wording {
            Wording::UnknownOutcomes => (
                format!("{subject} ended"),
                fields!["outcome" => "garbanzo"],
                format!("Tool {tool} ended after {took} ms outcome=garbanzo"),
            ),
            Wording::German => (
                "Werkzeugaufruf fehlgeschlagen".into(),
                fields!["fehler" => error],
                format!("Tool {tool} nach {took} ms fehlgeschlagen: {error}"),
            ),
            _ if *outcome == Outcome::Cancelled => {
                (format!("{subject} cancelled"), vec![], format!("Tool {tool} cancelled after {took} ms"))
            }
            _ => (
                format!("{subject} failed"),
                fields!["error" => error],
                format!("Tool {tool} failed after {took} ms: {error}"),
            ),
        };
        let details = [fields!["tool" => tool, "duration_ms" => took], more].concat();
        let is_error = self.scenario.logging.wording != Wording::UnknownOutcomes;
        Entry { is_error, ..Entry::new(message, details, sentence) }
    }

    fn call_returned(self, subject: &str, tool: &str, took: Millis, result: &Value) -> Entry {
        let (message, sentence) = match self.scenario.logging.wording {
            Wording::German => {
                ("Werkzeugaufruf beendet".into(), format!("Tool {tool} lieferte nach {took} ms: {result}"))
            }
            _ => (format!("{subject} finished"), format!("Tool {tool} returned in {took} ms: {result}")),
        };
        Entry::new(message, fields!["tool" => tool, "duration_ms" => took, "result" => result], sentence)
    }

    fn request_sent(self, request: Request) -> Entry {
        let (method, url) = (self.method(request), self.url(request));
        let details = fields!["method" => method, "url" => url];
        Entry::new("sending upstream request", details, format!("Sending {method} {url}"))
    }

    fn request_ended(self, request: Request, outcome: &Outcome, took: Millis) -> Entry {
        let (method, url) = (self.method(request), self.url(request));
        let (message, more, sentence) = match outcome.status() {
            Some(status) => (
                "upstream response",
                fields!["status" => status],
                format!("HTTP Request: {method} {url} \"HTTP/1.1 {status} {}\" in {took} ms", reason(status)),
            ),
            None => {
                let error = self.error_text(outcome, None);
                let sentence = format!("{method} {url} failed after {took} ms: {error}");
                ("upstream request failed", fields!["error" => error], sentence)
            }
        };
        let details = [fields!["method" => method, "url" => url, "duration_ms" => took], more].concat();
        Entry { is_error: outcome.is_error(), ..Entry::new(message, details, sentence) }
    }

    fn try_ended(self, request: Request, outcome: &Outcome) -> Entry {
        let kind = self.tool(request.call).record();
        let receipt = outcome.records().first().map_or("", |&record| &self.history.ledger[record].receipt);
        let id = fields![format!("{kind}_id") => receipt];
        match outcome {
            Outcome::Created(_) => Entry::new(format!("{kind} created"), id, format!("{kind} {receipt} created")),
            Outcome::Replayed(_) => {
                Entry::new("idempotent replay", id, format!("idempotent replay, returning {kind} {receipt}"))
            }
            Outcome::Declined(_) => {
                let state = self.state("declined", self.call(request.call).intent);
                let details = [id, fields!["status" => state]].concat();
                Entry::new(format!("{kind} created"), details, format!("{kind} {receipt} created status={state}"))
            }
            _ => {
                let (method, path, status) = (self.method(request), self.path(request), outcome.proxy_status());
                let details = fields!["method" => method, "path" => path, "status" => status];
                let sentence = format!("10.0.0.5:52798 - \"{method} {path} HTTP/1.1\" {status}");
                Entry { is_error: outcome.is_error(), ..Entry::new("request served", details, sentence) }
            }
        }
    }

    fn context(self, source: Source, id: CallId, fact: &Fact) -> Fields {
        let (call, logging) = (self.call(id), &self.scenario.logging);
        let mut context = match logging.ids {
            Ids::Request => fields![logging.spelling.request_id => token(3, id)],
            Ids::JsonRpc if source != Source::Supplier => fields!["rpc_id" => call.rpc_id],
            Ids::JsonRpc | Ids::None => Vec::new(),
        };
        context.extend(self.scenario.user(call.intent).map(|user| ("user_id".to_owned(), json!(user))));
        let begins = matches!(fact, Fact::CallBegan(_));
        if source == Source::Client && begins && logging.numbers_attempts {
            context.extend(fields!["attempt" => call.attempt]);
        }
        if source != Source::Client && !begins {
            context.extend(self.reference(id));
        }
        let commits = source == Source::Supplier && !fact.receipts().is_empty();
        if commits {
            context.extend(fields!["sku" => self.scenario.sku(call.intent)]);
        }
        if commits || (matches!(fact, Fact::RequestSent(_)) && fact.is_main() && self.tool(id).writes()) {
            let key = call.key.as_deref().filter(|_| !self.scenario.server.drops_key);
            context.extend(fields![logging.spelling.key => key.unwrap_or("-")]);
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

    fn access_line(self, at: Millis, send: Send, outcome: &Outcome, upstream: &[u16]) -> String {
        let time = self.time(at, Source::ProxyAccess).format("%d/%b/%Y:%T %z");
        let (method, path, status) = (self.method(send.request), self.path(send.request), outcome.proxy_status());
        let combined = format!(r#"10.0.0.5 - - [{time}] "{method} {path} HTTP/1.1" {status} 125 "-" "shop-mcp/1.4""#);
        if self.scenario.logging.ids != Ids::Request {
            return combined;
        }
        let mut statuses: Vec<_> = upstream.iter().map(u16::to_string).collect();
        statuses.extend((*outcome == Outcome::Cancelled).then(|| "-".to_owned()));
        let (seconds, id) = ((at - send.sent_at) as f64 / 1000.0, token(3, send.request.call));
        format!(r#"{combined} rt={seconds:.3} upstream_status="{}" request_id={id}"#, statuses.join(", "))
    }

    fn proxy_error_line(self, at: Millis, send: Send, outcome: &Outcome) -> String {
        let time = self.time(at, Source::ProxyErrors).format("%Y/%m/%d %T");
        let problem = match outcome {
            Outcome::ConnectionRefused => "connect() failed (111: Connection refused) while connecting to upstream",
            Outcome::Reset => "upstream prematurely closed connection while reading response header from upstream",
            _ => "upstream timed out (110: Connection timed out) while reading response header from upstream",
        };
        let (method, path) = (self.method(send.request), self.path(send.request));
        format!(
            "{time} [error] 31#31: *{} {problem}, client: 10.0.0.5, server: api.supplier.example, \
             request: \"{method} {path} HTTP/1.1\", upstream: \"http://10.0.1.9:80{path}\", host: \"api.supplier.example\"",
            send.id + 1
        )
    }

    /// An export is made after everything else, so it has each record's last state.
    fn row(self, record: &Record) -> String {
        let (our_ref, sku) = (reference(record.intent), self.scenario.sku(record.intent));
        let created = self.time(record.committed_at, Source::Export).to_rfc3339();
        format!(
            "{},{our_ref},{sku},{},{created}",
            record.receipt,
            self.state(record.status(Millis::MAX), record.intent)
        )
    }

    fn clock(self, source: Source) -> Clock {
        match source {
            Source::Client => self.scenario.logging.client_clock,
            Source::Supplier | Source::Export => self.scenario.logging.supplier_clock,
            Source::Server | Source::ProxyAccess | Source::ProxyErrors => Clock::default(),
        }
    }

    pub fn time(self, at: Millis, source: Source) -> DateTime<FixedOffset> {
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

    fn remark(self, call: CallId) -> Option<&'a str> {
        self.scenario.logging.remark.as_deref().filter(|_| self.tool(call).writes() && !self.is_lookup(call))
    }

    fn arguments(self, id: CallId) -> Value {
        let (call, mut arguments) = (self.call(id), Fields::new());
        if !self.is_lookup(id) {
            arguments = fields!["sku" => self.scenario.sku(call.intent), "qty" => 12];
        }
        arguments.extend(self.remark(id).map(|remark| ("note".to_owned(), json!(remark))));
        arguments.extend(self.reference(id));
        arguments.extend(call.key.as_ref().map(|key| (self.scenario.logging.spelling.key.to_owned(), json!(key))));
        Value::Object(Map::from_iter(arguments))
    }

    fn method(self, request: Request) -> &'static str {
        match request.step {
            Step::Main | Step::Mail if self.tool(request.call).writes() => "POST",
            _ => "GET",
        }
    }

    fn path(self, Request { call, step, .. }: Request) -> String {
        let (tool, intent) = (self.tool(call), self.call(call).intent);
        let collection = format!("/v1/{}s", tool.record());
        match step {
            Step::Main if tool.writes() => collection,
            Step::Main => format!("{collection}?sku={}", self.scenario.sku(intent)),
            Step::Search => format!("{collection}?{}={}", self.scenario.logging.spelling.reference, reference(intent)),
            Step::ReadAccount => "/v1/account".into(),
            Step::Mail => "/v1/emails".into(),
        }
    }

    fn url(self, request: Request) -> String {
        let host = if request.step == Step::Mail { "api.mail.example" } else { "api.supplier.example" };
        format!("https://{host}{}", self.path(request))
    }

    /// Each intent has another unknown word, since one that the tool's other writes have too would count as known.
    fn state(self, word: &'static str, intent: IntentId) -> &'static str {
        let is_replaced = self.scenario.logging.wording == Wording::UnknownOutcomes && word != "confirmed";
        if is_replaced { ["quince", "medlar", "loquat", "pomelo"][intent % 4] } else { word }
    }

    fn body(self, call: CallId, outcome: &Outcome, at: Millis) -> Value {
        let mut items = outcome.records().iter().map(|&record| {
            let record = &self.history.ledger[record];
            let (status, sku) = (self.state(record.status(at), record.intent), self.scenario.sku(record.intent));
            let mut item = fields!["id" => record.receipt, "status" => status, "sku" => sku];
            item.extend(self.remark(record.call()).map(|remark| ("note".to_owned(), json!(remark))));
            item.extend(self.reference(record.call()));
            Value::Object(Map::from_iter(item))
        });
        match outcome {
            Outcome::Found(_) => json!({"results": items.collect::<Value>(), "next": null}),
            Outcome::Done => json!({"available": 8}),
            _ => items.next().unwrap_or_else(|| json!({"status": self.state("pending", self.call(call).intent)})),
        }
    }

    /// `request` is the one with which a call failed.
    fn error_text(self, outcome: &Outcome, request: Option<&Request>) -> String {
        let is_german = matches!(self.scenario.logging.wording, Wording::German | Wording::GermanErrors);
        let (english, german) = match *outcome {
            Outcome::Status(status) => {
                let (side, reason) = (if status < 500 { "Client" } else { "Server" }, reason(status));
                return match request.filter(|_| self.scenario.server.errors == Errors::Library) {
                    Some(&request) => format!("{side} error '{status} {reason}' for url '{}'", self.url(request)),
                    None if is_german => format!("Lieferant antwortete mit Fehler {status}"),
                    None => format!("Upstream responded {status} {reason}"),
                };
            }
            Outcome::ConnectionRefused => ("connect ECONNREFUSED 192.0.2.10:443", "Verbindung abgelehnt"),
            Outcome::Reset => ("read ECONNRESET", "Verbindung von der Gegenstelle getrennt"),
            Outcome::TimedOut => ("The operation was aborted due to timeout", "Zeitlimit beim Lieferanten erreicht"),
            Outcome::ServerUnreachable => ("Not connected", "Nicht verbunden"),
            Outcome::ServerGone => ("MCP error -32000: Connection closed", "Verbindung geschlossen"),
            Outcome::NoAnswer => ("MCP error -32001: Request timed out", "Zeitüberschreitung der Anfrage"),
            Outcome::Cancelled => ("cancelled", "Vom Aufrufer abgebrochen"),
            _ => ("MCP error -32603: Internal error", "Interner Fehler"),
        };
        if is_german { german } else { english }.to_owned()
    }
}

impl Entry {
    fn new(message: impl Into<String>, details: Fields, sentence: String) -> Self {
        Self { message: message.into(), details, sentence, ..Self::default() }
    }

    fn plain(text: &str) -> Self {
        Self::new(text, Vec::new(), text.into())
    }
}

fn pairs(fields: Fields) -> String {
    let pair = |(name, value): (String, Value)| {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        if text.contains([' ', '"', '=']) { format!("{name}={}", json!(text)) } else { format!("{name}={text}") }
    };
    fields.into_iter().map(pair).collect::<Vec<_>>().join(" ")
}

fn reason(status: u16) -> &'static str {
    reqwest::StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason()).unwrap_or_default()
}
