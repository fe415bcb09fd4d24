//! The compact events of one block of a log, in a few bytes each.

use std::hash::{BuildHasher, Hasher};

use foldhash::quality::FixedState;

use super::column::Column;
use super::links::Link;
use crate::base::time::Moment;
use crate::input::LineStart;

/// Shorter values are too common to tie lines together under a name that is no link's.
const SHORTEST_MENTION: usize = 4;
/// An `f64` holds a whole number exactly if it has no more digits.
const LONGEST_NUMBER: usize = 15;
const MICROS_PER_MILLI: i64 = 1000;

pub struct Columns {
    numbers: Column,
    offsets: Column,
    event_types: Column,
    /// In ticks after the earliest.
    times: Column,
    /// In milliseconds, rounded up.
    lengths: Column,
    earliest: Moment,
    micros_per_tick: i64,
    /// Where each event's details start, and then where the last one's end.
    detail_bounds: Column,
    details: Box<[u32]>,
}

#[derive(Clone, Copy)]
pub struct CompactEvent<'a> {
    pub event_type: u32,
    /// The first and the last of the times on its line.
    pub time: Moment,
    pub until: Moment,
    /// The hashes of its arguments, then those of its settings.
    pub details: &'a [u32],
}

impl Columns {
    #[inline(always)]
    pub fn event(&self, at: usize) -> CompactEvent<'_> {
        let details = self.detail_bounds.get(at) as usize..self.detail_bounds.get(at + 1) as usize;
        let time = Moment(self.earliest.0 + self.times.get(at) as i64 * self.micros_per_tick);
        let until = Moment(time.0 + self.lengths.get(at) as i64 * MICROS_PER_MILLI);
        CompactEvent { event_type: self.event_type(at), time, until, details: &self.details[details] }
    }

    #[inline(always)]
    pub fn event_type(&self, at: usize) -> u32 {
        self.event_types.get(at) as u32
    }

    /// Counted from the block's start.
    pub fn line(&self, at: usize) -> LineStart {
        LineStart { number: self.numbers.get(at), offset: self.offsets.get(at) }
    }

    /// Of the event on the line with this number.
    pub fn position(&self, number: u64) -> Option<usize> {
        self.numbers.search(number)
    }
}

/// A block's columns, and the values that tie its events to others.
pub struct Recording {
    pub columns: Columns,
    pub links: Vec<Link>,
    /// Where each event's links end.
    pub link_ends: Vec<u32>,
    /// With the event that holds each.
    pub mentions: Vec<(Link, u32)>,
}

/// Makes one recording after another.
#[derive(Default)]
pub struct Recorder {
    events: Vec<Unpacked>,
    details: Vec<u32>,
    links: Vec<Link>,
    mentions: Vec<(Link, u32)>,
    /// Room for one value in lower case.
    lowered: Vec<u8>,
}

struct Unpacked {
    line: LineStart,
    time: Moment,
    length: u32,
    event_type: u32,
    detail_end: u32,
    link_end: u32,
}

impl Recorder {
    #[inline(always)]
    pub fn link(&mut self, value: &[u8]) {
        let link = Link::of(value);
        if !self.is_own(link) {
            self.links.push(link);
        }
    }

    #[inline(always)]
    pub fn mention(&mut self, value: &[u8]) {
        if value.len() < SHORTEST_MENTION {
            return;
        }
        let mention = (Link::of(value), self.events.len() as u32);
        let mut own = self.mentions.iter().rev().take_while(|earlier| earlier.1 == mention.1);
        if !self.is_own(mention.0) && !own.any(|earlier| *earlier == mention) {
            self.mentions.push(mention);
        }
    }

    #[inline(always)]
    fn is_own(&self, link: Link) -> bool {
        self.links[self.events.last().map_or(0, |event| event.link_end as usize)..].contains(&link)
    }

    /// Values that differ only in case, or in the spelling of a number, hash alike.
    pub fn detail(&mut self, name: u32, value: &[u8]) {
        let mut hasher = FixedState::with_seed(name.into()).build_hasher();
        match number(value) {
            Some(number) => hasher.write_u64(number.to_bits()),
            None => {
                self.lowered.clear();
                self.lowered.extend(value.iter().map(u8::to_ascii_lowercase));
                hasher.write(&self.lowered);
            }
        }
        self.details.push(hasher.finish() as u32);
    }

    /// Ends the event whose values were just given.
    #[inline(always)]
    pub fn event(&mut self, line: LineStart, event_type: u32, (time, until): (Moment, Moment)) {
        let (detail_end, link_end) = (self.details.len() as u32, self.links.len() as u32);
        let length = (until - time).0.cast_unsigned().div_ceil(MICROS_PER_MILLI as u64).min(u32::MAX.into()) as u32;
        self.events.push(Unpacked { line, time, length, event_type, detail_end, link_end });
    }

    pub fn finish(&mut self) -> Recording {
        let events = self.events.iter();
        let earliest = events.clone().map(|event| event.time).min().unwrap_or(Moment(0));
        let micros = events.clone().map(|event| (event.time - earliest).0);
        let (times, micros_per_tick) = match micros.clone().all(|micros| micros % MICROS_PER_MILLI == 0) {
            true => (Column::of(micros.map(|micros| (micros / MICROS_PER_MILLI) as u64)), MICROS_PER_MILLI),
            false => (Column::of(micros.map(i64::cast_unsigned)), 1),
        };
        let detail_start = |at: usize| at.checked_sub(1).map_or(0, |before| self.events[before].detail_end.into());
        let columns = Columns {
            numbers: Column::of(events.clone().map(|event| event.line.number)),
            offsets: Column::of(events.clone().map(|event| event.line.offset)),
            event_types: Column::of(events.clone().map(|event| event.event_type.into())),
            times,
            lengths: Column::of(events.clone().map(|event| event.length.into())),
            earliest,
            micros_per_tick,
            detail_bounds: Column::of((0..events.len() + 1).map(detail_start)),
            details: self.details.drain(..).collect(),
        };
        let link_ends = self.events.drain(..).map(|event| event.link_end).collect();
        Recording {
            columns,
            links: self.links.drain(..).collect(),
            link_ends,
            mentions: self.mentions.drain(..).collect(),
        }
    }
}

fn number(value: &[u8]) -> Option<f64> {
    if !(1..=LONGEST_NUMBER).contains(&value.len()) {
        return None;
    }
    let add_digit = |sum: i64, byte: &u8| byte.is_ascii_digit().then(|| sum * 10 + i64::from(byte - b'0'));
    if let Some(whole) = value.iter().try_fold(0, add_digit) {
        return Some(whole as f64);
    }
    let is_numeric = value.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'+'..=b'.' | b'e'));
    let text = is_numeric.then(|| std::str::from_utf8(value).ok())??;
    text.parse().or_else(|_| text.replace(',', "").parse()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_hashes_alike_however_it_is_spelled() {
        let mut recorder = Recorder::default();
        let values = ["1200", "01200", "1,200.0", "1.2e3", "1201", "Eur", "EUR", "usd"];
        values.iter().for_each(|value| recorder.detail(7, value.as_bytes()));
        let first_alike = |hash: &u32| recorder.details.iter().position(|other| other == hash);
        assert_eq!(recorder.details.iter().filter_map(first_alike).collect::<Vec<_>>(), [0, 0, 0, 0, 4, 5, 5, 7]);
    }
}
