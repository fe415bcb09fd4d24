//! Numbers that lie close together, in no more bits than their differences need.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use tantivy_bitpacker::{BitPacker, BitUnpacker, compute_num_bits};

/// With so many bytes after it, the last number is read as fast as the others.
const SPARE: usize = 8;

pub struct Column {
    count: usize,
    least: u64,
    most: u64,
    unpacker: BitUnpacker,
    bytes: Box<[u8]>,
}

impl Column {
    pub fn of(numbers: impl ExactSizeIterator<Item = u64> + Clone) -> Self {
        let (least, most) = numbers.clone().fold((u64::MAX, 0), |(least, most), it| (it.min(least), it.max(most)));
        let count = numbers.len();
        let bits = compute_num_bits(most.saturating_sub(least));
        let mut bytes = vec![0; (count * usize::from(bits)).div_ceil(8) + SPARE].into_boxed_slice();
        let (mut packer, mut room) = (BitPacker::new(), &mut bytes[..]);
        let packed = numbers.filter(|_| bits > 0).try_for_each(|number| packer.write(number - least, bits, &mut room));
        packed.and_then(|()| packer.close(&mut room)).expect("there is room for every number");
        Self { count, least, most, unpacker: BitUnpacker::new(bits), bytes }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// Where a number is, given that they are in order.
    pub fn search(&self, number: u64) -> Option<usize> {
        let mut range = 0..self.count;
        while !range.is_empty() {
            let middle = range.start.midpoint(range.end);
            match self.get(middle).cmp(&number) {
                Ordering::Less => range.start = middle + 1,
                Ordering::Equal => return Some(middle),
                Ordering::Greater => range.end = middle,
            }
        }
        None
    }

    /// Empty if there are no numbers.
    pub fn range(&self) -> RangeInclusive<u64> {
        self.least..=self.most
    }

    #[inline(always)]
    pub fn get(&self, position: usize) -> u64 {
        self.least + self.unpacker.get(position as u32, &self.bytes)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn it_gives_back_what_it_took(numbers in prop::collection::vec(any::<u64>(), 0..99), cut in 0..=64_u32) {
            let numbers: Vec<u64> = numbers.iter().map(|it| it.checked_shr(cut).unwrap_or(0) | 1 << 40).collect();
            let column = super::Column::of(numbers.iter().copied());
            prop_assert_eq!((0..numbers.len()).map(|at| column.get(at)).collect::<Vec<_>>(), numbers);
        }

        #[test]
        fn it_finds_what_it_holds(numbers in prop::collection::btree_set(0..99_u64, 0..40), sought in 0..99_u64) {
            let column = super::Column::of(numbers.iter().copied());
            prop_assert_eq!(column.search(sought), numbers.iter().position(|&number| number == sought));
        }
    }
}
