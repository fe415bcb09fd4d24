//! The second pass: the chosen lines are read in full, under their own numbers.

use anyhow::Result;
use foldhash::HashMap;

use super::indexer::Indexer;
use super::scan::{KeptByLog, KeptLines};
use super::store::Chosen;
use crate::base::memory;
use crate::input::{self, Excerpt, FileRead, LineStart, Manifest, Record};
use crate::model::place::{FileId, Place};
use crate::parse::{OldestFirst, Parsed, Reader};

/// Batches start small, because most tools are first named early, and that spoils the rest of a batch.
const FIRST_BATCH: usize = 32;
const LARGEST_BATCH: usize = 2048;
const MOST_BATCH_BYTES: usize = 4 << 20;

/// The memory that it takes to judge a record, and each of its bytes, as measured on the benchmark's workloads.
const COST_OF_RECORD: u64 = 2800;
const COST_OF_BYTE: u64 = 4;

/// What was read in full.
pub struct Evidence {
    pub manifest: Manifest,
    pub parsed: Parsed,
    /// Each span of a batch that was split counts as a line.
    pub lines_read: u64,
    pub lines_in_all: u64,
    /// The files that run newest first.
    turned: Vec<FileId>,
}

impl Indexer<'_> {
    /// Skips nothing.
    pub fn read_all(&self) -> Result<Evidence> {
        let whole: Vec<_> = self.logs.iter().map(|_| None).collect();
        self.read(&whole, &mut |_| {})
    }

    /// Reads the kept lines and the chosen ones. A log that fails a check is read whole from then on.
    pub(super) fn read_checked(&self, kept: &mut KeptByLog, chosen: &Chosen) -> Result<Evidence> {
        let events = chosen.iter().map(|lines| lines.len() as u64).sum();
        memory::ensure_room(events * COST_OF_RECORD, events)?;
        loop {
            let excerpts = excerpts(kept, chosen);
            let mut unmet = self.checks(kept, &excerpts)?;
            let mut headings = Vec::new();
            let read = self.read(&excerpts, &mut |record| {
                if let Some(heading) = unmet.get(&record.place).and_then(|alone| heading_over(record, alone.as_ref()?))
                {
                    headings.push((record.place, heading.to_owned()));
                    unmet.remove(&record.place);
                }
            })?;
            note_headings(kept, headings);
            // The first pass looks for a line's body or receipt below it.
            let is_misread = |file: &FileId| kept[*file].as_ref().is_some_and(KeptLines::may_have_additions);
            let failed: Vec<FileId> =
                unmet.keys().map(|place| place.file).chain(read.turned.iter().copied().filter(is_misread)).collect();
            if failed.is_empty() {
                return self.with_steps(read, kept, excerpts);
            }
            failed.into_iter().for_each(|file| kept[file] = None);
        }
    }

    /// As [`Self::read_checked`], once that has passed.
    pub(super) fn read_kept(&self, kept: &KeptByLog, chosen: &Chosen) -> Result<Evidence> {
        let excerpts = excerpts(kept, chosen);
        self.with_steps(self.read(&excerpts, &mut |_| {})?, kept, excerpts)
    }

    /// Reads again if a line that was skipped tells of a write within a refused call.
    fn with_steps(&self, read: Evidence, kept: &KeptByLog, mut excerpts: Vec<Option<Excerpt>>) -> Result<Evidence> {
        let count = |excerpts: &[Option<Excerpt>]| excerpts.iter().flatten().map(|it| it.lines.len()).sum::<usize>();
        let before = count(&excerpts);
        for (file, call) in &read.parsed.refused_calls {
            let Some((kept, excerpt)) = kept[*file].as_ref().zip(excerpts[*file].as_mut()) else { continue };
            let [from, to] = [call.start, call.end].map(|number| kept.steps.partition_point(|it| it.number < number));
            excerpt.lines.extend(&kept.steps[from..to.max(from)]);
        }
        for excerpt in excerpts.iter_mut().flatten() {
            excerpt.lines.sort();
            excerpt.lines.dedup();
        }
        if count(&excerpts) == before {
            return Ok(read);
        }
        drop(read);
        self.read(&excerpts, &mut |_| {})
    }

    /// Reads the chosen lines, under their headings and their tables' headers, and no others.
    pub(super) fn read_only(&self, kept: &KeptByLog, chosen: &Chosen) -> Result<Evidence> {
        let only_header = |kept: &Option<KeptLines>| {
            let kept = kept.iter().flat_map(|kept| &kept.header).map(|(line, _)| *line).collect();
            Some(KeptLines { lines: u64::MAX, kept, ..KeptLines::default() })
        };
        self.read(&excerpts(&kept.iter().map(only_header).collect(), chosen), &mut |record| {
            let heading = kept[record.place.file].as_ref().map_or("", |kept| kept.heading_at(record.place.line));
            record.stream = format!("{heading} {}", record.stream).trim().to_owned();
        })
    }

    fn read(&self, excerpts: &[Option<Excerpt>], watch: &mut dyn FnMut(&mut Record)) -> Result<Evidence> {
        self.progress.begin("Reading", Some(self.logs.iter().map(|log| log.size).sum()));
        let (mut reader, mut order, mut batch) =
            (Reader::new(self.parsers), OldestFirst::new(self.parsers), Vec::new());
        let (mut batch_size, mut batch_bytes) = (FIRST_BATCH, 0);
        let manifest = input::read_logs(self.logs, excerpts, self.progress, &mut |mut record| {
            watch(&mut record);
            batch_bytes += record.text.len();
            order.offer(record, &mut batch);
            if batch.len() >= batch_size || batch_bytes > MOST_BATCH_BYTES {
                reader.push_all(std::mem::take(&mut batch), self.threads);
                (batch_size, batch_bytes) = (LARGEST_BATCH.min(batch_size * 2), 0);
                let (records, bytes) = reader.held();
                memory::ensure_room(records * COST_OF_RECORD + bytes * COST_OF_BYTE, records)?;
            }
            Ok(())
        })?;
        order.release(&mut batch);
        reader.push_all(batch, self.threads);
        let counts = |(file, excerpt): (&FileRead, &Option<Excerpt>)| {
            excerpt.as_ref().map_or((file.lines, file.lines), |it| (it.lines.len() as u64, it.of_lines))
        };
        let add = |sums: (u64, u64), (read, all)| (sums.0 + read, sums.1.saturating_add(all));
        let (lines_read, lines_in_all) = std::iter::zip(&manifest.files, excerpts).map(counts).fold((0, 0), add);
        Ok(Evidence { manifest, parsed: reader.finish(self.threads), lines_read, lines_in_all, turned: order.turned })
    }

    /// What each line that is checked gives alone. A table or an open list above it would change that.
    fn checks(&self, kept: &KeptByLog, excerpts: &[Option<Excerpt>]) -> Result<HashMap<Place, Option<Record>>> {
        let mut checks = HashMap::default();
        for (file, (kept, excerpt)) in std::iter::zip(kept, excerpts).enumerate() {
            let Some((kept, excerpt)) = kept.as_ref().zip(excerpt.as_ref()) else { continue };
            let header = kept.header.as_ref().map(|(_, header)| header.as_str());
            for line in kept.checks.iter().filter(|_| (excerpt.lines.len() as u64) < excerpt.of_lines) {
                let alone = input::lone_records(header, &self.logs[file].line_at(line.offset)?);
                checks.insert(
                    Place { file: FileId(file), line: line.number },
                    alone.and_then(|mut records| records.pop()),
                );
            }
        }
        Ok(checks)
    }
}

/// What a record's stream begins with in its place. `None` if it differs in more than that from what its line gives alone.
fn heading_over<'r>(record: &'r Record, alone: &Record) -> Option<&'r str> {
    let is_same = record.form == alone.form && record.text.starts_with(&alone.text);
    record.stream.strip_suffix(&alone.stream).filter(|_| is_same).map(str::trim_end)
}

fn note_headings(kept: &mut KeptByLog, mut found: Vec<(Place, String)>) {
    found.sort_unstable();
    kept.iter_mut().flatten().for_each(|kept| kept.headings.clear());
    for (place, heading) in found {
        if let Some(kept) = kept[place.file].as_mut().filter(|kept| kept.heading_at(place.line) != heading) {
            kept.headings.push((place.line, heading));
        }
    }
}

fn excerpts(kept: &KeptByLog, chosen: &Chosen) -> Vec<Option<Excerpt>> {
    let excerpt = |(kept, chosen): (&Option<KeptLines>, &Vec<LineStart>)| {
        let kept = kept.as_ref()?;
        let mut lines = [&kept.kept[..], chosen].concat();
        lines.sort();
        lines.dedup();
        Some(Excerpt { lines, of_lines: kept.lines })
    };
    std::iter::zip(kept, chosen).map(excerpt).collect()
}
