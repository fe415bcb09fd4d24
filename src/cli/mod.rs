//! The command line goes in; its command runs, and the exit status comes out.

mod args;
mod cluster;
mod commands;
mod console;
mod exit;
mod guide;
mod incident;
mod present;
mod settings;
mod when;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use clap::error::{ContextKind, ContextValue};

use crate::report::mask;
use crate::report::words::one_line;
use args::{Cli, Command};
use commands::{audit, demo, init, note, parsers, reference, triage};

/// Runs the command with the process's arguments.
pub fn run() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() => return wrong_usage(&error),
        Err(help) => help.exit(),
    };
    mask::prepare();
    dispatch(cli).unwrap_or_else(|error| {
        if error.is::<guide::Cancelled>() {
            console::aside("\n");
            return ExitCode::from(130);
        }
        console::error(&format!("{error:#}"));
        ExitCode::FAILURE
    })
}

fn dispatch(cli: Cli) -> Result<ExitCode> {
    match cli.command {
        None => triage::run(cli.triage),
        Some(Command::Demo(presentation)) => demo::run(&presentation),
        Some(Command::Audit(args)) => audit::run(&args),
        Some(Command::Init(args)) => init::run(&args),
        Some(Command::Note(args)) => note::run(args),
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
    let mut message = error.render().to_string();
    if let Some(ContextValue::String(value)) =
        error.get(ContextKind::InvalidValue).or(error.get(ContextKind::InvalidArg))
        && let Some((_, later_lines)) = value.split_once('\n')
    {
        message = message.replacen(&format!("\n{later_lines}"), &format!(" {}", one_line(later_lines)), 1);
    }
    // In clap's tip, "pass" announces no password.
    console::aside(&message.split("to pass ").map(mask::text).collect::<Vec<_>>().join("to pass "));
    ExitCode::from(2)
}
