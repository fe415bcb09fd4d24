//! The lines of a Python traceback and its causes go in, plain, grouped or drawn by rich; one entry comes out.

use super::wrapping::{SCREEN_WIDTHS, inside_box, is_cut_in_word, push_line};
use crate::input::inspect;

const HEADING: &str = "Traceback (most recent call last):";
const LINKS: [&str; 2] = ["During handling of the above", "The above exception was the"];

pub struct Traceback {
    indent: usize,
    expects: Expects,
    /// Within rich's box around one exception of a group.
    in_member: bool,
    /// The last line as it was printed, and the longest so far.
    above: String,
    width: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Expects {
    Frames,
    /// More of the message, or a link to the next exception.
    Link,
    NextException,
}

impl Traceback {
    /// The heading, or a frame if the heading was cut off.
    pub fn starts(text: &str) -> bool {
        is_heading(text) || (text.starts_with("File \"") && text.contains("\", line "))
    }

    pub fn start(text: &mut String) -> Option<Self> {
        let first = Some(text.trim()).filter(|first| Self::starts(first))?;
        let inset = if first.starts_with(['F', '+']) { 2 } else { 0 };
        let traceback = Self {
            indent: inspect::indent(text).saturating_sub(inset),
            expects: Expects::Frames,
            in_member: false,
            above: first.to_owned(),
            width: first.chars().count(),
        };
        *text = if first.starts_with(['╭', '┌']) { HEADING } else { first }.to_owned();
        Some(traceback)
    }

    pub fn extend(&mut self, text: &mut String, line: &str, after_blank: bool) -> bool {
        let next = line.trim();
        if self.extend_drawn(text, next) {
            return true;
        }
        if inspect::starts_entry(next) {
            return false;
        }
        // In rich's message column, the indentation alone says that a line belongs.
        let is_in_column = self.indent > 8 && inspect::indent(line) >= self.indent;
        let expects = self.expects_after(line, after_blank, is_in_column);
        let was_wrapped =
            self.expects == Expects::Link && !after_blank && SCREEN_WIDTHS.contains(&self.above.chars().count());
        if was_wrapped && self.indent == 0 && !is_heading(next) {
            text.push_str(line.trim_end());
        } else if expects.is_some() || (is_in_column && (after_blank || inspect::indent(line) > self.indent)) {
            push_line(text, &line[self.indent.min(inspect::indent(line))..]);
        } else if is_in_column {
            text.push_str(if is_cut_in_word(&self.above, next, self.width) { "" } else { " " });
            text.push_str(next);
        } else {
            return false;
        }
        self.expects = expects.unwrap_or(self.expects);
        self.width = self.width.max(next.chars().count());
        next.clone_into(&mut self.above);
        true
    }

    /// What may follow `line`, if it is a further line of the traceback.
    fn expects_after(&self, line: &str, after_blank: bool, is_wrapped: bool) -> Option<Expects> {
        let next = line.trim();
        let is_inset = inspect::indent(line) > self.indent;
        let is_grouped = next.starts_with("| ") || next == "|" || next.starts_with("+-");
        Some(match self.expects {
            _ if LINKS.iter().any(|link| next.starts_with(link)) => Expects::NextException,
            _ if is_grouped => Expects::Link,
            Expects::NextException if is_heading(next) => Expects::Frames,
            _ if is_heading(next) => return None,
            Expects::Frames if is_inset || Self::starts(next) || matches!(next, "..." | "…" | "[...]") => {
                Expects::Frames
            }
            Expects::Frames | Expects::NextException if exception_class(next).is_some() => Expects::Link,
            _ if is_wrapped => return None,
            // Source code, where the paste has lost its indentation.
            Expects::Frames if Self::starts(&self.above) || next.starts_with(['^', '~']) => Expects::Frames,
            Expects::Link if !after_blank && (is_inset || continues_message(next)) => Expects::Link,
            _ => return None,
        })
    }

    /// Spells a line of rich's boxes as Python would print it.
    fn extend_drawn(&mut self, text: &mut String, next: &str) -> bool {
        let in_box = self.expects == Expects::Frames || self.in_member;
        if let Some(inside) = inside_box(next).filter(|_| in_box) {
            let (mark, inside) = match inside_box(inside) {
                Some(nested) if self.in_member => ("  |  ", nested),
                _ => (if self.in_member { "  |" } else { " " }, inside),
            };
            if !inside.trim().is_empty() && !inside.trim().starts_with(['╭', '╰']) {
                push_line(text, &format!("{mark}{inside}"));
            }
        } else if next.starts_with(['╰', '└']) && in_box {
            self.in_member = false;
        } else if next.starts_with(['╭', '┌']) && next.contains("Sub-exception") {
            self.in_member = true;
        } else if next.starts_with(['╭', '┌']) && is_heading(next) && self.expects == Expects::NextException {
            self.expects = Expects::Frames;
            push_line(text, HEADING);
        } else {
            return false;
        }
        true
    }
}

fn is_heading(text: &str) -> bool {
    let is_framed = text.starts_with(['+', '╭', '┌']) || text.starts_with("Exception Group");
    text.starts_with("Traceback (most recent") || (is_framed && text.contains("Traceback"))
}

/// httpx adds a link, and pydantic the name of each field.
fn continues_message(text: &str) -> bool {
    text.starts_with("For more information") || text.chars().all(|c| c.is_alphanumeric() || "_.".contains(c))
}

/// The class in `httpx.ReadTimeout`, `TypeError: fetch failed` or `Error [ERR_X]: ...`.
pub fn exception_class(text: &str) -> Option<&str> {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && !"_.$<>".contains(c)).unwrap_or(text.len());
    let (class, rest) = text.split_at(end);
    let is_class = class.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && class.contains(|c: char| c.is_ascii_uppercase() || c == '.');
    (is_class && (rest.is_empty() || [":", "\n", " [", " (0x"].iter().any(|start| rest.starts_with(start))))
        .then_some(class)
}

pub fn is_qualified_class(class: &str) -> bool {
    class
        .rsplit_once('.')
        .is_some_and(|(_, name)| ["Error", "Exception", "Timeout"].iter().any(|end| name.ends_with(end)))
}

/// One of a traceback's lines that are not indented.
pub fn is_own_line(text: &str) -> bool {
    is_heading(text)
        || LINKS.iter().any(|link| text.starts_with(link))
        || exception_class(text).is_some_and(is_qualified_class)
}

/// Whether one line can only be understood with those around it.
pub fn is_part_of_trace(text: &str) -> bool {
    let is_indented = inspect::indent(text) > 1 || text.starts_with('\t');
    !text.trim_end().contains('\n') && (is_indented || is_own_line(text))
}
