//! A line that tells of no try goes in. If it may give a record a new state, that comes out, with the ids on the line.
//! Only the lines above it show whether one of them is a record's; see `classify/updates.rs`.

use super::body;
use crate::base::text::{each_word, words};
use crate::model::event::{Claim, Facts, Named, Outcome, RuleId, State, What};
use crate::parse::statement::Statement;
use crate::parse::syntax::line::{Field, Line};
use crate::parse::syntax::names::{ids_in, is_name};
use crate::parse::syntax::severity::Severity;
use crate::parse::syntax::value::scalar;
use crate::parse::vocabulary::{NamePart, Role, Vocabulary};

pub const RULE: RuleId = "new_state";

/// `statements` are what the line says otherwise. A state such as "cancelled" passes for a failure there.
pub fn read(text: &str, line: &Line, statements: &[Statement], vocabulary: &Vocabulary) -> Option<Statement> {
    let is_calm = || line.level < Severity::Warning && line.text(Role::Error).is_none();
    let is_only_the_state = |Statement { what, facts, .. }: &Statement| {
        matches!(what, What::SomethingFailed(_)) && facts.tool.is_none() && facts.status.is_none() && is_calm()
    };
    let state =
        statements.iter().all(is_only_the_state).then(|| all(line, vocabulary).max_by_key(|it| it.standing))??;
    let receipts: Vec<Named> = ids_in(text).map(|id| Named { name: String::new(), value: id.to_owned() }).collect();
    let facts = Facts { state: Some(state), receipts, ..Facts::default() };
    let claim = Claim::exact(What::Recorded(Outcome::Succeeded), RULE);
    (!facts.receipts.is_empty()).then(|| Statement::new(claim, facts, line.stamp, &RULE))
}

/// The states that the line gives. A status may be that of a mail or a job about the record, so one that does not
/// speak against the effect counts only where the words tell of a change.
pub fn all(line: &Line, vocabulary: &Vocabulary) -> impl Iterator<Item = State> {
    let says = |part: NamePart| vocabulary.has(&line.prose, part);
    let is_the_records = move |state: &State| {
        let is_said = || each_word(&line.prose).any(|word| word.eq_ignore_ascii_case(&state.word));
        state.is_no_effect()
            || ((says(NamePart::Change) || is_said()) && !says(NamePart::Notice) && !says(NamePart::Handle))
    };
    let stated = line.fields.iter().filter_map(|field| in_field(field, vocabulary)).filter(is_the_records);
    stated.chain(after_a_change(line, vocabulary))
}

/// `status=held`, `new_state=held`, `voided=true`, or one of these within a record.
pub fn in_field(Field { name, role, value }: &Field, vocabulary: &Vocabulary) -> Option<State> {
    if value.is_object() {
        return body::state(value, vocabulary);
    }
    let (text, words) = (scalar(value).filter(|_| matches!(role, None | Some(Role::Status)))?, words(name));
    let is_named = words.last().is_some_and(|last| matches!(&**last, "status" | "state" | "outcome"));
    match is_named && !words.iter().any(|word| vocabulary.is(word, NamePart::Former)) {
        true => body::is_a_state(name, &text).then(|| vocabulary.state(&text)),
        false => body::state_marked_by(name.rsplit('.').next()?, &text, vocabulary),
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
    let is_a_state = vocabulary.is_state(old) || vocabulary.state(new).is_no_effect();
    (is_a_state && is_name(new) && (vocabulary.has(&line.prose, NamePart::Change) || !line.prose.contains(" to ")))
        .then(|| vocabulary.state(new))
}
