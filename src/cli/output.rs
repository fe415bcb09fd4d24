//! Standard output, standard error and `--output`.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};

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
    // With standard error closed, nobody is left to tell.
    let _ = writeln!(io::stderr(), "{label}: {message}");
}
