//! Splits a line into its shape and its slots: the numbers, times and ids that differ from one line to the next.

use std::ops::Range;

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
    /// Only a broad shape has the rest. This is a random id that happens to have no digit.
    Letters,
    /// Three capitals that fill a field or a cell: a currency.
    Code,
    /// A few words in quotes, with no digit: a name.
    Name,
    /// A long JSON string of words, such as a model's prose.
    Text,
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

pub fn split(line: &[u8], shape: &mut Vec<u8>, slots: &mut Vec<Slot>) {
    shape.clear();
    slots.clear();
    add_rest(line, 0, shape, slots);
}

/// The shape alone.
pub fn shape_of(text: &str) -> Vec<u8> {
    let mut shape = Vec::new();
    let start = &text.as_bytes()[..text.len().min(LONGEST_LINE)];
    split(start, &mut shape, &mut Vec::new());
    shape
}

/// Splits what follows the first `copied` bytes.
#[inline(always)]
pub fn add_rest(line: &[u8], mut copied: usize, shape: &mut Vec<u8>, slots: &mut Vec<Slot>) {
    while let Some(digit) = next_digit(line, copied) {
        let letters = line[copied..digit].iter().rev().take_while(|byte| byte.is_ascii_alphabetic()).count();
        let (slot, variety) = slot_at(line, digit - letters);
        shape.extend_from_slice(&line[copied..slot.start]);
        add_slot(slot, variety, shape, slots);
        copied = slot.end;
    }
    shape.extend_from_slice(&line[copied..]);
}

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

/// Looks at eight bytes at a time.
fn next_digit(line: &[u8], mut at: usize) -> Option<usize> {
    const EACH: u64 = u64::MAX / 255;
    while let Some(bytes) = line[at..].first_chunk() {
        let offsets = u64::from_le_bytes(*bytes) ^ (EACH * u64::from(b'0'));
        let digits = !(((offsets & (EACH * 0x7f)) + EACH * (0x80 - 10)) | offsets) & (EACH * 0x80);
        if digits != 0 {
            return Some(at + digits.trailing_zeros() as usize / 8);
        }
        at += 8;
    }
    line[at..].iter().position(u8::is_ascii_digit).map(|found| at + found)
}

/// The slot, and what else about it may bear on how it is read: its length, or whether it has few digits.
fn slot_at(line: &[u8], start: usize) -> (Slot, u8) {
    let (mut end, mut counts, mut joints, mut dots) = (start, 0, 0, 0);
    let slot = |end, form| Slot { start, end, form };
    if line.get(start + 8) == Some(&b'-') && is_uuid(&line[start..]) {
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
        _ => (slot(end, SlotType::Word), has_few_digits),
    }
}

fn is_uuid(text: &[u8]) -> bool {
    let fits = |(at, byte): (usize, &u8)| match at {
        8 | 13 | 18 | 23 => *byte == b'-',
        _ => byte.is_ascii_hexdigit(),
    };
    text.get(..UUID_LENGTH).is_some_and(|uuid| uuid.iter().enumerate().all(fits))
        && !text.get(UUID_LENGTH).is_some_and(u8::is_ascii_alphanumeric)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split_text(line: &str) -> (Vec<u8>, Vec<(&str, SlotType)>) {
        let (mut shape, mut slots) = (Vec::new(), Vec::new());
        split(line.as_bytes(), &mut shape, &mut slots);
        (shape, slots.iter().map(|slot| (&line[slot.range()], slot.form)).collect())
    }

    #[test]
    fn each_value_is_one_slot() {
        let line =
            "2026-03-02T10:00:01.120Z é po-ab12cd34 in 1.5ms n=7 1234567 0a1b2c3d-beef-4abc-8def-0123456789ab v2";
        let wanted = [
            ("2026-03-02T10:00:01.120Z", SlotType::Figure),
            ("ab12cd34", SlotType::Hex),
            ("1.5", SlotType::Decimal),
            ("7", SlotType::Small),
            ("1234567", SlotType::Long),
            ("0a1b2c3d-beef-4abc-8def-0123456789ab", SlotType::Uuid),
            ("v2", SlotType::Word),
        ];
        assert_eq!(split_text(line).1, wanted);
    }

    #[test]
    fn words_are_part_of_the_shape() {
        assert_eq!(split_text("call 17 ok in 3s").0, split_text("call 90210 ok in 41s").0);
        assert_ne!(split_text("call 17 ok").0, split_text("call 17 ko").0);
    }
}
