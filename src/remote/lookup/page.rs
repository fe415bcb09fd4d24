//! Reads one page of a supplier's reply. Whatever is not plainly a list of records is a failure, never "empty".

use indexmap::IndexMap;
use reqwest::{StatusCode, Url};
use serde_json::Value;

use super::fetch::Fetched;
use super::search::Search;
use crate::config::HttpLookup;
use crate::model::query::Item;

// Names of a reply's own fields, in lower case and without separators.
const ERRORS: &[&str] = &["error", "errors", "errormessage", "errorcode", "fault"];
const SUCCESSES: &[&str] = &["ok", "success"];
const SHORTFALLS: &[&str] = &["partial", "ispartial", "incomplete", "incompleteresults", "timedout", "degraded"];
const COMPLETIONS: &[&str] = &["complete", "iscomplete", "done"];
const MORE: &[&str] = &["hasmore", "more", "moreresults", "hasnext", "hasnextpage", "truncated", "istruncated"];
const CURSORS: &[&str] = &["cursor", "continuationtoken", "lastevaluatedkey"];
const TOTALS: &[&str] = &["total", "totalcount", "totalitems", "totalresults", "totalsize", "totalelements", "count"];

pub struct Page {
    /// The records that carry the reference.
    pub items: Vec<Item>,
    /// How many records it holds in all.
    pub records: usize,
    /// How many the reply says that all pages hold.
    pub total: usize,
    /// Why the search may have missed some.
    pub shortfall: Option<String>,
    pub next: Result<Next, String>,
}

pub enum Next {
    End,
    At(Url),
}

impl Page {
    pub fn read(fetched: &Fetched, search: &Search) -> Result<Self, String> {
        let lookup = search.lookup;
        let body = json(&fetched.body)?;
        let (records, about) = match lookup.items.as_ref().map_or(Some(&body), |items| items.find(&body)) {
            Some(Value::Array(records)) => (records.as_slice(), About::of(&body)),
            Some(record) if receipt(record, lookup).is_some() => (std::slice::from_ref(record), About::default()),
            _ => return Err(no_list(&body, lookup)),
        };
        let items: Vec<_> = records.iter().filter_map(|record| item(record, search)).collect();
        if items.iter().any(|item| item.receipt.is_none()) {
            return Err("a matching record has no receipt; check `id` in the lookup's config".into());
        }
        if let Some(name) = about.error().filter(|_| items.is_empty()) {
            return Err(format!("the reply reports an error in `{name}`"));
        }
        let next = next(fetched, &body, records, lookup);
        // Some APIs give a cursor on the last page too, so a configured `has_more` has the last word.
        let unfollowed = about.more().filter(|_| matches!(next, Ok(Next::End)) && lookup.has_more.is_none());
        let shortfall = (about.shortfall().map(|name| format!("the reply marks itself incomplete in `{name}`")))
            .or(unfollowed.map(|name| format!("`{name}` points to more pages, and the config does not follow it")))
            .or((fetched.status == StatusCode::PARTIAL_CONTENT).then(|| "the supplier answered 206".into()));
        Ok(Self { items, records: records.len(), total: about.total(), shortfall, next })
    }
}

fn json(body: &[u8]) -> Result<Value, String> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    serde_json::from_slice(body).map_err(|_| match body.trim_ascii_start().first() {
        Some(b'<') => "the reply is a web page, not JSON; it may be a login page".into(),
        _ => "the reply is not JSON".into(),
    })
}

fn no_list(body: &Value, lookup: &HttpLookup) -> String {
    let mut fields = body.as_object().into_iter().flatten();
    let other = fields.find(|(_, value)| value.is_array()).map(|(name, _)| format!(" (it has one at /{name})"));
    let other = other.unwrap_or_default();
    match &lookup.items {
        Some(items) => format!("the reply has no list at {items}{other}"),
        None => format!("the reply is not a list{other}; set `items` in the lookup's config"),
    }
}

fn item(record: &Value, search: &Search) -> Option<Item> {
    let mut fields = IndexMap::new();
    flatten("", record, &mut fields);
    search.counts(record, &fields).then(|| Item { receipt: receipt(record, search.lookup), fields })
}

fn receipt(record: &Value, lookup: &HttpLookup) -> Option<String> {
    lookup.id.as_ref().map_or(record.get("id"), |id| id.find(record)).and_then(scalar)
}

pub fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn flatten(path: &str, value: &Value, fields: &mut IndexMap<String, String>) {
    let within = |name: &str| if path.is_empty() { name.into() } else { format!("{path}.{name}") };
    match value {
        Value::Object(inner) => inner.iter().for_each(|(name, value)| flatten(&within(name), value, fields)),
        Value::Array(list) => (0..).zip(list).for_each(|(at, value)| flatten(&within(&at.to_string()), value, fields)),
        _ => fields.extend(scalar(value).map(|text| (path.into(), text))),
    }
}

fn next(fetched: &Fetched, body: &Value, records: &[Value], lookup: &HttpLookup) -> Result<Next, String> {
    let has_more = lookup.has_more.as_ref().map(|pointer| {
        pointer
            .find(body)
            .and_then(Value::as_bool)
            .ok_or_else(|| format!("the reply has no true or false at {pointer}"))
    });
    let has_more = has_more.transpose()?;
    if has_more == Some(false) {
        return Ok(Next::End);
    }
    let pointed = lookup.next.as_ref().or(lookup.cursor.as_ref()).and_then(|pointer| pointer.find(body));
    let pointed = pointed.filter(|value| is_set(value)).and_then(scalar);
    let last_receipt = || receipt(records.last()?, lookup).filter(|_| lookup.cursor.is_none());
    let (address, token) = if lookup.next.is_some() { (pointed, None) } else { (None, pointed.or_else(last_receipt)) };
    if let Some(address) = address.as_deref().or(next_link(&fetched.links)) {
        return fetched.url.join(address).map(Next::At).map_err(|_| "the next page's URL is not valid".into());
    }
    match lookup.page_param.as_deref().zip(token) {
        Some((name, token)) => Ok(Next::At(with_parameter(&fetched.url, name, &token))),
        None if has_more.is_some() => Err("more pages follow, and nothing says how to reach them".into()),
        None => Ok(Next::End),
    }
}

/// The target of `<...>; rel="next"`.
fn next_link(links: &str) -> Option<&str> {
    let is_next = |parameters: &str| {
        let relations = parameters
            .split(';')
            .filter_map(|it| it.split_once('='))
            .filter(|it| it.0.trim().eq_ignore_ascii_case("rel"));
        relations.flat_map(|(_, names)| names.split(['"', ' ', ','])).any(|name| name.eq_ignore_ascii_case("next"))
    };
    links.split('<').filter_map(|link| link.split_once('>')).find(|link| is_next(link.1)).map(|link| link.0)
}

fn with_parameter(url: &Url, name: &str, value: &str) -> Url {
    let mut next = url.clone();
    next.query_pairs_mut()
        .clear()
        .extend_pairs(url.query_pairs().filter(|pair| pair.0 != name))
        .append_pair(name, value);
    next
}

fn is_set(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(truth) => *truth,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        Value::Array(list) => !list.is_empty(),
        Value::Object(fields) => fields.values().any(is_set),
    }
}

/// What a reply says about itself, outside its list. The config need not foresee it for it to count.
#[derive(Default)]
struct About<'a>(Vec<(&'a str, String, &'a Value)>);

impl<'a> About<'a> {
    fn of(body: &'a Value) -> Self {
        let (mut found, mut pending) = (Vec::new(), vec![body]);
        while let Some(value) = pending.pop() {
            for (name, field) in value.as_object().into_iter().flatten() {
                let plain = name.to_lowercase().replace(['_', '-'], "");
                found.push((name.as_str(), plain.rsplit('.').next().unwrap_or_default().to_owned(), field));
                pending.push(field);
            }
        }
        Self(found)
    }

    fn first(&self, test: impl Fn(&str, &Value) -> bool) -> Option<&'a str> {
        self.0.iter().find(|(_, plain, value)| test(plain, value)).map(|(name, ..)| *name)
    }

    fn error(&self) -> Option<&'a str> {
        self.first(|name, value| {
            (ERRORS.contains(&name) && is_set(value))
                || (SUCCESSES.contains(&name) && value == false)
                || (name == "status" && is_one_of(value, &["error", "fail", "failed", "failure", "unavailable"]))
        })
    }

    fn shortfall(&self) -> Option<&'a str> {
        self.error().or(self.first(|name, value| {
            (SHORTFALLS.contains(&name) && is_set(value))
                || (COMPLETIONS.contains(&name) && value == false)
                || (matches!(name, "status" | "coverage") && is_one_of(value, SHORTFALLS))
        }))
    }

    fn more(&self) -> Option<&'a str> {
        self.first(|name, value| {
            let is_link = |link: &Value| link.get("rel").is_some_and(|relation| relation == "next");
            let points_on = name.starts_with("next") || MORE.contains(&name) || CURSORS.contains(&name);
            (points_on && is_set(value))
                || (name == "links" && value.as_array().is_some_and(|it| it.iter().any(is_link)))
        })
    }

    fn total(&self) -> usize {
        let totals = self.0.iter().filter(|(_, name, _)| TOTALS.contains(&name.as_str()));
        totals.filter_map(|(.., value)| value.as_u64()?.try_into().ok()).max().unwrap_or(0)
    }
}

fn is_one_of(value: &Value, words: &[&str]) -> bool {
    value.as_str().is_some_and(|text| words.iter().any(|word| word.eq_ignore_ascii_case(text)))
}
