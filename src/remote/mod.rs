//! All that asks another system: a supplier for its records, or a cluster for its logs.

pub mod lookup;
pub mod opensearch;
