//! A wall clock's time and a zone go in; the time in UTC comes out.

use std::str::FromStr;

use chrono::{Local, Offset, TimeZone};
use chrono_tz::{TZ_VARIANTS, Tz};

use super::moment::{Moment, Span};
use super::stamp::{self, Stamp};

/// The zone of times that state none: `--tz`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zone {
    Fixed(Span),
    Named(Tz),
    Local,
}

impl Zone {
    /// How far ahead of UTC a wall clock in this zone was when it showed `wall`.
    pub fn offset_at(self, wall: Moment) -> Span {
        match self {
            Self::Fixed(offset) => offset,
            Self::Named(zone) => offset_in(&zone, wall),
            Self::Local => offset_in(&Local, wall),
        }
    }
}

/// Of an hour that the clocks repeat, the first counts.
fn offset_in(zone: &impl TimeZone, wall: Moment) -> Span {
    let wall = wall.calendar().naive_utc();
    let offset = zone.offset_from_local_datetime(&wall).earliest();
    let offset = offset.unwrap_or_else(|| zone.offset_from_utc_datetime(&wall));
    Span::seconds(offset.fix().local_minus_utc().into())
}

impl Stamp {
    /// A dated stamp in UTC. With no offset of its own it is in `zone`, or else in UTC.
    pub fn in_zone(self, zone: Option<Zone>) -> Option<Moment> {
        let wall = self.wall()?;
        Some(wall - self.offset.or(zone.map(|zone| zone.offset_at(wall))).unwrap_or_default())
    }
}

impl FromStr for Zone {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.eq_ignore_ascii_case("local") {
            return Ok(Self::Local);
        }
        // An abbreviation such as EST means one thing to the database, and often another to people.
        let named =
            || TZ_VARIANTS.into_iter().find(|zone| text.contains('/') && zone.name().eq_ignore_ascii_case(text));
        stamp::whole_offset(&text.to_ascii_uppercase())
            .map(Self::Fixed)
            .or_else(|| named().map(Self::Named))
            .ok_or_else(|| {
                format!(
                    "{text:?} is not a zone; use UTC, an offset such as +05:30, a name such as Asia/Tokyo, or local"
                )
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_named_zone_has_the_offset_of_that_day() {
        let zone: Zone = "europe/berlin".parse().unwrap();
        let hours = |day: &str| zone.offset_at(Stamp::parse(day).unwrap().wall().unwrap()).0 / Span::minutes(60).0;
        assert_eq!([hours("2026-01-15 12:00:00"), hours("2026-07-15 12:00:00")], [1, 2]);
        assert!("Europe/Atlantis".parse::<Zone>().is_err());
    }
}
