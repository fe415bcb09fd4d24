//! Takes a reply's headers, and gives what they say about further pages and about caches.

use reqwest::header::{HeaderMap, LINK};

use super::reply::{Caveat, Claim};
use crate::base::text::is_one_of;

/// A header with one of these words in its name points beyond this reply.
const MORE: &[&str] = &["next", "nextpage", "continuation", "continue", "cursor", "marker", "locator", "more", "after"];
const SHORTFALLS: &[&str] = &["truncated", "partial", "incomplete", "warning", "degraded"];
const TOTALS: &[&str] = &["total", "count", "totalcount", "totalpages", "records", "results"];
/// With one of these words, it is about something other than the list.
const UNRELATED: &[&str] = &["ratelimit", "rate", "quota", "retry", "attempt", "time", "duration", "cost", "bytes"];

pub fn caveats(headers: &HeaderMap) -> Vec<Caveat> {
    let caveat = |(name, value): (&reqwest::header::HeaderName, &reqwest::header::HeaderValue)| {
        let claim = claim(name.as_str(), String::from_utf8_lossy(value.as_bytes()).trim())?;
        Some(Caveat { name: name.to_string(), claim })
    };
    headers.iter().filter_map(caveat).collect()
}

fn claim(name: &str, value: &str) -> Option<Claim> {
    let has = |words: &[&str]| name.split(['-', '_']).any(|word| words.contains(&word));
    let is_hit = || value.split(|letter: char| !letter.is_alphabetic()).any(|word| is_one_of(word, &["hit", "stale"]));
    let count = |claim: fn(usize) -> Claim, text: &str| Some(text.parse().map_or(Claim::MorePages, claim));
    match name {
        // A cache that has just asked the origin gives an age of 0.
        _ if is_one_of(value, &["", "0", "false", "no", "null", "none"]) || has(UNRELATED) || name.ends_with("-ms") => {
            None
        }
        _ if name == "age" || (has(&["cache"]) && name != "cache-control" && is_hit()) => {
            Some(Claim::Other(format!("the header `{name}` marks the reply as a cached copy")))
        }
        "content-range" => count(Claim::Records, value.rsplit_once('/').map(|it| it.1).filter(|total| *total != "*")?),
        _ if has(MORE) => Some(Claim::MorePages),
        _ if has(SHORTFALLS) => Some(Claim::Other(format!("the header `{name}` marks the reply as incomplete"))),
        _ if has(&["pages", "totalpages"]) || name.ends_with("page-count") => count(Claim::Pages, value),
        _ if has(TOTALS) => count(Claim::Records, value),
        _ => None,
    }
}

/// The target of `Link: <...>; rel="next"`.
pub fn next_link(headers: &HeaderMap) -> Option<String> {
    let is_next = |parameters: &str| {
        let relations = parameters
            .split(';')
            .filter_map(|it| it.split_once('='))
            .filter(|it| it.0.trim().eq_ignore_ascii_case("rel"));
        relations.flat_map(|(_, names)| names.split(['"', ' ', ','])).any(|name| name.eq_ignore_ascii_case("next"))
    };
    headers.get_all(LINK).iter().find_map(|links| {
        let links = String::from_utf8_lossy(links.as_bytes());
        links.split('<').filter_map(|link| link.split_once('>')).find(|link| is_next(link.1)).map(|link| link.0.into())
    })
}
