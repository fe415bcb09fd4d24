//! What a write tool's calls show, whatever is declared.

use serde::Serialize;

use crate::model::codes::{Effect, FindingCode, LookupOutcome};
use crate::model::report::{ActionReport, Citation};

const MOST_CITATIONS: usize = 3;

#[derive(Debug, Serialize)]
pub struct Observed {
    pub actions: usize,
    pub duplicated: usize,
    pub ref_sent: Tally,
    pub key_sent: Tally,
    /// Among actions with several attempts.
    pub key_stable: Tally,
    pub key_forwarded: Tally,
    /// A repeat under one key got the first result back.
    pub key_honoured: Tally,
    /// A lookup in the logs found the write.
    pub found_by_lookup: Tally,
    /// The shortest wait after which a client gave up.
    pub shortest_timeout: Option<Timing>,
    pub slowest_success: Option<Timing>,
}

/// How many actions show that something holds, and how many that it does not. The rest do not say.
#[derive(Debug, Serialize)]
pub struct Tally {
    pub yes: usize,
    pub no: usize,
    /// Lines that show a no, if there is one, or else a yes.
    pub evidence: Vec<Citation>,
}

#[derive(Debug, Serialize)]
pub struct Timing {
    pub ms: i64,
    pub evidence: Vec<Citation>,
}

/// What one action shows, and where.
pub type TimedEvent<'a> = Option<(bool, &'a [Citation])>;

impl Tally {
    pub fn of(actions: &[&ActionReport], look: impl Fn(&ActionReport) -> TimedEvent<'_>) -> Self {
        let (yes, no): (Vec<_>, Vec<_>) =
            actions.iter().filter_map(|action| look(action)).partition(|(holds, _)| *holds);
        let telling = if no.is_empty() { &yes } else { &no };
        let evidence = telling.iter().filter_map(|(_, lines)| lines.first()).take(MOST_CITATIONS).cloned().collect();
        Self { yes: yes.len(), no: no.len(), evidence }
    }
}

impl Observed {
    pub fn new(actions: &[&ActionReport]) -> Self {
        let attempts = || actions.iter().flat_map(|action| &action.attempts);
        let timeouts = attempts().filter_map(|attempt| Some((attempt.gave_up_after_ms?, attempt.evidence.first())));
        let successes = attempts().filter_map(|attempt| Some((attempt.succeeded_after_ms?, attempt.evidence.last())));
        let timing =
            |(ms, line): (i64, Option<&Citation>)| Timing { ms, evidence: line.into_iter().cloned().collect() };
        Self {
            actions: actions.len(),
            duplicated: actions.iter().filter(|action| action.effect == Effect::Duplicated).count(),
            ref_sent: Tally::of(actions, |action| Some((action.our_ref.is_some(), first_lines(action)))),
            key_sent: Tally::of(actions, |action| Some((!action.keys.is_empty(), first_lines(action)))),
            key_stable: Tally::of(actions, key_stable),
            key_forwarded: Tally::of(actions, key_forwarded),
            key_honoured: Tally::of(actions, key_honoured),
            found_by_lookup: Tally::of(actions, found_by_lookup),
            shortest_timeout: timeouts.min_by_key(|(ms, _)| *ms).map(timing),
            slowest_success: successes.max_by_key(|(ms, _)| *ms).map(timing),
        }
    }
}

/// A no, if the action has one of these findings.
pub fn refuted_by<'a>(action: &'a ActionReport, codes: &[FindingCode]) -> TimedEvent<'a> {
    action.findings.iter().find(|finding| codes.contains(&finding.code)).map(|finding| (false, &finding.evidence[..]))
}

fn first_lines(action: &ActionReport) -> &[Citation] {
    action.attempts.first().map_or(&[], |attempt| &attempt.evidence)
}

fn key_stable(action: &ActionReport) -> TimedEvent<'_> {
    refuted_by(action, &[FindingCode::KeyChanged]).or_else(|| {
        let repeat = action.attempts.iter().filter(|attempt| attempt.key.is_some()).nth(1)?;
        Some((action.keys.len() == 1, &repeat.evidence[..]))
    })
}

fn key_forwarded(action: &ActionReport) -> TimedEvent<'_> {
    refuted_by(action, &[FindingCode::KeyNotForwarded]).or_else(|| {
        let shown = action.attempts.iter().filter_map(|attempt| Some((attempt.key_forwarded?, &attempt.evidence[..])));
        shown.min_by_key(|(forwarded, _)| *forwarded)
    })
}

fn key_honoured(action: &ActionReport) -> TimedEvent<'_> {
    refuted_by(action, &[FindingCode::KeyIgnored, FindingCode::KeyExpired])
        .filter(|_| action.effect == Effect::Duplicated)
        .or_else(|| {
            let replay = action.replays().find(|attempt| attempt.key.is_some())?;
            (action.keys.len() == 1).then_some((true, &replay.evidence[..]))
        })
}

/// An empty lookup shows nothing: one that searches the wrong place is empty too.
fn found_by_lookup(action: &ActionReport) -> TimedEvent<'_> {
    let found = action.lookups.iter().find(|lookup| lookup.outcome == LookupOutcome::Found)?;
    Some((true, &found.evidence))
}
