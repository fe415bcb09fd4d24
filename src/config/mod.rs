//! `triage.toml`: what logs cannot show.

pub mod file;
mod lookup;
mod opensearch;
mod setting;

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use anyhow::Result;
use indexmap::IndexMap;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use toml::Value;
use wildmatch::WildMatch;

use crate::base::time::Span;
use crate::model::codes::Kind;

pub use lookup::{CommandLine, LiveLookup, Lookup, McpServer, McpTool, Part, Pointer, Slot, Source, Template};
pub use opensearch::OpenSearch;
pub use setting::Setting;

pub const DEFAULT_FILE: &str = "triage.toml";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Folders of further parser files.
    #[serde(deserialize_with = "folders")]
    pub parsers: Vec<PathBuf>,
    /// Folders of playbook files that replace the built-in wording.
    #[serde(deserialize_with = "folders")]
    pub playbooks: Vec<PathBuf>,
    pub opensearch: Option<OpenSearch>,
    /// By tool name or glob.
    pub tools: IndexMap<String, ToolConfig>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a tool's table, such as [tools.create_order]")]
pub struct ToolConfig {
    pub kind: Option<Kind>,
    pub owner: Option<Owner>,
    pub ref_field: Option<String>,
    pub key_field: Option<String>,
    pub dedupes: Option<bool>,
    /// The server passes the caller's key on to the supplier.
    pub forwards_key: Option<bool>,
    /// The tool sends one request, once, and does nothing else.
    pub single_request: Option<bool>,
    /// An intent keeps its reference when the agent plans it again.
    pub unique_ref: Option<bool>,
    /// The forms of answer with which the tool reports a success, as the report prints them.
    pub succeeds_with: Option<Vec<String>>,
    pub key_retention: Option<Span>,
    pub settle: Option<Span>,
    #[serde(default, deserialize_with = "count")]
    pub max_attempts: Option<usize>,
    pub deadline: Option<Span>,
    pub required: Option<bool>,
    pub lookup: Option<Lookup>,
    /// A link to the team's own runbook.
    pub runbook: Option<String>,
    /// How to reverse a duplicate.
    pub reverse: Option<String>,
}

/// `owner = "name"`, or `owner = false` when nobody owns the tool.
#[derive(Clone, Debug)]
pub enum Owner {
    Named(String),
    Nobody,
}

impl<'de> Deserialize<'de> for Owner {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(name) if !name.trim().is_empty() => Ok(Self::Named(name)),
            Value::Boolean(false) => Ok(Self::Nobody),
            _ => Err(Error::custom("write the owner's name in quotes, or false when nobody owns the tool")),
        }
    }
}

impl ToolConfig {
    pub fn owner_name(&self) -> Option<&str> {
        match &self.owner {
            Some(Owner::Named(name)) => Some(name),
            _ => None,
        }
    }

    /// The longest time until an accepted write shows at the supplier.
    pub fn settle(&self) -> Span {
        self.settle.unwrap_or(Span::DAY)
    }

    pub fn has_no_owner(&self) -> bool {
        matches!(self.owner, Some(Owner::Nobody))
    }

    /// `lookup = false`
    pub fn has_no_lookup(&self) -> bool {
        matches!(self.lookup, Some(Lookup::Impossible))
    }

    pub fn live_lookup(&self) -> Option<&LiveLookup> {
        match &self.lookup {
            Some(Lookup::Live(lookup)) => Some(lookup),
            _ => None,
        }
    }

    /// The fields beside a lookup's list that are declared harmless.
    pub fn accepted_fields(&self) -> &[String] {
        match &self.lookup {
            Some(Lookup::Live(lookup)) => &lookup.accept,
            Some(Lookup::Accept(fields)) => fields,
            _ => &[],
        }
    }

    /// A lookup is taken whole, so that one supplier's headers never go to another's URL.
    fn or(self, other: Self) -> Self {
        Self {
            kind: self.kind.or(other.kind),
            owner: self.owner.or(other.owner),
            ref_field: self.ref_field.or(other.ref_field),
            key_field: self.key_field.or(other.key_field),
            dedupes: self.dedupes.or(other.dedupes),
            forwards_key: self.forwards_key.or(other.forwards_key),
            single_request: self.single_request.or(other.single_request),
            unique_ref: self.unique_ref.or(other.unique_ref),
            succeeds_with: self.succeeds_with.or(other.succeeds_with),
            key_retention: self.key_retention.or(other.key_retention),
            settle: self.settle.or(other.settle),
            max_attempts: self.max_attempts.or(other.max_attempts),
            deadline: self.deadline.or(other.deadline),
            required: self.required.or(other.required),
            lookup: self.lookup.or(other.lookup),
            runbook: self.runbook.or(other.runbook),
            reverse: self.reverse.or(other.reverse),
        }
    }
}

impl Config {
    /// Reads `path`, or `./triage.toml` if it is there, and lays `settings` over it.
    pub fn load(path: Option<&Path>, settings: &[Setting]) -> Result<Self> {
        // A config that merely lies in the folder may be anyone's, so it gets no folder to run commands in.
        let folder = path.and_then(|path| Some(std::path::absolute(path).ok()?.parent()?.to_owned()));
        let path = path.or(Some(Path::new(DEFAULT_FILE)).filter(|default| default.symlink_metadata().is_ok()));
        let text = path.map(file::read).transpose()?.unwrap_or_default();
        let path = path.unwrap_or(Path::new(DEFAULT_FILE));
        let name = path.display().to_string();
        let mut config: Self = file::parse(&name, &text)?;
        config.anchor_paths(path.parent().unwrap_or(Path::new("")));
        if !settings.is_empty() {
            config.tools = setting::apply(file::parse(&name, &text)?, settings, path)?;
        }
        let declared = config.clone();
        for tool in config.tools.values_mut() {
            if let Some(Lookup::Live(lookup)) = &mut tool.lookup {
                lookup.folder.clone_from(&folder);
                lookup.mcp.iter_mut().for_each(|mcp| mcp.declared_kind = declared.tool(&mcp.name).kind);
            }
        }
        Ok(config)
    }

    /// The settings for one tool. Each field comes from the most specific table that has it.
    pub fn tool(&self, name: &str) -> ToolConfig {
        matching(self.tools.iter(), name).into_iter().cloned().fold(ToolConfig::default(), ToolConfig::or)
    }

    /// Paths in the file are relative to the file.
    fn anchor_paths(&mut self, folder: &Path) {
        let ca_files = self.tools.values_mut().filter_map(|tool| match &mut tool.lookup {
            Some(Lookup::Live(lookup)) => lookup.ca_file.as_mut(),
            _ => None,
        });
        let ca_files = ca_files.chain(self.opensearch.as_mut().and_then(|cluster| cluster.ca_file.as_mut()));
        for path in self.parsers.iter_mut().chain(&mut self.playbooks).chain(ca_files) {
            *path = folder.join(&path);
        }
    }
}

/// The entries that apply to a tool: its exact name first, then globs by how much of the name they spell out.
fn matching<'a, T>(entries: impl Iterator<Item = (&'a String, &'a T)>, name: &str) -> Vec<&'a T> {
    let mut found: Vec<_> = entries.filter(|(pattern, _)| WildMatch::new(pattern).matches(name)).collect();
    found.sort_by_key(|&(pattern, _)| (pattern != name, Reverse(pattern.replace(['*', '?'], "").len()), pattern));
    found.into_iter().map(|(_, entry)| entry).collect()
}

fn folders<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<PathBuf>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(folder) => Ok(vec![folder.into()]),
        list => list.try_into().map_err(|_| Error::custom("write a folder's name in quotes, or a list of them")),
    }
}

fn count<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<usize>, D::Error> {
    let number = Value::deserialize(deserializer)?.as_integer().and_then(|number| usize::try_from(number).ok());
    match number {
        Some(1..) => Ok(number),
        _ => Err(Error::custom("write a whole number of 1 or more, without quotes")),
    }
}
