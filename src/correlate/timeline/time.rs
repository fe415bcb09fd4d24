//! A time on the common clock, and how much is known about it.

use crate::base::time::{Moment, ReportTime, Span, Stamp, TimeBasis};
use crate::model::limits::{WIDEST_ZONE, ZONE_STEP};

/// Times on one axis are known to be on one clock. Logs whose zone is not known have an axis each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TimeAxis(pub(super) usize);

impl TimeAxis {
    pub const UTC: Self = Self(0);
}

#[derive(Clone, Copy, Debug)]
pub struct Time {
    pub at: Moment,
    /// The true time is up to this much later.
    pub precision: Span,
    pub basis: TimeBasis,
    pub axis: TimeAxis,
}

impl Time {
    pub fn utc(at: Moment) -> Self {
        Self { at, precision: Span::ZERO, basis: TimeBasis::Utc, axis: TimeAxis::UTC }
    }

    /// It is not borrowed from the line above.
    pub fn is_own(&self) -> bool {
        self.precision != Stamp::VAGUE
    }

    /// It is given in parts of a second, so it can order lines.
    pub fn is_fine(&self) -> bool {
        self.precision < Span::seconds(1)
    }

    /// Two clocks that nothing relates may be in any two zones.
    pub fn may_follow(self, other: Self) -> bool {
        let is_undated = [self.basis, other.basis].contains(&TimeBasis::TimeOfDay);
        self.at > other.at
            || (self.axis != other.axis && (is_undated || other.at - self.at <= WIDEST_ZONE + WIDEST_ZONE))
    }

    /// The least time that can have passed since `earlier`, if the logs prove any.
    pub fn at_least_since(self, earlier: Self) -> Option<Span> {
        let blur = if earlier.precision > Span::seconds(1) { earlier.precision } else { Span::ZERO };
        let elapsed = self.at - earlier.at - blur;
        match (self.basis, earlier.basis) {
            _ if self.axis == earlier.axis => Some(elapsed),
            // Zones differ by whole quarters of an hour, so the remainder has passed in any of them.
            (TimeBasis::Local | TimeBasis::TimeOfDay, TimeBasis::Local | TimeBasis::TimeOfDay) => {
                Some(Span(elapsed.0 % ZONE_STEP.0))
            }
            (TimeBasis::TimeOfDay, _) | (_, TimeBasis::TimeOfDay) => None,
            _ => Some(elapsed - WIDEST_ZONE).filter(|&least| least > Span::ZERO),
        }
    }
}

impl From<Time> for ReportTime {
    fn from(time: Time) -> Self {
        Self::new(time.at, time.basis)
    }
}
