//! What really happened: every call, the supplier's ledger, and what each program had to say.
//!
//! An intent is pursued by calls (client to server), a call by requests (server to proxy), and a request by tries
//! (at the supplier). Each is known by its position in the order in which they began.

use super::scenario::Millis;

pub type IntentId = usize;
pub type CallId = usize;
pub type RequestId = usize;
pub type TryId = usize;
pub type RecordId = usize;

#[derive(Debug, Default)]
pub struct History {
    pub calls: Vec<Call>,
    pub tries: Vec<Try>,
    pub ledger: Vec<Record>,
    pub events: Vec<Event>,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub intent: IntentId,
    pub purpose: Purpose,
    /// The client's own count, which a restart resets.
    pub attempt: usize,
    pub retry_of: Option<CallId>,
    pub rpc_id: usize,
    pub key: Option<String>,
    pub sent_at: Millis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Act,
    /// The same call again, from a part of the client that never retries.
    Repeat,
    Lookup,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Try {
    pub id: TryId,
    pub request: RequestId,
    pub call: CallId,
}

/// One side effect.
#[derive(Clone, Debug)]
pub struct Record {
    pub receipt: String,
    pub intent: IntentId,
    pub made_by: Try,
    pub key: Option<String>,
    pub committed_at: Millis,
}

#[derive(Clone, Debug)]
pub struct Event {
    pub at: Millis,
    pub source: Source,
    pub fact: Fact,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Client,
    Server,
    ProxyAccess,
    ProxyErrors,
    Supplier,
    Export,
}

#[derive(Clone, Debug)]
pub enum Fact {
    Started,
    CallBegan(CallId),
    CallEnded { call: CallId, outcome: Outcome, took: Millis },
    RequestSent { call: CallId, request: RequestId },
    RequestEnded { call: CallId, request: RequestId, outcome: Outcome, took: Millis, upstream: Vec<u16> },
    WillRetry(CallId),
    TryEnded(Try, Outcome),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Created(RecordId),
    Replayed(RecordId),
    Found(Vec<RecordId>),
    InStock,
    Status(u16),
    ConnectionRefused,
    Reset,
    TimedOut,
    Cancelled,
    /// An error whose cause the server keeps to itself.
    Unexplained,
    ServerUnreachable,
    ServerGone,
    /// The client's own timeout.
    NoAnswer,
}

impl History {
    pub fn effects(&self, intent: IntentId) -> impl Iterator<Item = &Record> {
        self.ledger.iter().filter(move |record| record.intent == intent)
    }
}

impl Fact {
    pub fn call(&self) -> Option<CallId> {
        match *self {
            Self::Started => None,
            Self::CallBegan(call)
            | Self::WillRetry(call)
            | Self::CallEnded { call, .. }
            | Self::RequestSent { call, .. }
            | Self::RequestEnded { call, .. }
            | Self::TryEnded(Try { call, .. }, _) => Some(call),
        }
    }

    pub fn request(&self) -> Option<RequestId> {
        match *self {
            Self::RequestSent { request, .. }
            | Self::RequestEnded { request, .. }
            | Self::TryEnded(Try { request, .. }, _) => Some(request),
            _ => None,
        }
    }

    pub fn outcome(&self) -> Option<&Outcome> {
        match self {
            Self::CallEnded { outcome, .. } | Self::RequestEnded { outcome, .. } | Self::TryEnded(_, outcome) => {
                Some(outcome)
            }
            _ => None,
        }
    }
}

impl Outcome {
    pub fn records(&self) -> &[RecordId] {
        match self {
            Self::Created(record) | Self::Replayed(record) => std::slice::from_ref(record),
            Self::Found(records) => records,
            _ => &[],
        }
    }

    pub fn is_success(&self) -> bool {
        matches!(self, Self::Created(_) | Self::Replayed(_) | Self::Found(_) | Self::InStock)
    }

    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::ConnectionRefused | Self::ServerUnreachable | Self::Status(401 | 422 | 429))
    }

    pub fn is_error(&self) -> bool {
        !self.is_success() && *self != Self::Status(202)
    }

    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Created(_) => Some(201),
            Self::Replayed(_) | Self::Found(_) | Self::InStock => Some(200),
            Self::Status(status) => Some(*status),
            _ => None,
        }
    }

    /// The status that nginx puts in place of a reply that never came.
    pub fn proxy_status(&self) -> u16 {
        self.status().unwrap_or(match self {
            Self::TimedOut => 504,
            Self::Cancelled => 499,
            _ => 502,
        })
    }
}

/// No two intents share an article, so any line that shows one tells whose it is.
pub fn sku(intent: IntentId) -> String {
    format!("SKU-{}", 4107 + 613 * intent)
}

pub fn reference(intent: IntentId) -> String {
    format!("REQ-{}", 72_179 + 1_009 * intent)
}

/// A UUID-shaped token that differs for each pair of numbers.
pub fn token(kind: usize, number: usize) -> String {
    let bits = ((kind as u128) << 32 | (number as u128 + 1)).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835);
    let hex = format!("{bits:032x}");
    format!("{}-{}-4{}-a{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}
