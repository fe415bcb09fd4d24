//! A record's cells go in, and its state comes out.
//!
//! A record with no state stands, so a column that may hold one is never passed over. Its value is then either known
//! or leaves the write open.

use super::columns::{has_word, is_time};
use crate::base::text::{each_word, is_one_of, words, yes_or_no};
use crate::base::time::Stamp;
use crate::model::event::{Named, Standing, State};
use crate::parse::syntax::token::status_code;
use crate::parse::vocabulary::{NamePart, Role, Sense, Vocabulary};

const EXPLAINING_WORDS: [&str; 7] = ["reason", "description", "note", "memo", "comment", "type", "#"];

/// By the main status column, unless another column shows that the record was taken back.
pub fn of(cells: &[Named], vocabulary: &Vocabulary) -> Option<State> {
    let cells: Vec<&Named> = cells.iter().filter(|cell| !vocabulary.has(&cell.name, NamePart::Former)).collect();
    let has_address = cells.iter().any(|it| !it.name.contains('.') && has_word(&it.name, &["city", "zip", "postcode"]));
    let stated =
        || cells.iter().filter_map(|cell| Some((rank(cell, has_address, vocabulary)?, vocabulary.state(&cell.value))));
    let events = cells.iter().filter(|cell| has_word(&cell.name, &["events", "history"]));
    let mut undone = stated().map(|(_, state)| state).chain(events.map(|cell| vocabulary.state(&cell.value)));
    let marks = || cells.iter().filter_map(|cell| mark(cell, vocabulary));
    let main = stated().min_by_key(|(rank, _)| *rank).map(|(_, state)| state);
    // One that holds just `Declined` is the status, whatever its name.
    let unnamed =
        cells.iter().filter(|it| !has_word(&it.name, &EXPLAINING_WORDS)).map(|it| vocabulary.state(&it.value));

    undone
        .find(|state| state.standing == Standing::Undone)
        .or_else(|| marks().find(State::is_no_effect))
        .or(main.filter(|state| !matches!(status_code(&state.word), Some(200 | 201))))
        .or_else(|| unnamed.filter(State::is_no_effect).chain(marks()).next())
}

pub fn says_undone(text: &str, vocabulary: &Vocabulary) -> bool {
    has_stem(text, NamePart::UndoingStem, vocabulary) && !has_stem(text, NamePart::PermittingStem, vocabulary)
}

fn has_stem(name: &str, part: NamePart, vocabulary: &Vocabulary) -> bool {
    let joined: String = name.to_lowercase().chars().filter(|letter| letter.is_alphabetic()).collect();
    vocabulary.stems(part).any(|stem| joined.contains(stem))
}

/// How surely the column holds the record's own state, surest first.
fn rank(cell: &Named, has_address: bool, vocabulary: &Vocabulary) -> Option<(u8, usize)> {
    let mut name = words(&cell.name);
    name.pop_if(|last| cell.name.contains('.') && is_one_of(last, &["name", "value"]));
    let depth = cell.name.matches('.').count();
    let is_a_code =
        || cell.value.split(' ').count() <= 3 && Stamp::parse(&cell.value).or(Stamp::typed(&cell.value)).is_none();
    let is_named_otherwise = || {
        let opens_with_a_stem = |word: &str| {
            vocabulary.stems(NamePart::StatusStem).any(|stem| word.starts_with(stem) || word.ends_with(stem))
        };
        let whole = cell.name.to_lowercase().replace(['_', ' '], "");
        let is_named = whole == "newvalue" || opens_with_a_stem(&whole) || has_word(&cell.name, &["sts"]);
        is_named && !has_word(&cell.name, &EXPLAINING_WORDS) && !has_word(&cell.name, &["url", "message", "id"])
    };
    match (&*name.pop()?, name.is_empty()) {
        _ if name.iter().any(|word| is_one_of(word, &["#", "lineitem", "item", "line"])) => None,
        ("status", true) => Some((0, 0)),
        ("state" | "outcome" | "result", true) if !has_address => Some((1, 0)),
        ("status", false) => Some((2, depth)),
        ("state", false) if name.iter().all(|word| vocabulary.is_record(word) || word == "new" || word == "to") => {
            Some((2, depth))
        }
        _ => (is_named_otherwise() && is_a_code()).then_some((3, depth)),
    }
}

/// `Cancelled at` with a date in it, `voided` with a yes, or `Storniert` with any mark.
fn mark(Named { name, value }: &Named, vocabulary: &Vocabulary) -> Option<State> {
    let is_dated = || Stamp::parse(value).or(Stamp::typed(value)).is_some();
    let is_yes = yes_or_no(value) == Some(true) || is_one_of(value, &["1", "t", "y", "x"]);
    let is_no = yes_or_no(value) == Some(false) || is_one_of(value, &["0", "f", "n", "-"]);
    let named = vocabulary.state(&each_word(name).find(|word| word != "is")?);
    let with = |standing| Some(State { word: format!("{name}={value}"), standing });
    let is_a_refusing_answer = || {
        let senses = || vocabulary.senses(value);
        each_word(name).last().is_some_and(|last| vocabulary.role(&last) == Some(Role::Result))
            && value.contains(' ')
            && (senses().first_failure().is_some() || senses().within(1).has(Sense::Not))
    };
    match () {
        () if named.is_no_effect() && (is_yes || (is_time(name) && is_dated())) => Some(named),
        () if says_undone(name, vocabulary)
            && !has_word(name, &["amount"])
            && (is_yes || is_dated() || value == "L") =>
        {
            with(Standing::Undone)
        }
        () if has_stem(name, NamePart::DoubtingStem, vocabulary) && !is_no && !has_word(name, &["id", "url"]) => {
            with(Standing::NotKnown)
        }
        () if is_a_refusing_answer() => with(Standing::NotKnown),
        () => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;
    use crate::parse::Parsers;

    #[test]
    fn the_state_is_the_records_own() {
        let vocabulary = Parsers::load(&[], &Config::default()).unwrap().vocabulary;
        for (row, standing) in [
            ("Status=Declined", Some(Standing::NeverTookEffect)),
            ("Status=Gesperrt", Some(Standing::NotKnown)),
            ("Financial Status=paid;Fulfillment Status=unfulfilled;Lineitem status=cancelled", Some(Standing::Stands)),
            ("Email status=failed;Status=pending", Some(Standing::Pending)),
            ("Financial Status=paid;Cancelled at=2026-05-12 11:30:36", Some(Standing::Undone)),
            ("is_voided=true", Some(Standing::Undone)),
            ("Statut=Suspendu", Some(Standing::NotKnown)),
            ("Estado del envío=Devuelto", Some(Standing::NotKnown)),
            ("docstatus=2", Some(Standing::NotKnown)),
            ("phase=Declined", Some(Standing::NeverTookEffect)),
            ("old_value=failed;new_value=paid", Some(Standing::Stands)),
            ("Status=offen;Storniert=Ja", Some(Standing::Undone)),
            ("Status=offen;Stornierbar=Ja;Stornofrist=2026-05-12", Some(Standing::Stands)),
            ("status=succeeded;refunded=true", Some(Standing::Undone)),
            ("status=succeeded;refunded=false;amount_refunded=1", Some(Standing::Stands)),
            ("paid=false;failure_code=insufficient_funds", Some(Standing::NotKnown)),
            ("is_draft=true", Some(Standing::NotKnown)),
            ("Depot Response=No van on that day", Some(Standing::NotKnown)),
            ("Depot Response=Van set aside", None),
            ("Charged Back On=2026-05-12", Some(Standing::Undone)),
            ("refund_reason=cancelled", None),
            ("voided=false;Billing State=NV", None),
        ] {
            let pairs = row.split(';').filter_map(|cell| cell.split_once('='));
            let cells: Vec<Named> =
                pairs.map(|(name, value)| Named { name: name.into(), value: value.into() }).collect();
            assert_eq!(of(&cells, &vocabulary).map(|state| state.standing), standing, "{row}");
        }
    }
}
