//! The commands that describe `triage` itself: explain, schema, completions and man.

use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;

use crate::cli::args::{Cli, ExplainArgs};
use crate::cli::console;
use crate::config::{Config, file::closest};
use crate::model::codes::{Coded, FindingCode};
use crate::model::report::Report;
use crate::output;
use crate::output::text::Screen;
use crate::report::mask;
use crate::report::playbook::{self, Playbook};

pub fn explain(args: &ExplainArgs) -> Result<ExitCode> {
    let config = Config::load(args.config.as_deref(), &[])?;
    let playbook = Playbook::load(&[config.playbooks.as_slice(), &args.playbooks].concat())?;
    let mut screen = Screen::default();
    match &args.code {
        Some(code) => long_form(&mut screen, &playbook, &code.to_lowercase().replace('-', "_"))?,
        None => playbook::codes().into_iter().for_each(|(kind, codes)| {
            screen.heading(kind);
            screen.say("  ", &codes.join(", "));
        }),
    }
    print(&screen.finish())
}

fn long_form(screen: &mut Screen, playbook: &Playbook, code: &str) -> Result<()> {
    let kinds = playbook::codes();
    let kind = kinds.iter().find(|(_, codes)| codes.contains(&code));
    let Some(((kind, _), text)) = kind.zip(playbook.explanation(code)) else {
        let meant = closest(code, kinds.iter().flat_map(|(_, codes)| codes.iter().copied()));
        let advice = meant.map_or("`triage explain` lists them".into(), |meant| format!("did you mean {meant}?"));
        bail!("no class, step, finding, effect or assumption is named {code}; {advice}");
    };
    screen.heading(&format!("{code} ({kind})"));
    let fix =
        FindingCode::ALL.iter().find(|it| it.code() == code).map(|it| format!("Lasting fix: {}", playbook.fix(*it)));
    for paragraph in text.split("\n\n").chain(fix.as_deref()) {
        screen.gap();
        screen.say("", &mask::printable(paragraph));
    }
    Ok(())
}

pub fn schema() -> Result<ExitCode> {
    // As for reading, so that a report saved before a field was added still fits.
    let settings = schemars::generate::SchemaSettings::draft2020_12().for_deserialize();
    let schema = settings.into_generator().into_root_schema_for::<Report>();
    console::stream(None, |out| output::json::write(out, &schema)).map(|()| ExitCode::SUCCESS)
}

pub fn completions(shell: Shell) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "triage", &mut script);
    print(&String::from_utf8(script)?)
}

/// One page. The generator's own list of commands would point to pages that do not exist.
pub fn man() -> Result<ExitCode> {
    let command = Cli::command().disable_help_subcommand(true);
    let (man, mut page) = (Man::new(command.clone()), Vec::new());
    for section in
        [Man::render_title, Man::render_name_section, Man::render_synopsis_section, Man::render_options_section]
    {
        section(&man, &mut page)?;
    }
    let mut page = String::from_utf8(page)? + ".SH COMMANDS\n";
    for subcommand in command.get_subcommands() {
        let name = format!("triage {}", subcommand.get_name());
        let help = subcommand.clone().bin_name(&name).term_width(70).render_help();
        page += &format!(".SS \"{name}\"\n{}", preformatted(&help.to_string()));
    }
    let after_help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    print(&format!("{page}.SH NOTES\n{}", preformatted(&after_help)))
}

fn preformatted(text: &str) -> String {
    let lines = text.lines().map(|line| format!("\\&{}\n", line.replace('\\', "\\e").replace('-', "\\-")));
    format!(".nf\n{}.fi\n", lines.collect::<String>())
}

fn print(text: &str) -> Result<ExitCode> {
    console::write(None, text).map(|()| ExitCode::SUCCESS)
}
