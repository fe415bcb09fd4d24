//! What an export proves by lacking a record. The writes that the logs confirm are its controls.

mod altered;
mod coverage;
mod proof;

pub use coverage::{Control, Coverage};
pub use proof::Exports;
