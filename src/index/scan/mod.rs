//! The first pass. Logs go in; a compact event for each line about a call comes out, with the lines that must be read in
//! full whatever their call.

mod kept;
mod pass;

pub use kept::{KeptByLog, KeptLines};
pub use pass::{Scanned, scan};
