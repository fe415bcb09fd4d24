//! The conventions of a line of prose: stack frames, lists of fields and labelled values.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::quantity::span;
use super::token::trimmed;
use crate::base::text::is_one_of;
use crate::input::is_ruby_frame;
use crate::parse::vocabulary::{Role, Vocabulary};

const ORDINALS: [&str; 5] = ["first", "second", "third", "fourth", "fifth"];

/// `copies: 30,`
static LISTED_FIELD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u) ([a-z][A-Za-z_]*): ([!-+\--~]+)(?:,|$)").expect("a valid pattern"));

/// `[copies:30]`.
static BRACKETED_FIELD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\[([a-z][a-z_-]+): ?([^\[\]{}":][^\[\]{}"]*)\]"#).expect("a valid pattern"));

/// Drops stack frames and the source code that they quote: `timeout=30` in a frame is no timeout.
pub fn without_frames(text: &str) -> Cow<'_, str> {
    if !text.contains('\n') {
        return Cow::Borrowed(text);
    }
    let mut in_python_frames = false;
    let kept = text.lines().filter(|line| {
        let content = line.trim_start_matches([' ', '\t', '|', '│', '+', '>']);
        let first = trimmed(content.split([' ', '(']).next().unwrap_or_default());
        let is_exception = first.rsplit('.').next().is_some_and(|name| name.starts_with(char::is_uppercase))
            && !content.contains("):")
            && (first.contains('.') || first.ends_with("Error") || first.ends_with("Exception"));
        in_python_frames = content.contains("(most recent call last)")
            || content.starts_with("File \"")
            || (in_python_frames && !is_exception && (content.len() < line.len() || line.is_empty()));
        let is_aside =
            ["at ", "... ", "--- End of ", "For more information", "The above exception", "During handling of"];
        // `(req 0.5.8) lib/req.ex:1121: Req.request!/2`, or Ruby's `app/ship.rb:41:in 'book'`
        let is_placed = [".ex:", ".erl:", ".rb:"].iter().any(|it| content.contains(it))
            && (content.starts_with('(') || content.starts_with("from ") || is_ruby_frame(content));
        !in_python_frames && !is_placed && !is_aside.iter().any(|start| content.starts_with(start))
    });
    Cow::Owned(kept.collect::<Vec<_>>().join("\n"))
}

/// A logger's own `[module:21]` stands alone, so one is a field only if it names whom the call is for.
pub fn has_bracketed_fields(text: &str) -> bool {
    let names_a_party =
        || ["[tenant:", "[user:", "[org:", "[account:", "[customer:"].iter().any(|it| text.contains(it));
    text.contains("] ")
        && (names_a_party() || (text.contains("] [") && BRACKETED_FIELD.find_iter(text).nth(1).is_some()))
}

/// Rust's `tracing` opens each line with its spans, whose own names say nothing of the line: `call_tool{tool="book"}:`.
static SPANS: LazyLock<Regex> = LazyLock::new(|| {
    let field = r#"[\w.]+="?[\w.:/-]+"?"#;
    Regex::new(&format!(r#"(?-u) (?:\w+\{{{field}(?: {field})*\}}:)+ "#)).expect("the pattern is valid")
});

/// The fields of such spans, in brackets. A bare `id` is its span's, and no record's.
fn span_fields(spans: &str) -> String {
    let spans = spans.trim().split_terminator("}:").filter_map(|span| span.split_once('{'));
    let named = |field: &str| field.strip_prefix("id=").map_or(field.to_owned(), |id| format!("request_id={id}"));
    let fields = Vec::from_iter(spans.flat_map(|(_, fields)| fields.split(' ')).map(named));
    format!(" [{}] ", fields.join(" ").replace('"', ""))
}

/// The spans of a line, if they tell which call it is about.
fn spans_of_a_call(text: &str) -> Option<&str> {
    let spans = text.contains("}:").then(|| SPANS.find(text))??.as_str();
    let names = ["tool=", "tool.name=", "tool_name=", "request{id=", "req{id=", "call{id="];
    names.iter().any(|name| spans.contains(name)).then_some(spans)
}

/// Rewrites other ways to set fields apart: LTSV, brackets, bars, and `name: value` in a list or on a line of its own.
pub fn with_fields_inline(text: &str) -> Cow<'_, str> {
    let is_label =
        |name: &str| !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphabetic() || letter == '_');
    let cells = || text.split('\t').map(|cell| cell.split_once(':').filter(|(name, _)| is_label(name))).collect();
    let labelled: Option<Vec<(&str, &str)>> = text.contains('\t').then(cells).flatten();
    if let Some(cells) = labelled.filter(|cells| cells.len() > 2) {
        return Cow::Owned(cells.iter().map(|(name, value)| format!("{name}={value:?} ")).collect());
    } else if let Some(spans) = spans_of_a_call(text) {
        return text.replacen(spans, &span_fields(spans), 1).into();
    } else if has_bracketed_fields(text) {
        let field = |found: &Captures<'_>| match &found[2] {
            request if request.contains("://") => format!("{} {request}", &found[1]),
            value => format!("{}={value:?}", &found[1]),
        };
        return BRACKETED_FIELD.replace_all(text, field);
    } else if !text.contains('\n') {
        let (cells, structure) = text.split_at(text.find('{').unwrap_or(text.len()));
        if cells.matches('|').count() > 2 {
            return Cow::Owned(cells.replace('|', " | ") + structure);
        }
    }
    if text.contains(", ") && !text.contains(['{', '\n', '"']) && LISTED_FIELD.find_iter(text).count() > 1 {
        return LISTED_FIELD.replace_all(text, " $1=$2 ");
    }
    let Some((first, rest)) = text.split_once('\n').filter(|(first, _)| {
        !first.contains(['{', '[']) || first.matches(['{', '[']).count() == first.matches(['}', ']']).count()
    }) else {
        return Cow::Borrowed(text);
    };
    let mut depth = 0_usize;
    let lines = rest.lines().map(|line| {
        let is_field = |name: &str| {
            line.starts_with(' ')
                && name.trim().starts_with(char::is_lowercase)
                && name.trim().chars().all(|letter| letter.is_alphanumeric() || "_.-".contains(letter))
        };
        let field = line.split_once(": ").filter(|(name, value)| {
            depth == 0 && is_field(name) && (value.starts_with(['"', '\'', '{', '[']) || !value.trim().contains(' '))
        });
        depth = (depth + line.matches(['{', '[']).count()).saturating_sub(line.matches(['}', ']']).count());
        field.map_or_else(|| line.to_owned(), |(name, value)| format!("{name}={value}"))
    });
    Cow::Owned(lines.fold(first.to_owned(), |all, line| all + "\n" + &line))
}

/// Takes `ref REQ-7`, `idempotency key: k1` and `attempt 2` out of the prose, as fields.
pub fn lift_labelled(prose: &str, vocabulary: &Vocabulary) -> (String, Vec<(String, Value)>) {
    let mut tokens: Vec<&str> = prose.split_whitespace().collect();
    let mut fields = Vec::new();
    for at in 1..tokens.len() {
        let value = trimmed(tokens[at]).trim_start_matches('#');
        if !value.contains(|letter: char| letter.is_ascii_digit()) {
            let ordinal = || ORDINALS.iter().position(|word| trimmed(tokens[at - 1]).eq_ignore_ascii_case(word));
            if let Some(before) = ["try", "attempt"].contains(&value).then(ordinal).flatten() {
                fields.push(("attempt".to_owned(), Value::from(before + 1)));
            }
            let is_key = |word: &str| vocabulary.role(trimmed(word)) == Some(Role::Key);
            let is_none = is_one_of(value, &["none", "null", "missing", "absent", "unset", "omitted"]);
            let is_denied =
                tokens[at.saturating_sub(2)..at].iter().any(|word| is_one_of(trimmed(word), &["no", "without"]))
                    && is_key(value);
            if is_denied || (is_none && tokens[at.saturating_sub(3)..at].iter().any(|word| is_key(word))) {
                fields.push(("idempotency_key".to_owned(), Value::Null));
                tokens[at.saturating_sub(2)..=at].iter_mut().filter(|word| is_key(word)).for_each(|word| *word = "");
            }
            continue;
        }
        let count = value.split('/').next().filter(|count| count.len() < 3 && count.parse::<u8>().is_ok());
        let next =
            tokens.get(at + 1).map(|next| trimmed(next).to_ascii_lowercase().replace("(s", "s")).unwrap_or_default();
        if let Some(count) = count.filter(|_| matches!(next.as_str(), "attempts" | "tries" | "retries")) {
            let is_spent = tokens[at - 1].eq_ignore_ascii_case("after");
            let name = if next == "retries" { "retries" } else { "attempt" };
            fields.extend(is_spent.then(|| (name.to_owned(), Value::from(count))));
            continue;
        }
        let pair = (at >= 2).then(|| format!("{}_{}", trimmed(tokens[at - 2]), trimmed(tokens[at - 1])));
        let pair = pair.filter(|pair| {
            vocabulary.lists(pair)
                || pair.ends_with("_key")
                || (pair.ends_with("_token") && vocabulary.role(pair) == Some(Role::Key))
        });
        let labels = pair.map(|pair| (pair, 2)).into_iter().chain([(trimmed(tokens[at - 1]).to_owned(), 1)]);
        for (label, width) in labels {
            let has_unit = || span(&format!("{value}{next}")).is_some();
            let written = match vocabulary.role(&label) {
                Some(Role::RetryAfter) if has_unit() => None,
                Some(Role::OurRef | Role::Key | Role::CallId | Role::Trace | Role::Receipt | Role::RetryAfter) => {
                    Some(value)
                }
                Some(Role::Attempt | Role::Retries) => count,
                _ => None,
            };
            if let Some(written) = written {
                // "retry" stays, since it also announces one.
                let from = if label.eq_ignore_ascii_case("retry") && written != "0" { at } else { at - width };
                tokens[from..=at].fill("");
                fields.push((label, Value::from(written)));
                break;
            }
        }
    }
    tokens.retain(|token| !token.is_empty());
    (tokens.join(" "), fields)
}
