//! A message template goes in with its entry's fields, as Serilog's JSON has them. The words of the message come out.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

/// `{ToolName}`, `{@Arguments}` or `{Elapsed:0.00}`.
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\{[@$]?(\w+)(?::[\w.#]+)?\}").expect("the pattern is valid"));

/// Only a number is filled in, since the words around it say what it is. Any other value stays a field, and so is no word.
pub fn filled_in<'t>(template: &'t str, entry: &Value) -> Cow<'t, str> {
    PLACEHOLDER.replace_all(template, |found: &Captures<'_>| {
        match entry.get(&found[1]).or_else(|| entry["Properties"].get(&found[1])) {
            Some(Value::Number(number)) => number.to_string(),
            Some(_) => String::new(),
            None => found[0].to_owned(),
        }
    })
}

#[cfg(test)]
mod tests {
    use crate::model::codes::Effect;
    use crate::testing::example;

    const CALL: &str = r#"{"@t":"2026-05-04T10:00:00Z","@mt":"Calling tool {Tool}","Tool":"book_van","RequestId":"0HN7:4","Arguments":{"our_ref":"V-204"}}"#;

    #[test]
    fn a_placeholder_is_not_the_arguments() {
        assert_eq!(example::action(&format!("server.log\n{CALL}"), "").our_ref.as_deref(), Some("V-204"));
    }

    #[test]
    fn a_template_reads_as_its_message_does() {
        let effect_at = |path: &str| {
            let logs = format!(
                r#"server.log
                {CALL}
                {{"@t":"2026-05-04T10:00:01Z","@mt":"Sending HTTP request {{Method}} {{Uri}}","RequestId":"0HN7:4","Method":"POST","Uri":"https://vans.example{path}"}}
                {{"@t":"2026-05-04T10:00:02Z","@mt":"Received HTTP response headers after {{Ms:0.0}}ms - {{StatusCode}}","RequestId":"0HN7:4","Ms":680.2,"StatusCode":200}}
                {{"@t":"2026-05-04T10:00:02Z","@mt":"Tool {{Tool}} failed","@l":"Error","RequestId":"0HN7:4","Tool":"book_van"}}"#
            );
            example::action(&logs, "").effect
        };
        assert_eq!(effect_at("/bookings"), Effect::Executed);
        assert_eq!(effect_at("/vans.v1.Bookings/Create"), Effect::Unknown);
    }
}
