//! A report goes in; what was read, and what the review therefore cannot vouch for, comes out.

use super::action::LONGEST_QUOTE;
use super::document::{Block, Text, code, strong, text};
use super::words::{claim, clipped, listed};
use crate::base::text::counted;
use crate::model::report::Report;
use crate::report::words::{config_for, shared_folder};

const MOST_FILES: usize = 12;
const MOST_UNREAD: usize = 200;

/// For the top of the page.
pub fn warning(report: &Report) -> Option<Block> {
    let summary = &report.summary;
    let gaps = [
        summary.partial.then(|| "Some input was cut short or unreadable.".to_owned()),
        (summary.unread > 0)
            .then(|| format!("{} that may show a failure stayed unread.", counted(summary.unread, "line"))),
        (summary.hidden > 0).then(|| format!("Nothing confirms {}.", counted(summary.hidden, "call"))),
    ];
    let gaps = Text::join(gaps.map(Text::from), " ");
    (!gaps.is_empty()).then(|| Block::Warning(text![strong("The evidence is incomplete."), " ", gaps]))
}

pub fn blocks(report: &Report) -> Vec<Block> {
    let summary = &report.summary;
    let folder = shared_folder(&report.files);
    let files = listed(report.files.iter().map(|file| code(&file.name[folder.len()..])), MOST_FILES);
    let place = (!["", "./"].contains(&folder)).then(|| text![" in ", code(folder)]);
    let lines = counted(summary.lines, "line");
    let account = [
        text!["Read ", lines, (!files.is_empty()).then(|| text![" of ", files, place]), "."],
        (summary.healthy > 0 && summary.actions > 0)
            .then(|| format!("They also show {}.", counted(summary.healthy, "healthy action")))
            .into(),
        (summary.filtered_out > 0)
            .then(|| format!("Filters left out {}.", counted(summary.filtered_out, "action")))
            .into(),
        report.evidence_until.map(|time| format!("All of this holds as of {}.", time.readable())).into(),
    ];
    let mut blocks = vec![Block::Paragraph(Text::join(account, " "))];
    blocks.extend(Block::list(Block::Bullets, report.notes.iter().map(|note| claim(&*note.text, &note.evidence))));
    let forms = report.unconfirmed.iter().map(|form| {
        let calls = text![code(&form.tool), " answered ", counted(form.calls, "write"), " with ", code(&form.form)];
        claim(text![calls, ", which is neither success nor failure"], std::slice::from_ref(&form.example))
    });
    blocks.extend(Block::list(Block::Bullets, forms));
    let config = config_for(&report.unconfirmed);
    if !config.is_empty() {
        blocks.push(Block::Paragraph(text!["For each form that does mean success, add to ", code("triage.toml"), ":"]));
        blocks.push(Block::Verbatim(config));
    }
    if !report.unread.is_empty() {
        let quotes = report.unread.iter().take(MOST_UNREAD);
        let quotes: Vec<_> =
            quotes.map(|line| format!("{}  {}", line.at, clipped(&line.text, LONGEST_QUOTE))).collect();
        let rest =
            (summary.unread > quotes.len()).then(|| format!(" (the first {} of {})", quotes.len(), summary.unread));
        blocks.push(Block::Paragraph(text!["These lines look like failed calls, and belong to no action", rest, ":"]));
        blocks.push(Block::Verbatim(quotes.join("\n")));
    }
    blocks
}
