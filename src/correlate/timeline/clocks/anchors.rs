//! Finds a clock's zone and skew from values that its lines share with clocks already aligned.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::clock::{Clock, Skew};
use crate::base::time::{Moment, Span};
use crate::correlate::timeline::time::TimeAxis;
use crate::correlate::tools::Tools;
use crate::model::codes::Hop;
use crate::model::event::{Event, Outcome, What};
use crate::model::limits::{AFTERMATH, LIKELY_SKEW, NEXT_STEP, SAMPLE, TOLERATED_SKEW, WIDEST_ZONE, ZONE_STEP};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Token<'a> {
    Id(&'a str),
    Receipt(&'a str),
    /// A reference or a key, and whether it was read by: a lookup shares it with a write that is long over.
    Intent(&'a str, bool),
}

#[derive(Clone, Copy)]
struct Occurrence<'a> {
    at: Moment,
    event: &'a Event,
    hop: Hop,
    axis: TimeAxis,
    /// It is numbered so, or follows a failed call that gives no reference.
    may_be_a_retry: bool,
}

/// Where a token first appears, and where it first appears in a success.
#[derive(Clone, Copy)]
struct Appearance<'a> {
    first: Occurrence<'a>,
    succeeded: Option<Occurrence<'a>>,
}

/// In the order of the clock's lines.
type Appearances<'a> = IndexMap<Token<'a>, Appearance<'a>, RandomState>;

/// A token, where a clock shows it, and where one that is aligned does.
type Shared<'a> = (Token<'a>, Appearance<'a>, Appearance<'a>);

pub struct Anchors<'a> {
    tokens: HashMap<(Token<'a>, Hop), Appearance<'a>>,
    loose: Vec<Occurrence<'a>>,
    /// The references and keys with which the client called one tool again, seconds later.
    sent_again: HashSet<&'a str>,
}

impl<'a> Anchors<'a> {
    /// With none of the clocks aligned yet.
    pub fn new(clocks: &[Clock<'a>]) -> Self {
        let (mut first_sent, mut sent_again) = (HashMap::default(), HashSet::default());
        let clients = clocks.iter().filter(|clock| clock.hop == Hop::Client && clocks.len() > 2);
        for Occurrence { at, event, .. } in clients.flat_map(marks).filter(|mark| mark.event.what == What::CallSent) {
            for value in event.facts.labels() {
                let first = *first_sent.entry((value, &event.facts.tool)).or_insert(at);
                sent_again.extend((at - first > TOLERATED_SKEW).then_some(value));
            }
        }
        Self { tokens: HashMap::default(), loose: vec![], sent_again }
    }

    pub fn add(&mut self, clock: &Clock<'a>, tools: &Tools<'_>) {
        for (token, seen) in appearances(clock, tools) {
            let kept = self.tokens.entry((token, clock.hop)).or_insert(seen);
            kept.first = std::cmp::min_by_key(kept.first, seen.first, |mark| mark.at);
            kept.succeeded = kept.succeeded.or(seen.succeeded);
        }
        self.loose.extend(marks(clock).take(SAMPLE));
    }

    /// The tokens that mark one moment on both clocks, and whether the two share any at all.
    fn shared(&self, clock: &Clock<'a>, tools: &Tools<'_>) -> (Vec<Shared<'a>>, bool) {
        if self.tokens.is_empty() {
            return (vec![], false);
        }
        let own = appearances(clock, tools);
        let at_each_hop = |(&token, &mine)| {
            [Hop::Client, Hop::Server, Hop::Supplier].map(|hop| Some((token, mine, *self.tokens.get(&(token, hop))?)))
        };
        let mut shared: Vec<Shared<'a>> = own.iter().flat_map(at_each_hop).flatten().collect();
        let shares_any = !shared.is_empty();
        // A write may search for its own reference first, long before the lookup that the caller makes.
        let is_written =
            |write: Token<'a>, hop: Hop| own.contains_key(&write) || self.tokens.contains_key(&(write, hop));
        shared.retain(|&(token, _, theirs)| {
            !matches!(token, Token::Intent(value, true) if is_written(Token::Intent(value, false), theirs.first.hop))
        });
        (shared, shares_any)
    }

    /// The shift that most linked lines agree on, and the axis that it leads to.
    pub fn zone(&self, clock: &Clock<'a>, is_given: bool, tools: &Tools<'_>) -> Option<(Span, TimeAxis)> {
        let step = if is_given || clock.stated.1 { Span::DAY } else { ZONE_STEP };
        let mut votes: BTreeMap<(Span, TimeAxis), usize> = BTreeMap::new();
        let mut vote = |mine: Occurrence<'_>, theirs: Occurrence<'_>, early: Span, late: Span| {
            // An inner hop sees a call after an outer one, so the window leans that way.
            let (before, after) = if mine.hop >= theirs.hop { (early, late) } else { (late, early) };
            let lag = mine.at - theirs.at;
            let shift = -Span((lag + before).0.div_euclid(step.0) * step.0);
            let is_possible = !clock.stated.0 || shift.abs() <= WIDEST_ZONE + WIDEST_ZONE;
            if lag + shift <= after && is_possible {
                *votes.entry((shift, theirs.axis)).or_default() += 1;
            }
        };
        let (shared, _) = self.shared(clock, tools);
        for (_, mine, theirs) in &shared {
            vote(mine.first, theirs.first, LIKELY_SKEW, ZONE_STEP - LIKELY_SKEW);
        }
        for mine in marks(clock).take(if shared.is_empty() { SAMPLE } else { 0 }) {
            let is_alike = |theirs: &&Occurrence<'_>| {
                let (one, other) = (&mine.event.facts, &theirs.event.facts);
                let kinds_differ =
                    reads(mine.event, tools).zip(reads(theirs.event, tools)).is_some_and(|(one, other)| one != other);
                one.fits_intent(other) && !kinds_differ
            };
            for &theirs in self.loose.iter().filter(is_alike).take(4 * SAMPLE) {
                vote(mine, theirs, NEXT_STEP, AFTERMATH);
            }
        }
        let best = votes.into_iter().max_by_key(|&((shift, axis), count)| (count, Reverse((shift.abs(), axis))));
        best.map(|(choice, _)| choice)
    }

    /// The least shift that puts causes before their effects, if they stand the other way round.
    /// Notes whether the clock shares any value with those before it.
    pub fn skew(&self, clock: &mut Clock<'a>, tools: &Tools<'_>) -> Option<Skew> {
        let mut worst: Option<Skew> = None;
        let (mut shared, shares_any) = self.shared(clock, tools);
        clock.is_anchored = shares_any;
        shared.retain(|(_, mine, theirs)| mine.first.hop != theirs.first.hop && mine.first.axis == theirs.first.axis);
        let leeway = leeway(&shared);
        let shows_ends = marks(clock).any(|mark| mark.event.what.outcome().is_some());
        for (token, mine, theirs) in shared {
            let is_inner = mine.first.hop > theirs.first.hop;
            let (outer, inner) = if is_inner { (theirs, mine) } else { (mine, theirs) };
            let sent = Some(outer.first).filter(|mark| mark.event.what.is_start());
            let answered = outer.succeeded.filter(|answer| {
                // A record that was declined is followed by another try under the same reference.
                let stands = answer.event.facts.is_an_effect();
                !matches!(token, Token::Intent(..)) || (stands && inner.first.event.what.is_start())
            });
            let too_early = sent.and_then(|sent| Some((violation(sent, inner.first)?, sent)));
            let too_late = answered.and_then(|answered| Some((-violation(inner.first, answered)?, answered)));
            let Some((shift, outer_line)) = too_early.or(too_late) else { continue };
            let shift = if is_inner { shift } else { -shift };
            // A reference may first show on a retry, so it must not overrule what ids and receipts show.
            let (sent, seen) = (&outer.first.event.facts, &inner.first.event.facts);
            let names_differ = sent.names_another_call_than(seen) || sent.keys_differ(seen);
            // Of a call that the client sent twice, each deeper log may have kept another try.
            let is_sent_again = matches!(token, Token::Intent(value, _) if self.sent_again.contains(value));
            let may_be_a_retry = outer.first.may_be_a_retry || (outer.first.hop != Hop::Client && is_sent_again);
            let is_same_try = !may_be_a_retry && !names_differ;
            // A log that shows no ends cannot show that its call was the one that was answered.
            let is_same_try = is_same_try && (shows_ends || !is_inner);
            let is_credible = !matches!(token, Token::Intent(..)) || (is_same_try && leeway.contains(&shift));
            if is_credible
                && !inner.first.event.facts.exported
                && worst.is_none_or(|worst| worst.shift.abs() < shift.abs())
            {
                let lines = [outer_line.event.line.place, inner.first.event.line.place];
                worst = Some(Skew { writer: clock.writer, shift, lines });
            }
        }
        worst
    }
}

/// The shifts of a clock that leave each first try seen inside after it is sent, and each id and receipt before it
/// is answered.
fn leeway(shared: &[Shared<'_>]) -> RangeInclusive<Span> {
    let (mut least, mut most) = (-LIKELY_SKEW, LIKELY_SKEW);
    for (token, mine, theirs) in shared {
        let is_inner = mine.first.hop > theirs.first.hop;
        let (outer, inner) = if is_inner { (theirs, mine) } else { (mine, theirs) };
        let sent = Some(outer.first).filter(|mark| mark.event.what.is_start() && !mark.may_be_a_retry);
        let answered = outer.succeeded.filter(|_| !matches!(token, Token::Intent(..)));
        let from = sent.map_or(-LIKELY_SKEW, |sent| sent.at - inner.first.at - TOLERATED_SKEW);
        let to = answered.map_or(LIKELY_SKEW, |answered| answered.at - inner.first.at + TOLERATED_SKEW);
        let (from, to) = if is_inner { (from, to) } else { (-to, -from) };
        (least, most) = (least.max(from), most.min(to));
    }
    least..=most
}

/// By how much an effect precedes its cause, if by more than clocks and rounding explain.
fn violation(cause: Occurrence<'_>, effect: Occurrence<'_>) -> Option<Span> {
    let blur = effect.event.stamp?.precision;
    Some(cause.at - effect.at).filter(|&lead| lead > TOLERATED_SKEW + blur)
}

fn reads(event: &Event, tools: &Tools<'_>) -> Option<bool> {
    let by_tool = || event.facts.tool.as_deref().map(tools.is_read);
    let by_record = matches!(event.what, What::Recorded(_)).then_some(false);
    event.facts.writes().map(|writes| !writes).or_else(by_tool).or(by_record)
}

fn marks<'a>(clock: &Clock<'a>) -> impl Iterator<Item = Occurrence<'a>> {
    // A date with no time tells nothing of a zone.
    let is_timed = |event: &Event| event.stamp.is_some_and(|stamp| stamp.precision < Span::DAY);
    let is_work = move |event: &Event| is_timed(event) && (event.what.is_start() || event.what.outcome().is_some());
    let readings = clock.readings.iter().filter(move |(_, event, _)| is_work(event));
    let mut last_failures = HashMap::default();
    readings.map(move |&(_, event, at)| {
        let may_be_a_retry = event.facts.attempt > Some(1)
            || last_failures.get(&event.facts.tool).is_some_and(|&failed| at - failed <= LIKELY_SKEW);
        if matches!(&event.what, What::CallEnded(end) if !end.succeeded()) && event.facts.our_ref.is_none() {
            last_failures.insert(&event.facts.tool, at);
        }
        Occurrence { at, event, hop: clock.hop, axis: clock.axis, may_be_a_retry }
    })
}

fn appearances<'a>(clock: &Clock<'a>, tools: &Tools<'_>) -> Appearances<'a> {
    let mut found = Appearances::default();
    for mark in marks(clock) {
        let facts = &mark.event.facts;
        let reads = reads(mark.event, tools) == Some(true);
        let intents = facts.labels().map(|value| Token::Intent(value, reads));
        let ids = facts.ids.iter().map(|id| id.value.as_str()).chain(facts.parent.as_deref()).filter(|id| id.len() > 1);
        for token in ids.map(Token::Id).chain(intents).chain(facts.receipt().filter(|_| !reads).map(Token::Receipt)) {
            let seen = found.entry(token).or_insert(Appearance { first: mark, succeeded: None });
            seen.first = std::cmp::min_by_key(seen.first, mark, |mark| mark.at);
            seen.succeeded =
                seen.succeeded.or(Some(mark).filter(|_| mark.event.what.outcome() == Some(&Outcome::Succeeded)));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use crate::model::codes::FindingCode;
    use crate::testing::example;

    #[test]
    fn a_clock_is_skewed_only_if_linked_lines_stand_in_an_impossible_order_by_over_two_seconds() {
        for (made, is_skewed) in [("01:05.0", false), ("00:58.5", false), ("00:50.0", true)] {
            let logs = format!(
                "agent.log
                01:00.0 calling tool create_booking request_id=c81f
                01:30.0 tool create_booking timed out request_id=c81f
                supplier.log
                {made} booking created booking_id=BK-7710 request_id=c81f"
            );
            assert_eq!(example::action(&logs, "").has_finding(FindingCode::ClockSkew), is_skewed, "{made}");
        }
    }
}
