//! Finds the credentials in a piece of text: by the name before them, by their shape, or as card numbers.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{MASK, is_secret_name};

const SCHEMES: &[&str] = &["bearer ", "basic ", "token ", "apikey ", "bot ", "splunk "];

/// What follows a credential's name in an error message, where no credential does.
const REMARKS: &[&str] = &["expired", "false", "invalid", "missing", "nil", "none", "null", "required", "true"];

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// A name and what leads from it to its value.
static NAMED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x-u)
        --[\w-]+\x20+
      | <[\w:-]+>
      | (?:(?i:api|access|secret|private|card)\x20)? [A-Za-z][\w.-]* (?:
            \\*["'] ,\x20? \\*"value\\*":\x20? (?:\{\\*"stringValue\\*":\x20?)?   # {"name": ..., "value": ...}
          | ',\x20b'                                                          # Python's raw headers
          | (?:\x20provided)? (?:\\*["']|%22)? \]? \x20* (?:=>|[:=]|%3[ADad]) \x20*
        )"#,
    )
});

/// Credentials that need no name. Where a pattern has a group, the group is the secret.
static SHAPED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x)
        ://([^\x00-\x20/?"']+)@
      | (?-u:\b)[Bb](?:earer|EARER)(?:\x20+|%20)([A-Za-z0-9_.~+/=|:%-]{6,})
      | (?-u:\b)Basic\x20([A-Za-z0-9+/]{8,}=*)
      | \x20(?:-u|--user)\x20['"]?[A-Za-z0-9_.@-]+:([^\x00-\x20"']+)
      | hooks\.slack\.com/services/([A-Za-z0-9/]+)
      | -----BEGIN[A-Z\x20]*PRIVATE\x20KEY-----([^-]+)
      | (?-u:\b)(?:
            (?:[sr]k_(?:live|test)_ | sk- | whsec_ | gh[pousr]_ | github_pat_ | glpat- | xox[abeprs]- | shp(?:at|ss)_ | AIza)
                [A-Za-z0-9_-]{10,}
          | (?:eyJ[A-Za-z0-9_-]{6,} | SG\.[A-Za-z0-9_-]{16,} | ya29) \.[A-Za-z0-9_.-]{8,}
          | A[KS]IA[A-Z0-9]{16}
        )"#,
    )
});

/// The shortest match of [`SHAPED`] or [`CARD`] that is a single word.
const SHORTEST_BARE_SECRET: usize = 13;

static CARD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?-u)\b[2-6]\d{3}(?:\d{9,15}|[ -]\d{6}[ -]\d{4,5}|(?: \d{4}){3}|(?:-\d{4}){3})\b"));

/// The spans to mask, which may overlap. A value in `kept` stays, unless it has a credential's own shape.
pub fn find(text: &str, kept: &BTreeSet<String>) -> Vec<Range<usize>> {
    // Most strings of a report are single words, such as `executed` or `client.log`, in which no pattern can match.
    let is_short_word = text.len() < SHORTEST_BARE_SECRET
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    if is_short_word || text.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return vec![];
    }
    let mut spans: Vec<_> = named(text, kept).chain(cards(text, kept)).collect();
    spans.retain(|span| !kept.contains(&text[span.clone()]));
    if SHAPED.is_match(text) {
        let secrets = SHAPED.captures_iter(text).filter_map(|groups| groups.iter().flatten().last());
        spans.extend(secrets.filter(|secret| !is_prose(secret.as_str())).map(|secret| secret.range()));
    }
    spans.retain(|span| !is_placeholder(&text[span.clone()]));
    spans
}

/// `Bearer abc` without `Bearer`.
pub fn without_scheme(value: &str) -> &str {
    let starts = |scheme: &&&str| value.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme));
    SCHEMES.iter().find(starts).map_or(value, |scheme| value[scheme.len()..].trim_start())
}

/// "Bearer authentication", "Basic Authentication"
fn is_prose(word: &str) -> bool {
    ["authentication", "authorization", "credentials", "scheme", "tokens"].contains(&word.to_lowercase().as_str())
}

fn is_placeholder(value: &str) -> bool {
    let value = without_scheme(value);
    value.is_empty() || value == MASK || REMARKS.contains(&value.to_lowercase().as_str())
}

fn named<'a>(text: &'a str, kept: &'a BTreeSet<String>) -> impl Iterator<Item = Range<usize>> + 'a {
    let mut done = 0;
    NAMED.find_iter(text).filter_map(move |found| {
        let lead = found.as_str().trim_start_matches(['-', '<']);
        let name = lead.split(['\\', '"', '\'', '%', ']', ':', '=', '>']).next()?.trim_end_matches(" provided").trim();
        let is_query_key = name == "key" && text[..found.start()].ends_with(['?', '&']);
        if found.end() <= done || !(is_secret_name(name) || is_query_key) || kept.contains(name) {
            return None;
        }
        let start = found.end() - if lead.ends_with("b'") { 1 } else { 0 };
        let is_header =
            lead.contains(':') && ["authorization", "cookie"].iter().any(|h| name.to_lowercase().ends_with(h));
        let span = value(&text[start..], is_header);
        done = start + span.end;
        Some(start + span.start..done)
    })
}

/// The value at the start of `rest`. A header's value may hold spaces.
fn value(rest: &str, is_header: bool) -> Range<usize> {
    let opened = rest.trim_start_matches('[').trim_start();
    let opened = opened.strip_prefix('b').filter(|bytes| bytes.starts_with(['"', '\''])).unwrap_or(opened);
    let unescaped = opened.trim_start_matches('\\');
    if let Some(quote) = unescaped.chars().next().filter(|c| matches!(c, '"' | '\'')) {
        let (start, depth) = (rest.len() - unescaped.len() + 1, opened.len() - unescaped.len());
        return start..start + quoted_length(&rest[start..], quote, depth);
    }
    if let Some(close) = [('{', '}'), ('[', ']'), ('(', ')')].iter().find(|pair| rest.starts_with(pair.0)) {
        return 0..rest.find(close.1).map_or(rest.len(), |end| end + 1);
    }
    let bare = without_scheme(rest);
    let start = rest.len() - bare.len();
    let to_line_end = is_header && start == 0;
    let ends = |c: char| matches!(c, '"' | '\'' | '\n' | '<') || (!to_line_end && (c.is_whitespace() || c == '&'));
    let word = &bare[..bare.find(ends).unwrap_or(bare.len())];
    start..start + word.trim_end_matches([',', ';', ')', '}', ']', '\\']).len()
}

/// `depth` is the number of backslashes before the opening quote, as in JSON within JSON.
fn quoted_length(text: &str, quote: char, depth: usize) -> usize {
    let closes = |&at: &usize| {
        let backslashes = at - text[..at].trim_end_matches('\\').len();
        backslashes % (2 * depth + 2) == depth
    };
    text.match_indices(quote).map(|(at, _)| at).find(closes).map_or(text.len(), |at| at - depth)
}

fn cards<'a>(text: &'a str, kept: &'a BTreeSet<String>) -> impl Iterator<Item = Range<usize>> + 'a {
    CARD.find_iter(text).filter(|found| passes_luhn(found.as_str())).map(|found| found.range()).filter(|span| {
        let is_joint = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
        let start = text[..span.start].trim_end_matches(is_joint).len();
        let end = text.len() - text[span.end..].trim_start_matches(is_joint).len();
        !kept.contains(&text[start..end])
    })
}

fn passes_luhn(number: &str) -> bool {
    let digits = number.chars().rev().filter_map(|c| c.to_digit(10));
    let sum: u32 = digits.zip([1, 2].iter().cycle()).map(|(digit, by)| digit * by / 10 + digit * by % 10).sum();
    sum.is_multiple_of(10)
}
