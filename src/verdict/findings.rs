//! A failed action goes in; why it happened comes out. Each check gives a sentence and the lines that prove it.

use std::sync::Arc;

use foldhash::HashSet;

use super::attempts::Attempt;
use super::drift::Change;
use super::established::Established;
use super::read::Fault;
use super::records;
use super::view::ActionView;
use crate::base::money::{self, Money};
use crate::base::text::{is_masked, listed};
use crate::base::time::Span;
use crate::correlate::{Level, Node, NodeId, TimedEvent};
use crate::model::codes::{FindingCode, Hop, Kind};
use crate::model::event::{Cause, Facts, Named, shared_fields};
use crate::model::place::Place;

pub struct Finding {
    pub code: FindingCode,
    pub text: String,
    pub lines: Vec<Place>,
    pub drift: Option<Arc<Change>>,
}

type Detected = Option<(String, Vec<Place>)>;
type Check = for<'a> fn(&ActionView<'_, 'a>, &Established<'_, 'a>) -> Detected;

const OF_WRITES: [(FindingCode, Check); 11] = [
    (FindingCode::LateSuccess, late_success),
    (FindingCode::BlindRetry, blind_retry),
    (FindingCode::NoKey, no_key),
    (FindingCode::KeyChanged, key_changed),
    (FindingCode::KeyNotForwarded, key_not_forwarded),
    (FindingCode::KeyIgnored, key_ignored),
    (FindingCode::KeyExpired, key_expired),
    (FindingCode::HintNotEnforced, hint_not_enforced),
    (FindingCode::DoubleDispatch, double_dispatch),
    (FindingCode::PartlyApplied, partly_applied),
    (FindingCode::ReceiptMismatch, receipt_mismatch),
];

const OF_ALL: [(FindingCode, Check); 6] = [
    (FindingCode::FailureReportedAsEmpty, failure_reported_as_empty),
    (FindingCode::PartialRead, partial_read),
    (FindingCode::ContractDrift, contract_drift),
    (FindingCode::FutileRetry, futile_retry),
    (FindingCode::RetryAmplification, retry_amplification),
    (FindingCode::ClockSkew, clock_skew),
];

pub fn of<'a>(view: &ActionView<'_, 'a>, established: &Established<'_, 'a>) -> Vec<Finding> {
    let checks = OF_WRITES.iter().filter(|_| view.kind == Kind::Write).chain(&OF_ALL);
    let finding = |&(code, check): &(FindingCode, Check)| {
        let (text, mut lines) = check(view, established)?;
        lines.dedup();
        Some(Finding { code, text, lines, drift: drift(view).filter(|_| code == FindingCode::ContractDrift).cloned() })
    };
    checks.filter_map(finding).collect()
}

fn found<'a>(text: impl Into<String>, lines: impl IntoIterator<Item = &'a TimedEvent<'a>>) -> Detected {
    Some((text.into(), lines.into_iter().take(4).map(|line| line.event.line.place).collect()))
}

fn late_success<'a>(view: &ActionView<'_, 'a>, established: &Established<'_, 'a>) -> Detected {
    let mut successes: Vec<&Attempt<'a>> = established.tries.iter().filter(|one| one.succeeded()).collect();
    successes.sort_by_key(|one| one.line.moment());
    successes.into_iter().find_map(|one| {
        let lineage = || view.forest.lineage(one.leaf);
        let waiter = lineage()
            .filter(|node| node.cause().is_some_and(Cause::gave_up) && node.writer.hop != Hop::Supplier)
            .last()?;
        let gave_up = waiter.last();
        // A success further out is that of a later try.
        let within = lineage().take_while(|node| Some(node.id) != waiter.parent.node());
        let answers = within.filter(|node| node.succeeded() && !node.is_implied).map(Node::last);
        let blurred = |line: &TimedEvent<'_>| {
            line.time.zip(gave_up.time).is_none_or(|(time, end)| time.at + time.precision > end.at)
        };
        let success = { answers }
            .find(|line| if line.writer == gave_up.writer { line.order > gave_up.order } else { blurred(line) })?;
        let by = success.since(gave_up).filter(|&gap| gap > Span::ZERO).map_or(String::new(), |gap| format!("{gap} "));
        found(format!("The supplier finished {by}after the {} gave up.", waiter.writer.hop), [gave_up, success])
    })
}

/// The line with which a try began: the outermost that it does not share with the try before.
fn start_of<'a>(view: &ActionView<'_, 'a>, one: &Attempt<'a>) -> &'a TimedEvent<'a> {
    let is_first_in = |node: &Node<'_>, parent: NodeId| view.forest[parent].children[0] == node.id;
    let own =
        view.forest.lineage(one.leaf).find(|node| node.parent.node().is_none_or(|parent| !is_first_in(node, parent)));
    own.filter(|_| !one.is_unseen).map_or(one.line, Node::first)
}

fn blind_retry<'a>(view: &ActionView<'_, 'a>, established: &Established<'_, 'a>) -> Detected {
    let left_a_doubt = |one: &Attempt<'a>| {
        let is_doubt = |node: &Node<'_>| node.cause().is_some_and(|cause| !cause.did_not_run());
        one.refusal().is_none() && (!one.succeeded() || view.forest.lineage(one.leaf).any(is_doubt))
    };
    let doubt = established.tries.iter().position(left_a_doubt).filter(|_| !established.key.is_enforced)?;
    let (earlier, next) = (&established.tries[doubt], established.tries.get(doubt + 1)?);
    let start = start_of(view, next);
    let looked =
        established.lookups.iter().filter_map(|lookup| lookup.line).any(|line| line.follows(start) == Some(false));
    let is_guess =
        next.is_unseen && !view.nodes().any(|node| !node.announcements.is_empty() || node.facts.attempt > Some(1));
    if looked || is_guess || next.stage != earlier.stage || next.is_replay() {
        return None;
    }
    found(format!("Attempt {} went out while attempt {} was still unknown.", doubt + 2, doubt + 1), [start])
}

fn no_key<'a>(view: &ActionView<'_, 'a>, established: &Established<'_, 'a>) -> Detected {
    found("No idempotency key appears at any hop.", [view.first_line()])
        .filter(|_| established.key.keys.is_empty() && established.tries.iter().any(|one| one.refusal().is_none()))
}

fn key_changed<'a>(view: &ActionView<'_, 'a>, established: &Established<'_, 'a>) -> Detected {
    let keyed = || established.tries.iter().filter(|one| one.key.is_some() && one.stage == 0);
    let first = keyed().next()?;
    let other = keyed().find(|one| one.key != first.key)?;
    let showing_key = |one: &Attempt<'a>| {
        let lines = view.forest.lineage(one.leaf).flat_map(|node| node.lines.iter().copied());
        let keyed = lines.filter(|line| line.facts().key.value() == one.key);
        keyed.min_by_key(|line| line.moment()).unwrap_or(start_of(view, one))
    };
    found(
        format!("The key changed from {} to {}, so the supplier saw a new request.", first.key?, other.key?),
        [showing_key(first), showing_key(other)],
    )
}

fn key_not_forwarded<'a>(view: &ActionView<'_, 'a>, established: &Established<'_, 'a>) -> Detected {
    let one = established.tries.iter().find(|one| one.key_forwarded() == Some(false))?;
    let shown = view.forest.lineage(one.leaf).find(|node| node.facts.key == *one.key_sent)?;
    found(
        format!(
            "The call carried key {}, and the request to the supplier had {}.",
            one.key?,
            one.key_sent.value().unwrap_or("none")
        ),
        [shown.first()],
    )
}

fn key_ignored<'a>(_: &ActionView<'_, 'a>, established: &Established<'_, 'a>) -> Detected {
    let [key] = established.key.keys[..] else { return None };
    let has_key = |one: &&Attempt<'_>| one.effective_key() == Some(key);
    let mut receipts =
        established.tries.iter().filter(has_key).filter_map(|one| one.receipt.as_ref().filter(|_| one.succeeded()));
    let is_one_key = receipts.next().is_some_and(|first| receipts.any(|other| other != first))
        || established.tries.iter().filter(|one| one.refusal().is_none()).all(|one| has_key(&one));
    let lines = established
        .tries
        .iter()
        .filter(|one| one.succeeded())
        .map(|one| one.line)
        .chain(established.lookups.iter().filter_map(|lookup| lookup.line));
    let is_ignored = is_one_key && established.tally.least > 1 && !established.key.expired_at_retry;
    found(format!("Key {key} gave {} receipts.", established.tally.least), lines).filter(|_| is_ignored)
}

fn key_expired<'a>(view: &ActionView<'_, 'a>, established: &Established<'_, 'a>) -> Detected {
    let text = match (established.key.expired_at_retry, established.key.is_expired) {
        (true, _) => "At the retry, the key was older than the supplier keeps keys.",
        (_, Some(true)) if established.tally.least == 0 && established.tally.most > 0 => {
            "The key is now older than the supplier keeps keys, so it protects no repeat."
        }
        _ => return None,
    };
    found(text, [view.first_line()])
}

fn hint_not_enforced<'a>(view: &ActionView<'_, 'a>, established: &Established<'_, 'a>) -> Detected {
    let (declaration, event) = view.inputs.kinds.declaration(view.action.facts.tool.as_deref()?)?;
    let why = match (established.tally.least > 1, view.settings.dedupes) {
        (true, _) => "the write took effect more than once",
        (_, Some(false)) => "the supplier is declared not to deduplicate",
        _ => return None,
    };
    (declaration.idempotent == Some(true))
        .then(|| (format!("The tool says idempotentHint: true, and {why}."), vec![event.line.place]))
}

fn double_dispatch<'a>(view: &ActionView<'_, 'a>, _: &Established<'_, 'a>) -> Detected {
    let (one, other) = std::iter::zip(view.roots(), view.roots().skip(1)).find(|(one, other)| {
        let overlap = one.writer.id == other.writer.id && one.overlaps(other);
        overlap
            && other.level == Level::Call
            && other.facts.attempt <= one.facts.attempt.max(Some(1))
            && (one.writer.hop == Hop::Client || one.cause().is_none())
    })?;
    found("The same write was sent again before the first was answered.", [one.first(), other.first()])
}

fn partly_applied<'a>(_: &ActionView<'_, 'a>, established: &Established<'_, 'a>) -> Detected {
    let done = established.tries.iter().find(|one| one.succeeded()).filter(|_| established.tally.is_partly_applied)?;
    let failed = established.tries.iter().rfind(|one| !one.succeeded() && one.stage > 0)?;
    let name = |one: &Attempt<'_>| one.request.map_or("a write".to_owned(), ToString::to_string);
    found(
        format!(
            "{} went through, and then {} {}.",
            name(done),
            name(failed),
            failed.cause().map_or("got no answer", Cause::phrase)
        ),
        [done.line, failed.line],
    )
}

fn receipt_mismatch<'a>(view: &ActionView<'_, 'a>, established: &Established<'_, 'a>) -> Detected {
    let in_logs = view.nodes().filter(|node| node.succeeded() && node.facts.writes() != Some(false)).flat_map(|node| {
        let record = (node.level == Level::Record).then_some(&node.facts);
        record
            .into_iter()
            .chain(node.facts.body.iter().flat_map(|body| body.items.first()))
            .map(|record| (record, Some(node.last())))
    });
    let looked_up = established.lookups.iter().flat_map(|lookup| lookup.items.iter().map(|item| (item, lookup.line)));
    // Differing records under one try are its parts, and only one of them need be what was asked for.
    let is_as_asked = |record: &Facts| record.arguments_match(&view.action.facts);
    let records: Vec<_> = in_logs
        .chain(looked_up)
        .filter(|(record, _)| record.receipt().is_none_or(|receipt| !established.tally.states.contains_key(receipt)))
        .collect();
    if established.tally.most == 1
        && established.tally.receipts.len() > 1
        && records.iter().any(|(record, _)| is_as_asked(record))
    {
        return None;
    }
    records.into_iter().find_map(|(record, line)| {
        let intents = || {
            view.roots()
                .take(16)
                .map(|root| &root.facts)
                .chain([&view.action.facts])
                .filter(|intent| !intent.arguments.is_empty())
        };
        let differences = |intent: &Facts| -> Vec<String> {
            let differing = shared_fields(&intent.arguments, &record.arguments)
                .filter(|(asked, held)| records::differ(&asked.value, &held.value))
                // An export's unit is known from its other rows. A lone record may count in cents.
                .filter(|(asked, held)| {
                    let may_be_cents = !record.exported && money::names_a_sum(&held.name);
                    !may_be_cents || Money::may_be_same(&asked.value, &held.value) != Some(true)
                })
                .filter(|(asked, held)| !is_masked(&asked.value) && !is_masked(&held.value));
            differing
                .chain(unlike_sums(&intent.arguments, &record.arguments))
                .map(|(asked, held)| format!("{}={} where the call had {}", held.name, held.value, asked.value))
                .collect()
        };
        let fewest = intents().map(differences).min_by_key(Vec::len).filter(|differences| !differences.is_empty())?;
        found(
            format!("{} has {}.", record.receipt().unwrap_or("The record"), listed(&fewest)),
            line.into_iter().chain([view.first_line()]),
        )
    })
}

/// Sums whose names differ only in the unit, as `amount` and `amount_cents`, and that no unit makes equal.
fn unlike_sums<'f>(asked: &'f [Named], held: &'f [Named]) -> impl Iterator<Item = (&'f Named, &'f Named)> {
    let sums = |fields: &'f [Named]| fields.iter().filter(|it| money::names_a_sum(&it.name));
    let pairs = sums(asked).flat_map(move |one| sums(held).map(move |other| (one, other)));
    pairs.filter(|(one, other)| {
        money::differ_in_unit_only(&one.name, &other.name)
            && [one, other].iter().all(|it| Money::parse(&it.value).is_some())
            && Money::shifts(&one.value, &other.value).is_empty()
    })
}

fn failure_reported_as_empty<'a>(view: &ActionView<'_, 'a>, established: &Established<'_, 'a>) -> Detected {
    let (Fault::ShownAsEmpty(cause), line) = established.read_result?.fault? else { return None };
    let empty = view.nodes().filter(|node| node.found_nothing() && !node.is_implied).map(Node::last).take(1);
    found(
        format!("The request {}, and the client was told that there is nothing.", cause.phrase()),
        [line].into_iter().chain(empty),
    )
}

fn partial_read<'a>(_: &ActionView<'_, 'a>, established: &Established<'_, 'a>) -> Detected {
    let (Fault::Partial, line) = established.read_result?.fault? else { return None };
    found("The result says that it is not whole, and the rest was not fetched.", [line])
}

fn drift<'m>(view: &ActionView<'m, '_>) -> Option<&'m Arc<Change>> {
    view.action.roots.iter().find_map(|root| view.drifted.get(root))
}

fn contract_drift<'a>(view: &ActionView<'_, 'a>, _: &Established<'_, 'a>) -> Detected {
    let change = drift(view)?;
    let removed = change.removed.iter().map(|path| format!("{path} is gone"));
    let retyped = change.retyped.iter().map(|(path, was, now)| format!("{path} went from {was} to {now}"));
    let changes: Vec<String> =
        removed.chain(retyped).chain(change.added.iter().map(|path| format!("{path} is new"))).take(6).collect();
    Some((format!("The response changed shape: {}.", listed(&changes)), change.lines.to_vec()))
}

fn futile_retry<'a>(view: &ActionView<'_, 'a>, established: &Established<'_, 'a>) -> Detected {
    let call = |one: &Attempt<'_>| &view.forest[view.forest.root(one.leaf)];
    let lasting = |one: &Attempt<'_>| {
        let has_drifted = view.drifted.contains_key(&view.forest.root(one.leaf)) && call(one).cause().is_some();
        one.cause()
            .or(call(one).cause())
            .filter(|cause| cause.is_permanent())
            .or(has_drifted.then_some(Cause::BadReply))
    };
    let pair = established.tries.windows(2).find(|pair| {
        lasting(&pair[0]).is_some()
            && lasting(&pair[1]).is_some()
            && !call(&pair[0]).facts.arguments_differ(&call(&pair[1]).facts)
    })?;
    found(
        format!("The call {}, and was repeated unchanged.", lasting(&pair[0])?.phrase()),
        [pair[0].line, pair[1].line],
    )
}

fn retry_amplification<'a>(view: &ActionView<'_, 'a>, established: &Established<'_, 'a>) -> Detected {
    let tries: Vec<&Attempt<'_>> = established.tries.iter().filter(|one| one.stage == 0 && !one.is_unseen).collect();
    let ancestors = |one: &Attempt<'_>| {
        std::iter::successors(Some(one.leaf), |&id| view.forest[id].parent.node()).collect::<Vec<_>>()
    };
    let mut layers = HashSet::default();
    let forks = tries.windows(2).filter(|pair| {
        let (one, other) = (ancestors(pair[0]), ancestors(pair[1]));
        layers.insert(
            other.iter().find(|id| one.contains(id)).map(|&id| (view.forest[id].level, view.forest[id].writer.hop)),
        )
    });
    let lines: Vec<_> = forks.map(|pair| start_of(view, pair[1])).collect();
    let text = format!("{} layers each retried, which made {} attempts.", lines.len(), tries.len());
    if lines.len() > 1 { found(text, lines) } else { None }
}

fn clock_skew<'a>(view: &ActionView<'_, 'a>, _: &Established<'_, 'a>) -> Detected {
    let skew =
        view.inputs.timeline.skews.iter().find(|skew| view.nodes().any(|node| node.first().writer == skew.writer))?;
    let (hop, way) =
        (view.inputs.timeline.writers[skew.writer].hop, if skew.shift > Span::ZERO { "behind" } else { "ahead" });
    Some((
        format!("The {hop}'s clock is at least {} {way}. Its times are shown corrected.", skew.shift),
        skew.lines.to_vec(),
    ))
}

#[cfg(test)]
mod tests {
    use crate::model::codes::FindingCode::{self, *};
    use crate::testing::example;

    fn findings(logs: &str, settings: &str) -> Vec<FindingCode> {
        example::action(logs, settings).findings.iter().map(|finding| finding.code).collect()
    }

    /// Two calls under one reference, eight minutes apart, each with its key and its ending.
    fn twice([key, ending]: [&str; 2], [next_key, next_ending]: [&str; 2]) -> String {
        format!(
            "agent.log
            00:00.0 calling tool create_order our_ref=REQ-881 idempotency_key={key} call_id=c81f
            00:01.0 tool create_order {ending} call_id=c81f
            08:00.0 calling tool create_order our_ref=REQ-881 idempotency_key={next_key} call_id=d92a
            08:01.0 tool create_order {next_ending} call_id=d92a"
        )
    }

    const TIMED_OUT: [&str; 2] = ["k-5e1c77", "timed out"];
    const SUCCEEDED: [&str; 2] = ["k-5e1c77", "succeeded order_id=PO-7711"];

    #[test]
    fn a_repeat_in_doubt_is_blind_unless_its_key_is_enforced_and_still_kept() {
        let (logs, enforced) = (twice(TIMED_OUT, SUCCEEDED), "dedupes = true\nforwards_key = true");
        assert_eq!(findings(&logs, ""), [BlindRetry]);
        assert_eq!(findings(&logs, &format!("{enforced}\nkey_retention = '24h'")), []);
        assert_eq!(findings(&logs, enforced), [BlindRetry, KeyExpired]);
    }

    #[test]
    fn a_key_may_be_changed_or_ignored() {
        assert_eq!(findings(&twice(["k-90ab12", "timed out"], SUCCEEDED), ""), [BlindRetry, KeyChanged]);
        assert_eq!(findings(&twice(["k-5e1c77", "succeeded order_id=PO-7710"], SUCCEEDED), ""), [KeyIgnored]);
    }

    #[test]
    fn a_request_with_another_key_shows_that_the_key_was_not_forwarded() {
        let logs = "server.log
            00:00.0 calling tool create_order idempotency_key=k-5e1c77 call_id=c81f
            00:00.1 sending POST https://shop.example/orders idempotency_key=k-90ab12 call_id=c81f
            00:30.0 tool create_order timed out call_id=c81f";
        assert_eq!(findings(logs, ""), [KeyNotForwarded]);
    }

    #[test]
    fn a_record_may_come_late_and_differ_from_the_call() {
        let logs = "agent.log
            00:00.0 calling tool create_order our_ref=REQ-881 quantity=40 call_id=c81f
            00:30.0 tool create_order timed out call_id=c81f
            supplier.log
            00:35.0 order created order_id=PO-7711 our_ref=REQ-881 quantity=40";
        assert_eq!(findings(logs, ""), [LateSuccess, NoKey]);
        assert_eq!(findings(&format!("{logs}0"), ""), [LateSuccess, NoKey, ReceiptMismatch]);
        assert_eq!(findings(&logs.replacen("=40", "=***", 1), ""), [LateSuccess, NoKey]);
    }

    #[test]
    fn a_second_call_before_the_first_answer_is_a_double_dispatch() {
        let logs = "agent.log
            00:00.0 calling tool create_order quantity=40 call_id=c81f
            00:00.1 calling tool create_order quantity=40 call_id=d92a
            00:01.0 tool create_order succeeded call_id=c81f order_id=PO-7710
            00:01.1 tool create_order succeeded call_id=d92a order_id=PO-7711";
        assert_eq!(findings(logs, ""), [NoKey, DoubleDispatch]);
    }

    #[test]
    fn repeating_a_lasting_refusal_is_futile_and_repeating_a_passing_one_is_not() {
        for (ending, expected) in [("failed status=403", &[FutileRetry][..]), ("failed status=429", &[])] {
            let refused = ["k-5e1c77", ending];
            assert_eq!(findings(&twice(refused, refused), "single_request = true"), expected, "{ending}");
        }
    }

    #[test]
    fn an_empty_result_over_a_failed_request_is_found_out() {
        let logs = "server.log
            00:00.0 calling tool list_orders call_id=c81f
            00:00.3 GET https://shop.example/orders status=503 call_id=c81f
            00:00.4 tool list_orders succeeded call_id=c81f result=[]";
        assert_eq!(findings(logs, ""), [FailureReportedAsEmpty]);
    }
}
