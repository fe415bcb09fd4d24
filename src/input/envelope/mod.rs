//! What collectors and log stores put around a line. A prefix, a JSON object or a whole export goes in; the line, its
//! stream and its time come out.

pub mod batch;
pub mod content;
mod detect;
pub mod document;
pub mod export;
pub mod fragments;
pub mod open;
pub mod order;
mod otlp;
pub mod prefix;
mod spans;
mod stores;
pub mod yaml;
