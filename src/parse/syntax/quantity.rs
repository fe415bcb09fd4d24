//! Prose goes in; the durations and counts that it spells come out.

use super::token::trimmed;
use crate::base::text::is_one_of;
use crate::base::time::Span;

const NOT_BEFORE_A_PART: [&str; 8] = ["attempt", "try", "retry", "for", "on", "by", "until", "due"];

/// The wait in "retry after 15 minutes" or "try again in 20s".
pub fn asked_wait(prose: &str) -> Option<Span> {
    let prose = prose.to_ascii_lowercase();
    let (_, wait) = ["retry after ", "retry-after: ", "try again in ", "try again after "]
        .iter()
        .find_map(|words| prose.split_once(words))?;
    let mut words = wait.split_whitespace().map(trimmed);
    let number = words.next()?;
    span(number).or_else(|| span(&format!("{number}{}", words.next()?)))
}

/// "0 matches"
pub fn counts_none(prose: &str) -> bool {
    let words: Vec<&str> = prose.split_whitespace().map(trimmed).collect();
    let is_found_thing = |word: &str| {
        (word.ends_with('s') || word.ends_with("(s"))
            && word.len() > 3
            && !["errors", "retries", "warnings", "failures", "seconds", "bytes"].contains(&word)
    };
    words.windows(2).any(|pair| {
        (pair[0] == "0" && is_found_thing(pair[1])) || (pair[1] == "0" && ["found", "matched"].contains(&pair[0]))
    })
}

/// "0 rows affected", "Rows affected: 0"
pub fn affects_none(prose: &str) -> bool {
    let words: Vec<&str> = prose.split_whitespace().map(trimmed).collect();
    words.windows(3).any(|it| matches!(it, ["0", _, "affected"] | [_, "affected", "0"]))
}

/// "2 of 5", "batch 3/5". The count of an attempt is none, nor is a date.
pub fn counts_a_part(text: &str) -> bool {
    let words: Vec<&str> = text.split_whitespace().map(trimmed).filter(|word| *word != "out").collect();
    let is_less = |part: &str, whole: &str| {
        part.parse::<u16>().is_ok_and(|part| whole.parse().is_ok_and(|whole: u16| part < whole))
    };
    let is_part = |at: usize| match words[at..] {
        [part, "of", whole, ..] => is_less(part, whole),
        _ => words[at].split_once('/').is_some_and(|(part, whole)| !part.starts_with('0') && is_less(part, whole)),
    };
    (0..words.len()).any(|at| is_part(at) && (at == 0 || !is_one_of(words[at - 1], &NOT_BEFORE_A_PART)))
}

/// "try 4 of 4", "attempt #2/3"
pub fn numbers_a_later_try(text: &str) -> bool {
    let words: Vec<&str> = text.split([' ', '/', '=', '#']).map(trimmed).filter(|word| !word.is_empty()).collect();
    let first =
        |word: &str| is_one_of(word, &["try", "attempt"]).then_some(1).or(is_one_of(word, &["retry"]).then_some(0));
    words.windows(2).any(|pair| first(pair[0]).zip(pair[1].parse::<u8>().ok()).is_some_and(|(first, own)| own > first))
}

/// `250ms`, `1.5 s`, `1m30s`.
pub fn span(text: &str) -> Option<Span> {
    if text.starts_with(char::is_alphabetic) {
        return None;
    }
    let (number, unit) = text.split_at(text.find(|letter: char| !letter.is_ascii_digit() && letter != '.')?);
    let micros = match unit.trim().to_ascii_lowercase().as_str() {
        "µs" | "us" => 1.0,
        "ms" | "millis" | "milliseconds" => 1e3,
        "s" | "sec" | "secs" | "second" | "seconds" => 1e6,
        "m" | "min" | "mins" | "minute" | "minutes" => 6e7,
        _ => return text.parse().ok(),
    };
    Some(Span((number.parse::<f64>().ok()? * micros) as i64))
}

/// How long the thing took, by "after 30 s", "in 214ms", "Waited 5.0 seconds" or a bare "(120ms)".
pub fn duration(prose: &str) -> Option<Span> {
    let tokens: Vec<String> = prose.split_whitespace().map(|token| trimmed(token).to_ascii_lowercase()).collect();
    let before_retry = tokens
        .iter()
        .take_while(|token| !["retry", "backing", "again", "sleeping"].iter().any(|word| token.starts_with(word)))
        .count();
    (1..before_retry).filter(|&at| tokens[at].starts_with(char::is_numeric)).find_map(|at| {
        let with_unit = || {
            span(&format!("{}{}", tokens[at], tokens.get(at + 1).filter(|unit| unit.starts_with(char::is_alphabetic))?))
        };
        span(&tokens[at]).or_else(with_unit)
    })
}
