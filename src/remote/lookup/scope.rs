//! A search goes in; any reason why it could miss a record comes out. It must ask by the reference, and by nothing
//! else.

use percent_encoding::percent_decode_str;

use super::search::Search;
use crate::base::text::is_one_of;
use crate::config::{Slot, Source};
use crate::model::codes::{Fate, FindingCode};
use crate::model::listing;
use crate::model::report::ActionReport;
use crate::report::mask;

/// Why the search may have missed a record, if it may have.
pub fn gap(search: &Search, action: &ActionReport) -> Option<String> {
    let by_filter = filter(search).map(|name| {
        format!("it also searches by `{name}`; if that can hide no record, add accept = [\"{name}\"] to the lookup")
    });
    by_filter.or_else(|| gap_of_keys(action).filter(|_| search.is_by_key()))
}

/// A search by key cannot see an attempt that reached the supplier without its key.
pub fn gap_of_keys(action: &ActionReport) -> Option<String> {
    let was_dropped = action.has_finding(FindingCode::KeyNotForwarded);
    let was_absent = action.attempts.iter().any(|attempt| attempt.fate == Fate::Unknown && attempt.key.is_none());
    (was_dropped || was_absent).then(|| "it searched by key, and an attempt may have arrived without one".into())
}

/// The first thing beside the reference that narrows the search. What a command does with its words cannot be known.
fn filter(search: &Search) -> Option<String> {
    let arguments = search.other_slots().filter_map(|slot| match slot {
        Slot::Argument(name) => Some(format!("args.{name}")),
        Slot::OurRef | Slot::Key => None,
    });
    let parameters: Vec<(String, String)> = match search.lookup.source() {
        Source::Url(address) => {
            let query = address.written.split_once('?').map_or("", |(_, query)| query);
            let decoded = |text: &str| percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned();
            let pairs =
                query.split('&').filter(|pair| !pair.is_empty()).map(|it| it.split_once('=').unwrap_or((it, "true")));
            pairs.map(|(name, value)| (decoded(name), decoded(value))).collect()
        }
        Source::Mcp(tool) => {
            tool.values.iter().map(|(pointer, word)| (pointer[1..].replace('/', "."), word.0.written.clone())).collect()
        }
        Source::Command(_) => vec![],
    };
    let fixed = parameters.into_iter().filter(|(name, value)| narrows(name, value)).map(|(name, _)| name);
    arguments.chain(fixed).find(|name| !search.lookup.accept.iter().any(|entry| entry.eq_ignore_ascii_case(name)))
}

fn narrows(name: &str, value: &str) -> bool {
    if ["{our_ref}", "{key}", "{args."].iter().any(|slot| value.contains(slot)) {
        // A query language can hold a second condition: `ref:{our_ref} AND status:open`.
        let terms = value.split([' ', ',', ';']).filter(|term| term.len() > 1 && term.contains([':', '=']));
        return terms.count() > 1 || value.split(' ').any(|word| is_one_of(word, &["and", "&&"]));
    }
    listing::is_filter(name, value) && !mask::is_secret_name(name)
}
