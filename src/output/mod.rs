//! A finished report goes in; the screen or a file's text comes out. Nothing here knows how it was decided.

pub mod audit;
pub mod csv;
pub mod html;
pub mod json;
pub mod markdown;
pub mod review;
mod summary;
pub mod text;
