//! The requests of one search: GET only, on one origin, bounded in time and size, with one retry.
//! No reason given here quotes a URL, a header or a body, since any of them may hold a secret.

use std::io::Read;
use std::time::{Duration, Instant};

use reqwest::blocking::{Client, Response};
use reqwest::header::{ACCEPT, HeaderMap, HeaderName, HeaderValue, LINK, LOCATION, RETRY_AFTER};
use reqwest::{StatusCode, Url};

use super::search::Search;
use crate::base::http;
use crate::base::time::{Moment, Span, Stamp};

const DEFAULT_TIMEOUT: Span = Span::seconds(20);
const LONGEST_TIMEOUT: Span = Span::minutes(60);
const DEFAULT_WAIT: Duration = Duration::from_millis(500);
const MOST_BYTES: u64 = 8 << 20;
const MOST_REDIRECTS: usize = 5;

pub struct Session {
    pub first: Url,
    client: Client,
    headers: HeaderMap,
    timeout: Duration,
    deadline: Instant,
    has_retried: bool,
}

pub struct Fetched {
    pub url: Url,
    pub status: StatusCode,
    /// The `Link` headers, joined.
    pub links: String,
    pub body: Vec<u8>,
}

struct Failure {
    reason: String,
    /// For a failure that may pass.
    retry_after: Option<Duration>,
}

impl Failure {
    fn lasting(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), retry_after: None }
    }

    fn passing(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), retry_after: Some(DEFAULT_WAIT) }
    }
}

impl Session {
    pub fn open(search: &Search) -> Result<Self, String> {
        let lookup = search.lookup;
        let url = Url::parse(&search.fill(&lookup.url, true, variable)?);
        let first = url.map_err(|error| format!("the lookup's url is not valid: {error}"))?;
        let mut headers = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static("application/json"))]);
        for (name, template) in &lookup.headers {
            let invalid = || format!("the header {name} holds a character that HTTP does not allow");
            let mut value = HeaderValue::try_from(search.fill(template, false, variable)?).map_err(|_| invalid())?;
            value.set_sensitive(true);
            headers.insert(HeaderName::try_from(name).map_err(|_| invalid())?, value);
        }
        let timeout = duration(lookup.timeout.unwrap_or(DEFAULT_TIMEOUT).min(LONGEST_TIMEOUT));
        let client = http::client(lookup.ca_file.as_deref(), timeout).map_err(|error| format!("{error:#}"))?;
        Ok(Self { first, client, headers, timeout, deadline: Instant::now() + timeout, has_retried: false })
    }

    /// Nothing, if a 404 is allowed to mean that.
    pub fn get(&mut self, url: &Url, may_be_absent: bool) -> Result<Option<Fetched>, String> {
        loop {
            let Failure { reason, retry_after } = match self.follow(url.clone(), may_be_absent) {
                Ok(fetched) => return Ok(fetched),
                Err(failure) => failure,
            };
            match retry_after.filter(|_| !self.has_retried) {
                Some(wait) if wait < self.time_left() => std::thread::sleep(wait),
                Some(wait) if wait > DEFAULT_WAIT => {
                    return Err(format!("{reason}, and asked for a wait of {} s", wait.as_secs()));
                }
                _ => return Err(reason),
            }
            self.has_retried = true;
        }
    }

    fn follow(&self, mut url: Url, may_be_absent: bool) -> Result<Option<Fetched>, Failure> {
        for redirects in 0..=MOST_REDIRECTS {
            let response = self.send(&url)?;
            let location = header(&response, LOCATION).and_then(|location| url.join(location).ok());
            match (response.status().as_u16(), location) {
                (200 | 203 | 206, _) => return read(response, url).map(Some),
                // After a redirect, it may be a login page that is missing.
                (404, _) if may_be_absent && redirects == 0 => return Ok(None),
                (301..=303 | 307 | 308, Some(location)) => url = location,
                _ => return Err(refusal(&response)),
            }
        }
        Err(Failure::lasting("the redirects do not end"))
    }

    fn send(&self, url: &Url) -> Result<Response, Failure> {
        if url.origin() != self.first.origin() {
            return Err(Failure::lasting("the reply leads to another origin, which is not followed"));
        }
        // Half, so that a hung request leaves time for the retry.
        let patience = self.time_left().min(self.timeout / 2);
        let request = self.client.get(url.clone()).headers(self.headers.clone()).timeout(patience);
        request.send().map_err(|error| Failure::passing(format!("no reply from the supplier: {}", http::cause(&error))))
    }

    fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }
}

fn variable(name: &str) -> Result<String, String> {
    let value = std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
    value.ok_or_else(|| format!("the environment variable {name} is not set"))
}

fn header(response: &Response, name: HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

fn read(response: Response, url: Url) -> Result<Fetched, Failure> {
    let links = response.headers().get_all(LINK).iter().map(|link| String::from_utf8_lossy(link.as_bytes()));
    let (status, links, mut body) = (response.status(), links.collect::<Vec<_>>().join(", "), Vec::new());
    match response.take(MOST_BYTES + 1).read_to_end(&mut body) {
        Err(_) => Err(Failure::passing("the reply was cut short, or came too slowly")),
        Ok(size) if size as u64 > MOST_BYTES => Err(Failure::lasting("the reply is over 8 MiB")),
        Ok(_) => Ok(Fetched { url, status, links, body }),
    }
}

fn refusal(response: &Response) -> Failure {
    let status = response.status();
    let reason = format!("the supplier answered {status}");
    let passes = status.is_server_error() || matches!(status.as_u16(), 408 | 429);
    let asked = header(response, RETRY_AFTER).and_then(wait);
    Failure { reason, retry_after: passes.then(|| asked.unwrap_or(DEFAULT_WAIT)) }
}

/// Retry-After holds seconds or a date.
fn wait(retry_after: &str) -> Option<Duration> {
    let until_date = || Some(duration(Stamp::parse(retry_after)?.wall()? - Moment::now()));
    retry_after.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).or_else(until_date)
}

fn duration(span: Span) -> Duration {
    Duration::from_micros(span.0.try_into().unwrap_or(0))
}
