//! A run of a node in an n8n execution becomes a call, if that node reaches outside the workflow.

use serde_json::Value;

use super::part::{Part, fields, is_blank};
use crate::model::codes::Hop;
use crate::model::event::Cause;
use crate::parse::layouts::layout::{Forced, Ruling};
use crate::parse::layouts::path::Node;
use crate::parse::syntax::value::scalar;
use crate::parse::vocabulary::Vocabulary;

/// `None` if it is no run. A run of a node that only moves data gives no part.
pub fn read(run: &Node<'_>, vocabulary: &Vocabulary) -> Option<Vec<Part>> {
    run.holder().filter(|runs| runs.key == "runData" && run.value.get("startTime").is_some())?;
    let get = |path: &str| run.get(path).unwrap_or_default().into_owned();
    let defined = run.outwards().find_map(|outer| outer.value["workflowData"]["nodes"].as_array());
    let node =
        defined.into_iter().flatten().find(|node| node["name"] == run.key).unwrap_or(&run.value["error"]["node"]);
    let kind = node["type"].as_str().unwrap_or_default();
    let asked = get("inputOverride.ai_tool[0][0].json");
    let is_tool = !asked.is_null() || !get("data.ai_tool").is_null();
    let is_http = kind.ends_with(".httpRequest");
    let is_app = !is_blank(&node["credentials"])
        && !kind.contains("langchain")
        && !kind.ends_with("Trigger")
        && !kind.ends_with(".webhook");
    if !(is_tool || is_http || is_app || (kind.is_empty() && !run.value["error"].is_null())) {
        return Some(vec![]);
    }
    let outputs = if is_tool { &run.value["data"]["ai_tool"] } else { &run.value["data"]["main"] };
    let items: Vec<&Value> = outputs.as_array().into_iter().flatten().filter_map(Value::as_array).flatten().collect();
    // A node that is set to continue passes its error on as an item, and counts as a success.
    let continues =
        node["continueOnFail"] == true || node["onError"].as_str().is_some_and(|it| it.starts_with("continue"));
    let passed_on = items
        .iter()
        .flat_map(|item| [&item["error"], &item["json"]["error"]])
        .find(|error| continues && !is_blank(error));
    let error = passed_on.unwrap_or(&run.value["error"]);
    let told =
        [error, &error["message"], &error["description"]].into_iter().filter_map(scalar).collect::<Vec<_>>().join(": ");
    let failed =
        !is_blank(error) || ["error", "crashed", "canceled"].iter().any(|it| run.value["executionStatus"] == *it);
    let arguments = [asked, error["context"]["request"]["body"].clone()].into_iter().find(|it| !is_blank(it));
    let result = match items[..] {
        [item] if is_tool => item["json"].get("response").unwrap_or(&item["json"]).clone(),
        [item] => item["json"].clone(),
        _ => items.iter().map(|item| item["json"].clone()).collect(),
    };
    let parameters = &node["parameters"];
    let method = parameters.get("method").or(parameters.get("requestMethod"));
    let reads = is_http && method.is_none_or(|method| method == "GET" || method == "HEAD");
    let hides_errors = parameters["options"]["response"]["response"]["neverError"] == true;
    let succeeded = !is_tool && !hides_errors && run.value["executionStatus"] == "success";
    let found = fields([
        ("tool", run.key.split_whitespace().collect::<Vec<_>>().join("_").into()),
        ("start_time", get("startTime")),
        ("duration_ms", get("executionTime")),
        ("arguments", arguments.into()),
        ("read_only", reads.into()),
        ("is_error", failed.into()),
        ("error", told.into()),
        ("status", error["httpCode"].clone()),
        ("result", if failed { Value::Null } else { result }),
        ("success", (succeeded && !failed).then_some(true).into()),
    ]);
    // A node sends a request for each item, and may retry, and keeps only one error. So no error shows that none ran.
    let cause = (failed && !reads).then_some(Cause::Unexplained);
    let is_running = ["running", "waiting"].iter().any(|it| run.value["executionStatus"] == *it);
    let event = if is_running { Forced::CallSent } else { Forced::CallEnded };
    Some(vec![Part::of(
        found,
        &Ruling { event: Some(event), cause, hop: Some(Hop::Client), ..Ruling::default() },
        vocabulary,
    )])
}
