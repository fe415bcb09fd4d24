//! A node goes in. If no try under it can have given its answer, it comes out with one more.

use super::fit::is_passed_on_as;
use crate::correlate::tree::{Forest, Level, Link, Node, NodeId, Parent, Strength};
use crate::model::limits::TOLERATED_SKEW;

pub fn add_last_try(forest: &mut Forest<'_>, id: NodeId) -> Option<NodeId> {
    let (parent, last) = (&forest[id], &forest[forest.sure_children(id).next_back()?]);
    // A proxy logs the tries that failed. Its last one explains only a gateway error that follows at once.
    let outlives_its_tries = |told: &Node<'_>| {
        // After a long wait, an error in unknown words is as likely a timeout.
        let is_slow = told.took() > Some(TOLERATED_SKEW);
        let broke = told.cause().is_some_and(|cause| !(cause.gave_up() || (cause.is_vague() && is_slow)));
        let is_gateway_error = told.facts.status.map_or(broke, |status| matches!(status, 502 | 504));
        let is_prompt = told.last().since(last.last()).is_none_or(|gap| gap <= TOLERATED_SKEW);
        last.level == Level::ProxyTry && (last.last().shares_line(parent.last()) || !(is_gateway_error && is_prompt))
    };
    let told = forest.outcome_source(id).filter(|told| told.succeeded() || outlives_its_tries(told))?;
    let can_be_it = |child: NodeId| {
        let child = forest.late_answer(&forest[child]).unwrap_or(&forest[child]);
        let is_aside = child.facts.writes() == Some(false)
            && parent.level == Level::Call
            && !told.found_nothing()
            && told.facts.receipt().is_some();
        // A proxy that lists its tries on one line gives the last as its answer.
        let is_listed_earlier = child.level == Level::ProxyTry && child.last().shares_line(parent.last());
        !is_aside
            && !is_listed_earlier
            && is_passed_on_as(child, told.facts.status.filter(|_| child.level == Level::ProxyTry))
            && (child.cause().is_none() || child.cause() == told.cause())
            && !child.facts.is_another_record_than(&told.facts)
    };
    let explains_itself = parent.outcome.is_none()
        && parent.level == Level::Request
        && parent.parent.node().is_some_and(|above| forest[above].children.len() > 1);
    if explains_itself || forest.sure_children(id).any(can_be_it) {
        return None;
    }
    let (level, told) = (last.level, told.clone());
    let node = forest.add(level, told.writer, told.last());
    (node.facts, node.outcome, node.confirmed, node.is_implied) = (told.facts, told.outcome, told.confirmed, true);
    node.facts.duration = None;
    let implied = node.id;
    forest.set_parent(implied, Parent::Sure(Link { to: id, strength: Strength::Id }));
    Some(implied)
}

#[cfg(test)]
mod tests {
    use crate::correlate::examples::actions;

    #[test]
    fn a_success_over_a_failed_request_came_from_another() {
        let logs = "server.log
            00:00.0 handling tool call tool=book_van day=4
            00:00.4 upstream response method=POST url=https://vans.example/bookings status=500
            00:00.9 tool book_van succeeded booking_id=BK-7710";
        assert_eq!(actions(logs), ["book_van maybe_duplicated 2 BK-7710"]);
    }
}
