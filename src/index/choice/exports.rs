//! Which rows of an export, and which calls that it should list, must be read in full.
//!
//! A healthy call and its row are one group, and are counted together. A row from long before or after the logs is
//! skipped, unless it could be an open write's.

use anyhow::Result;
use regex::bytes::{Regex, RegexBuilder};

use super::index::{Health, Index, Need};
use super::related::Window;
use super::samples::Results;
use crate::base::threads;
use crate::base::time::{Moment, Span};
use crate::index::groups::Group;
use crate::index::indexer::Indexer;
use crate::index::store::Block;
use crate::model::codes::Kind;
use crate::model::limits::{RETRY_WINDOW, WIDEST_ZONE};
use crate::verdict::{Coverage, Judgement, Verdict};

impl Index {
    fn has_rows(&self) -> bool {
        self.types.iter().any(|it| it.row.is_some())
    }

    /// How far a row's time may lie from that of its call.
    fn row_margin(&self, are_clocks_skewed: bool) -> Span {
        let is_one_clock = !are_clocks_skewed && self.types.iter().all(|it| it.is_in_utc || it.outline.is_none());
        let precision = self.types.iter().filter_map(|it| it.row).max().unwrap_or_default();
        RETRY_WINDOW + precision + if is_one_clock { Span::ZERO } else { WIDEST_ZONE + WIDEST_ZONE }
    }

    /// The rows with no call that were made while the logs ran.
    fn rows_among_calls(&self, are_clocks_skewed: bool) -> Vec<usize> {
        let is_row = |group: &Group| self.groups.pattern(group).is_only_rows();
        let calls = self.groups.all.iter().filter(|group| !is_row(group));
        let Some(span) = widened(calls.flat_map(|it| [it.first, it.last]), self.row_margin(are_clocks_skewed)) else {
            return vec![];
        };
        let is_within = |group: &Group| *span.start() <= group.last && group.first <= *span.end();
        (0..self.needs.len()).filter(|&at| is_row(&self.groups.all[at]) && is_within(&self.groups.all[at])).collect()
    }

    /// The report names each of them as unexplained.
    pub(super) fn keep_rows_among_calls(&mut self, are_clocks_skewed: bool) -> bool {
        self.has_rows() && self.require(self.rows_among_calls(are_clocks_skewed), Need::Kept)
    }

    /// Says whether more must be read.
    pub(super) fn review_exports(
        &mut self,
        indexer: &Indexer<'_>,
        judgement: &Judgement<'_>,
        results: &Results,
    ) -> Result<bool> {
        if !self.has_rows() {
            return Ok(false);
        }
        let are_clocks_skewed = !judgement.timeline.skews.is_empty();
        let is_open = |it: &&Verdict<'_>| it.kind == Kind::Write && (it.class.is_some() || it.is_unconfirmed);
        let references = judgement.verdicts.iter().filter(is_open).map(|verdict| verdict.action.facts.reference());
        let mut wanted = match references.collect::<Option<Vec<&str>>>() {
            Some(references) => self.rows_naming(indexer, references)?,
            // A write with no reference is matched by its arguments.
            None => self.skipped(|group| self.groups.pattern(group).is_only_rows()),
        };
        wanted.extend(self.unlisted_writes(judgement, results, are_clocks_skewed));
        Ok(self.require(wanted, Need::Kept) | (are_clocks_skewed && self.keep_rows_among_calls(true)))
    }

    /// The healthy writes that an export may be expected to hold, and is not seen to.
    fn unlisted_writes(&self, judgement: &Judgement<'_>, results: &Results, are_clocks_skewed: bool) -> Vec<usize> {
        let (exports, mut is_unlisted) = (&judgement.exports, vec![false; self.health.len()]);
        let has_strays = !self.rows_among_calls(are_clocks_skewed).is_empty();
        for (&at, result) in results.iter().filter(|&(&at, _)| self.needs[at] == Need::Sample) {
            let is_lacking = |(tool, kind, _): &(Option<String>, Kind, _)| {
                let coverage = exports.coverage.iter().find(|coverage| Some(&coverage.tool) == tool.as_ref());
                *kind == Kind::Write
                    && coverage.map_or(has_strays || exports.declared.is_some(), |it| self.held(it, at) == 0)
            };
            is_unlisted[self.groups.all[at].pattern as usize] |= result.actions.iter().any(is_lacking);
        }
        if !is_unlisted.contains(&true) {
            return vec![];
        }
        let events = self.store.blocks.iter().flat_map(|block| (0..block.events()).map(|at| block.columns.event(at)));
        let rows = events.filter(|event| self.types[event.event_type as usize].row.is_some()).map(|row| row.time);
        let listed = self.groups.all.iter().filter(|group| self.groups.pattern(group).rows > 0);
        let span = widened(rows.chain(listed.flat_map(|it| [it.first, it.last])), self.row_margin(are_clocks_skewed));
        let is_within =
            |group: &Group| span.as_ref().is_some_and(|it| *it.start() <= group.last && group.first <= *it.end());
        self.skipped(|group| {
            is_unlisted[group.pattern as usize]
                && self.health_of(group) == Health::Healthy
                && (exports.declared.is_some() || is_within(group))
        })
    }

    /// How many of a group's writes are controls that the export holds.
    pub(super) fn held(&self, coverage: &Coverage<'_>, group: usize) -> usize {
        coverage.held.iter().filter(|it| self.owners.get(&it.line.event.line.place) == Some(&group)).count()
    }

    /// The groups with a row that holds one of the references, however it is spelled.
    fn rows_naming(&mut self, indexer: &Indexer<'_>, mut references: Vec<&str>) -> Result<Vec<usize>> {
        references.retain(|&reference| self.searched_references.insert(reference.to_owned()));
        if references.is_empty() {
            return Ok(vec![]);
        }
        let spellings = references.iter().map(|reference| {
            let bare = letters_and_digits(reference.as_bytes().to_vec());
            String::from_utf8_lossy(&bare).trim_start_matches('0').to_owned()
        });
        // It looks for the start that references of one series share, many bytes at a time.
        let finder = RegexBuilder::new(&Vec::from_iter(spellings).join("|")).size_limit(usize::MAX).build()?;
        let tables =
            self.store.blocks.iter().filter(|it| self.kept[it.log].as_ref().is_some_and(|it| it.header.is_some()));
        let found = threads::map(tables, indexer.threads, |block| search(indexer, block, &finder));
        let groups = found.into_iter().collect::<Result<Vec<_>>>()?.concat();
        Ok(groups.into_iter().map(|group| self.positions[group as usize] as usize).collect())
    }
}

fn search(indexer: &Indexer<'_>, block: &Block, finder: &Regex) -> Result<Vec<u32>> {
    let ends = block.events().checked_sub(1).and_then(|last| block.line(0).zip(block.line(last)));
    let Some((first, last)) = ends else { return Ok(vec![]) };
    let log = &indexer.logs[block.log];
    let mut bytes = vec![0; (last.offset - first.offset) as usize];
    log.read_at(first.offset, &mut bytes)?;
    bytes.extend(log.line_at(last.offset)?.into_bytes());
    let bare = letters_and_digits(bytes);
    if !finder.is_match(&bare) {
        return Ok(vec![]);
    }
    let lines = (block.columns.line(0).number..).zip(bare.split(|&byte| byte == b'\n'));
    let naming = lines.filter(|(_, line)| finder.is_match(line));
    Ok(naming.filter_map(|(number, _)| Some(block.group(block.columns.position(number)?))).collect())
}

/// In lower case, and with the line ends. It does not branch, since the other bytes come at random.
fn letters_and_digits(mut text: Vec<u8>) -> Vec<u8> {
    let kept: [u8; 256] = std::array::from_fn(|byte| match byte as u8 {
        byte if byte.is_ascii_alphanumeric() || byte == b'\n' => byte.to_ascii_lowercase(),
        _ => 0,
    });
    let mut length = 0;
    for at in 0..text.len() {
        let byte = kept[usize::from(text[at])];
        text[length] = byte;
        length += usize::from(byte != 0);
    }
    text.truncate(length);
    text
}

fn widened(times: impl Iterator<Item = Moment>, margin: Span) -> Option<Window> {
    let span = times.map(|time| (time, time)).reduce(|one, other| (one.0.min(other.0), one.1.max(other.1)));
    span.map(|(first, last)| first - margin..=last + margin)
}
