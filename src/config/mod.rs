//! `triage.toml`: what logs cannot show.

pub mod file;
mod lookup;
mod opensearch;
mod setting;
mod tool;

use std::path::{Path, PathBuf};

use anyhow::Result;
use indexmap::IndexMap;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use toml::Value;

pub use lookup::{
    CommandLine, LiveLookup, LookupSetting, McpServer, McpTool, Pointer, Segment, Slot, Source, Template,
};
pub use opensearch::OpenSearch;
pub use setting::Setting;
pub use tool::ToolConfig;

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
        if !settings.is_empty() {
            config.tools = setting::apply(file::parse(&name, &text)?, settings)?;
        }
        config.anchor_paths(path.parent().unwrap_or(Path::new("")));
        let declared = config.clone();
        for tool in config.tools.values_mut() {
            if let Some(LookupSetting::Live(lookup)) = &mut tool.lookup {
                lookup.folder.clone_from(&folder);
                lookup.mcp.iter_mut().for_each(|mcp| mcp.declared_kind = declared.tool(&mcp.name).kind);
            }
        }
        Ok(config)
    }

    /// The settings for one tool. Each field comes from the most specific table that has it.
    pub fn tool(&self, name: &str) -> ToolConfig {
        tool::matching(self.tools.iter(), name).into_iter().cloned().fold(ToolConfig::default(), ToolConfig::or)
    }

    /// Paths in the file are relative to the file.
    fn anchor_paths(&mut self, folder: &Path) {
        let ca_files = self.tools.values_mut().filter_map(|tool| match &mut tool.lookup {
            Some(LookupSetting::Live(lookup)) => lookup.ca_file.as_mut(),
            _ => None,
        });
        let ca_files = ca_files.chain(self.opensearch.as_mut().and_then(|cluster| cluster.ca_file.as_mut()));
        for path in self.parsers.iter_mut().chain(&mut self.playbooks).chain(ca_files) {
            *path = folder.join(&path);
        }
    }
}

fn folders<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<PathBuf>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(folder) => Ok(vec![folder.into()]),
        list => list.try_into().map_err(|_| Error::custom("write a folder's name in quotes, or a list of them")),
    }
}
