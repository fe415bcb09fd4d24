//! Makes text safe to show: credentials are masked, and control characters are spelled out.
//! Keys, references and receipts stay, because the reader needs them to settle the incident.

mod secrets;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::base::threads;
use crate::model::report::{ActionReport, Report};

pub use crate::base::secrets::is_secret_name;

pub const MASK: &str = "[masked]";

/// Masks every string of the report, whichever field holds it.
pub fn report(report: &mut Report) -> Result<()> {
    let mut actions = std::mem::take(&mut report.actions);
    let mut overall = Masker::default();
    let mask = |action: &mut ActionReport| {
        let mut masker = Masker::default();
        masker.action(action).map(|()| masker.kept)
    };
    for kept in threads::map(&mut actions, threads::threads()?, mask) {
        overall.kept.extend(kept?);
    }
    overall.all_strings(report)?;
    report.actions = actions;
    Ok(())
}

/// Masks text that belongs to no report, such as an error message.
pub fn text(text: &str) -> String {
    Masker::default().text(text)
}

/// As `text`, for a lookup's URL or header: a value with a `{placeholder}` or a `${VARIABLE}` stays.
pub fn template(text: &str) -> String {
    let mut spans = secrets::find(text, &BTreeSet::new());
    spans.retain(|span| !text[span.clone()].contains(['{', '}']));
    without(text, spans)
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

#[derive(Default)]
struct Masker {
    /// Keys, references, receipts and tool names.
    kept: BTreeSet<String>,
    /// Credentials that one string named, and another may repeat without the name.
    learned: BTreeSet<String>,
}

impl Masker {
    /// So many make no real action, and each one costs a search of every string.
    const MOST_LEARNED: usize = 64;

    fn action(&mut self, action: &mut ActionReport) -> Result<()> {
        let identifiers = action.keys.iter().chain(&action.receipts).chain(&action.our_ref).chain([&action.tool]);
        self.kept.extend(identifiers.cloned());
        for (name, value) in &mut action.arguments {
            if name.split('.').any(is_secret_name) && !self.kept.contains(value) {
                self.learn(&std::mem::replace(value, MASK.into()));
            }
        }
        // Serialising skips the moments.
        let moments: Vec<_> = action.timeline.iter().map(|entry| entry.moment).collect();
        if self.all_strings(action)? {
            action.timeline.iter_mut().zip(moments).for_each(|(entry, moment)| entry.moment = moment);
        }
        Ok(())
    }

    /// Goes through JSON, so that a field added to the report later cannot be forgotten. True if anything changed.
    fn all_strings<T: Serialize + DeserializeOwned>(&mut self, item: &mut T) -> Result<bool> {
        let mut tree = serde_json::to_value(&*item)?;
        let mut changed = !self.learned.is_empty();
        visit(&mut tree, &mut |text| {
            let found = secrets::find(text, &self.kept);
            changed |= !found.is_empty() || text.contains(is_deceptive);
            found.into_iter().for_each(|span| self.learn(&text[span]));
        });
        if changed {
            visit(&mut tree, &mut |text| *text = self.text(text));
            *item = serde_json::from_value(tree)?;
        }
        Ok(changed)
    }

    /// A short value or a plain word would also match innocent text.
    fn learn(&mut self, secret: &str) {
        let secret = secrets::without_scheme(secret);
        let distinctive = secret.len() >= 12 || (secret.len() >= 6 && secret.contains(|c: char| c.is_ascii_digit()));
        let in_identifier = || self.kept.iter().any(|kept| kept.contains(secret));
        if distinctive && self.learned.len() < Self::MOST_LEARNED && !in_identifier() {
            self.learned.insert(secret.into());
        }
    }

    fn text(&self, text: &str) -> String {
        let mut spans = secrets::find(text, &self.kept);
        for secret in &self.learned {
            spans.extend(text.match_indices(secret).map(|(start, _)| start..start + secret.len()));
        }
        without(text, spans)
    }
}

fn without(text: &str, mut secrets: Vec<Range<usize>>) -> String {
    secrets.sort_by_key(|span| span.start);
    let (mut masked, mut done) = (String::new(), 0);
    for span in secrets {
        if span.start >= done {
            masked.extend([&text[done..span.start], MASK]);
        }
        done = done.max(span.end);
    }
    printable(&(masked + &text[done..])).into_owned()
}

/// Visits every string, and those names of fields that came from a log and so may hold anything.
fn visit(value: &mut Value, edit: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => edit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| visit(item, edit)),
        Value::Object(fields) => {
            if let Some(Value::Object(arguments)) = fields.get_mut("arguments") {
                for (mut name, value) in std::mem::take(arguments) {
                    edit(&mut name);
                    arguments.insert(name, value);
                }
            }
            fields.values_mut().for_each(|field| visit(field, edit));
        }
        _ => {}
    }
}
