//! A model's transcript: messages whose content lists several calls or results.

use serde_json::Value;

use crate::parse::syntax::line::{Line, member_roles, names_a_call};
use crate::parse::vocabulary::{Role, Vocabulary};

const MAX_DEPTH: usize = 8;

/// Each call or result that the line lists, as a line of its own.
pub fn parts(line: &Line, vocabulary: &Vocabulary) -> Vec<Line> {
    let mut found = Vec::new();
    line.structures.iter().for_each(|structure| collect(structure, false, 0, &mut found, vocabulary));
    found.dedup();
    found.into_iter().map(|part| Line { stamp: line.stamp, ..Line::of_object(part, vocabulary) }).collect()
}

fn collect<'a>(value: &'a Value, listed: bool, depth: usize, found: &mut Vec<&'a Value>, vocabulary: &Vocabulary) {
    if listed && is_part(value, vocabulary) {
        return found.push(value);
    }
    if depth < MAX_DEPTH {
        value.as_array().into_iter().flatten().for_each(|item| collect(item, true, depth + 1, found, vocabulary));
        for (name, inner) in value.as_object().into_iter().flatten() {
            if vocabulary.role(name) != Some(Role::Arguments) {
                collect(inner, listed && inner.is_object(), depth + 1, found, vocabulary);
            }
        }
    }
}

fn is_part(value: &Value, vocabulary: &Vocabulary) -> bool {
    let has = |wanted: &[Role]| member_roles(value, vocabulary).any(|role| wanted.contains(&role));
    let names_tool = has(&[Role::Tool]) && has(&[Role::Arguments, Role::Result, Role::Error]);
    let answers = has(&[Role::CallId]) && has(&[Role::Result, Role::Error]);
    names_a_call(value, vocabulary) || names_a_call(&value["function"], vocabulary) || names_tool || answers
}
