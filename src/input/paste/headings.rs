//! A paste's lines go in. They come out without quote marks and code fences, each with the heading above it.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::text::each_word;
use crate::input::inspect;

const FENCES: [&str; 2] = ["```", "~~~"];
/// Words that say that a log follows.
const LOG_WORDS: [&str; 7] = ["log", "logs", "side", "stderr", "stdout", "export", "console"];
const HOP_WORDS: [&str; 12] = [
    "client", "agent", "server", "mcp", "supplier", "vendor", "upstream", "proxy", "gateway", "nginx", "api", "backend",
];

/// Banners that programs print between the parts of one conversation.
const TURN_WORDS: [&str; 12] = [
    "request",
    "response",
    "input",
    "output",
    "result",
    "error",
    "user",
    "assistant",
    "human",
    "tool",
    "thought",
    "arguments",
];

#[derive(Default)]
pub struct Headings {
    /// The heading over the current line.
    pub current: String,
    /// It was marked up as a heading, so it outlasts a closing fence.
    marked: bool,
    /// The first character of the last such heading.
    mark: Option<char>,
    last_prose: Option<String>,
    in_fence: bool,
    fenced_blocks: usize,
    in_block: bool,
    /// Lines start with `<` too, so `>` is a direction.
    arrows: bool,
}

impl Headings {
    pub fn unquote<'a>(&mut self, mut text: &'a str) -> &'a str {
        self.arrows |= text.starts_with("< ");
        while let Some(rest) = text.strip_prefix("> ").or((text == ">").then_some("")).filter(|_| !self.arrows) {
            text = rest;
        }
        text
    }

    pub fn pass_fence(&mut self) {
        self.in_fence = !self.in_fence;
        self.in_block = false;
        self.fenced_blocks += usize::from(self.in_fence);
        match self.last_prose.take().filter(|_| self.in_fence) {
            Some(prose) if !self.marked => self.current = prose,
            None if !self.in_fence && !self.marked => self.current.clear(),
            None if !self.marked && self.fenced_blocks > 1 => self.current = format!("block {}", self.fenced_blocks),
            _ => {}
        }
    }

    /// Takes note of a blank line, or of one that cannot be a heading.
    pub fn pass_line(&mut self, text: &str) {
        self.in_block = !text.is_empty();
        if self.in_block {
            self.last_prose = None;
        }
    }

    /// Takes note of a line that continues nothing, and says whether it was a heading.
    pub fn read(&mut self, text: &str) -> bool {
        let marked = file_banner(text).or_else(|| typed(text)).or_else(|| self.marked_title(text));
        let prose =
            (inspect::is_prose(text) && between_marks(text).is_none()).then(|| text.trim_matches([':', '*', '_', ' ']));
        let title = marked.or(prose.filter(|title| self.announces_log(title, text.ends_with(':'))));
        if let Some(title) = title {
            title.clone_into(&mut self.current);
            self.marked = marked.is_some();
        }
        self.last_prose = prose.map(str::to_owned);
        self.in_block = title.is_none();
        title.is_some()
    }

    /// Programs print banners too. A person's names a log or a hop, is a single name, or is marked like one that did.
    fn marked_title<'a>(&mut self, text: &'a str) -> Option<&'a str> {
        let title = between_marks(text).filter(|title| !title.contains(": "))?;
        let words = words(title);
        let has = |list: &[&str]| words.iter().any(|word| list.contains(&word.as_str()));
        let mark = text.chars().next();
        let names_writer = has(&HOP_WORDS) || !title.contains(' ') || self.mark == mark;
        (has(&LOG_WORDS) || (names_writer && (!has(&TURN_WORDS) || has(&["server", "client"])))).then(|| {
            self.mark = mark;
            title
        })
    }

    /// Programs also end lines with a colon, so a heading has to name a log or a hop.
    fn announces_log(&self, title: &str, colon: bool) -> bool {
        let words = words(title);
        let count = |list: &[&str]| words.iter().filter(|word| list.contains(&word.as_str())).count();
        let (of_log, of_hop) = (count(&LOG_WORDS), count(&HOP_WORDS));
        match (colon, self.in_block) {
            _ if of_hop > 0 && of_hop + of_log + count(&["and", "the", "from", "on"]) == words.len() => true,
            (true, false) => of_log > 0 || (of_hop > 0 && count(&TURN_WORDS) == 0),
            (true, true) => of_log > 0 && (of_hop > 0 || words.iter().any(|word| word.starts_with("log"))),
            (false, false) => of_log > 0 && words.len() <= 6 && !title.contains(": "),
            (false, true) => false,
        }
    }
}

/// Whether a fence comes before a line's text, that text, and whether a fence comes after it.
pub fn split_fences(text: &str) -> (bool, &str, bool) {
    let opened = FENCES.iter().find(|fence| text.trim_start().starts_with(*fence));
    let rest = match opened {
        // Python underlines the failing part of a line with tildes.
        Some(&"~~~") if !text.starts_with('~') || text.contains('^') => return (false, text, false),
        Some(_) => text.trim_start().trim_start_matches(['`', '~']),
        None => text,
    };
    if opened.is_some() && rest.trim().chars().all(|c| c.is_ascii_alphanumeric() || "-+".contains(c)) {
        return (true, "", false);
    }
    // A chat marks a message that was changed.
    let unmarked = rest.trim_end().strip_suffix("(edited)").unwrap_or(rest);
    match unmarked.trim_end().strip_suffix("```") {
        Some(before) => (opened.is_some(), before, true),
        None => {
            let inline = rest.strip_prefix('`').and_then(|code| code.trim_end().strip_suffix('`'));
            (opened.is_some(), inline.filter(|code| !code.contains('`')).unwrap_or(rest), false)
        }
    }
}

/// Whether the line is marked up as a heading, or is a prompt.
pub fn is_marked(text: &str) -> bool {
    file_banner(text).or_else(|| typed(text)).or_else(|| between_marks(text)).is_some()
}

/// The file that `head` or `tail` names.
pub fn file_banner(text: &str) -> Option<&str> {
    text.strip_prefix("==> ")?.strip_suffix(" <==")
}

/// The words of `# server`, `--- client ---` or `**supplier**`.
fn between_marks(text: &str) -> Option<&str> {
    let rule = |c: char| "-=*#─━".contains(c);
    let ruled = text.chars().take(2).filter(|c| rule(*c)).count() == 2 && text.trim_end_matches(':').ends_with(rule);
    let hashed = text.starts_with('#') && text.trim_start_matches('#').starts_with(' ');
    let title = (ruled || hashed).then(|| text.trim_matches(|c| rule(c) || c == ' ' || c == ':'))?;
    let is_program_text = title.ends_with(" Message") || title.starts_with("End of ") || title == "Logging error";
    (inspect::is_prose(title) && !is_program_text).then_some(title)
}

fn words(title: &str) -> Vec<String> {
    title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// A person typed it to list records, so it tells of no call.
pub fn asks_for_a_list(text: &str) -> bool {
    let lists = |word: Cow<'_, str>| ["select", "list", "get", "scan", "find"].contains(&&*word);
    typed(text).is_some_and(|command| !command.contains("://") && each_word(command).any(lists))
}

/// What was typed at the prompt of a shell, or asked at that of a database's client.
fn typed(text: &str) -> Option<&str> {
    static PROMPT: LazyLock<Regex> = LazyLock::new(|| {
        let shell = r"(?:[$❯]|\[?[[:word:].-]+@[[:word:].-]+[: ][^\s$#%]* ?[$#%]) ";
        let client = r"[[:word:].:\[\]=()-]{2,40}[>#] (?<query>(?i:select|with|table) |[\\.][a-z])";
        Regex::new(&format!("^(?:{shell}|{client})")).expect("the pattern is valid")
    });
    let found =
        (!text.starts_with(|first: char| first == '{' || first.is_ascii_digit())).then(|| PROMPT.captures(text))??;
    Some(&text[found.name("query").map_or(found.get_match().end(), |query| query.start())..])
}
