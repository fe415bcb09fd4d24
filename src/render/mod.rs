//! Shows a finished report. Nothing here knows how it was decided.

pub mod json;
