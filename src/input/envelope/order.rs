//! Turns a newest-first export round, since a traceback that is stored a line an item only reads oldest first.

use std::cmp::Ordering;
use std::collections::HashMap;

use super::content::{Content, Opened};
use crate::base::time::Moment;
use crate::input::inspect;
use crate::input::line::StreamLine;
use crate::input::multiline::traceback;
use crate::input::record::Form;

/// A longer export is turned round in parts, to bound the memory.
const MAX_ITEMS: usize = 100_000;
const MAX_BYTES: usize = 32 << 20;

/// Something that bears a collector's time.
pub enum TimedItem {
    /// A line, and how many prefixes came off it.
    Prefixed(StreamLine, usize),
    /// The place of an envelope, and what it held.
    Enveloped(StreamLine, Opened),
}

impl TimedItem {
    fn stream(&self) -> &str {
        match self {
            Self::Prefixed(line, _) => &line.scope.stream,
            Self::Enveloped(_, opened) => &opened.stream,
        }
    }

    fn text(&self) -> &str {
        match self {
            Self::Prefixed(line, _) => &line.text,
            Self::Enveloped(_, opened) => match &opened.content {
                Content::Text(text) | Content::Docker(text, _) | Content::Record(_, text) => text,
                Content::Lost(_) => "",
            },
        }
    }

    /// Spans are listed as they end, so their times say nothing of the order.
    fn time(&self) -> Option<Moment> {
        match self {
            Self::Enveloped(_, Opened { content: Content::Record(Form::Span, _), .. }) => None,
            Self::Enveloped(_, Opened { time, .. }) | Self::Prefixed(StreamLine { time, .. }, _) => {
                inspect::moment((*time)?)
            }
        }
    }
}

/// Holds items back for as long as they may be newest first: until a time rises within a stream.
#[derive(Default)]
pub struct Order {
    held: Vec<TimedItem>,
    bytes: usize,
    last_times: HashMap<String, Moment>,
    has_fallen: bool,
    has_risen: bool,
}

impl Order {
    /// Whether to [`Self::offer`] an item, or to read it at once.
    pub fn is_open(&self) -> bool {
        !self.has_risen
    }

    /// Returns the items that are ready to be read.
    pub fn offer(&mut self, item: TimedItem) -> Vec<TimedItem> {
        if let Some(time) = item.time() {
            match self.last_times.insert(item.stream().to_owned(), time).map(|last| time.cmp(&last)) {
                Some(Ordering::Less) => self.has_fallen = true,
                Some(Ordering::Greater) => self.has_risen = true,
                _ => {}
            }
        }
        self.bytes += item.text().len();
        self.held.push(item);
        let is_full = self.held.len() >= MAX_ITEMS || self.bytes >= MAX_BYTES;
        if self.has_risen || is_full { self.release() } else { Vec::new() }
    }

    /// As [`Self::release`], but the last item stays last, since its further lines follow.
    pub fn release_before_continuation(&mut self) -> Vec<TimedItem> {
        let last = self.held.pop();
        self.release().into_iter().chain(last).collect()
    }

    /// All that is held, oldest first.
    pub fn release(&mut self) -> Vec<TimedItem> {
        let mut items = std::mem::take(&mut self.held);
        if self.has_fallen && !self.has_risen {
            items.reverse();
            // Some stores keep the lines of one moment in the order of writing, whichever way they sort.
            let moments = items.chunk_by_mut(|one, next| one.time() == next.time() && one.stream() == next.stream());
            moments.filter(|lines| is_upside_down(lines)).for_each(<[TimedItem]>::reverse);
        }
        self.bytes = 0;
        self.last_times.clear();
        items
    }
}

/// Whether a traceback's heading stands below its first frame.
fn is_upside_down(lines: &[TimedItem]) -> bool {
    let is_frame = |line: &TimedItem| inspect::indent(line.text()) > 0 && traceback::is_part_of_trace(line.text());
    let heading = lines.iter().position(|line| line.text().starts_with("Traceback ("));
    heading.is_some_and(|at| at > 0 && is_frame(&lines[at - 1]) && !lines.get(at + 1).is_some_and(is_frame))
}
