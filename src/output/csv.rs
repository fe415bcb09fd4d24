//! `--format csv`: a report goes in; the worklist comes out, a row for each listed action.

use std::io::{self, Seek, Write};

use rust_decimal::Decimal;
use tempfile::SpooledTempFile;

use crate::model::report::{ActionReport, Report, TakeActions};
use crate::report::words::{arguments, one_line};
use crate::report::worklist;

/// In bytes.
const MOST_HELD: usize = 8 << 20;

enum Cell {
    Text(fn(&ActionReport) -> Option<String>),
    Number(fn(&ActionReport) -> Option<Decimal>),
}

const COLUMNS: &[(&str, Cell)] = &[
    ("todo", Cell::Text(|it| Some(it.todo.to_string()))),
    ("tool", Cell::Text(|it| Some(it.tool.clone()))),
    ("our_ref", Cell::Text(|it| it.our_ref.clone())),
    ("amount", Cell::Number(|it| it.amount.as_deref()?.parse().ok())),
    ("currency", Cell::Text(|it| it.currency.clone())),
    ("keep", Cell::Text(|it| it.receipt_to_keep().cloned())),
    ("reverse", Cell::Text(|it| Some(it.reverse.join(" ")))),
    ("reissue_key", Cell::Text(|it| it.reissue_key.clone())),
    ("total", Cell::Number(|it| worklist::share(it).filter(|_| it.class.is_some()))),
    ("effect", Cell::Text(|it| Some(it.effect.to_string()))),
    ("leaning", Cell::Text(|it| it.leaning.map(|leaning| leaning.to_string()))),
    ("receipts", Cell::Text(|it| Some(it.receipts.join(" ")))),
    ("keys", Cell::Text(|it| Some(it.keys.join(" ")))),
    ("first_seen", Cell::Text(|it| it.first_seen.map(|time| time.to_string()))),
    ("not_before", Cell::Text(|it| it.not_before.map(|time| time.to_string()))),
    ("owner", Cell::Text(|it| it.owner.clone())),
    ("id", Cell::Text(|it| Some(it.id.clone()))),
    ("verdict", Cell::Text(|it| Some(it.headline.clone()))),
    ("arguments", Cell::Text(|it| Some(arguments(it, 1000)))),
    ("evidence", Cell::Text(|it| it.timeline.first().map(|entry| entry.quote.at.to_string()))),
];

/// `more` gives the actions that follow the report's own.
pub fn write(
    out: &mut impl Write,
    report: &Report,
    more: impl FnOnce(&mut TakeActions<'_>) -> io::Result<()>,
) -> io::Result<()> {
    // The first bytes turn on the last row, so a long list waits on the disk.
    let (mut table, mut is_ascii) = (csv::Writer::from_writer(SpooledTempFile::new(MOST_HELD)), true);
    table.write_record(COLUMNS.iter().map(|(name, _)| name))?;
    let mut add = |actions: &[ActionReport]| {
        for action in actions {
            table.write_record(COLUMNS.iter().map(|(_, cell)| match cell {
                Cell::Text(text) => {
                    let text = as_text(&text(action).unwrap_or_default());
                    is_ascii &= text.is_ascii();
                    text
                }
                Cell::Number(number) => number(action).map(|number| number.to_string()).unwrap_or_default(),
            }))?;
        }
        Ok(())
    };
    add(&report.actions)?;
    more(&mut add)?;
    let mut rows = table.into_inner().map_err(csv::IntoInnerError::into_error)?;
    // Without a byte order mark, Excel takes the file for its local code page.
    out.write_all(if is_ascii { b"" } else { "\u{feff}".as_bytes() })?;
    rows.rewind()?;
    io::copy(&mut rows, out).map(drop)
}

/// A leading apostrophe keeps a spreadsheet from running a formula, or from changing digits as it makes a number.
fn as_text(value: &str) -> String {
    let is_formula =
        |text: &str| text.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    // Where the separator is a semicolon, a cell starts after each one.
    let parts: Vec<_> = one_line(value)
        .split(';')
        .map(|part| if is_formula(part) { format!("'{part}") } else { part.into() })
        .collect();
    let value = parts.join(";");
    let is_number = value.starts_with(|first: char| first.is_ascii_digit()) && value.parse::<f64>().is_ok();
    let survives = value.len() <= 11 && value.parse::<u64>().is_ok_and(|number| number.to_string() == value);
    if is_number && !survives { format!("'{value}") } else { value }
}
