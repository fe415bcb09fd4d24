//! The verdict on a few groups of a pattern stands for all the rest.

use std::collections::BTreeSet;

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::index::{Health, Index, Need, Owners};
use super::views::{Layers, View};
use crate::base::time::Moment;
use crate::index::excerpts::Evidence;
use crate::index::groups::Pattern;
use crate::index::indexer::Indexer;
use crate::index::store::{EventTypes, GroupLine};
use crate::model::codes::{Escalation, Hop, Kind};
use crate::model::place::Place;
use crate::model::query::Query;
use crate::verdict::{self, Judgement, Verdict};

/// A rarer pattern is simply read in full.
const FEWEST_GROUPS: usize = 16;
/// With fewer, failed calls are read sooner with the suspects than in a batch of their own.
const FEWEST_FAILING: usize = 512;
/// So many groups at either end of a pattern are samples, which shows where a response changed its shape.
const AT_EACH_END: usize = 3;
/// With a pattern's first and last group come this many on either side, in case they are the same calls under other ids.
const BESIDE: usize = 4;

/// The family of logs and the format of the lines with which calls begin.
pub type Openings = HashSet<(u32, u64)>;

/// What the samples show, beside the health of each pattern.
pub struct Trial {
    pub openings: Openings,
    /// For each pattern whose groups are healthy reads, or parts of them.
    pub views: Vec<Option<View>>,
}

/// How one group fared in a judgement.
#[derive(Clone, Debug, Default)]
pub struct GroupResult {
    /// The verdicts that hold its lines, by position.
    pub verdicts: Vec<usize>,
    /// The tool and the kind of each, and the hops that saw it.
    pub actions: Vec<(Option<String>, Kind, BTreeSet<Hop>)>,
    /// The lines with which they begin.
    pub openings: Vec<Place>,
    /// How many of them begin in this group. See [`Verdict::calls`].
    pub calls: usize,
    pub has_failed: bool,
    /// One of them holds other lines too.
    pub is_mixed: bool,
    /// One of them is a write that never ran, or that is safe to repeat, unless a like call took its place.
    pub is_cleared: bool,
    /// One of its lines is reported as unread.
    pub is_unplaced: bool,
}

/// A group that is in no verdict, and is not unread, has none.
pub type Results = HashMap<usize, GroupResult>;

impl GroupResult {
    pub fn is_healthy(&self) -> bool {
        !self.has_failed && self.stands_alone()
    }

    pub fn only_reads(&self) -> bool {
        self.actions.iter().all(|action| action.1 == Kind::Read)
    }

    /// No other group bears on its verdicts.
    pub fn stands_alone(&self) -> bool {
        !self.is_mixed && !self.is_cleared && !self.is_unplaced && self.actions.iter().all(|action| action.0.is_some())
    }
}

/// Which healthy read a line belongs to changes nothing, so such a read counts only for the group that begins it.
pub fn assess(owners: &Owners, judgement: &Judgement<'_>) -> Results {
    let (forest, mut results) = (&judgement.correlation.forest, Results::default());
    for (position, verdict) in judgement.verdicts.iter().enumerate() {
        let action = &verdict.action;
        let nodes = || action.roots.iter().flat_map(|&root| forest.nodes(root));
        let claimed = action.ambiguous.iter().filter(|_| verdict.class.is_some()).flat_map(|&id| forest.nodes(id));
        let lines = nodes().chain(claimed).flat_map(|node| &node.lines);
        let mut groups: HashSet<Option<&usize>> = lines.map(|line| owners.get(&line.event.line.place)).collect();
        let openers = || {
            action.roots.iter().take(verdict.calls()).map(|&root| owners.get(&forest[root].first().event.line.place))
        };
        openers().flatten().for_each(|&group| results.entry(group).or_default().calls += 1);
        if is_healthy_read(verdict) {
            groups.drain().flatten().for_each(|&group| _ = results.entry(group).or_default());
            groups.extend(openers());
        }
        // An export may cover any part of the logs.
        let hops: BTreeSet<Hop> = nodes().filter(|it| !it.facts.exported).map(|it| it.writer.hop).collect();
        for &&group in groups.iter().flatten() {
            let result = results.entry(group).or_default();
            result.verdicts.push(position);
            result.actions.push((action.facts.tool.clone(), verdict.kind, hops.clone()));
            result.actions.sort_by(|one, other| (&one.0, &one.2).cmp(&(&other.0, &other.2)));
            result.openings.push(forest[action.roots[0]].first().event.line.place);
            result.has_failed |= verdict.class.is_some() || verdict.is_unconfirmed;
            result.is_mixed |= groups.len() > 1;
            result.is_cleared |= verdict.kind == Kind::Write
                && (verdict.plan.safe_to_retry || verdict.plan.escalation == Some(Escalation::MaybeReplanned));
        }
    }
    for &group in judgement.correlation.unplaced.iter().filter_map(|line| owners.get(&line.event.line.place)) {
        results.entry(group).or_default().is_unplaced = true;
    }
    for (group, layers) in layers(owners, judgement) {
        if let Some(GroupResult { verdicts, actions, .. }) = results.get_mut(&group)
            && matches!(verdicts[..], [only] if is_healthy_read(&judgement.verdicts[only]))
        {
            actions[0].2 = layers.iter().map(|&(hop, _)| hop).collect();
        }
    }
    results
}

/// For each group, who wrote its own lines.
fn layers(owners: &Owners, judgement: &Judgement<'_>) -> HashMap<usize, Layers> {
    let mut layers: HashMap<usize, Layers> = HashMap::default();
    for node in judgement.correlation.forest.all().filter(|node| !node.facts.exported) {
        if let Some(&group) = owners.get(&node.first().event.line.place) {
            layers.entry(group).or_default().insert((node.writer.hop, node.level));
        }
    }
    layers
}

fn is_healthy_read(verdict: &Verdict<'_>) -> bool {
    verdict.kind == Kind::Read && verdict.class.is_none() && !verdict.is_unconfirmed && verdict.action.roots.len() == 1
}

/// Judges samples of the common patterns by themselves, and so finds the health of each.
pub fn try_patterns(index: &mut Index, indexer: &Indexer<'_>) -> Result<Trial> {
    let tried = choose(index);
    index.require(tried.iter().copied(), Need::Sample);
    let lines = index.lines(indexer.threads, |at| index.needs[at] == Need::Sample);
    let Evidence { manifest, parsed, .. } =
        indexer.read_only(&index.kept, &GroupLine::chosen(&lines, indexer.logs.len()))?;
    let (owners, query) = (index.owners_of(&lines), Query::at(Moment::now()));
    let (results, layers) =
        verdict::judge(&parsed, &manifest, &indexer.parsers.vocabulary, indexer.config, &query, |judgement| {
            (assess(&owners, &judgement), layers(&owners, &judgement))
        });
    index.health = health(index, &tried, &results);
    for (&at, result) in &results {
        let pattern = index.groups.all[at].pattern as usize;
        index.is_read_only[pattern] |= match index.health[pattern] {
            Health::Healthy => result.is_healthy() && result.only_reads(),
            health => health == Health::FailingReads,
        };
    }
    index.require(results.iter().filter(|(_, result)| result.is_mixed).map(|(&at, _)| at), Need::Kept);

    let is_trusted = |at: usize| index.health_of(&index.groups.all[at]) != Health::Doubtful;
    let models = results.iter().filter(|&(&at, result)| result.stands_alone() && is_trusted(at));
    let openings: HashSet<Place> = models.flat_map(|(_, result)| &result.openings).copied().collect();
    let opening = |line: &GroupLine| {
        (index.groups.families[indexer.logs[line.log].source()], index.types[line.event_type as usize].format)
    };
    let openings = lines.iter().filter(|line| openings.contains(&line.place())).map(opening).collect();
    Ok(Trial { openings, views: views(index, &results, &layers) })
}

fn views(index: &Index, results: &Results, layers: &HashMap<usize, Layers>) -> Vec<Option<View>> {
    let mut by_pattern: Vec<Vec<usize>> = vec![vec![]; index.health.len()];
    for &at in layers.keys().filter(|at| !results.get(at).is_some_and(|it| it.is_mixed && it.has_failed)) {
        by_pattern[index.groups.all[at].pattern as usize].push(at);
    }
    let view = |(pattern, samples): (&Pattern, Vec<usize>)| {
        let is_part = |it: &GroupResult| it.is_healthy() && it.only_reads() && it.calls <= 1;
        let is_view = !samples.is_empty()
            && samples.iter().all(|at| results.get(at).map_or(is_read_without_call(pattern, &index.types), is_part));
        is_view.then(|| View {
            layers: samples.iter().flat_map(|at| &layers[at]).copied().collect(),
            tool: pattern.types(&index.types).find_map(|it| it.tool.clone()),
        })
    };
    std::iter::zip(index.groups.patterns.values(), by_pattern).map(view).collect()
}

/// Its groups are requests that only read, with no call.
fn is_read_without_call(pattern: &Pattern, types: &EventTypes) -> bool {
    pattern.types(types).all(|it| it.is_reading && !it.starts_call && !it.has_failed)
}

/// The positions of the groups to try.
fn choose(Index { groups, types, .. }: &Index) -> BTreeSet<usize> {
    let is_worth_trying = |pattern: &Pattern| {
        let fewest = if pattern.types(types).any(|it| it.has_failed) { FEWEST_FAILING } else { FEWEST_GROUPS };
        (pattern.is_plain || is_read_without_call(pattern, types)) && pattern.count >= fewest
    };
    let common: Vec<bool> = groups.patterns.values().map(is_worth_trying).collect();
    let is_common = |at: &usize| common[groups.all[*at].pattern as usize];
    let extremes: HashSet<u32> = groups.patterns.values().flat_map(|it| &it.extremes).map(|&(_, id)| id).collect();
    let (mut chosen, mut seen) = (BTreeSet::new(), vec![0; groups.patterns.len()]);
    let mut last_to_end: Vec<Option<usize>> = vec![None; groups.patterns.len()];
    for at in (0..groups.all.len()).filter(is_common) {
        let group = &groups.all[at];
        let (seen, last) = (&mut seen[group.pattern as usize], &mut last_to_end[group.pattern as usize]);
        let from_an_end = (*seen).min(groups.pattern(group).count - 1 - *seen);
        if from_an_end == 0 {
            chosen.extend((at.saturating_sub(BESIDE)..groups.all.len().min(at + BESIDE + 1)).filter(is_common));
        } else if from_an_end < AT_EACH_END || extremes.contains(&group.id) {
            chosen.insert(at);
        }
        *seen += 1;
        *last = last.filter(|&last| groups.all[last].last > group.last).or(Some(at));
    }
    chosen.extend(last_to_end.into_iter().flatten());
    chosen
}

fn health(index: &Index, tried: &BTreeSet<usize>, results: &Results) -> Vec<Health> {
    let Index { groups, types, .. } = index;
    let mut hops_of_tool: HashMap<&Option<String>, BTreeSet<Hop>> = HashMap::default();
    for (tool, _, hops) in results.values().flat_map(|result| &result.actions) {
        hops_of_tool.entry(tool).or_default().extend(hops);
    }
    let mut by_pattern: Vec<Vec<Option<&GroupResult>>> = vec![vec![]; groups.patterns.len()];
    tried.iter().for_each(|at| by_pattern[groups.all[*at].pattern as usize].push(results.get(at)));
    let of_pattern = |(pattern, mut samples): (&Pattern, Vec<Option<&GroupResult>>)| {
        let is_failed_read = |it: &GroupResult| it.has_failed && it.only_reads() && it.calls == 1 && !it.is_unplaced;
        let are_failed_reads = pattern.types(types).any(|it| it.has_failed)
            && !samples.is_empty()
            && samples.iter().all(|sample| sample.is_some_and(is_failed_read));
        // Another sample drew it into a failure, which says nothing about its own pattern.
        samples.retain(|sample| !sample.is_some_and(|it| it.is_mixed && it.has_failed));
        let says_nothing = pattern.types(types).all(|it| it.outline.is_none());
        let all = |test: &dyn Fn(&GroupResult) -> bool| samples.iter().all(|sample| sample.is_some_and(test));
        // The view that it lacks may be a group of its own.
        let has_every_hop =
            |it: &GroupResult| it.calls > 0 && it.actions.iter().all(|(tool, _, hops)| *hops == hops_of_tool[tool]);
        match samples.first() {
            _ if says_nothing => Health::NoCall,
            _ if !pattern.is_plain => Health::Doubtful,
            Some(None) if samples.iter().all(Option::is_none) && !pattern.types(types).any(|it| it.starts_call) => {
                Health::NoCall
            }
            Some(Some(model)) if all(&|it| it.is_healthy() && has_every_hop(it) && it.actions == model.actions) => {
                Health::Healthy
            }
            Some(_) if all(&|it| it.has_failed && it.stands_alone()) && can_be_judged_apart(index, pattern) => {
                Health::Failing
            }
            _ if are_failed_reads => Health::FailingReads,
            _ => Health::Doubtful,
        }
    };
    std::iter::zip(groups.patterns.values(), by_pattern).map(of_pattern).collect()
}

/// A call with no reference may be the retry of any like one, and an export is checked against all calls together.
fn can_be_judged_apart(Index { groups, types, .. }: &Index, pattern: &Pattern) -> bool {
    let is_its_tool = |tool: &Option<String>| pattern.intents.iter().any(|intent| intent.tool == *tool);
    let common = groups.patterns.values().filter(|other| other.count >= FEWEST_GROUPS);
    pattern.count >= FEWEST_FAILING
        && pattern.types(types).all(|it| it.is_named)
        && common.flat_map(|other| &other.intents).all(|intent| intent.has_reference || !is_its_tool(&intent.tool))
        && types.iter().all(|it| it.row.is_none())
}
