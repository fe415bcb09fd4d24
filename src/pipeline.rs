//! The pipeline: inputs are read once, and can then be judged any number of times.

use std::cell::{Cell, RefCell};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use crate::base::progress::Progress;
use crate::base::threads;
use crate::config::Config;
use crate::index::{Depth, Indexed, Indexer, Skipped};
use crate::input::{Input, InputGap, Log};
use crate::model::place::Place;
use crate::model::query::{Query, Selection};
use crate::model::report::{ActionReport, Report};
use crate::parse::Parsers;
use crate::report::build;
use crate::verdict;

/// Less than this is read in full sooner than it could be sifted.
const SMALLEST_SIFTED: u64 = 512 << 10;

pub struct Pipeline {
    parsers: Arc<Parsers>,
    logs: Vec<Log>,
    threads: usize,
    mode: Mode,
    /// Read anew if a report needs healthy calls that were skipped.
    indexed: RefCell<Indexed>,
    /// How long the user has waited since the last report.
    waited: Cell<Duration>,
}

impl Pipeline {
    /// `parser_folders` add to the embedded parsers.
    pub fn read(inputs: &[Input], config: &Config, parser_folders: &[PathBuf]) -> Result<Self> {
        Self::read_with(inputs, config, Arc::new(Parsers::load(parser_folders, config)?))
    }

    /// For many runs in one process, which load the parsers once.
    pub fn read_with(inputs: &[Input], config: &Config, parsers: Arc<Parsers>) -> Result<Self> {
        let (threads, mode) = (threads::threads()?, Mode::chosen()?);
        // A bar would be in the way of someone who is pasting.
        let is_typed = inputs.iter().any(Input::is_typed);
        let (began, mut progress) = (Instant::now(), Progress::start((!is_typed).then_some(Duration::ZERO)));
        progress.begin("Loading", None);
        let logs = Log::open_all(inputs, &progress)?;
        let began = if is_typed { Instant::now() } else { began };
        if is_typed {
            progress = Progress::start(Some(Duration::ZERO));
        }
        let indexed = mode.read(&Indexer { logs: &logs, parsers: &parsers, config, threads, progress: &progress })?;
        Ok(Self { parsers, logs, threads, mode, indexed: RefCell::new(indexed), waited: Cell::new(began.elapsed()) })
    }

    /// Reads `inputs` too, as if they had been named last.
    pub fn add(&mut self, inputs: &[Input], config: &Config) -> Result<()> {
        let (progress, earlier) = (Progress::start(Some(Duration::ZERO)), self.logs.len());
        self.logs.extend(Log::open_all(inputs, &progress)?.into_iter().map(|log| log.after(earlier)));
        let indexer =
            Indexer { logs: &self.logs, parsers: &self.parsers, config, threads: self.threads, progress: &progress };
        *self.indexed.get_mut() = self.mode.read(&indexer)?;
        Ok(())
    }

    /// The actions of these tools, healthy ones too. Where healthy calls were skipped, samples stand for them.
    pub fn examples(&self, config: &Config, query: &Query, tools: Vec<String>) -> Vec<ActionReport> {
        let Indexed { manifest, parsed, .. } = &*self.indexed.borrow();
        let selection = Selection { all: true, tools, ..Selection::default() };
        verdict::judge(parsed, manifest, &self.parsers.vocabulary, config, query, |judgement| {
            build::report(judgement, manifest, &self.parsers, &selection, self.threads).actions
        })
    }

    /// The report, without the playbook's words and with nothing masked.
    pub fn judge(&self, config: &Config, query: &Query) -> Report {
        let progress = Progress::start(Some(self.waited.take()));
        let mut indexed = self.indexed.borrow_mut();
        loop {
            progress.begin("Judging", None);
            let Indexed { manifest, parsed, skipped, lines_read } = &*indexed;
            let report = verdict::judge(parsed, manifest, &self.parsers.vocabulary, config, query, |judgement| {
                let counts = skipped.count(&judgement, &query.selection)?;
                let mut report = build::report(judgement, manifest, &self.parsers, &query.selection, self.threads);
                counts.add_to(&mut report);
                Ok(report)
            });
            let depth = match report {
                Ok(report) => {
                    drop(progress);
                    if self.mode == Mode::Tell {
                        _ = writeln!(
                            io::stderr(),
                            "sieve: read {lines_read} of {} lines in full",
                            report.summary.lines
                        );
                    }
                    return report;
                }
                Err(depth) => depth,
            };
            let (logs, parsers) = (&self.logs, &*self.parsers);
            match (Indexer { logs, parsers, config, threads: self.threads, progress: &progress }).index(&depth) {
                Ok(deeper) => *indexed = deeper,
                Err(error) => {
                    indexed.skipped = Skipped::default();
                    let message = format!("calls that looked healthy could not be read again: {error:#}");
                    indexed.manifest.gaps.push(InputGap { place: Place { file: 0, line: 0 }, message });
                }
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    On,
    Off,
    /// On at any size, and says how much was read in full.
    Tell,
}

impl Mode {
    fn read(self, indexer: &Indexer<'_>) -> Result<Indexed> {
        let is_large = indexer.logs.iter().map(|log| log.size).sum::<u64>() >= SMALLEST_SIFTED;
        match self {
            Self::On if !is_large => indexer.read_all(),
            Self::On | Self::Tell => indexer.index(&Depth::Relevant(vec![])),
            Self::Off => indexer.read_all(),
        }
    }

    fn chosen() -> Result<Self> {
        match setting("TRIAGE_SIEVE").as_deref() {
            None | Some("on") => Ok(Self::On),
            Some("off") => Ok(Self::Off),
            Some("tell") => Ok(Self::Tell),
            Some(value) => bail!("TRIAGE_SIEVE is {value:?}; set it to on, off or tell, or unset it"),
        }
    }
}

fn setting(name: &str) -> Option<String> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(|value| value.to_string_lossy().into_owned())
}
