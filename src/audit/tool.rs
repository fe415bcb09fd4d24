//! A report and the config go in; all that is known of each tool comes out.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::base::time::Span;
use crate::config::{Config, ToolConfig};
use crate::model::codes::Kind;
use crate::model::report::{ActionReport, Report, ToolDefinition};
use crate::parse::Vocabulary;

#[derive(Debug, Serialize)]
pub struct Assessment {
    pub answer: Assurance,
    pub because: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Assurance {
    /// Yes, and the logs or a probe show it.
    Observed,
    /// Yes, on the config's word.
    Declared,
    No,
    /// Nothing says either way.
    Unknown,
}

/// What the config and the tool's definition say. None of it is proof.
#[derive(Debug, Serialize)]
pub struct Declared {
    /// False for `lookup = false`.
    pub lookup: Option<bool>,
    pub dedupes: Option<bool>,
    pub forwards_key: Option<bool>,
    pub single_request: Option<bool>,
    pub unique_ref: Option<bool>,
    pub settle_ms: Option<i64>,
    pub key_retention_ms: Option<i64>,
    pub idempotent_hint: Option<bool>,
    pub key_parameter: Option<String>,
    pub ref_parameter: Option<String>,
    pub owner: Option<String>,
}

/// All that is known of one tool.
pub struct Tool<'a> {
    pub name: &'a str,
    pub config: ToolConfig,
    pub definition: Option<&'a ToolDefinition>,
    /// A sample is repeated for each action that it stands for.
    pub actions: Vec<&'a ActionReport>,
    reads_by_name: bool,
}

impl Assurance {
    pub fn is_yes(self) -> bool {
        matches!(self, Self::Observed | Self::Declared)
    }

    pub fn because(self, because: impl Into<String>) -> Assessment {
        Assessment { answer: self, because: because.into() }
    }
}

impl<'a> Tool<'a> {
    /// Every tool that was called, is defined in the logs, or is named in the config. `report` lists healthy actions too.
    pub fn all(report: &'a Report, config: &'a Config, vocabulary: &Vocabulary) -> Vec<Self> {
        let mut called = BTreeMap::<&str, Vec<_>>::new();
        for action in &report.actions {
            called.entry(&action.tool).or_default().push(action);
        }
        for (id, unlisted) in &report.samples {
            if let Some(sample) = report.actions.iter().find(|action| action.id == *id) {
                called.entry(&sample.tool).or_default().extend(std::iter::repeat_n(sample, *unlisted));
            }
        }
        let configured = config.tools.keys().filter(|name| !name.contains(['*', '?']));
        for name in report.tools.iter().map(|tool| &tool.name).chain(configured) {
            called.entry(name).or_default();
        }
        let tools = called.into_iter().map(|(name, actions)| {
            let definition = report.tools.iter().rfind(|tool| tool.name == name);
            Self { name, config: config.tool(name), definition, actions, reads_by_name: vocabulary.reads_by_name(name) }
        });
        tools.collect()
    }

    /// One call that wrote makes it a write tool.
    pub fn kind(&self, strict: bool) -> Kind {
        let as_called = self.actions.iter().map(|action| action.kind).max();
        let hint = self.definition.and_then(|definition| definition.read_only_hint);
        let seems_a_read = hint.unwrap_or(self.reads_by_name);
        as_called.or(self.config.kind).unwrap_or(if seems_a_read && !strict { Kind::Read } else { Kind::Write })
    }

    pub fn declared(&self) -> Declared {
        let config = &self.config;
        Declared {
            lookup: config.live_lookup().map(|_| true).or(config.has_no_lookup().then_some(false)),
            dedupes: config.dedupes,
            forwards_key: config.forwards_key,
            single_request: config.single_request,
            unique_ref: config.unique_ref,
            settle_ms: config.settle.map(Span::as_millis),
            key_retention_ms: config.key_retention.map(Span::as_millis),
            idempotent_hint: self.definition.and_then(|definition| definition.idempotent_hint),
            key_parameter: config.key_field.clone().or_else(|| self.definition?.key_parameter.clone()),
            ref_parameter: config.ref_field.clone().or_else(|| self.definition?.ref_parameter.clone()),
            owner: config.owner_name().map(str::to_owned),
        }
    }
}
