//! Turns a verdict into words: instructions, what not to do, lasting fixes and long explanations.

mod file;
mod handover;
mod placeholders;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::base::threads;
use crate::base::time::Moment;
use crate::config::{self, Config, ToolConfig};
use crate::model::codes::{Class, FindingCode, Step};
use crate::model::report::{ActionReport, Advice, Report};
use crate::report::mask;
use file::{File, Sentence, StepWords};
use placeholders::Placeholders;

pub use file::codes;

const BUILT_IN: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/playbooks.rs"));

/// The shell command that asks the supplier about an action, if the config describes one.
pub type LookupCommand = fn(&ToolConfig, &ActionReport) -> Option<String>;

pub struct Playbook {
    /// The team's files, then the built-in ones. The first that has the words wins.
    files: Vec<File>,
    /// How many of them are the team's.
    own: usize,
}

impl Playbook {
    /// A later folder outranks an earlier one.
    pub fn load(folders: &[PathBuf]) -> Result<Self> {
        let mut files = Vec::new();
        for folder in folders.iter().rev() {
            files.extend(read_folder(folder)?);
        }
        let own = files.len();
        files.extend(in_order(BUILT_IN.iter().map(|(name, text)| config::file::parse(name, text)))?);
        Ok(Self { files, own })
    }

    /// Fills in each action's advice and fixes. The words quote the report, so mask that first.
    pub fn advise(&self, report: &mut Report, config: &Config, now: Moment, lookup_command: LookupCommand) {
        let advise =
            |action: &mut ActionReport| self.advise_on(action, &config.tool(&action.tool), now, lookup_command);
        threads::map(&mut report.actions, threads::threads().unwrap_or(1), advise);
    }

    /// The long form of a class, step, finding or assumption.
    pub fn explanation(&self, code: &str) -> Option<&str> {
        self.files.iter().find_map(|file| file.explanation(code))
    }

    /// A finding's lasting fix.
    pub fn fix(&self, code: FindingCode) -> &str {
        self.files.iter().find_map(|file| file.fixes.get(&code)).map_or("", String::as_str)
    }

    fn advise_on(&self, action: &mut ActionReport, tool: &ToolConfig, now: Moment, lookup_command: LookupCommand) {
        for finding in &mut action.findings {
            finding.fix = mask::printable(self.fix(finding.code)).into_owned();
        }
        let Some(class) = action.class else { return };
        let command = action.is_unsettled().then(|| lookup_command(tool, action)).flatten();
        let placeholders = Placeholders::of(action, tool, command.is_some(), now);
        let fill =
            |lines: &[Sentence]| -> Vec<String> { lines.iter().filter_map(|line| line.fill(&placeholders)).collect() };
        let do_not = fill(self.lines(class, action.step, |words| &words.do_not));
        action.advice = Advice {
            instructions: fill(self.lines(class, action.step, |words| &words.instructions)),
            handover: matches!(action.step, Step::Escalate | Step::Stop)
                .then(|| handover::note(action, &placeholders, &do_not)),
            do_not,
            command,
            runbook: placeholders.value("runbook").map(Into::into),
        };
    }

    /// A class with no words for a step takes those for any class, or else another class's built-in ones.
    fn lines(&self, class: Class, step: Step, part: fn(&StepWords) -> &Option<Vec<Sentence>>) -> &[Sentence] {
        let fitting = self.files.iter().filter(|file| file.class.is_none_or(|own| own == class));
        let mut files = fitting.chain(&self.files[self.own..]);
        files.find_map(|file| part(file.steps.get(&step)?).as_deref()).unwrap_or_default()
    }
}

fn read_folder(folder: &PathBuf) -> Result<Vec<File>> {
    let entries = std::fs::read_dir(folder).and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
    let entries = entries.with_context(|| format!("cannot read the playbook folder {}", folder.display()))?;
    let mut paths: Vec<_> = entries.iter().map(std::fs::DirEntry::path).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
    paths.sort();
    ensure!(!paths.is_empty(), "the playbook folder {} holds no .toml file", folder.display());
    in_order(paths.iter().map(|path| config::file::parse(&path.display().to_string(), &config::file::read(path)?)))
}

/// Files for one class, in the order of the four questions, then files for any class.
fn in_order(files: impl Iterator<Item = Result<File>>) -> Result<Vec<File>> {
    let mut files = files.collect::<Result<Vec<_>>>()?;
    files.sort_by_key(|file| (file.class.is_none(), file.class));
    Ok(files)
}
