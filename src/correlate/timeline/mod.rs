//! The events of all logs go in. Each comes out once, with its writer and its time on a common clock.

mod blocks;
mod clocks;
mod event;
mod repeats;
mod time;
mod writer;
mod writers;

pub use clocks::Calendar;
pub use event::{EventId, TimedEvent};
use foldhash::HashMap;
pub use time::{Time, TimeAxis};
pub use writer::{Writer, WriterId};

use self::clocks::{Clocks, Skew};
use super::tools::Tools;
use crate::base::time::{Moment, TimeBasis, Zone};
use crate::input::Manifest;
use crate::model::event::{Event, Facts};
use crate::parse::Parsed;

pub struct Timeline<'a> {
    /// Writer by writer.
    pub events: Vec<TimedEvent<'a>>,
    pub writers: Box<[Writer]>,
    pub skews: Vec<Skew>,
    /// A line whose date can be read two ways, which no other log settles.
    pub ambiguous_dates: Vec<&'a Event>,
    /// The time of the last line read.
    pub until: Option<Time>,
}

impl<'a> Timeline<'a> {
    pub fn build(parsed: &'a Parsed, manifest: &Manifest, zone: Option<Zone>, now: Moment, tools: &Tools<'_>) -> Self {
        let events = repeats::told_once(&parsed.events);
        let (mut writers, mut by_writer) = writers::identify(events, manifest, &parsed.restarts, tools.vocabulary);
        by_writer.iter_mut().for_each(|events| clocks::put_oldest_first(events));
        let clocks = Clocks::align(&by_writer, &writers, zone, now, tools);
        clocks.skews.iter().for_each(|skew| writers[skew.writer].is_skewed = true);
        let owners = owners_of_receipts(&parsed.events);
        let moved = writers::replicas_with_the_start(&writers, &by_writer);
        let mut timed = Vec::new();
        for (writer, own) in writers.iter().map(|writer| writer.id).zip(&by_writer) {
            let mut latest: Option<Moment> = None;
            timed.extend(std::iter::zip(own, clocks.times(writer, own.len())).map(|(&event, time)| {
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
            events.push(TimedEvent { event, writer, time, order: EventId(events.len()), owner });
        }
        writers::correct_guesses(&mut writers, &events);
        let last_lines = parsed.last_times.iter().filter_map(|(file, stream, stamp)| {
            let wrote = |writer: &&Writer| writer.source == manifest.files[*file].source && writer.stream == *stream;
            clocks.place(writers.iter().find(wrote).map(|writer| writer.id), *stamp)
        });
        let times = events.iter().filter_map(|line| line.time).chain(last_lines);
        let until = times.max_by_key(|time| (time.basis != TimeBasis::TimeOfDay, time.at));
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
