//! A case goes in; its report is masked, advised on and shown, and the exit status comes out.

use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::process::ExitCode;

use anyhow::Result;

use super::args::{Format, Presentation};
use super::incident::Incident;
use super::{console, exit};
use crate::config::Config;
use crate::model::report::{NoteCode, Report, TakeActions};
use crate::output::{self, html, markdown, review};
use crate::pipeline::Healthy;
use crate::report::playbook::Playbook;
use crate::report::{mask, redact, worklist};

pub fn playbook(config: &Config, presentation: &Presentation) -> Result<Playbook> {
    Playbook::load(&[config.playbooks.as_slice(), &presentation.playbooks].concat())
}

pub fn present(incident: &Incident, playbook: &Playbook, presentation: &Presentation) -> Result<ExitCode> {
    let (file, config) = (presentation.output.as_deref(), &incident.config);
    let (report, healthy) = match presentation.format {
        Format::Markdown | Format::Html => (incident.judge()?, Healthy::default()),
        Format::Text | Format::Json | Format::Csv => incident.judge_failures()?,
    };
    let finish = |mut report: Report| {
        mask::report(&mut report)?;
        if presentation.redact {
            redact::report(&mut report)?;
        }
        worklist::add_totals(&mut report);
        playbook.advise(&mut report, config, incident.query.now, crate::remote::lookup::curl);
        anyhow::Ok(report)
    };
    let mut report = ManuallyDrop::new(finish(report)?);
    warn_of_gaps(&report);
    let status = exit::status(&report, presentation.exit_code);
    let more = |take: &mut TakeActions<'_>| {
        let listed = (!healthy.is_empty()).then(|| incident.list(healthy, |part| Ok(take(&finish(part)?.actions)?)));
        listed.unwrap_or(Ok(())).map_err(|error| error.downcast().unwrap_or_else(io::Error::other))
    };
    match presentation.format {
        Format::Text => console::stream(file, |out| {
            let mut show = |render: &dyn Fn() -> String| {
                out.write_all(console::coloured_unless(file.is_some(), render).as_bytes())
            };
            more(&mut |actions| show(&|| output::text::rows(&report, actions)))?;
            show(&|| output::text::render(&report, &incident.query.selection))
        }),
        Format::Json => console::stream(file, |out| output::json::write_report(out, &mut report, more)),
        Format::Csv => console::stream(file, |out| output::csv::write(out, &report, more)),
        Format::Markdown => {
            console::write(file, &markdown::render(&review::write(&report, config, markdown::MOST_ACTIONS_IN_FULL)))
        }
        Format::Html => {
            console::write(file, &html::render(&review::write(&report, config, html::MOST_ACTIONS_IN_FULL)))
        }
    }?;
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
