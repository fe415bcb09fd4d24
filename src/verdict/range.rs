//! The tries at one write go in; the fewest and the most effects come out.

use foldhash::{HashMap, HashSet};

use super::attempts::Attempt;
use super::key;
use super::view::ActionView;
use crate::base::time::Span;
use crate::correlate::{Level, Node, NodeId, Strength};
use crate::model::codes::Hop;
use crate::model::event::Key;
use crate::model::limits::IN_TRANSIT;

pub fn of(view: &ActionView<'_, '_>, tries: &[&Attempt<'_>]) -> (usize, usize) {
    let successes: Vec<&Attempt<'_>> = tries.iter().copied().filter(|one| one.succeeded()).collect();
    // Only a line that says so shows that the supplier knows a key again. A tool may return a receipt that it looked up.
    let replays = || successes.iter().filter(|one| one.is_replay());
    let honoured: HashSet<Option<&str>> =
        replays().filter(|one| !one.is_lookup).map(|one| one.effective_key()).collect();
    let is_absorbed = |one: &Attempt<'_>| !one.is_unseen && honoured.contains(&one.effective_key());

    let named = || successes.iter().filter(|one| one.receipt.is_some());
    let receipts = named().map(|one| &one.receipt).collect::<HashSet<_>>().len();
    let void = || tries.iter().filter(|one| one.receipt.is_some() && !one.succeeded());
    let mut keys: HashSet<&str> = named().chain(void()).filter_map(|one| one.effective_key()).collect();
    let (mut least, mut possible) = (receipts, 0);
    for one in successes.iter().filter(|one| one.receipt.is_none() && one.is_fresh_success() && !view.is_aside(one)) {
        let is_new = one.effective_key().is_none_or(|key| keys.insert(key));
        // A replay with no key returns an earlier success, whose receipt it may be the first to show.
        let is_replayed = is_absorbed(one) && least > 0;
        least += usize::from(is_new && !is_replayed);
        possible += usize::from(!is_new && !is_replayed);
    }
    let floor = receipts.max(usize::from(!successes.is_empty() && void().next().is_none()));
    least = least.max(floor);

    let first_replay = tries.iter().position(|one| one.is_replay() && !one.is_lookup);
    let is_its_original = |at: usize, one: &Attempt<'_>| one.is_unseen && first_replay == Some(at + 1);
    let open = tries.iter().enumerate().filter(|&(at, one)| one.is_open() && !is_its_original(at, one));
    let open = open.filter(|(_, one)| !is_absorbed(one)).count();
    // A record that a retry only looked up, and that no success accounts for, is one open try's.
    let is_found = |one: &&&Attempt<'_>| one.is_lookup && !named().any(|it| !it.is_lookup && it.receipt == one.receipt);
    possible += open.saturating_sub(named().filter(is_found).map(|one| &one.receipt).collect::<HashSet<_>>().len());
    // Once the key has expired, a replay says nothing of the tries before that.
    let may_have_written = || tries.iter().filter(|one| one.is_open()).count() + fresh_successes(&successes);
    let most = if outlast_the_key(view, tries) { may_have_written().max(least + possible) } else { least + possible };
    // Where the start of its call is lost, a success may have had the key of any other.
    let hides_its_key = |one: &&&Attempt<'_>| {
        let call = view.forest.lineage(one.leaf).find(|node| node.level == Level::Call);
        one.effective_key().is_none() && call.is_none_or(|call| call.start.is_none())
    };
    if !keys.is_empty() {
        least = least
            .saturating_sub(successes.iter().filter(hides_its_key).filter(|one| *one.key_sent == Key::NotShown).count())
            .max(floor);
    }
    // A success that is tied by time alone may be another's: if a clock is off, a start is lost, tries have no sure
    // call, or its call has other lines like it.
    let is_loosely_tied = |one: &&&Attempt<'_>| {
        let root = &view.forest[view.forest.root(one.leaf)];
        let is_unsure = !view.action.ambiguous.is_empty() || (root.start.is_none() && !root.facts.states_intent());
        let is_one_of_several = |node: &Node<'_>| {
            node.writer.hop == Hop::Supplier && node.parent.node().is_some_and(|it| view.forest[it].children.len() > 1)
        };
        let is_loose = |node: &Node<'_>| {
            node.parent.strength() == Some(Strength::Time)
                && (node.writer.is_skewed || is_unsure || is_one_of_several(node))
        };
        one.receipt.is_none() && view.forest.lineage(one.leaf).any(is_loose) && !is_vouched_for(view, one)
    };
    least = least.saturating_sub(successes.iter().filter(is_loosely_tied).count()).max(floor);
    // A success with no receipt may be another log's view of any answer, even of a replay or of a void record.
    let proven = || most_in_one_log(view, tries).saturating_sub(replays().count() + void().count());
    (if least > floor { least.min(proven()).max(floor) } else { least }, most)
}

/// A line of the caller's or the server's own shows the success too.
fn is_vouched_for(view: &ActionView<'_, '_>, one: &Attempt<'_>) -> bool {
    let mut only_tries = view.forest.lineage(one.leaf).take_while(|node| node.children.len() < 2);
    only_tries.any(|node| node.writer.hop != Hop::Supplier && node.succeeded())
}

/// The successes that are no replay, each receipt counted once.
fn fresh_successes(successes: &[&Attempt<'_>]) -> usize {
    let fresh = successes.iter().filter(|one| one.is_fresh_success());
    fresh.map(|one| one.receipt.as_deref().ok_or(one.leaf)).collect::<HashSet<_>>().len()
}

/// A retry that is open may reach the supplier's check of its key as late as `settle` after it left.
pub fn outlast_the_key(view: &ActionView<'_, '_>, tries: &[&Attempt<'_>]) -> bool {
    let starts = || tries.iter().filter(|one| one.refusal().is_none()).filter_map(|one| Some((one.began?.at, one)));
    let Some(first) = starts().map(|(began, _)| began).min() else { return false };
    starts().any(|(began, one)| {
        let delay =
            if one.is_open() && began > first { view.settings.settle.unwrap_or(IN_TRANSIT) } else { Span::ZERO };
        // A record that no id ties to its call may come from a later one, which no line shows.
        let record = Some(&view.forest[one.leaf]).filter(|it| it.level == Level::Record && !it.facts.exported);
        let made = record.filter(|it| it.parent.strength() < Some(Strength::Id)).and_then(Node::moment);
        made.unwrap_or(began).max(began + delay) - first > key::retention(view)
    })
}

/// Two logs may each show the same success, placed under different tries, so only as many are certain as one log shows.
fn most_in_one_log(view: &ActionView<'_, '_>, tries: &[&Attempt<'_>]) -> usize {
    let mut shown: HashMap<_, HashSet<Result<&str, NodeId>>> = HashMap::default();
    for one in tries.iter().filter(|one| one.succeeded() || one.receipt.is_some()) {
        let mut logs = HashSet::default();
        // The answer to a mail shows no write, though its call's receipt does.
        let shows_it = |node: &&Node<'_>| {
            node.succeeded() && !node.is_implied && (node.level != Level::Answer || !view.is_aside(one))
        };
        for node in view.forest.lineage(one.leaf).filter(shows_it) {
            let log = (node.writer.hop, node.level, node.writer.is_proxy, node.facts.exported);
            shown.entry(log).or_default().extend(logs.insert(log).then_some(node.facts.receipt().ok_or(node.id)));
        }
    }
    shown.values().map(HashSet::len).max().unwrap_or(0)
}

/// Whether the calls that may have run differ in their arguments.
pub fn calls_differ(view: &ActionView<'_, '_>, tries: &[&Attempt<'_>]) -> bool {
    let ran = tries.iter().filter(|one| one.refusal().is_none() && !one.is_unseen);
    let mut calls = ran.map(|one| &view.forest[view.forest.root(one.leaf)].facts);
    calls.next().is_some_and(|first| calls.any(|other| other.arguments_differ(first)))
}

#[cfg(test)]
mod tests {
    use crate::testing::example;

    /// The fewest and the most effects of calls under one reference, each with its key and its ending.
    fn range(calls: [(&str, &str); 2]) -> (usize, usize) {
        let mut logs = "agent.log\n".to_owned();
        for (minute, (key, ending)) in calls.iter().enumerate() {
            let id = format!("call_id=c81f{minute}");
            logs += &format!("0{minute}:00.0 calling tool create_order our_ref=REQ-881 idempotency_key={key} {id}\n");
            logs += &format!("0{minute}:01.0 tool create_order {ending} {id}\n");
        }
        let action = example::action(&logs, "");
        (action.effects_at_least, action.effects_at_most)
    }

    #[test]
    fn an_open_try_adds_to_the_most_and_a_success_to_both() {
        let (open, made) = (("k-5e1c77", "timed out"), ("k-5e1c77", "succeeded order_id=PO-7711"));
        assert_eq!(range([open, open]), (0, 2));
        assert_eq!(range([open, made]), (1, 2));
        assert_eq!(range([("k-5e1c77", "succeeded order_id=PO-7710"), made]), (2, 2));
    }

    #[test]
    fn the_same_receipt_twice_is_one_effect() {
        assert_eq!(range([("k-5e1c77", "succeeded order_id=PO-7711"); 2]), (1, 1));
    }

    #[test]
    fn successes_with_no_receipt_are_surely_two_only_under_two_keys() {
        assert_eq!(range([("k-5e1c77", "succeeded"); 2]), (1, 2));
        assert_eq!(range([("k-5e1c77", "succeeded"), ("k-90ab12", "succeeded")]), (2, 2));
    }

    #[test]
    fn successes_that_only_a_wrong_clock_ties_to_a_call_are_not_surely_two() {
        let logs = "agent.log
            01:00.0 calling tool create_order our_ref=REQ-881 call_id=c81f
            01:30.0 tool create_order timed out call_id=c81f
            02:00.0 calling tool find_orders our_ref=REQ-881 call_id=d92a
            02:00.2 tool find_orders succeeded call_id=d92a
            supplier.log
            00:45.0 POST /v1/orders status=201
            00:46.0 POST /v1/orders status=201
            01:40.1 GET /v1/orders?our_ref=REQ-881 status=200 call_id=d92a";
        let action = example::actions(logs, "").remove(0);
        assert_eq!((action.effects_at_least, action.effects_at_most), (1, 2));
    }
}
