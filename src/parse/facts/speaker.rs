//! A line goes in; the label under which it quotes the model or the user comes out.

use crate::base::text::{each_word, is_one_of};
use crate::parse::syntax::line::Line;
use crate::parse::vocabulary::{NamePart, Role, Vocabulary};

/// With one of these, `agent` too names a speaker.
const UTTERANCES: [&str; 9] = ["says", "said", "message", "reply", "answer", "response", "output", "text", "final"];

/// A line with a program's fields quotes nobody.
pub fn find(line: &Line, vocabulary: &Vocabulary) -> Option<String> {
    let is_speaker = |label: &&str| {
        let is_utterance = |word: &str| is_one_of(word, &UTTERANCES);
        let mut others = each_word(label).filter(|word| !is_utterance(word)).peekable();
        match others.peek() {
            None => label.to_ascii_lowercase().starts_with("final"),
            Some(_) => others
                .all(|word| vocabulary.is(&word, NamePart::Speaker) || (word == "agent" && label.len() > word.len())),
        }
    };
    let before_colon = line.prose.split_once(':').map(|(label, _)| label).filter(|label| label.len() < 24);
    let event = line.prose.split(' ').next().filter(|name| name.contains(['_', '.']));
    let labels = line.logger.split_whitespace().next_back().into_iter().chain(before_colon).chain(event);
    let is_a_programs =
        || [Role::Tool, Role::CallId, Role::Status, Role::Millis].iter().any(|&role| line.value(role).is_some());
    { labels }.find(is_speaker).filter(|_| !is_a_programs()).map(str::to_owned)
}
