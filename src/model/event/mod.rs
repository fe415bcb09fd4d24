//! What a log line can tell us. No layout's spelling survives past this point.

mod claim;
mod describe;
mod facts;
mod named;
mod outcome;
mod request;
mod state;

use std::sync::Arc;

pub use claim::{Basis, Claim, Confirmed, RuleId};
pub use facts::{AnswerForm, Body, Facts, Key, LISTED_ITEMS, NUMERAL, series};
pub use named::{Named, same_value, shared_fields};
pub use outcome::{Cause, Failure, Outcome, Remarks, Sign};
pub use request::Request;
pub use state::{Standing, State};

use crate::base::time::Stamp;
use crate::model::codes::Hop;
use crate::model::place::Place;

/// The rule for an HTTP answer that names no request, as `Response 200` does.
pub const UNNAMED_ANSWER: RuleId = "unnamed_answer";
/// The rule for a line that its program writes for failures and successes alike.
pub const OUTCOME_NOT_SHOWN: RuleId = "outcome_not_shown";

#[derive(Clone, Debug)]
pub struct Event {
    pub what: What,
    /// What the outcome rests on, or else what makes the line a start.
    pub basis: Basis,
    pub rule: RuleId,
    /// What shows that its tool is one.
    pub tool_basis: Basis,
    pub facts: Facts,
    pub stamp: Option<Stamp>,
    /// A hash of the message's template. One log statement speaks once for each call, so two events
    /// in one format are two calls, while two formats may be one call logged twice.
    pub format: u64,
    pub line: Arc<SourceLine>,
}

impl Event {
    pub fn claim(&self) -> Claim<&What> {
        Claim::new(&self.what, self.basis, self.rule)
    }

    pub fn line_id(&self) -> LineId {
        LineId(Arc::as_ptr(&self.line).addr())
    }

    pub fn shares_line(&self, other: &Self) -> bool {
        self.line_id() == other.line_id()
    }
}

/// Equal for the events of one [`SourceLine`]. A [`Place`] would not do, since one line of JSON can hold many records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LineId(usize);

/// The record behind one or more events.
#[derive(Clone, Debug)]
pub struct SourceLine {
    pub place: Place,
    pub text: String,
    pub stream: String,
    /// Tells apart programs that share a file: JSON, prose, or a kind of span.
    pub style: u8,
    pub hop: HopClues,
    /// The parser file that recognised it.
    pub layout: Option<usize>,
}

/// What says where a line was written, strongest first.
#[derive(Clone, Copy, Debug, Default)]
pub struct HopClues {
    pub stated: Option<Hop>,
    pub by_layout: Option<Hop>,
    /// By a field that names the service.
    pub named: Option<Hop>,
    pub by_wording: Option<Hop>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum What {
    CallSent,
    CallEnded(Outcome),
    /// Names a call without saying that it began or ended.
    CallMentioned,
    RequestSent,
    RequestEnded(Outcome),
    /// One of the tries that a proxy made for a request.
    ProxyTried(Outcome),
    /// The supplier holds a record.
    Recorded(Outcome),
    /// A row of an export that is not the effect of any call in the logs.
    Listed,
    /// A failure that names neither a call nor a request.
    SomethingFailed(Outcome),
    RetryAnnounced,
    /// A JSON-RPC request that calls no tool. Its answer must not be taken for a call's.
    OtherRpcSent,
    /// A request for a token, to a model, or that carries MCP. Its answer must not be taken for the supplier's.
    OtherRequestSent,
    /// Work was turned down for lack of evidence.
    EvidenceMissed,
    StartupFailed,
    /// Its program only pretends to write: a dry run, or a mock.
    Rehearsal,
    Declared(Declaration),
    /// Looks like a failed call, and was not understood.
    Unread,
}

impl What {
    pub fn outcome(&self) -> Option<&Outcome> {
        match self {
            Self::CallEnded(outcome)
            | Self::RequestEnded(outcome)
            | Self::ProxyTried(outcome)
            | Self::Recorded(outcome)
            | Self::SomethingFailed(outcome) => Some(outcome),
            _ => None,
        }
    }

    pub fn is_start(&self) -> bool {
        matches!(self, Self::CallSent | Self::RequestSent)
    }
}

/// A tool's definition.
#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    pub read_only: Option<bool>,
    pub idempotent: Option<bool>,
    pub parameters: Vec<String>,
    pub key_parameter: Option<String>,
    pub ref_parameter: Option<String>,
}
