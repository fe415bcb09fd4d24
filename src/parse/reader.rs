//! Records go in one by one; when all are in, their events come out.

use foldhash::{HashMap, HashMapExt, HashSet};

use super::classify::nearby_steps::{self, NearbyStep, RefusedCall};
use super::classify::pasted::{self, Restarts};
use super::classify::{
    context_fields, echoes, formats, helpers, logs, other_work, receipts, retractions, speakers, transport_answers,
    updates, values,
};
use super::layouts::parsers::Parsers;
use super::parsed_record::ParsedRecord;
use super::rules::remarks::Remarks;
use super::rules::undoing;
use super::structures::calls::collector::Collector;
use super::structures::row;
use super::syntax::tool_names::Known;
use crate::base::threads;
use crate::base::time::Stamp;
use crate::input::{Form, Record};
use crate::model::event::Event;
use crate::model::limits::NEIGHBOURS;
use crate::model::place::{FileId, Place};

pub struct Parsed {
    /// In the order of the lines.
    pub events: Vec<Event>,
    /// The time of each stream's last line, even one that is noise.
    pub last_times: Vec<(FileId, String, Stamp)>,
    /// A line among these that tells of a write bears on the verdict, though it gives no event.
    pub refused_calls: Vec<RefusedCall>,
    pub restarts: Restarts,
    /// Those that some line names beyond doubt.
    pub tools: Known,
    /// How some line reads may turn on the lines of other calls, so none of those can be skipped.
    pub leans_on_other_calls: bool,
}

/// Reads records one by one.
pub struct Reader<'a> {
    parsers: &'a Parsers,
    /// The records that said something, or may once more tools are known.
    kept: Vec<ParsedRecord>,
    known: Known,
    /// By file and stream: the entry that a traceback would explain, and the last time seen.
    latest: HashMap<(FileId, String), (Option<usize>, Option<Stamp>)>,
    structures: Collector,
    /// The ids on the lines that were not understood, and not kept.
    unexplained_ids: HashSet<String>,
    undone_ids: HashSet<String>,
    remarks: Remarks,
    rollbacks: Vec<(Place, String)>,
    steps: Vec<NearbyStep>,
    sizes: logs::LineCounts,
    /// The file and stream of the last row of an export.
    export: Option<(FileId, String)>,
    held: (u64, u64),
}

impl<'a> Reader<'a> {
    pub fn new(parsers: &'a Parsers) -> Self {
        Self {
            parsers,
            kept: Vec::new(),
            known: Known::default(),
            latest: HashMap::new(),
            structures: Collector::default(),
            unexplained_ids: HashSet::default(),
            undone_ids: HashSet::default(),
            remarks: Remarks::default(),
            rollbacks: Vec::new(),
            steps: Vec::new(),
            sizes: logs::LineCounts::default(),
            export: None,
            held: (0, 0),
        }
    }

    /// Whether the record stands alone. A traceback may join the entry before it.
    pub fn push(&mut self, record: Record) -> bool {
        let latest = || self.latest.get(&(record.place.file, record.stream.clone()))?.0;
        if let Some(entry) = (record.form == Form::Trace).then(latest).flatten() {
            self.kept[entry].explain(&record.text, self.parsers, &self.known);
            return false;
        }
        self.add(ParsedRecord::of(record, self.parsers, &self.known))
    }

    /// As [`Self::push`] on each, but they are read on all threads. Words after a newly named tool are read again.
    pub fn push_all(&mut self, records: Vec<Record>, threads: usize) {
        let (parsers, known, tools) = (self.parsers, &self.known, self.known.len());
        let read_ahead = |record: &Record| {
            (threads > 1 && record.form != Form::Trace).then(|| ParsedRecord::of(record.clone(), parsers, known))
        };
        for (ahead, record) in std::iter::zip(threads::map(&records, threads, read_ahead), records) {
            match ahead.filter(|parsed| self.known.len() == tools || parsed.is_known_structure()) {
                Some(parsed) => self.add(parsed),
                None => self.push(record),
            };
        }
    }

    /// How many records it holds something of, and their bytes.
    pub fn held(&self) -> (u64, u64) {
        self.held
    }

    fn add(&mut self, mut parsed: ParsedRecord) -> bool {
        if let Some(parts) = parsed.as_start_and_end(self.parsers, &self.known) {
            return parts.map(|part| self.push(part))[0];
        }
        let mut above = self.kept.iter_mut().rev().take(NEIGHBOURS).filter(|_| parsed.detail.is_some());
        let above = above.find(|above| above.statements().iter().any(|statement| !statement.facts.is_unworded));
        if above.is_some_and(|above| above.take_detail(&parsed, self.parsers, &self.known)) {
            return true;
        }
        if self.kept.last().is_some_and(|above| above.is_just_above(&parsed) && above.lacks_receipt()) {
            parsed.read_as_record(self.parsers, &self.known);
        }
        // A program's rollback does not undo the record with which its request has just been answered.
        let is_answered =
            matches!(&self.kept[..], [.., answer, record] if answer.lacks_receipt() && answer.is_just_above(record));
        self.undone_ids
            .extend(self.kept.last().filter(|_| !is_answered).and_then(|above| above.rolled_back_by(&parsed)));
        parsed.follow_export(&mut self.export);
        let (explained, last_time) = self.latest.entry((parsed.file(), parsed.stream().to_owned())).or_default();
        parsed.time_above = *last_time;
        *last_time = parsed.stamp.or(*last_time);
        *explained = parsed.is_alarm.then_some(self.kept.len());
        self.known.extend(parsed.certain_tools().map(str::to_owned));
        let structure = parsed.structure.take();
        if parsed.is_worth_keeping() || structure.as_ref().is_some_and(|found| !found.parts.is_empty()) {
            self.held = (self.held.0 + 1, self.held.1 + parsed.text().len() as u64);
        }
        // The collector may yet claim it, and knows it by its position.
        let may_be_claimed = structure.as_ref().is_some_and(|found| !found.is_known);
        if let Some(found) = structure {
            self.known.extend(found.tools().map(str::to_owned));
            self.structures.add(parsed.record(), *found, self.kept.len());
        }
        self.undone_ids.extend(std::mem::take(&mut parsed.undone_ids));
        self.remarks.add(parsed.file(), std::mem::take(&mut parsed.remarked_ids));
        self.rollbacks.extend(std::mem::take(&mut parsed.rolled_back).into_iter().map(|id| (parsed.place(), id)));
        self.steps.extend(NearbyStep::take_from(&mut parsed));
        self.sizes.note(parsed.place());
        if parsed.is_worth_keeping() || may_be_claimed {
            self.kept.push(parsed);
        } else {
            self.unexplained_ids.extend(parsed.unexplained_ids);
        }
        true
    }

    pub fn finish(mut self, threads: usize) -> Parsed {
        let restarts = pasted::split(&mut self.kept);
        context_fields::drop(&mut self.kept, &self.known, self.parsers);
        self.steps.extend(self.kept.iter_mut().filter_map(NearbyStep::take_from));
        let leans_on_other_calls = formats::apply(&mut self.kept, &mut self.known, self.parsers);
        echoes::apply(&mut self.kept, &self.known, self.parsers);
        speakers::apply(&mut self.kept);
        self.unexplained_ids.extend(formats::unexplained_ids(&self.kept));
        self.unexplained_ids.extend(other_work::apply(&mut self.kept, &self.parsers.vocabulary));
        let lines = self.kept.into_iter().map(|parsed| parsed.into_events(self.parsers));
        let mut events = self.structures.finish(lines, &self.parsers.vocabulary, threads);
        updates::keep_new_states(&mut events);
        self.unexplained_ids.extend(helpers::apply(&mut events));
        transport_answers::drop(&mut events);
        values::apply(&mut events, &restarts, &self.parsers.vocabulary, threads);
        receipts::choose(&mut events, &self.parsers.vocabulary);
        row::apply(&mut events, &self.parsers.vocabulary);
        values::mark_refusals_beside(self.unexplained_ids, &mut events);
        let refused_calls = nearby_steps::mark_refusals(self.steps, &mut events);
        updates::apply(&mut events);
        undoing::mark(&self.undone_ids, &mut events);
        self.remarks.count(&mut events);
        retractions::mark_records(self.rollbacks, &mut events);
        logs::drop_unrelated(&mut events, &self.sizes, &self.parsers.vocabulary);
        let mut last_times: Vec<_> =
            self.latest.into_iter().filter_map(|((file, stream), (_, time))| Some((file, stream, time?))).collect();
        last_times.sort_by(|one, other| (one.0, &one.1).cmp(&(other.0, &other.1)));
        Parsed { events, last_times, refused_calls, restarts, tools: self.known, leans_on_other_calls }
    }
}
