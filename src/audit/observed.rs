//! A write tool's actions go in; what they show about its keys and references comes out, whatever is declared.

use serde::Serialize;

use crate::model::codes::{Effect, FindingCode, Happening, Hop, LookupOutcome};
use crate::model::report::{ActionReport, AttemptReport, Citation, TimelineEntry};

const MOST_CITATIONS: usize = 3;

#[derive(Debug, Serialize)]
pub struct Observed {
    pub actions: usize,
    pub duplicated: usize,
    pub ref_sent: Counts,
    pub key_sent: Counts,
    /// Among actions with several attempts.
    pub key_stable: Counts,
    pub key_forwarded: Counts,
    /// A repeat under one key got the first result back.
    pub key_honoured: Counts,
    /// A lookup in the logs found the write.
    pub found_by_lookup: Counts,
    /// The shortest wait after which a client gave up.
    pub shortest_timeout: Option<CallDuration>,
    pub slowest_success: Option<CallDuration>,
}

/// How many actions show that something holds, and how many that it does not. The rest do not say.
#[derive(Debug, Serialize)]
pub struct Counts {
    pub yes: usize,
    pub no: usize,
    /// Lines that show a no, if there is one, or else a yes.
    pub evidence: Vec<Citation>,
}

#[derive(Debug, Serialize)]
pub struct CallDuration {
    pub ms: i64,
    pub evidence: Vec<Citation>,
}

/// What one action shows, and where.
pub type Observation<'a> = Option<(bool, &'a [Citation])>;

impl Counts {
    pub fn of(actions: &[&ActionReport], look: impl Fn(&ActionReport) -> Observation<'_>) -> Self {
        let (yes, no): (Vec<_>, Vec<_>) =
            actions.iter().filter_map(|action| look(action)).partition(|(holds, _)| *holds);
        let telling = if no.is_empty() { &yes } else { &no };
        let evidence = telling.iter().filter_map(|(_, lines)| lines.first()).take(MOST_CITATIONS).cloned().collect();
        Self { yes: yes.len(), no: no.len(), evidence }
    }
}

impl Observed {
    pub fn new(actions: &[&ActionReport]) -> Self {
        let attempts = || actions.iter().flat_map(|&action| action.attempts.iter().map(move |it| (action, it)));
        let timeouts = attempts().filter_map(|(action, attempt)| {
            let gave_up = |entry: &TimelineEntry| entry.hop == Hop::Client && entry.happening == Happening::GaveUp;
            Some((attempt.gave_up_after_ms?, line(action, attempt, gave_up)))
        });
        let successes =
            attempts().filter_map(|(action, it)| Some((it.succeeded_after_ms?, line(action, it, is_success))));
        let timing = |(ms, lines): (i64, &[Citation])| CallDuration { ms, evidence: lines.to_vec() };
        Self {
            actions: actions.len(),
            duplicated: actions.iter().filter(|action| action.effect == Effect::Duplicated).count(),
            ref_sent: Counts::of(actions, |action| sent(action, action.our_ref.as_ref())),
            key_sent: Counts::of(actions, |action| sent(action, action.keys.first())),
            key_stable: Counts::of(actions, key_stable),
            key_forwarded: Counts::of(actions, key_forwarded),
            key_honoured: Counts::of(actions, key_honoured),
            found_by_lookup: Counts::of(actions, found_by_lookup),
            shortest_timeout: timeouts.min_by_key(|(ms, _)| *ms).map(timing),
            slowest_success: successes.max_by_key(|(ms, _)| *ms).map(timing),
        }
    }
}

/// A no, if the action has one of these findings.
pub fn refuted_by<'a>(action: &'a ActionReport, codes: &[FindingCode]) -> Observation<'a> {
    action.findings.iter().find(|finding| codes.contains(&finding.code)).map(|finding| (false, &finding.evidence[..]))
}

/// The attempt's first line that passes `test`. A claim that no line holds cites none.
fn line<'a>(
    action: &'a ActionReport,
    attempt: &AttemptReport,
    test: impl Fn(&TimelineEntry) -> bool,
) -> &'a [Citation] {
    let mut own = action.timeline.iter().filter(|entry| entry.attempt.is_none_or(|number| number == attempt.number));
    own.find(|entry| test(entry)).map_or(&[], |entry| std::slice::from_ref(&entry.quote.at))
}

fn is_success(entry: &TimelineEntry) -> bool {
    entry.happening == Happening::Succeeded
}

fn holds(entry: &TimelineEntry, value: Option<&String>) -> bool {
    value.is_some_and(|value| entry.quote.text.contains(value))
}

/// The line that holds the value, or else the call that lacks it.
fn sent<'a>(action: &'a ActionReport, value: Option<&String>) -> Observation<'a> {
    let entry = action.timeline.iter().find(|entry| value.is_none() || holds(entry, value));
    Some((value.is_some(), entry.map_or(&[], |entry| std::slice::from_ref(&entry.quote.at))))
}

fn key_stable(action: &ActionReport) -> Observation<'_> {
    refuted_by(action, &[FindingCode::KeyChanged]).or_else(|| {
        let repeat = action.attempts.iter().filter(|attempt| attempt.key.is_some()).nth(1)?;
        Some((action.keys.len() == 1, line(action, repeat, |entry| holds(entry, repeat.key.as_ref()))))
    })
}

fn key_forwarded(action: &ActionReport) -> Observation<'_> {
    refuted_by(action, &[FindingCode::KeyNotForwarded]).or_else(|| {
        let shown = action.attempts.iter().filter_map(|attempt| {
            let forwarded = attempt.key_forwarded?;
            let is_request =
                |entry: &TimelineEntry| entry.happening == Happening::RequestSent || entry.hop == Hop::Supplier;
            let shows_it = |entry: &TimelineEntry| is_request(entry) && holds(entry, attempt.key.as_ref()) == forwarded;
            Some((forwarded, line(action, attempt, shows_it)))
        });
        shown.min_by_key(|(forwarded, _)| *forwarded)
    })
}

fn key_honoured(action: &ActionReport) -> Observation<'_> {
    refuted_by(action, &[FindingCode::KeyIgnored, FindingCode::KeyExpired])
        .filter(|_| action.effect == Effect::Duplicated)
        .or_else(|| {
            let replay = action.replays().find(|attempt| attempt.key.is_some())?;
            (action.keys.len() == 1).then_some((true, line(action, replay, is_success)))
        })
}

/// An empty lookup shows nothing: one that searches the wrong place is empty too.
fn found_by_lookup(action: &ActionReport) -> Observation<'_> {
    let found = action.lookups.iter().find(|lookup| lookup.outcome == LookupOutcome::Found)?;
    Some((true, &found.evidence))
}
