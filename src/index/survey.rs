//! Which lines of a log are kept whatever calls they belong to. Blocks are surveyed apart, and then joined.

use std::hint::select_unpredictable;

use foldhash::HashMap;

use super::shapes::{Role, Sense};
use super::summary::Cue;
use crate::input::LineStart;

/// So many lines after a dependent one are kept: the first may be its end.
const LINES_AFTER: usize = 2;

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

impl Survey {
    fn pay(&mut self, owed: &mut usize, line: LineStart) {
        *owed -= 1;
        self.kept.push(line);
        self.checks.extend((*owed == 0).then_some(line));
    }
}

/// The survey of one block, whose lines are counted from its start.
#[derive(Default)]
pub struct Part {
    survey: Survey,
    /// Those before any dependent one. A dependent line in the block before may need them.
    first_lines: Vec<LineStart>,
    /// How many more lines are to be kept after its last dependent one, if it has one.
    owed: Option<usize>,
    /// The last line of each lane since that one. A dependent line may continue any of them.
    tails: Vec<(usize, LineStart)>,
}

/// Surveys one block after another.
#[derive(Default)]
pub struct Surveyor {
    part: Part,
    /// The number of the last line that lacked a receipt. The one before the block may have.
    lacked_receipt: u64,
    /// By lane; see [`Part::tails`].
    tails: Vec<Option<LineStart>>,
    lanes_with_tails: Vec<usize>,
}

impl Surveyor {
    /// Steps come at random, so nothing here branches on what sets a step apart from noise.
    #[inline(always)]
    pub fn add(&mut self, line: LineStart, Sense { role, lane, cue }: Sense) {
        let since_lack = select_unpredictable(cue == Cue::MayGiveReceipt, line.number - self.lacked_receipt, u64::MAX);
        if role == Role::Dependent || since_lack <= 2 {
            return self.add_dependent(line);
        } else if role == Role::Idle {
            return;
        }
        self.lacked_receipt = select_unpredictable(cue == Cue::LacksReceipt, line.number, self.lacked_receipt);
        let is_watched = self.part.owed.map_or(self.part.first_lines.len() < LINES_AFTER, |owed| owed > 0);
        if is_watched || role == Role::Notable {
            self.watch(line, role);
        }
        match self.tails.get_mut(lane as usize) {
            Some(Some(tail)) => *tail = line,
            _ => self.add_tail(lane as usize, line),
        }
    }

    #[cold]
    fn watch(&mut self, line: LineStart, role: Role) {
        let Part { survey, first_lines, owed, .. } = &mut self.part;
        match owed {
            Some(owed @ 1..) => survey.pay(owed, line),
            _ => survey.kept.extend((role == Role::Notable).then_some(line)),
        }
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
        self.part.survey.kept.extend(tails.chain([line]));
        self.part.owed = Some(LINES_AFTER);
    }

    /// Ends a block of so many lines.
    pub fn finish(&mut self, lines: u64) -> Part {
        let tails = self.lanes_with_tails.drain(..).filter_map(|lane| Some((lane, self.tails[lane].take()?)));
        (self.part.tails, self.part.survey.lines) = (tails.collect(), lines);
        self.lacked_receipt = 0;
        std::mem::take(&mut self.part)
    }
}

/// Puts a log's parts back together.
#[derive(Default)]
pub struct Join {
    survey: Survey,
    owed: usize,
    tails: HashMap<usize, LineStart>,
}

impl Join {
    /// Returns the line from which the part was counted.
    pub fn add(&mut self, offset: u64, part: Part) -> LineStart {
        let origin = LineStart { number: self.survey.lines, offset };
        for &line in part.first_lines.iter().take(self.owed) {
            self.survey.pay(&mut self.owed, line.after(origin));
        }
        if let Some(owed) = part.owed {
            self.survey.kept.extend(self.tails.drain().map(|(_, tail)| tail));
            self.owed = owed;
        }
        self.survey.lines += part.survey.lines;
        self.survey.kept.extend(part.survey.kept.iter().map(|line| line.after(origin)));
        self.survey.checks.extend(part.survey.checks.iter().map(|line| line.after(origin)));
        self.tails.extend(part.tails.into_iter().map(|(lane, tail)| (lane, tail.after(origin))));
        origin
    }

    pub fn finish(mut self) -> Survey {
        self.survey.kept.extend(self.tails.into_values());
        self.survey.kept.sort_unstable();
        self.survey.kept.dedup();
        self.survey.checks.sort_unstable();
        self.survey
    }
}
