//! The fewest and the most effects of the tries at one write.

use foldhash::{HashMap, HashSet};

use super::{ActionView, Attempt, key};
use crate::base::time::Span;
use crate::correlate::Level;

/// How long a request may be on its way, unless `settle` says.
const IN_TRANSIT: Span = Span::minutes(2);

pub fn of(view: &ActionView<'_, '_>, tries: &[&Attempt<'_>]) -> (usize, usize) {
    let successes: Vec<&Attempt<'_>> = tries.iter().copied().filter(|one| one.succeeded()).collect();
    let honoured = honoured_keys(&successes);
    let is_absorbed = |one: &Attempt<'_>| !one.is_unseen && honoured.contains(&one.effective_key());

    let named = || successes.iter().filter(|one| one.receipt.is_some());
    let receipts = named().map(|one| &one.receipt).collect::<HashSet<_>>().len();
    let mut keys: HashSet<&str> = named().filter_map(|one| one.effective_key()).collect();
    let (mut least, mut possible) = (receipts, 0);
    for one in successes.iter().filter(|one| one.receipt.is_none() && one.is_fresh_success()) {
        let is_new = one.effective_key().is_none_or(|key| keys.insert(key));
        // A replay with no key returns an earlier success, whose receipt it may be the first to show.
        let is_replayed = is_absorbed(one) && least > 0;
        least += usize::from(is_new && !is_replayed);
        possible += usize::from(!is_new && !is_replayed);
    }
    least = least.max(usize::from(!successes.is_empty()));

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
    (if least > receipts.max(1) { least.min(most_proven(view)).max(receipts).max(1) } else { least }, most)
}

/// A replay, or a receipt given twice, shows that the supplier knows this key again.
fn honoured_keys<'t>(successes: &[&'t Attempt<'_>]) -> HashSet<Option<&'t str>> {
    let mut receipts = HashSet::default();
    let shows_it = |one: &&&Attempt<'_>| {
        let is_given_again = one.receipt.as_ref().is_some_and(|receipt| !receipts.insert(receipt.clone()));
        !one.is_lookup && (one.is_replay() || (is_given_again && one.effective_key().is_some()))
    };
    successes.iter().filter(shows_it).map(|one| one.effective_key()).collect()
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
        began + delay - first > key::retention(view)
    })
}

/// Two logs may each show the same success, placed under different tries. So of calls that ran side by side, only as
/// many successes are certain as one log shows.
fn most_proven(view: &ActionView<'_, '_>) -> usize {
    let (mut proven, mut shown, mut busy_until) = (0, HashMap::<_, usize>::default(), None);
    // A record that found no try is one of the successes, or else counts by its receipt.
    for &root in view.action.roots.iter().filter(|&&root| view.forest[root].level != Level::Record) {
        let moments = || view.forest.nodes(root).flat_map(|node| &node.lines).filter_map(|line| line.moment());
        if moments().min() >= busy_until {
            proven += shown.drain().map(|(_, count)| count).max().unwrap_or(0);
        }
        busy_until = busy_until.max(moments().max());
        for node in view.forest.nodes(root).filter(|node| node.succeeded() && !node.is_implied) {
            *shown.entry((node.writer.hop, node.level, node.writer.is_proxy, node.facts.exported)).or_default() += 1;
        }
    }
    proven + shown.into_values().max().unwrap_or(0)
}

/// Whether the calls that may have run differ in their arguments.
pub fn calls_differ(view: &ActionView<'_, '_>, tries: &[&Attempt<'_>]) -> bool {
    let ran = tries.iter().filter(|one| one.refusal().is_none() && !one.is_unseen);
    let mut calls = ran.map(|one| &view.forest[view.forest.root(one.leaf)].facts);
    calls.next().is_some_and(|first| calls.any(|other| other.arguments_differ(first)))
}
