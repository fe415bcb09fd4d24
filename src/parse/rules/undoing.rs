//! Finds the records that some line takes back, such as "payment PAY-7 voided" or a call of `cancel_order`. That is a
//! guess, so it closes no try. It only keeps a verdict from advising to reverse such a record, or to book it.

use std::cell::LazyCell;

use foldhash::HashSet;

use super::{body, new_state};
use crate::base::text::{each_word, is_one_of};
use crate::model::event::{Event, Standing, State, What};
use crate::parse::statement::Statement;
use crate::parse::syntax::line::Line;
use crate::parse::syntax::names::{ids_in, tokens};
use crate::parse::syntax::severity::Severity;
use crate::parse::vocabulary::{NamePart, Role, Sense, Vocabulary};

/// The ids that the line may take back.
pub fn ids(text: &str, line: &Line, statements: &[Statement], vocabulary: &Vocabulary) -> Vec<String> {
    let undoes = |name: &str| each_word(name).next().is_some_and(|verb| vocabulary.is(&verb, NamePart::UndoingVerb));
    let is_an_undoing = |Statement { facts, .. }: &Statement| {
        let mut writes = facts.request.iter().filter(|request| request.writes == Some(true));
        facts.tool.as_deref().is_some_and(undoes)
            || writes
                .any(|it| it.method.as_deref() == Some("DELETE") || it.endpoint().is_some_and(|last| undoes(&last)))
    };
    // `action=order.cancelled`, `action=cheque.void`
    let action = line.fields.iter().find(|field| is_one_of(&field.name, &["action"])).and_then(|it| it.value.as_str());
    let last_word = action.and_then(|action| each_word(action).last()).unwrap_or_default();
    let is_its_action =
        vocabulary.state(&last_word).is_no_effect() || (undoes(&last_word) && action != Some(&last_word));
    let state = LazyCell::new(|| new_state::of(line, vocabulary));
    let says_so = || {
        // "The client cancelled, and order PO-7 was created"
        let tells_of_a_call = || vocabulary.senses(&line.prose).any(&[Sense::Call, Sense::Created, Sense::Succeeded]);
        let is_calm = statements.iter().all(|it| it.facts.tool.is_none() || it.what == What::CallMentioned);
        // A state that is not known may be a bad one, if it comes with a warning.
        let is_odd = |word: String| {
            let is_alarm = statements.is_empty() && line.level >= Severity::Warning;
            is_alarm && body::is_a_state("status", &word) && vocabulary.state(&word).standing == Standing::NotKnown
        };
        line.texts(Role::Status).any(is_odd)
            || (is_calm && (is_its_action || state.as_ref().is_some_and(State::is_no_effect)))
            || (vocabulary.has(&line.prose, NamePart::Undone) && !tells_of_a_call())
    };
    let is_its_own = |id: &str| {
        statements
            .iter()
            .any(|it| (it.facts.exported && !is_its_action) || (it.facts.receipt() == Some(id) && is_an_undoing(it)))
    };
    if !statements.iter().any(is_an_undoing) && !says_so() {
        return vec![];
    }
    // A record outlives a mail about it, or a request to change it, that has failed.
    let has_failed = state.as_ref().is_some_and(|state| state.standing == Standing::NeverTookEffect);
    let only = new_state::subject(line, vocabulary).filter(|_| has_failed && !statements.iter().any(is_an_undoing));
    let is_meant = |id: &&str| !is_its_own(id) && only.as_deref().is_none_or(|only| only == *id);
    ids_in(text).filter(is_meant).map(str::to_owned).collect()
}

pub fn rolls_back(text: &str) -> bool {
    ["ROLLBACK", "olled back", "olling back", "acked out"].iter().any(|words| text.contains(words))
}

/// The transactions that the line rolls back, without naming their records.
pub fn rolled_back_transactions(text: &str, vocabulary: &Vocabulary) -> Vec<String> {
    let said = Vec::from_iter(rolls_back(text).then(|| tokens(text)).into_iter().flatten().filter(|it| !it.is_empty()));
    let is_labelled = |label: &str| each_word(label).next().is_some_and(|it| vocabulary.is(&it, NamePart::Transaction));
    let ids = said.windows(2).filter(|pair| is_labelled(pair[0]) && pair[1].contains(char::is_numeric));
    ids.map(|pair| pair[1].to_owned()).filter(|id| id.len() > 2).collect()
}

/// "Starting in dry-run mode", "using a mock client": what follows is not saved.
pub fn announces_a_rehearsal(line: &Line, vocabulary: &Vocabulary) -> bool {
    let may_say_so = |start: &[u8]| [b"run", b"moc", b"stu"].iter().any(|it| start.eq_ignore_ascii_case(*it));
    // A tag such as `[dry run]` passes for the logger's name.
    let texts = [&line.logger, &line.prose];
    if !texts.iter().any(|text| text.as_bytes().windows(3).any(may_say_so)) {
        return false;
    }
    let mut said = Vec::from_iter(texts.into_iter().flat_map(|text| each_word(text)));
    said.retain(|word| !is_one_of(word, &["a", "the"]));
    let Some(at) = said.windows(2).position(|pair| vocabulary.is(&pair.concat(), NamePart::Rehearsal)) else {
        return false;
    };
    let is_off = said[at..].iter().any(|word| is_one_of(word, &["off", "disabled", "false"]));
    let ends = [Sense::Succeeded, Sense::Created, Sense::Finished];
    !is_off && !vocabulary.senses(&said[at + 2..].join(" ")).within(2).any(&ends)
}

pub fn mark(ids: &HashSet<String>, events: &mut [Event]) {
    for Event { facts, .. } in events.iter_mut().filter(|_| !ids.is_empty()) {
        facts.may_be_undone |= facts.receipt().is_some_and(|receipt| ids.contains(receipt));
    }
}
