//! What is taken as known about tools before any line is linked.

use crate::parse::Vocabulary;

pub struct Tools<'a> {
    pub vocabulary: &'a Vocabulary,
    pub is_read: &'a dyn Fn(&str) -> bool,
    /// Under `--strict`, a tool that only looks like a read may write too.
    pub may_write: &'a dyn Fn(&str) -> bool,
    /// Whether the config declares `single_request`.
    pub sends_one_request: &'a dyn Fn(&str) -> bool,
    /// Whether the config declares this form of a tool's answer a success.
    pub succeeds_with: &'a dyn Fn(&str, &str) -> bool,
}
