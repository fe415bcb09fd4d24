//! Which lines of a log are kept whatever calls they belong to. Each block is taken apart from the others, and then they are joined.

use std::hint::select_unpredictable;

use foldhash::HashMap;

use crate::index::shapes::{LineClass, Treatment};
use crate::input::LineStart;
use crate::parse::{Cue, DETAIL_REACH, NEXT_LINES};

/// So many lines after a dependent one are kept: the first may be its end.
const LINES_AFTER: usize = 2;

/// The latest line that gave an event. Only it can be added to by a later line.
#[derive(Clone, Copy)]
struct LastEvent {
    number: u64,
    cue: Cue,
}

impl Default for LastEvent {
    /// What stands before a block is not known, so it may await anything.
    fn default() -> Self {
        Self { number: 0, cue: Cue::LacksReceipt }
    }
}

impl LastEvent {
    #[inline(always)]
    fn awaits(self, line: LineStart, cue: Cue) -> bool {
        let (gap, lacks_receipt) = (line.number - self.number, self.cue == Cue::LacksReceipt);
        (lacks_receipt & (cue == Cue::MayGiveReceipt) & (gap <= NEXT_LINES))
            | ((lacks_receipt | (self.cue == Cue::TakesDetail)) & (cue == Cue::MayBeDetail) & (gap <= DETAIL_REACH))
    }
}

/// What the first pass found in one log.
#[derive(Default)]
pub struct KeptLines {
    pub lines: u64,
    /// Notable and dependent lines, with those that the dependent ones need.
    pub kept: Vec<LineStart>,
    /// Those that are read only within a refused call, in order.
    pub steps: Vec<LineStart>,
    /// The last line of each lane, which says how far the log reaches. So does the first, if it runs newest first.
    pub last: Vec<LineStart>,
    /// That of the table which the log is, and its line.
    pub header: Option<(LineStart, String)>,
    /// The headings that stand over its lines, each with the number of a line from which it does.
    pub headings: Vec<(u64, String)>,
    /// Kept lines that must read in their place as they do alone. If not, the lines above have changed the reading.
    pub checks: Vec<LineStart>,
    /// A bit for each cue that some line gives.
    pub cues: u8,
}

/// `None` for a log that is not plain.
pub type KeptByLog = Vec<Option<KeptLines>>;

impl KeptLines {
    /// Whether some line could add to the event of another, were it next to it.
    pub fn may_have_additions(&self) -> bool {
        let has = |cue: Cue| self.cues & (1 << cue as u8) != 0;
        (has(Cue::LacksReceipt) && has(Cue::MayGiveReceipt))
            || ((has(Cue::LacksReceipt) || has(Cue::TakesDetail)) && has(Cue::MayBeDetail))
    }

    /// Empty if the line stands under none.
    pub fn heading_at(&self, line: u64) -> &str {
        self.headings[..self.headings.partition_point(|&(from, _)| from <= line)].last().map_or("", |(_, it)| it)
    }

    fn pay(&mut self, owed: &mut usize, line: LineStart) {
        *owed -= 1;
        self.kept.push(line);
        self.checks.extend((*owed == 0).then_some(line));
    }
}

/// What was found in one block, whose lines are counted from its start.
#[derive(Default)]
pub struct BlockLines {
    found: KeptLines,
    /// Those before any dependent one. A dependent line in the block before may need them.
    first_lines: Vec<LineStart>,
    /// How many more lines are to be kept after its last dependent one, if it has one.
    owed: Option<usize>,
    /// The last line of each lane since that one. A dependent line may continue any of them.
    tails: Vec<(usize, LineStart)>,
    /// Those that the last event of the block before may await.
    first_additions: Vec<(LineStart, Cue)>,
    last_event: LastEvent,
}

/// Takes one block after another.
#[derive(Default)]
pub struct LineKeeper {
    block: BlockLines,
    /// By lane; see [`BlockLines::tails`].
    tails: Vec<Option<LineStart>>,
    lanes_with_tails: Vec<usize>,
}

impl LineKeeper {
    /// Compact events come at random, so nothing here branches on what sets one apart from noise.
    #[inline(always)]
    pub fn add(&mut self, line: LineStart, LineClass { treatment, lane, cue }: LineClass) {
        self.block.found.cues |= 1 << cue as u8;
        let last_event = self.block.last_event;
        let is_awaited = last_event.awaits(line, cue);
        if is_awaited && last_event.number == 0 {
            self.block.first_additions.push((line, cue));
        } else if treatment == Treatment::Dependent || is_awaited {
            return self.add_dependent(line);
        } else if treatment == Treatment::Idle {
            return;
        }
        self.block.last_event =
            select_unpredictable(cue.is_an_events(), LastEvent { number: line.number, cue }, last_event);
        let is_watched = self.block.owed.map_or(self.block.first_lines.len() < LINES_AFTER, |owed| owed > 0);
        if is_watched || matches!(treatment, Treatment::Notable | Treatment::Step) {
            self.watch(line, treatment);
        }
        match self.tails.get_mut(lane as usize) {
            Some(Some(tail)) => *tail = line,
            _ => self.add_tail(lane as usize, line),
        }
    }

    #[cold]
    fn watch(&mut self, line: LineStart, treatment: Treatment) {
        let BlockLines { found, first_lines, owed, .. } = &mut self.block;
        match owed {
            Some(owed @ 1..) => found.pay(owed, line),
            _ => found.kept.extend((treatment == Treatment::Notable).then_some(line)),
        }
        found.steps.extend((treatment == Treatment::Step).then_some(line));
        first_lines.extend((owed.is_none() && first_lines.len() < LINES_AFTER).then_some(line));
    }

    #[cold]
    fn add_tail(&mut self, lane: usize, line: LineStart) {
        self.tails.resize(self.tails.len().max(lane + 1), None);
        self.tails[lane] = Some(line);
        self.lanes_with_tails.push(lane);
    }

    #[cold]
    fn add_dependent(&mut self, line: LineStart) {
        let tails = self.lanes_with_tails.drain(..).filter_map(|lane| self.tails[lane].take());
        self.block.found.kept.extend(tails.chain([line]));
        self.block.owed = Some(LINES_AFTER);
    }

    /// Ends a block of so many lines.
    pub fn finish(&mut self, lines: u64) -> BlockLines {
        let tails = self.lanes_with_tails.drain(..).filter_map(|lane| Some((lane, self.tails[lane].take()?)));
        (self.block.tails, self.block.found.lines) = (tails.collect(), lines);
        std::mem::take(&mut self.block)
    }
}

/// Puts a log's blocks back together.
#[derive(Default)]
pub struct BlockJoiner {
    found: KeptLines,
    owed: usize,
    tails: HashMap<usize, LineStart>,
    last_event: Option<LastEvent>,
}

impl BlockJoiner {
    /// Returns the line from which the block was counted.
    pub fn add(&mut self, offset: u64, block: BlockLines) -> LineStart {
        let origin = LineStart { number: self.found.lines, offset };
        self.found.last.extend(block.first_lines.first().filter(|_| offset == 0));
        for &line in block.first_lines.iter().take(self.owed) {
            self.found.pay(&mut self.owed, line.after(origin));
        }
        for (line, cue) in block.first_additions.iter().map(|&(line, cue)| (line.after(origin), cue)) {
            if self.last_event.is_some_and(|event| event.awaits(line, cue)) {
                self.found.kept.extend(self.tails.values().chain([&line]));
            }
        }
        if block.last_event.number > 0 {
            self.last_event = Some(LastEvent { number: origin.number + block.last_event.number, ..block.last_event });
        }
        if let Some(owed) = block.owed {
            self.found.kept.extend(self.tails.drain().map(|(_, tail)| tail));
            self.owed = owed;
        }
        self.found.lines += block.found.lines;
        self.found.cues |= block.found.cues;
        self.found.kept.extend(block.found.kept.iter().map(|line| line.after(origin)));
        self.found.steps.extend(block.found.steps.iter().map(|line| line.after(origin)));
        self.found.checks.extend(block.found.checks.iter().map(|line| line.after(origin)));
        self.tails.extend(block.tails.into_iter().map(|(lane, tail)| (lane, tail.after(origin))));
        origin
    }

    pub fn finish(mut self) -> KeptLines {
        self.found.last.extend(self.tails.into_values());
        self.found.kept.sort_unstable();
        self.found.kept.dedup();
        self.found.checks.sort_unstable();
        self.found
    }
}
