//! A flag's text goes in; a time or a duration comes out.

use std::str::FromStr;

use crate::base::time::{Moment, Span, Stamp};

/// `--since` or `--until`.
#[derive(Clone, Copy, Debug)]
pub enum Bound {
    At(Stamp),
    Ago(Span),
}

impl Bound {
    pub fn stamp(self, now: Moment) -> Stamp {
        match self {
            Self::At(stamp) => stamp,
            Self::Ago(span) => Stamp::utc(now - span, Span::millis(1)),
        }
    }
}

impl FromStr for Bound {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let ago = || text.trim_end_matches("ago").trim().parse().ok().map(Self::Ago);
        (Stamp::typed(text).map(Self::At).or_else(ago))
            .ok_or("write a time such as 09:14, 2026-10-09 or 2026-10-09T09:14:00Z, or an age such as 2h")
    }
}

/// `--now`, which needs a date.
pub fn dated(text: &str) -> Result<Stamp, &'static str> {
    Stamp::typed(text)
        .filter(|stamp| stamp.wall().is_some())
        .ok_or("write a date and a time, as in 2026-10-09T09:14:00Z")
}

/// `--settle`, checked and kept as it was typed.
pub fn duration(text: &str) -> Result<String, String> {
    text.parse::<Span>().map(|_| text.to_owned())
}
