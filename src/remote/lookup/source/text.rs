//! Takes what a supplier sent or a program printed, and gives it as JSON.

use serde_json::Value;

use crate::base::text::shortened;
use crate::config::LiveLookup;
use crate::remote::lookup::record;
use crate::report::mask;

pub fn json(bytes: &[u8]) -> Result<Value, String> {
    let bytes = without_mark(bytes);
    serde_json::from_slice(bytes).map_err(|_| match bytes.trim_ascii_start().first() {
        Some(b'<') => "the reply is a web page, not JSON; it may be a login page".into(),
        _ => "the reply is not JSON".into(),
    })
}

/// One JSON value, a JSON record on each line, or CSV. `None` if nothing was printed.
pub fn printed(bytes: &[u8], lookup: &LiveLookup) -> Result<Option<Value>, String> {
    let bytes = without_mark(bytes).trim_ascii_end();
    let records = match bytes.trim_ascii_start().first() {
        None => return Ok(None),
        Some(b'[' | b'{') => {
            let values = serde_json::Deserializer::from_slice(bytes).into_iter().collect::<Result<Vec<Value>, _>>();
            let mut values = values.map_err(|error| format!("the output is not whole JSON: {error}"))?;
            return Ok(if values.len() == 1 { values.pop() } else { Some(values.into()) });
        }
        Some(_) => b",\t;|".iter().find_map(|&separator| rows(bytes, separator, lookup)),
    };
    let records = records.ok_or("the output is neither JSON nor CSV whose header names the `id` column")?;
    records.map(|records| Some(records.into())).map_err(|error| format!("the output is not whole CSV: {error}"))
}

/// `None` unless the first line is a header with the receipt's column. Without that test, an error message would be
/// a table with no rows.
fn rows(bytes: &[u8], separator: u8, lookup: &LiveLookup) -> Option<csv::Result<Vec<Value>>> {
    let mut reader = csv::ReaderBuilder::new().delimiter(separator).trim(csv::Trim::All).from_reader(bytes);
    let header = reader.headers().ok()?.clone();
    let object = |row: &csv::StringRecord| header.iter().zip(row).collect::<Value>();
    record::receipt(&object(&header), lookup)?;
    Some(reader.records().map(|row| Ok(object(&row?))).collect())
}

fn without_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// A program's or a tool's own complaint, short and without the secrets that it may have been given.
pub fn complaint(text: &str, lookup: &LiveLookup) -> String {
    // A traceback ends with its cause, and most other messages start with it.
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let mut line =
        if text.contains("Traceback") { lines.next_back() } else { lines.next() }.unwrap_or_default().to_owned();
    let inherited = std::env::vars_os().map(|(name, value)| [name, value].map(|it| it.to_string_lossy().into_owned()));
    let own = lookup.env.iter().map(|(name, word)| [name.clone(), word.0.written.clone()]);
    for [name, value] in inherited.chain(own) {
        if value.trim().len() >= 4 && (mask::is_secret_name(&name) || lookup.variables().any(|used| used == name)) {
            line = line.replace(value.trim(), mask::MASK);
        }
    }
    shortened(&mask::text(&line), 200)
}
