//! One supplier, reached as its lookup describes, and shared by all the searches of a run.

use std::time::Duration;

use reqwest::blocking::Client;

use super::pace::Pace;
use super::reply::{Fetched, PagePosition, duration};
use super::{command, http, mcp};
use crate::base::progress::Progress;
use crate::base::time::Span;
use crate::config::{CommandLine, LiveLookup, Source, Template};
use crate::remote::lookup::search::Search;

const DEFAULT_TIMEOUT: Span = Span::seconds(20);
const LONGEST_TIMEOUT: Span = Span::minutes(60);

pub struct Connection<'a> {
    /// A failure to set it up is the failure of every search.
    route: Result<Route<'a>, String>,
    timeout: Duration,
    pace: Pace<'a>,
}

enum Route<'a> {
    Http(Client, &'a Template),
    Command(&'a CommandLine),
    Mcp(Box<mcp::Session<'a>>),
}

impl<'a> Connection<'a> {
    pub fn open(lookup: &'a LiveLookup, progress: &'a Progress) -> Self {
        let timeout = duration(lookup.timeout.unwrap_or(DEFAULT_TIMEOUT).min(LONGEST_TIMEOUT));
        let pace = Pace::new(progress);
        let route = match lookup.source() {
            Source::Url(address) => crate::base::http::client(lookup.ca_file.as_deref(), timeout)
                .map(|client| Route::Http(client, address))
                .map_err(|error| format!("{error:#}")),
            Source::Command(line) => Ok(Route::Command(line)),
            Source::Mcp(tool) => {
                pace.send(timeout, || mcp::Session::open(tool, lookup, timeout)).map(|it| Route::Mcp(it.into()))
            }
        };
        Self { route, timeout, pace }
    }

    pub fn fetch(&self, search: &Search, position: &PagePosition) -> Result<Fetched, String> {
        let route = self.route.as_ref()?;
        self.pace.send(self.timeout, || match route {
            Route::Http(client, address) => http::fetch(client, address, search, position, self.timeout),
            Route::Command(line) => command::fetch(line, search, self.timeout),
            Route::Mcp(session) => session.fetch(search, position, self.timeout),
        })
    }
}
