//! Takes a search, reads all its pages, and gives the records that it found and whether more may exist.

use std::collections::HashSet;

use super::page::Page;
use super::search::Search;
use super::source::connection::Connection;
use super::source::reply::PagePosition;
use crate::model::listing::Extent;
use crate::model::query::{Holdings, Item};

const MOST_PAGES_OF_A_SEARCH: usize = 50;
const MOST_PAGES_OF_A_LIST: usize = 1000;

/// `is_proven` says that this source is known to print records when it has some.
pub fn read(connection: &Connection, search: &Search, is_proven: bool) -> Holdings {
    let mut items = Vec::new();
    match read_into(&mut items, connection, search, is_proven) {
        Ok(None) => Holdings::Complete(items),
        Ok(Some(shortfall)) => Holdings::Partial(items, shortfall),
        Err(reason) => Holdings::CouldNotLook(items, reason),
    }
}

/// Returns why more may exist, if they may.
fn read_into(
    items: &mut Vec<Item>,
    connection: &Connection,
    search: &Search,
    is_proven: bool,
) -> Result<Option<String>, String> {
    let lookup = search.lookup;
    let default = if lookup.is_list() { MOST_PAGES_OF_A_LIST } else { MOST_PAGES_OF_A_SEARCH };
    let (mut visited, mut position) = (Vec::new(), PagePosition::First);
    let (mut records, mut shortfall, mut receipts) = (0, None, HashSet::new());
    loop {
        let number = visited.len() + 1;
        let on_page = |reason: String| if number > 1 { format!("page {number}: {reason}") } else { reason };
        let fetched = connection.fetch(search, &position).map_err(on_page)?;
        if fetched.body.is_none() && !fetched.is_absent && !is_proven {
            shortfall =
                Some("it gave no output, and no control shows that it gives any; let it print [] for none".into());
        }
        let page = Page::read(&fetched, lookup, Extent { records, pages: visited.len() }).map_err(on_page)?;
        shortfall = shortfall.or(page.shortfall);
        // Pages may overlap.
        for item in page.items.into_iter().filter(|it| it.receipt.clone().is_none_or(|it| receipts.insert(it))) {
            records += 1;
            if search.counts(&item) {
                item.receipt.as_ref().ok_or("a matching record has no receipt; check `id` in the lookup's config")?;
                items.push(item);
            }
        }
        visited.push(position);
        let Some(next) = page.next.map_err(on_page)? else { break };
        if visited.contains(&next) {
            return Err("the pages run in a circle".into());
        }
        if number >= lookup.max_pages.map_or(default, usize::from) {
            return Err(format!("the pages had not ended after {number} (max_pages)"));
        }
        position = next;
    }
    if records > 0 && items.is_empty() {
        return Err(format!("the reply holds records, but none with {}; the filter may be ignored", search.subject()));
    }
    Ok(shortfall)
}
