//! Text goes in; a line's time, prose and fields come out. Nothing here decides whether a line is about a call.

mod angled;
pub mod dump;
pub mod http;
mod labels;
pub mod line;
pub mod markdown;
pub mod names;
mod prefix;
pub mod prose;
pub mod quantity;
pub mod scan;
pub mod severity;
pub mod tags;
mod template;
pub mod token;
pub mod tool_names;
pub mod value;
pub mod xml;
