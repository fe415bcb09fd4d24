//! `triage parsers` and `triage events`: the tools for teaching triage a layout.

use std::collections::HashSet;
use std::fmt::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::base::text::{counted, shortened};
use crate::cli::args::{ParsersArgs, ParsersCommand, Sources};
use crate::cli::console;
use crate::config::Config;
use crate::input;
use crate::model::event::What;
use crate::parse::{Layout, OldestFirst, Parsers, Reader, sample};
use crate::report::mask;
use crate::report::words::one_line;

pub fn run(args: &ParsersArgs) -> Result<ExitCode> {
    let config = Config::load(args.config.as_deref(), &[])?;
    let folders = [config.parsers.as_slice(), &args.parsers].concat();
    match &args.command {
        None => list(&Parsers::load(&folders, &config)?),
        Some(ParsersCommand::Test { files }) => {
            let parsers = Parsers::load(&[files.as_slice(), &folders].concat(), &config)?;
            test(&chosen(&parsers, files), &parsers)
        }
    }
}

/// The layouts of `files`, or all if there is none, each with the name to cite it by.
fn chosen<'a>(parsers: &'a Parsers, files: &[PathBuf]) -> Vec<(String, &'a Layout)> {
    let (own, embedded) = parsers.layouts.split_at(parsers.own_files.len());
    // A named file is loaded twice when its folder is in the config too.
    let mut seen = HashSet::new();
    let own = parsers.own_files.iter().zip(own).filter(|&(path, _)| {
        (files.is_empty() || files.iter().any(|file| path.starts_with(file))) && seen.insert(path)
    });
    let embedded = embedded.iter().filter(|_| files.is_empty()).map(|layout| (layout.name.clone(), layout));
    own.map(|(path, layout)| (path.display().to_string(), layout)).chain(embedded).collect()
}

fn list(parsers: &Parsers) -> Result<ExitCode> {
    let width = parsers.layouts.iter().map(|layout| layout.name.len()).max().unwrap_or(0);
    let mut text = String::new();
    for (index, layout) in parsers.layouts.iter().enumerate() {
        let origin = parsers.own_files.get(index).map(|file| format!(" ({})", file.display()));
        writeln!(text, "{:width$}  {}{}", layout.name, layout.about, origin.unwrap_or_default())?;
    }
    console::write(None, &mask::text(&text))?;
    Ok(ExitCode::SUCCESS)
}

fn test(layouts: &[(String, &Layout)], parsers: &Parsers) -> Result<ExitCode> {
    let (mut text, mut passed, mut failed) = (String::new(), 0_usize, 0_usize);
    for (origin, layout) in layouts {
        for (number, sample) in (1..).zip(&layout.samples) {
            let given = sample::events_of(sample, parsers)?;
            if given == sample.gives {
                passed += 1;
                continue;
            }
            failed += 1;
            writeln!(text, "{origin}, sample {number}: {}", sample.line)?;
            writeln!(text, "  expected  {:?}\n  got       {given:?}", sample.gives)?;
        }
    }
    ensure!(passed + failed > 0, "there is no sample to run; add [[samples]] with a `line` and what it `gives`");
    writeln!(text, "{} passed, {failed} failed", counted(passed, "sample"))?;
    console::write(None, &mask::text(&text))?;
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Prints every record's place, and what was understood from it.
pub fn events(sources: &Sources) -> Result<ExitCode> {
    let config = sources.config()?;
    let parsers = Parsers::load(&config.parsers, &config)?;
    let mut reader = Reader::new(&parsers);
    let (mut rows, mut secrets) = (Vec::new(), Vec::new());
    let (mut order, mut records) = (OldestFirst::new(&parsers), Vec::new());
    let manifest = input::read(&sources.inputs()?, &mut |record| order.offer(record, &mut records))?;
    order.release(&mut records);
    for record in records {
        let (place, text) = (record.place, one_line(&record.text));
        if reader.push(record) {
            secrets.extend(mask::secrets_in(&text));
            rows.push((place, format!("no event: {text}"), 110));
        }
    }
    let events = reader.finish(1).events;
    let spoken: HashSet<_> = events.iter().map(|event| event.line.place).collect();
    rows.retain(|(place, ..)| !spoken.contains(place));
    rows.extend(events.iter().map(|event| match (&event.what, event.line.layout) {
        (What::Unread, _) => (event.line.place, format!("UNREAD: {}", one_line(&event.line.text)), 208),
        (_, layout) => {
            let layout = layout.map(|layout| format!(", {}", parsers.layouts[layout].name)).unwrap_or_default();
            (event.line.place, format!("{event} [{}: {}{layout}]", event.basis, event.rule), usize::MAX)
        }
    }));
    rows.sort_by_key(|&(place, ..)| place);
    let masker = mask::Masker::of_events(&events, secrets)?;
    let mut text = String::new();
    for (place, parsed, longest) in rows {
        let (file, line) = manifest.files[place.file].cite(place.line);
        // Masked before it is cut, since half a secret is no longer recognised.
        let parsed = shortened(&masker.text(&parsed), longest);
        writeln!(text, "{}", one_line(&format!("{}:{line}  {parsed}", masker.text(file))))?;
    }
    for gap in &manifest.gaps {
        console::warn(&format!("{}:{}: {}", manifest.files[gap.place.file].name, gap.place.line, gap.message));
    }
    console::write(None, &text)?;
    Ok(ExitCode::SUCCESS)
}
