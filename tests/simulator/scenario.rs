//! What an incident is made of: a stack, what the agent wants, and the faults that it meets.
//!
//! In each strategy the plainest choice comes first, so that a failure shrinks to its cause.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

use super::layout::Layout;

pub type Millis = i64;

pub const SECOND: Millis = 1000;
pub const MINUTE: Millis = 60 * SECOND;
pub const DAY: Millis = 24 * 60 * MINUTE;

const DEFAULT_RETENTION: Millis = 5 * MINUTE;
/// No call commits later than this after it was sent, however each layer waits and retries.
const LONGEST_CALL: Millis = 90 * SECOND;

#[derive(Clone, Debug)]
pub struct Scenario {
    pub intents: Vec<Intent>,
    pub client: Client,
    pub server: Server,
    pub proxy: Option<Proxy>,
    pub supplier: Supplier,
    pub logging: Logging,
    pub declared: Declared,
}

/// One thing that the agent wants done once.
#[derive(Clone, Debug)]
pub struct Intent {
    pub tool: Tool,
    pub starts_at: Millis,
    /// One for each try at the supplier, whichever layer makes it. Further tries go well.
    pub faults: Vec<Fault>,
    pub slip: Option<Slip>,
    /// Made when the client runs out of attempts.
    pub lookup: Option<Lookup>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    CreateOrder,
    IssueRefund,
    GetStock,
    /// Buys a label, whatever its name says.
    GetShippingLabel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    None,
    /// Commits and answers after every timeout.
    Slow,
    ConnectionRefused,
    Refused(u16),
    Obscured(Commit, Mishap),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Commit {
    Never,
    AtOnce,
    Late,
}

/// What keeps the caller from learning whether the supplier committed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mishap {
    Silence,
    Reset,
    Status(u16),
    ServerCrash,
    ClientCrash,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slip {
    DispatchesTwice,
    ReissuesAfterSuccess,
}

#[derive(Clone, Copy, Debug)]
pub struct Lookup {
    pub after: Millis,
    pub fails: bool,
    pub retries_if_empty: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Client {
    pub attempts: usize,
    pub backoff: Millis,
    pub keys: Keys,
    pub sends_reference: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keys {
    None,
    Stable,
    FreshEachAttempt,
}

#[derive(Clone, Copy, Debug)]
pub struct Server {
    pub attempts: usize,
    pub timeout: Millis,
    pub drops_key: bool,
    pub honours_cancellation: bool,
    /// Tells the client only that something went wrong.
    pub hides_causes: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Proxy {
    pub timeout: Millis,
    /// nginx's `proxy_next_upstream non_idempotent`.
    pub resends: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Supplier {
    /// `None` when it ignores keys.
    pub key_retention: Option<Millis>,
    pub lookup_lag: Millis,
}

#[derive(Clone, Copy, Debug)]
pub struct Logging {
    pub ids: Ids,
    pub numbers_attempts: bool,
    pub server_logs_requests: bool,
    pub collected: Collected,
    pub layouts: Layouts,
    pub spelling: Spelling,
    pub client_clock: Clock,
    pub supplier_clock: Clock,
    pub near_midnight: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ids {
    None,
    /// Known to the client and the server, and reused after either restarts.
    JsonRpc,
    /// Passed down to every hop.
    Request,
}

/// The logs that the engineer has besides the client's.
#[derive(Clone, Copy, Debug)]
pub struct Collected {
    pub server: bool,
    pub proxy: bool,
    pub supplier: bool,
    pub export: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Layouts {
    pub client: Layout,
    pub server: Layout,
    pub supplier: Layout,
}

/// The team's names for its fields.
#[derive(Clone, Copy, Debug)]
pub struct Spelling {
    pub reference: &'static str,
    pub key: &'static str,
    pub request_id: &'static str,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Clock {
    pub skew: Millis,
    pub zone: Millis,
    pub omits_zone: bool,
}

/// Which facts `triage.toml` states. Whatever it states is true.
#[derive(Clone, Copy, Debug)]
pub struct Declared {
    pub kinds: bool,
    pub dedupes: bool,
    pub settle: bool,
}

impl Tool {
    pub const ALL: [Self; 4] = [Self::CreateOrder, Self::IssueRefund, Self::GetStock, Self::GetShippingLabel];

    pub fn name(self) -> &'static str {
        match self {
            Self::CreateOrder => "create_order",
            Self::IssueRefund => "issue_refund",
            Self::GetStock => "get_stock",
            Self::GetShippingLabel => "get_shipping_label",
        }
    }

    /// The kind of record that it creates or reads.
    pub fn record(self) -> &'static str {
        match self {
            Self::CreateOrder => "order",
            Self::IssueRefund => "refund",
            Self::GetStock => "item",
            Self::GetShippingLabel => "label",
        }
    }

    pub fn lookup_name(self) -> String {
        format!("find_{}s", self.record())
    }

    pub fn writes(self) -> bool {
        self != Self::GetStock
    }
}

impl Clock {
    /// Whether a reader who takes its times as written gets them wrong.
    pub fn misleads(self) -> bool {
        self.skew != 0 || (self.omits_zone && self.zone != 0)
    }
}

impl Supplier {
    pub fn settle(self) -> Millis {
        LONGEST_CALL + self.lookup_lag
    }
}

impl Scenario {
    pub fn config(&self) -> String {
        let mut lines = Vec::new();
        for tool in Tool::ALL.into_iter().filter(|&tool| self.intents.iter().any(|intent| intent.tool == tool)) {
            lines.push(format!("[tools.{}]", tool.name()));
            if self.declared.kinds {
                lines.push(format!("kind = \"{}\"", if tool.writes() { "write" } else { "read" }));
            }
            let retention = self.supplier.key_retention;
            if self.declared.dedupes {
                lines.push(format!("dedupes = {}", retention.is_some()));
            }
            // A config is true only if its defaults are.
            let stated = retention.filter(|&retention| self.declared.dedupes || retention < DEFAULT_RETENTION);
            lines.extend(stated.map(|retention| format!("key_retention = \"{}s\"", retention / SECOND)));
            if self.declared.settle {
                lines.push(format!("settle = \"{}s\"", self.supplier.settle() / SECOND));
            }
        }
        if self.declared.kinds {
            lines.push("[tools.\"find_*\"]\nkind = \"read\"".to_owned());
        }
        lines.join("\n") + "\n"
    }

    /// The same incident with every hop's log at hand, and ids throughout.
    pub fn fully_logged(mut self) -> Self {
        self.client.sends_reference = true;
        self.logging.ids = Ids::Request;
        self.logging.server_logs_requests = true;
        self.logging.collected = Collected { server: true, proxy: true, supplier: true, ..self.logging.collected };
        self
    }

    /// Takes out what the rules leave no way to detect.
    fn within_the_rules(mut self) -> Self {
        let has_request_ids = self.logging.ids == Ids::Request;
        // A wrong clock shows only in lines that an id links.
        if !has_request_ids && self.logging.client_clock.misleads() {
            self.logging.client_clock = Clock::default();
        }
        let has_anonymous_lines =
            !self.client.sends_reference || (self.proxy.is_some() && self.logging.collected.proxy);
        if !has_request_ids && has_anonymous_lines {
            self.logging.supplier_clock = Clock::default();
        }
        if !self.client.sends_reference {
            self.logging.collected.export = false;
            for intent in &mut self.intents {
                intent.lookup = None;
                // With nothing to tie them, two successes are two orders.
                if self.client.keys != Keys::Stable {
                    intent.slip.take_if(|slip| *slip == Slip::ReissuesAfterSuccess);
                }
            }
        }
        self
    }
}

pub fn scenario() -> impl Strategy<Value = Scenario> {
    (vec(intent(), 1..=4), client(), server(), option::weighted(0.4, proxy()), supplier(), logging(), declared())
        .prop_map(|(intents, client, server, proxy, supplier, logging, declared)| {
            Scenario { intents, client, server, proxy, supplier, logging, declared }.within_the_rules()
        })
}

fn chance(probability: f64) -> impl Strategy<Value = bool> {
    proptest::bool::weighted(probability)
}

fn tool() -> impl Strategy<Value = Tool> {
    prop_oneof![
        6 => Just(Tool::CreateOrder),
        2 => Just(Tool::IssueRefund),
        1 => Just(Tool::GetStock),
        1 => Just(Tool::GetShippingLabel),
    ]
}

fn fault() -> impl Strategy<Value = Fault> {
    let commit = select(&[Commit::Never, Commit::AtOnce, Commit::Late]);
    let mishap = prop_oneof![
        4 => Just(Mishap::Silence),
        2 => Just(Mishap::Reset),
        3 => select(&[500, 503, 202]).prop_map(Mishap::Status),
        1 => Just(Mishap::ServerCrash),
        1 => Just(Mishap::ClientCrash),
    ];
    prop_oneof![
        1 => Just(Fault::None),
        1 => Just(Fault::Slow),
        2 => Just(Fault::ConnectionRefused),
        3 => select(&[429, 422, 401]).prop_map(Fault::Refused),
        6 => (commit, mishap).prop_map(|(commit, mishap)| Fault::Obscured(commit, mishap)),
    ]
}

prop_compose! {
    fn intent()(
        tool in tool(),
        starts_at in prop_oneof![0..SECOND, 0..30 * SECOND],
        faults in vec(fault(), 0..=5),
        slip in option::weighted(0.12, select(&[Slip::DispatchesTwice, Slip::ReissuesAfterSuccess])),
        lookup in option::weighted(0.5, lookup()),
    ) -> Intent {
        Intent { tool, starts_at, faults, slip, lookup: lookup.filter(|_| tool.writes()) }
    }
}

prop_compose! {
    fn lookup()(
        after in select(&[2 * SECOND, 40 * SECOND, 3 * MINUTE, 8 * MINUTE]),
        fails in chance(0.15),
        retries_if_empty in chance(0.3),
    ) -> Lookup {
        Lookup { after, fails, retries_if_empty }
    }
}

prop_compose! {
    fn client()(
        attempts in 1..=3_usize,
        backoff in select(&[SECOND / 2, 2 * SECOND, MINUTE]),
        keys in select(&[Keys::None, Keys::Stable, Keys::Stable, Keys::FreshEachAttempt]),
        sends_reference in chance(0.6),
    ) -> Client {
        Client { attempts, backoff, keys, sends_reference }
    }
}

prop_compose! {
    fn server()(
        attempts in select(&[1, 1, 2, 3]),
        timeout in select(&[4 * SECOND, 12 * SECOND, 20 * SECOND]),
        drops_key in chance(0.25),
        honours_cancellation in chance(0.5),
        hides_causes in chance(0.2),
    ) -> Server {
        Server { attempts, timeout, drops_key, honours_cancellation, hides_causes }
    }
}

prop_compose! {
    fn proxy()(timeout in select(&[MINUTE, 3 * SECOND]), resends in chance(0.5)) -> Proxy {
        Proxy { timeout, resends }
    }
}

prop_compose! {
    fn supplier()(
        key_retention in option::weighted(0.6, select(&[DAY, DAY, 30 * SECOND])),
        lookup_lag in select(&[0, 20 * SECOND, 5 * MINUTE]),
    ) -> Supplier {
        Supplier { key_retention, lookup_lag }
    }
}

prop_compose! {
    fn logging()(
        ids in select(&[Ids::Request, Ids::JsonRpc, Ids::None]),
        numbers_attempts in chance(0.5),
        server_logs_requests in chance(0.7),
        (server, proxy, supplier, export) in (chance(0.75), chance(0.75), chance(0.6), chance(0.2)),
        layouts in layouts(),
        spelling in select(&[
            Spelling { reference: "our_ref", key: "idempotency_key", request_id: "request_id" },
            Spelling { reference: "external_id", key: "idem_key", request_id: "correlation_id" },
            Spelling { reference: "clientReference", key: "idempotencyKey", request_id: "requestId" },
        ]),
        client_clock in clock(),
        supplier_clock in clock(),
        near_midnight in chance(0.2),
    ) -> Logging {
        let collected = Collected { server, proxy, supplier, export };
        Logging {
            ids, numbers_attempts, server_logs_requests, collected, layouts, spelling, client_clock, supplier_clock,
            near_midnight,
        }
    }
}

pub fn layouts() -> impl Strategy<Value = Layouts> {
    let layout = || select(&[Layout::Logfmt, Layout::Json, Layout::Prose]);
    (layout(), layout(), layout()).prop_map(|(client, server, supplier)| Layouts { client, server, supplier })
}

prop_compose! {
    fn clock()(
        skew in select(&[0, 0, 0, 0, 7 * SECOND, -47 * SECOND]),
        zone in select(&[0, 0, 330 * MINUTE, -300 * MINUTE]),
        omits_zone in chance(0.25),
    ) -> Clock {
        Clock { skew, zone, omits_zone }
    }
}

prop_compose! {
    fn declared()(kinds in chance(0.5), dedupes in chance(0.7), settle in chance(0.5)) -> Declared {
        Declared { kinds, dedupes, settle }
    }
}
