//! The first stage: paths, pipes and texts go in, numbered lines come out.

mod batches;
mod growth;
pub mod lines;
mod list;
mod listed;
pub mod log;
pub mod origin;
mod packing;
mod rotation;
mod unpack;
mod workbook;
