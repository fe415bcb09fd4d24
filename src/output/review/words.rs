//! Small pieces of English that several sections need.

use super::document::{Inline, Text, Tone, badge, code, text};
use crate::base::text::counted;
use crate::model::codes::{Coded, Effect, Step};
use crate::model::report::Citation;

/// `a, b and c`, or `a, b, c and 4 more` past `limit`.
pub fn listed(parts: impl IntoIterator<Item = Text>, limit: usize) -> Text {
    let mut parts = parts.into_iter();
    let mut shown: Vec<_> = parts.by_ref().take(limit).collect();
    let last = match parts.count() {
        0 => shown.pop().into(),
        more => format!("{more} more").into(),
    };
    Text::join([Text::join(shown, ", "), last], " and ")
}

/// Every value, each as code.
pub fn codes<T: ToString>(values: impl IntoIterator<Item = T>) -> Text {
    Text::join(values.into_iter().map(code), ", ")
}

pub fn cited(evidence: &[Citation]) -> Text {
    listed(evidence.iter().map(|citation| Inline::Citation(citation.to_string()).into()), 4)
}

/// A sentence, followed by the lines that show it.
pub fn claim(words: impl Into<Text>, evidence: &[Citation]) -> Text {
    text![words.into(), (!evidence.is_empty()).then(|| text![" (", cited(evidence), ")"])]
}

/// Ends with a full stop.
pub fn sentence(words: &str) -> String {
    let words = words.trim_end();
    if words.ends_with(['.', '?', '!']) { words.to_owned() } else { format!("{words}.") }
}

/// Says how much it cut.
pub fn clipped(words: &str, limit: usize) -> String {
    match words.char_indices().nth(limit) {
        Some((end, _)) => format!("{}… [{} more]", &words[..end], counted(words[end..].chars().count(), "character")),
        None => words.to_owned(),
    }
}

pub fn effect_badge(effect: Effect) -> Text {
    let tone = match effect {
        Effect::Duplicated => Tone::Bad,
        Effect::Unknown | Effect::MaybeDuplicated => Tone::Doubt,
        Effect::None | Effect::NotExecuted | Effect::Executed => Tone::Neutral,
    };
    badge(if effect == Effect::None { "read" } else { effect.code() }, tone)
}

pub fn step_badge(step: Step) -> Text {
    badge(step, if step == Step::None { Tone::Good } else { Tone::Neutral })
}
