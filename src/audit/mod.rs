//! `triage audit`: for each tool, what would happen if a call timed out. These types are its JSON.

mod gaps;
mod observed;
pub mod probe;
mod reads;
mod recovery;

use std::collections::BTreeMap;

use serde::Serialize;

use crate::base::time::Span;
use crate::config::{Config, ToolConfig};
use crate::model::codes::Kind;
use crate::model::report::{ActionReport, Report, ToolDefinition};
use crate::parse::Vocabulary;

pub use gaps::Gap;
pub use observed::{Observed, Tally};
pub use probe::Probe;
pub use reads::ReadTool;
pub use recovery::Recovery;

const SCHEMA: u32 = 1;

#[derive(Debug, Serialize)]
pub struct Audit {
    pub schema: u32,
    pub summary: Summary,
    /// Those with no recovery come first.
    pub writes: Vec<WriteTool>,
    pub reads: Vec<ReadTool>,
}

#[derive(Debug, Serialize)]
pub struct Summary {
    pub write_tools: usize,
    pub without_recovery: usize,
    pub failed_probes: usize,
    pub read_tools: usize,
    pub lines: u64,
    pub unread: usize,
    pub partial: bool,
}

#[derive(Debug, Serialize)]
pub struct WriteTool {
    pub tool: String,
    /// After a timeout, can we find out whether the write landed?
    pub can_find_out: Judgement,
    /// After a timeout, can we repeat the call without a second effect?
    pub can_repeat: Judgement,
    pub recovery: Option<Recovery>,
    pub declared: Declared,
    pub observed: Observed,
    pub probe: Option<Probe>,
    pub gaps: Vec<Gap>,
}

#[derive(Debug, Serialize)]
pub struct Judgement {
    pub answer: Answer,
    pub because: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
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
    pub key_retention_ms: Option<i64>,
    pub idempotent_hint: Option<bool>,
    pub key_parameter: Option<String>,
    pub ref_parameter: Option<String>,
    pub owner: Option<String>,
}

/// All that is known of one tool.
pub struct Dossier<'a> {
    pub name: &'a str,
    pub config: ToolConfig,
    definition: Option<&'a ToolDefinition>,
    actions: Vec<&'a ActionReport>,
    reads_by_name: bool,
}

impl Answer {
    pub fn is_yes(self) -> bool {
        matches!(self, Self::Observed | Self::Declared)
    }

    fn because(self, because: impl Into<String>) -> Judgement {
        Judgement { answer: self, because: because.into() }
    }
}

impl Audit {
    /// `probes` go by tool name.
    pub fn new(report: &Report, tools: Vec<Dossier>, strict: bool, mut probes: BTreeMap<String, Probe>) -> Self {
        let (writes, reads): (Vec<_>, Vec<_>) = tools.into_iter().partition(|tool| tool.kind(strict) == Kind::Write);
        let mut writes: Vec<_> =
            writes.iter().map(|tool| WriteTool::new(tool, probes.remove(tool.name), strict)).collect();
        writes.sort_by_key(|tool| tool.recovery.is_some());
        let summary = Summary {
            write_tools: writes.len(),
            without_recovery: writes.iter().filter(|tool| tool.recovery.is_none()).count(),
            failed_probes: writes.iter().flat_map(|tool| &tool.probe).filter(|probe| probe.has_failed()).count(),
            read_tools: reads.len(),
            lines: report.summary.lines,
            unread: report.summary.unread,
            partial: report.summary.partial,
        };
        Self { schema: SCHEMA, summary, writes, reads: reads.iter().map(ReadTool::new).collect() }
    }
}

impl WriteTool {
    fn new(tool: &Dossier, probe: Option<Probe>, strict: bool) -> Self {
        let (declared, observed) = (tool.declared(), Observed::new(&tool.actions));
        let can_find_out = recovery::can_find_out(tool, &observed, probe.as_ref());
        let can_repeat = recovery::can_repeat(tool, &observed, strict);
        let recovery = Recovery::choose(&can_find_out, &can_repeat);
        let gaps = gaps::find(tool, &observed, probe.as_ref(), can_repeat.answer);
        Self { tool: tool.name.to_owned(), can_find_out, can_repeat, recovery, declared, observed, probe, gaps }
    }
}

impl<'a> Dossier<'a> {
    /// Every tool that was called, is defined in the logs, or is named in the config. `report` lists healthy actions too.
    pub fn all(report: &'a Report, config: &'a Config, vocabulary: &Vocabulary) -> Vec<Self> {
        let mut called = BTreeMap::<&str, Vec<_>>::new();
        for action in &report.actions {
            called.entry(&action.tool).or_default().push(action);
        }
        let configured = config.tools.keys().filter(|name| !name.contains(['*', '?']));
        for name in report.tools.iter().map(|tool| &tool.name).chain(configured) {
            called.entry(name).or_default();
        }
        let dossiers = called.into_iter().map(|(name, actions)| {
            let definition = report.tools.iter().rfind(|tool| tool.name == name);
            Self { name, config: config.tool(name), definition, actions, reads_by_name: vocabulary.reads_by_name(name) }
        });
        dossiers.collect()
    }

    /// One call that wrote makes it a write tool.
    pub fn kind(&self, strict: bool) -> Kind {
        let as_called = self.actions.iter().map(|action| action.kind).max();
        let hint = self.definition.and_then(|definition| definition.read_only_hint);
        let seems_a_read = hint.unwrap_or(self.reads_by_name);
        as_called.or(self.config.kind).unwrap_or(if seems_a_read && !strict { Kind::Read } else { Kind::Write })
    }

    fn declared(&self) -> Declared {
        let config = &self.config;
        Declared {
            lookup: config.live_lookup().map(|_| true).or(config.has_no_lookup().then_some(false)),
            dedupes: config.dedupes,
            key_retention_ms: config.key_retention.map(Span::as_millis),
            idempotent_hint: self.definition.and_then(|definition| definition.idempotent_hint),
            key_parameter: config.key_field.clone().or_else(|| self.definition?.key_parameter.clone()),
            ref_parameter: config.ref_field.clone().or_else(|| self.definition?.ref_parameter.clone()),
            owner: config.owner_name().map(str::to_owned),
        }
    }
}
