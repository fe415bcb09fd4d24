//! The field names and phrases that all layouts share, from `parsers/vocabulary-*.toml` and a team's additions.

mod meanings;
mod memo;
mod words;

pub use meanings::{NamePart, Role, Sense};
pub use words::{Additions, Senses, Vocabulary};
