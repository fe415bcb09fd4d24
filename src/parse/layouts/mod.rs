//! Parser files: what is peculiar to one program's logs.

pub mod layout;
pub mod parsers;
pub mod path;
