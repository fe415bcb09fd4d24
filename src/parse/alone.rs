//! What one line's records say when they are read apart from all others. Whatever else can give them a meaning must show
//! here, or the index may take them for noise. What turns on other calls shows in
//! [`super::reader::Parsed::leans_on_other_calls`].

use crate::base::time::Stamp;
use crate::input::Record;
use crate::model::event::{Event, State};
use crate::parse::facts::identifiers::is_counter;
use crate::parse::layouts::parsers::Parsers;
use crate::parse::parsed_record::{ParsedRecord, PossibleTool};
use crate::parse::structures::calls::collector::Collector;
use crate::parse::structures::parts::found::Found;
use crate::parse::structures::row;
use crate::parse::syntax::tool_names::Known;

/// How a line bears on the lines near it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cue {
    #[default]
    None,
    /// It says nothing alone, but would give the receipt that a success just above it lacks.
    MayGiveReceipt,
    /// It may be the headers, the body or the arguments of the last event above it.
    MayBeDetail,
    /// It gives an event to which no later line can add.
    IsWhole,
    TakesDetail,
    /// It takes a detail, or a receipt from one of the next lines.
    LacksReceipt,
}

impl Cue {
    #[inline(always)]
    pub fn is_an_events(self) -> bool {
        self >= Self::IsWhole
    }

    fn of(record: &mut ParsedRecord, parsers: &Parsers, known: &Known) -> Self {
        match () {
            () if record.detail.is_some() => Self::MayBeDetail,
            () if record.lacks_receipt() => Self::LacksReceipt,
            () if record.takes_headers() || record.lacks_arguments() => Self::TakesDetail,
            () if !record.statements().is_empty() => Self::IsWhole,
            () => {
                record.read_as_record(parsers, known);
                if record.statements().is_empty() { Self::None } else { Self::MayGiveReceipt }
            }
        }
    }
}

#[derive(Default)]
pub struct Alone {
    pub events: Vec<Event>,
    pub stamp: Option<Stamp>,
    /// The tools that it names beyond doubt.
    pub tools: Vec<String>,
    /// A name that other lines may show to be a tool's.
    pub candidate: Option<PossibleTool>,
    /// Those of what gives no event: a span that is no call, or words that no rule accounts for.
    pub other_ids: Vec<String>,
    /// Those of the records that it may take back, or give a new state.
    pub changed_ids: Vec<String>,
    pub new_state: Option<State>,
    /// It tells of a write, and names no call.
    pub is_a_step: bool,
    /// It may take back records that it does not name.
    pub retracts: bool,
    pub cue: Cue,
    /// Its structure is known, so none of its words is read.
    pub is_structure: bool,
}

/// `known` are the tools that other lines name. `None` if only all records together show what these mean.
pub fn parse_alone(records: Vec<Record>, parsers: &Parsers, known: &Known) -> Option<Alone> {
    let (mut alone, mut collector) = (Alone::default(), Collector::default());
    for record in records {
        let mut whole = ParsedRecord::of(record, parsers, known);
        alone.stamp = alone.stamp.or(whole.stamp);
        let structure = whole.structure.take();
        alone.is_structure = structure.as_ref().is_some_and(|found| found.is_known);
        if let Some(mut found) = structure {
            alone.note_structure(&mut found)?;
            collector.add(whole.record(), *found, 0);
        }
        if !alone.is_structure {
            alone.read_words(whole, parsers, known);
        }
    }
    alone.events.extend(collector.finish(std::iter::empty::<[Event; 0]>(), &parsers.vocabulary, 1));
    row::apply_alone(&mut alone.events, &parsers.vocabulary)?;
    Some(alone)
}

impl Alone {
    /// `None` unless each part has an id that would find any other copy of it.
    fn note_structure(&mut self, found: &mut Found) -> Option<()> {
        self.tools.extend(found.tools().map(str::to_owned));
        for located in &mut found.parts {
            let part = &located.part;
            let own = part.span.as_ref().or(part.id.as_ref().filter(|id| !is_counter(id)));
            self.other_ids
                .extend([own.filter(|_| located.history.is_none())?].into_iter().chain(&part.parent).cloned());
            // Another record may show that it is a call.
            located.is_sure |= part.span.is_none();
        }
        found.unread.is_empty().then_some(())
    }

    fn read_words(&mut self, whole: ParsedRecord, parsers: &Parsers, known: &Known) {
        let parts = match whole.as_start_and_end(parsers, known) {
            Some(parts) => parts.map(|part| ParsedRecord::of(part, parsers, known)).into(),
            None => vec![whole],
        };
        for mut part in parts {
            self.stamp = part.stamp;
            self.tools.extend(part.certain_tools().map(str::to_owned));
            self.candidate = part.candidate.take().or(self.candidate.take());
            self.other_ids.append(&mut part.unexplained_ids);
            self.changed_ids.extend(part.undone_ids.drain(..).chain(part.remarked_ids.drain(..)));
            if let Some(update) = part.update.take() {
                self.changed_ids.extend(update.facts.receipts.into_iter().map(|id| id.value));
                self.new_state = update.facts.state;
            }
            self.is_a_step |= part.step.is_some();
            self.retracts |= !part.rolled_back.is_empty();
            let speaks_alone = !part.statements().is_empty();
            self.cue = Cue::of(&mut part, parsers, known);
            if speaks_alone {
                self.events.extend(part.into_events(parsers));
            }
        }
    }
}
