//! Keeps log text from becoming Markdown, with as few backslashes as will do.

use std::sync::LazyLock;

use regex::Regex;

use crate::report::mask::printable;

/// What hosts turn into a link, a mention, an issue or an emoji. Backslashes do not stop all of that; code does.
static LINK_LIKE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)://|www\.|@\w|#[0-9]|:[a-z_+-][a-z0-9_+-]*:|mailto:|xmpp:").expect("the pattern is valid")
});

pub fn prose(words: &str) -> String {
    let words = one_line(words);
    let escaped = words.split(' ').map(|word| {
        if !LINK_LIKE.is_match(word) {
            return backslashed(word);
        }
        let link = word.trim_end_matches(['.', ',', ';', ')']);
        code(link) + &word[link.len()..]
    });
    escaped.collect::<Vec<_>>().join(" ")
}

pub fn code(words: &str) -> String {
    let words = one_line(words);
    let ticks = "`".repeat(longest_tick_run(&words) + 1);
    let pad = if ticks.len() > 1 || words.is_empty() { " " } else { "" };
    format!("{ticks}{pad}{words}{pad}{ticks}")
}

pub fn fenced(language: &str, content: &str) -> String {
    let fence = "`".repeat(longest_tick_run(content).max(2) + 1);
    let lines: Vec<_> = content.lines().map(printable).collect();
    format!("{fence}{language}\n{}\n{fence}", lines.join("\n"))
}

/// Some characters are markup only where a line starts.
pub fn line_start(line: &str) -> String {
    let line = line.trim_start();
    let (digits, rest) = line.split_at(line.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(line.len()));
    let opens_a_block = match digits {
        "" => rest.starts_with(['-', '+', '=']),
        _ => rest.starts_with(". ") || rest.starts_with(") "),
    };
    if opens_a_block { format!("{digits}\\{rest}") } else { line.to_owned() }
}

fn backslashed(word: &str) -> String {
    let mut escaped = String::new();
    for (at, letter) in word.char_indices() {
        let inside_a_word =
            || word[..at].ends_with(char::is_alphanumeric) && word[at + 1..].starts_with(char::is_alphanumeric);
        if "\\`*[]<>&#~$".contains(letter) || (letter == '_' && !inside_a_word()) {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
    escaped
}

fn one_line(words: &str) -> String {
    printable(&words.replace('\n', " ")).to_string()
}

fn longest_tick_run(words: &str) -> usize {
    words.split(|letter| letter != '`').map(str::len).max().unwrap_or(0)
}
