//! Flags, prompts and exit codes.

mod args;
mod audit;
mod case;
mod cluster;
mod demo;
mod exit;
mod guide;
mod init;
mod output;
mod parsers;
mod reference;
mod settings;
mod triage;
mod when;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::mask;
use args::{Cli, Command};

/// Runs the command with the process's arguments.
pub fn run() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() => return wrong_usage(&error),
        Err(help) => help.exit(),
    };
    dispatch(cli).unwrap_or_else(|error| {
        if error.is::<guide::Cancelled>() {
            output::aside("\n");
            return ExitCode::from(130);
        }
        output::error(&format!("{error:#}"));
        ExitCode::FAILURE
    })
}

fn dispatch(cli: Cli) -> Result<ExitCode> {
    match cli.command {
        None => triage::run(cli.triage),
        Some(Command::Demo(presentation)) => demo::run(&presentation),
        Some(Command::Audit(args)) => audit::run(&args),
        Some(Command::Init(args)) => init::run(&args),
        Some(Command::Explain(args)) => reference::explain(&args),
        Some(Command::Parsers(args)) => parsers::run(&args),
        Some(Command::Events(sources)) => parsers::events(&sources),
        Some(Command::Schema) => reference::schema(),
        Some(Command::Completions { shell }) => reference::completions(shell),
        Some(Command::Man) => reference::man(),
    }
}

/// clap quotes the faulty argument, which may hold anything.
fn wrong_usage(error: &clap::Error) -> ExitCode {
    output::aside(&mask::text(&error.render().to_string()));
    ExitCode::from(2)
}
