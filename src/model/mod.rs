//! The data that passes from stage to stage: events in, a query on them, a report out.

pub mod caveat;
pub mod codes;
pub mod event;
pub mod limits;
pub mod listing;
pub mod place;
pub mod query;
pub mod report;
