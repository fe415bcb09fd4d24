//! What one object says about a call: that it began, that it ended, or both. Named fields go in, as a rule maps them.

use serde_json::{Map, Value};

use crate::base::text::each_word;
use crate::base::time::{Span, Stamp};
use crate::model::codes::Hop;
use crate::model::event::Cause;
use crate::parse::layouts::layout::{Forced, Ruling};
use crate::parse::syntax::value::{flag, scalar, unpacked};
use crate::parse::vocabulary::{Role, Vocabulary};

/// Values under the names that a parser file gives them.
pub type Fields = Vec<(String, Value)>;

/// Those of `pairs` that have a value.
pub fn fields<'a>(pairs: impl IntoIterator<Item = (&'a str, Value)>) -> Fields {
    pairs.into_iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| (name.to_owned(), value)).collect()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Call,
    Request,
    /// A span that may have written something, in a protocol that is not read.
    UnknownRequest,
    /// It has an id or a place in a trace, and is no call.
    Other,
}

#[derive(Clone, Debug, Default)]
pub struct Part {
    pub kind: Kind,
    pub id: Option<String>,
    pub span: Option<String>,
    pub parent: Option<String>,
    pub trace: Option<String>,
    pub conversation: Option<String>,
    pub tool: Option<String>,
    /// An object.
    pub arguments: Option<Value>,
    /// The client's own tool, whose flag is its outcome and whose output is data.
    pub is_built_in: bool,
    pub is_read_only: bool,
    pub hop: Option<Hop>,
    /// What holds for its start as for its end: a reference, a key, a URL.
    pub fields: Fields,
    pub started: Option<Stamp>,
    pub end: Option<End>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct End {
    pub time: Option<Stamp>,
    pub result: Option<Value>,
    pub error: Option<Value>,
    /// By the record's own flag or error field.
    pub failed: bool,
    pub cause: Option<Cause>,
    pub is_hidden: bool,
    /// A status, a receipt, a flag that proves success.
    pub fields: Fields,
}

impl End {
    pub fn says_the_same(&self, other: &Self) -> bool {
        (&self.result, &self.error, self.failed, &self.fields)
            == (&other.result, &other.error, other.failed, &other.fields)
    }
}

impl Part {
    /// Of two fields with one meaning, the first counts.
    pub fn of(fields: Fields, ruling: &Ruling, vocabulary: &Vocabulary) -> Self {
        let kind = match ruling.event {
            Some(Forced::CallSent | Forced::CallEnded) => Kind::Call,
            Some(Forced::RequestSent | Forced::RequestEnded) => Kind::Request,
            _ => Kind::Other,
        };
        let mut part = Self { kind, hop: ruling.hop, ..Self::default() };
        let mut end =
            End { cause: ruling.cause, failed: ruling.cause.is_some(), is_hidden: ruling.hidden, ..End::default() };
        fields.into_iter().for_each(|(name, value)| part.add(&mut end, name, value, vocabulary));
        if !matches!(ruling.event, Some(Forced::CallEnded | Forced::RequestEnded)) {
            part.started = part.started.or(end.time);
            return part;
        }
        let took = end.fields.iter().find(|(name, _)| name == "duration_ms").and_then(|(_, took)| took.as_f64());
        let after = |(start, took): (Stamp, f64)| {
            Some(Stamp::utc(start.absolute()? + Span((took.clamp(0.0, 1e12) * 1e3) as i64), start.precision))
        };
        end.time = end.time.or_else(|| part.started.zip(took).and_then(after));
        Self { end: Some(end), ..part }
    }

    fn add(&mut self, end: &mut End, name: String, value: Value, vocabulary: &Vocabulary) {
        let text = |slot: &mut Option<String>| *slot = slot.take().or_else(|| scalar(&value));
        let time = || Stamp::parse(&scalar(&value)?);
        match (name.as_str(), vocabulary.role(&name)) {
            ("span_id", _) => text(&mut self.span),
            ("parent_span_id", _) => text(&mut self.parent),
            ("conversation", _) => text(&mut self.conversation),
            ("request_id", _) => self.fields.push((name, value)),
            ("built_in", _) => self.is_built_in = value == true,
            ("read_only", _) => self.is_read_only = value == true,
            (_, Some(Role::CallId | Role::Id)) => text(&mut self.id),
            (_, Some(Role::Trace)) => text(&mut self.trace),
            (_, Some(Role::Tool)) => text(&mut self.tool),
            (_, Some(Role::StartTime)) => self.started = self.started.or_else(time),
            (_, Some(Role::Time)) => end.time = end.time.or_else(time),
            (_, Some(Role::Arguments)) => self.arguments = self.arguments.take().or_else(|| Some(as_object(&value))),
            (_, Some(Role::Result)) => end.result = end.result.take().or_else(|| Some(content(&value))),
            (_, Some(Role::Error | Role::ErrorFlag)) if flag(&value).is_some() => {
                end.failed |= flag(&value) == Some(true)
            }
            (_, Some(Role::Error)) if !is_blank(&value) => {
                end.error = end.error.take().or_else(|| Some(content(&value)));
                end.failed = true;
            }
            (_, Some(Role::Error | Role::ErrorFlag)) => {}
            (_, Some(Role::SuccessFlag)) if flag(&value) == Some(false) => end.failed = true,
            (_, Some(Role::OurRef | Role::Key | Role::Attempt | Role::Retries | Role::RpcId | Role::Connection))
            | (_, Some(Role::Method | Role::Url)) => self.fields.push((name, value)),
            _ => end.fields.push((name, value)),
        }
    }

    /// Fills in, from another object about the same call, whatever says which call it is.
    pub fn adopt(&mut self, other: &Self) {
        for (mine, theirs) in
            [(&mut self.id, &other.id), (&mut self.tool, &other.tool), (&mut self.trace, &other.trace)]
        {
            *mine = mine.take().or_else(|| theirs.clone());
        }
        let is_named =
            |arguments: &Value| arguments.as_object().is_some_and(|it| it.keys().any(|name| name != UNNAMED));
        if other.arguments.is_some() && !self.arguments.as_ref().is_some_and(is_named) {
            self.arguments.clone_from(&other.arguments);
        }
        self.is_built_in |= other.is_built_in;
        self.is_read_only |= other.is_read_only;
        for field in &other.fields {
            if self.fields.iter().all(|(name, _)| *name != field.0) {
                self.fields.push(field.clone());
            }
        }
    }

    /// A host may put the server's name before the tool's.
    pub fn may_be_tool_of(&self, other: &Self) -> bool {
        let is_qualified = |long: &str, short: &str| {
            long.strip_suffix(short).is_some_and(|it| it.ends_with("__") || it.ends_with(['.', '-', '/']))
        };
        self.tool
            .as_ref()
            .zip(other.tool.as_ref())
            .is_none_or(|(one, other)| one == other || is_qualified(one, other) || is_qualified(other, one))
    }
}

/// The name of an argument that has none.
const UNNAMED: &str = "input";

pub fn is_blank(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.values().all(is_blank),
        _ => scalar(value).is_none(),
    }
}

/// Arguments by name, so that free text or a list by position still tells two calls apart.
fn as_object(arguments: &Value) -> Value {
    match unpacked(arguments) {
        // Tracers record a Python call as `{"args": [], "kwargs": {...}}`.
        Value::Object(members) if members.get("kwargs").is_some_and(Value::is_object) => {
            let by_position = members.get("args").and_then(Value::as_array).into_iter().flatten();
            as_object(&by_position.chain([&members["kwargs"]]).cloned().collect())
        }
        // They also record all arguments as one text.
        Value::Object(members)
            if members.len() == 1 && members.get(UNNAMED).map(unpacked).is_some_and(|it| it.is_object()) =>
        {
            unpacked(&members[UNNAMED])
        }
        object @ Value::Object(_) => object,
        Value::Array(items) => {
            let named = |(number, item): (usize, Value)| match item {
                Value::Object(mut members) if is_a_parameter(&members) => {
                    let name = scalar(&members["name"]).unwrap_or_default();
                    Map::from_iter([(name, members["value"].take())])
                }
                Value::Object(members) => members,
                item => Map::from_iter([(format!("{UNNAMED}{number}"), item)]),
            };
            Value::Object((1..).zip(items).flat_map(named).collect())
        }
        text => Value::from_iter([(UNNAMED, text)]),
    }
}

/// `{"name": "bay", "type": "integer", "value": "4"}`
fn is_a_parameter(members: &Map<String, Value>) -> bool {
    ["name", "value"].iter().all(|name| members.contains_key(*name))
        && members.keys().all(|name| ["name", "type", "value"].contains(&name.as_str()))
}

/// What a result holds, without the content blocks around it. Those have ids of their own, which are no receipts.
fn content(value: &Value) -> Value {
    let inside = |block: &Value| {
        let members = block.as_object()?;
        let is_text = |(name, kind): (&String, &Value)| {
            (name.ends_with("type") || name.starts_with("__"))
                && kind.as_str().is_some_and(|kind| each_word(kind).any(|word| word == "text"))
        };
        match members.iter().any(is_text) && !members.contains_key("status") {
            true => block.get("text").or(block.get("content").filter(|_| !members.contains_key("id"))).map(unpacked),
            false => block.get("text").or(block.get("json")).filter(|_| members.len() == 1).map(unpacked),
        }
    };
    let value = unpacked(value);
    // A Python object's class, and a list of parts with nothing beside it, only wrap the content.
    let says_nothing = |(name, member): &(&String, &Value)| {
        name.starts_with("__") || is_blank(member) || **member == false && *name == "final"
    };
    if let [(name, inner)] =
        value.as_object().into_iter().flatten().filter(|it| !says_nothing(it)).collect::<Vec<_>>()[..]
        && (name == "parts" || (name == "data" && value.get("__dataclass__").is_some()))
    {
        return content(inner);
    }
    let blocks = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
    match blocks.iter().map(inside).collect::<Option<Vec<Value>>>() {
        Some(mut texts) if texts.len() == 1 => texts.remove(0),
        Some(texts) if !texts.is_empty() && texts.iter().all(Value::is_string) => {
            texts.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("\n").into()
        }
        Some(texts) => texts.into(),
        None => value,
    }
}
