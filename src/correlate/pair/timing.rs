//! Tells by its duration when an end line is about a call whose start is missing, and not about an open one.

use super::same_call::may_be_one;
use crate::base::time::{Moment, Span};
use crate::correlate::by_time::ByTime;
use crate::correlate::timeline::{Time, TimedEvent};
use crate::correlate::tree::Node;
use crate::model::codes::Hop;
use crate::model::event::{Outcome, What};
use crate::model::limits::{AT_ONCE, NEIGHBOURS, PROMPT, SAME_INSTANT, TOLERATED_SKEW};

/// Lines, by when their calls began.
pub type Starts<'a> = ByTime<&'a TimedEvent<'a>>;

pub fn starts<'a>(lines: &'a [TimedEvent<'a>]) -> Starts<'a> {
    let sent = lines.iter().filter(|line| line.event.what == What::CallSent);
    sent.filter_map(|line| Some((fine_time(line)?, line))).collect()
}

pub struct Timing<'a, 's> {
    /// Each end that has a duration.
    ends: Starts<'a>,
    own_starts: Starts<'a>,
    /// Those of every log.
    all_starts: &'s Starts<'a>,
    /// Most of its durations lead back to a start line exactly.
    is_exact: bool,
}

impl<'a, 's> Timing<'a, 's> {
    pub fn of(lines: &'a [TimedEvent<'a>], all_starts: &'s Starts<'a>) -> Self {
        let ends = lines.iter().filter(|line| matches!(line.event.what, What::CallEnded(_)));
        let ends = ends.filter_map(|line| Some((began(line)?, line))).collect();
        let mut timing = Self { ends, own_starts: starts(lines), all_starts, is_exact: false };
        let sent = lines.iter().filter(|line| line.event.what == What::CallSent);
        timing.is_exact = 2 * sent.filter(|start| timing.ends_of(start).next().is_some()).count() >= timing.ends.len();
        timing
    }

    /// Whether the line's duration shows that it ends another call than this one.
    pub fn rules_out(&self, call: &Node<'_>, end: &'a TimedEvent<'a>) -> bool {
        let Some((start, began)) = call.start.zip(began(end)) else { return outlasts_roughly(call, end) };
        let Some(started) = fine_time(start).filter(|_| !call.facts.shares_id(end.facts())) else { return false };
        let is_resumed = |line: &&TimedEvent<'_>| line.order > start.order && line.outcome().is_none();
        if call.lines.iter().rev().take(NEIGHBOURS).any(is_resumed) {
            return false;
        }
        let is_its_own = |own: &TimedEvent<'_>| {
            own.order > end.order && may_be_one(&call.facts, own.facts()) && !is_told_twice(own, end)
        };
        // A refusal would clear the call, so it gets less benefit of the doubt.
        let is_refusal = end.did_not_run();
        let is_for_another = end.facts().answers_other_arguments_than(&call.facts);
        let is_an_attempt = |other: &TimedEvent<'_>| !other.facts().arguments_differ(&call.facts);
        let has_a_start = || self.all_starts.around(began, AT_ONCE).next().is_some();
        let is_named = call.facts.shares_reference_or_key(end.facts()) || call.facts.rpc_id.is_some();
        let is_clients_failure = call.writer.hop == Hop::Client && end.outcome().and_then(Outcome::cause).is_some();
        let is_far_off = match began - started {
            early if early < -AT_ONCE && is_for_another => true,
            // A duration may count from an earlier attempt.
            early if early < -PROMPT => {
                (self.is_exact || (early < -TOLERATED_SKEW && !has_a_start()))
                    && !self.own_starts.around(began, AT_ONCE).take(NEIGHBOURS).any(is_an_attempt)
            }
            late if late > AT_ONCE && end.facts().answers_about_another(&call.facts) => true,
            // A server may time only its last request, but then it has a line about the wait before that.
            late if late > TOLERATED_SKEW => {
                self.is_exact || call.writer.hop == Hop::Client || has_a_start() || start.order.next() == end.order
            }
            // A client that times its calls exactly may be telling of a retry whose start is lost.
            late if is_clients_failure && !is_named => self.is_exact && late > AT_ONCE + rounding(end),
            late => late > PROMPT + rounding(end) && self.is_exact && is_refusal,
        };
        let fits_badly = (began - started).abs() > SAME_INSTANT || is_for_another;
        let names_another = !is_named && end.facts().answers_about_another(&call.facts);
        is_far_off || names_another || (fits_badly && self.ends_of(start).any(is_its_own))
    }

    /// How far from its start a call's own duration may lead back.
    pub fn leeway(&self) -> Span {
        if self.is_exact { SAME_INSTANT } else { PROMPT }
    }

    /// Whether an end after this one leads back to the call's start, and repeats its arguments.
    pub fn is_answered_after(&self, call: &Node<'_>, end: &TimedEvent<'_>) -> bool {
        let repeats_it =
            |later: &TimedEvent<'_>| later.facts().echo().is_some_and(|it| it.arguments_match(&call.facts));
        self.ends_of(call.first()).any(|later| later.order > end.order && repeats_it(later))
    }

    /// The ends whose duration leads back to this line.
    fn ends_of(&self, start: &TimedEvent<'_>) -> impl Iterator<Item = &'a TimedEvent<'a>> {
        fine_time(start).into_iter().flat_map(|at| self.ends.around(at, SAME_INSTANT).take(NEIGHBOURS))
    }
}

/// Even by times in whole seconds, the refusal took longer than the call has lived.
fn outlasts_roughly(call: &Node<'_>, end: &TimedEvent<'_>) -> bool {
    let longest = || Some(end.since(call.start?)? + end.time.filter(Time::is_own)?.precision + PROMPT);
    end.did_not_run()
        && !call.facts.shares_id(end.facts())
        && longest().is_some_and(|longest| end.facts().duration > Some(longest))
}

/// "Failed after 20s" may have taken nearly 21.
fn rounding(end: &TimedEvent<'_>) -> Span {
    let second = Span::seconds(1);
    if end.facts().duration.is_some_and(|took| took.rounded_to(second) == took) { second } else { Span::ZERO }
}

fn is_told_twice(one: &TimedEvent<'_>, other: &TimedEvent<'_>) -> bool {
    one.event.format != other.event.format
        && one.outcome().zip(other.outcome()).is_some_and(|(one, other)| one.agrees_with(other))
}

fn fine_time(line: &TimedEvent<'_>) -> Option<Moment> {
    line.time.filter(|time| time.precision <= SAME_INSTANT).map(|time| time.at)
}

fn began(end: &TimedEvent<'_>) -> Option<Moment> {
    Some(fine_time(end)? - end.facts().duration?)
}

#[cfg(test)]
mod tests {
    use crate::correlate::examples::actions;

    #[test]
    fn a_refusal_that_outlasts_a_call_by_times_in_whole_seconds_does_not_close_it() {
        let logs = "agent.log
            2026-05-04T10:00:01Z calling tool book_van day=4
            2026-05-04T10:00:01Z tool book_van failed: MCP error -32602: Tool book_van not found duration_ms=MILLIS";
        assert_eq!(actions(&logs.replace("MILLIS", "900")), ["book_van not_executed 1"]);
        assert_eq!(actions(&logs.replace("MILLIS", "3000")), ["book_van unknown 2"]);
    }

    #[test]
    fn an_end_whose_duration_leads_back_to_no_start_does_not_close_the_open_call() {
        let ending_after = |millis: u32| {
            actions(&format!(
                "agent.log
                00:00.0 calling tool book_van day=1
                00:01.0 tool book_van succeeded booking_id=BK-7701 duration_ms=1000
                01:00.0 calling tool book_van day=4
                01:02.0 tool book_van succeeded booking_id=BK-7710 duration_ms={millis}"
            ))
        };
        assert_eq!(ending_after(2000), ["book_van executed 1 BK-7701", "book_van executed 1 BK-7710"]);
        assert!(ending_after(20_000).contains(&"book_van unknown 1".to_owned()), "{:?}", ending_after(20_000));
    }
}
