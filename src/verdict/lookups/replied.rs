//! Turns the reply of a live lookup or of a person into a lookup, and the supplier's items into records.

use super::lookup::Lookup;
use crate::correlate::Time;
use crate::model::codes::{LookupOrigin, LookupOutcome};
use crate::model::event::{Facts, Named};
use crate::model::query::{Holdings, Item, Reply};
use crate::parse::{origin, row};
use crate::verdict::attempts::Attempt;
use crate::verdict::foreign;
use crate::verdict::view::ActionView;

pub fn lookup<'a>(view: &ActionView<'_, 'a>, reply: &Reply, attempts: &[Attempt<'a>]) -> Lookup<'a> {
    let (Holdings::Complete(items) | Holdings::Partial(items, _) | Holdings::CouldNotLook(items, _)) = &reply.holdings;
    let facts = |item: &Item| Facts {
        receipts: item.receipt.iter().map(|value| Named { name: "id".to_owned(), value: value.clone() }).collect(),
        arguments: item.fields.iter().map(|(name, value)| Named { name: name.clone(), value: value.clone() }).collect(),
        ..Facts::default()
    };
    let began = Time::utc(reply.began.unwrap_or(view.inputs.query.now));
    let lookup = with_items(view, reply.origin, Some(began), items.iter().map(facts).collect());
    match &reply.holdings {
        Holdings::Partial(_, reason) => lookup.falls_short(LookupOutcome::Partial, reason),
        Holdings::CouldNotLook(_, reason) => lookup.falls_short(LookupOutcome::CouldNotLook, reason),
        // The same flag may be passed again after a re-issue, which the person never looked for.
        Holdings::Complete(_) => {
            lookup.doubted((reply.began.is_none() && attempts.len() > 1).then_some(
                "there were several attempts, and it does not say when they looked; add @TIME to the answer",
            ))
        }
    }
}

/// A lookup that found these records. One that was made before the call, or for another account, is not its effect.
pub fn with_items<'a>(
    view: &ActionView<'_, 'a>,
    origin: LookupOrigin,
    began: Option<Time>,
    items: Vec<Facts>,
) -> Lookup<'a> {
    let (call, vocabulary) = (&view.action.facts, view.inputs.vocabulary);
    let is_logged = |item: &Facts| view.nodes().any(|node| node.facts.shares_receipt(item));
    let is_older = |item: &Facts| foreign::is_older(item, view) && !is_logged(item);
    // An API gives a field back as it was sent.
    let is_anothers = |item: &Facts| {
        origin::other_owners([&call.arguments, &call.parties], &item.arguments, vocabulary).next().is_some()
            && !is_logged(item)
    };
    let (older, items): (Vec<Facts>, Vec<Facts>) = items.into_iter().partition(is_older);
    let (others, mut items): (Vec<Facts>, Vec<Facts>) = items.into_iter().partition(is_anothers);
    items.iter_mut().for_each(|item| row::read_item(item, call, vocabulary));
    // Many APIs list the newest first, and of two duplicates the first that was made is kept.
    let made = |item: &Facts| row::made_at(&item.arguments)?.absolute();
    if items.iter().all(|item| made(item).is_some()) {
        items.sort_by_cached_key(made);
    }
    let name = |item: &Facts| item.receipt().unwrap_or("a record").to_owned();
    let fault = older.first().map(|item| format!("{} carries the reference, and is older than the call", name(item)));
    let fault =
        fault.or(others.first().map(|item| format!("{} carries the reference, and is another account's", name(item))));
    let in_doubt = items.iter().find(|item| item.is_nameless_and_in_doubt()).and_then(|item| item.state.clone());
    items.retain(|item| !item.is_nameless_and_in_doubt());
    let in_doubt = in_doubt.map(|state| format!("a record with no id is {}", state.word));
    Lookup::new(origin, began, items).doubted(fault).doubted(in_doubt)
}
