//! Asks the supplier what it holds. The replies are evidence: what they prove is the verdict's business.

mod answer;
mod ask;
mod control;
mod curl;
mod each;
mod list;
mod page;
mod pages;
mod record;
mod scope;
mod search;
mod source;

pub use answer::{PersonAnswer, SearchResult};
pub use ask::ask;
pub use curl::curl;
pub use each::probe;
pub use search::Search;
