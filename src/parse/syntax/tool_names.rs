//! Prose goes in; the word that names a tool, or looks as if it does, comes out.

use foldhash::HashSet;

use super::names::{is_a_models_call_id, is_compound, is_name};
use super::token::trimmed;
use crate::base::text::{each_word, is_one_of, words};
use crate::model::event::Basis;
use crate::parse::vocabulary::{NamePart, Role, Sense, Vocabulary};

/// The names that other lines have used for tools.
pub type Known = HashSet<String>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mention {
    pub name: String,
    /// Exact in a field for tools, stated after the word "tool", and otherwise a guess.
    pub basis: Basis,
    /// This line or another uses it as a tool's name; otherwise it only looks like one.
    pub certain: bool,
    pub in_prose: bool,
}

impl Mention {
    pub fn spoken(name: &str, certain: bool) -> Self {
        Self { name: name.to_owned(), basis: Basis::Guess, certain, in_prose: true }
    }
}

pub fn in_prose(prose: &str, vocabulary: &Vocabulary, known: &Known) -> Option<Mention> {
    let tokens: Vec<&str> = prose.split_whitespace().collect();
    // `[1:chain:AgentExecutor > 6:tool:book_van]`, `Tool(book_van)`
    let labels = ["tool:", "tool(", "Tool(", "tool→", "tool->"];
    let mut labelled =
        tokens.iter().filter_map(|token| labels.iter().find_map(|label| trimmed(token).split_once(label)));
    let is_a_tool = |&(before, name): &(&str, &str)| {
        !before.ends_with(char::is_alphabetic) && is_name(name) && is_compound(name) && !is_event(name, vocabulary)
    };
    if let Some((_, name)) = labelled.find(is_a_tool) {
        return Some(Mention { basis: Basis::Stated, ..Mention::spoken(unqualified(name), true) });
    }
    let mut likely = None;
    for (at, token) in tokens.iter().enumerate() {
        let word = trimmed(trimmed(token).split('(').next().unwrap_or_default());
        let word = word.strip_prefix('<').and_then(|word| word.strip_suffix('>')).unwrap_or(word);
        let has_dot = word.contains('.');
        let is_file = has_dot && FILE_ENDINGS.iter().any(|ending| word.contains(ending));
        if word.starts_with('/') || word.contains(":/") || word.contains('@') || is_file || is_a_models_call_id(word) {
            continue;
        }
        if heads_a_name(&tokens, at, vocabulary) && !known.contains(word) {
            continue;
        }
        // "Tool #1: refund"
        let is_skipped = |at: usize| tokens[at].starts_with('#') || heads_a_name(&tokens, at, vocabulary);
        let label = (at.saturating_sub(2)..at).rfind(|&at| !is_skipped(at)).map(|at| &tokens[at]);
        let before = || each_word(label.copied().unwrap_or_default());
        // In `HelperTool` the word is part of a program's name.
        let is_a_name = || label.is_some_and(|label| label.ends_with("Tool") && words(label).len() > 2);
        let after_tool = || label.is_some_and(|label| holds_word(label, &WORDS_FOR_TOOL)) && !is_a_name();
        let after_marker = || after_tool() || before().last().is_some_and(|word| MARKERS.contains(&word.as_ref()));
        let basis = || if after_tool() { Basis::Stated } else { Basis::Guess };
        let is_dotted_tool = || {
            word.rsplit_once('.').is_some_and(|(group, verb)| {
                after_marker()
                    && is_name(group)
                    && is_verb(verb, vocabulary)
                    && !vocabulary.is(group, NamePart::Qualifier)
                    && !is_outcome(verb, vocabulary)
            })
        };
        // "Running tool rent.collect", `tool "flights/book"`
        let follows_the_word_tool = || label.is_some_and(|label| is_one_of(trimmed(label), &["tool"]));
        let is_named_whole = || follows_the_word_tool() && is_in_parts(word, vocabulary);
        if word.contains(['.', '/']) && (known.contains(word) || is_dotted_tool() || is_named_whole()) {
            return Some(Mention { basis: basis(), ..Mention::spoken(word, true) });
        }
        // `args:('collect_rent',`
        let mut within = token.split(['\'', '"']).skip(1).step_by(2);
        if let Some(name) = within.find(|name| *name != word && known.contains(*name) && is_compound(name)) {
            return Some(Mention::spoken(name, true));
        }
        // "got order (c81f)", "Server got a donate call"
        let is_the_subject = || {
            let is_before_call = tokens.get(at + 1).is_some_and(|next| is_one_of(trimmed(next), &["call", "tool"]));
            at == 0 || is_before_call || (at == 1 && is_one_of(trimmed(tokens[0]), &["got", "received", "handling"]))
        };
        let quoted = token.starts_with(['\'', '"', '`', '‘', '“']);
        for name in word.rsplit(['.', '/', ':', '[']).map(unqualified).filter(|name| is_name(name)) {
            let compound = is_compound(name);
            // "Calling tool weather with ..."
            let is_given_arguments = || {
                let is_started = at >= 2 && MARKERS.contains(&&*tokens[at - 2].to_ascii_lowercase());
                is_started && tokens.get(at + 1).is_none_or(|next| is_one_of(trimmed(next), &BEFORE_ARGUMENTS))
            };
            let is_called = || is_given_arguments() && is_a_free_word(name, vocabulary);
            // "the donate tool"
            let is_before_tool = || {
                let around =
                    |at: usize, word: &str| tokens.get(at).is_some_and(|it| trimmed(it).eq_ignore_ascii_case(word));
                at > 0
                    && around(at - 1, "the")
                    && around(at + 1, "tool")
                    && (quoted || is_verb_or_record(name, vocabulary))
            };
            // After `tools::billing:` a sentence begins.
            let is_labelled = || after_tool() && label.is_some_and(|label| !label.contains("::"));
            let is_plain_tool = || {
                (is_labelled() && (quoted || is_verb_or_record(name, vocabulary) || is_called())) || is_before_tool()
            };
            // `[tool-3] com.acme.BillingClient`
            let is_class = || {
                let is_a_module = word.split('.').all(|part| part.starts_with(char::is_uppercase));
                has_dot && (is_a_module || vocabulary.has(name, NamePart::NotTool)) && !has_verb(name, vocabulary)
            };
            let is_marked = || match compound {
                true => {
                    after_marker()
                        && !is_class()
                        && (!is_event(name, vocabulary)
                            || ((quoted || is_given_arguments()) && name == word && follows_the_word_tool()))
                        && vocabulary.role(name) != Some(Role::CallId)
                }
                false => is_plain_tool() && name == word,
            };
            if (known.contains(name) && (compound || after_marker() || quoted || is_the_subject())) || is_marked() {
                return Some(Mention { basis: basis(), ..Mention::spoken(name, true) });
            }
            let stem = without_outcome(name, vocabulary);
            if likely.is_none()
                && compound
                && word.matches('.').count() < 2
                && (!word.contains("::") || holds_word(word, &["tool", "tools", "handlers"]))
                && has_verb(stem, vocabulary)
                && !vocabulary.senses(stem).has(Sense::Unrelated)
            {
                likely = Some(Mention::spoken(stem, known.contains(stem)));
            }
        }
    }
    likely
}

/// In "tool trigger: create_case", the word before the colon says what happened to the tool after it.
fn heads_a_name(tokens: &[&str], at: usize, vocabulary: &Vocabulary) -> bool {
    let is_a_heading = |token: &str| token.strip_suffix(':').is_some_and(|word| is_name(word) && !is_compound(word));
    at > 0
        && is_one_of(tokens[at - 1], &["tool"])
        && is_a_heading(tokens[at])
        && tokens.get(at + 1).is_some_and(|next| has_verb(trimmed(next), vocabulary))
}

/// Deep within a method's long name, as in `launchedHelperTaskForToolPath`, a word says nothing of the line.
pub fn holds_word(token: &str, wanted: &[&str]) -> bool {
    let names = token.split(|letter: char| !letter.is_alphanumeric());
    let mut short =
        names.filter(|name| name.starts_with(char::is_uppercase) || each_word(name).count() <= LONGEST_LABEL);
    short.any(|name| each_word(name).any(|word| wanted.contains(&&*word)))
}

const WORDS_FOR_TOOL: [&str; 6] = ["tool", "tools", "werkzeug", "outil", "herramienta", "ferramenta"];

/// In words.
const LONGEST_LABEL: usize = 4;

const FILE_ENDINGS: [&str; 9] = [".py", ".js", ".mjs", ".ts", ".go", ".rs", ".java", ".cs", ".log"];

const BEFORE_ARGUMENTS: [&str; 5] = ["with", "args", "arguments", "params", "input"];

/// Words after which a name is a tool's.
const MARKERS: [&str; 16] = [
    "run",
    "exec",
    "dispatching",
    "call",
    "calling",
    "called",
    "invoke",
    "invoking",
    "invoked",
    "execute",
    "executing",
    "running",
    "->",
    "<-",
    "function",
    "activity",
];

/// `mcp__shop__place_order` is `place_order`.
pub fn unqualified(name: &str) -> &str {
    if !name.contains('_') {
        return name;
    }
    name.rsplit("__").next().filter(|last| !last.is_empty()).unwrap_or(name)
}

/// `billing.charge` or `flights/book`, and no class, event or method of MCP's.
pub fn is_in_parts(name: &str, vocabulary: &Vocabulary) -> bool {
    let parts: Vec<&str> = name.split(['.', '/']).collect();
    let is_free =
        |part: &&str| is_name(part) && !vocabulary.has(part, NamePart::NotTool) && !is_event(part, vocabulary);
    let has_work = || parts.iter().any(|part| each_word(part).any(|word| is_verb(&word, vocabulary)));
    (2..=3).contains(&parts.len())
        && parts.iter().all(is_free)
        && !FILE_ENDINGS.iter().any(|it| name.ends_with(it))
        && has_work()
}

pub fn is_verb_or_record(word: &str, vocabulary: &Vocabulary) -> bool {
    is_verb(word, vocabulary)
        && !vocabulary.senses(word).any(&[Sense::Started, Sense::Call, Sense::Sent, Sense::Cancelled])
        || vocabulary.is_record(word) && word != "call" && word != "request"
}

/// It is none of the words that describe a call: "calling tool again", "running tool handler".
pub fn is_a_free_word(word: &str, vocabulary: &Vocabulary) -> bool {
    let describes = [NamePart::NotTool, NamePart::Qualifier, NamePart::Particle, NamePart::Client, NamePart::Server];
    !["ly", "ed", "ing"].iter().any(|ending| word.ends_with(ending))
        && !describes.iter().any(|&part| vocabulary.is(word, part))
        && vocabulary.role(word).is_none()
        && !vocabulary.other_words(word, |_| true).is_empty()
}

pub fn is_verb(word: &str, vocabulary: &Vocabulary) -> bool {
    [NamePart::ReadVerb, NamePart::WriteVerb, NamePart::OtherVerb].iter().any(|&part| vocabulary.is(word, part))
}

fn is_only_a_verb(word: &str, vocabulary: &Vocabulary) -> bool {
    [NamePart::ReadVerb, NamePart::OnlyVerb].iter().any(|&part| vocabulary.is(word, part))
}

pub fn has_verb(name: &str, vocabulary: &Vocabulary) -> bool {
    if !is_compound(name) {
        return false;
    }
    let words = words(name);
    let (Some(first), Some(last)) = (words.first(), words.last()) else { return false };
    // A hyphen joins ordinary words too, as in "re-send" or "read-only".
    let is_ordinary = name.contains('-')
        && (vocabulary.is(last, NamePart::Particle)
            || last.ends_with("ed")
            || last.ends_with("ing") && !vocabulary.is_record(last));
    !is_ordinary
        && !is_event(name, vocabulary)
        && (!vocabulary.is(last, NamePart::NotTool)
            || (words.len() > 2 && name.contains('_') && is_only_a_verb(first, vocabulary)))
        && vocabulary.role(name).is_none()
        && (is_verb(first, vocabulary)
            || (name.contains('_') && words.iter().any(|word| is_only_a_verb(word, vocabulary))))
}

/// `tool_call`, `order_created` and `ReadTimeout` name what happened, not a tool.
pub fn is_event(name: &str, vocabulary: &Vocabulary) -> bool {
    let words = words(name);
    let is_fault = words.last().is_some_and(|last| matches!(last.as_ref(), "error" | "exception" | "timeout"));
    let ends_in_outcome = words.last().is_some_and(|last| is_outcome(last, vocabulary));
    let is_plain_verb = |word: &str| is_verb(word, vocabulary) && !vocabulary.is_record(word);
    let leads_with_verb = words.first().is_some_and(|first| {
        is_only_a_verb(first, vocabulary)
            || (is_plain_verb(first) && !ends_in_outcome)
            // The service may come first, as in `slack_send_message`.
            || (words.len() > 2 && (is_only_a_verb(&words[1], vocabulary) || is_plain_verb(&words[1])) && !ends_in_outcome)
    });
    let senses = vocabulary.senses(name);
    let tells = senses.first_failure().is_some()
        || senses.any(&[
            Sense::Started,
            Sense::Finished,
            Sense::Succeeded,
            Sense::Created,
            Sense::Received,
            Sense::Sent,
        ]);
    // `search_manuals_tool` is one, and `call_tool` is not.
    let is_suffix = |at: usize| at >= 2 && at + 1 == words.len() && is_verb(&words[0], vocabulary) && !tells;
    words.iter().enumerate().any(|(at, word)| (word == "tool" && !is_suffix(at)) || word == "tools")
        || is_fault
        || without_outcome(name, vocabulary) != name
        || (tells && !leads_with_verb && words.last().is_some_and(|last| !vocabulary.is_record(last)))
}

/// `create_order_failed` is about `create_order`.
fn without_outcome<'a>(name: &'a str, vocabulary: &Vocabulary) -> &'a str {
    name.rsplit_once('_')
        .filter(|(stem, last)| stem.contains('_') && is_outcome(last, vocabulary))
        .map_or(name, |(stem, _)| stem)
}

fn is_outcome(word: &str, vocabulary: &Vocabulary) -> bool {
    let senses = vocabulary.senses(word);
    let tells = senses.first_failure().is_some()
        || senses.any(&Sense::STARTS)
        || senses.any(&[Sense::Succeeded, Sense::Finished, Sense::Created]);
    tells
        && (word.ends_with("ed")
            || matches!(
                word,
                "ok" | "success"
                    | "start"
                    | "error"
                    | "timeout"
                    | "done"
                    | "end"
                    | "sent"
                    | "complete"
                    | "failure"
                    | "begin"
            ))
}
