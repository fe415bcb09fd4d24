//! Saves parsing most times: those within one minute differ only in their seconds.

use std::ops::Range;

use super::dates::Dates;
use crate::base::time::{Moment, Span, Stamp};

/// The last time that was parsed.
pub struct Minute {
    dates: Dates,
    text: Vec<u8>,
    /// Where the text has its seconds and their fraction, and the moment at which they are zero.
    start: Option<(Range<usize>, Moment)>,
}

impl Minute {
    pub fn new(dates: Dates) -> Self {
        Self { dates, text: vec![], start: None }
    }

    #[inline(always)]
    pub fn read(&mut self, text: &[u8]) -> Option<Moment> {
        if let Some((range, start)) = self.start.as_ref().filter(|_| text.len() == self.text.len())
            && are_equal(&text[..range.start], &self.text[..range.start])
            && text[range.end..].iter().eq(&self.text[range.end..])
            && let Some(seconds) = seconds(&text[range.clone()])
        {
            return Some(*start + seconds);
        }
        since_1970(text).or_else(|| self.parse(text))
    }

    #[cold]
    fn parse(&mut self, text: &[u8]) -> Option<Moment> {
        let stamp = Stamp::parse(std::str::from_utf8(text).ok()?)?;
        let (moment, into_minute) = (self.dates.moment(stamp)?, Span(stamp.since_midnight.0 % Span::minutes(1).0));
        let range = seconds_in(text).filter(|range| seconds(&text[range.clone()]) == Some(into_minute));
        self.start = range.map(|range| (range, moment - into_minute));
        text.clone_into(&mut self.text);
        Some(moment)
    }
}

/// Whole seconds, milli-, micro- or nanoseconds.
#[inline]
fn since_1970(text: &[u8]) -> Option<Moment> {
    if !matches!(text.len(), 10 | 13 | 16 | 19) || !text.iter().all(u8::is_ascii_digit) {
        return None;
    }
    let digits = &text[..text.len().min(16)];
    let number = digits.iter().fold(0, |number, digit| number * 10 + i64::from(digit - b'0'));
    Some(Moment(number * 10_i64.pow(16 - digits.len() as u32)))
}

/// As `==` on texts of one length, but with no call for those as long as a date and a minute.
#[inline(always)]
fn are_equal(one: &[u8], other: &[u8]) -> bool {
    match one.len() {
        16..=32 => one.first_chunk::<16>() == other.first_chunk() && one.last_chunk::<16>() == other.last_chunk(),
        _ => one == other,
    }
}

fn seconds_in(text: &[u8]) -> Option<Range<usize>> {
    let start = 4 + text.windows(6).rposition(|end| matches!(end, [b':', b'0'..=b'9', b'0'..=b'9', b':', _, _]))?;
    let fraction = match &text[start + 2..] {
        [b'.' | b',', rest @ ..] => 1 + rest.iter().take_while(|byte| byte.is_ascii_digit()).count(),
        _ => 0,
    };
    Some(start..start + 2 + fraction)
}

#[inline(always)]
fn seconds(text: &[u8]) -> Option<Span> {
    let ([tens @ b'0'..=b'5', units @ b'0'..=b'9'], rest) = text.split_first_chunk()? else { return None };
    let mut micros = i64::from((tens - b'0') * 10 + units - b'0');
    for place in 1..=6 {
        micros = micros * 10 + i64::from(char::from(*rest.get(place).unwrap_or(&b'0')).to_digit(10)?);
    }
    Some(Span(micros))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_the_parser() {
        let dates = Dates::between(&["2026-05-11 09:00:00"]);
        let mut minute = Minute::new(dates);
        for text in [
            "2026-05-11T09:00:00.000-05:00",
            "2026-05-11T09:00:59.123-05:00",
            "2026-05-11T09:00:59.123-06:00",
            "2026-05-11T09:01:07.123-06:00",
            "2026-05-11T09:01:77.123-06:00",
            "11/May/2026:09:00:00 +0000",
            "11/May/2026:09:00:31 +0000",
            "2026-05-11 09:00:01.123456789",
            "2026-05-11 09:00:02.987654321",
            "May 11 09:00:01",
            "May 11 09:00:02",
            "09:00:03.120",
            "09:00:04.120",
            "1778490000123",
            "1778490000",
            "1778490000123456789",
        ] {
            assert_eq!(minute.read(text.as_bytes()), Stamp::parse(text).and_then(|it| dates.moment(it)), "{text}");
        }
    }
}
