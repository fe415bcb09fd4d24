//! `--format markdown`: a document goes in; GitHub's dialect comes out, with diagrams in Mermaid.

mod escape;
mod mermaid;

use crate::output::review::chart::Chart;
use crate::output::review::document::{Block, Document, Inline, Table, Text, TimelineRow, code, strong, text};
use crate::output::review::sequence::Sequence;

/// Trackers cap the length of a page, and draw only so many diagrams.
pub const MOST_ACTIONS_IN_FULL: usize = 10;

pub fn render(document: &Document) -> String {
    format!("# {}\n\n{}\n\n{}\n", line(&document.title), line(&document.subtitle), blocks(&document.blocks, 2))
}

fn blocks(blocks: &[Block], depth: usize) -> String {
    blocks.iter().map(|each| block(each, depth)).collect::<Vec<_>>().join("\n\n")
}

fn block(block: &Block, depth: usize) -> String {
    match block {
        Block::Section(title, inner) | Block::Fold { title, blocks: inner, .. } => {
            format!("{} {}\n\n{}", "#".repeat(depth), line(title), blocks(inner, depth + 1))
        }
        Block::Paragraph(words) => line(words),
        Block::Warning(words) => format!("> {}", line(words)),
        Block::Figures(figures) => {
            lines(figures, |_, figure| format!("- {}", line(&text![strong(&figure.value), " ", figure.label.clone()])))
        }
        Block::Bullets(items) => lines(items, |_, item| format!("- {}", line(item))),
        Block::Steps(items) => lines(items, |index, item| format!("{}. {}", index + 1, line(item))),
        Block::Checklist(items) => lines(items, |_, item| format!("- [ ] {}", line(item))),
        Block::Table(rows) => table(rows),
        Block::Diagram(sequence) => {
            let legend = sequence.has_race().then(|| format!("\n\n{}", Sequence::RACE_LEGEND));
            escape::fenced("mermaid", &mermaid::render(sequence)) + &legend.unwrap_or_default()
        }
        Block::Chart(chart) => format!("{}.\n\n{}", chart.caption, escape::fenced("text", &bars(chart))),
        Block::Timeline(rows) => timeline(rows),
        Block::Verbatim(content) => escape::fenced("text", content),
    }
}

/// In text, which every tracker shows: `#` for failures, and `.` for the other calls.
fn bars(chart: &Chart) -> String {
    const WIDTH: usize = 50;
    let length = |calls: usize| (calls * WIDTH).div_ceil(chart.tallest());
    lines(&chart.bars, |_, bar| {
        let drawn = "#".repeat(length(bar.failed)) + &".".repeat(length(bar.calls) - length(bar.failed));
        let of_calls = if chart.has_healthy { format!(" of {}", bar.calls) } else { String::new() };
        format!("{}  {drawn:WIDTH$}  {}{of_calls} failed", bar.label, bar.failed)
    })
}

fn lines<T>(items: &[T], each: impl Fn(usize, &T) -> String) -> String {
    items.iter().enumerate().map(|(index, item)| each(index, item)).collect::<Vec<_>>().join("\n")
}

fn table(table: &Table) -> String {
    let row = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    // A table is split at its pipes before anything else is read, even inside code.
    let cell = |words: &Text| line(words).replace('|', "\\|");
    let body = lines(&table.rows, |_, cells| row(cells.iter().map(cell).collect()));
    format!("| {} |\n{}\n{body}", table.headings.join(" | "), row(vec!["---".into(); table.headings.len()]))
}

/// A table to read, and then the original lines, which would not fit in it.
fn timeline(rows: &[TimelineRow]) -> String {
    let cells = rows.iter().map(|row| [text![&*row.time], row.hop.into(), text![&*row.summary], code(&row.citation)]);
    let originals = lines(rows, |_, row| format!("{}  {}", row.citation, row.original.replace('\n', "\n    ")));
    format!("{}\n\n{}", table(&Table::new(["Time", "Hop", "Event", "Line"], cells)), escape::fenced("text", &originals))
}

fn line(words: &Text) -> String {
    let parts = words.0.iter().map(|inline| match inline {
        Inline::Plain(words) => escape::prose(words),
        Inline::Strong(words) => format!("**{}**", escape::prose(words.trim())),
        Inline::Code(words) | Inline::Badge(words, _) | Inline::Citation(words) | Inline::Link(words) => {
            escape::code(words)
        }
    });
    escape::line_start(&parts.collect::<String>())
}
