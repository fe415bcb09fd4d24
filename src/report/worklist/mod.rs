//! A report goes in; it gains each write's amount, and the totals by `todo` and currency.

mod amount;

use std::collections::BTreeMap;

use rust_decimal::Decimal;

use crate::model::codes::{Escalation, Kind, Todo};
use crate::model::report::{ActionReport, Report, Total};

/// It comes after masking and redaction, so that a total cannot give away a hidden amount.
pub fn add_totals(report: &mut Report) {
    for action in report.actions.iter_mut().filter(|action| action.kind == Kind::Write) {
        // The report holds the first call's arguments, which then do not speak for what took effect.
        let differ = matches!(action.escalation, Some(Escalation::ArgumentsDiffer | Escalation::ReceiptMismatch));
        if let Some(money) = amount::in_arguments(&action.arguments).filter(|_| !differ) {
            (action.amount, action.currency) = (Some(money.value.to_string()), money.currency);
        }
    }
    report.totals = totals(report.actions.iter().filter(|action| action.class.is_some()));
}

pub fn totals<'a>(actions: impl IntoIterator<Item = &'a ActionReport>) -> Vec<Total> {
    let mut lists = BTreeMap::<_, Vec<_>>::new();
    for action in actions {
        lists.entry((action.todo, action.currency.is_none(), action.currency.as_ref())).or_default().push(action);
    }
    lists.into_iter().map(|((todo, _, currency), actions)| total(todo, currency, &actions)).collect()
}

fn total(todo: Todo, currency: Option<&String>, actions: &[&ActionReport]) -> Total {
    let shares: Vec<_> = actions.iter().filter_map(|action| Some((&action.tool, share(action)?))).collect();
    // With no currency, two tools' amounts may be in any two units.
    let is_one_unit = shares.first().is_some_and(|first| currency.is_some() || shares.iter().all(|it| it.0 == first.0));
    let sum = shares.iter().try_fold(Decimal::ZERO, |sum, (_, share)| sum.checked_add(*share)).filter(|_| is_one_unit);
    Total {
        todo,
        currency: currency.cloned(),
        actions: actions.len(),
        amount: sum.map(|sum| sum.to_string()),
        without_amount: actions.len() - sum.map_or(0, |_| shares.len()),
    }
}

/// What the action adds to its total: its amount, once for each record that is to be reversed.
pub fn share(action: &ActionReport) -> Option<Decimal> {
    let times = if action.todo == Todo::Reverse { excess(action) } else { 1 };
    Decimal::from_str_exact(action.amount.as_deref()?).ok()?.checked_mul(times.into())
}

/// How many records are to be reversed, counting those whose receipt no log shows.
pub fn excess(action: &ActionReport) -> usize {
    let standing = action.standing_receipts().count();
    let unnamed = action.effects_at_least.saturating_sub(standing.max(action.reverse.len() + 1));
    action.reverse.len() + unnamed
}

/// `1,200.50 EUR`
pub fn money(total: &Total) -> Option<String> {
    let amount = grouped(total.amount.as_deref()?);
    Some(total.currency.as_ref().map_or(amount.clone(), |currency| format!("{amount} {currency}")))
}

/// `1,200.50`
pub fn grouped(number: impl ToString) -> String {
    let mut digits = number.to_string();
    let (first, whole) = (1 + usize::from(digits.starts_with('-')), digits.find('.').unwrap_or(digits.len()));
    for at in (first..whole).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    digits
}
