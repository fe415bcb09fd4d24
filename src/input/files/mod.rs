//! The first stage: paths, pipes and texts go in, numbered lines come out.

mod decode;
pub mod lines;
pub mod list;
pub mod log;
pub mod origin;
mod rotation;
mod spool;
