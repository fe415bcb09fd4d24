//! A lookup's `command`, and the words that it is given.

use serde::Deserialize;

use super::template::{Segment, Template};

/// A program and its arguments. No shell reads them.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct CommandLine {
    pub program: String,
    pub arguments: Vec<Word>,
}

impl TryFrom<toml::Value> for CommandLine {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let form = "write the command as a list of words in quotes, as in [\"sqlite3\", \"-json\", \"ledger.db\", \"select ...\"]";
        let mut words = value.try_into::<Vec<String>>().map_err(|_| form)?.into_iter().map(Word::try_from);
        let Word(program) = words.next().ok_or(form)??;
        if !matches!(program.parts.as_slice(), [Segment::Text(_)]) {
            return Err("a placeholder cannot name the program; write its name or its path".into());
        }
        Ok(Self { program: program.written, arguments: words.collect::<Result<_, _>>()? })
    }
}

/// One placeholder and nothing else, or text that is passed on as written, braces and all.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Word(pub Template);

impl TryFrom<String> for Word {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        if let Some(whole) = Template::try_from(written.clone()).ok().filter(|template| template.parts.len() == 1) {
            return Ok(Self(whole));
        }
        let is_placeholder = |start: &&str| written.match_indices(*start).any(|(at, _)| !written[..at].ends_with('$'));
        if ["{our_ref}", "{key}", "{args."].iter().any(is_placeholder) {
            return Err("a value from the logs must be a whole argument or variable, never part of a longer text; \
                        pass it alone, or list every record with no placeholder"
                .into());
        }
        Ok(Self(Template { parts: vec![Segment::Text(written.clone())], written }))
    }
}
