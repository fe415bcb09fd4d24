//! All verdicts go in. A write that is safe to retry comes out joined to its late retry, or escalated if a later call
//! may be a re-plan.

use foldhash::HashMap;

use super::judgement::Verdict;
use crate::base::text::{cut_start, plain_name};
use crate::base::time::Moment;
use crate::correlate::{Action, ActionId, Forest, Level, Node};
use crate::model::codes::{Escalation, Kind};
use crate::model::event::{Facts, Named, shared_fields};
use crate::parse::Vocabulary;

/// How much of a value is indexed, so that one whose end was cut off is still found.
const INDEXED_LETTERS: usize = 8;
/// How many calls that seem earlier are compared too, since times may be missing or tied. It keeps a storm linear.
const REACH: usize = 64;

/// Where this many healthy calls have a write's arguments, one more that has them is no sign of a re-plan.
pub const USUAL: usize = 3;

/// The names of the arguments that a call shows. Calls that show the same names can be compared by a hash.
type ArgumentNames = Vec<String>;

/// Calls that may have run: by tool, by the names shown, and then by each argument, in the order of their last tries.
#[derive(Default)]
struct MayHaveRun<'v> {
    by_tool: HashMap<&'v Option<String>, HashMap<ArgumentNames, CallIndex<'v>>>,
    by_reference: HashMap<&'v str, Vec<ActionId>>,
}

#[derive(Default)]
struct CallIndex<'v> {
    all: Vec<ActionId>,
    by_value: HashMap<String, Vec<ActionId>>,
    by_reference: HashMap<&'v str, Vec<ActionId>>,
}

pub fn review<'a>(
    verdicts: Vec<Verdict<'a>>,
    forest: &Forest<'a>,
    vocabulary: &Vocabulary,
    judge: &dyn Fn(String, Action) -> Verdict<'a>,
) -> Vec<Verdict<'a>> {
    let is_cleared = |verdict: &Verdict<'_>| verdict.kind == Kind::Write && verdict.plan.safe_to_retry;
    if !verdicts.iter().any(is_cleared) {
        return verdicts;
    }
    let ran = MayHaveRun::of(&verdicts, forest);
    let later: Vec<(ActionId, Option<ActionId>)> = (0..verdicts.len())
        .map(ActionId)
        .filter(|&at| is_cleared(&verdicts[at]))
        .map(|at| {
            (at, ran.like(at, &verdicts, forest).or_else(|| ran.under_another_tool(at, &verdicts, forest, vocabulary)))
        })
        .collect();
    let mut verdicts: Vec<Option<Verdict<'a>>> = verdicts.into_iter().map(Some).collect();
    for (at, next) in later.into_iter().rev().filter_map(|(at, next)| Some((at, next?))) {
        let Some(mut verdict) = verdicts[at].take() else { continue };
        let is_its_retry = |next: &mut Verdict<'_>| {
            let (own, later) = (&verdict.action.facts, &next.action.facts);
            !later.references_differ(own)
                && !later.arguments_differ(own)
                && !later.tools_differ(own)
                && !made_by(&next.action, forest).any(|made| made.arguments_differ(own))
        };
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

/// Where its start is lost, what it made tells what it was for.
fn made_by<'f>(action: &'f Action, forest: &'f Forest<'_>) -> impl Iterator<Item = &'f Facts> {
    let nodes = action.nodes(forest).filter(|_| action.facts.arguments.is_empty());
    nodes.filter_map(|node| if node.level == Level::Record { Some(&node.facts) } else { node.facts.echo() })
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
    facts.essentials().filter(move |field| cut_start(&field.value).is_none_or(is_enough))
}

/// Whether the action's last call began after this one, or may have.
fn goes_on_after(action: &Action, first: &Node<'_>, forest: &Forest<'_>) -> bool {
    action.roots.last().map(|&root| &forest[root]).is_some_and(|call| {
        let began_later = call.began().zip(first.began()).is_some_and(|(other, own)| other.at > own.at);
        // A call whose start is lost does not show that it was for anything else than one that was under way.
        let was_under_way = first.start.is_none() && call.last().follows(first.first()) == Some(true);
        began_later || was_under_way || call.first().follows(first.first()) != Some(false)
    })
}

fn last_began(action: &Action, forest: &Forest<'_>) -> Option<Moment> {
    Some(forest[*action.roots.last()?].earliest()?.at)
}

impl<'v> MayHaveRun<'v> {
    fn of(verdicts: &'v [Verdict<'_>], forest: &Forest<'_>) -> Self {
        let mut ran = Self::default();
        let mut order: Vec<ActionId> =
            (0..verdicts.len()).map(ActionId).filter(|&at| verdicts[at].tally.most > 0).collect();
        order.sort_by_cached_key(|&at| last_began(&verdicts[at].action, forest));
        for at in order {
            let facts = &verdicts[at].action.facts;
            let shown = indexed(facts).map(|field| name(&field.name)).collect();
            let calls = ran.by_tool.entry(&facts.tool).or_default().entry(shown).or_default();
            calls.all.push(at);
            facts.reference().into_iter().for_each(|reference| ran.by_reference.entry(reference).or_default().push(at));
            indexed(facts).for_each(|field| calls.by_value.entry(spelling(&field.value)).or_default().push(at));
            facts
                .reference()
                .into_iter()
                .for_each(|reference| calls.by_reference.entry(reference).or_default().push(at));
        }
        ran
    }

    /// A later call with no conflicting arguments: its retry if there is one, and else one under another reference.
    fn like(&self, at: ActionId, verdicts: &[Verdict<'_>], forest: &Forest<'_>) -> Option<ActionId> {
        let facts: &Facts = &verdicts[at].action.facts;
        let first = &forest[verdicts[at].action.roots[0]];
        let is_alike = |action: &Action| !action.facts.essentials_differ(facts) && !action.facts.parties_differ(facts);
        let is_like = |&other: &ActionId| {
            let action = &verdicts[other].action;
            let is_later = || goes_on_after(action, first, forest);
            let goes_elsewhere = action.has_no_call && facts.tool.is_some() && action.facts.requests_differ(facts);
            let is_own_intent = verdicts[at].settings.unique_ref == Some(true) && action.facts.references_differ(facts);
            // An agent plans again once it has heard of the failure. Before that, other words are another intent.
            let is_beside_it = || {
                action.facts.arguments_differ(facts) && action.roots.iter().all(|&root| first.overlaps(&forest[root]))
            };
            other != at && is_alike(action) && !goes_elsewhere && !is_own_intent && is_later() && !is_beside_it()
        };
        let own_place = (first.moment(), at);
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
            let is_earlier = |&other: &ActionId| (last_began(&verdicts[other].action, forest), other) <= own_place;
            let (earlier, later) = fewest.split_at(fewest.partition_point(is_earlier));
            let same_reference =
                facts.reference().and_then(|reference| calls.by_reference.get(reference)).into_iter().flatten();
            found.extend(same_reference.copied().find(is_like));
            let candidates = || later.iter().chain(earlier.iter().rev().take(REACH)).copied();
            let is_healthy_twin =
                |&other: &ActionId| verdicts[other].class.is_none() && is_alike(&verdicts[other].action);
            let is_usual = candidates().take(4 * REACH).filter(is_healthy_twin).nth(USUAL - 1).is_some();
            let is_its_retry = |other: ActionId| verdicts[other].action.facts.fits_intent(facts);
            let reach = if is_usual && facts.our_ref.is_some() { 4 * REACH } else { usize::MAX };
            found.extend(candidates().take(reach).find(|other| is_like(other) && (!is_usual || is_its_retry(*other))));
        }
        let is_another_intent = |action: &Action| {
            !action.facts.fits_intent(facts) || made_by(action, forest).any(|made| made.arguments_differ(facts))
        };
        found.into_iter().min_by_key(|&other| (is_another_intent(&verdicts[other].action), other))
    }

    /// A later write of another tool, with the same reference and the same arguments.
    fn under_another_tool(
        &self,
        at: ActionId,
        verdicts: &[Verdict<'_>],
        forest: &Forest<'_>,
        vocabulary: &Vocabulary,
    ) -> Option<ActionId> {
        let (facts, first) = (&verdicts[at].action.facts, &forest[verdicts[at].action.roots[0]]);
        let is_same_work = |other: &Facts| {
            let is_same_kind = facts
                .tool
                .as_ref()
                .zip(other.tool.as_ref())
                .is_some_and(|(one, other)| vocabulary.makes(one, other) == Some(true));
            let shares_arguments = shared_fields(&facts.arguments, &other.arguments).next().is_some();
            other.tools_differ(facts) && !other.essentials_differ(facts) && (shares_arguments || is_same_kind)
        };
        let mut writes = self.by_reference.get(facts.reference()?)?.iter().rev().take(REACH).copied();
        writes.find(|&other| {
            verdicts[other].kind == Kind::Write
                && is_same_work(&verdicts[other].action.facts)
                && goes_on_after(&verdicts[other].action, first, forest)
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::model::codes::{Effect, Step};
    use crate::model::report::ActionReport;
    use crate::testing::example;

    /// The verdict on a refused order, when another call succeeds half an hour later.
    fn before(tool: &str, arguments: &str, settings: &str) -> ActionReport {
        let logs = format!(
            "agent.log
            00:00.0 calling tool create_order sku=A-1 quantity=40 our_ref=REQ-881 call_id=c81f
            00:00.5 tool create_order failed status=429 call_id=c81f
            30:00.0 calling tool {tool} {arguments} call_id=d92a
            30:01.0 tool {tool} succeeded call_id=d92a order_id=PO-7711"
        );
        example::actions(&logs, &format!("single_request = true\n{settings}")).remove(0)
    }

    #[test]
    fn a_later_call_with_no_conflicting_arguments_is_the_next_attempt_however_late() {
        let action = before("create_order", "sku=A-1 quantity=40", "");
        assert_eq!((action.effect, action.attempts.len()), (Effect::Executed, 2));
    }

    #[test]
    fn the_same_work_under_another_reference_or_tool_may_be_a_replan() {
        for (tool, reference) in [("create_order", "REQ-882"), ("submit_order", "REQ-881")] {
            let action = before(tool, &format!("sku=A-1 quantity=40 our_ref={reference}"), "");
            assert_eq!((action.step, action.safe_to_retry), (Step::Escalate, false), "{tool} {reference}");
        }
    }

    #[test]
    fn other_work_or_a_declared_unique_reference_leaves_the_retry_safe() {
        for (sku, settings) in [("B-2", ""), ("A-1", "unique_ref = true")] {
            let action = before("create_order", &format!("sku={sku} quantity=40 our_ref=REQ-882"), settings);
            assert_eq!((action.step, action.safe_to_retry), (Step::Retry, true), "{sku} {settings}");
        }
    }
}
