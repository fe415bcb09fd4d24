//! Takes the open writes of one tool, and gives what its supplier holds for each.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::control::{self, ControlSearch};
use super::search::Search;
use super::source::connection::Connection;
use super::{pages, scope};
use crate::base::progress::Progress;
use crate::config::LiveLookup;
use crate::model::query::Holdings;
use crate::model::report::ActionReport;

const PARALLEL_SEARCHES: usize = 4;

/// Hands `take` the holdings for each of `open` as they arrive, or the reason why it was not asked about.
/// One of `others`, the tool's other actions, may serve as the control.
pub fn about_each(
    lookup: &LiveLookup,
    open: &[&ActionReport],
    others: &[&ActionReport],
    progress: &Progress,
    take: &(dyn Fn(&ActionReport, Result<Holdings, String>) + Sync),
) {
    let mut jobs = Vec::new();
    for &action in open {
        match Search::all_for(lookup, action) {
            Ok(searches) => jobs.push((action, searches)),
            Err(reason) => take(action, Err(reason)),
        }
    }
    if jobs.is_empty() {
        return;
    }
    progress.count("Asking the supplier", Some(jobs.len()));
    let connection = Connection::open(lookup, progress);
    let control = control::ask(&connection, lookup, open, others);
    let next = AtomicUsize::new(0);
    let work = || {
        while let Some((action, searches)) = jobs.get(next.fetch_add(1, Ordering::Relaxed)) {
            take(action, Ok(about(action, searches, &connection, &control)));
            progress.advance(1);
        }
    };
    std::thread::scope(|threads| (0..PARALLEL_SEARCHES.min(jobs.len())).for_each(|_| drop(threads.spawn(work))));
}

/// Tries the lookup itself, on a write or a reference that is known to exist.
pub fn probe(searches: &[Search]) -> Holdings {
    let progress = Progress::start(None);
    let connection = Connection::open(searches[0].lookup, &progress);
    read_all(searches, &connection, true)
}

fn about(action: &ActionReport, searches: &[Search], connection: &Connection, control: &ControlSearch) -> Holdings {
    let holdings = read_all(searches, connection, !matches!(control, ControlSearch::Lacking));
    let missed = if let ControlSearch::Missed(reason) = control { Some(reason.clone()) } else { None };
    holdings.limited_by(missed.or_else(|| scope::gap(&searches[0], action)))
}

fn read_all(searches: &[Search], connection: &Connection, is_proven: bool) -> Holdings {
    searches.iter().map(|search| pages::read(connection, search, is_proven)).fold(Holdings::Complete(vec![]), merged)
}

/// Everything that either found, and the worse of the two outcomes.
fn merged(first: Holdings, second: Holdings) -> Holdings {
    use Holdings::{Complete, CouldNotLook, Partial};
    // Two keys may lead to one record.
    let is_new = |item: &&_| !first.items().contains(item);
    let items = first.items().iter().chain(second.items().iter().filter(is_new)).cloned().collect();
    match (first, second) {
        (CouldNotLook(_, why), _) | (_, CouldNotLook(_, why)) => CouldNotLook(items, why),
        (Partial(_, why), _) | (_, Partial(_, why)) => Partial(items, why),
        (Complete(_), Complete(_)) => Complete(items),
    }
}
