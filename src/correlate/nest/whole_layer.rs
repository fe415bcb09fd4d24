//! A layer's nodes go in with their candidates. What only the whole layer shows, such as whether it passes ids on or
//! serves other callers, takes some of those away.

use std::collections::BTreeSet;

use super::candidates::Unplaced;
use super::fit;
use super::parents::{Candidate, OpenParent, OpenParents};
use crate::correlate::choose::keep_preferred;
use crate::correlate::tools::Tools;
use crate::correlate::tree::{Forest, Level, Node, NodeId, Parent, Strength};
use crate::model::codes::Hop;
use crate::model::event::{Facts, Outcome};
use crate::model::limits::OTHERS_RECORDS;

/// Time alone does not make a success ours in a log that holds other people's records, nor one of another kind.
pub fn doubt_others_successes(
    forest: &mut Forest<'_>,
    layer: &[NodeId],
    found: &mut Vec<Unplaced<'_>>,
    tools: &Tools<'_>,
) {
    let is_nameless = |node: &Node<'_>| {
        node.level == Level::Record && !node.facts.states_intent() && node.facts.links().next().is_none()
    };
    let placed = found.iter().filter(|it| is_nameless(&forest[it.node])).count();
    let serves_others = layer.iter().filter(|&&id| is_nameless(&forest[id])).count() >= placed + OTHERS_RECORDS;
    let may_be_anothers = |it: &mut Unplaced<'_>| {
        let node = &forest[it.node];
        let is_unlike = |one: &Candidate<'_>| fit::is_same_subject(node, one.open, forest, tools) == Some(false);
        let is_of_another_kind =
            || node.writer.hop == Hop::Supplier && node.succeeded() && it.candidates.iter().all(is_unlike);
        it.strength == Strength::Time && ((serves_others && is_nameless(node)) || is_of_another_kind())
    };
    for Unplaced { node, candidates, .. } in found.extract_if(.., may_be_anothers).collect::<Vec<_>>() {
        let links = candidates.iter().map(Candidate::link).collect();
        forest.set_parent(node, Parent::OneOf { links, guess: None });
    }
}

/// Where one of two logs has no times, and the two tell of the same tries one for one, their order pairs them.
pub fn pair_by_order(forest: &Forest<'_>, parents: &OpenParents, layer: &[NodeId], found: &mut [Unplaced<'_>]) {
    let is_untimed = layer.iter().all(|&id| forest[id].first().time.is_none())
        || parents.all.iter().all(|open| open.from.or(open.until).is_none());
    if !is_untimed || found.len() != layer.len() || found.len() != parents.all.len() {
        return;
    }
    // Calls that overlap may reach the next hop in any order.
    let take_turns = parents.all.windows(2).all(|pair| {
        let (one, next) = (&forest[pair[0].root], &forest[pair[1].root]);
        one.writer.id == next.writer.id && one.end.is_some() && one.id != next.id && !one.overlaps(next)
    });
    let fits = |(unplaced, open): (&Unplaced<'_>, &OpenParent)| {
        let node = &forest[unplaced.node];
        // Only the starts of calls keep their order whatever becomes of them.
        let may_end_otherwise = node.level == Level::Call && node.start.is_some() && !open.is_concluded();
        unplaced.candidates.iter().any(|one| one.open.position == open.position)
            && (may_end_otherwise || node.outcome == Some(Outcome::Unclear) || fit::agrees(node, open, forest))
    };
    if take_turns && std::iter::zip(&*found, &parents.all).all(fits) {
        for (unplaced, open) in std::iter::zip(found, &parents.all) {
            unplaced.candidates.retain(|one| one.open.position == open.position);
        }
    }
}

/// The names under which the layer and the parents give the same ids.
fn carried_ids(forest: &Forest<'_>, parents: &OpenParents, found: &[Unplaced<'_>]) -> BTreeSet<(String, String)> {
    let mut names = BTreeSet::new();
    for unplaced in found {
        let mine = &forest[unplaced.node].facts.ids;
        for theirs in unplaced.candidates.iter().flat_map(|candidate| &candidate.open.known.ids) {
            let same = mine.iter().filter(|id| id.value == theirs.value);
            names.extend(same.map(|id| (id.name.clone(), theirs.name.clone())));
        }
    }
    names.extend(ids_carried_by_other_lines(forest, parents, found));
    names
}

/// Where a node's id is no parent's, the rest of its writer's lines are asked too whether ids are passed on.
fn ids_carried_by_other_lines(
    forest: &Forest<'_>,
    parents: &OpenParents,
    found: &[Unplaced<'_>],
) -> Option<(String, String)> {
    let mut nodes = found.iter().filter(|it| it.strength != Strength::Id).map(|it| &forest[it.node]);
    let unmatched =
        nodes.find(|node| (node.did_not_run() || node.level != Level::Call) && !node.facts.ids.is_empty())?;
    let mut ids = forest.all().filter(|node| node.writer.id == unmatched.writer.id).flat_map(|node| &node.facts.ids);
    let carried = ids.find(|id| parents.is_handed_down(id, unmatched, forest))?;
    Some((carried.name.clone(), carried.name.clone()))
}

/// Where two logs are seen to share their ids, lines whose ids differ are different tries.
pub fn drop_contradicted(forest: &mut Forest<'_>, parents: &OpenParents, found: &mut Vec<Unplaced<'_>>) {
    let carried = carried_ids(forest, parents, found);
    let ids_differ = |mine: &Facts, theirs: &Facts| {
        let holds = |facts: &Facts, name: &str| facts.ids.iter().any(|id| id.name == name);
        let is_renamed = carried.iter().any(|(inner, outer)| holds(mine, inner) && holds(theirs, outer));
        !carried.is_empty() && (mine.ids_differ(theirs) || (is_renamed && !mine.may_share_id(theirs)))
    };
    for Unplaced { node, strength, candidates } in found.iter_mut().filter(|it| it.strength != Strength::Id) {
        let mine = &forest[*node].facts;
        keep_preferred(candidates, |one| mine.rpc_id.is_none() || one.open.known.rpc_id == mine.rpc_id);
        let tool = candidates[0].open.known.tool.clone().filter(|_| *strength == Strength::Reference);
        let is_record = forest[*node].level == Level::Record;
        candidates
            .retain(|one| !ids_differ(mine, &one.open.known) || (is_record && mine.shares_receipt(&one.open.known)));
        // It is another try, of the same intent.
        if candidates.is_empty() && mine.tool.is_none() && mine.writes() != Some(false) {
            forest[*node].facts.tool = tool;
        }
    }
    found.retain(|unplaced| !unplaced.candidates.is_empty());
}

#[cfg(test)]
mod tests {
    use crate::correlate::examples::actions;

    #[test]
    fn time_alone_ties_no_record_to_a_call_in_a_log_that_serves_others() {
        let logs = "agent.log
            30:00.0 calling tool create_booking day=4
            30:30.0 tool create_booking timed out
            supplier.log
            OTHERS
            30:05.0 booking created booking_id=BK-7710";
        let others = "01:00.0 booking created booking_id=BK-7701\n02:00.0 booking created booking_id=BK-7702";
        assert_eq!(actions(&logs.replace("OTHERS", "")), ["create_booking executed 1 BK-7710"]);
        assert!(actions(&logs.replace("OTHERS", others))[0].starts_with("create_booking unknown"));
    }

    #[test]
    fn a_log_with_no_times_is_paired_by_order_if_it_tells_of_the_same_calls() {
        let logs = "history.log
            calling tool book_van day=4
            tool book_van succeeded booking_id=BK-7710
            calling tool book_van day=9
            tool book_van failed status=503
            supplier.log
            00:01.0 POST /vans status=201
            00:21.0 POST /vans status=503";
        assert_eq!(actions(logs), ["book_van executed 1 BK-7710", "book_van unknown 1"]);
    }
}
