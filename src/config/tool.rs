//! What the config declares about one tool, and which of its tables apply to a tool's name.

use std::cmp::Reverse;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use toml::Value;
use wildmatch::WildMatch;

use super::lookup::{LiveLookup, LookupSetting};
use crate::base::time::Span;
use crate::model::codes::Kind;
use crate::model::limits::DEFAULT_SETTLE;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a tool's table, such as [tools.create_order]")]
pub struct ToolConfig {
    pub kind: Option<Kind>,
    pub owner: Option<Owner>,
    pub ref_field: Option<String>,
    pub key_field: Option<String>,
    pub dedupes: Option<bool>,
    /// The server passes the caller's key on to the supplier.
    pub forwards_key: Option<bool>,
    /// The tool sends one request, once, and does nothing else.
    pub single_request: Option<bool>,
    /// An intent keeps its reference when the agent plans it again.
    pub unique_ref: Option<bool>,
    /// The forms of answer with which the tool reports a success, as the report prints them.
    pub succeeds_with: Option<Vec<String>>,
    pub key_retention: Option<Span>,
    pub settle: Option<Span>,
    #[serde(default, deserialize_with = "count")]
    pub max_attempts: Option<usize>,
    pub deadline: Option<Span>,
    pub required: Option<bool>,
    pub lookup: Option<LookupSetting>,
    /// A link to the team's own runbook.
    pub runbook: Option<String>,
    /// How to reverse a duplicate.
    pub reverse: Option<String>,
}

/// `owner = "name"`, or `owner = false` when nobody owns the tool.
#[derive(Clone, Debug)]
pub enum Owner {
    Named(String),
    Nobody,
}

impl<'de> Deserialize<'de> for Owner {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(name) if !name.trim().is_empty() => Ok(Self::Named(name)),
            Value::Boolean(false) => Ok(Self::Nobody),
            _ => Err(Error::custom("write the owner's name in quotes, or false when nobody owns the tool")),
        }
    }
}

impl ToolConfig {
    pub fn owner_name(&self) -> Option<&str> {
        match &self.owner {
            Some(Owner::Named(name)) => Some(name),
            _ => None,
        }
    }

    /// The longest time until an accepted write shows at the supplier.
    pub fn settle(&self) -> Span {
        self.settle.unwrap_or(DEFAULT_SETTLE)
    }

    pub fn has_no_owner(&self) -> bool {
        matches!(self.owner, Some(Owner::Nobody))
    }

    /// `lookup = false`
    pub fn has_no_lookup(&self) -> bool {
        matches!(self.lookup, Some(LookupSetting::Impossible))
    }

    pub fn live_lookup(&self) -> Option<&LiveLookup> {
        match &self.lookup {
            Some(LookupSetting::Live(lookup)) => Some(lookup),
            _ => None,
        }
    }

    /// The fields beside a lookup's list that are declared harmless.
    pub fn accepted_fields(&self) -> &[String] {
        match &self.lookup {
            Some(LookupSetting::Live(lookup)) => &lookup.accept,
            Some(LookupSetting::Accept(fields)) => fields,
            _ => &[],
        }
    }

    /// A lookup is taken whole, so that one supplier's headers never go to another's URL.
    pub(super) fn or(self, other: Self) -> Self {
        Self {
            kind: self.kind.or(other.kind),
            owner: self.owner.or(other.owner),
            ref_field: self.ref_field.or(other.ref_field),
            key_field: self.key_field.or(other.key_field),
            dedupes: self.dedupes.or(other.dedupes),
            forwards_key: self.forwards_key.or(other.forwards_key),
            single_request: self.single_request.or(other.single_request),
            unique_ref: self.unique_ref.or(other.unique_ref),
            succeeds_with: self.succeeds_with.or(other.succeeds_with),
            key_retention: self.key_retention.or(other.key_retention),
            settle: self.settle.or(other.settle),
            max_attempts: self.max_attempts.or(other.max_attempts),
            deadline: self.deadline.or(other.deadline),
            required: self.required.or(other.required),
            lookup: self.lookup.or(other.lookup),
            runbook: self.runbook.or(other.runbook),
            reverse: self.reverse.or(other.reverse),
        }
    }
}

/// The entries that apply to a tool: its exact name first, then globs by how much of the name they spell out.
pub fn matching<'a, T>(entries: impl Iterator<Item = (&'a String, &'a T)>, name: &str) -> Vec<&'a T> {
    let mut found: Vec<_> = entries.filter(|(pattern, _)| WildMatch::new(pattern).matches(name)).collect();
    found.sort_by_key(|&(pattern, _)| (pattern != name, Reverse(pattern.replace(['*', '?'], "").len()), pattern));
    found.into_iter().map(|(_, entry)| entry).collect()
}

fn count<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<usize>, D::Error> {
    let number = Value::deserialize(deserializer)?.as_integer().and_then(|number| usize::try_from(number).ok());
    match number {
        Some(1..) => Ok(number),
        _ => Err(Error::custom("write a whole number of 1 or more, without quotes")),
    }
}
