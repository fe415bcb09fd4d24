//! Text goes in; the credentials that a sentence speaks of come out: "the password is hunter2".

use std::ops::Range;

use super::value::{Exempt, is_random, may_be_a_key, mixes_letters_and_digits, place};
use crate::base::secrets::is_secret_name;
use crate::base::text::is_one_of;

/// How many words may lie between a secret's word and its value.
const REACH: usize = 4;
/// Between the two, these make even a plain word the value.
const LINKS: &[&str] = &["is", "was", "to", "ist", "lautet", "est", "es", "é", "è", "-", "→"];
/// With the word before them, these may make a secret's name: `API key`, `mot de passe`.
const ENDINGS: &[&str] = &["key", "code", "phrase", "passe"];

pub fn in_text(text: &str, kept: &Exempt) -> Vec<Range<usize>> {
    // A field of JSON is a sentence of its own.
    let sentences = text
        .split(['\n', '{', '}'])
        .flat_map(|part| part.split("\","))
        .filter(|part| part.contains(' ') || !part.is_ascii());
    sentences.flat_map(|sentence| in_sentence(sentence, kept)).map(|word| place(text, word)).collect()
}

fn in_sentence<'a>(sentence: &'a str, kept: &Exempt) -> Vec<&'a str> {
    let written = words(sentence.rsplit("\":").next().unwrap_or_default());
    let bare = |at: usize| written[at].trim_matches(|letter| "\"'`\\()[]<>,.;:".contains(letter));
    let mut values = Vec::new();
    for at in 0..written.len() {
        let word = bare(at);
        let is_name = word.chars().all(|c| c.is_alphabetic() || "_-".contains(c)) && !kept.contains(word);
        let phrase = || (at.saturating_sub(2)..=at).map(bare).collect::<Vec<_>>().join(" ");
        let is_secret = is_name && (is_secret_name(word) || (is_one_of(word, ENDINGS) && is_secret_name(&phrase())));
        // On its own, a key may be an idempotency key.
        let is_key = is_one_of(word, &["key", "schlüssel", "clé", "clave", "chave"]) && !phrase().contains("dempot");
        if !is_secret && !is_key {
            continue;
        }
        let is_candidate =
            |&near: &usize| !bare(near).contains("://") && !bare(near).trim_end_matches('=').contains('=');
        let near = (at.saturating_sub(REACH + 1)..written.len().min(at + REACH + 2)).filter(is_candidate);
        values.extend(near.clone().map(bare).filter(|word| is_random(word) || (is_secret && is_a_bare_key(word))));
        let is_value = |&next: &usize| {
            let value = bare(next);
            let follows = next == at + 1 || (next == at + 2 && is_one_of(bare(at + 1), LINKS));
            let is_linked = is_one_of(bare(next - 1), LINKS);
            let is_quoted = written[next].trim_start_matches('\\').starts_with(['"', '\'', '`']);
            // A card's code has three digits, as a status has.
            let is_number = |name| {
                value.len() >= 4 - usize::from(is_one_of(name, &["code", "cvv", "cvc"]))
                    && value.bytes().all(|byte| byte.is_ascii_digit())
            };
            let is_spoken = follows && is_linked && word.to_lowercase().contains("pass");
            let is_time = value.starts_with(|first: char| first.is_ascii_digit())
                && (value.contains(':') || value.ends_with("ms"));
            is_spoken
                || ((follows || is_linked)
                    && !is_time
                    && (mixes_letters_and_digits(value) || is_quoted || is_number(word)))
        };
        values.extend(near.filter(|&next| next > at && is_secret).find(is_value).map(bare));
    }
    values
}

/// With a prefix, as in "authorization for pi_3Mtw…", it is as likely a record's id.
fn is_a_bare_key(word: &str) -> bool {
    !word.contains(['_', '-']) && may_be_a_key(word)
}

/// Chinese and Japanese have no spaces, so a word also ends where they meet other letters.
fn words(sentence: &str) -> Vec<&str> {
    let is_wide = |letter: char| letter >= '\u{2e80}';
    let mut words = Vec::new();
    for mut rest in sentence.split_whitespace() {
        while let Some(first) = rest.chars().next() {
            let (word, later) = rest.split_at(rest.find(|it| is_wide(it) != is_wide(first)).unwrap_or(rest.len()));
            words.push(word);
            rest = later;
        }
    }
    words
}
