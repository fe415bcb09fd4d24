//! Which files to read, and in what order: folders are walked, and a rotated log is put back in sequence.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use indexmap::IndexMap;

use super::origin::{Input, Origin};
use super::rotation::{Age, rotation};
use crate::model::codes::Hop;

/// One file, standard input, or a text.
pub struct InputFile {
    pub name: String,
    pub hop: Option<Hop>,
    /// See [`crate::input::FileRead::source`].
    pub source: usize,
    pub origin: Origin,
}

impl InputFile {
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
enum LogKey {
    /// By the path of its current file.
    OnDisk(PathBuf),
    /// By its position among the inputs.
    Unnamed(usize),
}

pub fn list(inputs: &[Input]) -> anyhow::Result<Vec<InputFile>> {
    let mut logs: IndexMap<LogKey, Vec<(Age, InputFile)>> = IndexMap::new();
    let mut seen = HashSet::new();
    for (position, input) in inputs.iter().enumerate() {
        let part = |name: &str, origin| InputFile { name: name.to_owned(), hop: input.hop, source: 0, origin };
        let mut add = |log, age, part| logs.entry(log).or_default().push((age, part));
        match &input.origin {
            Origin::Stdin => add(LogKey::Unnamed(position), Age::Current, part("stdin", Origin::Stdin)),
            Origin::Text { name, .. } => add(LogKey::Unnamed(position), Age::Current, part(name, input.origin.clone())),
            Origin::Stored(stored) => {
                add(LogKey::Unnamed(position), Age::Current, part(&stored.name, input.origin.clone()))
            }
            Origin::Path(path) => {
                for path in expand(path)?.into_iter().filter(|path| seen.insert(identity(path))) {
                    let (current, age) = rotation(&path.file_name().unwrap_or_default().to_string_lossy());
                    let log = LogKey::OnDisk(path.with_file_name(current));
                    add(log, age, part(&path.display().to_string(), Origin::Path(path)));
                }
            }
        }
    }
    let mut parts = Vec::new();
    for mut log in logs.into_values() {
        log.sort_by(|(one, _), (other, _)| one.cmp(other));
        let source = parts.len();
        parts.extend(log.into_iter().map(|(_, part)| InputFile { source, ..part }));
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
