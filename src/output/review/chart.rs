//! A report goes in; the number of calls and of failures in each stretch of time comes out.

use crate::base::time::{Moment, ReportTime, Span};
use crate::model::report::{ActionReport, Report};

const MOST_BARS: i64 = 40;
/// The lengths of a bar that people can count in, in seconds.
const STEPS: [i64; 14] = [1, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 10_800, 21_600, 86_400, 604_800];

pub struct Chart {
    pub bars: Vec<Bar>,
    pub caption: String,
    /// False when the healthy calls' times are not all known, and only failures are drawn.
    pub has_healthy: bool,
}

pub struct Bar {
    pub label: String,
    pub calls: usize,
    pub failed: usize,
}

impl Chart {
    /// Nothing, if a failure has no time, or all is over within a few bars.
    pub fn of(report: &Report, failed: &[&ActionReport]) -> Option<Self> {
        let start = |action: &&ActionReport| action.timeline.iter().find_map(|entry| entry.moment);
        let failures: Vec<Moment> = failed.iter().map(start).collect::<Option<_>>()?;
        let summary = &report.summary;
        let has_healthy = report.starts.len() == summary.actions + summary.healthy + summary.hidden;
        let calls = if has_healthy { &report.starts } else { &failures };
        let (first, last) = (*calls.iter().chain(&failures).min()?, *calls.iter().chain(&failures).max()?);
        let step = STEPS.into_iter().map(Span::seconds).find(|step| (last - first).0 / step.0 < MOST_BARS)?;
        let slot = |at: Moment| at.0.div_euclid(step.0);
        let mut bars: Vec<_> = (slot(first)..=slot(last))
            .map(|slot| Bar { label: label(Moment(slot * step.0), step, last - first), calls: 0, failed: 0 })
            .collect();
        let index = |at: Moment| usize::try_from(slot(at) - slot(first)).unwrap_or_default();
        calls.iter().for_each(|&at| bars[index(at)].calls += 1);
        failures.iter().for_each(|&at| bars[index(at)].failed += 1);
        bars.iter_mut().for_each(|bar| bar.calls = bar.calls.max(bar.failed));
        let is_utc = failed.iter().all(|action| action.first_seen.and_then(ReportTime::utc).is_some());
        let what = if has_healthy { "Calls and failures" } else { "Failures" };
        let caption = format!("{what} per {step}, by when each began{}", if is_utc { " (UTC)" } else { "" });
        (bars.len() > 3).then_some(Self { bars, caption, has_healthy })
    }

    pub fn tallest(&self) -> usize {
        self.bars.iter().map(|bar| bar.calls).max().unwrap_or(1)
    }
}

fn label(at: Moment, step: Span, whole: Span) -> String {
    let written = at.rfc3339();
    let part = match () {
        () if whole >= Span::minutes(24 * 60) => 5..16,
        () if step < Span::minutes(1) => 11..19,
        () => 11..16,
    };
    written.get(part).unwrap_or(&written).replace('T', " ")
}
