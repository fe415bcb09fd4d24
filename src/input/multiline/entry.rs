//! A line and its indented lines, stack frames and object dumps go in; one entry comes out.

use super::traceback::{self, Traceback, is_qualified_class};
use super::wrapping::{SCREEN_WIDTHS, inside_box, push_line};
use crate::input::inspect;
use crate::input::json::{self, Brackets, Parses};
use crate::input::paste::headings;
use crate::input::record::Form;

/// Each further piece has the whole parsed again.
const MAX_WRAPPED: usize = 64 << 10;

pub struct LogEntry {
    indent: usize,
    /// The length of the last line as it was printed, and whether it ended in a space.
    above: (usize, bool),
    /// Those of the text so far, counted once a line might continue it.
    brackets: Option<Brackets>,
    has_frames: bool,
    in_goroutine: bool,
}

impl LogEntry {
    pub fn start(text: &mut String) -> Self {
        if let Some(inside) = inside_box(text) {
            *text = inside.to_owned();
        }
        let (indent, above) = (inspect::indent(text), measure(text));
        text.truncate(text.trim_end().len());
        text.drain(..indent.min(text.len()));
        Self { indent, above, brackets: None, has_frames: false, in_goroutine: false }
    }

    pub fn extend(&mut self, text: &mut String, line: &str, after_blank: bool) -> bool {
        let next = line.trim();
        if inspect::starts_entry(next) || Traceback::starts(next) {
            return false;
        }
        let is_frame = is_frame(next);
        self.in_goroutine |= next.starts_with("goroutine ") && next.ends_with("]:");
        let continues = is_frame
            || ["Caused by", "└", "⎿", "--- End of ", "---> ", "** ("].iter().any(|mark| next.starts_with(mark))
                && !inspect::is_border(next)
            || (self.in_goroutine && is_go_frame(line))
            || is_detail_under_tag(text, line)
            || (next.starts_with(['}', ']']) && self.is_in_dump(text))
            || is_in_php_dump(text, next)
            || (!after_blank && self.takes_indented(text, line));
        if continues {
            self.has_frames |= is_frame || self.in_goroutine;
            if let Some(brackets) = &mut self.brackets {
                brackets.in_string = false;
                brackets.feed(next);
            }
            push_line(text, line.get(self.indent.min(inspect::indent(line))..).unwrap_or(line));
        } else if !after_blank && self.is_wrapped(text, line) {
            text.push_str(if self.above.1 { " " } else { "" });
            text.push_str(line.trim_end());
            self.brackets = None;
        } else {
            return false;
        }
        self.above = measure(line);
        true
    }

    /// Whether `line` is the rest of a line that a screen or a mail program broke in two.
    fn is_wrapped(&self, text: &str, line: &str) -> bool {
        let (width, _) = self.above;
        if width < 60 || text.len() > MAX_WRAPPED || text.contains('\n') || text.ends_with("...") || text.ends_with('…')
        {
            return false;
        }
        let length = line.chars().count();
        match text.find("{\"").map(|at| &text[at..]).filter(|json| json::parses(json) == Parses::SoFar) {
            Some(json) => {
                (line.contains(['"', '}']) || length == width) && json::parses(&format!("{json}{line}")) != Parses::No
            }
            None => {
                // A line that is torn within its time starts like the one above.
                let is_own_line = line.starts_with(['{', '['])
                    || text.starts_with(line)
                    || headings::is_marked(line)
                    || traceback::exception_class(line).is_some_and(is_qualified_class);
                SCREEN_WIDTHS.contains(&width) && length <= width && inspect::starts_with_stamp(text) && !is_own_line
            }
        }
    }

    pub fn form(&self, text: &str) -> Form {
        let thrown = ["Exception in thread ", "Unhandled exception", "Uncaught ", "panic: "]
            .iter()
            .any(|start| text.starts_with(start));
        let class = traceback::exception_class(text)
            .filter(|class| ["Error", "Exception", "Timeout"].iter().any(|word| class.contains(word)));
        let is_trace = (self.has_frames && (thrown || class.is_some())) || class.is_some_and(is_qualified_class);
        if is_trace { Form::Trace } else { Form::Entry }
    }

    fn takes_indented(&mut self, text: &str, line: &str) -> bool {
        let next = line.trim_start();
        if inspect::indent(line) <= self.indent {
            // A dump that has lost its indentation.
            return next.starts_with('"') && next.contains("\":") && self.is_in_dump(text);
        }
        if inspect::indent(line) == 1 && self.is_wrapped(text, line) {
            return false;
        }
        if self.is_in_dump(text) || text.contains('\n') {
            return true;
        }
        // Under a sentence, indented lines are a quoted log; under a list item, further items.
        let is_typed = inspect::is_prose(text) && traceback::exception_class(text).is_none();
        let is_item = next.starts_with("- ") || next.starts_with("> ");
        // Next.js indents each line of its access log.
        let is_a_request = ["GET /", "POST /"].iter().any(|start| next.starts_with(start)) && !text.ends_with(':');
        !is_typed && !is_item && !is_a_request && (!next.starts_with("{\"") || text.ends_with([':', ']']))
    }

    fn is_in_dump(&mut self, text: &str) -> bool {
        !self.brackets.get_or_insert_with(|| Brackets::of(text)).open.is_empty()
    }
}

fn measure(line: &str) -> (usize, bool) {
    (line.chars().count(), line.ends_with(' '))
}

/// `print_r` opens a structure on the line after its type, and closes it with no indentation.
fn is_in_php_dump(text: &str, next: &str) -> bool {
    let opens = next == "(" && (text.ends_with("Array") || text.ends_with(" Object"));
    opens || ((next == ")" || next.contains("] => ")) && text.contains("\n(\n") && !text.ends_with("\n)"))
}

/// `[plugin]    Name: value`, under a line with the same tag.
fn is_detail_under_tag(text: &str, line: &str) -> bool {
    let tagged = line.strip_prefix('[').and_then(|line| line.split_once("]    "));
    tagged.is_some_and(|(tag, detail)| {
        let heading = text.strip_prefix('[').and_then(|text| text.strip_prefix(tag)?.strip_prefix("] "));
        let is_label =
            |(label, _): (&str, &str)| label.chars().all(|letter| letter.is_alphabetic() || " -".contains(letter));
        heading.is_some_and(|heading| !heading.starts_with(' '))
            && !inspect::starts_entry(detail)
            && detail.split_once(": ").is_some_and(is_label)
    })
}

/// A frame of Java, Node, .NET or Ruby.
fn is_frame(text: &str) -> bool {
    let is_place = |place: &str| {
        place.contains('(') || place.rsplit(':').next().is_some_and(|column| column.parse::<u32>().is_ok())
    };
    text.strip_prefix("at ").is_some_and(|place| is_place(place) && !inspect::starts_with_stamp(place))
        || inspect::is_ruby_frame(text)
        || (text.starts_with("... ") && (text.ends_with(" more") || text.ends_with(" omitted")))
}

fn is_go_frame(line: &str) -> bool {
    line.starts_with('\t')
        || line.starts_with("goroutine ")
        || line.starts_with("created by ")
        || (line.ends_with(')') && line.split('(').next().is_some_and(|function| !function.contains(' ')))
}
