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
        () if is_of_a_queue(line) => Some(SideWork::Writes),
        () if is_upkeep(line, senses, vocabulary) => Some(SideWork::OnlyReads),
        () if !is_aside && vocabulary.has(&line.prose, NamePart::HandedOn) => Some(SideWork::Writes),
        () => (is_a_check() && !senses.has(Sense::Created)).then_some(SideWork::OnlyReads),
    })
}

/// It was read from a line of the call's own upkeep or SQL, and tells nothing of how the call went.
pub fn is_misread(read: &Statement, line: &Line, senses: &Senses, vocabulary: &Vocabulary, known: &Known) -> bool {
    let facts = &read.facts;
    let names_nothing = (facts.tool.is_none() && facts.request.is_none() && facts.status.is_none())
        && (facts.receipts.is_empty() && facts.body.is_none() && facts.labels().next().is_none());
    let only_names_its_call =
        read.what == What::CallSent && !senses.has(Sense::Call) && line.value(Role::Arguments).is_none();
    (names_nothing && is_upkeep(line, senses, vocabulary))
        || is_misread_sql(read, line, senses, known)
        || (only_names_its_call && is_of_a_queue(line))
}

/// By OpenTelemetry's name for the broker.
fn is_of_a_queue(line: &Line) -> bool {
    line.fields.iter().any(|field| field.name.ends_with("messaging.system"))
}

/// A calm line about a thing that any request needs, which tells of no deed but that thing's upkeep. Nouns that are not
/// known may stand in it, since libraries name themselves. Verbs that are not known may not.
fn is_upkeep(line: &Line, senses: &Senses, vocabulary: &Vocabulary) -> bool {
    let is_calm =
        line.level < Severity::Warning && senses.first_failure().is_none() && line.value(Role::Error).is_none();
    let said = || each_word(&line.prose);
    let is_equipment = |name: &str| vocabulary.is(name, NamePart::Equipment);
    let names_equipment = || {
        said().any(|word| is_equipment(&word))
            || said().zip(said().skip(1)).any(|(one, next)| is_equipment(&format!("{one}{next}")))
    };
    let tells_of_work = |word: &str| {
        let is_a_deed = word.ends_with("ed") || vocabulary.senses(word).any(&[Sense::Created, Sense::Sent]);
        let is_work = is_a_deed || vocabulary.names_work(word) || vocabulary.is(word, NamePart::HandedOn);
        (is_work || !word.is_ascii()) && !vocabulary.is(word, NamePart::Upkeep)
    };
    is_calm && names_equipment() && !said().any(|word| tells_of_work(&word))
}

/// It was read from an SQL statement that a calm line quotes.
fn is_misread_sql(read: &Statement, line: &Line, senses: &Senses, known: &Known) -> bool {
    let is_calm = match read.what.outcome().and_then(Outcome::cause) {
        Some(cause) => cause.is_vague() && line.level <= Severity::Info,
        None => line.level < Severity::Warning,
    };
    let is_of_a_call = senses.has(Sense::Call) || read.facts.tool.as_ref().is_some_and(|tool| known.contains(tool));
    // "QUERY OK" is the statement's success, and not the call's.
    let is_misread =
        read.basis == Basis::Guess || (matches!(read.what, What::CallEnded(_)) && read.facts.tool.is_none());
    let is_a_query = || sql(line).is_some() || line.prose.trim_start().starts_with("QUERY OK");
    is_misread && is_calm && !is_of_a_call && line.value(Role::Error).is_none() && is_a_query()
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
            ("DEBUG Finch pool checkout for vans.example took 41us", Some(SideWork::OnlyReads)),
            ("DEBUG circuit depot-api is closed", Some(SideWork::OnlyReads)),
            ("INFO api key accepted for service account runner", Some(SideWork::OnlyReads)),
            ("DEBUG token redeemed for bay 4", None),
            ("DEBUG connection reused, bay 4 taken off the order", None),
            ("WARN connection reused", None),
            ("INFO metrics published", None),
            ("INFO bay 4 is free", None),
        ] {
            let line = Line::read(text, embedded());
            assert_eq!(of(&line, &embedded().senses(&line.prose), embedded()), wanted, "{text}");
        }
    }
}
