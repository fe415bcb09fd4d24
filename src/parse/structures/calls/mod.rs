//! The parts of all records go in. Out come the events of each call, told once, however often its records repeat it.

mod call;
pub mod collector;
mod copies;
mod events;
mod nesting;
