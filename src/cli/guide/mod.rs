//! Guided triage: takes a paste, walks the four questions, and ends with the report and a command that repeats it.

mod interview;
mod no_logs;
mod paste;
mod prompt;
mod terminal;

use std::io::{IsTerminal, Write, stderr, stdin};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::args::TriageArgs;
use super::console;
use super::incident::Incident;
use super::present;
use crate::config::Config;
use crate::report::mask;
use crate::report::playbook::Playbook;
use crate::report::words::shell_word;
use interview::Interview;
use terminal::Terminal;

pub use prompt::Cancelled;

/// Prompts are drawn on standard error, so the report may still go to a pipe.
pub fn has_terminal() -> bool {
    stdin().is_terminal() && stderr().is_terminal()
}

pub fn run(mut args: TriageArgs, mut config: Config, playbook: &Playbook) -> Result<ExitCode> {
    let terminal = Terminal::remember()?;
    let mut flags = Vec::new();
    if args.sources.names_no_input() && args.cluster_settings(&config).is_none() {
        let pasted = paste::read(&terminal)?;
        let (path, setting) = match pasted.trim_ascii() {
            [] => {
                no_logs::ask_for_log().and_then(|(log, setting)| Ok((save("answers.log", log.as_bytes())?, setting)))?
            }
            _ => (save("paste.log", &pasted)?, None),
        };
        flags.push(path.display().to_string());
        args.sources.paths.push(path);
        if let Some(setting) = setting {
            flags.extend(["--set".into(), setting.to_string()]);
            args.sources.set.push(setting);
            config = args.sources.config()?;
        }
    }
    let mut incident = Incident::open(&args, config)?;
    flags.extend(Interview::new(&mut incident, &mut args).run()?);
    drop(terminal);
    console::aside(&format!("\nTo get this report again, without prompts:\n  {}\n\n", command(flags)));
    present::present(&incident, playbook, &args.presentation)
}

/// Keeps what was pasted, where only this user can read it, so that citations and the command have a file to name.
fn save(name: &str, content: &[u8]) -> Result<PathBuf> {
    let saved = || -> std::io::Result<PathBuf> {
        let mut folder = tempfile::Builder::new();
        #[cfg(unix)]
        folder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let path = folder.prefix("triage-").tempdir()?.keep().join(name);
        std::fs::File::create_new(&path)?.write_all(content)?;
        Ok(path)
    };
    saved().context("cannot save the input in the temporary folder; set TMPDIR to a folder that you can write to")
}

/// The command as it was typed, with `flags` in place of `--interactive`.
fn command(flags: Vec<String>) -> String {
    let mut words: Vec<_> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let files = words.split_off(words.iter().position(|word| word == "--").unwrap_or(words.len()));
    words.retain(|word| word != "--interactive" && word != "-i");
    let words = words.into_iter().chain(flags).chain(files).map(|word| quoted(&mask::template(&word)));
    words.fold("triage".into(), |command, word| command + " " + &word)
}

/// Each side of `REF=none` is quoted by itself, so that a plain one stays plain.
fn quoted(word: &str) -> String {
    Vec::from_iter(word.split('=').map(shell_word)).join("=")
}
