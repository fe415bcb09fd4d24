//! Asks the supplier what it holds. The replies are evidence: what they prove is the verdict's business.

mod answer;
mod curl;
mod fetch;
mod page;
mod search;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use crate::base::time::Moment;
use crate::config::{Config, HttpLookup};
use crate::model::codes::{Fate, FindingCode, LookupOrigin};
use crate::model::query::{Holdings, Item, Reply};
use crate::model::report::ActionReport;
use fetch::Session;
use page::{Next, Page};
use search::Search;

pub use answer::{Answer, Found};
pub use curl::curl;
pub use search::slots;

const AT_ONCE: usize = 4;
/// No further lookup starts after this long.
const BUDGET: Duration = Duration::from_secs(120);
const DEFAULT_MAX_PAGES: usize = 50;

/// A reply about each action, or the reason why it was not asked about.
pub fn ask_about(actions: &[&ActionReport], config: &Config, began: Moment) -> Vec<Result<Reply, String>> {
    let start = Instant::now();
    in_parallel(actions, |action| {
        let tool = config.tool(&action.tool);
        let Some(lookup) = tool.http_lookup() else {
            return Err(format!("the config describes no lookup for {}; add one, or use --answer", action.tool));
        };
        if start.elapsed() > BUDGET {
            return Err("the lookups took over 2 minutes; narrow the run with --ref or --tool".into());
        }
        Ok(Reply {
            action: action.id.clone(),
            origin: LookupOrigin::Live,
            began: Some(began),
            holdings: ask(lookup, action)?,
        })
    })
}

/// Asks about a reference that no action carries, to try the lookup itself. It fills every placeholder.
pub fn probe(lookup: &HttpLookup, reference: &str) -> Holdings {
    search(&Search::probe(lookup, reference))
}

fn ask(lookup: &HttpLookup, action: &ActionReport) -> Result<Holdings, String> {
    let queries = Search::all_for(lookup, action)?;
    let holdings = queries.iter().map(search).fold(Holdings::Complete(Vec::new()), merged);
    let by_key = queries.iter().any(Search::is_by_key);
    Ok(if by_key { limited_to_keys(holdings, action) } else { holdings })
}

/// A search by key cannot see an attempt that reached the supplier without its key.
fn limited_to_keys(holdings: Holdings, action: &ActionReport) -> Holdings {
    let was_dropped = action.findings.iter().any(|finding| finding.code == FindingCode::KeyNotForwarded);
    let was_absent = action.attempts.iter().any(|attempt| attempt.fate == Fate::Unknown && attempt.key.is_none());
    match holdings {
        Holdings::Complete(items) if was_dropped || was_absent => {
            Holdings::Partial(items, "it searched by key, and an attempt may have arrived without one".into())
        }
        holdings => holdings,
    }
}

fn search(search: &Search) -> Holdings {
    let mut items = Vec::new();
    match read_pages(search, &mut items) {
        Ok(None) => Holdings::Complete(items),
        Ok(Some(shortfall)) => Holdings::Partial(items, shortfall),
        Err(reason) => Holdings::CouldNotLook(items, reason),
    }
}

/// Adds the records that carry the reference to `items`. Returns why more may exist, if they may.
fn read_pages(search: &Search, items: &mut Vec<Item>) -> Result<Option<String>, String> {
    let mut session = Session::open(search)?;
    let (mut visited, mut url) = (Vec::new(), session.first.clone());
    let (mut records, mut promised, mut shortfall) = (0, 0, None);
    loop {
        let number = visited.len() + 1;
        let on_page = |reason: String| if number > 1 { format!("page {number}: {reason}") } else { reason };
        let may_be_absent = search.lookup.absent_on_404 && number == 1;
        let Some(response) = session.get(&url, may_be_absent).map_err(on_page)? else { return Ok(None) };
        let page = Page::read(&response, search).map_err(on_page)?;
        (records, promised, shortfall) =
            (records + page.records, promised.max(page.total), shortfall.or(page.shortfall));
        add_new(items, page.items);
        visited.push(url);
        url = match page.next.map_err(on_page)? {
            Next::End => break,
            Next::At(next) => next,
        };
        if visited.contains(&url) {
            return Err("the pages run in a circle".into());
        }
        if number >= search.lookup.max_pages.unwrap_or(DEFAULT_MAX_PAGES) {
            return Err(format!("the pages had not ended after {number} (max_pages)"));
        }
    }
    if records > 0 && items.is_empty() {
        return Err(format!("the reply holds records, but none with {}; the filter may be ignored", search.subject()));
    }
    Ok(shortfall.or((promised > records).then(|| format!("the reply counts {promised} records and holds {records}"))))
}

/// Pages may overlap, and two keys may lead to one record.
fn add_new(items: &mut Vec<Item>, found: Vec<Item>) {
    let mut seen: std::collections::HashSet<_> = items.iter().filter_map(|item| item.receipt.clone()).collect();
    items.extend(found.into_iter().filter(|item| item.receipt.clone().is_none_or(|receipt| seen.insert(receipt))));
}

/// Everything that either found, and the worse of the two outcomes.
fn merged(first: Holdings, second: Holdings) -> Holdings {
    use Holdings::{Complete, CouldNotLook, Partial};
    let joined = |mut items, more| {
        add_new(&mut items, more);
        items
    };
    match (first, second) {
        (Complete(a), Complete(b)) => Complete(joined(a, b)),
        (CouldNotLook(a, why), Complete(b) | Partial(b, _) | CouldNotLook(b, _))
        | (Complete(a) | Partial(a, _), CouldNotLook(b, why)) => CouldNotLook(joined(a, b), why),
        (Partial(a, why), Complete(b) | Partial(b, _)) | (Complete(a), Partial(b, why)) => Partial(joined(a, b), why),
    }
}

/// The results, in the order of `jobs`.
fn in_parallel<J: Sync, R: Send>(jobs: &[J], work: impl Fn(&J) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        turns.map_while(|index| Some((index, work(jobs.get(index)?)))).collect::<Vec<_>>()
    };
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..AT_ONCE.min(jobs.len())).map(|_| scope.spawn(worker)).collect();
        workers.into_iter().flat_map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
