//! Lines go in, and entries of one or more lines come out.

pub mod entries;
mod entry;
mod gemini;
pub mod json_value;
mod langchain;
mod rich;
pub mod traceback;
mod wrapping;
