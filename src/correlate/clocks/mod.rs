//! Puts every writer's times on one clock: days first, then zones, then skew.

mod anchors;
mod calendar;

use std::collections::BTreeMap;

use super::Tools;
use super::writers::Writer;
use crate::base::time::{Day, Moment, Span, Stamp, Zone};
use crate::model::codes::Hop;
use crate::model::event::Event;
use crate::model::place::Place;
use anchors::Anchors;
use calendar::Calendar;

/// How much is known about a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TimeBasis {
    Utc,
    /// The date is known and the zone is not.
    Local,
    TimeOfDay,
}

#[derive(Clone, Copy, Debug)]
pub struct Time {
    pub at: Moment,
    /// The true time is up to this much later.
    pub precision: Span,
    pub basis: TimeBasis,
    /// Times of one frame are known to be on one clock. UTC is frame 0.
    pub frame: usize,
}

impl Time {
    pub fn utc(at: Moment) -> Self {
        Self { at, precision: Span::ZERO, basis: TimeBasis::Utc, frame: 0 }
    }

    /// It is not borrowed from the line above.
    pub fn is_own(&self) -> bool {
        self.precision != Stamp::VAGUE
    }

    /// The least time that can have passed since `earlier`, if the logs prove any.
    pub fn at_least_since(self, earlier: Self) -> Option<Span> {
        let blur = if earlier.precision > Span::seconds(1) { earlier.precision } else { Span::ZERO };
        let elapsed = self.at - earlier.at - blur;
        match (self.basis, earlier.basis) {
            _ if self.frame == earlier.frame => Some(elapsed),
            // Zones differ by whole quarters of an hour, so the remainder has passed in any of them.
            (TimeBasis::Local | TimeBasis::TimeOfDay, TimeBasis::Local | TimeBasis::TimeOfDay) => {
                Some(Span(elapsed.0 % anchors::ZONE_STEP.0))
            }
            (TimeBasis::TimeOfDay, _) | (_, TimeBasis::TimeOfDay) => None,
            _ => Some(elapsed - anchors::WIDEST_ZONE).filter(|&least| least > Span::ZERO),
        }
    }
}

impl std::fmt::Display for Time {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&match self.basis {
            TimeBasis::Utc => self.at.rfc3339(),
            TimeBasis::Local => self.at.date_and_time(),
            TimeBasis::TimeOfDay => self.at.time_of_day(),
        })
    }
}

/// Two lines that stand in an impossible order, and the shift that mends it.
#[derive(Clone, Copy, Debug)]
pub struct Skew {
    pub writer: usize,
    pub shift: Span,
    pub lines: [Place; 2],
}

/// The lines of one writer that state as much about their times as each other.
struct Clock<'a> {
    writer: usize,
    hop: Hop,
    stated: Stated,
    /// Each event's index within its writer, the event, and its time.
    readings: Vec<(usize, &'a Event, Moment)>,
    shift: Span,
    basis: TimeBasis,
    frame: usize,
    /// It shares a value with a clock that was aligned before it.
    is_anchored: bool,
}

/// Whether a stamp has a day, and whether it has an offset.
type Stated = (bool, bool);

fn stated(stamp: Stamp) -> Stated {
    (stamp.day != Day::Unstated, stamp.offset.is_some())
}

pub struct Clocks<'a> {
    clocks: Vec<Clock<'a>>,
    lengths: Vec<usize>,
    calendar: Calendar,
    pub skews: Vec<Skew>,
    pub ambiguous_dates: Vec<&'a Event>,
}

impl<'a> Clocks<'a> {
    pub fn align(
        events: &[Vec<&'a Event>],
        writers: &[Writer],
        zone: Option<Zone>,
        now: Moment,
        tools: &Tools<'_>,
    ) -> Self {
        let calendar = Calendar::of(events.iter().flatten().filter_map(|event| event.stamp), zone, now);
        let lengths = events.iter().map(Vec::len).collect();
        let mut all = Self { clocks: vec![], lengths, calendar, skews: vec![], ambiguous_dates: vec![] };
        for (writer, events) in events.iter().enumerate() {
            all.wind(writer, writers[writer].hop, events);
        }
        all.clocks.sort_by_key(|clock| (clock.basis, clock.writer));
        let mut anchors = Anchors::default();
        for index in 0..all.clocks.len() {
            let is_last = index + 1 == all.clocks.len();
            let (aligned, rest) = all.clocks.split_at_mut(index);
            let clock = &mut rest[0];
            if clock.basis != TimeBasis::Utc {
                let is_same_log = |other: &&Clock<'_>| {
                    let (mine, theirs) = (&writers[clock.writer], &writers[other.writer]);
                    other.stated == clock.stated && (mine.source, &mine.stream) == (theirs.source, &theirs.stream)
                };
                let same_log = aligned.iter().find(is_same_log).map(|other| (other.shift, other.frame));
                let same_zone = aligned.first().filter(|_| zone.is_some()).map(|first| (Span::ZERO, first.frame));
                let (shift, frame) = anchors
                    .zone(clock, zone.is_some(), tools)
                    .or(same_log)
                    .or(same_zone)
                    .unwrap_or((Span::ZERO, index + 1));
                clock.basis =
                    aligned.iter().find(|other| other.frame == frame).map_or(clock.basis, |other| other.basis);
                clock.frame = frame;
                clock.shift_by(shift);
            }

            if let Some(skew) = anchors.skew(clock, tools) {
                clock.shift_by(skew.shift);
                all.skews.push(skew);
            }
            if !is_last {
                anchors.add(clock, tools);
            }
        }
        all.carry_skew_over(writers);
        all
    }

    /// A proxy's lines that share no value with any log move with its other lines, or else with the server's.
    fn carry_skew_over(&mut self, writers: &[Writer]) {
        let closeness = |clock: &&Clock<'_>| (writers[clock.writer].is_proxy, clock.hop == Hop::Server);
        let neighbours = self.clocks.iter().filter(|clock| clock.is_anchored && closeness(clock) > (false, false));
        let Some(closest) = neighbours.max_by_key(closeness) else { return };
        let Some(skew) = self.skews.iter().find(|skew| skew.writer == closest.writer) else { return };
        let is_adrift =
            |clock: &&mut Clock<'_>| !clock.is_anchored && clock.hop == Hop::Supplier && writers[clock.writer].is_proxy;
        self.clocks.iter_mut().filter(is_adrift).for_each(|clock| clock.shift_by(skew.shift));
    }

    fn wind(&mut self, writer: usize, hop: Hop, events: &[&'a Event]) {
        let mut kinds: BTreeMap<Stated, Vec<(usize, &Event, Stamp)>> = BTreeMap::new();
        for (index, &event) in events.iter().enumerate() {
            let Some(stamp) = event.stamp else { continue };
            kinds.entry(stated(stamp)).or_default().push((index, event, stamp));
        }
        for (stated, stamped) in kinds {
            let stamps: Vec<Stamp> = stamped.iter().map(|&(.., stamp)| stamp).collect();
            let (moments, is_ambiguous) = self.calendar.read(&stamps);
            self.ambiguous_dates.extend(is_ambiguous.then_some(stamped[0].1));
            let readings = std::iter::zip(stamped, moments).map(|((index, event, _), at)| (index, event, at)).collect();
            let basis = if is_ambiguous { TimeBasis::TimeOfDay } else { self.calendar.basis(stamps[0]) };
            self.clocks.push(Clock {
                writer,
                hop,
                stated,
                readings,
                shift: Span::ZERO,
                basis,
                frame: 0,
                is_anchored: false,
            });
        }
    }

    /// The time of each of a writer's events.
    pub fn times(&self, writer: usize) -> Vec<Option<Time>> {
        let mut times = vec![None; self.lengths[writer]];
        for clock in self.clocks.iter().filter(|clock| clock.writer == writer) {
            for &(index, event, at) in &clock.readings {
                times[index] = event.stamp.map(|stamp| clock.time(at, stamp));
            }
        }
        times
    }

    /// The time of a later line that gave no event.
    pub fn place(&self, writer: Option<usize>, stamp: Stamp) -> Option<Time> {
        let at = self.calendar.read(&[stamp]).0[0];
        match self.clocks.iter().find(|clock| Some(clock.writer) == writer && clock.stated == stated(stamp)) {
            Some(clock) if clock.stated.0 => Some(clock.time(at + clock.shift, stamp)),
            Some(clock) => {
                let (at, last) = (at + clock.shift, clock.readings.last()?.2);
                Some(clock.time(at + (last - at).rounded_to(Span::DAY), stamp))
            }
            None if self.clocks.is_empty() || self.calendar.basis(stamp) == TimeBasis::Utc => {
                Some(Time { at, precision: stamp.precision, basis: self.calendar.basis(stamp), frame: 0 })
            }
            None => None,
        }
    }
}

impl Clock<'_> {
    fn shift_by(&mut self, shift: Span) {
        self.shift = self.shift + shift;
        self.readings.iter_mut().for_each(|(.., at)| *at = *at + shift);
    }

    fn time(&self, at: Moment, stamp: Stamp) -> Time {
        Time { at, precision: stamp.precision, basis: self.basis, frame: self.frame }
    }
}

/// Log consoles export the newest line first.
pub fn put_oldest_first(events: &mut [&Event]) {
    let mut lines: Vec<&[&Event]> =
        events.chunk_by(|one, other| std::sync::Arc::ptr_eq(&one.line, &other.line)).collect();
    let stamps: Vec<Stamp> = lines.iter().filter_map(|line| line[0].stamp).collect();
    let steps = stamps.windows(2).map(|pair| match (pair[0].wall(), pair[1].wall()) {
        (Some(one), Some(next)) => next - one,
        _ => {
            let step = pair[1].since_midnight - pair[0].since_midnight;
            step - step.rounded_to(Span::DAY)
        }
    });
    if steps.map(|step| step.0.signum()).sum::<i64>() < 0 {
        lines.reverse();
        let reversed = lines.concat();
        events.copy_from_slice(&reversed);
    }
}
