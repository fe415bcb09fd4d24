//! Large inputs go in; the few lines that must be read in full come out, with a count of the calls that were skipped.
//!
//! It knows no layout and gives no verdict. What a line means it learns from the parser, and whether a pattern of
//! lines is a healthy call it learns from the verdict on samples. `docs/architecture.md` explains it.
//!
//! 1. [`scan`] makes a compact event of each line about a call, by [`shapes`], and puts it in the [`store`].
//! 2. [`groups`] sorts the store's groups of events into patterns.
//! 3. [`choice`] decides which groups are read in full, by [`excerpts`].

mod choice;
mod excerpts;
mod groups;
mod indexer;
mod mode;
mod scan;
mod shapes;
mod store;

pub use choice::{Batch, Index, Indexed, Review};
pub use excerpts::Evidence;
pub use indexer::Indexer;
pub use mode::Mode;
