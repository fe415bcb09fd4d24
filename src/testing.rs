//! Runs the pipeline in process, entering where the binary does, for tests that need more runs than a process each allows.

use std::sync::{Arc, LazyLock};

use crate::base::time::{Moment, Span};
use crate::config::{Config, file};
use crate::index::Mode;
use crate::input::{Input, Origin};
use crate::model::query::{Query, Selection};
use crate::model::report::Report;
use crate::parse::Parsers;
use crate::pipeline::Pipeline;

static EMBEDDED: LazyLock<Arc<Parsers>> = LazyLock::new(|| load(&Config::default()));

/// Files that have been read, and can be judged many times.
pub struct Files {
    config: Config,
    pipeline: Pipeline,
}

impl Files {
    /// `files` are names and texts. `None` if they are empty.
    pub fn read(files: &[(String, String)], config_toml: &str) -> Option<Self> {
        Self::read_as(files, config_toml, Mode::WhenLarge)
    }

    pub fn read_as(files: &[(String, String)], config_toml: &str, mode: Mode) -> Option<Self> {
        let config: Config = file::parse("triage.toml", config_toml).expect("the config is valid");
        let input = |(name, text): &(String, String)| Input {
            origin: Origin::Text { name: name.clone(), text: text.clone() },
            hop: None,
        };
        let inputs: Vec<Input> = files.iter().map(input).collect();
        let names_fields = config.tools.values().any(|tool| tool.ref_field.is_some() || tool.key_field.is_some());
        let parsers = if names_fields { load(&config) } else { Arc::clone(&EMBEDDED) };
        let pipeline = Pipeline::read_with(&inputs, &config, parsers, mode).ok()?;
        Some(Self { config, pipeline })
    }

    pub fn lines_read(&self) -> u64 {
        self.pipeline.lines_read()
    }

    /// The report that `--format json` prints, without advice.
    pub fn judge(&self, query: &Query) -> Report {
        self.pipeline.judge(&self.config, query).expect("text in memory can be read again")
    }
}

/// Asks for every action, on 5 May 2026 whatever the day of the run.
pub fn query(strict: bool) -> Query {
    let (now, selection) = (Moment(0) + Span::seconds(1_777_939_200), Selection { all: true, ..Selection::default() });
    Query { strict, selection, ..Query::at(now) }
}

fn load(config: &Config) -> Arc<Parsers> {
    Arc::new(Parsers::load(&[], config).expect("the embedded parsers load"))
}

/// Runs the few lines with which a test beside a rule shows that rule.
#[cfg(test)]
pub mod example {
    use super::{Files, query};
    use crate::model::report::ActionReport;

    /// A line that ends in `.log` or `.csv` starts a file. A time such as `00:02.5` counts from 10:00 UTC on 4 May 2026.
    /// `settings` are lines of `triage.toml`, for every tool.
    pub fn read(logs: &str, settings: &str) -> Files {
        let mut files: Vec<(String, String)> = Vec::new();
        for line in logs.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let line = match line.split_once(' ') {
                None if line.ends_with(".log") || line.ends_with(".csv") => {
                    files.push((line.to_owned(), String::new()));
                    continue;
                }
                Some((time, rest)) if time.find(':') == Some(2) => format!("2026-05-04T10:{time:0<9}Z {rest}\n"),
                _ => format!("{line}\n"),
            };
            files.last_mut().expect("the first line names a file").1 += &line;
        }
        Files::read(&files, &format!("[tools.'*']\n{settings}")).expect("there are lines")
    }

    /// Most urgent first.
    pub fn actions(logs: &str, settings: &str) -> Vec<ActionReport> {
        read(logs, settings).judge(&query(false)).actions
    }

    /// The one action that the lines hold.
    #[track_caller]
    pub fn action(logs: &str, settings: &str) -> ActionReport {
        let mut actions = actions(logs, settings);
        assert_eq!(actions.len(), 1, "actions in:\n{logs}");
        actions.remove(0)
    }
}
