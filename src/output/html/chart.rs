//! A chart goes in; inline SVG comes out. Bars sit at percentages of the width, so a phone narrows them, not the text.

use maud::{Markup, html};

use crate::output::review::chart::Chart;

const TOP: usize = 22;
const HEIGHT: usize = 150;
const MOST_LABELS: usize = 5;

pub fn render(chart: &Chart) -> Markup {
    let (count, tallest, floor) = (chart.bars.len(), chart.tallest(), TOP + HEIGHT);
    let across = |fifths: usize| format!("{:.2}%", fifths as f64 * 20.0 / count as f64);
    // A single failure among thousands must still show.
    let height = |calls: usize| (calls * HEIGHT).div_ceil(tallest);
    html! {
        figure.chart {
            svg width="100%" height=(floor + 22) role="img" aria-label=(chart.caption) {
                line.life x1="0" x2="100%" y1=(TOP) y2=(TOP) {}
                text.scale x="0" y=(TOP - 6) { (tallest) @if chart.has_healthy { " calls" } @else { " failures" } }
                @for (index, bar) in chart.bars.iter().enumerate() {
                    "\n" g {
                        title { (bar.label) ": " (bar.failed) " failed" @if chart.has_healthy { " of " (bar.calls) } }
                        @for (class, calls) in [("calls", bar.calls), ("failures", bar.failed)] {
                            rect class=(class) x=(across(5 * index)) width=(across(4)) y=(floor - height(calls)) height=(height(calls)) {}
                        }
                    }
                    @if index % count.div_ceil(MOST_LABELS) == 0 && index * 10 < count * 9 {
                        text.scale x=(across(5 * index)) y=(floor + 16) { (bar.label) }
                    }
                }
            }
            figcaption { (chart.caption) ". Failures are red." }
        }
    }
}
