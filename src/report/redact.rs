//! `--redact`: masks e-mail addresses and argument values. References, keys and receipts stay.
//!
//! A value is caught in three ways, since each misses some: by its argument's name, by standing inside
//! an object of arguments, and by its own spelling wherever that recurs.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use anyhow::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use regex::Regex;

use crate::model::report::{ActionReport, Report};

const REDACTED: &str = "[redacted]";
/// A shorter value, such as `2` or `EUR`, is masked only where its name shows what it is.
const SHORTEST_TELLING: usize = 4;
static RESERVED: AsciiSet = NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

static EMAIL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"[\w.%+-][\w.%+'-]*(?:@|%40|\\u0040)[\w-]+(?:\.[\w-]+)*\.\p{L}{2,}"));
/// The start of `name=value` or `"name": value`, in JSON, in JSON inside a string, in a dict or in a URL.
static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r#"([\w-]+)(?:\\*["'])?(?:=|: ?)"#));
static HOLDS_ARGUMENTS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^(?:tool_?)?(?:arguments|args|kwargs|input|inputs|parameters)$"));

/// It comes before the playbook's advice, which quotes the report.
pub fn report(report: &mut Report) -> Result<()> {
    let redactor = Redactor::new(report)?;
    let quotes = report.unread.iter_mut().map(|quote| &mut quote.text);
    for text in quotes.chain(report.notes.iter_mut().map(|note| &mut note.text)) {
        *text = redactor.text(text);
    }
    report.actions.iter_mut().for_each(|action| redactor.action(action));
    Ok(())
}

pub fn without_addresses(text: &str) -> String {
    EMAIL.replace_all(text, REDACTED).into_owned()
}

pub struct Redactor {
    names: HashSet<String>,
    values: AhoCorasick,
    kept: HashSet<String>,
}

impl Redactor {
    pub fn new(report: &Report) -> Result<Self> {
        let arguments = || report.actions.iter().flat_map(|action| &action.arguments);
        let names = arguments().map(|(name, _)| name).chain(report.tools.iter().flat_map(|tool| &tool.parameters));
        let handles = report.actions.iter().flat_map(|action| {
            action.our_ref.iter().chain(&action.keys).chain(&action.receipts).chain([&action.id, &action.tool])
        });
        let kept: HashSet<_> = handles.cloned().collect();
        let values = arguments().map(|(_, value)| value).filter(|value| is_telling(value) && !kept.contains(*value));
        Ok(Self {
            names: names.flat_map(|name| name.split('.')).filter(|part| !is_number(part)).map(folded).collect(),
            values: AhoCorasick::new(values.flat_map(|value| spellings(value)).collect::<HashSet<_>>())?,
            kept,
        })
    }

    pub fn text(&self, text: &str) -> String {
        let recurring = self.values.find_overlapping_iter(text).map(|found| found.range());
        let mut ranges: Vec<_> = EMAIL.find_iter(text).map(|found| found.range()).collect();
        ranges.extend(recurring.filter(|range| stands_alone(text, range)));
        ranges.extend(self.named_values(text));
        ranges.sort_by_key(|range| range.start);

        let (mut redacted, mut done) = (String::new(), 0);
        for range in ranges {
            if range.start >= done {
                redacted += &text[done..range.start];
                redacted += REDACTED;
            }
            done = done.max(range.end);
        }
        redacted + &text[done..]
    }

    fn action(&self, action: &mut ActionReport) {
        action.arguments = action.arguments.keys().map(|name| (without_addresses(name), REDACTED.into())).collect();
        let mut prose = vec![&mut action.headline];
        let mut handles: Vec<_> = action.keys.iter_mut().chain(&mut action.receipts).collect();
        prose.extend(&mut action.error);
        prose.extend(action.questions.iter_mut().filter_map(|question| question.because.as_mut()));
        prose.extend(action.notes.iter_mut().map(|note| &mut note.text));
        handles.extend(
            [
                &mut action.our_ref,
                &mut action.held_receipt,
                &mut action.keep,
                &mut action.reissue_key,
                &mut action.owner,
            ]
            .into_iter()
            .flatten(),
        );
        for attempt in &mut action.attempts {
            prose.extend(&mut attempt.request);
            handles.extend(attempt.key.iter_mut().chain(&mut attempt.receipt));
        }
        for lookup in &mut action.lookups {
            prose.push(&mut lookup.text);
            handles.extend(&mut lookup.receipts);
        }
        for finding in &mut action.findings {
            prose.push(&mut finding.text);
            if let Some(drift) = &mut finding.drift {
                let retyped = drift.retyped.iter_mut().map(|change| &mut change.path);
                handles.extend(drift.removed.iter_mut().chain(&mut drift.added).chain(retyped));
            }
        }
        for entry in &mut action.timeline {
            prose.extend([&mut entry.summary, &mut entry.quote.text]);
            handles.extend(&mut entry.receipt);
        }
        prose.into_iter().for_each(|text| *text = self.text(text));
        handles.into_iter().for_each(|handle| *handle = without_addresses(handle));
    }

    fn named_values(&self, text: &str) -> Vec<Range<usize>> {
        let (mut ranges, mut done) = (Vec::new(), 0);
        while let Some(found) = NAME.captures_at(text, done) {
            let (name, start) = (&found[1], found.get_match().end());
            done = start;
            let opens_object = text[start..].trim_start_matches(['\\', '"', '\'']).starts_with(['{', '[']);
            if self.names.contains(&folded(name)) || (opens_object && HOLDS_ARGUMENTS.is_match(name)) {
                let (values, end) = values_at(text, start);
                ranges.extend(values.into_iter().filter(|value| !self.is_kept(&text[value.clone()])));
                done = end;
            }
        }
        ranges
    }

    fn is_kept(&self, value: &str) -> bool {
        value.is_empty() || self.kept.contains(&*percent_decode_str(value).decode_utf8_lossy())
    }
}

/// The value that begins at `start`, or each value inside it if it is an object or a list; and where it ends.
fn values_at(text: &str, start: usize) -> (Vec<Range<usize>>, usize) {
    // An object may be logged as a string, with its own quotes escaped.
    let mut at = text.len() - text[start..].trim_start_matches(['\\', '"', '\'']).len();
    if !text[at..].starts_with(['{', '[']) {
        let (value, end) = scalar_at(text, start, " \n\t,;&)]}\"'\\");
        return (vec![value], end);
    }
    let (mut values, mut depth) = (Vec::new(), 0_usize);
    while let Some(letter) = text[at..].chars().next() {
        match letter {
            '{' | '[' => depth += 1,
            '}' | ']' if depth == 1 => return (values, at + 1),
            '}' | ']' => depth -= 1,
            ' ' | '\n' | '\t' | ',' | ':' | '=' => {}
            _ => {
                let (value, end) = scalar_at(text, at, " \n\t,:=[]{}");
                values.extend((!text[end..].starts_with([':', '='])).then_some(value));
                at = end;
                continue;
            }
        }
        at += 1;
    }
    (values, at)
}

/// A quoted string without its quotes, or a bare word up to one of `stops`; and where it ends.
fn scalar_at(text: &str, start: usize, stops: &str) -> (Range<usize>, usize) {
    let escapes = text[start..].bytes().take_while(|byte| *byte == b'\\').count();
    let Some(quote) = text[start + escapes..].chars().next().filter(|letter| matches!(letter, '"' | '\'')) else {
        let end = text[start..].find(|letter| stops.contains(letter)).map_or(text.len(), |length| start + length);
        return (start..end, end);
    };
    let inside = start + escapes + 1;
    // A quote within the string has more backslashes before it than the one that opened it.
    let closing = text[inside..].match_indices(quote).map(|(at, _)| inside + at).find(|at| {
        text[inside..*at].bytes().rev().take_while(|byte| *byte == b'\\').count() % (2 * escapes + 2) == escapes
    });
    closing.map_or((inside..text.len(), text.len()), |at| (inside..at - escapes, at + 1))
}

/// As it stands, in JSON, and in a URL.
fn spellings(value: &str) -> [String; 5] {
    let json = serde_json::Value::from(value).to_string();
    let json = &json[1..json.len() - 1];
    let ascii = json.encode_utf16().map(|unit| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    });
    let url = utf8_percent_encode(value, &RESERVED).to_string();
    [value.to_owned(), json.to_owned(), ascii.collect(), url.replace("%20", "+"), url]
}

/// Not a piece of a longer word, of a time, or of an id such as `PO-4481`.
fn stands_alone(text: &str, range: &Range<usize>) -> bool {
    let ends_a_word = |outward: &mut dyn Iterator<Item = char>| match outward.next() {
        Some('-' | '_' | '.') if is_number(&text[range.clone()]) => !outward.next().is_some_and(char::is_alphanumeric),
        Some(letter) => !letter.is_ascii_alphanumeric(),
        None => true,
    };
    ends_a_word(&mut text[..range.start].chars().rev()) && ends_a_word(&mut text[range.end..].chars())
}

fn is_telling(value: &str) -> bool {
    value.len() >= SHORTEST_TELLING && !["true", "false", "null", "none"].contains(&&*value.to_lowercase())
}

fn is_number(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// `customerName` and `customer_name` are one name.
fn folded(name: &str) -> String {
    name.replace(['_', '-'], "").to_lowercase()
}
