//! The tools go in. Each configured lookup is tried on a write that is known to exist, and how it fared comes out.

use std::collections::BTreeMap;

use serde::Serialize;

use super::tool::Tool;
use crate::base::text::{counted, listed};
use crate::base::time::{Moment, ReportTime};
use crate::config::LiveLookup;
use crate::model::codes::{Effect, Kind};
use crate::model::query::Holdings;
use crate::model::report::ActionReport;
use crate::remote::lookup::{self, Search};

/// How many known writes are tried for one that has the values that the lookup needs.
const MOST_CANDIDATES: usize = 20;

#[derive(Debug, Serialize)]
pub struct Probe {
    pub outcome: ProbeOutcome,
    /// What happened, in one sentence.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ProbeOutcome {
    Found,
    /// It completed without the known write. In an incident, that would clear a retry.
    Missed,
    /// It could not look, or not at every page.
    Failed,
    /// No write is known that the lookup must show.
    NotRun,
}

impl Probe {
    pub fn has_failed(&self) -> bool {
        matches!(self.outcome, ProbeOutcome::Missed | ProbeOutcome::Failed)
    }
}

/// By tool name. `named` gives references to use in place of one from the logs. `tools` are not masked.
pub fn run(tools: &[Tool], named: &BTreeMap<String, String>, strict: bool) -> BTreeMap<String, Probe> {
    let writes = tools.iter().filter(|tool| tool.kind(strict) == Kind::Write);
    let probes = writes.filter_map(|tool| {
        let lookup = tool.config.live_lookup()?;
        let probe = match named.get(tool.name) {
            Some(reference) => judge(lookup::probe(&[Search::of_reference(lookup, reference)]), reference, &[]),
            None => from_logs(tool, lookup),
        };
        Some((tool.name.to_owned(), probe))
    });
    probes.collect()
}

fn from_logs(tool: &Tool, lookup: &LiveLookup) -> Probe {
    let now = Moment::now();
    let mut landed: Vec<_> =
        tool.actions.iter().filter(|it| matches!(it.effect, Effect::Executed | Effect::Duplicated)).collect();
    // The oldest is the surest to have reached the supplier's search.
    landed.sort_by_key(|action| (action.our_ref.is_none(), action.last_seen));
    let mut obstacle = "no write in the logs is known to have landed".to_owned();
    for action in landed.into_iter().take(MOST_CANDIDATES) {
        let subject = action.our_ref.as_ref().or(action.keys.first()).unwrap_or(&action.id);
        match Search::all_for(lookup, action) {
            Ok(searches) => {
                let probe = judge(lookup::probe(&searches), subject, &action.receipts);
                if probe.outcome != ProbeOutcome::Missed || has_settled(action, tool, now) {
                    return probe;
                }
                obstacle = format!("{subject} was not found, and is too recent for that to count");
                break;
            }
            Err(reason) => obstacle = reason,
        }
    }
    Probe { outcome: ProbeOutcome::NotRun, text: format!("Not probed: {obstacle}.") }
}

fn has_settled(action: &ActionReport, tool: &Tool, now: Moment) -> bool {
    let last_seen = action.last_seen.and_then(ReportTime::utc);
    last_seen.is_none_or(|then| (now - then).abs() >= tool.config.settle())
}

fn judge(holdings: Holdings, subject: &str, known_receipts: &[String]) -> Probe {
    let (outcome, what) = match holdings {
        Holdings::CouldNotLook(_, reason) => (ProbeOutcome::Failed, format!("could not look: {reason}")),
        Holdings::Partial(_, reason) => (ProbeOutcome::Failed, format!("got only part of the answer: {reason}")),
        Holdings::Complete(items) if items.is_empty() => {
            (ProbeOutcome::Missed, "found nothing, though it exists".into())
        }
        Holdings::Complete(items) => {
            let receipts: Vec<_> = items.iter().filter_map(|item| item.receipt.clone()).collect();
            let found = if receipts.is_empty() { counted(items.len(), "record") } else { listed(&receipts) };
            match known_receipts.iter().find(|known| !receipts.contains(known)) {
                Some(known) => {
                    (ProbeOutcome::Missed, format!("found {found} but not {known}; check the lookup's id and items"))
                }
                None => (ProbeOutcome::Found, format!("found {found}")),
            }
        }
    };
    Probe { outcome, text: format!("Asked about {subject}, and {what}.") }
}
