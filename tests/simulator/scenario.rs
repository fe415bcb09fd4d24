//! What an incident is made of: a stack, what the agent wants, and the faults that it meets.

pub type Millis = i64;

pub const SECOND: Millis = 1000;
pub const MINUTE: Millis = 60 * SECOND;
pub const DAY: Millis = 24 * 60 * MINUTE;

const DEFAULT_RETENTION: Millis = 5 * MINUTE;
/// No call commits later than this after it was sent, however each layer waits and retries.
const LONGEST_CALL: Millis = 4 * MINUTE;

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
    /// It has the first intent's tool and arguments, for another user.
    pub is_twin: bool,
    /// The first mail about it is rate limited.
    pub mail_fails: bool,
    /// Somebody voids its first record soon after it is made.
    pub is_voided: bool,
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
    /// Answers 200, with a record that never took effect.
    Declined,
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
    pub steps: Steps,
    pub attempts: usize,
    /// How often the supplier's SDK sends a request again, with no line of the server's.
    pub sdk_retries: usize,
    pub timeout: Millis,
    pub drops_key: bool,
    pub honours_cancellation: bool,
    pub errors: Errors,
}

/// What a tool does besides its write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Steps {
    One,
    ReadsFirst,
    /// It searches for our reference, and returns what it finds in place of writing.
    SearchesFirst,
    ThenMails,
}

/// How a server words a tool's failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Errors {
    OwnWords,
    /// The HTTP library's whole message, which names the request.
    Library,
    /// It tells the client only that something went wrong.
    Hidden,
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

#[derive(Clone, Debug)]
pub struct Logging {
    pub ids: Ids,
    pub numbers_attempts: bool,
    pub server_logs_requests: bool,
    pub collected: Collected,
    pub layouts: Layouts,
    pub spelling: Spelling,
    pub wording: Wording,
    /// Free text in each write's arguments, which its result and its error repeat.
    pub remark: Option<String>,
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
    pub export: Option<Export>,
}

/// Which of the supplier's orders an export holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Export {
    Whole,
    /// It lacks every third row, from this one.
    RowsMissing(usize),
    /// It was filtered to leave out this intent's article.
    WrongFilter(usize),
    EndsAt(Millis),
}

#[derive(Clone, Copy, Debug)]
pub struct Layouts {
    pub client: Layout,
    pub server: Layout,
    pub supplier: Layout,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Logfmt,
    Json,
    Prose,
}

/// The team's names for its fields.
#[derive(Clone, Copy, Debug)]
pub struct Spelling {
    pub reference: &'static str,
    pub key: &'static str,
    pub request_id: &'static str,
}

/// The words in which the client and the server tell how a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wording {
    English,
    GermanErrors,
    German,
    /// Every call "ended", with a word in an outcome field that no vocabulary has, and so has each record's state.
    UnknownOutcomes,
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
    pub forwards_key: bool,
    pub single_request: bool,
    pub settle: bool,
}

impl Intent {
    pub fn healthy(starts_at: Millis) -> Self {
        let (tool, faults) = (Tool::CreateOrder, Vec::new());
        Self { tool, starts_at, faults, slip: None, lookup: None, is_twin: false, mail_fails: false, is_voided: false }
    }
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
    /// Only twins share an article, so any line that shows one tells whose it is.
    pub fn sku(&self, intent: usize) -> String {
        format!("SKU-{}", 4107 + 613 * if self.intents[intent].is_twin { 0 } else { intent })
    }

    /// Where there are twins, the programs name the user on each line.
    pub fn user(&self, intent: usize) -> Option<String> {
        self.intents.iter().any(|intent| intent.is_twin).then(|| format!("u_{}", 5101 + 37 * intent))
    }

    pub fn sends_one_request(&self) -> bool {
        let Server { steps, attempts, sdk_retries, .. } = self.server;
        (steps, attempts, sdk_retries) == (Steps::One, 1, 0) && !self.proxy.is_some_and(|proxy| proxy.resends)
    }

    pub fn config(&self) -> String {
        let (declared, retention) = (self.declared, self.supplier.key_retention);
        let mut lines = Vec::new();
        for tool in Tool::ALL.into_iter().filter(|&tool| self.intents.iter().any(|intent| intent.tool == tool)) {
            // A config is true only if its defaults are.
            let stated = retention.filter(|&retention| declared.dedupes || retention < DEFAULT_RETENTION);
            let fields = [
                declared.kinds.then(|| format!("kind = \"{}\"", if tool.writes() { "write" } else { "read" })),
                declared.dedupes.then(|| format!("dedupes = {}", retention.is_some())),
                declared.forwards_key.then(|| format!("forwards_key = {}", !self.server.drops_key)),
                declared.single_request.then(|| format!("single_request = {}", self.sends_one_request())),
                declared.settle.then(|| format!("settle = \"{}s\"", self.supplier.settle() / SECOND)),
                stated.map(|retention| format!("key_retention = \"{}s\"", retention / SECOND)),
            ];
            lines.push(format!("[tools.{}]", tool.name()));
            lines.extend(fields.into_iter().flatten());
        }
        if declared.kinds {
            lines.push("[tools.\"find_*\"]\nkind = \"read\"".to_owned());
        }
        lines.join("\n") + "\n"
    }

    /// The same incident with every hop's log at hand, in English, and with ids throughout.
    pub fn fully_logged(mut self) -> Self {
        self.client.sends_reference = true;
        self.logging.ids = Ids::Request;
        self.logging.wording = Wording::English;
        self.logging.server_logs_requests = true;
        self.logging.collected = Collected { server: true, proxy: true, supplier: true, ..self.logging.collected };
        self
    }
}
