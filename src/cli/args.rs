//! The command line, as typed.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum, ValueHint};

use super::when::{self, Bound};
use crate::base::time::{Stamp, Zone};
use crate::config::Setting;
use crate::remote::lookup::PersonAnswer;

const AFTER_HELP: &str = "\
Examples:
  triage demo                          a built-in incident
  triage client.log server.log         files, or a folder of them
  kubectl logs deploy/agent | triage   standard input
  triage                               paste logs and answer questions

Exit status:
  0 triage ran   1 it could not   2 wrong usage   3 no tool call was recognised
  With --exit-code, the most urgent step:
  0 none   10 retry   11 ask_requester   12 query_our_ref   13 reconcile
  14 escalate   15 stop   3 the logs cannot vouch for 0 or 10";

/// Reads MCP client, server and supplier logs, and tells you whether a write landed and what to do next
#[derive(Debug, Parser)]
#[command(name = "triage", version, after_help = AFTER_HELP, max_term_width = 100)]
#[command(args_conflicts_with_subcommands = true, args_override_self = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub triage: TriageArgs,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Triage a built-in example incident
    Demo(Presentation),
    /// Ask of each write tool: after a timeout, can we find out whether it landed, or repeat it safely?
    Audit(AuditArgs),
    /// Draft a triage.toml from the tools in some logs
    Init(InitArgs),
    /// Add to an incident's journal what you found at the supplier, or what you did
    Note(super::commands::note::NoteArgs),
    /// Give the long form of a class, step, finding or assumption
    Explain(ExplainArgs),
    /// List the log layouts that are read, or test a parser file
    Parsers(ParsersArgs),
    /// Show what was understood from each line, and which lines were not
    Events(Sources),
    /// Print the JSON Schema of the report
    Schema,
    /// Print a script that completes triage's flags in a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
}

#[derive(Debug, Args)]
pub struct InitArgs {
    #[command(flatten)]
    pub sources: Sources,
    /// The file to create; - is standard output
    #[arg(long, short, value_name = "FILE", default_value = crate::config::DEFAULT_FILE)]
    pub output: PathBuf,
}

#[derive(Debug, Args)]
pub struct ExplainArgs {
    /// Without one, every code is listed
    pub code: Option<String>,
    /// Take the playbooks' wording from this folder
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub playbooks: Vec<PathBuf>,
    /// A config that names playbook folders [default: ./triage.toml, if present]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub struct TriageArgs {
    #[command(flatten)]
    pub sources: Sources,
    #[command(flatten)]
    pub cluster: ClusterArgs,
    #[command(flatten)]
    pub filters: Filters,
    #[command(flatten)]
    pub judging: Judging,
    #[command(flatten)]
    pub presentation: Presentation,
}

/// What to read, and how. Every command that reads logs takes these.
#[derive(Debug, Default, Args)]
pub struct Sources {
    /// Log files or folders; - is standard input, which is also the default. Write ./demo for a file named like a command
    #[arg(value_name = "FILE|DIR|-", value_hint = ValueHint::AnyPath)]
    pub paths: Vec<PathBuf>,
    /// A log that the agent wrote
    #[arg(long, value_name = "FILE", help_heading = "Input")]
    pub client: Vec<PathBuf>,
    /// A log that the MCP server wrote
    #[arg(long, value_name = "FILE", help_heading = "Input")]
    pub server: Vec<PathBuf>,
    /// A log or an export from the supplier, or from a proxy in front of it
    #[arg(long, value_name = "FILE", help_heading = "Input")]
    pub supplier: Vec<PathBuf>,
    /// The zone of times that state none: UTC, an offset such as +05:30, a name such as Asia/Tokyo, or local
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true, help_heading = "Input")]
    pub tz: Option<Zone>,
    /// Load more parser files from this folder
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = "Input")]
    pub parsers: Vec<PathBuf>,
    /// What logs cannot show [default: ./triage.toml, if present]
    #[arg(long, value_name = "FILE", help_heading = "Input")]
    pub config: Option<PathBuf>,
    /// Set one field of the config, as in create_order.dedupes=true
    #[arg(long, value_name = "TOOL.FIELD=VALUE", help_heading = "Input")]
    pub set: Vec<Setting>,
    /// The longest time until an accepted write shows at the supplier, for every tool [default: 24h]
    #[arg(long, value_name = "DURATION", value_parser = when::duration, help_heading = "Input")]
    pub settle: Option<String>,
}

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Which actions to show (verdicts still use every line)")]
pub struct Filters {
    /// List healthy actions too
    #[arg(long)]
    pub all: bool,
    /// From this time (09:14, 2026-10-09T09:14Z) or this long ago (2h)
    #[arg(long, value_name = "TIME")]
    pub since: Option<Bound>,
    /// Up to this time, or this long ago
    #[arg(long, value_name = "TIME")]
    pub until: Option<Bound>,
    /// Calls of this tool; a glob such as 'create_*' works
    #[arg(long = "tool", value_name = "NAME")]
    pub tools: Vec<String>,
    /// The action with this our_ref, key, receipt or id, in full
    #[arg(long = "ref", value_name = "VALUE", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub refs: Vec<String>,
}

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Verdict")]
pub struct Judging {
    /// Make no assumptions: only proof counts
    #[arg(long)]
    pub strict: bool,
    /// Ask the supplier about each unsettled write, as the config describes
    #[arg(long)]
    pub lookup: bool,
    /// What a person found at the supplier: REF=RECEIPT[,RECEIPT], REF=none@TIME or REF=unreadable. REF is an our_ref, a key or an action's id
    #[arg(long = "answer", value_name = "REF=FOUND")]
    pub answers: Vec<PersonAnswer>,
    /// The export holds every record up to this time. Needed only where the logs confirm no write to check it by
    #[arg(long, value_name = "TIME", value_parser = when::dated)]
    pub complete_until: Option<Stamp>,
    /// Count what this incident's journal holds, and save there what lookups and the guide find
    #[arg(long, value_name = "FILE")]
    pub journal: Option<PathBuf>,
    /// Walk through the four questions, and ask what the logs cannot answer
    #[arg(long, short)]
    pub interactive: bool,
    /// Judge deadlines, key retention and lookups as of this time [default: the clock]
    #[arg(long, value_name = "TIME", value_parser = when::dated)]
    pub now: Option<Stamp>,
}

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Output")]
pub struct Presentation {
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// Write the report to this file
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Leave out personal data: only references, keys, receipts, times and common words stay
    #[arg(long)]
    pub redact: bool,
    /// Exit with the code of the most urgent step
    #[arg(long)]
    pub exit_code: bool,
    /// Take the playbooks' wording from this folder
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub playbooks: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    /// The worklist: a row for each action, for a spreadsheet
    Csv,
    /// A post-incident review, with diagrams in Mermaid
    Markdown,
    /// The same review, as one file that loads nothing
    Html,
}

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Logs in a cluster")]
pub struct ClusterArgs {
    /// Search this OpenSearch cluster. The login comes from OPENSEARCH_USERNAME and OPENSEARCH_PASSWORD, OPENSEARCH_TOKEN or OPENSEARCH_API_KEY
    #[arg(long, value_name = "URL", value_hint = ValueHint::Url)]
    pub opensearch: Option<String>,
    /// The indices to search, as in 'logs-*'
    #[arg(long, value_name = "PATTERN")]
    pub index: Option<String>,
}

#[derive(Debug, Args)]
pub struct ParsersArgs {
    #[command(subcommand)]
    pub command: Option<ParsersCommand>,
    /// Load more parser files from this folder
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, global = true)]
    pub parsers: Vec<PathBuf>,
    /// A config that names parser folders [default: ./triage.toml, if present]
    #[arg(long, value_name = "FILE", global = true)]
    pub config: Option<PathBuf>,
}

#[derive(Debug, Subcommand)]
pub enum ParsersCommand {
    /// Run the samples of parser files
    Test {
        /// Files, or folders of them [default: every parser that is loaded]
        #[arg(value_name = "FILE")]
        files: Vec<PathBuf>,
    },
}

#[derive(Debug, Args)]
pub struct AuditArgs {
    #[command(flatten)]
    pub sources: Sources,
    /// Make no assumptions: a tool is a read only if the config says so
    #[arg(long)]
    pub strict: bool,
    /// Try each configured lookup on a write that the logs show to have landed
    #[arg(long)]
    pub lookup: bool,
    /// Try this tool's lookup on this reference instead
    #[arg(long, value_name = "TOOL=REF", requires = "lookup", value_parser = tool_and_reference)]
    pub probe: Vec<(String, String)>,
    /// The form of the audit
    #[arg(long, value_enum, default_value_t)]
    pub format: AuditFormat,
    /// Write the audit to this file
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Leave out personal data too
    #[arg(long)]
    pub redact: bool,
    /// Exit with 20 while a write tool has no recovery, or a probe fails
    #[arg(long)]
    pub exit_code: bool,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum AuditFormat {
    #[default]
    Text,
    Json,
    Markdown,
}

fn tool_and_reference(text: &str) -> Result<(String, String), String> {
    let pair = text.split_once('=').filter(|(tool, reference)| !tool.is_empty() && !reference.is_empty());
    let (tool, reference) = pair.ok_or("write it as TOOL=REF, as in issue_refund=RMA-3079")?;
    Ok((tool.to_owned(), reference.to_owned()))
}
