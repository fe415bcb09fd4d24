//! Points in time and lengths of time, with their arithmetic and their text.

use std::fmt;
use std::ops::{Add, Neg, Sub};
use std::str::FromStr;

use chrono::{DateTime, Datelike, NaiveDate, Utc};
use serde::{Deserialize, Deserializer};

/// A signed length of time, in microseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span(pub i64);

impl Span {
    pub const ZERO: Self = Self(0);
    pub const DAY: Self = Self::minutes(24 * 60);

    pub const fn millis(count: i64) -> Self {
        Self(count * 1000)
    }

    pub const fn seconds(count: i64) -> Self {
        Self::millis(count * 1000)
    }

    pub const fn minutes(count: i64) -> Self {
        Self::seconds(count * 60)
    }

    pub fn abs(self) -> Self {
        Self(self.0.saturating_abs())
    }

    pub fn as_millis(self) -> i64 {
        self.0 / 1000
    }

    /// The nearest whole multiple of `step`.
    pub fn rounded_to(self, step: Self) -> Self {
        Self(self.0.saturating_add(step.0 / 2).div_euclid(step.0).saturating_mul(step.0))
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        humantime::parse_duration(text)
            .ok()
            .and_then(|duration| i64::try_from(duration.as_micros()).ok())
            .map(Self)
            .ok_or_else(|| format!("{text:?} is not a duration; write it like \"30s\", \"2m\" or \"24h\""))
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

/// As a person would say it: `80 ms`, `5.8 s`, `5 min`, `3 h`.
impl fmt::Display for Span {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let millis = self.abs().as_millis();
        let (unit_millis, unit) = match millis {
            0..1_000 => (1, "ms"),
            1_000..120_000 => (1_000, "s"),
            120_000..7_200_000 => (60_000, "min"),
            7_200_000..259_200_000 => (3_600_000, "h"),
            _ => (86_400_000, "days"),
        };
        let tenths = (millis * 10 + unit_millis / 2) / unit_millis;
        match tenths % 10 {
            0 => write!(out, "{} {unit}", tenths / 10),
            fraction => write!(out, "{}.{fraction} {unit}", tenths / 10),
        }
    }
}

/// Microseconds since 1970 on some clock: UTC once a zone is known, else the writer's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Moment(pub i64);

impl Moment {
    pub fn now() -> Self {
        Self(Utc::now().timestamp_micros())
    }

    /// The start of a calendar day, if that day exists.
    pub fn midnight(year: i32, month: u32, day: u32) -> Option<Self> {
        let start = NaiveDate::from_ymd_opt(year, month, day)?.and_hms_opt(0, 0, 0)?;
        Some(Self(start.and_utc().timestamp_micros()))
    }

    pub fn year(self) -> i32 {
        self.calendar().year()
    }

    /// `2026-10-09T09:14:02.114`, with no zone.
    pub fn date_and_time(self) -> String {
        let mut text = self.rfc3339();
        text.pop();
        text
    }

    /// `2026-10-09T09:14:02.114Z`
    pub fn rfc3339(self) -> String {
        self.calendar().to_rfc3339_opts(chrono::SecondsFormat::Millis, true)
    }

    pub(super) fn calendar(self) -> DateTime<Utc> {
        DateTime::from_timestamp_micros(self.0).unwrap_or_default()
    }
}

impl Add<Span> for Moment {
    type Output = Self;
    fn add(self, span: Span) -> Self {
        Self(self.0.saturating_add(span.0))
    }
}

impl Sub<Span> for Moment {
    type Output = Self;
    fn sub(self, span: Span) -> Self {
        self + -span
    }
}

impl Sub for Moment {
    type Output = Span;
    fn sub(self, earlier: Self) -> Span {
        Span(self.0.saturating_sub(earlier.0))
    }
}

impl Add for Span {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sub for Span {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Neg for Span {
    type Output = Self;
    fn neg(self) -> Self {
        Self(self.0.saturating_neg())
    }
}
