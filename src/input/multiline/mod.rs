//! Joins the lines of one entry, lane by lane, and keeps entries in the order in which they started.

mod entry;
mod gemini;
mod langchain;
mod rich;
mod traceback;

use std::collections::{HashMap, VecDeque};

use self::entry::Entry;
use self::gemini::ToolBox;
use self::langchain::Message;
use self::rich::Rich;
use self::traceback::Traceback;
use super::{Form, Lane, Line, MAX_RECORD, shape};

/// An entry is taken as finished once this many have started after it, so a quiet lane holds nothing up.
const MAX_WAITING: u64 = 1024;

enum Block {
    Entry(Entry),
    Rich(Rich),
    Traceback(Traceback),
    ToolBox(ToolBox),
    Message(Message),
    Whole(Form),
}

struct Slot {
    /// The first line. Blocks add to its text.
    line: Line,
    block: Block,
    /// How many entries started before it.
    position: u64,
    is_open: bool,
    after_blank: bool,
}

#[derive(Default)]
pub struct Entries {
    waiting: VecDeque<Slot>,
    started: u64,
    /// The last line continued an entry, and started none.
    was_extended: bool,
    /// The time of each lane's last rich line, which the next leaves blank if it is the same.
    rich_times: HashMap<Lane, String>,
}

impl Entries {
    /// Adds `line` to its lane's open entry, if it continues it.
    pub fn extend(&mut self, line: &Line) -> bool {
        self.was_extended = self.extend_open(line);
        self.was_extended
    }

    fn extend_open(&mut self, line: &Line) -> bool {
        let Some(slot) = self.open_slot(&line.lane) else { return false };
        if line.text.trim().is_empty() {
            slot.after_blank = true;
            return true;
        }
        let (text, next) = (&mut slot.line.text, line.text.as_str());
        let after_blank = std::mem::take(&mut slot.after_blank);
        slot.is_open = text.len() <= MAX_RECORD
            && match &mut slot.block {
                Block::Entry(entry) => entry.extend(text, next, after_blank),
                Block::Rich(rich) => rich.extend(next),
                Block::Traceback(traceback) => traceback.extend(text, next, after_blank),
                Block::ToolBox(tool_box) => tool_box.extend(text, next),
                Block::Message(message) => message.extend(text, next, after_blank),
                Block::Whole(_) => false,
            };
        slot.is_open
    }

    /// Starts an entry, unless the line is only decoration.
    pub fn start(&mut self, mut line: Line) {
        if shape::is_border(&line.text) {
            return;
        }
        let block = if let Some(traceback) = Traceback::start(&mut line.text) {
            Block::Traceback(traceback)
        } else if let Some(mut rich) = Rich::start(&line.text) {
            rich.share_time(self.rich_times.entry(line.lane.clone()).or_default());
            Block::Rich(rich)
        } else if let Some(tool_box) = ToolBox::start(&mut line.text) {
            Block::ToolBox(tool_box)
        } else if let Some(message) = Message::start(&line.text) {
            Block::Message(message)
        } else {
            Block::Entry(Entry::start(&mut line.text))
        };
        self.add(line, block);
    }

    /// Adds a record that no line can continue.
    pub fn add_whole(&mut self, line: Line, form: Form) {
        self.add(line, Block::Whole(form));
    }

    /// Whether the latest entry draws boxes of its own, and may go on.
    pub fn is_drawing(&self) -> bool {
        let draws = |slot: &Slot| matches!(slot.block, Block::ToolBox(_) | Block::Traceback(_));
        self.waiting.back().is_some_and(|slot| slot.is_open && draws(slot))
    }

    /// Counts lines that are not read. Each is an entry, unless they are copies of a line that continued one.
    pub fn pass(&mut self, lines: u64) {
        if !self.was_extended {
            self.started += lines;
        }
    }

    pub fn close_all(&mut self) {
        self.waiting.iter_mut().for_each(|slot| slot.is_open = false);
    }

    pub fn next_finished(&mut self) -> Option<(Line, Form)> {
        let first = self.waiting.front()?;
        if first.is_open && self.started - first.position <= MAX_WAITING {
            return None;
        }
        let Slot { mut line, block, .. } = self.waiting.pop_front()?;
        let form = match block {
            Block::Entry(entry) => entry.form(&line.text),
            Block::Rich(rich) => {
                line.text = rich.unwrapped();
                Form::Entry
            }
            Block::Traceback(_) => Form::Trace,
            Block::ToolBox(_) | Block::Message(_) => Form::Entry,
            Block::Whole(form) => form,
        };
        Some((line, form))
    }

    fn add(&mut self, line: Line, block: Block) {
        if let Some(previous) = self.open_slot(&line.lane) {
            previous.is_open = false;
        }
        let is_open = !matches!(block, Block::Whole(_));
        self.waiting.push_back(Slot { line, block, position: self.started, is_open, after_blank: false });
        (self.started, self.was_extended) = (self.started + 1, false);
    }

    fn open_slot(&mut self, lane: &Lane) -> Option<&mut Slot> {
        self.waiting.iter_mut().rev().find(|slot| slot.line.lane == *lane).filter(|slot| slot.is_open)
    }
}

/// Whether a later entry that leaves its time blank would take this one's, whatever other entries stand between.
pub fn lends_time(text: &str) -> bool {
    Rich::start(text).is_some()
}

/// Whether one line can only be understood with those around it.
pub fn is_part_of_trace(text: &str) -> bool {
    let is_indented = shape::indent(text) > 1 || text.starts_with('\t');
    !text.trim_end().contains('\n') && (is_indented || traceback::is_own_line(text))
}

/// What stands within the frame that a terminal program draws around a whole pane.
pub fn inside_frame(text: &str) -> Option<&str> {
    let inside = text.starts_with(['│', '┃', '║']).then(|| inside_box(text))?.filter(|text| !gemini::is_call(text))?;
    Some(inside.strip_prefix(' ').unwrap_or(inside).trim_end())
}

/// What stands between the sides of a drawn box.
pub fn inside_box(text: &str) -> Option<&str> {
    let inside = text.trim().strip_prefix(['│', '┃', '║'])?;
    Some(inside.strip_suffix(['│', '┃', '║']).unwrap_or(inside))
}

/// Whether a line that fills `width` was cut within a word: only a word longer than a line is.
fn is_cut_in_word(line: &str, next: &str, width: usize) -> bool {
    let length = |word: Option<&str>| word.map_or(0, |word| word.chars().count());
    line.chars().count() >= width
        && length(line.rsplit(' ').next()) + length(next.split(' ').next()) > width
        && !next.starts_with("\"HTTP/")
}

fn push_line(text: &mut String, line: &str) {
    text.push('\n');
    text.push_str(line.trim_end());
}
