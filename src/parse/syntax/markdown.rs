//! A result that is written for a chat window goes in. Its plain words come out, without the data that it displays.

use crate::base::text::{each_word, is_one_of};

/// What follows such a label is somebody's text, in which any word may stand.
const TEXT_LABELS: [&str; 8] = ["title", "subject", "summary", "name", "description", "body", "text", "label"];
/// Marks that only decorate. Any other may be a warning, and stays.
const DECORATIONS: [char; 9] = ['✅', '✔', '☑', '🎉', '🚀', '📝', '🔗', '•', '\u{fe0f}'];
const FENCE: &str = "```";
/// A block in one of these, or in no language, may hold the answer or an error. Any other displays source code.
const OUTPUTS: [&str; 9] = ["json", "xml", "text", "txt", "log", "console", "shell", "sh", "bash"];

/// `None` if it is plain already.
pub fn plain(text: &str) -> Option<String> {
    (text.contains(['\n', '*', '`']) || !text.is_ascii()).then_some(())?;
    let mut in_source = false;
    let outside_blocks = text.lines().filter(|line| {
        let language = line.trim().strip_prefix(FENCE);
        in_source = language.map_or(in_source, |language| !language.is_empty() && !is_one_of(language, &OUTPUTS));
        language.is_none() && !in_source
    });
    let lines = Vec::from_iter(outside_blocks.filter_map(plain_line));
    Some(lines.join("\n")).filter(|plain| plain != text.trim_end())
}

/// `None` for a line that is only data.
fn plain_line(line: &str) -> Option<String> {
    let line = line.replace("**", "").replace(DECORATIONS, "").replace(['→', '—'], "-");
    let line = match line.trim().strip_prefix('|').and_then(|row| row.strip_suffix('|')) {
        Some(row) => match Vec::from_iter(row.split('|').map(str::trim))[..] {
            [label, value] if !label.starts_with([':', '-']) => format!("{label}: {value}"),
            _ => return None,
        },
        None => line.strip_prefix('#').map_or(&*line, |_| without_heading_marks(&line)).to_owned(),
    };
    let label = line.split_once(": ").map(|(label, _)| Vec::from_iter(each_word(label)));
    let is_a_text =
        label.is_some_and(|it| it.len() <= 2 && it.last().is_some_and(|last| is_one_of(last, &TEXT_LABELS)));
    (!is_a_text).then_some(line)
}

/// `#4471` is a number, and no heading.
fn without_heading_marks(line: &str) -> &str {
    line.trim_start_matches('#').strip_prefix(' ').unwrap_or(line)
}

#[cfg(test)]
mod tests {
    use crate::model::codes::Effect::{Executed, Unknown};
    use crate::testing::example;

    fn late_answer(text: &str) -> (crate::model::codes::Effect, Vec<String>) {
        let logs = format!(
            "agent.log
            00:00.0 calling tool create_issue board=7 call_id=c81f
            00:30.0 tool create_issue timed out call_id=c81f
            00:39.0 tool create_issue returned call_id=c81f result={}",
            serde_json::Value::from(text)
        );
        let action = example::action(&logs, "");
        (action.effect, action.receipts)
    }

    #[test]
    fn decoration_and_displayed_data_say_nothing_against_a_success() {
        for text in [
            "✅ Issue created successfully!\n\n- **Key:** OPS-587\n- **Summary:** Checkout failed",
            "## 🎉 Created issue **OPS-587**",
            "Issue created.\n\n| Field | Value |\n|---|---|\n| ID | OPS-587 |\n| Title | Timeouts, but not always |",
            "Created issue OPS-587\n```diff\n+ throw Error(timed out)\n```",
        ] {
            assert_eq!(late_answer(text), (Executed, vec!["OPS-587".to_owned()]), "{text}");
        }
    }

    #[test]
    fn a_warning_still_does() {
        for text in [
            "⚠️ Issue created",
            "✅ Created issue OPS-587\n**Status:** failed",
            "Created issue OPS-587\n| Result | Could not be saved |",
            "Created issue OPS-587\n```\nError: the board is locked\n```",
        ] {
            assert_eq!(late_answer(text).0, Unknown, "{text}");
        }
    }
}
