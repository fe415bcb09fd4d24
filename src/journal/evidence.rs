//! Takes a journal's entries, and adds to a query the answers and the attempts that they tell of.

use indexmap::IndexSet;

use super::entry::{Entry, EntryKind};
use super::file::Journal;
use crate::base::text::{counted, shortened};
use crate::base::time::{Moment, Span, Stamp};
use crate::model::codes::{Kind, LookupOrigin};
use crate::model::query::{Holdings, Item, Query, Reissue, Reply};
use crate::model::report::ActionReport;
use crate::remote::lookup::{PersonAnswer, SearchResult};

/// What selects the actions that the entries are about.
pub fn references(journal: &Journal) -> Vec<String> {
    journal.entries().map(|entry| entry.reference.clone()).collect::<IndexSet<_>>().into_iter().collect()
}

/// `named` are the actions that [`references`] select. Returns a warning about each entry that could not be used.
pub fn add_evidence(journal: &Journal, named: &[ActionReport], query: &mut Query) -> Vec<String> {
    let (mut warnings, mut strangers) = (Vec::new(), IndexSet::new());
    // An entry may be later than a stated `--now`, though not than the clock as well.
    let latest = Query::at(query.now.max(Moment::now()));
    let mut entries: Vec<&Entry> = journal.entries().collect();
    entries.sort_by_key(|entry| entry.at);
    for entry in entries {
        let writes: Vec<_> = named.iter().filter(|it| it.kind == Kind::Write && entry.is_about(it)).collect();
        let Some(first) = writes.first() else {
            strangers.insert(entry.reference.as_str());
            continue;
        };
        let found = match &entry.what {
            EntryKind::Found { receipts } => SearchResult::Receipts(receipts.clone()),
            EntryKind::None => SearchResult::Nothing,
            EntryKind::Unreadable => SearchResult::Unreadable,
            // If it could be any of several writes, each may have been sent again.
            EntryKind::Reissued => {
                query.reissues.extend(writes.iter().map(|it| Reissue { action: it.id.clone(), at: entry.at }));
                continue;
            }
            EntryKind::Lookup { records, partial, failed } => {
                let items = records.iter().map(|it| Item { receipt: it.receipt.clone(), fields: it.fields.clone() });
                let holdings = match failed {
                    Some(reason) => Holdings::CouldNotLook(items.collect(), reason.clone()),
                    None => Holdings::Complete(items.collect()).limited_by(partial.clone()),
                };
                let (action, began) = (first.id.clone(), Some(entry.at));
                query.replies.push(Reply { action, origin: LookupOrigin::Live, began, holdings });
                continue;
            }
            EntryKind::Recorded | EntryKind::Reversed { .. } => continue,
        };
        let reference = entry.action.as_ref().unwrap_or(&entry.reference).clone();
        match (PersonAnswer { reference, found, at: Some(Stamp::utc(entry.at, Span::millis(1))) }).reply(named, &latest)
        {
            Ok(reply) => query.replies.push(reply),
            Err(error) => {
                warnings.push(error.to_string().replace("--answer:", "an answer in the journal does not count:"))
            }
        }
    }
    if !strangers.is_empty() {
        let (count, names) = (counted(strangers.len(), "reference"), Vec::from_iter(strangers).join(", "));
        warnings.push(format!("the journal names {count} that no write in these logs has: {}", shortened(&names, 100)));
    }
    warnings
}
