//! Rows that are printed one field to a line. Lines go in, and a row comes out, or else the same lines.

use std::sync::LazyLock;

use regex::Regex;

use super::header;
use crate::input::json::Object;
use crate::input::record::MAX_RECORD;

static HEADING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:[+┌├]?[-─]\[ RECORD \d+ \][-+─┬┼┐┤]*|\*+ \d+\. row \*+)\s*$").expect("the pattern is valid")
});
static FIELD: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"^[|│]? *(?<name>[A-Za-z_][\w ]*?)(?<sign> +[|│=]|:)(?: +(?<value>.*?))?[ |│]*$";
    Regex::new(pattern).expect("the pattern is valid")
});

#[derive(Clone, Copy)]
enum Style {
    /// Under a numbered heading, as by psql's `\x` and MySQL's `\G`.
    Headed,
    /// SQLite's `-line`, with each `=` at this place.
    Aligned(usize),
    /// An item of a YAML list.
    Yaml,
}

pub struct VerticalRow {
    /// That of its first line.
    pub number: u64,
    style: Style,
    text: String,
}

impl VerticalRow {
    /// The row that `text` may start.
    pub fn starting(number: u64, text: &str) -> Option<Self> {
        let is_a_name = |name: &str| !name.is_empty() && name.bytes().all(|it| it.is_ascii_alphabetic() || it == b'_');
        let style = match text.strip_prefix("- ") {
            Some(item) => item.split_once(':').filter(|(name, _)| is_a_name(name)).map(|_| Style::Yaml)?,
            None if text.starts_with(['-', '*', '+', '─', '┌', '├']) => {
                HEADING.is_match(text).then_some(Style::Headed)?
            }
            None => Style::Aligned(sign_place(text)?),
        };
        Some(Self { number, style, text: text.to_owned() })
    }

    /// Says whether `text` was a further line of it.
    pub fn add(&mut self, text: &str) -> bool {
        let fits = self.text.len() < MAX_RECORD
            && match self.style {
                // The signs stand in one column, which a log line below the last field does not keep to.
                Style::Headed => {
                    let place = |line: &str| Some(line[..FIELD.captures(line)?.name("sign")?.end()].chars().count());
                    let first = self.text.lines().nth(1).unwrap_or(text);
                    place(text).is_some() && place(text) == place(first)
                }
                Style::Aligned(place) => sign_place(text) == Some(place),
                Style::Yaml => text.starts_with("  "),
            };
        if fits {
            self.text.extend(["\n", text]);
        }
        fits
    }

    /// Its fields, or its lines if they make no row.
    pub fn finish(self) -> Result<Object, String> {
        let fields = self.text.lines().filter_map(|line| FIELD.captures(line));
        let listed = || fields.map(|it| (it["name"].to_owned(), it.name("value").map_or("", |it| it.as_str()).into()));
        // Code and settings have such lines too.
        let is_a_row =
            |row: &Object| row.len() >= 3 && header::known_names(&row.keys().cloned().collect::<Vec<_>>()) > 0;
        let indent = |line: &str| line.len() - line.trim_start().len();
        let row = match self.style {
            Style::Headed => Some(listed().collect()),
            Style::Aligned(_) => {
                let is_set_right = self.text.lines().any(|line| indent(line) != indent(&self.text));
                Some(listed().collect()).filter(|row| is_set_right && is_a_row(row))
            }
            Style::Yaml => {
                let options = serde_saphyr::options! { strict_booleans: true };
                let items = serde_saphyr::from_str_with_options::<Vec<Object>>(&self.text, options);
                items.ok().and_then(|mut items| items.pop()).filter(is_a_row)
            }
        };
        row.ok_or(self.text)
    }
}

/// Where the `=` of `name = value` stands.
fn sign_place(text: &str) -> Option<usize> {
    let name = text.trim_start_matches(' ');
    let rest = name.trim_start_matches(|letter: char| letter.is_ascii_alphanumeric() || letter == '_');
    (rest.len() < name.len() && (rest.starts_with(" = ") || rest == " =")).then_some(text.len() - rest.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_line_below_the_last_field_is_no_field() {
        let mut row = VerticalRow::starting(1, "*************** 1. row ***************").unwrap();
        assert!(row.add("       id: VAN-310") && row.add("reference: MOVE-81"));
        assert!(!row.add("ERROR: tool book_van timed out"));
        assert_eq!(row.finish().unwrap()["reference"], "MOVE-81");
    }

    #[test]
    fn assignments_make_no_row() {
        let mut row = VerticalRow::starting(1, "    name = a").unwrap();
        assert!(row.add("    path = b") && row.add("    type = c"));
        assert!(row.finish().is_err());
    }
}
