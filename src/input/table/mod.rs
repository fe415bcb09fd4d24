//! Finds tables among lines: CSV and its relatives, and the tables that psql, MySQL, Markdown and terminals print.
//!
//! Lines go in. Rows come out as objects, and all other lines as they were.

mod aligned;
mod cells;
mod header;
pub mod json_lines;
mod vertical;

use std::ops::Range;

use self::header::Header;
use self::vertical::VerticalRow;
use super::envelope::document;
use super::inspect;
use super::json::Object;
use super::record::MAX_RECORD;

pub enum TableItem {
    /// A line that is no part of a table.
    Text(u64, String),
    Row(u64, Object),
    /// A row whose quoted cell never ends.
    Unclosed(u64),
}

#[derive(Default)]
pub struct Tables {
    table: Option<OpenTable>,
    /// The start of a row, up to a line end within a quoted cell.
    open_row: Option<(u64, String)>,
    vertical: Option<VerticalRow>,
}

struct OpenTable {
    delimiter: char,
    columns: Vec<String>,
    /// Where the names stand, if the delimiter is a space.
    places: Vec<Range<usize>>,
    /// The header's line, until a row proves that it is one.
    unproven: Option<(u64, String)>,
    /// The header may be a line under Compose's `api-1  | `, until a rule is drawn below it.
    awaits_rule: bool,
    /// Lines since the last row that were not rows.
    misfits: u8,
}

impl Tables {
    /// Whether [`Self::offer`] could do anything but give the line back.
    pub fn wants(&self, text: &str) -> bool {
        self.is_open() || Header::of(text).is_some() || VerticalRow::starting(0, text).is_some()
    }

    pub fn is_open(&self) -> bool {
        self.table.is_some() || self.vertical.is_some()
    }

    /// A spreadsheet that opened a file as one column saves each line as a quoted cell. This is the line.
    pub fn line_in_one_cell(&self, text: &str) -> Option<String> {
        let own_delimiter = self.table.as_ref().map(|table| table.delimiter);
        let line = (!self.is_in_cell()).then(|| cells::only_quoted(text, own_delimiter))??;
        let is_row = own_delimiter.is_some_and(|delimiter| line.contains(delimiter));
        (line.contains('"') || is_row || inspect::starts_entry(&line) || Header::of(&line).is_some()).then_some(line)
    }

    pub fn is_in_cell(&self) -> bool {
        self.open_row.is_some()
    }

    pub fn offer(&mut self, number: u64, text: &str) -> Vec<TableItem> {
        if self.vertical.as_mut().is_some_and(|row| row.add(text)) {
            return Vec::new();
        }
        let mut found = if self.vertical.is_some() { self.end() } else { Vec::new() };
        let is_a_row = |table: &OpenTable| self.is_in_cell() || table.fits(&table.cells(text), text);
        match VerticalRow::starting(number, text).filter(|_| !self.table.as_ref().is_some_and(is_a_row)) {
            Some(row) => {
                found.extend(self.end());
                self.vertical = Some(row);
            }
            None => found.extend(self.offer_row(number, text)),
        }
        found
    }

    fn offer_row(&mut self, number: u64, text: &str) -> Vec<TableItem> {
        let Some(table) = &mut self.table else {
            self.table = OpenTable::under(number, text);
            return if self.table.is_some() { Vec::new() } else { vec![TableItem::Text(number, text.to_owned())] };
        };
        let in_cell = table.ends_in_cell(text, self.open_row.is_some());
        let (number, text) = match self.open_row.take() {
            Some((first, start)) => (first, start + "\n" + text),
            None => (number, text.to_owned()),
        };
        if in_cell {
            let is_too_long = text.len() > MAX_RECORD;
            self.open_row = Some((number, text));
            return if is_too_long { self.end() } else { Vec::new() };
        }
        let cells = table.cells(&text);
        table.awaits_rule &= !inspect::is_border(&text);
        let is_blank = cells.iter().all(String::is_empty) && (!cells.is_empty() || table.places.is_empty());
        let is_filler = is_blank || inspect::is_border(&text) || cells == table.columns;
        if is_filler && !table.awaits_rule {
            return Vec::new();
        }
        if !table.awaits_rule && table.fits(&cells, &text) && !table.gives_way_to(&text, &cells) {
            (table.unproven, table.misfits) = (None, 0);
            let is_caption = cells::filled(&table.columns).count() > 3 && cells::is_caption(&cells);
            let is_row = !is_caption && !cells::is_total(&cells);
            return vec![if is_row { TableItem::Row(number, table.row(cells)) } else { TableItem::Text(number, text) }];
        }
        table.misfits += 1;
        if table.unproven.is_none() && table.misfits == 1 && OpenTable::under(number, &text).is_none() {
            return numbered(number, &text).collect();
        }
        let mut found = self.end();
        match text.contains('\n') {
            true => found.extend(numbered(number, &text)),
            false => found.extend(self.offer(number, &text)),
        }
        found
    }

    /// Gives back whatever was held.
    pub fn end(&mut self) -> Vec<TableItem> {
        // A download with no rows is only its header, in which `error` is no failure.
        let table = self.table.take().filter(|table| !document::is_log_table(table.columns.iter()));
        let header = table.and_then(|table| table.unproven);
        let mut found: Vec<_> = header.into_iter().map(|(number, text)| TableItem::Text(number, text)).collect();
        match self.vertical.take().map(|row| (row.number, row.finish())) {
            Some((number, Ok(row))) => found.push(TableItem::Row(number, row)),
            Some((number, Err(text))) => found.extend(numbered(number, &text)),
            None => {}
        }
        if let Some((number, text)) = self.open_row.take() {
            found.push(TableItem::Unclosed(number));
            found.extend(numbered(number, &text));
        }
        found
    }
}

fn numbered(first: u64, text: &str) -> impl Iterator<Item = TableItem> {
    (first..).zip(text.split('\n')).map(|(number, line)| TableItem::Text(number, line.to_owned()))
}

impl OpenTable {
    /// The table that `text` would start.
    fn under(number: u64, text: &str) -> Option<Self> {
        let Header { delimiter, columns, places, may_be_prefix } = Header::of(text)?;
        let unproven = Some((number, text.to_owned()));
        Some(Self { delimiter, columns, places, unproven, awaits_rule: may_be_prefix, misfits: 0 })
    }

    fn cells(&self, text: &str) -> Vec<String> {
        if self.places.is_empty() { cells::split(text, self.delimiter) } else { aligned::under(&self.places, text) }
    }

    /// Whether a quoted cell is open at the end of `text`. A quote opens one only at a cell's start.
    fn ends_in_cell(&self, text: &str, mut quoted: bool) -> bool {
        if !quoted && (matches!(self.delimiter, '|' | '│' | ' ') || text.starts_with(['{', '['])) {
            return false;
        }
        let mut may_open = !quoted;
        for c in text.chars() {
            let closes = quoted && c == '"';
            quoted = if quoted { !closes } else { may_open && c == '"' };
            may_open = closes || c == self.delimiter;
        }
        quoted
    }

    /// Whether `text` heads a table of its own: the real header under a title, or that of a second table.
    fn gives_way_to(&self, text: &str, cells: &[String]) -> bool {
        // Under a title of a few cells, a header may have digits, as in `Address 1`.
        let is_wider = cells::filled(cells).count() > 2 * cells::filled(&self.columns).count();
        let needed = || if self.unproven.is_some() { header::known_names(&self.columns) + 1 } else { 2 };
        (is_wider || !text.contains(|c: char| c.is_ascii_digit()))
            && Header::of(text).is_some_and(|header| header::known_names(&header.columns) >= needed())
    }

    fn fits(&self, cells: &[String], text: &str) -> bool {
        let width = self.columns.len();
        let filled = cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        // A logger's own comma, as in `10:00:01,120 INFO`, makes no cell.
        let is_log_line = text.starts_with(['{', '['])
            || inspect::leading_stamp(text).is_some_and(|(_, rest)| {
                rest.starts_with(' ')
                    && !rest.trim_start().starts_with(self.delimiter)
                    && rest.split(self.delimiter).next().is_some_and(|words| words.len() > 6)
            });
        let is_short = cells.len() < width && cells.len() * 2 > width && cells.len() > 2;
        !is_log_line && filled <= width && (cells.len() >= width || is_short)
    }

    fn row(&self, cells: Vec<String>) -> Object {
        let mut row = Object::new();
        for (position, (column, cell)) in (1..).zip(self.columns.iter().zip(cells)) {
            if !column.is_empty() && !row.contains_key(column) {
                row.insert(column.clone(), cell.into());
            } else if !cell.is_empty() {
                row.insert(format!("column {position}"), cell.into());
            }
        }
        row
    }
}
