//! Shows a finished report. Nothing here knows how it was decided.

pub mod json;
pub mod text;
pub mod words;
