//! A report goes in; the screen comes out. The proof comes first, so that the answer is what stays in view.

mod detail;
mod lists;
mod parts;
mod screen;
mod table;

use colored::Colorize;

use super::summary::{self, MOST_ONE_BY_ONE};
use crate::base::text::{counted, listed, shortened};
use crate::model::codes::Step;
use crate::model::query::Selection;
use crate::model::report::{ActionReport, NoteCode, Report};
use crate::report::words::config_for;
use crate::report::worklist::grouped;
use parts::{more, notes};

pub use detail::{answer, assumed};
pub use screen::{Screen, padded};

/// How many unread lines, forms of answer or notes are shown without `--all`.
const FEW: usize = 5;

pub fn render(report: &Report, selection: &Selection) -> String {
    let mut screen = Screen::citing(&report.files);
    let (failed, in_full) = (summary::failed(report), !selection.refs.is_empty());
    let is_outage = failed.len() > MOST_ONE_BY_ONE && !in_full;
    // The most urgent comes last.
    let detailed: Vec<&ActionReport> = match report.actions.as_slice() {
        actions if in_full => actions.iter().rev().collect(),
        [only] if only.class.is_some() => vec![only],
        _ if is_outage && !selection.all => vec![],
        actions => table::render(&mut screen, actions).into_iter().rev().filter(|_| !is_outage).collect(),
    };
    for (index, action) in detailed.iter().enumerate() {
        let is_last = index + 1 == detailed.len();
        screen.rule();
        if is_last || in_full {
            detail::proof(&mut screen, action, in_full);
        }
        if !is_last {
            screen.gap();
            detail::verdict(&mut screen, action);
            detail::handover(&mut screen, action);
        }
    }
    detailed.last().inspect(|action| detail::handover(&mut screen, action));
    about_the_input(&mut screen, report, if selection.all { usize::MAX } else { FEW });

    screen.rule();
    if failed.is_empty() {
        without_failures(&mut screen, report);
    } else if failed.len() > 1 {
        lists::render(&mut screen, report, &failed);
    }
    if let Some(action) = detailed.last() {
        screen.gap();
        detail::verdict(&mut screen, action);
    }
    screen.gap();
    for note in report.notes.iter().filter(|note| summary::is_about_exports(note)) {
        screen.claim("", &shortened(&note.text, 400), &note.evidence);
    }
    if is_outage && failed.iter().any(|action| action.step != Step::None) {
        lists::next_steps(&mut screen, &failed);
    }
    footer(&mut screen, report);
    screen.finish()
}

/// Some of the healthy actions of a large input, which come before the screen.
pub fn rows(report: &Report, actions: &[ActionReport]) -> String {
    let mut screen = Screen::citing(&report.files);
    table::grouped_rows(&mut screen, actions);
    screen.finish()
}

fn about_the_input(screen: &mut Screen, report: &Report, most: usize) {
    unread(screen, report, most);
    unconfirmed(screen, report, most);
    let others: Vec<_> = report.notes.iter().filter(|note| !summary::is_about_exports(note)).cloned().collect();
    notes(screen, if report.actions.is_empty() { "Notes" } else { "Notes on the input" }, &others, most);
}

fn unconfirmed(screen: &mut Screen, report: &Report, most: usize) {
    let shown = &report.unconfirmed[..most.min(report.unconfirmed.len())];
    if shown.is_empty() {
        return;
    }
    screen.heading("Unconfirmed: these writes were answered with neither success nor failure");
    for form in shown {
        let calls = format!("{}, {}: {}", form.tool, counted(form.calls, "call"), shortened(&form.form, 200));
        screen.claim("  ", &calls, std::slice::from_ref(&form.example));
    }
    more(screen, report.unconfirmed.len() - shown.len());
    let tables = config_for(shown);
    if !tables.is_empty() {
        screen.gap();
        screen.say("", "Read those lines. For each form that does mean success, add to triage.toml:");
        tables.lines().for_each(|line| screen.verbatim(&format!("  {line}")));
    }
}

/// "Nothing failed" is a claim like any other, and needs proof.
fn without_failures(screen: &mut Screen, report: &Report) {
    let summary = &report.summary;
    let failed_to_start = report.notes.iter().any(|note| note.code == NoteCode::StartupFailure);
    let doubts = [
        summary.partial.then(|| "part of the input could not be read".to_owned()),
        (summary.unread > 0)
            .then(|| format!("{} that may show a failure stayed unread", counted(summary.unread, "line"))),
        (summary.hidden > 0).then(|| format!("nothing confirms {}", counted(summary.hidden, "call"))),
        failed_to_start.then(|| "a server failed to start".to_owned()),
    ];
    let doubts: Vec<_> = doubts.into_iter().flatten().collect();
    let (title, text) = match summary.healthy + summary.hidden {
        0 if summary.filtered_out > 0 => (
            "No action matches the filters".yellow(),
            format!(
                "They leave out {}. Widen --ref, --tool, --since or --until.",
                counted(summary.filtered_out, "action")
            ),
        ),
        0 if failed_to_start && summary.unread == 0 => (
            "No tool was called in these logs".yellow(),
            "They show only a failure to start or to list tools. If a call did fail, add the log that holds it.".into(),
        ),
        0 => (
            "No tool call was recognised".yellow(),
            "That says nothing about whether a write landed. Add the log of the agent or of the MCP server, or run \
             `triage events FILE` to see how each line was read."
                .into(),
        ),
        _ if doubts.is_empty() => (
            "Nothing failed".green(),
            format!("No failed attempt and no duplicate in {}.", counted(summary.healthy, "action")),
        ),
        _ => ("Cannot vouch for these logs".yellow(), format!("No failure was recognised, but {}.", listed(&doubts))),
    };
    screen.say("", &title.bold().to_string());
    screen.say("", &text);
}

fn unread(screen: &mut Screen, report: &Report, most: usize) {
    if report.unread.is_empty() {
        return;
    }
    screen.heading("Unread: these look like failed calls, and no verdict covers them");
    for quote in report.unread.iter().take(most) {
        screen.claim("  ", &shortened(&quote.text, 200), std::slice::from_ref(&quote.at));
    }
    more(screen, report.unread.len().saturating_sub(most));
}

fn footer(screen: &mut Screen, report: &Report) {
    let summary = &report.summary;
    let apart = [
        (summary.healthy, format!("{} healthy", grouped(summary.healthy))),
        (summary.hidden, format!("{} unconfirmed", counted(summary.hidden, "call"))),
        (summary.filtered_out, format!("{} left out by the filters", counted(summary.filtered_out, "action"))),
    ];
    let apart: Vec<_> = apart.into_iter().filter(|(number, _)| *number > 0).map(|(_, text)| text).collect();
    screen.gap();
    let also = (summary.actions > 0 && !apart.is_empty()).then(|| format!("Also: {}. ", apart.join("; ")));
    let names: Vec<_> = report.files.iter().map(|file| screen.short_name(&file.name).to_owned()).collect();
    let files = if (1..=3).contains(&names.len()) { listed(&names) } else { counted(names.len(), "file") };
    let folder = if screen.folder().is_empty() { String::new() } else { format!(" in {}", screen.folder()) };
    let as_of = report.evidence_until.map(|time| format!("As of {}. ", time.readable()));
    let unread = if summary.unread == 0 { "none".into() } else { summary.unread.to_string() };
    let partial = if summary.partial { " The input is partial." } else { "" };
    let lines = counted(summary.lines, "line");
    let (also, as_of) = (also.unwrap_or_default(), as_of.unwrap_or_default());
    screen.say("", &format!("{also}{as_of}Read {lines} of {files}{folder}; {unread} unread.{partial}"));
}
