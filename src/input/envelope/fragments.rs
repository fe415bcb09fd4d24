//! Rejoins the pieces into which container runtimes cut long lines.

use indexmap::IndexMap;

use crate::input::line::{Scope, StreamLine};
use crate::input::record::MAX_RECORD;

/// A container runtime splits long lines, and marks the last piece of each.
pub struct Fragment {
    pub is_stderr: bool,
    pub is_last: bool,
}

#[derive(Default)]
pub struct Fragments {
    started: IndexMap<(Scope, bool), StreamLine>,
}

impl Fragments {
    /// The whole line, once its last piece has come or it has grown past the limit.
    pub fn join(&mut self, piece: StreamLine, fragment: &Fragment) -> Option<StreamLine> {
        if fragment.is_last && self.started.is_empty() {
            return Some(piece);
        }
        let key = (piece.scope.clone(), fragment.is_stderr);
        let line = match self.started.swap_remove(&key) {
            Some(start) => StreamLine { text: start.text + &piece.text, ..start },
            None => piece,
        };
        if fragment.is_last || line.text.len() > MAX_RECORD {
            return Some(line);
        }
        self.started.insert(key, line);
        None
    }

    /// A line whose last piece never came.
    pub fn take_unfinished(&mut self) -> Option<StreamLine> {
        self.started.pop().map(|(_, line)| line)
    }
}
