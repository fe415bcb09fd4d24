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
const MIXER: u128 = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835;

pub struct Stencil<T> {
    length: usize,
    /// The last is for the last sixteen bytes, and overlaps the others.
    chunks: Box<[Chunk]>,
    hex_runs: Box<[HexRun]>,
    pub slots: Box<[Slot]>,
    pub value: T,
}

/// The range that each of sixteen bytes must be in.
struct Chunk {
    firsts: u8x16,
    widths: u8x16,
}

/// Up to sixteen hexadecimal digits, which no one range describes.
struct HexRun {
    start: usize,
    /// A bit for each of the sixteen bytes from `start` that is one.
    marks: i32,
    first_letter: u8,
    /// With no letter among them, or with little else, they are of another form.
    must_mix: bool,
}

/// A stencil pushes out any other that hashes alike.
pub struct Stencils<T> {
    /// For each place, a position in `all`, or one past any.
    places: Box<[u16; PLACES]>,
    all: Vec<Stencil<T>>,
    insertions: u32,
}

/// Which stencil a line fits, if any. It holds until the next insertion.
#[derive(Clone, Copy)]
pub struct Fit {
    stencil: u16,
    insertions: u32,
}

const NONE: u16 = u16::MAX;

impl<T> Stencils<T> {
    pub fn new() -> Self {
        Self { places: Box::new([NONE; PLACES]), all: vec![], insertions: 0 }
    }

    /// Each step is taken for all lines before the next, so that the processor need not wait for one line's loads.
    pub fn fit_all<'l>(&self, lines: impl Iterator<Item = &'l [u8]> + Clone, fits: &mut Vec<Fit>) {
        fits.clear();
        fits.extend(lines.clone().map(|line| Fit { stencil: self.likeliest(line), insertions: self.insertions }));
        for (line, fit) in std::iter::zip(lines, fits) {
            if !self.at(fit.stencil).is_some_and(|stencil| stencil.fits(line)) {
                fit.stencil = NONE;
            }
        }
    }

    #[inline]
    pub fn get(&self, line: &[u8], fit: Fit) -> Option<&Stencil<T>> {
        if fit.insertions == self.insertions { self.at(fit.stencil) } else { self.find(line) }
    }

    #[cold]
    fn find(&self, line: &[u8]) -> Option<&Stencil<T>> {
        self.at(self.likeliest(line)).filter(|stencil| stencil.fits(line))
    }

    /// Whether a stencil for this line would push another out.
    pub fn is_taken(&self, line: &[u8]) -> bool {
        self.likeliest(line) != NONE
    }

    #[inline(always)]
    fn likeliest(&self, line: &[u8]) -> u16 {
        place(line).map_or(NONE, |place| self.places[place])
    }

    #[inline]
    fn at(&self, position: u16) -> Option<&Stencil<T>> {
        self.all.get(usize::from(position))
    }

    /// `value` is called only if the line can have a stencil.
    pub fn insert(&mut self, line: &[u8], slots: &[Slot], value: impl FnOnce() -> T) {
        let has_id = slots.iter().any(|slot| slot.form == Form::Word && slot.range().len() > LONGEST_WORD);
        let Some(place) = place(line).filter(|_| !has_id) else { return };
        let hex_runs: Box<[HexRun]> = slots.iter().flat_map(|slot| HexRun::all_of(slot, line)).collect();
        if !hex_runs.iter().all(|run| run.fits(line)) {
            return;
        }
        let stencil =
            Stencil { length: line.len(), chunks: chunks(line, slots), hex_runs, slots: slots.into(), value: value() };
        self.insertions = self.insertions.wrapping_add(1);
        match self.all.get_mut(usize::from(self.places[place])) {
            Some(held) => *held = stencil,
            None => {
                self.places[place] = self.all.len() as u16;
                self.all.push(stencil);
            }
        }
    }
}

fn is_hex(slot: &Slot) -> bool {
    matches!(slot.form, Form::Hex | Form::Uuid)
}

fn chunks(line: &[u8], slots: &[Slot]) -> Box<[Chunk]> {
    let mut allowed: Vec<(u8, u8)> = line.iter().map(|&byte| (byte, byte)).collect();
    for (slot, at) in slots.iter().flat_map(|slot| slot.range().map(move |at| (slot, at))) {
        if is_hex(slot) && line[at].is_ascii_hexdigit() {
            allowed[at] = (b'0', b'f');
        } else if line[at].is_ascii_digit() {
            allowed[at] = (b'0', b'9');
        }
    }
    let chunk = |allowed: &[(u8, u8); WIDTH]| Chunk {
        firsts: u8x16::new(allowed.map(|(first, _)| first)),
        widths: u8x16::new(allowed.map(|(first, last)| last - first)),
    };
    allowed.as_chunks().0.iter().chain(allowed.last_chunk()).map(chunk).collect()
}

impl<T> Stencil<T> {
    #[inline(always)]
    fn fits(&self, line: &[u8]) -> bool {
        let Some((last, last_wanted)) = line.last_chunk().zip(self.chunks.last()) else { return false };
        let excess =
            |(bytes, chunk): (&[u8; WIDTH], &Chunk)| (u8x16::new(*bytes) - chunk.firsts).saturating_sub(chunk.widths);
        let pairs = std::iter::zip(line.as_chunks().0, &self.chunks);
        line.len() == self.length
            && pairs.map(excess).fold(excess((last, last_wanted)), |all, excess| all | excess) == u8x16::splat(0)
            && self.hex_runs.iter().all(|run| run.fits(line))
    }
}

impl HexRun {
    fn all_of(slot: &Slot, line: &[u8]) -> impl Iterator<Item = Self> {
        let first_letter = if line[slot.range()].iter().any(u8::is_ascii_uppercase) { b'A' } else { b'a' };
        slot.range().step_by(WIDTH).filter(|_| is_hex(slot)).map(move |from| {
            let start = from.min(line.len() - WIDTH);
            let digits = (from..slot.end.min(from + WIDTH)).filter(|&at| line[at].is_ascii_hexdigit());
            // The first sixteen nearly always settle it, and a stencil may be passed over.
            let must_mix = slot.form == Form::Hex && from == slot.start;
            Self { start, marks: digits.map(|at| 1 << (at - start)).sum(), first_letter, must_mix }
        })
    }

    #[inline(always)]
    fn fits(&self, line: &[u8]) -> bool {
        let bytes = u8x16::new(line[self.start..].first_chunk().copied().unwrap_or_default());
        let within =
            |offsets: u8x16, most: u8| offsets.min(u8x16::splat(most)).cmp_eq(offsets).move_mask() & self.marks;
        let (digits, letters) =
            (within(bytes - u8x16::splat(b'0'), 9), within(bytes - u8x16::splat(self.first_letter), 5));
        let without_one = |bits: i32| bits & (bits - 1);
        let is_mixed = (letters != 0) & (without_one(without_one(digits)) != 0);
        (digits | letters == self.marks) & (is_mixed | !self.must_mix)
    }
}

/// By a hash of the letters after `f` and of the marks before `0`, which no stencil lets vary.
#[inline(always)]
fn place(line: &[u8]) -> Option<usize> {
    let telling = |bytes: &[u8; WIDTH]| {
        let bytes = u8x16::new(*bytes);
        (bytes | u8x16::splat(0x20)).saturating_sub(u8x16::splat(b'f')) - u8x16::splat(b'0').saturating_sub(bytes)
    };
    let room = line.len().checked_sub(WIDTH).filter(|_| line.len() <= LONGEST_LINE)?;
    let sample = |at: usize| line[room - at * (room / SAMPLES)..].first_chunk().map_or(u8x16::splat(0), telling);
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
        let line = b"10:00:01.120 added /v1 id=ab12cd34 n=17 by 0A1B2C3D-BEEF-4ABC-8DEF-0123456789AB in 3ms";
        let (mut shape, mut slots, mut stencils) = (Vec::new(), Vec::new(), Stencils::new());
        split(line, &mut shape, &mut slots);
        stencils.insert(line, &slots, || shape.clone());
        let mut fitting = 0;
        for (at, byte) in (0..line.len()).flat_map(|at| (0..=u8::MAX).map(move |byte| (at, byte))) {
            let mut other = *line;
            other[at] = byte;
            if let Some(stencil) = stencils.find(&other) {
                split(&other, &mut shape, &mut slots);
                assert_eq!(stencil.value, shape, "{}", other.escape_ascii());
                fitting += 1;
            }
        }
        assert!(fitting > 200);
    }
}
