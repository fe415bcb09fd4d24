//! Confirmed writes go in; whether the lookup finds one of them, its control, comes out. If not, finding nothing proves
//! nothing.

use super::pages;
use super::search::Search;
use super::source::connection::Connection;
use crate::config::LiveLookup;
use crate::model::codes::{Effect, Fate};
use crate::model::query::{Holdings, Item};
use crate::model::report::ActionReport;

pub enum ControlSearch {
    /// The logs confirm no write that this lookup could ask for.
    Lacking,
    Found,
    /// With the reason why no search by this lookup is conclusive.
    Missed(String),
}

/// Asks for one of `others`, which are the actions of the same tool as `open`.
pub fn ask(
    connection: &Connection,
    lookup: &LiveLookup,
    open: &[&ActionReport],
    others: &[&ActionReport],
) -> ControlSearch {
    let start = open.iter().filter_map(|action| action.first_seen).min();
    let mut confirmed: Vec<_> = others.iter().filter_map(|&action| Some((action, success(action)?))).collect();
    // The last one before the incident has had longer to show than any write in doubt, and is the most like them.
    confirmed.sort_by_key(|(action, _)| action.last_seen);
    let earlier = confirmed.partition_point(|(action, _)| action.last_seen <= start);
    confirmed[..earlier].reverse();
    let chosen =
        confirmed.into_iter().find_map(|(action, receipt)| Some((Search::all_for(lookup, action).ok()?, receipt)));
    let Some((searches, receipt)) = chosen else { return ControlSearch::Lacking };
    // The logs may know a record by another of its ids than the lookup does.
    let is_it = |item: &Item| receipt.is_none_or(|receipt| item.fields.values().any(|value| value == receipt));
    let mut detail = String::new();
    for search in &searches {
        match pages::read(connection, search, true) {
            holdings if holdings.items().iter().any(is_it) => return ControlSearch::Found,
            Holdings::CouldNotLook(_, reason) => detail = format!(" ({reason})"),
            _ => {}
        }
    }
    let subject = searches[0].subject() + &receipt.map(|receipt| format!(" ({receipt})")).unwrap_or_default();
    ControlSearch::Missed(format!("it did not find its control, {subject}, a write that the logs confirm{detail}"))
}

/// The receipt, if any, of the success that the logs show.
fn success(action: &ActionReport) -> Option<Option<&String>> {
    let stands = action.effect == Effect::Executed && action.states.is_empty() && !action.outcome_hidden;
    let attempt = action.attempts.iter().find(|attempt| attempt.fate == Fate::Succeeded).filter(|_| stands)?;
    Some(attempt.receipt.as_ref())
}
