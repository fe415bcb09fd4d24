//! An answer goes in; how many tries an SDK, a proxy or a queue says that it took comes out.

use serde_json::Value;

use crate::base::text::{is_one_of, words};
use crate::parse::syntax::line::{Field, Line};
use crate::parse::syntax::value::scalar_text;
use crate::parse::vocabulary::{Role, Vocabulary};

const MAX_DEPTH: usize = 4;
/// An object with an id and more members than this is the supplier's record, whose counts are its own business.
const MOST_IN_A_SUMMARY: usize = 6;
/// A count within one of these is a limit, or the caller's data.
const SETTINGS: [&str; 8] = ["options", "opts", "settings", "config", "policy", "metadata", "labels", "tags"];
const TRIES: [&str; 3] = ["attempt", "attempts", "tries"];
const RETRIES: [&str; 2] = ["retry", "retries"];
const COUNTS: [&str; 4] = ["count", "counter", "made", "started"];
const LIMITS: [&str; 7] = ["max", "limit", "remaining", "left", "allowed", "delay", "timeout"];

/// In the objects and headers on a line. A count that is a field of the line itself numbers the line's own try.
pub fn on_line(line: &Line, vocabulary: &Vocabulary) -> Option<usize> {
    let is_nested = |field: &&Field| field.role != Some(Role::Arguments) && field.name.contains('.');
    let in_field = |field: &Field| {
        let (outer, name) = field.name.rsplit_once('.')?;
        within(name, &field.value, vocabulary, 0).filter(|_| !outer.split('.').any(|it| is_a_setting(it, vocabulary)))
    };
    line.fields.iter().filter(is_nested).filter_map(in_field).max()
}

pub fn in_result(result: &Value, vocabulary: &Vocabulary) -> Option<usize> {
    within("", result, vocabulary, 0)
}

fn within(name: &str, value: &Value, vocabulary: &Vocabulary, depth: usize) -> Option<usize> {
    match value {
        Value::Object(members) if depth < MAX_DEPTH && !is_a_setting(name, vocabulary) => {
            let is_a_record = members.len() > MOST_IN_A_SUMMARY && members.contains_key("id");
            let own = members.iter().filter(|(_, value)| !is_a_record || value.is_object());
            own.filter_map(|(name, value)| within(name, value, vocabulary, depth + 1)).max()
        }
        // Go and PHP give each header a list of values.
        Value::Array(values) if name.contains('-') => counted(name, values.first()?),
        _ => counted(name, value),
    }
}

fn is_a_setting(name: &str, vocabulary: &Vocabulary) -> bool {
    is_one_of(name, &SETTINGS) || vocabulary.role(name) == Some(Role::Arguments)
}

/// `RetryAttempts: 4`, `X-Envoy-Attempt-Count: 3` or `Amz-Sdk-Request: attempt=2; max=3`. `None` for a single try.
pub fn counted(name: &str, value: &Value) -> Option<usize> {
    let text = scalar_text(value)?;
    let (name, number) = match text.strip_prefix("attempt=") {
        Some(rest) => ("attempt", rest.split(';').next()?),
        None => (name, &*text),
    };
    let count: u8 = number.parse().ok()?;
    let said = words(name);
    let has = |wanted: &[&str]| said.iter().any(|word| is_one_of(word, wanted));
    let ends_in = |wanted: &[&str]| said.last().is_some_and(|last| is_one_of(last, wanted));
    let is_a_count = ends_in(&TRIES) || ends_in(&["retries"]) || (ends_in(&COUNTS) && (has(&TRIES) || has(&RETRIES)));
    Some(usize::from(count) + usize::from(has(&RETRIES))).filter(|&tries| is_a_count && !has(&LIMITS) && tries > 1)
}

#[cfg(test)]
mod tests {
    use crate::model::codes::Effect::{self, Executed, MaybeDuplicated};
    use crate::testing::example;

    fn effect(arguments: &str, beside_the_receipt: &str) -> Effect {
        let logs = format!(
            r#"agent.log
            00:00.0 calling tool book_van call_id=c81f args={{"day":4{arguments}}}
            00:03.0 tool book_van succeeded call_id=c81f result={{"booking_id":"BK-7710",{beside_the_receipt}}}"#
        );
        example::action(&logs, "").effect
    }

    #[test]
    fn a_count_of_tries_anywhere_in_an_answer_proves_the_earlier_ones() {
        for count in [
            r#""attempts":3"#,
            r#""retries":1"#,
            r#""attemptsStarted":2"#,
            r#""$metadata":{"httpStatusCode":200,"attempts":3}"#,
            r#""ResponseMetadata":{"RetryAttempts":1}"#,
            r#""headers":{"X-Retry-Counter":["2"]}"#,
            r#""sent":{"headers":{"amz-sdk-request":"attempt=3; max=3"}}"#,
        ] {
            assert_eq!(effect("", count), MaybeDuplicated, "{count}");
        }
    }

    #[test]
    fn a_first_try_a_limit_a_setting_and_a_records_own_count_prove_none() {
        for count in [
            r#""attempts":1,"retries":0"#,
            r#""max_attempts":3,"retries_left":2"#,
            r#""options":{"attempts":3}"#,
            r#""invoice":{"id":"in_81","attempt_count":2,"a":1,"b":2,"c":3,"d":4,"e":5}"#,
        ] {
            assert_eq!(effect("", count), Executed, "{count}");
        }
        assert_eq!(effect(r#","retries":3"#, r#""retries":3"#), Executed);
    }
}
