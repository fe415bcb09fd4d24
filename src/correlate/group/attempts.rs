//! Calls go in, in the order of their starts. Each joins the action that it is an attempt of, or begins one.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use super::action::{Action, ActionId};
use super::trees::Trees;
use crate::correlate::choose::keep_preferred;
use crate::correlate::tree::{Level, Node, NodeId};
use crate::model::event::{Cause, Facts, Outcome};
use crate::model::limits::{INDEXED_ARGUMENTS, NEIGHBOURS, NEXT_STEP, RETRY_WINDOW};

pub struct Grouping<'t, 'a> {
    trees: Trees<'t, 'a>,
    pub actions: Vec<Action>,
    /// By a hash of a tool and one of its calls' values, or of the tool alone.
    by_key: HashMap<u64, Holders>,
}

/// Failures are listed apart too, so that no number of healthy calls crowds out a retry's first attempt.
#[derive(Default)]
struct Holders {
    all: Vec<ActionId>,
    failed: Vec<ActionId>,
}

impl<'t, 'a> Grouping<'t, 'a> {
    pub fn new(trees: Trees<'t, 'a>) -> Self {
        Self { trees, actions: vec![], by_key: HashMap::default() }
    }

    pub fn add(&mut self, mut call: Action) {
        let (facts, actions) = (&call.facts, &self.actions);
        let values = facts.labels().chain(facts.arguments.iter().take(INDEXED_ARGUMENTS).map(|field| &*field.value));
        let key = |value: Option<&str>| FixedState::default().hash_one((&facts.tool, value));
        let keys: Vec<u64> = values.map(Some).chain([None]).map(key).collect();
        let has_failed = self.trees.failed(call.roots[0]);
        let known = keys.iter().filter_map(|key| self.by_key.get(key)).flat_map(|it| [&it.all, &it.failed]);
        let mut earlier: Vec<ActionId> =
            known.flat_map(|actions| actions.iter().rev().take(NEIGHBOURS)).copied().collect();
        earlier.sort_unstable();
        earlier.dedup();
        earlier.retain(|&at| self.is_same_work(&actions[at].facts, facts) || self.is_next_step(&actions[at], &call));
        let mut labelled: Vec<ActionId> =
            earlier.iter().copied().filter(|&at| self.has_its_label(&actions[at], &call)).collect();
        keep_preferred(&mut labelled, |&at| !actions[at].facts.arguments_differ(facts));
        earlier.retain(|&at| self.is_next_write(&actions[at], &call) || self.is_repeat(&actions[at], &call));
        keep_preferred(&mut earlier, |&at| actions[at].facts.arguments_match(facts));
        let fits_all = |at: ActionId| earlier.iter().all(|&other| actions[other].facts.fits_intent(&actions[at].facts));
        let (trees, root) = (self.trees, call.roots[0]);
        let landed_and_failed = trees.landed_and_failed(root);
        let is_unexplained = |at: ActionId| {
            self.has_unexplained_effect(&call, &actions[at]) || self.has_unexplained_effect(&actions[at], &call)
        };
        let joined = labelled.last().or(earlier.last().filter(|&&at| fits_all(at) && !is_unexplained(at))).copied();
        match joined {
            Some(at) => self.actions[at].absorb(&call),
            None => {
                earlier.iter().for_each(|&at| self.actions[at].add_possible(call.roots[0]));
                // If it failed and landed, it is no more settled than the actions whose retry it may be.
                if landed_and_failed {
                    let roots = earlier.iter().flat_map(|&at| self.actions[at].roots.iter().rev().take(NEIGHBOURS));
                    roots
                        .filter(|&&other| trees.tries_that_may_have_run(other) > 0)
                        .take(1)
                        .for_each(|&other| call.add_possible(other));
                }
                self.actions.push(call);
            }
        }
        let at = joined.unwrap_or(ActionId(self.actions.len() - 1));
        for key in keys {
            let holders = self.by_key.entry(key).or_default();
            holders.all.push(at);
            holders.failed.extend(has_failed.then_some(at));
        }
    }

    /// Its effect would count as the other's, though no line says what it was for.
    fn has_unexplained_effect(&self, action: &Action, other: &Action) -> bool {
        let last = action.last_root();
        other.facts.states_intent()
            && self.trees.landed_and_failed(last)
            && !self.asked(action, &self.trees.forest[last]).states_intent()
    }

    fn is_same_work(&self, one: &Facts, other: &Facts) -> bool {
        let requests_agree = || !one.requests_differ(other) && self.trees.reads(one) == self.trees.reads(other);
        one.tool == other.tool
            && !one.references_differ(other)
            && !one.parties_differ(other)
            && (one.tool.is_some() || requests_agree())
    }

    /// Whether a shared reference or key makes the call an attempt of the action.
    fn has_its_label(&self, action: &Action, call: &Action) -> bool {
        let (trees, last) = (self.trees, action.last_root());
        let recent = || action.roots.iter().rev().take(NEIGHBOURS).map(|&root| &trees.forest[root].facts);
        if ![&action.facts].into_iter().chain(recent()).any(|facts| facts.shares_reference_or_key(&call.facts)) {
            return false;
        }
        let is_its_twin = |root: &Facts| root.shares_reference_or_key(&call.facts) && root.arguments_match(&call.facts);
        let is_another_part = action.facts.arguments_differ(&call.facts) && !recent().any(is_its_twin);
        if trees.reads(&call.facts) {
            return trees.failed(last) && !is_another_part;
        }
        // The action's key may have come from a line that showed no arguments, and was put there by time alone.
        let is_not_its_source = |root: &Facts| !root.states_intent() || root.keys_differ(&call.facts);
        let has_own_key = call.facts.our_ref.is_none()
            && recent().all(is_not_its_source)
            && recent().any(|root| root.keys_differ(&call.facts));
        let may_have_run = !trees.ending(call.roots[0]).and_then(Outcome::cause).is_some_and(Cause::did_not_run);
        let fails_under_its_key = trees.failed(call.roots[0])
            && may_have_run
            && call.facts.key.value().is_some()
            && !action.facts.keys_differ(&call.facts);
        !is_another_part || (!has_own_key && (trees.failed(last) || fails_under_its_key))
    }

    /// Where no line names the tool, a write that follows a success under its reference or id is the same call's.
    fn is_next_step(&self, action: &Action, call: &Action) -> bool {
        let (previous, next) = (&self.trees.forest[action.last_root()], &self.trees.forest[call.roots[0]]);
        let (mine, theirs) = (&action.facts, &call.facts);
        let are_writes = [mine, theirs].iter().all(|facts| facts.tool.is_none() && facts.writes() == Some(true));
        are_writes
            && mine.shares_reference_or_key(theirs)
            && !self.trees.failed(previous.id)
            && next.first().since(previous.last()).is_some_and(|gap| gap <= NEXT_STEP)
    }

    /// Where no line shows the call, two of its requests in quick succession are still one call's.
    fn is_next_write(&self, action: &Action, call: &Action) -> bool {
        let (previous, next) = (&self.trees.forest[action.last_root()], &self.trees.forest[call.roots[0]]);
        let is_tied = previous.facts.shares_id(&next.facts)
            || next.first().since(previous.last()).is_none_or(|gap| gap <= NEXT_STEP);
        previous.level != Level::Call
            && next.level != Level::Call
            && call.facts.tool.is_some()
            && previous.facts.requests_differ(&next.facts)
            && is_tied
            && !previous.facts.ids_differ(&next.facts)
    }

    /// What a call was for. Where its start is lost, the record in its answer or under it tells.
    fn asked<'f>(&'f self, action: &'f Action, call: &'f Node<'_>) -> &'f Facts {
        let is_its_record = |node: &&Node<'_>| node.level == Level::Record;
        let record = || self.trees.forest.nodes(call.id).find(is_its_record).map(|node| &node.facts);
        let made = || record().filter(|record| !record.arguments.is_empty()).or(call.facts.echo());
        // With no start at any hop, what passes for its arguments are the stray fields of its end line.
        let has_start =
            || action.nodes(self.trees.forest).any(|node| node.level == Level::Call && node.start.is_some());
        let is_lost = call.level == Level::Call
            && call.start.is_none()
            && (action.facts.arguments.is_empty() || (action.roots.len() == 1 && !has_start()));
        is_lost.then(made).flatten().unwrap_or(&action.facts)
    }

    /// Whether its time, its arguments or its number make the call an attempt of the action.
    fn is_repeat(&self, action: &Action, call: &Action) -> bool {
        let (trees, last) = (self.trees, action.last_root());
        let (previous, next) = (&trees.forest[last], &trees.forest[call.roots[0]]);
        // A try that shows no arguments must not join two that show different ones.
        let recent = action.roots.iter().rev().take(NEIGHBOURS);
        let mut asked = recent.map(|&root| self.asked(action, &trees.forest[root]));
        if asked.any(|asked| asked.arguments_differ(self.asked(call, next))) {
            return false;
        }
        let is_equal = action.facts.arguments_match(&call.facts);
        let is_write = !trees.reads(&call.facts);
        let is_soon_after = |root: NodeId| {
            let gap = next.earliest().zip(trees.forest[root].last().time);
            gap.is_none_or(|(next, failed)| next.at - failed.at <= RETRY_WINDOW)
        };
        let is_numbered = next.facts.attempt.is_some_and(|number| number > previous.facts.attempt.unwrap_or(1));
        // Where the client's log has lost one of them, the server's may show both.
        let is_one_client = |root: NodeId| {
            trees.forest.nodes(root).any(|one| {
                let is_alongside = |other: &Node<'_>| {
                    (one.level, one.writer.id, &one.facts.connection)
                        == (other.level, other.writer.id, &other.facts.connection)
                };
                (one.id == root && trees.forest.nodes(next.id).any(is_alongside)) || is_alongside(next)
            })
        };
        let restarts_count = next.facts.attempt == Some(1)
            && previous.facts.attempt.is_some()
            && !is_equal
            && !previous.facts.shares_id(&next.facts);
        let is_answered_later = || {
            let is_later = |node: &Node<'_>| node.was_answered() && node.last().follows(next.first()) == Some(true);
            previous.level == Level::Call && previous.end.is_none() && trees.forest.nodes(last).any(is_later)
        };
        // Two hops' views of one call stay apart where a clock is off, and nothing shows by how much.
        let is_its_view = previous.writer.hop != next.writer.hop
            && call.facts.tool.is_some()
            && previous.facts.shares_id(&next.facts);
        if is_its_view && is_write {
            true
        } else if previous.overlaps(next) || (!trees.failed(last) && is_answered_later()) {
            // A refusal whose start is lost may be of the same write, and adds no effect to one that is open.
            let is_refusal_without_start =
                previous.start.is_none() && previous.did_not_run() && !action.facts.states_intent();
            is_numbered
                || (is_equal && is_write && (previous.end.is_none() || trees.failed(last) || is_one_client(last)))
                || (is_refusal_without_start && next.outcome.is_none())
        } else if trees.failed(last) {
            is_numbered || (is_soon_after(last) && !restarts_count)
        } else if trees.is_unconfirmed(last) {
            is_numbered || (is_write && is_soon_after(last) && trees.failed(next.id) && call.facts.tool.is_some())
        } else {
            let mut recent = action.roots.iter().rev().take(NEIGHBOURS);
            let was_unanswered = |root: NodeId| trees.forest[root].overlaps(next) && is_one_client(root);
            let has_a_reason = recent.any(|&root| (trees.failed(root) && is_soon_after(root)) || was_unanswered(root));
            is_write && is_equal && (has_a_reason || is_numbered)
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::correlate::examples::actions;

    #[test]
    fn a_write_that_stops_after_its_own_read_is_unanswered_and_the_next_is_its_retry() {
        let logs = "server.log
            00:00.0 handling tool call tool=create_order sku=A-1 request_id=c81f
            00:00.1 GET https://shop.example/account status=200 request_id=c81f
            00:02.0 handling tool call tool=create_order sku=A-1 request_id=d92a
            00:02.1 POST https://shop.example/orders status=429 request_id=d92a
            00:02.2 tool create_order failed status=429 request_id=d92a";
        assert_eq!(actions(logs), ["create_order unknown 2"]);
    }

    /// A call that ends as given, and then one that succeeds.
    fn two_calls(first: &str, end: &str, minute: u8, second: &str) -> Vec<String> {
        actions(&format!(
            "agent.log
            00:00.0 calling tool book_van call_id=c81f {first}
            00:02.0 tool book_van {end} call_id=c81f
            {minute:02}:10.0 calling tool book_van call_id=d92a {second}
            {minute:02}:11.0 tool book_van succeeded call_id=d92a booking_id=BK-7711"
        ))
    }

    const ONE_ACTION: [&str; 1] = ["book_van maybe_duplicated 2 BK-7711"];
    const TWO_ACTIONS: [&str; 2] = ["book_van executed 1 BK-7711", "book_van unknown 1"];

    #[test]
    fn a_like_call_within_ten_minutes_of_a_failure_is_its_retry() {
        assert_eq!(two_calls("day=4", "timed out", 9, "day=4"), ONE_ACTION);
        assert_eq!(two_calls("day=4", "timed out", 11, "day=4"), TWO_ACTIONS);
        assert_eq!(two_calls("day=4", "timed out", 9, "day=5"), TWO_ACTIONS);
    }

    #[test]
    fn healthy_calls_in_between_do_not_hide_a_failure_from_its_retry() {
        let call = |second: usize, arguments: &str, end: &str| {
            let id = format!("call_id=c81f{second}");
            format!(
                "00:{second:02}.0 calling tool book_van {arguments} {id}\n00:{second:02}.5 tool book_van {end} {id}\n"
            )
        };
        let booked = |second: usize, arguments: String| {
            call(second, &arguments, &format!("succeeded booking_id=BK-77{second:02}"))
        };
        let others: String = (1..50).map(|second| booked(second, format!("day=4 van=V{second}"))).collect();
        let (failure, retry) = (call(0, "day=4 van=V0", "timed out"), booked(50, "day=4".to_owned()));
        let found = actions(&format!("agent.log\n{failure}{others}{retry}"));
        assert!(found.contains(&"book_van maybe_duplicated 2 BK-7750".to_owned()), "{found:?}");
    }

    #[test]
    fn a_reference_joins_calls_however_late_and_another_splits_them() {
        assert_eq!(two_calls("day=4 our_ref=V-204", "timed out", 50, "day=4 our_ref=V-204"), ONE_ACTION);
        assert_eq!(two_calls("day=4 our_ref=V-204", "timed out", 0, "day=4 our_ref=V-205"), TWO_ACTIONS);
    }

    #[test]
    fn a_changed_key_does_not_split_an_action() {
        let [first, second] = ["day=4 idempotency_key=k-5e1c77", "day=4 idempotency_key=k-90ab12"];
        assert_eq!(two_calls(first, "timed out", 0, second), ONE_ACTION);
    }

    #[test]
    fn another_party_splits_an_action_even_by_the_case_of_a_letter() {
        assert_eq!(two_calls("day=4 user_id=u_aB1", "timed out", 0, "day=4 user_id=u_aB1"), ONE_ACTION);
        assert_eq!(two_calls("day=4 user_id=u_aB1", "timed out", 0, "day=4 user_id=u_Ab1"), TWO_ACTIONS);
    }

    #[test]
    fn two_like_successes_are_two_orders_unless_a_reference_joins_them() {
        let done = "succeeded booking_id=BK-7710";
        assert_eq!(
            two_calls("day=4", done, 0, "day=4"),
            ["book_van executed 1 BK-7710", "book_van executed 1 BK-7711"]
        );
        assert_eq!(two_calls("our_ref=V-204", done, 0, "our_ref=V-204"), ["book_van duplicated 2 BK-7710 BK-7711"]);
    }

    #[test]
    fn a_like_call_after_a_declined_record_is_its_retry() {
        let declined = r#"returned result={"booking_id":"BK-7710","status":"declined"}"#;
        assert_eq!(two_calls("day=4", declined, 0, "day=4"), ["book_van executed 2 BK-7710 BK-7711"]);
    }

    #[test]
    fn a_numbered_attempt_joins_the_one_before_it() {
        let logs = "server.log
            00:00.0 tools/call book_van forwarded POST /bookings
            00:30.0 tools/call book_van attempt 2 forwarded
            00:33.0 supplier responded 201 Created booking_id=BK-7710
            00:36.0 supplier responded 201 Created booking_id=BK-7711";
        assert_eq!(actions(logs), ["book_van duplicated 2 BK-7710 BK-7711"]);
    }

    #[test]
    fn the_servers_start_says_what_a_call_was_for_when_the_clients_is_lost() {
        let logs = "agent.log
            00:00.2 tool book_van timed out grund=abgebrochen call_id=c81f
            00:01.0 calling tool book_van day=9 call_id=d92a
            00:01.5 tool book_van succeeded booking_id=BK-7710 call_id=d92a
            server.log
            00:00.1 handling tool call tool=book_van day=4 call_id=c81f";
        assert_eq!(actions(logs), ["book_van executed 1 BK-7710", "book_van unknown 1"]);
    }

    #[test]
    fn a_call_whose_start_is_lost_does_not_lend_its_record_to_a_call_for_something_else() {
        let logs = "agent.log
            00:01.0 tool create_booking timed out duration_ms=1000
            00:05.0 calling tool create_booking day=4
            00:35.0 tool create_booking timed out
            supplier.log
            00:00.2 booking created booking_id=BK-7710 day=9";
        assert!(actions(logs).contains(&"create_booking unknown 2".to_owned()), "{:?}", actions(logs));
    }
}
