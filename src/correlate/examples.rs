//! Sums up an example's actions, for the tests beside the rules of this folder.

use crate::model::report::ActionReport;
use crate::testing::example;

/// One line for each action, sorted: its tool, its effect, its number of attempts and its receipts.
pub fn actions(logs: &str) -> Vec<String> {
    let describe = |action: &ActionReport| {
        let ActionReport { tool, effect, attempts, receipts, .. } = action;
        format!("{tool} {effect} {} {}", attempts.len(), receipts.join(" ")).trim_end().to_owned()
    };
    let mut actions: Vec<String> = example::actions(logs, "").iter().map(describe).collect();
    actions.sort();
    actions
}
