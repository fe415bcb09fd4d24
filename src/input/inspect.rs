//! A line goes in; what it looks like, judged from its first few bytes, comes out.

use crate::base::time::{Day, Moment, Stamp};

const LEVELS: [&str; 17] = [
    "TRACE", "DEBUG", "INFO", "NOTICE", "WARN", "WARNING", "ERROR", "CRITICAL", "FATAL", "SEVERE", "LOG", "DBG", "INF",
    "WRN", "ERR", "CRIT", "VERBOSE",
];
const DOTNET_LEVELS: [&str; 6] = ["trce: ", "dbug: ", "info: ", "warn: ", "fail: ", "crit: "];

pub fn indent(text: &str) -> usize {
    text.len() - text.trim_start_matches([' ', '\t']).len()
}

pub fn is_level(word: &str) -> bool {
    LEVELS.iter().any(|level| level.eq_ignore_ascii_case(word))
}

/// At most `bytes` of the start of `text`.
pub fn head(text: &str, bytes: usize) -> &str {
    (0..=bytes.min(text.len())).rev().find_map(|end| text.get(..end)).unwrap_or_default()
}

/// The timestamp with which `text` starts, and what follows it.
pub fn leading_stamp(text: &str) -> Option<(Stamp, &str)> {
    let start = head(text, 48);
    // A digit comes first, or after the name of a month.
    let after_month = start.trim_start_matches(|c: char| c.is_ascii_alphabetic());
    let number = if after_month.len() == start.len() { start } else { after_month.strip_prefix(' ')?.trim_start() };
    if !number.starts_with(|c: char| c.is_ascii_digit()) || !start.contains(':') {
        return None;
    }
    Stamp::find(start).filter(|(_, range)| range.start == 0).map(|(stamp, range)| (stamp, &text[range.end..]))
}

pub fn starts_with_stamp(text: &str) -> bool {
    leading_stamp(text.strip_prefix('[').unwrap_or(text)).is_some()
}

/// Whether a line is plainly an entry of its own, however far it is indented.
pub fn starts_entry(text: &str) -> bool {
    let text = text.trim_start();
    let bracketed = text.strip_prefix('[');
    let unbracketed = bracketed.unwrap_or(text);
    let word = unbracketed.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or_default();
    (is_level(word) && (bracketed.is_some() || LEVELS.contains(&word)))
        || DOTNET_LEVELS.iter().any(|level| text.starts_with(level))
        || ["time=", "ts=", "timestamp=", "level=", "event=", "•", "●", "⏺"].iter().any(|mark| text.starts_with(mark))
        || starts_with_stamp(text)
        || is_stamped_after_a_mark(text)
        || is_access_line(text)
}

/// Ruby's `I, [`, klog's `I0421 ` and NestJS's `[Nest] `.
fn is_stamped_after_a_mark(text: &str) -> bool {
    let Some(rest) = text.strip_prefix(['D', 'I', 'W', 'E', 'F']) else { return text.starts_with("[Nest] ") };
    let after_date = rest.split_once(' ').filter(|(date, _)| date.len() == 4 && date.parse::<u16>().is_ok());
    rest.strip_prefix(", ").or(after_date.map(|(_, after)| after)).is_some_and(starts_with_stamp)
}

fn is_access_line(text: &str) -> bool {
    text.split_once(' ').is_some_and(|(peer, rest)| rest.starts_with("- ") && peer.parse::<std::net::IpAddr>().is_ok())
}

/// Whether a line may be something that a person typed.
pub fn is_prose(text: &str) -> bool {
    text.len() <= 160
        && text.starts_with(|c: char| c.is_alphabetic() || "@(*_".contains(c))
        && !text.contains(['{', '=', '"', '[', '\t'])
        && !starts_entry(text)
}

/// Whether a line opens a JSON object or a list of them, and not a `[tag]`.
pub fn starts_json(text: &str) -> bool {
    match text.strip_prefix('[') {
        Some(rest) => matches!(rest.trim_start().as_bytes(), [] | [b'{', ..] | [b'['] | [b'[', b'{', ..]),
        None => text.starts_with('{'),
    }
}

/// A line that only draws: a rule, or the top or bottom of a box.
pub fn is_border(text: &str) -> bool {
    let draws = |c: char| matches!(c, '\u{2500}'..='\u{257f}' | '-' | '=' | '+' | '|' | ':' | ' ');
    text.chars().all(draws) && text.chars().filter(|c| matches!(c, '─' | '━' | '═' | '-' | '=')).count() >= 3
}

/// Good for comparing stamps of one spelling, and for nothing else.
pub fn moment(stamp: Stamp) -> Option<Moment> {
    let day = match stamp.day {
        Day::Known(day) | Day::Either(day, _) => day,
        Day::NoYear { month, day } => Moment::midnight(2000, month, day)?,
        Day::Unstated => return None,
    };
    Some(day + stamp.since_midnight - stamp.offset.unwrap_or_default())
}

/// `app/ship.rb:41:in 'book'`
pub fn is_ruby_frame(text: &str) -> bool {
    let place = text.split_once(":in ").and_then(|(place, _)| place.rsplit_once(".rb:"));
    place.is_some_and(|(file, line)| !file.contains(' ') && line.parse::<u32>().is_ok())
}
