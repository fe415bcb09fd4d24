//! `--redact`: a report goes in, and comes out with only what is known not to be personal.
//!
//! That is references, keys, receipts, tool names, times, and the words of `words.txt`. Any other word goes, so a
//! name that nobody thought of goes too.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::LazyLock;

use anyhow::Result;
use regex::{Captures, Regex};

use super::strings::{self, Edit, Holder};
use crate::base::text::{each_word, singular};
use crate::model::codes::FindingCode;
use crate::model::report::{Note, NoteCode, Report};
use crate::report::mask::pattern;

const REDACTED: &str = "[redacted]";
/// Fields that hold a handle, or a name from the config or from a tool's definition.
const HANDLES: &str = "id tool our_ref ref_field keys key key_field reissue_key receipts receipt keep reverse \
    held_receipt owner name file files parameters key_parameter ref_parameter host";
/// Fields that hold a sentence of triage's own, in which a small number is a count.
const SENTENCES: &str = "headline because settled_by summary text";

static KNOWN_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| include_str!("words.txt").split_whitespace().collect());
static EMAIL: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\w.%+-][\w.%+'-]*(?:@|%40)[\w-]+(?:\.[\w-]+)*\.\p{L}{2,}"));
static HOME: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:[A-Z]:)?[/\\](?:home|Users)[/\\][^/\\]+"));
/// What may stay whatever its digits, and then any word.
static PIECE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x)
        (?<safe> (?:20[0-9]{2}-[0-9]{2}-[0-9]{2}[T\x20])? [0-9]{2}:[0-9]{2}:[0-9]{2} (?:[.,][0-9]+)? Z?
          | [0-9]+(?:\.[0-9]+)? \x20? (?:ms|s|min|m|h)(?-u:\b) | -32[0-9]{3}(?-u:\b) | v[0-9](?-u:\b)
          | (?i-u:status|status_code|http|error) [\x20:=\x22\\]+ [1-5][0-9]{2}(?-u:\b) | ^[1-5][0-9]{2}\x20[A-Z][a-z]+(?-u:\b) )
        | [A-Za-z0-9[^\x00-\x7f]] (?:[A-Za-z0-9_.@%+\\[^\x00-\x7f]-]* [A-Za-z0-9[^\x00-\x7f]])?",
    )
});
static RUN: LazyLock<Regex> = LazyLock::new(|| pattern(r"\[redacted\](?:[ ,]+\[redacted\])+"));

/// It comes before the playbook's advice, which quotes the report.
pub fn report(report: &mut Report) -> Result<()> {
    let redactor = Redactor::new(report);
    // This finding quotes the values that differ, and there a number is no count.
    let findings = report.actions.iter_mut().flat_map(|action| &mut action.findings);
    for finding in findings.filter(|finding| finding.code == FindingCode::ReceiptMismatch) {
        finding.text = redactor.filtered(&finding.text, false);
    }
    // These come from parser files, and quote no log.
    let is_built_in = |note: &&mut Note| matches!(note.code, NoteCode::KnownTimer | NoteCode::MissingLog);
    let notes = report.actions.iter_mut().flat_map(|action| &mut action.notes).filter(is_built_in);
    let texts: Vec<_> = notes.map(|note| std::mem::take(&mut note.text)).collect();
    strings::edit(report, &redactor)?;
    let notes = report.actions.iter_mut().flat_map(|action| &mut action.notes).filter(is_built_in);
    notes.zip(texts).for_each(|(note, text)| note.text = text);
    Ok(())
}

pub fn without_addresses(text: &str) -> String {
    EMAIL.replace_all(text, REDACTED).into_owned()
}

pub struct Redactor {
    kept: HashSet<String>,
    /// The words of the tools' names, in the singular.
    tool_words: HashSet<String>,
    /// The words of the arguments' values. A customer may be called Bill Page.
    denied: HashSet<String>,
}

impl Redactor {
    pub fn new(report: &Report) -> Self {
        let (mut kept, mut denied) = (HashSet::new(), HashSet::new());
        let mut keep =
            |text: &str| kept.extend(PIECE.find_iter(&without_addresses(text)).map(|it| it.as_str().to_owned()));
        report.files.iter().for_each(|file| keep(file.name.rsplit(['/', '\\']).next().unwrap_or_default()));
        report.unconfirmed.iter().for_each(|form| keep(&form.tool));
        for action in &report.actions {
            let handles = action.our_ref.iter().chain(&action.keys).chain(&action.receipts);
            handles.chain([&action.id, &action.tool]).for_each(|handle| keep(handle));
            // Below the top, a name may be data: a map from users to their shares.
            action
                .arguments
                .keys()
                .filter_map(|name| name.split('.').next())
                .filter(|it| is_field_name(it))
                .for_each(&mut keep);
            let words = action.arguments.values().flat_map(|value| PIECE.find_iter(value)).map(|word| word.as_str());
            let is_telling = |word: &&str| word.len() > 2 && !word.bytes().all(|byte| byte.is_ascii_lowercase());
            denied.extend(words.filter(is_telling).map(String::from));
        }
        let words = report.actions.iter().flat_map(|action| each_word(&action.tool));
        Self { kept, tool_words: words.map(|word| singular(&word).into_owned()).collect(), denied }
    }

    /// For a sentence of triage's own.
    pub fn text(&self, text: &str) -> String {
        self.filtered(text, true)
    }

    fn filtered(&self, text: &str, has_counts: bool) -> String {
        let replace = |found: &Captures<'_>| {
            let piece = &found[0];
            let is_count = has_counts && piece.len() <= 4 && piece.bytes().all(|byte| byte.is_ascii_digit());
            let is_known = piece.bytes().all(|byte| byte.is_ascii_alphabetic() || b"_-.".contains(&byte))
                && each_word(piece)
                    .all(|word| KNOWN_WORDS.contains(&*word) || self.tool_words.contains(&*singular(&word)));
            let is_harmless = (is_count || is_known || found.name("safe").is_some()) && !self.denied.contains(piece);
            if is_harmless || self.kept.contains(piece) { piece } else { REDACTED }.to_owned()
        };
        RUN.replace_all(&PIECE.replace_all(text, replace), REDACTED).into_owned()
    }
}

impl Edit for Redactor {
    fn edit<'t>(&self, holder: Holder<'_>, text: &'t str) -> Cow<'t, str> {
        let is_among = |fields: &str| fields.split(' ').any(|field| holder == Holder::Field(field));
        match holder {
            Holder::ArgumentValue => REDACTED.into(),
            _ if is_among(HANDLES) => HOME.replace(&without_addresses(text), "~").into_owned(),
            _ => self.filtered(text, is_among(SENTENCES)),
        }
        .into()
    }
}

fn is_field_name(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_')
}
