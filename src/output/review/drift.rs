//! Failed actions go in; a table of each change in a tool's responses comes out. Paths and types only, never values.

use indexmap::IndexMap;

use super::document::{Block, Table, Text, Tone, badge, code, text};
use crate::base::time::ReportTime;
use crate::model::report::{ActionReport, Drift};

/// One table for each distinct change, however many actions met it.
pub fn blocks(failed: &[&ActionReport]) -> Vec<Block> {
    let mut changes = IndexMap::<_, Vec<ReportTime>>::new();
    for action in failed {
        for drift in action.findings.iter().filter_map(|finding| finding.drift.as_ref()) {
            changes.entry((&action.tool, rows(drift))).or_default().extend(drift.first_seen);
        }
    }
    let tables = changes.into_iter().flat_map(|((tool, rows), times)| {
        let first_seen = times.into_iter().min().map(|time| format!(", first seen at {}", time.readable()));
        [
            Block::Paragraph(text!["The responses of ", code(tool), " took a new shape", first_seen, "."]),
            Block::Table(Table::new(["Path", "Change", "Breaks callers"], rows)),
        ]
    });
    tables.collect()
}

fn rows(drift: &Drift) -> Vec<[Text; 3]> {
    let breaks = |how: &str| text![badge("yes", Tone::Bad), " ", how];
    let removed =
        drift.removed.iter().map(|path| [code(path), "removed".into(), breaks("what reads it finds nothing")]);
    let retyped = drift.retyped.iter().map(|change| {
        let types = format!("retyped from {} to {}", change.was, change.now);
        [code(&change.path), types.into(), breaks("what reads it gets another type")]
    });
    let added = drift.added.iter().map(|path| [code(path), "added".into(), badge("no", Tone::Neutral)]);
    removed.chain(retyped).chain(added).collect()
}
