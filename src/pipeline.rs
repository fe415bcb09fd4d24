//! The pipeline: inputs are read once, and can then be judged any number of times.

use std::cell::{Cell, RefCell};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::base::progress::Progress;
use crate::base::threads;
use crate::config::Config;
use crate::index::{Batch, Evidence, Index, Indexed, Indexer, Mode, Review};
use crate::input::{Input, Log};
use crate::model::query::{Query, Selection};
use crate::model::report::{ActionReport, Report};
use crate::parse::Parsers;
use crate::report::build;
use crate::report::merge::{self, InOrder};
use crate::verdict::{self, Judgement};

pub struct Pipeline {
    parsers: Arc<Parsers>,
    logs: Vec<Log>,
    threads: usize,
    mode: Mode,
    /// More is read if a report needs calls that were skipped.
    indexed: RefCell<Indexed>,
    /// How long the user has waited since the last report.
    waited: Cell<Duration>,
}

/// The healthy actions of a large input that a selection lists. They are read and judged as they are taken.
#[derive(Default)]
pub struct Healthy {
    /// Those that were read with the failures.
    read: Vec<ActionReport>,
    batches: Vec<Batch>,
}

impl Healthy {
    pub fn is_empty(&self) -> bool {
        self.batches.is_empty()
    }
}

impl Pipeline {
    /// `parser_folders` add to the embedded parsers.
    pub fn read(inputs: &[Input], config: &Config, parser_folders: &[PathBuf]) -> Result<Self> {
        Self::read_with(inputs, config, Arc::new(Parsers::load(parser_folders, config)?), Mode::chosen()?)
    }

    /// For many runs in one process, which load the parsers once.
    pub fn read_with(inputs: &[Input], config: &Config, parsers: Arc<Parsers>, mode: Mode) -> Result<Self> {
        let threads = threads::threads()?;
        // A bar would be in the way of someone who is pasting.
        let is_typed = inputs.iter().any(Input::is_typed);
        let (began, mut progress) = (Instant::now(), Progress::start((!is_typed).then_some(Duration::ZERO)));
        progress.begin("Loading", None);
        let mut logs = Log::open_all(inputs, &progress)?;
        mode.prepare(&mut logs, threads)?;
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
        self.indexed.replace(self.mode.read(&self.indexer(config, &progress))?);
        Ok(())
    }

    /// The actions of these tools, healthy ones too. Where calls were skipped, samples stand for them.
    pub fn examples(&self, config: &Config, query: &Query, tools: Vec<String>) -> Vec<ActionReport> {
        let (evidence, selection) =
            (&self.indexed.borrow().evidence, Selection { all: true, tools, ..Selection::default() });
        self.conclude(evidence, config, query, |judgement| {
            build::report(judgement, &evidence.manifest, &self.parsers, &selection, self.threads).actions
        })
    }

    /// The report, without the playbook's words and with nothing masked.
    pub fn judge(&self, config: &Config, query: &Query) -> Result<Report> {
        let (mut report, healthy) = self.judge_failures(config, query)?;
        self.list(healthy, config, query, &mut |part| {
            merge::ensure_room_for(&report)?;
            report.actions.extend(part.actions);
            report.secrets.extend(part.secrets);
            Ok(())
        })?;
        Ok(Report { samples: vec![], ..report })
    }

    /// As [`Self::judge`], but of a large input's healthy actions only samples are listed. See [`Report::samples`].
    pub fn judge_by_samples(&self, config: &Config, query: &Query) -> Result<Report> {
        let (mut report, healthy) = self.judge_failures(config, query)?;
        report.actions.extend(healthy.read);
        Ok(report)
    }

    /// As [`Self::judge`], but a large input's healthy actions are left for [`Self::list`].
    pub fn judge_failures(&self, config: &Config, query: &Query) -> Result<(Report, Healthy)> {
        let progress = Progress::start(Some(self.waited.take()));
        let (indexer, mut indexed) = (self.indexer(config, &progress), self.indexed.borrow_mut());
        let (report, healthy) = loop {
            progress.begin("Judging", None);
            if let Some(judged) = self.try_to_judge(&indexer, &mut indexed, query)? {
                break judged;
            }
        };
        drop(progress);
        if self.mode == Mode::Tell {
            let Evidence { lines_read, lines_in_all, .. } = indexed.evidence;
            _ = writeln!(io::stderr(), "sieve: read {lines_read} of {lines_in_all} lines in full");
        }
        Ok((report, healthy))
    }

    /// Hands over the healthy actions in order, some at a time, each lot as a report with nothing else in it.
    pub fn list(
        &self,
        healthy: Healthy,
        config: &Config,
        query: &Query,
        take: &mut dyn FnMut(Report) -> Result<()>,
    ) -> Result<()> {
        let (indexed, mut order) = (self.indexed.borrow(), InOrder::after(healthy.read));
        if let Some(index) = &indexed.index {
            self.judge_batches(index, &healthy.batches, config, query, |part, _| take(order.release_before(part)))?;
        }
        take(order.release_all())
    }

    /// How many were read in full, beside any batches.
    #[cfg(test)]
    pub fn lines_read(&self) -> u64 {
        self.indexed.borrow().evidence.lines_read
    }

    /// `None` if more had to be read, so that it must be tried again.
    fn try_to_judge(
        &self,
        indexer: &Indexer<'_>,
        indexed: &mut Indexed,
        query: &Query,
    ) -> Result<Option<(Report, Healthy)>> {
        let (Indexed { evidence, index }, config) = (&mut *indexed, indexer.config);
        let (report, review) = self.conclude(evidence, config, query, |mut judgement| {
            let review =
                index.as_mut().map(|index| index.review(indexer, evidence, &mut judgement, query)).transpose()?;
            let report = matches!(review, None | Some(Review::Stands { .. }))
                .then(|| build::report(judgement, &evidence.manifest, &self.parsers, &query.selection, self.threads));
            anyhow::Ok((report.unwrap_or_default(), review))
        })?;
        let (Some(review), Some(mut own)) = (review, index.take()) else {
            return Ok(Some((report, Healthy::default())));
        };
        match review {
            Review::ReadEveryCall => *evidence = own.read_every_call(indexer)?,
            Review::ReadMore => *indexed = own.read(indexer)?,
            Review::Stands { counted, to_judge, to_list, like_logs } => {
                let (mut report, mut entangled) = (report, Vec::new());
                merge::add(&mut report, *counted);
                merge::lend_hops(&mut report, &evidence.manifest, &like_logs);
                self.judge_batches(&own, &to_judge, config, query, |part, groups| {
                    merge::ensure_room_for(&report)?;
                    merge::add(&mut report, part);
                    entangled.extend(groups);
                    Ok(())
                })?;
                if entangled.is_empty() {
                    *index = Some(own);
                    if !to_judge.is_empty() {
                        merge::put_in_order(&mut report.actions);
                    }
                    let read = if to_list.is_empty() { vec![] } else { merge::take_healthy(&mut report) };
                    return Ok(Some((report, Healthy { read, batches: to_list })));
                }
                drop(report);
                entangled.into_iter().for_each(|groups| own.suspect(groups));
                *indexed = own.read(indexer)?;
            }
        }
        Ok(None)
    }

    /// `take` gets the report on each batch, with the groups of it that cannot be judged apart.
    fn judge_batches(
        &self,
        index: &Index,
        batches: &[Batch],
        config: &Config,
        query: &Query,
        mut take: impl FnMut(Report, Option<Batch>) -> Result<()>,
    ) -> Result<()> {
        let (unseen, parsers, has_failed) = (Progress::start(None), &*self.parsers, AtomicBool::new(false));
        let threads = if batches.len() == 1 { self.threads } else { 1 };
        let indexer = Indexer { threads, ..self.indexer(config, &unseen) };
        let judge = |batch: &Batch| {
            ensure!(!has_failed.load(Ordering::Relaxed), "an earlier batch failed");
            let (Evidence { manifest, parsed, .. }, lines) = index.read_batch(&indexer, batch)?;
            anyhow::Ok(verdict::judge(&parsed, &manifest, &parsers.vocabulary, config, query, |mut judgement| {
                let entangled = lines.keep_own(&mut judgement);
                (build::report(judgement, &manifest, parsers, &query.selection, threads), entangled)
            }))
        };
        let mut failure = None;
        threads::in_order(
            batches,
            self.threads,
            || judge,
            |_, judged| {
                failure = failure.take().or_else(|| judged.and_then(|(part, entangled)| take(part, entangled)).err());
                has_failed.store(failure.is_some(), Ordering::Relaxed);
            },
        );
        failure.map_or(Ok(()), Err)
    }

    fn conclude<T>(
        &self,
        evidence: &Evidence,
        config: &Config,
        query: &Query,
        then: impl FnOnce(Judgement<'_>) -> T,
    ) -> T {
        verdict::judge(&evidence.parsed, &evidence.manifest, &self.parsers.vocabulary, config, query, then)
    }

    fn indexer<'a>(&'a self, config: &'a Config, progress: &'a Progress) -> Indexer<'a> {
        Indexer { logs: &self.logs, parsers: &self.parsers, config, threads: self.threads, progress }
    }
}
