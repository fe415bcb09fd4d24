//! A line goes in. If it can head a table, its separator and its columns come out.

use std::ops::Range;

use super::{aligned, cells};
use crate::base::text::each_word;
use crate::input::inspect;

const MAX_LENGTH: usize = 32 << 10;

/// A header has a column with one of these words. Without that test, any sentence with a comma would be one.
const COLUMN_WORDS: [&str; 36] = [
    "id",
    "ref",
    "reference",
    "key",
    "number",
    "no",
    "time",
    "timestamp",
    "ts",
    "date",
    "created",
    "at",
    "status",
    "state",
    "message",
    "content",
    "line",
    "log",
    "raw",
    "event",
    "payload",
    "amount",
    "total",
    "qty",
    "quantity",
    "order",
    "tool",
    "name",
    "sku",
    "receipt",
    "invoice",
    "method",
    "url",
    "path",
    "po",
    "type",
];

pub struct Header {
    pub delimiter: char,
    pub columns: Vec<String>,
    /// Where the names stand, if the delimiter is a space.
    pub places: Vec<Range<usize>>,
    /// It may as well be a line under Compose's `api-1  | `.
    pub may_be_prefix: bool,
}

impl Header {
    pub fn of(text: &str) -> Option<Self> {
        // Splunk names a list `items{}`.
        let opens_object = || text.match_indices('{').any(|(at, _)| !text[at..].starts_with("{}"));
        if text.trim_start().starts_with(|c: char| c.is_ascii_digit() || "{[".contains(c))
            || text.len() > MAX_LENGTH
            || text.contains('=')
            || opens_object()
        {
            return None;
        }
        let delimiter = ['│', '|', '\t', ';', ','].into_iter().max_by_key(|mark| text.matches(*mark).count());
        let Some(delimiter) = delimiter.filter(|mark| text.contains(*mark)) else { return Self::aligned(text) };
        let columns = cells::split(text, delimiter);
        let (named, odd) =
            (cells::filled(&columns).count(), cells::filled(&columns).filter(|name| !is_column_name(name)).count());
        let is_sentence = delimiter == ',' && text.contains(", ");
        let needed = match (odd, is_sentence) {
            (1.., _) => 2 + odd.min(3),
            (0, true) => 2,
            (0, false) => usize::from(named < 4),
        };
        let may_be_service = |name: &str| !is_usual_column(name) || name.ends_with(|c: char| c.is_ascii_digit());
        let may_be_prefix = text
            .split_once(" | ")
            .is_some_and(|(first, _)| delimiter == '|' && !first.contains('|') && may_be_service(first.trim()));
        (named >= 2
            && odd * 5 <= named
            && known_names(&columns) >= needed
            && !inspect::starts_entry(text.trim_start_matches("level")))
        .then_some(Self { delimiter, columns, places: Vec::new(), may_be_prefix })
    }

    /// Loggers pad their fields with spaces too, so more is asked of such a header.
    fn aligned(text: &str) -> Option<Self> {
        if !text.trim().contains("  ") || text.contains(|c: char| c.is_ascii_digit() || c == ':') {
            return None;
        }
        let (columns, places) = aligned::cells(text);
        let is_short = |name: &String| is_column_name(name) && name.split(' ').count() <= 3;
        (columns.len() >= 3
            && columns.iter().all(is_short)
            && known_names(&columns) >= 2
            && !inspect::starts_entry(text))
        .then_some(Self { delimiter: ' ', columns, places, may_be_prefix: false })
    }
}

pub fn known_names(columns: &[String]) -> usize {
    columns.iter().filter(|name| is_column_name(name) && is_usual_column(name)).count()
}

fn is_column_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_alphabetic() || "@_#".contains(c))
        && name.split(' ').count() <= 5
        && !name.replace("::", "").contains([':', '"', '\'', '|'])
        // A traceback quotes calls, and each of its frames has three cells.
        && name.contains('(') == name.contains(')')
}

fn is_usual_column(name: &str) -> bool {
    // In `ORDERID`, no change of case parts the words.
    let is_two = |word: &str| {
        COLUMN_WORDS.iter().filter_map(|first| word.strip_prefix(first)).any(|rest| COLUMN_WORDS.contains(&rest))
    };
    each_word(name).any(|word| COLUMN_WORDS.contains(&&*word) || is_two(&word))
}
