//! Records go in as their file lists them, and come out oldest first, since a line is read by those before it.
//!
//! Log consoles and `journalctl -r` put the newest line on top.

use foldhash::{HashMap, HashSet};

use super::layouts::parsers::Parsers;
use super::parsed_record::ParsedRecord;
use super::syntax::tool_names::Known;
use crate::base::time::Span;
use crate::input::{Form, Record};
use crate::model::place::FileId;

/// So many of a file's first records show which way it runs.
const SAMPLE: usize = 256;
/// A stream is not looked at further once its times have risen so much more often than they fell, or so many of its
/// records in a row had none.
const CLEAR_LEAD: usize = 3;
const MOST_UNTIMED: usize = 16;
/// A longer file is turned round in parts, to bound the memory.
const MOST_BYTES: usize = 32 << 20;

pub struct OldestFirst<'a> {
    parsers: &'a Parsers,
    file: Option<FileId>,
    held: Vec<Record>,
    bytes: usize,
    /// Its first records have shown that no stream of the file runs newest first.
    is_in_order: bool,
    /// The files in which some stream was turned round.
    pub turned: Vec<FileId>,
}

impl<'a> OldestFirst<'a> {
    pub fn new(parsers: &'a Parsers) -> Self {
        Self { parsers, file: None, held: vec![], bytes: 0, is_in_order: false, turned: vec![] }
    }

    /// Adds to `ready` the records whose turn has come.
    pub fn offer(&mut self, record: Record, ready: &mut Vec<Record>) {
        if self.file != Some(record.place.file) {
            self.release(ready);
            (self.file, self.is_in_order) = (Some(record.place.file), false);
        }
        if self.is_in_order {
            return ready.push(record);
        }
        self.bytes += size_of::<Record>() + record.text.len();
        self.held.push(record);
        if self.bytes > MOST_BYTES {
            self.release(ready);
        } else if self.held.len() == SAMPLE && self.falling_streams().is_empty() {
            (self.bytes, self.is_in_order) = (0, true);
            ready.append(&mut self.held);
        }
    }

    /// Adds all that is held to `ready`.
    pub fn release(&mut self, ready: &mut Vec<Record>) {
        let streams = self.falling_streams();
        let (falling, others): (Vec<_>, Vec<_>) = self.held.drain(..).partition(|it| streams.contains(&it.stream));
        (self.bytes, self.is_in_order) = (0, streams.is_empty());
        self.turned.extend(self.file.filter(|_| !falling.is_empty()));
        ready.extend(others);
        // A record with no time, such as a traceback, stays under the one above it.
        let mut entries: Vec<Vec<Record>> = Vec::new();
        for record in falling {
            match entries.last_mut().filter(|_| self.read(&record).is_none_or(|parsed| parsed.stamp.is_none())) {
                Some(entry) => entry.push(record),
                None => entries.push(vec![record]),
            }
        }
        ready.extend(entries.into_iter().rev().flatten());
    }

    fn falling_streams(&self) -> HashSet<String> {
        let mut streams: HashMap<&str, Vec<&Record>> = HashMap::default();
        self.held.iter().for_each(|record| streams.entry(&record.stream).or_default().push(record));
        let falling = streams.into_iter().filter(|(_, records)| records.len() > 1 && self.is_falling(records));
        falling.map(|(stream, _)| stream.to_owned()).collect()
    }

    /// Whether the times of one stream's records mostly fall. Histories and spans are in an order of their own.
    fn is_falling(&self, records: &[&Record]) -> bool {
        let (mut last, mut rises, mut falls, mut untimed) = (None, 0, 0, 0);
        for parsed in records.iter().map(|record| self.read(record)) {
            let is_structure = parsed.as_ref().is_some_and(ParsedRecord::is_known_structure);
            let stamp = parsed.and_then(|parsed| parsed.stamp).filter(|_| !is_structure);
            let step = stamp.zip(last).map_or(Span::ZERO, |(next, last)| next.since(last));
            (rises, falls) = (rises + usize::from(step > Span::ZERO), falls + usize::from(step < Span::ZERO));
            (last, untimed) = (stamp.or(last), if stamp.is_some() { 0 } else { untimed + 1 });
            let has_no_times = untimed >= MOST_UNTIMED || (is_structure && last.is_none());
            if rises >= falls + CLEAR_LEAD || (has_no_times && falls <= 2 * rises) {
                break;
            }
        }
        falls > 2 * rises
    }

    /// `None` for a row or a traceback.
    fn read(&self, record: &Record) -> Option<ParsedRecord> {
        (record.form == Form::Entry).then(|| ParsedRecord::of(record.clone(), self.parsers, &Known::default()))
    }
}

#[cfg(test)]
mod tests {
    use crate::model::codes::Effect;
    use crate::testing::example;

    fn effect_both_ways(lines: &[&str]) -> [Effect; 2] {
        let newest_first: Vec<&str> = lines.iter().rev().copied().collect();
        [lines, &newest_first].map(|lines| example::action(&format!("server.log\n{}", lines.join("\n")), "").effect)
    }

    #[test]
    fn an_earlier_step_keeps_a_refused_call_open_whichever_way_its_log_runs() {
        let lines = [
            "00:01.0 INFO [pool-1] calling tool create_order request_id=c81f",
            "00:01.1 DEBUG [pool-1] INSERT INTO orders (sku) VALUES ('A-1')",
            "00:01.3 WARN [pool-1] POST https://shop.example/orders status=429 request_id=c81f",
            "00:01.4 ERROR [pool-1] tool create_order failed status=429 request_id=c81f",
        ];
        assert_eq!(effect_both_ways(&lines), [Effect::Unknown; 2]);
    }

    #[test]
    fn a_body_stays_with_its_answer() {
        let lines = [
            "00:00.0 calling tool book_van day=4",
            "00:00.1 --> POST https://vans.example/bookings",
            "00:00.8 <-- 200 https://vans.example/bookings (701ms)",
            r#"00:00.9 {"ok":false}"#,
            "00:09.0 tool book_van timed out",
        ];
        assert_eq!(effect_both_ways(&lines), [Effect::Unknown; 2]);
    }
}
