//! Splits a block into lines. A search for each line's end would stop where the processor cannot guess, once a line.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*, u8x64};

use super::slots::LONGEST_LINE;

const STRIDE: usize = 64;
/// So many bytes can be read past the end of any line, which saves a look at where it ends.
pub const PADDING: usize = 256;

#[derive(Clone, Copy)]
pub struct PaddedLine<'a> {
    /// From its start to the end of the padding.
    pub onward: &'a [u8],
    pub length: usize,
}

impl<'a> PaddedLine<'a> {
    /// `None` if it is too long, or has no end.
    pub fn text(self) -> Option<&'a [u8]> {
        self.onward.get(..self.length).filter(|text| text.len() <= LONGEST_LINE)
    }
}

/// Those that start within `starts`. `padded` ends in [`PADDING`] bytes that are no text, and `bounds` is room.
pub fn lines<'a>(padded: &'a [u8], starts: Range<usize>, bounds: &mut Vec<u32>) -> Vec<PaddedLine<'a>> {
    let count = dispatch!(Level::new(), simd => find_starts(simd, &padded[..padded.len() - PADDING], bounds));
    // What follows the last line break has no end.
    bounds[count] = u32::MAX;
    let first_from = |offset: usize| bounds[..count].partition_point(|&start| (start as usize) < offset);
    let line = |pair: &[u32]| {
        let (onward, length) = (&padded[pair[0] as usize..], (pair[1] - pair[0] - 1) as usize);
        PaddedLine { onward, length: length - usize::from(onward.get(length.wrapping_sub(1)) == Some(&b'\r')) }
    };
    bounds[first_from(starts.start)..=first_from(starts.end)].windows(2).map(line).collect()
}

/// Fills the front of `starts`, leaves room for one more, and says how many there are.
#[inline(always)]
fn find_starts<S: Simd>(simd: S, bytes: &[u8], starts: &mut Vec<u32>) -> usize {
    starts.resize(starts.len().max(bytes.len() + 2), 0);
    let ((strides, rest), starts, mut count) = (bytes.as_chunks::<STRIDE>(), starts.as_mut_slice(), 1);
    let mut last = [0; STRIDE];
    last[..rest.len()].copy_from_slice(rest);
    starts[0] = 0;
    for (strides, from) in [(strides, 0), (&[last], bytes.len() - rest.len())] {
        let mut after = from as u32 + 1;
        for stride in strides {
            let mut marks = u8x64::load_array_ref(simd, stride).simd_eq(b'\n').to_bitmask();
            // The first is written whether or not there is one, and only then counted.
            loop {
                starts[count] = after + marks.trailing_zeros();
                count += usize::from(marks != 0);
                marks &= marks.wrapping_sub(1);
                if marks == 0 {
                    break;
                }
            }
            after += STRIDE as u32;
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn every_line_is_found(text in "[\n\ra]{0,300}|\n{0,900}|(a{0,200}\n){0,9}") {
            let ended = |line: &str| Some(line.ends_with('\n').then(|| line.lines().next())??.as_bytes().to_vec());
            let wanted: Vec<_> = text.split_inclusive('\n').map(ended).collect();
            let (padded, mut bounds) = ([text.as_bytes(), &[b'\n'; PADDING]].concat(), vec![7; 9]);
            let lines = lines(&padded, 0..text.len(), &mut bounds).into_iter().map(|line| line.text().map(Vec::from));
            prop_assert_eq!(lines.collect::<Vec<_>>(), wanted);
        }
    }
}
