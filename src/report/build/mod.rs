//! Puts verdicts into words and citations: the report.

mod action;
mod exports;
mod headline;
mod leaning;
mod notes;
mod timeline;

use std::cmp::Reverse;

use crate::base::text::shortened;
use crate::base::threads;
use crate::correlate::{Correlation, TimedEvent, Timeline};
use crate::input::Manifest;
use crate::model::codes::{Hop, Kind};
use crate::model::event::{Event, What};
use crate::model::place::Place;
use crate::model::query::Selection;
use crate::model::report::{Citation, FileReport, Quote, Report, SCHEMA, Summary, ToolDefinition};
use crate::parse::Parsers;
use crate::report::mask;
use crate::verdict::{Judgement, Verdict};

/// The most characters of one log line that a report quotes.
const LONGEST_QUOTE: usize = 2000;
/// With more events, only the lines of what is listed are searched for credentials that they may repeat.
const MOST_SEARCHED_FOR_SECRETS: usize = 20_000;

struct Builder<'a> {
    pub manifest: &'a Manifest,
    pub parsers: &'a Parsers,
    pub timeline: &'a Timeline<'a>,
    pub correlation: &'a Correlation<'a>,
}

pub fn report(
    judgement: Judgement<'_>,
    manifest: &Manifest,
    parsers: &Parsers,
    selection: &Selection,
    threads: usize,
) -> Report {
    let Judgement { timeline, correlation, .. } = judgement;
    Builder { manifest, parsers, timeline, correlation }.report(judgement, selection, threads)
}

impl<'a> Builder<'a> {
    fn report(&self, mut judgement: Judgement<'a>, selection: &Selection, threads: usize) -> Report {
        let mut verdicts = std::mem::take(&mut judgement.verdicts);
        let all = verdicts.len();
        let on_exports = self.notes_on_exports(&judgement.exports, &verdicts);
        let left_out = verdicts.extract_if(.., |verdict| !judgement.is_selected(verdict, selection));
        let filtered_out = left_out.map(|verdict| verdict.calls()).sum();
        verdicts.sort_by_key(|verdict| Reverse(verdict.urgency()));
        let count = |test: &dyn Fn(&Verdict<'_>) -> bool| verdicts.iter().filter(|verdict| test(verdict)).count();
        let mut unread = self.correlation.unplaced.clone();
        unread.sort_by_key(|line| line.event.line.place);
        unread.dedup_by(|one, other| one.shares_line(other));
        let summary = Summary {
            lines: self.manifest.files.iter().map(|file| file.lines).sum(),
            unread: unread.len(),
            actions: count(&|verdict| verdict.class.is_some()),
            healthy: count(&|verdict| verdict.class.is_none() && !verdict.is_unconfirmed),
            hidden: count(&|verdict| verdict.is_unconfirmed),
            hidden_writes: count(&|verdict| verdict.is_unconfirmed && verdict.kind == Kind::Write),
            writes: count(&|verdict| verdict.kind == Kind::Write),
            filtered_out,
            partial: !self.manifest.gaps.is_empty(),
        };
        let is_listed = |verdict: &&Verdict<'_>| verdict.class.is_some() || selection.all || !selection.refs.is_empty();
        let searched: Vec<&TimedEvent<'_>> = if self.timeline.events.len() <= MOST_SEARCHED_FOR_SECRETS {
            self.timeline.events.iter().collect()
        } else {
            let nodes = verdicts.iter().filter(is_listed).flat_map(|verdict| self.nodes(verdict));
            nodes.flat_map(|node| &node.lines).chain(&unread).copied().collect()
        };
        Report {
            schema: SCHEMA,
            summary,
            evidence_until: self.timeline.until.map(Into::into),
            actions: threads::map(verdicts.iter().filter(is_listed), threads, |verdict| self.action(verdict)),
            totals: vec![],
            starts: verdicts.iter().filter_map(|it| self.nodes(it).find_map(|node| node.first().moment())).collect(),
            secrets: threads::map(searched, threads, |line| mask::secrets_of(line.event)).concat(),
            samples: vec![],
            files: self.files(),
            unread: unread.into_iter().map(|line| self.quote(line.event)).collect(),
            notes: [self.notes(&judgement.grown, all), on_exports].concat(),
            tools: self.tools(),
            unconfirmed: self.unconfirmed(&verdicts),
            exports: self.export_checks(&judgement.exports),
            unexplained: self.unexplained(&judgement.exports),
        }
    }

    fn cite(&self, place: Place) -> Citation {
        let (file, line) = self.manifest.files[place.file].cite(place.line);
        Citation { file: file.to_owned(), line }
    }

    fn cite_all(&self, lines: impl IntoIterator<Item = &'a TimedEvent<'a>>) -> Vec<Citation> {
        let cited: indexmap::IndexSet<Citation> = lines.into_iter().map(|it| self.cite(it.event.line.place)).collect();
        cited.into_iter().collect()
    }

    fn quote(&self, event: &Event) -> Quote {
        // Masked before it is cut, since half a secret is no longer recognised.
        let is_long = event.line.text.len() > LONGEST_QUOTE;
        let text =
            if is_long { shortened(&mask::text(&event.line.text), LONGEST_QUOTE) } else { event.line.text.clone() };
        Quote { at: self.cite(event.line.place), text }
    }

    fn files(&self) -> Vec<FileReport> {
        let report = |file: &crate::input::FileRead| {
            let mut hops: Vec<Hop> = self
                .timeline
                .writers
                .iter()
                .filter(|writer| writer.source == file.source)
                .map(|writer| writer.hop)
                .collect();
            hops.dedup();
            FileReport { name: file.name.clone(), lines: file.lines, hops }
        };
        self.manifest.files.iter().map(report).collect()
    }

    fn tools(&self) -> Vec<ToolDefinition> {
        let definition = |line: &TimedEvent<'_>| {
            let (What::Declared(declared), Some(name)) = (&line.event.what, &line.facts().tool) else { return None };
            Some(ToolDefinition {
                name: name.clone(),
                read_only_hint: declared.read_only,
                idempotent_hint: declared.idempotent,
                parameters: declared.parameters.clone(),
                key_parameter: declared.key_parameter.clone(),
                ref_parameter: declared.ref_parameter.clone(),
                evidence: self.cite(line.event.line.place),
            })
        };
        let mut tools: Vec<ToolDefinition> = self.timeline.events.iter().filter_map(definition).collect();
        tools.sort_by(|one, other| one.name.cmp(&other.name));
        tools.dedup_by(|one, other| one.name == other.name);
        tools
    }
}
