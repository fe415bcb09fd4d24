//! Runs both stages over each input: inputs go in, records and a [`Manifest`] come out.

use std::cell::OnceCell;
use std::sync::Arc;

use anyhow::bail;

use super::files::lines::{Lines, Piece};
use super::files::log::{Excerpt, Log};
use super::files::origin::{Input, Origin};
use super::manifest::{FileRead, LogId, Manifest};
use super::record::Record;
use super::splitter::Splitter;
use crate::base::progress::Progress;
use crate::model::place::FileId;

/// Hands every record to `sink`, file by file, in the order in which each file holds them.
pub fn read(inputs: &[Input], sink: &mut dyn FnMut(Record)) -> anyhow::Result<Manifest> {
    let progress = Progress::start(None);
    let logs = Log::open_all(inputs, &progress)?;
    read_logs(&logs, &logs.iter().map(|_| None).collect::<Vec<_>>(), &progress, &mut |record| {
        sink(record);
        Ok(())
    })
}

/// Like [`read`], but of a log that has an excerpt, only those lines are read. An error from `sink` ends it.
pub fn read_logs(
    logs: &[Log],
    excerpts: &[Option<Excerpt>],
    progress: &Progress,
    sink: &mut dyn FnMut(Record) -> anyhow::Result<()>,
) -> anyhow::Result<Manifest> {
    let mut builder = InputReader::default();
    for (log, excerpt) in std::iter::zip(logs, excerpts) {
        builder.add(log, log.lines(excerpt.as_ref(), progress)?, excerpt.as_ref(), sink)?;
    }
    builder.finish()
}

#[derive(Default)]
struct InputReader {
    manifest: Manifest,
    any_content: bool,
}

impl InputReader {
    fn add(
        &mut self,
        log: &Log,
        mut lines: Lines<'_>,
        excerpt: Option<&Excerpt>,
        sink: &mut dyn FnMut(Record) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let failure = OnceCell::new();
        let sink = &mut |record| {
            if let Some(Err(error)) = failure.get().is_none().then(|| sink(record)) {
                _ = failure.set(error);
            }
        };
        let in_file = |number| excerpt.map_or(number, |excerpt| excerpt.number_in_file(number));
        let mut splitter = Splitter::new(FileId(self.manifest.files.len()), log.input.hop, sink);
        self.any_content |= excerpt.is_some_and(|excerpt| excerpt.of_lines > excerpt.lines.len() as u64);
        while let Some(piece) = lines.next_piece().filter(|_| failure.get().is_none()) {
            match piece {
                Piece::Text(number, text) => {
                    self.any_content = self.any_content || !text.trim().is_empty();
                    splitter.skip(excerpt.map_or(0, |excerpt| excerpt.skipped_before(number)));
                    splitter.push(in_file(number), &text);
                }
                Piece::Export(number, export, bytes) => {
                    self.any_content = true;
                    splitter.push_export(number, &export, bytes);
                }
                Piece::Gap(number, message) => splitter.gap(in_file(number), message),
            }
        }
        let stored = if let Origin::Stored(stored) = &log.input.origin { Some(Arc::clone(stored)) } else { None };
        stored.iter().flat_map(|stored| &stored.gaps).for_each(|gap| splitter.gap(0, gap.clone()));
        self.manifest.gaps.extend(splitter.finish());
        let (pieces, first_lines) =
            (excerpt.map_or(lines.count(), |excerpt| excerpt.of_lines), log.first_lines.clone());
        let lines = first_lines.as_ref().map_or(pieces, |firsts| firsts.len() as u64);
        self.manifest.files.push(FileRead {
            name: log.name.clone(),
            lines,
            source: LogId(log.source()),
            stored,
            first_lines,
        });
        failure.into_inner().map_or(Ok(()), Err)
    }

    fn finish(self) -> anyhow::Result<Manifest> {
        if !self.any_content && self.manifest.gaps.is_empty() {
            let names: Vec<_> = self.manifest.files.iter().map(|file| file.name.as_str()).collect();
            let verb = if names.len() == 1 { "is" } else { "are" };
            bail!("{} {verb} empty; name a log file or a folder, or pipe logs in", names.join(", "));
        }
        Ok(self.manifest)
    }
}
