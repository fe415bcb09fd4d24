//! Rows that no call explains go in. For a write, one comes out that may be its record under an altered reference:
//! one that the supplier cut, masked, wrote in other characters or left out.

use foldhash::HashMap;
use percent_encoding::percent_decode_str;

use crate::base::text::is_hidden;
use crate::correlate::{Time, TimedEvent};
use crate::model::event::Facts;
use crate::model::limits::{LIKELY_SKEW, RETRY_WINDOW, SHORTEST_REFERENCE_FIELD};

type Rows<'a> = Vec<&'a TimedEvent<'a>>;

#[derive(Default)]
pub(super) struct AlteredRows<'a> {
    /// By what is left of the start of their references.
    by_start: HashMap<&'a str, Rows<'a>>,
    /// No encoding changes a reference's digits.
    by_digits: HashMap<String, Rows<'a>>,
    /// Those with no reference, oldest first.
    blank: Rows<'a>,
}

impl<'a> AlteredRows<'a> {
    pub fn of(unexplained: &[&'a TimedEvent<'a>]) -> Self {
        let mut rows = Self::default();
        for &row in unexplained {
            let Some(reference) = row.facts().reference() else {
                rows.blank.push(row);
                continue;
            };
            rows.by_digits.entry(kept(reference, char::is_ascii_digit)).or_default().push(row);
            if let Some(start) = start_if_shortened(reference) {
                rows.by_start.entry(start).or_default().push(row);
            }
        }
        rows.blank.sort_by_key(|row| row.moment());
        rows
    }

    pub fn find(&self, write: &Facts, sent: Option<Time>) -> Option<&'a TimedEvent<'a>> {
        let reference = write.reference()?;
        let is_older = |row: &TimedEvent<'_>| {
            sent.zip(row.time).and_then(|(sent, made)| sent.at_least_since(made)) > Some(LIKELY_SKEW)
        };
        let starts = reference.char_indices().map(|(end, _)| &reference[..end]).chain([reference]);
        let shortened = starts.filter_map(|start| self.by_start.get(start)).flatten();
        let respelled = self.by_digits.get(&kept(reference, char::is_ascii_digit)).into_iter().flatten();
        let respelled = respelled.filter(|row| row.facts().reference().is_some_and(|it| is_respelled(reference, it)));
        // Other people's records have no reference either, so it takes the write's time and arguments too.
        let meanwhile = self.blank[self.blank.partition_point(|row| is_older(row))..]
            .iter()
            .take_while(|row| sent.is_none_or(|sent| row.moment() <= Some(sent.at + RETRY_WINDOW)));
        let blank = meanwhile.filter(|row| row.facts().arguments_match(write) && !row.facts().parties_differ(write));
        shortened.chain(respelled).chain(blank).copied().find(|row| !is_older(row))
    }
}

/// A supplier cuts a long reference to the size of its field, and leaves no mark.
fn start_if_shortened(reference: &str) -> Option<&str> {
    if !is_hidden(reference) {
        return (reference.len() >= SHORTEST_REFERENCE_FIELD).then_some(reference);
    }
    let start = reference.split(|letter: char| !letter.is_alphanumeric() && !"-_/".contains(letter)).next();
    start.filter(|start| !is_hidden(start)).or(Some(""))
}

/// Ours has a character that may be escaped or replaced, and theirs has all of its plain letters, in order.
fn is_respelled(ours: &str, theirs: &str) -> bool {
    let theirs = kept(theirs, char::is_ascii_alphabetic);
    let mut theirs = theirs.chars();
    ours.contains(|letter: char| !letter.is_ascii_alphanumeric() && !"-_".contains(letter))
        && kept(ours, char::is_ascii_alphabetic).chars().all(|own| theirs.any(|it| it.eq_ignore_ascii_case(&own)))
}

/// The characters that pass the test, outside the escapes of a URL and the numbered ones of HTML.
fn kept(reference: &str, test: fn(&char) -> bool) -> String {
    let decoded = percent_decode_str(reference).decode_utf8_lossy();
    let mut parts = decoded.split("&#");
    let first = parts.next();
    let rest = parts.map(|part| part.split_once(';').map_or(part, |(_, after)| after));
    first.into_iter().chain(rest).flat_map(str::chars).filter(test).collect()
}
