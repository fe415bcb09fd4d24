//! Failed actions go in; what the incident cost comes out.

use super::document::{Block, Figure, Text, Tone};
use crate::base::text::counted;
use crate::model::codes::{Effect, Kind, Todo};
use crate::model::report::{ActionReport, Total};
use crate::report::worklist;

pub fn blocks(failed: &[&ActionReport]) -> Vec<Block> {
    if failed.is_empty() {
        return Vec::new();
    }
    if failed.iter().all(|action| action.kind == Kind::Read) {
        return vec![Block::Paragraph("Only reads failed, and a read changes nothing at the supplier.".into())];
    }
    let extra: usize = failed.iter().map(|action| extra_effects(action)).sum();
    let in_doubt = failed.iter().filter(|action| is_in_doubt(action)).count();
    let excess = worklist::totals(failed.iter().copied().filter(|action| action.todo == Todo::Reverse));
    let at_stake = worklist::totals(failed.iter().copied().filter(|action| action.effect == Effect::Unknown));
    let unpriced: usize = excess.iter().map(|total| total.without_amount).sum();

    let mut figures = vec![tally(extra, "extra effect", "proven", Tone::Bad)];
    figures.extend(money(&excess, "committed in excess", Tone::Bad));
    figures.push(tally(in_doubt, "write", "still in doubt", Tone::Doubt));
    figures.extend(money(&at_stake, "may have been committed", Tone::Doubt));

    let may_be_cents = excess.iter().chain(&at_stake).flat_map(|total| &total.amount).any(|sum| !sum.contains('.'));
    let caveats = [
        may_be_cents.then(|| "Amounts are as the calls gave them, which may be in cents.".to_owned()),
        (unpriced > 0).then(|| format!("No amount is known for {}.", counted(unpriced, "duplicate"))),
    ];
    let caveats = Text::join(caveats.map(Text::from), " ");
    [Block::Figures(figures)].into_iter().chain((!caveats.is_empty()).then_some(Block::Paragraph(caveats))).collect()
}

fn extra_effects(action: &ActionReport) -> usize {
    if action.effect == Effect::Duplicated { action.effects_at_least.saturating_sub(1) } else { 0 }
}

fn is_in_doubt(action: &ActionReport) -> bool {
    match action.effect {
        Effect::Unknown | Effect::MaybeDuplicated => true,
        Effect::Duplicated => action.effects_at_most > action.effects_at_least,
        Effect::None | Effect::NotExecuted | Effect::Executed => false,
    }
}

fn tally(number: usize, noun: &str, state: &str, tone: Tone) -> Figure {
    let label = format!("{noun}{} {state}", if number == 1 { "" } else { "s" });
    Figure { value: number.to_string(), label: label.into(), tone: if number == 0 { Tone::Neutral } else { tone } }
}

fn money(totals: &[Total], label: &str, tone: Tone) -> Vec<Figure> {
    let figure = |total: &Total| {
        let caveat = if total.currency.is_none() { ", currency not known" } else { "" };
        Some(Figure { value: worklist::money(total)?, label: format!("{label}{caveat}").into(), tone })
    };
    totals.iter().filter_map(figure).collect()
}
