//! `triage init`: drafts a `triage.toml`. What the logs prove is declared, and the rest is left as comments.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use toml::Value;
use toml_writer::ToTomlKey;

use crate::base::text::counted;
use crate::cli::args::InitArgs;
use crate::cli::{console, present};
use crate::model::codes::{FindingCode, Kind, KindRule, SettlingField};
use crate::model::report::{ActionReport, Citation, Report, ToolDefinition};
use crate::report::mask;
use crate::report::words::one_line;

const PREAMBLE: &str = "\
# What logs cannot show about each tool. Drafted by `triage init`.
# Only what the logs proved is declared. Uncomment a line once you know it to be true:
# a wrong one can clear a retry that is not safe.
";

#[derive(Default)]
struct ToolUsage<'a> {
    actions: Vec<&'a ActionReport>,
    definition: Option<&'a ToolDefinition>,
    /// The forms of answer that confirm nothing.
    forms: BTreeSet<&'a str>,
}

pub fn run(args: &InitArgs) -> Result<ExitCode> {
    let (path, to_stdout) = (&args.output, args.output == Path::new("-"));
    let is_free = to_stdout || path.symlink_metadata().is_err();
    ensure!(is_free, "{} exists and is left as it is; use --output FILE, or --output - to print", path.display());
    let config = args.sources.config()?;
    let mut report = args.sources.read(&config)?.judge_by_samples(&config, &args.sources.query_for_all())?;
    mask::report(&mut report)?;
    present::warn_of_gaps(&report);
    let tools = tools(&report);
    if tools.is_empty() {
        console::error("these logs name no tool, so there is nothing to draft; add the agent's or the server's log");
        return Ok(ExitCode::from(3));
    }
    let draft = tools.iter().fold(PREAMBLE.to_owned(), |draft, (name, seen)| draft + "\n" + &table(name, seen));
    if to_stdout {
        console::write(None, &draft)?;
    } else {
        let written = File::create_new(path).and_then(|mut file| file.write_all(draft.as_bytes()));
        written.with_context(|| format!("cannot create {}", path.display()))?;
        let done =
            format!("Drafted {} with {}. Fill in what you know.\n", path.display(), counted(tools.len(), "tool"));
        console::write(None, &mask::printable(&done))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn tools(report: &Report) -> BTreeMap<&str, ToolUsage<'_>> {
    let mut tools: BTreeMap<&str, ToolUsage> = BTreeMap::new();
    for action in &report.actions {
        let seen = tools.entry(&action.tool).or_default();
        seen.actions.push(action);
        seen.forms.extend(action.leaning_detail.iter().filter_map(|leaning| leaning.form.as_deref()));
    }
    for form in &report.unconfirmed {
        tools.entry(&form.tool).or_default().forms.insert(&form.form);
    }
    for definition in &report.tools {
        tools.entry(&definition.name).or_default().definition = Some(definition);
    }
    // As a table's name, these would speak for other tools.
    tools.retain(|name, _| *name != "unknown" && !name.contains(['*', '?']));
    tools
}

fn table(name: &str, seen: &ToolUsage) -> String {
    let name = one_line(name).to_toml_key();
    let is_read = seen.is_read();
    let mut lines =
        vec![format!("[tools.{name}]"), seen.kind(), guess("owner = \"\"", "who is paged; false if nobody")];
    if is_read {
        lines.push(guess("required = true", "if an empty result leaves the task without evidence"));
    } else {
        lines.extend(seen.write_settings(&name));
    }
    lines.join("\n") + "\n"
}

impl ToolUsage<'_> {
    fn is_read(&self) -> bool {
        match self.actions.as_slice() {
            [] => self.definition.is_some_and(|tool| tool.read_only_hint == Some(true)),
            actions => actions.iter().all(|action| action.kind == Kind::Read),
        }
    }

    fn kind(&self) -> String {
        let proof = self.actions.iter().find(|it| it.kind == Kind::Write && it.kind_rule == KindRule::HttpMethod);
        match proof {
            Some(action) => {
                let request = action.attempts.iter().find_map(|attempt| attempt.request.as_deref());
                line("kind = \"write\"", &format!("it sent {}", request.unwrap_or("a request that writes")))
            }
            None if self.is_read() => guess("kind = \"read\"", "it looks like one, which proves nothing"),
            None => guess("kind = \"write\"", "taken for one, since nothing shows it to be a read"),
        }
    }

    fn write_settings(&self, name: &str) -> Vec<String> {
        let field = |setting: &str, in_calls: Option<&String>, in_definition: Option<&String>| match in_calls
            .or(in_definition)
        {
            Some(field) => {
                guess(&format!("{setting} = {}", quoted(field)), "seen in the logs, and found without this line")
            }
            None => guess(&format!("{setting} = \"\""), "none was seen; name it if it has an unusual name"),
        };
        let (actions, tool) = (&self.actions, self.definition);
        vec![
            field(
                "ref_field",
                actions.iter().find_map(|it| it.ref_field.as_ref()),
                tool.and_then(|it| it.ref_parameter.as_ref()),
            ),
            field(
                "key_field",
                actions.iter().find_map(|it| it.key_field.as_ref()),
                tool.and_then(|it| it.key_parameter.as_ref()),
            ),
            self.dedupes(),
            self.settling(SettlingField::ForwardsKey, "true", "if the server passes the caller's key on"),
            self.settling(SettlingField::SingleRequest, "true", "if it sends one request, once, and does nothing else"),
            guess("unique_ref = true", "if an intent keeps its reference when it is planned again"),
            self.succeeds_with(),
            guess("key_retention = \"24h\"", "how long the supplier remembers a key"),
            self.settling(SettlingField::Settle, "\"24h\"", "the longest time until a write shows in a lookup"),
            guess("runbook = \"https://wiki.example/...\"", "shown with the instructions"),
            guess("reverse = \"...\"", "how to reverse a duplicate"),
            guess(&format!("[tools.{name}.lookup]"), "for --lookup; or, above: lookup = false"),
            "# url = \"https://supplier.example/records?our_ref={our_ref}\"".into(),
            "# headers = { Authorization = \"Bearer ${SUPPLIER_TOKEN}\" }".into(),
            guess("items = \"/records\"", "where the reply holds its list"),
        ]
    }

    /// A guess that also says how many open writes wait for it.
    fn settling(&self, field: SettlingField, value: &str, remark: &str) -> String {
        let leanings = self.actions.iter().filter_map(|action| action.leaning_detail.as_ref());
        let waiting = match leanings.filter(|leaning| leaning.setting == Some(field)).count() {
            0 => String::new(),
            count => format!("; it bears on {}", counted(count, "open write")),
        };
        guess(&format!("{field} = {value}"), &format!("{remark}{waiting}"))
    }

    fn succeeds_with(&self) -> String {
        let forms: Vec<_> = self.forms.iter().map(|form| quoted(form)).collect();
        let remark = match forms.len() {
            0 => "forms of answer that mean success; none is in doubt",
            _ => "seen in the logs; keep those that mean success",
        };
        self.settling(SettlingField::SucceedsWith, &format!("[{}]", forms.join(", ")), remark)
    }

    /// One replay does not prove that a supplier always deduplicates. One duplicate proves that it does not.
    fn dedupes(&self) -> String {
        let in_time = self.actions.iter().filter(|action| !action.has_finding(FindingCode::KeyExpired));
        let ignored = in_time.flat_map(|action| &action.findings).find(|it| it.code == FindingCode::KeyIgnored);
        let replayed = self.actions.iter().flat_map(|action| action.replays()).next();
        match (ignored, replayed) {
            (Some(finding), _) => {
                line("dedupes = false", &format!("one key gave two receipts{}", at(&finding.evidence)))
            }
            (None, Some(attempt)) => guess("dedupes = true", &format!("one replay was seen{}", at(&attempt.evidence))),
            (None, None) => guess("dedupes = true", "only if the supplier documents that it enforces the key"),
        }
    }
}

fn at(evidence: &[Citation]) -> String {
    evidence.first().map(|citation| format!(" at {citation}")).unwrap_or_default()
}

fn line(setting: &str, remark: &str) -> String {
    format!("{setting:30}  # {}", one_line(remark))
}

fn guess(setting: &str, remark: &str) -> String {
    line(&format!("# {setting}"), remark)
}

fn quoted(text: &str) -> String {
    Value::from(one_line(text)).to_string()
}
