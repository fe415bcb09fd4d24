//! A read tool goes in; whether its caller can tell "nothing there" from "could not look" comes out.

use serde::Serialize;

use super::observed::{Counts, Observation, refuted_by};
use super::tool::{Assessment, Assurance, Tool};
use crate::base::text::counted;
use crate::model::codes::{Class, FindingCode, Happening, Hop};
use crate::model::report::ActionReport;

#[derive(Debug, Serialize)]
pub struct ReadTool {
    pub tool: String,
    pub actions: usize,
    pub can_tell_empty_from_failed: Assessment,
    pub failure_surfaced: Counts,
}

impl ReadTool {
    pub fn new(tool: &Tool) -> Self {
        let surfaced = Counts::of(&tool.actions, failure_surfaced);
        let judgement = match surfaced {
            Counts { no: no @ 1.., .. } => Assurance::No.because(format!(
                "A failed or partial read passed for a whole answer in {}. Return an error instead.",
                counted(no, "action")
            )),
            Counts { yes: 1.., .. } => Assurance::Observed.because("Failures reached the caller as errors."),
            Counts { .. } => Assurance::Unknown.because("The logs show no failure being handed to the caller."),
        };
        let (name, actions) = (tool.name.to_owned(), tool.actions.len());
        Self { tool: name, actions, can_tell_empty_from_failed: judgement, failure_surfaced: surfaced }
    }
}

/// A client's own timeout says nothing of what the tool would have returned, so only an error counts.
fn failure_surfaced(action: &ActionReport) -> Observation<'_> {
    refuted_by(action, &[FindingCode::FailureReportedAsEmpty, FindingCode::PartialRead]).or_else(|| {
        let told =
            action.timeline.iter().find(|entry| entry.hop == Hop::Client && entry.happening == Happening::Failed)?;
        let is_about_looking = action.class == Some(Class::TemporaryFailure);
        is_about_looking.then(|| (true, std::slice::from_ref(&told.quote.at)))
    })
}
