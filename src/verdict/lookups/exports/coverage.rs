//! Checks an export against one tool's confirmed writes: which of them it holds, and which it lacks.

use foldhash::HashSet;

use crate::base::text::is_rounded_number;
use crate::base::time::{Moment, Span};
use crate::correlate::{Action, Forest, Node, NodeId, Time, TimeAxis, TimedEvent};
use crate::model::place::FileId;

/// A write that the logs alone confirm.
#[derive(Clone, Copy)]
pub struct Control<'a> {
    pub reference: &'a str,
    pub receipt: Option<&'a str>,
    /// The line that confirms it. Its record was made between `began` and this line.
    pub line: &'a TimedEvent<'a>,
    pub began: Option<Time>,
}

impl<'a> Control<'a> {
    /// One for each call of the action that succeeded.
    pub(super) fn all_of(action: &Action, forest: &'a Forest<'a>) -> Vec<Self> {
        let nodes = || action.nodes(forest).filter(|node| !node.facts.exported);
        let Some(reference) = nodes().find_map(|node| node.facts.reference()) else { return vec![] };
        let confirms = |node: &&Node<'_>| {
            let stands = node.facts.is_an_effect();
            node.succeeded() && stands && !node.facts.exported && node.facts.writes() != Some(false)
        };
        // A replay confirms the record of an earlier attempt.
        let began = nodes().find_map(Node::earliest);
        let of_call = |&root: &NodeId| {
            let successes = || forest.nodes(root).filter(confirms);
            let receipt = successes().find_map(|node| node.facts.receipt());
            Some(Self { reference, receipt, line: successes().next()?.last(), began })
        };
        action.roots.iter().filter_map(of_call).collect()
    }
}

/// The rows that list one tool's records, set against that tool's controls.
pub struct Coverage<'a> {
    pub tool: String,
    /// The files that hold the rows.
    pub files: Vec<FileId>,
    /// A row whose reference has lost its last digits, and so may be any write's.
    pub rounded: Option<&'a TimedEvent<'a>>,
    /// Oldest first.
    pub held: Vec<Control<'a>>,
    /// How many more it holds, of the healthy writes in a large input that were only counted.
    pub held_unread: usize,
    /// Missing from within its span, so it proves no absence at all.
    pub missing: Vec<Control<'a>>,
    /// Missing from before and after its span, though it is declared to be complete up to their time.
    pub earlier: Vec<Control<'a>>,
    pub later: Vec<Control<'a>>,
}

impl<'a> Coverage<'a> {
    pub(super) fn new(
        tool: &str,
        rows: &[&'a TimedEvent<'a>],
        mut controls: Vec<Control<'a>>,
        declared: Option<Time>,
    ) -> Self {
        let references: HashSet<&str> = rows.iter().filter_map(|row| row.facts().reference()).collect();
        let receipts: HashSet<&str> = rows.iter().flat_map(|row| &row.facts().receipts).map(|it| &*it.value).collect();
        let has_receipt = |control: &Control<'_>| control.receipt.map(|receipt| receipts.contains(receipt));
        // An export with one row for each reference would hide every duplicate.
        let shows_receipts = controls.iter().any(|control| has_receipt(control) == Some(true));
        controls.sort_by_key(|control| control.began.map(|time| time.at));
        let (held, absent): (Vec<_>, Vec<_>) = controls.into_iter().partition(|control| {
            references.contains(control.reference) && !(shows_receipts && has_receipt(control) == Some(false))
        });
        let mut files: Vec<FileId> = rows.iter().map(|row| row.event.line.place.file).collect();
        files.sort_unstable();
        files.dedup();
        let span = span(rows, &held);
        let rounded = rows.iter().copied().find(|row| row.facts().reference().is_some_and(is_rounded_number));
        let mut coverage = Self {
            tool: tool.to_owned(),
            files,
            rounded,
            held,
            held_unread: 0,
            missing: vec![],
            earlier: vec![],
            later: vec![],
        };
        for control in absent {
            let is_after = |until: Time| control.began.and_then(|time| time.at_least_since(until)) > Some(Span::ZERO);
            let is_declared = declared.is_some_and(|until| !is_after(until));
            match (span, control.began.zip(control.line.time)) {
                (Some((from, _)), Some((began, _))) if began.at < from => {
                    coverage.earlier.extend(is_declared.then_some(control));
                }
                (Some((_, until)), Some((_, ended))) if ended.at > until => {
                    coverage.later.extend(is_declared.then_some(control));
                }
                (None, Some(_)) => coverage.later.extend(is_declared.then_some(control)),
                _ => coverage.missing.push(control),
            }
        }
        coverage
    }

    pub fn holds(&self) -> usize {
        self.held.len() + self.held_unread
    }

    /// The confirmed writes that it should hold and does not.
    pub fn lacking(&self) -> impl Iterator<Item = &Control<'a>> {
        self.missing.iter().chain(&self.later)
    }
}

/// The times that the export surely reaches, by its own dates where they are on the logs' clock, and by its controls.
fn span(rows: &[&TimedEvent<'_>], held: &[Control<'_>]) -> Option<(Moment, Moment)> {
    let axis = held.iter().find_map(|control| control.began).map_or(TimeAxis::UTC, |time| time.axis);
    let dated = rows.iter().filter_map(|row| row.time).filter(|time| time.axis == axis && time.precision < Span::DAY);
    let of_controls = held.iter().filter_map(|control| Some((control.began?.at, control.line.moment()?)));
    let made: Vec<(Moment, Moment)> =
        dated.map(|time| (time.at, time.at + time.precision)).chain(of_controls).collect();
    made.iter().map(|&(_, latest)| latest).min().zip(made.iter().map(|&(earliest, _)| earliest).max())
}
