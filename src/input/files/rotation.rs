//! A file's name goes in; the log that it is part of, and how old a part it is, come out.

use std::cmp::Reverse;

/// Sorts oldest first.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Age {
    Dated(Vec<u64>),
    Numbered(Reverse<u64>),
    Current,
}

/// The name of the log's current file, and how old this part of it is.
pub fn rotation(name: &str) -> (String, Age) {
    let name = [".gz", ".zst", ".zstd"].iter().find_map(|packed| name.strip_suffix(packed)).unwrap_or(name);
    if let Some((current, age)) = without_age(name).filter(|(current, _)| !current.is_empty()) {
        return (current.to_owned(), age);
    }
    let inside = name.rsplit_once('.').and_then(|(stem, extension)| {
        let (current, age) = without_age(stem).filter(|(current, _)| !current.is_empty())?;
        Some((format!("{current}.{extension}"), age))
    });
    inside.unwrap_or_else(|| (name.to_owned(), Age::Current))
}

/// Splits off `.2`, `-20260302` or `.2026-03-02_10`. In `worker-2`, the number names another writer.
fn without_age(name: &str) -> Option<(&str, Age)> {
    let tail = name.trim_end_matches(|c: char| c.is_ascii_digit() || "-_.TZ".contains(c)).len();
    let dated = name[tail..].match_indices(['.', '-', '_']).find_map(|(at, _)| {
        let (current, date) = name.split_at(tail + at);
        let numbers: Vec<u64> = date.split(|c: char| !c.is_ascii_digit()).filter_map(|n| n.parse().ok()).collect();
        let is_date = matches!(numbers[..], [2000..2100, 1..=12, 1..=31, ..] | [20_000_101..21_000_000, ..]);
        is_date.then_some((current, Age::Dated(numbers)))
    });
    dated.or_else(|| {
        let (current, number) = name.rsplit_once('.')?;
        let number = number.parse().ok().filter(|number| *number < 1000)?;
        // Not the end of an address or a version.
        (!current.ends_with(|c: char| c.is_ascii_digit())).then_some((current, Age::Numbered(Reverse(number))))
    })
}
