//! Rewrites a record's sums as its call wrote them, wherever the two are one sum.

use std::collections::BTreeMap;

use super::records::Row;
use crate::base::money::{self, Money};
use crate::base::text::plain;
use crate::model::event::Named;

/// For a record that stands alone.
pub fn respell(cells: &mut [Named], sent: &[Named]) {
    for cell in cells.iter_mut().filter(|cell| money::names_a_sum(&cell.name)) {
        let same = twins(cell, sent).find(|sent| Money::may_be_same(&sent.value, &cell.value) == Some(true));
        cell.value = same.map_or_else(|| plainly(&cell.value), |sent| sent.value.clone());
    }
}

/// An export keeps to one unit for each tool and currency, so a row in another unit than the rest is a mismatch.
pub fn respell_all(rows: &mut [Row<'_>]) {
    let unit_of = |row: &Row<'_>| {
        let currency = row.cells.iter().find(|cell| plain(&cell.name) == "currency");
        (row.intent.map(|intent| intent.tools.clone()), currency.map(|cell| plain(&cell.value)))
    };
    let mut votes: BTreeMap<_, BTreeMap<i8, usize>> = BTreeMap::new();
    for row in rows.iter() {
        for cell in row.facts.arguments.iter().filter(|cell| money::names_a_sum(&cell.name)) {
            let mut same = twins(cell, sent(row)).filter(|it| Money::may_be_same(&it.value, &cell.value) == Some(true));
            if let Some(&shift) =
                same.next().map(|sent| Money::shifts(&sent.value, &cell.value)).unwrap_or_default().first()
            {
                *votes.entry(unit_of(row)).or_default().entry(shift).or_default() += 1;
            }
        }
    }
    for row in rows {
        let counts = votes.get(&unit_of(row)).into_iter().flatten();
        let usual = counts.max_by_key(|&(&shift, &count)| (count, shift == 0)).map_or(0, |(&shift, _)| shift);
        let sent = sent(row);
        for cell in row.facts.arguments.iter_mut().filter(|cell| money::names_a_sum(&cell.name)) {
            let same = twins(cell, sent).find(|sent| Money::shifts(&sent.value, &cell.value).contains(&usual));
            cell.value = same.map_or_else(|| plainly(&cell.value), |sent| sent.value.clone());
        }
    }
}

fn sent<'c>(row: &Row<'c>) -> &'c [Named] {
    row.intent.map_or(&[], |intent| &intent.arguments)
}

fn twins<'s>(cell: &Named, sent: &'s [Named]) -> impl Iterator<Item = &'s Named> + use<'s> {
    let name = plain(&cell.name);
    sent.iter().filter(move |field| plain(&field.name) == name)
}

fn plainly(sum: &str) -> String {
    Money::parse(sum).map_or_else(|| sum.to_owned(), |money| money.value.to_string())
}
