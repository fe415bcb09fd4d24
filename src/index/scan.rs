//! The first pass: every line of every log is sorted into noise, steps, and lines that must be read in full.

use std::ops::Range;
use std::sync::Mutex;

use anyhow::Result;

use super::builder::IndexBuilder;
use super::columns::{Recorder, Recording};
use super::indexer::Indexer;
use super::masks::Fit;
use super::newlines::{self, Line, PADDING};
use super::shapes::{Findings, Role, Sense, Shapes};
use super::slots::{Form, LONGEST_LINE};
use super::summary::Oracle;
use super::survey::{Join, Part, Surveyor, Surveys};
use crate::base::threads;
use crate::input::{LineStart, Log};

/// It fits a core's cache.
const BLOCK: u64 = 256 << 10;
/// How far past its end a block is read at first, for the rest of its last line.
const OVERHANG: u64 = 2 << 10;
/// So many lines, with their stencils, fit a core's fastest cache.
const BATCH: usize = u64::BITS as usize;
/// Further copies of a line that says nothing are skipped, even if it is dependent.
const MOST_IDLE_COPIES: u64 = 16;

pub fn scan(
    indexer: &Indexer<'_>,
    oracle: Oracle<'_>,
    loaded: &[(String, Form)],
) -> Result<(Surveys, IndexBuilder, Findings)> {
    let mut joins: Vec<Option<Join>> = indexer.logs.iter().map(|log| log.is_plain().then(Join::default)).collect();
    let blocks = |log: usize| {
        let size = indexer.logs[log].size;
        (0..size.div_ceil(BLOCK)).map(move |block| (log, block * BLOCK..size.min((block + 1) * BLOCK)))
    };
    let jobs: Vec<(usize, Range<u64>)> =
        (0..joins.len()).filter(|&log| joins[log].is_some()).flat_map(blocks).collect();
    indexer.progress.begin("Searching", Some(jobs.iter().map(|(_, range)| range.end - range.start).sum()));
    let (findings, mut builder, mut failure) = (Mutex::new(Findings::default()), IndexBuilder::new(), None);
    let worker = || {
        let (mut scanner, mut buffer, mut bounds) =
            (Scanner::new(Shapes::new(oracle, loaded, &findings)), vec![], vec![]);
        move |(log, range): &(usize, Range<u64>)| {
            let starts = read_block(&indexer.logs[*log], range, &mut buffer)?;
            let size = buffer.len() - starts.start;
            anyhow::Ok(scanner.scan(&newlines::lines(&buffer, starts, &mut bounds), size))
        }
    };
    threads::in_order(&jobs, indexer.threads, worker, |(log, range), block| match (block, &mut joins[*log]) {
        (Ok((part, recording)), Some(join)) => {
            builder.add(*log, Some(join.add(range.start, part)), recording);
            builder.foresee(range, indexer.logs[*log].size);
            indexer.progress.advance(range.end - range.start);
        }
        (block, _) => failure = failure.take().or(block.err()),
    });
    let surveys = joins.into_iter().map(|join| join.map(Join::finish)).collect();
    failure.map_or(Ok((surveys, builder, std::mem::take(&mut threads::lock(&findings)))), Err)
}

/// Reads the lines that start within `range`, with padding after them. Returns where the range lies in `buffer`.
fn read_block(log: &Log, range: &Range<u64>, buffer: &mut Vec<u8>) -> Result<Range<usize>> {
    // The byte before says whether a line starts with the block.
    let start = range.start.saturating_sub(1);
    let within = (range.start - start) as usize..(range.end - start) as usize;
    let mut filled = 0;
    for beyond in [OVERHANG, LONGEST_LINE as u64] {
        let end = (log.size.min(range.end + beyond) - start) as usize;
        buffer.resize(end + PADDING, 0);
        log.read_at(start + filled as u64, &mut buffer[filled..end])?;
        filled = end;
        if buffer[within.end - 1..end].contains(&b'\n') {
            break;
        }
    }
    Ok(within)
}

/// One thread's part of the pass.
struct Scanner<'a> {
    shapes: Shapes<'a>,
    surveyor: Surveyor,
    recorder: Recorder,
}

impl<'a> Scanner<'a> {
    fn new(shapes: Shapes<'a>) -> Self {
        Self { shapes, surveyor: Surveyor::default(), recorder: Recorder::default() }
    }

    /// `size` is from the block's start to the end of its padding.
    /// Noise and steps alternate at random, so each has a loop of its own.
    fn scan(&mut self, lines: &[Line<'_>], size: usize) -> (Part, Recording) {
        let (mut fits, mut senses, mut copies) = ([Fit::default(); BATCH], [Sense::IDLE; BATCH], Copies::default());
        for (batch, first) in std::iter::zip(lines.chunks(BATCH), (1..).step_by(BATCH)) {
            let start =
                |at: usize| LineStart { number: first + at as u64, offset: (size - batch[at].onward.len()) as u64 };
            let (fits, senses) = (&mut fits[..batch.len()], &mut senses[..batch.len()]);
            let mut unsettled = self.shapes.skim(batch, fits, senses);
            while unsettled != 0 {
                let at = unsettled.trailing_zeros() as usize;
                unsettled &= unsettled - 1;
                senses[at] = match batch[at].text() {
                    None => Sense::DEPENDENT,
                    Some(line) if copies.is_idle(line, start(at), &self.shapes) => Sense::IDLE,
                    Some(line) => {
                        let sense = self.shapes.read(line, fits[at], start(at), &mut self.recorder);
                        copies.note(line, start(at), sense);
                        sense
                    }
                };
            }
            senses.iter().enumerate().for_each(|(at, &sense)| self.surveyor.add(start(at), sense));
        }
        (self.surveyor.finish(lines.len() as u64), self.recorder.finish())
    }
}

/// The latest run of copies of a dependent line.
#[derive(Default)]
struct Copies<'a> {
    line: &'a [u8],
    /// The numbers of its lines.
    run: Range<u64>,
    is_idle: bool,
}

impl<'a> Copies<'a> {
    #[inline]
    fn is_next(&self, line: &[u8], at: LineStart) -> bool {
        at.number == self.run.end && line == self.line
    }

    /// If so, the line joins the run.
    #[inline]
    fn is_idle(&mut self, line: &[u8], at: LineStart, shapes: &Shapes<'_>) -> bool {
        self.is_idle = self.is_next(line, at)
            && self.run.end - self.run.start >= MOST_IDLE_COPIES
            && (self.is_idle || shapes.is_idle(line));
        self.run.end += u64::from(self.is_idle);
        self.is_idle
    }

    #[inline]
    fn note(&mut self, line: &'a [u8], at: LineStart, sense: Sense) {
        if sense.role == Role::Dependent {
            let first = if self.is_next(line, at) { self.run.start } else { at.number };
            (self.line, self.run) = (line, first..at.number + 1);
        }
    }
}
