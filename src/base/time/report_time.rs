//! A time as a report gives it: to the millisecond, and with no more of the date and the zone than the logs show.

use std::borrow::Cow;
use std::fmt;

use chrono::NaiveDateTime;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::moment::{Moment, Span};

/// How much is known about a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TimeBasis {
    Utc,
    /// The date is known and the zone is not.
    Local,
    TimeOfDay,
}

/// Written `2026-10-09T09:14:02.114Z`, `2026-10-09T09:14:02.114` or `09:14:02.114`, by its basis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ReportTime {
    at: Moment,
    basis: TimeBasis,
}

impl ReportTime {
    /// It keeps only what is written, so a report that went through JSON is the same report.
    pub fn new(at: Moment, basis: TimeBasis) -> Self {
        let micros = if basis == TimeBasis::TimeOfDay { at.0.rem_euclid(Span::DAY.0) } else { at.0 };
        Self { at: Moment(micros) - Span(micros.rem_euclid(1000)), basis }
    }

    pub fn utc(self) -> Option<Moment> {
        (self.basis == TimeBasis::Utc).then_some(self.at)
    }

    /// `2026-10-09`
    pub fn date(self) -> Option<String> {
        (self.basis != TimeBasis::TimeOfDay).then(|| self.format("%F"))
    }

    /// `09:14:02.114`
    pub fn clock(self) -> String {
        self.format("%T%.3f")
    }

    /// `09:14:02`
    pub fn clock_to_seconds(self) -> String {
        self.format("%T")
    }

    /// `09:14`
    pub fn clock_to_minutes(self) -> String {
        self.format("%R")
    }

    /// For a sentence: `2026-10-09 09:14:02 UTC`.
    pub fn readable(self) -> String {
        self.format(match self.basis {
            TimeBasis::Utc => "%F %T UTC",
            TimeBasis::Local => "%F %T",
            TimeBasis::TimeOfDay => "%T",
        })
    }

    fn format(self, pattern: &str) -> String {
        self.at.calendar().format(pattern).to_string()
    }
}

impl From<Moment> for ReportTime {
    fn from(utc: Moment) -> Self {
        Self::new(utc, TimeBasis::Utc)
    }
}

impl fmt::Display for ReportTime {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.basis {
            TimeBasis::Utc => out.write_str(&self.at.rfc3339()),
            TimeBasis::Local => out.write_str(&self.at.date_and_time()),
            TimeBasis::TimeOfDay => out.write_str(&self.clock()),
        }
    }
}

impl Serialize for ReportTime {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for ReportTime {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let (wall, basis) = match text.strip_suffix('Z') {
            Some(wall) => (wall.to_owned(), TimeBasis::Utc),
            None if text.contains('T') => (text, TimeBasis::Local),
            None => (format!("1970-01-01T{text}"), TimeBasis::TimeOfDay),
        };
        let wall: NaiveDateTime = wall.parse().map_err(serde::de::Error::custom)?;
        Ok(Self::new(Moment(wall.and_utc().timestamp_micros()), basis))
    }
}

impl JsonSchema for ReportTime {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        String::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_shows_only_what_is_known_and_survives_json() {
        let at = Moment::midnight(2026, 10, 9).unwrap() + Span::minutes(9 * 60 + 14) + Span(2_114_900);
        for (basis, written, readable) in [
            (TimeBasis::Utc, "2026-10-09T09:14:02.114Z", "2026-10-09 09:14:02 UTC"),
            (TimeBasis::Local, "2026-10-09T09:14:02.114", "2026-10-09 09:14:02"),
            (TimeBasis::TimeOfDay, "09:14:02.114", "09:14:02"),
        ] {
            let time = ReportTime::new(at, basis);
            assert_eq!(serde_json::to_value(time).unwrap(), written);
            assert_eq!(serde_json::from_value::<ReportTime>(written.into()).unwrap(), time);
            assert_eq!(time.readable(), readable);
        }
    }
}
