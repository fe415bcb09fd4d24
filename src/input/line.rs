//! A line between the two stages, with the stream that it belongs to.

use crate::base::time::Stamp;

/// A line on its way to becoming a record.
#[derive(Clone, Debug, Default)]
pub struct StreamLine {
    pub number: u64,
    pub scope: Scope,
    pub time: Option<Stamp>,
    pub text: String,
}

/// Lines can continue one another only within a scope.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Scope {
    pub stream: String,
    /// How many envelopes were around it.
    pub depth: u8,
}

impl Scope {
    /// Narrows the stream: a pod under a heading, say.
    pub fn enter(&mut self, name: &str) {
        if !self.stream.is_empty() && !name.is_empty() {
            self.stream.push(' ');
        }
        self.stream.push_str(name);
    }
}
