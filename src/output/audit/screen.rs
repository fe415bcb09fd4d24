//! An audit goes in; its screen comes out: a row for each write tool, then what lies behind each row.

use colored::{ColoredString, Colorize};
use textwrap::core::display_width;

use super::wording::{self, READ_QUESTION, WRITE_HEADINGS};
use crate::audit::{Audit, WriteTool};
use crate::model::report::FileReport;
use crate::output::review::document::Tone;
use crate::output::text::{Screen, padded};
use crate::report::mask::printable;
use crate::report::words::one_line;

const ANSWER_WIDTH: usize = 15;
/// What three answers leave of 80 columns.
const WIDEST_NAME: usize = 33;

pub fn render(audit: &Audit, files: &[FileReport]) -> String {
    let mut screen = Screen::citing(files);
    screen.say("", &wording::headline(audit).bold().to_string());
    if !audit.writes.is_empty() {
        screen.gap();
        table(&mut screen, &audit.writes);
    }
    for tool in &audit.writes {
        screen.heading(&printable(&tool.tool));
        for (label, claims) in wording::details(tool) {
            for (index, claim) in claims.iter().enumerate() {
                let lead = format!("  {:10}", if index == 0 { label } else { "" });
                screen.claim(&lead, &printable(&claim.words.unstyled()), claim.evidence);
            }
        }
    }
    if !audit.reads.is_empty() {
        screen.heading(READ_QUESTION);
    }
    for tool in &audit.reads {
        let assessment = &tool.can_tell_empty_from_failed;
        screen.say("  ", &format!("{}: {}", printable(&tool.tool), tinted(wording::answer(assessment))));
        screen.claim("    ", &assessment.because, &tool.failure_surfaced.evidence);
    }
    screen.gap();
    screen.say("", &wording::footer(audit));
    screen.finish()
}

fn table(screen: &mut Screen, tools: &[WriteTool]) {
    let [name_heading, headings @ ..] = WRITE_HEADINGS;
    let names = tools.iter().map(|tool| display_width(&tool.tool)).chain([name_heading.len()]);
    let width = names.filter(|width| *width <= WIDEST_NAME).max().unwrap_or_default() + 2;
    let mut row = |name: &str, cells: [ColoredString; 3]| {
        // A long name takes a line of its own.
        let name = if display_width(name) > WIDEST_NAME {
            screen.verbatim(name);
            ""
        } else {
            name
        };
        screen.verbatim(&(padded(name, width) + &cells.map(|cell| padded(&cell.to_string(), ANSWER_WIDTH)).concat()));
    };
    row(&name_heading.dimmed().to_string(), headings.map(Colorize::dimmed));
    for tool in tools {
        row(&one_line(&printable(&tool.tool)), wording::row(tool).map(tinted));
    }
}

fn tinted((words, tone): (&str, Tone)) -> ColoredString {
    match tone {
        Tone::Neutral => words.normal(),
        Tone::Good => words.green(),
        Tone::Doubt => words.yellow(),
        Tone::Bad => words.red().bold(),
    }
}
