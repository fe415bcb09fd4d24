//! What a word looks like: a name, a compound name or an id.

use super::quantity;
use crate::base::text::each_word;

pub fn is_name(word: &str) -> bool {
    word.starts_with(|letter: char| letter.is_ascii_alphabetic())
        && has_only_name_characters(word)
        && !looks_like_id(word)
}

fn has_only_name_characters(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'))
}

/// `snake_case`, `kebab-case` or `camelCase`, and not a constant.
pub fn is_compound(name: &str) -> bool {
    let is_one_word = name.bytes().all(|byte| byte.is_ascii_lowercase());
    !is_one_word
        && is_name(name)
        && name.contains(char::is_lowercase)
        && each_word(name).filter(|word| word != "#").nth(1).is_some()
}

/// `PO-44812`, `ord_8fK2x`, a UUID.
pub fn looks_like_id(word: &str) -> bool {
    let digits = word.bytes().filter(u8::is_ascii_digit).count();
    if digits == 0 || !has_only_name_characters(word) || !word.contains(char::is_alphabetic) {
        return false;
    }
    let ends_in_number = || word.rsplit_once(['-', '_']).is_some_and(|(_, last)| last.parse::<u64>().is_ok());
    let is_code = || word.contains('-') && !word.contains(char::is_lowercase);
    let is_quantity = || quantity::span(word).is_some() || word.ends_with("-byte");
    (digits >= 3 || ends_in_number() || is_code() || has_random_tail(word)) && !is_quantity()
}

/// The runs of text that could each be an id, a reference or a key.
pub fn tokens(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && !matches!(letter, '-' | '_'))
}

/// The tokens that could each be a record's id.
pub fn ids_in(text: &str) -> impl Iterator<Item = &str> {
    tokens(text).filter(|it| looks_like_id(it) || (it.len() > 4 && it.bytes().any(|byte| byte.is_ascii_digit())))
}

/// Letters and digits take turns in it, as in no id that a person reads out.
pub fn is_generated(word: &str) -> bool {
    let turns = word.as_bytes().windows(2).filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit());
    word.len() >= 6 && !word.contains('_') && has_only_name_characters(word) && turns.count() >= 3
}

/// As a request's id is, and a receipt seldom.
pub fn is_random_hex(word: &str) -> bool {
    let is_hex = word.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    word.len() >= 8 && is_hex && word.contains(char::is_lowercase) && word.contains(char::is_numeric)
}

pub fn is_a_models_call_id(word: &str) -> bool {
    word.starts_with("toolu_") || (word.starts_with("call_") && (word.len() > 16 || is_random(&word[5..])))
}

/// Two capitals for the kind of record and 32 hex digits, as Twilio's ids are and a session's is not.
pub fn is_a_typed_sid(word: &str) -> bool {
    word.split_at_checked(2).is_some_and(|(kind, rest)| {
        kind.bytes().all(|byte| byte.is_ascii_uppercase()) && rest.len() == 32 && is_random_hex(rest)
    })
}

fn is_random(tail: &str) -> bool {
    tail.contains(char::is_uppercase) && tail.contains(char::is_numeric) && !tail.contains('_')
}

fn has_random_tail(word: &str) -> bool {
    word.split_once('_').is_some_and(|(_, tail)| tail.len() >= 6 && tail.contains(char::is_uppercase))
}
