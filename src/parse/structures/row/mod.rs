//! Rows of the supplier's records.
//!
//! A row alone gives only its cells. Which cell holds our reference and which the supplier's id, and which rows make
//! one record, is decided for each export as a whole, against what the calls in the logs sent.

mod calls;
mod cells;
mod columns;
mod export;
mod records;
mod state;
mod sums;
mod tenants;
#[cfg(test)]
mod tests;

pub(in crate::parse) use cells::{broken, facts_of, is_the_agents, read};
pub use columns::made_at;
pub use export::{apply, apply_alone, read_item};
