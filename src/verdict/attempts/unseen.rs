//! Adds the tries that no line shows, and that another line proves.

use super::attempt::{Attempt, Ending};
use super::proof::Shortfall;
use crate::base::text::{each_word, is_one_of};
use crate::correlate::{Level, Node, NodeId, Strength, TimedEvent};
use crate::model::codes::{Hop, Kind};
use crate::model::event::{Cause, Key};
use crate::verdict::view::ActionView;

/// A log may number more attempts than are worth listing.
pub const MOST_UNSEEN: usize = 50;

impl<'a> ActionView<'_, 'a> {
    /// "Attempt 2" proves an attempt 1.
    pub(super) fn add_numbered(&self, tries: &mut Vec<Attempt<'a>>) {
        let from_zero = usize::from(self.nodes().any(|node| node.facts.attempt == Some(0)));
        // A refusal stands in for no attempt if it may be another action's, or a deeper hop's view of a call that is seen.
        let is_stray = |root: &Node<'_>| {
            let is_nameless = root.start.is_none() && !self.forest.identity(root.id).states_intent();
            let may_be_anothers = is_nameless && self.action.facts.states_intent();
            (may_be_anothers || root.level != Level::Call) && root.did_not_run() && root.facts.attempt.is_none()
        };
        // Later calls make up for no earlier one. Calls that overlap may be logged in either order.
        let seen = |&root: &NodeId| {
            let is_later =
                |other: &Node<'_>| self.forest[root].end.is_some_and(|end| other.first().follows(end) == Some(true));
            self.roots().filter(|other| !is_later(other) && !is_stray(other)).count()
        };
        let numbered =
            self.action.roots.iter().flat_map(|root| self.forest.tree(*root).into_iter().map(move |id| (root, id)));
        let shortfalls = numbered.filter_map(|(root, id)| {
            let node = &self.forest[id];
            let is_outermost = id == *root
                && node.start.is_some_and(|start| start.facts().attempt.is_some())
                && node.writer.hop == Hop::Client;
            let number = if is_outermost { node.first().facts().attempt? } else { node.facts.attempt? };
            let is_its_own = |one: &Attempt<'_>| self.forest.lineage(one.leaf).any(|outer| outer.id == id);
            let so_far = tries.iter().rposition(is_its_own).map_or(tries.len(), |last| last + 1);
            Some(((number + from_zero).checked_sub(if is_outermost { seen(root) } else { so_far })?, id))
        });
        if let Some((missing, id)) = shortfalls.max() {
            tries.splice(0..0, vec![self.unseen(id, self.forest[id].first()); missing.min(MOST_UNSEEN)]);
        }
    }

    /// An answer that took three tries proves two before it. What a read returns, and an argument's echo, are data.
    pub(super) fn add_counted(&self, root: NodeId, tries: &mut Vec<Attempt<'a>>) {
        let is_a_setting = |name: &str| each_word(name).any(|word| is_one_of(&word, &["retries", "attempts", "tries"]));
        let may_be_an_echo = || self.action.facts.arguments.iter().any(|argument| is_a_setting(&argument.name));
        let answers = self.forest.nodes(root).filter(|node| node.facts.writes() != Some(false));
        let most = answers.filter_map(|node| Some((node.facts.tries_taken?, node.id))).max();
        if let Some((taken, id)) = most.filter(|_| self.kind == Kind::Write && !may_be_an_echo()) {
            let missing = taken.saturating_sub(tries.len()).min(MOST_UNSEEN);
            tries.splice(0..0, vec![self.unseen(id, self.forest[id].last()); missing]);
        }
    }

    /// A proxy goes on to its next upstream and logs only the tries that fail, so a failed try alone clears no write.
    pub(super) fn add_next_upstream(&self, root: NodeId, tries: &mut Vec<Attempt<'a>>) {
        let tried = &self.forest[root];
        let is_alone =
            self.roots().all(|root| root.level == Level::ProxyTry) && self.action.roots.last() == Some(&root);
        if is_alone && tried.did_not_run() && tried.facts.status.is_none() && tried.facts.writes() == Some(true) {
            tries.push(Attempt { shortfall: Some(Shortfall::CallGoesOn), ..self.unseen(root, tried.last()) });
        }
    }

    /// "Will retry" proves a further attempt.
    pub(super) fn add_announced(&self, tries: &mut Vec<Attempt<'a>>) {
        let announced = self
            .action
            .roots
            .iter()
            .flat_map(|&root| self.forest.tree(root))
            .flat_map(|id| self.forest[id].announcements.iter().map(move |&line| (id, line)));
        let mut last_by_writer: Vec<(NodeId, &TimedEvent<'_>)> = announced.collect();
        let count = last_by_writer.len();
        last_by_writer.sort_by_key(|(_, line)| std::cmp::Reverse(line.order));
        last_by_writer.dedup_by_key(|(_, line)| line.writer);
        for (id, announcement) in last_by_writer {
            let is_after =
                |line: &TimedEvent<'_>| line.follows(announcement) == Some(true) && !line.shares_line(announcement);
            let is_further = |node: &Node<'_>| {
                let is_new = node.id != id && node.start.is_some_and(is_after);
                is_new
                    || node.end.is_some_and(|end| {
                        end.writer == announcement.writer && is_after(end) && !node.cause().is_some_and(Cause::is_vague)
                    })
            };
            // A retry within a call or a request that ends only once: the first try's end is not shown.
            let is_within = self.forest[id].end.is_none_or(is_after);
            let failed_before = self.nodes().any(|node| {
                node.cause().is_some() && !is_after(node.last()) && node.last().follows(announcement).is_some()
            });
            if tries.len() <= count && is_within && !failed_before {
                let key = tries.first().and_then(|one| one.key).filter(|_| self.forest[id].level == Level::Request);
                tries.insert(0, Attempt { key, ..self.unseen(id, announcement) });
            } else if tries.len() <= count && !self.nodes().any(is_further) {
                tries.push(self.unseen(id, announcement));
            }
        }
    }

    /// A try that may be this action's. Its key is known only where ids lead all the way from it to one of the calls.
    pub(super) fn possible(&self, tree: NodeId) -> Attempt<'a> {
        let is_tied =
            |node: &Node<'_>| node.parent.strength() == Some(Strength::Id) || self.action.roots.contains(&node.id);
        let unseen = self.unseen(tree, self.forest[tree].last());
        match self.forest.lineage(tree).all(is_tied) {
            true => Attempt { key: self.key_of(tree), key_sent: self.key_sent(tree), ..unseen },
            false => unseen,
        }
    }

    pub(super) fn unseen(&self, leaf: NodeId, line: &'a TimedEvent<'a>) -> Attempt<'a> {
        let (ending, key_sent) = (Ending::Open(None), &Key::NotShown);
        Attempt {
            ending,
            shortfall: None,
            leaf,
            line,
            began: self.forest.lineage(leaf).find_map(Node::began).or(line.time),
            stage: 0,
            receipt: None,
            key: None,
            key_sent,
            request: None,
            is_unseen: true,
            is_noted: false,
            is_lookup: false,
            is_pending: false,
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::model::codes::Effect;
    use crate::testing::example;

    #[test]
    fn attempt_two_proves_an_attempt_one() {
        let logs = "agent.log
            00:00.0 calling tool create_order attempt=2 call_id=c81f
            00:01.0 tool create_order succeeded order_id=PO-7711 call_id=c81f";
        assert_eq!(example::action(logs, "").effect, Effect::MaybeDuplicated);
        assert_eq!(example::action(&logs.replace("attempt=2", "attempt=1"), "").effect, Effect::Executed);
    }

    #[test]
    fn will_retry_proves_a_further_attempt() {
        let logs = "agent.log
            00:00.0 calling tool create_order call_id=c81f
            00:01.0 tool create_order failed status=429 call_id=c81f";
        let effect = |logs: &str| example::action(logs, "single_request = true").effect;
        assert_eq!(effect(logs), Effect::NotExecuted);
        assert_eq!(effect(&format!("{logs}\n00:01.1 will retry create_order in 2s call_id=c81f")), Effect::Unknown);
    }
}
