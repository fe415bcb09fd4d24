//! A Python traceback with its chain of causes: plain, grouped, or drawn by rich.

use super::{inside_box, push_line};
use crate::input::shape;

const LINKS: [&str; 2] = ["During handling of the above exception", "The above exception was the direct cause"];

pub struct Traceback {
    indent: usize,
    expects: Expects,
    /// Rich wraps the message under its box.
    is_drawn: bool,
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
        let first = text.trim();
        if !Self::starts(first) {
            return None;
        }
        let inset = if first.starts_with(['F', '+']) { 2 } else { 0 };
        let is_drawn = first.starts_with(['╭', '┌']);
        let traceback = Self { indent: shape::indent(text).saturating_sub(inset), expects: Expects::Frames, is_drawn };
        *text = if is_drawn { "Traceback (most recent call last):" } else { first }.to_owned();
        Some(traceback)
    }

    pub fn extend(&mut self, text: &mut String, line: &str, after_blank: bool) -> bool {
        let next = line.trim();
        let is_inset = shape::indent(line) > self.indent;
        if let Some(inside) = inside_box(next).filter(|_| self.is_drawn) {
            push_line(text, &format!(" {inside}"));
            return true;
        }
        if next.starts_with(['╰', '└']) {
            return self.is_drawn;
        }
        if shape::starts_entry(next) {
            return false;
        }
        let is_grouped = next.starts_with("| ") || next == "|" || next.starts_with("+-");
        self.expects = match self.expects {
            _ if LINKS.iter().any(|link| next.starts_with(link)) => Expects::NextException,
            _ if is_grouped => Expects::Link,
            Expects::NextException if is_heading(next) => Expects::Frames,
            _ if is_heading(next) => return false,
            Expects::Frames if is_inset || Self::starts(next) || matches!(next, "..." | "…" | "[...]") => {
                Expects::Frames
            }
            Expects::Frames | Expects::NextException if exception_class(next).is_some() => Expects::Link,
            // Source code, where the paste has lost its indentation.
            Expects::Frames if text.rsplit('\n').next().is_some_and(Self::starts) || next.starts_with(['^', '~']) => {
                Expects::Frames
            }
            Expects::Link | Expects::NextException
                if self.is_drawn && self.indent > 0 && shape::indent(line) == self.indent && !after_blank =>
            {
                text.push(' ');
                text.push_str(next);
                return true;
            }
            Expects::Link if !after_blank && (is_inset || continues_message(next)) => Expects::Link,
            _ => return false,
        };
        match is_heading(next) && self.is_drawn {
            true => push_line(text, "Traceback (most recent call last):"),
            false => push_line(text, &line[self.indent.min(shape::indent(line))..]),
        }
        true
    }
}

fn is_heading(text: &str) -> bool {
    text.starts_with("Traceback (most recent call last)")
        || (text.starts_with(['+', '╭', '┌']) || text.starts_with("Exception Group")) && text.contains("Traceback")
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
