//! How a try ended, as one line tells it.

use serde::Deserialize;

use super::claim::{Basis, Claim, RuleId};

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// Answered, and nothing says that it failed. Whether that confirms a write depends on its event's basis.
    Succeeded,
    /// Answered with the result of an earlier try.
    Replayed,
    Failed(Failure),
    /// Accepted and unfinished: a 202, or a task handle.
    Pending,
    /// The server asked a question. The next round continues this attempt.
    NeedsInput,
    /// Answered with neither success nor failure.
    Unconfirmed,
    /// One of several answers that cannot be told apart.
    Unclear,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub cause: Cause,
    /// In the log's own words.
    pub text: String,
    /// What the cause rests on. Only an exact one can prove that a try did not run.
    pub basis: Basis,
    pub rule: RuleId,
    pub remarks: Box<Remarks>,
}

/// What an error says beside its cause. Any of it may keep a refusal from clearing the call.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Remarks {
    /// The words around a library's message that are not known to be harmless.
    pub other_words: Vec<String>,
    pub sign: Option<Sign>,
    /// Ids that may be of a record which the call made.
    pub receipts: Vec<String>,
    /// The tool that an SDK's refusal names.
    pub tool: Option<String>,
    /// It came as an object or a list, as the body of a supplier's answer does.
    pub is_structured: bool,
}

/// Something that points to more than one refused request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// The error says that the thing exists, is in progress or used the key.
    Exists,
    EarlierStep,
    Hedge,
    SeveralTries,
    /// The error is in a language whose words of warning are not known.
    ForeignWords,
    /// A line with the call's id was not understood.
    UnreadLine,
    /// A line within the call, with no id, tells of a write or of another try.
    NearbyStep,
}

impl Failure {
    pub fn new(cause: Claim<Cause>, text: impl Into<String>) -> Self {
        Self { cause: cause.value, text: text.into(), basis: cause.basis, rule: cause.rule, remarks: Box::default() }
    }

    pub fn claim(&self) -> Claim<Cause> {
        Claim::new(self.cause, self.basis, self.rule)
    }
}

/// When two lines explain one failure, the later variant here wins: whatever leaves the write open
/// outranks a refusal, and a refusal outranks a message that explains nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Unexplained,
    /// A network error that does not name its phase.
    Network,
    /// "Not found", with no status to show that it preceded the work.
    Absent,
    /// 404.
    NotFound,
    Rejected,
    RateLimited,
    NotConnected,
    ConnectTimedOut,
    /// The server turned the call down before its handler: an unknown tool, invalid input.
    NotDispatched,
    StaleSession,
    /// An answer came and could not be used.
    BadReply,
    /// 409, or a refusal that speaks of the key, a duplicate or a request in progress.
    Conflict,
    /// 5xx.
    Unavailable,
    /// A reset, a closed connection or a crash.
    Broken,
    Cancelled,
    TimedOut,
}

impl Cause {
    pub fn never_sent(self) -> bool {
        matches!(self, Self::NotConnected | Self::ConnectTimedOut)
    }

    pub fn refused(self) -> bool {
        matches!(self, Self::NotFound | Self::Rejected | Self::RateLimited) || self.stopped_before_handler()
    }

    pub fn stopped_before_handler(self) -> bool {
        matches!(self, Self::NotDispatched | Self::StaleSession)
    }

    /// Whether this one try cannot have run.
    pub fn did_not_run(self) -> bool {
        self.never_sent() || self.refused()
    }

    /// The writer stopped waiting, so the work may go on without it.
    pub fn gave_up(self) -> bool {
        matches!(self, Self::TimedOut | Self::Cancelled)
    }

    pub fn got_no_answer(self) -> bool {
        self.gave_up() || self == Self::Broken
    }

    pub fn is_vague(self) -> bool {
        matches!(self, Self::Unexplained | Self::Network)
    }

    /// Whether repeating it unchanged must fail again.
    pub fn is_permanent(self) -> bool {
        matches!(self, Self::Absent | Self::NotFound | Self::Rejected | Self::NotDispatched | Self::BadReply)
    }

    pub fn phrase(self) -> &'static str {
        match self {
            Self::Unexplained => "failed",
            Self::Network => "hit a network error",
            Self::Absent | Self::NotFound => "came back as not found",
            Self::Rejected => "was rejected",
            Self::RateLimited => "was rate limited",
            Self::NotConnected => "could not connect",
            Self::ConnectTimedOut => "timed out while connecting",
            Self::NotDispatched => "was turned down before the tool ran",
            Self::StaleSession => "was refused for a stale session",
            Self::BadReply => "got a reply that it could not use",
            Self::Conflict => "met an earlier request",
            Self::Unavailable => "got a server error",
            Self::Broken => "lost its connection",
            Self::Cancelled => "was cancelled",
            Self::TimedOut => "timed out",
        }
    }
}

impl Outcome {
    /// A failure whose cause proves nothing.
    pub fn failed(cause: Cause, text: impl Into<String>) -> Self {
        Self::Failed(Failure::new(Claim::guess(cause, "failure"), text))
    }

    pub fn failure(&self) -> Option<&Failure> {
        if let Self::Failed(failure) = self { Some(failure) } else { None }
    }

    pub fn cause(&self) -> Option<Cause> {
        self.failure().map(|failure| failure.cause)
    }

    pub fn succeeded(&self) -> bool {
        matches!(self, Self::Succeeded | Self::Replayed)
    }

    pub fn gave_up(&self) -> bool {
        self.cause().is_some_and(Cause::gave_up)
    }

    /// Whether the two can be one ending, told twice.
    pub fn agrees_with(&self, other: &Self) -> bool {
        match (self.cause(), other.cause()) {
            (Some(one), Some(other)) => {
                one == other || one.is_vague() || other.is_vague() || (one.gave_up() && other.gave_up())
            }
            _ => self == other || (self.succeeded() && other.succeeded()),
        }
    }

    /// Takes in a second telling of the same ending.
    pub fn refine(&mut self, other: &Self) {
        let says_more = match (&*self, other) {
            (Self::Failed(mine), Self::Failed(theirs)) => (theirs.cause, theirs.basis) > (mine.cause, mine.basis),
            (Self::Unconfirmed, _) | (Self::Succeeded, Self::Replayed | Self::Pending) => true,
            _ => false,
        };
        if says_more {
            *self = other.clone();
        }
    }
}
