//! A line's fields go in; the ids that they give come out, whatever the line goes on to say.

use serde_json::Value;

use crate::base::text::each_word;
use crate::base::time::Span;
use crate::model::event::{Facts, Key, Named};
use crate::parse::facts::{origin, record};
use crate::parse::syntax::line::{Field, Line};
use crate::parse::syntax::names::{is_a_models_call_id, looks_like_id};
use crate::parse::syntax::quantity;
use crate::parse::syntax::token::trimmed;
use crate::parse::syntax::value::scalar;
use crate::parse::vocabulary::{NamePart, Role, Vocabulary};

/// Ids, the reference, the key, the attempt's number and times.
pub fn identity(line: &Line, vocabulary: &Vocabulary) -> Facts {
    let mut facts = Facts { tags: line.tags.clone(), ..Facts::default() };
    for Field { name, role, value } in &line.fields {
        let first = value.as_array().and_then(|values| values.first()).unwrap_or(value);
        let full_name = name;
        let name = name.rsplit('.').next().filter(|last| last.len() > 2).unwrap_or(name);
        let named = |value: String| Named { name: name.to_owned(), value };
        let count = || scalar(first)?.split(['/', ' ']).next()?.parse::<usize>().ok().filter(|&count| count < 1000);
        match (role, scalar(first)) {
            (Some(Role::Key), text) => record::add_key(&mut facts, name, text),
            (Some(Role::OurRef), Some(text)) => record::add_reference(&mut facts, named(text), vocabulary),
            (Some(Role::CallId), Some(text)) if !is_counter(&text) => facts.ids.push(named(text)),
            (Some(Role::CallId | Role::RpcId), Some(text)) => facts.rpc_id = Some(text),
            (None | Some(Role::Ambient | Role::Id), Some(value)) if names_the_caller(full_name, vocabulary) => {
                facts.parties.push(Named { name: party_kind(full_name, vocabulary), value })
            }
            (None | Some(Role::MaybeTool | Role::Ambient), Some(text)) if is_tag(full_name, &text, vocabulary) => {
                facts.tags.push(text)
            }
            // Beside the arguments, `job=j-701` is no record.
            (None, Some(text))
                if vocabulary.is(name, NamePart::Tag)
                    && looks_like_id(&text)
                    && line.value(Role::Arguments).is_some() =>
            {
                facts.ids.push(named(text))
            }
            (Some(Role::Ambient), Some(text)) => {
                facts.is_live = facts.is_live.or_else(|| origin::says_live(name, &text, vocabulary))
            }
            (Some(Role::Trace), Some(text)) => facts.trace = Some(trace_id(&text)),
            (Some(Role::Connection), Some(text)) => facts.connection = facts.connection.or(Some(text)),
            (Some(Role::Attempt), _) => facts.attempt = count().or(facts.attempt),
            (Some(Role::Retries), _) => facts.attempt = facts.attempt.or(count().map(|retries| retries + 1)),
            (Some(Role::Millis), Some(text)) => {
                facts.duration = facts.duration.or(span(&text, guessed_unit(name, &text)))
            }
            (Some(Role::Seconds), Some(text)) => facts.duration = facts.duration.or(span(&text, 1e6)),
            (Some(Role::RetryAfter), Some(text)) => {
                facts.retry_after = span(&text, if name.to_ascii_lowercase().ends_with("ms") { 1e3 } else { 1e6 });
            }
            _ => {}
        }
    }
    // A model's id for a call needs no label.
    let mut words = line.prose.split_whitespace().map(trimmed).filter(|_| facts.ids.is_empty());
    let spoken = words.find(|word| is_a_models_call_id(word) && looks_like_id(word));
    facts.ids.extend(spoken.map(|id| Named { name: "call_id".to_owned(), value: id.to_owned() }));
    let is_header = |field: &Field| {
        field
            .name
            .split_once('.')
            .is_some_and(|(head, _)| ["headers", "sent_headers", "request_headers", "req_headers"].contains(&head))
    };
    if facts.key == Key::NotShown
        && line.fields.iter().any(is_header)
        && line.value(Role::Status).is_none()
        && line.value(Role::Arguments).is_none()
    {
        facts.key = Key::Absent;
    }
    facts
}

/// `user_id`, `tenant`, `ctx.account.id`
fn names_the_caller(name: &str, vocabulary: &Vocabulary) -> bool {
    let last = each_word(name).filter(|word| !["id", "name", "email", "uuid", "slug", "of"].contains(&&**word)).last();
    last.is_some_and(|word| vocabulary.is(&word, NamePart::Caller))
}

/// `user_id` and `user.id` are one field. A name and an id of one user are two.
fn party_kind(name: &str, vocabulary: &Vocabulary) -> String {
    let words = each_word(name).skip_while(|word| !vocabulary.is(word, NamePart::Caller));
    words.collect::<Vec<_>>().join("_")
}

/// `turn=5`, or a random id under a name that says nothing of what was asked for.
fn is_tag(name: &str, value: &str, vocabulary: &Vocabulary) -> bool {
    let is_random = value.len() >= 12
        && value.chars().all(|letter| letter.is_ascii_hexdigit() || letter == '-')
        && value.contains(char::is_alphabetic);
    let is_subject = || {
        !name.ends_with(".id")
            && (each_word(name).any(|word| vocabulary.is_record(&word)) || vocabulary.has(name, NamePart::Party))
    };
    name == "event.id"
        || (vocabulary.is(name, NamePart::Tag)
            && value.len() < 12
            && value.contains(|letter: char| letter.is_ascii_digit())
            && !value.contains('-'))
        || (is_random && !is_subject() && name.to_ascii_lowercase().ends_with("id"))
}

/// Small numbers are reused, so they hold only within a connection.
pub fn is_counter(id: &str) -> bool {
    id.len() <= 6 && id.parse::<u32>().is_ok()
}

/// The trace within a W3C `traceparent`.
pub fn trace_id(text: &str) -> String {
    text.strip_prefix("00-").and_then(|rest| rest.split('-').next()).unwrap_or(text).to_ascii_lowercase()
}

fn span(text: &str, micros_per_unit: f64) -> Option<Span> {
    let number = text.parse::<f64>().ok().filter(|number| *number >= 0.0);
    number.map(|number| Span((number * micros_per_unit) as i64)).or_else(|| quantity::span(text))
}

/// With no unit in the name, a small fraction is seconds, a huge number is nanoseconds, and the rest is milliseconds.
fn guessed_unit(name: &str, text: &str) -> f64 {
    let names_millis =
        ["ms", "millis", "milliseconds", "responsetime"].iter().any(|end| name.to_ascii_lowercase().ends_with(end));
    match text.parse::<f64>() {
        Ok(number) if !names_millis && text.contains('.') && number < 200.0 => 1e6,
        Ok(number) if !names_millis && number > 1e7 => 1e-3,
        _ => 1e3,
    }
}

/// Adds the arguments: the members of their container, or else the fields that have no other role.
pub fn add_arguments(facts: &mut Facts, line: &Line, payload_is_arguments: bool, vocabulary: &Vocabulary) {
    let is_container = |field: &&Field| match field.role {
        Some(Role::Arguments) => field.value.is_object(),
        Some(Role::Payload) => payload_is_arguments && field.value.is_object(),
        _ => false,
    };
    match line.fields.iter().filter(is_container).min_by_key(|field| field.role != Some(Role::Arguments)) {
        Some(container) => record::add_value(facts, without_wrapper(&container.value), vocabulary),
        None => add_loose_fields(facts, line, vocabulary),
    }
}

fn without_wrapper(arguments: &Value) -> &Value {
    let sole = arguments.as_object().filter(|members| members.len() == 1).and_then(|members| members.iter().next());
    sole.filter(|(name, inner)| inner.is_object() && ["arguments", "args", "kwargs"].contains(&name.as_str()))
        .map_or(arguments, |(_, inner)| inner)
}

pub fn add_loose_fields(facts: &mut Facts, line: &Line, vocabulary: &Vocabulary) {
    let mut fields = Vec::new();
    for field in line.fields.iter().filter(|field| matches!(field.role, None | Some(Role::Receipt))) {
        let within_context = field.name.split_once('.').filter(|(head, _)| vocabulary.role(head).is_some());
        record::flatten(within_context.map_or(&field.name, |(_, rest)| rest), &field.value, &mut fields);
    }
    fields.retain(|(name, value)| {
        let is_a_records = || vocabulary.is_record(name) || vocabulary.role(name) == Some(Role::Receipt);
        !value.as_ref().is_some_and(|value| is_tag(name, value, vocabulary) && !is_a_records())
    });
    fields.retain(|(name, _)| !facts.arguments.iter().any(|held| held.name == *name));
    record::add_fields(facts, fields, vocabulary);
}
