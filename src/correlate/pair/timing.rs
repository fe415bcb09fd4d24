//! Tells by its duration when an end line is about a call whose start is missing, and not about an open one.

use std::collections::BTreeSet;

use super::same_call::may_be_one;
use crate::base::time::{Moment, Span};
use crate::correlate::timeline::TimedEvent;
use crate::correlate::tree::Node;
use crate::model::codes::Hop;
use crate::model::event::{Cause, Outcome, What};
use crate::model::limits::{AT_ONCE, NEIGHBOURS, PROMPT, SAME_INSTANT, TOLERATED_SKEW};

pub struct Timing<'a, 's> {
    /// Each end that has a duration, by when that says its call began.
    ends: Vec<(Moment, &'a TimedEvent<'a>)>,
    /// Each start, by its time.
    own_starts: Vec<(Moment, &'a TimedEvent<'a>)>,
    all_starts: &'s Starts,
    /// Most of its durations lead back to a start line exactly.
    is_exact: bool,
}

/// When calls began.
pub struct Starts(BTreeSet<Moment>);

impl Starts {
    pub fn of(lines: &[TimedEvent<'_>]) -> Self {
        Self(lines.iter().filter(|line| line.event.what == What::CallSent).filter_map(fine_time).collect())
    }

    fn any_around(&self, moment: Moment) -> bool {
        self.0.range(moment - AT_ONCE..=moment + AT_ONCE).next().is_some()
    }
}

impl<'a, 's> Timing<'a, 's> {
    pub fn of(lines: &'a [TimedEvent<'a>], all_starts: &'s Starts) -> Self {
        let ends = lines.iter().filter(|line| matches!(line.event.what, What::CallEnded(_)));
        let mut ends: Vec<_> = ends.filter_map(|line| Some((began(line)?, line))).collect();
        ends.sort_by_key(|&(began, _)| began);
        let starts = lines.iter().filter(|line| line.event.what == What::CallSent);
        let mut own_starts: Vec<_> = starts.clone().filter_map(|line| Some((fine_time(line)?, line))).collect();
        own_starts.sort_by_key(|&(began, _)| began);
        let mut timing = Self { ends, own_starts, all_starts, is_exact: false };
        timing.is_exact =
            2 * starts.filter(|start| timing.ends_of(start).next().is_some()).count() >= timing.ends.len();
        timing
    }

    /// Whether the line's duration shows that it ends another call than this one.
    pub fn rules_out(&self, call: &Node<'_>, end: &'a TimedEvent<'a>) -> bool {
        let Some((start, began)) = call.start.zip(began(end)) else { return false };
        let Some(started) = fine_time(start).filter(|_| !call.facts.shares_id(end.facts())) else { return false };
        let is_resumed = |line: &&TimedEvent<'_>| line.order > start.order && line.outcome().is_none();
        if call.lines.iter().rev().take(NEIGHBOURS).any(is_resumed) {
            return false;
        }
        let is_its_own = |own: &TimedEvent<'_>| {
            own.order > end.order && may_be_one(&call.facts, own.facts()) && !is_told_twice(own, end)
        };
        // A refusal would clear the call, so it gets less benefit of the doubt.
        let is_refusal = end.outcome().and_then(Outcome::cause).is_some_and(Cause::did_not_run);
        let is_for_another = end.facts().answers_other_arguments_than(&call.facts);
        let is_an_attempt = |other: &TimedEvent<'_>| !other.facts().arguments_differ(&call.facts);
        let is_far_off = match began - started {
            early if early < -AT_ONCE && is_for_another => true,
            // A duration may count from an earlier attempt.
            early if early < -PROMPT => self.is_exact && !around(&self.own_starts, began, AT_ONCE).any(is_an_attempt),
            late if late > TOLERATED_SKEW => {
                self.is_exact || call.writer.hop == Hop::Client || self.all_starts.any_around(began)
            }
            late => late > PROMPT && self.is_exact && is_refusal,
        };
        let fits_badly = (began - started).abs() > SAME_INSTANT || is_for_another;
        is_far_off || (fits_badly && self.ends_of(start).any(is_its_own))
    }

    /// The ends whose duration leads back to this line.
    fn ends_of(&self, start: &TimedEvent<'_>) -> impl Iterator<Item = &'a TimedEvent<'a>> {
        fine_time(start).into_iter().flat_map(|at| around(&self.ends, at, SAME_INSTANT))
    }
}

fn around<'a>(
    sorted: &[(Moment, &'a TimedEvent<'a>)],
    at: Moment,
    margin: Span,
) -> impl Iterator<Item = &'a TimedEvent<'a>> {
    let later = &sorted[sorted.partition_point(|&(began, _)| began < at - margin)..];
    later.iter().take(NEIGHBOURS).take_while(move |&&(began, _)| began <= at + margin).map(|&(_, line)| line)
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
