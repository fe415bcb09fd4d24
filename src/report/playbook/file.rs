//! The playbook file format. `docs/playbooks.md` describes it.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Value;

use super::placeholders::{self, Placeholders, all};
use crate::base::text::is_identifier;
use crate::config::file::{closest, reworded};
use crate::model::codes::{Assumption, Class, Effect, FindingCode, Step};
use crate::report::mask;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    #[serde(rename = "format")]
    _format: FormatVersion,
    /// Without one, the steps are for any class.
    pub class: Option<Class>,
    #[serde(default)]
    pub steps: BTreeMap<Step, StepWords>,
    #[serde(default)]
    pub fixes: BTreeMap<FindingCode, String>,
    #[serde(default)]
    explain: BTreeMap<Code, String>,
}

impl File {
    pub fn explanation(&self, code: &str) -> Option<&str> {
        self.explain.get(&Code(code.into())).map(|text| text.trim())
    }
}

#[derive(Deserialize)]
#[serde(try_from = "i64")]
struct FormatVersion;

impl TryFrom<i64> for FormatVersion {
    type Error = String;

    fn try_from(number: i64) -> Result<Self, String> {
        (number == 1).then_some(Self).ok_or(format!("this triage reads format 1, not {number}; upgrade it"))
    }
}

/// Every code that can be explained, under the name of its kind.
pub fn codes() -> [(&'static str, Vec<&'static str>); 5] {
    [
        ("class", all::<Class>().collect()),
        ("step", all::<Step>().collect()),
        ("finding", all::<FindingCode>().collect()),
        ("assumption", all::<Assumption>().collect()),
        ("effect", all::<Effect>().filter(|code| *code != "none").collect()),
    ]
}

#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(try_from = "String")]
struct Code(String);

impl TryFrom<String> for Code {
    type Error = String;

    fn try_from(code: String) -> Result<Self, String> {
        known("code", &code, codes().into_iter().flat_map(|(_, codes)| codes))?;
        Ok(Self(code))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StepWords {
    pub instructions: Option<Vec<Sentence>>,
    pub do_not: Option<Vec<Sentence>>,
}

/// A sentence with `{placeholders}`, and the conditions under which it is said.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub struct Sentence {
    pieces: Vec<SentencePart>,
    when: Vec<String>,
    unless: Vec<String>,
}

enum SentencePart {
    Text(String),
    Placeholder(String),
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a sentence in quotes, or a table with `say`")]
struct WrittenSentence {
    say: String,
    #[serde(default)]
    when: Vec<String>,
    #[serde(default)]
    unless: Vec<String>,
}

impl TryFrom<Value> for Sentence {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let WrittenSentence { say, when, unless } = match value {
            Value::String(say) => WrittenSentence { say, ..WrittenSentence::default() },
            table => table.try_into().map_err(|error: toml::de::Error| reworded(error.message()))?,
        };
        when.iter().chain(&unless).try_for_each(|name| known("condition", name, placeholders::conditions()))?;
        Ok(Self { pieces: pieces(&mask::printable(say.trim()))?, when, unless })
    }
}

impl Sentence {
    /// Nothing, if a condition fails or the incident has no value for a placeholder.
    pub fn fill(&self, placeholders: &Placeholders) -> Option<String> {
        if !self.when.iter().all(|name| placeholders.holds(name))
            || self.unless.iter().any(|name| placeholders.holds(name))
        {
            return None;
        }
        let filled = self.pieces.iter().map(|piece| match piece {
            SentencePart::Text(text) => Some(text.as_str()),
            SentencePart::Placeholder(name) => placeholders.value(name),
        });
        filled.collect()
    }
}

/// Braces around anything but a word are plain text, so a sentence may quote JSON.
fn pieces(mut text: &str) -> Result<Vec<SentencePart>, String> {
    let mut pieces = Vec::new();
    while let Some((before, after)) = text.split_once('{') {
        match after.split_once('}').filter(|(name, _)| is_identifier(name) && !before.ends_with('$')) {
            Some((name, rest)) => {
                known("placeholder", name, placeholders::PLACEHOLDERS.iter().map(|(name, _)| *name))?;
                pieces.extend([SentencePart::Text(before.into()), SentencePart::Placeholder(name.into())]);
                text = rest;
            }
            None => {
                pieces.push(SentencePart::Text(format!("{before}{{")));
                text = after;
            }
        }
    }
    pieces.push(SentencePart::Text(text.into()));
    Ok(pieces)
}

fn known(kind: &str, name: &str, names: impl Iterator<Item = &'static str>) -> Result<(), String> {
    let names: Vec<_> = names.collect();
    if names.contains(&name) {
        return Ok(());
    }
    Err(match closest(name, names.iter().copied()) {
        Some(meant) => format!("no {kind} is named `{name}`; did you mean `{meant}`?"),
        None => format!("no {kind} is named `{name}`; use one of {}", names.join(", ")),
    })
}
