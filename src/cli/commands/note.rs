//! `triage note`: adds one line to an incident's journal.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use crate::base::time::{Moment, Stamp, Zone};
use crate::cli::when;
use crate::journal::{self, Entry, EntryKind, Journal};

#[derive(Debug, Args)]
pub struct NoteArgs {
    /// The incident's journal; it is created if it does not exist
    #[arg(long, value_name = "FILE")]
    journal: PathBuf,
    /// The write's our_ref, key or id
    #[arg(value_name = "REF", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    reference: String,
    /// What you saw at the supplier (found=RECEIPT[,RECEIPT], none, unreadable) or did (reissued, recorded, reversed=RECEIPT)
    #[arg(value_name = "WHAT")]
    what: EntryKind,
    /// When you saw or did it [default: the clock]
    #[arg(long, value_name = "TIME", value_parser = when::dated)]
    now: Option<Stamp>,
    /// The zone of --now, if it states none: UTC, an offset such as +05:30, or local
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    tz: Option<Zone>,
    /// Who signs it [default: your login name]
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    /// Add nothing, and exit with 1, if a line after this one names REF. For scripts that may run twice at once
    #[arg(long, value_name = "LINE")]
    unless_noted_after: Option<usize>,
}

pub fn run(args: NoteArgs) -> Result<ExitCode> {
    let at = args.now.and_then(|stamp| stamp.in_zone(args.tz)).unwrap_or_else(Moment::now);
    let entry = Entry::note(at, args.by.unwrap_or_else(journal::user), &args.reference, args.what)?;
    Journal::note(&args.journal, &entry, args.unless_noted_after)?;
    Ok(ExitCode::SUCCESS)
}
