//! Runs the few lines with which a test beside a rule shows that rule.

use crate::model::report::ActionReport;
use crate::testing::{Files, query};

/// One line for each action, sorted: its tool, its effect, its number of attempts and its receipts.
///
/// A line that ends in `.log` starts a file. A time such as `00:02.5` counts from 10:00 UTC on 4 May 2026.
pub fn actions(logs: &str) -> Vec<String> {
    let mut files: Vec<(String, String)> = Vec::new();
    for line in logs.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let line = match line.split_once(' ') {
            None if line.ends_with(".log") => {
                files.push((line.to_owned(), String::new()));
                continue;
            }
            Some((time, rest)) if time.find(':') == Some(2) => format!("2026-05-04T10:{time:0<9}Z {rest}\n"),
            _ => format!("{line}\n"),
        };
        files.last_mut().expect("the first line names a file").1 += &line;
    }
    let describe = |action: &ActionReport| {
        let ActionReport { tool, effect, attempts, receipts, .. } = action;
        format!("{tool} {effect} {} {}", attempts.len(), receipts.join(" ")).trim_end().to_owned()
    };
    let report = Files::read(&files, "").expect("there are lines").judge(&query(false));
    let mut actions: Vec<String> = report.actions.iter().map(describe).collect();
    actions.sort();
    actions
}
