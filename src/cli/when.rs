//! Times given as flags.

use std::str::FromStr;

use crate::base::time::{Moment, Span, Stamp, Zone};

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
        (stamp(text).map(Self::At).or_else(ago))
            .ok_or("write a time such as 09:14, 2026-10-09 or 2026-10-09T09:14:00Z, or an age such as 2h")
    }
}

/// `--now`, which needs a date.
pub fn dated(text: &str) -> Result<Stamp, &'static str> {
    stamp(text).filter(|stamp| stamp.wall().is_some()).ok_or("write a date and a time, as in 2026-10-09T09:14:00Z")
}

/// A dated stamp in UTC. With no offset of its own it is in `zone`, or else in UTC.
pub fn moment(stamp: Stamp, zone: Option<Zone>) -> Option<Moment> {
    let wall = stamp.wall()?;
    Some(wall - stamp.offset.or(zone.map(|zone| zone.offset_at(wall))).unwrap_or_default())
}

/// People leave out the seconds, or the whole time, where logs do not. All of `text` must be understood.
fn stamp(text: &str) -> Option<Stamp> {
    let text = text.trim();
    let whole = |text: &str| Stamp::find(text).filter(|(_, span)| span.len() == text.len()).map(|(stamp, _)| stamp);
    if text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') {
        return Stamp::parse(text);
    }
    let with_seconds = || {
        let (minutes, rest) = text.split_at_checked(text.find(':')? + 3)?;
        Some(Stamp { precision: Span::minutes(1), ..whole(&format!("{minutes}:00{rest}"))? })
    };
    let with_time = || Some(Stamp { precision: Span::DAY, ..whole(&format!("{text} 00:00:00"))? });
    whole(text).or_else(with_seconds).or_else(with_time)
}
