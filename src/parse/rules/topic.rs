//! A line that names no call goes in. The words come out by which it may be about other work: "Backup completed".

use super::signals::Signals;
use super::wording::without_values;
use crate::base::text::words;
use crate::parse::statement::Topic;
use crate::parse::vocabulary::{NamePart, Sense};

/// "Finished nightly backup" names what has ended within so many words of its verb.
const OBJECT_WORDS: usize = 2;

/// `None` if it speaks of a call or of the supplier.
pub fn of(line: &Signals<'_>) -> Option<Box<Topic>> {
    let (facts, vocabulary) = (&line.facts, line.vocabulary);
    let names_a_call = line.tool.is_some() || facts.labels().next().is_some();
    // "Finished unary call" is gRPC's.
    let is_a_remote_call = || line.speech.contains("unary call") || line.speech.contains("streaming call");
    if names_a_call || (line.senses.any(&[Sense::Call, Sense::Supplier]) && !is_a_remote_call()) {
        return None;
    }
    // The name of an event, such as `upload.completed`, is made of words too.
    let is_a_name = |token: &str| token.bytes().all(|byte| byte.is_ascii_alphabetic() || b"._".contains(&byte));
    let in_words = |token: &str| if is_a_name(token) { token.replace(['.', '_'], " ") } else { token.to_owned() };
    let speech = without_values(&Vec::from_iter(line.speech.split(' ').map(in_words)).join(" "));
    let said = Vec::from_iter(words(&speech).into_iter().map(String::from));
    // With an id or a tag, "job finished" may be the call's own end.
    let is_tied = !facts.ids.is_empty() || !facts.tags.is_empty();
    let is_the_agents = |word: &&String| {
        !is_tied && [NamePart::Handle, NamePart::Tag, NamePart::Client].iter().any(|part| vocabulary.is(word, *part))
    };
    let own = |said: &[String]| {
        let unexpected = line.wording().unexpected_words(&said.join(" "));
        Vec::from_iter(unexpected.into_iter().chain(said.iter().filter(is_the_agents).cloned()))
    };
    // In "late response", the word of an end is a field's name, and nothing else has ended.
    let is_a_verb = |at: &usize| said.get(*at).is_some_and(|it| it.ends_with("ed") || vocabulary.role(it).is_none());
    let verb = vocabulary.senses(&speech).places(&Sense::ENDS).find(is_a_verb);
    let subject = verb.map(|at| if at == 0 { &said[1..said.len().min(1 + OBJECT_WORDS)] } else { &said[..at] });
    Some(Box::new(Topic { words: own(&said), has_subject: subject.is_some_and(|subject| !own(subject).is_empty()) }))
}
