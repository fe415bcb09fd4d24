//! `--answer REF=FOUND[@TIME]`: what a person saw at the supplier.

use std::fmt;
use std::str::FromStr;

use anyhow::{Result, bail};

use super::scope;
use crate::base::time::Stamp;
use crate::model::codes::{Kind, LookupOrigin};
use crate::model::limits::CLOCK_ERROR;
use crate::model::query::{Holdings, Item, Query, Reply};
use crate::model::report::ActionReport;

/// Taken for a receipt, any of these would turn "I don't know" or "nothing" into "it landed".
const NOT_RECEIPTS: &[&str] = &[
    "?",
    "-",
    "absent",
    "empty",
    "error",
    "failed",
    "false",
    "found",
    "missing",
    "n/a",
    "no",
    "none",
    "not found",
    "not_found",
    "nothing",
    "null",
    "receipt",
    "true",
    "unknown",
    "unreadable",
    "yes",
];

#[derive(Clone, Debug)]
pub struct PersonAnswer {
    /// An action's id, our_ref or key.
    pub reference: String,
    pub found: SearchResult,
    /// When they looked.
    pub at: Option<Stamp>,
}

#[derive(Clone, Debug)]
pub enum SearchResult {
    Receipts(Vec<String>),
    Nothing,
    Unreadable,
}

impl PersonAnswer {
    /// The reply that it amounts to, about the one write among `actions` that it names.
    pub fn reply(&self, actions: &[ActionReport], query: &Query) -> Result<Reply> {
        let action = self.subject(actions)?;
        let began = self.at.and_then(|stamp| stamp.in_zone(query.zone)).or(query.is_now_stated.then_some(query.now));
        if let Some(began) = began.filter(|&began| began > query.now + CLOCK_ERROR) {
            bail!("--answer: {} is still to come; give the time when you looked, with its zone", began.rfc3339());
        }
        let mut holdings = match &self.found {
            SearchResult::Receipts(receipts) => Holdings::Complete(
                receipts.iter().map(|receipt| Item { receipt: Some(receipt.clone()), ..Item::default() }).collect(),
            ),
            SearchResult::Nothing => Holdings::Complete(Vec::new()),
            SearchResult::Unreadable => {
                Holdings::CouldNotLook(Vec::new(), "the supplier's records were out of reach".into())
            }
        };
        if action.keys.contains(&self.reference) && action.our_ref.as_ref() != Some(&self.reference) {
            let one_of_several = || format!("it covers one key of several; answer for {} instead", action.id);
            holdings = holdings.limited_by(scope::gap_of_keys(action).or((action.keys.len() > 1).then(one_of_several)));
        }
        Ok(Reply { action: action.id.clone(), origin: LookupOrigin::Person, began, holdings })
    }

    fn subject<'a>(&self, actions: &'a [ActionReport]) -> Result<&'a ActionReport> {
        let reference = &self.reference;
        let is_named =
            |it: &&ActionReport| it.keys.iter().chain(&it.our_ref).chain([&it.id]).any(|own| own == reference);
        let mut writes: Vec<_> = actions.iter().filter(|action| action.kind == Kind::Write).filter(is_named).collect();
        if writes.iter().any(|action| action.is_unsettled()) {
            writes.retain(|action| action.is_unsettled());
        }
        match writes.as_slice() {
            [only] => Ok(only),
            [] => bail!(
                "--answer: no write in these logs has the id, our_ref or key {reference}; run without it to see them"
            ),
            several => {
                let ids: Vec<_> = several.iter().map(|action| format!("{} ({})", action.id, action.tool)).collect();
                bail!("--answer: {reference} fits several writes; name one by its id: {}", ids.join(", "))
            }
        }
    }
}

impl FromStr for PersonAnswer {
    type Err = String;

    /// A key may end in `=`, so the last one divides.
    fn from_str(text: &str) -> Result<Self, String> {
        let (reference, found) = (text.rsplit_once('=').filter(|(reference, _)| !reference.trim().is_empty()))
            .ok_or("write REF=RECEIPT[,RECEIPT], REF=none@TIME or REF=unreadable")?;
        let dated = |time: &str| Stamp::typed(time).filter(|stamp| stamp.wall().is_some());
        // A receipt may hold an `@`, as a mail's id does.
        let (found, at) = match found.rsplit_once('@').map(|(before, time)| (before, dated(time))) {
            Some((before, Some(at))) => (before, Some(at)),
            Some((before, None)) if !matches!(before.parse(), Ok(SearchResult::Receipts(_))) => {
                return Err("after the @, write when you looked, as in none@2026-10-09T09:14:00Z".into());
            }
            _ => (found, None),
        };
        Ok(Self { reference: reference.trim().into(), found: found.parse()?, at })
    }
}

impl FromStr for SearchResult {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "none" => return Ok(Self::Nothing),
            "unreadable" => return Ok(Self::Unreadable),
            _ => {}
        }
        let is_wrong = |word: &str| {
            word.is_empty() || word.contains(['=', ' ']) || NOT_RECEIPTS.contains(&word.to_lowercase().as_str())
        };
        let receipts: indexmap::IndexSet<_> = text.split(',').map(str::trim).collect();
        match receipts.iter().find(|receipt| is_wrong(receipt)) {
            Some(word) => {
                Err(format!("{word:?} is not a receipt; give the supplier's ids between commas, none or unreadable"))
            }
            None => Ok(Self::Receipts(receipts.into_iter().map(Into::into).collect())),
        }
    }
}

impl fmt::Display for PersonAnswer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.found {
            SearchResult::Receipts(receipts) => write!(out, "{}={}", self.reference, receipts.join(",")),
            SearchResult::Nothing => write!(out, "{}=none", self.reference),
            SearchResult::Unreadable => write!(out, "{}=unreadable", self.reference),
        }?;
        match self.at.and_then(|stamp| Some((stamp.wall()?, stamp.absolute()))) {
            Some((_, Some(utc))) => write!(out, "@{}", utc.rfc3339()),
            Some((wall, None)) => write!(out, "@{}", wall.date_and_time()),
            None => Ok(()),
        }
    }
}
