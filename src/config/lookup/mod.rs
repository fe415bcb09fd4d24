//! `[tools.NAME.lookup]`: how to ask a supplier what it holds.

mod mcp;
mod pointer;
mod program;
mod template;

use std::fmt;
use std::path::PathBuf;

use indexmap::IndexMap;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

pub use self::mcp::{McpServer, McpTool};
pub use self::pointer::Pointer;
pub use self::program::{CommandLine, Word};
pub use self::template::{Segment, Slot, Template};
use crate::base::time::Span;

#[derive(Clone, Debug)]
pub enum LookupSetting {
    /// `lookup = false`: the supplier's state cannot be read.
    Impossible,
    /// A table with `accept` alone, for the lookups in the logs.
    Accept(Vec<String>),
    Live(Box<LiveLookup>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LiveLookup {
    url: Option<Template>,
    command: Option<CommandLine>,
    pub mcp: Option<McpTool>,
    pub headers: IndexMap<String, Template>,
    /// Variables for a command, beside those that `triage` has.
    pub env: IndexMap<String, Word>,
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
    pub absent_on_404: bool,
    /// Fields, headers and parameters that are declared to hide no record.
    pub accept: Vec<String>,
    /// PEM certificates to trust beside the system's.
    pub ca_file: Option<PathBuf>,
    /// For one request, or one run of a command.
    pub timeout: Option<Span>,
    pub max_pages: Option<std::num::NonZeroUsize>,
    /// Where a command runs: beside the config. `None` unless `--config` named that file, and then none may run.
    #[serde(skip)]
    pub folder: Option<PathBuf>,
}

/// What a lookup asks.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Url(&'a Template),
    Command(&'a CommandLine),
    Mcp(&'a McpTool),
}

impl LiveLookup {
    pub fn source(&self) -> Source<'_> {
        self.sources().next().expect("a lookup with no source does not load")
    }

    /// The values of an action that it asks by. With none, it lists every record.
    pub fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.templates().flat_map(Template::slots)
    }

    /// The environment variables that it takes secrets from.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        let parts = self.templates().flat_map(|template| &template.parts);
        parts.filter_map(|part| if let Segment::Variable(name) = part { Some(name.as_str()) } else { None })
    }

    pub fn is_list(&self) -> bool {
        self.slots().next().is_none()
    }

    fn templates(&self) -> impl Iterator<Item = &Template> {
        self.route().chain(self.mcp.iter().flat_map(|tool| &tool.values).map(|(_, word)| &word.0))
    }

    /// All that says how the supplier is reached.
    fn route(&self) -> impl Iterator<Item = &Template> {
        let (url, command) = self.url_and_command();
        let words = command.into_iter().flat_map(|command| &command.arguments).chain(self.env.values());
        url.into_iter().chain(self.headers.values()).chain(words.map(|word| &word.0))
    }

    /// Its own, or those of its MCP server.
    fn url_and_command(&self) -> (Option<&Template>, Option<&CommandLine>) {
        match self.mcp.as_ref().map(|tool| &tool.server) {
            Some(McpServer::Url(url)) => (Some(url), None),
            Some(McpServer::Command(command)) => (None, Some(command)),
            None => (self.url.as_ref(), self.command.as_ref()),
        }
    }

    fn sources(&self) -> impl Iterator<Item = Source<'_>> {
        self.url
            .iter()
            .map(Source::Url)
            .chain(self.command.iter().map(Source::Command))
            .chain(self.mcp.iter().map(Source::Mcp))
    }

    fn check(&self) -> Result<(), String> {
        if self.sources().count() != 1 {
            return Err("give exactly one of `url`, `command` and `mcp`".into());
        }
        self.url.iter().try_for_each(Template::check_as_url)?;
        if let Some(name) = self.headers.keys().find(|name| reqwest::header::HeaderName::try_from(*name).is_err()) {
            return Err(format!("{name:?} is not the name of a header"));
        }
        let is_http = self.url_and_command().0.is_some();
        let mistakes = [
            (
                self.mcp.is_some() && self.route().flat_map(Template::slots).next().is_some(),
                "one MCP session serves every search, so a value from the logs may stand only in `arguments`",
            ),
            (is_http && !self.env.is_empty(), "`env` is for a command; in a url or a header, write ${NAME}"),
            (!is_http && (!self.headers.is_empty() || self.ca_file.is_some()), "`headers` and `ca_file` need a url"),
            (
                self.url.is_none() && (self.next.is_some() || self.absent_on_404),
                "`next` and `absent_on_404` need `url`",
            ),
            (self.command.is_some() && self.page_param.is_some(), "a command has no pages; let it print every record"),
            (self.absent_on_404 && self.is_list(), "`absent_on_404` needs a placeholder, such as {our_ref}"),
            (
                self.cursor.is_some() && self.page_param.is_none(),
                "`cursor` needs `page_param`, the query parameter that takes it",
            ),
            (self.cursor.is_some() && self.next.is_some(), "give `next` or `cursor`, not both"),
            (
                self.page_param.is_some() && self.cursor.is_none() && self.has_more.is_none(),
                "`page_param` needs `cursor` or `has_more`",
            ),
        ];
        mistakes.into_iter().find(|(is_made, _)| *is_made).map_or(Ok(()), |(_, message)| Err(message.into()))
    }
}

impl<'de> Deserialize<'de> for LookupSetting {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(LookupVisitor)
    }
}

/// Unlike an untagged enum, a visitor keeps the line of an error within the table.
struct LookupVisitor;

impl<'de> Visitor<'de> for LookupVisitor {
    type Value = LookupSetting;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("false, or a table with a `url`")
    }

    fn visit_bool<E: Error>(self, possible: bool) -> Result<LookupSetting, E> {
        if possible { Err(E::custom("write false, or a table with a `url`")) } else { Ok(LookupSetting::Impossible) }
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<LookupSetting, A::Error> {
        let lookup = LiveLookup::deserialize(MapAccessDeserializer::new(map))?;
        if !lookup.accept.is_empty()
            && lookup == (LiveLookup { accept: lookup.accept.clone(), ..LiveLookup::default() })
        {
            return Ok(LookupSetting::Accept(lookup.accept));
        }
        lookup.check().map_err(Error::custom)?;
        Ok(LookupSetting::Live(Box::new(lookup)))
    }
}
