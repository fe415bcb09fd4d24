//! A sequence goes in; inline SVG comes out. Lanes sit at percentages of the width, so a phone narrows the picture, not
//! its text.

use maud::{Markup, html};
use textwrap::{Options, WordSplitter};

use crate::model::codes::{Coded, Hop};
use crate::output::review::sequence::{DiagramRow, Sequence, Symbol};

const HEADER_HEIGHT: usize = 34;
const LINE_HEIGHT: usize = 16;
const PADDING: usize = 8;
/// What fits beside a lane on a narrow phone.
const LETTERS_PER_LINE: usize = 30;

/// A row, laid out.
struct PlacedRow<'a> {
    content: &'a DiagramRow,
    top: usize,
    /// Each with whether it belongs to the remark.
    lines: Vec<(String, bool)>,
}

impl<'a> PlacedRow<'a> {
    fn new(content: &'a DiagramRow, top: usize) -> Self {
        let options = Options::new(LETTERS_PER_LINE).word_splitter(WordSplitter::NoHyphenation);
        let wrapped = |words: &'a str, is_remark| {
            textwrap::wrap(words, &options).into_iter().map(move |line| (line.into_owned(), is_remark))
        };
        let remark = content.remark.iter().flat_map(|remark| wrapped(remark, true));
        Self { content, top, lines: wrapped(&content.label, false).chain(remark).collect() }
    }

    /// The height of its arrow, under the label, or of its dot, beside the first line.
    fn mark(&self) -> usize {
        match self.content.symbol {
            Symbol::Note(_) => self.top + PADDING + LINE_HEIGHT / 2,
            Symbol::Request { .. } | Symbol::Reply { .. } => self.top + PADDING + self.lines.len() * LINE_HEIGHT + 3,
        }
    }

    fn bottom(&self) -> usize {
        self.top + 2 * PADDING + self.lines.len() * LINE_HEIGHT + 3
    }
}

pub fn render(sequence: &Sequence) -> Markup {
    let mut rows: Vec<PlacedRow> = Vec::new();
    for content in &sequence.rows {
        rows.push(PlacedRow::new(content, rows.last().map_or(HEADER_HEIGHT, PlacedRow::bottom)));
    }
    let height = rows.last().map_or(HEADER_HEIGHT, PlacedRow::bottom) + PADDING;
    let races =
        rows.chunk_by(|one, next| one.content.in_race == next.content.in_race).filter(|run| run[0].content.in_race);
    html! {
        figure {
            svg width="100%" height=(height) role="img" aria-label="Sequence diagram. The timeline lists the same events." {
                @for run in races {
                    rect.race y=(run[0].top) width="100%" height=(run[run.len() - 1].bottom() - run[0].top) rx="6" {}
                }
                @for hop in Hop::ALL {
                    text.lane x=(percent(lane(*hop))) y="20" text-anchor="middle" { (hop.code()) }
                    line.life x1=(percent(lane(*hop))) x2=(percent(lane(*hop))) y1=(HEADER_HEIGHT - 4) y2=(height) {}
                }
                @for row in &rows { "\n" (draw(row)) }
            }
            @if sequence.has_race() { figcaption { (Sequence::RACE_LEGEND) } }
        }
    }
}

fn draw(row: &PlacedRow) -> Markup {
    let y = row.mark();
    html! {
        g class=(row.content.tone.class()) {
            @if let Some(offset) = &row.content.offset { text.offset x="6" y=(y + 4) { (offset) } }
            @match row.content.symbol {
                Symbol::Request { from, to } | Symbol::Reply { from, to } => {
                    line.reply[from > to] x1=(percent(lane(from))) x2=(percent(lane(to))) y1=(y) y2=(y) {}
                    svg x=(percent(lane(to))) y=(y) { path d=(if from < to { "M0 0l-9-4v8z" } else { "M0 0l9-4v8z" }) {} }
                    // Labels start at the outer lane, and grow toward the middle, where there is room.
                    @if from.min(to) == Hop::Client { (label(row, Hop::Client)) } @else { (label(row, Hop::Supplier)) }
                }
                Symbol::Note(hop) => {
                    circle cx=(percent(lane(hop))) cy=(y) r="5" {}
                    (label(row, hop))
                }
            }
        }
    }
}

fn label(row: &PlacedRow, beside: Hop) -> Markup {
    let (anchor, shift) = if beside == Hop::Client { ("start", 12) } else { ("end", -12) };
    html! {
        @for (index, (line, is_remark)) in row.lines.iter().enumerate() {
            @let baseline = row.top + PADDING + (index + 1) * LINE_HEIGHT - 4;
            text.remark[*is_remark] x=(percent(lane(beside))) dx=(shift) y=(baseline) text-anchor=(anchor) { (line) }
        }
    }
}

fn lane(hop: Hop) -> u8 {
    match hop {
        Hop::Client => 20,
        Hop::Server => 56,
        Hop::Supplier => 91,
    }
}

fn percent(share: u8) -> String {
    format!("{share}%")
}
