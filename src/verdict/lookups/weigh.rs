//! Decides whether what a lookup did not find counts, and rules out the attempts that then left nothing.

use foldhash::HashSet;

use super::lookup::Lookup;
use super::write;
use crate::base::time::Span;
use crate::correlate::{Node, Time};
use crate::model::event::Facts;
use crate::verdict::attempts::{Attempt, Ending};
use crate::verdict::view::ActionView;

/// `most_found` is the number of records in the fullest of the action's lookups.
pub fn weigh<'a>(view: &ActionView<'_, 'a>, lookup: &mut Lookup<'a>, attempts: &mut [Attempt<'a>], most_found: usize) {
    // One that came before every attempt is weighed against the first, and is too early for it.
    let before = attempts.iter().take_while(|one| precedes(view, one, lookup)).count();
    lookup.is_current = before == attempts.len();
    let count = before.max(1).min(attempts.len());
    let covered = &mut attempts[..count];
    let last_seen = covered.iter().filter(|one| one.refusal().is_none() || lookup.is_current);
    let waits: Option<Vec<Span>> = last_seen.map(|one| lookup.began?.at_least_since(view.last_seen(one)?)).collect();
    lookup.is_untimed = waits.is_none();
    let has_waited =
        |least: Span| before > 0 && waits.as_ref().is_some_and(|all| all.iter().all(|&wait| wait >= least));

    let known: Vec<&Attempt<'_>> = covered.iter().filter(|one| one.stage == 0 && one.is_fresh_success()).collect();
    let is_shown = |one: &&Attempt<'_>| {
        let may_be_it = |item: &Facts| match &one.receipt {
            Some(receipt) => item.receipts.is_empty() || item.receipts.iter().any(|field| field.value == *receipt),
            None => true,
        };
        lookup.items.iter().any(may_be_it)
    };
    let faults = [
        (write::is_change(view), "the write changes a record, so no search for one shows whether it ran"),
        (
            lookup.items.is_empty() && covered.iter().any(|one| one.is_pending && one.is_open()),
            "an accepted write may finish at any time",
        ),
        (
            !known.iter().all(is_shown) || (lookup.is_current && lookup.items.len() < most_found),
            "it lacks a record that is known to exist",
        ),
        (
            covered.iter().any(|one| one.is_open() && lacks_the_reference(view, one)),
            "an attempt does not show the reference, so its record may have another",
        ),
    ];
    let fault = faults.into_iter().find_map(|(applies, fault)| applies.then(|| fault.to_owned()));
    lookup.fault = lookup.fault.take().or(fault);
    lookup.is_conclusive = lookup.fault.is_none() && has_waited(view.settings.settle());
    lookup.is_only_early =
        lookup.fault.is_none() && !lookup.is_conclusive && lookup.is_current && has_waited(Span::ZERO);
    if lookup.is_conclusive {
        let named: HashSet<_> = known.iter().map(|one| one.receipt.as_deref().ok_or(one.leaf)).collect();
        let unexplained = lookup.items.len().saturating_sub(named.len());
        let open = covered.iter_mut().filter(|one| one.is_open() && one.stage == 0 && !one.is_pending);
        open.skip(unexplained).for_each(|one| one.ending = Ending::RuledOut);
    }
}

/// No line of its call gives a reference, though the same log gives one at the start of another of the action's calls.
fn lacks_the_reference(view: &ActionView<'_, '_>, one: &Attempt<'_>) -> bool {
    let call = &view.forest[view.forest.root(one.leaf)];
    let shows_it = |other: &Node<'_>| {
        other.writer.id == call.writer.id && other.start.is_some_and(|start| start.facts().our_ref.is_some())
    };
    call.start.is_some()
        && view.forest.nodes(call.id).all(|node| node.facts.our_ref.is_none())
        && view.roots().any(shows_it)
}

/// Unless the attempt is shown to have begun after the lookup.
fn precedes<'a>(view: &ActionView<'_, 'a>, one: &Attempt<'a>, lookup: &Lookup<'a>) -> bool {
    let Some(asked) = lookup.start.filter(|_| !one.is_noted) else {
        let after = one.began.zip(lookup.began).and_then(|(sent, asked)| sent.at_least_since(asked));
        return after.is_none_or(|after| after <= Span::ZERO);
    };
    let writes = view.forest.lineage(one.leaf).filter(|node| node.facts.writes() != Some(false));
    writes.filter_map(|node| node.start).next().unwrap_or(one.line).follows(asked) != Some(true)
}

impl<'a> ActionView<'_, 'a> {
    /// The last line about an attempt, at any hop. A lookup within its call is not about it, nor is a row of an export.
    pub(in crate::verdict) fn last_seen(&self, one: &Attempt<'a>) -> Option<Time> {
        if one.is_noted {
            return one.began;
        }
        let is_sole = |node: &&Node<'_>| node.id == one.leaf || node.children.len() < 2;
        let lines = self.forest.lineage(one.leaf).take_while(is_sole).flat_map(|node| &node.lines).chain([&one.line]);
        let timed = lines.filter_map(|line| Some((!line.facts().exported, line.time?)));
        timed.max_by_key(|&(is_logged, time)| (is_logged, time.is_own(), time.at)).map(|(_, time)| time)
    }
}

#[cfg(test)]
mod tests {
    use crate::base::time::Stamp;
    use crate::model::codes::{Effect, LookupOrigin};
    use crate::model::query::{Holdings, Item, Reply};
    use crate::model::report::ActionReport;
    use crate::testing::{self, Files};

    const TIMED_OUT: &str =
        "2026-05-04T10:00:30Z ERROR tool call failed tool=TOOL call_id=c-1 error=\"read timed out\"";
    const SETTLE: &str = "[tools.'*']\nsettle = '2m'";

    /// The verdict on a call that began at 10:00, after a live lookup at `time`.
    fn asked(tool: &str, ending: &str, config: &str, time: &str, items: &[&[(&str, &str)]]) -> ActionReport {
        let start = "2026-05-04T10:00:00Z INFO tool call started tool=TOOL call_id=c-1 our_ref=RMA-61 amount=4200";
        let log = format!("{start}\n{ending}\n").replace("TOOL", tool);
        let (files, mut query) = (Files::read(&[("agent.log".into(), log)], config).unwrap(), testing::query(false));
        let item = |fields: &&[(&str, &str)]| Item {
            receipt: Some("re_81".into()),
            fields: fields.iter().map(|&(name, value)| (name.into(), value.into())).collect(),
        };
        query.replies.push(Reply {
            action: files.judge(&query).actions.remove(0).id,
            origin: LookupOrigin::Live,
            began: Stamp::parse(time).and_then(Stamp::absolute),
            holdings: Holdings::Complete(items.iter().map(item).collect()),
        });
        files.judge(&query).actions.remove(0)
    }

    #[test]
    fn nothing_counts_only_after_settle_which_is_a_day_unless_declared() {
        for (config, time, effect) in [
            ("", "2026-05-05T10:00:29Z", Effect::Unknown),
            ("", "2026-05-05T10:00:30Z", Effect::NotExecuted),
            (SETTLE, "2026-05-04T09:00:00Z", Effect::Unknown),
            (SETTLE, "2026-05-04T10:02:29Z", Effect::Unknown),
            (SETTLE, "2026-05-04T10:02:30Z", Effect::NotExecuted),
        ] {
            assert_eq!(asked("issue_refund", TIMED_OUT, config, time, &[]).effect, effect, "{config} {time}");
        }
    }

    #[test]
    fn nothing_never_settles_a_change_or_an_accepted_write() {
        let request = |rest: &str| format!("2026-05-04T10:00:01Z INFO {rest} call_id=c-1\n{TIMED_OUT}");
        for (tool, ending) in [
            ("cancel_order", TIMED_OUT.to_owned()),
            ("shop_order_update", TIMED_OUT.to_owned()),
            ("sync_order", request("sending DELETE https://shop.example/orders/17")),
            ("sync_order", request("sending PATCH https://shop.example/orders/17")),
            ("cancel_order", request("sending POST https://shop.example/orders/cancel")),
            ("place_order", request("POST https://shop.example/orders status=202")),
        ] {
            assert_eq!(asked(tool, &ending, SETTLE, "2026-05-04T12:00:00Z", &[]).effect, Effect::Unknown, "{ending}");
        }
    }

    #[test]
    fn a_record_from_before_the_call_neither_counts_nor_clears() {
        let found =
            |created| asked("issue_refund", TIMED_OUT, SETTLE, "2026-05-04T12:00:00Z", &[&[("created", created)]]);
        assert_eq!(found("2025-05-04T10:00:09Z").effect, Effect::Unknown);
        assert_eq!(found("2026-05-04T10:00:09Z").effect, Effect::Executed);
    }

    #[test]
    fn a_found_sum_may_be_in_other_units() {
        let escalation =
            |sum| asked("issue_refund", TIMED_OUT, SETTLE, "2026-05-04T12:00:00Z", &[&[("amount", sum)]]).escalation;
        assert_eq!(escalation("42.00"), None);
        assert!(escalation("43.00").is_some());
    }
}
