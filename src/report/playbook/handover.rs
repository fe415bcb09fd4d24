//! An escalated action goes in; a note with all that the next person needs comes out, ready to paste.

use super::placeholders::Placeholders;
use crate::base::text::counted;
use crate::model::codes::{Effect, Escalation, Fate, FindingCode, Kind, Step};
use crate::model::report::{ActionReport, Citation};
use crate::report::words::one_line;

/// One `Label: text` a line.
pub fn note(action: &ActionReport, placeholders: &Placeholders, do_not: &[String]) -> String {
    let or_unseen = |name| Some(placeholders.value(name).unwrap_or("none in the logs").to_owned());
    let of_write =
        |name| placeholders.value(name).map(Into::into).or(or_unseen(name).filter(|_| action.kind == Kind::Write));
    let no_owner = if action.step == Step::Stop { "nobody" } else { "not named" };
    let rows = [
        ("Owner", Some(placeholders.value("owner").unwrap_or(no_owner).to_owned())),
        ("Tool", Some(format!("{} ({}), action {}", action.tool, action.kind, action.id))),
        ("Arguments", or_unseen("arguments")),
        ("our_ref", of_write("our_ref")),
        ("Keys", of_write("keys")),
        ("Receipts", placeholders.value("receipts").map(Into::into)),
        ("Known", Some(known(action))),
        ("Last error", placeholders.value("error").map(Into::into)),
        ("Not known", not_known(action).map(Into::into)),
        ("Tried", Some(tried(action))),
        ("Safe", replay(placeholders)),
        ("Must not", (!do_not.is_empty()).then(|| do_not.join(" "))),
        ("Evidence", evidence(action)),
        ("Runbook", placeholders.value("runbook").map(Into::into)),
    ];
    let lines = rows.into_iter().filter_map(|(label, text)| Some(format!("{label}: {}", one_line(&text?))));
    lines.collect::<Vec<_>>().join("\n")
}

/// The verdict, and any finding that is the reason for the escalation.
fn known(action: &ActionReport) -> String {
    let reasons = [FindingCode::ReceiptMismatch, FindingCode::ContractDrift];
    let findings = action.findings.iter().filter(|finding| reasons.contains(&finding.code));
    findings.fold(action.headline.clone(), |text, finding| format!("{}. {}", text.trim_end_matches('.'), finding.text))
}

fn replay(placeholders: &Placeholders) -> Option<String> {
    let (key, until) = placeholders.value("key").zip(placeholders.value("replay_until"))?;
    Some(format!("Resending the same arguments under key {key}, before {until}."))
}

fn not_known(action: &ActionReport) -> Option<&'static str> {
    Some(match (action.effect, action.escalation?) {
        (_, Escalation::RecordState) => "Whether the call has a record that stands, and whether it is still wanted.",
        (_, Escalation::RecordsDiffer) => "Whether the records are duplicates.",
        (Effect::Unknown, _) => "Whether the write took effect.",
        (Effect::MaybeDuplicated, _) => "Whether the write took effect a second time.",
        (_, Escalation::ReceiptMismatch) => "Why the supplier's record differs from the call.",
        (_, Escalation::ArgumentsDiffer) => "Which of the differing calls was meant.",
        (_, Escalation::MaybeReplanned) => "Whether a later call has replaced this one.",
        (_, Escalation::AttemptsSpent | Escalation::DeadlinePassed) => "When the dependency will be back.",
        (_, Escalation::Unrecoverable) => "What must change for the call to work.",
        (_, Escalation::LookupFailed | Escalation::NoLookup) => "What the supplier holds now.",
    })
}

fn tried(action: &ActionReport) -> String {
    let mut fates: Vec<_> = action.attempts.iter().map(|attempt| fate(attempt.fate)).collect();
    fates.dedup();
    let since = action.first_seen.map(|time| format!(" from {}", time.readable())).unwrap_or_default();
    let attempts = format!("{}{since}: {}.", counted(action.attempts.len(), "attempt"), fates.join(", then "));
    action.lookups.iter().fold(attempts, |text, lookup| text + " " + &lookup.text)
}

fn fate(fate: Fate) -> &'static str {
    match fate {
        Fate::Succeeded => "succeeded",
        Fate::Replayed => "replayed",
        Fate::NeverSent => "never sent",
        Fate::Refused => "refused",
        Fate::Void => "made a record that does not stand",
        Fate::RuledOut => "ruled out by a lookup",
        Fate::Failed => "failed",
        Fate::Unknown => "outcome unknown",
    }
}

/// The first line in each file.
fn evidence(action: &ActionReport) -> Option<String> {
    let mut firsts: Vec<&Citation> = Vec::new();
    for entry in &action.timeline {
        if firsts.len() < 6 && firsts.iter().all(|first| first.file != entry.quote.at.file) {
            firsts.push(&entry.quote.at);
        }
    }
    (!firsts.is_empty()).then(|| firsts.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
}
