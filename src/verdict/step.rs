//! An action's effect, class and findings go in; what to do now comes out, from one ordered table.

use super::attempts::Attempt;
use super::established::Established;
use super::findings::Finding;
use super::range;
use super::view::ActionView;
use crate::base::time::Span;
use crate::correlate::Time;
use crate::model::codes::{Class, Effect, Escalation, FindingCode, Kind, LookupOutcome, Step};
use crate::model::event::{Cause, Standing};
use crate::model::limits::DEFAULT_MAX_ATTEMPTS;

#[derive(Clone, Debug)]
pub struct Plan {
    pub step: Step,
    pub escalation: Option<Escalation>,
    pub safe_to_retry: bool,
    pub attempts_left: usize,
    pub retry_after: Option<Span>,
    pub not_before: Option<Time>,
    pub replay_until: Option<Time>,
}

impl Plan {
    pub fn escalate(&mut self, why: Escalation, has_no_owner: bool) {
        self.step = if has_no_owner { Step::Stop } else { Step::Escalate };
        self.escalation = Some(why);
    }
}

pub fn plan(
    view: &ActionView<'_, '_>,
    established: &Established<'_, '_>,
    class: Option<Class>,
    findings: &[Finding],
) -> Plan {
    let (tally, settings) = (established.tally, view.settings);
    let effect = tally.effect(view.kind);
    let is_open = matches!(effect, Effect::Unknown | Effect::MaybeDuplicated);
    let may_replay = effect == Effect::Unknown
        && tally.states.is_empty()
        && established.key.is_enforced
        && established.key.keys.len() == 1
        && established.key.is_expired == Some(false);
    let asked_wait = view.action.roots.last().and_then(|&root| {
        view.forest.nodes(root).filter_map(|node| Some((node.facts.retry_after?, node.last().time))).last()
    });
    let later = |time: Time, wait: Span| Time { at: time.at + wait, ..time };
    let settled_at = || {
        established
            .tries
            .iter()
            .filter_map(|one| view.last_seen(one))
            .max_by_key(|time| time.at)
            .map(|time| later(time, settings.settle()))
    };
    // The pages that a read got are no attempts that it has spent.
    let spent = established.tries.iter().filter(|one| view.kind == Kind::Write || !one.succeeded()).count().max(1);
    let mut plan = Plan {
        step: Step::None,
        escalation: None,
        safe_to_retry: matches!(effect, Effect::None | Effect::NotExecuted) || may_replay,
        attempts_left: settings.max_attempts.unwrap_or(DEFAULT_MAX_ATTEMPTS).saturating_sub(spent),
        retry_after: asked_wait.map(|(wait, _)| wait),
        not_before: if is_open {
            settled_at().filter(|_| !established.tries.iter().any(|one| one.is_pending))
        } else {
            asked_wait.and_then(|(wait, time)| Some(later(time?, wait)))
        },
        replay_until: established.key.expires.filter(|_| may_replay),
    };
    let Some(class) = class else { return plan };
    let has_recovered = match established.read_result {
        Some(read_result) => read_result.has_recovered,
        None => effect == Effect::Executed && tally.is_held && !tally.is_partly_applied,
    };
    let lookup_failed = established
        .lookups
        .last()
        .is_some_and(|lookup| lookup.is_current && lookup.outcome == LookupOutcome::CouldNotLook);
    let lasts = class == Class::Unrecoverable
        || established.tries.last().and_then(Attempt::refusal).is_some_and(Cause::is_permanent);
    let standings = || tally.states.values().map(|state| state.standing);
    let has_unknown_state = standings().any(Standing::is_open);
    let would_reverse_unfinished = effect == Effect::Duplicated && standings().any(|it| it == Standing::Pending);
    let table = [
        (findings.iter().any(|finding| finding.code == FindingCode::ReceiptMismatch), Err(Escalation::ReceiptMismatch)),
        (
            effect == Effect::Duplicated && range::calls_differ(view, &established.tries.iter().collect::<Vec<_>>()),
            Err(Escalation::ArgumentsDiffer),
        ),
        (tally.has_only_doubtful_records() || has_unknown_state, Err(Escalation::RecordState)),
        (tally.has_unlike_records || would_reverse_unfinished, Err(Escalation::RecordsDiffer)),
        (has_recovered, Ok(Step::None)),
        (matches!(effect, Effect::Executed | Effect::Duplicated), Ok(Step::Reconcile)),
        (is_open && lookup_failed, Err(Escalation::LookupFailed)),
        (is_open && settings.has_no_lookup(), Err(Escalation::NoLookup)),
        (is_open, Ok(Step::QueryOurRef)),
        (class == Class::MissingEvidence, Ok(Step::AskRequester)),
        (lasts, Err(Escalation::Unrecoverable)),
        (plan.attempts_left == 0, Err(Escalation::AttemptsSpent)),
        (misses_deadline(view, &plan), Err(Escalation::DeadlinePassed)),
    ];
    match table.into_iter().find(|(applies, _)| *applies).map_or(Ok(Step::Retry), |(_, step)| step) {
        Ok(step) => plan.step = step,
        Err(why) => plan.escalate(why, settings.has_no_owner()),
    }
    plan
}

/// By the clock where it can be set against the logs, and by the logs' own last line where it cannot.
fn misses_deadline(view: &ActionView<'_, '_>, plan: &Plan) -> bool {
    let Some(deadline) = view.settings.deadline else { return false };
    let first = view.first_line().time;
    let soonest = [Some(Time::utc(view.inputs.query.now)), view.inputs.timeline.until, plan.not_before];
    let spent = soonest.into_iter().filter_map(|time| time?.at_least_since(first?));
    spent.chain(plan.retry_after).any(|spent| spent > deadline)
}

#[cfg(test)]
mod tests {
    use crate::model::codes::Step;
    use crate::testing::example;

    /// A call that ends as given, and any further lines.
    fn step(tool: &str, ending: &str, settings: &str) -> Step {
        let start = format!("agent.log\n00:00.0 calling tool {tool} our_ref=REQ-881 call_id=c81f");
        example::action(&format!("{start}\n00:01.0 tool {tool} call_id=c81f {ending}"), settings).step
    }

    #[test]
    fn a_passing_failure_is_retried_while_attempts_and_time_are_left() {
        let refused =
            |settings| step("create_order", "failed status=429", &format!("single_request = true\n{settings}"));
        assert_eq!(step("get_order", "timed out", ""), Step::Retry);
        assert_eq!(refused(""), Step::Retry);
        assert_eq!(refused("max_attempts = 1"), Step::Escalate);
        assert_eq!(refused("deadline = '10m'"), Step::Escalate);
    }

    #[test]
    fn a_lasting_failure_goes_to_its_owner_or_stops() {
        assert_eq!(step("get_order", "failed status=403", ""), Step::Escalate);
        assert_eq!(step("get_order", "failed status=403", "owner = false"), Step::Stop);
    }

    #[test]
    fn missing_evidence_is_asked_for() {
        assert_eq!(step("get_order", "failed status=404", ""), Step::AskRequester);
    }

    #[test]
    fn an_open_write_is_looked_up_however_many_attempts_are_spent_unless_that_is_impossible() {
        assert_eq!(step("create_order", "timed out", "max_attempts = 1"), Step::QueryOurRef);
        assert_eq!(step("create_order", "timed out", "lookup = false"), Step::Escalate);
    }

    #[test]
    fn a_write_that_landed_is_reconciled_unless_the_caller_holds_its_receipt() {
        let not_delivered = "timed out\nsupplier.log\n00:02.0 order created order_id=PO-7711 our_ref=REQ-881";
        assert_eq!(step("create_order", not_delivered, ""), Step::Reconcile);
        let recovered = "failed status=429
            00:05.0 calling tool create_order our_ref=REQ-881 call_id=d92a
            00:06.0 tool create_order succeeded call_id=d92a order_id=PO-7711";
        assert_eq!(step("create_order", recovered, "single_request = true"), Step::None);
    }
}
