//! Bytes become records. Nothing here knows what a tool call is.
//!
//! There are two stages. `files/` turns paths and pipes into numbered lines. `splitter` turns those into records, from
//! the outside in: `paste/`, `table/`, `envelope/`, `multiline/`.

mod alone;
mod envelope;
mod files;
mod inspect;
mod json;
mod line;
mod manifest;
mod multiline;
mod paste;
mod read;
mod record;
mod splitter;
mod table;
#[cfg(test)]
mod tests;

pub use self::alone::{lone_records, table_header};
pub use self::files::log::{Excerpt, LineStart, Log};
pub use self::files::origin::{Input, Origin, Stored};
pub use self::inspect::is_ruby_frame;
pub use self::manifest::{FileRead, LogId, Manifest};
pub use self::multiline::entries::lends_time;
pub use self::paste::clean::clean;
pub use self::read::{read, read_logs};
pub use self::record::{Form, Record};
