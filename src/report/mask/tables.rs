//! Text goes in; the cells that stand under a secret's name in a table come out.

use std::ops::Range;

use super::named::names_a_secret;
use super::value::place;

/// A query's result is printed as lines, or given as a list of names and a list of rows.
pub fn in_text(text: &str) -> Vec<Range<usize>> {
    let mut cells = Vec::new();
    if text.contains('\n') {
        // The table may be one string of a JSON line.
        let lines = text.split('\n').map(|line| line.rsplit("\":").next().unwrap_or(line));
        let rows = text.split('\n').map(|line| line.split("\",\"").next().unwrap_or(line));
        let lines: Vec<(&str, &str)> = lines.zip(rows).collect();
        cells.extend(['|', '\t', ','].into_iter().flat_map(|separator| under_secrets(&lines, separator)));
    }
    if text.contains("[[") {
        let lists = text.split(']').map(|part| part.rsplit('[').next().unwrap_or(part));
        cells.extend(under_secrets(&lists.map(|list| (list, list)).collect::<Vec<_>>(), ','));
    }
    cells.into_iter().map(|cell| place(text, cell)).collect()
}

/// Each line comes as it would read as a header, and as it would read as a row.
fn under_secrets<'t>(lines: &[(&'t str, &'t str)], separator: char) -> Vec<&'t str> {
    let cells = |line: &'t str| -> Vec<&'t str> {
        line.split(separator).map(|cell| cell.trim_matches([' ', '"', '\'', '\\', '}'])).collect()
    };
    let (mut header, mut secrets): (Vec<bool>, _) = (Vec::new(), Vec::new());
    // The rule under a header has no letter or digit.
    for (as_header, as_row) in lines.iter().filter(|(_, row)| row.contains(char::is_alphanumeric)) {
        let row = cells(as_row);
        if header.len() > 1 && header.contains(&true) && row.len() == header.len() {
            secrets.extend(row.into_iter().zip(&header).filter(|(_, is_secret)| **is_secret).map(|(cell, _)| cell));
        } else {
            header = cells(as_header).into_iter().map(names_a_secret).collect();
        }
    }
    secrets
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_column_of_a_secret_is_found() {
        for table in [
            "| Service | Password |\n|---|---|\n| vans | first |\n| depot | second |",
            " service | api_key \n---------+---------\n vans    | first\n depot   | second\n(2 rows)",
            "client_secret,service\nfirst,vans\nsecond,depot",
            "{\"tool\":\"query\",\"result\":\"service\ttoken\nvans\tfirst\ndepot\tsecond\",\"ms\":4}",
            r#"{"columns":["service","api_token"],"rows":[["vans","first"],["depot","second"]]}"#,
        ] {
            let found: Vec<&str> = in_text(table).into_iter().map(|cell| &table[cell]).collect();
            assert_eq!(found, ["first", "second"], "{table}");
        }
        assert!(in_text("| Service | Owner |\n| vans | ops |").is_empty());
    }
}
