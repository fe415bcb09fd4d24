//! The content of an answer goes in; the records that it holds, and whether those are all, come out.

use std::collections::BTreeMap;

use serde_json::{Number, Value};

use super::payload::WRAPPERS;
use crate::base::text::{plain, words};
use crate::model::event::{Body, Facts, NUMERAL, Standing, State};
use crate::model::listing::{self, Doubt, Extent};
use crate::parse::facts::{receipt, record};
use crate::parse::syntax::http;
use crate::parse::syntax::value::{self, CUT, scalar};
use crate::parse::vocabulary::{NamePart, Role, Sense, Senses, Vocabulary};

/// A word further into a plain text is part of the content.
pub const OPENING_WORDS: usize = 6;
/// Enough to tell one record from several.
const MAX_ITEMS: usize = 1000;

/// The senses of an object's own status.
pub fn status_senses(content: &Value, vocabulary: &Vocabulary) -> Senses {
    let words: Vec<String> = members(content, Role::Status, vocabulary).filter_map(scalar).collect();
    vocabulary.senses(&words.join(" "))
}

/// The state that a record gives, itself or within its one wrapper. A country's `state` or a voucher's `code` is none.
pub fn state(record: &Value, vocabulary: &Vocabulary) -> Option<State> {
    let fields = record.as_object()?;
    let is_a_status = |name: &str| ["status", "state", "outcome"].iter().any(|end| plain(name).ends_with(end));
    // Any word may stand in a `resultCode`, so only a failure is taken for the record's state.
    let own = fields.iter().filter(|(name, value)| {
        let has_failed = |word: &str| vocabulary.is_a_failed_state(word);
        is_a_status(name)
            || (vocabulary.is(&plain(name), NamePart::StatusStem) && value.as_str().is_some_and(has_failed))
    });
    // An `assignee_status` is that of something else, and so is a `mergeable_state` beside a `state`. A `payment_status`
    // still counts.
    let is_of_a_part = |name: &str| {
        let said = words(name);
        said.len() > 1
            && !said.iter().any(|word| vocabulary.is_record(word))
            && (vocabulary.has(name, NamePart::Party) || ["status", "state"].iter().any(|it| fields.contains_key(*it)))
    };
    let states = own.filter_map(|(name, value)| {
        let state = vocabulary.state(&scalar(value.get("name").unwrap_or(value)).filter(|it| is_a_state(name, it))?);
        (state.standing != Standing::NotKnown || !is_of_a_part(name)).then_some(state)
    });
    let is_wrapped = |inner: &&Value| inner.get("id").is_some() || (fields.len() == 1 && inner.is_object());
    let mut wrapped = fields.values().filter(is_wrapped).filter(|_| !fields.contains_key("id"));
    // With no id beside it, `{"deleted": true}` is how a tool that deletes succeeds.
    let has_id = fields.keys().any(|name| words(name).last().is_some_and(|last| last == "id"));
    let marked =
        fields.iter().filter(|_| has_id).filter_map(|(name, value)| state_marked_by(name, &scalar(value)?, vocabulary));
    let inner = wrapped.next().filter(|_| wrapped.next().is_none()).and_then(|inner| state(inner, vocabulary));
    // Among its properties, a `state` may be part of an address, so only a failure counts.
    let listed = ["properties", "attributes"].into_iter().filter_map(|name| state(fields.get(name)?, vocabulary));
    let failed = listed.filter(|state| vocabulary.is_a_failed_state(&state.word));
    states.chain(inner).chain(marked).chain(failed).max_by_key(|state| state.standing)
}

/// An HTTP status is none, nor are the two letters of a country's `state` or a voucher's `code`.
pub fn is_a_state(name: &str, text: &str) -> bool {
    let name = plain(name);
    let has_digits = text.contains(|letter: char| letter.is_ascii_digit());
    let is_word = match () {
        () if name.ends_with("status") || name.ends_with("outcome") => http::statuses(text).is_empty(),
        () if name.ends_with("state") => text.len() > 2 || text == "ok",
        () => !has_digits,
    };
    is_word && text.starts_with(char::is_alphabetic)
}

/// `canceled_at` with a time in it, or `is_voided` with a yes.
pub fn state_marked_by(name: &str, value: &str, vocabulary: &Vocabulary) -> Option<State> {
    let mut words = words(name);
    let is_dated = words.pop_if(|last| last == "at").is_some() && value != "0";
    words.retain(|word| word != "is");
    let state = Some(words).filter(|_| is_dated || value == "true").map(|words| vocabulary.state(&words.join(" ")))?;
    state.is_no_effect().then_some(state)
}

pub fn members<'a>(object: &'a Value, role: Role, vocabulary: &'a Vocabulary) -> impl Iterator<Item = &'a Value> {
    let members = object.as_object().into_iter().flatten();
    members.filter(move |(name, _)| vocabulary.role(name) == Some(role)).map(|(_, value)| value)
}

/// The records of a list, or of an object that is only a list's wrapper.
pub fn list<'a>(content: &'a Value, vocabulary: &Vocabulary) -> Option<&'a Vec<Value>> {
    content.as_array().or_else(|| Some(wrapped_list(content, vocabulary)?.1))
}

/// The longest list of an object that has no id of its own, with its path.
fn wrapped_list<'a>(content: &'a Value, vocabulary: &Vocabulary) -> Option<(String, &'a Vec<Value>)> {
    let members = content.as_object()?;
    let is_an_id = |(name, value): (&String, &Value)| match vocabulary.role(name) {
        None => value.is_string() && (name.to_ascii_lowercase().ends_with("id") || name.ends_with("Number")),
        role => role == Some(Role::Id),
    };
    let lists = members.iter().filter_map(|(name, value)| Some((name.as_str(), value.as_array()?)));
    let longest = lists.filter(|(name, _)| !["errors", "warnings"].contains(name)).max_by_key(|(_, list)| list.len());
    let has_id = |object: &Value| object.as_object().is_some_and(|members| members.iter().any(is_an_id));
    // `{"invoice": {"id": 7, "object": "invoice"}, "credits": []}`, `{"result": {"id": 7}, "messages": []}`
    let is_the_record = |(name, member): (&String, &Value)| {
        has_id(member) && (member.get("object").is_some() || WRAPPERS.contains(&name.as_str()))
    };
    match longest {
        _ if has_id(content) => None,
        Some((_, list)) if list.is_empty() && members.iter().any(is_the_record) => None,
        Some((name, list)) => Some((name.to_owned(), list)),
        // A search's empty `hits.hits`, or a GraphQL query's `data.orders.edges`.
        None if members.values().any(has_id) => None,
        None => members.iter().find_map(|(name, inner)| {
            let (path, list) = wrapped_list(inner, vocabulary).filter(|(_, list)| list.is_empty())?;
            (!path.to_ascii_lowercase().ends_with("errors")).then(|| (format!("{name}.{path}"), list))
        }),
    }
}

/// `subject` is the words for what was done.
pub fn read(content: &Value, subject: &str, vocabulary: &Vocabulary) -> Body {
    // OData 2 wraps every answer.
    let is_wrapped = content.as_object().is_some_and(|members| members.len() == 1) && content["d"].is_object();
    let content = if is_wrapped { &content["d"] } else { content };
    let item = |value: &Value| {
        let mut facts = Facts::default();
        record::add_value(&mut facts, value, vocabulary);
        receipt::lift(&mut facts, subject, vocabulary);
        facts.receipts.extend(value.as_str().into_iter().flat_map(|text| receipt::in_prose(text, vocabulary)));
        facts.state = state(value, vocabulary);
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
            counts_none || holds_nothing || says_none || status_senses(content, vocabulary).has(Sense::Empty),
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
        is_blank: content.is_null() || content.as_object().is_some_and(|members| members.is_empty()),
        more_pages: says(Role::NextPage) || list.is_some_and(|list| list.len() > MAX_ITEMS || is_cut),
        partial: says(Role::Partial)
            || status_senses(content, vocabulary).has(Sense::Partial)
            || content["complete"] == false
            || content["timed_out"] == true,
        shape,
        doubts: match wrapped_list(content, vocabulary) {
            Some((name, list)) => listing::doubts(content, &name, Extent { records: list.len(), pages: 1 }),
            None if counts_none => doubts_beside_a_count(content, vocabulary),
            None => vec![],
        },
    }
}

/// `{"found": false}` says that there is nothing, as an empty list does.
fn doubts_beside_a_count(content: &Value, vocabulary: &Vocabulary) -> Vec<Doubt> {
    let mut names = content.as_object().into_iter().flat_map(|members| members.keys());
    let count = names.find(|name| vocabulary.role(name) == Some(Role::Count)).map_or("", String::as_str);
    let mut doubts = listing::doubts(content, count, Extent { records: 0, pages: 1 });
    doubts.retain(|doubt| vocabulary.role(&doubt.field) != Some(Role::OurRef));
    doubts
}

fn add_shape(path: &str, value: &Value, shape: &mut BTreeMap<String, &'static str>) {
    let kind = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        // `19.90` is kept as it is spelled, so its quotes are not known.
        Value::String(text) if text.parse::<Number>().is_ok() && value::bare(text).is_string() => NUMERAL,
        Value::String(_) => "string",
        Value::Array(items) if items.is_empty() => "empty array",
        Value::Array(items) => {
            items.iter().take(MAX_ITEMS).for_each(|item| add_shape(&format!("{path}[]"), item, shape));
            "array"
        }
        Value::Object(members) => {
            let dot = if path.is_empty() { "" } else { "." };
            // Members that are named by ids come and go with the data.
            let named =
                members.iter().filter(|(name, _)| name.matches(|letter: char| letter.is_ascii_digit()).count() < 4);
            named.for_each(|(name, value)| add_shape(&format!("{path}{dot}{name}"), value, shape));
            "object"
        }
    };
    if !path.is_empty() {
        shape.insert(path.to_owned(), kind);
    }
}
