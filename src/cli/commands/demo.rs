//! `triage demo`: the incident in `examples/double-refund`, built into the binary.

use std::process::ExitCode;

use anyhow::Result;

use crate::base::time::Moment;
use crate::cli::args::Presentation;
use crate::cli::incident::Incident;
use crate::cli::present;
use crate::config::Config;
use crate::input::{Input, Origin};
use crate::model::query::Query;
use crate::pipeline::Pipeline;

const LOGS: [(&str, &str); 3] = [
    ("agent.log", include_str!("../../../examples/double-refund/agent.log")),
    ("server.log", include_str!("../../../examples/double-refund/server.log")),
    ("supplier.csv", include_str!("../../../examples/double-refund/supplier.csv")),
];

/// It reads no `triage.toml`, so it shows the same in any folder.
pub fn run(presentation: &Presentation) -> Result<ExitCode> {
    let config = Config::default();
    let inputs =
        LOGS.map(|(name, text)| Input { origin: Origin::Text { name: name.into(), text: text.into() }, hop: None });
    let query = Query::at(Moment::now());
    let playbook = present::playbook(&config, presentation)?;
    present::present(&Incident::new(Pipeline::read(&inputs, &config, &[])?, config, query), &playbook, presentation)
}
