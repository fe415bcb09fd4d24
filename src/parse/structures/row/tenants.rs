//! An export's rows go in. Those that carry our reference for another tenant come out as no call's effect.

use foldhash::{HashMap, HashSet};

use super::records::Row;
use crate::base::text::{each_word, plain};
use crate::model::event::Named;
use crate::parse::facts::origin;
use crate::parse::vocabulary::{NamePart, Vocabulary};

/// Each of these has references of its own. An `account` or a `user` may as well be the one who is paid.
const TENANTS: [&str; 4] = ["tenant", "org", "organization", "workspace"];

/// Only where the export's other rows make that sure. The verdict doubts the rest.
pub fn set_others_apart(rows: &mut [Row<'_>], vocabulary: &Vocabulary) {
    let mut columns: HashMap<String, HashSet<String>> = HashMap::default();
    for cell in rows.iter().flat_map(|row| &row.cells).filter(|cell| vocabulary.has(&cell.name, NamePart::Caller)) {
        columns.entry(cell.name.clone()).or_default().insert(plain(&cell.value));
    }
    let is_sure = |(ours, theirs): (&Named, &Named)| {
        let values = &columns[&theirs.name];
        // An export may spell a party otherwise than the call does.
        let is_spelled_alike = values.contains(&plain(&ours.value));
        is_spelled_alike || (values.len() > 1 && each_word(&theirs.name).any(|word| TENANTS.contains(&&*word)))
    };
    for row in rows.iter_mut().filter(|_| !columns.is_empty()) {
        let Some(intent) = row.intent else { continue };
        row.may_be_effect &=
            !origin::other_owners([&intent.arguments, &intent.parties], &row.cells, vocabulary).any(is_sure);
    }
}
