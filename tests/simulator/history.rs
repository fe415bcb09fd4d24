//! What really happened: every call, the supplier's ledger, and what each program had to say.
//!
//! An intent is pursued by calls (client to server), a call by requests (the tool to its SDK), a request by sends (the
//! SDK to the proxy), and a send by tries (at the supplier). Each is known by its position in the order of their starts.

use super::scenario::Millis;

pub type IntentId = usize;
pub type CallId = usize;
pub type RequestId = usize;
pub type SendId = usize;
pub type TryId = usize;
pub type RecordId = usize;

#[derive(Debug, Default)]
pub struct History {
    pub calls: Vec<Call>,
    pub requests: Vec<Request>,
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
pub struct Request {
    pub id: RequestId,
    pub call: CallId,
    pub step: Step,
    pub sent_at: Millis,
}

/// What a request is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// What the tool is there to do.
    Main,
    ReadAccount,
    Search,
    Mail,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Send {
    pub id: SendId,
    pub request: Request,
    pub sent_at: Millis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Try {
    pub id: TryId,
    pub send: Send,
}

#[derive(Clone, Debug)]
pub struct Record {
    pub id: RecordId,
    pub receipt: String,
    pub intent: IntentId,
    pub made_by: Try,
    pub key: Option<String>,
    pub committed_at: Millis,
    pub state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Stands,
    Declined,
    VoidedAt(Millis),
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
    CallEnded {
        call: CallId,
        outcome: Outcome,
        took: Millis,
    },
    RequestSent(Request),
    RequestEnded(Request, Outcome),
    WillRetry(CallId),
    /// With the status of each try that the proxy had finished with.
    SendEnded(Send, Outcome, Vec<u16>),
    TryEnded(Try, Outcome),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Created(RecordId),
    Replayed(RecordId),
    Declined(RecordId),
    Found(Vec<RecordId>),
    /// A read or a mail went well.
    Done,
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
    pub fn records(&self, intent: IntentId) -> impl Iterator<Item = &Record> {
        self.ledger.iter().filter(move |record| record.intent == intent)
    }

    pub fn standing(&self, intent: IntentId) -> impl Iterator<Item = &Record> {
        self.records(intent).filter(|record| record.state == State::Stands)
    }
}

impl Record {
    pub fn call(&self) -> CallId {
        self.made_by.send.request.call
    }

    /// The supplier's word for its state at that time.
    pub fn status(&self, at: Millis) -> &'static str {
        match self.state {
            State::Declined => "declined",
            State::VoidedAt(voided) if voided <= at => "voided",
            _ => "confirmed",
        }
    }
}

impl Fact {
    pub fn call(&self) -> Option<CallId> {
        match *self {
            Self::CallBegan(call) | Self::WillRetry(call) | Self::CallEnded { call, .. } => Some(call),
            _ => self.request().map(|request| request.call),
        }
    }

    pub fn request(&self) -> Option<Request> {
        match *self {
            Self::RequestSent(request) | Self::RequestEnded(request, _) => Some(request),
            _ => self.send().map(|send| send.request),
        }
    }

    pub fn send(&self) -> Option<Send> {
        match *self {
            Self::SendEnded(send, ..) | Self::TryEnded(Try { send, .. }, _) => Some(send),
            _ => None,
        }
    }

    pub fn outcome(&self) -> Option<&Outcome> {
        match self {
            Self::CallEnded { outcome, .. }
            | Self::RequestEnded(_, outcome)
            | Self::SendEnded(_, outcome, _)
            | Self::TryEnded(_, outcome) => Some(outcome),
            _ => None,
        }
    }

    /// The records whose receipts its line gives. A line about a request gives only a status.
    pub fn receipts(&self) -> &[RecordId] {
        match self {
            Self::CallEnded { outcome, .. } => outcome.records(),
            Self::TryEnded(_, outcome) if !matches!(outcome, Outcome::Found(_)) => outcome.records(),
            _ => &[],
        }
    }

    /// It is about the call itself or its main request, and not about a step on the side.
    pub fn is_main(&self) -> bool {
        self.request().is_none_or(|request| request.step == Step::Main)
    }
}

impl Outcome {
    pub fn records(&self) -> &[RecordId] {
        match self {
            Self::Created(record) | Self::Replayed(record) | Self::Declined(record) => std::slice::from_ref(record),
            Self::Found(records) => records,
            _ => &[],
        }
    }

    /// The supplier did the work and answered, if only to decline.
    pub fn is_answer(&self) -> bool {
        matches!(self, Self::Created(_) | Self::Replayed(_) | Self::Declined(_) | Self::Found(_) | Self::Done)
    }

    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::ConnectionRefused | Self::ServerUnreachable | Self::Status(401 | 422 | 429))
    }

    pub fn is_error(&self) -> bool {
        !self.is_answer() && *self != Self::Status(202)
    }

    /// A program that retries would retry it.
    pub fn may_pass(&self) -> bool {
        self.is_error() && !matches!(self, Self::Status(401 | 422))
    }

    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Created(_) => Some(201),
            Self::Status(status) => Some(*status),
            _ => self.is_answer().then_some(200),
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

pub fn reference(intent: IntentId) -> String {
    format!("REQ-{}", 72_179 + 1_009 * intent)
}

/// A UUID-shaped token that differs for each pair of numbers.
pub fn token(kind: usize, number: usize) -> String {
    let bits = ((kind as u128) << 32 | (number as u128 + 1)).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835);
    let hex = format!("{bits:032x}");
    format!("{}-{}-4{}-a{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}
