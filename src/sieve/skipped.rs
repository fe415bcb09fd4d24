//! The healthy calls that were not read in full, and how they count in a report.

use super::samples::{self, Samples};
use crate::account::Account;
use crate::correlate::{Basis, Time};
use crate::inquiry::Selection;
use crate::report::Summary;
use crate::terms::Kind;
use crate::time::Moment;
use crate::verdict::Verdict;

#[derive(Default)]
pub struct Skipped {
    pub(super) crowds: Vec<Crowd>,
    pub(super) samples: Samples,
    /// The references, keys and receipts whose calls were all kept.
    pub(super) sought: Vec<String>,
}

/// The skipped groups of one pattern.
#[derive(Default)]
pub(super) struct Crowd {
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
}

impl Counts {
    pub fn add_to(self, summary: &mut Summary) {
        summary.healthy += self.healthy;
        summary.writes += self.writes;
        summary.filtered_out += self.filtered_out;
    }
}

impl Skipped {
    /// Fails with the depth that is needed, if a report on this selection cannot be made without them.
    pub fn count(
        &self,
        account: &Account<'_>,
        verdicts: &[Verdict<'_>],
        selection: &Selection,
    ) -> Result<Counts, Depth> {
        let mut counts = Counts::default();
        if self.crowds.is_empty() {
            return Ok(counts);
        }
        self.check_listed(account, verdicts, selection)?;
        let standings = samples::assess(&self.samples, verdicts, &account.correlation.forest);
        let by_tool = Selection { tools: selection.tools.clone(), ..Selection::default() };
        for crowd in &self.crowds {
            let healthy = |sample| standings.get(sample).filter(|standing| standing.is_healthy()).ok_or(Depth::All);
            let standings = crowd.samples.iter().map(healthy).collect::<Result<Vec<_>, _>>()?;
            let model = standings.first().filter(|model| standings.iter().all(|other| other.actions == model.actions));
            let model = &model.ok_or(Depth::All)?.verdicts;
            let in_time = match selection.since.or(selection.until) {
                _ if !selection.refs.is_empty() => 0,
                None => crowd.spans.len(),
                Some(_) if model.len() == 1 => crowd.count_in_time(account, selection).ok_or(Depth::All)?,
                Some(_) => return Err(Depth::All),
            };
            for verdict in model.iter().map(|&position| &verdicts[position]) {
                let selected = if account.is_selected(verdict, &by_tool) { in_time } else { 0 };
                counts.healthy += selected;
                counts.writes += if verdict.kind == Kind::Write { selected } else { 0 };
                counts.filtered_out += crowd.spans.len() - selected;
            }
        }
        Ok(counts)
    }

    /// Fails if the selection would list one of them.
    fn check_listed(
        &self,
        account: &Account<'_>,
        verdicts: &[Verdict<'_>],
        selection: &Selection,
    ) -> Result<(), Depth> {
        let is_unseen = |value: &&String| {
            let named = Selection { refs: vec![(*value).clone()], ..Selection::default() };
            !verdicts.iter().any(|verdict| account.is_selected(verdict, &named))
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

impl Crowd {
    /// `None` if their times are not those that the report would show.
    fn count_in_time(&self, account: &Account<'_>, selection: &Selection) -> Option<usize> {
        let scene = account.scene;
        let times = || scene.sightings.iter().filter_map(|line| line.time);
        let on_one_wall_clock = || scene.writers.len() == 1 && times().all(|time| time.basis == Basis::Local);
        let basis = if self.is_in_utc { Basis::Utc } else { on_one_wall_clock().then_some(Basis::Local)? };
        let is_in_time = |&&(first, last): &&(Moment, Moment)| {
            account.is_in_time([first, last].map(|at| Time { basis, ..Time::utc(at) }).into_iter(), selection)
        };
        scene.skews.is_empty().then(|| self.spans.iter().filter(is_in_time).count())
    }
}
