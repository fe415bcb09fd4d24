//! Decides what becomes of each group: it is read in full with the suspects, judged apart in a batch, or only counted.
//!
//! The first choice goes by patterns. Each judgement is then reviewed, since only a verdict shows what else it needs.

mod batches;
mod build;
mod count;
mod enter;
mod exports;
mod index;
mod related;
mod review;
mod samples;
mod views;

pub use batches::Batch;
pub use build::Indexed;
pub use index::Index;
pub use review::Review;
