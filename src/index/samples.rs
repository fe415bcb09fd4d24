//! The verdict on a few groups of a pattern stands for all the rest.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::patterns::Census;
use crate::correlate::Forest;
use crate::model::codes::{Hop, Kind};
use crate::model::place::Place;
use crate::verdict::Verdict;

/// A rarer pattern is simply read in full.
const FEWEST_GROUPS: usize = 16;
/// So many groups at either end of a pattern are samples, which shows where a response changed its shape.
const AT_EACH_END: usize = 3;
/// With a pattern's first and last group come this many on either side, in case they are the same calls under other ids.
const BESIDE: usize = 4;

/// The sample that each line is part of, by its position in the census.
pub type Samples = HashMap<Place, usize>;

/// The positions of the groups to try.
pub fn choose(census: &Census) -> BTreeSet<usize> {
    let is_common = |at: &usize| {
        let pattern = census.pattern(&census.groups[*at]);
        pattern.is_plain && pattern.count >= FEWEST_GROUPS
    };
    let mut extremes: Vec<u32> = census.patterns.values().flat_map(|it| &it.extremes).map(|&(_, id)| id).collect();
    extremes.sort_unstable();
    extremes.dedup();
    let (mut chosen, mut seen) = (BTreeSet::new(), vec![0; census.patterns.len()]);
    let mut last_to_end: Vec<Option<usize>> = vec![None; census.patterns.len()];
    for at in (0..census.groups.len()).filter(is_common) {
        let group = &census.groups[at];
        let (seen, last) = (&mut seen[group.pattern as usize], &mut last_to_end[group.pattern as usize]);
        let from_an_end = (*seen).min(census.pattern(group).count - 1 - *seen);
        if from_an_end == 0 {
            chosen.extend((at.saturating_sub(BESIDE)..census.groups.len().min(at + BESIDE + 1)).filter(is_common));
        } else if from_an_end < AT_EACH_END || extremes.binary_search(&group.id).is_ok() {
            chosen.insert(at);
        }
        *seen += 1;
        *last = last.filter(|&last| census.groups[last].last > group.last).or(Some(at));
    }
    chosen.extend(last_to_end.into_iter().flatten());
    chosen
}

/// How one sample fared.
#[derive(Clone, Debug, Default)]
pub struct Standing {
    /// The verdicts that hold its lines, by position.
    pub verdicts: Vec<usize>,
    /// The tool and the kind of each, and the hops that saw it.
    pub actions: Vec<(Option<String>, Kind, BTreeSet<Hop>)>,
    /// The lines with which they begin.
    pub openings: Vec<Place>,
    pub has_failed: bool,
    /// One of them holds other lines too.
    pub is_mixed: bool,
}

impl Standing {
    pub fn is_healthy(&self) -> bool {
        !self.has_failed && !self.is_mixed && !self.actions.is_empty()
    }
}

/// A sample that is in no verdict has no standing.
pub fn assess(samples: &Samples, verdicts: &[Verdict<'_>], forest: &Forest<'_>) -> HashMap<usize, Standing> {
    let mut standings: HashMap<usize, Standing> = HashMap::default();
    for (position, verdict) in verdicts.iter().enumerate() {
        let nodes = || verdict.action.roots.iter().flat_map(|&root| forest.nodes(root));
        let lines = nodes().flat_map(|node| &node.lines);
        let owners: HashSet<Option<&usize>> = lines.map(|line| samples.get(&line.event.line.place)).collect();
        for &&sample in owners.iter().flatten() {
            let standing = standings.entry(sample).or_default();
            let hops = nodes().map(|node| node.writer.hop).collect();
            standing.verdicts.push(position);
            standing.actions.push((verdict.action.facts.tool.clone(), verdict.kind, hops));
            standing.actions.sort_by(|one, other| (&one.0, &one.2).cmp(&(&other.0, &other.2)));
            standing.openings.push(forest[verdict.action.roots[0]].first().event.line.place);
            standing.has_failed |=
                verdict.class.is_some() || verdict.is_unconfirmed || verdict.action.facts.tool.is_none();
            standing.is_mixed |= owners.len() > 1;
        }
    }
    standings
}

/// For each pattern, whether its groups can be taken for healthy calls, each seen whole.
pub fn trusted(census: &Census, chosen: &BTreeSet<usize>, standings: &HashMap<usize, Standing>) -> Vec<bool> {
    let mut hops_of_tool: HashMap<&Option<String>, BTreeSet<Hop>> = HashMap::default();
    for (tool, _, hops) in standings.values().flat_map(|standing| &standing.actions) {
        hops_of_tool.entry(tool).or_default().extend(hops);
    }
    let (mut models, mut doubted) = (vec![None; census.patterns.len()], vec![false; census.patterns.len()]);
    for &at in chosen {
        let pattern = census.groups[at].pattern as usize;
        doubted[pattern] |= match standings.get(&at) {
            // Another sample drew it into a failure, which says nothing about its own pattern.
            Some(standing) if standing.is_mixed && standing.has_failed => false,
            Some(standing) if standing.is_healthy() => {
                // The view that it lacks may be a group of its own.
                let lacks_a_hop = standing.actions.iter().any(|(tool, _, hops)| *hops != hops_of_tool[tool]);
                lacks_a_hop || *models[pattern].get_or_insert(&standing.actions) != &standing.actions
            }
            _ => true,
        };
    }
    std::iter::zip(models, doubted).map(|(model, doubted)| model.is_some() && !doubted).collect()
}
