//! What every source takes and gives.

use crate::model::caveat::Caveat;
use std::time::Duration;

use reqwest::Url;
use serde_json::Value;

use crate::base::time::{Moment, Span, Stamp};

/// Which page to fetch.
#[derive(Clone, PartialEq, Eq)]
pub enum PagePosition {
    First,
    At(Url),
    /// The value to send as `page_param`.
    After(String),
}

#[derive(Default)]
pub struct Fetched {
    /// `None` when there was no output at all, which is how some programs say "no rows".
    pub body: Option<Value>,
    /// The supplier answered 404, and the config says that this means no record.
    pub is_absent: bool,
    /// Where it came from, after redirects.
    pub url: Option<Url>,
    /// The next page, by the `Link` header.
    pub next_link: Option<String>,
    /// What came with the body and speaks against its being whole.
    pub caveats: Vec<Caveat>,
}

/// No reason quotes a URL, a header or a body, since any of them may hold a secret.
pub enum FetchError {
    Lasting(String),
    /// A second try may work, after the wait that the supplier asked for, if any.
    Passing(String, Option<Duration>),
    RateLimited(Option<Duration>),
}

impl FetchError {
    pub fn of_status(status: u16, retry_after: Option<&str>) -> Self {
        let wait = retry_after.and_then(wait);
        let named = reqwest::StatusCode::from_u16(status).map_or_else(|_| status.to_string(), |it| it.to_string());
        let reason = format!("the supplier answered {named}");
        match status {
            429 => Self::RateLimited(wait),
            // As GitHub's does.
            403 if wait.is_some() => Self::RateLimited(wait),
            408 | 500.. => Self::Passing(reason, wait),
            _ => Self::Lasting(reason),
        }
    }

    /// A program or a tool has only words for a rate limit. A wrong guess costs a wait, and proves nothing.
    pub fn in_words(reason: String) -> Self {
        let plain = crate::base::text::plain(&reason);
        let is_limited = ["ratelimit", "toomanyrequests"].iter().any(|words| plain.contains(words));
        if is_limited { Self::RateLimited(None) } else { Self::Lasting(reason) }
    }
}

impl From<String> for FetchError {
    fn from(reason: String) -> Self {
        Self::Lasting(reason)
    }
}

/// Retry-After holds seconds or a date.
fn wait(retry_after: &str) -> Option<Duration> {
    let until_date = || Some(duration(Stamp::parse(retry_after)?.wall()? - Moment::now()));
    retry_after.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).or_else(until_date)
}

pub fn duration(span: Span) -> Duration {
    Duration::from_micros(span.0.try_into().unwrap_or(0))
}
