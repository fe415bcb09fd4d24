//! A lookup with no placeholder lists every record. It is fetched once, and then read as an export.

use indexmap::IndexSet;

use super::pages;
use super::search::Search;
use super::source::connection::Connection;
use crate::base::progress::Progress;
use crate::config::{LiveLookup, Pointer};
use crate::input::{Input, Origin};
use crate::model::codes::Hop;
use crate::model::query::{Holdings, Item};
use crate::model::report::ActionReport;

pub struct List<'a> {
    lookup: &'a LiveLookup,
    holdings: Holdings,
}

impl<'a> List<'a> {
    pub fn fetch(lookup: &'a LiveLookup, progress: &Progress) -> Self {
        progress.count("Listing the supplier's records", None);
        let holdings = pages::read(&Connection::open(lookup, progress), &Search::of_all(lookup), true);
        let no_records = holdings.items().is_empty().then(|| "the list holds no record at all".into());
        Self { lookup, holdings: holdings.limited_by(no_records) }
    }

    pub fn is_whole(&self) -> bool {
        matches!(self.holdings, Holdings::Complete(_))
    }

    /// The records as CSV at the supplier's hop, if every page was read. The receipt and the reference stand under
    /// their usual names, wherever the config points to.
    pub fn as_export(&self, name: String) -> Option<Input> {
        let Holdings::Complete(items) = &self.holdings else { return None };
        let id = self.lookup.id.as_ref().map(Pointer::dotted);
        let reference = self.lookup.reference.as_ref().map(Pointer::dotted);
        let is_renamed = |name: &String| {
            name.eq_ignore_ascii_case("id") || [&id, &reference].into_iter().flatten().any(|renamed| renamed == name)
        };
        let others: IndexSet<&String> =
            items.iter().flat_map(|it| it.fields.keys()).filter(|it| !is_renamed(it)).collect();
        let mut table = csv::Writer::from_writer(Vec::new());
        let header = ["id"].into_iter().chain(reference.iter().map(|_| "our_ref"));
        table.write_record(header.chain(others.iter().map(|name| name.as_str()))).ok()?;
        for item in items {
            let cells = reference.iter().chain(others.iter().copied()).map(|name| item.fields.get(name));
            let cells = [item.receipt.as_ref()].into_iter().chain(cells).map(|cell| cell.map_or("", String::as_str));
            // One line for each record, so that a citation counts records.
            table.write_record(cells.map(|cell| cell.replace(['\n', '\r'], " "))).ok()?;
        }
        let text = String::from_utf8(table.into_inner().ok()?).ok()?;
        Some(Input { origin: Origin::Text { name, text }, hop: Some(Hop::Supplier) })
    }

    /// The records that carry the action's reference, and whether the list was whole.
    pub fn holdings_for(&self, action: &ActionReport) -> Result<Holdings, String> {
        let searches = Search::all_for(self.lookup, action)?;
        let counts = |item: &&Item| searches.iter().any(|search| search.counts(item));
        let items = self.holdings.items().iter().filter(counts).cloned().collect();
        Ok(match &self.holdings {
            Holdings::Complete(_) => Holdings::Complete(items),
            Holdings::Partial(_, reason) => Holdings::Partial(items, reason.clone()),
            Holdings::CouldNotLook(_, reason) => Holdings::CouldNotLook(items, reason.clone()),
        })
    }
}
