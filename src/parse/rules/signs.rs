//! The fields that come with a failure go in; any sign that something was written all the same comes out.

use std::borrow::Cow;

use serde_json::Value;

use super::cause::text_of;
use super::wording::{Wording, stems};
use crate::base::text::{each_word, is_one_of};
use crate::model::event::{Sign, Standing};
use crate::parse::facts::record::{flatten, is_placeholder};
use crate::parse::facts::tries;
use crate::parse::syntax::line::{Field, Line};
use crate::parse::syntax::names::looks_like_id;
use crate::parse::syntax::token::{is_url, status_code};
use crate::parse::syntax::value::{flag, scalar, unpacked};
use crate::parse::vocabulary::{NamePart, Role, Sense, Vocabulary};

const MAX_DEPTH: usize = 5;

/// `partial=true`, `written=3` or `replayed=true`.
pub fn in_field(name: &str, role: Option<Role>, value: &Value, vocabulary: &Vocabulary) -> Option<Sign> {
    let is_set = *value == true || is_a_count(value);
    match role.filter(|_| is_set) {
        _ if may_count_work(name, value, vocabulary) || names_what_is_done(name, value) => Some(Sign::EarlierStep),
        Some(Role::Replayed) => Some(Sign::Exists),
        Some(Role::Partial) => Some(Sign::EarlierStep),
        None if *value == true && vocabulary.senses(name).has(Sense::Pending) => Some(Sign::Exists),
        _ => {
            let counts_bytes = each_word(name).any(|word| word == "bytes");
            let is_work = role.is_none() && vocabulary.senses(name).any(&Sense::SUCCESSES);
            (is_set && is_work && !counts_bytes).then_some(Sign::EarlierStep)
        }
    }
}

/// `rows_kept`, or a tally such as `{"out": 263, "left": 137}`. It is not known to count only what was asked for, allowed or
/// turned down.
fn may_count_work(name: &str, value: &Value, vocabulary: &Vocabulary) -> bool {
    const HARMLESS: [NamePart; 5] =
        [NamePart::Pieces, NamePart::Bound, NamePart::Trouble, NamePart::Malformed, NamePart::Demand];
    let name = name.rsplit('.').next().unwrap_or(name);
    let is_harmless = |word: &str| HARMLESS.iter().any(|&part| vocabulary.is(word, part)) || vocabulary.is_record(word);
    let is_named_harmless = |name: &String| {
        [NamePart::Wait, NamePart::Money].iter().any(|&part| vocabulary.has(name, part))
            || each_word(name).any(|word| is_harmless(&word))
    };
    match value.as_object() {
        Some(tally) => tally.len() > 1 && tally.values().all(is_a_count) && !tally.keys().all(is_named_harmless),
        None => {
            is_a_count(value) && vocabulary.has(name, NamePart::Pieces) && !each_word(name).all(|it| is_harmless(&it))
        }
    }
}

/// `legs_done=debit`
fn names_what_is_done(name: &str, value: &Value) -> bool {
    let is_over = |last: Cow<'_, str>| is_one_of(&last, &["done", "completed", "finished"]);
    value.as_str().is_some_and(|text| text.starts_with(char::is_alphabetic) && !is_placeholder(text))
        && flag(value).is_none()
        && each_word(name).skip(1).last().is_some_and(is_over)
}

/// The ids at the end of the addresses that a refusal's headers or body give for records: `/orders/PW-771204`.
pub fn linked_records(line: &Line, vocabulary: &Vocabulary) -> Vec<String> {
    let is_returned = |field: &&Field| !matches!(field.role, Some(Role::Url | Role::Arguments | Role::Error));
    let mut texts = Vec::new();
    line.fields.iter().filter(is_returned).for_each(|field| flatten(&field.name, &unpacked(&field.value), &mut texts));
    let record = |(name, text): (String, Option<String>)| {
        let (path, id) = text.as_deref()?.rsplit_once('/')?;
        let is_a_link = !each_word(&name).any(|word| is_one_of(&word, &["request", "instance", "path", "url"]));
        (is_a_link && looks_like_id(id) && vocabulary.is_record(path.rsplit('/').next()?)).then(|| id.to_owned())
    };
    texts.into_iter().filter_map(record).collect()
}

/// A refusal's body, headers and history may stand under any names, in a structure or flattened.
pub fn in_other_fields(line: &Line, wording: Wording<'_>) -> Option<Sign> {
    let vocabulary = wording.vocabulary;
    let is_sent = |part: &str| vocabulary.role(part) == Some(Role::Arguments);
    let in_one = |field: &Field| {
        let value = unpacked(&field.value);
        let is_nested = field.name.contains('.') || value.is_object() || value.is_array();
        let is_a_sentence = field.role.is_none() && value.as_str().is_some_and(|text| text.contains(' '));
        ((is_nested || is_a_sentence) && !field.name.split('.').any(is_sent))
            .then(|| anywhere(&field.name, &value, wording, 0))?
    };
    let has_failed_before = line.texts(Role::Status).any(|status| status_code(&status) >= Some(500));
    line.fields.iter().find_map(in_one).or(has_failed_before.then_some(Sign::SeveralTries))
}

/// Any words may stand in a header, so only those that tell of a twin or of earlier tries count.
fn anywhere(name: &str, value: &Value, wording: Wording<'_>, depth: usize) -> Option<Sign> {
    let (vocabulary, name) = (wording.vocabulary, name.rsplit('.').next().unwrap_or(name));
    match unpacked(value) {
        _ if depth > MAX_DEPTH || vocabulary.role(name) == Some(Role::Arguments) => None,
        Value::Array(items) => items.iter().find_map(|item| anywhere(name, item, wording, depth + 1)),
        Value::Object(members) => {
            let state = members.get("status").and_then(scalar).map(|word| vocabulary.state(&word).standing);
            let is_a_record =
                vocabulary.is_record(name) && members.contains_key("id") && state == Some(Standing::Stands);
            let within = || members.iter().find_map(|(name, value)| anywhere(name, value, wording, depth + 1));
            is_a_record.then_some(Sign::Exists).or_else(within)
        }
        value => {
            let text = scalar(&value).filter(|text| !is_url(text))?;
            // A list of allowed headers holds those for the key and for a replay.
            let is_a_header = |word: &str| matches!(vocabulary.role(word), Some(Role::Key | Role::Replayed));
            let said = text.split([' ', ',']).filter(|word| !is_a_header(word));
            let tells_of_a_twin = || wording.senses(&Vec::from_iter(said).join(" ")).has(Sense::Conflict);
            let by_count = tries::counted(name, &value).map(|_| Sign::SeveralTries);
            by_count.or_else(|| tells_of_a_twin().then_some(Sign::Exists))
        }
    }
}

/// The names within an error's body count as well as its words.
pub fn in_body(body: &Value, wording: Wording<'_>) -> Option<Sign> {
    within(&unpacked(body), wording, 0)
}

fn within(value: &Value, wording: Wording<'_>, depth: usize) -> Option<Sign> {
    let vocabulary = wording.vocabulary;
    match value {
        _ if depth > MAX_DEPTH => None,
        Value::Array(items) => items.iter().find_map(|item| within(item, wording, depth + 1)),
        Value::Object(members) => {
            let mut own = members.iter().filter(|(name, _)| vocabulary.role(name) != Some(Role::Arguments));
            own.find_map(|(name, value)| in_member(name, value, wording).or_else(|| within(value, wording, depth + 1)))
        }
        _ => None,
    }
}

fn in_member(name: &str, value: &Value, wording: Wording<'_>) -> Option<Sign> {
    let (vocabulary, role) = (wording.vocabulary, wording.vocabulary.role(name));
    let is_filled = |list: &Vec<Value>| !list.is_empty();
    // `"existing_id": "VAN-310"`
    let names_a_twin = vocabulary.senses(name).has(Sense::Conflict)
        && role.is_none()
        && flag(value) != Some(false)
        && (value.is_object() || scalar(value).is_some_and(|text| !text.is_empty() && text != "0"));
    // Of a reference or a key, a validator says that it is malformed, or else that it has seen it.
    let faults_our_reference = matches!(role, Some(Role::Key | Role::OurRef))
        && value.as_array().is_some_and(is_filled)
        && !vocabulary.has(&text_of(value, vocabulary), NamePart::Malformed);
    // `"imported": 18`
    let is_work = |word: &str| {
        let is_over = is_one_of(word, &["completed", "finished"]);
        !(vocabulary.is(word, NamePart::Trouble) || vocabulary.is(word, NamePart::Bound))
            && (is_over || wording.is_done(word) || stems(word).any(|stem| vocabulary.names_work(&stem)))
    };
    let counts_work = (is_a_count(value) || value.as_array().is_some_and(is_filled))
        && each_word(name).any(|word| is_work(&word))
        && !vocabulary.has(name, NamePart::Malformed);
    ((names_a_twin || faults_our_reference || finds_no_fault(name, value, vocabulary)).then_some(Sign::Exists))
        .or(counts_work.then_some(Sign::EarlierStep))
        .or_else(|| in_field(name, role, value, vocabulary))
}

/// A validator lists its complaints under a field's name. One that finds no fault with the value says what is there.
fn finds_no_fault(name: &str, complaints: &Value, vocabulary: &Vocabulary) -> bool {
    let finds_none = |complaint: &str| {
        let is_a_fault = |part| vocabulary.has(complaint, part);
        complaint.split(' ').count() > 2 && !is_a_fault(NamePart::Malformed) && !is_a_fault(NamePart::Demand)
    };
    let mut complaints = complaints.as_array().into_iter().flatten().filter_map(Value::as_str);
    vocabulary.role(name).is_none() && complaints.any(finds_none)
}

pub fn is_a_count(value: &Value) -> bool {
    value.as_u64().is_some_and(|count| (1..1_000_000).contains(&count))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::vocabulary::tests::embedded;

    fn sign(body: &str) -> Option<Sign> {
        in_body(&body.into(), Wording { vocabulary: embedded(), tool: Some("book_van"), echoes: &[] })
    }

    #[test]
    fn a_body_may_show_by_its_names_alone_that_something_is_there() {
        for (body, expected) in [
            (r#"{"errors": [{"meta": {"existing_id": "VAN-310"}}]}"#, Sign::Exists),
            (r#"{"duplicate_of": 310}"#, Sign::Exists),
            (r#"{"errors": {"external_id": [{"error": "vergeben"}]}}"#, Sign::Exists),
            (r#"{"errors": {"plate": ["holds a booking for that day"]}}"#, Sign::Exists),
            (r#"{"message": "Row 19 is bad", "imported": 18}"#, Sign::EarlierStep),
            (r#"{"message": "Row 38 is bad", "progress": {"rows_total": 90, "rows_kept": 37}}"#, Sign::EarlierStep),
            (r#"{"error": "bad row", "rows_updated": [4, 5]}"#, Sign::EarlierStep),
        ] {
            assert_eq!(sign(body), Some(expected), "{body}");
        }
    }

    #[test]
    fn a_plain_complaint_shows_nothing() {
        for body in [
            r#"{"errors": {"external_id": ["is too long"], "day": ["vergeben"]}}"#,
            r#"{"errors": {"reference": ["is invalid"]}, "duplicate": false}"#,
            r#"{"error": "not enough", "requested_qty": 5, "qty_in_stock": 3, "max_items": 9, "invalid_rows": 2}"#,
            r#"{"day": ["can't be a Sunday"], "hours": ["Ensure this value is less than 9."]}"#,
            r#"{"message": "Row 1 is bad", "imported": 0, "skipped": 40, "failed": 1, "allowed": ["a"], "expected": 3}"#,
        ] {
            assert_eq!(sign(body), None, "{body}");
        }
    }
}
