//! Undoes what terminals, chat programs and word processors do to a line.

use std::borrow::Cow;

use serde::de::IgnoredAny;

const ESCAPE: char = '\u{1b}';
/// The escape character, and the ways in which it survives a copy.
const ESCAPES: [&str; 5] = ["\u{1b}", "␛", "^[", "\u{fffd}", "#033"];

pub fn clean(text: &str) -> Cow<'_, str> {
    // A fold, unlike `all`, is vectorised.
    let plain = text.bytes().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~' | b'\t'));
    if plain && !has_colour_remains(text) {
        return Cow::Borrowed(text);
    }
    let visible = without_colour(text)
        .chars()
        .filter_map(|c| match c {
            '\u{a0}' | '\u{2007}' | '\u{202f}' | '\u{2002}' | '\u{2003}' | '\u{2009}' | '\r' => Some(' '),
            '\0' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2060}' | '\u{feff}' | '\u{ad}' => None,
            other => Some(other),
        })
        .collect();
    Cow::Owned(straighten(undash(visible)))
}

fn has_colour_remains(text: &str) -> bool {
    ["[0m", "[39m"].iter().any(|reset| text.contains(reset))
}

fn without_colour(text: &str) -> String {
    let escapes_lost = !text.contains(ESCAPE) && has_colour_remains(text) && !text.contains("\\u001");
    let mut kept = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(next) = rest.chars().next() {
        let marked = ESCAPES.iter().find_map(|escape| rest.strip_prefix(escape));
        let skipped = match marked {
            Some(code) if next == ESCAPE => Some(after_sequence(code)),
            Some(code) => after_colour(code),
            None => after_colour(rest).filter(|_| escapes_lost),
        };
        rest = skipped.unwrap_or_else(|| {
            kept.push(next);
            &rest[next.len_utf8()..]
        });
    }
    kept
}

fn after_colour(code: &str) -> Option<&str> {
    let after = code.strip_prefix('[')?.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
    after.strip_prefix('m').filter(|_| after.len() + 1 < code.len())
}

/// Skips the rest of a terminal's control sequence.
fn after_sequence(code: &str) -> &str {
    if let Some(parameters) = code.strip_prefix('[') {
        let end = parameters.trim_start_matches(|c| matches!(c, '0'..='?'));
        return end.strip_prefix(|c| matches!(c, '@'..='~')).unwrap_or(end);
    }
    // A hyperlink or a title runs to a bell, or to the escape that ends it.
    let command = code.strip_prefix(']').and_then(|command| command.find(['\u{7}', ESCAPE]).map(|end| &command[end..]));
    match command {
        Some(end) => end.trim_start_matches('\u{7}'),
        None => code.strip_prefix('\\').or_else(|| code.strip_prefix("(B")).unwrap_or(code),
    }
}

/// A word processor lengthens the dashes between a logger's columns. Those in quoted values are left alone.
fn undash(text: String) -> String {
    let (columns, values) = text.split_at(text.find(['{', '"', '“', '\'', '‘', '=']).unwrap_or(text.len()));
    if columns.contains(" –") { columns.replace(" –", " -") + values } else { text }
}

/// Curly quotes that stand where straight ones belong. Those inside a properly quoted value are its own.
fn straighten(text: String) -> String {
    if !text.contains(['“', '”', '‘', '’']) || serde_json::from_str::<IgnoredAny>(&text).is_ok() {
        return text;
    }
    let has = |marks: &[&str]| marks.iter().any(|mark| text.contains(mark));
    let quoted = has(&["\"", "': '"]);
    let doubles = !quoted || has(&["{“", "{”", "”:", "“:", "\":“", "\": “", "=“", "=”"]);
    let singles = has(&["{‘", "’:", "=‘"]) || (!quoted && has(&["‘"]));
    let straight = |c| match c {
        '“' | '”' | '„' if doubles => '"',
        '‘' | '’' if singles => '\'',
        other => other,
    };
    text.chars().map(straight).collect()
}
