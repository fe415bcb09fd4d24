//! The conventions of a line of prose: its prefix, stack frames, labelled values and quantities.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::base::text::is_one_of;
use crate::base::time::{Span, Stamp};
use crate::parse::facts::tool;
use crate::parse::syntax::line::{Line, Severity};
use crate::parse::vocabulary::{Role, Sense, Vocabulary};

/// A time further in than this is part of the message.
const PREFIX_BYTES: usize = 140;
const PREFIX_TOKENS: usize = 10;
const ORDINALS: [&str; 5] = ["first", "second", "third", "fourth", "fifth"];

/// `copies: 30,`
static LISTED_FIELD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u) ([a-z][A-Za-z_]*): ([!-+\--~]+)(?:,|$)").expect("a valid pattern"));

/// A token without the punctuation around it.
pub fn trimmed(token: &str) -> &str {
    let is_quote = |letter| matches!(letter, '"' | '\'' | '`' | '‘' | '’' | '“' | '”');
    let is_bracket = |letter| matches!(letter, '(' | ')' | '[' | ']' | '{' | '}');
    let is_stop = |letter| matches!(letter, ',' | ';' | ':' | '.' | '!' | '|' | '*' | '\\');
    token.trim_matches(|letter| is_quote(letter) || is_bracket(letter) || is_stop(letter))
}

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
        let is_aside = ["at ", "... ", "For more information", "The above exception", "During handling of"];
        !in_python_frames && !is_aside.iter().any(|start| content.starts_with(start))
    });
    Cow::Owned(kept.collect::<Vec<_>>().join("\n"))
}

/// Rewrites other ways to set fields apart: LTSV, bars, and `name: value` in a list or on a line of its own.
pub fn with_fields_inline(text: &str) -> Cow<'_, str> {
    let is_label =
        |name: &str| !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphabetic() || letter == '_');
    let cells = || text.split('\t').map(|cell| cell.split_once(':').filter(|(name, _)| is_label(name))).collect();
    let labelled: Option<Vec<(&str, &str)>> = text.contains('\t').then(cells).flatten();
    if let Some(cells) = labelled.filter(|cells| cells.len() > 2) {
        return Cow::Owned(cells.iter().map(|(name, value)| format!("{name}={value:?} ")).collect());
    } else if text.matches('|').count() > 2 && !text.contains(['{', '\n']) {
        return Cow::Owned(text.replace('|', " | "));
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

/// Moves the time, the level and the logger's name into `line`, and returns the message.
pub fn strip_prefix(text: &str, line: &mut Line, vocabulary: &Vocabulary) -> String {
    let text = strip_time(text, line, vocabulary);
    let text = if text.starts_with('|') { text.replacen('|', " | ", 3) } else { text };
    let mut message = String::new();
    let mut rest = text.as_str();
    let mut in_prefix = true;
    for position in 0..PREFIX_TOKENS {
        rest = rest.trim_start();
        let (token, after) = next_token(rest);
        let word = trimmed(token).trim();
        let is_source_place =
            token.starts_with('{') && token.ends_with('}') && token.contains('.') && !token.contains(['"', '\'', '=']);
        if is_source_place {
            rest = after;
            continue;
        } else if token.is_empty() || token.contains(['{', '"', '=', '\'']) {
            break;
        }
        let stands_out = position <= 1 || word.len() < token.len() || word.chars().all(char::is_uppercase);
        let level = Severity::named(word)
            .or((token == "fail:").then_some(Severity::Error))
            .or(klog_level(token).filter(|_| position == 0));
        let level =
            level.filter(|_| stands_out && line.level == Severity::Unstated && !word.starts_with(char::is_numeric));
        // In "Error calling tool", the word is the message as well.
        let is_message = level.is_some() && (!in_prefix || (word == "Error" && !token.starts_with('[')));
        line.level = level.unwrap_or(line.level);
        if is_message || (level.is_none() && !(in_prefix && is_label(token, after, vocabulary))) {
            in_prefix = false;
            message.push_str(token);
            message.push(' ');
        } else if level.is_none() {
            line.logger = format!("{} {word}", line.logger);
        }
        rest = after;
    }
    message + rest
}

/// `I1225`: the level's initial, then the month and the day.
fn klog_level(token: &str) -> Option<Severity> {
    let (initial, date) = token.split_at_checked(1)?;
    let levels = [("I", Severity::Info), ("W", Severity::Warning), ("E", Severity::Error), ("F", Severity::Error)];
    levels
        .into_iter()
        .find(|(letter, _)| *letter == initial && date.len() == 4 && date.parse::<u16>().is_ok())
        .map(|(_, level)| level)
}

fn strip_time(text: &str, line: &mut Line, vocabulary: &Vocabulary) -> String {
    let head_end = text.char_indices().find(|&(at, letter)| at > PREFIX_BYTES || matches!(letter, '{' | '\n'));
    let head = &text[..head_end.map_or(text.len(), |(at, _)| at)];
    let first = head.split_whitespace().next().unwrap_or_default();
    let epoch = Some(trimmed(first)).filter(|word| word.starts_with('1') && !word.contains([':', '-', '/']));
    let found = epoch.and_then(Stamp::parse).map(|stamp| (stamp, 0..first.len())).or_else(|| Stamp::find(head));
    let Some((stamp, range)) = found else { return text.to_owned() };
    let before = &text[..range.start];
    let label = before.trim_end_matches(['"', '\'']).strip_suffix('=').and_then(|before| before.rsplit(' ').next());
    let in_message = before.contains(['"', '\'']) && label.is_none();
    if in_message || label.is_some_and(|name| vocabulary.role(name) != Some(Role::Time)) {
        return text.to_owned();
    }
    line.stamp = line.stamp.or(Some(stamp));
    let after = &text[range.end..];
    // Empty brackets would read as an empty list.
    let (before, after) = before.strip_suffix('[').zip(after.strip_prefix(']')).unwrap_or((before, after));
    format!("{before}{after}")
}

/// The next word, bracketed group, or piece of `INFO:logger:`.
fn next_token(text: &str) -> (&str, &str) {
    let word_end = text.find(char::is_whitespace).unwrap_or(text.len());
    let bracket_end = text.starts_with('[').then(|| text.find(']')).flatten().map(|at| at + 1);
    let level_end = text[..word_end].split_once(':').filter(|(level, _)| Severity::named(level).is_some()).and_then(
        |(level, rest)| {
            let logger = rest.split_once(':').filter(|(logger, _)| logger.starts_with(char::is_alphabetic));
            logger.map(|_| level.len() + 1)
        },
    );
    let logger_end = text[..word_end].find(':').filter(|&at| {
        let is_name = text[..at].chars().all(|letter| letter.is_lowercase() || matches!(letter, '.' | '_'));
        at > 0 && is_name && text[at + 1..].starts_with(char::is_alphabetic)
    });
    text.split_at(bracket_end.or(level_end).or(logger_end).unwrap_or(word_end))
}

/// Whether a token names a logger, a thread or a host, and says nothing itself.
fn is_label(token: &str, after: &str, vocabulary: &Vocabulary) -> bool {
    let word = trimmed(token).trim();
    if !word.contains(char::is_alphabetic) {
        let is_status = word.len() == 3 && word.parse::<u16>().is_ok();
        return word.chars().all(|letter| letter.is_ascii_digit() || "-.: ".contains(letter)) && !is_status;
    }
    let ends_label = token.ends_with(':') || token.starts_with('[') || after.trim_start().starts_with("- ");
    // `module:function:21`
    if word.starts_with(['_', ':']) || token.starts_with(':') {
        return tool::in_prose(word, vocabulary, &tool::Known::default()).is_none()
            || word.ends_with(|letter: char| letter.is_ascii_digit());
    }
    let is_dotted = word.contains(['.', ':']) && !word.contains('/');
    let senses = vocabulary.senses(word.rsplit(['.', ':']).next().unwrap_or(word));
    let is_class =
        word.contains('.') && ["Manager", "Session", "Transport", "Handler"].iter().any(|end| word.ends_with(end));
    let speaks = senses.first_failure().is_some()
        || senses.any(&[
            Sense::Started,
            Sense::Sent,
            Sense::Received,
            Sense::Finished,
            Sense::Succeeded,
            Sense::Created,
        ])
        || senses.any(&[Sense::Call, Sense::Retrying, Sense::Lookup, Sense::Replayed, Sense::Forwarded]);
    let labels_a_value =
        token.ends_with(':') && vocabulary.role(word).is_some_and(|role| role <= Role::Payload && role >= Role::Tool);
    let is_id = token.starts_with('[') && tool::looks_like_id(word);
    (ends_label || is_dotted)
        && (is_class || word == "uvicorn.error" || !speaks)
        && !labels_a_value
        && !(is_id && vocabulary.senses(word).has(Sense::Neutral))
        && tool::in_prose(word, vocabulary, &tool::Known::default()).is_none()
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
        let next = tokens.get(at + 1).map(|next| trimmed(next).to_ascii_lowercase()).unwrap_or_default();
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
                let from = if label.eq_ignore_ascii_case("retry") { at } else { at - width };
                tokens[from..=at].fill("");
                fields.push((label, Value::from(written)));
                break;
            }
        }
    }
    tokens.retain(|token| !token.is_empty());
    (tokens.join(" "), fields)
}

/// The wait in "retry after 15 minutes" or "try again in 20s".
pub fn asked_wait(prose: &str) -> Option<Span> {
    let prose = prose.to_ascii_lowercase();
    let (_, wait) = ["retry after ", "retry-after: ", "try again in ", "try again after "]
        .iter()
        .find_map(|words| prose.split_once(words))?;
    let mut words = wait.split_whitespace().map(trimmed);
    let number = words.next()?;
    span(number).or_else(|| span(&format!("{number}{}", words.next()?)))
}

/// "0 matches"
pub fn counts_none(prose: &str) -> bool {
    let words: Vec<&str> = prose.split_whitespace().map(trimmed).collect();
    let is_found_thing = |word: &str| {
        (word.ends_with('s') || word.ends_with("(s"))
            && word.len() > 3
            && !["errors", "retries", "warnings", "failures", "seconds", "bytes"].contains(&word)
    };
    words.windows(2).any(|pair| {
        (pair[0] == "0" && is_found_thing(pair[1])) || (pair[1] == "0" && ["found", "matched"].contains(&pair[0]))
    })
}

/// `250ms`, `1.5 s`, `1m30s`.
pub fn span(text: &str) -> Option<Span> {
    if text.starts_with(char::is_alphabetic) {
        return None;
    }
    let (number, unit) = text.split_at(text.find(|letter: char| !letter.is_ascii_digit() && letter != '.')?);
    let micros = match unit.trim().to_ascii_lowercase().as_str() {
        "µs" | "us" => 1.0,
        "ms" | "millis" | "milliseconds" => 1e3,
        "s" | "sec" | "secs" | "second" | "seconds" => 1e6,
        "m" | "min" | "mins" | "minute" | "minutes" => 6e7,
        _ => return text.parse().ok(),
    };
    Some(Span((number.parse::<f64>().ok()? * micros) as i64))
}

/// How long the thing took, by "after 30 s", "in 214ms", "Waited 5.0 seconds" or a bare "(120ms)".
pub fn duration(prose: &str) -> Option<Span> {
    let tokens: Vec<String> = prose.split_whitespace().map(|token| trimmed(token).to_ascii_lowercase()).collect();
    let before_retry = tokens
        .iter()
        .take_while(|token| !["retry", "backing", "again", "sleeping"].iter().any(|word| token.starts_with(word)))
        .count();
    (1..before_retry).filter(|&at| tokens[at].starts_with(char::is_numeric)).find_map(|at| {
        let with_unit = || {
            span(&format!("{}{}", tokens[at], tokens.get(at + 1).filter(|unit| unit.starts_with(char::is_alphabetic))?))
        };
        span(&tokens[at]).or_else(with_unit)
    })
}
