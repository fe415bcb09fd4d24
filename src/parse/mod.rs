//! Records go in, and events come out, each with the rule that read it and that rule's basis.
//!
//! `syntax` takes a line apart. A parser file's rule (`layouts`) or a known structure (`structures`) reads it if one
//! applies, and the tables of `rules` read all else. `classify` then decides what only many lines together can show.

mod alone;
mod classify;
mod facts;
mod layouts;
mod order;
mod parsed_record;
mod reader;
mod rules;
pub mod sample;
mod statement;
mod structures;
mod syntax;
mod vocabulary;

pub use alone::{Alone, Cue, parse_alone};
pub use classify::pasted::Restarts;
pub use facts::origin;
pub use layouts::layout::{Layout, Timer};
pub use layouts::parsers::Parsers;
pub use order::OldestFirst;
pub use parsed_record::{DETAIL_REACH, NEXT_LINES};
pub use reader::{Parsed, Reader};
pub use structures::row;
pub use syntax::names::tokens;
pub use syntax::tool_names::Known;
pub use vocabulary::{NamePart, Role, Sense, Vocabulary};
