//! How a try ended, as one line tells it.

use serde::Deserialize;

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Succeeded,
    /// Answered with the result of an earlier try.
    Replayed,
    Failed(Failure),
    /// Accepted and unfinished: a 202, or a task handle.
    Pending,
    /// The server asked a question. The next round continues this attempt.
    NeedsInput,
    /// Answered, in a layout that does not say how.
    Unconfirmed,
    /// One of several answers that cannot be told apart.
    Unclear,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub cause: Cause,
    /// In the log's own words.
    pub text: String,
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

    pub fn is_vague(self) -> bool {
        matches!(self, Self::Unexplained | Self::Network)
    }

    /// Whether repeating it unchanged must fail again.
    pub fn lasts(self) -> bool {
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
    pub fn failed(cause: Cause, text: impl Into<String>) -> Self {
        Self::Failed(Failure { cause, text: text.into() })
    }

    pub fn cause(&self) -> Option<Cause> {
        match self {
            Self::Failed(failure) => Some(failure.cause),
            _ => None,
        }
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
            (Self::Failed(mine), Self::Failed(theirs)) => theirs.cause > mine.cause,
            (Self::Unconfirmed, _) | (Self::Succeeded, Self::Replayed | Self::Pending) => true,
            _ => false,
        };
        if says_more {
            *self = other.clone();
        }
    }
}
