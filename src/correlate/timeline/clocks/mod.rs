//! Puts every writer's times on one clock: days first, then zones, then skew.

mod anchors;
mod calendar;
mod clock;

use std::collections::BTreeMap;

pub use calendar::Calendar;
pub use clock::Skew;

use self::anchors::Anchors;
use self::clock::{Clock, Stated, stated};
use super::time::{Time, TimeAxis};
use super::writer::{Writer, WriterId};
use crate::base::time::{Moment, Span, Stamp, TimeBasis, Zone};
use crate::correlate::tools::Tools;
use crate::model::codes::Hop;
use crate::model::event::Event;

pub struct Clocks<'a> {
    clocks: Vec<Clock<'a>>,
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
        let mut all = Self { clocks: vec![], calendar, skews: vec![], ambiguous_dates: vec![] };
        for (writer, events) in std::iter::zip(writers, events) {
            all.add_clocks(writer.id, writer.hop, events);
        }
        all.clocks.sort_by_key(|clock| (clock.basis, clock.writer));
        let mut anchors = Anchors::new(&all.clocks);
        for index in 0..all.clocks.len() {
            let is_last = index + 1 == all.clocks.len();
            let (aligned, rest) = all.clocks.split_at_mut(index);
            let clock = &mut rest[0];
            if clock.basis != TimeBasis::Utc {
                let is_same_log = |other: &&Clock<'_>| {
                    let (mine, theirs) = (&writers[clock.writer], &writers[other.writer]);
                    other.stated == clock.stated && (mine.source, &mine.stream) == (theirs.source, &theirs.stream)
                };
                let same_log = aligned.iter().find(is_same_log).map(|other| (other.shift, other.axis));
                let same_zone = aligned.first().filter(|_| zone.is_some()).map(|first| (Span::ZERO, first.axis));
                let (shift, axis) = anchors
                    .zone(clock, zone.is_some(), tools)
                    .or(same_log)
                    .or(same_zone)
                    .unwrap_or((Span::ZERO, TimeAxis(index + 1)));
                clock.basis = aligned.iter().find(|other| other.axis == axis).map_or(clock.basis, |other| other.basis);
                clock.axis = axis;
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
        let is_unlinked =
            |clock: &&mut Clock<'_>| !clock.is_anchored && clock.hop == Hop::Supplier && writers[clock.writer].is_proxy;
        self.clocks.iter_mut().filter(is_unlinked).for_each(|clock| clock.shift_by(skew.shift));
    }

    fn add_clocks(&mut self, writer: WriterId, hop: Hop, events: &[&'a Event]) {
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
                axis: TimeAxis::UTC,
                is_anchored: false,
            });
        }
    }

    /// The time of each of a writer's events.
    pub fn times(&self, writer: WriterId, events: usize) -> Vec<Option<Time>> {
        let mut times = vec![None; events];
        for clock in self.clocks.iter().filter(|clock| clock.writer == writer) {
            for &(index, event, at) in &clock.readings {
                times[index] = event.stamp.map(|stamp| clock.time(at, stamp));
            }
        }
        times
    }

    /// The time of a later line that gave no event.
    pub fn place(&self, writer: Option<WriterId>, stamp: Stamp) -> Option<Time> {
        let at = self.calendar.read(&[stamp]).0[0];
        match self.clocks.iter().find(|clock| Some(clock.writer) == writer && clock.stated == stated(stamp)) {
            Some(clock) if clock.stated.0 => Some(clock.time(at + clock.shift, stamp)),
            Some(clock) => {
                let (at, last) = (at + clock.shift, clock.readings.last()?.2);
                Some(clock.time(at + (last - at).rounded_to(Span::DAY), stamp))
            }
            None if self.clocks.is_empty() || self.calendar.basis(stamp) == TimeBasis::Utc => {
                Some(Time { at, precision: stamp.precision, basis: self.calendar.basis(stamp), axis: TimeAxis::UTC })
            }
            None => None,
        }
    }
}

/// For what reading leaves as it is listed: rows, known structures, and a log with many steps both ways.
pub fn put_oldest_first(events: &mut [&Event]) {
    let mut lines: Vec<&[&Event]> = events.chunk_by(|one, other| one.shares_line(other)).collect();
    let stamps: Vec<Stamp> = lines.iter().filter_map(|line| line[0].stamp).collect();
    if stamps.windows(2).map(|pair| pair[1].since(pair[0]).0.signum()).sum::<i64>() < 0 {
        lines.reverse();
        let reversed = lines.concat();
        events.copy_from_slice(&reversed);
    }
}

#[cfg(test)]
mod tests {
    use crate::correlate::examples::actions;

    /// A call that times out at 10:00:30 UTC, and the supplier's record of it.
    fn with_record_at(time: &str) -> Vec<String> {
        actions(&format!(
            "agent.log
            00:00.0 calling tool create_booking request_id=c81f
            00:30.0 tool create_booking timed out request_id=c81f
            supplier.log
            {time} booking created booking_id=BK-7710 request_id=c81f"
        ))
    }

    #[test]
    fn a_shared_id_shows_a_zone_or_a_skew() {
        for time in ["2026-05-04 15:30:05.000", "2026-05-04T09:59:13.000Z", "05:00:05.000"] {
            assert_eq!(with_record_at(time), ["create_booking executed 1 BK-7710"], "{time}");
        }
    }

    #[test]
    fn a_later_lookup_is_not_set_to_the_time_of_the_writes_own_search() {
        let logs = r#"agent.log
            2026-05-04 10:00:02.000 calling tool create_order our_ref=REQ-881
            2026-05-04 10:00:05.000 tool create_order succeeded order_id=PO-7711 our_ref=REQ-881
            2026-05-04 10:06:00.000 calling tool find_orders our_ref=REQ-881
            2026-05-04 10:06:00.200 tool find_orders succeeded our_ref=REQ-881
            access.log
            10.0.0.5 - - [04/May/2026:10:00:02 +0000] "GET /v1/orders?our_ref=REQ-881 HTTP/1.1" 200 1 "-" "-"
            10.0.0.5 - - [04/May/2026:10:00:03 +0000] "POST /v1/orders HTTP/1.1" 502 1 "-" "-"
            10.0.0.5 - - [04/May/2026:10:00:04 +0000] "POST /v1/orders HTTP/1.1" 201 1 "-" "-""#;
        assert_eq!(actions(logs)[0], "create_order maybe_duplicated 2 PO-7711");
    }
}
