//! Text goes in; a line's time, prose and fields come out. Nothing here decides whether a line is about a call.

pub mod http;
pub mod line;
pub mod prose;
pub mod scan;
pub mod tags;
pub mod value;
