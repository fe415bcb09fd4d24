//! A line that tells of no try goes in. If it may give a record a new state, that comes out, with the ids on the line.
//! Only the lines above it show whether one of them is a record's; see `classify/updates.rs`.

use serde_json::Value;

use super::wording::Wording;
use super::{body, objection};
use crate::base::text::{each_word, is_one_of, singular, words};
use crate::model::event::{Claim, Facts, Named, Outcome, RuleId, Standing, State, What};
use crate::parse::facts::speaker;
use crate::parse::statement::Statement;
use crate::parse::syntax::line::{Field, Line};
use crate::parse::syntax::names::{ids_in, is_name};
use crate::parse::syntax::severity::Severity;
use crate::parse::syntax::value::scalar;
use crate::parse::vocabulary::{NamePart, Role, Sense, Vocabulary};

pub const RULE: RuleId = "new_state";
/// Below `status`, these name its value after a change.
const LATER_PARTS: [&str; 4] = ["new", "to", "after", "name"];

/// `statements` are what the line says otherwise. A state such as "cancelled" passes for a failure there.
pub fn read(text: &str, line: &Line, statements: &[Statement], vocabulary: &Vocabulary) -> Option<Statement> {
    let is_calm = || line.level < Severity::Warning && line.text(Role::Error).is_none();
    let is_only_the_state = |Statement { what, facts, .. }: &Statement| {
        matches!(what, What::SomethingFailed(_)) && facts.tool.is_none() && facts.status.is_none() && is_calm()
    };
    let state = statements.iter().all(is_only_the_state).then(|| of(line, vocabulary))??;
    let ids = match owner_of_the_status(line).or_else(|| subject(line, vocabulary)) {
        Some(id) => vec![id],
        // A mail or a job about a record has a status of its own.
        None if [NamePart::Notice, NamePart::Handle].iter().any(|&it| vocabulary.has(&line.prose, it)) => return None,
        None => ids_in(text).map(str::to_owned).collect(),
    };
    let receipts = ids.into_iter().map(|value| Named { name: String::new(), value }).collect();
    let facts = Facts { state: Some(state), receipts, ..Facts::default() };
    let claim = Claim::exact(What::Recorded(Outcome::Succeeded), RULE);
    (!facts.receipts.is_empty()).then(|| Statement::new(claim, facts, line.stamp, &RULE))
}

/// The worst state that the line gives to what it is about. One that is no effect's speaks for itself; any other
/// counts only where the line tells of a change.
pub fn of(line: &Line, vocabulary: &Vocabulary) -> Option<State> {
    let is_new = |(field, state): &(&Field, State)| {
        let is_said = || each_word(&line.prose).any(|word| word.eq_ignore_ascii_case(&state.word));
        state.is_no_effect()
            || vocabulary.has(&line.prose, NamePart::Change)
            || is_said()
            || is_in_a_diff(field, vocabulary)
    };
    let stated = line.fields.iter().filter_map(|field| Some((field, in_field(field, vocabulary)?))).filter(is_new);
    let stated = stated.map(|(_, state)| state).chain(after_a_change(line, vocabulary));
    let worst = stated.max_by_key(|state| state.standing);
    worst.or_else(|| turned_down(line, vocabulary)).or_else(|| coded_failure(line, vocabulary))
}

/// A callback's body that gives a code, and a message by which it is a failure's.
fn coded_failure(line: &Line, vocabulary: &Vocabulary) -> Option<State> {
    fn holds_one(value: &Value, wording: Wording<'_>) -> bool {
        value.as_object().is_some_and(|members| {
            objection::is_an_error_message(members, wording) || members.values().any(|it| holds_one(it, wording))
        })
    }
    let is_failed = holds_one(line.value(Role::Payload)?, Wording { vocabulary, tool: None, echoes: &line.echoes });
    is_failed.then(|| State { word: "reported as failed".to_owned(), standing: Standing::PerhapsUndone })
}

/// A supplier's own word for a write that it will not carry out, in a sentence or in XML. It may be said of
/// something else about the record, so it only opens the write. Anything can "fail".
fn turned_down(line: &Line, vocabulary: &Vocabulary) -> Option<State> {
    let said = words(Some(&line.prose).filter(|prose| prose.contains(char::is_numeric))?);
    let phrases = said.iter().map(|word| word.to_string()).chain(said.windows(2).map(|pair| pair.join(" ")));
    let is_a_verdict = |phrase: &String| {
        vocabulary.is_a_failed_state(phrase) && !phrase.starts_with("fail") && !phrase.starts_with("err")
    };
    let (at, word) = phrases.enumerate().find(|(_, phrase)| is_a_verdict(phrase))?;
    let is_denied = said[..at % said.len()].iter().any(|word| vocabulary.senses(word).has(Sense::Not));
    (!is_denied && speaker::find(line, vocabulary).is_none())
        .then_some(State { word, standing: Standing::PerhapsUndone })
}

/// `changes.status.new`, `new_state`
pub fn is_in_a_diff(field: &Field, vocabulary: &Vocabulary) -> bool {
    let says_so = |word: &str| vocabulary.is(word, NamePart::Change) || word == "new";
    field.role.is_none() && each_word(&field.name).next().is_some_and(|first| says_so(&singular(&first)))
}

/// The `MessageSid` beside a `MessageStatus`.
fn owner_of_the_status(line: &Line) -> Option<String> {
    let noun_before = |field: &Field, endings: &[&str]| match &words(&field.name)[..] {
        [noun, last] if is_one_of(last, endings) => Some(noun.to_string()),
        _ => None,
    };
    let mut nouns = line.fields.iter().filter_map(|field| noun_before(field, &["status"]));
    let noun = nouns.next().filter(|_| nouns.next().is_none() && line.value(Role::Status).is_none())?;
    scalar(&line.fields.iter().find(|field| noun_before(field, &["id", "sid"]).as_ref() == Some(&noun))?.value)
}

/// The id of the last thing that the words name: in "order email bounced", the `mail_id` and not the `order_id`.
pub fn subject(line: &Line, vocabulary: &Vocabulary) -> Option<String> {
    let id_of = |noun: &str| {
        let is_named = |own: &str| own == noun || [own, noun].iter().all(|it| vocabulary.is(it, NamePart::Notice));
        let is_its_id = |it: &&Field| matches!(&words(&it.name)[..], [own, id] if id == "id" && is_named(own));
        line.fields.iter().filter(|it| it.role.is_none()).find(is_its_id).and_then(|it| scalar(&it.value))
    };
    // "by the user" and "for a customer" name no subject.
    let said = each_word(&line.prose).take_while(|word| !matches!(&**word, "by" | "for"));
    said.filter_map(|noun| id_of(&noun)).last()
}

/// `status=held`, `new_state=held` or `voided=true`, at any depth of a record or a diff.
pub fn in_field(Field { name, role, value }: &Field, vocabulary: &Vocabulary) -> Option<State> {
    matches!(role, None | Some(Role::Status | Role::Payload)).then(|| in_value(name, value, vocabulary))?
}

fn in_value(path: &str, value: &Value, vocabulary: &Vocabulary) -> Option<State> {
    let mut parts = words(path);
    parts.pop_if(|last| is_one_of(last, &LATER_PARTS));
    let is_named = parts.last().is_some_and(|last| matches!(&**last, "status" | "state" | "outcome"));
    let within = |(name, inner): (&str, &Value)| in_value(&format!("{path}.{name}"), inner, vocabulary);
    match value {
        _ if parts.iter().any(|word| vocabulary.is(word, NamePart::Former)) => None,
        // A step of a JSON Patch.
        Value::Object(members) if members.contains_key("op") => within((value["path"].as_str()?, &value["value"])),
        Value::Object(members) => {
            members.iter().filter_map(|(name, inner)| within((name, inner))).max_by_key(|state| state.standing)
        }
        Value::Array(items) => {
            let mut latest_first = items.iter().rev().filter(|item| is_named || item.get("op").is_some());
            latest_first.find_map(|item| in_value(path, item, vocabulary))
        }
        _ if is_named => scalar(value).filter(|text| body::is_a_state(path, text)).map(|text| vocabulary.state(&text)),
        _ => body::state_marked_by(path.rsplit('.').next()?, &scalar(value)?, vocabulary),
    }
}

/// `from=processing to=held` or "processing -> held". Other things move too, so one of the two must be a known state.
fn after_a_change(line: &Line, vocabulary: &Vocabulary) -> Option<State> {
    let field = |names: [&str; 2]| {
        let own = line.fields.iter().find(|it| names.contains(&&*it.name)).map(|it| &it.value);
        own.or_else(|| names.iter().find_map(|name| line.value(Role::Payload)?.get(name)))?.as_str()
    };
    let spoken = || {
        let (before, after) = ["->", "=>", "→", " to "].iter().find_map(|arrow| line.prose.rsplit_once(arrow))?;
        before.split_whitespace().next_back().zip(after.split([' ', ',', '.']).find(|word| !word.is_empty()))
    };
    let (old, new) = field(["from", "old"]).zip(field(["to", "new"])).or_else(spoken)?;
    let is_an_arrow = is_name(new) && !line.prose.contains(" to ");
    let is_a_state = vocabulary.is_state(old) || vocabulary.state(new).is_no_effect();
    (is_a_state && (is_an_arrow || vocabulary.has(&line.prose, NamePart::Change))).then(|| vocabulary.state(new))
}
