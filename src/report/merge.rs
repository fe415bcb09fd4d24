//! The reports on the parts of a large input go in, and come out as if it had been judged whole.

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use crate::base::memory;
use crate::input::Manifest;
use crate::model::report::{ActionReport, Report};
use crate::verdict;

/// In bytes, with its advice, as measured on the benchmark's storms.
const COST_OF_ACTION: u64 = 5000;

/// Adds what `part` says of its actions. What it says of the input as a whole, `report` has already.
pub fn add(report: &mut Report, part: Report) {
    let (sum, more) = (&mut report.summary, part.summary);
    sum.actions += more.actions;
    sum.healthy += more.healthy;
    sum.hidden += more.hidden;
    sum.hidden_writes += more.hidden_writes;
    sum.writes += more.writes;
    sum.filtered_out += more.filtered_out;
    // A copy has no spare room, and holds on to none of the memory in which its part was judged.
    report.actions.extend_from_slice(&part.actions);
    report.starts.extend(part.starts);
    report.secrets.extend(part.secrets);
    report.samples.extend(part.samples);
    for form in part.unconfirmed {
        match report.unconfirmed.iter_mut().find(|known| (&known.tool, &known.form) == (&form.tool, &form.form)) {
            Some(known) => known.calls += form.calls,
            None => report.unconfirmed.push(form),
        }
    }
}

/// A log of which no call was read has the hops of the one that it is like.
pub fn lend_hops(report: &mut Report, manifest: &Manifest, like_logs: &HashMap<usize, usize>) {
    for (at, file) in manifest.files.iter().enumerate() {
        if let Some(&other) = like_logs.get(&file.source.0).filter(|_| report.files[at].hops.is_empty()) {
            report.files[at].hops = report.files[other].hops.clone();
        }
    }
}

/// Most urgent first. Of two that have one id, the later gets another.
pub fn put_in_order(actions: &mut [ActionReport]) {
    let mut by_time: Vec<&mut ActionReport> = actions.iter_mut().collect();
    by_time.sort_by_key(|action| action.rank.began);
    let mut taken = HashSet::default();
    by_time.into_iter().for_each(|action| make_id_unique(action, &mut taken));
    actions.sort_by_cached_key(|action| action.rank);
}

fn make_id_unique(action: &mut ActionReport, taken: &mut HashSet<String>) {
    if !taken.insert(action.id.clone()) {
        action.id = verdict::unique_id(action.rank.id_seed, taken);
    }
}

pub fn take_healthy(report: &mut Report) -> Vec<ActionReport> {
    report.actions.extract_if(.., |action| action.class.is_none() && !action.outcome_hidden).collect()
}

/// Fails if a report that is still growing has filled the memory.
pub fn ensure_room_for(report: &Report) -> Result<()> {
    let actions = report.actions.len() as u64;
    memory::ensure_room(actions * COST_OF_ACTION, actions)
}

/// Puts parts that follow one another in time, but may overlap, into one order.
pub struct InOrder {
    waiting: Vec<ActionReport>,
    secrets: Vec<String>,
    ids: HashSet<String>,
}

impl InOrder {
    pub fn after(waiting: Vec<ActionReport>) -> Self {
        Self { waiting, secrets: vec![], ids: HashSet::default() }
    }

    /// Takes in a part, and returns the actions that come before all of its own.
    pub fn release_before(&mut self, part: Report) -> Report {
        let first = part.actions.first().map(|action| action.rank);
        let ready = self.release(self.waiting.partition_point(|action| Some(action.rank) < first));
        self.waiting.extend(part.actions);
        self.waiting.sort_by_cached_key(|action| action.rank);
        self.secrets.extend(part.secrets);
        self.secrets.sort_unstable();
        self.secrets.dedup();
        ready
    }

    pub fn release_all(mut self) -> Report {
        self.release(self.waiting.len())
    }

    fn release(&mut self, count: usize) -> Report {
        let mut actions: Vec<ActionReport> = self.waiting.drain(..count).collect();
        actions.iter_mut().for_each(|action| make_id_unique(action, &mut self.ids));
        Report { actions, secrets: self.secrets.clone(), ..Report::default() }
    }
}
