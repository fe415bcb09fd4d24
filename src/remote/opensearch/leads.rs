//! A failing action's lines go in; what to search for next comes out.

use std::collections::HashSet;

use serde_json::Value;

use super::documents::{Hit, Hits};
use crate::base::time::{Moment, Span};
use crate::model::report::{ActionReport, Report};

/// A traceback, or the rest of a wrapped line, carries no id but comes at once.
const BESIDE: Span = Span::seconds(1);
/// How long after its last line an action with no reference may still be answered.
const LATE: Span = Span::minutes(2);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Lead {
    /// An our_ref, a key or a receipt.
    Reference(String),
    /// Anything else that looks like an id.
    Token(String),
    Tool(String),
    Period(Moment, Moment),
}

impl Lead {
    /// The cluster matches words. This matches exactly.
    pub fn leads_to(&self, document: &Hit) -> bool {
        match self {
            Self::Reference(text) | Self::Token(text) | Self::Tool(text) => {
                let quoted = Value::from(text.as_str()).to_string();
                let spelled = &quoted[1..quoted.len() - 1];
                let goes_on = |at: usize| document.hit[at + spelled.len()..].starts_with(char::is_alphanumeric);
                document.hit.match_indices(spelled).any(|(at, _)| !goes_on(at))
            }
            Self::Period(from, to) => (from..=to).contains(&&document.time),
        }
    }
}

/// The leads that have been followed.
#[derive(Default)]
pub struct Leads(HashSet<Lead>);

impl Leads {
    pub fn unseen(&mut self, mut leads: Vec<Lead>) -> Vec<Lead> {
        leads.retain(|lead| self.0.insert(lead.clone()));
        leads
    }
}

pub fn of(report: &Report, documents: &Hits) -> Vec<Lead> {
    let mut leads = Vec::new();
    let mut periods = Vec::new();
    for action in &report.actions {
        let cited: Vec<_> = action.timeline.iter().filter_map(|entry| documents.get(&entry.quote.at.file)).collect();
        let times = || cited.iter().map(|document| document.time);
        leads.extend(references(action).cloned().map(Lead::Reference));
        leads.extend(cited.iter().flat_map(|document| tokens(document)));
        periods.extend(times().map(|time| (time - BESIDE, time + BESIDE)));
        if action.our_ref.is_none() {
            periods.extend(times().min().zip(times().max()).map(|(first, last)| (first, last + LATE)));
        }
    }
    for document in report.unread.iter().filter_map(|quote| documents.get(&quote.at.file)) {
        leads.extend(tokens(document));
        periods.push((document.time - BESIDE, document.time + BESIDE));
    }
    let known: HashSet<_> = report.actions.iter().flat_map(references).collect();
    leads.retain(|lead| !matches!(lead, Lead::Token(token) if known.contains(token)));
    leads.extend(merged(periods).into_iter().map(|(from, to)| Lead::Period(from, to)));
    leads
}

fn references(action: &ActionReport) -> impl Iterator<Item = &String> {
    action.our_ref.iter().chain(&action.keys).chain(&action.receipts)
}

fn tokens(document: &Hit) -> impl Iterator<Item = Lead> {
    let words = document.hit.split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_');
    words.map(|word| word.trim_matches('-')).filter(|word| is_id(word)).map(|word| Lead::Token(word.to_owned()))
}

fn is_id(word: &str) -> bool {
    let is_time = word.ends_with('Z') || matches!(word.as_bytes(), [b'2', b'0', _, _, b'-', ..]);
    (4..=128).contains(&word.len())
        && word.contains(|c: char| c.is_ascii_digit())
        && (word.len() >= 6 || word.starts_with(char::is_alphabetic))
        && !is_time
}

fn merged(mut periods: Vec<(Moment, Moment)>) -> Vec<(Moment, Moment)> {
    periods.sort();
    let mut merged: Vec<(Moment, Moment)> = Vec::new();
    for (from, to) in periods {
        match merged.last_mut() {
            Some((_, end)) if from <= *end => *end = to.max(*end),
            _ => merged.push((from, to)),
        }
    }
    merged
}
