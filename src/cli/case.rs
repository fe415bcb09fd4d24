//! The logs, and all that a run adds to them before the final verdict.

use anyhow::Result;

use super::args::TriageArgs;
use super::console;
use crate::config::Config;
use crate::model::query::{Query, Selection};
use crate::model::report::Report;
use crate::pipeline::Pipeline;
use crate::remote::lookup::{self, Answer};

pub struct Case {
    pub evidence: Pipeline,
    pub config: Config,
    pub query: Query,
}

impl Case {
    /// Reads the logs, and adds `--answer` and `--lookup`.
    pub fn open(args: &TriageArgs, config: Config) -> Result<Self> {
        let mut case = Self { evidence: args.read(&config)?, query: args.query(), config };
        case.add_answers(&args.judging.answers)?;
        if args.judging.lookup {
            case.ask_suppliers()?;
        }
        Ok(case)
    }

    pub fn judge(&self) -> Report {
        self.evidence.judge(&self.config, &self.query)
    }

    /// The verdicts on another selection than the user's.
    pub fn judge_only(&self, selection: Selection) -> Report {
        self.evidence.judge(&self.config, &Query { selection, ..self.query.clone() })
    }

    pub fn add_answers(&mut self, answers: &[Answer]) -> Result<()> {
        if answers.is_empty() {
            return Ok(());
        }
        let refs = answers.iter().map(|answer| answer.reference.clone()).collect();
        let named = self.judge_only(Selection { refs, ..Selection::default() }).actions;
        for answer in answers {
            self.query.replies.push(answer.reply(&named, &self.query)?);
        }
        Ok(())
    }

    fn ask_suppliers(&mut self) -> Result<()> {
        let report = self.judge();
        let open: Vec<_> = report.actions.iter().filter(|action| action.is_unsettled()).collect();
        let examples = |tools| self.evidence.examples(&self.config, &self.query, tools);
        let asked = lookup::ask(&open, &self.config, self.query.now, &examples);
        asked.warnings.iter().for_each(|warning| console::warn(warning));
        self.query.replies.extend(asked.replies);
        if asked.exports.is_empty() { Ok(()) } else { self.evidence.add(&asked.exports, &self.config) }
    }
}
