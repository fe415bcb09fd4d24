//! Events become actions: who wrote each line, when, and which try of which intent it belongs to.

mod answers;
mod blocks;
mod calls;
mod clocks;
mod fragments;
mod group;
mod misfiled;
mod nest;
mod orphans;
mod repeats;
mod requests;
mod timeline;
mod tree;
mod unconfirmed;
mod writers;

pub use clocks::{Time, TimeBasis};
pub use group::{Action, RETRY_WINDOW};
pub use timeline::{TimedEvent, Timeline};
pub use tree::{Forest, Level, Node};
pub use writers::Writer;

use crate::model::event::What;
use crate::parse::Vocabulary;

/// What is taken as known about tools before any line is linked.
pub struct Tools<'a> {
    pub vocabulary: &'a Vocabulary,
    pub is_read: &'a dyn Fn(&str) -> bool,
    /// Under `--strict`, a tool that only looks like a read may write too.
    pub may_write: &'a dyn Fn(&str) -> bool,
    /// Whether the config declares this form of a tool's answer a success.
    pub succeeds_with: &'a dyn Fn(&str, &str) -> bool,
}

pub struct Correlation<'a> {
    pub forest: Forest<'a>,
    /// Failures that belong to no action.
    pub unplaced: Vec<&'a TimedEvent<'a>>,
}

pub fn correlate<'a>(timeline: &'a Timeline<'a>, tools: &Tools<'_>) -> (Correlation<'a>, Vec<Action>) {
    let mut forest = Forest::default();
    let mut unplaced = Vec::new();
    let starts = calls::Starts::of(&timeline.events);
    for lines in timeline.events.chunk_by(|one, other| one.writer == other.writer) {
        let writer = &timeline.writers[lines[0].writer];
        let first = forest.len();
        calls::pair(lines, writer, &starts, tools, &mut forest);
        requests::collect(lines, writer, &mut forest);
        requests::place_announcements(lines, first, &mut forest);
        unplaced.extend(lines.iter().filter(|line| line.event.what == What::Unread));
    }
    answers::confirm(&mut forest, tools);
    nest::nest(&mut forest, tools);
    answers::fail_odd(&mut forest, tools);
    let actions = group::into_actions(&forest, tools, &mut unplaced);
    (Correlation { forest, unplaced }, actions)
}
