//! The report on one action.

use super::citation::{Citation, Note, Quote};
use crate::base::time::{Moment, ReportTime};
use crate::model::codes::{
    Assumption, Class, Effect, Escalation, Fate, FindingCode, Happening, Hop, Kind, KindRule, Leaning, LookupOrigin,
    LookupOutcome, SettlingField, Step, Todo,
};
use crate::model::place::Place;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::HashSet;

/// One intended thing, and the verdict on it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ActionReport {
    /// The same for the same logs, in any file order.
    pub id: String,
    /// `unknown` when no line names it.
    pub tool: String,
    pub kind: Kind,
    pub kind_rule: KindRule,
    pub our_ref: Option<String>,
    /// The field that held `our_ref`.
    pub ref_field: Option<String>,
    pub keys: Vec<String>,
    /// The field that held the first key.
    pub key_field: Option<String>,
    /// The first call's arguments, without our_ref and the key. Nested names are joined with dots.
    pub arguments: IndexMap<String, String>,
    /// Null when nothing failed.
    pub class: Option<Class>,
    pub effect: Effect,
    /// The fewest side effects that the evidence allows.
    pub effects_at_least: usize,
    /// The most side effects that the evidence allows.
    pub effects_at_most: usize,
    /// What probably happened to an open write, where a guess points one way. It proves nothing.
    #[serde(default)]
    pub leaning: Option<Leaning>,
    #[serde(default)]
    pub leaning_detail: Option<LeaningReport>,
    pub step: Step,
    /// The list that it is on: the step, with `retry` and `reconcile` told apart by what they mean here.
    #[serde(default)]
    pub todo: Todo,
    /// The journal says that its work is done, and that is why `todo` is `nothing`.
    #[serde(default, rename = "done")]
    pub is_done: bool,
    /// For `reissue`: the one key to send it under.
    #[serde(default)]
    pub reissue_key: Option<String>,
    /// The money that one such write moves, as an exact decimal.
    #[serde(default)]
    pub amount: Option<String>,
    #[serde(default)]
    pub currency: Option<String>,
    pub escalation: Option<Escalation>,
    pub safe_to_retry: bool,
    /// The verdict in one sentence.
    pub headline: String,
    /// It was answered, in a layout that does not show how.
    pub outcome_hidden: bool,
    /// In the order in which they were first seen.
    pub receipts: Vec<String>,
    /// For `duplicated`: the receipt to keep.
    #[serde(default)]
    pub keep: Option<String>,
    /// The receipts to reverse. Each is a like record that stands, beside the one to keep.
    #[serde(default)]
    pub reverse: Vec<String>,
    /// The state of each receipt whose record does not simply stand, in the supplier's word.
    #[serde(default)]
    pub states: IndexMap<String, String>,
    /// The receipt that reached the caller.
    pub held_receipt: Option<String>,
    /// For a read: it completed and found nothing.
    pub found_nothing: bool,
    /// The last failure, in the log's own words.
    pub error: Option<String>,
    pub first_seen: Option<ReportTime>,
    pub last_seen: Option<ReportTime>,
    /// A retry or a lookup before this time is too early.
    pub not_before: Option<ReportTime>,
    /// The wait that the supplier asked for.
    pub retry_after_ms: Option<i64>,
    pub attempts_left: usize,
    /// Until this time, resending the same key and arguments is safe and returns the receipt.
    pub replay_until: Option<ReportTime>,
    pub owner: Option<String>,
    pub attempts: Vec<AttemptReport>,
    pub lookups: Vec<LookupReport>,
    pub assumptions: Vec<Assumption>,
    pub questions: Vec<Question>,
    pub findings: Vec<Finding>,
    pub timeline: Vec<TimelineEntry>,
    pub notes: Vec<Note>,
    /// The playbook's words for this verdict.
    pub advice: Advice,
    #[serde(skip)]
    pub rank: Rank,
}

/// Takes the actions of a list that is too long to hold, some at a time.
pub type TakeActions<'t> = dyn FnMut(&[ActionReport]) -> std::io::Result<()> + 't;

/// An action's place among others, which may have been judged apart from it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    pub urgency: Reverse<Urgency>,
    pub began: (Option<Moment>, Option<Place>),
    /// What its id is made from.
    pub id_seed: u64,
}

/// The greater comes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Urgency {
    pub by_effect: u8,
    pub step: Option<Step>,
    pub setting: Option<Reverse<Option<SettlingField>>>,
    pub is_unconfirmed: bool,
    pub has_failed: bool,
}

impl ActionReport {
    /// A write whose number of effects is still open.
    pub fn is_unsettled(&self) -> bool {
        self.kind == Kind::Write
            && (matches!(self.effect, Effect::Unknown | Effect::MaybeDuplicated)
                || self.effects_at_most > self.effects_at_least)
    }

    pub fn has_finding(&self, code: FindingCode) -> bool {
        self.findings.iter().any(|finding| finding.code == code)
    }

    /// The receipts whose records simply stand.
    pub fn standing_receipts(&self) -> impl Iterator<Item = &String> {
        self.receipts.iter().filter(|receipt| !self.states.contains_key(*receipt))
    }

    /// The receipt that belongs on the task: the verdict's choice among duplicates, or the one record that stands.
    pub fn receipt_to_keep(&self) -> Option<&String> {
        let stands = |receipt: &&String| !self.states.contains_key(*receipt);
        let only = || self.held_receipt.iter().chain(&self.receipts).find(stands).or(self.receipts.last());
        self.keep.as_ref().or_else(|| only().filter(|_| self.effect == Effect::Executed && self.escalation.is_none()))
    }

    /// Attempts that got an earlier one's result: a line says so, or the receipt is the same.
    pub fn replays(&self) -> impl Iterator<Item = &AttemptReport> {
        let mut receipts = HashSet::new();
        self.attempts.iter().filter(move |attempt| {
            let is_known = attempt.receipt.as_ref().is_some_and(|receipt| !receipts.insert(receipt));
            is_known || attempt.fate == Fate::Replayed
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AttemptReport {
    pub number: usize,
    pub fate: Fate,
    pub receipt: Option<String>,
    /// The key that the call carried.
    pub key: Option<String>,
    /// Whether that key reached the supplier, when a line shows it.
    pub key_forwarded: Option<bool>,
    /// The request to the supplier: `POST /v2/orders`.
    pub request: Option<String>,
    /// Where that request went.
    #[serde(default)]
    pub host: Option<String>,
    /// How long the client waited before it gave up.
    pub gave_up_after_ms: Option<i64>,
    /// How long the attempt took to succeed.
    pub succeeded_after_ms: Option<i64>,
    pub evidence: Vec<Citation>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LookupReport {
    pub origin: LookupOrigin,
    pub outcome: LookupOutcome,
    /// It was complete and late enough for what it did not find to count.
    pub conclusive: bool,
    pub time: Option<ReportTime>,
    pub receipts: Vec<String>,
    /// What it showed, in one sentence.
    pub text: String,
    pub evidence: Vec<Citation>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    pub number: u8,
    pub answer: Answer,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub because: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<Citation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Yes,
    No,
    NotAsked,
}

/// The four questions, in their fixed order.
pub const QUESTIONS: [&str; 4] = [
    "Could an action with side effects already have executed?",
    "Is required evidence really absent?",
    "Is a dependency temporarily unavailable?",
    "Can a named owner resolve it?",
];

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub code: FindingCode,
    /// What happened in this incident, in one sentence.
    pub text: String,
    pub evidence: Vec<Citation>,
    /// The lasting fix, from the playbook.
    pub fix: String,
    /// For `contract_drift`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub drift: Option<Drift>,
}

/// How a tool's responses changed shape. Paths and types only, never values.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Drift {
    pub removed: Vec<String>,
    pub added: Vec<String>,
    pub retyped: Vec<Retyped>,
    pub first_seen: Option<ReportTime>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Retyped {
    pub path: String,
    pub was: String,
    pub now: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TimelineEntry {
    pub time: Option<ReportTime>,
    /// The same time, for arithmetic: to the microsecond, and with the day that a time of day leaves out.
    #[serde(skip)]
    pub moment: Option<Moment>,
    /// Whose doing it was. The server's line about the supplier's answer counts for the supplier.
    pub hop: Hop,
    pub happening: Happening,
    /// The attempt, when the line belongs to just one.
    pub attempt: Option<usize>,
    pub receipt: Option<String>,
    /// A few words: `stopped waiting after 30 s`.
    pub summary: String,
    #[serde(flatten)]
    pub quote: Quote,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Advice {
    pub instructions: Vec<String>,
    pub do_not: Vec<String>,
    /// A `curl` command that asks the supplier, with secrets left as variables.
    pub command: Option<String>,
    /// For `escalate` and `stop`: a note to paste into a page or a chat.
    pub handover: Option<String>,
    /// The team's own runbook for this tool.
    pub runbook: Option<String>,
}

/// Why an open write leans one way, and what would settle it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LeaningReport {
    /// What probably happened, and what is unproven.
    pub because: String,
    /// The one setting, log or lookup that would settle it, in a sentence.
    pub settled_by: String,
    /// The field of `triage.toml` that would settle it, if one would.
    pub setting: Option<SettlingField>,
    /// For `succeeds_with`: the form of answer to list there.
    pub form: Option<String>,
    pub evidence: Vec<Citation>,
}
