//! A record and a later one go in. The later one may be its traceback, its headers, its body or its receipt.

use super::ParsedRecord;
use crate::model::event::{Outcome, What};
use crate::model::place::FileId;
use crate::parse::layouts::parsers::Parsers;
use crate::parse::rules::{general, undoing};
use crate::parse::statement::Statement;
use crate::parse::structures::row;
use crate::parse::syntax::dump::{Detail, Half};
use crate::parse::syntax::line::{Field, Line};
use crate::parse::syntax::tool_names::Known;
use crate::parse::vocabulary::Role;

/// An HTTP client's log has up to so many lines of headers between an answer's status and its body.
pub const DETAIL_REACH: u64 = 32;
/// A line's receipt, its arguments or its rollback stands within so many lines of it.
pub const NEXT_LINES: u64 = 2;

impl ParsedRecord {
    pub fn explain(&mut self, trace: &str, parsers: &Parsers, known: &Known) {
        self.trace = Some(format!("{}\n{trace}", self.trace.take().unwrap_or_default()));
        self.read(parsers, known);
    }

    /// A write was answered with a success, and the line does not give the receipt.
    pub fn lacks_receipt(&self) -> bool {
        let lacks = |Statement { what, facts, .. }: &Statement| {
            *what == What::RequestEnded(Outcome::Succeeded)
                && facts.writes() != Some(false)
                && facts.body.is_none()
                && facts.receipts.iter().all(|receipt| !receipt.name.ends_with("id"))
        };
        self.statements.iter().any(lacks)
    }

    /// Takes a later line for the headers or the body of its request or its answer. Returns whether it did.
    pub fn take_detail(&mut self, later: &Self, parsers: &Parsers, known: &Known) -> bool {
        let is_near = self.is_above(later, DETAIL_REACH) && self.stream() == later.stream();
        let Some((statement, detail)) = self.statements.first().zip(later.detail.as_deref()).filter(|_| is_near) else {
            return false;
        };
        let has_body = statement.facts.body.is_some() || self.details.iter().any(|it| it.role == Some(Role::Result));
        // In a log of JSON lines, an object with no time is an entry all the same.
        let is_an_entry = later.stamp.is_none() && later.text().starts_with('{') && self.text().starts_with('{');
        let is_anothers =
            |it: &Statement| it.facts.ids_differ(&statement.facts) || it.facts.tools_differ(&statement.facts);
        match detail {
            _ if later.statements.iter().any(is_anothers) => return false,
            Detail::Arguments(arguments) if self.lacks_arguments() && self.is_just_above(later) => {
                let (name, role) = ("arguments".to_owned(), Some(Role::Arguments));
                self.details.push(Field { name, role, value: arguments.clone() });
            }
            Detail::Heading(half) if later.statements.is_empty() => {
                self.half_below = Some(*half);
                return true;
            }
            Detail::Body(_) if self.half_below == Some(Half::Request) && self.is_an_answer() => return true,
            Detail::Body(body) if self.is_an_answer() && !has_body && !is_an_entry => {
                self.details.push(Field { name: "body".to_owned(), role: Some(Role::Result), value: body.clone() });
            }
            Detail::Headers(headers) if self.takes_headers() => {
                self.details.extend_from_slice(headers);
            }
            _ => return false,
        }
        self.read(parsers, known);
        true
    }

    pub fn takes_headers(&self) -> bool {
        self.is_an_answer() || self.statements.first().is_some_and(|first| first.what == What::RequestSent)
    }

    /// It gives a request's status, or is a call's error that quotes one and ends in "response:".
    fn is_an_answer(&self) -> bool {
        self.statements.first().filter(|first| first.facts.status.is_some()).is_some_and(|first| match first.what {
            What::CallEnded(_) => self.text().trim_end().ends_with(':'),
            _ => matches!(first.what, What::RequestEnded(_)),
        })
    }

    pub fn lacks_arguments(&self) -> bool {
        let is_a_start = |it: &Statement| matches!(it.what, What::CallSent | What::RequestSent);
        matches!(&self.statements[..], [only] if is_a_start(only) && !only.facts.states_intent())
    }

    pub fn read_as_record(&mut self, parsers: &Parsers, known: &Known) {
        if self.statements.is_empty() && self.is_general() {
            self.statements.extend(general::as_record(
                &Line::read(&self.record.text, &parsers.vocabulary),
                &parsers.vocabulary,
                known,
            ));
            self.may_say_more &= self.statements.is_empty();
        }
    }

    /// A broken row of an export may be the very record that a write made, so it is kept.
    pub fn follow_export(&mut self, export: &mut Option<(FileId, String)>) {
        let is_within =
            export.as_ref().is_some_and(|(file, stream)| (*file, &**stream) == (self.file(), self.stream()));
        match self.statements.first() {
            Some(row) if row.facts.exported && !is_within => *export = Some((self.file(), self.stream().to_owned())),
            None if is_within => self.statements.push(row::broken(&self.record.text)),
            _ => {}
        }
    }

    /// The record that it tells of, if the `next` line rolls a transaction back.
    pub fn rolled_back_by(&self, next: &Self) -> Option<String> {
        let made = self.statements.iter().find(|statement| matches!(statement.what, What::Recorded(_)))?;
        let is_undone = self.is_just_above(next) && !made.facts.exported && undoing::rolls_back(next.text());
        made.facts.receipt().filter(|_| is_undone).map(str::to_owned)
    }

    pub fn is_just_above(&self, next: &Self) -> bool {
        self.is_above(next, NEXT_LINES)
    }

    fn is_above(&self, next: &Self, lines: u64) -> bool {
        let (mine, theirs) = (self.record.place, next.record.place);
        mine.file == theirs.file && theirs.line.abs_diff(mine.line) <= lines
    }
}
