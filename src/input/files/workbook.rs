//! An `.xlsx` workbook goes in, and each sheet comes out as CSV, a row at a time.

use std::collections::VecDeque;
use std::io::{self, Read, Seek};

use calamine::{Cell, DataRef, ExcelDateTime, Reader, SheetType, Xlsx, XlsxError};
use regex::bytes::Regex;
use zip::ZipArchive;

use super::growth::{FREE_GROWTH, MAX_LAYERS, Sizes};
use crate::input::record::MAX_RECORD;

/// Excel's own limits.
const MAX_ROWS: u32 = 1 << 20;
const MAX_COLUMNS: u32 = 1 << 14;

/// Whether a zip file is an office document, and no archive.
pub fn is_document(archive: &ZipArchive<impl Read + Seek>) -> bool {
    ["[Content_Types].xml", "META-INF/manifest.xml"].iter().any(|part| archive.index_for_name(part).is_some())
}

/// The library holds a workbook's texts in memory and trusts its counts, so every part is measured first.
pub fn open<R: Read + Seek>(mut archive: ZipArchive<R>, sizes: &Sizes) -> Result<Xlsx<R>, String> {
    let refusal = |cause: &str| format!("{cause}; save the sheet as CSV");
    let unreadable = |error: &dyn std::error::Error| refusal(&format!("this is no readable .xlsx workbook ({error})"));
    let huge_count = Regex::new(r#"uniqueCount\s*=\s*["']\+?0*[1-9][0-9]{7}"#).expect("the pattern is valid");
    let mut room = FREE_GROWTH;
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(|error| unreadable(&error))?;
        let (is_too_large, mut xml) = (part.size() > room, Vec::new());
        if !is_too_large {
            // Counted, since an archive may hold many workbooks.
            let mut part = sizes.counting(MAX_LAYERS, part).take(room);
            room -= part.read_to_end(&mut xml).map_err(|error| unreadable(&error))? as u64;
        }
        if is_too_large || room == 0 || huge_count.is_match(&xml) {
            return Err(refusal(&format!("this workbook decompresses to over {} MiB", FREE_GROWTH >> 20)));
        }
    }
    Xlsx::new(archive.into_inner()).map_err(|error| unreadable(&error))
}

/// The names of the sheets that hold cells, and no chart.
pub fn sheets(book: &Xlsx<impl Read + Seek>) -> Vec<String> {
    let sheets = book.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    sheets.map(|sheet| sheet.name.clone()).collect()
}

/// Empty rows are kept, so that a line's number is its row's.
pub fn csv<'a, R: Read + Seek>(book: &'a mut Xlsx<R>, sheet: &str) -> Result<impl Read + use<'a, R>, XlsxError> {
    let mut cells = book.worksheet_cells_reader(sheet)?;
    let cells = std::iter::from_fn(move || cells.next_cell().transpose()).fuse();
    Ok(Csv { cells, row: Vec::new(), number: 0, width: 1, ready: VecDeque::new() })
}

struct Csv<I> {
    cells: I,
    /// The cells so far of the row with this number.
    row: Vec<String>,
    number: u32,
    /// Of the widest row so far.
    width: usize,
    ready: VecDeque<u8>,
}

impl<'a, I: Iterator<Item = Result<Cell<DataRef<'a>>, XlsxError>>> Read for Csv<I> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let mut size = 0;
        while self.ready.is_empty() {
            let Some(cell) = self.cells.next().transpose().map_err(io::Error::other)? else {
                self.end_row()?;
                break;
            };
            let ((row, column), text) = (cell.get_position(), text_of(cell.get_value()));
            size += text.len();
            if !(self.number..MAX_ROWS).contains(&row) || column >= MAX_COLUMNS || size > MAX_RECORD {
                return Err(io::Error::other(format!("row {} is out of order or too large", u64::from(row) + 1)));
            }
            if row > self.number {
                self.end_row()?;
                self.ready.extend(std::iter::repeat_n(b'\n', (row - self.number) as usize));
                self.number = row;
            }
            if !text.is_empty() {
                self.width = self.width.max(column as usize + 1);
                self.row.resize(self.width, String::new());
                self.row[column as usize] = text;
            }
        }
        self.ready.read(out)
    }
}

impl<I> Csv<I> {
    /// Writes the row without its line end.
    fn end_row(&mut self) -> io::Result<()> {
        match &std::mem::take(&mut self.row)[..] {
            [] => {}
            // One column holds the lines of a log.
            [line] => self.ready.extend(line.as_bytes()),
            cells => {
                csv::Writer::from_writer(&mut self.ready).write_record(cells)?;
                self.ready.pop_back();
            }
        }
        Ok(())
    }
}

fn text_of(value: &DataRef<'_>) -> String {
    match value {
        DataRef::Empty => String::new(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) if number.fract() == 0.0 => number.to_string(),
        // A spreadsheet shows 15 digits, so that 0.1 + 0.2 is 0.3.
        DataRef::Float(number) => format!("{number:.14e}").parse().unwrap_or(*number).to_string(),
        DataRef::Bool(flag) => flag.to_string(),
        DataRef::DateTime(time) => time_text(time),
        DataRef::Error(error) => error.to_string(),
    }
}

/// A cell counts days, so it holds a date alone if it is whole, and a time alone if it is under 1.
fn time_text(time: &ExcelDateTime) -> String {
    const DAYS_TO_YEAR_9999: f64 = 2_958_465.0;
    let days = time.as_f64();
    if time.is_duration() || !(0.0..DAYS_TO_YEAR_9999).contains(&days) {
        return days.to_string();
    }
    let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
    let fraction = if milli == 0 { String::new() } else { format!(".{milli:03}") };
    let date = (days >= 1.0).then(|| format!("{year}-{month:02}-{day:02}"));
    let clock = (days < 1.0 || days.fract() != 0.0).then(|| format!("{hour:02}:{minute:02}:{second:02}{fraction}"));
    Vec::from_iter(date.into_iter().chain(clock)).join(" ")
}
