//! Every line of every log is sorted into noise, compact events, and lines that must be read in full.

use std::ops::Range;
use std::sync::Mutex;

use anyhow::Result;

use foldhash::HashMap;

use super::kept::{BlockJoiner, BlockLines, KeptByLog, KeptLines, LineKeeper};
use crate::base::threads;
use crate::index::indexer::Indexer;
use crate::index::shapes::{
    self, Catalogue, Dates, LONGEST_LINE, LineClass, LineParser, MaskChoice, PADDING, PaddedLine, Shapes, Treatment,
};
use crate::index::store::{Recorder, Recording, StoreBuilder};
use crate::input::{self, LineStart, Log};
use crate::model::place::FileId;
use crate::parse::Known;

/// It fits a core's cache.
const BLOCK: u64 = 256 << 10;
/// How far past its end a block is read at first, for the rest of its last line.
const OVERHANG: u64 = 2 << 10;
/// So many lines, with their masks, fit a core's fastest cache.
const BATCH: usize = u64::BITS as usize;
/// Further copies of a line that says nothing are skipped, even if it is dependent.
const MOST_IDLE_COPIES: u64 = 16;

pub struct Scanned {
    pub kept: KeptByLog,
    pub store: StoreBuilder,
    pub catalogue: Catalogue,
}

pub fn scan(indexer: &Indexer<'_>, known_tools: &Known, dates: Dates) -> Result<Scanned> {
    let Indexer { logs, parsers, progress, .. } = *indexer;
    let layouts = threads::map(logs, indexer.threads, |log| log.is_plain().then(|| input::table_header(log)));
    let mut joiners: Vec<_> = layouts.iter().map(|plain| plain.as_ref().map(|_| BlockJoiner::default())).collect();
    let blocks = |log: usize| {
        let size = logs[log].size;
        (0..size.div_ceil(BLOCK)).map(move |block| (log, block * BLOCK..size.min((block + 1) * BLOCK)))
    };
    let jobs: Vec<(usize, Range<u64>)> =
        (0..logs.len()).filter(|&log| layouts[log].is_some()).flat_map(blocks).collect();
    progress.begin("Searching", Some(jobs.iter().map(|(_, range)| range.end - range.start).sum()));
    let (catalogue, own_values) = (Mutex::new(Catalogue::default()), shapes::own_values(parsers, known_tools)?);
    let worker = || {
        let (mut scanners, mut buffer, mut bounds) = (HashMap::default(), vec![], vec![]);
        let (layouts, catalogue, own_values) = (&layouts, &catalogue, &own_values);
        move |(log, range): &(usize, Range<u64>)| {
            let header = layouts[*log].iter().flatten().next().map(|(_, header)| header.as_str());
            let shapes = || Shapes::new(LineParser { parsers, known_tools, dates, header }, own_values, catalogue);
            let scanner = scanners.entry(header).or_insert_with(|| Scanner::new(shapes()));
            let starts = read_block(&logs[*log], range, &mut buffer)?;
            let size = buffer.len() - starts.start;
            anyhow::Ok(scanner.scan(&shapes::lines(&buffer, starts, &mut bounds), size))
        }
    };
    let (mut store, mut failure) = (StoreBuilder::new(), None);
    threads::in_order(&jobs, indexer.threads, worker, |(log, range), block| match (block, &mut joiners[*log]) {
        (Ok((lines, recording)), Some(joiner)) => {
            store.add(FileId(*log), Some(joiner.add(range.start, lines)), recording);
            store.foresee(range, logs[*log].size);
            progress.advance(range.end - range.start);
        }
        (block, _) => failure = failure.take().or(block.err()),
    });
    let finish = |(joiner, layout): (Option<BlockJoiner>, &Option<Option<_>>)| {
        Some(KeptLines { header: layout.clone()?, ..joiner?.finish() })
    };
    let kept = std::iter::zip(joiners, &layouts).map(finish).collect();
    let catalogue = std::mem::take(&mut *threads::lock(&catalogue));
    failure.map_or(Ok(Scanned { kept, store, catalogue }), Err)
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
    keeper: LineKeeper,
    recorder: Recorder,
}

impl<'a> Scanner<'a> {
    fn new(shapes: Shapes<'a>) -> Self {
        Self { shapes, keeper: LineKeeper::default(), recorder: Recorder::default() }
    }

    /// `size` is from the block's start to the end of its padding.
    /// Noise and events alternate at random, so each has a loop of its own.
    fn scan(&mut self, lines: &[PaddedLine<'_>], size: usize) -> (BlockLines, Recording) {
        let (mut fits, mut classes, mut copies) =
            ([MaskChoice::default(); BATCH], [LineClass::IDLE; BATCH], Copies::default());
        for (batch, first) in std::iter::zip(lines.chunks(BATCH), (1..).step_by(BATCH)) {
            let start =
                |at: usize| LineStart { number: first + at as u64, offset: (size - batch[at].onward.len()) as u64 };
            let (fits, classes) = (&mut fits[..batch.len()], &mut classes[..batch.len()]);
            let mut unsettled = self.shapes.skim(batch, fits, classes);
            while unsettled != 0 {
                let at = unsettled.trailing_zeros() as usize;
                unsettled &= unsettled - 1;
                classes[at] = match batch[at].text() {
                    None => LineClass::DEPENDENT,
                    Some(line) if copies.is_idle(line, start(at), &self.shapes) => LineClass::IDLE,
                    Some(line) => {
                        let class = self.shapes.read(line, fits[at], start(at), &mut self.recorder);
                        copies.note(line, start(at), class);
                        class
                    }
                };
            }
            classes.iter().enumerate().for_each(|(at, &class)| self.keeper.add(start(at), class));
        }
        (self.keeper.finish(lines.len() as u64), self.recorder.finish())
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
    fn note(&mut self, line: &'a [u8], at: LineStart, class: LineClass) {
        if class.treatment == Treatment::Dependent {
            let first = if self.is_next(line, at) { self.run.start } else { at.number };
            (self.line, self.run) = (line, first..at.number + 1);
        }
    }
}
