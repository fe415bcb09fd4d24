//! Gathers a JSON value that is printed over several lines.

use crate::input::inspect;
use crate::input::json::Brackets;
use crate::input::line::StreamLine;
use crate::input::record::MAX_RECORD;

pub struct OpenValue {
    /// The first line, with the others after `\n`.
    pub line: StreamLine,
    brackets: Brackets,
}

impl OpenValue {
    /// Gives the line back unless it opens a value that a further line can continue.
    pub fn start(line: StreamLine) -> Result<Self, StreamLine> {
        if line.text.ends_with('}') && line.text.starts_with("{\"") {
            return Err(line);
        }
        let brackets = Brackets::of(&line.text);
        if brackets.open.is_empty() || brackets.in_string { Err(line) } else { Ok(Self { line, brackets }) }
    }

    /// Adds `text` if it can be the value's next line.
    pub fn extend(&mut self, text: &str) -> bool {
        let next = text.trim();
        let value_is_due = self.brackets.last == b':'
            || (self.brackets.open.last() == Some(&b'[') && matches!(self.brackets.last, b'[' | b','));
        let fits = match next.bytes().next() {
            None | Some(b'"' | b'}' | b']' | b',') => true,
            _ if inspect::starts_entry(next) => false,
            Some(b'{' | b'[') => value_is_due,
            _ => inspect::indent(text) > inspect::indent(&self.line.text) || matches!(next, "..." | "…"),
        };
        if fits {
            self.brackets.feed(next);
            // A string that a line leaves open was cut.
            self.brackets.in_string = false;
            self.line.text.push('\n');
            self.line.text.push_str(text);
        }
        fits
    }

    pub fn is_done(&self) -> bool {
        self.brackets.open.is_empty() || self.line.text.len() > MAX_RECORD
    }
}
