//! A line goes in. Out comes what it adds to the call, the request or the answer above it.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::line::{Field, Line};
use super::names::is_name;
use super::token::trimmed;
use super::value::scalar;
use crate::base::text::{each_word, is_one_of, words};
use crate::model::caveat::Caveat;
use crate::parse::vocabulary::{NamePart, Role, Vocabulary};

/// All that a line may say before a body.
const BODY_LABELS: [&str; 10] =
    ["response", "body", "api", "http", "raw", "content", "data", "payload", "received", "b"];

/// Bytes as they crossed the wire, in quotes after their direction: Apache's, `http.client`'s and `Net::HTTP`'s.
static QUOTED_BYTES: LazyLock<Regex> = LazyLock::new(|| {
    let apache = r#"http-outgoing-\d+ (?:>>|<<) "(?<apache>.*?)(?:\[\\r\]\[\\n\])*"$"#;
    let escaped = r#"^(?:send:|reply:|<-|->) b?["'](?<escaped>.*?)\\r\\n"#;
    Regex::new(&format!("(?s){apache}|{escaped}")).expect("a valid pattern")
});

static HEADER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?-u)(?:^|[ "'])(?<name>[A-Za-z]+(?:-[A-Za-z]+)+)["']?(?: ?: | ?=> ?)\[?["']?(?<value>[!#-&(-+\--Z^-z]+)"#,
    )
    .expect("a valid pattern")
});

/// A header's name, before its value or as the first of a pair.
static HEADER_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"[A-Za-z]+(?:-[A-Za-z0-9]+)+|[Ll]ocation";
    Regex::new(&format!(r#"(?-u)[({{]["']({name})["'],|({name})\\?["']? ?[:=]"#)).expect("a valid pattern")
});

#[derive(Clone, Debug)]
pub enum Detail {
    Arguments(Value),
    Headers(Vec<Field>),
    Body(Value),
    /// It says whose headers and body come next.
    Heading(Half),
}

/// Of an exchange.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Half {
    Request,
    Answer,
}

/// The line with the first line of the quoted bytes, and a request's headers, in place of the quotation, if it quotes any.
pub fn unquoted(text: &str) -> Option<String> {
    let may_quote = text.contains("http-outgoing-") || text.contains("\\r\\n");
    let found = may_quote.then(|| QUOTED_BYTES.captures(text))??;
    let bytes = found.name("apache").or(found.name("escaped"))?.as_str();
    // Only a whole head shows that a request had no key.
    let head = text[found.get_match().end()..].split_once(r"\r\n\r\n").filter(|_| bytes.ends_with(" HTTP/1.1"));
    let headers = head.map(|(head, _)| Value::from_iter(head.split(r"\r\n").filter_map(|it| it.split_once(": "))));
    let headers = headers.map_or(String::new(), |headers| format!(" headers={headers}"));
    Some(format!("{}{bytes}{headers}", &text[..found.get_match().start()]))
}

/// Whether the line lists headers, and so tells of no call or request of its own.
pub fn lists_headers(line: &Line) -> bool {
    let mut said = each_word(after_logger(&line.prose)).skip_while(|word| is_one_of(word, &["request", "response"]));
    said.next().is_some_and(|word| word == "headers") && said.next().is_none()
}

/// Whether the line gives nothing but headers that any answer may have. `text` is the whole line.
pub fn lists_routine_headers(text: &str, line: &Line, vocabulary: &Vocabulary) -> bool {
    let names = || HEADER_NAME.captures_iter(text).filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str()));
    let is_routine = |name: &str| {
        let counts_tries = matches!(vocabulary.role(name), Some(Role::Attempt | Role::Retries | Role::Replayed));
        vocabulary.has(name, NamePart::RoutineHeader) && !counts_tries
    };
    let mut said = after_logger(&line.prose).split([' ', ':']).filter(|word| word.contains(char::is_alphabetic));
    let first = said.find(|word| !is_one_of(&word.to_ascii_lowercase(), &["request", "response"]));
    let is_a_list = first.is_some_and(|word| {
        word.eq_ignore_ascii_case("headers") || (names().next() == Some(word) && said.next().is_none())
    });
    is_a_list && names().next().is_some() && names().all(is_routine)
}

/// `text` is the whole line.
pub fn detail(text: &str, line: &Line, vocabulary: &Vocabulary) -> Option<Detail> {
    let headers = || {
        let found = [telling_headers(text, vocabulary), listed_caveats(line), caveats(text)].concat();
        (!found.is_empty()).then_some(Detail::Headers(found))
    };
    if let Some(half) = heading(text) {
        Some(Detail::Heading(half))
    } else if lists_headers(line) {
        headers()
    } else if let Some(arguments) = arguments(line, vocabulary) {
        Some(Detail::Arguments(arguments.clone()))
    } else {
        body(line).or_else(|| text_body(text, line)).map(Detail::Body).or_else(headers)
    }
}

/// `>>> REQUEST >>>`, `--- Response ---`
fn heading(text: &str) -> Option<Half> {
    let is_mark = |letter: char| "<>-=~*".contains(letter);
    let last = text.trim_end().strip_suffix(is_mark)?.trim_end_matches(is_mark).trim_end();
    let (_, words) = last.rsplit_once(is_mark)?;
    let first = words.split_whitespace().next()?;
    (first.eq_ignore_ascii_case("request").then_some(Half::Request))
        .or(first.eq_ignore_ascii_case("response").then_some(Half::Answer))
}

/// "With arguments: {...}"
fn arguments<'l>(line: &'l Line, vocabulary: &Vocabulary) -> Option<&'l Value> {
    let names_them = |word: &str| vocabulary.role(word) == Some(Role::Arguments);
    let labelled = || line.value(Role::Payload).filter(|_| each_word(&line.prose).any(|word| names_them(&word)));
    let says_no_more =
        || each_word(&line.prose).all(|word| is_one_of(&word, &["with", "tool", "action"]) || names_them(&word));
    let found = line.value(Role::Arguments).or_else(labelled);
    found.filter(|value| value.is_object() && line.value(Role::Tool).is_none() && says_no_more())
}

/// A structure with nothing but a label beside it.
fn body(line: &Line) -> Option<Value> {
    let without = |prose: String, tag: &String| prose.replace(tag, "");
    let named = line.value(Role::Payload).or(line.value(Role::Result)).filter(|it| it.is_object() || it.is_array());
    match &line.structures[..] {
        // Members such as `message` have been read as the line's own words.
        [whole] if line.is_only_a_structure => Some(whole.clone()),
        _ => named
            .or(line.structures.first().filter(|_| !line.is_json))
            .filter(|_| is_a_label(&line.tags.iter().fold(after_logger(&line.prose).to_owned(), without)))
            .cloned(),
    }
}

/// XML, or a form.
fn text_body(text: &str, line: &Line) -> Option<Value> {
    let prose = line.prose.trim().trim_start_matches("b'").trim_end_matches('\'');
    let is_xml = prose.starts_with('<') && prose.ends_with('>') && prose.contains("</");
    let last = || {
        text.rsplit(' ').next().map(trimmed).filter(|word| !word.contains('/') && word.matches(['=', '&']).count() > 4)
    };
    let form = || last().filter(|form| form.contains('&') && is_a_label(prose)).map(|form| form.replace('&', " "));
    is_xml.then(|| prose.to_owned()).or_else(form).map(Value::from)
}

/// A logger that is named for its tool, as `tools.book_van` is, stays among a line's words.
fn after_logger(prose: &str) -> &str {
    let split = prose.trim_start().split_once(' ').filter(|(first, _)| first.trim_end_matches('.').contains('.'));
    split.map_or(prose, |(_, rest)| rest)
}

fn is_a_label(text: &str) -> bool {
    // A library may put its name first.
    let text =
        text.trim_start().split_once(' ').map(|it| it.1).filter(|it| it.starts_with("response body")).unwrap_or(text);
    each_word(text).all(|word| !word.contains(char::is_alphabetic) || is_one_of(&word, &BODY_LABELS))
}

/// Those of a list of headers that tell of a cached copy or of more pages.
fn listed_caveats(line: &Line) -> Vec<Field> {
    let listed = line.structures.iter().filter(|_| lists_headers(line)).filter_map(Value::as_object).flatten();
    listed.filter_map(|(name, value)| caveat(name, &scalar(value.get(0).unwrap_or(value))?)).collect()
}

/// The same, of headers that each end a line: `< age: 412`.
pub fn caveats(text: &str) -> Vec<Field> {
    let header = |line: &str| {
        let (before, value) = line.rsplit_once(": ")?;
        let name = before.rsplit(' ').next()?;
        let is_a_name = name.eq_ignore_ascii_case("age") || (name.contains('-') && is_name(name));
        caveat(name, value.trim()).filter(|_| is_a_name)
    };
    text.lines().filter_map(header).collect()
}

fn caveat(name: &str, value: &str) -> Option<Field> {
    Caveat::of_header(&name.to_ascii_lowercase(), value)?;
    Some(Field { name: format!("headers.{name}"), role: Some(Role::Ambient), value: value.into() })
}

/// Those that give a key, a replay, a wait, the number of a try or an error.
fn telling_headers(text: &str, vocabulary: &Vocabulary) -> Vec<Field> {
    let field = |found: regex::Captures<'_>| {
        let is_an_error = words(&found["name"]).last().is_some_and(|last| vocabulary.is(last, NamePart::Trouble));
        // `Amz-Sdk-Request: attempt=2; max=3`
        let (name, value) = (found["value"].trim_end_matches(';').split_once('=').filter(|it| it.0 == "attempt"))
            .unwrap_or((&found["name"], &found["value"]));
        let is_telling =
            |role: &Role| matches!(role, Role::Key | Role::Replayed | Role::RetryAfter | Role::Attempt | Role::Retries);
        let role = vocabulary.role(name).filter(is_telling).or(is_an_error.then_some(Role::Error))?;
        Some(Field { name: name.to_owned(), role: Some(role), value: value.into() })
    };
    HEADER.captures_iter(text).filter_map(field).collect()
}
