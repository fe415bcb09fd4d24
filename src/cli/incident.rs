//! The flags go in; the report comes out, on the logs and on what the journal, answers and lookups add to them.

use anyhow::Result;

use super::args::TriageArgs;
use super::console;
use crate::base::time::ReportTime;
use crate::config::Config;
use crate::journal::{self, Entry, Journal};
use crate::model::query::{Query, Reply, Selection};
use crate::model::report::{ActionReport, Report};
use crate::pipeline::{Healthy, Pipeline};
use crate::remote::lookup::{self, PersonAnswer};

pub struct Incident {
    pub pipeline: Pipeline,
    pub config: Config,
    pub query: Query,
    journal: Option<Journal>,
}

impl Incident {
    pub fn new(pipeline: Pipeline, config: Config, query: Query) -> Self {
        Self { pipeline, config, query, journal: None }
    }

    /// Reads the logs, and adds `--journal`, `--answer` and `--lookup`.
    pub fn open(args: &TriageArgs, config: Config) -> Result<Self> {
        let journal = args.judging.journal.as_deref().map(Journal::read).transpose()?;
        let mut incident = Self::new(args.read(&config)?, config, args.query());
        if let Some(journal) = journal {
            let named = incident.named(journal::references(&journal))?;
            let unused = journal::add_evidence(&journal, &named, &mut incident.query);
            journal.warnings.iter().chain(&unused).for_each(|warning| console::warn(warning));
            incident.journal = Some(journal);
        }
        incident.add_answers(&args.judging.answers)?;
        if args.judging.lookup {
            incident.ask_suppliers()?;
        }
        Ok(incident)
    }

    pub fn judge(&self) -> Result<Report> {
        self.judge_only(self.query.selection.clone())
    }

    /// The verdicts on another selection than the user's.
    pub fn judge_only(&self, selection: Selection) -> Result<Report> {
        Ok(self.marked(self.pipeline.judge(&self.config, &Query { selection, ..self.query.clone() })?))
    }

    /// As [`Self::judge`], but a large input's healthy actions are left for [`Self::list`].
    pub fn judge_failures(&self) -> Result<(Report, Healthy)> {
        let (report, healthy) = self.pipeline.judge_failures(&self.config, &self.query)?;
        Ok((self.marked(report), healthy))
    }

    pub fn list(&self, healthy: Healthy, mut take: impl FnMut(Report) -> Result<()>) -> Result<()> {
        self.pipeline.list(healthy, &self.config, &self.query, &mut |part| take(self.marked(part)))
    }

    fn marked(&self, mut report: Report) -> Report {
        self.journal.iter().for_each(|journal| journal::mark_done(journal, &mut report));
        report
    }

    /// An answer that was given to the guide. It is saved, since no flag holds it.
    pub fn add_spoken(&mut self, answer: PersonAnswer) -> Result<()> {
        let named = self.named(vec![answer.reference.clone()])?;
        let reply = answer.reply(&named, &self.query)?;
        named.iter().filter(|action| action.id == reply.action).try_for_each(|action| self.saver()(action, &reply))?;
        self.query.replies.push(reply);
        Ok(())
    }

    fn add_answers(&mut self, answers: &[PersonAnswer]) -> Result<()> {
        let named = self.named(answers.iter().map(|answer| answer.reference.clone()).collect())?;
        for answer in answers {
            self.query.replies.push(answer.reply(&named, &self.query)?);
        }
        Ok(())
    }

    /// The actions that have one of these references, whatever the user's filters are.
    fn named(&self, refs: Vec<String>) -> Result<Vec<ActionReport>> {
        Ok(if refs.is_empty() { vec![] } else { self.judge_only(Selection { refs, ..Selection::default() })?.actions })
    }

    fn ask_suppliers(&mut self) -> Result<()> {
        let report = self.judge()?;
        let open: Vec<_> = report.actions.iter().filter(|action| action.is_unsettled()).collect();
        let examples = |tools| self.pipeline.examples(&self.config, &self.query, tools);
        let asked = lookup::ask(&open, &self.config, self.query.now, &examples, &self.saver());
        asked.warnings.iter().for_each(|warning| console::warn(warning));
        self.query.replies.extend(asked.replies);
        if !asked.exports.is_empty() {
            self.pipeline.add(&asked.exports, &self.config)?;
            self.save_listed(asked.listed)?;
        }
        Ok(())
    }

    /// What a list holds for a write is saved only where the list, judged as an export, settled that write.
    fn save_listed(&self, listed: Vec<Reply>) -> Result<()> {
        let Some(report) = self.journal.is_some().then(|| self.judge()).transpose()? else { return Ok(()) };
        // A list may lag behind the clock, so it must not answer for an attempt that later logs will show.
        let until = report.evidence_until.and_then(ReportTime::utc);
        let began = until.max(self.query.complete_until).map(|until| until.min(self.query.now));
        for reply in listed {
            let is_listed =
                |receipt: &String| reply.holdings.items().iter().any(|it| it.receipt.as_ref() == Some(receipt));
            let is_settled = |action: &&ActionReport| !action.is_unsettled() && action.receipts.iter().all(is_listed);
            if let Some(action) = report.actions.iter().find(|action| action.id == reply.action).filter(is_settled) {
                self.saver()(action, &Reply { began, ..reply })?;
            }
        }
        Ok(())
    }

    /// What writes a reply to the journal, if there is one.
    fn saver(&self) -> impl Fn(&ActionReport, &Reply) -> Result<()> + Sync {
        let (journal, now) = (self.journal.as_ref(), self.query.now);
        move |action, reply| journal.map_or(Ok(()), |journal| journal.save(&Entry::of_reply(action, reply, now)))
    }
}
