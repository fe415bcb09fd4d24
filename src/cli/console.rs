//! Standard output, standard error and `--output`.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};

use crate::report::mask;

const BUFFER: usize = 64 << 10;

/// Writes to `file`, or else to standard output. A reader that stops early is no error.
pub fn write(file: Option<&Path>, text: &str) -> Result<()> {
    stream(file, |out| out.write_all(text.as_bytes()))
}

/// As [`write`], for text that need not be in memory whole.
pub fn stream(file: Option<&Path>, fill: impl FnOnce(&mut BufWriter<Box<dyn Write>>) -> io::Result<()>) -> Result<()> {
    let fill = |out: Box<dyn Write>| {
        let mut out = BufWriter::with_capacity(BUFFER, out);
        fill(&mut out).and_then(|()| out.flush())
    };
    if let Some(path) = file.filter(|path| *path != Path::new("-")) {
        let written = File::create(path).and_then(|file| fill(Box::new(file)));
        return written.with_context(|| format!("cannot write {}", path.display()));
    }
    match fill(Box::new(io::stdout().lock())) {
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
