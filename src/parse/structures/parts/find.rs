//! A record goes in. If it may hold calls in a structure it is walked, and what it holds comes out.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use serde_json::Value;

use super::dspy;
use super::found::Found;
use super::walk::{CUES, Walk, any_of, time_of};
use crate::input::{Form, Record};
use crate::parse::layouts::parsers::Parsers;
use crate::parse::layouts::path::Node;
use crate::parse::syntax::line::{Line, is_wrapper, member_roles};
use crate::parse::syntax::severity::Severity;
use crate::parse::syntax::value::{self, opens_structure, scalar};
use crate::parse::vocabulary::{Role, Vocabulary};

/// Four fields of JSON, split at their quotes.
const OPENING_PIECES: usize = 16;

/// JSON that is no log line needs only one of these, or of `CUES`.
static PLAIN_CUES: LazyLock<AhoCorasick> = LazyLock::new(|| {
    any_of(&[
        "arg",
        "param",
        "input",
        "result",
        "output",
        "content",
        "resp",
        "return",
        "observation",
        "err",
        "startedDateTime",
        "runData",
    ])
});

/// `None` for a record that holds nothing of the kind, as most log lines do.
pub fn find(record: &Record, parsers: &Parsers) -> Option<Found> {
    let (text, vocabulary) = (record.text.as_str(), &parsers.vocabulary);
    let is_own = |layout: usize| layout < parsers.own_files.len();
    let is_json = opens_structure(text);
    if record.form == Form::Trace || !text.contains(['{', '(']) {
        return None;
    }
    let rules: Vec<_> = parsers.field_rules_for(text).collect();
    let may_hold_parts = match is_json && !is_levelled(text, vocabulary) {
        true => record.form == Form::Span || !rules.is_empty() || PLAIN_CUES.is_match(text) || CUES.is_match(text),
        false if rules.iter().any(|&(layout, _)| is_own(layout)) => true,
        false => CUES.is_match(text) && (lists_objects(text) || text.contains(dspy::FIRST_TOOL)),
    };
    if !may_hold_parts {
        return None;
    }
    let (top, length) = if is_json { value::read(text) } else { (Value::Null, 0) };
    let line = (!text[length..].trim_matches([' ', ',']).is_empty()).then(|| Line::read(text, vocabulary));
    let level = top.as_object().into_iter().flatten().filter(|(name, _)| vocabulary.role(name) == Some(Role::Level));
    let has_level = level.filter_map(|(_, level)| scalar(level)).any(|it| Severity::named(&it).is_some());
    // Datadog calls the level `status`, and some loggers have none.
    let has_wrapper = top.as_object().is_some_and(|members| members.keys().any(|name| is_wrapper(name)));
    let is_logged = has_level || (has_wrapper && top["message"].is_string());
    let is_a_loggers = is_logged && record.form == Form::Entry;
    let wrapped = top.as_object().into_iter().flatten().filter(|(name, _)| is_a_loggers && is_wrapper(name));
    let has = |role| match &line {
        Some(line) => line.value(role).is_some(),
        None => {
            let objects = wrapped.clone().map(|(_, fields)| fields).chain([&top]);
            objects.flat_map(|object| member_roles(object, vocabulary)).any(|held| held == role)
        }
    };
    // A trace store's spans have levels too.
    let is_log_line = line.is_some() || (is_logged && !has(Role::StartTime));
    let own_time = line.as_ref().map_or_else(|| time_of(&top, parsers), |line| line.stamp);
    let is_timed_json = line.is_none() && own_time.is_some();
    let found = Found { is_log_line, time: own_time.or(record.time), is_timed_json, ..Found::default() };
    let mut walk = Walk::new(parsers, rules, found, has(Role::Tool));
    match &line {
        Some(line) => walk.visit_all(&line.structures),
        None if record.form == Form::Span => walk.span(&top),
        None => walk.visit(&Node::top(&top), 0),
    }
    let Walk { mut found, has_ruled_part, offset, lists, .. } = walk;
    // A built-in text rule knows its own lines better, but its words may as well be quoted in a history.
    let is_a_history = has_ruled_part || lists > 0 || found.parts.len() > 1;
    let text_rule = || parsers.rules_for(text).find(|(_, rule)| !rule.apply(text, vocabulary).is_empty());
    found.is_known |= found.parts.iter().any(|part| part.is_sure);
    // An item that speaks of tool calls is no row of a supplier's, understood or not.
    found.is_known |= record.form == Form::Row && !found.unread.is_empty() && !has(Role::Tool);
    let has_anything = found.is_known || !found.parts.is_empty() || !found.unread.is_empty();
    let is_overruled = || text_rule().is_some_and(|(layout, _)| is_own(layout) || !is_a_history);
    if !has_anything || (record.form != Form::Span && is_overruled()) {
        return None;
    }
    if offset + 1 != record.lines {
        found
            .parts
            .iter_mut()
            .map(|part| &mut part.source)
            .chain(&mut found.unread)
            .for_each(|source| source.offset = 0);
    }
    found.keys = top.as_object().into_iter().flatten().map(|(name, _)| name.clone()).collect();
    Some(found)
}

fn lists_objects(text: &str) -> bool {
    text.match_indices('[').any(|(at, _)| opens_structure(&text[at..]))
}

/// A quick test for JSON with a level of its own, and no start.
fn is_levelled(text: &str, vocabulary: &Vocabulary) -> bool {
    let is_outermost = |at: usize| text[..at].matches('{').count() == 1 + text[..at].matches('}').count();
    // Under another name than `level`, only a level's word among the opening fields counts.
    let opens_with_one = || {
        let pieces = Vec::from_iter(text[1..].split('{').next().unwrap_or_default().split('"').take(OPENING_PIECES));
        let gives_it = |it: &[&str]| vocabulary.role(it[0]) == Some(Role::Level) && Severity::named(it[2]).is_some();
        pieces.windows(3).filter(|it| it[1].trim() == ":").any(gives_it) && !text.contains("\"start")
    };
    text.starts_with('{')
        && (text.find("\"level\"").is_some_and(is_outermost) || opens_with_one())
        && !text.contains("\"startTime\"")
}
