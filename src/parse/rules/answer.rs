//! What a result says: whether it is really a success, and what it holds.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::model::event::{Body, Facts, Key, Outcome};
use crate::model::listing::{self, Extent};
use crate::parse::facts::record;
use crate::parse::rules::cause::{self, text_of};
use crate::parse::syntax::value::{self, CUT, scalar, unpacked};
use crate::parse::vocabulary::{Role, Sense, Vocabulary};

/// A failure word further into a plain text is part of the content.
const OPENING_WORDS: usize = 6;
/// Enough to tell one record from several.
const MAX_ITEMS: usize = 1000;

/// Reads a result into `facts`. `subject` is the words for what was done.
pub fn read(result: &Value, facts: &mut Facts, subject: &str, vocabulary: &Vocabulary) -> Outcome {
    let mut content = unpacked(result);
    while let Some(inner) = unwrapped(&content) {
        if let Some(outcome) = protocol_outcome(&content, facts, vocabulary) {
            return outcome;
        }
        content = unpacked(&inner);
    }
    if let Some(outcome) = protocol_outcome(&content, facts, vocabulary) {
        return outcome;
    }
    if admits_failure(&content, facts.tool.as_deref(), vocabulary) {
        return failed(&content, facts, vocabulary);
    }
    let body = body(&content, subject, vocabulary);
    let state = state(&content, vocabulary);
    if let [only] = body.items.as_slice() {
        facts.receipts.extend(only.receipts.iter().cloned());
        if facts.key == Key::NotShown && list(&content, vocabulary).is_none() {
            facts.key = only.key.clone();
        }
        facts.our_ref =
            facts.our_ref.take().or_else(|| only.our_ref.clone().filter(|_| list(&content, vocabulary).is_none()));
    }
    facts.body = Some(Box::new(body));
    let replayed = members(&content, Role::Replayed, vocabulary).any(|flag| value::flag(flag) == Some(true));
    match () {
        () if replayed || state.has(Sense::Replayed) => Outcome::Replayed,
        () if state.has(Sense::Pending) && facts.receipts.iter().all(is_task_handle) => Outcome::Pending,
        () => Outcome::Succeeded,
    }
}

fn is_task_handle(receipt: &crate::model::event::Named) -> bool {
    ["job", "operation"].iter().any(|word| receipt.name.to_ascii_lowercase().contains(word))
}

fn failed(content: &Value, facts: &mut Facts, vocabulary: &Vocabulary) -> Outcome {
    let (outcome, status) = cause::failure(&text_of(content, vocabulary), None, facts.tool.as_deref(), vocabulary);
    facts.status = status.or(facts.status);
    outcome
}

/// The payload inside an MCP result, a content block or a one-member wrapper.
fn unwrapped(content: &Value) -> Option<Value> {
    let present = |name: &str| content.get(name).filter(|inner| !inner.is_null());
    let is_block = |block: &Value| {
        block["text"].is_string()
            && (block["type"] == "text" || block.as_object().is_some_and(|members| members.len() == 1))
    };
    if let Some(blocks) = content.as_array().filter(|blocks| !blocks.is_empty()) {
        let texts: Vec<Value> =
            blocks.iter().filter(|block| is_block(block)).map(|block| unpacked(&block["text"])).collect();
        return match (texts.as_slice(), blocks.as_slice()) {
            ([only], _) => Some(only.clone()),
            ([], [only]) => ["raw", "json"].iter().find_map(|name| only.get(name)).cloned(),
            ([], _) => None,
            _ => Some(Value::Array(texts)),
        };
    }
    let is_mcp = content["content"].is_array() || present("isError").or(present("is_error")).is_some();
    let sole = content.as_object().filter(|members| members.len() == 1).and_then(|members| members.iter().next());
    let wrapper = sole.filter(|(name, _)| {
        ["result", "data", "output", "response", "text", "value", "content"].contains(&name.as_str())
    });
    let structured = present("structuredContent").or(present("structured_content"));
    structured.or(present("content").filter(|_| is_mcp)).or(wrapper.map(|(_, inner)| inner)).cloned()
}

fn protocol_outcome(content: &Value, facts: &mut Facts, vocabulary: &Vocabulary) -> Option<Outcome> {
    // A search that ran out of time still returns what it has.
    let is_cut_short = content["timed_out"] == true && list(content, vocabulary).is_some();
    if !is_cut_short && members(content, Role::ErrorFlag, vocabulary).any(|flag| value::flag(flag) == Some(true)) {
        return Some(failed(content, facts, vocabulary));
    }
    let task =
        content["task"].get("taskId").or_else(|| content.get("taskId").filter(|_| content["resultType"] == "task"));
    if let Some(task) = task.and_then(scalar) {
        facts.ids.push(crate::model::event::Named { name: "taskId".to_owned(), value: task });
        return Some(Outcome::Pending);
    }
    match content["resultType"].as_str()? {
        "complete" => None,
        "input_required" => Some(Outcome::NeedsInput),
        _ => Some(Outcome::Unclear),
    }
}

fn admits_failure(content: &Value, tool: Option<&str>, vocabulary: &Vocabulary) -> bool {
    if let Some(text) = content.as_str() {
        let opening = vocabulary.senses(&cause::speech(text, tool)).within(OPENING_WORDS);
        let good = opening.first(&[Sense::Succeeded, Sense::Created, Sense::Empty, Sense::Replayed]);
        // "Order 7 cancelled" is how a tool that cancels succeeds.
        let bad = opening.without(Sense::Cancelled).without(Sense::Conflict).first_failure();
        return bad.is_some_and(|bad| good.is_none_or(|good| bad < good));
    }
    // A record that was read may itself be about a failure.
    let is_record = members(content, Role::Id, vocabulary).next().is_some()
        || content.as_object().is_some_and(|members| members.len() > 5);
    let has_error = |name: &str| content.get(name).is_some_and(|error| !text_of(error, vocabulary).is_empty());
    let status = members(content, Role::Status, vocabulary)
        .filter_map(scalar)
        .find_map(|text| crate::parse::syntax::http::status_code(&text));
    members(content, Role::SuccessFlag, vocabulary).any(|flag| value::flag(flag) == Some(false))
        || (!is_record && (has_error("error") || has_error("errors") || status.is_some_and(|code| code >= 400)))
        || (!is_record
            && state(content, vocabulary).without(Sense::Cancelled).without(Sense::Conflict).first_failure().is_some())
}

fn state(content: &Value, vocabulary: &Vocabulary) -> crate::parse::vocabulary::Senses {
    let words: Vec<String> = members(content, Role::Status, vocabulary).filter_map(scalar).collect();
    vocabulary.senses(&words.join(" "))
}

fn members<'a>(object: &'a Value, role: Role, vocabulary: &'a Vocabulary) -> impl Iterator<Item = &'a Value> {
    let members = object.as_object().into_iter().flatten();
    members.filter(move |(name, _)| vocabulary.role(name) == Some(role)).map(|(_, value)| value)
}

/// The records of a list, or of an object that is only a list's wrapper.
fn list<'a>(content: &'a Value, vocabulary: &Vocabulary) -> Option<&'a Vec<Value>> {
    if members(content, Role::Id, vocabulary).next().is_some() {
        return None;
    }
    let members = content.as_object().into_iter().flatten();
    let lists = members
        .filter(|(name, _)| !["errors", "warnings"].contains(&name.as_str()))
        .filter_map(|(_, value)| value.as_array());
    let has_own_id = content.as_object().into_iter().flatten().any(|(name, value)| {
        vocabulary.role(name).is_none() && name.to_ascii_lowercase().ends_with("id") && value.is_string()
    });
    content.as_array().or_else(|| lists.max_by_key(|list| list.len()).filter(|_| !has_own_id))
}

fn body(content: &Value, subject: &str, vocabulary: &Vocabulary) -> Body {
    let item = |value: &Value| {
        let mut facts = Facts::default();
        record::add_value(&mut facts, value, vocabulary);
        record::lift_receipts(&mut facts, subject, vocabulary);
        facts
            .receipts
            .extend(value.as_str().map(|text| record::receipt_in_prose(text, vocabulary)).unwrap_or_default());
        facts
    };
    let mut fields = Vec::new();
    content
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| !value.is_array())
        .for_each(|(name, value)| record::flatten(name, value, &mut fields));
    let says = |role: Role| {
        let is_set = |value: &String| !matches!(value.as_str(), "false" | "0");
        fields
            .iter()
            .any(|(name, value)| record::role_of(name, vocabulary) == Some(role) && value.as_ref().is_some_and(is_set))
    };
    let counts_none = members(content, Role::Count, vocabulary).any(|count| count == 0 || count == false);
    let holds_nothing =
        content.is_null() || content.as_object().is_some_and(|members| members.values().all(Value::is_null));
    let says_none =
        content.as_str().is_some_and(|text| vocabulary.senses(text).within(OPENING_WORDS).has(Sense::Empty));
    let is_cut = content.get(CUT).is_some() || content.as_str().is_some_and(|text| text.ends_with(CUT));
    let list = list(content, vocabulary);
    let empty = !is_cut
        && list.map_or(
            counts_none || holds_nothing || says_none || state(content, vocabulary).has(Sense::Empty),
            Vec::is_empty,
        );
    let mut shape = BTreeMap::new();
    if content.is_object() && !is_cut {
        add_shape("", content, &mut shape);
    }
    Body {
        items: list.map_or_else(
            || if empty { vec![] } else { vec![item(content)] },
            |list| list.iter().take(MAX_ITEMS).map(item).collect(),
        ),
        empty,
        more_pages: says(Role::NextPage) || list.is_some_and(|list| list.len() > MAX_ITEMS || is_cut),
        partial: says(Role::Partial)
            || state(content, vocabulary).has(Sense::Partial)
            || content["complete"] == false
            || content["timed_out"] == true,
        shape,
        unknown_field: list.and_then(|list| unknown_field(content, list)),
    }
}

fn unknown_field(content: &Value, list: &Vec<Value>) -> Option<String> {
    let is_list = |value: &&Value| value.as_array().is_some_and(|items| std::ptr::eq(items, list));
    let holder = content.as_object()?.values().find(is_list)?;
    let doubts = listing::doubts(content, holder, Extent { records: list.len(), pages: 1 });
    doubts.into_iter().next().map(|doubt| doubt.field)
}

fn add_shape(path: &str, value: &Value, shape: &mut BTreeMap<String, &'static str>) {
    let kind = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(items) if items.is_empty() => "empty array",
        Value::Array(items) => {
            items.iter().take(MAX_ITEMS).for_each(|item| add_shape(&format!("{path}[]"), item, shape));
            "array"
        }
        Value::Object(members) => {
            let dot = if path.is_empty() { "" } else { "." };
            members.iter().for_each(|(name, value)| add_shape(&format!("{path}{dot}{name}"), value, shape));
            "object"
        }
    };
    if !path.is_empty() {
        shape.insert(path.to_owned(), kind);
    }
}
