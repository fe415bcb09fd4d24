//! What the incident cost, and what is still open.

use indexmap::IndexMap;
use rust_decimal::Decimal;

use super::amount::{Amount, grouped};
use super::document::{Block, Figure, Table, Text, Tone, code, text};
use super::words::{codes, effect_badge, step_badge};
use crate::base::text::counted;
use crate::model::codes::{Effect, Escalation, Kind, Step};
use crate::model::report::ActionReport;

pub fn blocks(failed: &[&ActionReport]) -> Vec<Block> {
    if failed.is_empty() {
        return Vec::new();
    }
    if failed.iter().all(|action| action.kind == Kind::Read) {
        return vec![Block::Paragraph("Only reads failed, and a read changes nothing at the supplier.".into())];
    }
    let extra: usize = failed.iter().map(|action| extra_effects(action)).sum();
    let in_doubt = failed.iter().filter(|action| is_in_doubt(action)).count();
    let (excess, unpriced) = totals(failed, extra_effects);
    let (at_stake, _) = totals(failed, |action| usize::from(action.effect == Effect::Unknown));

    let mut figures = vec![tally(extra, "extra effect", "proven", Tone::Bad)];
    figures.extend(money(&excess, "committed in excess", Tone::Bad));
    figures.push(tally(in_doubt, "write", "still in doubt", Tone::Doubt));
    figures.extend(money(&at_stake, "may have been committed", Tone::Doubt));

    let may_be_cents = excess.values().chain(at_stake.values()).any(|total| total.scale() == 0);
    let caveats = [
        may_be_cents.then(|| "Amounts are in the units of the argument named, which may be cents.".to_owned()),
        (unpriced > 0).then(|| format!("No amount is known for {}.", counted(unpriced, "extra effect"))),
    ];
    let caveats = Text::join(caveats.map(Text::from), " ");
    [Block::Figures(figures)].into_iter().chain((!caveats.is_empty()).then_some(Block::Paragraph(caveats))).collect()
}

/// Every action that still needs a person, with all that is needed to find it at the supplier.
pub fn still_open(failed: &[&ActionReport], name: impl Fn(&ActionReport) -> Text) -> Block {
    let rows = failed.iter().filter(|action| action.step != Step::None).map(|action| {
        [
            name(action),
            effect_badge(action.effect),
            step_badge(action.step),
            codes(&action.our_ref),
            codes(&action.keys),
            codes(&action.receipts),
            action.owner.as_deref().into(),
        ]
    });
    match Table::new(["Action", "Effect", "Next", "Reference", "Keys", "Receipts", "Owner"], rows) {
        table if table.rows.is_empty() => Block::Paragraph("Nothing: the agent recovered by itself.".into()),
        table => Block::Table(table),
    }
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

/// Amounts add up only within one of these: tools differ in their units, as well as in their currencies.
#[derive(PartialEq, Eq, Hash)]
struct Builder<'a> {
    tool: &'a str,
    field: String,
    currency: Option<String>,
}

type Totals<'a> = IndexMap<Builder<'a>, Decimal>;

/// Each action's amount, taken `times` times; and how many times no amount was known.
fn totals<'a>(failed: &[&'a ActionReport], times: fn(&ActionReport) -> usize) -> (Totals<'a>, usize) {
    let (mut totals, mut unpriced) = (Totals::new(), 0);
    for action in failed.iter().filter(|action| times(action) > 0) {
        // The report holds the first call's arguments, which then do not speak for the other effects.
        let differ = matches!(action.escalation, Some(Escalation::ArgumentsDiffer | Escalation::ReceiptMismatch));
        let sum = Amount::in_arguments(&action.arguments).filter(|_| !differ).and_then(|amount| {
            let account = Builder { tool: &action.tool, field: amount.field, currency: amount.currency };
            let so_far = totals.get(&account).copied().unwrap_or_default();
            Some((account, amount.value.checked_mul(times(action).into())?.checked_add(so_far)?))
        });
        match sum {
            Some(sum) => totals.extend([sum]),
            None => unpriced += times(action),
        }
    }
    (totals, unpriced)
}

fn tally(number: usize, noun: &str, state: &str, tone: Tone) -> Figure {
    let label = format!("{noun}{} {state}", if number == 1 { "" } else { "s" });
    Figure { value: number.to_string(), label: label.into(), tone: if number == 0 { Tone::Neutral } else { tone } }
}

fn money(totals: &Totals, label: &str, tone: Tone) -> Vec<Figure> {
    let figures = totals.iter().map(|(account, total)| {
        let (value, caveat) = match &account.currency {
            Some(currency) => (format!("{} {currency}", grouped(*total)), ""),
            None => (grouped(*total), ", currency not known"),
        };
        Figure { value, label: text![label, " (", code(&account.field), " of ", code(account.tool), caveat, ")"], tone }
    });
    figures.collect()
}
