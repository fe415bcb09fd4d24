//! `triage.toml`: what logs cannot show.

use indexmap::IndexMap;
use serde::Deserialize;
use wildmatch::WildMatch;

use crate::terms::Kind;
use crate::time::Span;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// By tool name or glob.
    #[serde(default)]
    pub tools: IndexMap<String, ToolConfig>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolConfig {
    pub kind: Option<Kind>,
    pub owner: Option<Owner>,
    pub ref_field: Option<String>,
    pub key_field: Option<String>,
    pub dedupes: Option<bool>,
    pub key_retention: Option<Span>,
    pub settle: Option<Span>,
    pub max_attempts: Option<usize>,
    pub deadline: Option<Span>,
    pub required: Option<bool>,
    pub lookup: Option<toml::Value>,
}

/// `owner = "name"`, or `owner = false` when nobody owns the tool.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
pub enum Owner {
    Named(String),
    Exists(bool),
}

impl ToolConfig {
    pub fn owner_name(&self) -> Option<&str> {
        match &self.owner {
            Some(Owner::Named(name)) => Some(name),
            _ => None,
        }
    }

    pub fn has_no_owner(&self) -> bool {
        matches!(self.owner, Some(Owner::Exists(false)))
    }

    /// `lookup = false`
    pub fn has_no_lookup(&self) -> bool {
        self.lookup == Some(toml::Value::Boolean(false))
    }
}

impl Config {
    /// The settings for one tool.
    pub fn tool(&self, name: &str) -> ToolConfig {
        let by_glob =
            || self.tools.iter().find(|(pattern, _)| WildMatch::new(pattern).matches(name)).map(|(_, tool)| tool);
        self.tools.get(name).or_else(by_glob).cloned().unwrap_or_default()
    }
}
