//! A lookup and an action go in; a `curl` command that a person can run comes out.

use super::search::Search;
use crate::config::{Segment, Source, Template, ToolConfig};
use crate::model::report::ActionReport;
use crate::report::mask;
use crate::report::words::shell_word;

/// On one line, for a POSIX shell. Nothing, if the action lacks a value or that value is masked.
pub fn curl(tool: &ToolConfig, action: &ActionReport) -> Option<String> {
    let lookup = tool.live_lookup()?;
    let Source::Url(address) = lookup.source() else { return None };
    let queries = Search::all_for(lookup, action).ok()?;
    // A header may hold the key, and then each key needs a command of its own.
    let commands = queries.iter().map(|search| {
        let mut words = vec!["curl -sSg --fail-with-body".to_owned()];
        if let Some(path) = &lookup.ca_file {
            words.push(format!("--cacert {}", shell_word(&path.display().to_string())));
        }
        if !lookup.headers.keys().any(|name| name.eq_ignore_ascii_case("cache-control")) {
            words.push("-H 'Cache-Control: no-cache'".to_owned());
        }
        for (name, value) in &lookup.headers {
            words.push(format!("-H {}", word(search, &format!("{name}: "), value)?));
        }
        words.push(word(search, "", address)?);
        Some(words.join(" "))
    });
    Some(commands.collect::<Option<Vec<_>>>()?.join("; ")).filter(|line| !line.contains('\n'))
}

/// One shell word, in which only the template's variables expand. A URL has no `label`.
fn word(search: &Search, label: &str, template: &Template) -> Option<String> {
    let template = without_secrets(label, template)?;
    let (mut text, mut pieces) = (String::new(), Vec::new());
    for part in &template.parts {
        match part {
            Segment::Text(written) => text += written,
            Segment::Slot(slot) => text += &search.value(slot, label.is_empty()),
            Segment::Variable(name) => pieces.push((std::mem::take(&mut text), format!("${{{name}}}"))),
        }
    }
    let is_plain = |text: &str| !text.contains(['"', '$', '`', '\\', '!']);
    if !pieces.is_empty() && is_plain(&text) && pieces.iter().all(|(text, _)| is_plain(text)) {
        return Some(format!("\"{}{text}\"", pieces.into_iter().flat_map(<[String; 2]>::from).collect::<String>()));
    }
    let quoted = pieces.iter().map(|(text, variable)| format!("{}\"{variable}\"", shell_word(text)));
    Some(quoted.chain([shell_word(&text)]).collect())
}

/// A secret that was written into the config itself is not printed either.
fn without_secrets(label: &str, template: &Template) -> Option<Template> {
    let written = format!("{label}{}", template.written).replace('\n', " ");
    let has_variable = template.parts.iter().any(|part| matches!(part, Segment::Variable(_)));
    let is_secret_header =
        mask::is_secret_name(label.trim_end_matches([':', ' '])) || label.to_lowercase().ends_with("-key: ");
    match (has_variable, template.slots().next()) {
        (false, None) if is_secret_header => format!("{label}{}", mask::MASK),
        _ => mask::template(&written),
    }
    .try_into()
    .ok()
}
