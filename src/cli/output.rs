//! Standard output, standard error and `--output`.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};

use crate::mask;

/// Writes to `file`, or else to standard output. A reader that stops early is no error.
pub fn write(file: Option<&Path>, text: &str) -> Result<()> {
    if let Some(path) = file.filter(|path| *path != Path::new("-")) {
        return std::fs::write(path, text).with_context(|| format!("cannot write {}", path.display()));
    }
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

pub fn error(message: &str) {
    tell("error", message);
}

pub fn warn(message: &str) {
    tell("warning", message);
}

fn tell(label: &str, message: &str) {
    // A file's name may hold a line break, which must not start what looks like a new message.
    aside(&format!("{label}: {}\n", mask::text(message.trim_end()).replace('\n', "\n  ")));
}

/// Text for the person, which is no part of the report. It must be safe to print already.
pub fn aside(text: &str) {
    // With standard error closed, nobody is left to tell.
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Otherwise, `colored` decides: by whether standard output is a terminal, and by `NO_COLOR`.
pub fn coloured_unless(plain: bool, render: impl FnOnce() -> String) -> String {
    if plain || std::env::var_os("TERM").is_some_and(|terminal| terminal == "dumb") {
        colored::control::set_override(false);
    }
    let text = render();
    colored::control::unset_override();
    text
}
