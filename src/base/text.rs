//! Names and words, freed from case and separators.

use std::borrow::Cow;
use std::fmt::Display;

/// The letters and digits of a name, in lower case: `ourRef`, `our_ref` and `Our Ref` are one name.
pub fn plain_name(name: &str) -> impl Iterator<Item = char> + '_ {
    name.chars().filter(|letter| letter.is_alphanumeric()).map(|letter| letter.to_ascii_lowercase())
}

/// [`plain_name`] in one piece.
pub fn plain(name: &str) -> String {
    let mut plain = String::with_capacity(name.len());
    plain_name(name).for_each(|letter| plain.push(letter));
    plain
}

/// What is left of a value that a log cut off, if it did.
pub fn cut_start(value: &str) -> Option<&str> {
    value.strip_suffix("...").or_else(|| value.strip_suffix('…')).map(|start| start.trim_end_matches('…'))
}

/// A logger has replaced all or part of it: `PO-***4`, `XXXX4012`, `[REDACTED]`.
pub fn is_masked(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let marks = ["*", "•", "\u{fffd}", "####", "redacted", "masked", "filtered", "scrubbed", "truncated"];
    // Four of a letter turn up by chance in the middle of random ids.
    let is_crossed_out = |letters: &str| letters.ends_with("xxxx") || letters.ends_with("XXXX");
    marks.iter().any(|mark| lower.contains(mark))
        || value.split(|letter: char| !letter.is_ascii_alphabetic()).any(is_crossed_out)
        || (value.starts_with(['<', '[']) && value.ends_with(['>', ']']))
}

/// Masked or shortened, so two different values may look the same, and a search for it finds nothing.
pub fn is_hidden(value: &str) -> bool {
    value.contains("...") || value.contains('…') || is_masked(value)
}

/// A long number as a spreadsheet shows it, without its last digits: `6.02146E+12`.
pub fn is_rounded_number(value: &str) -> bool {
    value.contains(['+']) && value.contains(['E', 'e']) && value.replace(',', ".").parse::<f64>().is_ok()
}

/// Letters, digits and underscores, as in the name of a field or a variable.
pub fn is_identifier(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

/// Whatever its case.
pub fn is_one_of(word: &str, list: &[&str]) -> bool {
    list.iter().any(|listed| listed.eq_ignore_ascii_case(word))
}

/// A flag that is spelled as a word, as programs and spreadsheets write it.
pub fn yes_or_no(word: &str) -> Option<bool> {
    let is_yes = is_one_of(word, &["true", "yes", "ja", "wahr", "oui", "vrai", "sí"]);
    (is_yes || is_one_of(word, &["false", "no", "nein", "falsch", "non", "faux"])).then_some(is_yes)
}

/// Splits prose and identifiers alike into lower-case words. A number becomes `#`.
/// `=` and arrows are words too, because they change what their neighbours mean.
pub fn words(text: &str) -> Vec<Cow<'_, str>> {
    let mut found = Vec::with_capacity(text.len().min(256) / 4 + 1);
    found.extend(each_word(text));
    found
}

/// [`words`], one at a time.
pub fn each_word(text: &str) -> impl Iterator<Item = Cow<'_, str>> {
    Words { rest: text, before: ' ', follows_number: false }
}

struct Words<'a> {
    rest: &'a str,
    before: char,
    follows_number: bool,
}

impl<'a> Iterator for Words<'a> {
    type Item = Cow<'a, str>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let (start, before) = (self.rest, self.before);
            let letter = self.advance()?;
            let word = if letter.is_alphabetic() {
                Some(self.rest_of_word(start))
            } else if letter.is_ascii_digit() {
                let goes_on = before.is_ascii_digit() || (before == '.' && self.follows_number);
                (!goes_on).then_some("#".into())
            } else {
                symbol(before, letter, self.rest.chars().next().unwrap_or(' ')).map(Cow::from)
            };
            if word.is_some() {
                self.follows_number = letter.is_ascii_digit();
                return word;
            }
        }
    }
}

impl<'a> Words<'a> {
    fn advance(&mut self) -> Option<char> {
        let mut letters = self.rest.chars();
        self.before = letters.next()?;
        self.rest = letters.as_str();
        Some(self.before)
    }

    /// The word whose first letter was just passed. It ends before a capital that starts another, as in `HTTPError`.
    fn rest_of_word(&mut self, start: &'a str) -> Cow<'a, str> {
        let mut is_lower_case = self.before.is_ascii_lowercase();
        let mut letters = self.rest.chars();
        while let Some(letter) = letters.next() {
            if !letter.is_ascii_lowercase() {
                let borders_small = || self.before.is_lowercase() || letters.as_str().starts_with(char::is_lowercase);
                if !letter.is_alphabetic() || (letter.is_uppercase() && borders_small()) {
                    break;
                }
                is_lower_case = false;
            }
            (self.before, self.rest) = (letter, letters.as_str());
        }
        match &start[..start.len() - self.rest.len()] {
            word if is_lower_case => word.into(),
            word if word.is_ascii() => word.to_ascii_lowercase().into(),
            word => word.chars().flat_map(char::to_lowercase).collect(),
        }
    }
}

fn symbol(before: char, letter: char, after: char) -> Option<&'static str> {
    match (before, letter, after) {
        ('-' | '=' | '>', '>', _) | (_, '→' | '⇒' | '▶' | '➜' | '⚙' | '🔧' | '🛠', _) => Some("->"),
        (_, '<', '-' | '=' | '<') | (_, '←' | '⇐' | '◀', _) => Some("<-"),
        (_, '✓' | '✔' | '✅', _) => Some("✓"),
        (_, '✗' | '✘' | '✖' | '❌', _) => Some("✗"),
        (_, '=', _) if before.is_alphanumeric() && after != '>' => Some("="),
        _ => None,
    }
}

/// `orders` and `order` are one noun.
pub fn singular(word: &str) -> Cow<'_, str> {
    if let Some(stem) = word.strip_suffix("ies") {
        format!("{stem}y").into()
    } else if ["sses", "ches", "shes", "xes"].iter().any(|ending| word.ends_with(ending)) {
        word[..word.len() - 2].into()
    } else {
        word.strip_suffix('s').filter(|stem| !stem.ends_with(['s', 'u'])).unwrap_or(word).into()
    }
}

/// At most `limit` characters, marked where it is cut.
pub fn shortened(text: &str, limit: usize) -> String {
    match text.chars().nth(limit) {
        Some(_) => text.chars().take(limit.saturating_sub(3)).chain("...".chars()).collect(),
        None => text.to_owned(),
    }
}

/// `a`, `a and b`, `a, b and c`.
pub fn listed(items: &[String]) -> String {
    match items {
        [rest @ .., last] if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// `1 attempt`, `2 attempts`.
pub fn counted<N: Display + PartialEq + From<u8>>(count: N, noun: &str) -> String {
    format!("{count} {noun}{}", if count == N::from(1) { "" } else { "s" })
}

/// Whether two ids open with the same letters, as `PO-7` and `po-81`. So do two that open with none.
pub fn is_of_one_series(one: &str, other: &str) -> bool {
    let prefix = |id: &'_ str| id.bytes().take_while(u8::is_ascii_alphabetic).count();
    one[..prefix(one)].eq_ignore_ascii_case(&other[..prefix(other)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifiers_split_like_prose() {
        assert_eq!(words("httpx.ReadTimeout after 2.5s"), ["httpx", "read", "timeout", "after", "#", "s"]);
        assert_eq!(words("HTTPStatusError UND_ERR_SOCKET"), ["http", "status", "error", "und", "err", "socket"]);
        assert_eq!(words("--> timeout=5"), ["->", "timeout", "=", "#"]);
    }
}
