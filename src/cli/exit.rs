//! A report goes in; its exit status comes out. Scripts rely on these numbers.

use crate::model::codes::{Kind, Step};
use crate::model::report::Report;

/// No tool call was recognised, or the logs cannot vouch for a status that a script would act on.
const CANNOT_VOUCH: u8 = 3;

pub struct Status {
    pub code: u8,
    /// Why it is 3.
    pub reason: Option<&'static str>,
}

fn step_code(step: Step) -> u8 {
    match step {
        Step::None => 0,
        Step::Retry => 10,
        Step::AskRequester => 11,
        Step::QueryOurRef => 12,
        Step::Reconcile => 13,
        Step::Escalate => 14,
        Step::Stop => 15,
    }
}

/// `by_step` is `--exit-code`.
pub fn status(report: &Report, by_step: bool) -> Status {
    let summary = &report.summary;
    let urgent = report.actions.iter().find(|action| action.step != Step::None);
    let step = urgent.map_or(Step::None, |action| action.step);
    let is_empty = summary.actions + summary.healthy + summary.hidden == 0;
    let scripts_act = by_step && matches!(step, Step::None | Step::Retry);
    let another_write = summary.writes > usize::from(urgent.is_some_and(|action| action.kind == Kind::Write));
    let doubts = [
        (is_empty && summary.filtered_out > 0, "no action matches the filters"),
        (is_empty, "no tool call was recognised"),
        (scripts_act && summary.partial, "the input is partial"),
        (scripts_act && summary.unread > 0, "a line that looks like a failed call is unread"),
        (scripts_act && summary.hidden_writes > 0, "a write is unconfirmed"),
        (
            scripts_act && step == Step::Retry && another_write,
            "rerunning the job would repeat another write; select one action with --ref",
        ),
    ];
    match doubts.into_iter().find(|(holds, _)| *holds) {
        Some((_, reason)) => Status { code: CANNOT_VOUCH, reason: Some(reason) },
        None => Status { code: if by_step { step_code(step) } else { 0 }, reason: None },
    }
}
