//! A line's fields go in; the tool, ids, reference, key, arguments and receipts come out.

pub mod identifiers;
pub mod logger;
pub mod made;
pub mod origin;
pub mod receipt;
pub mod record;
pub mod speaker;
pub mod tool;
pub mod tries;
