//! Splits a block into lines. A search for each line's end would stop where the processor cannot guess, once a line.

use std::ops::Range;

use wide::u8x16;

use super::slots::LONGEST_LINE;

const STRIDE: usize = 64;

pub struct Line<'a> {
    pub start: usize,
    /// `None` if it is too long, or has no end.
    pub text: Option<&'a [u8]>,
}

/// The lines that start within `starts`.
pub fn lines(bytes: &[u8], starts: Range<usize>) -> Vec<Line<'_>> {
    let ends = ends(bytes);
    let begins = std::iter::once(0).chain(ends.iter().map(|&end| end as usize + 1));
    let line = |(at, start): (usize, usize)| {
        let text = ends.get(at).map(|&end| &bytes[start..end as usize]).filter(|text| text.len() <= LONGEST_LINE);
        Line { start, text: text.map(|text| text.strip_suffix(b"\r").unwrap_or(text)) }
    };
    let mut lines = Vec::with_capacity(ends.len() + 1);
    lines.extend(begins.enumerate().filter(|(_, start)| starts.contains(start)).map(line));
    lines
}

fn ends(bytes: &[u8]) -> Vec<u32> {
    let (strides, rest) = bytes.as_chunks::<STRIDE>();
    let (mut ends, mut count) = (vec![0; strides.len() + STRIDE], 0);
    for (stride, from) in std::iter::zip(strides, (0..).step_by(STRIDE)) {
        let is_end = |part: &[u8; 16]| u8x16::new(*part).cmp_eq(u8x16::splat(b'\n')).move_mask() as u64;
        let mut marks = stride.as_chunks().0.iter().rfold(0, |marks, part| marks << 16 | is_end(part));
        if count + STRIDE > ends.len() {
            ends.resize(2 * ends.len(), 0);
        }
        // The first is written whether or not there is one, and only then counted.
        loop {
            ends[count] = from + marks.trailing_zeros();
            count += usize::from(marks != 0);
            marks &= marks.wrapping_sub(1);
            if marks == 0 {
                break;
            }
        }
    }
    ends.truncate(count);
    ends.extend(memchr::memchr_iter(b'\n', rest).map(|at| (bytes.len() - rest.len() + at) as u32));
    ends
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn every_line_end_is_found(text in "[\n\ra]{0,300}|\n{0,900}|(a{0,200}\n){0,9}") {
            let wanted: Vec<u32> = text.match_indices('\n').map(|(at, _)| at as u32).collect();
            prop_assert_eq!(super::ends(text.as_bytes()), wanted);
        }
    }
}
