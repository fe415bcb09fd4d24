//! Exit statuses, which scripts rely on.

use std::process::ExitCode;

use crate::report::Report;
use crate::terms::{Kind, Step};

/// No tool call was recognised, or the logs cannot vouch for a status that a script would act on.
const CANNOT_VOUCH: u8 = 3;

pub fn step_code(step: Step) -> u8 {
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
pub fn status(report: &Report, by_step: bool) -> ExitCode {
    let summary = &report.summary;
    if summary.actions + summary.healthy + summary.hidden == 0 {
        return CANNOT_VOUCH.into();
    }
    if !by_step {
        return ExitCode::SUCCESS;
    }
    let urgent = report.actions.iter().find(|action| action.step != Step::None);
    let step = urgent.map_or(Step::None, |action| action.step);
    let incomplete = summary.partial || summary.unread > 0 || summary.hidden_writes > 0;
    // Rerunning the whole job would repeat the other write.
    let another_write = summary.writes > usize::from(urgent.is_some_and(|action| action.kind == Kind::Write));
    match step {
        Step::None if incomplete => CANNOT_VOUCH,
        Step::Retry if incomplete || another_write => CANNOT_VOUCH,
        step => step_code(step),
    }
    .into()
}
