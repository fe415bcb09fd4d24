//! Reads a TOML file that a person wrote, with errors that name the place and the fix.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use serde::de::DeserializeOwned;

use crate::base::encoding;
use crate::base::text::is_identifier;

/// The file's text, whichever way an editor encoded it.
pub fn read(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(encoding::text(&bytes).into_owned())
}

/// The faulty line is not quoted, since it may hold a secret.
pub fn parse<T: DeserializeOwned>(name: &str, text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let message = reworded(error.message());
        let Some(before) = error.span().and_then(|span| text.get(..span.start)) else {
            return anyhow!("{name}: {message}");
        };
        let number = before.matches('\n').count() + 1;
        let line = text.lines().nth(number - 1).unwrap_or_default();
        let field = field_of(line).filter(|field| !message.contains(&format!("`{field}`")));
        let field = field.map(|field| format!("{field}: ")).unwrap_or_default();
        anyhow!("{name}:{number}: {field}{message}{}", hint(line, &message))
    })
}

/// serde's "unknown field `x`, expected one of ..." becomes a suggestion when one name is close.
pub fn reworded(message: &str) -> String {
    let message = message.trim().replace("unknown variant", "unknown value");
    let mut names = message.split('`').skip(1).step_by(2);
    let suggestion = names.next().filter(|_| message.starts_with("unknown ")).and_then(|typo| closest(typo, names));
    match (suggestion, message.split_once(", expected")) {
        (Some(name), Some((problem, _))) => format!("{problem}; did you mean `{name}`?"),
        _ => message,
    }
}

/// The name that `typo` most likely stands for.
pub fn closest<'a>(typo: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typo = typo.to_lowercase();
    let scored = names.into_iter().map(|name| (strsim::jaro_winkler(&typo, name), name));
    scored.filter(|(score, _)| *score > 0.85).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

fn field_of(line: &str) -> Option<&str> {
    let field = line.split_once('=')?.0.trim();
    is_identifier(field).then_some(field)
}

fn hint(line: &str, message: &str) -> &'static str {
    if line.contains(['“', '”', '‘', '’']) {
        "; this line has curly quotes, where TOML needs straight ones"
    } else if line.starts_with("```") {
        "; remove the code fences around the file"
    } else if line.contains('\u{a0}') {
        "; this line has a non-breaking space, where TOML needs a plain one"
    } else if line.starts_with("[tools.") && line.contains(['*', '?']) && !line.contains('"') {
        "; put a glob in quotes, as in [tools.\"create_*\"]"
    } else if line.starts_with("[tools.") && message.starts_with("unknown field") {
        "; a tool name with a dot needs quotes, as in [tools.\"shop.refund\"]"
    } else if message.ends_with("expected a boolean") {
        "; write true or false, without quotes"
    } else if message.ends_with("expected a string") {
        "; write it in quotes, and a duration with its unit, as in \"30s\""
    } else {
        ""
    }
}
