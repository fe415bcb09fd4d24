//! Times and zones. chrono is used in this folder and nowhere else, so that it can be replaced.

mod moment;
mod report_time;
mod stamp;
mod zone;

pub use moment::{Moment, Span};
pub use report_time::{ReportTime, TimeBasis};
pub use stamp::{Day, Stamp};
pub use zone::Zone;
