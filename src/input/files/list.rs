//! Inputs go in, and come out with each folder replaced by its files, and each file named once.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Result, anyhow, ensure};
use walkdir::WalkDir;

use super::origin::{Input, Origin};

pub fn list(inputs: &[Input]) -> Result<Vec<Input>> {
    let (mut files, mut seen) = (Vec::new(), HashSet::new());
    for input in inputs {
        let Origin::Path(path) = &input.origin else {
            files.push(input.clone());
            continue;
        };
        let is_new = |path: &PathBuf| seen.insert(fs::canonicalize(path).unwrap_or_else(|_| path.clone()));
        files.extend(
            expand(path)?
                .into_iter()
                .filter(|path| !is_journal(path))
                .filter(is_new)
                .map(|path| Input { origin: Origin::Path(path), ..*input }),
        );
    }
    ensure!(inputs.is_empty() || !files.is_empty(), "a journal is no log; name it with --journal, beside the logs");
    Ok(files)
}

/// An incident's journal often lies among its logs, and its lines must not pass for a supplier's.
fn is_journal(path: &Path) -> bool {
    const START: &[u8] = b"{\"triage_journal\"";
    let mut start = [0; START.len()];
    path.is_file() && fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == START
}

/// Whether a file or folder of this name is left out of a folder or an archive.
pub fn is_passed_over(name: &str) -> bool {
    name.starts_with('.') || matches!(name, "triage.toml" | "__MACOSX")
}

fn expand(path: &Path) -> Result<Vec<PathBuf>> {
    if !fs::metadata(path).map_err(|error| unreadable(path, &error))?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut found = Vec::new();
    let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_passed_over(&entry.file_name().to_string_lossy()))
    {
        match entry {
            Ok(entry) => found.extend(entry.file_type().is_file().then(|| entry.into_path())),
            // A link that leads in a circle or to nothing hides no log.
            Err(error) => match error.io_error() {
                Some(cause) if error.path().is_none_or(|path| path.exists() || !path.is_symlink()) => {
                    return Err(unreadable(error.path().unwrap_or(path), cause));
                }
                _ => {}
            },
        }
    }
    ensure!(!found.is_empty(), "the folder {} holds no log files", path.display());
    Ok(found)
}

pub fn unreadable(path: &Path, error: &io::Error) -> anyhow::Error {
    let cause = match error.kind() {
        io::ErrorKind::NotFound => "no such file or folder; check the path".to_owned(),
        io::ErrorKind::PermissionDenied => "permission denied; run as a user who may read it".to_owned(),
        _ => error.to_string(),
    };
    anyhow!("cannot read {}: {cause}", path.display())
}
