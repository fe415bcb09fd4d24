//! The second pass: the chosen lines are read in full, under their own numbers.

use anyhow::Result;
use foldhash::HashMap;

use super::builder::Chosen;
use super::indexer::Indexer;
use super::skipped::Skipped;
use super::survey::{Survey, Surveys};
use crate::input::{self, Excerpt, FileRead, Form, LineStart, Manifest, Record};
use crate::model::place::Place;
use crate::parse::{Parsed, Reader};

/// Batches start small, because most tools are first named early, and that spoils the rest of a batch.
const FIRST_BATCH: usize = 32;
const LARGEST_BATCH: usize = 2048;
const MOST_BATCH_BYTES: usize = 4 << 20;

/// What was read in full, and what was not.
pub struct Indexed {
    pub manifest: Manifest,
    pub parsed: Parsed,
    pub lines_read: u64,
    pub skipped: Skipped,
}

impl Indexer<'_> {
    /// Reads the kept lines and the chosen ones. A log that fails a check loses its survey, and is read whole.
    pub(super) fn read_kept(&self, surveys: &mut Surveys, chosen: &Chosen) -> Result<Indexed> {
        loop {
            let excerpt = |(survey, chosen): (&Option<Survey>, &Vec<LineStart>)| {
                let survey = survey.as_ref()?;
                let mut lines = [&survey.kept[..], chosen].concat();
                lines.sort();
                lines.dedup();
                Some(Excerpt { lines, of_lines: survey.lines })
            };
            let excerpts: Vec<Option<Excerpt>> = std::iter::zip(&*surveys, chosen).map(excerpt).collect();
            let mut unmet = self.checks(surveys, &excerpts)?;
            let read = self.read(&excerpts, &mut |record| {
                let is_met = |alone: &Record| {
                    (record.form, &record.stream) == (Form::Entry, &alone.stream)
                        && record.text.starts_with(&alone.text)
                };
                if unmet.get(&record.place).is_some_and(|alone| alone.as_ref().is_some_and(is_met)) {
                    unmet.remove(&record.place);
                }
            })?;
            if unmet.is_empty() {
                return Ok(read);
            }
            unmet.keys().for_each(|place| surveys[place.file] = None);
        }
    }

    /// Reads the chosen lines and no others.
    pub(super) fn read_only(&self, chosen: Chosen) -> Result<Indexed> {
        let excerpts: Vec<_> = chosen.into_iter().map(|lines| Some(Excerpt { lines, of_lines: u64::MAX })).collect();
        self.read(&excerpts, &mut |_| {})
    }

    pub(super) fn read(&self, excerpts: &[Option<Excerpt>], watch: &mut dyn FnMut(&Record)) -> Result<Indexed> {
        self.progress.begin("Reading", Some(self.logs.iter().map(|log| log.size).sum()));
        let (mut reader, mut batch) = (Reader::new(self.parsers), Vec::new());
        let (mut batch_size, mut batch_bytes) = (FIRST_BATCH, 0);
        let manifest = input::read_logs(self.logs, excerpts, self.progress, &mut |record| {
            watch(&record);
            batch_bytes += record.text.len();
            batch.push(record);
            if batch.len() == batch_size || batch_bytes > MOST_BATCH_BYTES {
                reader.push_all(std::mem::take(&mut batch), self.threads);
                (batch_size, batch_bytes) = (LARGEST_BATCH.min(batch_size * 2), 0);
            }
        })?;
        reader.push_all(batch, self.threads);
        let count = |(file, excerpt): (&FileRead, &Option<Excerpt>)| {
            excerpt.as_ref().map_or(file.lines, |excerpt| excerpt.lines.len() as u64)
        };
        let lines_read = std::iter::zip(&manifest.files, excerpts).map(count).sum();
        Ok(Indexed { manifest, parsed: reader.finish(self.threads), lines_read, skipped: Skipped::default() })
    }

    /// What each line that is checked gives alone. A table, a heading or an open list above it would change that.
    fn checks(&self, surveys: &Surveys, excerpts: &[Option<Excerpt>]) -> Result<HashMap<Place, Option<Record>>> {
        let mut checks = HashMap::default();
        for (file, (survey, excerpt)) in std::iter::zip(surveys, excerpts).enumerate() {
            let Some((survey, excerpt)) = survey.as_ref().zip(excerpt.as_ref()) else { continue };
            for line in survey.checks.iter().filter(|_| (excerpt.lines.len() as u64) < excerpt.of_lines) {
                let alone = input::lone_record(&self.logs[file].line_at(line.offset)?);
                checks.insert(Place { file, line: line.number }, alone);
            }
        }
        Ok(checks)
    }
}
