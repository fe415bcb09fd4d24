//! Saves splitting most lines. Lines of one shape and one length differ only in their digits, place by place, and
//! that is tested sixteen bytes at a time.

use super::slots::{Form, Slot};

const WIDTH: usize = 16;
const PLACES: usize = 1 << 11;
const LONGEST_LINE: usize = 2048;
const DIGIT: u8 = 1;
const HEX_LETTER: u8 = 2;

type Chunk = [u8; WIDTH];

pub struct Stencil<T> {
    length: usize,
    /// The bytes of a line, and the classes of byte that may stand in their places.
    chunks: Vec<(Chunk, Chunk)>,
    pub slots: Vec<Slot>,
    pub value: T,
}

/// A stencil pushes out any other that hashes alike.
pub struct Stencils<T>(Vec<Option<Stencil<T>>>);

impl<T> Stencils<T> {
    pub fn new() -> Self {
        Self((0..PLACES).map(|_| None).collect())
    }

    pub fn get(&self, line: &[u8]) -> Option<&Stencil<T>> {
        self.0[place(line)?].as_ref().filter(|stencil| stencil.fits(line))
    }

    /// `value` is called only if the line can have a stencil.
    pub fn insert(&mut self, line: &[u8], slots: &[Slot], value: impl FnOnce() -> T) {
        let is_regular = |slot: &Slot| slot.form != Form::Word && keeps_form(slot, line);
        let Some(place) = place(line).filter(|_| slots.iter().all(is_regular)) else { return };
        let mut allowed = vec![0; line.len()];
        for slot in slots {
            let classes = if matches!(slot.form, Form::Hex | Form::Uuid) { DIGIT | HEX_LETTER } else { DIGIT };
            slot.range().filter(|&at| class(line[at]) & classes != 0).for_each(|at| allowed[at] = classes);
        }
        let chunks = std::iter::zip(chunks(line).copied(), chunks(&allowed).copied()).collect();
        self.0[place] = Some(Stencil { length: line.len(), chunks, slots: slots.to_vec(), value: value() });
    }
}

impl<T> Stencil<T> {
    fn fits(&self, line: &[u8]) -> bool {
        let mut misfits = [0; WIDTH];
        chunks(line).enumerate().for_each(|(number, chunk)| {
            let Some((bytes, allowed)) = self.chunks.get(number) else { return };
            for at in 0..WIDTH {
                misfits[at] |= u8::from((chunk[at] != bytes[at]) & (class(chunk[at]) & allowed[at] == 0));
            }
        });
        line.len() == self.length && misfits == [0; WIDTH] && self.slots.iter().all(|slot| keeps_form(slot, line))
    }
}

/// Hexadecimal digits with no letter among them, or with little else, are of another form.
fn keeps_form(slot: &Slot, line: &[u8]) -> bool {
    let digits = || line[slot.range()].iter().filter(|byte| byte.is_ascii_digit()).count();
    slot.form != Form::Hex || (3..slot.range().len()).contains(&digits())
}

fn class(byte: u8) -> u8 {
    (u8::from(byte.wrapping_sub(b'0') < 10) * DIGIT) | (u8::from((byte | 0x20).wrapping_sub(b'a') < 6) * HEX_LETTER)
}

/// The last overlaps the one before it.
fn chunks(bytes: &[u8]) -> impl Iterator<Item = &Chunk> {
    bytes.as_chunks().0.iter().chain(bytes.last_chunk())
}

/// By a hash that is blind to all that a slot may hold.
fn place(line: &[u8]) -> Option<usize> {
    if !(WIDTH..=LONGEST_LINE).contains(&line.len()) {
        return None;
    }
    let mut sums = [0_u8; WIDTH];
    chunks(line).for_each(|chunk| {
        for at in 0..WIDTH {
            sums[at] = sums[at].wrapping_add(if class(chunk[at]) == 0 { chunk[at] } else { 0 });
        }
    });
    let mixed =
        (u128::from_le_bytes(sums) ^ line.len() as u128).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835);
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
