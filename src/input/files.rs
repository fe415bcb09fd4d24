//! Which files to read, and in what order: folders are walked, and a rotated log is put back in sequence.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use indexmap::IndexMap;

use super::{Input, Origin};
use crate::model::codes::Hop;

/// One file, standard input, or a text.
pub struct Part {
    pub name: String,
    pub hop: Option<Hop>,
    /// See [`super::FileRead::source`].
    pub source: usize,
    pub origin: Origin,
}

impl Part {
    pub fn open(&self) -> anyhow::Result<Box<dyn Read + '_>> {
        Ok(match &self.origin {
            Origin::Path(path) => Box::new(File::open(path).map_err(|error| unreadable(path, &error))?),
            Origin::Stdin => Box::new(io::stdin()),
            Origin::Text { text, .. } => Box::new(text.as_bytes()),
            Origin::Stored(stored) => Box::new(stored.text.as_bytes()),
        })
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Log {
    /// By the path of its current file.
    OnDisk(PathBuf),
    /// By its position among the inputs.
    Unnamed(usize),
}

/// Sorts oldest first.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Age {
    Dated(Vec<u64>),
    Numbered(Reverse<u64>),
    Current,
}

pub fn list(inputs: &[Input]) -> anyhow::Result<Vec<Part>> {
    let mut logs: IndexMap<Log, Vec<(Age, Part)>> = IndexMap::new();
    let mut seen = HashSet::new();
    for (position, input) in inputs.iter().enumerate() {
        let part = |name: &str, origin| Part { name: name.to_owned(), hop: input.hop, source: 0, origin };
        let mut add = |log, age, part| logs.entry(log).or_default().push((age, part));
        match &input.origin {
            Origin::Stdin => add(Log::Unnamed(position), Age::Current, part("stdin", Origin::Stdin)),
            Origin::Text { name, .. } => add(Log::Unnamed(position), Age::Current, part(name, input.origin.clone())),
            Origin::Stored(stored) => {
                add(Log::Unnamed(position), Age::Current, part(&stored.name, input.origin.clone()))
            }
            Origin::Path(path) => {
                for path in expand(path)?.into_iter().filter(|path| seen.insert(identity(path))) {
                    let (current, age) = rotation(&path.file_name().unwrap_or_default().to_string_lossy());
                    let log = Log::OnDisk(path.with_file_name(current));
                    add(log, age, part(&path.display().to_string(), Origin::Path(path)));
                }
            }
        }
    }
    let mut parts = Vec::new();
    for mut log in logs.into_values() {
        log.sort_by(|(one, _), (other, _)| one.cmp(other));
        let source = parts.len();
        parts.extend(log.into_iter().map(|(_, part)| Part { source, ..part }));
    }
    Ok(parts)
}

fn identity(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

fn expand(path: &Path) -> anyhow::Result<Vec<PathBuf>> {
    if !fs::metadata(path).map_err(|error| unreadable(path, &error))?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut found = Vec::new();
    walk(path, &mut HashSet::new(), &mut found)?;
    ensure!(!found.is_empty(), "the folder {} holds no log files", path.display());
    Ok(found)
}

fn walk(folder: &Path, visited: &mut HashSet<PathBuf>, found: &mut Vec<PathBuf>) -> anyhow::Result<()> {
    // Links can lead in a circle.
    if !visited.insert(identity(folder)) {
        return Ok(());
    }
    let mut names = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>())
        .with_context(|| format!("cannot list the folder {}", folder.display()))?;
    names.sort();
    for name in names.iter().filter(|name| !name.as_encoded_bytes().starts_with(b".") && *name != "triage.toml") {
        let path = folder.join(name);
        if path.is_dir() {
            walk(&path, visited, found)?;
        } else if path.is_file() {
            found.push(path);
        }
    }
    Ok(())
}

pub fn unreadable(path: &Path, error: &io::Error) -> anyhow::Error {
    let cause = match error.kind() {
        io::ErrorKind::NotFound => "no such file or folder; check the path".to_owned(),
        io::ErrorKind::PermissionDenied => "permission denied; run as a user who may read it".to_owned(),
        _ => error.to_string(),
    };
    anyhow!("cannot read {}: {cause}", path.display())
}

/// The name of the log's current file, and how old this part of it is.
fn rotation(name: &str) -> (String, Age) {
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
