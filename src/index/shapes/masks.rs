//! Saves splitting most lines. Lines of one shape and one length differ only in their digits, place by place, and
//! that is tested many bytes at a time.

use fearless_simd::{Level, dispatch, prelude::*, u8x32, u8x64, u64x8};

use super::newlines::{PADDING, PaddedLine};
use super::slots::{Slot, SlotType};

const WIDTH: usize = 64;
const RUN_WIDTH: usize = 32;
/// A look past the end of a short line costs less than a loop whose end the processor cannot guess.
const FEWEST_CHUNKS: usize = 3;
/// Far more than there are masks, since two common ones in one place would keep pushing each other out.
const PLACES: usize = 1 << 15;
const MOST_MASKS: usize = 1 << 12;
const LONGEST_LINE: usize = 2048;
/// `v1` and `sha256` recur. A longer word with digits is an id, whose letters differ on the next line.
const LONGEST_WORD: usize = 6;
const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;
const NONE: u16 = u16::MAX;

pub struct ByteMask<T> {
    length: usize,
    chunks: Box<[Chunk]>,
    hex_runs: Box<[HexRun]>,
    pub slots: Box<[Slot]>,
    pub value: T,
}

/// The range that each byte must be in.
#[repr(align(64))]
struct Chunk {
    firsts: [u8; WIDTH],
    widths: [u8; WIDTH],
}

/// Hexadecimal digits, which no one range describes.
struct HexRun {
    start: usize,
    /// A bit for each of the bytes from `start` that is one.
    marks: u64,
    /// With no letter among them, or with little else, they are of another form.
    must_mix: bool,
}

/// A mask pushes out any other that hashes alike, or some other once there are too many.
pub struct ByteMasks<T> {
    /// For each place, a position in `all`, or [`NONE`].
    places: Box<[u16; PLACES]>,
    all: Vec<ByteMask<T>>,
    /// These wait for the next lines, so that the fits of the present ones hold.
    coming: Vec<(u16, ByteMask<T>)>,
}

/// Where a line's mask belongs, and which one it fits. Either may be [`NONE`].
#[derive(Clone, Copy, Default)]
pub struct MaskChoice {
    place: u16,
    mask: u16,
}

impl<T> ByteMasks<T> {
    pub fn new() -> Self {
        Self { places: Box::new([NONE; PLACES]), all: vec![], coming: vec![] }
    }

    /// There must be as many `fits` as lines.
    pub fn fit_all(&mut self, level: Level, lines: &[PaddedLine<'_>], fits: &mut [MaskChoice]) {
        for (place, mask) in self.coming.drain(..) {
            let position = &mut self.places[usize::from(place)];
            if *position == NONE && self.all.len() == MOST_MASKS {
                *position = place % MOST_MASKS as u16;
            }
            match self.all.get_mut(usize::from(*position)) {
                Some(held) => *held = mask,
                None => {
                    *position = self.all.len() as u16;
                    self.all.push(mask);
                }
            }
        }
        dispatch!(level, simd => self.find_all(simd, lines, fits));
    }

    /// Each step is taken for all lines before the next, so that the processor need not wait for one line's loads.
    #[inline(always)]
    fn find_all<S: Simd>(&self, simd: S, lines: &[PaddedLine<'_>], fits: &mut [MaskChoice]) {
        for (&line, fit) in std::iter::zip(lines, &mut *fits) {
            let place = place(simd, line);
            *fit = MaskChoice { place, mask: self.held_at(place) };
        }
        for (&line, fit) in std::iter::zip(lines, &mut *fits) {
            match self.get(*fit) {
                Some(mask) if mask.fits(simd, line) => {}
                _ => fit.mask = NONE,
            }
        }
    }

    #[inline(always)]
    pub fn get(&self, fit: MaskChoice) -> Option<&ByteMask<T>> {
        self.all.get(usize::from(fit.mask))
    }

    /// Whether a mask for this line would push another out.
    pub fn is_taken(&self, fit: MaskChoice) -> bool {
        self.held_at(fit.place) != NONE
    }

    #[inline(always)]
    fn held_at(&self, place: u16) -> u16 {
        self.places.get(usize::from(place)).copied().unwrap_or(NONE)
    }

    /// Does nothing if the line can have no mask.
    pub fn insert(&mut self, line: &[u8], fit: MaskChoice, slots: &[Slot], value: T) {
        let is_id = |slot: &Slot| slot.form == SlotType::Word && slot.range().len() > LONGEST_WORD;
        if fit.place == NONE || slots.iter().any(is_id) {
            return;
        }
        let hex_runs = slots.iter().flat_map(|slot| HexRun::all_of(slot, line)).collect();
        let mask = ByteMask { length: line.len(), chunks: chunks(line, slots), hex_runs, slots: slots.into(), value };
        let line = PaddedLine { onward: &[line, &[0; PADDING]].concat(), length: line.len() };
        if dispatch!(Level::new(), simd => mask.fits(simd, line)) {
            self.coming.push((fit.place, mask));
        }
    }
}

fn is_hex(slot: &Slot) -> bool {
    matches!(slot.form, SlotType::Hex | SlotType::Uuid)
}

/// Calls `look` with the position of each chunk of a line.
#[inline(always)]
fn each_chunk(length: usize, mut look: impl FnMut(usize)) {
    for at in 0..FEWEST_CHUNKS {
        look(at);
    }
    if length > FEWEST_CHUNKS * WIDTH {
        for at in FEWEST_CHUNKS..length.div_ceil(WIDTH) {
            look(at);
        }
    }
}

fn chunks(line: &[u8], slots: &[Slot]) -> Box<[Chunk]> {
    let mut allowed: Vec<(u8, u8)> = line.iter().map(|&byte| (byte, byte)).collect();
    allowed.resize(line.len().div_ceil(WIDTH).max(FEWEST_CHUNKS) * WIDTH, (u8::MIN, u8::MAX));
    for (slot, at) in slots.iter().flat_map(|slot| slot.range().map(move |at| (slot, at))) {
        if is_hex(slot) && line[at].is_ascii_hexdigit() {
            allowed[at] = (b'0', b'f');
        } else if line[at].is_ascii_digit() {
            allowed[at] = (b'0', b'9');
        }
    }
    let chunk = |allowed: &[(u8, u8); WIDTH]| Chunk {
        firsts: allowed.map(|(first, _)| first),
        widths: allowed.map(|(first, last)| last - first),
    };
    allowed.as_chunks().0.iter().map(chunk).collect()
}

impl<T> ByteMask<T> {
    #[inline(always)]
    fn fits<S: Simd>(&self, simd: S, line: PaddedLine<'_>) -> bool {
        if line.length != self.length {
            return false;
        }
        let (bytes, mut excess) = (line.onward.as_chunks().0, u8x64::splat(simd, 0));
        each_chunk(
            line.length,
            #[inline(always)]
            |at| {
                let Chunk { firsts, widths } = &self.chunks[at];
                let offsets = u8x64::load_array_ref(simd, &bytes[at]) - u8x64::load_array_ref(simd, firsts);
                excess |= offsets.saturating_sub(u8x64::load_array_ref(simd, widths));
            },
        );
        let mut fits = excess.simd_eq(0).all_true();
        for run in &self.hex_runs {
            fits &= run.fits(simd, line.onward);
        }
        fits
    }
}

impl HexRun {
    fn all_of(slot: &Slot, line: &[u8]) -> impl Iterator<Item = Self> {
        slot.range().step_by(RUN_WIDTH).filter(|_| is_hex(slot)).map(move |start| {
            let digits = (start..slot.end.min(start + RUN_WIDTH)).filter(|&at| line[at].is_ascii_hexdigit());
            // The first run nearly always settles it, and a mask may be passed over.
            let must_mix = slot.form == SlotType::Hex && start == slot.start;
            Self { start, marks: digits.map(|at| 1 << (at - start)).sum(), must_mix }
        })
    }

    #[inline(always)]
    fn fits<S: Simd>(&self, simd: S, onward: &[u8]) -> bool {
        let bytes = u8x32::from_slice(simd, &onward[self.start..][..RUN_WIDTH]);
        let digits = (bytes - b'0').simd_le(9).to_bitmask() & self.marks;
        let letters = ((bytes | 0x20) - b'a').simd_le(5).to_bitmask() & self.marks;
        let is_mixed = (letters != 0) & (digits.count_ones() >= 3);
        (digits | letters == self.marks) & (is_mixed | !self.must_mix)
    }
}

/// By a hash of the letters after `f` and of the marks before `0`, which no mask lets vary.
#[inline(always)]
fn place<S: Simd>(simd: S, line: PaddedLine<'_>) -> u16 {
    /// From the right offset, it has ones for a line's bytes and zeros for those after it.
    static OWN: [[u8; LONGEST_LINE]; 2] = [[u8::MAX; LONGEST_LINE], [0; LONGEST_LINE]];
    let Some(offset) = LONGEST_LINE.checked_sub(line.length) else { return NONE };
    let (bytes, own) = (line.onward.as_chunks().0, OWN.as_flattened()[offset..].as_chunks().0);
    let mut sums = u8x64::splat(simd, 0);
    each_chunk(
        line.length,
        #[inline(always)]
        |at| {
            let bytes = u8x64::load_array_ref(simd, &bytes[at]);
            let telling = (bytes | 0x20).saturating_sub(b'f') - u8x64::splat(simd, b'0').saturating_sub(bytes);
            sums += telling & u8x64::load_array_ref(simd, &own[at]);
        },
    );
    let sum = sums.bitcast::<u64x8<S>>().reduce_sum() ^ line.length as u64;
    ((sum ^ sum >> 32).wrapping_mul(MIXER) >> (u64::BITS - PLACES.ilog2())) as u16
}

#[cfg(test)]
mod tests {
    use super::super::newlines::lines;
    use super::super::split::{Breadth, split};
    use super::*;

    fn fit(masks: &mut ByteMasks<Vec<u8>>, level: Level, line: &[u8], after: u8) -> MaskChoice {
        let (padded, mut fits) = ([line, b"\n", &[after; PADDING]].concat(), [MaskChoice::default()]);
        masks.fit_all(level, &lines(&padded, 0..1, &mut vec![]), &mut fits);
        fits[0]
    }

    #[test]
    fn a_line_fits_only_if_it_splits_alike() {
        let short = b"10:00:01.120 added /v1 id=ab12cd34 n=17 to='A Co' by 0A1B2C3D-BEEF-4ABC-8DEF-0123456789AB in 3ms";
        let long = [&short[..], &[b' '; 110], b" trace=4bf92f3577b34da6a3ce929d0e0e4736ab"].concat();
        for (line, level) in [(&short[..], Level::baseline()), (short, Level::new()), (&long, Level::new())] {
            let (mut shape, mut slots, mut masks) = (Vec::new(), Vec::new(), ByteMasks::new());
            split(line, Breadth::Texts, &mut shape, &mut slots);
            let first = fit(&mut masks, level, line, b'z');
            masks.insert(line, first, &slots, shape.clone());
            let mut fitting = 0;
            for (at, byte) in (0..line.len()).flat_map(|at| (0..=u8::MAX).map(move |byte| (at, byte))) {
                let mut other = line.to_vec();
                other[at] = byte;
                let fit = fit(&mut masks, level, &other, byte);
                if let Some(mask) = masks.get(fit) {
                    split(&other, Breadth::Texts, &mut shape, &mut slots);
                    assert_eq!(mask.value, shape, "{}", other.escape_ascii());
                    fitting += 1;
                }
            }
            assert!(fitting > 900, "{fitting}");
        }
    }

    #[test]
    fn a_new_mask_finds_room_among_too_many() {
        let mut masks = ByteMasks::new();
        for number in 0..2 * MOST_MASKS {
            let line: Vec<u8> = (0..4).map(|place| b'g' + (number >> (4 * place) & 15) as u8).collect();
            let first = fit(&mut masks, Level::new(), &line, 0);
            masks.insert(&line, first, &[], line.clone());
            let second = fit(&mut masks, Level::new(), &line, 0);
            assert_eq!(masks.get(second).map(|mask| &mask.value), Some(&line));
        }
        assert_eq!(masks.all.len(), MOST_MASKS);
    }
}
