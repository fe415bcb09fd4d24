//! All lines go in, and those of one format are decided together, by how they behave.

pub mod formats;
pub mod values;
