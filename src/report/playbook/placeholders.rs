//! One action goes in; what a playbook's sentences may quote and test about it comes out.

use crate::base::text::{counted, shortened};
use crate::base::time::{Moment, ReportTime, Span};
use crate::config::ToolConfig;
use crate::model::codes::{Coded, Effect, Escalation, FindingCode, Kind};
use crate::model::report::{ActionReport, NoteCode};
use crate::report::mask;
use crate::report::words::{arguments, one_line};

type Getter = fn(&ActionReport, &ToolConfig) -> Option<String>;

pub const PLACEHOLDERS: &[(&str, Getter)] = &[
    ("tool", |action, _| Some(if action.tool == "unknown" { "the tool" } else { &action.tool }.into())),
    ("id", |action, _| Some(action.id.clone())),
    ("our_ref", |action, _| action.our_ref.clone()),
    ("key", |action, _| action.keys.first().filter(|_| action.keys.len() == 1).cloned()),
    ("reissue_key", |action, _| action.reissue_key.clone()),
    ("keys", |action, _| Some(action.keys.join(", "))),
    ("reference", |action, _| reference(action)),
    ("identifiers", |action, _| Some(identifiers(action).collect::<Vec<_>>().join(" and "))),
    ("arguments", |action, _| Some(arguments(action, 200))),
    ("window", |action, _| window(action)),
    ("receipts", |action, _| Some(action.receipts.join(", "))),
    // Among duplicates, a receipt that the caller holds may be one that must not be kept.
    ("held_receipt", |action, _| action.held_receipt.clone().filter(|held| action.keep.iter().all(|it| it == held))),
    ("kept_receipt", |action, _| action.receipt_to_keep().cloned()),
    ("extra_receipts", |action, _| Some(action.reverse.join(", "))),
    ("error", |action, _| action.error.as_deref().map(|error| shortened(error, 160).trim_end_matches('.').into())),
    ("not_before", end_of_wait),
    ("retry_after", |action, _| action.retry_after_ms.map(|millis| Span::millis(millis).to_string())),
    ("attempts_left", |action, _| Some(action.attempts_left.to_string())),
    ("replay_until", |action, _| action.replay_until.map(ReportTime::readable)),
    ("owner", |action, _| action.owner.clone()),
    ("runbook", |_, tool| tool.runbook.as_deref().map(mask::text)),
    ("reverse", |_, tool| tool.reverse.as_deref().map(mask::text)),
];

/// Every name that `when` and `unless` may hold. A placeholder's name tests that it has a value.
pub fn conditions() -> impl Iterator<Item = &'static str> {
    let codes = all::<Kind>().chain(all::<Effect>()).chain(all::<Escalation>()).chain(all::<FindingCode>());
    let placeholders = PLACEHOLDERS.iter().map(|(name, _)| *name);
    ["open", "done", "safe_to_retry", "live_lookup", "lookup_command", "wait_is_over", "unknown_time"]
        .into_iter()
        .chain(codes)
        .chain(placeholders)
}

pub fn all<T: Coded>() -> impl Iterator<Item = &'static str> {
    T::ALL.iter().map(|term| term.code())
}

pub struct Placeholders {
    values: Vec<(&'static str, String)>,
    truths: Vec<&'static str>,
}

impl Placeholders {
    pub fn of(action: &ActionReport, tool: &ToolConfig, has_lookup_command: bool, now: Moment) -> Self {
        let values = PLACEHOLDERS.iter().filter_map(|(name, source)| Some((*name, one_line(&source(action, tool)?))));
        let mut truths = vec![action.kind.code(), action.effect.code()];
        truths.extend(action.escalation.map(Coded::code));
        truths.extend(action.findings.iter().map(|finding| finding.code.code()));
        truths.extend(action.is_unsettled().then_some("open"));
        truths.extend(action.is_done.then_some("done"));
        truths.extend(action.safe_to_retry.then_some("safe_to_retry"));
        truths.extend(tool.live_lookup().map(|_| "live_lookup"));
        truths.extend(has_lookup_command.then_some("lookup_command"));
        truths.extend(action.notes.iter().any(|note| note.code == NoteCode::UnknownTime).then_some("unknown_time"));
        let wait_ends = action.not_before.and_then(ReportTime::utc);
        truths.extend(wait_ends.is_some_and(|end| end <= now).then_some("wait_is_over"));
        Self { values: values.filter(|(_, value)| !value.is_empty()).collect(), truths }
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.values.iter().find(|(own, _)| *own == name).map(|(_, value)| value.as_str())
    }

    pub fn holds(&self, name: &str) -> bool {
        self.truths.contains(&name) || self.value(name).is_some()
    }
}

/// `order_ref REQ-7`, then `key k-1`.
fn identifiers(action: &ActionReport) -> impl Iterator<Item = String> {
    let field = action.ref_field.as_deref().unwrap_or("our_ref");
    let keys = match action.keys.as_slice() {
        _ if action.reissue_key.is_some() => action.reissue_key.as_ref().map(|key| format!("key {key}")),
        [] => None,
        [key] => Some(format!("key {key}")),
        keys => Some(format!("keys {}", keys.join(", "))),
    };
    action.our_ref.as_ref().map(|our_ref| format!("{field} {our_ref}")).into_iter().chain(keys)
}

/// What to search the supplier for. A key that never reached it finds nothing there.
fn reference(action: &ActionReport) -> Option<String> {
    let key_was_dropped = action.has_finding(FindingCode::KeyNotForwarded);
    identifiers(action).next().filter(|_| action.our_ref.is_some() || !key_was_dropped)
}

/// With no date, the time of day alone would hide a wait of a day.
fn end_of_wait(action: &ActionReport, tool: &ToolConfig) -> Option<String> {
    let (end, days) = (action.not_before?, tool.settle().0 / Span::DAY.0);
    Some(match end.date().is_none() && action.is_unsettled() && days > 0 {
        true => format!("{}, {} after these logs", rounded_up(end), counted(days as usize, "day")),
        false => rounded_up(end),
    })
}

/// Cut to the second, the end of a wait would be shown too early.
fn rounded_up(end: ReportTime) -> String {
    end.utc().map_or(end, |end| (end + Span::millis(999)).into()).readable()
}

/// It has no end, since the supplier may finish long after the last line.
fn window(action: &ActionReport) -> Option<String> {
    action.first_seen.map(|first| format!("from {} on", first.readable()))
}
