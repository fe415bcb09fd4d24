//! What one record says when it is read apart from all others. Whatever else can give it a meaning must show here,
//! or the sieve may take it for noise. What turns on other calls shows in [`super::Parsed::leans_on_other_calls`].

use super::Library;
use super::statements::{Candidate, Understanding};
use super::tool::Known;
use crate::event::Event;
use crate::input::Record;
use crate::time::Stamp;

#[derive(Default)]
pub struct Glance {
    pub events: Vec<Event>,
    pub stamp: Option<Stamp>,
    /// The tools that it names beyond doubt.
    pub tools: Vec<String>,
    /// A name that other lines may show to be a tool's.
    pub candidate: Option<Candidate>,
    /// One of the next two lines may give the receipt that it lacks.
    pub lacks_receipt: bool,
    /// It says nothing alone, but would give such a receipt.
    pub may_give_receipt: bool,
}

/// `known` are the tools that other lines name.
pub fn glance(record: Record, library: &Library, known: &Known) -> Glance {
    let whole = Understanding::of(record, library, known);
    let parts = match whole.as_start_and_end(library, known) {
        Some(parts) => parts.map(|part| Understanding::of(part, library, known)).into(),
        None => vec![whole],
    };
    let mut glance = Glance::default();
    for mut part in parts {
        glance.stamp = part.stamp;
        glance.tools.extend(part.certain_tools().map(str::to_owned));
        glance.candidate = part.candidate.take().or(glance.candidate);
        glance.lacks_receipt = part.lacks_receipt();
        if part.statements().is_empty() {
            part.read_as_record(library, known);
            glance.may_give_receipt = !part.statements().is_empty();
        } else {
            glance.events.extend(part.into_events(library));
        }
    }
    glance
}
