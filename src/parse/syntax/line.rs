//! A record goes in; its time, level and prose, and its fields with their roles, come out.

use serde_json::Value;

use super::names::{is_a_models_call_id, is_a_typed_sid, looks_like_id};
use super::prefix::{self, LineHead};
use super::severity::Severity;
use super::tags;
use super::template;
use super::token;
use super::tool_names::{self, Known};
use crate::base::text::{each_word, is_one_of};
use crate::base::time::{Span, Stamp};
use crate::parse::syntax::prose;
use crate::parse::syntax::scan::scan;
use crate::parse::syntax::value::{self, scalar, scalar_text};
use crate::parse::vocabulary::{Role, Sense, Vocabulary};

/// How deep messages and contexts may nest.
const MAX_NESTING: usize = 6;
const USUAL_FIELDS: usize = 8;
/// Loggers put a line's own fields under one of these.
const WRAPPERS: [&str; 6] = ["attributes", "attrs", "extra", "fields", "mdc", "properties"];

#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub role: Option<Role>,
    pub value: Value,
}

#[derive(Clone, Debug, Default)]
pub struct Line {
    pub stamp: Option<Stamp>,
    pub started: Option<Stamp>,
    pub level: Severity,
    pub logger: String,
    pub prose: String,
    pub fields: Vec<Field>,
    /// Every structure as written, in which to look for frames and definitions.
    pub structures: Vec<Value>,
    /// The words that stand right before a structure, as a function stands before its arguments.
    pub applied: Vec<String>,
    pub tags: Vec<String>,
    /// It ends in a colon, so what it announces is on other lines.
    pub is_heading: bool,
    pub is_json: bool,
    /// It has no time of its own within, and no words around it.
    pub is_only_a_structure: bool,
    /// Arguments of the call that hold words of the vocabulary. Where the line repeats one, those words are data.
    pub echoes: Vec<String>,
}

impl Line {
    pub fn read(text: &str, vocabulary: &Vocabulary) -> Self {
        let mut line = Self { fields: Vec::with_capacity(USUAL_FIELDS), ..Self::default() };
        line.add_entry(text, vocabulary);
        line
    }

    pub fn of_object(object: &Value, vocabulary: &Vocabulary) -> Self {
        let mut line = Self { is_json: true, ..Self::default() };
        line.add_members("", object, vocabulary, 0);
        line
    }

    /// Takes in a whole log entry, prefix and all.
    pub fn add_entry(&mut self, text: &str, vocabulary: &Vocabulary) {
        let text = prose::without_frames(text.trim());
        let (object, length) = if text.starts_with('{') { value::read(&text) } else { (Value::Null, 0) };
        if object.is_object() && text[length..].trim_matches([' ', ',']).is_empty() {
            self.is_json = true;
            self.add_members("", &object, vocabulary, 0);
            self.structures.push(object);
            self.is_only_a_structure = self.stamp.is_none() && self.level == Severity::Unstated;
        } else {
            self.is_heading = text.ends_with(':');
            let inline = prose::with_fields_inline(&text);
            self.tags
                .extend(tags::in_prefix(if prose::has_bracketed_fields(&text) { &inline } else { &text }, vocabulary));
            let mut prefix =
                LineHead { stamp: self.stamp, level: self.level, logger: std::mem::take(&mut self.logger) };
            let message = prefix::strip(&inline, &mut prefix, vocabulary);
            LineHead { stamp: self.stamp, level: self.level, logger: self.logger } = prefix;
            let (message, extra) = prefix::without_monolog_tail(&text, &message);
            self.is_only_a_structure = value::opens_structure(message.trim_start_matches([' ', ':', 'b', '\'']));
            self.add_message(message, vocabulary, 0);
            let own = self.fields.len();
            self.add_members("", &extra, vocabulary, 1);
            // Monolog's processors add these to every line.
            self.fields[own..].iter_mut().for_each(|field| field.role = field.role.or(Some(Role::Ambient)));
        }
    }

    fn add_message(&mut self, text: &str, vocabulary: &Vocabulary, depth: usize) {
        let scanned = scan(text, vocabulary);
        let (prose, labelled) = prose::lift_labelled(&scanned.prose, vocabulary);
        self.prose.push_str(if self.prose.is_empty() { "" } else { " " });
        self.prose.push_str(&prose);
        for (name, value) in scanned.fields.into_iter().chain(labelled) {
            let quotes_a_frame =
                value.as_str().is_some_and(|text| text.starts_with('{') && text.contains("\"jsonrpc\""));
            if value.is_object() || quotes_a_frame {
                self.structures.push(value::unpacked(&value));
            }
            self.add_field(&name, value, vocabulary, depth + 1);
        }
        self.applied.extend(scanned.applied);
        for structure in scanned.structures {
            if describes_the_line(&structure, &prose, vocabulary) {
                self.add_members("", &structure, vocabulary, depth + 1);
            } else {
                self.push("payload", Some(Role::Payload), structure.clone());
            }
            self.structures.push(structure);
        }
    }

    fn add_members(&mut self, path: &str, object: &Value, vocabulary: &Vocabulary, depth: usize) {
        let is_call = names_a_call(object, vocabulary);
        // Loggers number their levels in many ways. GELF is known by its message, and uses syslog's numbers.
        if let Some(number) = object["level"].as_u64().filter(|_| object["short_message"].is_string()) {
            self.level = Severity::of_syslog(number);
        }
        for (name, value) in object.as_object().into_iter().flatten().filter(|(name, _)| *name != value::CUT) {
            if is_call && name == "name" {
                self.push(name, Some(Role::Tool), value.clone());
            } else if name == "{OriginalFormat}" || (name == "function_name" && object["function_arn"].is_string()) {
                // .NET's template of the message, and the name of the Lambda function that logged.
            } else if let Some(scopes) = value.as_array().filter(|_| name == "Scopes" && depth == 0) {
                // Each of .NET's scopes repeats its fields as a message.
                let fields =
                    scopes.iter().filter_map(Value::as_object).flatten().filter(|(name, _)| *name != "Message");
                let fields = Value::from_iter(fields.map(|(name, value)| (name.clone(), value.clone())));
                self.add_members("", &fields, vocabulary, 1);
            } else if let Some(text) = value.as_str().filter(|text| depth == 0 && is_a_template(name, text, vocabulary))
            {
                self.add_field(name, template::filled_in(text, object).into(), vocabulary, depth);
            } else if path.is_empty() {
                self.add_field(name, value.clone(), vocabulary, depth);
            } else {
                self.add_field(&format!("{path}.{name}"), value.clone(), vocabulary, depth);
            }
        }
    }

    pub fn add_field(&mut self, name: &str, value: Value, vocabulary: &Vocabulary, depth: usize) {
        let role = role_of_path(name, vocabulary);
        // Go and Ruby give each header a list of values.
        let value = match value {
            Value::Array(mut values) if values.len() == 1 && name.contains('-') => values.remove(0),
            value => value,
        };
        // Some names are used for two things, and the value tells which.
        let role = match (role, scalar_text(&value)) {
            (None | Some(Role::Id), Some(text)) if is_a_models_call_id(&text) => Some(Role::CallId),
            (Some(Role::Context), Some(text))
                if text.len() >= 8 && text.chars().all(|letter| letter.is_ascii_hexdigit()) =>
            {
                Some(Role::CallId)
            }
            (Some(Role::Payload), Some(text)) if name.starts_with("req") && looks_like_id(&text) => Some(Role::CallId),
            (Some(Role::Time), Some(text)) if name == "created" && Stamp::parse(&text).is_none() => None,
            (Some(Role::Connection), Some(text)) if name == "sid" && is_a_typed_sid(&text) => None,
            // After the words that start a call, a note is one of its arguments.
            (Some(Role::Message), _) if name == "note" && vocabulary.senses(&self.prose).has(Sense::Started) => None,
            // Serilog's `@x` is an exception, and `x=12.0` a place.
            (Some(Role::Error), Some(text)) if name.len() == 1 && text.parse::<f64>().is_ok() => None,
            // logrus gives the Go function that logged, with its package.
            (Some(Role::MaybeTool), Some(text)) if name == "func" && text.contains('.') => Some(Role::Logger),
            (Some(Role::Logger), Some(text)) if token::is_url(&text) => Some(Role::Url),
            (Some(Role::Context), Some(text)) if text.len() == 3 && token::is_common_status(&text) => {
                Some(Role::Status)
            }
            (Some(Role::Result), Some(text))
                if name.to_ascii_lowercase().starts_with("res")
                    && text.len() == 3
                    && token::is_common_status(&text) =>
            {
                Some(Role::Status)
            }
            _ => role,
        };
        let value = match role {
            Some(Role::Arguments | Role::Result | Role::Payload | Role::Context | Role::Count) if value.is_string() => {
                value::unpacked(&value)
            }
            _ => value,
        };
        if depth < MAX_NESTING && value.is_object() && holds_fields(role, &value, vocabulary) {
            return self.add_members(if is_wrapper(name) { "" } else { name }, &value, vocabulary, depth + 1);
        }
        match (role, scalar_text(&value)) {
            // Heroku's `at=error`.
            (Some(Role::Time), Some(text)) if Severity::named(&text).is_some() => {
                self.level = Severity::named(&text).unwrap_or_default()
            }
            (Some(Role::Time), Some(text)) => self.stamp = self.stamp.or_else(|| Stamp::parse(&text)),
            (Some(Role::StartTime), Some(text)) => self.started = Stamp::parse(&text),
            (Some(Role::Level), Some(text)) => self.level = Severity::named(&text).unwrap_or(self.level),
            (Some(Role::Logger), Some(text)) => self.logger = format!("{} {text}", self.logger),
            (Some(Role::Message | Role::Context), Some(text)) if depth < MAX_NESTING && value.is_string() => {
                self.add_message(&prose::without_frames(&text), vocabulary, depth);
            }
            _ => self.push(name, role, value),
        }
    }

    /// Whatever their names, a first field that holds a time is the line's, and so is an early one that holds a level.
    pub fn name_leading_fields(&mut self) {
        let first = |line: &Self| line.fields.first().filter(|it| it.role.is_none()).and_then(|it| scalar(&it.value));
        // A record's own date may stand first too, but a record has no message.
        let is_an_entry = !self.prose.trim().is_empty()
            || self.fields.iter().any(|it| it.role == Some(Role::Url) || it.role == Some(Role::Tool));
        // The entry's own id may stand before it.
        let has_id = self.fields.first().is_some_and(|it| each_word(&it.name).last().is_some_and(|last| last == "id"));
        let at = usize::from(has_id);
        let time = self.fields.get(at).filter(|it| it.role.is_none() && self.stamp.is_none() && is_an_entry);
        let time = time.and_then(|it| Stamp::parse(&scalar(&it.value)?));
        if let Some(stamp) = time.filter(|stamp| stamp.precision <= Span::seconds(1)) {
            self.stamp = Some(stamp);
            self.fields.remove(at);
        }
        let word = first(self).filter(|text| self.stamp.is_some() && text.starts_with(char::is_alphabetic));
        if let Some(level) = word.and_then(|word| Severity::named(&word)).filter(|_| self.level == Severity::Unstated) {
            self.level = level;
            self.fields.remove(0);
        }
    }

    pub fn push(&mut self, name: &str, role: Option<Role>, value: Value) {
        self.fields.push(Field { name: name.to_owned(), role, value });
    }

    /// pino's `name` stands beside a `pid`, and is the logger's. Elsewhere it may be a tool's.
    pub fn has_logger_in_name(&self) -> bool {
        self.fields.iter().any(|field| field.name == "pid")
    }

    pub fn all(&self, role: Role) -> impl Iterator<Item = &Field> {
        self.fields.iter().filter(move |field| field.role == Some(role))
    }

    pub fn value(&self, role: Role) -> Option<&Value> {
        self.all(role).map(|field| &field.value).next()
    }

    pub fn texts(&self, role: Role) -> impl Iterator<Item = String> {
        self.all(role).filter_map(|field| scalar(&field.value))
    }

    pub fn text(&self, role: Role) -> Option<String> {
        self.texts(role).next()
    }

    pub fn flag(&self, role: Role) -> Option<bool> {
        self.all(role).find_map(|field| value::flag(&field.value))
    }
}

fn is_a_template(name: &str, text: &str, vocabulary: &Vocabulary) -> bool {
    text.contains('{') && vocabulary.role(name) == Some(Role::Message)
}

pub fn is_wrapper(name: &str) -> bool {
    is_one_of(name, &WRAPPERS)
}

/// The role of `http.response.status_code`: that of its longest known ending, unless it lies within arguments or an error.
fn role_of_path(name: &str, vocabulary: &Vocabulary) -> Option<Role> {
    let Some((head, _)) = name.split_once('.') else { return vocabulary.role(name) };
    let endings = std::iter::once(name).chain(name.match_indices('.').map(|(at, _)| &name[at + 1..]));
    if let Some(listed) = endings.clone().filter(|ending| ending.contains('.')).find(|ending| vocabulary.lists(ending))
    {
        return vocabulary.role(listed);
    }
    let role = endings.last().and_then(|last| vocabulary.role(last));
    let is_weak = matches!(role, None | Some(Role::Id | Role::MaybeTool | Role::Message | Role::Time));
    match vocabulary.role(head) {
        Some(Role::Error) if is_weak => Some(Role::Error),
        Some(Role::Ambient | Role::Logger | Role::Connection) if is_weak => Some(Role::Ambient),
        _ if is_weak && name.to_ascii_lowercase().contains("header") => Some(Role::Ambient),
        None if is_weak && role == Some(Role::Id) => None,
        _ => role,
    }
}

/// Whether an object's members are fields of the line, and not one value.
fn holds_fields(role: Option<Role>, object: &Value, vocabulary: &Vocabulary) -> bool {
    let has = |wanted: &[Role]| member_roles(object, vocabulary).any(|role| wanted.contains(&role));
    let is_http = is_an_exchange(object, vocabulary);
    match role {
        Some(Role::Error) => false,
        Some(Role::Arguments) => names_a_call(object, vocabulary) || (has(&[Role::Arguments]) && has(&[Role::Method])),
        // A record has a status and metadata too.
        Some(Role::Result) => {
            // A logger's context, after a message that ends in "response".
            let is_context = object["status"].is_u64() && has(&[Role::CallId]);
            // pino writes an answer's status and headers apart from its body.
            let is_a_head =
                object["statusCode"].is_u64() && !has(&[Role::Id, Role::Result, Role::Message, Role::Error]);
            is_http
                || is_context
                || is_a_head
                || (has(&[Role::Status]) && has(&[Role::Payload, Role::Context]) && !has(&[Role::Id]))
        }
        Some(Role::Payload) => is_http || names_a_call(object, vocabulary) || has(&[Role::Tool, Role::Arguments]),
        _ => true,
    }
}

/// It tells of an HTTP request. A record has an address and a status too, but its status is a word, beside its id.
fn is_an_exchange(object: &Value, vocabulary: &Vocabulary) -> bool {
    let members = || object.as_object().into_iter().flatten().map(|(name, value)| (name, vocabulary.role(name), value));
    let is_of_http = |(_, role, value): (_, _, &Value)| match (role, scalar_text(value)) {
        (Some(Role::Method), Some(method)) => is_one_of(&method, &token::METHODS),
        (Some(Role::Status), Some(status)) => status.starts_with(char::is_numeric),
        _ => false,
    };
    let is_its_id = |(name, role, _): (&String, _, _)| role == Some(Role::Id) || name == "sid";
    let has = |wanted: &[Role]| member_roles(object, vocabulary).any(|role| wanted.contains(&role));
    has(&[Role::Url]) && has(&[Role::Method, Role::Status]) && (members().any(is_of_http) || !members().any(is_its_id))
}

/// `{"name": "refund", "arguments": {...}}`
pub fn names_a_call(object: &Value, vocabulary: &Vocabulary) -> bool {
    let is_part = |(name, value): (&String, &Value)| match vocabulary.role(name) {
        Some(Role::Arguments | Role::Result) => !value.is_number(),
        _ => false,
    };
    let has_own_tool = || member_roles(object, vocabulary).any(|role| matches!(role, Role::Tool | Role::Level));
    object["name"].is_string()
        && !has_own_tool()
        && object.as_object().is_some_and(|members| members.iter().any(is_part))
}

/// Whether a structure after a message holds the logger's extra fields, and not a call's arguments or result.
fn describes_the_line(structure: &Value, prose: &str, vocabulary: &Vocabulary) -> bool {
    let has = |wanted: &[Role]| member_roles(structure, vocabulary).any(|role| wanted.contains(&role));
    // A program that logs JSON through a handler for text.
    let is_the_entry = prose.trim().is_empty() && ["event", "msg"].iter().any(|name| structure[name].is_string());
    if is_the_entry
        || has(&[Role::Tool, Role::Arguments, Role::CallId, Role::Level, Role::Attempt])
        || names_a_call(structure, vocabulary)
    {
        return true;
    }
    let senses = vocabulary.senses(prose);
    let ends = senses.first_failure().is_some() || senses.any(&[Sense::Finished, Sense::Succeeded]);
    let is_stamped = structure.get("timestamp").is_some_and(Value::is_string);
    let is_http = is_an_exchange(structure, vocabulary);
    let names_no_tool = tool_names::in_prose(prose, vocabulary, &Known::default()).is_none();
    is_stamped
        || (is_http && names_no_tool)
        || ((ends || names_no_tool) && has(&[Role::Error, Role::Millis, Role::Seconds, Role::Result]))
        || (senses.first_failure().is_some() && has(&[Role::Status]))
}

pub fn member_roles<'a>(object: &'a Value, vocabulary: &'a Vocabulary) -> impl Iterator<Item = Role> + 'a {
    object.as_object().into_iter().flatten().filter_map(|(name, _)| vocabulary.role(name))
}

#[cfg(test)]
mod tests {
    use crate::model::codes::Effect;
    use crate::testing::example;

    #[test]
    fn fields_read_the_same_within_a_loggers_wrapper() {
        for wrapper in ["attributes", "extra", "fields"] {
            let logs = r#"agent.log
                {"time":"2026-05-04T10:00:00Z","event":"tool_call","IN":{"tool":"book_van","call_id":"c1","arguments":{"day":4}}}
                {"time":"2026-05-04T10:00:01Z","event":"tool_result","IN":{"call_id":"c1","result":{"booking_id":"BK-7710"}}}"#;
            for level in ["", r#""level":"info","#] {
                let logs = logs.replace("IN", wrapper).replace(r#""event""#, &format!(r#"{level}"event""#));
                assert_eq!(example::action(&logs, "").effect, Effect::Executed, "{logs}");
            }
        }
    }

    #[test]
    fn what_monolog_adds_to_every_line_is_no_receipt() {
        let logs = r#"server.log
            [2026-05-04T10:00:00.1+00:00] mcp.INFO: Tool call received {"tool":"book_van","day":4} {"uid":"a3f91c2"}
            [2026-05-04T10:00:01.1+00:00] http_client.INFO: Response: "201 https://vans.example/bookings" {"http_method":"POST"} {"uid":"a3f91c2"}"#;
        assert_eq!(example::action(logs, "").receipts, [""; 0]);
    }
}
