//! One line of a table goes in, and its cells come out. Totals and captions are told from rows here.

use crate::base::text::is_one_of;

const TOTALS: [&str; 10] =
    ["total", "totals", "subtotal", "sum", "summe", "gesamt", "gesamtsumme", "totaal", "totale", "totalt"];

pub fn split(text: &str, delimiter: char) -> Vec<String> {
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

/// What a line holds that is one quoted cell, and perhaps empty ones after a separator that is not `own_delimiter`.
pub fn only_quoted(text: &str, own_delimiter: Option<char>) -> Option<String> {
    let is_padding = |c| matches!(c, ',' | ';' | '\t') && Some(c) != own_delimiter;
    let inside = text.strip_prefix('"')?.trim_end_matches(is_padding).strip_suffix('"')?;
    (!inside.split("\"\"").any(|part| part.contains('"'))).then(|| inside.replace("\"\"", "\""))
}

pub fn filled(cells: &[String]) -> impl Iterator<Item = &String> {
    cells.iter().filter(|cell| !cell.is_empty())
}

/// `Total`, `Grand total:` or `Total for March`, with nothing after it but figures.
pub fn is_total(cells: &[String]) -> bool {
    let is_label = |cell: &String| {
        let mut words = cell.split([' ', ':', '(']).filter(|word| !word.is_empty());
        let first = words.by_ref().find(|word| !is_one_of(word, &["grand", "sub", "net"]));
        first.is_some_and(|word| is_one_of(word, &TOTALS))
            && words
                .next()
                .is_none_or(|word| is_one_of(word, &["for", "of", "amount"]) || !word.contains(char::is_lowercase))
    };
    // A currency's code has three letters.
    let is_figure = |cell: &String| {
        cell.chars().filter(|c| c.is_alphabetic()).count() <= 3
            && cell.rfind('-').is_none_or(|at| !cell[..at].contains(char::is_alphanumeric))
    };
    let mut filled = filled(cells);
    filled.next().is_some_and(is_label) && filled.all(is_figure)
}

/// A sentence by itself: the heading of a group of rows, or a footer.
pub fn is_caption(cells: &[String]) -> bool {
    filled(cells).count() == 1 && cells[0].trim().contains(' ')
}
