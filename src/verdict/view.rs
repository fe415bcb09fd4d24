//! What each part of the verdict is given: the inputs, and one action within them.

use std::sync::Arc;

use foldhash::HashMap;

use super::drift::Change;
use super::kind::Kinds;
use crate::config::{Config, ToolConfig};
use crate::correlate::{Action, Correlation, EventId, Forest, Node, NodeId, TimedEvent, Timeline};
use crate::input::Manifest;
use crate::model::codes::Kind;
use crate::model::query::Query;
use crate::parse::Vocabulary;

/// All that a verdict may rest on.
pub struct Inputs<'c, 'a> {
    pub timeline: &'a Timeline<'a>,
    pub correlation: &'a Correlation<'a>,
    pub forest: &'a Forest<'a>,
    pub manifest: &'c Manifest,
    pub config: &'c Config,
    pub query: &'c Query,
    pub vocabulary: &'c Vocabulary,
    pub kinds: &'c Kinds<'c>,
}

pub struct ActionView<'v, 'a> {
    pub inputs: &'v Inputs<'v, 'a>,
    pub forest: &'a Forest<'a>,
    pub action: &'v Action,
    pub settings: &'v ToolConfig,
    pub kind: Kind,
    /// For each call that was answered in a changed shape, the change.
    pub drifted: &'v HashMap<NodeId, Arc<Change>>,
    /// For each empty read that a later line missed, that line.
    pub missed: &'v HashMap<NodeId, EventId>,
}

impl<'a> ActionView<'_, 'a> {
    pub fn roots(&self) -> impl DoubleEndedIterator<Item = &'a Node<'a>> {
        self.action.roots.iter().map(|&root| &self.forest[root])
    }

    pub fn nodes(&self) -> impl Iterator<Item = &'a Node<'a>> {
        self.action.nodes(self.forest)
    }

    /// Whether some line may take back one of its records, among those that count.
    pub fn may_be_undone(&self, counts: impl Fn(&str) -> bool) -> bool {
        let mut lines = self.nodes().flat_map(|node| &node.lines);
        lines.any(|line| line.facts().may_be_undone && line.facts().receipt().is_some_and(&counts))
    }

    pub fn first_line(&self) -> &'a TimedEvent<'a> {
        self.forest[self.action.roots[0]].first()
    }
}
