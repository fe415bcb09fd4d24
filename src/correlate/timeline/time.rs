//! A time on the common clock, and how much is known about it.

use crate::base::time::{Moment, Span, Stamp};
use crate::correlate::limits::{WIDEST_ZONE, ZONE_STEP};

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

    /// It is given in parts of a second, so it can order lines.
    pub fn is_fine(&self) -> bool {
        self.precision < Span::seconds(1)
    }

    /// The least time that can have passed since `earlier`, if the logs prove any.
    pub fn at_least_since(self, earlier: Self) -> Option<Span> {
        let blur = if earlier.precision > Span::seconds(1) { earlier.precision } else { Span::ZERO };
        let elapsed = self.at - earlier.at - blur;
        match (self.basis, earlier.basis) {
            _ if self.frame == earlier.frame => Some(elapsed),
            // Zones differ by whole quarters of an hour, so the remainder has passed in any of them.
            (TimeBasis::Local | TimeBasis::TimeOfDay, TimeBasis::Local | TimeBasis::TimeOfDay) => {
                Some(Span(elapsed.0 % ZONE_STEP.0))
            }
            (TimeBasis::TimeOfDay, _) | (_, TimeBasis::TimeOfDay) => None,
            _ => Some(elapsed - WIDEST_ZONE).filter(|&least| least > Span::ZERO),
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
