//! The main command: read, judge, mask, advise, show.

use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::cli::args::{Format, Presentation, TriageArgs};
use crate::cli::case::Case;
use crate::cli::{console, exit, guide};
use crate::config::Config;
use crate::model::report::{NoteCode, Report};
use crate::output;
use crate::output::review;
use crate::output::{html, markdown};
use crate::report::mask;
use crate::report::playbook::Playbook;
use crate::report::{redact, worklist};

pub fn run(args: TriageArgs) -> Result<ExitCode> {
    let config = args.sources.config()?;
    let playbook = playbook(&config, &args.presentation)?;
    args.sources.protect_from(args.presentation.output.as_deref())?;
    let [journal, output] = [&args.judging.journal, &args.presentation.output].map(|path| resolved(path.as_deref()?));
    ensure!(journal.is_none() || journal != output, "--output would overwrite the journal; choose another name");
    if args.judging.interactive || (args.sources.names_no_input() && args.cluster_settings(&config).is_none()) {
        if guide::has_terminal() {
            return guide::run(args, config, &playbook);
        } else if args.judging.interactive {
            console::warn("--interactive needs a terminal, so nothing is asked; use --answer and --set instead");
        }
    }
    // The process is about to end, which frees a large case sooner than dropping it does.
    let case = ManuallyDrop::new(Case::open(&args, config)?);
    present(&case, &playbook, &args.presentation)
}

fn resolved(path: &Path) -> Option<PathBuf> {
    path.canonicalize().or_else(|_| std::path::absolute(path)).ok()
}

pub fn playbook(config: &Config, presentation: &Presentation) -> Result<Playbook> {
    Playbook::load(&[config.playbooks.as_slice(), &presentation.playbooks].concat())
}

pub fn present(case: &Case, playbook: &Playbook, presentation: &Presentation) -> Result<ExitCode> {
    let mut report = ManuallyDrop::new(case.judge());
    mask::report(&mut report)?;
    if presentation.redact {
        redact::report(&mut report)?;
    }
    warn_of_gaps(&report);
    worklist::add_totals(&mut report);
    playbook.advise(&mut report, &case.config, case.query.now, crate::remote::lookup::curl);
    let (file, config) = (presentation.output.as_deref(), &case.config);
    let text = || output::text::render(&report, &case.query.selection);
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
