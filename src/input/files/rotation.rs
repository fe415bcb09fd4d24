//! The names of files go in. The logs that they make up come out, each with its files oldest first.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use crate::base::text::is_one_of;
use crate::base::time::Moment;

const COMPRESSED: [&str; 5] = [".gz", ".zst", ".zstd", ".xz", ".bz2"];
/// What people and programs call the part that they set aside.
const OLD_WORDS: [&str; 9] = ["old", "older", "bak", "backup", "prev", "previous", "rotated", "save", "orig"];

/// Sorts oldest first.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Age {
    Dated(Vec<u64>),
    Numbered(Reverse<u64>),
    Current,
}

/// Files are given by their position in `paths`. One with no path is a log of its own. `times` reads a file's first
/// and last time.
pub fn logs(paths: &[Option<&Path>], times: impl Fn(usize) -> Option<(Moment, Moment)>) -> Vec<Vec<usize>> {
    let mut by_current: IndexMap<Result<PathBuf, usize>, Vec<(Age, usize)>> = IndexMap::new();
    for (file, path) in paths.iter().enumerate() {
        let (current, age) = path.map_or((Err(file), Age::Current), |path| {
            let (current, age) = rotation(&name_of(path));
            (Ok(path.with_file_name(current)), age)
        });
        by_current.entry(current).or_default().push((age, file));
    }
    let mut logs: IndexMap<_, Vec<usize>> = IndexMap::new();
    for (current, mut files) in by_current {
        files.sort();
        logs.insert(current, files.into_iter().map(|(_, file)| file).collect());
    }
    for at in 0..logs.len() {
        let Some((Ok(path), files)) = logs.get_index(at) else { continue };
        let start = |files: &[usize]| times(*files.first()?).map(|(first, _)| first);
        let joins = |(current, says_old): (String, bool)| {
            let log = logs.get_index_of(&Ok::<_, usize>(path.with_file_name(current)))?;
            let newest = *logs[log].last()?;
            let is_before = times(*files.last()?).zip(start(&[newest])).map(|((_, end), start)| end <= start);
            (says_old || is_before == Some(true)).then_some(log)
        };
        if let Some(log) = other_names(&name_of(path)).into_iter().find_map(joins) {
            let mut files = std::mem::take(&mut logs[at]);
            files.append(&mut logs[log]);
            if files.iter().all(|file| times(*file).is_some()) {
                files.sort_by_cached_key(|file| times(*file));
            }
            logs[log] = files;
        }
    }
    logs.into_values().collect()
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The current files of which `name` may be an earlier part, and whether its words say so. Otherwise only its times
/// can: `app.log.stderr` and `app2.log` may be other writers.
fn other_names(name: &str) -> Vec<(String, bool)> {
    let is_old = |added: &str| added.split(|c: char| !c.is_alphabetic()).any(|word| is_one_of(word, &OLD_WORDS));
    let cuts = |text: &str| Vec::from_iter(text.match_indices(['.', '-', '_', '~']).map(|(at, _)| at));
    let after = cuts(name).into_iter().map(|at| name.split_at(at));
    let mut names: Vec<_> = after.map(|(current, added)| (current.to_owned(), is_old(added))).collect();
    if let Some((stem, extension)) = name.rsplit_once('.') {
        let before =
            cuts(stem).into_iter().map(|at| stem.split_at(at)).filter(|(_, added)| is_one_of(&added[1..], &OLD_WORDS));
        names.extend(before.map(|(current, _)| (format!("{current}.{extension}"), true)));
        let unnumbered = stem.trim_end_matches(|c: char| c.is_ascii_digit() || " ()".contains(c));
        names.extend((unnumbered != stem).then(|| (format!("{unnumbered}.{extension}"), false)));
    }
    names
}

/// The name of the log's current file, and how old this part of it is.
fn rotation(name: &str) -> (String, Age) {
    let name = COMPRESSED.iter().find_map(|packed| name.strip_suffix(packed)).unwrap_or(name);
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
