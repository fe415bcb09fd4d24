//! Cells that are set apart by spaces alone, as `kubectl` and `column -t` print them. A line goes in; they come out.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// Words with single spaces between them.
static CELL: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\S+(?: \S+)*").expect("the pattern is valid"));

/// Each cell, and where it stands, in characters.
pub fn cells(text: &str) -> (Vec<String>, Vec<Range<usize>>) {
    let mut counted = (0, 0);
    let mut position = |byte: usize| {
        counted = (byte, counted.1 + text[counted.0..byte].chars().count());
        counted.1
    };
    CELL.find_iter(text).map(|cell| (cell.as_str().to_owned(), position(cell.start())..position(cell.end()))).unzip()
}

/// One cell for each of a header's `names`, or none if the line does not follow them.
pub fn under(names: &[Range<usize>], text: &str) -> Vec<String> {
    let (found, places) = cells(text);
    // A paste may have lost its alignment.
    by_place(names, &found, places).or((found.len() == names.len()).then_some(found)).unwrap_or_default()
}

/// Whether it is set left or right, a cell overlaps its own name. The last may hold wide spaces.
fn by_place(names: &[Range<usize>], found: &[String], places: Vec<Range<usize>>) -> Option<Vec<String>> {
    let (mut row, last) = (vec![String::new(); names.len()], names.len().checked_sub(1)?);
    for (cell, place) in found.iter().zip(places) {
        let mut columns = (0..=last).filter(|&at| place.start < names[at].end && names[at].start < place.end);
        match (columns.next(), columns.next()) {
            _ if names[last].start <= place.start => row[last] = format!("{} {cell}", row[last]).trim().to_owned(),
            (Some(at), None) if row[at].is_empty() => row[at].clone_from(cell),
            _ => return None,
        }
    }
    (super::cells::filled(&row).count() * 2 > names.len()).then_some(row)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_goes_with_the_name_above_it() {
        let (_, names) = cells("ID      OUR REF    AMOUNT  NOTE");
        assert_eq!(under(&names, "V-1               1200.00  left  at door"), ["V-1", "", "1200.00", "left at door"]);
        assert_eq!(under(&names, "V-2     MOVE-2       9.50"), ["V-2", "MOVE-2", "9.50", ""]);
        assert!(under(&names, "Showing 2 of 2 vans").is_empty());
    }
}
