//! All the parser files: a team's own, then the embedded ones.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use anyhow::{Context, Result, bail};

use crate::config::{Config, file};
use crate::parse::layouts::layout::{FORMAT, Layout, Rule};
use crate::parse::vocabulary::{Role, Vocabulary};

const EMBEDDED: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/parsers.rs"));

#[derive(Debug)]
pub struct Parsers {
    /// In the order in which their rules are tried.
    pub layouts: Vec<Layout>,
    /// The file of each of a team's own layouts, which come first.
    pub own_files: Vec<PathBuf>,
    pub vocabulary: Vocabulary,
    /// The positions of each rule's layout, and of the rule within it.
    rules: Vec<(usize, usize)>,
    /// What a text must contain for each of them.
    cues: AhoCorasick,
}

impl Parsers {
    /// `paths` are parser files, or folders of them.
    pub fn load(paths: &[PathBuf], config: &Config) -> Result<Self> {
        let mut own_files = Vec::new();
        for path in paths {
            own_files.extend(files_in(path)?);
        }
        let mut layouts = own_files.iter().map(|path| own_layout(path)).collect::<Result<Vec<_>>>()?;
        for (name, text) in EMBEDDED {
            layouts.push(file::parse(name, text)?);
        }
        let mut vocabulary = Vocabulary::default();
        layouts.iter().rev().for_each(|layout| vocabulary.add(&layout.vocabulary));
        for tool in config.tools.values() {
            tool.ref_field.iter().for_each(|name| vocabulary.add_reference_field(name));
            tool.key_field.iter().for_each(|name| vocabulary.add_field(name, Role::Key));
        }
        let positions = |(at, layout): (usize, &Layout)| (0..layout.rules.len()).map(move |rule| (at, rule));
        let rules = layouts.iter().enumerate().flat_map(positions).collect();
        let cues = layouts.iter().flat_map(|layout| &layout.rules).map(|rule| &rule.contains);
        let cues = AhoCorasick::builder().kind(Some(AhoCorasickKind::DFA)).build(cues)?;
        Ok(Self { layouts, own_files, vocabulary, rules, cues })
    }

    /// The rules that may apply to `text`, in order, each with the position of its layout.
    pub fn rules_for<'a>(&'a self, text: &str) -> impl Iterator<Item = (usize, &'a Rule)> + use<'a> {
        let cued: BTreeSet<usize> = self.cues.find_overlapping_iter(text).map(|cue| cue.pattern().as_usize()).collect();
        cued.into_iter().map(|at| self.rules[at]).map(|(layout, rule)| (layout, &self.layouts[layout].rules[rule]))
    }
}

fn files_in(path: &Path) -> Result<Vec<PathBuf>> {
    if path.is_file() {
        return Ok(vec![path.to_owned()]);
    }
    let entries = path
        .read_dir()
        .with_context(|| format!("cannot read parsers from {}; name a folder of .toml files", path.display()))?;
    let mut files: Vec<PathBuf> = entries.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "toml"));
    files.sort();
    Ok(files)
}

fn own_layout(path: &Path) -> Result<Layout> {
    let name = path.display().to_string();
    let layout: Layout = file::parse(&name, &file::read(path)?)?;
    if layout.format != FORMAT {
        bail!(
            "{name}: this triage reads parser format {FORMAT}, not {}; upgrade triage or correct `format`",
            layout.format
        );
    }
    for (number, rule) in (1..).zip(&layout.rules) {
        rule.check().with_context(|| format!("{name}: the pattern of rule {number} is not a regular expression"))?;
    }
    Ok(layout)
}
