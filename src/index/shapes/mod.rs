//! A line goes in; its class comes out, and its compact event is recorded. Most lines are read by their shape, which is
//! the text without its numbers, times, ids and names. The rest go through the parser.

mod cache;
mod dates;
mod learn;
mod masks;
mod minute;
mod newlines;
mod slots;
mod split;
mod summary;

pub use cache::{Catalogue, LineClass, Shapes, Treatment, record};
pub use dates::Dates;
pub use learn::own_values;
pub use masks::MaskChoice;
pub use newlines::{PADDING, PaddedLine, lines};
pub use slots::LONGEST_LINE;
pub use split::shape_of;
pub use summary::{LineParser, take_apart};
