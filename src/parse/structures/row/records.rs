//! Takes an export's rows, and leaves one for each record: line items are joined, and companion rows left out.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::calls::Intent;
use super::columns;
use super::state;
use crate::base::text::{each_word, is_one_of};
use crate::base::time::Stamp;
use crate::model::event::{Facts, Named, Standing};
use crate::parse::vocabulary::{NamePart, Sense, Vocabulary};

pub struct Row<'c> {
    /// The place of its event.
    pub at: usize,
    pub cells: Vec<Named>,
    pub stamp: Option<Stamp>,
    pub facts: Facts,
    /// The calls whose reference it carries.
    pub intent: Option<&'c Intent>,
    /// It can be the effect of a call in the logs.
    pub may_be_effect: bool,
}

impl Row<'_> {
    /// Rows of one kind are like records.
    pub fn kind(&self, vocabulary: &Vocabulary) -> (Option<&str>, bool) {
        (columns::kind(&self.cells, vocabulary).map(|cell| cell.value.as_str()), columns::is_debit(&self.cells))
    }

    /// Whether a tool that sent its reference makes this kind of record, if the words say.
    pub fn is_made_by_its_tool(&self, vocabulary: &Vocabulary) -> Option<bool> {
        let noun = columns::noun(self.kind(vocabulary).0?, vocabulary)?;
        self.intent?.tools.iter().filter_map(|tool| vocabulary.makes(tool, &noun)).max()
    }

    /// It has no id of a record, and says that someone did something other than write one, such as sign in.
    pub fn audits_something_else(&self, vocabulary: &Vocabulary) -> bool {
        let writes = |word: Cow<'_, str>| vocabulary.names_work(&word) || vocabulary.senses(&word).has(Sense::Created);
        let mut actions =
            self.cells.iter().filter(|cell| is_one_of(&cell.name, &["action", "activity", "event", "operation"]));
        self.facts.receipts.is_empty() && actions.any(|cell| !each_word(&cell.value).any(writes))
    }

    fn join(&mut self, item: Self) {
        let differs = |own: &Named| item.facts.arguments.iter().any(|it| it.name == own.name && it.value != own.value);
        self.facts.arguments.retain(|own| !differs(own));
        // Rows with one id may be the tries of one payment, or its history.
        let is_before = |one: &Self, other: &Self| {
            one.stamp.zip(other.stamp).is_some_and(|(one, other)| one.is_surely_before(other))
        };
        let standings = self.facts.state.as_ref().zip(item.facts.state.as_ref());
        let takes_over = match standings.map(|(own, theirs)| (own.standing, theirs.standing)) {
            None => item.facts.state.is_some(),
            Some((Standing::Undone, _)) => false,
            Some((own, theirs)) => {
                theirs == Standing::Undone || is_before(self, &item) || (theirs < own && !is_before(&item, self))
            }
        };
        if takes_over {
            (self.facts.state, self.stamp) = (item.facts.state, item.stamp);
        }
        self.facts.mentions.extend(item.facts.mentions);
        if self.intent.is_none() && item.intent.is_some() {
            (self.intent, self.facts.our_ref, self.may_be_effect) = (item.intent, item.facts.our_ref, true);
        }
    }
}

/// A line item repeats its record's id, or else leaves that out and repeats the first cell.
pub fn join_line_items<'c>(rows: Vec<Row<'c>>, id_column: Option<&str>) -> Vec<Row<'c>> {
    let mut records: Vec<Row<'c>> = Vec::new();
    let mut by_receipt: HashMap<String, usize> = HashMap::default();
    for row in rows {
        let lacks_id = id_column.is_some_and(|column| row.cells.iter().all(|cell| cell.name != column));
        let continues = |above: &Row<'_>| {
            let is_bare = row.facts.state.is_none() && row.cells.len() < above.cells.len();
            lacks_id && is_bare && row.cells.first() == above.cells.first() && !columns::is_time(&row.cells[0].name)
        };
        let above = records.last().filter(|above| continues(above)).map(|_| records.len() - 1);
        let record = above.or_else(|| by_receipt.get(row.facts.receipt()?).copied());
        match record.filter(|&at| !records[at].facts.references_differ(&row.facts)) {
            Some(at) => records[at].join(row),
            None => {
                by_receipt.extend(row.facts.receipt().map(|receipt| (receipt.to_owned(), records.len())));
                records.push(row);
            }
        }
    }
    records
}

/// A supplier may book a fee, a hold or a deposit under the reference of the payment that caused it.
pub fn drop_companions(rows: &mut Vec<Row<'_>>, vocabulary: &Vocabulary) {
    let mut by_reference: IndexMap<&str, Vec<&Row<'_>>> = IndexMap::new();
    for row in rows.iter().filter(|row| row.may_be_effect) {
        row.intent.into_iter().for_each(|intent| by_reference.entry(&intent.our_ref.value).or_default().push(row));
    }
    let mut companions = HashSet::default();
    for group in by_reference.values().filter(|group| group.len() > 1) {
        let is_made = |row: &Row<'_>| row.is_made_by_its_tool(vocabulary) == Some(true);
        let any_made = group.iter().any(|row| is_made(row));
        let points_to = |row: &Row<'_>, other: &Row<'_>| {
            row.kind(vocabulary) != other.kind(vocabulary)
                && row.cells.iter().any(|cell| Some(&*cell.value) == other.facts.receipt())
        };
        let is_companion = |row: &Row<'_>| match any_made {
            true => !is_made(row) && row.kind(vocabulary).0.is_some(),
            false => group.iter().take(MOST_COMPARED).any(|other| points_to(row, other) && !points_to(other, row)),
        };
        let takes_back =
            |row: &Row<'_>| row.kind(vocabulary).0.is_some_and(|kind| columns::has_word(kind, &TAKING_BACK));
        companions.extend(group.iter().filter(|row| is_companion(row) && !takes_back(row)).map(|row| row.at));
    }
    rows.retain(|row| !companions.contains(&row.at));
}

/// Marks each record that a reversing row names.
pub fn mark_reversed(rows: &mut [Row<'_>], vocabulary: &Vocabulary) {
    let reverses = |row: &&Row<'_>| {
        row.kind(vocabulary).0.is_some_and(|kind| columns::has_word(kind, &TAKING_BACK))
            || (row.kind(vocabulary).1 && row.cells.iter().any(|cell| state::says_undone(&cell.value, vocabulary)))
    };
    // `reversal_of`, `refunded_payment_id`
    let points_back =
        |cell: &Named| columns::has_word(&cell.name, &TAKING_BACK) || vocabulary.has(&cell.name, NamePart::Undone);
    let named = rows.iter().flat_map(|row| {
        let (reverses, others) =
            (reverses(&row), row.cells.iter().filter(|it| Some(&*it.value) != row.facts.receipt()));
        others.filter(move |cell| reverses || points_back(cell)).map(|cell| cell.value.clone())
    });
    let named: HashSet<String> = named.collect();
    for row in rows {
        row.facts.may_be_undone = row.facts.receipt().is_some_and(|receipt| named.contains(receipt));
    }
}

/// It keeps a reference with very many rows linear.
const MOST_COMPARED: usize = 16;
/// A row of such a kind changes what became of the record, so a person has to see it.
const TAKING_BACK: [&str; 6] = ["refund", "reversal", "void", "chargeback", "cancellation", "return"];
