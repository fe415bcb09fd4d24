//! The main command: flags go in, and the report is shown, after the guide if there is one.

use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::cli::args::TriageArgs;
use crate::cli::incident::Incident;
use crate::cli::present::{playbook, present};
use crate::cli::{console, guide};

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
    let incident = ManuallyDrop::new(Incident::open(&args, config)?);
    present(&incident, &playbook, &args.presentation)
}

fn resolved(path: &Path) -> Option<PathBuf> {
    path.canonicalize().or_else(|_| std::path::absolute(path)).ok()
}
