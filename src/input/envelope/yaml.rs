//! The entries that `gcloud logging read` prints by default. Lines go in; whole entries, or the same lines, come out.

use serde_json::Value;

use super::content::Opened;
use super::open;
use crate::input::record::MAX_RECORD;

/// An entry's keys are sorted, and it always has an `insertId`.
const FIRST_KEYS: [&str; 4] = ["apphub:", "errorGroups:", "httpRequest:", "insertId: "];

/// The lines since a `---`, for as long as they may be an entry.
#[derive(Default)]
pub struct YamlEntry {
    first: u64,
    lines: Vec<String>,
    bytes: usize,
}

impl YamlEntry {
    /// Whether the line starts or continues it.
    pub fn add(&mut self, number: u64, line: &str) -> bool {
        let is_key = || line.split_once(':').is_some_and(|(key, _)| key.bytes().all(|byte| byte.is_ascii_alphabetic()));
        let fits = match self.lines.len() {
            0 => line == "---",
            1 => FIRST_KEYS.iter().any(|key| line.starts_with(key)),
            _ => {
                self.bytes < MAX_RECORD
                    && (line.is_empty() || line.starts_with([' ', '-']) || is_key())
                    && line != "---"
            }
        };
        if fits {
            self.first = if self.lines.is_empty() { number } else { self.first };
            self.bytes += line.len() + 1;
            self.lines.push(line.to_owned());
        }
        fits
    }

    /// The number of its first line, and the entry or else its lines. `None` if none are held.
    pub fn take(&mut self) -> Option<(u64, Result<Opened, Vec<String>>)> {
        let Self { first, lines, .. } = (!self.lines.is_empty()).then(|| std::mem::take(self))?;
        let options = serde_saphyr::options! { strict_booleans: true };
        let parse = || serde_saphyr::from_str_with_options::<Value>(&lines.join("\n"), options).ok();
        let entry = (lines.len() > 1).then(parse).flatten().and_then(|entry| open::open(&entry));
        Some((first, entry.ok_or(lines)))
    }
}
