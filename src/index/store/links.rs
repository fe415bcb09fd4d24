//! Puts events that share an id, a reference, a key or a receipt into one group, at about ten bytes a value.
//!
//! Two values with one hash merely join two groups. That makes a group unlike the others, and so both are read in full.

use std::hash::{BuildHasher, Hasher};

use fearless_simd::{Level, dispatch, prelude::*, u32x8};
use foldhash::quality::FixedState;
use prefetch_index::prefetch_index;

const SHARD_BITS: u32 = 8;
const BUCKET_ENTRIES: usize = 8;
/// A shard is made for so many entries to a bucket. With more, a link is often past the bucket that was fetched for it.
const USUAL_LOAD: usize = 5;
const HIGHEST_LOAD: usize = 6;
/// A log may begin much busier than it goes on.
const MOST_GROWTH: usize = 16;
const FREE: u32 = 0;
/// How many groups there can be.
pub const MOST_GROUPS: usize = 1 << 28;

/// A value's hash. It ignores letter case, which an export may change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Link(u64);

impl Link {
    #[inline]
    pub fn of(value: &[u8]) -> Self {
        const LOWER_CASE: u64 = u64::from_le_bytes([0x20; 8]);
        let mut hasher = FixedState::with_seed(value.len() as u64).build_hasher();
        let last = match value.last_chunk() {
            Some(last) => u64::from_le_bytes(*last),
            None => value.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        let words = value[..value.len().saturating_sub(1)].as_chunks().0.iter().map(|word| u64::from_le_bytes(*word));
        words.chain([last]).for_each(|word| hasher.write_u64(word | LOWER_CASE));
        Self(hasher.finish())
    }

    fn shard(self) -> usize {
        self.0 as usize % (1 << SHARD_BITS)
    }

    fn print(self) -> u32 {
        ((self.0 >> u32::BITS) as u32).max(FREE + 1)
    }
}

pub struct Links {
    /// They grow one by one, so that growing never needs twice the memory.
    shards: Vec<Shard>,
    /// For each group, an earlier one that it has joined, or itself.
    joined: Vec<u32>,
    /// How many links there are likely to be. Growing is slow, so a shard that grows makes room for its share.
    pub expected: usize,
}

/// Open addressing, by buckets.
struct Shard {
    buckets: Vec<Bucket>,
    filled: usize,
}

/// One cache line, filled from the front.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Bucket {
    prints: [u32; BUCKET_ENTRIES],
    groups: [u32; BUCKET_ENTRIES],
}

impl Bucket {
    fn is_full(&self) -> bool {
        self.prints[BUCKET_ENTRIES - 1] != FREE
    }

    /// Looks at all entries at once, since a branch on each would be guessed wrong.
    #[inline(always)]
    fn position(&self, print: u32) -> Option<usize> {
        let marks =
            dispatch!(Level::baseline(), simd => u32x8::load_array_ref(simd, &self.prints).simd_eq(print).to_bitmask());
        (marks != 0).then(|| marks.trailing_zeros() as usize % BUCKET_ENTRIES)
    }
}

impl Shard {
    fn new(buckets: usize) -> Self {
        Self { buckets: vec![Bucket::default(); buckets], filled: 0 }
    }

    fn home(&self, print: u32) -> usize {
        ((u64::from(print) * self.buckets.len() as u64) >> u32::BITS) as usize
    }

    fn after(&self, at: usize) -> usize {
        if at + 1 == self.buckets.len() { 0 } else { at + 1 }
    }

    fn find(&self, print: u32) -> Option<u32> {
        let mut at = self.home(print);
        loop {
            let bucket = &self.buckets[at];
            match bucket.position(print) {
                None if bucket.is_full() => at = self.after(at),
                found => return found.map(|entry| bucket.groups[entry]),
            }
        }
    }

    fn insert(&mut self, print: u32, group: u32, expected: usize) {
        self.put(print, group);
        if self.filled > self.buckets.len() * HIGHEST_LOAD {
            self.grow(expected);
        }
    }

    #[cold]
    fn grow(&mut self, expected: usize) {
        let (size, wanted) = (self.buckets.len(), expected / USUAL_LOAD);
        // Of the leaps that it takes to get there, the last is the longest, since it costs the most.
        let mut leaps = std::iter::successors(Some(wanted), |size| Some(size / MOST_GROWTH));
        let grown = leaps.find(|&leap| leap <= size * MOST_GROWTH).unwrap_or(0).max(size * 3 / 2);
        let smaller = std::mem::replace(self, Self::new(grown));
        let entries = smaller.buckets.iter().flat_map(|bucket| std::iter::zip(bucket.prints, bucket.groups));
        entries.filter(|&(print, _)| print != FREE).for_each(|(print, group)| self.put(print, group));
    }

    fn put(&mut self, print: u32, group: u32) {
        let mut at = self.home(print);
        loop {
            let bucket = &mut self.buckets[at];
            if let Some(entry) = bucket.position(FREE) {
                (bucket.prints[entry], bucket.groups[entry]) = (print, group);
                self.filled += 1;
                return;
            }
            at = self.after(at);
        }
    }
}

impl Links {
    pub fn new() -> Self {
        let shard = |_| Shard::new(32);
        Self { shards: (0..1 << SHARD_BITS).map(shard).collect(), joined: vec![], expected: 0 }
    }

    pub fn count(&self) -> usize {
        self.shards.iter().map(|shard| shard.filled).sum()
    }

    pub fn groups(&self) -> usize {
        self.joined.len()
    }

    /// Has the entries that this link will need fetched from memory while other work goes on.
    pub fn prefetch(&self, link: Link) {
        let shard = &self.shards[link.shard()];
        prefetch_index(&shard.buckets, shard.home(link.print()));
    }

    /// The group of an event with these links, and a bit for each of them that no event had before.
    pub fn add(&mut self, links: &[Link]) -> (u32, u8) {
        let (mut group, mut novel) = (None, 0_u64);
        for (at, &link) in links.iter().enumerate() {
            match (self.holder(link), group) {
                (Some(holder), Some(group)) => self.join(holder, group),
                (Some(holder), None) => group = Some(holder),
                (None, _) => novel |= 1 << at.min(63),
            }
        }
        let group = group.unwrap_or_else(|| {
            self.joined.push(self.joined.len() as u32);
            self.joined.len() as u32 - 1
        });
        for (_, link) in links.iter().enumerate().filter(|(at, _)| novel >> at.min(&63) & 1 == 1) {
            self.shards[link.shard()].insert(link.print(), group, self.expected >> SHARD_BITS);
        }
        (group, novel as u8)
    }

    pub fn holder(&self, link: Link) -> Option<u32> {
        self.shards[link.shard()].find(link.print())
    }

    pub fn join(&mut self, one: u32, other: u32) {
        if one != other {
            let (one, other) = (self.earliest(one), self.earliest(other));
            self.joined[one.max(other) as usize] = one.min(other);
        }
    }

    pub fn earliest(&mut self, mut group: u32) -> u32 {
        while self.joined[group as usize] != group {
            let above = self.joined[self.joined[group as usize] as usize];
            (self.joined[group as usize], group) = (above, above);
        }
        group
    }

    /// For each group, the earliest of all that it is joined with.
    pub fn earliest_groups(&self) -> Vec<u32> {
        let mut earliest = self.joined.clone();
        for group in 0..earliest.len() {
            earliest[group] = earliest[earliest[group] as usize];
        }
        earliest
    }

    /// The earliest group of all that are joined with the holder of a link.
    pub fn group_of(&mut self, link: Link) -> Option<u32> {
        self.holder(link).map(|holder| self.earliest(holder))
    }
}
