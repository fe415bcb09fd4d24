//! The pipeline: inputs are read once, and can then be judged any number of times.

use std::path::PathBuf;

use crate::config::Config;
use crate::input::Input;
use crate::inquiry::Inquiry;
use crate::report::Report;

pub struct Evidence;

impl Evidence {
    /// `parser_folders` add to the embedded parsers.
    pub fn read(_inputs: &[Input], _config: &Config, _parser_folders: &[PathBuf]) -> anyhow::Result<Self> {
        Ok(Self)
    }

    /// The report, without the playbook's words and with nothing masked.
    pub fn judge(&self, _config: &Config, _inquiry: &Inquiry) -> Report {
        Report {
            schema: crate::report::SCHEMA,
            summary: crate::report::Summary::default(),
            evidence_until: None,
            actions: vec![],
            files: vec![],
            unread: vec![],
            notes: vec![],
            tools: vec![],
        }
    }
}
