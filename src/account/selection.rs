//! Which verdicts are shown.

use wildmatch::WildMatch;

use super::Account;
use crate::correlate::{Basis, Time};
use crate::inquiry::Selection;
use crate::time::{Span, Stamp};
use crate::verdict::{Verdict, tool_name};

impl Account<'_> {
    pub(super) fn is_selected(&self, verdict: &Verdict<'_>, selection: &Selection) -> bool {
        let tool = tool_name(&verdict.action);
        let is_named = |value: &String| {
            let facts = &verdict.action.facts;
            let by_key = verdict.tries.iter().any(|one| one.key == Some(value) || one.key_sent.value() == Some(value));
            *value == verdict.id || facts.reference() == Some(value) || by_key || verdict.tally.receipts.contains(value)
        };
        let lines = || {
            verdict
                .action
                .roots
                .iter()
                .flat_map(|&root| self.correlation.forest.nodes(root))
                .flat_map(|node| &node.lines)
        };
        // An action with no time cannot be shown to lie outside the window.
        let reaches = |bound: Option<Stamp>, test: fn(Span, Stamp) -> bool| {
            let Some(bound) = bound else { return true };
            let mut offsets = lines().filter_map(|line| Some(self.after(line.time?, bound))).peekable();
            offsets.peek().is_none() || offsets.any(|offset| test(offset, bound))
        };
        (selection.tools.is_empty() || selection.tools.iter().any(|glob| WildMatch::new(glob).matches(tool)))
            && (selection.refs.is_empty() || selection.refs.iter().any(is_named))
            && reaches(selection.since, |offset, _| offset >= Span::ZERO)
            && reaches(selection.until, |offset, bound| offset < bound.precision.max(Span(1)))
    }

    /// How long after the bound a time is. What the bound leaves out is taken from the logs.
    fn after(&self, time: Time, bound: Stamp) -> Span {
        let offset = bound.offset.filter(|_| time.basis == Basis::Utc).unwrap_or_default();
        match bound.wall().filter(|_| time.basis != Basis::TimeOfDay) {
            Some(wall) => time.at - (wall - offset),
            None => {
                let apart = Span(time.at.0) - (bound.since_midnight - offset);
                apart - apart.rounded_to(Span::DAY)
            }
        }
    }
}
