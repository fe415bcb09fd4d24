//! Flags, prompts and exit codes.

mod args;
mod cluster;
mod exit;
mod output;
mod settings;
mod triage;
mod when;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use args::{Cli, Command};

/// Runs the command with the process's arguments.
pub fn run() -> ExitCode {
    dispatch(Cli::parse()).unwrap_or_else(|error| {
        output::error(&format!("{error:#}"));
        ExitCode::FAILURE
    })
}

fn dispatch(cli: Cli) -> Result<ExitCode> {
    match cli.command {
        None => triage::run(&cli.triage),
        Some(Command::Demo(_)) => anyhow::bail!("the example is not written yet"),
    }
}
