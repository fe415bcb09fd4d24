//! Rejoins the pieces into which container runtimes cut long lines.

use indexmap::IndexMap;

use super::prefix::Fragment;
use super::{Lane, Line, MAX_RECORD};

#[derive(Default)]
pub struct Fragments {
    started: IndexMap<(Lane, bool), Line>,
}

impl Fragments {
    /// The whole line, once its last piece has come or it has grown past the limit.
    pub fn join(&mut self, piece: Line, fragment: &Fragment) -> Option<Line> {
        if fragment.is_last && self.started.is_empty() {
            return Some(piece);
        }
        let key = (piece.lane.clone(), fragment.is_stderr);
        let line = match self.started.swap_remove(&key) {
            Some(start) => Line { text: start.text + &piece.text, ..start },
            None => piece,
        };
        if fragment.is_last || line.text.len() > MAX_RECORD {
            return Some(line);
        }
        self.started.insert(key, line);
        None
    }

    /// A line whose last piece never came.
    pub fn take_unfinished(&mut self) -> Option<Line> {
        self.started.pop().map(|(_, line)| line)
    }
}
