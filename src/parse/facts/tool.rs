//! Finds the tool that a line names.

use foldhash::HashSet;

use crate::base::text::{each_word, words};
use crate::parse::rules::general::STARTS;
use crate::parse::syntax::line::{Line, Severity};
use crate::parse::syntax::prose::trimmed;
use crate::parse::syntax::value::{CUT, scalar};
use crate::parse::vocabulary::{NamePart, Role, Sense, Vocabulary};

/// The tools that other lines have named beyond doubt.
pub type Known = HashSet<String>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mention {
    pub name: String,
    /// The line says that it is a tool; otherwise it only looks like one.
    pub certain: bool,
    pub in_prose: bool,
}

pub fn find(line: &Line, vocabulary: &Vocabulary, known: &Known) -> Option<Mention> {
    let field = |name: &str, certain| Mention { name: unqualified(name).to_owned(), certain, in_prose: false };
    let is_whole_name = |name: &str| !name.contains(' ') && !name.ends_with(CUT) && name != "true" && name != "false";
    if let Some(name) = line.texts(Role::Tool).find(|name| is_whole_name(name)) {
        return Some(field(&name, true));
    }
    let speaks_of_a_call = || vocabulary.senses(&line.prose).has(Sense::Call) || line.value(Role::Arguments).is_some();
    // Beside a level, `name` is more often the logger's, so it comes last.
    let (plain, others): (Vec<_>, Vec<_>) = line.all(Role::MaybeTool).partition(|field| field.name == "name");
    let names_logger = line.fields.iter().any(|field| field.name == "pid");
    let named = others.into_iter().chain(plain.into_iter().filter(|_| !names_logger)).find_map(|held| {
        let name = scalar(&held.value)?;
        let joined =
            if held.name == "name" && line.level != Severity::Unstated { name.clone() } else { name.replace('.', "_") };
        let certain =
            known.contains(&name) || (is_compound(&joined) && !is_event(&joined, vocabulary) && speaks_of_a_call());
        let is_program = words(&name).last().is_some_and(|last| vocabulary.is(last, NamePart::NotTool));
        (certain && !is_program || has_verb(&joined, vocabulary)).then(|| field(&name, certain))
    });
    let unlabelled = line
        .fields
        .iter()
        .filter(|field| matches!(field.role, None | Some(Role::Method)))
        .filter_map(|field| field.value.as_str());
    let in_label = line.logger.split([' ', '.', ':', '/']).find(|name| known.contains(*name) && is_compound(name));
    let named =
        named.or_else(|| Some(field({ unlabelled }.find(|name| known.contains(*name) && is_compound(name))?, true)));
    let takes_arguments = |name: &&String| {
        is_compound(name)
            && !is_event(name, vocabulary)
            && vocabulary.role(name).is_none()
            && !vocabulary.has(name, NamePart::NotTool)
    };
    let applied = line.applied.iter().find(takes_arguments).map(|name| Mention {
        name: unqualified(name).to_owned(),
        certain: known.contains(name),
        in_prose: true,
    });
    let spoken = in_prose(&line.prose, vocabulary, known).or(applied).or(in_label.map(|name| Mention {
        name: name.to_owned(),
        certain: true,
        in_prose: true,
    }));
    match (named, spoken) {
        (Some(named), Some(spoken)) if spoken.certain && !named.certain => Some(spoken),
        (named, spoken) => named.or(spoken),
    }
}

pub fn in_prose(prose: &str, vocabulary: &Vocabulary, known: &Known) -> Option<Mention> {
    let tokens: Vec<&str> = prose.split_whitespace().collect();
    let mut likely = None;
    for (at, token) in tokens.iter().enumerate() {
        let word = trimmed(trimmed(token).split('(').next().unwrap_or_default());
        let has_dot = word.contains('.');
        let is_file = has_dot && FILE_ENDINGS.iter().any(|ending| word.contains(ending));
        if word.starts_with('/') || word.contains("://") || word.contains('@') || is_file {
            continue;
        }
        // "Tool #1: refund"
        let label = tokens[at.saturating_sub(2)..at].iter().rfind(|token| !token.starts_with('#'));
        let before = || each_word(label.copied().unwrap_or_default());
        let after_tool = || before().any(|word| word == "tool" || word == "tools");
        let after_marker = || after_tool() || before().last().is_some_and(|word| MARKERS.contains(&word.as_ref()));
        let is_dotted_tool = || {
            word.rsplit_once('.').is_some_and(|(group, verb)| {
                after_marker()
                    && is_name(group)
                    && is_verb(verb, vocabulary)
                    && !vocabulary.is(group, NamePart::Qualifier)
                    && !is_outcome(verb, vocabulary)
            })
        };
        if has_dot && (known.contains(word) || is_dotted_tool()) {
            return Some(Mention { name: word.to_owned(), certain: true, in_prose: true });
        }
        let quoted = token.starts_with(['\'', '"', '`', '‘', '“']);
        for name in word.rsplit(['.', '/', ':', '[']).map(unqualified).filter(|name| is_name(name)) {
            let compound = is_compound(name);
            let is_plain_tool = || after_tool() && (quoted || is_verb_or_record(name, vocabulary));
            // `[tool-3] com.acme.BillingClient`
            let is_class = || has_dot && vocabulary.has(name, NamePart::NotTool) && !has_verb(name, vocabulary);
            let is_marked = || match compound {
                true => {
                    after_marker()
                        && !is_class()
                        && !is_event(name, vocabulary)
                        && vocabulary.role(name) != Some(Role::CallId)
                }
                false => is_plain_tool() && name == word,
            };
            if (known.contains(name) && (compound || after_marker() || quoted || at == 0)) || is_marked() {
                return Some(Mention { name: name.to_owned(), certain: true, in_prose: true });
            }
            let stem = without_outcome(name, vocabulary);
            if likely.is_none()
                && compound
                && word.matches('.').count() < 2
                && has_verb(stem, vocabulary)
                && !vocabulary.senses(stem).has(Sense::Unrelated)
            {
                likely = Some(Mention { name: stem.to_owned(), certain: known.contains(stem), in_prose: true });
            }
        }
    }
    likely
}

/// A name at the head of a line that has the form of a tool's, though no word in it says so.
pub fn candidate(line: &Line, vocabulary: &Vocabulary) -> Option<String> {
    let has_the_form = |name: &str| {
        let is_spelled_so =
            name.contains('_') || (name.starts_with(char::is_lowercase) && name.contains(char::is_uppercase));
        let is_plumbing = || {
            [NamePart::NotTool, NamePart::Qualifier, NamePart::Client, NamePart::Server, NamePart::Supplier]
                .iter()
                .any(|&part| vocabulary.has(name, part))
        };
        is_spelled_so
            && is_compound(name)
            && !name.starts_with('_')
            && !is_event(name, vocabulary)
            && vocabulary.role(name).is_none()
            && !is_plumbing()
            && !vocabulary.senses(name).has(Sense::Unrelated)
    };
    let in_fields = line
        .fields
        .iter()
        .filter(|field| matches!(field.role, Some(Role::MaybeTool | Role::Method)))
        .filter_map(|field| field.value.as_str());
    let unlabelled = line
        .fields
        .iter()
        .filter(|field| field.role.is_none())
        .filter_map(|field| field.value.as_str())
        .filter(|name| has_verb(name, vocabulary));
    let heads = line.prose.split_whitespace().take(4).chain(line.logger.split_whitespace().next_back()).map(trimmed);
    in_fields.chain(heads).chain(unlabelled).find(|name| has_the_form(name)).map(str::to_owned)
}

const FILE_ENDINGS: [&str; 9] = [".py", ".js", ".mjs", ".ts", ".go", ".rs", ".java", ".cs", ".log"];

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
fn unqualified(name: &str) -> &str {
    if !name.contains('_') {
        return name;
    }
    name.rsplit("__").next().filter(|last| !last.is_empty()).unwrap_or(name)
}

fn is_name(word: &str) -> bool {
    word.starts_with(|letter: char| letter.is_ascii_alphabetic()) && is_identifier(word) && !looks_like_id(word)
}

fn is_identifier(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'))
}

/// `snake_case`, `kebab-case` or `camelCase`, and not a constant.
fn is_compound(name: &str) -> bool {
    let is_one_word = name.bytes().all(|byte| byte.is_ascii_lowercase());
    !is_one_word
        && is_name(name)
        && name.contains(char::is_lowercase)
        && each_word(name).filter(|word| word != "#").nth(1).is_some()
}

/// `PO-44812`, `ord_8fK2x`, a UUID.
pub fn looks_like_id(word: &str) -> bool {
    let digits = word.bytes().filter(u8::is_ascii_digit).count();
    if digits == 0 || !is_identifier(word) || !word.contains(char::is_alphabetic) {
        return false;
    }
    let ends_in_number = || word.rsplit_once(['-', '_']).is_some_and(|(_, last)| last.parse::<u64>().is_ok());
    let is_code = || word.contains('-') && !word.contains(char::is_lowercase);
    let is_quantity = || crate::parse::syntax::prose::span(word).is_some();
    (digits >= 3 || ends_in_number() || is_code() || is_random(word)) && !is_quantity()
}

fn is_random(word: &str) -> bool {
    word.split_once('_').is_some_and(|(_, tail)| tail.len() >= 6 && tail.contains(char::is_uppercase))
}

fn is_verb_or_record(word: &str, vocabulary: &Vocabulary) -> bool {
    is_verb(word, vocabulary)
        && !vocabulary.senses(word).any(&[Sense::Started, Sense::Call, Sense::Sent, Sense::Cancelled])
        || vocabulary.is_record(word) && word != "call" && word != "request"
}

fn is_verb(word: &str, vocabulary: &Vocabulary) -> bool {
    [NamePart::ReadVerb, NamePart::WriteVerb, NamePart::OtherVerb].iter().any(|&part| vocabulary.is(word, part))
}

fn has_verb(name: &str, vocabulary: &Vocabulary) -> bool {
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
        && !vocabulary.is(last, NamePart::NotTool)
        && vocabulary.role(name).is_none()
        && (is_verb(first, vocabulary)
            || (name.contains('_')
                && [NamePart::ReadVerb, NamePart::OnlyVerb].iter().any(|&part| vocabulary.is(last, part))))
}

/// `tool_call`, `order_created` and `ReadTimeout` name what happened, not a tool.
fn is_event(name: &str, vocabulary: &Vocabulary) -> bool {
    let words = words(name);
    let is_fault = words.last().is_some_and(|last| matches!(last.as_ref(), "error" | "exception" | "timeout"));
    let ends_in_outcome = words.last().is_some_and(|last| is_outcome(last, vocabulary));
    let leads_with_verb = words.first().is_some_and(|first| {
        [NamePart::ReadVerb, NamePart::OnlyVerb].iter().any(|&part| vocabulary.is(first, part))
            || (is_verb(first, vocabulary) && !vocabulary.is_record(first) && !ends_in_outcome)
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
    words.iter().any(|word| word == "tool" || word == "tools")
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
        || senses.any(&STARTS)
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
