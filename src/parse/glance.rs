//! What one record says when it is read apart from all others.

use super::Library;
use super::statements::Understanding;
use super::tool::Known;
use crate::event::Event;
use crate::input::Record;
use crate::time::Stamp;

pub struct Glance {
    pub events: Vec<Event>,
    pub stamp: Option<Stamp>,
    /// The tools that it names beyond doubt.
    pub tools: Vec<String>,
}

/// `known` are the tools that other lines name.
pub fn glance(record: Record, library: &Library, known: &Known) -> Glance {
    let understood = Understanding::of(record, library, known);
    let (stamp, tools) = (understood.stamp, understood.certain_tools().map(str::to_owned).collect());
    Glance { events: understood.into_events(library).collect(), stamp, tools }
}
