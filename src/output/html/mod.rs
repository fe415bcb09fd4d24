//! `--format html`: a document goes in; one file that loads nothing and runs nothing comes out. maud escapes every
//! string.

mod chart;
mod svg;

use maud::{DOCTYPE, Markup, PreEscaped, Render, html};

use crate::output::review::document::{Block, Document, Inline, Table, Text, TimelineRow};
use crate::report::mask::printable;

/// Closed folds cost a browser little, but the file still has to fit in an e-mail.
pub const MOST_ACTIONS_IN_FULL: usize = 500;
/// A longer table scrolls in a box of its own, so that what follows it stays within reach.
const MOST_ROWS_UNBOXED: usize = 15;

pub fn render(document: &Document) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:";
                meta name="viewport" content="width=device-width, initial-scale=1";
                // Without it, a browser asks the host for an icon.
                link rel="icon" href="data:,";
                title { "Incident review: " (document.title.unstyled()) }
                style { "\n" (PreEscaped(include_str!("style.css"))) }
            }
            body {
                header { h1 { (document.title) } p { (document.subtitle) } }
                main { (blocks(&document.blocks, 2)) }
            }
        }
    };
    page.into_string().lines().map(|line| printable(line).to_string() + "\n").collect()
}

fn blocks(blocks: &[Block], depth: usize) -> Markup {
    html! { @for each in blocks { "\n" (block(each, depth)) } }
}

fn block(block: &Block, depth: usize) -> Markup {
    html! {
        @match block {
            Block::Section(title, inner) => section {
                @if depth == 2 { h2 { (title) } } @else { h3 { (title) } }
                (blocks(inner, depth + 1))
            },
            // A link to something inside a fold makes the browser open it.
            Block::Fold { anchor, title, open, blocks: inner } => details open[*open] {
                summary { (title) }
                div id=(anchor) { (blocks(inner, depth)) }
            },
            Block::Paragraph(words) => p { (words) },
            Block::Warning(words) => p.warning { (words) },
            Block::Figures(figures) => ul.figures {
                @for figure in figures { li class=(figure.tone.class()) { b { (figure.value) } " " (figure.label) } }
            },
            Block::Bullets(items) => ul { @for item in items { "\n" li { (item) } } },
            Block::Steps(items) => ol { @for item in items { "\n" li { (item) } } },
            Block::Checklist(items) => ul.checklist {
                @for item in items { "\n" li { label { input type="checkbox"; span { (item) } } } }
            },
            Block::Table(rows) => (table(rows)),
            Block::Diagram(sequence) => (svg::render(sequence)),
            Block::Chart(bars) => (chart::render(bars)),
            Block::Timeline(rows) => ol.timeline { @for row in rows { "\n" (timeline_row(row)) } },
            Block::Verbatim(content) => pre { (content) },
        }
    }
}

fn table(table: &Table) -> Markup {
    let boxed = table.rows.len() > MOST_ROWS_UNBOXED;
    html! {
        div.table.boxed[boxed] tabindex=[boxed.then_some(0)] {
            table {
                thead { tr { @for heading in &table.headings { th { (heading) } } } }
                tbody {
                    @for row in &table.rows {
                        // On a phone a row becomes a card, and each cell shows its own heading.
                        "\n" tr { @for (cell, heading) in row.iter().zip(&table.headings) { td data-h=(heading) { (cell) } } }
                    }
                }
            }
        }
    }
}

fn timeline_row(row: &TimelineRow) -> Markup {
    html! {
        li class=(row.tone.class()) {
            div { span.time { (row.time) } " " span.hop { (row.hop) } " " b { (row.summary) } " " cite { (row.citation) } }
            pre { (row.original) }
        }
    }
}

impl Render for Text {
    fn render(&self) -> Markup {
        html! {
            @for inline in &self.0 {
                @match inline {
                    Inline::Plain(words) => (words),
                    Inline::Code(words) => code { (words) },
                    Inline::Strong(words) => strong { (words) },
                    Inline::Badge(words, tone) => span class={ "badge " (tone.class()) } { (words) },
                    Inline::Citation(place) => cite { (place) },
                    Inline::Link(id) => a href={ "#" (id) } { (id) },
                }
            }
        }
    }
}
