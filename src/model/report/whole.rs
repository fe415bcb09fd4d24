//! The report on the input as a whole.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::action::ActionReport;
use super::citation::{Citation, Note, Quote};
use crate::base::time::{Moment, ReportTime};
use crate::model::codes::{Hop, Todo};

pub const SCHEMA: u32 = 1;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub schema: u32,
    pub summary: Summary,
    /// The time of the last line read. Every verdict holds as of then.
    pub evidence_until: Option<ReportTime>,
    /// Most urgent first.
    pub actions: Vec<ActionReport>,
    /// The failed actions, added up by `todo` and currency.
    #[serde(default)]
    pub totals: Vec<Total>,
    /// When each selected action began, healthy ones too, in no order.
    #[serde(skip)]
    pub starts: Vec<Moment>,
    /// The credentials that the lines of the calls hold, until masking takes them out.
    #[serde(skip)]
    pub secrets: Vec<String>,
    /// The ids of healthy actions that stand for others which are not listed, each with the number of those.
    #[serde(skip)]
    pub samples: Vec<(String, usize)>,
    pub files: Vec<FileReport>,
    /// Lines that look like a failed call, and were not understood or belong to no call.
    pub unread: Vec<Quote>,
    pub notes: Vec<Note>,
    /// The tool definitions that the logs hold.
    pub tools: Vec<ToolDefinition>,
    /// Writes that were answered with neither success nor failure, by tool and form of answer.
    #[serde(default)]
    pub unconfirmed: Vec<UnconfirmedForm>,
    /// How the exports fared against the confirmed writes, for each tool whose records they list. `notes` sum it up.
    #[serde(default)]
    pub exports: Vec<ExportCheck>,
    /// Records in an export that were made while the logs ran, and that no call explains.
    #[serde(default)]
    pub unexplained: Vec<RecordCitation>,
}

/// An export proves that a write did not land only if it holds the tool's confirmed writes.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ExportCheck {
    pub tool: String,
    pub files: Vec<String>,
    /// How many confirmed writes it holds.
    pub holds: usize,
    /// Those that it should hold and does not.
    pub lacks: Vec<RecordCitation>,
}

/// A record at the supplier, and the line that shows it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RecordCitation {
    pub our_ref: Option<String>,
    pub receipt: Option<String>,
    pub evidence: Citation,
}

/// One form of answer that does not say whether a write succeeded.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct UnconfirmedForm {
    pub tool: String,
    /// The answer with its values left out.
    pub form: String,
    pub calls: usize,
    pub example: Citation,
    /// The lines of `triage.toml` that declare this form a success.
    pub config: String,
}

/// The actions on one list that are in one currency, or that name none.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Total {
    pub todo: Todo,
    pub currency: Option<String>,
    pub actions: usize,
    /// An exact decimal. For `reverse`, it is the excess.
    pub amount: Option<String>,
    /// Those of `actions` that add nothing to `amount`, since theirs is not known.
    pub without_amount: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    pub lines: u64,
    pub unread: usize,
    /// Selected actions in which something failed.
    pub actions: usize,
    /// Selected actions with no failed attempt and no duplicate.
    pub healthy: usize,
    /// Selected calls that were answered in a layout that hides the outcome.
    pub hidden: usize,
    /// Those of `hidden` that are writes.
    pub hidden_writes: usize,
    /// Selected writes, whether failed, healthy or hidden.
    pub writes: usize,
    /// Actions that the filters left out. Each call of a read counts as one.
    pub filtered_out: usize,
    /// Some input was cut short or could not be read.
    pub partial: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FileReport {
    pub name: String,
    pub lines: u64,
    /// The hops whose lines it holds.
    pub hops: Vec<Hop>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ToolDefinition {
    pub name: String,
    pub read_only_hint: Option<bool>,
    pub idempotent_hint: Option<bool>,
    /// The names of its arguments.
    pub parameters: Vec<String>,
    /// The argument that takes an idempotency key.
    pub key_parameter: Option<String>,
    /// The argument that takes our reference.
    pub ref_parameter: Option<String>,
    pub evidence: Citation,
}
