//! Why a try failed, from its status and its words. Where they disagree, the reading that leaves the write open wins.

use serde_json::Value;

use crate::base::text::shortened;
use crate::model::event::{Cause, Outcome};
use crate::parse::syntax::http;
use crate::parse::syntax::prose::{self, trimmed};
use crate::parse::syntax::value::scalar;
use crate::parse::vocabulary::{Role, Sense, Senses, Vocabulary};

const QUOTED_CHARS: usize = 240;

/// In order of precedence.
const BY_WORDS: [(Sense, Cause); 16] = [
    (Sense::ReadTimedOut, Cause::TimedOut),
    (Sense::Broken, Cause::Broken),
    (Sense::BadReply, Cause::BadReply),
    (Sense::ConnectTimedOut, Cause::ConnectTimedOut),
    (Sense::TimedOut, Cause::TimedOut),
    (Sense::Cancelled, Cause::Cancelled),
    (Sense::NotConnected, Cause::NotConnected),
    (Sense::Unanswered, Cause::TimedOut),
    (Sense::StaleSession, Cause::StaleSession),
    (Sense::Conflict, Cause::Conflict),
    (Sense::Unavailable, Cause::Unavailable),
    (Sense::NotDispatched, Cause::NotDispatched),
    (Sense::RateLimited, Cause::RateLimited),
    (Sense::Rejected, Cause::Rejected),
    (Sense::Absent, Cause::Absent),
    (Sense::Network, Cause::Network),
];

/// The failure that `text` tells of, and its HTTP status.
pub fn failure(text: &str, status: Option<u16>, tool: Option<&str>, vocabulary: &Vocabulary) -> (Outcome, Option<u16>) {
    let senses = vocabulary.senses(&speech(text, tool));
    let statuses = status.into_iter().chain(http::statuses(text)).filter(|&code| code >= 300);
    let worst = statuses.map(|code| (by_status(code, &senses), code)).max();
    let mut cause = worst.map_or_else(|| by_words(&senses), |(cause, _)| cause);
    // "Tool X not found" is the server's refusal, not a missing record.
    let missing_tool = |tool: &str| {
        text.replace(['\'', '"', '`'], "").to_lowercase().contains(&format!("tool {} not found", tool.to_lowercase()))
    };
    if cause == Cause::Absent && (tool.is_some_and(missing_tool) || text.contains("-32602")) {
        cause = Cause::NotDispatched;
    }
    let quoted = shortened(&text.split_whitespace().collect::<Vec<_>>().join(" "), QUOTED_CHARS);
    let quoted = status
        .filter(|code| quoted.len() < 12 && !quoted.contains(&code.to_string()))
        .map_or(quoted.clone(), |code| format!("{code} {quoted}").trim().to_owned());
    (Outcome::failed(cause, quoted), worst.map(|(_, code)| code).or(status))
}

fn by_words(senses: &Senses) -> Cause {
    BY_WORDS.iter().find(|(sense, _)| senses.has(*sense)).map_or(Cause::Unexplained, |&(_, cause)| cause)
}

fn by_status(status: u16, senses: &Senses) -> Cause {
    let spoken = by_words(senses);
    match status {
        408 => Cause::TimedOut,
        460 | 499 => Cause::Cancelled,
        521 | 523 | 525 | 526 => Cause::NotConnected,
        // Only a gateway can say that the origin was never reached.
        502..=504 if spoken.never_sent() && !senses.has(Sense::Retrying) => spoken,
        500.. => Cause::Unavailable,
        _ if matches!(spoken, Cause::TimedOut | Cause::Broken) => spoken,
        400 | 404 if spoken == Cause::StaleSession => spoken,
        409 => Cause::Conflict,
        400 | 412 | 422 if senses.has(Sense::Conflict) => Cause::Conflict,
        404 => Cause::NotFound,
        410 => Cause::Absent,
        429 => Cause::RateLimited,
        400 | 401 | 403 | 405 | 412 | 413 | 415 | 421 | 422 | 425 => Cause::Rejected,
        _ => Cause::Unexplained,
    }
}

/// The text without the tool's name, URLs and ids, whose words are not about the outcome.
pub fn speech(text: &str, tool: Option<&str>) -> String {
    let is_long_id = |word: &str| {
        word.len() >= 16
            && word.chars().filter(char::is_ascii_digit).count() >= 4
            && crate::parse::facts::tool::looks_like_id(word)
    };
    let kept: Vec<&str> =
        text.split_whitespace().filter(|token| !http::is_url(trimmed(token)) && !is_long_id(trimmed(token))).collect();
    let text = kept.join(" ");
    tool.filter(|tool| tool.len() > 2 && text.contains(tool)).map(|tool| text.replace(tool, " ")).unwrap_or(text)
}

/// All that an error value says, whether it is a string or an object with causes.
pub fn text_of(error: &Value, vocabulary: &Vocabulary) -> String {
    match error {
        Value::Array(parts) => joined(parts.iter().map(|part| text_of(part, vocabulary))),
        Value::Object(members) => joined(members.iter().map(|(name, value)| match vocabulary.role(name) {
            Some(Role::Status) if value.as_u64().is_some() => format!("status {value}"),
            Some(Role::Arguments | Role::Key | Role::OurRef | Role::Ambient | Role::Time) => String::new(),
            _ if value.is_number() || ["frames", "options", "config", "locals"].contains(&name.as_str()) => {
                String::new()
            }
            _ if name == "type" && value == "text" => String::new(),
            _ => text_of(value, vocabulary),
        })),
        Value::Bool(_) => String::new(),
        _ => scalar(error).map(|text| prose::without_frames(&text).into_owned()).unwrap_or_default(),
    }
}

/// Joins texts, leaving out each that another already holds.
pub fn joined(texts: impl Iterator<Item = String>) -> String {
    texts.fold(String::new(), |all, text| match text.trim() {
        text if all.contains(text) => all,
        text if text.contains(&all) => text.to_owned(),
        text => format!("{all}: {text}"),
    })
}
