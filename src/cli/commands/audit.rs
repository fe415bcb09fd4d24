//! `triage audit`: read, probe, mask, judge each tool, show.

use std::collections::BTreeMap;
use std::io::{BufRead, IsTerminal};
use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::audit::{Audit, Probe, Tool, probe};
use crate::cli::args::{AuditArgs, AuditFormat};
use crate::cli::{console, present};
use crate::config::Config;
use crate::model::query::Query;
use crate::model::report::Report;
use crate::output;
use crate::parse::Parsers;
use crate::report::mask;
use crate::report::redact::{self, Redactor};

const NO_RECOVERY: u8 = 20;
const CANNOT_VOUCH: u8 = 3;

pub fn run(args: &AuditArgs) -> Result<ExitCode> {
    let config = args.sources.config()?;
    args.sources.protect_from(args.output.as_deref())?;
    let mut report = judge(args, &config)?;
    let vocabulary = Parsers::load(&config.parsers, &config)?.vocabulary;
    let mut probes =
        if args.lookup { probes(args, &Tool::all(&report, &config, &vocabulary))? } else { BTreeMap::new() };
    let redactor = args.redact.then(|| Redactor::new(&report));
    for probe in probes.values_mut() {
        let masked = mask::text(&probe.text);
        probe.text = redactor.as_ref().map_or_else(|| masked.clone(), |redactor| redactor.text(&masked));
    }
    mask::report(&mut report)?;
    let mut audit = Audit::new(&report, Tool::all(&report, &config, &vocabulary), args.strict, probes);
    for tool in audit.writes.iter_mut().filter(|_| args.redact) {
        tool.declared.owner = tool.declared.owner.as_deref().map(redact::without_addresses);
    }

    let (file, text) = (args.output.as_deref(), || output::audit::render(&audit, &report.files));
    match args.format {
        AuditFormat::Text => console::write(file, &console::coloured_unless(file.is_some(), text)),
        AuditFormat::Json => console::stream(file, |out| output::json::write(out, &audit)),
        AuditFormat::Markdown => console::write(file, &output::markdown::render(&output::audit::document(&audit))),
    }?;
    Ok(status(&audit, args.exit_code).into())
}

/// A config that names tools can be audited with no log at all.
fn judge(args: &AuditArgs, config: &Config) -> Result<Report> {
    if args.sources.names_no_input() && nothing_is_piped() {
        ensure!(!config.tools.is_empty(), "nothing to audit; name some logs or a saved tools/list reply");
        return Ok(Report::default());
    }
    let query = Query { strict: args.strict, ..args.sources.query_for_all() };
    let report = args.sources.read(config)?.judge_by_samples(config, &query)?;
    present::warn_of_gaps(&report);
    Ok(report)
}

/// A CI job has no terminal, and nothing on standard input either.
fn nothing_is_piped() -> bool {
    let mut stdin = std::io::stdin().lock();
    stdin.is_terminal() || stdin.fill_buf().is_ok_and(<[u8]>::is_empty)
}

fn probes(args: &AuditArgs, known: &[Tool]) -> Result<BTreeMap<String, Probe>> {
    let named: BTreeMap<_, _> = args.probe.iter().cloned().collect();
    for name in named.keys() {
        let has_lookup = known.iter().any(|tool| tool.name == name && tool.config.live_lookup().is_some());
        ensure!(has_lookup, "--probe names {name}, which has no lookup; describe one in [tools.{name}.lookup]");
    }
    let probes = probe::run(known, &named, args.strict);
    if probes.is_empty() {
        console::warn("nothing was probed: the config describes no lookup for these write tools");
    }
    Ok(probes)
}

fn status(audit: &Audit, gate: bool) -> u8 {
    let summary = &audit.summary;
    let doubt = if summary.write_tools + summary.read_tools == 0 {
        "no tool was recognised"
    } else if !gate {
        return 0;
    } else if summary.without_recovery + summary.failed_probes > 0 {
        return NO_RECOVERY;
    } else if summary.partial {
        "the input is partial"
    } else if summary.unread > 0 {
        "a line that looks like a failed call is unread"
    } else {
        return 0;
    };
    console::warn(&format!("{doubt} (exit status {CANNOT_VOUCH})"));
    CANNOT_VOUCH
}
