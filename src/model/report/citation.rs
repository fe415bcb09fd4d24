//! How the report points at the logs: a place, a quoted line, and a note with its evidence.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Citation {
    pub file: String,
    pub line: u64,
}

impl std::fmt::Display for Citation {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}

/// A log line, as written.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Quote {
    #[serde(flatten)]
    pub at: Citation,
    pub text: String,
}

/// Something worth knowing that is not a verdict.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Note {
    pub code: NoteCode,
    pub text: String,
    pub evidence: Vec<Citation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NoteCode {
    /// Input was cut short or unreadable.
    PartialInput,
    /// Start-up or `tools/list` failed, which calls no tool.
    StartupFailure,
    AmbiguousDate,
    /// What someone noted in the journal.
    Journal,
    /// A line fits several actions, and proves nothing about any one.
    AmbiguousLine,
    /// The wait matches a program's default timeout.
    KnownTimer,
    /// The log that would settle an unknown effect, and where it is kept.
    MissingLog,
    /// Responses gained paths and lost none.
    AddedPaths,
    /// A time that the verdict needs has no known zone or date.
    UnknownTime,
    /// An export holds every confirmed write within its span, or is declared complete.
    ExportComplete,
    /// An export lacks a confirmed write, so what it lacks may still have landed.
    ExportIncomplete,
    /// An export holds records that no call explains.
    UnexplainedRecords,
}
