//! Many failed actions go in; each list's money, what is done and what is open come out.

use super::document::{Block, Table, Text, Tone, badge, code, strong, text};
use super::words::{claim, codes};
use crate::base::text::counted;
use crate::model::codes::Todo;
use crate::model::report::{ActionReport, Report};
use crate::output::summary::{self, Worklist};
use crate::report::worklist::{self, grouped};

/// A row for each list, and what the rows rest on.
pub fn overview(report: &Report, failed: &[&ActionReport]) -> Vec<Block> {
    let lists = summary::lists(failed);
    let rows = lists
        .iter()
        .map(|list| [todo_badge(list.todo), grouped(list.actions.len()).into(), money(list), list.meaning().into()]);
    let done = failed.iter().filter(|action| action.is_done).count();
    let recovered = failed.iter().filter(|action| action.todo == Todo::Nothing).count() - done;
    let state = text![
        strong(format!("{} open", grouped(failed.len() - done - recovered))),
        format!(", {} noted as done, {} recovered without help.", grouped(done), grouped(recovered)),
        lists.iter().any(|list| list.todo == Todo::Reverse).then_some(" The money to reverse is the excess only."),
    ];
    let exports = report.notes.iter().filter(|note| summary::is_about_exports(note));
    let leanings = summary::leanings(failed).into_iter().map(|it| text![it.sentence(), " ", &*it.first.settled_by]);
    let grounds = exports.map(|note| claim(&*note.text, &note.evidence)).chain(leanings).map(Block::Paragraph);
    let table = Block::Table(Table::new(["To do", "Actions", "Money", "What happened"], rows));
    [table, Block::Paragraph(state)].into_iter().chain(grounds).collect()
}

fn money(list: &Worklist<'_>) -> Text {
    if list.todo == Todo::Nothing {
        return Text::default();
    }
    let sums = Text::join(list.totals.iter().filter_map(worklist::money).map(strong), ", ");
    let unpriced: usize = list.totals.iter().map(|total| total.without_amount).sum();
    let rest = (unpriced > 0 && !sums.is_empty()).then(|| format!(" ({unpriced} with no amount)"));
    text![sums, rest]
}

/// Every action that still needs a person, list by list, with all that is needed to do it.
pub fn still_open(failed: &[&ActionReport], name: impl Fn(&ActionReport) -> Text) -> Vec<Block> {
    let lists = summary::lists(failed);
    let sections = lists.iter().filter(|list| list.todo != Todo::Nothing).map(|list| {
        let title = text![todo_badge(list.todo), " ", counted(list.actions.len(), "action"), ": ", list.meaning()];
        Block::Section(title, vec![table(&list.actions, &name)])
    });
    let sections: Vec<_> = sections.collect();
    if sections.is_empty() { vec![Block::Paragraph("Nothing.".into())] } else { sections }
}

pub fn table(actions: &[&ActionReport], name: impl Fn(&ActionReport) -> Text) -> Block {
    let rows = actions.iter().map(|action| {
        let amount = action.amount.as_ref().map(grouped).into_iter().chain(action.currency.clone()).map(Text::from);
        let keep = action.receipt_to_keep();
        let others = action.receipts.iter().filter(|it| Some(*it) != keep && !action.reverse.contains(it));
        let state = |receipt| text![code(receipt), action.states.get(receipt).map(|state| format!(" ({state})"))];
        let keys = match action.todo {
            Todo::Reissue => codes(&action.reissue_key),
            Todo::Record | Todo::Reverse if keep.is_some() => Text::default(),
            _ => codes(&action.keys),
        };
        [
            name(action),
            codes(&action.our_ref),
            Text::join(amount, "\u{a0}"),
            keep.map(state).into(),
            codes(&action.reverse),
            Text::join(others.map(state), ", "),
            keys,
            action.leaning.map(|leaning| badge(leaning, Tone::Doubt)).into(),
            action.owner.as_deref().into(),
            (!matches!(action.todo, Todo::Reverse | Todo::Record | Todo::Reissue | Todo::QueryOurRef))
                .then_some(&*action.headline)
                .into(),
        ]
    });
    let headings =
        ["Action", "Reference", "Amount", "Keep", "Reverse", "Receipts", "Key", "Probably", "Owner", "Verdict"];
    Block::Table(Table::new(headings, rows))
}

fn todo_badge(todo: Todo) -> Text {
    let tone = match todo {
        Todo::Reverse | Todo::Stop => Tone::Bad,
        Todo::QueryOurRef | Todo::Escalate => Tone::Doubt,
        Todo::Nothing => Tone::Good,
        _ => Tone::Neutral,
    };
    badge(todo, tone)
}
