//! What people put around logs in a paste: quote marks, code fences and headings.

use super::shape;

const FENCES: [&str; 2] = ["```", "~~~"];
/// Words that say that a log follows.
const LOG_WORDS: [&str; 7] = ["log", "logs", "side", "stderr", "stdout", "export", "console"];
const HOP_WORDS: [&str; 15] = [
    "client", "agent", "server", "mcp", "supplier", "vendor", "upstream", "proxy", "gateway", "nginx", "api",
    "backend", "and", "the", "from",
];

#[derive(Default)]
pub struct Headings {
    /// The heading over the current line.
    pub current: String,
    /// It was marked up as a heading, so it outlasts a closing fence.
    marked: bool,
    last_prose: Option<String>,
    in_fence: bool,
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
        match self.last_prose.take().filter(|_| self.in_fence) {
            Some(prose) if !self.marked => self.current = prose,
            None if !self.in_fence && !self.marked => self.current.clear(),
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
        let marked = marked_title(text);
        let prose = shape::is_prose(text).then(|| text.trim_matches([':', '*', '_', ' ']));
        let title = marked.or(prose.filter(|title| self.announces_log(title, text.ends_with(':'))));
        if let Some(title) = title {
            title.clone_into(&mut self.current);
            self.marked = marked.is_some();
        }
        self.last_prose = prose.map(str::to_owned);
        self.in_block = title.is_none();
        title.is_some()
    }

    /// Programs also end lines with a colon, so a heading has to name a log or a hop.
    fn announces_log(&self, title: &str, colon: bool) -> bool {
        let title = title.to_lowercase();
        let words: Vec<_> = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let of_log = words.iter().filter(|word| LOG_WORDS.contains(word)).count();
        let of_hop = words.iter().filter(|word| HOP_WORDS.contains(word)).count();
        match (colon, self.in_block) {
            _ if of_hop > 0 && of_hop + of_log == words.len() => true,
            (true, false) => of_log + of_hop > 0,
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
    match rest.trim_end().strip_suffix("```") {
        Some(before) => (opened.is_some(), before, true),
        None => {
            let inline = rest.strip_prefix('`').and_then(|code| code.trim_end().strip_suffix('`'));
            (opened.is_some(), inline.filter(|code| !code.contains('`')).unwrap_or(rest), false)
        }
    }
}

/// The file that `head` or `tail` names.
pub fn file_banner(text: &str) -> Option<&str> {
    text.strip_prefix("==> ")?.strip_suffix(" <==")
}

/// `# server`, `--- client ---`, `**supplier**`, or the command that printed what follows.
fn marked_title(text: &str) -> Option<&str> {
    if let Some(file) = file_banner(text) {
        return Some(file);
    }
    if let Some(command) = text.strip_prefix("$ ") {
        return Some(command);
    }
    let rule = |c: char| "-=*#─━".contains(c);
    let fenced = text.chars().take(2).filter(|c| rule(*c)).count() == 2 && text.trim_end_matches(':').ends_with(rule);
    let hashed = text.starts_with('#') && text.trim_start_matches('#').starts_with(' ');
    let title = (fenced || hashed).then(|| text.trim_matches(|c| rule(c) || c == ' ' || c == ':'))?;
    let is_program_text =
        title.ends_with(" Message") || title.starts_with("End of ") || title.starts_with("Logging error");
    (shape::is_prose(title) && !is_program_text).then_some(title)
}
