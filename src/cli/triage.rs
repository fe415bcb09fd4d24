//! The main command: read, judge, advise, mask, show.

use std::process::ExitCode;

use anyhow::Result;

use super::args::{Format, Presentation, TriageArgs};
use super::{exit, output};
use crate::render;
use crate::report::{NoteCode, Report};

pub fn run(args: &TriageArgs) -> Result<ExitCode> {
    let config = args.sources.config()?;
    let evidence = args.read(&config)?;
    present(evidence.judge(&config, &args.inquiry()), &args.presentation)
}

fn present(report: Report, presentation: &Presentation) -> Result<ExitCode> {
    for note in report.notes.iter().filter(|note| note.code == NoteCode::PartialInput) {
        output::warn(&note.text);
    }
    let text = match presentation.format {
        Format::Text | Format::Json => render::json::render(&report)?,
    };
    output::write(presentation.output.as_deref(), &text)?;
    Ok(exit::status(&report, presentation.exit_code))
}
