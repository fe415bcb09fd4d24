//! Flags and the config file, resolved once into what the pipeline takes.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::CommandFactory;

use super::args::{Cli, Sources, TriageArgs};
use crate::base::time::Moment;
use crate::config::{Config, Setting};
use crate::input::{Input, Origin};
use crate::model::codes::Hop;
use crate::model::query::{Query, Selection};
use crate::pipeline::Pipeline;

impl Sources {
    /// The config file, with `--settle`, `--set` and `--parsers` laid over it.
    pub fn config(&self) -> Result<Config> {
        let settle = self.settle.clone().map(|value| Setting { tool: "*".into(), field: "settle".into(), value });
        let settings: Vec<Setting> = settle.into_iter().chain(self.set.iter().cloned()).collect();
        let mut config = Config::load(self.config.as_deref(), &settings)?;
        config.parsers.extend(self.parsers.iter().cloned());
        Ok(config)
    }

    pub fn names_no_input(&self) -> bool {
        self.named().next().is_none()
    }

    /// The inputs named, or else standard input.
    pub fn inputs(&self) -> Result<Vec<Input>> {
        if self.names_no_input() {
            return Ok(vec![Input { origin: Origin::Stdin, hop: None }]);
        }
        self.named().map(|(path, hop)| Ok(Input { origin: origin(path)?, hop })).collect()
    }

    pub fn read(&self, config: &Config) -> Result<Pipeline> {
        Pipeline::read(&self.inputs()?, config, &config.parsers)
    }

    /// Refuses an `--output` that would destroy evidence.
    pub fn protect_from(&self, output: Option<&Path>) -> Result<()> {
        let Some(target) = output.and_then(|path| path.canonicalize().ok()) else { return Ok(()) };
        match self.named().find(|(path, _)| path.canonicalize().is_ok_and(|input| input == target)) {
            Some((path, _)) => bail!("--output would overwrite the log {}; choose another name", path.display()),
            None => Ok(()),
        }
    }

    /// Every action, healthy ones too, as of now.
    pub fn query_for_all(&self) -> Query {
        let selection = Selection { all: true, ..Selection::default() };
        Query { zone: self.tz, selection, ..Query::at(Moment::now()) }
    }

    fn named(&self) -> impl Iterator<Item = (&PathBuf, Option<Hop>)> {
        let groups = [
            (&self.paths, None),
            (&self.client, Some(Hop::Client)),
            (&self.server, Some(Hop::Server)),
            (&self.supplier, Some(Hop::Supplier)),
        ];
        groups.into_iter().flat_map(|(paths, hop)| paths.iter().map(move |path| (path, hop)))
    }
}

impl TriageArgs {
    pub fn query(&self) -> Query {
        let zone = self.sources.tz;
        let stated = self.judging.now.and_then(|stamp| stamp.in_zone(zone));
        let now = stated.unwrap_or_else(Moment::now);
        let selection = Selection {
            all: self.filters.all,
            since: self.filters.since.map(|bound| bound.stamp(now)),
            until: self.filters.until.map(|bound| bound.stamp(now)),
            tools: self.filters.tools.clone(),
            refs: self.filters.refs.clone(),
        };
        let complete_until = self.judging.complete_until.and_then(|stamp| stamp.in_zone(zone));
        Query {
            is_now_stated: stated.is_some(),
            complete_until,
            zone,
            strict: self.judging.strict,
            selection,
            ..Query::at(now)
        }
    }
}

fn origin(path: &Path) -> Result<Origin> {
    if path == Path::new("-") {
        return Ok(Origin::Stdin);
    }
    if !path.exists() && Cli::command().find_subcommand(path).is_some() {
        bail!("no file is named {0}; to run that command, put it before the flags: triage {0} ...", path.display());
    }
    Ok(Origin::Path(path.to_owned()))
}
