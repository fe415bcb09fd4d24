//! The data that pairing and nesting build: nodes, the links between them, and the forest that holds them.

mod forest;
mod link;
mod node;

pub use forest::Forest;
pub use link::{Link, NodeId, Parent, Strength};
pub use node::{Level, Node};
