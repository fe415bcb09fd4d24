//! Puts verdicts into words and citations: the report.

mod action;
mod headline;
mod notes;
mod selection;
mod timeline;

use std::cmp::Reverse;

use crate::correlate::{Correlation, Scene, Sighting};
use crate::event::{Event, What};
use crate::input::{Intake, Place};
use crate::inquiry::Selection;
use crate::parse::Library;
use crate::report::{Citation, FileReport, Quote, Report, SCHEMA, Summary, ToolDefinition};
use crate::terms::{Effect, Hop, Kind, Step};
use crate::text::shortened;
use crate::verdict::{Judgement, Verdict};
use crate::workers;

/// The most characters of one log line that a report quotes.
const LONGEST_QUOTE: usize = 2000;

pub struct Account<'a> {
    pub intake: &'a Intake,
    pub library: &'a Library,
    pub scene: &'a Scene<'a>,
    pub correlation: &'a Correlation<'a>,
}

impl<'a> Account<'a> {
    pub fn report(&self, judgement: Judgement<'a>, selection: &Selection, threads: usize) -> Report {
        let Judgement { mut verdicts, grown } = judgement;
        let all = verdicts.len();
        verdicts.retain(|verdict| self.is_selected(verdict, selection));
        verdicts.sort_by_key(|verdict| Reverse(urgency(verdict)));
        let count = |test: &dyn Fn(&Verdict<'_>) -> bool| verdicts.iter().filter(|verdict| test(verdict)).count();
        let mut unread = self.correlation.unplaced.clone();
        unread.sort_by_key(|line| line.event.line.place);
        unread.dedup_by(|one, other| one.shares_line(other));
        let summary = Summary {
            lines: self.intake.files.iter().map(|file| file.lines).sum(),
            unread: unread.len(),
            actions: count(&|verdict| verdict.class.is_some()),
            healthy: count(&|verdict| verdict.class.is_none() && !verdict.is_hidden),
            hidden: count(&|verdict| verdict.is_hidden),
            hidden_writes: count(&|verdict| verdict.is_hidden && verdict.kind == Kind::Write),
            writes: count(&|verdict| verdict.kind == Kind::Write),
            filtered_out: all - verdicts.len(),
            partial: !self.intake.gaps.is_empty(),
        };
        let is_listed = |verdict: &&Verdict<'_>| verdict.class.is_some() || selection.all || !selection.refs.is_empty();
        Report {
            schema: SCHEMA,
            summary,
            evidence_until: self.scene.until.map(|time| time.to_string()),
            actions: workers::map(verdicts.iter().filter(is_listed), threads, |verdict| self.action(verdict)),
            files: self.files(),
            unread: unread.into_iter().map(|line| self.quote(line.event)).collect(),
            notes: self.notes(&grown, all),
            tools: self.tools(),
        }
    }

    fn cite(&self, place: Place) -> Citation {
        let (file, line) = self.intake.files[place.file].cite(place.line);
        Citation { file: file.to_owned(), line }
    }

    fn cite_all(&self, lines: impl IntoIterator<Item = &'a Sighting<'a>>) -> Vec<Citation> {
        let places: indexmap::IndexSet<Place> = lines.into_iter().map(|line| line.event.line.place).collect();
        places.into_iter().map(|place| self.cite(place)).collect()
    }

    fn quote(&self, event: &Event) -> Quote {
        // Masked before it is cut, since half a secret is no longer recognised.
        let is_long = event.line.text.len() > LONGEST_QUOTE;
        let text = if is_long {
            shortened(&crate::mask::text(&event.line.text), LONGEST_QUOTE)
        } else {
            event.line.text.clone()
        };
        Quote { at: self.cite(event.line.place), text }
    }

    fn files(&self) -> Vec<FileReport> {
        let report = |file: &crate::input::FileRead| {
            let mut hops: Vec<Hop> = self
                .scene
                .writers
                .iter()
                .filter(|writer| writer.source == file.source)
                .map(|writer| writer.hop)
                .collect();
            hops.dedup();
            FileReport { name: file.name.clone(), lines: file.lines, hops }
        };
        self.intake.files.iter().map(report).collect()
    }

    fn tools(&self) -> Vec<ToolDefinition> {
        let definition = |line: &Sighting<'_>| {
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
        let mut tools: Vec<ToolDefinition> = self.scene.sightings.iter().filter_map(definition).collect();
        tools.sort_by(|one, other| one.name.cmp(&other.name));
        tools.dedup_by(|one, other| one.name == other.name);
        tools
    }
}

/// Open or duplicated writes come before everything else. Ties stay in the order of time.
fn urgency(verdict: &Verdict<'_>) -> (u8, u8) {
    let by_effect = match verdict.effect {
        _ if verdict.plan.step == Step::None => 0,
        Effect::Duplicated => 4,
        Effect::MaybeDuplicated | Effect::Unknown => 3,
        Effect::Executed => 2,
        Effect::NotExecuted | Effect::None => 1,
    };
    let by_step = match verdict.plan.step {
        Step::Stop => 7,
        Step::Escalate => 6,
        Step::Reconcile => 5,
        Step::QueryOurRef => 4,
        Step::AskRequester => 3,
        Step::Retry => 2,
        Step::None => u8::from(verdict.class.is_some()),
    };
    (by_effect, by_step)
}
