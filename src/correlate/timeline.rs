//! The events of all logs, each told once, with its writer and its time on a common clock.

use foldhash::HashMap;

use super::clocks::{self, Clocks, Skew, Time};
use super::writers::{self, Writer};
use super::{Tools, repeats};
use crate::base::time::{Moment, Span, Zone};
use crate::input::Intake;
use crate::model::event::{Event, Facts, Outcome};
use crate::parse::Parsed;

#[derive(Debug)]
pub struct TimedEvent<'a> {
    pub event: &'a Event,
    pub writer: usize,
    pub time: Option<Time>,
    /// Its place among all sightings. Within one writer, that is the order of events.
    pub order: usize,
    /// A line that gives this one's receipt together with our reference or key.
    pub owner: Option<&'a Facts>,
}

impl<'a> TimedEvent<'a> {
    pub fn facts(&self) -> &'a Facts {
        &self.event.facts
    }

    pub fn outcome(&self) -> Option<&'a Outcome> {
        self.event.what.outcome()
    }

    /// Its facts, and whose they are where the receipt tells.
    pub fn identified(&self) -> Facts {
        let mut facts = self.facts().clone();
        facts.our_ref = facts.our_ref.or_else(|| self.owner?.our_ref.clone());
        facts
    }

    pub fn moment(&self) -> Option<Moment> {
        self.time.map(|time| time.at)
    }

    /// How long after `earlier`, if both have a time of their own.
    pub fn since(&self, earlier: &Self) -> Option<Span> {
        Some(self.time.filter(Time::is_own)?.at - earlier.time.filter(Time::is_own)?.at)
    }

    /// Whether it came after `other`, as far as the order of lines or their times can tell.
    pub fn follows(&self, other: &Self) -> Option<bool> {
        match self.writer == other.writer {
            true => Some(self.order > other.order),
            false => Some(self.moment()? > other.moment()?),
        }
    }

    pub fn shares_line(&self, other: &Self) -> bool {
        std::sync::Arc::ptr_eq(&self.event.line, &other.event.line)
    }
}

pub struct Timeline<'a> {
    /// Writer by writer.
    pub events: Vec<TimedEvent<'a>>,
    pub writers: Vec<Writer>,
    pub skews: Vec<Skew>,
    /// A line whose date can be read two ways, which no other log settles.
    pub ambiguous_dates: Vec<&'a Event>,
    /// The time of the last line read.
    pub until: Option<Time>,
}

impl<'a> Timeline<'a> {
    pub fn set(parsed: &'a Parsed, intake: &Intake, zone: Option<Zone>, now: Moment, tools: &Tools<'_>) -> Self {
        let events = repeats::told_once(&parsed.events);
        let (mut writers, mut by_writer) = writers::identify(events, intake, tools.vocabulary);
        by_writer.iter_mut().for_each(|events| clocks::put_oldest_first(events));
        let clocks = Clocks::align(&by_writer, &writers, zone, now, tools);
        clocks.skews.iter().for_each(|skew| writers[skew.writer].is_skewed = true);
        let owners = owners_of_receipts(&parsed.events);
        let moved = writers::replicas_with_the_start(&writers, &by_writer);
        let mut timed = Vec::new();
        for (writer, own) in by_writer.iter().enumerate() {
            let mut latest: Option<Moment> = None;
            timed.extend(std::iter::zip(own, clocks.times(writer)).map(|(&event, time)| {
                // A time in whole seconds does not put its line before a finer one of the same second.
                let keeps_its_place =
                    |time: &Time| latest.is_some_and(|latest| (time.at..time.at + time.precision).contains(&latest));
                latest = time.filter(|time| !keeps_its_place(time)).map(|time| time.at).or(latest);
                let replica = moved.get(&event.line.place).copied();
                ((replica.unwrap_or(writer), latest, replica.is_some()), event, time)
            }));
        }
        timed.sort_by_key(|&(position, ..)| position);
        let mut events = Vec::new();
        for ((writer, ..), event, time) in timed {
            let owner = event.facts.receipt().and_then(|receipt| *owners.get(receipt)?);
            events.push(TimedEvent { event, writer, time, order: events.len(), owner });
        }
        writers::correct_guesses(&mut writers, &events);
        let last_lines = parsed.last_times.iter().filter_map(|(file, stream, stamp)| {
            let wrote = |writer: &Writer| writer.source == intake.files[*file].source && writer.stream == *stream;
            clocks.place(writers.iter().position(wrote), *stamp)
        });
        let times = events.iter().filter_map(|sighting| sighting.time).chain(last_lines);
        let until = times.max_by_key(|time| (time.basis != clocks::TimeBasis::TimeOfDay, time.at));
        Self { events, writers, until, skews: clocks.skews, ambiguous_dates: clocks.ambiguous_dates }
    }
}

/// `None` where lines disagree about a receipt.
fn owners_of_receipts(events: &[Event]) -> HashMap<&str, Option<&Facts>> {
    let mut owners: HashMap<&str, Option<&Facts>> = HashMap::default();
    for facts in events.iter().map(|event| &event.facts).filter(|facts| facts.our_ref.is_some()) {
        let Some(receipt) = facts.receipt() else { continue };
        let owner = owners.entry(receipt).or_insert(Some(facts));
        owner.take_if(|owner| owner.reference() != facts.reference());
    }
    owners
}
