//! A line's signals go in; the ids on it come out as receipts, or as its call's own.

use super::signals::Signals;
use crate::base::text::{each_word, plain};
use crate::model::event::{Facts, Named};
use crate::parse::facts::{identifiers, receipt};
use crate::parse::syntax::line::{Field, Line};
use crate::parse::vocabulary::{Role, Sense, Vocabulary};

/// A bare `id` is the call's, unless the line is about a record.
pub fn place_id(line: &mut Signals<'_>, may_have_succeeded: bool) {
    let Some(id) = line.line.text(Role::Id) else { return };
    let is_call = line.senses.has(Sense::Call) || line.tool.is_some();
    let names_record = may_have_succeeded && line.line.value(Role::Result).is_none();
    let is_of_a_write = is_call || line.has_link() || line.facts.status.is_some() || line.facts.noun.is_some();
    let (facts, id) = (&mut line.facts, Named { name: "id".to_owned(), value: id });
    if identifiers::is_counter(&id.value) && (is_call || !names_record) {
        facts.rpc_id = facts.rpc_id.take().or(Some(id.value));
    } else if names_record && is_of_a_write && !receipt::is_never_a_receipt(&id) {
        facts.receipts.insert(usize::from(is_call && !facts.receipts.is_empty()), id);
    } else if facts.ids.is_empty() && is_call {
        facts.ids.push(id);
    }
}

/// A random id is a tag, unless its name says that it is what was made, as with `topup_id` from `top_up_sim`.
fn take_made_ids(facts: &mut Facts, line: &Line, subject: &str, vocabulary: &Vocabulary) -> Vec<Named> {
    let tool = plain(facts.tool.as_deref().unwrap_or_default());
    let is_in_its_name = |noun: &str| noun.len() > 4 && tool.starts_with(noun);
    let names_what_was_made = |name: &str| {
        let noun = each_word(name).filter(|word| word != "id").last();
        noun.is_some_and(|noun| {
            noun == "result" || is_in_its_name(&noun) || vocabulary.makes(subject, &noun) == Some(true)
        })
    };
    let is_unexplained = |field: &&Field| field.role.is_none() && !line.tags.iter().any(|it| field.value == **it);
    let take = |field: &Field| {
        let at = facts.tags.iter().position(|tag| field.value == **tag).filter(|_| names_what_was_made(&field.name))?;
        Some(Named { name: field.name.clone(), value: facts.tags.remove(at) })
    };
    line.fields.iter().filter(is_unexplained).filter_map(take).collect()
}

pub fn add(signals: &mut Signals<'_>) {
    let (line, vocabulary, subject, noun) = (
        signals.line,
        signals.vocabulary,
        signals.subject(),
        signals.spoken_bookkeeping().or_else(|| signals.spoken_record()),
    );
    let (facts, mut loose) = (&mut signals.facts, Facts::default());
    identifiers::add_loose_fields(&mut loose, line, vocabulary);
    loose
        .arguments
        .extend(facts.arguments.iter().filter(|field| vocabulary.role(&field.name) == Some(Role::OurRef)).cloned());
    loose.arguments.extend(take_made_ids(facts, line, &subject, vocabulary));
    receipt::lift(&mut loose, &subject, vocabulary);
    facts.arguments.retain(|field| loose.arguments.contains(field) || !loose.receipts.contains(field));
    // A structure after the words may be only the logger's context.
    let is_named = |id: &Named| receipt::is_named_as_receipt(id, &subject, vocabulary);
    let has_result = facts.body.is_some()
        && (facts.tool.is_some() || line.value(Role::Result).is_some() || facts.receipts.iter().any(is_named));
    let unnamed =
        Vec::from_iter(facts.receipts.extract_if(.., |id| facts.body.is_some() && !has_result && !is_named(id)));
    let spoken = if !has_result { receipt::in_prose(&line.prose, vocabulary) } else { vec![] };
    let made = receipt::said_to_be_made(&spoken, &line.prose, vocabulary).map(|at| spoken[at].clone());
    let made = made.filter(|_| !loose.receipts.iter().any(is_named));
    let (introduced, others): (Vec<_>, Vec<_>) =
        spoken.into_iter().partition(|receipt| vocabulary.is_record(&receipt.name) || made.as_ref() == Some(receipt));
    facts.receipts.extend(introduced.into_iter().chain(unnamed).chain(loose.receipts).chain(others));
    if let Some(located) = (facts.status == Some(201)).then(|| receipt::in_location(line)).flatten() {
        let has_its_own =
            facts.receipts.first().is_some_and(|first| first.name == "id" || first.value == located.value);
        facts.receipts.insert(usize::from(has_its_own), located);
        facts.receipts.dedup_by(|one, other| one.value == other.value);
    }
    // An id before the tool's name is the call's.
    let head = facts.tool.as_deref().and_then(|tool| line.prose.split_once(tool)).map_or("", |(head, _)| head);
    let is_the_calls = |id: &Named| head.contains(&id.value) && !vocabulary.is_record(&id.name);
    facts.receipts.retain(|receipt| !line.tags.contains(&receipt.value) && !is_the_calls(receipt));
    facts.noun = noun;
}
