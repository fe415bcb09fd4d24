//! Small pieces of wording that several outputs share.

use indexmap::IndexMap;

use crate::base::text::shortened;
use crate::model::report::{ActionReport, FileReport, UnconfirmedForm};

pub const KEY_RULE: &str = "Make one key for the intended action, before the first attempt. Keep it outside the model, \
    reuse it on every attempt, and forward it to the supplier.";
pub const ASK_ABOUT_KEYS: &str =
    "Find out whether the supplier enforces keys, and for how long. Record that in triage.toml.";
pub const DESCRIBE_LOOKUP: &str =
    "Describe the supplier's search in triage.toml, so that the next doubt is settled with one command.";

/// With no line breaks, so that log text cannot pose as a line of the report.
pub fn one_line(text: &str) -> String {
    text.trim().replace('\n', " ")
}

/// `sku=A-1 note="two words"`, in about `most` characters.
pub fn arguments(action: &ActionReport, most: usize) -> String {
    let mut text = String::new();
    for (shown, (name, value)) in action.arguments.iter().enumerate() {
        let quote = if value.is_empty() || value.contains(char::is_whitespace) { "\"" } else { "" };
        let pair = format!("{}={quote}{}{quote} ", shortened(name, 30), shortened(value, 44));
        if shown > 0 && text.len() + pair.len() > most {
            return format!("{text}and {} more", action.arguments.len() - shown);
        }
        text += &pair;
    }
    text.trim_end().into()
}

/// The folder that holds every file, with its last separator.
pub fn shared_folder(files: &[FileReport]) -> &str {
    let Some(first) = files.first() else { return "" };
    let mut folders = first.name.rmatch_indices(['/', '\\']).map(|(at, _)| &first.name[..=at]);
    folders.find(|folder| files.iter().all(|file| file.name.starts_with(folder))).unwrap_or_default()
}

/// One word for a POSIX shell, in which nothing expands.
pub fn shell_word(text: &str) -> String {
    shlex::try_quote(&text.replace('\0', "")).expect("only a NUL cannot be quoted").into_owned()
}

/// The tables of `triage.toml` that teach these forms of answer: one for each tool, since TOML allows no second.
pub fn config_for(forms: &[UnconfirmedForm]) -> String {
    let mut tables = IndexMap::<&str, String>::new();
    for (heading, line) in forms.iter().filter_map(|form| form.config.split_once('\n')) {
        let merged = tables.entry(heading).or_insert_with(|| line.to_owned());
        if let (Some(start), Some((_, rest))) = (merged.strip_suffix(']'), line.split_once('['))
            && merged != line
        {
            *merged = format!("{start}, {rest}");
        }
    }
    tables.iter().map(|(heading, line)| format!("{heading}\n{line}\n")).collect()
}
