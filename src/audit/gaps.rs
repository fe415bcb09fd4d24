//! A write tool goes in; what stands between it and a sure recovery comes out, with how to close each gap.

use serde::Serialize;

use super::observed::Observed;
use super::probe::{Probe, ProbeOutcome};
use super::recovery::{is_key_forwarded, nothing_to_search_for, takes_no_key};
use super::tool::{Assurance, Tool};
use crate::base::time::Span;
use crate::model::report::Citation;
use crate::report::words::{ASK_ABOUT_KEYS, DESCRIBE_LOOKUP, KEY_RULE};

#[derive(Debug, Serialize)]
pub struct Gap {
    /// Stable. Where a finding means the same, it is that finding's code.
    pub code: &'static str,
    pub fix: String,
    pub evidence: Vec<Citation>,
}

fn gap(applies: bool, code: &'static str, fix: &str, evidence: &[Citation]) -> Option<Gap> {
    applies.then(|| Gap { code, fix: fix.to_owned(), evidence: evidence.to_vec() })
}

pub fn find(tool: &Tool, observed: &Observed, probe: Option<&Probe>, can_repeat: Assurance) -> Vec<Gap> {
    let hint = gap(
        tool.declared().idempotent_hint == Some(true) && !can_repeat.is_yes(),
        "hint_not_enforced",
        "idempotentHint invites clients to repeat the call, and nothing is behind it. Remove it, or enforce a key.",
        tool.definition.map(|definition| std::slice::from_ref(&definition.evidence)).unwrap_or_default(),
    );
    let gaps = in_lookup(tool, observed, probe).into_iter().chain(in_key(tool, observed));
    gaps.chain([hint, short_timeout(observed)]).flatten().collect()
}

fn in_lookup(tool: &Tool, observed: &Observed, probe: Option<&Probe>) -> [Option<Gap>; 4] {
    let outcome = probe.map(|probe| probe.outcome);
    [
        gap(
            !tool.config.has_no_lookup() && nothing_to_search_for(tool, observed).is_some(),
            "no_reference",
            "Send our own reference with every call, log it, and have the supplier store it. If it is there under an \
             unusual name, set ref_field.",
            if observed.ref_sent.no > 0 { &observed.ref_sent.evidence } else { &[] },
        ),
        gap(tool.config.lookup.is_none(), "no_lookup", DESCRIBE_LOOKUP, &[]),
        gap(probe.is_some_and(Probe::has_failed), "lookup_broken", "Mend the lookup, and run the probe again.", &[]),
        gap(
            outcome == Some(ProbeOutcome::NotRun),
            "lookup_not_probed",
            "Name a write that the supplier holds, with --probe TOOL=REF.",
            &[],
        ),
    ]
}

fn in_key(tool: &Tool, observed: &Observed) -> [Option<Gap>; 6] {
    let Observed { key_sent, key_stable, key_forwarded, key_honoured, .. } = observed;
    let keyless = key_sent.no > 0 || takes_no_key(tool, observed);
    [
        gap(keyless && tool.config.dedupes != Some(false), "no_key", KEY_RULE, &key_sent.evidence),
        gap(
            key_stable.no > 0,
            "key_changed",
            "Make the key once, outside the model, and reuse it on every attempt.",
            &key_stable.evidence,
        ),
        gap(
            key_forwarded.no > 0,
            "key_not_forwarded",
            "Have the server pass the caller's key on unchanged.",
            &key_forwarded.evidence,
        ),
        gap(
            tool.config.dedupes == Some(true) && !keyless && key_forwarded.no == 0 && !is_key_forwarded(tool, observed),
            "forwarding_unproven",
            "Log the key on the request to the supplier, or declare forwards_key = true.",
            &[],
        ),
        gap(
            key_honoured.no > 0,
            "key_ignored",
            "Do not rely on this supplier's keys: have the server look before it repeats.",
            &key_honoured.evidence,
        ),
        gap(
            tool.config.dedupes.is_none() && key_sent.yes > 0 && key_honoured.no == 0,
            "dedupes_undeclared",
            ASK_ABOUT_KEYS,
            &[],
        ),
    ]
}

fn short_timeout(observed: &Observed) -> Option<Gap> {
    let (timeout, slowest) = (observed.shortest_timeout.as_ref()?, observed.slowest_success.as_ref()?);
    let fix = format!(
        "The client gives up after {}, and a write has taken {}. Wait longer than the supplier's slowest answers.",
        Span::millis(timeout.ms),
        Span::millis(slowest.ms)
    );
    gap(timeout.ms < slowest.ms, "timeout_too_short", &fix, &[&timeout.evidence[..], &slowest.evidence].concat())
}
