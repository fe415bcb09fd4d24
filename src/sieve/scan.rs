//! The first pass: every line of every log is sorted into noise, steps, and lines that must be read in full.

use std::ops::Range;
use std::sync::Mutex;

use anyhow::Result;
use foldhash::HashMap;

use super::Sieve;
use super::gist::{Cue, Oracle};
use super::ledger::Ledger;
use super::newlines::{self, Line};
use super::shapes::{Findings, LaneId, Sense, Shapes};
use super::slots::{Form, LONGEST_LINE};
use super::tape::Recorder;
use crate::input::{LineStart, Log};
use crate::workers;

/// It fits a core's cache.
const BLOCK: u64 = 256 << 10;
/// How far past its end a block is read at first, for the rest of its last line.
const OVERHANG: u64 = 2 << 10;
/// So many lines, with their stencils, fit a core's fastest cache.
const BATCH: usize = 32;
/// So many lines after a dependent one are kept: the first may be its end.
const LINES_AFTER: usize = 2;
/// Further copies of a line that says nothing are skipped, even if it is dependent.
const MOST_IDLE_COPIES: usize = 16;

/// What the first pass found in one log.
#[derive(Default)]
pub struct Survey {
    pub lines: u64,
    /// Notable and dependent lines, with those that the dependent ones need, and the last line of each lane.
    pub kept: Vec<LineStart>,
    /// Kept lines that must read in their place as they do alone. If not, the lines above have changed the reading.
    pub checks: Vec<LineStart>,
}

/// `None` for a log that is not plain.
pub type Surveys = Vec<Option<Survey>>;

pub fn scan(sieve: &Sieve<'_>, oracle: Oracle<'_>, loaded: &[(String, Form)]) -> Result<(Surveys, Ledger, Findings)> {
    let mut joins: Vec<Option<Join>> = sieve.logs.iter().map(|log| log.is_plain().then(Join::new)).collect();
    let blocks = |log: usize| {
        let size = sieve.logs[log].size;
        (0..size.div_ceil(BLOCK)).map(move |block| (log, block * BLOCK..size.min((block + 1) * BLOCK)))
    };
    let jobs: Vec<(usize, Range<u64>)> =
        (0..joins.len()).filter(|&log| joins[log].is_some()).flat_map(blocks).collect();
    sieve.progress.begin("Searching", Some(jobs.iter().map(|(_, range)| range.end - range.start).sum()));
    let (findings, mut ledger, mut failure) = (Mutex::new(Findings::default()), Ledger::new(), None);
    let worker = || {
        let (mut shapes, mut buffer) = (Shapes::new(oracle, loaded, &findings), Vec::new());
        move |(log, range): &(usize, Range<u64>)| Block::read(&sieve.logs[*log], range, &mut buffer, &mut shapes)
    };
    workers::in_order(&jobs, sieve.threads, worker, |(log, range), block| match (block, &mut joins[*log]) {
        (Ok(block), Some(join)) => {
            let origin = LineStart { number: join.survey.lines, offset: range.start };
            ledger.add(*log, Some(origin), &block.recorder);
            join.add(origin, block);
            sieve.progress.advance(range.end - range.start);
        }
        (block, _) => failure = failure.take().or(block.err()),
    });
    let surveys = joins.into_iter().map(|join| join.map(Join::finish)).collect();
    failure.map_or(Ok((surveys, ledger, std::mem::take(&mut workers::lock(&findings)))), Err)
}

/// The lines that start within a range of bytes, counted from the range's start.
struct Block {
    recorder: Recorder,
    survey: Survey,
    /// Those before any dependent one. A dependent line in the block before may need them.
    first_lines: Vec<LineStart>,
    /// The number of the last line that lacked a receipt. The one before the block may have.
    lacked_receipt: u64,
    /// How many more lines are to be kept after its last dependent one, if it has one.
    owed: Option<usize>,
    /// The last line of each lane since that one. A dependent line may continue any of them.
    tails: Vec<(LaneId, LineStart)>,
}

impl Block {
    fn read(log: &Log, range: &Range<u64>, buffer: &mut Vec<u8>, shapes: &mut Shapes<'_>) -> Result<Self> {
        // The byte before says whether a line starts with the block.
        let lead = range.start.min(1) as usize;
        let length = (range.end - range.start) as usize;
        let mut read = |from: usize, beyond: u64| {
            let start = range.start - lead as u64;
            buffer.resize((log.size.min(range.end + beyond) - start) as usize, 0);
            log.read_at(start + from as u64, &mut buffer[from..])?;
            anyhow::Ok((buffer.len(), buffer[lead + length - 1..].contains(&b'\n')))
        };
        if let (so_far, false) = read(0, OVERHANG)? {
            read(so_far, LONGEST_LINE as u64)?;
        }
        let (recorder, survey) = (Recorder::new(), Survey::default());
        let mut block = Self { recorder, survey, first_lines: vec![], lacked_receipt: 0, owed: None, tails: vec![] };
        let (mut last_dependent, mut copies, mut is_idle) = (None, 0, false);
        let (lines, mut fits) = (newlines::lines(buffer, lead..lead + length), Vec::new());
        for batch in lines.chunks(BATCH) {
            shapes.fit_all(batch.iter().map(|line| line.text.unwrap_or_default()), &mut fits);
            for (&Line { start, text: line }, &fit) in std::iter::zip(batch, &fits) {
                block.survey.lines += 1;
                let at = LineStart { number: block.survey.lines, offset: (start - lead) as u64 };
                copies = if line.is_some() && line == last_dependent { copies + 1 } else { 0 };
                is_idle = copies >= MOST_IDLE_COPIES && (is_idle || line.is_some_and(|line| shapes.is_idle(line)));
                if !is_idle {
                    let sense = line.map_or(Sense::Dependent, |line| shapes.read(line, fit, at, &mut block.recorder));
                    last_dependent = line.filter(|_| matches!(sense, Sense::Dependent));
                    block.add(at, sense);
                }
            }
        }
        Ok(block)
    }

    fn add(&mut self, line: LineStart, sense: Sense) {
        let lane = match sense {
            Sense::Noise { lane } | Sense::Notable { lane } | Sense::Step { lane, .. } => Some(lane),
            Sense::Dependent => None,
        };
        let follows_lack = line.number - self.lacked_receipt <= 2;
        let Some(lane) = lane.filter(|lane| lane.cue != Cue::MayGiveReceipt || !follows_lack) else {
            self.survey.kept.extend(self.tails.drain(..).map(|(_, tail)| tail).chain([line]));
            self.owed = Some(LINES_AFTER);
            return;
        };
        if self.owed.is_none() && self.first_lines.len() < LINES_AFTER {
            self.first_lines.push(line);
        }
        if lane.cue == Cue::LacksReceipt {
            self.lacked_receipt = line.number;
        }
        if let Some(owed @ 1..) = &mut self.owed {
            self.survey.pay(owed, line);
        } else if matches!(sense, Sense::Notable { .. }) {
            self.survey.kept.push(line);
        }
        match self.tails.iter_mut().find(|(other, _)| *other == lane) {
            Some((_, tail)) => *tail = line,
            None => self.tails.push((lane, line)),
        }
    }
}

impl Survey {
    fn pay(&mut self, owed: &mut usize, line: LineStart) {
        *owed -= 1;
        self.kept.push(line);
        self.checks.extend((*owed == 0).then_some(line));
    }
}

/// Puts a log's blocks back together.
struct Join {
    survey: Survey,
    owed: usize,
    tails: HashMap<LaneId, LineStart>,
}

impl Join {
    fn new() -> Self {
        Self { survey: Survey::default(), owed: 0, tails: HashMap::default() }
    }

    fn add(&mut self, origin: LineStart, block: Block) {
        for &line in block.first_lines.iter().take(self.owed) {
            self.survey.pay(&mut self.owed, line.after(origin));
        }
        if let Some(owed) = block.owed {
            self.survey.kept.extend(self.tails.drain().map(|(_, tail)| tail));
            self.owed = owed;
        }
        self.survey.lines += block.survey.lines;
        self.survey.kept.extend(block.survey.kept.iter().map(|line| line.after(origin)));
        self.survey.checks.extend(block.survey.checks.iter().map(|line| line.after(origin)));
        self.tails.extend(block.tails.into_iter().map(|(lane, tail)| (lane, tail.after(origin))));
    }

    fn finish(mut self) -> Survey {
        self.survey.kept.extend(self.tails.into_values());
        self.survey.kept.sort_unstable();
        self.survey.kept.dedup();
        self.survey.checks.sort_unstable();
        self.survey
    }
}
