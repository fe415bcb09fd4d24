//! A frame, a span, a message history or a row goes in, and is read by its own rules.

pub mod frame;
pub mod row;
pub mod span;
pub mod transcript;
