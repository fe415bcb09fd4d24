//! Finds tables among lines: CSV and its relatives, and the drawn tables of psql, MySQL and Markdown.

use super::inspect;
use super::json::Object;
use super::record::MAX_RECORD;

/// A header has a column with one of these words. Without that test, any sentence with a comma would be one.
const COLUMN_WORDS: [&str; 34] = [
    "id",
    "ref",
    "reference",
    "key",
    "number",
    "no",
    "time",
    "timestamp",
    "ts",
    "date",
    "created",
    "at",
    "status",
    "state",
    "message",
    "content",
    "line",
    "log",
    "raw",
    "amount",
    "total",
    "qty",
    "quantity",
    "order",
    "tool",
    "name",
    "sku",
    "receipt",
    "invoice",
    "method",
    "url",
    "path",
    "po",
    "type",
];

pub enum TableItem {
    /// A line that is no part of a table.
    Text(u64, String),
    Row(u64, Object),
    /// A row whose quoted cell never ends.
    Unclosed(u64),
}

#[derive(Default)]
pub struct Tables {
    table: Option<Table>,
    /// The start of a row, up to a line end within a quoted cell.
    open_row: Option<(u64, String)>,
}

struct Table {
    delimiter: char,
    columns: Vec<String>,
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
        self.table.is_some() || Table::under(0, text).is_some()
    }

    pub fn is_in_cell(&self) -> bool {
        self.open_row.is_some()
    }

    pub fn offer(&mut self, number: u64, text: &str) -> Vec<TableItem> {
        let Some(table) = &mut self.table else {
            self.table = Table::under(number, text);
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
        let cells = split(&text, table.delimiter);
        table.awaits_rule &= !inspect::is_border(&text);
        let is_filler = cells.iter().all(String::is_empty) || inspect::is_border(&text) || cells == table.columns;
        if is_filler && !table.awaits_rule {
            return Vec::new();
        }
        if !table.awaits_rule && table.fits(&cells, &text) && !table.gives_way_to(&text) {
            (table.unproven, table.misfits) = (None, 0);
            let is_total = ["total", "totals", "grand total"].contains(&cells[0].to_lowercase().as_str());
            return vec![if is_total {
                TableItem::Text(number, text)
            } else {
                TableItem::Row(number, table.row(cells))
            }];
        }
        table.misfits += 1;
        if table.unproven.is_none() && table.misfits == 1 && Table::under(number, &text).is_none() {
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
        let header = self.table.take().and_then(|table| table.unproven);
        let mut found: Vec<_> = header.into_iter().map(|(number, text)| TableItem::Text(number, text)).collect();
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

impl Table {
    /// The table that `header` would start.
    fn under(number: u64, header: &str) -> Option<Self> {
        let start = header.trim_start();
        if start.starts_with(|c: char| c.is_ascii_digit() || "{[".contains(c))
            || header.len() > 4096
            || header.contains(['=', '{'])
        {
            return None;
        }
        let delimiter = ['│', '|', '\t', ';', ',']
            .into_iter()
            .max_by_key(|mark| header.matches(*mark).count())
            .filter(|mark| header.contains(*mark))?;
        let columns = split(header, delimiter);
        let named: Vec<_> = columns.iter().filter(|column| !column.is_empty()).collect();
        let is_name = |name: &&String| {
            name.starts_with(|c: char| c.is_alphabetic() || "@_#".contains(c))
                && name.split(' ').count() <= 5
                && !name.contains([':', '"', '\'', '|'])
                // A traceback quotes calls, and each of its frames has three cells.
                && name.contains('(') == name.contains(')')
        };
        let known = named.iter().filter(|name| has_column_word(name)).count();
        let needed = if delimiter == ',' && header.contains(", ") { 2 } else { usize::from(named.len() < 4) };
        let may_be_service = |name: &str| !has_column_word(name) || name.ends_with(|c: char| c.is_ascii_digit());
        let awaits_rule = header
            .split_once(" | ")
            .is_some_and(|(first, _)| delimiter == '|' && !first.contains('|') && may_be_service(first.trim()));
        (named.len() >= 2
            && named.iter().all(is_name)
            && known >= needed
            && !inspect::starts_entry(header.trim_start_matches("level")))
        .then(|| Self {
            delimiter,
            columns: columns.clone(),
            unproven: Some((number, header.to_owned())),
            awaits_rule,
            misfits: 0,
        })
    }

    /// Whether a quoted cell is open at the end of `text`. A quote opens one only at a cell's start.
    fn ends_in_cell(&self, text: &str, mut quoted: bool) -> bool {
        if !quoted && (matches!(self.delimiter, '|' | '│') || text.starts_with(['{', '['])) {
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
    fn gives_way_to(&self, text: &str) -> bool {
        let known = |table: &Self| table.columns.iter().filter(|column| has_column_word(column)).count();
        let needed = if self.unproven.is_some() { known(self) + 1 } else { 2 };
        !text.contains(|c: char| c.is_ascii_digit())
            && Self::under(0, text).is_some_and(|table| known(&table) >= needed)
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

fn has_column_word(name: &str) -> bool {
    name.split(|c: char| !c.is_alphanumeric()).any(|word| {
        COLUMN_WORDS.iter().any(|known| word.eq_ignore_ascii_case(known))
            || ["Id", "ID", "Ref", "At"].iter().any(|end| word.ends_with(end))
    })
}

fn split(text: &str, delimiter: char) -> Vec<String> {
    if matches!(delimiter, '|' | '│') {
        let text = text.trim();
        let inside = text.strip_prefix(delimiter).and_then(|text| text.strip_suffix(delimiter)).unwrap_or(text);
        return inside.split(delimiter).map(|cell| cell.trim().trim_matches(['`', '"']).to_owned()).collect();
    }
    // Leading space stays where a cell may be an indented line of a log.
    let tidy = |cell: &str| {
        if cell.trim().contains(' ') && cell.starts_with("  ") || cell.starts_with("\t") || cell.starts_with("    ") {
            cell.trim_end()
        } else {
            cell.trim()
        }
        .to_owned()
    };
    if !text.contains('"') {
        return text.split(delimiter).map(tidy).collect();
    }
    let mut reader =
        csv::ReaderBuilder::new().has_headers(false).delimiter(delimiter as u8).from_reader(text.as_bytes());
    reader.records().flatten().next().map(|cells| cells.iter().map(tidy).collect()).unwrap_or_default()
}
