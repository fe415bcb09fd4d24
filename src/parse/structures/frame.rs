//! JSON-RPC frames and tool definitions, wherever a line holds them.

use serde_json::Value;

use crate::model::codes::Hop;
use crate::model::event::{Cause, Declaration, Facts, Named, Outcome, What};
use crate::parse::Statement;
use crate::parse::facts::identifiers;
use crate::parse::facts::record;
use crate::parse::rules::answer;
use crate::parse::rules::cause::{self, text_of};
use crate::parse::syntax::line::Line;
use crate::parse::syntax::value::{scalar, unpacked};
use crate::parse::vocabulary::{Role, Sense, Vocabulary};

const MAX_DEPTH: usize = 4;

/// What the line's frames say, or `None` if it holds no frame.
pub fn read(line: &Line, vocabulary: &Vocabulary) -> Option<Vec<Statement>> {
    let mut frames = Vec::new();
    for structure in &line.structures {
        if frames.is_empty() {
            collect(structure, 0, &mut frames);
        }
    }
    if frames.is_empty() {
        let quoted = line.texts(Role::Error).find_map(|text| Some(text[text.find("{\"")?..].to_owned()));
        collect(&unpacked(&quoted.map(Value::from)?), 0, &mut frames);
    }
    if frames.is_empty() {
        return None;
    }
    let senses = vocabulary.senses(&line.prose);
    // An error that quotes a frame with no id of ours is read as an error.
    frames.retain(|frame| frame["error"].is_null() || frame["id"].is_number() || senses.first_failure().is_none());
    let around = identifiers::identity(line, vocabulary);
    let statements = frames.iter().flat_map(|frame| {
        let base = Facts { rpc_id: scalar(&frame["id"]).or(around.rpc_id.clone()), ..around.clone() };
        let base = Facts { tool: line.text(Role::Tool), ..base };
        says(frame, base, vocabulary)
    });
    let statement = |(what, facts): (What, Facts)| {
        let incoming = senses.any(&[Sense::Received, Sense::Finished]);
        let hop = (what == What::CallSent && (incoming || senses.has(Sense::Sent))).then_some(if incoming {
            Hop::Server
        } else {
            Hop::Client
        });
        let format =
            crate::parse::hash(&("frame", line.prose.split(' ').find(|word| word.starts_with(char::is_alphabetic))));
        Statement { what, facts, hop, format, stamp: line.stamp, tool_is_certain: true }
    };
    (!frames.is_empty()).then(|| statements.map(statement).collect())
}

fn collect(value: &Value, depth: usize, frames: &mut Vec<Value>) {
    if !value.is_object() && !value.is_array() {
        return;
    }
    let has = |name: &str| value.get(name).is_some();
    let is_request =
        value["method"].as_str().is_some_and(|method| has("jsonrpc") || (method.contains('/') && has("params")));
    let is_bare_response = has("id") && (value["result"].get("content").is_some() || value["error"]["code"].is_i64());
    let is_bare_response = is_bare_response && value.as_object().is_some_and(|members| members.len() <= 3);
    if is_request || (has("jsonrpc") && (has("result") || has("error"))) || is_bare_response || is_definition(value) {
        return frames.push(value.clone());
    }
    let is_payload = |name: &str| ["arguments", "args", "input", "content"].contains(&name);
    if depth < MAX_DEPTH {
        let members =
            value.as_object().into_iter().flatten().filter(|(name, _)| !is_payload(name)).map(|(_, inner)| inner);
        for inner in members.chain(value.as_array().into_iter().flatten()) {
            match inner.as_str() {
                Some(text) if text.starts_with('{') && text.contains("jsonrpc") => {
                    collect(&unpacked(inner), depth + 1, frames)
                }
                _ => collect(inner, depth + 1, frames),
            }
        }
    }
}

fn is_definition(value: &Value) -> bool {
    value["name"].is_string()
        && ["inputSchema", "input_schema", "annotations"].iter().any(|name| value[name].is_object())
}

fn says(frame: &Value, mut facts: Facts, vocabulary: &Vocabulary) -> Vec<(What, Facts)> {
    let (parameters, result) = (&frame["params"], &frame["result"]);
    if is_definition(frame) {
        return vec![definition(frame, vocabulary)];
    }
    if let Some(tools) = result["tools"].as_array() {
        return tools.iter().filter(|tool| tool["name"].is_string()).map(|tool| definition(tool, vocabulary)).collect();
    }
    let what = match frame["method"].as_str() {
        Some("tools/call") => {
            call(parameters, &mut facts, vocabulary);
            What::CallSent
        }
        Some("notifications/cancelled") => {
            facts.rpc_id = scalar(&parameters["requestId"]);
            let reason = scalar(&parameters["reason"]).unwrap_or_else(|| "cancelled".to_owned());
            let timed_out = vocabulary.senses(&reason).any(&[Sense::TimedOut, Sense::ReadTimedOut]);
            What::CallEnded(Outcome::failed(if timed_out { Cause::TimedOut } else { Cause::Cancelled }, reason))
        }
        Some(method) if method.starts_with("notifications/tasks") => {
            match task_outcome(parameters, &mut facts, vocabulary) {
                Some(outcome) => What::CallEnded(outcome),
                None => return vec![],
            }
        }
        // The server's own requests number from the same start, and would hide a call with their id.
        Some(method)
            if facts.rpc_id.is_none()
                || ["sampling/", "elicitation/", "roots/", "ping"].iter().any(|start| method.starts_with(start)) =>
        {
            return vec![];
        }
        Some(method) => {
            facts.parent = scalar(&parameters["taskId"]).filter(|_| method == "tasks/result");
            facts.noun = Some(method.to_owned());
            What::OtherRpcSent
        }
        None if !frame["error"].is_null() => {
            let (outcome, status) = cause::failure(&rpc_error(&frame["error"], vocabulary), None, None, vocabulary);
            facts.status = status;
            What::CallEnded(outcome)
        }
        None => match response(result, &mut facts, vocabulary) {
            Some(outcome) => What::CallEnded(outcome),
            None => return vec![],
        },
    };
    vec![(what, facts)]
}

fn rpc_error(error: &Value, vocabulary: &Vocabulary) -> String {
    let code = error["code"].as_i64().map(|code| format!("MCP error {code}: ")).unwrap_or_default();
    let text = text_of(error, vocabulary);
    if text.contains("MCP error") { text } else { code + &text }
}

fn call(parameters: &Value, facts: &mut Facts, vocabulary: &Vocabulary) {
    facts.tool = scalar(&parameters["name"]).map(|name| name.rsplit("__").next().unwrap_or(&name).to_owned());
    record::add_value(facts, &unpacked(&parameters["arguments"]), vocabulary);
    facts.continues = !parameters["requestState"].is_null() || !parameters["inputResponses"].is_null();
    let meta = Line::of_object(parameters.get("_meta").unwrap_or(&parameters["meta"]), vocabulary);
    facts.adopt_identity(&identifiers::identity(&meta, vocabulary));
    if let Some(key) = scalar(&parameters["idempotencyKey"]) {
        record::add_key(facts, "idempotencyKey", Some(key));
    }
}

fn response(result: &Value, facts: &mut Facts, vocabulary: &Vocabulary) -> Option<Outcome> {
    let has = |name: &str| result.get(name).is_some();
    if has("taskId") && result["resultType"] != "task" {
        return task_outcome(result, facts, vocabulary);
    }
    let answers_something_else =
        ["protocolVersion", "capabilities", "prompts", "resources", "contents", "roots", "role", "action"];
    if answers_something_else.iter().any(|name| has(name))
        || result.as_object().is_some_and(|members| members.is_empty())
    {
        return None;
    }
    let related = scalar(&result["_meta"]["io.modelcontextprotocol/related-task"]["taskId"]);
    facts.ids.extend(related.map(task_id));
    let outcome = answer::read(result, facts, "", vocabulary);
    // `isError` comes last, so a result that is cut off may have been an error.
    let is_cut = result.get(crate::parse::syntax::value::CUT).is_some() && !has("isError") && facts.receipts.is_empty();
    Some(if is_cut && outcome.succeeded() { Outcome::Unconfirmed } else { outcome })
}

/// A task's final state, as an ending of the call that started it.
fn task_outcome(task: &Value, facts: &mut Facts, vocabulary: &Vocabulary) -> Option<Outcome> {
    facts.rpc_id = None;
    facts.ids.push(task_id(scalar(&task["taskId"])?));
    match task["status"].as_str()? {
        "completed" if task["result"].is_object() => Some(answer::read(&task["result"], facts, "", vocabulary)),
        "completed" => Some(Outcome::Unconfirmed),
        "failed" => Some(Outcome::failed(
            Cause::Unexplained,
            text_of(task.get("error").unwrap_or(&task["statusMessage"]), vocabulary),
        )),
        "cancelled" => Some(Outcome::failed(Cause::Cancelled, "task cancelled")),
        _ => None,
    }
}

fn task_id(value: String) -> Named {
    Named { name: "taskId".to_owned(), value }
}

fn definition(tool: &Value, vocabulary: &Vocabulary) -> (What, Facts) {
    let schema = tool.get("inputSchema").unwrap_or(&tool["input_schema"]);
    let parameters: Vec<String> =
        schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.clone()).collect();
    let parameter = |role| parameters.iter().find(|name| vocabulary.role(name) == Some(role)).cloned();
    let hint = |camel: &str, snake: &str| tool["annotations"][camel].as_bool().or(tool["annotations"][snake].as_bool());
    let declaration = Declaration {
        read_only: hint("readOnlyHint", "read_only_hint"),
        idempotent: hint("idempotentHint", "idempotent_hint"),
        key_parameter: parameter(Role::Key),
        ref_parameter: parameter(Role::OurRef),
        parameters,
    };
    (What::Declared(declaration), Facts { tool: scalar(&tool["name"]), ..Facts::default() })
}
