//! An audit goes in; its screen or its document comes out.

mod screen;
mod wording;

pub use screen::render;
pub use wording::document;
