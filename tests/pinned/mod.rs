//! Holds the verdicts on the incidents in `verdicts.txt` still. Each was chosen because it catches a mutant.
//!
//! A recipe names a case or a seed, and then what is changed about it: `case rules/late-success strict without-3`.
//! After a change of behaviour, `UPDATE_PINNED=1 cargo test --lib pinned` rewrites the file for review.

mod changes;

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use crate::model::query::Query;
use crate::model::report::{ActionReport, Report};
use crate::simulator;
use crate::testing::{self, Files};

pub struct Incident {
    files: Files,
    query: Query,
}

/// Logs, as names and texts, and the config.
type Texts = (Vec<(String, String)>, String);

impl Incident {
    /// `None` if the recipe leaves nothing to read.
    pub fn make(recipe: &str) -> Option<Self> {
        let words: Vec<&str> = recipe.split(' ').collect();
        let [source, name, changes @ ..] = &words[..] else { panic!("{recipe:?} names no incident") };
        let (mut logs, mut config) = match *source {
            "case" => case(&tests_folder().join("cases").join(name)),
            _ => simulator::texts(name.parse().expect("a seed"), *source == "damaged"),
        };
        changes.iter().for_each(|change| changes::edit_files(change, &mut logs, &mut config));
        let files = Files::read(&logs, &config)?;
        let mut query = testing::query(false);
        let first_sight = files.judge(&query);
        changes::ask_soon_after(&first_sight, &mut query);
        changes.iter().for_each(|change| changes::edit_inquiry(change, &first_sight, &mut query));
        Some(Self { files, query })
    }

    pub fn verdicts(&self) -> String {
        let Report { actions, summary, evidence_until, .. } = self.files.judge(&self.query);
        let mut text: String = actions.iter().map(|action| format!("  {}\n", verdict(action))).collect();
        _ = writeln!(text, "  {} unread, as of {}", summary.unread, evidence_until.as_deref().unwrap_or("no time"));
        text
    }
}

fn verdict(action: &ActionReport) -> String {
    let ActionReport { tool, effect, step, effects_at_least: least, effects_at_most: most, .. } = action;
    let class =
        action.class.map_or(if action.outcome_hidden { "hidden" } else { "healthy" }.into(), |it| it.to_string());
    let mut words = vec![format!("{tool}: {class} {effect} {least}..{most} {step}")];
    words.extend(action.escalation.map(|why| format!("({why})")));
    words.extend(action.safe_to_retry.then(|| "safe".to_owned()));
    words.extend(action.found_nothing.then(|| "empty".to_owned()));
    words.extend(action.not_before.as_ref().map(|time| format!("from:{time}")));
    let fates: Vec<String> = action.attempts.iter().map(|attempt| attempt.fate.to_string()).collect();
    words.push(format!("[{}]", fates.join(" ")));
    let mark = |receipt: &String| if action.held_receipt.as_ref() == Some(receipt) { "*" } else { "" };
    words.extend(action.receipts.iter().map(|receipt| format!("{receipt}{}", mark(receipt))));
    words.extend(
        action.lookups.iter().map(|it| format!("lookup:{}{}", it.outcome, if it.conclusive { "" } else { "?" })),
    );
    words.extend(action.assumptions.iter().map(|assumption| format!("assumes:{assumption}")));
    words.extend(action.findings.iter().map(|finding| finding.code.to_string()));
    words.join(" ")
}

fn tests_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests")
}

fn case(folder: &Path) -> Texts {
    let mut paths: Vec<PathBuf> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let is_log = |path: &PathBuf| !path.ends_with("expect.json") && !path.ends_with("triage.toml");
    let read = |path: PathBuf| Some((path.file_name()?.to_str()?.to_owned(), fs::read_to_string(&path).ok()?));
    let logs = paths.into_iter().filter(is_log).filter_map(read).collect();
    (logs, fs::read_to_string(folder.join("triage.toml")).unwrap_or_default())
}

fn pinned_file() -> PathBuf {
    tests_folder().join("pinned/verdicts.txt")
}

pub fn recipes() -> Vec<String> {
    fs::read_to_string(pinned_file()).unwrap().lines().filter(|line| !line.starts_with(' ')).map(String::from).collect()
}

#[test]
fn pinned_verdicts_have_not_changed() {
    let entry = |recipe: &String| format!("{recipe}\n{}", Incident::make(recipe).expect(recipe).verdicts());
    let entries: Vec<String> = recipes().iter().map(entry).collect();
    if std::env::var_os("UPDATE_PINNED").is_some() {
        fs::write(pinned_file(), entries.concat()).unwrap();
    }
    let pinned = fs::read_to_string(pinned_file()).unwrap();
    let changed: String = entries.iter().filter(|entry| !pinned.contains(*entry)).map(String::as_str).collect();
    assert!(pinned == entries.concat(), "verdicts.txt differs. These incidents now give:\n{changed}");
}
