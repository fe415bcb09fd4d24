//! `--format json`: a report or an audit goes in; one JSON object comes out.

use std::io::{self, Write};

use serde::Serialize;

pub fn write(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    out.write_all(b"\n")
}
