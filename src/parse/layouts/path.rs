//! Paths into a JSON value and tests of what they lead to, as a parser file's field rules write them.

use std::borrow::Cow;
use std::sync::OnceLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use crate::parse::syntax::value::{scalar_text, unpacked};

/// A value, and the way to it from the top of its record.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub value: &'a Value,
    /// Its name in the object around it. An item of a list has the list's.
    pub key: &'a str,
    pub parent: Option<&'a Node<'a>>,
}

impl<'a> Node<'a> {
    pub fn top(value: &'a Value) -> Self {
        Self { value, key: "", parent: None }
    }

    /// Itself, then each value around it.
    pub fn outwards(&self) -> impl Iterator<Item = &Node<'a>> {
        std::iter::successors(Some(self), |node| node.parent)
    }

    /// The nearest object around it.
    pub fn holder(&self) -> Option<&Node<'a>> {
        self.outwards().skip(1).find(|node| node.value.is_object())
    }

    /// Whether the way to it ends as `each` says: `message.content[]`. Input hands on the items of a document's main list
    /// one by one, so the top of a record passes for an item of any list.
    pub fn is_at(&self, each: &str) -> bool {
        let mut node = self;
        for step in each.rsplit('.') {
            let (name, is_list) = step.strip_suffix("[]").map_or((step, false), |name| (name, true));
            let Some(holder) = node.holder() else { return is_list };
            if node.key != name || node.parent.is_some_and(|parent| parent.value.is_array()) != is_list {
                return false;
            }
            node = holder;
        }
        true
    }

    /// What `path` leads to, unless that is null. JSON or a Python literal in a string is opened on the way.
    pub fn get(&self, path: &str) -> Option<Cow<'a, Value>> {
        if let Some(path) = path.strip_suffix("|base64") {
            return decoded(&*self.get(path)?).map(Cow::Owned);
        }
        match path.strip_prefix("../") {
            Some(path) => self.holder()?.get(path),
            None => follow(self.value, path),
        }
    }
}

fn follow<'v>(value: &'v Value, path: &str) -> Option<Cow<'v, Value>> {
    let path = path.strip_prefix('.').unwrap_or(path);
    match value {
        Value::Null => None,
        _ if path.is_empty() => Some(Cow::Borrowed(value)),
        Value::String(_) => {
            let opened = Some(unpacked(value)).filter(|opened| !opened.is_string())?;
            follow(&opened, path).map(|found| Cow::Owned(found.into_owned()))
        }
        Value::Array(items) => match path.strip_prefix('[')?.split_once(']')? {
            ("", rest) => {
                let mut found: Vec<_> = items.iter().filter_map(|item| follow(item, rest)).collect();
                let all = |found: Vec<Cow<'_, Value>>| Cow::Owned(found.into_iter().map(Cow::into_owned).collect());
                if found.len() > 1 { Some(all(found)) } else { found.pop() }
            }
            (index, rest) => follow(items.get(index.parse::<usize>().ok()?)?, rest),
        },
        // A name may hold dots itself, as a span's attributes do.
        _ => (path.match_indices(['.', '[']).map(|(at, _)| at).chain([path.len()]))
            .find_map(|end| follow(value.get(&path[..end])?, &path[end..])),
    }
}

fn decoded(value: &Value) -> Option<Value> {
    if let Value::Array(items) = value {
        return items.iter().map(decoded).collect();
    }
    let text = String::from_utf8(BASE64_STANDARD.decode(value.as_str()?).ok()?).ok()?;
    Some(serde_json::from_str(&text).unwrap_or(Value::String(text)))
}

/// One path, or several of which the first that leads anywhere counts.
#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "write a path in quotes, or a list of them")]
pub enum Paths {
    One(String),
    Several(Vec<String>),
}

impl Paths {
    pub fn all(&self) -> &[String] {
        match self {
            Self::One(path) => std::slice::from_ref(path),
            Self::Several(paths) => paths,
        }
    }
}

/// What a field must be.
#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "a test is a value, a list of values, { present = true } or { matches = 'pattern' }")]
pub enum Test {
    OneOf(Vec<Literal>),
    Is(Literal),
    Present(Present),
    Matches(Matches),
}

#[derive(Debug, Deserialize)]
#[serde(untagged)]
pub enum Literal {
    Text(String),
    Number(i64),
    Flag(bool),
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Present {
    present: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Matches {
    matches: String,
    #[serde(skip)]
    regex: OnceLock<Result<Regex, regex::Error>>,
}

impl Matches {
    pub fn regex(&self) -> &Result<Regex, regex::Error> {
        self.regex.get_or_init(|| Regex::new(&self.matches))
    }
}

impl Test {
    pub fn passes(&self, found: Option<&Value>) -> bool {
        let text = found.and_then(scalar_text);
        match self {
            Self::Present(Present { present }) => found.is_some_and(|found| found != "") == *present,
            Self::Matches(pattern) => {
                text.is_some_and(|text| pattern.regex().as_ref().is_ok_and(|it| it.is_match(&text)))
            }
            // Stores differ in whether they quote numbers and flags.
            Self::Is(_) | Self::OneOf(_) => text.is_some_and(|text| {
                self.literals().iter().any(|literal| match literal {
                    Literal::Text(wanted) => *wanted == text,
                    Literal::Number(wanted) => text.parse() == Ok(*wanted),
                    Literal::Flag(wanted) => text.parse() == Ok(*wanted),
                })
            }),
        }
    }

    /// What the named groups of its pattern hold.
    pub fn groups(&self, found: Option<&Value>) -> Vec<(String, Value)> {
        let (Self::Matches(pattern), Some(text)) = (self, found.and_then(scalar_text)) else { return vec![] };
        let Ok(regex) = pattern.regex() else { return vec![] };
        let groups = regex.captures(&text);
        let named = |name: &str| Some((name.to_owned(), groups.as_ref()?.name(name)?.as_str().into()));
        regex.capture_names().flatten().filter_map(named).collect()
    }

    /// Sets of texts. A record that passes the test at `path` holds a text of each set.
    pub fn cues<'t>(&'t self, path: &'t str) -> Vec<Vec<&'t str>> {
        if matches!(self, Self::Present(Present { present: false })) {
            return vec![];
        }
        let text = |literal: &'t Literal| if let Literal::Text(text) = literal { Some(text.as_str()) } else { None };
        let values: Option<Vec<&str>> = self.literals().iter().map(text).collect();
        let names = path.split('|').take(1).flat_map(|path| path.split(['.', '[', ']', '/']));
        names.filter(|name| name.parse::<usize>().is_err()).map(|name| vec![name]).chain(values).collect()
    }

    fn literals(&self) -> &[Literal] {
        match self {
            Self::Is(literal) => std::slice::from_ref(literal),
            Self::OneOf(literals) => literals,
            Self::Present(_) | Self::Matches(_) => &[],
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_path_passes_through_dotted_names_strings_lists_and_base64() {
        let record = json!({"a.b": "{'c': [{'d': 1}, {'d': 2}]}", "e": [{"f": "eyJnIjo3fQ=="}], "h": null});
        let get = |path| Node::top(&record).get(path).map(Cow::into_owned);
        assert_eq!(get("a.b.c[1].d"), Some(json!(2)));
        assert_eq!(get("a.b.c[].d"), Some(json!([1, 2])));
        assert_eq!(get("e[].f|base64"), Some(json!({"g": 7})));
        assert_eq!([get("h"), get("a"), get("e[3]"), get("../e")], [None, None, None, None]);
    }
}
