//! Records become events: by a parser file's rule if one applies, else by structure and vocabulary.

mod answer;
mod cause;
mod ending;
mod frame;
mod general;
mod glance;
mod hindsight;
mod http;
mod layout;
mod library;
mod line;
mod meanings;
mod memo;
mod particulars;
mod prose;
mod record;
mod row;
pub mod sample;
mod scan;
mod second_look;
mod span;
mod statements;
mod tags;
mod tool;
mod transcript;
mod value;
mod vocabulary;

use std::hash::{DefaultHasher, Hash, Hasher};

use foldhash::{HashMap, HashMapExt};

pub use glance::{Glance, glance};
pub use layout::{Layout, Timer};
pub use library::Library;
use statements::Understanding;
pub use tool::Known;
pub use vocabulary::{NamePart, Vocabulary};

use crate::event::{Event, Facts, What};
use crate::input::{Form, Record};
use crate::terms::Hop;
use crate::time::Stamp;
use crate::workers;

/// One thing that a line says.
#[derive(Clone, Debug)]
struct Statement {
    what: What,
    facts: Facts,
    stamp: Option<Stamp>,
    hop: Option<Hop>,
    voice: u64,
    tool_is_certain: bool,
}

fn hash(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

pub struct Parsed {
    /// In the order of the lines.
    pub events: Vec<Event>,
    /// The time of each stream's last line, even one that is noise.
    pub last_times: Vec<(usize, String, Stamp)>,
    /// Those that some line names beyond doubt.
    pub tools: Known,
    /// How some line reads may turn on the lines of other calls, so none of those can be skipped.
    pub leans_on_other_calls: bool,
}

/// Reads records one by one.
pub struct Reader<'a> {
    library: &'a Library,
    /// The records that said something, or may once more tools are known.
    kept: Vec<Understanding>,
    known: Known,
    /// By file and stream: the entry that a traceback would explain, and the last time seen.
    latest: HashMap<(usize, String), (Option<usize>, Option<Stamp>)>,
    span_parents: HashMap<String, String>,
}

impl<'a> Reader<'a> {
    pub fn new(library: &'a Library) -> Self {
        Self {
            library,
            kept: Vec::new(),
            known: Known::default(),
            latest: HashMap::new(),
            span_parents: HashMap::new(),
        }
    }

    /// Whether the record stands alone. A traceback may join the entry before it.
    pub fn push(&mut self, record: Record) -> bool {
        let latest = || self.latest.get(&(record.place.file, record.stream.clone()))?.0;
        if let Some(entry) = (record.form == Form::Trace).then(latest).flatten() {
            self.kept[entry].explain(&record.text, self.library, &self.known);
            return false;
        }
        self.add(Understanding::of(record, self.library, &self.known))
    }

    /// As [`Self::push`] on each, but they are read on all threads. Those after a newly named tool are read again.
    pub fn push_all(&mut self, records: Vec<Record>, threads: usize) {
        let (library, known, tools) = (self.library, &self.known, self.known.len());
        let read_ahead = |record: &Record| {
            (threads > 1 && record.form != Form::Trace).then(|| Understanding::of(record.clone(), library, known))
        };
        for (ahead, record) in std::iter::zip(workers::map(&records, threads, read_ahead), records) {
            match ahead.filter(|_| self.known.len() == tools) {
                Some(understood) => self.add(understood),
                None => self.push(record),
            };
        }
    }

    fn add(&mut self, mut understood: Understanding) -> bool {
        if let Some(parts) = understood.as_start_and_end(self.library, &self.known) {
            return parts.map(|part| self.push(part))[0];
        }
        if self.kept.last().is_some_and(|above| above.is_just_above(&understood) && above.lacks_receipt()) {
            understood.read_as_record(self.library, &self.known);
        }
        let (explained, last_time) =
            self.latest.entry((understood.file(), understood.stream().to_owned())).or_default();
        understood.time_above = *last_time;
        *last_time = understood.stamp.or(*last_time);
        *explained = understood.is_alarm.then_some(self.kept.len());
        self.known.extend(understood.certain_tools().map(str::to_owned));
        self.span_parents.extend(understood.passing_span());
        if understood.is_worth_keeping() {
            self.kept.push(understood);
        }
        true
    }

    pub fn finish(mut self, threads: usize) -> Parsed {
        let leans_on_other_calls = second_look::apply(&mut self.kept, &mut self.known, self.library);
        let mut events = Vec::with_capacity(self.kept.iter().map(|understood| understood.statements().len()).sum());
        for understood in self.kept {
            events.extend(understood.into_events(self.library));
        }
        hindsight::apply(&mut events, &self.span_parents, &self.library.vocabulary, threads);
        let mut last_times: Vec<_> =
            self.latest.into_iter().filter_map(|((file, stream), (_, time))| Some((file, stream, time?))).collect();
        last_times.sort_by(|one, other| (one.0, &one.1).cmp(&(other.0, &other.1)));
        Parsed { events, last_times, tools: self.known, leans_on_other_calls }
    }
}
