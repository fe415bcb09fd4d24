//! The steps of one block of a log, in a few bytes each.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use super::links::Link;
use crate::input::LineStart;
use crate::time::Moment;

/// Shorter values are too common to tie lines together under a name that is no link's.
const SHORTEST_MENTION: usize = 4;
/// In a block of a busy log.
const USUAL_STEPS: usize = 2048;

#[derive(Default)]
pub struct Tape {
    bytes: Vec<u8>,
}

#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub kind: u32,
    pub time: Moment,
    details: &'a [u8],
}

impl Step<'_> {
    /// The hashes of its arguments, then those of its settings.
    pub fn details(&self) -> impl Iterator<Item = u32> {
        self.details.as_chunks().0.iter().map(|bytes| u32::from_le_bytes(*bytes))
    }
}

/// Writes a tape, and gathers the values that tie its steps to others.
pub struct Recorder {
    bytes: Vec<u8>,
    last: (LineStart, Moment),
    details: Vec<u8>,
    /// Room for one value in lower case.
    lowered: Vec<u8>,
    pub links: Vec<Link>,
    /// Where each step's links end.
    pub link_ends: Vec<u32>,
    /// With the step that holds each.
    pub mentions: Vec<(Link, u32)>,
}

const START: (LineStart, Moment) = (LineStart { number: 0, offset: 0 }, Moment(0));

impl Recorder {
    pub fn new() -> Self {
        Self {
            bytes: Vec::with_capacity(8 * USUAL_STEPS),
            last: START,
            details: vec![],
            links: Vec::with_capacity(2 * USUAL_STEPS),
            link_ends: Vec::with_capacity(USUAL_STEPS),
            mentions: vec![],
            lowered: vec![],
        }
    }

    #[inline]
    pub fn link(&mut self, value: &[u8]) {
        self.links.push(Link::of(value));
    }

    pub fn mention(&mut self, value: &[u8]) {
        if value.len() < SHORTEST_MENTION {
            return;
        }
        let (link, own) = (Link::of(value), self.link_ends.last().map_or(0, |&end| end as usize));
        if !self.links[own..].contains(&link) {
            self.mentions.push((link, self.link_ends.len() as u32));
        }
    }

    /// Values that differ only in case, or in the spelling of a number, hash alike.
    pub fn detail(&mut self, name: u32, value: &[u8]) {
        let is_numeric = value.len() < 16 && value.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'+'..=b'.' | b'e'));
        let number = || {
            let text = std::str::from_utf8(value).ok()?;
            text.parse::<f64>().or_else(|_| text.replace(',', "").parse()).ok()
        };
        let hasher = FixedState::with_seed(name.into());
        let hash = match is_numeric.then(number).flatten() {
            Some(number) => hasher.hash_one(number.to_bits()),
            None => {
                self.lowered.clear();
                self.lowered.extend(value.iter().map(u8::to_ascii_lowercase));
                hasher.hash_one(&self.lowered)
            }
        };
        self.details.extend((hash as u32).to_le_bytes());
    }

    /// Ends the step whose values were just given. Lines come in order.
    pub fn step(&mut self, line: LineStart, kind: u32, time: Moment) {
        let (last_line, last_time) = std::mem::replace(&mut self.last, (line, time));
        let micros = time.0 - last_time.0;
        let elapsed = if micros % 1000 == 0 { zigzag(micros / 1000) << 1 } else { zigzag(micros) << 1 | 1 };
        let (lines, bytes) = (line.number - last_line.number, line.offset - last_line.offset);
        let flagged_kind = u64::from(kind) << 1 | u64::from(!self.details.is_empty());
        for number in [lines, bytes, flagged_kind, elapsed] {
            put_number(&mut self.bytes, number);
        }
        if !self.details.is_empty() {
            put_number(&mut self.bytes, self.details.len() as u64);
        }
        self.bytes.append(&mut self.details);
        self.link_ends.push(self.links.len() as u32);
    }

    pub fn tape(&self) -> Tape {
        Tape { bytes: self.bytes.clone() }
    }
}

impl Tape {
    /// Each with its line, counted from the block's start.
    pub fn steps(&self) -> impl Iterator<Item = (LineStart, Step<'_>)> {
        let (mut rest, (mut line, mut time)) = (self.bytes.as_slice(), START);
        std::iter::from_fn(move || {
            line.number += take_number(&mut rest)?;
            line.offset += take_number(&mut rest)?;
            let flagged_kind = take_number(&mut rest)?;
            let (kind, has_details) = ((flagged_kind >> 1) as u32, flagged_kind & 1 == 1);
            let elapsed = take_number(&mut rest)?;
            time.0 += unzigzag(elapsed >> 1) * if elapsed & 1 == 0 { 1000 } else { 1 };
            let length = if has_details { take_number(&mut rest)? as usize } else { 0 };
            Some((line, Step { kind, time, details: rest.split_off(..length)? }))
        })
    }
}

fn put_number(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

#[inline(always)]
fn take_number(bytes: &mut &[u8]) -> Option<u64> {
    let (mut number, mut shift) = (0, 0);
    loop {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
        shift += 7;
    }
}

fn zigzag(number: i64) -> u64 {
    ((number << 1) ^ (number >> 63)) as u64
}

fn unzigzag(number: u64) -> i64 {
    (number >> 1) as i64 ^ -((number & 1) as i64)
}
