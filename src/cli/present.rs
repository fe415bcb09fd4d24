//! A case goes in; its report is masked, advised on and shown, and the exit status comes out.

use std::mem::ManuallyDrop;
use std::process::ExitCode;

use anyhow::Result;

use super::args::{Format, Presentation};
use super::incident::Incident;
use super::{console, exit};
use crate::config::Config;
use crate::model::report::{NoteCode, Report};
use crate::output::{self, html, markdown, review};
use crate::report::playbook::Playbook;
use crate::report::{mask, redact, worklist};

pub fn playbook(config: &Config, presentation: &Presentation) -> Result<Playbook> {
    Playbook::load(&[config.playbooks.as_slice(), &presentation.playbooks].concat())
}

pub fn present(incident: &Incident, playbook: &Playbook, presentation: &Presentation) -> Result<ExitCode> {
    let mut report = ManuallyDrop::new(incident.judge());
    mask::report(&mut report)?;
    if presentation.redact {
        redact::report(&mut report)?;
    }
    warn_of_gaps(&report);
    worklist::add_totals(&mut report);
    playbook.advise(&mut report, &incident.config, incident.query.now, crate::remote::lookup::curl);
    let (file, config) = (presentation.output.as_deref(), &incident.config);
    let text = || output::text::render(&report, &incident.query.selection);
    match presentation.format {
        Format::Text => console::write(file, &console::coloured_unless(file.is_some(), text)),
        Format::Json => console::stream(file, |out| output::json::write(out, &*report)),
        Format::Csv => console::stream(file, |out| output::csv::write(out, &report)),
        Format::Markdown => {
            console::write(file, &markdown::render(&review::write(&report, config, markdown::MOST_ACTIONS_IN_FULL)))
        }
        Format::Html => {
            console::write(file, &html::render(&review::write(&report, config, html::MOST_ACTIONS_IN_FULL)))
        }
    }?;
    let status = exit::status(&report, presentation.exit_code);
    // Without --exit-code, the screen has said it already.
    let is_on_screen = presentation.format == Format::Text && presentation.output.is_none();
    if let Some(reason) = status.reason.filter(|_| presentation.exit_code || !is_on_screen) {
        console::warn(&format!("{reason} (exit status {})", status.code));
    }
    Ok(status.code.into())
}

pub fn warn_of_gaps(report: &Report) {
    for note in report.notes.iter().filter(|note| note.code == NoteCode::PartialInput) {
        match note.evidence.first() {
            Some(at) => console::warn(&format!("{at}: {}", note.text)),
            None => console::warn(&note.text),
        }
    }
}
