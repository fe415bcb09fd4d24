//! Takes a reply's header, and gives what it says about further pages and about caches.

use super::listing::Extent;
use crate::base::text::is_one_of;

/// A header with one of these words in its name points beyond this reply.
const MORE: &[&str] = &["next", "nextpage", "continuation", "continue", "cursor", "marker", "locator", "more", "after"];
const SHORTFALLS: &[&str] = &["truncated", "partial", "incomplete", "warning", "degraded"];
const TOTALS: &[&str] = &["total", "count", "totalcount", "totalpages", "records", "results"];
/// With one of these words, it is about something other than the list.
const UNRELATED: &[&str] = &["ratelimit", "rate", "quota", "retry", "attempt", "time", "duration", "cost", "bytes"];

#[derive(Clone, Debug, PartialEq)]
pub struct Caveat {
    /// What `accept` would have to name.
    pub name: String,
    pub claim: HeaderHint,
}

#[derive(Clone, Debug, PartialEq)]
pub enum HeaderHint {
    MorePages,
    Records(usize),
    Pages(usize),
    /// In words that follow "the lookup is not conclusive:".
    Other(String),
}

impl Caveat {
    /// `name` is in lower case.
    pub fn of_header(name: &str, value: &str) -> Option<Self> {
        Some(Self { name: name.to_owned(), claim: claim(name, value.trim())? })
    }

    /// What it has against a reply that holds this much.
    pub fn objection(&self, extent: Extent) -> Option<String> {
        let tells_of_more = match &self.claim {
            HeaderHint::Other(reason) => return Some(reason.clone()),
            HeaderHint::MorePages => true,
            HeaderHint::Records(total) => *total > extent.records,
            HeaderHint::Pages(total) => *total > extent.pages,
        };
        tells_of_more.then(|| format!("the header `{}` tells of more than was read", self.name))
    }
}

fn claim(name: &str, value: &str) -> Option<HeaderHint> {
    let has = |words: &[&str]| name.split(['-', '_']).any(|word| words.contains(&word));
    let is_hit = || value.split(|letter: char| !letter.is_alphabetic()).any(|word| is_one_of(word, &["hit", "stale"]));
    let count = |claim: fn(usize) -> HeaderHint, text: &str| Some(text.parse().map_or(HeaderHint::MorePages, claim));
    match name {
        // A cache that has just asked the origin gives an age of 0.
        _ if is_one_of(value, &["", "0", "false", "no", "null", "none"]) || has(UNRELATED) || name.ends_with("-ms") => {
            None
        }
        _ if name == "age" || (has(&["cache"]) && name != "cache-control" && is_hit()) => {
            Some(HeaderHint::Other(format!("the header `{name}` marks the reply as a cached copy")))
        }
        "content-range" => {
            count(HeaderHint::Records, value.rsplit_once('/').map(|it| it.1).filter(|total| *total != "*")?)
        }
        _ if has(MORE) => Some(HeaderHint::MorePages),
        _ if has(SHORTFALLS) => Some(HeaderHint::Other(format!("the header `{name}` marks the reply as incomplete"))),
        _ if has(&["pages", "totalpages"]) || name.ends_with("page-count") => count(HeaderHint::Pages, value),
        _ if has(TOTALS) => count(HeaderHint::Records, value),
        _ => None,
    }
}
