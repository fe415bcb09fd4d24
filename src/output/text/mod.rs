//! The screen. The answer comes first, and the last line accounts for the input.

mod detail;
mod screen;
mod table;

use colored::{ColoredString, Colorize};

use crate::base::text::{counted, listed, shortened};
use crate::model::codes::{Coded, Effect, Step};
use crate::model::query::Selection;
use crate::model::report::{ActionReport, Note, NoteCode, Report};
use crate::report::words::readable_time;
use detail::Depth;

pub use detail::{answer, assumed};
pub use screen::{Screen, padded};

/// How many unread lines or notes are shown without `--all`.
const FEW: usize = 5;

pub fn render(report: &Report, selection: &Selection) -> String {
    let mut screen = Screen::citing(&report.files);
    let in_full = !selection.refs.is_empty();
    if report.summary.actions == 0 {
        without_failures(&mut screen, report);
    }
    let detailed = match report.actions.as_slice() {
        [only] if only.class.is_some() || in_full => vec![only],
        actions if in_full => actions.iter().collect(),
        actions => table::render(&mut screen, actions, selection.all),
    };
    for (rank, action) in detailed.into_iter().enumerate() {
        screen.gap();
        if report.actions.len() > 1 {
            screen.verbatim(&"-".repeat(80).dimmed().to_string());
        }
        let depth = match rank {
            _ if in_full => Depth::Full,
            0 => Depth::Usual,
            _ => Depth::Brief,
        };
        detail::render(&mut screen, action, depth);
    }
    let most = if selection.all { usize::MAX } else { FEW };
    unread(&mut screen, report, most);
    notes(&mut screen, if report.actions.is_empty() { "Notes" } else { "Notes on the input" }, &report.notes, most);
    account(&mut screen, report);
    screen.finish()
}

/// "Nothing failed" is a claim like any other, and needs proof.
fn without_failures(screen: &mut Screen, report: &Report) {
    let summary = &report.summary;
    let failed_to_start = report.notes.iter().any(|note| note.code == NoteCode::StartupFailure);
    let doubts = [
        summary.partial.then(|| "part of the input could not be read".to_owned()),
        (summary.unread > 0)
            .then(|| format!("{} that may show a failure stayed unread", counted(summary.unread, "line"))),
        (summary.hidden > 0).then(|| format!("the logs hide how {} ended", counted(summary.hidden, "call"))),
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

fn notes(screen: &mut Screen, title: &str, notes: &[Note], most: usize) {
    if notes.is_empty() {
        return;
    }
    screen.heading(title);
    for note in notes.iter().take(most) {
        screen.claim("  - ", &shortened(&note.text, 600), &note.evidence);
    }
    more(screen, notes.len().saturating_sub(most));
}

fn more(screen: &mut Screen, left_out: usize) {
    if left_out > 0 {
        screen.say("  ", &format!("and {left_out} more; --all lists them"));
    }
}

fn account(screen: &mut Screen, report: &Report) {
    let summary = &report.summary;
    let apart = [
        (summary.healthy, format!("{} healthy", counted(summary.healthy, "action"))),
        (summary.hidden, format!("{} with a hidden outcome, not vouched for", counted(summary.hidden, "call"))),
        (summary.filtered_out, format!("{} left out by the filters", counted(summary.filtered_out, "action"))),
    ];
    let apart: Vec<_> = apart.into_iter().filter(|(number, _)| *number > 0).map(|(_, text)| text).collect();
    screen.gap();
    if summary.actions > 0 && !apart.is_empty() {
        screen.say("", &format!("Also: {}.", apart.join("; ")));
    }
    let names: Vec<_> = report.files.iter().map(|file| screen.short_name(&file.name).to_owned()).collect();
    let files = if (1..=3).contains(&names.len()) { listed(&names) } else { counted(names.len(), "file") };
    let folder = if screen.folder().is_empty() { String::new() } else { format!(" in {}", screen.folder()) };
    let as_of = report.evidence_until.as_deref().map(|time| format!("As of {}. ", readable_time(time)));
    let unread = if summary.unread == 0 { "none".into() } else { summary.unread.to_string() };
    let partial = if summary.partial { " The input is partial." } else { "" };
    let lines = counted(summary.lines, "line");
    screen.say("", &format!("{}Read {lines} of {files}{folder}; {unread} unread.{partial}", as_of.unwrap_or_default()));
}

/// `tool  class  effect`
fn title(action: &ActionReport) -> String {
    let class = match action.class {
        Some(class) => class.code(),
        None if action.outcome_hidden => "outcome hidden",
        None => "healthy",
    };
    let effect = if action.effect == Effect::None { "read" } else { action.effect.code() };
    let tool = if action.tool == "unknown" { "(tool not named)" } else { &action.tool };
    format!("{}  {class}  {}", shortened(tool, 78).bold(), tinted(effect, action))
}

/// Red for money that is or may be lost, green for nothing to do.
fn tinted(text: &str, action: &ActionReport) -> ColoredString {
    match (action.effect, action.step) {
        (Effect::Unknown | Effect::MaybeDuplicated | Effect::Duplicated, _) => text.red().bold(),
        (_, Step::None) => text.green().bold(),
        _ => text.yellow().bold(),
    }
}
