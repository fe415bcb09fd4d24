//! An entry of a HAR capture becomes the MCP calls that it carries, or a request to the supplier.

use serde_json::Value;

use super::part::{Part, fields};
use crate::base::text::plain;
use crate::model::codes::Hop;
use crate::model::event::Cause;
use crate::parse::layouts::layout::{Forced, Ruling};
use crate::parse::layouts::path::Node;
use crate::parse::syntax::http;
use crate::parse::syntax::line::Line;
use crate::parse::syntax::value::{scalar, unpacked};
use crate::parse::vocabulary::{Role, Vocabulary};

pub fn is_entry(object: &Value) -> bool {
    object.get("startedDateTime").is_some() && object["request"].is_object()
}

/// `None` if it is no entry, or a call to a model, whose bodies hold a history.
pub fn read(entry: &Node<'_>, vocabulary: &Vocabulary) -> Option<Vec<Part>> {
    let (started, request, response) =
        (entry.value.get("startedDateTime")?, entry.value.get("request")?, &entry.value["response"]);
    let sent = unpacked(&request["postData"]["text"]);
    let is_encoded = response["content"]["encoding"] == "base64";
    let answer = entry.get(if is_encoded { "response.content.text|base64" } else { "response.content.text" });
    let answer = answer.unwrap_or_default().into_owned();
    let status = response["status"].as_u64().filter(|status| *status > 0);
    let mut shared = fields([("start_time", started.clone()), ("duration_ms", entry.value["time"].clone())]);
    for header in [request, response].iter().filter_map(|side| side["headers"].as_array()).flatten() {
        let name = header["name"].as_str().unwrap_or_default();
        if matches!(vocabulary.role(name), Some(Role::Key | Role::RetryAfter | Role::Replayed))
            || plain(name) == "mcpsessionid"
        {
            shared.push((name.to_owned(), header["value"].clone()));
        }
    }
    // Status 0 does not say whether the request left, whatever the browser calls it.
    let cause = status.is_none().then_some(Cause::Unexplained);
    shared
        .extend(fields([("error", cause.map(|_| scalar(&response["_error"]).unwrap_or("no response".into())).into())]));
    let part = |event, hop, own: Vec<(&str, Value)>| {
        let ruling = Ruling { event: Some(event), cause, hop: Some(hop), ..Ruling::default() };
        Part::of([fields(own), shared.clone()].concat(), &ruling, vocabulary)
    };
    let asked = listed(sent.clone());
    if asked.iter().any(|frame| frame.get("jsonrpc").is_some()) {
        let replies = frames(&answer);
        let call = |call: &Value| {
            let reply = replies
                .iter()
                .find(|reply| reply["id"] == call["id"] && reply["method"].is_null())
                .unwrap_or(&Value::Null);
            let code = reply["error"]["code"].as_i64();
            let error = code
                .map(|code| format!("MCP error {code}: {}", reply["error"]["message"].as_str().unwrap_or_default()));
            // A 200 only carries MCP. Without the reply, as after a 202, the call is still open.
            let status = status.filter(|status| *status >= 400);
            let is_open = reply.is_null()
                && status.is_none()
                && cause.is_none()
                && (response["status"] == 202 || scalar(&answer).is_some());
            let own = vec![
                ("tool", call["params"]["name"].clone()),
                ("arguments", call["params"]["arguments"].clone()),
                ("result", reply["result"].clone()),
                ("error", error.into()),
                ("status", status.into()),
            ];
            part(if is_open { Forced::CallSent } else { Forced::CallEnded }, Hop::Client, own)
        };
        return Some(asked.iter().filter(|frame| frame["method"] == "tools/call").map(call).collect());
    }
    let target = Value::from_iter([("method", request["method"].clone()), ("url", request["url"].clone())]);
    http::in_fields(&Line::of_object(&target, vocabulary), vocabulary).filter(|exchange| !exchange.incidental)?;
    let structured = |body: Value| if body.is_string() { Value::Null } else { body };
    let own = vec![
        ("method", request["method"].clone()),
        ("url", request["url"].clone()),
        ("arguments", structured(sent)),
        ("status", status.into()),
        ("result", structured(unpacked(&answer))),
    ];
    Some(vec![part(Forced::RequestEnded, Hop::Server, own)])
}

/// The JSON-RPC messages in a body, which is JSON or a stream of events.
fn frames(body: &Value) -> Vec<Value> {
    match unpacked(body) {
        Value::String(stream) => stream
            .lines()
            .filter_map(|line| line.strip_prefix("data:"))
            .flat_map(|data| listed(unpacked(&data.into())))
            .collect(),
        json => listed(json),
    }
}

fn listed(value: Value) -> Vec<Value> {
    if let Value::Array(batch) = value { batch } else { vec![value] }
}
