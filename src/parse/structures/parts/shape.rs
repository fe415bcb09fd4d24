//! The structure that frameworks share: a call with a name, an id and arguments, and later a result with that id.
//! An object that no rule names goes in. Its fields come out, found by what their names mean.

use serde_json::Value;

use super::part::{Fields, fields, is_blank};
use crate::base::text::{each_word, plain, singular, words};
use crate::parse::layouts::layout::Forced;
use crate::parse::layouts::path::Node;
use crate::parse::syntax::value::{flag, scalar, scalar_text, unpacked};
use crate::parse::vocabulary::{Role, Sense, Vocabulary};

/// With a word of `ASKS` or `ANSWERS`, these make a label that says "tool call".
const TOOLS: [&str; 3] = ["tool", "function", "mcp"];
const ASKS: [&str; 7] = ["call", "use", "request", "invocation", "invoke", "start", "started"];
const ANSWERS: [&str; 10] =
    ["result", "response", "return", "output", "execution", "error", "message", "end", "completed", "failed"];
/// Other things that have a name, an id, an input and an output.
const NOT_TOOLS: [&str; 10] =
    ["model", "llm", "chat", "generation", "chain", "agent", "workflow", "retriever", "embedding", "node"];
/// In a log line these may be anything.
const RESULTS: [&str; 5] = ["outputs", "responsedata", "resultdata", "outputdata", "rawoutput"];
/// Members that hold the call, in an object that holds its id or its result.
const HOLDS_THE_CALL: [&str; 7] = ["function", "call", "toolcall", "invocation", "origin", "action", "tool"];

pub struct GenericCall {
    pub event: Forced,
    pub fields: Fields,
    /// Its own words say that it is about a tool. If not, only a start and an end with one id can show that.
    pub is_labelled: bool,
    /// It may instead be the message around the real parts.
    pub may_hold_parts: bool,
}

pub fn read(node: &Node<'_>, vocabulary: &Vocabulary) -> Option<GenericCall> {
    let own = Members { object: node.value, vocabulary };
    let label = label(node);
    let (asks, answers) = (says(&label, &ASKS), says(&label, &ANSWERS) || is_from_a_tool(node.value));
    // A result may hold the call that it answers, under any name.
    let holds_the_call = |name: &str, held: &Members<'_, '_>| match HOLDS_THE_CALL.contains(&plain(name).as_str()) {
        true => held.name().is_some() && !held.with_role(Role::Arguments).is_some_and(is_schema),
        false => answers && own.role(name) != Some(Role::Result) && held.is_a_call(),
    };
    let mut held = own.iter().map(|(name, object)| (name, Members { object, vocabulary }));
    let call = held.find(|(name, held)| !own.is_a_call() && holds_the_call(name, held)).map_or(own, |(_, held)| held);
    let call_id = own.call_id().or(call.call_id());
    let is_labelled = asks || answers || call_id.is_some() || own.get("observation").is_some();
    let within = || own.iter().find_map(|(_, object)| Members { object, vocabulary }.call_id()).filter(|_| answers);
    let plain_id =
        || call.with_role(Role::Id).or(own.with_role(Role::Id)).or(own.get("ref")).or(own.with_role(Role::CallId));
    // A result with no id of its own may give its call's as its parent's.
    let parent = || own.get("parent_id").filter(|_| own.name().is_some() && !own.is_a_call());
    let id = call_id.or_else(within).or_else(plain_id).or_else(parent).filter(|id| scalar(id).is_some());
    let (name, arguments) = (call.name(), call.with_role(Role::Arguments).or(own.with_role(Role::Arguments)));
    let is_foreign = label.iter().any(|word| NOT_TOOLS.contains(&word.as_str())) || own.with_role(Role::Url).is_some();
    if (!is_labelled && (id.is_none() || is_foreign)) || arguments.is_some_and(is_schema) {
        return None;
    }
    let in_blocks = || ["blocks", "parts", "text", "value", "data"].iter().find_map(|name| own.get(name));
    let result = own.with_role(Role::Result).or_else(|| in_blocks().filter(|_| answers && !own.is_a_call()));
    let trouble = trouble(node.value, |_| false, vocabulary);
    let begins = name.is_some() && (arguments.is_some() || (asks && !answers && id.is_some() && result.is_none()));
    let has_failed = trouble.iter().any(|(name, _)| name != "status");
    let ends = has_failed || result.is_some_and(|result| !begins || !is_blank(result));
    let event = match (begins, ends) {
        (_, true) if id.is_some() || name.is_some() || is_from_a_tool(node.value) => Forced::CallEnded,
        (true, false) => Forced::CallSent,
        _ => return None,
    };
    let named = [("call_id", id), ("tool", name), ("arguments", arguments), ("result", result)];
    let mut fields = fields(named.into_iter().filter_map(|(name, value)| Some((name, value?.clone()))));
    fields.extend(trouble);
    fields.extend(identity(node.value, |name| name == "ref", vocabulary));
    let is_anonymous = call_id.is_none() && name.is_none() && !is_from_a_tool(node.value);
    Some(GenericCall {
        event,
        fields,
        is_labelled: is_labelled && !is_anonymous,
        may_hold_parts: !begins && call_id.is_none(),
    })
}

/// How a step that holds one call says that it ended, where results have no ids: `observation` or `error` beside the call.
pub fn beside_the_call(step: &Value, vocabulary: &Vocabulary) -> Option<Fields> {
    let seen = ["observation", "observations"].iter().find_map(|name| step.get(name))?;
    let mut found = trouble(step, |_| false, vocabulary);
    found.extend(fields([("result", seen.clone())]));
    Some(found).filter(|found| !found.is_empty())
}

/// Whether the object says that it is a tool's call or result, and holds some text besides.
pub fn claims_to_be_a_part(node: &Node<'_>) -> bool {
    fn has_text(value: &Value) -> bool {
        let members =
            value.as_object().into_iter().flatten().filter(|(name, _)| !is_type(name)).map(|(_, inner)| inner);
        value.is_string() || members.chain(value.as_array().into_iter().flatten()).any(has_text)
    }
    let is_claim = |label: &str| {
        let label: Vec<String> = each_word(label).map(|word| singular(&word).into_owned()).collect();
        label.len() <= 3 && (says(&label, &ASKS) || says(&label, &ANSWERS)) && !label.contains(&"mcp".to_owned())
    };
    (is_from_a_tool(node.value) || types(node.value).chain([node.key]).any(is_claim)) && has_text(node.value)
}

/// The flags, errors and statuses of an object that speak against success. One that speaks for it is a wrapper's.
pub fn trouble(object: &Value, is_mapped: impl Fn(&str) -> bool, vocabulary: &Vocabulary) -> Fields {
    let is_error = |name: &str| ["err", "exception", "failure"].iter().any(|word| plain(name).contains(word));
    let is_calm = |status: &Value| {
        let senses = vocabulary.senses(status.as_str().unwrap_or_default());
        !status.is_string() || (senses.any(&[Sense::Succeeded, Sense::Finished]) && senses.first_failure().is_none())
    };
    let members = Members { object, vocabulary };
    let found = members.iter().filter(|(name, _)| !is_mapped(name)).filter_map(|(name, value)| {
        let (name, value) = match members.role(name)? {
            Role::Error if is_error(name) && flag(value) != Some(false) && !is_blank(value) => ("error", value.clone()),
            Role::ErrorFlag if flag(value) == Some(true) => ("is_error", true.into()),
            Role::SuccessFlag if flag(value) == Some(false) => ("is_error", true.into()),
            Role::Status if !is_calm(value) && name != "code" => {
                match vocabulary.senses(value.as_str()?).first_failure() {
                    Some(_) => ("is_error", true.into()),
                    None => ("status", value.clone()),
                }
            }
            _ => return None,
        };
        Some((name, value))
    });
    let is_failure = |kind: &str| each_word(kind).any(|word| matches!(&*word, "error" | "failed" | "failure"));
    fields(found.chain(types(object).any(is_failure).then_some(("is_error", true.into()))))
}

/// The reference, the key and the attempt, where they stand beside the arguments.
pub fn identity(object: &Value, is_mapped: impl Fn(&str) -> bool, vocabulary: &Vocabulary) -> Fields {
    let says_which = |name: &str| matches!(vocabulary.role(name), Some(Role::OurRef | Role::Key | Role::Attempt));
    let members = Members { object, vocabulary }.iter();
    let found = members.filter(|(name, value)| says_which(name) && !is_mapped(name) && scalar(value).is_some());
    fields(found.map(|(name, value)| (name, value.clone())))
}

/// The values of the members that say what kind of thing an object is.
pub fn types(object: &Value) -> impl Iterator<Item = &str> {
    object.as_object().into_iter().flatten().filter(|(name, _)| is_type(name)).filter_map(|(_, kind)| kind.as_str())
}

fn is_type(name: &str) -> bool {
    let name = name.trim_matches('_');
    ["type", "kind", "Type", "Kind"].iter().any(|end| name.ends_with(end)) || ["role", "event"].contains(&name)
}

fn is_from_a_tool(object: &Value) -> bool {
    ["tool", "function", "ipython"].iter().any(|role| object["role"] == *role)
}

/// The words of its key and its type. An item with no type of its own has that of the object around it.
fn label(node: &Node<'_>) -> Vec<String> {
    let typed = node
        .holder()
        .filter(|_| types(node.value).next().is_none() && node.parent.is_some_and(|it| it.value.is_array()));
    let labels = types(typed.unwrap_or(node).value).chain([node.key]);
    labels.flat_map(each_word).map(|word| singular(&word).into_owned()).collect()
}

fn says(label: &[String], deeds: &[&str]) -> bool {
    let has = |words: &[&str]| label.iter().any(|word| words.contains(&word.as_str()));
    has(&TOOLS) && has(deeds)
}

fn is_schema(arguments: &Value) -> bool {
    let arguments = unpacked(arguments);
    arguments["properties"].is_object()
        && arguments["type"].as_str().is_some_and(|it| it.eq_ignore_ascii_case("object"))
}

/// An object's members that are not null.
#[derive(Clone, Copy)]
struct Members<'a, 'v> {
    object: &'a Value,
    vocabulary: &'v Vocabulary,
}

impl<'a> Members<'a, '_> {
    fn iter(self) -> impl Iterator<Item = (&'a str, &'a Value)> {
        self.object
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, value)| (name.as_str(), value))
            .filter(|(_, value)| !value.is_null())
    }

    fn get(self, name: &str) -> Option<&'a Value> {
        self.object.get(name).filter(|value| !value.is_null())
    }

    /// `tool_call_error` means what `error` does.
    fn role(self, name: &str) -> Option<Role> {
        let is_prefix = |word: &&std::borrow::Cow<'_, str>| TOOLS.contains(&&***word) || **word == "call";
        let rest = || words(name).iter().skip_while(is_prefix).map(AsRef::as_ref).collect::<Vec<&str>>().join("_");
        self.vocabulary.role_in_a_part(name, || {
            let listed = RESULTS.contains(&plain(name).as_str()).then_some(Role::Result);
            listed.or_else(|| self.vocabulary.role(name)).or_else(|| self.vocabulary.role(&rest()))
        })
    }

    fn with_role(self, role: Role) -> Option<&'a Value> {
        self.iter().find(|(name, _)| self.role(name) == Some(role)).map(|(_, value)| value)
    }

    fn name(self) -> Option<&'a Value> {
        let is_name =
            |name: &&Value| name.as_str().is_some_and(|name| !name.is_empty() && !name.contains(char::is_whitespace));
        let in_function = || self.get("function").or(self.get("fn")).or(self.get("action"));
        self.with_role(Role::Tool)
            .filter(is_name)
            .or(self.get("name").filter(is_name))
            .or_else(|| in_function().filter(is_name))
    }

    fn is_a_call(self) -> bool {
        self.name().is_some() && self.with_role(Role::Arguments).is_some_and(|arguments| !is_schema(arguments))
    }

    /// An id whose name says that it is a tool call's.
    fn call_id(self) -> Option<&'a Value> {
        let is_own = |name: &str| !["parent", "source", "agent"].iter().any(|word| name.starts_with(word));
        let may_be_one = |name: &str| name.trim_end_matches(|it: char| !it.is_alphanumeric()).ends_with(['d', 'D']);
        let ids = || self.iter().filter(|(name, id)| may_be_one(name) && is_own(name) && scalar_text(id).is_some());
        // Beside a call's id, `tool_id` is the tool's.
        let endings = ["callid", "tooluseid", "toolinvocationid", "toolid"];
        endings.iter().find_map(|end| ids().find(|(name, _)| plain(name).ends_with(end))).map(|(_, id)| id)
    }
}
