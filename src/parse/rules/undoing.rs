//! Finds the records that some line takes back, such as "payment PAY-7 voided" or a call of `cancel_order`. That is a
//! guess, so it closes no try. It only keeps a verdict from advising to reverse such a record, or to book it.

use foldhash::HashSet;

use super::body;
use crate::base::text::{each_word, is_one_of};
use crate::model::event::{Event, Standing};
use crate::parse::statement::Statement;
use crate::parse::syntax::line::Line;
use crate::parse::syntax::names::looks_like_id;
use crate::parse::syntax::severity::Severity;
use crate::parse::vocabulary::{NamePart, Role, Sense, Vocabulary};

/// Beside a status, these say what became of a record.
const CHANGE_FIELDS: [&str; 5] = ["action", "to", "new", "new_state", "to_state"];

/// The ids that the line may take back.
pub fn ids(text: &str, line: &Line, statements: &[Statement], vocabulary: &Vocabulary) -> Vec<String> {
    let undoes = |name: &str| each_word(name).next().is_some_and(|verb| vocabulary.is(&verb, NamePart::UndoingVerb));
    let is_an_undoing = |Statement { facts, .. }: &Statement| {
        let mut writes = facts.request.iter().filter(|request| request.writes == Some(true));
        facts.tool.as_deref().is_some_and(undoes)
            || writes
                .any(|it| it.method.as_deref() == Some("DELETE") || it.endpoint().is_some_and(|last| undoes(&last)))
    };
    let says_so = || {
        let is_dead = |word: String| vocabulary.state(&word).is_no_effect();
        // "The client cancelled, and order PO-7 was created"
        let tells_of_a_call = || vocabulary.senses(&line.prose).any(&[Sense::Call, Sense::Created, Sense::Succeeded]);
        let is_calm = statements.iter().all(|it| it.facts.tool.is_none());
        // `action=order.cancelled`, `from=processing to=failed`
        let changes = line.fields.iter().filter(|field| is_one_of(&field.name, &CHANGE_FIELDS));
        let mut new_states = changes.filter_map(|field| Some(each_word(field.value.as_str()?).last()?.into_owned()));
        let mut contexts = line.all(Role::Payload).filter_map(|payload| body::state(&payload.value, vocabulary));
        // A state that is not known may be a bad one, if it comes with a warning.
        let is_odd = |word: String| {
            let is_alarm = statements.is_empty() && line.level >= Severity::Warning;
            is_alarm && body::is_a_state("status", &word) && vocabulary.state(&word).standing == Standing::NotKnown
        };
        line.texts(Role::Status).any(is_odd)
            || (is_calm
                && (line.texts(Role::Status).any(is_dead)
                    || contexts.any(|state| state.is_no_effect())
                    || new_states.any(is_dead)))
            || (vocabulary.has(&line.prose, NamePart::Undone) && !tells_of_a_call())
    };
    let is_its_own = |id: &str| {
        statements.iter().any(|it| it.facts.exported || (it.facts.receipt() == Some(id) && is_an_undoing(it)))
    };
    if !statements.iter().any(is_an_undoing) && !says_so() {
        return vec![];
    }
    let tokens = text.split(|letter: char| !letter.is_alphanumeric() && !matches!(letter, '-' | '_'));
    let is_id =
        |token: &&str| looks_like_id(token) || (token.len() > 4 && token.bytes().all(|byte| byte.is_ascii_digit()));
    tokens.filter(is_id).filter(|id| !is_its_own(id)).map(str::to_owned).collect()
}

pub fn rolls_back(text: &str) -> bool {
    ["ROLLBACK", "olled back", "olling back"].iter().any(|words| text.contains(words))
}

pub fn mark(ids: &HashSet<String>, events: &mut [Event]) {
    for Event { facts, .. } in events.iter_mut().filter(|_| !ids.is_empty()) {
        facts.may_be_undone |= facts.receipt().is_some_and(|receipt| ids.contains(receipt));
    }
}
