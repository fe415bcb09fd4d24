//! Text or a report goes in, and comes out safe to show: credentials are masked, and control characters are
//! spelled out. Keys, references and receipts stay, because the reader needs them to settle the incident.

mod named;
mod prose;
mod shaped;
mod tables;
mod value;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use anyhow::Result;
use percent_encoding::percent_decode_str;

use super::strings::{self, Edit, Holder};
use crate::base::memo::Memo;
use crate::model::event::Event;
use crate::model::report::{ActionReport, Report};
use value::{Exempt, hides_nothing, mixes_letters_and_digits, without_scheme};

pub use crate::base::secrets::is_secret_name;
pub use value::{MASK, pattern};

/// A shorter value would also match innocent text.
const SHORTEST_KNOWN: usize = 6;

/// Compiles the patterns on another core while the logs are read. That takes longer than judging a paste.
pub fn prepare() {
    _ = std::thread::Builder::new()
        .spawn(|| secrets_in(r#"GET https://a.example/?token=b {"key":"c"} 4111111111111111"#));
}

/// Masks every string of the report, whichever field holds it.
pub fn report(report: &mut Report) -> Result<()> {
    let mut secrets = std::mem::take(&mut report.secrets);
    let mut kept: Exempt = report.tools.iter().map(|tool| tool.name.clone()).collect();
    for action in &report.actions {
        kept.extend(action.keys.iter().chain(&action.receipts).chain(&action.our_ref).chain([&action.tool]).cloned());
    }
    report.actions.iter_mut().for_each(|action| secrets.extend(take_secrets(action, &kept)));
    strings::edit(report, &Masker::new(secrets, kept)?)
}

/// Masks the arguments that are secret, and returns them with what only the tool's name shows to be a secret.
fn take_secrets(action: &mut ActionReport, kept: &Exempt) -> Vec<String> {
    let tool_is_secret = is_secret_name(&action.tool);
    let arguments: Vec<_> = action.arguments.iter().map(|(name, value)| (&**name, &**value)).collect();
    let mut secrets: Vec<_> = named::in_arguments(&arguments, tool_is_secret).into_iter().map(String::from).collect();
    secrets.retain(|secret| !kept.contains(secret));
    action.arguments.values_mut().filter(|value| secrets.contains(value)).for_each(|value| *value = MASK.into());
    for text in action.timeline.iter().map(|entry| &entry.quote.text).filter(|_| tool_is_secret) {
        secrets.extend(named::in_text(text, kept, true).into_iter().flat_map(|span| telling_parts(&text[span])));
    }
    secrets
}

/// The credentials that an event's line holds, and that another line may repeat with nothing to show what they are.
pub fn secrets_of(event: &Event) -> Vec<String> {
    let (facts, text) = (&event.facts, &event.line.text);
    let tool_is_secret = facts.tool.as_deref().is_some_and(is_secret_name);
    let arguments: Vec<_> = facts.arguments.iter().map(|field| (&*field.name, &*field.value)).collect();
    let mut secrets = known_in(text, &facts.tool.iter().cloned().collect(), tool_is_secret);
    secrets.extend(named::in_arguments(&arguments, tool_is_secret).into_iter().map(String::from));
    secrets
}

/// As [`secrets_of`], for a line that gave no event.
pub fn secrets_in(text: &str) -> Vec<String> {
    known_in(text, &Exempt::new(), false)
}

fn known_in(text: &str, kept: &Exempt, tool_is_secret: bool) -> Vec<String> {
    find(text, kept, tool_is_secret).into_iter().flat_map(|span| telling_parts(&text[span])).collect()
}

/// A secret and the pieces of it, such as a cookie's values, that no plain word could be taken for.
fn telling_parts(secret: &str) -> Vec<String> {
    let pieces = secret.split(|letter: char| letter.is_whitespace() || "\"'\\=:;,&{}[]()".contains(letter));
    let pieces = pieces.filter(|piece| piece.len() >= 8 && mixes_letters_and_digits(piece));
    let whole = Some(without_scheme(secret)).filter(|it| it.len() >= 12 || it.contains(|c: char| c.is_ascii_digit()));
    pieces.chain(whole).map(String::from).collect()
}

/// Masks text that belongs to no report, such as an error message.
pub fn text(text: &str) -> String {
    Masker::new(secrets_in(text), Exempt::new()).map_or(MASK.into(), |masker| masker.text(text).into_owned())
}

/// As `text`, for a lookup's URL or header: a value with a `{placeholder}` or a `${VARIABLE}` stays.
pub fn template(text: &str) -> String {
    let mut spans = find(text, &Exempt::new(), false);
    spans.retain(|span| !text[span.clone()].contains(['{', '}']));
    without(text, spans).into_owned()
}

/// Spells out whatever could move the cursor, reorder the text or hide in it. Line breaks stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_deceptive) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        match character {
            '\t' => shown.push(' '),
            _ if is_deceptive(character) => shown.extend(character.escape_unicode()),
            _ => shown.push(character),
        }
    }
    shown.into()
}

/// Whether masking has changed this value, so that it no longer is what the supplier saw.
pub fn is_altered(value: &str) -> bool {
    value.contains(MASK) || value.contains("[redacted]") || value.contains("\\u{")
}

fn is_deceptive(character: char) -> bool {
    (character.is_control() && character != '\n')
        || matches!(character, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(character, '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{fff9}'..='\u{fffb}')
        || matches!(character, '\u{e0000}'..='\u{e007f}')
}

/// Masks what a text shows to be a credential, and the credentials that are known from elsewhere.
pub struct Masker {
    kept: Exempt,
    /// Finds the start of a known credential, since a log or the reader may have cut off its end.
    starts: AhoCorasick,
    /// Every spelling of them, for each of `starts`.
    known: Vec<Vec<String>>,
    is_unchanged: Memo<bool>,
}

impl Masker {
    /// Knows the events' credentials, beside `secrets`.
    pub fn of_events(events: &[Event], mut secrets: Vec<String>) -> Result<Self> {
        secrets.extend(events.iter().flat_map(secrets_of));
        let handles = events.iter().map(|event| &event.facts).flat_map(|facts| {
            let receipt = facts.receipts.first().filter(|it| !is_secret_name(&it.name)).map(|it| &*it.value);
            [facts.tool.as_deref(), facts.reference(), facts.key.value(), receipt]
        });
        Self::new(secrets, handles.flatten().map(String::from).collect())
    }

    fn new(mut secrets: Vec<String>, kept: Exempt) -> Result<Self> {
        secrets.sort_unstable();
        secrets.dedup();
        secrets.retain(|secret| !kept.contains(secret) && !hides_nothing(secret));
        let mut known = BTreeMap::<Vec<u8>, Vec<String>>::new();
        for spelling in secrets.iter().flat_map(|secret| spellings(without_scheme(secret))) {
            if let Some(start) = spelling.as_bytes().get(..SHORTEST_KNOWN) {
                known.entry(start.into()).or_default().push(spelling);
            }
        }
        known.values_mut().for_each(|spellings| spellings.sort_unstable());
        Ok(Self {
            kept,
            starts: AhoCorasick::new(known.keys())?,
            known: known.into_values().collect(),
            is_unchanged: Memo::default(),
        })
    }

    pub fn text<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let mut spans = find(text, &self.kept, false);
        let known = self.starts.find_overlapping_iter(text).filter_map(|found| {
            let length = longest_match(&text[found.start()..], &self.known[found.pattern().as_usize()])?;
            Some(found.start()..found.start() + length)
        });
        spans.extend(known.filter(|span| !is_kept(text, span, &self.kept)));
        without(text, spans)
    }
}

impl Edit for Masker {
    fn edit<'t>(&self, holder: Holder<'_>, text: &'t str) -> Cow<'t, str> {
        // A report of many actions repeats its own sentences.
        let is_unchanged = !matches!(holder, Holder::Quote)
            && self.is_unchanged.answer(text, || matches!(self.text(text), Cow::Borrowed(_)));
        if is_unchanged { text.into() } else { self.text(text) }
    }
}

/// How much of the start of `text` is one of the sorted `secrets`, whole or up to a cut.
fn longest_match(text: &str, secrets: &[String]) -> Option<usize> {
    let at = secrets.partition_point(|secret| secret.as_str() <= text);
    let lengths = secrets[at.saturating_sub(4)..secrets.len().min(at + 4)].iter().filter_map(|secret| {
        let shared: usize =
            text.chars().zip(secret.chars()).take_while(|(a, b)| a == b).map(|it| it.0.len_utf8()).sum();
        let is_cut = text[shared..].starts_with("...") || text[shared..].starts_with(['…', '*']);
        let is_most = shared >= 12 && !text[shared..].starts_with(char::is_alphanumeric);
        (shared == secret.len() || is_cut || is_most).then_some(shared)
    });
    lengths.max()
}

/// As it stands, and with the escapes of JSON or of a URL put in or taken out.
fn spellings(secret: &str) -> Vec<String> {
    let json = serde_json::Value::from(secret).to_string();
    let escape = |byte: u8| match byte {
        _ if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    let mut all = vec![secret.to_owned(), json[1..json.len() - 1].to_owned(), secret.bytes().map(escape).collect()];
    all.push(percent_decode_str(secret).decode_utf8_lossy().into_owned());
    all.extend(serde_json::from_str(&format!("\"{secret}\"")).ok());
    all.sort_unstable();
    all.dedup();
    all
}

/// The spans to mask, which may overlap. A value in `kept` stays, unless it can be nothing but a credential.
fn find(text: &str, kept: &Exempt, tool_is_secret: bool) -> Vec<Range<usize>> {
    // Most strings of a report are short words, such as `client.log`, in which no pattern can match.
    if text.len() < 13 && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte)) {
        return vec![];
    }
    // Within JSON, a line break's `n` runs into the next word. The spaces keep every place as it is.
    let unescaped = text.contains('\\').then(|| text.replace("\\n", " \n").replace("\\t", "  ").replace("\\r", "  "));
    let spellings = [text].into_iter().chain(unescaped.as_deref().filter(|unescaped| *unescaped != text));
    spellings.flat_map(|text| find_as_written(text, kept, tool_is_secret)).collect()
}

fn find_as_written(text: &str, kept: &Exempt, tool_is_secret: bool) -> Vec<Range<usize>> {
    let mut spans = [
        named::in_text(text, kept, tool_is_secret),
        named::in_elements(text, kept),
        named::in_forms(text),
        tables::in_text(text),
        prose::in_text(text, kept),
        shaped::likely(text),
    ]
    .concat();
    spans.retain(|span| !is_kept(text, span, kept));
    spans.extend(shaped::certain(text));
    spans.retain(|span| !hides_nothing(&text[span.clone()]));
    spans
}

/// Whether the span is a kept value, or part of one.
fn is_kept(text: &str, span: &Range<usize>, kept: &Exempt) -> bool {
    let is_joint = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    let start = text[..span.start].trim_end_matches(is_joint).len();
    let end = text.len() - text[span.end..].trim_start_matches(is_joint).len();
    kept.contains(&text[span.clone()]) || kept.contains(&text[start..end])
}

fn without(text: &str, mut secrets: Vec<Range<usize>>) -> Cow<'_, str> {
    if secrets.is_empty() {
        return printable(text);
    }
    secrets.sort_by_key(|span| span.start);
    let (mut masked, mut done) = (String::new(), 0);
    for span in secrets {
        if span.start >= done {
            masked.extend([&text[done..span.start], MASK]);
        }
        done = done.max(span.end);
    }
    printable(&(masked + &text[done..])).into_owned().into()
}
