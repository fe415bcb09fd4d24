//! The two kinds of prompt. Each offers "I don't know", and Enter alone chooses it.

use std::fmt;
use std::io::ErrorKind;

use anyhow::Result;
use dialoguer::{Input, Select};

use crate::cli::console;
use crate::output::text::Screen;
use crate::report::mask;
use crate::report::words::one_line;

const DONT_KNOW: &str = "I don't know";

/// The user pressed Ctrl-C.
#[derive(Debug)]
pub struct Cancelled;

impl fmt::Display for Cancelled {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("cancelled")
    }
}

impl std::error::Error for Cancelled {}

/// Wrapped, and safe whatever log text it quotes.
pub fn say(lead: &str, text: &str) {
    let mut screen = Screen::default();
    screen.say(lead, &mask::text(text));
    console::aside(&screen.finish());
}

/// Nothing, for "I don't know".
pub fn choose<T: Copy>(question: &str, options: &[(&str, T)]) -> Result<Option<T>> {
    say("  ?  ", question);
    let labels: Vec<_> = [DONT_KNOW].into_iter().chain(options.iter().map(|(label, _)| *label)).collect();
    let indented = labels.iter().map(|label| format!("   {label}"));
    let chosen = Select::new().items(indented).default(0).interact_opt().map_err(failure)?.unwrap_or(0);
    say("     ", labels[chosen]);
    Ok(chosen.checked_sub(1).map(|index| options[index].1))
}

/// Asks until `read` accepts the text. Nothing, for "I don't know".
pub fn ask<T>(question: &str, read: impl Fn(&str) -> Result<T, String>) -> Result<Option<T>> {
    say("  ?  ", question);
    loop {
        let input = Input::<String>::new().with_prompt(format!("     (Enter alone: {DONT_KNOW})")).allow_empty(true);
        let text = one_line(&input.interact_text().map_err(failure)?);
        if text.is_empty() || text == "?" || text.eq_ignore_ascii_case(DONT_KNOW) {
            return Ok(None);
        }
        match read(&text) {
            Ok(value) => return Ok(Some(value)),
            Err(problem) => say("     ", &problem),
        }
    }
}

fn failure(dialoguer::Error::IO(error): dialoguer::Error) -> anyhow::Error {
    if error.kind() == ErrorKind::Interrupted { Cancelled.into() } else { error.into() }
}
