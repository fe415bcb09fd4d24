//! Takes the cells of every export, and makes each row a record: with our reference, its id and its state.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::calls::{self, Fit, IntentMatch, Intents};
use super::records::{self, Row};
use super::state;
use super::tenants;
use super::{columns, sums};
use crate::base::money;
use crate::base::text::is_of_one_series;
use crate::base::text::{is_hidden, is_rounded_number, plain};
use crate::base::time::{Span, Stamp};
use crate::model::event::{Event, Facts, Named, Standing, What};
use crate::model::limits::LOST_ATTEMPT;
use crate::model::place::FileId;
use crate::parse::facts::made::{Made, noun_of};
use crate::parse::facts::record::role_of;
use crate::parse::vocabulary::{NamePart, Role, Vocabulary};

pub fn apply(events: &mut Vec<Event>, vocabulary: &Vocabulary) {
    let mut exports: BTreeMap<(FileId, String), Vec<usize>> = BTreeMap::new();
    for (at, event) in events.iter().enumerate().filter(|(_, event)| event.facts.exported) {
        exports.entry((event.line.place.file, event.line.stream.clone())).or_default().push(at);
    }
    if exports.is_empty() {
        return;
    }
    let calls = Intents::of(events, vocabulary);
    let mut is_kept: Vec<bool> = events.iter().map(|event| !event.facts.exported).collect();
    for places in exports.into_values() {
        let mut rows = Vec::new();
        for at in places {
            let Event { facts, stamp, what, .. } = &mut events[at];
            let mut cells = std::mem::take(&mut facts.arguments);
            columns::name_as_sent(&mut cells, &calls.argument_names);
            if *what == What::Listed {
                let mentions: Vec<_> =
                    calls.find(&cells, vocabulary).iter().map(|it| it.intent.our_ref.value.clone()).collect();
                is_kept[at] = !mentions.is_empty();
                *facts = Facts { exported: true, mentions, ..Facts::default() };
            } else {
                rows.push(Row {
                    at,
                    cells,
                    stamp: *stamp,
                    facts: std::mem::take(facts),
                    intent: None,
                    may_be_effect: true,
                });
            }
        }
        for row in (ExportReader { calls: &calls, vocabulary }).records(rows) {
            is_kept[row.at] = true;
            events[row.at].facts = row.facts;
            if !row.may_be_effect {
                events[row.at].what = What::Listed;
            }
        }
    }
    let mut is_kept = is_kept.into_iter();
    events.retain(|_| is_kept.next() == Some(true));
}

/// As [`apply`], for one row apart from its export. `None` if it may be the rest of the row above.
pub fn apply_alone(events: &mut Vec<Event>, vocabulary: &Vocabulary) -> Option<()> {
    let Some(cells) = events.iter().find(|event| event.facts.exported).map(|row| &row.facts.arguments) else {
        return Some(());
    };
    let kind = (columns::kind(cells, vocabulary).map(|cell| cell.value.clone()), columns::is_debit(cells));
    apply(events, vocabulary);
    let row = events.first_mut().filter(|row| row.facts.receipt().is_some())?;
    // With no call to compare it with, its other cells say nothing, but its kind does.
    row.facts.arguments.clear();
    row.facts.noun = Some(format!("{:?} {kind:?}", row.facts.noun));
    Some(())
}

/// Gives a record that a lookup found its state, and its sums as `call` wrote them.
pub fn read_item(item: &mut Facts, call: &Facts, vocabulary: &Vocabulary) {
    let by_cells = state::of(&item.arguments, vocabulary);
    let is_taken_back = by_cells.as_ref().is_some_and(|state| state.standing == Standing::Undone);
    item.state = item.state.take().filter(|_| !is_taken_back).or(by_cells);
    sums::respell(&mut item.arguments, &call.arguments);
}

/// In how many rows a column shows each sign of being the records' id, surest sign first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    /// It holds a receipt of the logs, which no row above it does.
    logged_first: usize,
    named_for_the_tool: usize,
    /// It holds an id that stands beside one.
    logged: usize,
    /// Its name is the most like an id's.
    likeliest: usize,
}

struct ExportReader<'c> {
    calls: &'c Intents,
    vocabulary: &'c Vocabulary,
}

impl<'c> ExportReader<'c> {
    fn records(&self, mut rows: Vec<Row<'c>>) -> Vec<Row<'c>> {
        self.find_references(&mut rows);
        let id_column = self.choose_receipts(&mut rows);
        let mut rows = records::join_line_items(rows, id_column.as_deref());
        self.set_others_apart(&mut rows);
        tenants::set_others_apart(&mut rows, self.vocabulary);
        records::mark_reversed(&mut rows, self.vocabulary);
        records::drop_companions(&mut rows, self.vocabulary);
        sums::respell_all(&mut rows);
        rows.iter_mut().for_each(|row| self.keep_comparable(row));
        rows
    }

    fn find_references(&self, rows: &mut [Row<'c>]) {
        let all: Vec<Vec<IntentMatch<'c>>> =
            rows.iter().map(|row| self.calls.find(&row.cells, self.vocabulary)).collect();
        let sure = || rows.iter().zip(&all).flat_map(|(row, found)| found.iter().map(move |it| (row, it)));
        let own_columns: HashSet<String> = sure()
            .filter(|(_, it)| it.fit == Fit::OwnColumn)
            .map(|(row, it)| row.cells[it.cell].name.clone())
            .collect();
        let spelled_exactly: HashSet<&str> =
            all.iter().flatten().filter(|it| it.is_exact).map(|it| &*it.intent.our_ref.value).collect();
        for (row, mut found) in rows.iter_mut().zip(all) {
            let mut mentions: Vec<String> = found.iter().map(|it| it.intent.our_ref.value.clone()).collect();
            // Another letter case is another id where both occur, and a row's own reference outranks its remarks.
            let is_another_of_ours = |cell: &Named| {
                role_of(&cell.name, self.vocabulary) == Some(Role::OurRef)
                    && found
                        .iter()
                        .any(|it| it.fit == Fit::Word && is_of_one_series(&it.intent.our_ref.value, &cell.value))
            };
            let own =
                row.cells.iter().find(|cell| own_columns.contains(&cell.name) || is_another_of_ours(cell)).cloned();
            let weakest = if own.is_some() { Fit::OwnColumn } else { Fit::Word };
            found.retain(|it| {
                it.fit <= weakest && (it.is_exact || !spelled_exactly.contains(&*it.intent.our_ref.value))
            });
            let rank = |it: &IntentMatch<'_>| (it.fit, !it.is_exact);
            let best = found.iter().min_by_key(|it| rank(it));
            let is_sole = |best: &&IntentMatch<'_>| {
                found.iter().all(|it| rank(it) > rank(best) || it.intent.our_ref == best.intent.our_ref)
            };
            row.intent = best.filter(is_sole).map(|it| it.intent);
            row.may_be_effect &= best.is_none() || row.intent.is_some();

            let is_other = |&(at, _): &(usize, &Named)| !found.iter().any(|it| it.cell == at && it.fit < Fit::Word);
            let others: Vec<Named> = row.cells.iter().enumerate().filter(is_other).map(|(_, it)| it.clone()).collect();
            let noun = self.noun(row);
            let named = columns::by_name(&others, noun.as_deref().unwrap_or_default(), self.vocabulary);
            let our_ref = row.intent.map(|intent| intent.our_ref.clone()).or(own).or(named.our_ref.clone());
            mentions.retain(|mention| our_ref.as_ref().is_none_or(|own| own.value != *mention));
            mentions.dedup();
            let earlier = std::mem::take(&mut row.facts);
            row.facts = Facts {
                our_ref,
                key: if named.key.value().is_some() { named.key.clone() } else { earlier.key },
                ids: earlier.ids,
                state: state::of(&row.cells, self.vocabulary),
                noun,
                mentions,
                exported: true,
                ..named
            };
        }
    }

    /// Of the words for its kind, the one that its tool makes, or else the first.
    fn noun(&self, row: &Row<'_>) -> Option<String> {
        let kind = columns::kind(&row.cells, self.vocabulary);
        let texts =
            [row.cells.first().map(|cell| &cell.name), kind.map(|cell| &cell.value), kind.map(|cell| &cell.name)];
        let nouns = texts.map(|text| columns::noun(text?, self.vocabulary));
        let tools = row.intent.map_or(&[][..], |intent| &intent.tools);
        let is_made = |noun: &&String| tools.iter().any(|tool| self.vocabulary.makes(tool, noun) == Some(true));
        let of_another = nouns[..2].iter().flatten().next().filter(|_| row.intent.is_none());
        nouns.iter().flatten().find(is_made).or(of_another).cloned()
    }

    /// The id column is the one with the best [`Score`].
    fn choose_receipts(&self, rows: &mut [Row<'_>]) -> Option<String> {
        let any_ours = rows.iter().any(|row| row.intent.is_some());
        let (mut scores, mut counted) = (HashMap::<String, Score>::default(), HashSet::default());
        for row in rows.iter_mut() {
            let sent = row.intent.map_or(&[][..], |intent| &intent.arguments);
            let is_issued = |cell: &Named| {
                Some(&*cell.value) != row.facts.our_ref.as_ref().map(|own| &*own.value)
                    && !is_rounded_number(&cell.value)
                    && sent.iter().all(|argument| argument.value != cell.value)
            };
            let named = std::mem::take(&mut row.facts.receipts);
            let is_logged = |cell: &&Named| {
                self.calls.receipts.contains(&cell.value)
                    && (named.contains(cell) || calls::is_distinctive(&cell.value))
                    && !(columns::is_pointer(&cell.name) && plain(&cell.name).ends_with("id"))
            };
            for cell in
                row.cells.iter().filter(is_logged).filter(|it| is_issued(it) && (row.intent.is_some() || !any_ours))
            {
                let score = scores.entry(cell.name.clone()).or_default();
                score.logged += 1;
                score.logged_first +=
                    usize::from(self.calls.first_receipts.contains(&cell.value) && counted.insert(cell.clone()));
            }
            let tool = row.intent.and_then(|intent| intent.tools.first());
            let has_own_id = || named.first().is_some_and(|first| noun_of(&first.name).is_none());
            let made = tool.filter(|_| !has_own_id()).map(|tool| Made::by(tool, None, self.vocabulary));
            let issued = row.cells.iter().filter(|cell| is_issued(cell) && !columns::is_pointer(&cell.name));
            if let Some(cell) = made.and_then(|made| made.likeliest(issued)) {
                scores.entry(cell.name.clone()).or_default().named_for_the_tool += 1;
            }
            let named: Vec<Named> =
                named.into_iter().filter(|it| is_issued(it) && !columns::is_pointer(&it.name)).collect();
            named.first().into_iter().for_each(|first| scores.entry(first.name.clone()).or_default().likeliest += 1);
            row.facts.receipts = named;
        }
        let score = |cell: &Named| scores.get(&cell.name).copied().unwrap_or_default();
        for row in rows {
            let is_shown = |cell: &Named| score(cell).logged + score(cell).named_for_the_tool > 0;
            let logged = row.cells.iter().filter(|cell| is_shown(cell) && !row.facts.receipts.contains(cell));
            let mut receipts: Vec<Named> = row.facts.receipts.iter().chain(logged).cloned().collect();
            receipts.sort_by_key(|cell| Reverse(score(cell)));
            let count = receipts.iter().take_while(|cell| is_shown(cell)).count();
            receipts.truncate(count.max(1));
            row.facts.arguments.retain(|cell| !receipts.contains(cell));
            row.facts.receipts = receipts;
        }
        scores.into_iter().max_by_key(|(name, score)| (*score, name.clone())).map(|(name, _)| name)
    }

    /// Marks the rows that no call in the logs can have made, though they may look as if one had.
    fn set_others_apart(&self, rows: &mut [Row<'c>]) {
        let vocabulary = self.vocabulary;
        let carries_references = rows.iter().any(|row| row.intent.is_some());
        let kinds = rows.iter().filter_map(|row| columns::noun(row.kind(vocabulary).0?, vocabulary));
        let kinds: HashSet<String> = kinds.collect();
        for row in rows {
            let is_logged = row.facts.receipt().is_some_and(|receipt| self.calls.receipts.contains(receipt));
            row.may_be_effect &= !row.facts.is_nameless_and_in_doubt() && !row.audits_something_else(vocabulary);
            let Some(intent) = row.intent else {
                let is_tied = is_logged || row.facts.links().next().is_some();
                let hides_its_reference =
                    |cell: &Named| role_of(&cell.name, vocabulary) == Some(Role::OurRef) && is_hidden(&cell.value);
                let may_be_anothers = carries_references || row.cells.iter().any(hides_its_reference);
                row.may_be_effect &= is_tied || !may_be_anothers || self.calls.any_nameless;
                continue;
            };
            let is_before = |lead: Span| {
                let called = intent.first.map(|first| Stamp { since_midnight: first.since_midnight - lead, ..first });
                row.stamp.zip(called).map(|(made, called)| made.is_surely_before(called))
            };
            // The record that a call changes was there before it.
            let only_changes = !intent.tools.is_empty() && intent.tools.iter().all(|it| vocabulary.changes_by_name(it));
            let is_dated_to_the_second =
                row.stamp.is_some_and(|it| it.offset.is_some() && it.precision <= Span::seconds(1));
            let is_changed = only_changes && !(is_dated_to_the_second && is_before(Span::ZERO) == Some(false));
            let has_its_own_kind =
                || intent.tools.iter().any(|tool| kinds.iter().any(|kind| vocabulary.makes(tool, kind) == Some(true)));
            let is_other_kind = !is_logged && row.is_made_by_its_tool(vocabulary) == Some(false) && has_its_own_kind();
            row.may_be_effect &= is_before(LOST_ATTEMPT) != Some(true) && !is_changed && !is_other_kind;
        }
    }

    /// Leaves the cells by which it can differ from its call or from a like record. A fee or a balance is none.
    fn keep_comparable(&self, row: &mut Row<'_>) {
        let (kind, is_debit) = row.kind(self.vocabulary);
        let side = if is_debit { "debit" } else { "" };
        let kind = Some(format!("{} {side}", kind.unwrap_or("record")).trim().to_owned());
        let kind_column = columns::kind(&row.cells, self.vocabulary).map(|cell| &cell.name);
        let is_ours =
            row.intent.is_some() || row.cells.iter().any(|it| self.calls.sent_without_reference.contains(&it.value));
        row.facts.arguments.retain(|cell| {
            let is_party = self.vocabulary.has(&cell.name, NamePart::Party);
            let is_sent = self.calls.argument_names.contains(&plain(&cell.name));
            let is_state = columns::has_word(&cell.name, &["status", "state"]);
            let may_tell_apart = || {
                let has = |part| self.vocabulary.has(&cell.name, part);
                is_ours
                    && (!has(NamePart::PerRecord)
                        || cell.is_a_flag()
                        || [NamePart::Undone, NamePart::Address, NamePart::Copy].into_iter().any(has))
            };
            (is_sent || is_party || money::names_a_sum(&cell.name) || may_tell_apart())
                && !is_state
                && Some(&cell.name) != kind_column
        });
        if is_ours {
            let summaries = [("kind of row", kind), ("other days", columns::other_days(&row.cells))];
            let named = |(name, value): (&str, Option<String>)| Some(Named { name: name.into(), value: value? });
            row.facts.arguments.extend(summaries.into_iter().filter_map(named));
        }
    }
}
