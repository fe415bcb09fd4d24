//! Many failed actions go in; what failed, where and when, and the lists of work come out, for any format.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};

use crate::model::codes::{Happening, Kind, Leaning, Todo};
use crate::model::report::{ActionReport, LeaningReport, Note, NoteCode, Report, Total};
use crate::report::worklist::{self, grouped};

/// More failed actions than this are an outage, which is shown list by list.
pub const MOST_ONE_BY_ONE: usize = 10;

pub struct Worklist<'a> {
    pub todo: Todo,
    pub actions: Vec<&'a ActionReport>,
    pub totals: Vec<Total>,
}

impl Worklist<'_> {
    pub fn meaning(&self) -> &'static str {
        let done = self.actions.iter().filter(|action| action.is_done).count();
        match self.todo {
            Todo::Stop => "nobody owns the tool",
            Todo::Escalate => "a person must decide",
            Todo::Reverse if self.actions.iter().all(|action| action.effects_at_most == 2) => "landed twice",
            Todo::Reverse => "landed more than once",
            Todo::QueryOurRef => "in doubt; ask the supplier",
            Todo::Record => "landed; not yet recorded",
            Todo::Reissue => "never landed",
            Todo::AskRequester => "what was sought is not there",
            Todo::Retry => "reads; safe to repeat",
            Todo::Nothing if done == 0 => "recovered",
            Todo::Nothing if done == self.actions.len() => "done",
            Todo::Nothing => "recovered, or done",
        }
    }
}

pub fn failed(report: &Report) -> Vec<&ActionReport> {
    report.actions.iter().filter(|action| action.class.is_some()).collect()
}

pub fn lists<'a>(failed: &[&'a ActionReport]) -> Vec<Worklist<'a>> {
    let mut lists = BTreeMap::<_, Vec<_>>::new();
    for &action in failed {
        lists.entry(action.todo).or_default().push(action);
    }
    let list =
        |(todo, actions): (_, Vec<_>)| Worklist { todo, totals: worklist::totals(actions.iter().copied()), actions };
    lists.into_iter().map(list).collect()
}

/// `201 of 2,000 writes timed out at api.supplier.example, 03:00-03:20 UTC`. Each part holds for all of them.
pub fn headline(report: &Report, failed: &[&ActionReport]) -> String {
    let summary = &report.summary;
    let (all, noun) = match failed.iter().all(|action| action.kind == Kind::Write) {
        true => (summary.writes, "writes"),
        false => (summary.actions + summary.healthy + summary.hidden, "calls"),
    };
    let timed_out = |action: &&ActionReport| action.timeline.iter().any(|entry| entry.happening == Happening::GaveUp);
    let how = if failed.iter().all(timed_out) { "timed out" } else { "failed" };
    let hosts: IndexSet<_> =
        failed.iter().map(|action| action.attempts.iter().find_map(|attempt| attempt.host.as_deref())).collect();
    let place = hosts.first().copied().flatten().filter(|_| hosts.len() == 1).map(|host| format!(" at {host}"));
    let (place, period) = (place.unwrap_or_default(), period(failed).unwrap_or_default());
    format!("{} of {} {noun} {how}{place}{period}", grouped(failed.len()), grouped(all))
}

/// From the first one's start to the last one's last failure.
fn period(failed: &[&ActionReport]) -> Option<String> {
    let first = failed.iter().filter_map(|action| action.first_seen).min()?;
    let entries = failed.iter().flat_map(|action| &action.timeline);
    let failures = entries.filter(|entry| matches!(entry.happening, Happening::GaveUp | Happening::Failed));
    let starts = failed.iter().filter_map(|action| action.first_seen);
    let last = failures.filter_map(|entry| entry.time).chain(starts).max()?;
    let (from, to, zone) = (first.clock_to_minutes(), last.clock_to_minutes(), last.utc().map_or("", |_| " UTC"));
    Some(match first.date().zip(last.date()).filter(|(first, last)| first != last) {
        Some((first_day, last_day)) => format!(", {first_day} {from} to {last_day} {to}{zone}"),
        None if from == to => format!(", {from}{zone}"),
        None => format!(", {from}-{to}{zone}"),
    })
}

/// Open writes that lean one way, and that one setting would settle.
pub struct Leanings<'a> {
    pub actions: usize,
    pub towards: Leaning,
    pub first: &'a LeaningReport,
}

impl Leanings<'_> {
    /// What probably happened to them.
    pub fn sentence(&self) -> String {
        match (self.actions, self.towards) {
            (1, _) => format!("One write is open. {}", self.first.because),
            (count, Leaning::NotExecuted) => {
                format!("{count} open writes probably did not land, but nothing proves it.")
            }
            (count, Leaning::Executed) => format!("{count} open writes probably landed once, but nothing proves it."),
        }
    }
}

pub fn leanings<'a>(failed: &[&'a ActionReport]) -> Vec<Leanings<'a>> {
    let mut groups = IndexMap::new();
    for (towards, first) in failed.iter().filter_map(|action| action.leaning.zip(action.leaning_detail.as_ref())) {
        groups.entry((&first.settled_by, towards)).or_insert(Leanings { actions: 0, towards, first }).actions += 1;
    }
    groups.sort_by(|one, _, other, _| one.0.cmp(other.0));
    groups.into_values().collect()
}

/// Whether the note says how far an export may be trusted, which the verdicts rest on.
pub fn is_about_exports(note: &Note) -> bool {
    matches!(note.code, NoteCode::ExportComplete | NoteCode::ExportIncomplete | NoteCode::UnexplainedRecords)
}
