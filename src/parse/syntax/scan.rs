//! Separates a message's prose from the fields and structures within it.

use serde_json::Value;

use super::angled;
use crate::parse::syntax::names::looks_like_id;
use crate::parse::syntax::value::{self, opens_constructor, opens_members, opens_structure, split_name, without_sigil};
use crate::parse::syntax::xml;
use crate::parse::vocabulary::{Role, Vocabulary};

#[derive(Debug, Default)]
pub struct Scanned {
    pub prose: String,
    pub fields: Vec<(String, Value)>,
    /// Structures that no name introduces.
    pub structures: Vec<Value>,
    pub applied: Vec<String>,
}

pub fn scan(text: &str, vocabulary: &Vocabulary) -> Scanned {
    let mut scanned = Scanned { prose: String::with_capacity(text.len()), ..Scanned::default() };
    let mut rest = text;
    while let Some(letter) = rest.chars().next() {
        let used = if letter == ' ' {
            scanned.copy(" ")
        } else if opens_structure(rest) || opens_constructor(rest) || (letter == '#' && angled::plain(rest).is_some()) {
            scanned.structure(rest, vocabulary)
        } else if let Some(xml) = (letter == '<' && vocabulary.role(scanned.label()) == Some(Role::Result))
            .then(|| xml::at_start(rest))
            .flatten()
        {
            scanned.fields.push((scanned.label().to_owned(), xml.into()));
            xml.len()
        } else if letter == '/' || rest.starts_with("http://") || rest.starts_with("https://") {
            // A query string's fields belong to its request.
            scanned.copy(&rest[..rest.find(char::is_whitespace).unwrap_or(rest.len())])
        } else if letter.is_alphanumeric() || matches!(letter, '_' | '@') {
            scanned.named(rest, vocabulary)
        } else {
            scanned.copy(&rest[..letter.len_utf8()])
        };
        rest = &rest[used..];
    }
    scanned
}

impl Scanned {
    fn copy(&mut self, text: &str) -> usize {
        self.prose.push_str(text);
        text.len()
    }

    /// The last word so far, which may say what comes next.
    fn label(&self) -> &str {
        self.prose.trim_end_matches([' ', ':', '=']).rsplit([' ', '(']).next().unwrap_or_default()
    }

    fn structure(&mut self, text: &str, vocabulary: &Vocabulary) -> usize {
        let ((value, length), label) = (value::read(text), self.label().to_owned());
        match vocabulary.role(&label) {
            Some(Role::Arguments | Role::Result) => self.fields.push((label, value)),
            _ => {
                self.applied.extend(value.is_object().then_some(label));
                self.structures.push(value);
            }
        }
        self.prose.push(' ');
        length
    }

    /// A word, which may name a field or a function.
    fn named(&mut self, text: &str, vocabulary: &Vocabulary) -> usize {
        let (name, rest) = split_name(text);
        if let Some(written) = rest.strip_prefix('=').filter(|written| !written.starts_with(['=', '>'])) {
            let role = vocabulary.role(name);
            let (value, length) = match role {
                Some(Role::Error) if opens_constructor(written) => value::read_with_types(written),
                _ => field_value(written, matches!(role, Some(Role::Error | Role::Message))),
            };
            // "connect timeout=5" is a phrase as well as a field.
            self.prose.push_str(if name == "timeout" { "timeout= " } else { " " });
            self.fields.push((name.to_owned(), value));
            return name.len() + 1 + length;
        }
        if name.starts_with(char::is_lowercase) && rest.strip_prefix('(').is_some_and(opens_members) {
            let (value, length) = value::read(rest);
            self.fields.push(("arguments".to_owned(), value));
            self.applied.push(name.to_owned());
            return self.copy(name) + length;
        }
        // A span of Rust's `tracing`, whose members are fields of the line: `call{tool=refund id=7}`.
        let is_span = rest.strip_prefix('{').is_some_and(starts_assignment);
        self.copy(name) + if is_span { self.copy(" ") } else { 0 }
    }
}

/// `name=`, with any name.
fn starts_assignment(text: &str) -> bool {
    let (name, rest) = split_name(text);
    !name.is_empty() && rest.starts_with('=')
}

/// `runs_on` says that an unquoted value may hold spaces, up to the next field.
fn field_value(text: &str, runs_on: bool) -> (Value, usize) {
    let is_wrapped = ["Some(", "Optional(", "Optional[", "<<\""].iter().any(|start| text.starts_with(start));
    if without_sigil(text).starts_with(['"', '\'', '{', '['])
        || opens_constructor(text)
        || is_wrapped
        || angled::plain(text).is_some()
    {
        return value::read(text);
    } else if let Some(xml) = xml::at_start(text).filter(|xml| xml.contains("><")) {
        return (xml.into(), xml.len());
    }
    if let Some((inner, _)) =
        text.strip_prefix('<').and_then(|rest| rest.split_once('>')).filter(|(inner, _)| !inner.contains(' '))
    {
        return (value::bare(inner), inner.len() + 2);
    }
    let word_end = text.find(char::is_whitespace).unwrap_or(text.len());
    let word = text[..word_end].trim_end_matches([',', ';', ')', ']', '}', ':', '.', '\'']);
    // Dots after an id and before another field mark a cut. At the end of a sentence they mean "working on it".
    if &text[word.len()..word_end] == "..." && looks_like_id(word) && starts_assignment(text[word_end..].trim_start()) {
        return (Value::String(text[..word_end].to_owned()), word_end);
    }
    if runs_on && value::bare(word).is_string() && !word.is_empty() {
        let next_field = text.match_indices(' ').map(|(at, _)| at).find(|&at| {
            starts_assignment(&text[at + 1..]) && text[..at].matches('(').count() <= text[..at].matches(')').count()
        });
        let end = next_field.unwrap_or(text.len());
        return (Value::String(text[..end].to_owned()), end);
    }
    // A form's fields are joined by `&`. Within an address or one field's value, they stay that value's.
    let ends_it = |&(at, mark): &(usize, &str)| match mark {
        "&" => !word[..at].contains(['=', '?', '/']) && starts_assignment(&word[at + 1..]),
        _ => mark == "}" || value::starts_field(&word[at + 1..]),
    };
    let next_field = word.match_indices([',', ';', '}', '&']).find(ends_it);
    let end = next_field.map_or(word.len(), |(at, _)| at);
    let end = word[..end].find(']').filter(|_| !word.contains('[')).unwrap_or(end);
    (value::bare(&word[..end]), end)
}
