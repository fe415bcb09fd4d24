//! Events go in, and actions come out. Each step uses only those before it:
//!
//! 1. [`timeline`] finds who wrote each event, and when on a common clock.
//! 2. [`pair`] joins one writer's lines about one try into a node.
//! 3. [`nest`] links each hop's node to that of the hop before it, which makes [`tree`]s.
//! 4. [`side_requests`], [`steps`] and [`answers`] say which of a tree's successes can prove the write.
//! 5. [`group`] gathers the trees of one intent into an action, and adds the tries that may be its own.

mod answers;
mod by_time;
mod choose;
#[cfg(test)]
mod examples;
mod group;
mod nest;
mod pair;
mod side_requests;
mod steps;
mod timeline;
mod tools;
mod tree;

pub use group::{Action, ActionId};
pub use nest::timing_error;
pub use timeline::{Calendar, EventId, Time, TimeAxis, TimedEvent, Timeline};
pub use tools::Tools;
pub use tree::{Forest, Level, Node, NodeId, Strength};

use crate::model::event::What;

pub struct Correlation<'a> {
    pub forest: Forest<'a>,
    /// Failures that belong to no action.
    pub unplaced: Vec<&'a TimedEvent<'a>>,
}

pub fn correlate<'a>(timeline: &'a Timeline<'a>, tools: &Tools<'_>) -> (Correlation<'a>, Vec<Action>) {
    let mut forest = pair::into_nodes(timeline, tools);
    answers::confirm(&mut forest, tools);
    nest::into_trees(&mut forest, tools);
    answers::drop_context_ids(&mut forest);
    steps::doubt(&mut forest, tools);
    answers::fail_odd(&mut forest, tools);
    let mut unplaced = timeline.events.iter().filter(|line| line.event.what == What::Unread).collect();
    let actions = group::into_actions(&forest, tools, &mut unplaced);
    (Correlation { forest, unplaced }, actions)
}
