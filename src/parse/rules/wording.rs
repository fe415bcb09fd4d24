//! A line's text goes in; the words that are the program's own come out, without names, ids and quoted data.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::text::{each_word, words};
use crate::parse::syntax::names::looks_like_id;
use crate::parse::syntax::token;
use crate::parse::syntax::token::trimmed;
use crate::parse::vocabulary::{NamePart, Sense, Senses, Vocabulary};

/// A tally of no failures. After any other word the nought may be a call's number, as in "attempt 0 failed".
static NONE_FAILED: LazyLock<Regex> = LazyLock::new(|| {
    let failures = "(?:errors?|failed|failures?|skipped|timed out|timeouts?)";
    Regex::new(&format!(r"(?i-u)(?:[,.] | with |\()0 {failures}\b|(?:[,.] |\n[ *-]*){failures}: 0(?:$|[\s,;])"))
        .expect("a valid pattern")
});

/// The most words of an answer that its form keeps.
const FORM_WORDS: usize = 12;

/// Text in quotes. An apostrophe within a word opens none.
static QUOTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(^|[ (:=])("[^"]*"|'[^']*'|`[^`]*`|“[^”]*”)"#).expect("a valid pattern"));

/// How to read the words of one line.
#[derive(Clone, Copy)]
pub struct Wording<'a> {
    pub vocabulary: &'a Vocabulary,
    pub tool: Option<&'a str>,
    /// Arguments of the call, which the line may repeat.
    pub echoes: &'a [String],
}

impl Wording<'_> {
    /// The text without what repeats an argument.
    pub fn without_echoes<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.echoes.iter().fold(text.into(), |text, echo| match last_whole(&text, echo) {
            Some(at) => format!("{}#{}", &text[..at], &text[at + echo.len()..]).into(),
            None => text,
        })
    }

    /// The echoes that stand in quotes. An error that holds an argument's words unquoted may well mean them.
    pub fn quoted_echoes(&self, text: &str) -> Vec<String> {
        let is_quoted =
            |echo: &&String| ['"', '\'', '`'].iter().any(|quote| text.contains(&format!("{quote}{echo}{quote}")));
        self.echoes.iter().filter(is_quoted).cloned().collect()
    }

    /// The text without echoes, the tool's name, URLs and long ids, whose words are not about the outcome.
    pub fn speech(&self, text: &str) -> String {
        let is_long_id = |word: &str| {
            word.len() >= 16 && word.chars().filter(char::is_ascii_digit).count() >= 4 && looks_like_id(word)
        };
        let text = self.without_echoes(text);
        let text = if text.contains("0 ") || text.contains(": 0") {
            NONE_FAILED.replace_all(&text, "")
        } else {
            Cow::Borrowed(&*text)
        };
        let is_an_address = |word: &str| token::is_url(word) || token::is_host(word);
        let kept =
            text.split_whitespace().filter(|token| !is_an_address(trimmed(token)) && !is_long_id(trimmed(token)));
        let text = kept.collect::<Vec<_>>().join(" ");
        self.tool
            .filter(|tool| tool.len() > 2 && text.contains(tool))
            .map(|tool| text.replace(tool, " "))
            .unwrap_or(text)
    }

    pub fn senses(&self, text: &str) -> Senses {
        self.vocabulary.senses(&self.speech(text))
    }

    /// Whether the speech says that something succeeded, in a word that is not used of mere steps too.
    pub fn states_success(&self, speech: &str) -> bool {
        let words = words(speech);
        let is_sure = |at: usize| !self.vocabulary.is(&words[at], NamePart::Unsure);
        self.vocabulary.senses(speech).places(&Sense::SUCCESSES).any(is_sure)
            || words.iter().take(3).any(|word| self.is_done(word))
    }

    /// The past tense of a verb that changes a record: `updated`, `cancelled`.
    pub fn is_done(&self, word: &str) -> bool {
        let is_own_verb = |verb: &str| self.tool.is_some_and(|tool| each_word(tool).any(|word| word == verb));
        let is_plain = self.vocabulary.senses(word).is_empty();
        let is_verb = |verb: &str| self.vocabulary.is(verb, NamePart::ChangingVerb) && (is_plain || is_own_verb(verb));
        stems(word).any(|stem| is_verb(&stem))
    }

    /// The past tense of the verb that the tool's name starts with.
    pub fn is_its_verb_done(&self, word: &str) -> bool {
        self.tool.and_then(|tool| each_word(tool).next()).is_some_and(|verb| stems(word).any(|stem| stem == verb))
    }

    /// Whether every word is expected in a plain statement about a call or the record that it makes.
    pub fn is_plain(&self, speech: &str) -> bool {
        self.unexpected_words(speech).iter().all(|word| self.vocabulary.names_work(word) || self.is_done(word))
    }

    /// It is plain, and names no other work than the tool's. From `create_order`, "rollback succeeded" does.
    pub fn is_about_its_work(&self, speech: &str) -> bool {
        let is_own = |tool: &str, word: &str| match self.vocabulary.makes(tool, word) {
            None if self.vocabulary.is(word, NamePart::Bookkeeping) => false,
            None => {
                self.vocabulary.is_record(word) || self.vocabulary.is(word, NamePart::MakingVerb) || self.is_done(word)
            }
            Some(is_made) => is_made,
        };
        self.is_plain(speech)
            && self.tool.is_none_or(|tool| self.unexpected_words(speech).iter().all(|word| is_own(tool, word)))
    }

    pub fn unexpected_words(&self, speech: &str) -> Vec<String> {
        let is_expected = |sense| {
            Sense::ENDS.contains(&sense)
                || Sense::STARTS.contains(&sense)
                || matches!(sense, Sense::Call | Sense::Supplier | Sense::Neutral | Sense::Retrying | Sense::Retried)
        };
        self.vocabulary.other_words(&without_values(speech), is_expected)
    }

    /// Its opening words, with `#` for each value.
    pub fn form(&self, text: &str) -> String {
        let text = without_values(&self.without_echoes(text));
        let mut tokens: Vec<&str> = text.split_whitespace().collect();
        tokens.dedup_by(|one, other| *one == "#" && *other == "#");
        let end = if tokens.len() > FORM_WORDS { " ..." } else { "" };
        tokens[..tokens.len().min(FORM_WORDS)].join(" ") + end
    }
}

/// The verbs whose past tense the word may be: `booked`, `saved`, `shipped`, `copied`.
pub fn stems(word: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let stem = word.strip_suffix("ed").filter(|stem| stem.len() > 2 && stem.is_ascii());
    let plain = stem.into_iter().flat_map(|stem| [stem, &word[..=stem.len()], &stem[..stem.len() - 1]]);
    plain.map(Cow::from).chain(word.strip_suffix("ied").map(|stem| format!("{stem}y").into()))
}

pub fn without_quotes(text: &str) -> Cow<'_, str> {
    if text.contains(['"', '\'', '`', '“']) { QUOTED.replace_all(text, "$1#") } else { text.into() }
}

/// With `#` for each file's path, in which any word may stand: `reports/failed.csv`.
pub fn without_paths(text: &str) -> String {
    let is_a_path = |token: &str| {
        trimmed(token).rsplit_once('/').is_some_and(|(_, file)| file.contains('.') && !token::is_url(token))
    };
    Vec::from_iter(text.split(' ').map(|token| if is_a_path(token) && !token.contains("://") { "#" } else { token }))
        .join(" ")
}

/// With `#` for each quotation, number, id, address and path.
pub fn without_values(text: &str) -> String {
    let is_value = |token: &str| {
        let word = trimmed(token);
        word.contains(|letter: char| letter.is_ascii_digit() || "@/.=_".contains(letter)) && word != "tools/call"
    };
    let text = without_quotes(text);
    text.split_whitespace().map(|token| if is_value(token) { "#" } else { token }).collect::<Vec<_>>().join(" ")
}

/// Where `part` last stands in `text`, other than within a longer word.
fn last_whole(text: &str, part: &str) -> Option<usize> {
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let is_whole = |&at: &usize| !text[..at].ends_with(is_in_word) && !text[at + part.len()..].starts_with(is_in_word);
    text.rmatch_indices(part).map(|(at, _)| at).find(is_whole)
}
