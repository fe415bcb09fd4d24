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
        let mut previous: Option<Moment> = None;
        let moments = stamps.iter().map(|stamp| {
            let around = previous.or(near).unwrap_or(self.now);
            let nearest = |days: &[Moment]| days.iter().copied().min_by_key(|&day| (day - around).abs());
            let day = match stamp.day {
                Day::Known(day) => Some(day),
                Day::Either(one, other) => {
                    let day = nearest(&[one, other]);
                    is_ambiguous |=
                        one != other && near.zip(day).is_none_or(|(near, day)| (day - near).abs() > NEARBY_DATE);
                    day
                }
                Day::NoYear { month, day } => {
                    let years = around.year() - 1..=around.year() + 1;
                    let days = years.filter_map(|year| Moment::midnight(year, month, day));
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
