//! `triage audit`: for each tool, what would happen if a call timed out. These types are its JSON.

mod gaps;
mod observed;
pub mod probe;
mod reads;
mod recovery;
mod tool;

use std::collections::BTreeMap;

use serde::Serialize;

use crate::model::codes::Kind;
use crate::model::report::Report;

pub use gaps::Gap;
pub use observed::{Counts, Observed};
pub use probe::Probe;
pub use reads::ReadTool;
pub use recovery::Recovery;
pub use tool::{Assessment, Assurance, Declared, Tool};

const SCHEMA: u32 = 1;

#[derive(Debug, Serialize)]
pub struct Audit {
    pub schema: u32,
    pub summary: AuditSummary,
    /// Those with no recovery come first.
    pub writes: Vec<WriteTool>,
    pub reads: Vec<ReadTool>,
}

#[derive(Debug, Serialize)]
pub struct AuditSummary {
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
    pub can_find_out: Assessment,
    /// After a timeout, can we repeat the call without a second effect?
    pub can_repeat: Assessment,
    pub recovery: Option<Recovery>,
    pub declared: Declared,
    pub observed: Observed,
    pub probe: Option<Probe>,
    pub gaps: Vec<Gap>,
}

impl Audit {
    /// `probes` go by tool name.
    pub fn new(report: &Report, tools: Vec<Tool>, strict: bool, mut probes: BTreeMap<String, Probe>) -> Self {
        let (writes, reads): (Vec<_>, Vec<_>) = tools.into_iter().partition(|tool| tool.kind(strict) == Kind::Write);
        let mut writes: Vec<_> = writes.iter().map(|tool| WriteTool::new(tool, probes.remove(tool.name))).collect();
        writes.sort_by_key(|tool| tool.recovery.is_some());
        let summary = AuditSummary {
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
    fn new(tool: &Tool, probe: Option<Probe>) -> Self {
        let (declared, observed) = (tool.declared(), Observed::new(&tool.actions));
        let can_find_out = recovery::can_find_out(tool, &observed, probe.as_ref());
        let can_repeat = recovery::can_repeat(tool, &observed);
        let recovery = Recovery::choose(&can_find_out, &can_repeat);
        let gaps = gaps::find(tool, &observed, probe.as_ref(), can_repeat.answer);
        Self { tool: tool.name.to_owned(), can_find_out, can_repeat, recovery, declared, observed, probe, gaps }
    }
}
