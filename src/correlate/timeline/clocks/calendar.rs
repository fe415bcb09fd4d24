//! Gives each timestamp the day that it leaves out or leaves open.

use crate::base::time::{Day, Moment, Span, Stamp, TimeBasis, Zone};
use crate::model::limits::NEARBY_DATE;

pub struct Calendar {
    /// A day that some line states beyond doubt.
    known: Option<Moment>,
    zone: Option<Zone>,
    now: Moment,
}

impl Calendar {
    pub fn of(stamps: impl Iterator<Item = Stamp>, zone: Option<Zone>, now: Moment) -> Self {
        Self { known: stamps.filter_map(|stamp| Some(stamp.wall()? - stamp.since_midnight)).max(), zone, now }
    }

    pub fn basis(&self, stamp: Stamp) -> TimeBasis {
        match (stamp.day, stamp.offset.is_some() || self.zone.is_some()) {
            (Day::Unstated, _) => TimeBasis::TimeOfDay,
            (_, true) => TimeBasis::Utc,
            (_, false) => TimeBasis::Local,
        }
    }

    /// The moments of one log's stamps, and whether their dates can still be read two ways.
    pub fn read(&self, stamps: &[Stamp]) -> (Vec<Moment>, bool) {
        let near = stamps.iter().find_map(|stamp| stamp.wall()).or(self.known);
        let mut is_ambiguous = false;
        let (start, mut previous) = (near.or_else(|| day_of_unbroken_reading(stamps)), None::<Moment>);
        let moments = stamps.iter().map(|stamp| {
            let around = previous.or(start).unwrap_or(self.now);
            let nearest = |days: &[Moment]| days.iter().copied().min_by_key(|&day| (day - around).abs());
            let day = match stamp.day {
                Day::Known(day) => Some(day),
                Day::Either(one, other) => {
                    let day = nearest(&[one, other]);
                    is_ambiguous |=
                        one != other && near.zip(day).is_none_or(|(near, day)| (day - near).abs() > NEARBY_DATE);
                    day
                }
                Day::NoYear { .. } => {
                    let days = stamp.day.readings(around).into_iter();
                    nearest(&days.filter(|&day| near.is_some() || day <= self.now + Span::DAY).collect::<Vec<_>>())
                }
                Day::Unstated => None,
            };
            let wall = day.or(self.known).unwrap_or(Moment(0)) + stamp.since_midnight;
            // With no date, a line is on the day that puts it nearest to the line before.
            let wall =
                previous.filter(|_| day.is_none()).map_or(wall, |before| wall + (before - wall).rounded_to(Span::DAY));
            previous = Some(wall);
            wall - stamp.offset.or_else(|| Some(self.zone?.offset_at(wall))).unwrap_or_default()
        });
        (moments.collect(), is_ambiguous)
    }
}

/// A log that goes from `05/11` to `05/12` has passed one midnight, and not a month.
fn day_of_unbroken_reading(stamps: &[Stamp]) -> Option<Moment> {
    let mut dates = stamps.iter().filter_map(|stamp| match stamp.day {
        Day::Either(month_first, day_first) => Some([month_first, day_first]),
        _ => None,
    });
    let first = dates.next()?;
    let next = dates.find(|&date| date != first)?;
    std::iter::zip(first, next).find(|&(one, other)| (other - one).abs() <= NEARBY_DATE).map(|(day, _)| day)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The last of one log's stamps, and whether its dates stay in doubt.
    fn last_of(texts: &[&str]) -> (String, bool) {
        let stamps: Vec<Stamp> = texts.iter().map(|text| Stamp::parse(text).unwrap()).collect();
        let calendar = Calendar::of(stamps.iter().copied(), None, Moment::midnight(2026, 5, 5).unwrap());
        let (moments, is_ambiguous) = calendar.read(&stamps);
        (moments.last().unwrap().date_and_time(), is_ambiguous)
    }

    #[test]
    fn a_time_of_day_that_steps_back_has_passed_midnight() {
        assert_eq!(last_of(&["2026-05-04 23:59:58", "00:00:03"]).0, "2026-05-05T00:00:03.000");
    }

    #[test]
    fn a_log_that_passes_midnight_shows_which_number_is_the_day() {
        assert_eq!(last_of(&["11/05/2026 23:59:58", "11/06/2026 00:00:03"]).0, "2026-11-06T00:00:03.000");
        assert_eq!(last_of(&["05/11/2026 23:59:58", "06/11/2026 00:00:03"]).0, "2026-11-06T00:00:03.000");
    }

    #[test]
    fn a_date_with_no_year_is_not_in_the_future() {
        assert_eq!(last_of(&["Sep  3 10:15:42"]).0, "2025-09-03T10:15:42.000");
    }

    #[test]
    fn a_date_that_reads_two_ways_is_in_doubt_unless_another_is_near() {
        assert!(last_of(&["04/05/26 10:00:00"]).1);
        assert_eq!(last_of(&["2026-05-04 09:00:00", "04/05/26 10:00:00"]), ("2026-05-04T10:00:00.000".into(), false));
    }
}
