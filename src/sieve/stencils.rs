//! Saves splitting most lines. Lines of one shape and one length differ only in their digits, place by place, and
//! that is tested sixteen bytes at a time.

use wide::u8x16;

use super::slots::{Form, Slot};

const WIDTH: usize = 16;
const PLACES: usize = 1 << 11;
const LONGEST_LINE: usize = 2048;
const MIXER: u128 = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835;

pub struct Stencil<T> {
    length: usize,
    chunks: Vec<Chunk>,
    pub slots: Vec<Slot>,
    pub value: T,
}

struct Chunk {
    bytes: u8x16,
    /// Set where any digit may stand.
    digits: u8x16,
    /// Set where any of the letters a to f may.
    hex_letters: u8x16,
}

/// A stencil pushes out any other that hashes alike.
pub struct Stencils<T>(Vec<Option<Stencil<T>>>);

impl<T> Stencils<T> {
    pub fn new() -> Self {
        Self((0..PLACES).map(|_| None).collect())
    }

    #[inline]
    pub fn get(&self, line: &[u8]) -> Option<&Stencil<T>> {
        self.0[place(line)?].as_ref().filter(|stencil| stencil.fits(line))
    }

    /// `value` is called only if the line can have a stencil.
    pub fn insert(&mut self, line: &[u8], slots: &[Slot], value: impl FnOnce() -> T) {
        let is_regular = |slot: &Slot| slot.form != Form::Word && keeps_form(slot, line);
        let Some(place) = place(line).filter(|_| slots.iter().all(is_regular)) else { return };
        let (mut digits, mut hex_letters) = (vec![0; line.len()], vec![0; line.len()]);
        for slot in slots {
            let is_hex = matches!(slot.form, Form::Hex | Form::Uuid);
            for at in slot.range().filter(|&at| line[at].is_ascii_digit() || (is_hex && line[at].is_ascii_hexdigit())) {
                (digits[at], hex_letters[at]) = (u8::MAX, if is_hex { u8::MAX } else { 0 });
            }
        }
        let chunk = |number| Chunk {
            bytes: chunk(line, number),
            digits: chunk(&digits, number),
            hex_letters: chunk(&hex_letters, number),
        };
        let chunks = (0..line.len().div_ceil(WIDTH)).map(chunk).collect();
        self.0[place] = Some(Stencil { length: line.len(), chunks, slots: slots.to_vec(), value: value() });
    }
}

impl<T> Stencil<T> {
    fn fits(&self, line: &[u8]) -> bool {
        if line.len() != self.length {
            return false;
        }
        let mut fitting = u8x16::splat(u8::MAX);
        for (number, wanted) in self.chunks.iter().enumerate() {
            let bytes = chunk(line, number);
            fitting &= bytes.cmp_eq(wanted.bytes)
                | (digits(bytes) & wanted.digits)
                | (hex_letters(bytes) & wanted.hex_letters);
        }
        fitting.move_mask() == 0xffff && self.slots.iter().all(|slot| keeps_form(slot, line))
    }
}

/// Hexadecimal digits with no letter among them, or with little else, are of another form.
#[inline]
fn keeps_form(slot: &Slot, line: &[u8]) -> bool {
    if slot.form != Form::Hex {
        return true;
    }
    // The first sixteen nearly always settle it, and a stencil may be passed over.
    let (start, length) = (slot.start.min(line.len() - WIDTH), slot.range().len().min(WIDTH));
    let found = digits(chunk(&line[start..], 0)).move_mask() >> (slot.start - start) & ((1 << length) - 1);
    (3..length).contains(&(found.count_ones() as usize))
}

#[inline]
fn digits(bytes: u8x16) -> u8x16 {
    within(bytes, b'0', b'9')
}

#[inline]
fn hex_letters(bytes: u8x16) -> u8x16 {
    within(bytes | u8x16::splat(0x20), b'a', b'f')
}

#[inline]
fn within(bytes: u8x16, first: u8, last: u8) -> u8x16 {
    let offsets = bytes - u8x16::splat(first);
    offsets.min(u8x16::splat(last - first)).cmp_eq(offsets)
}

/// The last overlaps the one before it.
#[inline]
fn chunk(bytes: &[u8], number: usize) -> u8x16 {
    let start = (number * WIDTH).min(bytes.len() - WIDTH);
    u8x16::new(bytes[start..].first_chunk().copied().unwrap_or_default())
}

/// By a hash that is blind to all that a slot may hold.
fn place(line: &[u8]) -> Option<usize> {
    if !(WIDTH..=LONGEST_LINE).contains(&line.len()) {
        return None;
    }
    let mut sums = u8x16::splat(0);
    for number in 0..line.len().div_ceil(WIDTH) {
        let bytes = chunk(line, number);
        sums += bytes ^ (bytes & (digits(bytes) | hex_letters(bytes)));
    }
    let mixed = (u128::from_le_bytes(sums.to_array()) ^ line.len() as u128).wrapping_mul(MIXER);
    Some((mixed >> (u128::BITS - PLACES.ilog2())) as usize)
}

#[cfg(test)]
mod tests {
    use super::super::slots::split;
    use super::*;

    #[test]
    fn a_line_fits_only_if_it_splits_alike() {
        let line = b"10:00:01.120 added id=ab12cd34 n=17 in 3ms";
        let (mut shape, mut slots, mut stencils) = (Vec::new(), Vec::new(), Stencils::new());
        split(line, &mut shape, &mut slots);
        stencils.insert(line, &slots, || shape.clone());
        let mut fitting = 0;
        for (at, byte) in (0..line.len()).flat_map(|at| (0..=u8::MAX).map(move |byte| (at, byte))) {
            let mut other = *line;
            other[at] = byte;
            if let Some(stencil) = stencils.get(&other) {
                split(&other, &mut shape, &mut slots);
                assert_eq!(stencil.value, shape, "{}", other.escape_ascii());
                fitting += 1;
            }
        }
        assert!(fitting > 200);
    }
}
