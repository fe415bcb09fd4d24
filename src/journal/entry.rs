//! One line of a journal, made from a person's note or a supplier's reply. No credential goes into it.

use std::str::FromStr;

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::base::time::Moment;
use crate::model::codes::LookupOrigin;
use crate::model::query::{Holdings, Item, Reply};
use crate::model::report::ActionReport;
use crate::remote::lookup::SearchResult;
use crate::report::mask;

pub const VERSION: u64 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    /// The format's version. It comes first, and marks the line as a journal's.
    triage_journal: u64,
    #[serde(with = "rfc3339")]
    pub at: Moment,
    pub by: String,
    /// An our_ref, a key or an action's id.
    #[serde(rename = "ref")]
    pub reference: String,
    /// The action's id, where `triage` wrote the line and so knows which write is meant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub action: Option<String>,
    #[serde(flatten)]
    pub what: EntryKind,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "what", rename_all = "snake_case")]
pub enum EntryKind {
    Found {
        receipts: Vec<String>,
    },
    None,
    Unreadable,
    Reissued,
    Recorded,
    Reversed {
        receipts: Vec<String>,
    },
    /// A live lookup's reply.
    Lookup {
        records: Vec<FoundRecord>,
        /// Why more records may exist.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        partial: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        failed: Option<String>,
    },
}

/// The fields are kept because a record's state and sum decide as much as its existence does.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FoundRecord {
    pub receipt: Option<String>,
    pub fields: IndexMap<String, String>,
}

impl Entry {
    pub fn note(at: Moment, by: String, reference: &str, what: EntryKind) -> Result<Self> {
        let reference = reference.trim().to_owned();
        let receipts = if let EntryKind::Found { receipts } | EntryKind::Reversed { receipts } = &what {
            &receipts[..]
        } else {
            &[]
        };
        ensure!(
            [&reference, &by].into_iter().chain(receipts).all(|value| is_public(value)),
            "the note holds what looks like a credential, and a journal is shared; name the write by its id in the report"
        );
        Ok(Self { triage_journal: VERSION, at, by, reference, action: None, what })
    }

    /// A reply with no time of its own is dated `now`.
    pub fn of_reply(action: &ActionReport, reply: &Reply, now: Moment) -> Self {
        let items = reply.holdings.items();
        let receipts: Vec<_> = items.iter().filter_map(|item| item.receipt.clone()).collect();
        let (mut partial, failed) = match &reply.holdings {
            Holdings::Complete(_) => (None, None),
            Holdings::Partial(_, reason) => (Some(mask::text(reason)), None),
            Holdings::CouldNotLook(_, reason) => (None, Some(mask::text(reason))),
        };
        if !receipts.iter().all(|receipt| is_public(receipt)) {
            partial = Some("a receipt looks like a credential, and was not saved".into());
        }
        let what = match (reply.origin, &partial, &failed) {
            (LookupOrigin::Person, None, None) if receipts.is_empty() => EntryKind::None,
            (LookupOrigin::Person, None, None) => EntryKind::Found { receipts },
            (LookupOrigin::Person, None, Some(_)) => EntryKind::Unreadable,
            _ => EntryKind::Lookup { records: items.iter().map(FoundRecord::of).collect(), partial, failed },
        };
        let reference = action.our_ref.as_ref().filter(|our_ref| is_public(our_ref)).unwrap_or(&action.id).clone();
        let (at, action) = (reply.began.unwrap_or(now), Some(action.id.clone()));
        Self { triage_journal: VERSION, at, by: user(), reference, action, what }
    }

    pub fn is_about(&self, action: &ActionReport) -> bool {
        let mut names = action.keys.iter().chain(&action.our_ref).chain([&action.id]).chain(&action.receipts);
        self.action.as_ref().map_or_else(|| names.any(|name| *name == self.reference), |id| *id == action.id)
    }
}

impl FoundRecord {
    fn of(item: &Item) -> Self {
        let mut fields = item.fields.clone();
        fields.retain(|name, value| !mask::is_secret_name(name) && is_public(&format!("{name}={value}")));
        Self { receipt: item.receipt.clone().filter(|receipt| is_public(receipt)), fields }
    }
}

impl FromStr for EntryKind {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (word, list) = text.split_once('=').map_or((text, None), |(word, list)| (word, Some(list)));
        let receipts = |list: &str| match list.parse()? {
            SearchResult::Receipts(receipts) => Ok(receipts),
            _ => Err(format!("{list:?} is not a receipt; if the supplier holds nothing, write none alone")),
        };
        match (word.trim().to_lowercase().as_str(), list) {
            ("found", Some(list)) => Ok(Self::Found { receipts: receipts(list)? }),
            ("reversed", Some(list)) => Ok(Self::Reversed { receipts: receipts(list)? }),
            ("none", None) => Ok(Self::None),
            ("unreadable", None) => Ok(Self::Unreadable),
            ("reissued", None) => Ok(Self::Reissued),
            ("recorded", None) => Ok(Self::Recorded),
            _ => Err("write found=RECEIPT[,RECEIPT], none, unreadable, reissued, recorded or reversed=RECEIPT".into()),
        }
    }
}

/// Who is logged in. A container often sets only the home folder.
pub fn user() -> String {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let by_home = || Some(std::env::home_dir()?.file_name()?.to_str()?.to_owned());
    ["SUDO_USER", "USER", "LOGNAME", "USERNAME"]
        .into_iter()
        .find_map(variable)
        .or_else(by_home)
        .unwrap_or("unknown".into())
}

fn is_public(text: &str) -> bool {
    !mask::text(text).contains(mask::MASK)
}

mod rfc3339 {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::base::time::{Moment, Stamp};

    pub fn serialize<S: Serializer>(moment: &Moment, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&moment.rfc3339())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Moment, D::Error> {
        let stamp = Stamp::parse(&String::deserialize(deserializer)?);
        stamp.and_then(Stamp::absolute).ok_or_else(|| Error::custom("`at` needs a date, a time and a zone"))
    }
}
