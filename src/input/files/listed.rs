//! An export that is one JSON list goes in, and comes out with a line for each record, so that most can be skipped.

use serde_json::value::RawValue;

use crate::base::threads;
use crate::input::table::json_lines;

pub struct Listed {
    pub lines: Vec<String>,
    /// For each line of the export, the number of the first record that starts on it or below.
    pub first_lines: Vec<u64>,
}

/// Whether a file that starts so may be such a list.
pub fn may_be(head: &[u8]) -> bool {
    head.trim_ascii_start().strip_prefix(b"[").is_some_and(|items| items.trim_ascii_start().starts_with(b"{"))
}

/// `None` unless the list is whole, and each item is a record by itself.
pub fn split(text: &str, threads: usize) -> Option<Listed> {
    let items: Vec<&RawValue> = serde_json::from_str(text).ok()?;
    let line = |item: &&RawValue| serde_json::to_string(&json_lines::row(item.get())?).ok();
    items.first().and_then(line)?;
    let lines = threads::map(&items, threads, line).into_iter().collect::<Option<_>>()?;
    let mut starts = items.iter().map(|item| item.get().as_ptr().addr() - text.as_ptr().addr()).peekable();
    let (mut first_lines, mut next, mut end) = (Vec::new(), 1, 0);
    for line in text.split_inclusive('\n') {
        first_lines.push(next);
        end += line.len();
        next += std::iter::from_fn(|| starts.next_if(|&start| start < end)).count() as u64;
    }
    Some(Listed { lines, first_lines })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_record_is_cited_by_the_line_on_which_it_starts() {
        let text =
            "[\n {\n  \"id\": 1, \"created\": 7\n },\n {\"id\": 2, \"created\": 8}, {\"id\": 3, \"created\": 9}\n]";
        let listed = split(text, 1).unwrap();
        assert_eq!(listed.lines[0], r#"{"id":1,"created":7}"#);
        assert_eq!(listed.first_lines, [1, 1, 2, 2, 2, 4]);
    }

    #[test]
    fn a_list_that_is_cut_off_or_holds_log_entries_is_left_whole() {
        assert!(split(r#"[{"id": 1, "created": 7}, {"id": 2, "cre"#, 1).is_none());
        assert!(split(r#"[{"id": 1, "created": 7}, {"msg": "up", "created": 8}]"#, 1).is_none());
    }
}
