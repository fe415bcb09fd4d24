//! The store goes in. Out come its groups in the order of time, each with its pattern.

mod members;
mod patterns;

pub use patterns::{Group, Groups, Intent, Pattern};
