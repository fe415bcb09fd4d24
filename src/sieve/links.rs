//! Puts steps that share an id, a reference, a key or a receipt into one group, at about ten bytes a value.
//!
//! Two values with one hash merely join two groups. That makes a group unlike the others, and so both are read in full.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

const SHARD_BITS: u32 = 8;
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

/// Open addressing. An entry is a print and a group.
struct Shard {
    entries: Vec<u64>,
    filled: usize,
}

impl Shard {
    fn home(&self, print: u64) -> usize {
        ((print * self.entries.len() as u64) >> PRINT_BITS) as usize
    }

    /// Where the print is, or belongs.
    fn place(&self, print: u64) -> usize {
        let mut at = self.home(print);
        while self.entries[at] != 0 && self.entries[at] >> GROUP_BITS != print {
            at = if at + 1 == self.entries.len() { 0 } else { at + 1 };
        }
        at
    }

    fn insert(&mut self, print: u64, group: u32) {
        let at = self.place(print);
        self.entries[at] = print << GROUP_BITS | u64::from(group);
        self.filled += 1;
        if self.filled * 5 > self.entries.len() * 4 {
            let larger = vec![0; self.entries.len() * 3 / 2];
            for entry in std::mem::replace(&mut self.entries, larger).into_iter().filter(|&entry| entry != 0) {
                let at = self.place(entry >> GROUP_BITS);
                self.entries[at] = entry;
            }
        }
    }
}

impl Links {
    pub fn new() -> Self {
        // Of different sizes, so that they do not all grow at once.
        let shard = |at: usize| Shard { entries: vec![0; 128 + at / 4], filled: 0 };
        Self { shards: (0..1 << SHARD_BITS).map(shard).collect(), joined: vec![] }
    }

    pub fn groups(&self) -> usize {
        self.joined.len()
    }

    /// Reads the entries that these links will need. Many reads at once cost little more than one.
    pub fn warm(&self, links: impl Iterator<Item = Link>) {
        let entry = |link: Link| {
            let shard = &self.shards[link.shard()];
            shard.entries[shard.home(link.print())]
        };
        std::hint::black_box(links.map(entry).fold(0, |all, entry| all ^ entry));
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
            self.shards[link.shard()].insert(link.print(), group);
        }
        (group, novel as u8)
    }

    pub fn holder(&self, link: Link) -> Option<u32> {
        let shard = &self.shards[link.shard()];
        let entry = shard.entries[shard.place(link.print())];
        (entry != 0).then_some((entry % MOST_GROUPS as u64) as u32)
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
