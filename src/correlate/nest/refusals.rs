//! A placed layer goes in. A supplier's refusal that its call did not pass on at once comes out ambiguous, where another
//! call was under way whose first try it may be.

use super::fit;
use super::parents::{OpenParent, OpenParents};
use crate::base::time::{Moment, Span};
use crate::correlate::tools::Tools;
use crate::correlate::tree::{Forest, Level, Link, Node, NodeId, Parent, Strength};
use crate::model::limits::SLACK;

pub fn reopen_unrelayed(forest: &mut Forest<'_>, parents: &OpenParents, layer: &[NodeId], tools: &Tools<'_>) {
    for (at, &id) in layer.iter().enumerate() {
        let (refusal, next) = (&forest[id], layer.get(at + 1).map(|&next| &forest[next]));
        let Parent::Sure(link) = refusal.parent else { continue };
        let call = &forest[link.to];
        let is_in_doubt = refusal.is_startless_refusal()
            && refusal.facts.writes() == Some(true)
            && link.strength < Strength::Id
            && call.level == Level::Call
            && call.children.len() == 1;
        let lag = || Some(ended_at(forest, call.id)? - latest_moment(forest, refusal, next)?);
        if !is_in_doubt || lag() <= Some(SLACK) {
            continue;
        }
        let may_have_sent_it = |open: &&OpenParent| {
            let other = &forest[open.node];
            let has_its_own = forest.sure_children(other.id).any(|child| forest[child].did_not_run());
            (other.level == Level::Call && other.id != call.id && open.reads != Some(true) && !has_its_own)
                && fit::strength(refusal, open, forest).is_some()
                && fit::misfit(refusal, open, forest) == Some(Span::ZERO)
                && fit::is_same_subject(refusal, open, forest, tools) != Some(false)
        };
        let rivals = parents.nearby(refusal, 0.0).into_iter().filter(may_have_sent_it);
        let links = Vec::from_iter(rivals.map(|open| Link { to: open.node, ..link }).chain([link]));
        if links.len() > 1 {
            forest.set_parent(id, Parent::OneOf { links, guess: None });
        }
    }
}

fn ended_at(forest: &Forest<'_>, call: NodeId) -> Option<Moment> {
    forest.lineage(call).find_map(|call| call.end?.moment())
}

/// A time in whole seconds is narrowed by the next line, which was written before its own call was answered.
fn latest_moment(forest: &Forest<'_>, line: &Node<'_>, next: Option<&Node<'_>>) -> Option<Moment> {
    let answered = next.filter(|next| next.succeeded()).and_then(|next| next.parent.node());
    let answered = answered.filter(|&call| forest[call].was_answered()).and_then(|call| ended_at(forest, call));
    line.last().time.map(|time| answered.into_iter().fold(time.at + time.precision, Moment::min))
}

#[cfg(test)]
mod tests {
    use crate::correlate::examples::actions;

    #[test]
    fn a_refusal_clears_its_call_if_that_ends_with_it_or_no_other_was_under_way() {
        let is_cleared = |other_began: &str, ended: &str| {
            let logs = format!(
                "agent.log
                {other_began} calling tool create_order sku=B-2 rpc_id=2
                00:02.00 calling tool create_order sku=A-1 rpc_id=3
                {ended} tool create_order failed status=429 rpc_id=3
                00:04.00 tool create_order succeeded order_id=PO-7711 rpc_id=2
                supplier.log
                00:02.05 POST /v1/orders status=429"
            );
            actions(&logs).contains(&"create_order not_executed 1".to_owned())
        };
        assert!(is_cleared("00:01.90", "00:02.07"));
        assert!(is_cleared("00:03.00", "00:02.60"));
        assert!(!is_cleared("00:01.90", "00:02.60"));
    }
}
