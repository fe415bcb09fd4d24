//! The pipeline: inputs are read once, and can then be judged any number of times.

use std::path::PathBuf;

use anyhow::Result;

use crate::account::Account;
use crate::config::Config;
use crate::correlate::{self, Scene, Tools};
use crate::input::{self, Input, Intake};
use crate::inquiry::Inquiry;
use crate::parse::{Library, Parsed, Reader};
use crate::report::Report;
use crate::verdict::{Court, Kinds};

pub struct Evidence {
    library: Library,
    intake: Intake,
    parsed: Parsed,
}

impl Evidence {
    /// `parser_folders` add to the embedded parsers.
    pub fn read(inputs: &[Input], config: &Config, parser_folders: &[PathBuf]) -> Result<Self> {
        let library = Library::load(parser_folders, config)?;
        let (intake, parsed) = parse(inputs, &library)?;
        Ok(Self { library, intake, parsed })
    }

    /// The report, without the playbook's words and with nothing masked.
    pub fn judge(&self, config: &Config, inquiry: &Inquiry) -> Report {
        judge(&self.parsed, &self.intake, &self.library, config, inquiry)
    }
}

pub fn parse(inputs: &[Input], library: &Library) -> Result<(Intake, Parsed)> {
    let mut reader = Reader::new(library);
    let intake = input::read(inputs, &mut |record| _ = reader.push(record))?;
    Ok((intake, reader.finish()))
}

pub fn judge(parsed: &Parsed, intake: &Intake, library: &Library, config: &Config, inquiry: &Inquiry) -> Report {
    let vocabulary = &library.vocabulary;
    let kinds = Kinds::new(&parsed.events, config, vocabulary);
    let tools = Tools { vocabulary, is_read: &|tool| kinds.is_presumed_read(tool) };
    let scene = Scene::set(parsed, intake, inquiry.zone, inquiry.now, &tools);
    let (correlation, actions) = correlate::correlate(&scene, &tools);
    let court = Court { scene: &scene, forest: &correlation.forest, config, inquiry, vocabulary, kinds: &kinds };
    Account { intake, library, scene: &scene, correlation: &correlation }
        .report(court.judge(actions), &inquiry.selection)
}
