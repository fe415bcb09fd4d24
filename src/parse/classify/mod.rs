//! All lines go in, and those of one format are decided together, by how they behave.

pub mod context_fields;
pub mod echoes;
pub mod formats;
pub mod helpers;
pub mod logs;
pub mod nearby_steps;
mod other_topics;
pub mod other_work;
pub mod pasted;
pub mod receipts;
pub mod retractions;
pub mod speakers;
pub mod transport_answers;
mod unnamed_ids;
pub mod updates;
pub mod values;
