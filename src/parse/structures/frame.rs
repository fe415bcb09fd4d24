//! A line goes in; the JSON-RPC frames and tool definitions that it holds come out, as statements.

use serde_json::Value;

use crate::model::codes::Hop;
use crate::model::event::{Cause, Claim, Declaration, Facts, Named, Outcome, What};
use crate::parse::facts::identifiers;
use crate::parse::facts::record;
use crate::parse::rules::answer;
use crate::parse::rules::cause::{self, Shown, text_of};
use crate::parse::rules::wording::Wording;
use crate::parse::statement::Statement;
use crate::parse::syntax::http;
use crate::parse::syntax::line::Line;
use crate::parse::syntax::value::{CUT, scalar, unpacked};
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
        let wording = Wording { vocabulary, tool: None, echoes: &line.echoes };
        let mut said = says(frame, base, wording);
        let promise = said.iter().find(|(claim, _)| cause::promises_a_retry(claim.value.outcome(), wording));
        said.extend(promise.map(|(_, facts)| (Claim::guess(What::RetryAnnounced, "retry_words"), facts.clone())));
        said
    });
    let statement = |(mut claim, facts): (Claim<What>, Facts)| {
        if let What::CallEnded(Outcome::Failed(failure)) = &mut claim.value {
            cause::weigh_as_relayed(failure, vocabulary);
            (claim.basis, claim.rule) = (failure.basis, failure.rule);
        }
        let incoming = senses.any(&[Sense::Received, Sense::Finished]);
        let hop = (claim.value == What::CallSent && (incoming || senses.has(Sense::Sent))).then_some(if incoming {
            Hop::Server
        } else {
            Hop::Client
        });
        let format = ("frame", line.prose.split(' ').find(|word| word.starts_with(char::is_alphabetic)));
        Statement { hop, ..Statement::new(claim, facts, line.stamp, &format) }
    };
    (!frames.is_empty()).then(|| statements.map(statement).collect())
}

/// That of the progress notice which the value holds.
pub fn progress_token(value: &Value) -> Option<String> {
    let mut frames = Vec::new();
    collect(value, 0, &mut frames);
    let notice = frames.iter().find(|frame| frame["method"] == "notifications/progress")?;
    scalar(&notice["params"]["progressToken"])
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

fn says(frame: &Value, mut facts: Facts, wording: Wording<'_>) -> Vec<(Claim<What>, Facts)> {
    let tools = frame["result"]["tools"].as_array().map(Vec::as_slice);
    if let Some(tools) = is_definition(frame).then(|| std::slice::from_ref(frame)).or(tools) {
        return tools
            .iter()
            .filter(|tool| tool["name"].is_string())
            .map(|tool| definition(tool, wording.vocabulary))
            .collect();
    }
    let claim = match frame["method"].as_str() {
        Some(method) => request(method, &frame["params"], &mut facts, wording),
        None if frame["error"].is_null() => response(&frame["result"], &mut facts, wording),
        None => {
            let error = rpc_error(&frame["error"], wording.vocabulary);
            let (failure, status) = cause::failure(Shown { error: &error, ..Shown::default() }, wording);
            (facts.status, facts.request) = (status, http::named_in(&error, wording.vocabulary));
            Some(failure.claim().map(|_| What::CallEnded(Outcome::Failed(failure))))
        }
    };
    claim.map(|claim| (claim, facts)).into_iter().collect()
}

fn request(method: &str, parameters: &Value, facts: &mut Facts, wording: Wording<'_>) -> Option<Claim<What>> {
    let what = match method {
        "tools/call" => {
            call(parameters, facts, wording.vocabulary);
            What::CallSent
        }
        "notifications/cancelled" => {
            facts.rpc_id = scalar(&parameters["requestId"]);
            let reason = scalar(&parameters["reason"]).unwrap_or_else(|| "cancelled".to_owned());
            let timed_out = wording.senses(&reason).any(&[Sense::TimedOut, Sense::ReadTimedOut]);
            What::CallEnded(Outcome::failed(if timed_out { Cause::TimedOut } else { Cause::Cancelled }, reason))
        }
        _ if method.starts_with("notifications/tasks") => {
            return Some(task_outcome(parameters, facts, wording)?.map(What::CallEnded));
        }
        _ if facts.rpc_id.is_none() => return None,
        _ => {
            facts.parent = scalar(&parameters["taskId"]).filter(|_| method == "tasks/result");
            facts.noun = Some(method.to_owned());
            What::OtherRpcSent
        }
    };
    Some(Claim::exact(what, "frame"))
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

fn response(result: &Value, facts: &mut Facts, wording: Wording<'_>) -> Option<Claim<What>> {
    let has = |name: &str| result.get(name).is_some();
    if has("taskId") && result["resultType"] != "task" {
        return Some(task_outcome(result, facts, wording)?.map(What::CallEnded));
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
    let outcome = answer::read(result, facts, "", wording);
    // `isError` comes last, so a result that is cut off may have been an error.
    let is_cut = has(CUT) && !has("isError") && facts.receipts.is_empty();
    let outcome = if is_cut && outcome.value.succeeded() {
        Claim::exact(Outcome::Unconfirmed, "result_cut_off")
    } else {
        outcome
    };
    Some(outcome.map(What::CallEnded))
}

/// A task's final state, as an ending of the call that started it.
fn task_outcome(task: &Value, facts: &mut Facts, wording: Wording<'_>) -> Option<Claim<Outcome>> {
    facts.rpc_id = None;
    facts.ids.push(task_id(scalar(&task["taskId"])?));
    let outcome = match task["status"].as_str()? {
        "completed" if task["result"].is_object() => return Some(answer::read(&task["result"], facts, "", wording)),
        "completed" => Outcome::Unconfirmed,
        "failed" => Outcome::failed(
            Cause::Unexplained,
            text_of(task.get("error").unwrap_or(&task["statusMessage"]), wording.vocabulary),
        ),
        "cancelled" => Outcome::failed(Cause::Cancelled, "task cancelled"),
        _ => return None,
    };
    Some(Claim::exact(outcome, "task_status"))
}

fn task_id(value: String) -> Named {
    Named { name: "taskId".to_owned(), value }
}

fn definition(tool: &Value, vocabulary: &Vocabulary) -> (Claim<What>, Facts) {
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
    (Claim::exact(What::Declared(declaration), "frame"), Facts { tool: scalar(&tool["name"]), ..Facts::default() })
}
