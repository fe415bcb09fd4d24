//! Before a write is called safe to retry, looks at the later calls of its tool that may have run.

use foldhash::HashMap;

use super::Verdict;
use crate::base::text::{cut_start, plain_name};
use crate::base::time::Moment;
use crate::correlate::{Action, Forest, Node};
use crate::model::codes::{Escalation, Kind};
use crate::model::event::{Facts, Named};

/// How much of a value is indexed, so that one whose end was cut off is still found.
const INDEXED_LETTERS: usize = 8;
/// How many calls that seem earlier are compared too, since times may be missing or tied. It keeps a storm linear.
const REACH: usize = 64;

/// The names of the arguments that a call shows. Calls that show the same names can be compared by a hash.
type Shown = Vec<String>;

/// Calls that may have run: by tool, by the names shown, and then by each argument, in the order of their last tries.
#[derive(Default)]
struct Ran<'v> {
    by_tool: HashMap<&'v Option<String>, HashMap<Shown, Calls<'v>>>,
}

#[derive(Default)]
struct Calls<'v> {
    all: Vec<usize>,
    by_value: HashMap<String, Vec<usize>>,
    by_reference: HashMap<&'v str, Vec<usize>>,
}

pub fn review<'a>(
    verdicts: Vec<Verdict<'a>>,
    forest: &Forest<'a>,
    judge: &dyn Fn(String, Action) -> Verdict<'a>,
) -> Vec<Verdict<'a>> {
    let is_cleared = |verdict: &Verdict<'_>| verdict.kind == Kind::Write && verdict.plan.safe_to_retry;
    if !verdicts.iter().any(is_cleared) {
        return verdicts;
    }
    let ran = Ran::of(&verdicts, forest);
    let later: Vec<(usize, Option<usize>)> = (0..verdicts.len())
        .filter(|&at| is_cleared(&verdicts[at]))
        .map(|at| (at, ran.like(at, &verdicts, forest)))
        .collect();
    let mut verdicts: Vec<Option<Verdict<'a>>> = verdicts.into_iter().map(Some).collect();
    for (at, next) in later.into_iter().rev().filter_map(|(at, next)| Some((at, next?))) {
        let Some(mut verdict) = verdicts[at].take() else { continue };
        let is_its_retry = |next: &mut Verdict<'_>| !next.action.facts.references_differ(&verdict.action.facts);
        match verdicts[next].take_if(is_its_retry) {
            Some(next) => {
                verdict.action.absorb(&next.action);
                verdict = judge(verdict.id, verdict.action);
            }
            None => {
                verdict.plan.escalate(Escalation::MaybeReplanned, verdict.settings.has_no_owner());
                (verdict.plan.safe_to_retry, verdict.plan.replay_until) = (false, None);
            }
        }
        verdicts[at] = Some(verdict);
    }
    verdicts.into_iter().flatten().collect()
}

fn name(name: &str) -> String {
    plain_name(name).collect()
}

fn spelling(value: &str) -> String {
    value
        .replace(',', "")
        .parse::<f64>()
        .map_or_else(|_| value.to_lowercase().chars().take(INDEXED_LETTERS).collect(), |number| number.to_string())
}

/// The arguments of which enough is left to look them up.
fn indexed(facts: &Facts) -> impl Iterator<Item = &Named> {
    let is_enough = |start: &str| start.chars().count() >= INDEXED_LETTERS && start.contains(char::is_alphabetic);
    facts.arguments.iter().filter(move |field| cut_start(&field.value).is_none_or(is_enough))
}

fn last_began(action: &Action, forest: &Forest<'_>) -> Option<Moment> {
    Some(forest[*action.roots.last()?].earliest()?.at)
}

impl<'v> Ran<'v> {
    fn of(verdicts: &'v [Verdict<'_>], forest: &Forest<'_>) -> Self {
        let mut ran = Self::default();
        let mut order: Vec<usize> = (0..verdicts.len()).filter(|&at| verdicts[at].tally.most > 0).collect();
        order.sort_by_cached_key(|&at| last_began(&verdicts[at].action, forest));
        for at in order {
            let facts = &verdicts[at].action.facts;
            let shown = indexed(facts).map(|field| name(&field.name)).collect();
            let calls = ran.by_tool.entry(&facts.tool).or_default().entry(shown).or_default();
            calls.all.push(at);
            indexed(facts).for_each(|field| calls.by_value.entry(spelling(&field.value)).or_default().push(at));
            facts
                .reference()
                .into_iter()
                .for_each(|reference| calls.by_reference.entry(reference).or_default().push(at));
        }
        ran
    }

    /// A later call with no conflicting arguments: its retry if there is one, and else one under another reference.
    fn like(&self, at: usize, verdicts: &[Verdict<'_>], forest: &Forest<'_>) -> Option<usize> {
        let facts: &Facts = &verdicts[at].action.facts;
        let first = &forest[verdicts[at].action.roots[0]];
        let follows_first = |call: &Node<'_>| {
            let began_later = call.began().zip(first.began()).is_some_and(|(other, own)| other.at > own.at);
            began_later || call.first().follows(first.first()) != Some(false)
        };
        let is_like = |&other: &usize| {
            let action = &verdicts[other].action;
            let is_later = || action.roots.last().is_some_and(|&root| follows_first(&forest[root]));
            let goes_elsewhere = action.is_bare && facts.tool.is_some() && action.facts.requests_differ(facts);
            other != at && !action.facts.arguments_differ(facts) && !goes_elsewhere && is_later()
        };
        let own_place = (first.earliest().map(|time| time.at), at);
        let mut found = Vec::new();
        for (shown, calls) in self
            .by_tool
            .get(&facts.tool)
            .into_iter()
            .chain(self.by_tool.get(&None).filter(|_| facts.tool.is_some()))
            .flatten()
        {
            let shared = indexed(facts).filter(|field| shown.contains(&name(&field.name)));
            let holders =
                shared.map(|field| calls.by_value.get(&spelling(&field.value)).map_or(&[][..], Vec::as_slice));
            let fewest = holders.min_by_key(|calls| calls.len()).unwrap_or(&calls.all);
            let is_earlier = |&other: &usize| (last_began(&verdicts[other].action, forest), other) <= own_place;
            let (earlier, later) = fewest.split_at(fewest.partition_point(is_earlier));
            let same_reference =
                facts.reference().and_then(|reference| calls.by_reference.get(reference)).into_iter().flatten();
            found.extend(same_reference.copied().find(is_like));
            found.extend(later.iter().chain(earlier.iter().rev().take(REACH)).copied().find(is_like));
        }
        found.into_iter().min_by_key(|&other| (verdicts[other].action.facts.references_differ(facts), other))
    }
}
