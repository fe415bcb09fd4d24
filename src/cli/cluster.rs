//! The flags and the config go in; the logs come out, fetched from OpenSearch if those ask for it.

use std::io::{self, BufRead, IsTerminal};

use anyhow::Result;

use super::args::{ClusterArgs, TriageArgs};
use crate::config::Config;
use crate::config::OpenSearch;
use crate::pipeline::Pipeline;
use crate::remote::opensearch;

impl TriageArgs {
    /// Reads the inputs named, and the cluster if it is asked for.
    pub fn read(&self, config: &Config) -> Result<Pipeline> {
        let Some(settings) = self.cluster_settings(config) else { return self.sources.read(config) };
        let mut inputs = if self.sources.names_no_input() { Vec::new() } else { self.sources.inputs()? };
        inputs.extend(opensearch::fetch(&settings, &self.query(), &|fetched, query| {
            Pipeline::read(fetched, config, &config.parsers)?.judge(config, query)
        })?);
        Pipeline::read(&inputs, config, &config.parsers)
    }

    /// A flag always asks for the cluster. The config's table does when there is nothing else to read.
    pub fn cluster_settings(&self, config: &Config) -> Option<OpenSearch> {
        let ClusterArgs { opensearch: url, index } = &self.cluster;
        let is_flagged = url.is_some() || index.is_some();
        let is_implied = || config.opensearch.is_some() && self.sources.names_no_input() && self.has_no_paste();
        (is_flagged || is_implied()).then(|| {
            let table = config.opensearch.clone().unwrap_or_default();
            OpenSearch { url: url.clone().or(table.url), index: index.clone().or(table.index), ..table }
        })
    }

    /// On a terminal, `triage` alone invites a paste.
    fn has_no_paste(&self) -> bool {
        match io::stdin().is_terminal() {
            true => self.filters.since.is_some() || !self.filters.refs.is_empty(),
            false => io::stdin().lock().fill_buf().is_ok_and(<[u8]>::is_empty),
        }
    }
}
