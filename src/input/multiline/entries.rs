//! Joins the lines of one entry, scope by scope, and keeps entries in the order in which they started.

use std::collections::{HashMap, VecDeque};

use super::entry::LogEntry;
use super::gemini::{self, ToolBox};
use super::langchain::LangChainMessage;
use super::rich::Rich;
use super::traceback::Traceback;
use super::wrapping::inside_box;
use crate::input::inspect;
use crate::input::line::{Scope, StreamLine};
use crate::input::record::{Form, MAX_RECORD};

/// An entry is taken as finished once this many have started after it, so a quiet scope holds nothing up.
const MAX_WAITING: u64 = 1024;

enum Multiline {
    Entry(LogEntry),
    Rich(Rich),
    Traceback(Traceback),
    ToolBox(ToolBox),
    Message(LangChainMessage),
    Whole(Form),
}

struct WaitingEntry {
    /// The first line. Blocks add to its text.
    line: StreamLine,
    block: Multiline,
    /// How many entries started before it.
    position: u64,
    is_open: bool,
    after_blank: bool,
}

#[derive(Default)]
pub struct Entries {
    waiting: VecDeque<WaitingEntry>,
    started: u64,
    /// The last line continued an entry, and started none.
    was_extended: bool,
    /// The time of each scope's last rich line, which the next leaves blank if it is the same.
    rich_times: HashMap<Scope, String>,
}

impl Entries {
    /// Adds `line` to its scope's open entry, if it continues it.
    pub fn extend(&mut self, line: &StreamLine) -> bool {
        self.was_extended = self.extend_open(line);
        self.was_extended
    }

    fn extend_open(&mut self, line: &StreamLine) -> bool {
        let Some(waiting) = self.open_entry(&line.scope) else { return false };
        if line.text.trim().is_empty() {
            waiting.after_blank = true;
            return true;
        }
        let (text, next) = (&mut waiting.line.text, line.text.as_str());
        let after_blank = std::mem::take(&mut waiting.after_blank);
        waiting.is_open = text.len() <= MAX_RECORD
            && match &mut waiting.block {
                Multiline::Entry(entry) => entry.extend(text, next, after_blank),
                Multiline::Rich(rich) => rich.extend(next),
                Multiline::Traceback(traceback) => traceback.extend(text, next, after_blank),
                Multiline::ToolBox(tool_box) => tool_box.extend(text, next),
                Multiline::Message(message) => message.extend(text, next, after_blank),
                Multiline::Whole(_) => false,
            };
        waiting.is_open
    }

    /// Starts an entry, unless the line is only decoration.
    pub fn start(&mut self, mut line: StreamLine) {
        if inspect::is_border(&line.text) {
            return;
        }
        let block = if let Some(traceback) = Traceback::start(&mut line.text) {
            Multiline::Traceback(traceback)
        } else if let Some(mut rich) = Rich::start(&line.text) {
            rich.share_time(self.rich_times.entry(line.scope.clone()).or_default());
            Multiline::Rich(rich)
        } else if let Some(tool_box) = ToolBox::start(&mut line.text) {
            Multiline::ToolBox(tool_box)
        } else if let Some(message) = LangChainMessage::start(&line.text) {
            Multiline::Message(message)
        } else {
            Multiline::Entry(LogEntry::start(&mut line.text))
        };
        self.add(line, block);
    }

    /// Adds a record that no line can continue.
    pub fn add_whole(&mut self, line: StreamLine, form: Form) {
        self.add(line, Multiline::Whole(form));
    }

    /// Whether the latest entry draws boxes of its own, and may go on.
    pub fn is_drawing(&self) -> bool {
        let draws = |waiting: &WaitingEntry| matches!(waiting.block, Multiline::ToolBox(_) | Multiline::Traceback(_));
        self.waiting.back().is_some_and(|waiting| waiting.is_open && draws(waiting))
    }

    /// Counts lines that are not read. Each is an entry, unless they are copies of a line that continued one.
    pub fn pass(&mut self, lines: u64) {
        if !self.was_extended {
            self.started += lines;
        }
    }

    pub fn close_all(&mut self) {
        self.waiting.iter_mut().for_each(|waiting| waiting.is_open = false);
    }

    pub fn next_finished(&mut self) -> Option<(StreamLine, Form)> {
        let first = self.waiting.front()?;
        if first.is_open && self.started - first.position <= MAX_WAITING {
            return None;
        }
        let WaitingEntry { mut line, block, .. } = self.waiting.pop_front()?;
        let form = match block {
            Multiline::Entry(entry) => entry.form(&line.text),
            Multiline::Rich(rich) => {
                line.text = rich.unwrapped();
                Form::Entry
            }
            Multiline::Traceback(_) => Form::Trace,
            Multiline::ToolBox(_) | Multiline::Message(_) => Form::Entry,
            Multiline::Whole(form) => form,
        };
        Some((line, form))
    }

    fn add(&mut self, line: StreamLine, block: Multiline) {
        if let Some(previous) = self.open_entry(&line.scope) {
            previous.is_open = false;
        }
        let is_open = !matches!(block, Multiline::Whole(_));
        self.waiting.push_back(WaitingEntry { line, block, position: self.started, is_open, after_blank: false });
        (self.started, self.was_extended) = (self.started + 1, false);
    }

    fn open_entry(&mut self, scope: &Scope) -> Option<&mut WaitingEntry> {
        self.waiting.iter_mut().rev().find(|waiting| waiting.line.scope == *scope).filter(|waiting| waiting.is_open)
    }
}

/// Whether a later entry that leaves its time blank would take this one's, whatever other entries stand between.
pub fn lends_time(text: &str) -> bool {
    Rich::start(text).is_some()
}

/// What stands within the frame that a terminal program draws around a whole pane.
pub fn inside_frame(text: &str) -> Option<&str> {
    let inside = text.starts_with(['│', '┃', '║']).then(|| inside_box(text))?.filter(|text| !gemini::is_call(text))?;
    Some(inside.strip_prefix(' ').unwrap_or(inside).trim_end())
}
