//! The finished report: what every format shows, and what `--format json` prints.

mod action;
mod citation;
mod whole;

pub use action::{
    ActionReport, Advice, Answer, AttemptReport, Drift, Finding, LeaningReport, LookupReport, QUESTIONS, Question,
    Rank, Retyped, TakeActions, TimelineEntry, Urgency,
};
pub use citation::{Citation, Note, NoteCode, Quote};
pub use whole::{
    ExportCheck, FileReport, RecordCitation, Report, SCHEMA, Summary, ToolDefinition, Total, UnconfirmedForm,
};
