//! Saves splitting most lines. Lines of one shape and one length differ only in their digits, place by place, and
//! that is tested sixteen bytes at a time.

use wide::u8x16;

use super::slots::{Form, Slot};

const WIDTH: usize = 16;
/// A fixed number of looks at a line costs less than a loop whose end the processor cannot guess.
const SAMPLES: usize = 8;
const PLACES: usize = 1 << 12;
const LONGEST_LINE: usize = 2048;
/// `v1` and `sha256` recur. A longer word with digits is an id, whose letters differ on the next line.
const LONGEST_WORD: usize = 6;
const DIGITS: (u8, u8) = (b'0', b'9');
const MIXER: u128 = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835;

pub struct Stencil<T> {
    length: usize,
    /// The last is for the last sixteen bytes, and overlaps the others.
    chunks: Vec<Chunk>,
    hex_slots: Vec<Slot>,
    pub slots: Vec<Slot>,
    pub value: T,
}

/// A byte fits if it is in either range: a hexadecimal digit needs two.
type Chunk = [Ranges; 2];

/// What each of sixteen bytes may be.
struct Ranges {
    firsts: u8x16,
    widths: u8x16,
}

impl Ranges {
    /// Zero for each byte that is within its range.
    #[inline]
    fn excess(&self, bytes: u8x16) -> u8x16 {
        (bytes - self.firsts).saturating_sub(self.widths)
    }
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
        let is_regular = |slot: &Slot| match slot.form {
            Form::Word => slot.range().len() <= LONGEST_WORD,
            Form::Hex => stays_hex(slot, line),
            _ => true,
        };
        let Some(place) = place(line).filter(|_| slots.iter().all(is_regular)) else { return };
        let mut allowed: Vec<[(u8, u8); 2]> = line.iter().map(|&byte| [(byte, byte); 2]).collect();
        for slot in slots {
            let is_hex = matches!(slot.form, Form::Hex | Form::Uuid);
            let letters =
                if line[slot.range()].iter().any(u8::is_ascii_uppercase) { (b'A', b'F') } else { (b'a', b'f') };
            for at in slot.range() {
                if is_hex && line[at].is_ascii_hexdigit() {
                    allowed[at] = [DIGITS, letters];
                } else if line[at].is_ascii_digit() {
                    allowed[at] = [DIGITS; 2];
                }
            }
        }
        let chunk = |allowed: &[[(u8, u8); 2]; WIDTH]| {
            [0, 1].map(|which| Ranges {
                firsts: u8x16::new(allowed.map(|ranges| ranges[which].0)),
                widths: u8x16::new(allowed.map(|ranges| ranges[which].1 - ranges[which].0)),
            })
        };
        self.0[place] = Some(Stencil {
            length: line.len(),
            chunks: allowed.as_chunks().0.iter().chain(allowed.last_chunk()).map(chunk).collect(),
            hex_slots: slots.iter().copied().filter(|slot| slot.form == Form::Hex).collect(),
            slots: slots.to_vec(),
            value: value(),
        });
    }
}

impl<T> Stencil<T> {
    #[inline]
    fn fits(&self, line: &[u8]) -> bool {
        let Some((last, last_wanted)) = line.last_chunk().zip(self.chunks.last()) else { return false };
        let excess = |(bytes, [one, other]): (&[u8; WIDTH], &Chunk)| {
            one.excess(u8x16::new(*bytes)).min(other.excess(u8x16::new(*bytes)))
        };
        let pairs = std::iter::zip(line.as_chunks().0, &self.chunks);
        line.len() == self.length
            && pairs.map(excess).fold(excess((last, last_wanted)), |all, excess| all | excess) == u8x16::splat(0)
            && self.hex_slots.iter().all(|slot| stays_hex(slot, line))
    }
}

/// Hexadecimal digits with no letter among them, or with little else, are of another form.
#[inline]
fn stays_hex(slot: &Slot, line: &[u8]) -> bool {
    // The first sixteen nearly always settle it, and a stencil may be passed over.
    let (start, length) = (slot.start.min(line.len() - WIDTH), slot.range().len().min(WIDTH));
    let bytes = u8x16::new(line[start..].first_chunk().copied().unwrap_or_default());
    let digits = bytes.min(u8x16::splat(b'9')).cmp_eq(bytes).move_mask() >> (slot.start - start) & ((1 << length) - 1);
    (3..length).contains(&(digits.count_ones() as usize))
}

/// By a hash of the letters after `f` and of the marks before `0`, which no stencil lets vary.
#[inline]
fn place(line: &[u8]) -> Option<usize> {
    let telling = |bytes: &[u8; WIDTH]| {
        let bytes = u8x16::new(*bytes);
        (bytes | u8x16::splat(0x20)).saturating_sub(u8x16::splat(b'f')) - u8x16::splat(b'0').saturating_sub(bytes)
    };
    let room = line.len().checked_sub(WIDTH).filter(|_| line.len() <= LONGEST_LINE)?;
    let sample = |at: usize| line[room * (at + 1) / SAMPLES..].first_chunk().map_or(u8x16::splat(0), telling);
    let sums = (0..SAMPLES).fold(u8x16::splat(0), |sums, at| sums + sample(at));
    let mixed = (u128::from_le_bytes(sums.to_array()) ^ line.len() as u128).wrapping_mul(MIXER);
    Some((mixed >> (u128::BITS - PLACES.ilog2())) as usize)
}

#[cfg(test)]
mod tests {
    use super::super::slots::split;
    use super::*;

    #[test]
    fn a_line_fits_only_if_it_splits_alike() {
        let line = b"10:00:01.120 added /v1 id=ab12cd34 n=17 in 3ms";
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
