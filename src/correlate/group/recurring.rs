//! People pay the rent under one reference each month. An action goes in, and one for each such time comes out.

use foldhash::HashSet;

use super::action::Action;
use super::trees::Trees;
use crate::correlate::tree::{Level, Node, NodeId};
use crate::model::limits::RECURRENCE;

/// Failed attempts stay with the success that is near them.
pub fn split(action: Action, trees: Trees<'_, '_>) -> Vec<Action> {
    let forest = trees.forest;
    let keys = |roots: &[NodeId]| -> HashSet<&str> {
        roots.iter().flat_map(|&root| forest.nodes(root)).filter_map(|node| node.facts.key.value()).collect()
    };
    let is_near = |&one: &NodeId, &next: &NodeId| {
        let gap = forest[next].earliest().zip(forest[one].last().time);
        gap.is_none_or(|(next, last)| next.at - last.at <= RECURRENCE)
    };
    let is_a_call = |&root: &NodeId| forest[root].level == Level::Call;
    let is_only_a_record = |root: &NodeId| !is_a_call(root) && !trees.failed(*root);
    let landed = |root: &NodeId| is_a_call(root) && forest.nodes(*root).any(Node::succeeded);
    let mut parts: Vec<Vec<NodeId>> = Vec::new();
    for later in action.roots.chunk_by(is_near) {
        let is_over = |earlier: &[NodeId]| {
            let is_done = |&root: &NodeId| landed(&root) && !trees.failed(root);
            // A record that was made before the call is not its effect.
            let are_old_records = earlier.iter().all(is_only_a_record) && later.iter().any(is_a_call);
            (are_old_records || (earlier.iter().any(is_done) && later.iter().any(landed)))
                && keys(earlier).is_disjoint(&keys(later))
        };
        match parts.last_mut().filter(|earlier| !is_over(earlier)) {
            Some(earlier) => earlier.extend(later),
            None => parts.push(later.to_vec()),
        }
    }
    if parts.len() == 1 {
        return vec![action];
    }
    let part = |roots: Vec<NodeId>| {
        let mut facts = forest.identity(roots[0]);
        facts.tool.clone_from(&action.facts.tool);
        Action { roots, facts, ambiguous: action.ambiguous.clone(), possible: action.possible.clone(), ..action }
    };
    parts.into_iter().map(part).collect()
}

#[cfg(test)]
mod tests {
    use crate::correlate::examples::actions;

    fn paid_twice(second_day: &str, key: &str) -> Vec<String> {
        let payment = |day: &str, receipt: &str| {
            format!(
                "2026-{day}T09:00:00Z calling tool send_payment reference=FLAT-4 {key}
                2026-{day}T09:00:01Z tool send_payment succeeded payment_id={receipt}\n"
            )
        };
        actions(&format!("agent.log\n{}{}", payment("03-01", "PAY-700"), payment(second_day, "PAY-701")))
    }

    #[test]
    fn successes_over_a_day_apart_are_two_actions_unless_they_share_a_key() {
        let twice = ["send_payment duplicated 2 PAY-700 PAY-701"];
        assert_eq!(paid_twice("04-01", ""), ["send_payment executed 1 PAY-700", "send_payment executed 1 PAY-701"]);
        assert_eq!(paid_twice("03-02", ""), twice);
        assert_eq!(paid_twice("04-01", "idempotency_key=k-5e1c77"), twice);
    }
}
