//! What a credential's value looks like, and where it ends.

use std::collections::HashSet;
use std::ops::Range;

use regex::Regex;

pub const MASK: &str = "[masked]";

const SCHEMES: &[&str] = &["bearer ", "basic ", "token ", "apikey ", "bot ", "splunk "];

/// What follows a credential's name in an error message, where no credential does.
const REMARKS: &str = "denied empty expired failed false incorrect invalid missing nil no none not null rejected \
    required revoked too true undefined valid wrong";

/// Keys, references, receipts and tool names, which the reader needs to settle the incident.
pub type Exempt = HashSet<String>;

pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// `Bearer abc` without `Bearer`.
pub fn without_scheme(value: &str) -> &str {
    let starts = |scheme: &&&str| value.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme));
    SCHEMES.iter().find(starts).map_or(value, |scheme| value[scheme.len()..].trim_start())
}

pub fn hides_nothing(value: &str) -> bool {
    let value = without_scheme(value).trim_end_matches('.');
    value.is_empty() || value == MASK || REMARKS.split(' ').any(|remark| remark.eq_ignore_ascii_case(value))
}

/// Letters and digits together, as no word of a sentence has them.
pub fn mixes_letters_and_digits(word: &str) -> bool {
    word.len() >= 6 && word.contains(|c: char| c.is_ascii_digit()) && word.contains(|c: char| c.is_ascii_alphabetic())
}

/// Long and drawn at random. A UUID is not, nor is an id such as `pi_3MtwBwLkdIwHu7ix28a3tqPa`: those name records.
pub fn is_random(word: &str) -> bool {
    let is_prefix = |start: &str| start.len() <= 8 && start.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_run = |run: &str| {
        let is_mixed = run.contains(|c: char| c.is_ascii_uppercase()) && run.contains(|c: char| c.is_ascii_lowercase());
        mixes_letters_and_digits(run) && run.len() >= if is_mixed { 16 } else { 28 }
    };
    !word.split_once('_').is_some_and(|(start, _)| is_prefix(start))
        && word.split(|c: char| !c.is_ascii_alphanumeric()).any(is_run)
}

/// Beside a word that speaks of a key, a long run is enough, whatever its prefix and its case.
pub fn may_be_a_key(word: &str) -> bool {
    let is_run = |run: &str| run.len() >= 20 && mixes_letters_and_digits(run);
    is_random(word) || (!word.contains(['/', '.']) && word.split(['_', '-']).any(is_run))
}

/// The value at the start of `rest`. A header's value may hold spaces.
pub fn span(rest: &str, is_header: bool) -> Range<usize> {
    let opened = rest.strip_prefix('b').filter(|bytes| bytes.starts_with(['"', '\''])).unwrap_or(rest);
    let unescaped = opened.trim_start_matches('\\');
    if let Some(quote) = unescaped.chars().next().filter(|c| matches!(c, '"' | '\'' | '`')) {
        let (start, depth) = (rest.len() - unescaped.len() + 1, opened.len() - unescaped.len());
        return start..start + quoted_length(&rest[start..], quote, depth);
    }
    if rest.starts_with(['{', '[', '(']) {
        let mut depth = 0;
        let closes = |letter: char| {
            depth += i32::from("{[(".contains(letter)) - i32::from("}])".contains(letter));
            depth == 0
        };
        return 0..rest.find(closes).map_or(rest.len(), |end| end + 1);
    }
    let bare = without_scheme(rest);
    let start = rest.len() - bare.len();
    let to_line_end = is_header && start == 0;
    let ends = |c: char| matches!(c, '"' | '\'' | '\n' | '<') || (!to_line_end && (c.is_whitespace() || c == '&'));
    let word = &bare[..bare.find(ends).unwrap_or(bare.len())];
    start..start + word.trim_end_matches([',', ';', ')', '}', ']', '\\']).len()
}

/// `depth` is the number of backslashes before the opening quote, as in JSON within JSON.
fn quoted_length(text: &str, quote: char, depth: usize) -> usize {
    let closes = |&at: &usize| {
        let backslashes = at - text[..at].trim_end_matches('\\').len();
        backslashes % (2 * depth + 2) == depth
    };
    text.match_indices(quote).map(|(at, _)| at).find(closes).map_or(text.len(), |at| at - depth)
}

/// Where `part`, which is a slice of `text`, stands in it.
pub fn place(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}
