//! A log of span batches goes in, and can then be read as if each span had a line. The first of each batch's lines is
//! noted, so that the report cites the log as it is.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

use indexmap::IndexSet;

use crate::base::threads;
use crate::input::envelope::batch::{self, CLOSING, Spans};
use crate::input::record::MAX_RECORD;

/// With fewer on its first lines, a line is about one call, and can be skipped as it is.
const FEWEST_SPANS_PER_LINE: usize = 6;
const TRIED_LINES: usize = 4;
const BLOCK: u64 = 512 << 10;
const BUFFER: usize = 64 << 10;

/// Where each line of the split log has its text in the log itself.
#[derive(Default)]
pub struct Split {
    lines: Vec<SplitLine>,
    openings: IndexSet<String>,
    pub size: u64,
    /// For each line of the log, the number of the first line that it became.
    pub first_lines: Vec<u64>,
}

struct SplitLine {
    /// In the split log.
    start: u64,
    /// In the log itself.
    source: u64,
    length: u32,
    /// `None` for a line that is left whole.
    opening: Option<u32>,
}

/// A line of the log itself.
struct Batch {
    place: Range<u64>,
    spans: Option<Vec<Spans>>,
}

impl Split {
    /// `from` reads a log of this `size` from an offset. `None` if it holds no batches, or a line too long to hold.
    pub fn of<R: Read>(from: impl Fn(u64) -> R + Sync, size: u64, threads: usize) -> io::Result<Option<Self>> {
        if !has_batches(&mut BufReader::new(from(0)))? {
            return Ok(None);
        }
        let blocks = Vec::from_iter((0..size).step_by(BLOCK as usize).map(|start| start..size.min(start + BLOCK)));
        let (mut split, worker) = (Ok(Some(Self::default())), || |block: &Range<u64>| batches(&from, block));
        threads::in_order(&blocks, threads, worker, |_, found| match (&mut split, found) {
            (Ok(Some(split)), Ok(Some(batches))) => batches.into_iter().for_each(|batch| split.add(batch)),
            (Ok(Some(_)), found) => split = found.map(|_| None),
            _ => {}
        });
        split
    }

    fn add(&mut self, Batch { place, spans }: Batch) {
        self.first_lines.push(self.lines.len() as u64 + 1);
        let Some(spans) = spans else { return self.add_line(place.start, (place.end - place.start) as usize, None) };
        for Spans { opening, places } in spans {
            let opening = Some(self.openings.insert_full(opening).0 as u32);
            places.iter().for_each(|span| self.add_line(place.start + span.start as u64, span.len(), opening));
        }
    }

    fn add_line(&mut self, source: u64, length: usize, opening: Option<u32>) {
        self.lines.push(SplitLine { start: self.size, source, length: length as u32, opening });
        self.size += (length + self.frame(opening).map(<[u8]>::len).iter().sum::<usize>()) as u64;
    }

    /// What stands before and after a line's own text.
    fn frame(&self, opening: Option<u32>) -> [&[u8]; 2] {
        opening.map_or([b"", b""], |at| [self.openings[at as usize].as_bytes(), CLOSING])
    }

    /// Fills `buffer` from an offset of the split log. `read` does that for the log itself.
    pub fn fill(
        &self,
        offset: u64,
        mut buffer: &mut [u8],
        read: impl FnOnce(u64, &mut [u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let end = offset + buffer.len() as u64;
        let begun_before = |offset: u64| self.lines.partition_point(|line| line.start < offset);
        let lines = &self.lines[begun_before(offset + 1).saturating_sub(1)..begun_before(end)];
        let Some((first, last)) = lines.first().zip(lines.last()).filter(|_| offset < end) else { return Ok(()) };
        // A line may be far longer than the buffer.
        let wanted = |line: &SplitLine| {
            let text = line.start + self.frame(line.opening)[0].len() as u64;
            [offset, end].map(|at| line.source + at.saturating_sub(text).min(line.length.into()))
        };
        let base = wanted(first)[0];
        let mut source = vec![0; (wanted(last)[1] - base) as usize];
        read(base, &mut source)?;
        for line in lines {
            let ([opening, closing], [from, to]) =
                (self.frame(line.opening), wanted(line).map(|at| (at - base) as usize));
            let passed = offset.saturating_sub(line.start) as usize;
            let closing = &closing[passed.saturating_sub(opening.len() + line.length as usize)..];
            for mut part in [opening.get(passed..).unwrap_or_default(), &source[from..to], closing] {
                let filled = part.read(buffer)?;
                buffer = &mut buffer[filled..];
            }
        }
        Ok(())
    }
}

fn has_batches(log: &mut impl BufRead) -> io::Result<bool> {
    if !log.fill_buf()?.starts_with(b"{\"resourceSpans\"") {
        return Ok(false);
    }
    let (mut spans, mut line) = (0, Vec::new());
    for _ in 0..TRIED_LINES {
        let found = next_line(log, &mut line)?.and_then(batch::split);
        spans += found.iter().flatten().map(|spans| spans.places.len()).sum::<usize>();
    }
    Ok(spans >= FEWEST_SPANS_PER_LINE * TRIED_LINES)
}

/// The lines that start within the block.
fn batches<R: Read>(from: impl Fn(u64) -> R, block: &Range<u64>) -> io::Result<Option<Vec<Batch>>> {
    // The byte before says whether a line starts with the block.
    let mut at = block.start.saturating_sub(1);
    let (mut log, mut line, mut found) = (BufReader::with_capacity(BUFFER, from(at)), Vec::new(), Vec::new());
    if block.start > 0 {
        at += log.by_ref().take(block.end - at).skip_until(b'\n')? as u64;
    }
    while at < block.end {
        let Some(line) = next_line(&mut log, &mut line)? else { return Ok(None) };
        found.push(Batch { place: at..at + line.len() as u64, spans: batch::split(line) });
        at += line.len() as u64;
    }
    Ok(Some(found))
}

/// `None` if it is too long to hold.
fn next_line<'l>(log: &mut impl BufRead, line: &'l mut Vec<u8>) -> io::Result<Option<&'l [u8]>> {
    line.clear();
    log.take(MAX_RECORD as u64).read_until(b'\n', line)?;
    Ok((line.len() < MAX_RECORD).then_some(line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_part_of_the_split_log_reads_as_it_would_from_a_copy() {
        let line = |spans: &str| {
            let resource = r#"{"attributes":[{"key":"service.name","value":{"stringValue":"shop"}}]}"#;
            format!(r#"{{"resourceSpans":[{{"resource":{resource},"scopeSpans":[{{"spans":[{spans}]}}]}}]}}"#) + "\n"
        };
        let (mut log, mut copy) = (String::new(), String::new());
        for batch in 0..900 {
            let spans = Vec::from_iter((0..40).map(|span| format!(r#"{{"name":"{}"}}"#, batch * span)));
            let other = if batch % 100 == 99 { "collector restarted\n" } else { "" };
            log += &(line(&spans.join(",")) + other);
            copy += &(spans.iter().map(|span| line(span)).collect::<String>() + other);
        }
        assert!(log.len() as u64 > BLOCK);
        let from = |offset: u64| &log.as_bytes()[offset as usize..];
        let split = Split::of(from, log.len() as u64, 2).unwrap().unwrap();
        assert_eq!((split.size, split.first_lines.len(), split.first_lines[100]), (copy.len() as u64, 909, 4_001));
        for (number, wanted) in copy.as_bytes().chunks(997).enumerate() {
            let mut found = vec![0; wanted.len()];
            split.fill(number as u64 * 997, &mut found, |offset, buffer| from(offset).read_exact(buffer)).unwrap();
            assert_eq!(found, wanted);
        }
    }
}
