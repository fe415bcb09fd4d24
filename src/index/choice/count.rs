//! A judgement on the lines that were read goes in; what the skipped groups add to its report comes out.

use foldhash::HashMap;

use super::index::{Health, Index, Need};
use super::samples::{GroupResult, Results};
use crate::base::time::TimeBasis;
use crate::correlate::Time;
use crate::index::groups::Group;
use crate::model::codes::Kind;
use crate::model::query::Selection;
use crate::model::report::Report;
use crate::verdict::Judgement;

#[derive(Default)]
pub struct Rest {
    /// Only its counts, its starts and its samples are filled in.
    pub counted: Report,
    /// The groups that cannot be counted without a verdict on each.
    pub to_judge: Vec<usize>,
    /// Healthy ones that are counted, and that the selection lists.
    pub to_list: Vec<usize>,
    /// Each log with a skipped group, and the log of that group's sample.
    pub like_logs: HashMap<usize, usize>,
}

impl Index {
    /// `None` if the samples of a pattern no longer agree.
    pub(super) fn count(
        &self,
        judgement: &mut Judgement<'_>,
        results: &Results,
        selection: &Selection,
    ) -> Option<Rest> {
        let mut by_pattern: Vec<(Vec<usize>, Vec<usize>)> = vec![Default::default(); self.health.len()];
        for (at, (group, need)) in std::iter::zip(&self.groups.all, &self.needs).enumerate() {
            let (samples, skipped) = &mut by_pattern[group.pattern as usize];
            match need {
                Need::Sample => samples.push(at),
                Need::Skipped if self.health_of(group) != Health::NoCall => skipped.push(at),
                _ => {}
            }
        }
        let mut rest = Rest::default();
        for ((samples, skipped), &health) in std::iter::zip(by_pattern, &self.health).filter(|it| !it.0.1.is_empty()) {
            let models: Vec<&GroupResult> = samples.iter().map(|at| results.get(at)).collect::<Option<_>>()?;
            let are_alike = models.iter().all(|model| model.actions == models[0].actions);
            let model = *models.first().filter(|model| !model.verdicts.is_empty())?;
            let sources = skipped.iter().map(|&at| self.groups.all[at].source as usize);
            rest.like_logs.extend(sources.map(|source| (source, self.groups.all[samples[0]].source as usize)));
            let is_unshown_read = |it: &GroupResult| it.only_reads() && are_left_out(judgement, it, selection);
            if models.iter().all(|it| it.calls == model.calls && is_unshown_read(it)) {
                rest.counted.summary.filtered_out += skipped.len() * model.calls;
            } else if health == Health::FailingReads {
                return None;
            } else if health == Health::Healthy {
                (are_alike && models.iter().all(|model| model.is_healthy())).then_some(())?;
                for coverage in &mut judgement.exports.coverage {
                    coverage.held_unread += skipped.len() * self.held(coverage, samples[0]);
                }
                self.count_healthy(judgement, model, skipped, selection, &mut rest);
            } else if are_alike && are_left_out(judgement, model, selection) {
                rest.counted.summary.filtered_out += skipped.len() * model.calls;
            } else {
                rest.to_judge.extend(skipped);
            }
        }
        rest.to_judge.sort_unstable();
        rest.to_list.sort_unstable();
        Some(rest)
    }

    fn count_healthy(
        &self,
        judgement: &Judgement<'_>,
        model: &GroupResult,
        skipped: Vec<usize>,
        selection: &Selection,
        rest: &mut Rest,
    ) {
        let selected = match selection.since.or(selection.until) {
            _ if selection.refs.iter().any(|value| may_be_id_of_skipped(judgement, value)) => None,
            _ if !selection.refs.is_empty() => Some(vec![]),
            None => Some(skipped.clone()),
            Some(_) => self.in_time(judgement, &skipped, selection).filter(|_| model.verdicts.len() == 1),
        };
        let Some(selected) = selected else { return rest.to_judge.extend(skipped) };
        let (by_tool, mut is_any_shown) = (Selection { tools: selection.tools.clone(), ..Selection::default() }, false);
        for verdict in model.verdicts.iter().map(|&position| &judgement.verdicts[position]) {
            let shown = if judgement.is_selected(verdict, &by_tool) { &selected[..] } else { &[] };
            let Report { summary, starts, samples, .. } = &mut rest.counted;
            summary.healthy += shown.len();
            summary.writes += if verdict.kind == Kind::Write { shown.len() } else { 0 };
            summary.filtered_out += skipped.len() - shown.len();
            samples.push((verdict.id.clone(), shown.len()));
            if shown.first().is_some_and(|&at| self.is_in_utc(&self.groups.all[at])) {
                starts.extend(shown.iter().map(|&at| self.groups.all[at].first));
            }
            is_any_shown |= !shown.is_empty();
        }
        if selection.all && is_any_shown {
            rest.to_list.extend(selected);
        }
    }

    pub(super) fn is_in_utc(&self, group: &Group) -> bool {
        self.groups.pattern(group).types(&self.types).all(|it| it.is_in_utc || it.row.is_some())
    }

    /// Of some groups of one pattern. `None` if their times are not those that the report would show.
    fn in_time(&self, judgement: &Judgement<'_>, groups: &[usize], selection: &Selection) -> Option<Vec<usize>> {
        let (timeline, first) = (judgement.timeline, &self.groups.all[groups[0]]);
        let times = || timeline.events.iter().filter_map(|line| line.time);
        let on_one_wall_clock = || timeline.writers.len() == 1 && times().all(|time| time.basis == TimeBasis::Local);
        let basis =
            if self.is_in_utc(first) { TimeBasis::Utc } else { on_one_wall_clock().then_some(TimeBasis::Local)? };
        let is_in_time = |&at: &usize| {
            let Group { first, last, .. } = self.groups.all[at];
            judgement.is_in_time([first, last].map(|at| Time { basis, ..Time::utc(at) }).into_iter(), selection)
        };
        let has_own_times = timeline.skews.is_empty()
            && self.groups.pattern(first).types(&self.types).all(|it| it.row.is_none() && !it.has_open_day);
        has_own_times.then(|| groups.iter().copied().filter(is_in_time).collect())
    }
}

/// Whether the selection leaves out every failed call of a pattern, and holds none that they could be attempts of.
pub fn are_left_out(judgement: &Judgement<'_>, model: &GroupResult, selection: &Selection) -> bool {
    let by_tool = Selection { tools: selection.tools.clone(), ..Selection::default() };
    let mut selected = judgement.verdicts.iter().filter(|verdict| judgement.is_selected(verdict, selection));
    !model.verdicts.iter().any(|&position| judgement.is_selected(&judgement.verdicts[position], &by_tool))
        || (!selection.refs.is_empty()
            && !selection.refs.iter().any(|value| may_be_id_of_skipped(judgement, value))
            && selected.all(|verdict| verdict.action.facts.our_ref.is_some()))
}

/// Whether a value is spelled as an action's id, and is nothing that was read.
pub fn may_be_id_of_skipped(judgement: &Judgement<'_>, value: &str) -> bool {
    let (verdicts, named) = (&judgement.verdicts, Selection { refs: vec![value.to_owned()], ..Selection::default() });
    verdicts.first().is_some_and(|verdict| verdict.id.len() == value.len())
        && value.bytes().all(|byte| byte.is_ascii_hexdigit())
        && !verdicts.iter().any(|verdict| judgement.is_selected(verdict, &named))
}
