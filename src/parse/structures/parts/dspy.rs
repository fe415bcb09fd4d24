//! A DSPy trajectory is one flat object, with the step's number in each name. Each step becomes a call.

use serde_json::Value;

use super::part::{Part, fields};
use crate::model::codes::Hop;
use crate::parse::layouts::layout::{Forced, Ruling};
use crate::parse::vocabulary::Vocabulary;

/// Every trajectory has this member.
pub const FIRST_TOOL: &str = "tool_name_0";

/// `None` if it is no trajectory.
pub fn read(trajectory: &Value, vocabulary: &Vocabulary) -> Option<Vec<Part>> {
    trajectory.get(FIRST_TOOL).and(trajectory.get("tool_args_0"))?;
    let member = |name: &str, step: usize| trajectory.get(format!("{name}_{step}")).cloned();
    let steps = (0..).map_while(|step| Some((step, member("tool_name", step)?)));
    let call = |(step, tool): (usize, Value)| {
        let observation = member("observation", step);
        let event = if observation.is_some() { Forced::CallEnded } else { Forced::CallSent };
        let observation = observation.unwrap_or_default();
        let has_failed = observation.as_str().is_some_and(|text| text.starts_with("Execution error in "));
        let found = fields([
            ("tool", tool),
            ("arguments", member("tool_args", step).unwrap_or_default()),
            (if has_failed { "error" } else { "result" }, observation),
        ]);
        Part::of(found, &Ruling { event: Some(event), hop: Some(Hop::Client), ..Ruling::default() }, vocabulary)
    };
    // `finish` only ends the loop.
    Some(steps.filter(|(_, tool)| tool != "finish").map(call).collect())
}
