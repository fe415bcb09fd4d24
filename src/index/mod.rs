//! The fast path for large inputs: finds the few lines that need to be read in full. `docs/performance.md` explains it.
//!
//! It knows no layout and gives no verdict. What a line means it learns from the parser, and whether a pattern of
//! lines is a healthy call it learns from the verdict on samples.

mod builder;
mod column;
mod columns;
mod excerpts;
mod indexer;
mod links;
mod masks;
mod members;
mod minute;
mod newlines;
mod patterns;
mod related;
mod samples;
mod scan;
mod shapes;
mod skipped;
mod slots;
mod summary;
mod survey;
mod suspects;
mod template;

use anyhow::Result;
use indexmap::IndexSet;

use self::builder::IndexBuilder;
pub use self::excerpts::Indexed;
pub use self::indexer::Indexer;
use self::shapes::Findings;
pub use self::skipped::{Depth, Skipped};
use self::slots::Form;
use self::summary::{Kind, Oracle};
use self::survey::Surveys;
use crate::config::file;
use crate::parse::Known;

/// Unless steps outnumber the other kept lines by this much, too little could be skipped to repay the search.
const FEWEST_STEPS_PER_KEPT_LINE: usize = 4;

impl Indexer<'_> {
    /// Skips nothing.
    pub fn read_all(&self) -> Result<Indexed> {
        let whole: Vec<_> = self.logs.iter().map(|_| None).collect();
        self.read(&whole, &mut |_| {})
    }

    /// Starts over whenever a line turns out to have held a tool's name before it was known to be one.
    pub fn index(&self, depth: &Depth) -> Result<Indexed> {
        let mut known_tools = Known::default();
        loop {
            let oracle = Oracle { parsers: self.parsers, known_tools: &known_tools };
            let (surveys, builder, findings) = scan::scan(self, oracle, &self.loaded_values(&known_tools)?)?;
            let Findings { kinds, mut tools, loose_words, .. } = findings;
            let is_news = |tool: &String| !known_tools.contains(tool) && loose_words.contains(tool);
            if !tools.iter().any(is_news) {
                let indexed = self.read_chosen(surveys, builder, kinds, depth)?;
                if !indexed.parsed.tools.iter().any(is_news) {
                    let may_be_misread = indexed.parsed.leans_on_other_calls && !indexed.skipped.patterns.is_empty();
                    return if may_be_misread { self.index(&Depth::All) } else { Ok(indexed) };
                }
                tools.extend(indexed.parsed.tools);
            }
            known_tools.extend(tools);
        }
    }

    fn read_chosen(
        &self,
        mut surveys: Surveys,
        builder: IndexBuilder,
        kinds: IndexSet<Kind>,
        depth: &Depth,
    ) -> Result<Indexed> {
        let kept: usize = surveys.iter().flatten().map(|survey| survey.kept.len()).sum();
        let is_worthwhile = builder.steps() > kept * FEWEST_STEPS_PER_KEPT_LINE && !builder.has_overflowed();
        let (chosen, skipped) = match depth {
            Depth::Relevant(sought) if is_worthwhile => suspects::choose(self, &mut surveys, builder, kinds, sought)?,
            _ => (builder.close(&[], self.threads).lines(self, |_| true), Skipped::default()),
        };
        Ok(Indexed { skipped, ..self.read_kept(&mut surveys, &chosen)? })
    }

    /// The numbers and codes in a team's own rules and in the names of tools. Each may give a line another meaning.
    fn loaded_values(&self, tools: &Known) -> Result<Vec<(String, Form)>> {
        let mut texts: Vec<String> = tools.iter().cloned().collect();
        for path in &self.parsers.own_files {
            let mut layout: toml::Table = file::parse(&path.display().to_string(), &file::read(path)?)?;
            layout.retain(|key, _| matches!(key, "rules" | "vocabulary"));
            texts.push(layout.to_string());
        }
        let (mut loaded, mut shape, mut slots) = (Vec::new(), Vec::new(), Vec::new());
        for line in texts.iter().flat_map(|text| text.lines()).filter(|line| line.len() <= slots::LONGEST_LINE) {
            slots::split(line.as_bytes(), &mut shape, &mut slots);
            loaded.extend(slots.iter().map(|slot| (line[slot.range()].to_owned(), slot.form)));
        }
        loaded.sort_by(|one, other| one.0.cmp(&other.0));
        loaded.dedup();
        Ok(loaded)
    }
}
