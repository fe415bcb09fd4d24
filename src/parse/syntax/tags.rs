//! Labels that a line carries without naming them: `#31`, `[job 4d1]`, `step 8`.

use crate::base::time::Stamp;
use crate::parse::syntax::names::is_random_hex;
use crate::parse::syntax::severity::Severity;
use crate::parse::syntax::token::trimmed;
use crate::parse::vocabulary::{NamePart, Sense, Vocabulary};

/// Tags stand at the head of a line.
const HEAD_WORDS: usize = 12;

pub fn in_prefix(text: &str, vocabulary: &Vocabulary) -> Vec<String> {
    let head = text.split(['\n', '"', '\'']).next().unwrap_or_default();
    let tokens: Vec<&str> =
        head.split_whitespace().flat_map(|token| token.split_inclusive(']')).take(HEAD_WORDS).collect();
    let tag = |(at, token): (usize, &&str)| {
        let word = trimmed(token).trim_matches(['<', '>']);
        let label = at.checked_sub(1).map(|at| trimmed(tokens[at]).to_ascii_lowercase());
        let is_enclosed = token.trim_end_matches(':').ends_with([']', ')', '>'])
            && token.starts_with(['[', '(', '<'])
            && word.contains(char::is_alphabetic);
        let ends_a_column =
            |next: &&str| *next == "|" || (!next.contains(char::is_lowercase) && Severity::named(next).is_some());
        let is_a_column = at > 0
            && is_random_hex(word)
            && tokens.get(at + 1).is_some_and(ends_a_column)
            && (tokens[at - 1] == "|" || tokens[at + 1] != "|");
        // "Leave request LR-81 created" names a record.
        let was_made = |label: &str| {
            let beside = tokens[at.saturating_sub(3)..tokens.len().min(at + 2)].iter();
            label == "request"
                && word.contains(char::is_uppercase)
                && beside.map(|it| vocabulary.senses(it)).any(|it| it.has(Sense::Created))
        };
        let is_labelled = word.starts_with('#')
            || label.is_some_and(|label| vocabulary.is(&label, NamePart::Tag) && !was_made(&label));
        let is_value = word.contains(|letter: char| letter.is_ascii_digit())
            && !word.contains(['=', '/'])
            && crate::parse::syntax::quantity::span(word).is_none();
        (is_value && (is_enclosed || is_labelled || is_a_column) && Stamp::find(word).is_none())
            .then(|| word.trim_start_matches('#').to_owned())
    };
    tokens.iter().enumerate().filter_map(tag).collect()
}
