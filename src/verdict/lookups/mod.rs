//! What the supplier said it holds, and which attempts that rules out.
//!
//! An answer comes from an export, from a read in the logs, or from a live lookup or a person. Each becomes a
//! [`Lookup`], and all are weighed by one rule.

mod apply;
mod exports;
mod logged;
mod lookup;
mod replied;
mod weigh;
mod write;

pub use apply::{LookupIndex, apply};
pub use exports::{Control, Coverage, Exports};
pub use lookup::Lookup;
pub use write::{is_change, requests as write_requests};
