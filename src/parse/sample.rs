//! A parser file's sample goes in; the events that it gives come out.

use anyhow::Result;

use crate::input::{self, Input, Origin};
use crate::parse::layouts::layout::Sample;
use crate::parse::layouts::parsers::Parsers;
use crate::parse::reader::Reader;

/// The events that a sample's line really gives.
pub fn events_of(sample: &Sample, parsers: &Parsers) -> Result<Vec<String>> {
    let mut reader = Reader::new(parsers);
    let origin = Origin::Text { name: "sample".to_owned(), text: sample.line.clone() };
    input::read(&[Input { origin, hop: None }], &mut |record| _ = reader.push(record))?;
    Ok(reader.finish(1).events.iter().map(ToString::to_string).collect())
}
