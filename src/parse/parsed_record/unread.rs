//! A line and what was read in it go in; whether it must be reported as unread comes out.

use serde_json::Value;

use crate::parse::statement::Statement;
use crate::parse::syntax::line::{Line, member_roles};
use crate::parse::syntax::severity::Severity;
use crate::parse::vocabulary::{Role, Sense, Vocabulary};

/// For a line in which nothing was read.
pub fn looks_like_a_failed_call(text: &str, line: &Line, vocabulary: &Vocabulary) -> bool {
    if line.level < Severity::Unstated || is_chat(line) {
        return false;
    }
    // A field's name, such as `idempotency_key`, is no failure word.
    let said = line
        .fields
        .iter()
        .filter(|field| field.role != Some(Role::Arguments))
        .filter_map(|field| field.value.as_str())
        .fold(line.prose.clone(), |all, value| all + " " + value);
    let is_trouble = line.level == Severity::Error || vocabulary.senses(&said).first_failure().is_some();
    is_trouble && {
        let senses = vocabulary.senses(text);
        senses.has(Sense::Call) && !senses.any(&[Sense::Unrelated, Sense::Startup, Sense::Retrying])
    }
}

/// The general rules read one ending from a line, which would hide those of the other calls that it lists.
pub fn is_one_of_several_calls(read: &[Statement], line: &Line, vocabulary: &Vocabulary) -> bool {
    // A call's own result may list calls too, as a plan does.
    let is_the_lines_own = |it: &Statement| {
        let is_named = it.facts.tool.as_ref().is_some_and(|tool| line.prose.contains(tool));
        is_named || !it.facts.ids.is_empty() || it.facts.rpc_id.is_some()
    };
    let lists_calls = |structure: &Value| calls_within(structure, vocabulary) > 1;
    read.iter().any(|it| it.what.outcome().is_some())
        && !read.iter().any(is_the_lines_own)
        && !line.structures.iter().any(|structure| member_roles(structure, vocabulary).any(|role| role == Role::Tool))
        && line.structures.iter().any(lists_calls)
}

/// How many objects in it have a tool's name and arguments.
fn calls_within(value: &Value, vocabulary: &Vocabulary) -> usize {
    let has = |role| member_roles(value, vocabulary).any(|held| held == role);
    let members = value.as_object().into_iter().flat_map(|members| members.values());
    let inner = members.chain(value.as_array().into_iter().flatten()).filter(|it| it.is_object() || it.is_array());
    if has(Role::Tool) && has(Role::Arguments) { 1 } else { inner.map(|it| calls_within(it, vocabulary)).sum() }
}

/// No program's log line is so bare.
pub fn is_chat(line: &Line) -> bool {
    line.stamp.is_none() && line.level == Severity::Unstated && line.fields.is_empty()
}

#[cfg(test)]
mod tests {
    use crate::testing::{example, query};

    #[test]
    fn a_line_that_ends_several_calls_is_unread_unless_they_are_a_calls_result() {
        let steps = r#"{"1":{"tool":"book_van","args":{"day":4},"status":"success"},"2":{"tool":"book_van","args":{"day":9},"status":"timeout"}}"#;
        let unread = |line: String| example::read(&format!("agent.log\n{line}"), "").judge(&query(false)).unread.len();
        assert_eq!(unread(format!(r#"{{"status":"finished","steps":{steps}}}"#)), 1);
        assert_eq!(unread(format!(r#"{{"level":"info","tool":"get_plan","status":"success","result":{steps}}}"#)), 0);
    }
}
