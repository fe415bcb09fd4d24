//! A line that starts and ends nothing goes in. Whether it tells of a write, or only of a read or a check, comes out.

use crate::base::text::each_word;
use crate::model::event::{Basis, Outcome, What};
use crate::parse::statement::Statement;
use crate::parse::syntax::line::Line;
use crate::parse::syntax::severity::Severity;
use crate::parse::syntax::tool_names::Known;
use crate::parse::vocabulary::{NamePart, Role, Sense, Senses, Vocabulary};

/// An SQL statement that writes has both of these words, the second within so many of the first.
const SQL_WRITES: [([&str; 2], usize); 6] = [
    (["insert", "into"], 1),
    (["update", "set"], 4),
    (["delete", "from"], 1),
    (["merge", "into"], 1),
    (["replace", "into"], 1),
    (["copy", "stdin"], usize::MAX),
];

#[derive(Debug, PartialEq)]
pub enum SideWork {
    Writes,
    OnlyReads,
}

/// `senses` are those of its prose. `None` if its words do not say.
pub fn of(line: &Line, senses: &Senses, vocabulary: &Vocabulary) -> Option<SideWork> {
    let is_aside = senses.any(&[Sense::Unrelated, Sense::Startup, Sense::Progress, Sense::Not]);
    let is_a_check = || each_word(&line.prose).take(2).any(|word| vocabulary.is(&word, NamePart::Check));
    sql(line).or_else(|| match () {
        () if !is_aside && vocabulary.has(&line.prose, NamePart::HandedOn) => Some(SideWork::Writes),
        () => (is_a_check() && !senses.has(Sense::Created)).then_some(SideWork::OnlyReads),
    })
}

/// It was read from an SQL statement that a calm line quotes, and tells nothing of a call.
pub fn is_misread_sql(read: &Statement, line: &Line, senses: &Senses, known: &Known) -> bool {
    let is_calm = match read.what.outcome().and_then(Outcome::cause) {
        Some(cause) => cause.is_vague() && line.level <= Severity::Info,
        None => line.level < Severity::Warning,
    };
    let is_of_a_call = senses.has(Sense::Call) || read.facts.tool.as_ref().is_some_and(|tool| known.contains(tool));
    // "QUERY OK" is the statement's success, and not the call's.
    let is_misread =
        read.basis == Basis::Guess || (matches!(read.what, What::CallEnded(_)) && read.facts.tool.is_none());
    is_misread && is_calm && !is_of_a_call && line.value(Role::Error).is_none() && sql(line).is_some()
}

/// By the statement that it quotes, in its words or in a field.
fn sql(line: &Line) -> Option<SideWork> {
    let unnamed = line.fields.iter().filter(|field| field.role.is_none() || field.role == Some(Role::Payload));
    let texts = unnamed.filter_map(|field| field.value.as_str()).chain([line.prose.as_str()]);
    let statement = |text: &str| {
        let words = Vec::from_iter(text.split([' ', '\n', '"', '(']).filter(|word| !word.is_empty()));
        let says = |&([first, second], reach): &([&str; 2], usize)| {
            let follows = |at: usize| words[at + 1..].iter().take(reach).any(|word| word.eq_ignore_ascii_case(second));
            (0..words.len()).any(|at| words[at].eq_ignore_ascii_case(first) && follows(at))
        };
        let reads = || says(&(["select", "from"], usize::MAX)).then_some(SideWork::OnlyReads);
        SQL_WRITES.iter().any(says).then_some(SideWork::Writes).or_else(reads)
    };
    texts.filter(|text| text.contains(' ')).find_map(statement)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::vocabulary::tests::embedded;

    #[test]
    fn a_statement_or_a_plain_word_tells() {
        for (text, wanted) in [
            ("Hibernate: insert into booking (bay) values (?)", Some(SideWork::Writes)),
            (r#"DEBUG query sql="UPDATE vans SET bay = $1""#, Some(SideWork::Writes)),
            ("INFO Delivered mail 81@vans.example", Some(SideWork::Writes)),
            ("DEBUG SELECT updated_at, deleted_at FROM vans FOR UPDATE", Some(SideWork::OnlyReads)),
            ("DEBUG input validation passed", Some(SideWork::OnlyReads)),
            ("INFO metrics published", None),
            ("INFO bay 4 is free", None),
        ] {
            let line = Line::read(text, embedded());
            assert_eq!(of(&line, &embedded().senses(&line.prose), embedded()), wanted, "{text}");
        }
    }
}
