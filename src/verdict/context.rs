//! All actions go in; what they show only together comes out, for each verdict to read.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::drift::Change;
use super::kind::tool_name;
use super::view::{ActionView, Inputs};
use super::{key, lookups, read, records};
use crate::config::ToolConfig;
use crate::correlate::{Action, EventId, NodeId};
use crate::model::codes::Kind;

pub struct Context<'c, 'a> {
    /// By tool.
    pub settings: HashMap<String, Arc<ToolConfig>>,
    pub lookups: lookups::LookupIndex<'c, 'a>,
    pub seen_in_successes: records::SeenInSuccesses,
    pub forwarding: key::Forwarding,
    /// By tool. What the logs show outranks `dedupes`.
    pub ignores_keys: HashSet<String>,
    pub inputs: &'c Inputs<'c, 'a>,
    drifted: HashMap<NodeId, Arc<Change>>,
    missed: HashMap<NodeId, EventId>,
}

impl<'c, 'a> Context<'c, 'a> {
    pub fn of(inputs: &'c Inputs<'c, 'a>, actions: &[Action], drifted: HashMap<NodeId, Arc<Change>>) -> Self {
        let mut settings = HashMap::default();
        for tool in actions.iter().map(tool_name) {
            if !settings.contains_key(tool) {
                settings.insert(tool.to_owned(), Arc::new(inputs.config.tool(tool)));
            }
        }
        Self {
            settings,
            lookups: lookups::LookupIndex::of(inputs, actions),
            seen_in_successes: records::SeenInSuccesses::of(inputs.forest, actions, inputs.vocabulary),
            forwarding: key::Forwarding::of(inputs.forest, actions),
            ignores_keys: key::tools_that_ignore_keys(inputs, actions),
            inputs,
            drifted,
            missed: read::missed(inputs.timeline, inputs.forest, actions),
        }
    }

    pub fn view<'v>(&'v self, action: &'v Action, kind: Kind) -> ActionView<'v, 'a> {
        let Self { inputs, drifted, missed, .. } = self;
        let settings = &self.settings[tool_name(action)];
        ActionView { inputs, forest: inputs.forest, action, settings, kind, drifted, missed }
    }
}
