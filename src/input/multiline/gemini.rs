//! The box that Gemini CLI draws around a tool call and its result goes in; its unwrapped text comes out.

use super::wrapping::{inside_box, is_cut_in_word};
use crate::input::json::Brackets;

pub struct ToolBox {
    /// Those of the call, until its result starts.
    call: Option<Brackets>,
    /// The line above, or nothing after a blank one.
    above: String,
    width: usize,
}

impl ToolBox {
    pub fn start(text: &mut String) -> Option<Self> {
        let inside = inside_box(text).filter(|inside| is_call(inside))?;
        // Text is inset by the mark on the left, and by one space on the right.
        let width = inside.chars().count().saturating_sub(5);
        *text = inside.trim().to_owned();
        Some(Self { call: Some(Brackets::of(text)), above: text.clone(), width })
    }

    pub fn extend(&mut self, text: &mut String, line: &str) -> bool {
        let Some(next) = inside_box(line).filter(|inside| !is_call(inside)).map(str::trim) else { return false };
        if !next.is_empty() {
            let in_call = self.call.as_mut().filter(|call| {
                !self.above.is_empty() && (!call.open.is_empty() || (call.deepest == 0 && next.starts_with('{')))
            });
            if let Some(call) = in_call {
                call.feed(next);
            } else if self.call.take().is_some() {
                self.above.clear();
            }
            if self.above.is_empty() {
                text.push('\n');
            } else if !is_cut_in_word(&self.above, next, self.width) && !self.is_cut_in_json(next) {
                text.push(' ');
            }
            text.push_str(next);
        }
        next.clone_into(&mut self.above);
        true
    }

    /// A long word starts on the line that is already begun, so the last piece of one can be short.
    fn is_cut_in_json(&self, next: &str) -> bool {
        let words = [self.above.rsplit(' ').next(), next.split(' ').next()];
        self.above.chars().count() >= self.width && words.iter().flatten().all(|word| word.contains(['"', '{', '}']))
    }
}

/// A mark of one character, then the tool.
pub fn is_call(inside: &str) -> bool {
    let mut words = inside.split_whitespace();
    let mark = words.next().filter(|mark| mark.chars().count() == 1);
    mark.is_some_and(|mark| inside.contains(" MCP Server)") || "✓✔✗✘⊷".contains(mark))
}
