//! Puts a time that leaves its day open on the day of the logs around it, so that its line can be a compact event.

use crate::base::time::{Day, Moment, Span, Stamp};
use crate::correlate::Calendar;
use crate::input::Log;

/// Two times of day may be less than half a day apart, or the lines between them would be needed to tell their order.
const REACH_OF_A_TIME: Span = Span::minutes(6 * 60 - 1);
/// The two readings of a date lie at least four weeks apart.
const REACH_OF_A_DATE: Span = Span::minutes(7 * 24 * 60);
/// A date in any of so many logs settles the others. Looking costs two reads each.
const MOST_LOGS: usize = 8;

#[derive(Clone, Copy)]
pub struct Dates {
    /// The middle of one of the largest logs, on its own clock.
    middle: Moment,
}

impl Dates {
    pub fn of(logs: &[Log]) -> Self {
        let mut largest = Vec::from_iter(logs);
        largest.sort_by_key(|log| std::cmp::Reverse(log.size));
        let stamps = Vec::from_iter(largest.iter().take(MOST_LOGS).map(|log| log.times_at_ends()));
        Self::among(&stamps, Moment::now())
    }

    fn among(stamps: &[Vec<Stamp>], now: Moment) -> Self {
        let calendar = Calendar::of(stamps.iter().flatten().copied(), None, now);
        let on_own_clock = |stamp: &Stamp| Stamp { offset: None, ..*stamp };
        // A fully dated file may be an export of many months, and a time of day needs another log's date.
        let leading = stamps.iter().min_by_key(|stamps| match stamps.last().map(|stamp| stamp.day) {
            Some(Day::Either(..) | Day::NoYear { .. }) => 0,
            Some(Day::Known(_)) => 1,
            Some(Day::Unstated) => 2,
            None => 3,
        });
        let (mut walls, _) = calendar.read(&Vec::from_iter(leading.into_iter().flatten().map(on_own_clock)));
        walls.sort_unstable();
        // The quartiles lie one at each end, and pass over a date that a line only mentions.
        let [early, late] = [1, 3].map(|quarters| walls.get(walls.len() * quarters / 4).copied().unwrap_or(now));
        Self { middle: early + Span((late - early).0 / 2) }
    }

    /// In UTC if it states an offset, and else on its writer's clock. `None` if its day cannot be told.
    pub fn moment(self, stamp: Stamp) -> Option<Moment> {
        let reach = if stamp.day == Day::Unstated { REACH_OF_A_TIME } else { REACH_OF_A_DATE };
        let guessed = || stamp.wall_near(self.middle).filter(|&wall| (wall - self.middle).abs() <= reach);
        Some(stamp.wall().or_else(guessed)? - stamp.offset.unwrap_or_default())
    }
}

#[cfg(test)]
impl Dates {
    pub fn between(times: &[&str]) -> Self {
        let stamps = times.iter().map(|time| Stamp::parse(time).unwrap()).collect();
        Self::among(&[stamps], Moment::midnight(2026, 12, 1).unwrap())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_is_guessed_only_near_the_logs() {
        let new_year = Dates::between(&["2026-12-31 22:00:00", "2027-01-01 02:00:00"]);
        for (time, moment) in [
            ("23:30:00", Some("2026-12-31T23:30:00.000")),
            ("00:30:00", Some("2027-01-01T00:30:00.000")),
            ("11:00:00", None),
            ("Dec 31 23:30:00", Some("2026-12-31T23:30:00.000")),
            ("Jan  2 08:00:00", Some("2027-01-02T08:00:00.000")),
            ("Mar  2 08:00:00", None),
            ("02/01/2027 08:00:00", Some("2027-01-02T08:00:00.000")),
            ("2020-01-01 08:00:00", Some("2020-01-01T08:00:00.000")),
        ] {
            let found = new_year.moment(Stamp::parse(time).unwrap());
            assert_eq!(found.map(Moment::date_and_time).as_deref(), moment, "{time}");
        }
    }
}
