//! The tries at one write go in; the fewest and the most effects come out.

use foldhash::{HashMap, HashSet};

use super::attempts::{Attempt, Ending};
use super::key;
use super::view::ActionView;
use crate::base::time::Span;
use crate::correlate::{Level, Node, NodeId, Strength};
use crate::model::codes::Hop;
use crate::model::event::Key;
use crate::model::limits::IN_TRANSIT;

pub fn of(view: &ActionView<'_, '_>, tries: &[&Attempt<'_>]) -> (usize, usize) {
    let successes = Successes::of(view, tries);
    (least(view, tries, &successes), most(view, tries, &successes))
}

/// The tries that succeeded, counted as their receipts and keys tell them apart.
struct Successes<'t, 'a> {
    tries: Vec<&'t Attempt<'a>>,
    /// The effects that stand however the lines are tied together.
    floor: usize,
    distinct: usize,
    /// Those with no receipt, under a key that another has.
    may_repeat: usize,
    has_keys: bool,
    /// The keys that a replay shows the supplier to know again.
    honoured: HashSet<Option<&'t str>>,
}

impl<'t, 'a> Successes<'t, 'a> {
    fn of(view: &ActionView<'_, '_>, all: &[&'t Attempt<'a>]) -> Self {
        let tries: Vec<&Attempt<'_>> = all.iter().copied().filter(|one| one.succeeded()).collect();
        let receipts = tries.iter().filter_map(|one| one.receipt.as_ref()).collect::<HashSet<_>>().len();
        let mut keys: HashSet<&str> =
            all.iter().filter(|one| one.receipt.is_some()).filter_map(|one| one.effective_key()).collect();
        let honoured = honoured_keys(&tries);
        let (mut distinct, mut may_repeat) = (receipts, 0);
        for one in tries.iter().filter(|one| one.receipt.is_none() && one.is_fresh_success() && !view.is_aside(one)) {
            let is_new = one.effective_key().is_none_or(|key| keys.insert(key));
            // A replay with no key returns an earlier success, whose receipt it may be the first to show.
            let is_replayed = is_absorbed(one, &honoured) && distinct > 0;
            distinct += usize::from(is_new && !is_replayed);
            may_repeat += usize::from(!is_new && !is_replayed);
        }
        let floor = receipts.max(usize::from(!tries.is_empty() && !all.iter().any(|one| is_void(one))));
        Self { floor, distinct: distinct.max(floor), may_repeat, has_keys: !keys.is_empty(), honoured, tries }
    }

    fn count(&self, holds: impl Fn(&Attempt<'_>) -> bool) -> usize {
        self.tries.iter().filter(|one| holds(one)).count()
    }
}

/// The distinct successes, less each that may be another's or another view of one.
fn least(view: &ActionView<'_, '_>, tries: &[&Attempt<'_>], successes: &Successes<'_, '_>) -> usize {
    let in_doubt = successes.count(|one| successes.has_keys && hides_its_key(view, one))
        + successes.count(|one| is_loosely_tied(view, one));
    let sure = successes.distinct.saturating_sub(in_doubt);
    if sure <= successes.floor {
        return successes.floor;
    }
    // A success with no receipt may be another log's view of any answer, even of a replay or of a void record.
    let made_nothing = successes.count(|one| one.is_replay()) + tries.iter().filter(|one| is_void(one)).count();
    most_in_one_log(view, tries).saturating_sub(made_nothing).clamp(successes.floor, sure)
}

/// Every success and every open try, less those that a replay or a lookup accounts for.
fn most(view: &ActionView<'_, '_>, tries: &[&Attempt<'_>], successes: &Successes<'_, '_>) -> usize {
    let first_replay = tries.iter().position(|one| one.is_replay() && !one.is_lookup);
    let is_its_original = |at: usize, one: &Attempt<'_>| one.is_unseen && first_replay == Some(at + 1);
    let open = tries.iter().enumerate().filter(|&(at, one)| one.is_open() && !is_its_original(at, one));
    let open = open.filter(|(_, one)| !is_absorbed(one, &successes.honoured)).count();
    let most = successes.distinct + successes.may_repeat + open.saturating_sub(only_looked_up(&successes.tries));
    // Once the key has expired, a replay says nothing of the tries before that.
    let may_have_written = || tries.iter().filter(|one| one.is_open()).count() + fresh_successes(&successes.tries);
    if outlast_the_key(view, tries) { may_have_written().max(most) } else { most }
}

/// Only a line that says so shows that the supplier knows a key again. A tool may return a receipt that it looked up.
fn honoured_keys<'t>(successes: &[&'t Attempt<'_>]) -> HashSet<Option<&'t str>> {
    successes.iter().filter(|one| one.is_replay() && !one.is_lookup).map(|one| one.effective_key()).collect()
}

fn is_absorbed(one: &Attempt<'_>, honoured: &HashSet<Option<&str>>) -> bool {
    !one.is_unseen && honoured.contains(&one.effective_key())
}

/// It made a record that was declined or undone.
fn is_void(one: &Attempt<'_>) -> bool {
    one.receipt.is_some() && !one.succeeded()
}

/// The records that a retry found and no success made. Each is one open try's.
fn only_looked_up(successes: &[&Attempt<'_>]) -> usize {
    let receipts = |is_lookup: bool| -> HashSet<&String> {
        successes.iter().filter(|one| one.is_lookup == is_lookup).filter_map(|one| one.receipt.as_ref()).collect()
    };
    receipts(true).difference(&receipts(false)).count()
}

/// Where the start of its call is lost, a success may have had the key of any other.
fn hides_its_key(view: &ActionView<'_, '_>, one: &Attempt<'_>) -> bool {
    let call = view.forest.lineage(one.leaf).find(|node| node.level == Level::Call);
    *one.key_sent == Key::NotShown && one.effective_key().is_none() && call.is_none_or(|call| call.start.is_none())
}

/// A success that is tied by time alone may be another's: if a clock is off, a start is lost, tries have no sure call,
/// or its call has other lines like it.
fn is_loosely_tied(view: &ActionView<'_, '_>, one: &Attempt<'_>) -> bool {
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

/// A retry may reach the supplier's check of its key as late as its answer came or, with none, `settle` after it left.
pub fn outlast_the_key(view: &ActionView<'_, '_>, tries: &[&Attempt<'_>]) -> bool {
    let starts = || tries.iter().filter(|one| one.refusal().is_none()).filter_map(|one| Some((one.began?.at, one)));
    let Some(first) = starts().map(|(began, _)| began).min() else { return false };
    starts().any(|(began, one)| {
        let delay = match one.ending {
            Ending::Open(_) if began > first => view.settings.settle.unwrap_or(IN_TRANSIT),
            Ending::Succeeded(_) if began > first => {
                view.forest.lineage(one.leaf).find_map(Node::took).unwrap_or_default()
            }
            _ => Span::ZERO,
        };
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
    fn range<const N: usize>(calls: [(&str, &str); N]) -> (usize, usize) {
        range_with(calls, "")
    }

    fn range_with<const N: usize>(calls: [(&str, &str); N], settings: &str) -> (usize, usize) {
        let mut logs = "agent.log\n".to_owned();
        for (minute, (key, ending)) in calls.iter().enumerate() {
            let id = format!("call_id=c81f{minute}");
            logs += &format!("0{minute}:00.0 calling tool create_order our_ref=REQ-881 idempotency_key={key} {id}\n");
            logs += &format!("0{minute}:01.0 tool create_order {ending} {id}\n");
        }
        range_in(&logs, settings)
    }

    fn range_in(logs: &str, settings: &str) -> (usize, usize) {
        let action = example::action(logs, settings);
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

    const REPLAY: (&str, &str) = ("k-5e1c77", "succeeded order_id=PO-7711 replayed=true");

    #[test]
    fn a_replay_accounts_for_the_open_tries_under_its_key_and_no_others() {
        let (own, other) = (("k-5e1c77", "timed out"), ("k-90ab12", "timed out"));
        assert_eq!(range([own, own, REPLAY]), (1, 1));
        assert_eq!(range([other, own, REPLAY]), (1, 2));
        assert_eq!(range([("k-5e1c77", "succeeded"), REPLAY]), (1, 1));
    }

    #[test]
    fn a_replay_says_nothing_of_tries_from_before_its_key_expired() {
        let open = ("k-5e1c77", "timed out");
        assert_eq!(range_with([open, open, REPLAY], "key_retention = '1h'"), (1, 1));
        assert_eq!(range_with([open, open, REPLAY], "key_retention = '30s'"), (1, 2));
        let made = ("k-5e1c77", "succeeded order_id=PO-7711");
        assert_eq!(range_with([open, made, REPLAY], "key_retention = '30s'"), (1, 2));
    }

    #[test]
    fn a_slow_retry_may_have_met_an_expired_key() {
        let logs = "server.log
            00:00.0 calling tool create_order idempotency_key=k-5e1c77 call_id=c81f
            00:24.0 tool create_order timed out call_id=c81f
            00:25.0 calling tool create_order idempotency_key=k-5e1c77 call_id=d92a
            00:END.0 tool create_order succeeded order_id=PO-7711 call_id=d92a";
        let settings = "dedupes = true\nforwards_key = true\nkey_retention = '30s'";
        assert_eq!(["26", "37"].map(|end| range_in(&logs.replace("END", end), settings)), [(1, 1), (1, 2)]);
    }

    #[test]
    fn a_declined_record_is_no_effect() {
        let declined = ("k-5e1c77", "succeeded order_id=PO-7710 status=declined");
        assert_eq!(range([declined]).0, 0);
        assert_eq!(range([declined, ("k-90ab12", "succeeded order_id=PO-7711")]), (1, 1));
    }

    #[test]
    fn a_retry_that_only_looks_up_finds_the_open_trys_record() {
        let logs = "server.log
            00:00.0 calling tool create_order our_ref=REQ-881 call_id=c81f
            00:00.1 sending POST https://shop.example/v1/orders call_id=c81f
            00:30.0 tool create_order timed out call_id=c81f
            01:00.0 calling tool create_order our_ref=REQ-881 call_id=d92a
            01:00.2 GET https://shop.example/v1/orders?our_ref=REQ-881 status=200 call_id=d92a
            01:00.3 tool create_order succeeded order_id=PO-7711 call_id=d92a";
        assert_eq!(range_in(logs, ""), (1, 1));
    }

    #[test]
    fn a_success_whose_start_is_lost_may_have_had_the_others_key() {
        let logs = "agent.log
            00:01.0 tool create_order succeeded our_ref=REQ-881 call_id=c81f
            01:00.0 calling tool create_order our_ref=REQ-881 idempotency_key=k-5e1c77 call_id=d92a
            01:01.0 tool create_order succeeded our_ref=REQ-881 call_id=d92a";
        assert_eq!(range_in(logs, ""), (1, 2));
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
