//! Takes a report, and strikes from it the work that the journal says is done.

use super::entry::{Entry, EntryKind};
use super::file::Journal;
use crate::base::text::listed;
use crate::base::time::ReportTime;
use crate::model::codes::{Effect, Escalation, Kind, Step, Todo};
use crate::model::report::{ActionReport, Note, NoteCode, Report};

pub fn mark_done(journal: &Journal, report: &mut Report) {
    for action in report.actions.iter_mut().filter(|action| action.kind == Kind::Write) {
        let entries: Vec<&Entry> = journal.entries().filter(|entry| entry.is_about(action)).collect();
        let notes = entries.iter().filter_map(|entry| told(entry));
        action.notes.extend(notes.map(|text| Note { code: NoteCode::Journal, text, evidence: vec![] }));
        if let Some((todo, sentence)) = remaining(action, &entries) {
            set_todo(action, todo, &sentence);
        }
    }
    // The sort is stable, so the rest stay most urgent first.
    report.actions.sort_by_key(|action| action.step == Step::None);
}

/// Brings `keep` and `reverse` up to date. Returns what is left to do, and why, if the journal changes that.
fn remaining(action: &mut ActionReport, entries: &[&Entry]) -> Option<(Todo, String)> {
    let is_recorded = entries.iter().any(|entry| matches!(entry.what, EntryKind::Recorded));
    let is_reversed = |receipt: &&String| {
        entries
            .iter()
            .any(|entry| matches!(&entry.what, EntryKind::Reversed { receipts } if receipts.contains(receipt)))
    };
    let known = action.standing_receipts();
    let (reversed, standing): (Vec<_>, Vec<_>) = known.partition(is_reversed);
    let (reversed, standing): (Vec<_>, Vec<_>) =
        (reversed.into_iter().cloned().collect(), standing.into_iter().cloned().collect());
    if !matches!(action.todo, Todo::Record | Todo::Reverse | Todo::Nothing) {
        return None;
    }
    if reversed.is_empty() {
        return (action.todo == Todo::Record && is_recorded)
            .then(|| (Todo::Nothing, "Its receipt has been recorded.".into()));
    }
    // Whichever was meant to be kept, one that still stands must be.
    let keep = action.keep.take().filter(|keep| standing.contains(keep)).or(standing.first().cloned());
    action.reverse.retain(|receipt| standing.contains(receipt) && Some(receipt) != keep.as_ref());
    action.keep = keep.filter(|_| action.effect == Effect::Duplicated);
    let holds_a_reversed_one = action.held_receipt.take_if(|held| reversed.contains(held)).is_some();
    let todo = match action.effects_at_least.saturating_sub(reversed.len()) {
        0 => Todo::Escalate,
        2.. => Todo::Reverse,
        1 if action.is_unsettled() => Todo::QueryOurRef,
        1 if holds_a_reversed_one && !is_recorded => Todo::Record,
        1 => Todo::Nothing,
    };
    let (verb, rest) = (
        if reversed.len() == 1 { "has" } else { "have" },
        if todo == Todo::Escalate { ", so none stands" } else { "" },
    );
    Some((todo, format!("{} {verb} been reversed{rest}.", listed(&reversed))))
}

/// Scripts branch on the step, so it follows too.
fn set_todo(action: &mut ActionReport, todo: Todo, sentence: &str) {
    action.todo = todo;
    action.step = match todo {
        Todo::Nothing => Step::None,
        Todo::Escalate => Step::Escalate,
        Todo::QueryOurRef => Step::QueryOurRef,
        _ => Step::Reconcile,
    };
    action.escalation = (todo == Todo::Escalate).then_some(Escalation::RecordState);
    action.headline = format!("{}. {sentence}", action.headline.trim_end_matches('.'));
    action.is_done = todo == Todo::Nothing;
}

/// A live lookup is reported with the others, and needs no note.
fn told(entry: &Entry) -> Option<String> {
    let what = match &entry.what {
        EntryKind::Found { receipts } => format!("found {}", listed(receipts)),
        EntryKind::None => "found nothing".into(),
        EntryKind::Unreadable => "could not look".into(),
        EntryKind::Reissued => "sent it again".into(),
        EntryKind::Recorded => "recorded the receipt".into(),
        EntryKind::Reversed { receipts } => format!("reversed {}", listed(receipts)),
        EntryKind::Lookup { .. } => return None,
    };
    Some(format!("Journal: {} {what} at {}.", entry.by, ReportTime::from(entry.at).readable()))
}
