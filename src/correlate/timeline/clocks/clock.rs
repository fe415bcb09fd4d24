//! One writer's times, and how far they have been shifted.

use crate::base::time::{Day, Moment, Span, Stamp, TimeBasis};
use crate::correlate::timeline::time::{Time, TimeAxis};
use crate::correlate::timeline::writer::WriterId;
use crate::model::codes::Hop;
use crate::model::event::Event;
use crate::model::place::Place;

/// Two lines that stand in an impossible order, and the shift that mends it.
#[derive(Clone, Copy, Debug)]
pub struct Skew {
    pub writer: WriterId,
    pub shift: Span,
    pub lines: [Place; 2],
}

/// The lines of one writer that state as much about their times as each other.
pub struct Clock<'a> {
    pub writer: WriterId,
    pub hop: Hop,
    pub stated: Stated,
    /// Each event's index within its writer, the event, and its time.
    pub readings: Vec<(usize, &'a Event, Moment)>,
    pub shift: Span,
    pub basis: TimeBasis,
    pub axis: TimeAxis,
    /// It shares a value with a clock that was aligned before it.
    pub is_anchored: bool,
}

/// Whether a stamp has a day, and whether it has an offset.
pub type Stated = (bool, bool);

pub fn stated(stamp: Stamp) -> Stated {
    (stamp.day != Day::Unstated, stamp.offset.is_some())
}

impl Clock<'_> {
    pub fn shift_by(&mut self, shift: Span) {
        self.shift = self.shift + shift;
        self.readings.iter_mut().for_each(|(.., at)| *at = *at + shift);
    }

    pub fn time(&self, at: Moment, stamp: Stamp) -> Time {
        Time { at, precision: stamp.precision, basis: self.basis, axis: self.axis }
    }
}
