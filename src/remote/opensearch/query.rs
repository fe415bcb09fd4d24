//! A time window and what to search for go in; a query comes out. It needs no field but the time, so any mapping will
//! do.

use std::fmt;

use serde_json::{Value, json};

use super::leads::Lead;
use crate::base::time::Moment;
use crate::config::OpenSearch;

/// A line that is about a call, a write or a failure has a word that contains one of these.
const STEMS: [&str; 24] = [
    "tool",
    "call",
    "mcp",
    "rpc",
    "invo",
    "activity",
    "attempt",
    "retr",
    "dispatch",
    "post",
    "put",
    "patch",
    "delete",
    "creat",
    "http",
    "err",
    "fail",
    "exception",
    "timeout",
    "timed",
    "cancel",
    "refus",
    "warn",
    "result",
];
/// Where those words are looked for. The cluster builds an automaton for each field, and those of a few hundred
/// fields fill a small node's heap.
const WORDED: [&str; 10] =
    ["message", "msg", "MESSAGE", "log", "body", "event", "level", "log.level", "severity", "severityText"];
/// One of these shows that the message is among those. `log`, `body` and `event` also name groups of fields.
const MESSAGES: [&str; 6] = ["message", "msg", "MESSAGE", "log.keyword", "body.keyword", "event.keyword"];
/// A line with such a field may be about a call, whatever its words.
const FIELDS: [&str; 11] = [
    "*tool*",
    "*Tool*",
    "*rpc*",
    "*mcp*",
    "*method*",
    "*idem*",
    "*_ref",
    "*eference*",
    "*err*",
    "*exception*",
    "*attempt*",
];

/// What every query is limited to.
pub struct QueryScope {
    time_field: String,
    start: Option<Moment>,
    query: Option<String>,
}

impl QueryScope {
    pub fn new(settings: &OpenSearch, start: Option<Moment>) -> Self {
        Self { time_field: settings.time_field().to_owned(), start, query: settings.query.clone() }
    }

    pub fn has_start(&self) -> bool {
        self.start.is_some()
    }

    pub fn any_time(&self) -> Value {
        self.query.as_ref().map_or_else(everything, |query| json!({"query_string": {"query": query}}))
    }

    pub fn in_window(&self, query: Value) -> Value {
        all_of([self.any_time(), self.window(), query])
    }

    pub fn any_of(&self, queries: Vec<Value>) -> Value {
        all_of([self.any_time(), json!({"bool": {"should": queries, "minimum_should_match": 1}})])
    }

    /// The documents in the window, and those that no window can hold.
    pub fn count_filters(&self) -> [Value; 2] {
        [self.window(), none_of(json!({"exists": {"field": self.time_field}}))]
    }

    pub fn untimed(&self, count: u64) -> String {
        format!("documents with no {} were not read ({count}); set time_field under [opensearch]", self.time_field)
    }

    /// With `has_window`, what the window holds has been read already.
    pub fn for_lead(&self, lead: &Lead, has_window: bool) -> Value {
        let query = match lead {
            Lead::Reference(text) | Lead::Token(text) => containing(text),
            Lead::Tool(name) => all_of([self.window(), containing(name)]),
            Lead::Period(from, to) => self.between(*from, Some(*to)),
        };
        if has_window { all_of([none_of(self.window()), query]) } else { query }
    }

    /// So that the newest are kept when there are too many.
    pub fn newest_first(&self) -> Value {
        json!([{&self.time_field: {"order": "desc", "unmapped_type": "date", "numeric_type": "date"}}, "_doc"])
    }

    fn window(&self) -> Value {
        self.start.map_or_else(|| json!({"exists": {"field": self.time_field}}), |start| self.between(start, None))
    }

    fn between(&self, from: Moment, to: Option<Moment>) -> Value {
        let millis = |moment: Moment| moment.0.div_euclid(1000);
        json!({"range": {&self.time_field: {"gte": millis(from), "lte": to.map(millis), "format": "epoch_millis"}}})
    }
}

impl fmt::Display for QueryScope {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(query) = &self.query {
            write!(out, " that match {query:?}")?;
        }
        self.start.map_or(Ok(()), |start| write!(out, " since {}", start.rfc3339()))
    }
}

pub fn everything() -> Value {
    json!({"match_all": {}})
}

/// One regular expression is one clause for each field, where a list of words would pass the cluster's limit.
pub fn about_calls() -> Value {
    // Keyword fields keep their case, and a query string has no flag to ignore it.
    let cases = |stem: &str| [stem.to_owned(), stem[..1].to_uppercase() + &stem[1..], stem.to_uppercase()];
    let stems: Vec<_> = STEMS.into_iter().flat_map(cases).collect();
    let pattern = format!("/.*({}).*/", stems.join("|"));
    let worded = json!({"query_string": {"query": pattern, "fields": WORDED, "lenient": true}});
    let exists = |field: &str| json!({"exists": {"field": field}});
    // A message that is kept elsewhere cannot be ruled out.
    let unworded = none_of(MESSAGES.into_iter().map(exists).collect());
    let signs: Vec<_> = FIELDS.into_iter().map(exists).chain([worded, unworded]).collect();
    json!({"bool": {"should": signs, "minimum_should_match": 1}})
}

/// A phrase matches whole on a keyword field, and as words in a row on a text field. It can match too much, so the
/// caller checks each hit.
fn containing(text: &str) -> Value {
    let phrase =
        |text: &str| json!({"multi_match": {"query": text, "type": "phrase", "fields": ["*"], "lenient": true}});
    // The standard analyser reads `ref:REQ-5521` as `ref:req` and `5521`.
    let tail = text.split_once('-').filter(|(head, tail)| head.starts_with(char::is_alphabetic) && tail.len() >= 4);
    match tail {
        Some((_, tail)) => json!({"bool": {"should": [phrase(text), phrase(tail)], "minimum_should_match": 1}}),
        None => phrase(text),
    }
}

fn all_of<const N: usize>(queries: [Value; N]) -> Value {
    json!({"bool": {"filter": queries.as_slice()}})
}

fn none_of(query: Value) -> Value {
    json!({"bool": {"must_not": query}})
}
