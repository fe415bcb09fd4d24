//! Many actions: one row each, most urgent first, with like ones under one title.

use indexmap::IndexMap;
use textwrap::core::display_width;

use super::screen::{Screen, padded};
use super::{more, tinted, title};
use crate::base::text::{counted, shortened};
use crate::model::codes::{Coded, Kind, Step};
use crate::model::report::ActionReport;
use crate::report::words::{arguments, date_and_clock};

const DETAILED: usize = 3;

/// Returns the few actions that deserve detail: the first of each of the most urgent groups.
pub fn render<'a>(screen: &mut Screen, actions: &'a [ActionReport], all: bool) -> Vec<&'a ActionReport> {
    let mut groups: IndexMap<_, Vec<&ActionReport>> = IndexMap::new();
    for action in actions {
        let likeness = (&action.tool, action.class, action.effect, action.step, action.outcome_hidden);
        groups.entry(likeness).or_default().push(action);
    }
    let failed = actions.iter().filter(|action| action.class.is_some()).count();
    let pending = actions.iter().filter(|action| action.step != Step::None).count();
    match failed - pending.min(failed) {
        _ if failed == 0 => {}
        0 => screen.heading(&format!("{}, most urgent first", counted(failed, "failed action"))),
        recovered => {
            screen.heading(&format!("{} ({recovered} recovered), most urgent first", counted(failed, "failed action")))
        }
    }
    screen.gap();
    groups.values().for_each(|group| rows(screen, group, all));
    let firsts = groups.values().map(|group| group[0]);
    let detailed: Vec<_> = firsts.filter(|action| action.step != Step::None).take(DETAILED).collect();
    if failed > 1 {
        screen.gap();
        screen.say("", "Add --ref ID to see any one of them in full.");
    }
    detailed
}

fn rows(screen: &mut Screen, group: &[&ActionReport], all: bool) {
    let first = group[0];
    let most = match (first.kind, first.step) {
        _ if all => usize::MAX,
        (Kind::Read, _) | (_, Step::None) => 3,
        (Kind::Write, _) => 20,
    };
    let step =
        if first.class.is_some() { format!("  next: {}", tinted(first.step.code(), first)) } else { String::new() };
    let size = if group.len() > 1 { format!("  ({})", group.len()) } else { String::new() };
    screen.say("", &format!("{}{step}{size}", title(first)));
    let shown = &group[..most.min(group.len())];
    let width = shown.iter().map(|action| display_width(&lead(action))).max().unwrap_or(0);
    for action in shown {
        let lead = padded(&lead(action), width);
        let evidence = action.timeline.first().map(|entry| entry.quote.at.clone());
        screen.claim(&lead, &identity(action, screen.room_after(&lead)), evidence.as_slice());
    }
    more(screen, group.len() - shown.len());
}

fn lead(action: &ActionReport) -> String {
    let clock = action.first_seen.as_deref().and_then(|time| date_and_clock(time).1.split('.').next());
    format!("  {}  {}", action.id, clock.map(|clock| format!("{clock}  ")).unwrap_or_default())
}

/// What tells this action from the others of its group.
fn identity(action: &ActionReport, room: usize) -> String {
    let reference = action.our_ref.as_ref().or(action.keys.first());
    let names: Vec<_> =
        reference.into_iter().chain(action.receipts.iter().take(4)).map(|name| shortened(name, 80)).collect();
    if names.is_empty() { shortened(&arguments(action, 200), room) } else { names.join("  ") }
}
