//! A line of prose goes in; its time, level and logger come out, apart from its message.

use serde_json::Value;

use super::names::looks_like_id;
use super::severity::Severity;
use super::token::trimmed;
use super::tool_names::{self, Known};
use super::value::opens_constructor;
use crate::base::text::each_word;
use crate::base::time::Stamp;
use crate::parse::vocabulary::{Role, Sense, Vocabulary};

/// A time further in than this is part of the message.
const PREFIX_BYTES: usize = 140;
const PREFIX_TOKENS: usize = 10;

pub struct LineHead {
    pub stamp: Option<Stamp>,
    pub level: Severity,
    pub logger: String,
}

/// Moves the time, the level and the logger's name into `prefix`, and returns the message.
pub fn strip(text: &str, prefix: &mut LineHead, vocabulary: &Vocabulary) -> String {
    let text = strip_time(text, prefix, vocabulary);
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
        // Ruby opens with the level's initial: `I, [`.
        if in_prefix && names_a_thread(token) {
            prefix.logger = format!("{} {}", prefix.logger, token.split('[').next().unwrap_or_default());
            rest = after;
            continue;
        } else if is_source_place || (position == 0 && matches!(token, "D," | "I," | "W," | "E," | "F,")) {
            rest = after;
            continue;
        } else if in_prefix && token.starts_with('[') && token.contains('=') && !token.contains(['{', '"', '\'']) {
            // The logger's name may follow its context: `[requestId=a71c] c.m.ToolGateway : ...`
            message = format!("{message}{token} ");
            rest = after;
            continue;
        } else if token.is_empty() || token.contains(['{', '"', '=', '\'']) || opens_constructor(rest) {
            break;
        }
        let stands_out = position <= 1 || word.len() < token.len() || word.chars().all(char::is_uppercase);
        let level = Severity::named(word)
            .or((token == "fail:").then_some(Severity::Error))
            .or(klog_level(token).filter(|_| position == 0));
        let level =
            level.filter(|_| stands_out && prefix.level == Severity::Unstated && !word.starts_with(char::is_numeric));
        // In "Error calling tool", the word is the message as well.
        let is_message = level.is_some() && (!in_prefix || (word == "Error" && !token.starts_with('[')));
        prefix.level = level.unwrap_or(prefix.level);
        if is_message || (level.is_none() && !(in_prefix && is_label(token, after, vocabulary))) {
            in_prefix = false;
            message.push_str(token);
            message.push(' ');
        } else if level.is_none() {
            prefix.logger = format!("{} {word}", prefix.logger);
        }
        rest = after;
    }
    message + rest
}

/// After `[time] channel.LEVEL:` and a message, Monolog prints a context and its processors' fields, each as `[]` if
/// empty. Neither is then a result. Returns the message with its context, and those fields.
pub fn without_monolog_tail<'m>(line: &str, message: &'m str) -> (&'m str, Value) {
    let label = line.strip_prefix('[').and_then(|line| line.split_once("] ")?.1.split_once(": "));
    let level = label.and_then(|(label, _)| label.rsplit_once('.')).map(|(_, level)| level);
    let is_monolog = level.is_some_and(|it| Severity::named(it).is_some() && !it.contains(char::is_lowercase));
    let start = ["] {\"", "} {\""].iter().filter_map(|joint| Some(message.rfind(joint)? + 1));
    let fields = || start.clone().find_map(|at| Some((&message[..at], serde_json::from_str(&message[at..]).ok()?)));
    let empty = message.trim_end().strip_suffix(" []").map(|message| (message, Value::Null));
    match is_monolog.then(|| empty.or_else(fields)).flatten() {
        Some((message, extra)) => (message.strip_suffix(" []").unwrap_or(message), extra),
        None => (message, Value::Null),
    }
}

/// A program with its process and thread, as Apple's systems log it: `Shop[812:40190]`.
fn names_a_thread(token: &str) -> bool {
    let ids = token.strip_suffix(']').and_then(|token| token.split_once('[')?.1.split_once(':'));
    ids.is_some_and(|(process, thread)| process.parse::<u32>().is_ok() && u64::from_str_radix(thread, 16).is_ok())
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

fn strip_time(text: &str, prefix: &mut LineHead, vocabulary: &Vocabulary) -> String {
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
    prefix.stamp = prefix.stamp.or(Some(stamp));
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

/// A class that logs, whose words say nothing of this line: `okhttp3.OkHttpClient`, `OrderCreatedListener`.
fn names_a_class(word: &str, after: &str, vocabulary: &Vocabulary) -> bool {
    let name = word.rsplit('.').next().unwrap_or(word);
    let (is_dotted, senses) = (name != word, vocabulary.senses(name));
    // An event's or an exception's name ends in what it tells.
    let ends_in_a_noun = name.starts_with(char::is_uppercase)
        && each_word(name)
            .skip(1)
            .last()
            .is_some_and(|last| last.ends_with("er") || vocabulary.senses(&last).is_empty());
    // Spring sets its logger apart with a colon that stands alone, and Logback with a dash.
    (is_dotted && ["Manager", "Session", "Transport", "Handler"].iter().any(|end| word.ends_with(end)))
        || (is_dotted && after.starts_with(": ") && senses.first_failure().is_none())
        || (after.starts_with("- ") && ends_in_a_noun && (is_dotted || senses.first_failure().is_none()))
}

/// Whether a token names a logger, a thread or a host, and says nothing itself.
fn is_label(token: &str, after: &str, vocabulary: &Vocabulary) -> bool {
    let word = trimmed(token).trim();
    if !word.contains(char::is_alphabetic) {
        let is_status = word.len() == 3 && word.parse::<u16>().is_ok();
        return word.chars().all(|letter| letter.is_ascii_digit() || "-.:# ".contains(letter)) && !is_status;
    }
    let ends_label = token.ends_with(':') || token.starts_with('[') || after.trim_start().starts_with("- ");
    // `module:function:21`
    if word.starts_with(['_', ':']) || token.starts_with(':') {
        return tool_names::in_prose(word, vocabulary, &Known::default()).is_none()
            || word.ends_with(|letter: char| letter.is_ascii_digit());
    }
    let is_dotted = word.contains(['.', ':']) && !word.contains('/');
    let senses = vocabulary.senses(word.rsplit(['.', ':']).next().unwrap_or(word));
    let is_class = names_a_class(word, after.trim_start(), vocabulary);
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
    let is_id = token.starts_with('[') && looks_like_id(word);
    // A pool numbers its threads: `[nio-8080-exec-3]`.
    let is_thread = token.starts_with('[')
        && !word.contains(' ')
        && word.rsplit_once('-').is_some_and(|(pool, number)| pool.contains('-') && number.parse::<u16>().is_ok());
    (ends_label || is_dotted)
        && (is_class || is_thread || word == "uvicorn.error" || !speaks)
        && !labels_a_value
        && !(is_id && vocabulary.senses(word).has(Sense::Neutral))
        && tool_names::in_prose(word, vocabulary, &Known::default()).is_none()
}
