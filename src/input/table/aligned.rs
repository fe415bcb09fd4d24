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
    if found.len() == names.len() {
        return found;
    }
    // Whether it is set left or right, a cell overlaps its own name. The last may hold wide spaces.
    let mut row = vec![String::new(); names.len()];
    for (cell, place) in found.into_iter().zip(places) {
        let is_in_last = names.last().is_some_and(|last| last.start <= place.start);
        let mut columns = (0..names.len()).filter(|&at| place.start < names[at].end && names[at].start < place.end);
        match (columns.next(), columns.next()) {
            _ if is_in_last => row[names.len() - 1] = format!("{} {cell}", row[names.len() - 1]).trim().to_owned(),
            (Some(at), None) if row[at].is_empty() => row[at] = cell,
            _ => return Vec::new(),
        }
    }
    if super::cells::filled(&row).count() * 2 > names.len() { row } else { Vec::new() }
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
