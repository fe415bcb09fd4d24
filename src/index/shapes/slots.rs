//! A line's slots: the numbers, times, ids and names that differ from one line to the next.

use std::ops::Range;

use fearless_simd::{prelude::*, u8x32};

/// What a slot holds. It stands in the shape in the slot's place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotType {
    /// Up to six digits: a count, a status or a duration.
    Small,
    Long,
    Decimal,
    /// Digits and punctuation: a time or an address.
    Figure,
    Hex,
    Uuid,
    /// Digits and any letters.
    Word,
    /// A random id that happens to have no digit.
    Letters,
    /// Three capitals that fill a field or a cell: a currency.
    Code,
    /// A few words in quotes, with no digit: a name.
    Name,
    /// A mail address.
    Mail,
    /// A long JSON string of words, such as a model's prose.
    Text,
}

impl SlotType {
    /// Few values recur in it, so those can be put to the parser.
    pub fn is_name(self) -> bool {
        matches!(self, Self::Code | Self::Name)
    }

    /// It is no number, so another value of it may be a word with a meaning.
    pub fn is_worded(self) -> bool {
        matches!(self, Self::Letters | Self::Code | Self::Name | Self::Mail | Self::Text)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub start: usize,
    pub end: usize,
    pub form: SlotType,
}

impl Slot {
    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

/// No text holds this byte, so a shape cannot be mistaken for another.
const SLOT_MARK: u8 = 0xff;
const UUID_LENGTH: usize = 36;
/// A random id is at least so long, and has as many digits as chance gives it.
pub const SHORTEST_ID: usize = 14;

// Each byte adds to one of four counts.
const DIGIT: u64 = 1;
const HEX_LETTER: u64 = 1 << 16;
const TIME_LETTER: u64 = 1 << 32;
const OTHER_LETTER: u64 = 1 << 48;

static COUNTS: [u64; 256] = {
    let (mut counts, mut byte) = ([0; 256], 0);
    while byte < 128 {
        counts[byte] = match byte as u8 {
            b'0'..=b'9' => DIGIT,
            b'a'..=b'f' | b'A'..=b'F' => HEX_LETTER,
            b'T' | b'Z' => TIME_LETTER,
            b'g'..=b'z' | b'G'..=b'Y' => OTHER_LETTER,
            _ => 0,
        };
        byte += 1;
    }
    counts
};

/// The longest line whose counts cannot overflow.
pub const LONGEST_LINE: usize = u16::MAX as usize;

#[inline(always)]
pub fn add_slot(slot: Slot, variety: u8, shape: &mut Vec<u8>, slots: &mut Vec<Slot>) {
    shape.extend_from_slice(&[SLOT_MARK, slot.form as u8, variety]);
    slots.push(slot);
}

/// Makes `shape` the one that the shape with this number has when some of its slots hold these values.
pub fn pin<'a>(shape: &mut Vec<u8>, number: usize, values: impl Iterator<Item = &'a [u8]>) {
    shape.clear();
    shape.extend_from_slice(&[SLOT_MARK, SLOT_MARK]);
    shape.extend_from_slice(&number.to_le_bytes());
    for value in values {
        shape.extend_from_slice(value);
        shape.push(SLOT_MARK);
    }
}

/// The slot, and what else about it may bear on how it is read: its length, or whether it has few digits.
#[inline(always)]
pub fn slot_at<S: Simd>(simd: S, line: &[u8], start: usize) -> (Slot, u8) {
    let (mut end, mut counts, mut joints, mut dots) = (start, 0, 0, 0);
    let slot = |end, form| Slot { start, end, form };
    if line.get(start + 8) == Some(&b'-') && is_uuid(simd, &line[start..]) {
        return (slot(start + UUID_LENGTH, SlotType::Uuid), 0);
    }
    loop {
        while let Some(&count) = line.get(end).map(|&byte| &COUNTS[usize::from(byte)]).filter(|&&count| count != 0) {
            counts += count;
            end += 1;
        }
        let is_figure = counts & ((HEX_LETTER | OTHER_LETTER) * 0xffff) == 0;
        match line[end..] {
            [joint @ (b'-' | b':' | b'.'), b'0'..=b'9', ..] if is_figure => {
                (end, joints, dots) = (end + 1, joints + 1, dots + usize::from(joint == b'.'));
            }
            _ => break,
        }
    }
    let count = |kind: u64| usize::from((counts / kind) as u16);
    let letters = count(HEX_LETTER) + count(TIME_LETTER) + count(OTHER_LETTER);
    let unit = match line[start..end] {
        [.., b'm' | b'u' | b'n', b's'] if letters == 2 => 2,
        [.., b's'] if letters == 1 => 1,
        _ => 0,
    };
    let (end, letters) = (end - unit, letters - unit);
    let (length, has_few_digits) = ((end - start).min(200) as u8, u8::from(count(DIGIT) < 3));
    match (letters, joints) {
        (0, 0) if length <= 6 => (slot(end, SlotType::Small), 0),
        (0, 0) => (slot(end, SlotType::Long), length),
        (0, 1) if dots == 1 && length < 11 => (slot(end, SlotType::Decimal), 0),
        (_, 1..) if letters == count(TIME_LETTER) => (slot(end, SlotType::Figure), length),
        _ if letters == count(HEX_LETTER) && joints == 0 && length >= 6 => (slot(end, SlotType::Hex), has_few_digits),
        _ if usize::from(length) >= SHORTEST_ID => (slot(end, SlotType::Word), SHORTEST_ID as u8),
        _ => (slot(end, SlotType::Word), has_few_digits),
    }
}

#[inline(always)]
fn is_uuid<S: Simd>(simd: S, text: &[u8]) -> bool {
    const HYPHENS: u64 = 1 << 8 | 1 << 13 | 1 << 18 | 1 << 23;
    let Some((front, rest)) = text.get(..UUID_LENGTH).and_then(<[u8]>::split_first_chunk) else { return false };
    let bytes = u8x32::load_array_ref(simd, front);
    let digits = (bytes - b'0').simd_le(9).to_bitmask() | ((bytes | 0x20) - b'a').simd_le(5).to_bitmask();
    bytes.simd_eq(b'-').to_bitmask() == HYPHENS
        && digits | HYPHENS == u64::from(u32::MAX)
        && rest.iter().fold(true, |all, byte| all & byte.is_ascii_hexdigit())
        && !text.get(UUID_LENGTH).is_some_and(u8::is_ascii_alphanumeric)
}
