//! Names and words, freed from case and separators.

use std::fmt::Display;

/// The letters and digits of a name, in lower case: `ourRef`, `our_ref` and `Our Ref` are one name.
pub fn plain_name(name: &str) -> impl Iterator<Item = char> + '_ {
    name.chars().filter(|letter| letter.is_alphanumeric()).map(|letter| letter.to_ascii_lowercase())
}

/// Splits prose and identifiers alike into lower-case words. A number becomes `#`.
/// `=` and arrows are words too, because they change what their neighbours mean.
pub fn words(text: &str) -> Vec<String> {
    let letters: Vec<char> = text.chars().collect();
    let mut found: Vec<String> = Vec::new();
    for (at, &letter) in letters.iter().enumerate() {
        let before = at.checked_sub(1).map_or(' ', |at| letters[at]);
        let after = letters.get(at + 1).copied().unwrap_or(' ');
        if letter.is_ascii_digit() {
            let is_fraction = before == '.' && found.last().is_some_and(|word| word == "#");
            if !before.is_ascii_digit() && !is_fraction {
                found.push("#".to_owned());
            }
        } else if letter.is_alphabetic() {
            let hump = letter.is_uppercase() && (before.is_lowercase() || after.is_lowercase());
            match found.last_mut().filter(|_| before.is_alphabetic() && !hump) {
                Some(word) => word.extend(letter.to_lowercase()),
                None => found.push(letter.to_lowercase().collect()),
            }
        } else if let Some(symbol) = symbol(before, letter, after) {
            found.push(symbol.to_owned());
        }
    }
    found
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
pub fn singular(word: &str) -> String {
    if let Some(stem) = word.strip_suffix("ies") {
        format!("{stem}y")
    } else if ["sses", "ches", "shes", "xes"].iter().any(|ending| word.ends_with(ending)) {
        word[..word.len() - 2].to_owned()
    } else {
        word.strip_suffix('s').filter(|stem| !stem.ends_with(['s', 'u'])).unwrap_or(word).to_owned()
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
