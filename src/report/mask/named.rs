//! Text or a call's arguments go in; the credentials that a name points to come out.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::value::{self, Exempt, pattern};
use crate::base::secrets::is_secret_name;
use crate::base::text::is_one_of;

/// The two halves of `{"name": "password", "value": "..."}`.
const LABELS: &[&str] = &[
    "name",
    "key",
    "header",
    "field",
    "variable",
    "var",
    "param",
    "label",
    "setting",
    "k",
    "parameterkey",
    "element",
    "selector",
];
/// Where a tool such as `set_secret` or `create_api_key` holds the secret.
const CONTENTS: &[&str] = &["value", "key", "data", "content", "plaintext", "payload", "new", "old", "code"];

/// Endings of names that hold a credential only if the value is a random one.
const KEYS: &[&str] =
    &["key", "clave", "chave", "chiave", "clé", "schlüssel", "schluessel", "sleutel", "ключ", "session", "appid"];
/// Arguments that hold a command line, in which a random word is far likelier a credential than an id.
const COMMANDS: &[&str] = &["command", "cmd", "script", "argv"];

/// A name and what leads from it to its value.
static NAMED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x)
        (?:^|[\x20"']) --?[A-Za-z][A-Za-z0-9_-]+ (?: \x20+ | \\*["'],\x20? )     # a flag, also in a list
      | <[A-Za-z0-9_:-]+>
      | [\[(,]\x20? b?\\*["'] [A-Za-z][A-Za-z0-9_-]* \\*["'],\x20?               # ("Authorization", ...)
      | (?:(?i-u:api|access|secret|private|license|card|security|recovery|seed|mot\x20de)\x20)?
        [A-Za-z[^\x00-\x7f]] (?:[A-Za-z0-9_.[^\x00-\x7f]-] | \\+u[0-9a-f]{4})*?
        (?:\x20provided)? (?:\\*["']|%22)? \]? \x20* (?:=>|[:=：]|%3[ADad])
        (?:\x20*string\([0-9]+\))? \x20*                                          # PHP gives the length first"#,
    )
});

/// An element's opening tag. JSON and HTML escape its brackets.
static OPENING_TAG: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x)
        (?:<|&lt;|\\+u003[cC]) (?:[A-Za-z0-9_-]+:)? (?<name>[A-Za-z][A-Za-z0-9_-]*)
        (?:\x20[^<>]*?)? (?:>|&gt;|\\+u003[eE])",
    )
});

/// A form's part, from its name to its content.
static FORM_PART: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"form-data;\x20name=\\*"(?<name>[^"\\]+)\\*"[^\n]*\n(?:[A-Za-z-]+:[^\n]*\n)*\s*\n(?<content>\S+)"#)
});

/// The content of each part of a form that is named as a secret.
pub fn in_forms(text: &str) -> Vec<Range<usize>> {
    if !text.contains("form-data;") {
        return vec![];
    }
    let parts = FORM_PART.captures_iter(text).filter(|part| is_secret_name(&part["name"]));
    parts.filter_map(|part| Some(part.name("content")?.range())).collect()
}

/// The content of each XML element that is named as a secret.
pub fn in_elements(text: &str, kept: &Exempt) -> Vec<Range<usize>> {
    let content = |start: usize| {
        let rest = &text[start..];
        let from = if rest.starts_with("<![CDATA[") { rest.find("]]>").unwrap_or(rest.len()) } else { 0 };
        let ends = ["<", "&lt;", "\\u003", "\n"].iter().filter_map(|end| rest[from..].find(end));
        start..start + ends.min().map_or(rest.len(), |end| from + end)
    };
    let tags =
        OPENING_TAG.captures_iter(text).filter(|tag| is_secret_name(&tag["name"]) && !kept.contains(&tag["name"]));
    // `<token>` with no end is a placeholder.
    let closed = tags.filter(|tag| text.matches(&tag["name"]).nth(1).is_some() || tag[0].contains([':', ' ']));
    closed.map(|tag| content(tag.get_match().end())).collect()
}

/// `tool_is_secret` says that the text is about a tool whose own name holds a secret's word.
pub fn in_text(text: &str, kept: &Exempt, tool_is_secret: bool) -> Vec<Range<usize>> {
    let (mut spans, mut done) = (Vec::new(), 0);
    // Where the last label of a secret ended, and the last value that no label has claimed.
    let (mut label, mut unclaimed): (Option<usize>, Option<usize>) = (None, None);
    // Where the last name of a key began: `keyName`.
    let mut key_name: Option<usize> = None;
    let is_one_object = |from: usize, to: usize| to - from < 200 && !text[from..to].contains(['}', '\n']);
    while let Some(found) = NAMED.find_at(text, done) {
        let (lead, start) = (found.as_str(), found.end());
        let name = name_in(lead);
        let last = name.rsplit('.').next().unwrap_or_default();
        let value_at = |start: usize, is_header| {
            let span = value::span(&text[start..], is_header);
            start + span.start..start + span.end
        };
        // The next item of a list starts at this one's comma.
        done = found.start() + lead.trim_end_matches([' ', ',']).len();
        let is_query_key = ["key", "code"].contains(&&*name) && text[..found.start()].ends_with(['?', '&']);
        let is_claimed = is_value(last) && label.take().is_some_and(|end| is_one_object(end.min(start), start));
        let is_content = tool_is_secret && is_one_of(last, CONTENTS) && !lead.ends_with([',', '>']);
        if is_claimed || is_content || is_query_key || (is_secret_name(&name) && !kept.contains(&*name)) {
            let is_header =
                lead.contains(':') && ["authorization", "cookie"].iter().any(|it| last.to_lowercase().ends_with(it));
            let span = value_at(start, is_header);
            if !(lead.trim_start().starts_with('-') && text[start..].starts_with("--")) {
                done = span.end;
                spans.push(span);
            }
        } else if (is_key(last) || (is_value(last) && key_name.is_some_and(|at| is_one_object(at, start))))
            && !text[start..].starts_with(['{', '[', '('])
            && value::may_be_a_key(&text[value_at(start, false)])
        {
            spans.push(value_at(start, false));
        } else if last.to_lowercase().strip_suffix("name").is_some_and(|named| is_key(named.trim_end_matches('_'))) {
            key_name = Some(start);
        } else if is_value(last) {
            unclaimed = Some(start);
        } else if is_one_of(last, LABELS) && !text[start..].starts_with(['{', '[', '(']) {
            let span = value_at(start, false);
            if names_a_secret(&text[span.clone()]) && !kept.contains(&text[span.clone()]) {
                let earlier = unclaimed.take().filter(|&at| is_one_object(at, start));
                spans.extend(earlier.map(|at| value_at(at, false)));
                label = Some(span.end);
            }
        }
    }
    spans
}

/// The arguments' names are joined with dots, so the two halves of a pair have one parent.
pub fn in_arguments<'a>(arguments: &[(&'a str, &'a str)], tool_is_secret: bool) -> Vec<&'a str> {
    let split = |name: &'a str| name.rsplit_once('.').unwrap_or(("", name));
    let labels: Vec<_> =
        arguments.iter().filter(|(_, value)| names_a_secret(value)).map(|(name, _)| split(name)).collect();
    let is_secret = |name: &'a str| {
        let (parent, last) = split(name);
        let claims = |&(own, label): &(&str, &str)| {
            let is_next = label.parse::<usize>().is_ok_and(|index| last.parse() == Ok(index + 1));
            own == parent && (is_next || (is_one_of(label, LABELS) && is_value(last)))
        };
        let is_content = tool_is_secret && is_one_of(last, CONTENTS) && !labels.contains(&(parent, last));
        is_secret_name(name) || labels.iter().any(claims) || is_content
    };
    let named = arguments.iter().filter(|(name, value)| is_secret(name) || (is_key(name) && value::is_random(value)));
    let commands = arguments.iter().filter(|(name, _)| name.split('.').any(|part| is_one_of(part, COMMANDS)));
    let words = commands.flat_map(|(_, command)| command.split([' ', '\n', '=', '"', '\'']));
    // A commit's hash is in one case.
    let is_token = |word: &&str| value::is_random(word) && word.contains(char::is_uppercase) && !word.contains('/');
    named.map(|(_, value)| *value).chain(words.filter(is_token)).collect()
}

/// The second half of a pair.
fn is_value(name: &str) -> bool {
    is_one_of(name, &["v", "val", "text"]) || name.trim_end_matches('s').ends_with("alue")
}

fn is_key(name: &str) -> bool {
    let name = name.to_lowercase();
    KEYS.iter().any(|key| name.ends_with(key)) && !["idem", "dedup", "request"].iter().any(|word| name.contains(word))
}

pub fn names_a_secret(value: &str) -> bool {
    let is_a_name = !value.contains(['=', ':']) || value.ends_with("=password]");
    value.len() <= 64 && value.split(' ').count() <= 3 && is_a_name && is_secret_name(value)
}

/// Without its punctuation, and with JSON's escapes undone.
fn name_in(lead: &str) -> Cow<'_, str> {
    let lead = lead.trim_start_matches([' ', ',', '[', '(']);
    let lead = lead.strip_prefix("b'").unwrap_or(lead).trim_start_matches(['\\', '"', '\'', '-', '<']);
    let name = lead.split(['"', '\'', '%', ']', ':', '：', '=', '>']).next().unwrap_or_default();
    let name = name.trim_end_matches([' ', '\\']).trim_end_matches(" provided");
    if !name.contains('\\') {
        return name.into();
    }
    let escaped_once = name.split('\\').filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\\");
    serde_json::from_str::<String>(&format!("\"{escaped_once}\"")).map_or(name.into(), Cow::from)
}
