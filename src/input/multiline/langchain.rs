//! The lines of one message of LangChain's `pretty_print` go in, from its banner on; one entry comes out.

use super::traceback::Traceback;
use super::wrapping::push_line;
use crate::input::inspect;

pub struct LangChainMessage {
    has_body: bool,
    has_calls: bool,
}

impl LangChainMessage {
    pub fn start(text: &str) -> Option<Self> {
        is_banner(text).then_some(Self { has_body: false, has_calls: false })
    }

    pub fn extend(&mut self, text: &mut String, line: &str, after_blank: bool) -> bool {
        let next = line.trim();
        let is_inset = inspect::indent(line) > 0;
        // Nothing marks a message's end, so a log that follows must not be taken for more of it.
        let is_over = self.has_body && !is_inset && next != "Tool Calls:" && (after_blank || self.has_calls);
        let is_other = next.starts_with("==")
            || (!is_inset && (inspect::starts_entry(next) || (self.has_body && Traceback::starts(next))));
        if is_over || is_other {
            return false;
        }
        self.has_body |= !next.starts_with("Name: ");
        self.has_calls |= next == "Tool Calls:";
        push_line(text, line);
        true
    }
}

fn is_banner(text: &str) -> bool {
    let text = text.trim();
    text.ends_with("==") && text.trim_matches(['=', ' ']).ends_with(" Message")
}
