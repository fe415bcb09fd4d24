//! Many failed actions go in; the work comes out, a row for each list, in few enough lines to stay on screen.

use colored::Colorize;
use indexmap::IndexSet;
use textwrap::core::display_width;

use super::parts::{more, tinted, warning};
use super::screen::{Screen, padded};
use crate::model::codes::{Coded, Kind, Todo};
use crate::model::report::{ActionReport, Report};
use crate::output::summary::{self, MOST_ONE_BY_ONE, Worklist};
use crate::report::words::shell_word;
use crate::report::worklist::{self, grouped};

/// With more, the columns do not fit, and each list's amounts go under it.
const MOST_CURRENCY_COLUMNS: usize = 2;
const MOST_LEANINGS: usize = 2;

pub fn render(screen: &mut Screen, report: &Report, failed: &[&ActionReport]) {
    screen.say("", &summary::headline(report, failed).bold().to_string());
    if failed.len() > MOST_ONE_BY_ONE {
        screen.gap();
    }
    let lists = summary::lists(failed);
    let open = || lists.iter().filter(|list| list.todo != Todo::Nothing);
    let priced = open().flat_map(|list| &list.totals).filter(|total| total.amount.is_some());
    let currencies: IndexSet<_> = priced.map(|total| total.currency.as_ref()).collect();
    let amounts = |list: &Worklist<'_>| -> Vec<String> {
        let of = |currency| list.totals.iter().find(|total| total.currency.as_ref() == currency);
        let amount = |&currency| of(currency).filter(|_| list.todo != Todo::Nothing).and_then(worklist::money);
        currencies.iter().map(|currency| amount(currency).unwrap_or_default()).collect()
    };
    let columns = if currencies.len() <= MOST_CURRENCY_COLUMNS { currencies.len() } else { 0 };
    let numbers = |list: &Worklist<'_>| [&[grouped(list.actions.len())], &amounts(list)[..columns]].concat();
    let width = |column: usize| lists.iter().map(|list| display_width(&numbers(list)[column])).max().unwrap_or(0);
    let name_width = lists.iter().map(|list| list.todo.code().len()).max().unwrap_or(0);
    for list in &lists {
        let name = padded(&tinted(list.todo.code(), list.actions[0]).to_string(), name_width);
        let cells = numbers(list).into_iter().enumerate().map(|(column, cell)| format!("  {cell:>0$}", width(column)));
        screen.say(&format!("  {name}{}  ", cells.collect::<String>()), list.meaning());
        let below: Vec<_> = amounts(list).into_iter().skip(columns).filter(|amount| !amount.is_empty()).collect();
        if !below.is_empty() {
            screen.say("    ", &below.join(", "));
        }
    }
}

/// For an outage, in place of each action's own instructions.
pub fn next_steps(screen: &mut Screen, failed: &[&ActionReport]) {
    let leanings = summary::leanings(failed);
    let settings: Vec<_> = leanings.chunk_by(|one, next| one.first.settled_by == next.first.settled_by).collect();
    for groups in settings.iter().take(MOST_LEANINGS) {
        groups.iter().for_each(|group| screen.say("", &group.sentence()));
        screen.say("  ", &groups[0].first.settled_by);
    }
    more(screen, settings.iter().skip(MOST_LEANINGS).copied().flatten().map(|group| group.actions).sum());

    let has = |todo| failed.iter().any(|action| action.todo == todo);
    let has_writes = failed.iter().any(|action| action.kind == Kind::Write);
    let example = failed[0].our_ref.as_ref().filter(|it| !it.contains(['[', '\n'])).unwrap_or(&failed[0].id);
    let waits_for_a_setting = |it: &&ActionReport| it.leaning_detail.iter().any(|leaning| leaning.setting.is_some());
    let how_to_settle = match failed.iter().filter(|it| it.todo == Todo::QueryOurRef).all(waits_for_a_setting) {
        true => "rerun with the setting above, if it is true",
        false => "add the supplier's export, or use --lookup",
    };
    let steps = [
        has_writes.then(|| "Pause the agent's retries first.".to_owned()),
        has(Todo::QueryOurRef).then(|| format!("Settle those in doubt: {how_to_settle}.")),
        (has(Todo::Escalate) || has(Todo::Stop))
            .then(|| "Page the owners: --ref gives each hand-over note.".to_owned()),
        Some(format!("Work through the list: --format csv. One in full: --ref {}", shell_word(example))),
    ];
    screen.gap();
    screen.say("", &"Next:".bold().to_string());
    (1..).zip(steps.into_iter().flatten()).for_each(|(number, step)| screen.say(&format!("  {number}. "), &step));
    match (has_writes, has(Todo::Reissue)) {
        (true, true) => warning(screen, "Do not repeat a write that is not under reissue, or rerun the whole job."),
        (true, false) => warning(screen, "Do not repeat any of these writes, or rerun the whole job."),
        (false, _) => warning(screen, "Do not take a failed read to mean that nothing is there."),
    }
    let runbooks: IndexSet<_> = failed.iter().filter_map(|action| action.advice.runbook.as_ref()).collect();
    runbooks.iter().take(2).for_each(|link| screen.say("  Runbook: ", link));
}
