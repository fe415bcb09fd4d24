//! Rows that are printed one field to a line, as by psql's `\x` and MySQL's `\G`. Lines go in, and rows come out.

use std::sync::LazyLock;

use regex::Regex;

use crate::input::json::Object;

static HEADING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:[+┌├]?[-─]\[ RECORD \d+ \][-+─┬┼┐┤]*|\*+ \d+\. row \*+)\s*$").expect("the pattern is valid")
});
static FIELD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[|│]? *(?<name>[\pL_][\w ]*?)(?: +[|│]|:)(?: +(?<value>.*?))?[ |│]*$").expect("the pattern is valid")
});

pub struct VerticalRow {
    /// The line of its heading.
    pub number: u64,
    pub fields: Object,
}

impl VerticalRow {
    /// The row that `text` heads.
    pub fn under(number: u64, text: &str) -> Option<Self> {
        let is_heading = text.starts_with(['-', '*', '+', '─', '┌', '├']) && HEADING.is_match(text);
        is_heading.then(|| Self { number, fields: Object::new() })
    }

    /// Says whether `text` was a further field.
    pub fn add(&mut self, text: &str) -> bool {
        let Some(field) = FIELD.captures(text).filter(|field| !self.fields.contains_key(&field["name"])) else {
            return false;
        };
        let value = field.name("value").map_or("", |value| value.as_str());
        self.fields.insert(field["name"].to_owned(), value.into());
        true
    }
}
