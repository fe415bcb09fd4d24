//! An export's rows go in. Those that carry our reference for another tenant come out as no call's effect.

use foldhash::{HashMap, HashSet};

use super::records::Row;
use crate::base::text::{each_word, is_hidden, plain};
use crate::model::event::{Facts, shared_fields};
use crate::parse::vocabulary::{NamePart, Vocabulary};

/// Each of these has references of its own. An `account` or a `user` may as well be the one who is paid.
const TENANTS: [&str; 4] = ["tenant", "org", "organization", "workspace"];

/// For a record that a lookup found. An API gives a field back as it was sent.
pub fn is_anothers(item: &Facts, call: &Facts, vocabulary: &Vocabulary) -> bool {
    let twins = [&call.arguments, &call.parties].map(|sent| shared_fields(sent, &item.arguments));
    let mut callers = twins.into_iter().flatten().filter(|(sent, _)| names_the_caller(&sent.name, vocabulary));
    callers.any(|(sent, held)| {
        !is_hidden(&sent.value) && !is_hidden(&held.value) && plain(&sent.value) != plain(&held.value)
    })
}

/// Our reference on another customer's record is a mismatch, which a person has to see.
fn names_the_caller(name: &str, vocabulary: &Vocabulary) -> bool {
    each_word(name).any(|word| word != "customer" && vocabulary.is(&word, NamePart::Caller))
}

pub fn set_others_apart(rows: &mut [Row<'_>], vocabulary: &Vocabulary) {
    let mut columns: HashMap<String, HashSet<String>> = HashMap::default();
    for cell in rows.iter().flat_map(|row| &row.cells).filter(|cell| names_the_caller(&cell.name, vocabulary)) {
        columns.entry(cell.name.clone()).or_default().insert(plain(&cell.value));
    }
    for row in rows.iter_mut().filter(|_| !columns.is_empty()) {
        let Some(intent) = row.intent else { continue };
        let is_anothers = row.cells.iter().filter(|cell| !is_hidden(&cell.value)).any(|cell| {
            let Some(values) = columns.get(&cell.name) else { return false };
            let twins =
                [&intent.arguments, &intent.parties].map(|sent| shared_fields(sent, std::slice::from_ref(cell)));
            let ours: Vec<String> = twins.into_iter().flatten().map(|(sent, _)| plain(&sent.value)).collect();
            // An export may spell a party otherwise than the call does.
            let is_spelled_alike = ours.iter().any(|ours| values.contains(ours));
            let lists_tenants = values.len() > 1 && each_word(&cell.name).any(|word| TENANTS.contains(&&*word));
            !ours.is_empty() && !ours.contains(&plain(&cell.value)) && (is_spelled_alike || lists_tenants)
        });
        row.may_be_effect &= !is_anothers;
    }
}
