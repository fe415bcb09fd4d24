//! Many actions go in; a row for each comes out, most urgent first, with like ones under one title.

use indexmap::IndexMap;
use textwrap::core::display_width;

use super::parts::{tinted, title};
use super::screen::{Screen, padded};
use crate::base::text::shortened;
use crate::base::time::ReportTime;
use crate::model::codes::{Coded, Step};
use crate::model::report::ActionReport;
use crate::report::words::arguments;

const DETAILED: usize = 3;

/// Returns the few actions that deserve detail: the first of each of the most urgent groups.
pub fn render<'a>(screen: &mut Screen, actions: &'a [ActionReport]) -> Vec<&'a ActionReport> {
    let firsts = grouped_rows(screen, actions);
    if actions.len() > 1 {
        screen.gap();
        screen.say("", "Add --ref ID to see any one of them in full.");
    }
    firsts.into_iter().filter(|action| action.step != Step::None).take(DETAILED).collect()
}

/// Returns the first action of each group.
pub fn grouped_rows<'a>(screen: &mut Screen, actions: &'a [ActionReport]) -> Vec<&'a ActionReport> {
    let mut groups: IndexMap<_, Vec<&ActionReport>> = IndexMap::new();
    for action in actions {
        let setting = action.leaning_detail.as_ref().map(|leaning| leaning.setting);
        let likeness = (&action.tool, action.class, action.effect, action.todo, action.outcome_hidden, setting);
        groups.entry(likeness).or_default().push(action);
    }
    groups.values().for_each(|group| rows(screen, group));
    groups.values().map(|group| group[0]).collect()
}

fn rows(screen: &mut Screen, group: &[&ActionReport]) {
    let first = group[0];
    let step =
        if first.class.is_some() { format!("  next: {}", tinted(first.todo.code(), first)) } else { String::new() };
    let size = if group.len() > 1 { format!("  ({})", group.len()) } else { String::new() };
    screen.say("", &format!("{}{step}{size}", title(first)));
    let width = group.iter().map(|action| display_width(&lead(action))).max().unwrap_or(0);
    for action in group {
        let lead = padded(&lead(action), width);
        let evidence = action.timeline.first().map(|entry| entry.quote.at.clone());
        screen.claim(&lead, &identity(action, screen.room_after(&lead)), evidence.as_slice());
    }
}

fn lead(action: &ActionReport) -> String {
    let clock = action.first_seen.map(ReportTime::clock_to_seconds);
    format!("  {}  {}", action.id, clock.map(|clock| format!("{clock}  ")).unwrap_or_default())
}

/// What tells this action from the others of its group.
fn identity(action: &ActionReport, room: usize) -> String {
    let reference = action.our_ref.as_ref().or(action.keys.first());
    let names: Vec<_> =
        reference.into_iter().chain(action.receipts.iter().take(4)).map(|name| shortened(name, 80)).collect();
    if names.is_empty() { shortened(&arguments(action, 200), room) } else { names.join("  ") }
}
