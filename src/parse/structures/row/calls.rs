//! What the calls in the logs sent and got back, and where a row's cells repeat one of their references.

use aho_corasick::AhoCorasick;
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::columns::has_word;
use crate::base::money;
use crate::base::text::plain;
use crate::base::time::Stamp;
use crate::model::event::{Event, Named, What};
use crate::parse::facts::record::role_of;
use crate::parse::vocabulary::{NamePart, Role, Vocabulary};

/// More than one reference's calls differ by, and a bound on the work.
const MOST_ARGUMENTS: usize = 128;
/// Columns that people and programs put their own text in.
const TEXT_WORDS: [&str; 14] = [
    "ref",
    "reference",
    "num",
    "number",
    "custom",
    "label",
    "labels",
    "tags",
    "memo",
    "note",
    "notes",
    "description",
    "metadata",
    "comment",
];

/// All calls under one reference.
pub struct Intent {
    pub our_ref: Named,
    /// Those that are not named as reads.
    pub tools: Vec<String>,
    pub arguments: Vec<Named>,
    pub parties: Vec<Named>,
    pub first: Option<Stamp>,
}

/// How surely a cell gives a reference, surest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// It fills a column that is named for references.
    OwnColumn,
    WholeCell,
    /// It is one word of a longer text.
    Word,
    /// It is part of a longer id, spelled otherwise, or so plain that it may be chance.
    Mention,
}

pub struct IntentMatch<'c> {
    pub intent: &'c Intent,
    pub fit: Fit,
    /// In the same letter case.
    pub is_exact: bool,
    /// Its place among the row's cells.
    pub cell: usize,
}

#[derive(Default)]
pub struct Intents {
    intents: IndexMap<String, Intent>,
    /// Finds each of `intents`, in any letter case.
    finder: Option<AhoCorasick>,
    by_bare_spelling: HashMap<String, usize>,
    /// Every id that may be a receipt, and those that are the likeliest of their lines.
    pub receipts: HashSet<String>,
    pub first_receipts: HashSet<String>,
    /// The names of all arguments, as [`plain`] gives them.
    pub argument_names: HashSet<String>,
    /// Some write carries no reference.
    pub any_nameless: bool,
    /// The distinctive values that such writes sent.
    pub sent_without_reference: HashSet<String>,
}

impl Intents {
    pub fn of(events: &[Event], vocabulary: &Vocabulary) -> Self {
        let mut calls = Self::default();
        for Event { what, facts, stamp, .. } in events.iter().filter(|event| !event.facts.exported) {
            let tool = facts.tool.as_ref().filter(|tool| !vocabulary.reads_by_name(tool));
            calls.receipts.extend(facts.receipts.iter().map(|receipt| receipt.value.clone()));
            calls.first_receipts.extend(facts.receipt().map(str::to_owned));
            calls.argument_names.extend(facts.arguments.iter().map(|field| plain(&field.name)));
            if *what == What::CallSent && tool.is_some() && facts.our_ref.is_none() {
                calls.any_nameless = true;
                let sent = facts.arguments.iter().filter(|field| is_distinctive(&field.value));
                calls.sent_without_reference.extend(sent.map(|field| field.value.clone()));
            }
            let Some(our_ref) = facts.our_ref.as_ref().filter(|field| !field.value.is_empty()) else { continue };
            let new =
                || Intent { our_ref: our_ref.clone(), tools: vec![], arguments: vec![], parties: vec![], first: None };
            let intent = calls.intents.entry(our_ref.value.clone()).or_insert_with(new);
            intent.tools.extend(tool.filter(|tool| !intent.tools.contains(tool)).cloned());
            let is_sent = !what.outcome().is_some_and(|outcome| outcome.succeeded()) || facts.tool.is_some();
            if is_sent && intent.arguments.len() < MOST_ARGUMENTS {
                intent.arguments.extend(facts.arguments.iter().cloned());
                intent.parties.extend(
                    facts.parties.iter().filter(|it| !intent.parties.contains(it)).cloned().collect::<Vec<_>>(),
                );
            }
            let dated = intent.first.into_iter().chain(*stamp).filter(|stamp| stamp.wall().is_some());
            intent.first = dated.min_by_key(|stamp| stamp.absolute().or(stamp.wall()));
        }
        calls.finder = AhoCorasick::builder().ascii_case_insensitive(true).build(calls.intents.keys()).ok();
        calls.by_bare_spelling = calls.intents.keys().map(|reference| bare(reference)).zip(0..).collect();
        calls
    }

    pub fn find(&self, cells: &[Named], vocabulary: &Vocabulary) -> Vec<IntentMatch<'_>> {
        let mut found = Vec::new();
        for (at, Named { name, value }) in cells.iter().enumerate() {
            let is_text = || role_of(name, vocabulary) == Some(Role::OurRef) || has_word(name, &TEXT_WORDS);
            for hit in self.finder.iter().flat_map(|finder| finder.find_overlapping_iter(value)) {
                let (before, after) = (&value[..hit.start()], &value[hit.end()..]);
                if before.ends_with(char::is_alphanumeric) || after.starts_with(char::is_alphanumeric) {
                    continue;
                }
                let intent = &self.intents[hit.pattern().as_usize()];
                let is_whole = hit.len() == value.len();
                let is_own_column = role_of(name, vocabulary) == Some(Role::OurRef)
                    || (plain(name).contains(&plain(&intent.our_ref.name)) && has_word(name, &["metadata", "custom"]));
                let is_distinctive = is_distinctive(&intent.our_ref.value) && !money::names_a_sum(name);
                let fit = match () {
                    () if vocabulary.has(name, NamePart::Copy) => Fit::Mention,
                    () if is_whole && is_own_column => Fit::OwnColumn,
                    () if is_whole && is_distinctive => Fit::WholeCell,
                    () if is_distinctive && !goes_on(before.chars().rev()) && !goes_on(after.chars()) => Fit::Word,
                    () if is_distinctive || is_text() => Fit::Mention,
                    () => continue,
                };
                found.push(IntentMatch { intent, fit, is_exact: value[hit.range()] == intent.our_ref.value, cell: at });
            }
            if let Some(&intent) = self.by_bare_spelling.get(&bare(value)).filter(|_| is_text()) {
                found.push(IntentMatch { intent: &self.intents[intent], fit: Fit::Mention, is_exact: false, cell: at });
            }
        }
        found
    }
}

/// Too unusual to be a count, a word or another's running number.
pub fn is_distinctive(id: &str) -> bool {
    let has_digit = id.contains(|letter: char| letter.is_ascii_digit());
    let is_code = id.contains(char::is_alphabetic) && (has_digit || id.contains(['-', '_']));
    id.len()
        >= if is_code {
            4
        } else if has_digit {
            8
        } else {
            usize::MAX
        }
}

/// Whether the text beside a match makes it part of a longer id, as in `PO-7-B`.
fn goes_on(mut beside: impl Iterator<Item = char>) -> bool {
    beside.next().is_some_and(|mark| "-_./".contains(mark)) && beside.next().is_some_and(char::is_alphanumeric)
}

/// Without the separators and leading zeros that a supplier or a spreadsheet may drop.
fn bare(reference: &str) -> String {
    plain(reference).trim_start_matches('0').to_owned()
}
