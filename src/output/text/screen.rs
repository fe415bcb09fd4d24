//! Lays text out in 80 columns. Outside quotes, words are never split, so a key can be copied whole.

use colored::Colorize;
use textwrap::core::display_width;
use textwrap::{Options, WordSeparator, WordSplitter, WrapAlgorithm};

use crate::model::report::{Citation, FileReport};
use crate::report::words::{one_line, shared_folder};

const WIDTH: usize = 80;
const FLAGS: [&str; 4] = ["--set", "--settle", "--ref", "--answer"];

#[derive(Default)]
pub struct Screen {
    text: String,
    /// The folder that all files share, when it is too long to repeat in every citation.
    folder: String,
    /// Where citations start.
    margin: usize,
    /// A rule needs no gap after it.
    rule_end: usize,
}

impl Screen {
    pub fn citing(files: &[FileReport]) -> Self {
        let widest = |skip: usize| {
            let widths = files.iter().map(|file| display_width(&format!("{}:{}", &file.name[skip..], file.lines)));
            widths.max().unwrap_or(0)
        };
        let folder = if widest(0) > 20 { shared_folder(files) } else { "" };
        Self { folder: folder.into(), margin: WIDTH - widest(folder.len()).clamp(16, 26), ..Self::default() }
    }

    pub fn folder(&self) -> &str {
        &self.folder
    }

    /// Sets what follows apart from what came before, if anything did.
    pub fn rule(&mut self) {
        if !self.text.is_empty() {
            self.gap();
            self.verbatim(&"-".repeat(WIDTH).dimmed().to_string());
            self.rule_end = self.text.len();
        }
    }

    pub fn finish(self) -> String {
        self.text
    }

    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") && self.text.len() != self.rule_end {
            self.text.push('\n');
        }
    }

    pub fn heading(&mut self, title: &str) {
        self.gap();
        self.say("", &title.bold().to_string());
    }

    /// One line, however long: a command must survive being copied.
    pub fn verbatim(&mut self, line: &str) {
        self.text.extend([line.trim_end(), "\n"]);
    }

    /// Wraps `text` after `lead`, and indents further lines to match.
    pub fn say(&mut self, lead: &str, text: &str) {
        wrapped(lead, text, false).iter().for_each(|line| self.verbatim(line));
    }

    /// As `say`, for a log's own text, in which one word of JSON may fill several lines.
    pub fn quote(&mut self, lead: &str, text: &str) {
        wrapped(lead, text, true).iter().for_each(|line| self.verbatim(line));
    }

    /// As `say`, with the first of `evidence` at the right.
    pub fn claim(&mut self, lead: &str, text: &str, evidence: &[Citation]) {
        self.claims(lead, &[text], evidence);
    }

    /// Paragraphs under one lead and one citation, which stands beside the first to leave room, or else below.
    pub fn claims(&mut self, lead: &str, paragraphs: &[&str], evidence: &[Citation]) {
        let indent = " ".repeat(display_width(lead));
        let (mut lines, mut ends) = (Vec::new(), Vec::new());
        for text in paragraphs {
            lines.extend(wrapped(if lines.is_empty() { lead } else { &indent }, text, false));
            ends.push(lines.len() - 1);
        }
        if let Some(citation) = evidence.first() {
            let citation = one_line(self.short_name(&citation.to_string()));
            let furthest = WIDTH.saturating_sub(display_width(&citation));
            let beside = ends.into_iter().find(|&end| display_width(&lines[end]) + 2 <= furthest);
            let at = beside.unwrap_or(lines.len());
            lines.resize(lines.len().max(at + 1), String::new());
            let column = self.margin.max(display_width(&lines[at]) + 2).min(furthest);
            lines[at] = format!("{}{}", padded(&lines[at], column), citation.dimmed());
        }
        lines.iter().for_each(|line| self.verbatim(line));
    }

    /// The room for text after `lead` on a line with a citation.
    pub fn room_after(&self, lead: &str) -> usize {
        self.margin.saturating_sub(display_width(lead) + 2)
    }

    pub fn short_name<'a>(&self, file: &'a str) -> &'a str {
        file.strip_prefix(&self.folder).unwrap_or(file)
    }
}

/// Colour codes take no room.
pub fn padded(text: &str, width: usize) -> String {
    format!("{text}{}", " ".repeat(width.saturating_sub(display_width(text))))
}

fn wrapped(lead: &str, text: &str, break_words: bool) -> Vec<String> {
    let indent = " ".repeat(display_width(lead));
    let options = Options::new(WIDTH)
        .initial_indent(lead)
        .subsequent_indent(&indent)
        .break_words(break_words)
        .word_separator(WordSeparator::AsciiSpace)
        .word_splitter(WordSplitter::NoHyphenation)
        .wrap_algorithm(WrapAlgorithm::FirstFit);
    // A flag stays on one line with its value, to be copied whole.
    let glued =
        FLAGS.iter().fold(one_line(text), |text, flag| text.replace(&format!("{flag} "), &format!("{flag}\u{a0}")));
    textwrap::wrap(&glued, options).iter().map(|line| line.replace('\u{a0}', " ")).collect()
}
