//! A command's result goes in; its exit code comes out. That code is the outcome, and what the command printed is data.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::body::members;
use crate::parse::syntax::value::scalar;
use crate::parse::vocabulary::{Role, Vocabulary};

const STREAMS: [&str; 2] = ["stdout", "stderr"];

static STATED: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i-u)^[\[(< ]*(?:(?:exit|return)[ _]?(?:code|status)|(?:the )?(?:process|command|script) (?:exited|finished|failed) with (?:exit )?(?:code|status))[:= >]+(-?\d+)\b";
    Regex::new(pattern).expect("a valid pattern")
});

/// A record that was read may have an exit code too, and then it has an id and no output.
pub fn code(result: &Value, vocabulary: &Vocabulary) -> Option<i64> {
    if let Some(text) = result.as_str().map(str::trim) {
        let mut ends = text.lines().take(1).chain(text.lines().next_back());
        return ends.find_map(|line| STATED.captures(line)?[1].parse().ok());
    }
    let has_streams = STREAMS.iter().any(|name| result.get(name).is_some());
    let has_only_output = || result.get("output").is_some() && members(result, Role::Id, vocabulary).next().is_none();
    if !has_streams && !has_only_output() {
        return None;
    }
    let unnamed = ["code", "status"].iter().filter(|_| has_streams).filter_map(|name| result.get(name));
    let was_killed = scalar(&result["signal"]).is_some_and(|signal| signal != "0");
    was_killed.then_some(-1).or_else(|| members(result, Role::ExitCode, vocabulary).chain(unnamed).find_map(number))
}

pub fn number(code: &Value) -> Option<i64> {
    scalar(code)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::parse::vocabulary::tests::embedded;

    #[test]
    fn the_code_is_found_beside_the_output_and_never_within_it() {
        for (result, expected) in [
            (json!({"exitCode": 124, "stdout": "applied"}), Some(124)),
            (json!({"returncode": 0, "output": "exit code 1"}), Some(0)),
            (json!({"code": 2, "stderr": ""}), Some(2)),
            (json!({"exit_code": null, "signal": "SIGKILL", "stdout": "ok"}), Some(-1)),
            (json!({"id": "build-881", "exit_code": 1}), None),
            (json!("Exit code: 0\nOutput:\nexit code 1"), Some(0)),
            (json!("Created PAY-7781\n[exit status 3]\n"), Some(3)),
            (json!("step 1\nexit code 1\nstep 2"), None),
        ] {
            assert_eq!(code(&result, embedded()), expected, "{result}");
        }
    }
}
