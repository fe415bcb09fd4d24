//! What one record says when it is read apart from all others. Whatever else can give it a meaning must show here,
//! or the index may take it for noise. What turns on other calls shows in [`super::reader::Parsed::leans_on_other_calls`].

use crate::base::time::Stamp;
use crate::input::Record;
use crate::model::event::Event;
use crate::parse::layouts::parsers::Parsers;
use crate::parse::parsed_record::{ParsedRecord, PossibleTool};
use crate::parse::structures::calls::collector;
use crate::parse::syntax::tool_names::Known;

#[derive(Default)]
pub struct Alone {
    pub events: Vec<Event>,
    pub stamp: Option<Stamp>,
    /// The tools that it names beyond doubt.
    pub tools: Vec<String>,
    /// A name that other lines may show to be a tool's.
    pub candidate: Option<PossibleTool>,
    /// The ids on it, if it says something that no rule accounts for. That keeps a refusal under one from being proof.
    pub unexplained_ids: Vec<String>,
    /// One of the next two lines may give the receipt that it lacks.
    pub lacks_receipt: bool,
    /// It says nothing alone, but would give such a receipt.
    pub may_give_receipt: bool,
}

/// `known` are the tools that other lines name.
pub fn parse_alone(record: Record, parsers: &Parsers, known: &Known) -> Alone {
    let mut whole = ParsedRecord::of(record, parsers, known);
    if let Some(found) = whole.structure.take().filter(|found| found.is_known) {
        // Only all records together show what a structure means, so it is never taken for noise or for a healthy step.
        let tools = found.tools().map(str::to_owned).collect();
        let events = if found.parts.is_empty() && found.unread.is_empty() {
            vec![]
        } else {
            vec![collector::stand_in(whole.record(), &found)]
        };
        return Alone { events, stamp: whole.stamp, tools, ..Alone::default() };
    }
    let parts = match whole.as_start_and_end(parsers, known) {
        Some(parts) => parts.map(|part| ParsedRecord::of(part, parsers, known)).into(),
        None => vec![whole],
    };
    let mut alone = Alone::default();
    for mut part in parts {
        alone.stamp = part.stamp;
        alone.tools.extend(part.certain_tools().map(str::to_owned));
        alone.candidate = part.candidate.take().or(alone.candidate);
        alone.unexplained_ids.append(&mut part.unexplained_ids);
        alone.lacks_receipt = part.lacks_receipt();
        if part.statements().is_empty() {
            part.read_as_record(parsers, known);
            alone.may_give_receipt = !part.statements().is_empty();
        } else {
            alone.events.extend(part.into_events(parsers));
        }
    }
    alone
}
