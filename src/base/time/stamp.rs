//! Finds a timestamp in text, however it is spelled, and keeps only what the text really states.

use std::ops::Range;

use super::moment::{Moment, Span};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// What a timestamp says about its day.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Day {
    Known(Moment),
    /// `03/02/26`: the month-first reading, then the day-first one.
    Either(Moment, Moment),
    NoYear {
        month: u32,
        day: u32,
    },
    Unstated,
}

impl Day {
    /// The start of each day that it may be, within a year of `around`. None, if it states no day.
    pub fn readings(self, around: Moment) -> Vec<Moment> {
        match self {
            Self::Known(day) => vec![day],
            Self::Either(one, other) => vec![one, other],
            Self::NoYear { month, day } => {
                (around.year() - 1..=around.year() + 1).filter_map(|year| Moment::midnight(year, month, day)).collect()
            }
            Self::Unstated => vec![],
        }
    }
}

/// A timestamp as written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub day: Day,
    pub since_midnight: Span,
    /// How far ahead of UTC, if stated.
    pub offset: Option<Span>,
    /// The size of the last digit: the true time is up to this much later.
    pub precision: Span,
}

impl Stamp {
    /// The precision of a time that is borrowed from the line above.
    pub const VAGUE: Span = Span::minutes(10);

    /// The first timestamp in `text`, and the bytes that it covers.
    pub fn find(text: &str) -> Option<(Self, Range<usize>)> {
        let bytes = text.as_bytes();
        (0..bytes.len())
            .filter(|&at| bytes[at].is_ascii_alphanumeric())
            .filter(|&at| at == 0 || !(bytes[at - 1].is_ascii_alphanumeric() || matches!(bytes[at - 1], b':' | b'.')))
            .find_map(|at| {
                let mut cursor = StampReader { bytes, at };
                Some((cursor.stamp()?, at..cursor.at))
            })
    }

    /// A field's value: a written timestamp, or seconds, milli-, micro- or nanoseconds since 1970.
    pub fn parse(text: &str) -> Option<Self> {
        Self::from_epoch(text.trim()).or_else(|| Self::find(text).map(|(stamp, _)| stamp))
    }

    /// As a person types it, who may leave out the seconds or the whole time. All of `text` must be understood.
    pub fn typed(text: &str) -> Option<Self> {
        let text = text.trim();
        let whole = |text: &str| Self::find(text).filter(|(_, span)| span.len() == text.len()).map(|(stamp, _)| stamp);
        if text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') && text.matches('.').count() < 2 {
            return Self::parse(text);
        }
        let with_seconds = || {
            let (minutes, rest) = text.split_at_checked(text.find(':')? + 3)?;
            Some(Self { precision: Span::minutes(1), ..whole(&format!("{minutes}:00{rest}"))? })
        };
        let with_time = || Some(Self { precision: Span::DAY, ..whole(&format!("{text} 00:00:00"))? });
        whole(text).or_else(with_seconds).or_else(with_time)
    }

    pub fn utc(moment: Moment, precision: Span) -> Self {
        let since_midnight = Span(moment.0.rem_euclid(Span::DAY.0));
        Self { day: Day::Known(moment - since_midnight), since_midnight, offset: Some(Span::ZERO), precision }
    }

    /// The same time as a lower bound only.
    pub fn vaguely(self) -> Self {
        Self { precision: Self::VAGUE, ..self }
    }

    /// The wall-clock time, when the day is beyond doubt.
    pub fn wall(self) -> Option<Moment> {
        match self.day {
            Day::Known(midnight) => Some(midnight + self.since_midnight),
            _ => None,
        }
    }

    /// The wall-clock time, on whichever of its possible days puts it nearest to `around`.
    pub fn wall_near(self, around: Moment) -> Option<Moment> {
        let on = |day: Moment| day + self.since_midnight;
        match self.day {
            Day::Unstated => Some(on(Moment(0)) + (around - on(Moment(0))).rounded_to(Span::DAY)),
            day => day.readings(around).into_iter().map(on).min_by_key(|&wall| (wall - around).abs()),
        }
    }

    /// By one log's clock. With no sure day, it is the shorter way round midnight.
    pub fn since(self, earlier: Self) -> Span {
        let step = self.since_midnight - earlier.since_midnight;
        self.wall().zip(earlier.wall()).map_or_else(|| step - step.rounded_to(Span::DAY), |(now, then)| now - then)
    }

    /// The time in UTC, when the day and the offset are both stated.
    pub fn absolute(self) -> Option<Moment> {
        Some(self.wall()? - self.offset?)
    }

    /// Whether it is over before `other` begins, in whichever zones they leave open. Of two dates, the nearer is taken.
    pub fn is_surely_before(self, other: Self) -> bool {
        let Some(then) = other.wall() else { return false };
        let day = match self.day {
            Day::Known(day) => day,
            Day::Either(one, another) => std::cmp::min_by_key(one, another, |&day| (day - then).abs()),
            Day::NoYear { .. } | Day::Unstated => return false,
        };
        let (westmost, eastmost) = (Span::minutes(-12 * 60), Span::minutes(14 * 60));
        day + self.since_midnight + self.precision - self.offset.unwrap_or(westmost)
            < then - other.offset.unwrap_or(eastmost)
    }

    fn from_epoch(text: &str) -> Option<Self> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        if !matches!(whole.len(), 10 | 13 | 16 | 19)
            || !whole.bytes().chain(fraction.bytes()).all(|b| b.is_ascii_digit())
        {
            return None;
        }
        let digits: String = whole.chars().chain(fraction.chars()).take(16).collect();
        let precision = Span(10_i64.pow(16 - digits.len() as u32));
        Some(Self::utc(Moment(digits.parse::<i64>().ok()? * precision.0), precision))
    }
}

/// An offset and nothing else: `Z`, `UTC`, `+05:30`, `-0500`.
pub(super) fn whole_offset(text: &str) -> Option<Span> {
    let mut cursor = StampReader { bytes: text.as_bytes(), at: 0 };
    cursor.offset().filter(|_| cursor.at == text.len())
}

struct StampReader<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl StampReader<'_> {
    fn stamp(&mut self) -> Option<Stamp> {
        let day = self.attempt(|cursor| {
            let day = cursor.attempt(Self::numeric_day).or_else(|| cursor.attempt(Self::named_day))?;
            [", ", " @ ", " at ", " - ", "T", " ", ":", "_", "-"].iter().find(|gap| cursor.eat(gap))?;
            cursor.eat(" ");
            Some(day)
        });
        let mut hour = self.number(1..=2)?;
        let minute = self.eat(":").then(|| self.number(2..=2))??;
        let second = self.attempt(|cursor| cursor.eat(":").then(|| cursor.number(2..=2))?);
        // Without a date, `10:30` is more often a ratio or a port than a time.
        if second.is_none() && day.is_none() {
            return None;
        }
        let whole = if second.is_some() { Span::seconds(1) } else { Span::minutes(1) };
        let (fraction, precision) = second.and_then(|_| self.attempt(Self::fraction)).unwrap_or((Span::ZERO, whole));
        if let Some(half) = self.attempt(Self::half_of_day) {
            hour = hour % 12 + half;
        }
        let second = second.unwrap_or(0);
        (hour < 24 && minute < 60 && second <= 60).then(|| Stamp {
            day: day.unwrap_or(Day::Unstated),
            since_midnight: Span::seconds(i64::from(hour * 3600 + minute * 60 + second)) + fraction,
            offset: self.attempt(Self::offset),
            precision,
        })
    }

    fn numeric_day(&mut self) -> Option<Day> {
        let start = self.at;
        let first = self.number(1..=4)?;
        let year_first = self.at - start == 4;
        let separator = ["-", "/", "."].into_iter().find(|separator| self.eat(separator))?;
        let second = self.number(1..=2)?;
        let third = self.eat(separator).then(|| self.number(1..=4))??;
        if year_first {
            return Moment::midnight(first as i32, second, third).map(Day::Known);
        }
        let year = full_year(third);
        match (Moment::midnight(year, first, second), Moment::midnight(year, second, first)) {
            (_, Some(day_first)) if separator == "." => Some(Day::Known(day_first)),
            (Some(month_first), Some(day_first)) if month_first != day_first => {
                Some(Day::Either(month_first, day_first))
            }
            (month_first, day_first) => month_first.or(day_first).map(Day::Known),
        }
    }

    /// `03/Mar/2026`, `3 March 2026`, `Mar 3, 2026`, or syslog's `Mar  3`.
    fn named_day(&mut self) -> Option<Day> {
        let (month, day) = if let Some(month) = self.attempt(Self::month) {
            self.eat(" ").then(|| self.eat(" "))?;
            (month, self.number(1..=2)?)
        } else {
            let day = self.number(1..=2)?;
            ["/", "-", " "].iter().find(|separator| self.eat(separator))?;
            (self.month()?, day)
        };
        let year = self.attempt(|cursor| {
            let separator = ["/", "-", ", ", " "].into_iter().find(|separator| cursor.eat(separator))?;
            cursor.number(if separator.ends_with(' ') { 4..=4 } else { 2..=4 })
        });
        match year {
            Some(year) => Moment::midnight(full_year(year), month, day).map(Day::Known),
            None => Some(Day::NoYear { month, day }),
        }
    }

    fn month(&mut self) -> Option<u32> {
        let rest = &self.bytes[self.at..];
        let word = &rest[..rest.iter().take_while(|byte| byte.is_ascii_alphabetic()).count()];
        let abbreviates =
            |name: &&str| name.as_bytes().get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
        let index = MONTHS.iter().position(|name| word.len() >= 3 && abbreviates(name))?;
        self.at += word.len();
        Some(index as u32 + 1)
    }

    fn fraction(&mut self) -> Option<(Span, Span)> {
        // After a comma, anything but milliseconds is the next CSV cell.
        let digits = if self.eat(".") { 1..=9 } else { self.eat(",").then_some(3..=3)? };
        let start = self.at;
        let value = i64::from(self.number(digits)?);
        let nanos_per_unit = 10_i64.pow(9 - (self.at - start) as u32);
        Some((Span(value * nanos_per_unit / 1000), Span((nanos_per_unit / 1000).max(1))))
    }

    fn half_of_day(&mut self) -> Option<u32> {
        let _ = self.eat(" ") || self.eat("\u{202f}");
        let (_, hours) = [("AM", 0), ("am", 0), ("PM", 12), ("pm", 12)].into_iter().find(|(mark, _)| self.eat(mark))?;
        self.at_word_end().then_some(hours)
    }

    fn offset(&mut self) -> Option<Span> {
        let spaced = self.eat(" ");
        let utc = self.eat("Z") || self.eat("UTC") || self.eat("GMT");
        let numeric = self.attempt(|cursor| {
            let sign = if cursor.eat("+") { 1 } else { cursor.eat("-").then_some(-1)? };
            let (hours, minutes) = if let Some(packed) = cursor.attempt(|cursor| cursor.number(4..=4)) {
                (packed / 100, packed % 100)
            } else {
                let hours = cursor.number(1..=2)?;
                let minutes = cursor.attempt(|cursor| cursor.eat(":").then(|| cursor.number(2..=2))?);
                (hours, minutes.or((utc || !spaced).then_some(0))?)
            };
            (hours <= 14 && minutes < 60).then(|| Span::minutes(sign * i64::from(hours * 60 + minutes)))
        });
        numeric.or((utc && self.at_word_end()).then_some(Span::ZERO))
    }

    fn number(&mut self, digits: std::ops::RangeInclusive<usize>) -> Option<u32> {
        let rest = &self.bytes[self.at..];
        let count = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        digits
            .contains(&count)
            .then(|| rest[..count].iter().fold(0, |value, digit| value * 10 + u32::from(digit - b'0')))
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.bytes[self.at..].starts_with(text.as_bytes());
        self.at += if found { text.len() } else { 0 };
        found
    }

    fn at_word_end(&self) -> bool {
        !self.bytes.get(self.at).is_some_and(u8::is_ascii_alphanumeric)
    }

    /// Runs `read`, and steps back if it finds nothing.
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = self.at;
        let found = read(self);
        if found.is_none() {
            self.at = start;
        }
        found
    }
}

fn full_year(year: u32) -> i32 {
    (if year < 100 { year + 2000 } else { year }) as i32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_one_instant_agrees() {
        for text in [
            "2026-03-23T09:15:42Z",
            "2026-03-23 10:15:42+01:00",
            "[23/Mar/2026:04:15:42 -0500]",
            "Mon, 23 Mar 2026 09:15:42 GMT",
            "March 23, 2026 at 9:15:42 AM UTC",
            "3/23/2026, 2:45:42 PM +05:30",
            "23.03.2026 09:15:42 UTC",
            "1774257342",
            "1774257342000",
            "1774257342.000",
        ] {
            let moment = Stamp::parse(text).and_then(Stamp::absolute).map(Moment::rfc3339);
            assert_eq!(moment.as_deref(), Some("2026-03-23T09:15:42.000Z"), "{text}");
        }
    }

    #[test]
    fn what_is_not_stated_is_not_guessed() {
        let day = |text| Stamp::parse(text).map(|stamp| stamp.day);
        assert!(matches!(day("[03/02/26 10:00:01]"), Some(Day::Either(..))));
        assert_eq!(day("Mar  3 10:15:42 host"), Some(Day::NoYear { month: 3, day: 3 }));
        assert_eq!(day("09:14:02.114 call"), Some(Day::Unstated));
        assert_eq!(Stamp::parse("2026-03-02 10:00:09,455 - httpx").map(|stamp| stamp.offset), Some(None));
        assert_eq!(day("10.0.0.1:41000 server.py:65"), None);
    }
}
