//! Records go in as their file lists them, and come out oldest first, since a line is read by those before it.
//!
//! Log consoles and `journalctl -r` put the newest line on top.

use std::cmp::Ordering;

use foldhash::HashMap;

use super::layouts::parsers::Parsers;
use super::parsed_record::ParsedRecord;
use super::syntax::tool_names::Known;
use crate::base::time::{Span, Stamp};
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

/// How a stream's times have moved.
#[derive(Default)]
struct Trend {
    last: Option<Stamp>,
    rises: usize,
    falls: usize,
    untimed: usize,
}

impl Trend {
    fn is_settled(&self) -> bool {
        self.rises >= self.falls + CLEAR_LEAD || (self.untimed >= MOST_UNTIMED && !self.is_falling())
    }

    fn is_falling(&self) -> bool {
        self.falls > 2 * self.rises
    }

    fn note(&mut self, stamp: Option<Stamp>) {
        self.untimed = if stamp.is_some() { 0 } else { self.untimed + 1 };
        match stamp.zip(self.last).map(|(next, last)| next.since(last).cmp(&Span::ZERO)) {
            Some(Ordering::Greater) => self.rises += 1,
            Some(Ordering::Less) => self.falls += 1,
            _ => {}
        }
        self.last = stamp.or(self.last);
    }
}

pub struct OldestFirst<'a> {
    parsers: &'a Parsers,
    file: Option<FileId>,
    /// Each with whether it is known to have a time.
    held: Vec<(Record, bool)>,
    bytes: usize,
    trends: HashMap<String, Trend>,
    is_in_order: bool,
    /// The files in which some stream was turned round.
    pub turned: Vec<FileId>,
}

impl<'a> OldestFirst<'a> {
    pub fn new(parsers: &'a Parsers) -> Self {
        let trends = HashMap::default();
        Self { parsers, file: None, held: vec![], bytes: 0, trends, is_in_order: false, turned: vec![] }
    }

    /// Adds to `ready` the records whose turn has come.
    pub fn offer(&mut self, record: Record, ready: &mut Vec<Record>) {
        if self.file != Some(record.place.file) {
            self.release(ready);
            self.trends.clear();
            (self.file, self.is_in_order) = (Some(record.place.file), false);
        }
        if self.is_in_order {
            return ready.push(record);
        }
        let trend = self.trends.entry(record.stream.clone()).or_default();
        let stamp = (!trend.is_settled()).then(|| time_of(&record, self.parsers)).flatten();
        trend.note(stamp);
        self.bytes += size_of::<Record>() + record.text.len();
        self.held.push((record, stamp.is_some()));
        self.is_in_order = self.held.len() == SAMPLE && !self.trends.values().any(Trend::is_falling);
        if self.is_in_order || self.bytes > MOST_BYTES {
            self.release(ready);
        }
    }

    /// Adds all that is held to `ready`.
    pub fn release(&mut self, ready: &mut Vec<Record>) {
        let (falling, others): (Vec<_>, Vec<_>) =
            self.held.drain(..).partition(|(record, _)| self.trends[&record.stream].is_falling());
        self.bytes = 0;
        self.turned.extend(self.file.filter(|_| !falling.is_empty()));
        ready.extend(others.into_iter().map(|(record, _)| record));
        // A record with no time, such as a traceback, stays under the one above it.
        let mut entries: Vec<Vec<Record>> = Vec::new();
        for (record, is_timed) in falling {
            match entries.last_mut().filter(|_| !is_timed) {
                Some(entry) => entry.push(record),
                None => entries.push(vec![record]),
            }
        }
        ready.extend(entries.into_iter().rev().flatten());
    }
}

/// Rows and spans are in an order of their own.
fn time_of(record: &Record, parsers: &Parsers) -> Option<Stamp> {
    let parsed = (record.form == Form::Entry).then(|| ParsedRecord::of(record.clone(), parsers, &Known::default()))?;
    parsed.stamp.filter(|_| !parsed.is_known_structure())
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
