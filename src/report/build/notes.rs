//! Verdicts go in; notes on what else is worth knowing come out, above all when the logs are thin.

use std::sync::Arc;

use super::Builder;
use crate::base::text::listed;
use crate::base::time::{Span, TimeBasis};
use crate::correlate::{Level, Node, NodeId};
use crate::model::codes::{Effect, Hop};
use crate::model::event::{Cause, Outcome, What};
use crate::model::limits::TIMER_DRIFT;
use crate::model::report::{Citation, Note, NoteCode};
use crate::parse::Timer;
use crate::verdict::{Change, Verdict};

fn note(code: NoteCode, text: impl Into<String>, evidence: Vec<Citation>) -> Note {
    Note { code, text: text.into(), evidence }
}

impl<'a> Builder<'a> {
    /// About the input as a whole.
    pub(super) fn notes(&self, grown: &[Arc<Change>], actions: usize) -> Vec<Note> {
        let gaps = self.manifest.gaps.iter().map(|gap| {
            note(
                NoteCode::PartialInput,
                &gap.message,
                (gap.place.line > 0).then(|| self.cite(gap.place)).into_iter().collect(),
            )
        });
        let startup =
            self.cite_all(self.timeline.events.iter().filter(|line| line.event.what == What::StartupFailed).take(3));
        let consequence =
            if actions == 0 { "No tool was called, so nothing can have been written." } else { "That calls no tool." };
        let startup = (!startup.is_empty()).then(|| {
            note(
                NoteCode::StartupFailure,
                format!("A server failed to start or to list its tools. {consequence}"),
                startup,
            )
        });
        let dates = self.timeline.ambiguous_dates.iter().map(|event| {
            let text = "This date can be read day first or month first, and no other log settles it. Only its times of day are used.";
            note(NoteCode::AmbiguousDate, text, vec![self.cite(event.line.place)])
        });
        let grown = grown.iter().map(|change| {
            let text = format!("Responses of {} gained {}, and lost nothing.", change.tool, listed(&change.added));
            note(NoteCode::AddedPaths, text, vec![self.cite(change.lines[1])])
        });
        gaps.chain(startup).chain(dates).chain(grown).collect()
    }

    pub(super) fn notes_on(&self, verdict: &Verdict<'a>) -> Vec<Note> {
        let is_open = matches!(verdict.effect, Effect::Unknown | Effect::MaybeDuplicated) && !verdict.is_unconfirmed;
        let about_open = [self.ambiguous_line(verdict), self.missing_log(verdict), self.unknown_time(verdict)];
        self.known_timer(verdict, is_open)
            .into_iter()
            .chain(about_open.into_iter().flatten().filter(|_| is_open))
            .collect()
    }

    fn known_timer(&self, verdict: &Verdict<'a>, may_guess: bool) -> Option<Note> {
        let node = self
            .nodes(verdict)
            .find(|node| node.cause().is_some_and(|cause| cause.gave_up() || cause == Cause::Unavailable))?;
        let Some(Outcome::Failed(failure)) = &node.outcome else { return None };
        let took = node.facts.duration.or(node.took())?;
        let fits = |timer: &Timer| {
            let is_on_time = (took - timer.after).abs() <= Span(timer.after.0 / 50).max(TIMER_DRIFT);
            let is_its_hop = if node.cause() == Some(Cause::Unavailable) {
                timer.hop == Hop::Supplier
            } else {
                timer.hop == node.writer.hop || timer.error.is_some()
            };
            is_on_time && is_its_hop
        };
        let own_layouts: Vec<usize> =
            self.nodes(verdict).flat_map(|node| &node.lines).filter_map(|line| line.event.line.layout).collect();
        let timers = self
            .parsers
            .layouts
            .iter()
            .enumerate()
            .flat_map(|(index, layout)| layout.timers.iter().map(move |timer| (index, timer)));
        let is_named = |&(index, timer): &(usize, &Timer)| {
            own_layouts.contains(&index) || timer.error.as_ref().is_some_and(|words| failure.text.contains(words))
        };
        let (named, others): (Vec<_>, Vec<_>) = timers.filter(|(_, timer)| fits(timer)).partition(is_named);
        let text = match (named.first(), others.first().filter(|_| may_guess)) {
            (Some((_, timer)), _) => format!("{} is {}.", timer.after, timer.name),
            (None, Some((_, timer))) => {
                let names: Vec<String> = others.iter().take(3).map(|(_, timer)| timer.name.clone()).collect();
                format!("{} is a common default: {}.", timer.after, names.join("; "))
            }
            (None, None) => return None,
        };
        Some(note(NoteCode::KnownTimer, text, self.cite_all([node.last()])))
    }

    fn ambiguous_line(&self, verdict: &Verdict<'a>) -> Option<Note> {
        let forest = &self.correlation.forest;
        let id = *verdict.action.ambiguous.iter().max_by_key(|&&id| forest.nodes(id).any(Node::succeeded))?;
        let name = |rival: NodeId| {
            let root = &forest[forest.root(rival)];
            root.facts
                .reference()
                .map_or_else(|| format!("the call at {}", self.cite(root.first().event.line.place)), str::to_owned)
        };
        let names: indexmap::IndexSet<String> = forest[id].parent.candidates().map(name).collect();
        let candidates = if names.len() > 1 {
            listed(&names.into_iter().take(6).collect::<Vec<_>>())
        } else {
            "this action and others".to_owned()
        };
        let telling = forest.nodes(id).filter(|node| node.outcome.is_some()).last().unwrap_or(&forest[id]);
        let receipt = telling.facts.receipt().map_or(String::new(), |receipt| format!(" ({receipt})"));
        let text = format!("This line{receipt} fits {candidates} alike, so it proves nothing about any one of them.");
        Some(note(NoteCode::AmbiguousLine, text, self.cite_all([telling.last()])))
    }

    fn missing_log(&self, verdict: &Verdict<'a>) -> Option<Note> {
        let has = |hop: Hop| self.timeline.writers.iter().any(|writer| writer.hop == hop);
        let has_requests = self.nodes(verdict).any(|node| node.level != Level::Call);
        let mut layouts = self.nodes(verdict).flat_map(|node| &node.lines).filter_map(|line| line.event.line.layout);
        let kept_in =
            layouts.find_map(|index| self.parsers.layouts[index].kept_in.as_ref()).filter(|_| !has(Hop::Server));
        let text = match (has(Hop::Server) || has_requests, kept_in) {
            (false, Some(place)) => format!("The MCP server's log could settle this. Look in {place}."),
            (false, None) => "The MCP server's log could settle this. A stdio server writes it to standard error, which its client may keep.".to_owned(),
            (true, _) if !has(Hop::Supplier) => "The supplier's records, or the log of a proxy in front of it, could settle this.".to_owned(),
            (true, _) => "No log here shows the outcome. Only a lookup at the supplier can settle this.".to_owned(),
        };
        Some(note(NoteCode::MissingLog, text, vec![]))
    }

    fn unknown_time(&self, verdict: &Verdict<'a>) -> Option<Note> {
        let first = self.nodes(verdict).next()?.first();
        let basis = first.time.map(|time| time.basis);
        let needs_time = verdict.lookups.iter().any(|lookup| lookup.is_untimed)
            || (verdict.settings.dedupes == Some(true) && basis != Some(TimeBasis::Utc));
        let text = match basis {
            Some(TimeBasis::Local | TimeBasis::Utc) => {
                "These times state no zone, so settle and key_retention cannot be checked. Pass --tz."
            }
            _ => "These lines carry no date, so settle and key_retention cannot be checked. Add a log that does.",
        };
        needs_time.then(|| note(NoteCode::UnknownTime, text, self.cite_all([first])))
    }
}
