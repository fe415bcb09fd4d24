//! A wall clock's time and a zone go in; the time in UTC comes out.

use std::str::FromStr;

use chrono::{Local, TimeZone};

use super::moment::{Moment, Span};
use super::stamp::{self, Stamp};

/// The zone of times that state none: `--tz`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zone {
    Fixed(Span),
    Local,
}

impl Zone {
    /// How far ahead of UTC a wall clock in this zone was when it showed `wall`.
    pub fn offset_at(self, wall: Moment) -> Span {
        match self {
            Self::Fixed(offset) => offset,
            Self::Local => {
                let wall = wall.calendar().naive_utc();
                let offset = Local.offset_from_local_datetime(&wall).earliest();
                let offset = offset.unwrap_or_else(|| Local.offset_from_utc_datetime(&wall));
                Span::seconds(offset.local_minus_utc().into())
            }
        }
    }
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
        stamp::whole_offset(&text.to_ascii_uppercase()).map(Self::Fixed).ok_or_else(|| {
            format!("{text:?} is not a zone; use UTC, an offset such as +05:30, or local (for a named zone, set TZ and use local)")
        })
    }
}
