//! A line of prose goes in; its time, level and logger come out, apart from its message.

use serde_json::Value;

use super::labels::{self, Token};
use super::names::is_random_hex;
use super::severity::Severity;
use super::token::trimmed;
use super::value::opens_constructor;
use crate::base::time::Stamp;
use crate::parse::vocabulary::{Role, Vocabulary};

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
    let (mut in_prefix, mut names_its_logger_last) = (true, false);
    for position in 0..PREFIX_TOKENS {
        rest = rest.trim_start();
        let (token, after) = next_token(rest);
        let word = trimmed(token).trim();
        let is_source_place =
            token.starts_with('{') && token.ends_with('}') && token.contains('.') && !token.contains(['"', '\'', '=']);
        // Ruby opens with the level's initial: `I, [`.
        let is_an_initial = position == 0 && matches!(token, "D," | "I," | "W," | "E," | "F,");
        if in_prefix && let Some((origin, after)) = labels::origin(rest, vocabulary) {
            prefix.logger = format!("{} {origin}", prefix.logger);
            rest = after;
            continue;
        } else if is_source_place || is_an_initial {
            rest = after;
            continue;
        } else if in_prefix && is_context(token, after, prefix.level) {
            message = format!("{message}{token} ");
            rest = after;
            continue;
        } else if token.is_empty() || token.contains(['{', '"', '=', '\'']) || opens_constructor(rest) {
            break;
        }
        let stands_out = position <= 1 || word.len() < token.len() || word.chars().all(char::is_uppercase);
        let level = Severity::named(word)
            .or((token == "fail:").then_some(Severity::Error))
            .or(klog_level(token).filter(|_| position == 0))
            .or(channel_level(token).filter(|_| in_prefix));
        let level =
            level.filter(|_| stands_out && prefix.level == Severity::Unstated && !word.starts_with(char::is_numeric));
        // In "Error calling tool", the word is the message as well.
        let is_message = level.is_some() && (!in_prefix || (word == "Error" && !token.starts_with('[')));
        prefix.level = level.unwrap_or(prefix.level);
        // structlog pads its level, and puts the logger between the message and the fields.
        names_its_logger_last |= level.is_some() && token.starts_with('[') && token.len() == "[exception]".len();
        let is_label = || Token { text: token, after, level: prefix.level }.is_label(vocabulary);
        if is_message || (level.is_none() && !(in_prefix && is_label())) {
            in_prefix = false;
            message.push_str(token);
            message.push(' ');
        } else if level.is_none() || channel_level(token).is_some() {
            prefix.logger = format!("{} {word}", prefix.logger);
        }
        rest = after;
    }
    message += rest;
    if names_its_logger_last && let Some(logger) = labels::after_message(&message) {
        prefix.logger = format!("{} {}", prefix.logger, trimmed(&message[logger.clone()]));
        message.replace_range(logger, "");
    }
    message
}

/// The logger's name or the level may follow a line's context: `[requestId=a71c] c.m.ToolGateway :`, `user=7 [info]`,
/// or a request's bare id.
fn is_context(token: &str, after: &str, level: Severity) -> bool {
    let is_a_field = |token: &str| token.contains('=') && !token.contains(['{', '"', '\'']);
    let next = || after.split_whitespace().take(PREFIX_TOKENS).find(|next| !is_a_field(next)).unwrap_or_default();
    let is_a_level = |next: &str| {
        (next.starts_with('[') || !next.contains(char::is_lowercase))
            && next.contains(char::is_alphabetic)
            && Severity::named(trimmed(next)).is_some()
    };
    (is_a_field(token) && token.starts_with('['))
        || ((is_a_field(token) || is_random_hex(token)) && level == Severity::Unstated && is_a_level(next()))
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

/// Monolog's `billing.ERROR:`, and Apache's `[proxy:error]`.
fn channel_level(token: &str) -> Option<Severity> {
    let monolog = token.strip_suffix(':').and_then(|token| token.rsplit_once('.'));
    let is_a_module = |(module, _): &(&str, &str)| module.starts_with("proxy") || matches!(*module, "core" | "ssl");
    let apache = || token.strip_prefix('[')?.strip_suffix(']')?.split_once(':').filter(is_a_module);
    let (_, level) = monolog.filter(|(_, level)| !level.contains(char::is_lowercase)).or_else(apache)?;
    Severity::named(level).filter(|_| level.starts_with(char::is_alphabetic))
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
    // env_logger has the level and the module in the time's brackets.
    if let Some((level, rest)) = after.trim_start().split_once(' ').filter(|_| before == "[")
        && let Some((module, message)) = rest.trim_start().split_once("] ")
        && Severity::named(level).is_some()
        && !module.contains([' ', '['])
    {
        return format!("{level} {module}: {message}");
    }
    // NestJS opens with its own name and the process: `[Nest] 18  - `.
    let before = if before.starts_with("[Nest] ") { "" } else { before };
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
