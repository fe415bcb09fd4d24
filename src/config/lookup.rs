//! `[tools.NAME.lookup]`: how to ask a supplier what it holds.

use std::fmt;
use std::path::PathBuf;

use indexmap::IndexMap;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::Template;
use crate::base::time::Span;

#[derive(Clone, Debug)]
pub enum Lookup {
    /// `lookup = false`: the supplier's state cannot be read.
    Impossible,
    Http(Box<HttpLookup>),
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HttpLookup {
    pub url: Template,
    #[serde(default)]
    pub headers: IndexMap<String, Template>,
    /// The list of records. By default the whole reply, which may also be one record.
    pub items: Option<Pointer>,
    /// Within a record, its receipt. By default `/id`.
    pub id: Option<Pointer>,
    /// Within a record, the reference that was asked for. By default any field may hold it.
    pub reference: Option<Pointer>,
    /// The next page's URL.
    pub next: Option<Pointer>,
    /// The next page's cursor, to be sent as `page_param`.
    pub cursor: Option<Pointer>,
    /// Whether a page follows. With no `next` or `cursor`, the last receipt is sent as `page_param`.
    pub has_more: Option<Pointer>,
    pub page_param: Option<String>,
    #[serde(default)]
    pub absent_on_404: bool,
    /// PEM certificates to trust beside the system's.
    pub ca_file: Option<PathBuf>,
    /// For one whole lookup, with its pages and its retry.
    pub timeout: Option<Span>,
    #[serde(default, deserialize_with = "super::count")]
    pub max_pages: Option<usize>,
}

impl HttpLookup {
    fn check(&self) -> Result<(), String> {
        self.url.check_as_url()?;
        if let Some(name) = self.headers.keys().find(|name| reqwest::header::HeaderName::try_from(*name).is_err()) {
            return Err(format!("{name:?} is not the name of a header"));
        }
        if self.cursor.is_some() && self.page_param.is_none() {
            return Err("`cursor` needs `page_param`, the query parameter that takes it".into());
        }
        if self.cursor.is_some() && self.next.is_some() {
            return Err("give `next` or `cursor`, not both".into());
        }
        if self.page_param.is_some() && self.cursor.is_none() && self.has_more.is_none() {
            return Err("`page_param` needs `cursor` or `has_more`".into());
        }
        Ok(())
    }
}

impl<'de> Deserialize<'de> for Lookup {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(LookupVisitor)
    }
}

/// Unlike an untagged enum, a visitor keeps the line of an error within the table.
struct LookupVisitor;

impl<'de> Visitor<'de> for LookupVisitor {
    type Value = Lookup;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("false, or a table with a `url`")
    }

    fn visit_bool<E: Error>(self, possible: bool) -> Result<Lookup, E> {
        if possible { Err(E::custom("write false, or a table with a `url`")) } else { Ok(Lookup::Impossible) }
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Lookup, A::Error> {
        let lookup = HttpLookup::deserialize(MapAccessDeserializer::new(map))?;
        lookup.check().map_err(Error::custom)?;
        Ok(Lookup::Http(Box::new(lookup)))
    }
}

/// A JSON pointer (RFC 6901).
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pointer(String);

impl Pointer {
    pub fn find<'a>(&self, value: &'a Value) -> Option<&'a Value> {
        value.pointer(&self.0)
    }
}

impl TryFrom<String> for Pointer {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.is_empty() || text.starts_with('/') {
            return Ok(Self(text));
        }
        let pointer = text.trim_start_matches(['$', '.']).replace('.', "/");
        Err(format!("{text:?} is not a JSON pointer; write \"/{pointer}\""))
    }
}

impl fmt::Display for Pointer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}
