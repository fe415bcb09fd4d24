//! Fetches a page over HTTP: GET only, on one origin, bounded in time and size.

use std::io::Read;
use std::time::{Duration, Instant};

use reqwest::Url;
use reqwest::blocking::{Client, Response};
use reqwest::header::{ACCEPT, CACHE_CONTROL, HeaderMap, HeaderName, HeaderValue, LOCATION, RETRY_AFTER};

use super::reply::{FetchError, Fetched, PagePosition};
use super::{headers, text};
use crate::base::http;
use crate::config::Template;
use crate::model::caveat::{Caveat, HeaderHint};
use crate::remote::lookup::search::Search;

const MOST_BYTES: u64 = 8 << 20;
const MOST_REDIRECTS: usize = 5;

pub fn fetch(
    client: &Client,
    address: &Template,
    search: &Search,
    position: &PagePosition,
    patience: Duration,
) -> Result<Fetched, FetchError> {
    let first = url(address, search)?;
    let mut url = match position {
        PagePosition::First => first.clone(),
        PagePosition::At(url) => url.clone(),
        PagePosition::After(cursor) => {
            with_parameter(&first, search.lookup.page_param.as_deref().unwrap_or_default(), cursor)
        }
    };
    let mut headers = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static("application/json"))]);
    headers.extend(request_headers(search)?);
    let deadline = Instant::now() + patience;
    for redirects in 0..=MOST_REDIRECTS {
        if url.origin() != first.origin() {
            return Err(FetchError::Lasting("the reply leads to another origin, which is not followed".into()));
        }
        let request = client.get(url.clone()).headers(headers.clone());
        let response = request.timeout(deadline.saturating_duration_since(Instant::now())).send();
        let response = response.map_err(|error| {
            FetchError::Passing(format!("no reply from the supplier: {}", http::cause(&error)), None)
        })?;
        // After a redirect, it may be a login page that is missing.
        let may_be_absent = search.lookup.absent_on_404 && *position == PagePosition::First && redirects == 0;
        match (response.status().as_u16(), header(&response, LOCATION).and_then(|location| url.join(location).ok())) {
            (200 | 203 | 206, _) => return read(response, url),
            (404, _) if may_be_absent => {
                return Ok(Fetched {
                    is_absent: true,
                    caveats: headers::caveats(response.headers()),
                    ..Fetched::default()
                });
            }
            (301..=303 | 307 | 308, Some(location)) => url = location,
            (status, _) => return Err(FetchError::of_status(status, header(&response, RETRY_AFTER))),
        }
    }
    Err(FetchError::Lasting("the redirects do not end".into()))
}

pub fn url(address: &Template, search: &Search) -> Result<Url, String> {
    Url::parse(&search.fill(address, true)?).map_err(|error| format!("the lookup's url is not valid: {error}"))
}

pub fn request_headers(search: &Search) -> Result<HeaderMap, String> {
    let mut headers = HeaderMap::from_iter([(CACHE_CONTROL, HeaderValue::from_static("no-cache"))]);
    for (name, template) in &search.lookup.headers {
        let invalid = || format!("the header {name} holds a character that HTTP does not allow");
        let mut value = HeaderValue::try_from(search.fill(template, false)?).map_err(|_| invalid())?;
        value.set_sensitive(true);
        headers.insert(HeaderName::try_from(name).map_err(|_| invalid())?, value);
    }
    Ok(headers)
}

fn header(response: &Response, name: HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

fn read(response: Response, url: Url) -> Result<Fetched, FetchError> {
    let (next_link, mut caveats) = (headers::next_link(response.headers()), headers::caveats(response.headers()));
    if response.status() == 206 {
        caveats.push(Caveat { name: "206".into(), claim: HeaderHint::Other("the supplier answered 206".into()) });
    }
    let mut bytes = Vec::new();
    match response.take(MOST_BYTES + 1).read_to_end(&mut bytes) {
        Err(_) => Err(FetchError::Passing("the reply was cut short, or came too slowly".into(), None)),
        Ok(size) if size as u64 > MOST_BYTES => Err(FetchError::Lasting("the reply is over 8 MiB".into())),
        Ok(_) => Ok(Fetched { body: Some(text::json(&bytes)?), url: Some(url), next_link, caveats, is_absent: false }),
    }
}

fn with_parameter(url: &Url, name: &str, value: &str) -> Url {
    let mut next = url.clone();
    next.query_pairs_mut()
        .clear()
        .extend_pairs(url.query_pairs().filter(|pair| pair.0 != name))
        .append_pair(name, value);
    next
}
