//! An action goes in; a short id comes out, by which a report, a flag and the journal name it.

use foldhash::HashSet;

use super::kind::tool_name;
use crate::correlate::{Action, Forest};

/// From what stays the same when logs are added, reordered or renamed.
pub fn id_seed(forest: &Forest<'_>, action: &Action) -> u64 {
    let facts = &action.facts;
    let first = forest[action.roots[0]].first().event;
    let when = first.stamp.map(|stamp| stamp.since_midnight.0.to_string());
    let what = facts.reference().or(facts.key.value()).or(when.as_deref()).unwrap_or(&first.line.text);
    tool_name(action).bytes().chain(what.bytes()).fold(0xcbf2_9ce4_8422_2325, step)
}

/// FNV-1a, because the standard hasher may change between Rust releases.
fn step(hash: u64, byte: u8) -> u64 {
    (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
}

pub fn unique_id(mut hash: u64, taken: &mut HashSet<String>) -> String {
    let mut collisions = 0_u64;
    loop {
        let id = format!("{:08x}", (hash ^ (hash >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32);
        if taken.insert(id.clone()) {
            return id;
        }
        collisions += 1;
        // After a few tries the count of ids so far breaks the tie, which keeps many equal calls linear.
        hash =
            (if collisions < 4 { collisions } else { taken.len() as u64 }).to_le_bytes().into_iter().fold(hash, step);
    }
}
