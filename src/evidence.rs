//! The pipeline: inputs are read once, and can then be judged any number of times.

use std::cell::{Cell, RefCell};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use crate::account::Account;
use crate::config::Config;
use crate::correlate::{self, Scene, Tools};
use crate::input::{Gap, Input, Intake, Log, Place};
use crate::inquiry::Inquiry;
use crate::parse::{Library, Parsed};
use crate::progress::Progress;
use crate::report::Report;
use crate::sieve::{Depth, Sieve, Sifted, Skipped};
use crate::verdict::{Court, Judgement, Kinds};
use crate::workers;

/// Less than this is read in full sooner than it could be sifted.
const SMALLEST_SIFTED: u64 = 512 << 10;

pub struct Evidence {
    library: Library,
    logs: Vec<Log>,
    threads: usize,
    mode: Mode,
    /// Read anew if a report needs healthy calls that were skipped.
    sifted: RefCell<Sifted>,
    /// How long the user has waited since the last report.
    waited: Cell<Duration>,
}

impl Evidence {
    /// `parser_folders` add to the embedded parsers.
    pub fn read(inputs: &[Input], config: &Config, parser_folders: &[PathBuf]) -> Result<Self> {
        let library = Library::load(parser_folders, config)?;
        let (threads, mode) = (workers::threads()?, Mode::chosen()?);
        // A bar would be in the way of someone who is pasting.
        let is_typed = inputs.iter().any(Input::is_typed);
        let (began, mut progress) = (Instant::now(), Progress::start((!is_typed).then_some(Duration::ZERO)));
        progress.begin("Loading", None);
        let logs = Log::open_all(inputs, &progress)?;
        let began = if is_typed { Instant::now() } else { began };
        if is_typed {
            progress = Progress::start(Some(Duration::ZERO));
        }
        let sieve = Sieve { logs: &logs, library: &library, config, threads, progress: &progress };
        let is_large = logs.iter().map(|log| log.size).sum::<u64>() >= SMALLEST_SIFTED;
        let sifted = match mode {
            Mode::On if !is_large => sieve.read_all()?,
            Mode::On | Mode::Tell => sieve.sift(&Depth::Relevant(vec![]))?,
            Mode::Off => sieve.read_all()?,
        };
        Ok(Self { library, logs, threads, mode, sifted: RefCell::new(sifted), waited: Cell::new(began.elapsed()) })
    }

    /// The report, without the playbook's words and with nothing masked.
    pub fn judge(&self, config: &Config, inquiry: &Inquiry) -> Report {
        let progress = Progress::start(Some(self.waited.take()));
        let mut sifted = self.sifted.borrow_mut();
        loop {
            progress.begin("Judging", None);
            let Sifted { intake, parsed, skipped, lines_read } = &*sifted;
            let report = hear(parsed, intake, &self.library, config, inquiry, |account, judgement| {
                let counts = skipped.count(account, &judgement.verdicts, &inquiry.selection)?;
                let mut report = account.report(judgement, &inquiry.selection, self.threads);
                counts.add_to(&mut report.summary);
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
            let (logs, library) = (&self.logs, &self.library);
            match (Sieve { logs, library, config, threads: self.threads, progress: &progress }).sift(&depth) {
                Ok(deeper) => *sifted = deeper,
                Err(error) => {
                    sifted.skipped = Skipped::default();
                    let message = format!("calls that looked healthy could not be read again: {error:#}");
                    sifted.intake.gaps.push(Gap { place: Place { file: 0, line: 0 }, message });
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

/// Reads every line.
#[cfg(any(fuzzing, test))]
pub fn parse(inputs: &[Input], library: &Library) -> Result<(Intake, Parsed)> {
    let mut reader = crate::parse::Reader::new(library);
    let intake = crate::input::read(inputs, &mut |record| _ = reader.push(record))?;
    Ok((intake, reader.finish(1)))
}

#[cfg(any(fuzzing, test))]
pub fn judge(parsed: &Parsed, intake: &Intake, library: &Library, config: &Config, inquiry: &Inquiry) -> Report {
    hear(parsed, intake, library, config, inquiry, |account, judgement| {
        account.report(judgement, &inquiry.selection, 1)
    })
}

/// Correlates and judges the events, and hands the outcome to `conclude`.
pub fn hear<T>(
    parsed: &Parsed,
    intake: &Intake,
    library: &Library,
    config: &Config,
    inquiry: &Inquiry,
    conclude: impl for<'a> FnOnce(&Account<'a>, Judgement<'a>) -> T,
) -> T {
    let vocabulary = &library.vocabulary;
    let kinds = Kinds::new(&parsed.events, config, vocabulary, inquiry.strict);
    let tools =
        Tools { vocabulary, is_read: &|tool| kinds.is_presumed_read(tool), may_write: &|tool| kinds.may_write(tool) };
    loop {
        let scene = Scene::set(parsed, intake, inquiry.zone, inquiry.now, &tools);
        let (correlation, actions) = correlate::correlate(&scene, &tools);
        // A tool that turns out to write had its lines linked as a read's, so they are linked again.
        if kinds.unmask_writes(&correlation.forest, &actions) {
            continue;
        }
        let court = Court { scene: &scene, forest: &correlation.forest, config, inquiry, vocabulary, kinds: &kinds };
        return conclude(&Account { intake, library, scene: &scene, correlation: &correlation }, court.judge(actions));
    }
}
