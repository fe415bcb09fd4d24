//! A write tool goes in; whether we can find out what a call did, and repeat it safely, comes out. What the logs show
//! outranks what is declared.

use serde::Serialize;

use super::observed::Observed;
use super::probe::{Probe, ProbeOutcome};
use super::tool::{Assessment, Assurance, Tool};
use crate::base::text::counted;
use crate::config::Slot;

/// What to do when a call times out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Recovery {
    /// Ask the supplier what it holds.
    QueryOurRef,
    /// Send the same key and arguments again.
    ReplayKey,
}

impl Recovery {
    /// Asking changes nothing, so it comes first.
    pub fn choose(can_find_out: &Assessment, can_repeat: &Assessment) -> Option<Self> {
        let by_lookup = can_find_out.answer.is_yes().then_some(Self::QueryOurRef);
        by_lookup.or(can_repeat.answer.is_yes().then_some(Self::ReplayKey))
    }
}

pub fn can_find_out(tool: &Tool, observed: &Observed, probe: Option<&Probe>) -> Assessment {
    if tool.config.has_no_lookup() {
        return Assurance::No.because("The config says that the supplier cannot be asked.");
    }
    if let Some(reason) = nothing_to_search_for(tool, observed) {
        return Assurance::No.because(reason);
    }
    match probe.map(|probe| probe.outcome) {
        Some(ProbeOutcome::Found) => Assurance::Observed.because("The probe found a known write."),
        Some(ProbeOutcome::Missed | ProbeOutcome::Failed) => {
            Assurance::No.because("The configured lookup failed its probe.")
        }
        _ if observed.found_by_lookup.yes > 0 => Assurance::Observed.because("A lookup in the logs found a write."),
        _ if tool.config.live_lookup().is_some() => {
            Assurance::Declared.because("A lookup is configured, and not yet tried.")
        }
        _ => Assurance::Unknown.because("No lookup is configured, and none in the logs found a write."),
    }
}

pub fn can_repeat(tool: &Tool, observed: &Observed) -> Assessment {
    let broken = [
        (observed.key_honoured.no, "The supplier took one key twice"),
        (observed.key_stable.no, "The key changed between attempts"),
        (observed.key_forwarded.no, "The key did not reach the supplier"),
        (observed.key_sent.no, "No key shows"),
        (observed.duplicated, "A repeat made a duplicate"),
    ];
    if let Some((actions, what)) = broken.into_iter().find(|(actions, _)| *actions > 0) {
        return Assurance::No.because(format!("{what} in {}.", counted(actions, "action")));
    }
    match tool.config.dedupes {
        Some(false) => Assurance::No.because("The config says that the supplier does not deduplicate."),
        _ if observed.key_honoured.yes > 0 => {
            Assurance::Observed.because("A repeat under one key got the first result back.")
        }
        _ if takes_no_key(tool, observed) => Assurance::No.because("The tool has no parameter for a key."),
        _ if tool.config.forwards_key == Some(false) => {
            Assurance::No.because("The config says that the server does not pass the key on.")
        }
        Some(true) if !is_key_forwarded(tool, observed) => {
            Assurance::Unknown.because("No line shows the key reaching the supplier, and forwards_key is not declared.")
        }
        Some(true) => Assurance::Declared.because("The config says that the supplier deduplicates; no replay is seen."),
        None => Assurance::Unknown.because("Nothing says that the supplier enforces a key."),
    }
}

pub fn is_key_forwarded(tool: &Tool, observed: &Observed) -> bool {
    observed.key_forwarded.yes > 0 || tool.config.forwards_key == Some(true)
}

/// With no call to go by, the definition decides.
pub fn takes_no_key(tool: &Tool, observed: &Observed) -> bool {
    observed.actions == 0 && tool.definition.is_some() && tool.declared().key_parameter.is_none()
}

/// Why some calls could not be looked up, if that is so.
pub fn nothing_to_search_for(tool: &Tool, observed: &Observed) -> Option<String> {
    let needs = |slot: Slot| tool.config.live_lookup().map(|lookup| lookup.slots().any(|each| *each == slot));
    let needs_key = needs(Slot::Key).unwrap_or(false);
    // With none configured, a search goes by reference, unless the logs show one that did without.
    let needs_ref = needs(Slot::OurRef).unwrap_or(observed.found_by_lookup.yes == 0 || observed.ref_sent.yes > 0);
    let takes_no_ref = observed.actions == 0 && tool.definition.is_some() && tool.declared().ref_parameter.is_none();
    if needs_ref && observed.ref_sent.no > 0 {
        Some(format!("No reference to search for shows in {}.", counted(observed.ref_sent.no, "action")))
    } else if needs_ref && takes_no_ref {
        Some("The tool has no parameter for a reference to search for.".into())
    } else if needs_key && (observed.key_sent.no > 0 || takes_no_key(tool, observed)) {
        Some("The lookup searches by key, and not every call carries one.".into())
    } else {
        None
    }
}
