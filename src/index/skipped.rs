//! The healthy calls that were not read in full, and how they count in a report.

use super::samples::{self, Samples};
use crate::base::time::{Moment, TimeBasis};
use crate::correlate::Time;
use crate::model::codes::Kind;
use crate::model::query::Selection;
use crate::model::report::Report;
use crate::verdict::Judgement;

#[derive(Default)]
pub struct Skipped {
    pub(super) patterns: Vec<SkippedCalls>,
    pub(super) samples: Samples,
    /// The references, keys and receipts whose calls were all kept.
    pub(super) sought: Vec<String>,
}

/// The skipped groups of one pattern.
#[derive(Default)]
pub(super) struct SkippedCalls {
    /// Those that were read in their stead.
    pub samples: Vec<usize>,
    /// The times of each one's first and last line.
    pub spans: Vec<(Moment, Moment)>,
    pub is_in_utc: bool,
}

/// Which healthy calls are to be read in full.
pub enum Depth {
    /// Those that could bear on a verdict, and those with one of these references, keys or receipts.
    Relevant(Vec<String>),
    All,
}

#[derive(Default)]
pub struct Counts {
    healthy: usize,
    writes: usize,
    filtered_out: usize,
    starts: Vec<Moment>,
}

impl Counts {
    pub fn add_to(self, report: &mut Report) {
        report.starts.extend(self.starts);
        let summary = &mut report.summary;
        summary.healthy += self.healthy;
        summary.writes += self.writes;
        summary.filtered_out += self.filtered_out;
    }
}

impl Skipped {
    /// Fails with the depth that is needed, if a report on this selection cannot be made without them.
    pub fn count(&self, judgement: &Judgement<'_>, selection: &Selection) -> Result<Counts, Depth> {
        let verdicts = &judgement.verdicts;
        let mut counts = Counts::default();
        if self.patterns.is_empty() {
            return Ok(counts);
        }
        // Any confirmed write up to then can speak against `--complete-until`.
        if judgement.exports.declared.is_some() {
            return Err(Depth::All);
        }
        self.check_listed(judgement, selection)?;
        let standings = samples::assess(&self.samples, verdicts, &judgement.correlation.forest);
        let by_tool = Selection { tools: selection.tools.clone(), ..Selection::default() };
        for calls in &self.patterns {
            let healthy = |sample| standings.get(sample).filter(|standing| standing.is_healthy()).ok_or(Depth::All);
            let standings = calls.samples.iter().map(healthy).collect::<Result<Vec<_>, _>>()?;
            let model = standings.first().filter(|model| standings.iter().all(|other| other.actions == model.actions));
            let model = &model.ok_or(Depth::All)?.verdicts;
            let in_time = match selection.since.or(selection.until) {
                _ if !selection.refs.is_empty() => 0,
                None => calls.spans.len(),
                Some(_) if model.len() == 1 => calls.count_in_time(judgement, selection).ok_or(Depth::All)?,
                Some(_) => return Err(Depth::All),
            };
            for verdict in model.iter().map(|&position| &verdicts[position]) {
                let selected = if judgement.is_selected(verdict, &by_tool) { in_time } else { 0 };
                counts.healthy += selected;
                if calls.is_in_utc && selected == calls.spans.len() {
                    counts.starts.extend(calls.spans.iter().map(|span| span.0));
                }
                counts.writes += if verdict.kind == Kind::Write { selected } else { 0 };
                counts.filtered_out += calls.spans.len() - selected;
            }
        }
        Ok(counts)
    }

    /// Fails if the selection would list one of them.
    fn check_listed(&self, judgement: &Judgement<'_>, selection: &Selection) -> Result<(), Depth> {
        let verdicts = &judgement.verdicts;
        let is_unseen = |value: &&String| {
            let named = Selection { refs: vec![(*value).clone()], ..Selection::default() };
            !verdicts.iter().any(|verdict| judgement.is_selected(verdict, &named))
        };
        let unseen: Vec<&String> = selection.refs.iter().filter(is_unseen).collect();
        let may_be_action_id = |value: &&String| {
            verdicts.first().is_some_and(|verdict| verdict.id.len() == value.len())
                && value.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        if unseen.iter().any(|value| !self.sought.contains(value)) {
            Err(Depth::Relevant([&self.sought[..], &selection.refs].concat()))
        } else if unseen.iter().any(may_be_action_id) || (selection.all && selection.refs.is_empty()) {
            Err(Depth::All)
        } else {
            Ok(())
        }
    }
}

impl SkippedCalls {
    /// `None` if their times are not those that the report would show.
    fn count_in_time(&self, judgement: &Judgement<'_>, selection: &Selection) -> Option<usize> {
        let timeline = judgement.timeline;
        let times = || timeline.events.iter().filter_map(|line| line.time);
        let on_one_wall_clock = || timeline.writers.len() == 1 && times().all(|time| time.basis == TimeBasis::Local);
        let basis = if self.is_in_utc { TimeBasis::Utc } else { on_one_wall_clock().then_some(TimeBasis::Local)? };
        let is_in_time = |&&(first, last): &&(Moment, Moment)| {
            judgement.is_in_time([first, last].map(|at| Time { basis, ..Time::utc(at) }).into_iter(), selection)
        };
        timeline.skews.is_empty().then(|| self.spans.iter().filter(is_in_time).count())
    }
}
