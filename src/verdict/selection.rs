//! A verdict and the user's filters go in; whether it is shown comes out.

use wildmatch::WildMatch;

use super::judgement::{Judgement, Verdict};
use super::kind::tool_name;
use crate::base::time::{Span, Stamp, TimeBasis};
use crate::correlate::Time;
use crate::model::query::Selection;

impl Judgement<'_> {
    pub fn is_selected(&self, verdict: &Verdict<'_>, selection: &Selection) -> bool {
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
        (selection.tools.is_empty() || selection.tools.iter().any(|glob| WildMatch::new(glob).matches(tool)))
            && (selection.refs.is_empty() || selection.refs.iter().any(is_named))
            && self.is_in_time(lines().filter_map(|line| line.time), selection)
    }

    /// An action with no time cannot be shown to lie outside the window.
    pub fn is_in_time(&self, times: impl Iterator<Item = Time>, selection: &Selection) -> bool {
        let mut times = times.peekable();
        let (mut is_since, mut is_until) = (selection.since.is_none(), selection.until.is_none());
        if (is_since && is_until) || times.peek().is_none() {
            return true;
        }
        for time in times {
            is_since |= selection.since.is_some_and(|bound| self.after(time, bound) >= Span::ZERO);
            is_until |= selection.until.is_some_and(|bound| self.after(time, bound) < bound.precision.max(Span(1)));
        }
        is_since && is_until
    }

    /// How long after the bound a time is. What the bound leaves out is taken from the logs.
    fn after(&self, time: Time, bound: Stamp) -> Span {
        let offset = bound.offset.filter(|_| time.basis == TimeBasis::Utc).unwrap_or_default();
        match bound.wall().filter(|_| time.basis != TimeBasis::TimeOfDay) {
            Some(wall) => time.at - (wall - offset),
            None => {
                let apart = Span(time.at.0) - (bound.since_midnight - offset);
                apart - apart.rounded_to(Span::DAY)
            }
        }
    }
}
