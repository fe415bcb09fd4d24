//! `[opensearch]` in `triage.toml`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

use crate::base::time::Span;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OpenSearch {
    pub url: Option<String>,
    /// Names or patterns, joined by commas.
    pub index: Option<String>,
    /// How far back to search when `--since` is not given.
    pub since: Option<Span>,
    pub time_field: Option<String>,
    /// A query string that every document must match.
    pub query: Option<String>,
    /// Fetch every document in the window, and filter nothing.
    pub read_all: bool,
    pub max_documents: Option<NonZeroUsize>,
    /// For each request.
    pub timeout: Option<Span>,
    /// PEM certificates to trust beside the system's.
    pub ca_file: Option<PathBuf>,
}

impl OpenSearch {
    pub fn time_field(&self) -> &str {
        self.time_field.as_deref().unwrap_or("@timestamp")
    }

    pub fn max_documents(&self) -> usize {
        self.max_documents.map_or(250_000, NonZeroUsize::get)
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_millis(self.timeout.unwrap_or(Span::seconds(60)).as_millis().unsigned_abs())
    }
}
