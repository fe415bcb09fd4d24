//! All the parser files: a team's own, then the embedded ones.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use anyhow::{Context, Result, bail, ensure};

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
    text_rules: RuleIndex,
    field_rules: RuleIndex,
}

/// Finds the rules that may apply to a text, in one pass over it.
#[derive(Debug)]
struct RuleIndex {
    cues: AhoCorasick,
    /// For each cue, the position of its rule's layout, and of the rule within it.
    rules: Vec<(usize, usize)>,
}

impl RuleIndex {
    fn of(layouts: &[Layout], wanted: fn(&Rule) -> bool) -> Result<Self> {
        let (mut cues, mut rules) = (Vec::new(), Vec::new());
        for (at, layout) in layouts.iter().enumerate() {
            for (number, rule) in layout.rules.iter().enumerate().filter(|(_, rule)| wanted(rule)) {
                cues.extend(rule.cues());
                rules.resize(cues.len(), (at, number));
            }
        }
        Ok(Self { cues: AhoCorasick::builder().kind(Some(AhoCorasickKind::DFA)).build(cues)?, rules })
    }

    fn find<'a>(&self, text: &str, layouts: &'a [Layout]) -> impl Iterator<Item = (usize, &'a Rule)> + use<'a> {
        let cued: BTreeSet<_> = self.cues.find_overlapping_iter(text).map(|cue| self.rules[cue.pattern()]).collect();
        cued.into_iter().map(|(layout, rule)| (layout, &layouts[layout].rules[rule]))
    }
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
        let text_rules = RuleIndex::of(&layouts, |rule| !rule.reads_fields())?;
        let field_rules = RuleIndex::of(&layouts, Rule::reads_fields)?;
        Ok(Self { layouts, own_files, vocabulary, text_rules, field_rules })
    }

    /// The text rules that may apply to `text`, in order, each with the position of its layout.
    pub fn rules_for<'a>(&'a self, text: &str) -> impl Iterator<Item = (usize, &'a Rule)> + use<'a> {
        self.text_rules.find(text, &self.layouts)
    }

    /// The same, of the field rules.
    pub fn field_rules_for<'a>(&'a self, text: &str) -> impl Iterator<Item = (usize, &'a Rule)> + use<'a> {
        self.field_rules.find(text, &self.layouts)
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
    if !(1..=FORMAT).contains(&layout.format) {
        bail!(
            "{name}: this triage reads parser formats 1 to {FORMAT}, not {}; upgrade triage or correct `format`",
            layout.format
        );
    }
    for (number, rule) in (1..).zip(&layout.rules) {
        rule.check().with_context(|| format!("{name}: rule {number}"))?;
        ensure!(layout.format > 1 || !rule.reads_fields(), "{name}: rule {number} reads fields; write `format = 2`");
    }
    Ok(layout)
}
