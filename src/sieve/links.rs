//! Puts steps that share an id, a reference, a key or a receipt into one group, at about ten bytes a value.
//!
//! Two values with one hash merely join two groups. That makes a group unlike the others, and so both are read in full.

use std::hash::BuildHasher;
use std::hint::{black_box, select_unpredictable};

use foldhash::quality::FixedState;

const SHARD_BITS: u32 = 8;
const BUCKET_ENTRIES: usize = 8;
/// With fewer buckets, a shard grows in leaps: its time matters more than its memory.
const SMALL_SHARD: usize = 256;
const GROUP_BITS: u32 = 28;
const PRINT_BITS: u32 = u64::BITS - GROUP_BITS;
/// How many groups there can be.
pub const MOST_GROUPS: usize = 1 << GROUP_BITS;

/// A value's hash.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Link(u64);

impl Link {
    pub fn of(value: &[u8]) -> Self {
        Self(FixedState::default().hash_one(value))
    }

    fn shard(self) -> usize {
        self.0 as usize % (1 << SHARD_BITS)
    }

    /// Never 0, which marks a free entry.
    fn print(self) -> u64 {
        (self.0 >> GROUP_BITS).max(1)
    }
}

pub struct Links {
    /// They grow one by one, so that growing never needs twice the memory.
    shards: Vec<Shard>,
    /// For each group, an earlier one that it has joined, or itself.
    joined: Vec<u32>,
}

/// Open addressing, by buckets.
struct Shard {
    buckets: Vec<Bucket>,
    filled: usize,
}

/// One cache line, filled from the front. An entry is a print and a group.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Bucket([u64; BUCKET_ENTRIES]);

impl Bucket {
    fn is_full(&self) -> bool {
        self.0[BUCKET_ENTRIES - 1] != 0
    }

    /// Looks at every entry, since a branch on each would be guessed wrong.
    fn find(&self, print: u64) -> Option<u64> {
        let choose = |found, &entry: &u64| select_unpredictable(entry >> GROUP_BITS == print, entry, found);
        Some(self.0.iter().fold(0, choose)).filter(|&entry| entry != 0)
    }
}

impl Shard {
    fn new(buckets: usize) -> Self {
        Self { buckets: vec![Bucket::default(); buckets], filled: 0 }
    }

    fn home(&self, print: u64) -> usize {
        ((print * self.buckets.len() as u64) >> PRINT_BITS) as usize
    }

    fn after(&self, at: usize) -> usize {
        if at + 1 == self.buckets.len() { 0 } else { at + 1 }
    }

    fn find(&self, print: u64) -> Option<u64> {
        let mut at = self.home(print);
        loop {
            match self.buckets[at].find(print) {
                None if self.buckets[at].is_full() => at = self.after(at),
                found => return found,
            }
        }
    }

    fn insert(&mut self, entry: u64) {
        self.put(entry);
        if self.filled * 5 > self.buckets.len() * BUCKET_ENTRIES * 4 {
            let size = self.buckets.len();
            let grown = if size < SMALL_SHARD { size * 4 } else { size * 3 / 2 };
            let smaller = std::mem::replace(self, Self::new(grown));
            let entries = smaller.buckets.iter().flat_map(|bucket| bucket.0);
            entries.filter(|&entry| entry != 0).for_each(|entry| self.put(entry));
        }
    }

    fn put(&mut self, entry: u64) {
        let mut at = self.home(entry >> GROUP_BITS);
        while self.buckets[at].is_full() {
            at = self.after(at);
        }
        let Bucket(entries) = &mut self.buckets[at];
        entries[entries.iter().filter(|&&entry| entry != 0).count()] = entry;
        self.filled += 1;
    }
}

impl Links {
    pub fn new() -> Self {
        // Of different sizes, so that they do not all grow at once.
        let shard = |at: usize| Shard::new(32 + at / 16);
        Self { shards: (0..1 << SHARD_BITS).map(shard).collect(), joined: vec![] }
    }

    pub fn groups(&self) -> usize {
        self.joined.len()
    }

    /// Reads the entries that these links will need. Many reads at once cost little more than one.
    pub fn warm(&self, links: impl Iterator<Item = Link> + Clone) {
        let homes =
            links.map(|link| (&self.shards[link.shard()], link.print())).map(|(it, print)| (it, it.home(print)));
        black_box(homes.clone().filter(|&(shard, home)| shard.buckets[home].is_full()).count());
        let overflows = homes.map(|(shard, home)| {
            let at = select_unpredictable(shard.buckets[home].is_full(), shard.after(home), home);
            shard.buckets[at].0[0]
        });
        black_box(overflows.fold(0, |all, entry| all ^ entry));
    }

    /// The group of a step with these links, and a bit for each of them that no step had before.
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
            self.shards[link.shard()].insert(link.print() << GROUP_BITS | u64::from(group));
        }
        (group, novel as u8)
    }

    pub fn holder(&self, link: Link) -> Option<u32> {
        self.shards[link.shard()].find(link.print()).map(|entry| (entry % MOST_GROUPS as u64) as u32)
    }

    pub fn join(&mut self, one: u32, other: u32) {
        if one != other {
            let (one, other) = (self.earliest(one), self.earliest(other));
            self.joined[one.max(other) as usize] = one.min(other);
        }
    }

    fn earliest(&mut self, mut group: u32) -> u32 {
        while self.joined[group as usize] != group {
            let above = self.joined[self.joined[group as usize] as usize];
            (self.joined[group as usize], group) = (above, above);
        }
        group
    }

    /// For each group, the earliest of all that it is joined with.
    pub fn finish(mut self) -> Vec<u32> {
        for group in 0..self.joined.len() {
            self.joined[group] = self.joined[self.joined[group] as usize];
        }
        self.joined
    }
}
