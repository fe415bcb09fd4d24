//! A log of span batches goes in, and is copied with a line for each span. The first of each batch's lines is noted, so
//! that the report cites the log as it is.

use std::io::{self, BufRead, Read, Write};

use crate::base::threads;
use crate::input::envelope::batch;
use crate::input::record::MAX_RECORD;

/// With fewer on its first lines, a line is about one call, and can be skipped as it is.
const FEWEST_SPANS_PER_LINE: u64 = 6;
const TRIED_LINES: usize = 4;
const CHUNK: usize = 4 << 20;

/// For each line of a log, the number of the first line that it became.
pub type FirstLines = Vec<u64>;

pub fn has_batches(log: &mut impl BufRead) -> io::Result<bool> {
    if !log.fill_buf()?.starts_with(b"{\"resourceSpans\"") {
        return Ok(false);
    }
    let mut spans = 0;
    for _ in 0..TRIED_LINES {
        spans += next_line(log)?.and_then(|line| batch::split(&line)).map_or(0, |(_, count)| count);
    }
    Ok(spans >= FEWEST_SPANS_PER_LINE * TRIED_LINES as u64)
}

/// `None` if a line is too long to hold.
pub fn split(log: &mut impl BufRead, copy: &mut impl Write, threads: usize) -> io::Result<Option<FirstLines>> {
    let (mut first_lines, mut written) = (Vec::new(), 0);
    while !log.fill_buf()?.is_empty() {
        let (mut lines, mut bytes) = (Vec::new(), 0);
        while bytes < CHUNK && !log.fill_buf()?.is_empty() {
            let Some(line) = next_line(log)? else { return Ok(None) };
            bytes += line.len();
            lines.push(line);
        }
        for (text, count) in threads::map(lines, threads, |line| batch::split(&line).unwrap_or((line, 1))) {
            copy.write_all(&text)?;
            first_lines.push(written + 1);
            written += count;
        }
    }
    Ok(Some(first_lines))
}

fn next_line(log: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    log.take(MAX_RECORD as u64).read_until(b'\n', &mut line)?;
    Ok((line.len() < MAX_RECORD).then_some(line))
}
