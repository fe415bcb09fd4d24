//! An error's status and text go in; its cause comes out, with its basis and whatever else the text points to.
//! Where they disagree, the reading that leaves the write open wins.

use std::ops::Range;

use serde_json::Value;

use super::messages;
use super::wording::{Wording, without_quotes};
use crate::base::text::{each_word, is_one_of, shortened, words};
use crate::model::event::{Basis, Cause, Claim, Failure, Outcome, Remarks, Sign};
use crate::parse::facts::receipt;
use crate::parse::syntax::http;
use crate::parse::syntax::prose;
use crate::parse::syntax::quantity;
use crate::parse::syntax::token::{is_url, trimmed};
use crate::parse::syntax::value::scalar;
use crate::parse::vocabulary::{NamePart, Role, Sense, Senses, Vocabulary};

const QUOTED_CHARS: usize = 240;
const BODY_LABELS: [&str; 6] = ["body", "response", "detail", "details", "message", "error"];

/// In order of precedence.
const BY_WORDS: [(Sense, Cause); 16] = [
    (Sense::ReadTimedOut, Cause::TimedOut),
    (Sense::Broken, Cause::Broken),
    (Sense::BadReply, Cause::BadReply),
    (Sense::ConnectTimedOut, Cause::ConnectTimedOut),
    (Sense::TimedOut, Cause::TimedOut),
    (Sense::Cancelled, Cause::Cancelled),
    (Sense::NotConnected, Cause::NotConnected),
    (Sense::Unanswered, Cause::TimedOut),
    (Sense::StaleSession, Cause::StaleSession),
    (Sense::Conflict, Cause::Conflict),
    (Sense::Unavailable, Cause::Unavailable),
    (Sense::NotDispatched, Cause::NotDispatched),
    (Sense::RateLimited, Cause::RateLimited),
    (Sense::Rejected, Cause::Rejected),
    (Sense::Absent, Cause::Absent),
    (Sense::Network, Cause::Network),
];

/// What a line shows of a failure.
#[derive(Clone, Copy, Default)]
pub struct Shown<'a> {
    /// The error as the failing code gave it.
    pub error: &'a str,
    /// The logger's own words around it.
    pub remark: &'a str,
    /// From a field.
    pub status: Option<u16>,
}

/// The failure, and its HTTP status.
pub fn failure(shown: Shown<'_>, wording: Wording<'_>) -> (Failure, Option<u16>) {
    let text = joined([shown.remark, shown.error].into_iter().map(str::to_owned));
    let (arguments, echoes) = (wording.echoes, wording.quoted_echoes(&text));
    let wording = Wording { echoes: &echoes, ..wording };
    let own = wording.without_echoes(&text);
    let senses = wording.senses(&text);
    let statuses: Vec<u16> = shown.status.into_iter().chain(http::statuses(&own)).collect();
    let worst = statuses.iter().filter(|&&code| code >= 300).map(|&code| (by_status(code, &senses), code)).max();
    let spoken = worst.map_or_else(|| by_words(&senses), |(cause, _)| cause);

    let quoted = shortened(&text.split_whitespace().collect::<Vec<_>>().join(" "), QUOTED_CHARS);
    let unsaid = shown.status.filter(|code| quoted.len() < 12 && !quoted.contains(&code.to_string()));
    let quoted = unsaid.map_or(quoted.clone(), |code| format!("{code} {quoted}").trim().to_owned());
    let mut failure = Failure::new(Claim::guess(spoken, "failure_words"), quoted);
    if let Some((_, code)) = worst.filter(|_| !spoken.never_sent() && spoken != Cause::StaleSession) {
        (failure.basis, failure.rule) =
            (Basis::Exact, if Some(code) == shown.status { "status" } else { "status_in_text" });
    }
    let status = worst.map(|(_, code)| code).or(shown.status);
    // Beside a bare number, such as `errno=-111`, the library's message is in the line's own words.
    let is_worded = shown.error.contains(char::is_alphabetic);
    let error = || wording.without_echoes(if is_worded { shown.error } else { &text });
    let is_a_message =
        || spoken == Cause::Unexplained && status.is_none() && messages::find(&error()).any(|it| it.tool.is_some());
    if spoken.did_not_run() || spoken == Cause::Absent || is_a_message() {
        weigh_refusal(&mut failure, &error(), status, wording);
    } else if spoken.is_vague() {
        failure.remarks.other_words = other_words(&error(), wording);
    }
    let is_a_refusal = |echo: &str| messages::find(echo).next().is_some() || !http::statuses(echo).is_empty();
    if failure.rule != "status" && arguments.iter().any(|echo| own.contains(echo) && is_a_refusal(echo)) {
        (failure.basis, failure.rule) = (Basis::Guess, "echoed_words");
    }
    if failure.cause.did_not_run() || failure.cause.is_vague() || (spoken == Cause::Unavailable && status.is_none()) {
        failure.remarks.sign = sign(&own, &statuses, wording);
        let receipts = receipt::in_prose(&without_quotes(&own), wording.vocabulary).into_iter();
        let is_made = |noun: &str| wording.vocabulary.is_record(noun) || wording.senses(noun).any(&Sense::SUCCESSES);
        let named =
            receipts.filter(|receipt| is_made(&receipt.name) && !wording.vocabulary.is(&receipt.name, NamePart::Party));
        failure.remarks.receipts = named.map(|receipt| receipt.value).collect();
    }
    (failure, status)
}

/// Looks for a library's message in the error, and notes the words that stand around it or around the status.
fn weigh_refusal(failure: &mut Failure, error: &str, status: Option<u16>, wording: Wording<'_>) {
    let found: Vec<messages::MessageMatch> = messages::find(error).collect();
    let mut known: Vec<Range<usize>> = found.iter().flat_map(|message| message.ranges.clone()).collect();
    if failure.basis == Basis::Exact {
        // What follows a status is the supplier's own explanation.
        let start = status.and_then(|code| error.find(&code.to_string())).unwrap_or(0);
        known.push(start..start + explanation(&error[start..]).len());
    } else if let Some(message) = found.into_iter().next() {
        (failure.cause, failure.basis, failure.rule) = (message.cause, Basis::Exact, message.rule);
        failure.remarks.tool = message.tool;
    }
    let is_known = |at: usize| known.iter().any(|range| range.contains(&at));
    let rest: String = error.char_indices().map(|(at, letter)| if is_known(at) { ' ' } else { letter }).collect();
    failure.remarks.other_words = other_words(&rest, wording);
}

/// The words of an error that say more than that a call failed.
fn other_words(error: &str, wording: Wording<'_>) -> Vec<String> {
    let speech = wording.speech(error);
    let tokens = speech.split_whitespace().filter(|token| !is_technical(trimmed(token)));
    let is_expected = |sense: Sense| {
        let tells_of_the_failure = sense.is_failure() && !matches!(sense, Sense::Conflict | Sense::Absent);
        tells_of_the_failure
            || Sense::STARTS.contains(&sense)
            || matches!(sense, Sense::Finished | Sense::Call | Sense::Supplier | Sense::Neutral | Sense::Retrying)
    };
    wording.vocabulary.other_words(&tokens.collect::<Vec<_>>().join(" "), is_expected)
}

/// A library's message ends with its URL, unless a body follows. Other words after that are the tool's own.
fn explanation(text: &str) -> &str {
    let url = text.find("for url").and_then(|at| text[at..].split_whitespace().nth(2));
    let Some((before, after)) = url.and_then(|url| Some(text.split_at(text.find(url)? + url.len()))) else {
        return text;
    };
    let opens_body = before.ends_with(':')
        || after.trim_start_matches(' ').starts_with([':', '{', '[', '\n', '-', '|'])
        || after.trim_start().starts_with("For more information")
        || after.split_whitespace().take(2).any(|word| word.ends_with(':') && is_one_of(trimmed(word), &BODY_LABELS));
    if opens_body { text } else { before }
}

/// A class, an address, a field or a tool's name, which says nothing of what was done.
fn is_technical(token: &str) -> bool {
    let is_class =
        each_word(token).nth(1).is_some() && token.ends_with(char::is_alphabetic) && !token.contains(['-', '\'', '"']);
    token.is_ascii() && (is_class || token.contains(|letter: char| letter.is_ascii_digit() || "./=_".contains(letter)))
}

fn sign(text: &str, statuses: &[u16], wording: Wording<'_>) -> Option<Sign> {
    let senses = wording.senses(text);
    let is_foreign = || without_quotes(text).contains(|letter: char| letter.is_alphabetic() && !letter.is_ascii());
    // From `convert_lead`: "cannot reference converted lead", but not "cannot be converted".
    let said = words(text);
    let is_done_already =
        !senses.has(Sense::Not) && said.windows(2).any(|it| it[0] != "be" && wording.is_its_verb_done(&it[1]));
    let signs = [
        (senses.any(&[Sense::Conflict, Sense::Earlier, Sense::Pending]) || is_done_already, Sign::Exists),
        (senses.has(Sense::Hedge), Sign::Hedge),
        (
            senses.any(&[Sense::Contrast, Sense::Partial, Sense::LaterStep])
                || statuses.iter().any(|code| (200..300).contains(code)),
            Sign::EarlierStep,
        ),
        (wording.states_success(&wording.speech(text)) || quantity::counts_a_part(text), Sign::EarlierStep),
        (senses.has(Sense::Retried) || quantity::numbers_a_later_try(text), Sign::SeveralTries),
    ];
    signs
        .into_iter()
        .find_map(|(holds, sign)| holds.then_some(sign))
        .or_else(|| is_foreign().then_some(Sign::ForeignWords))
}

/// An error that a call relays is a library's whole message only if nothing is said around it but the tool's own work.
pub fn weigh_as_relayed(failure: &mut Failure, vocabulary: &Vocabulary) {
    let Remarks { other_words, tool, .. } = &*failure.remarks;
    // The Python SDK says so of all that a handler raises, and the handler may have called another server.
    let is_from_handler =
        failure.cause.stopped_before_handler() && tool.is_none() && failure.text.contains("Error executing tool");
    let names_own_work = |word: &String| vocabulary.names_work(word) && !failure.cause.stopped_before_handler();
    if is_from_handler || (!failure.cause.is_vague() && !other_words.iter().all(names_own_work)) {
        (failure.basis, failure.rule) = (Basis::Guess, "failure_words");
    }
}

/// "429, will retry in 2s". A bare "retry" is advice to the caller, and promises nothing.
pub fn promises_a_retry(outcome: Option<&Outcome>, wording: Wording<'_>) -> bool {
    outcome.and_then(Outcome::failure).is_some_and(|failure| {
        let speech = wording.speech(&failure.text);
        let words = words(&speech);
        wording
            .vocabulary
            .senses(&speech)
            .places(&[Sense::Retrying])
            .any(|at| words[at] != "retry" || words.get(at + 1).is_some_and(|next| next == "#"))
    })
}

fn by_words(senses: &Senses) -> Cause {
    BY_WORDS.iter().find(|(sense, _)| senses.has(*sense)).map_or(Cause::Unexplained, |&(_, cause)| cause)
}

fn by_status(status: u16, senses: &Senses) -> Cause {
    let spoken = by_words(senses);
    match status {
        408 => Cause::TimedOut,
        460 | 499 => Cause::Cancelled,
        521 | 523 | 525 | 526 => Cause::NotConnected,
        // Only a gateway can say that the origin was never reached.
        502..=504 if spoken.never_sent() && !senses.has(Sense::Retrying) => spoken,
        500.. => Cause::Unavailable,
        _ if matches!(spoken, Cause::TimedOut | Cause::Broken) => spoken,
        400 | 404 if spoken == Cause::StaleSession => spoken,
        409 => Cause::Conflict,
        400 | 412 | 422 if senses.has(Sense::Conflict) => Cause::Conflict,
        404 => Cause::NotFound,
        410 => Cause::Absent,
        429 => Cause::RateLimited,
        400 | 401 | 403 | 405 | 412 | 413 | 415 | 421 | 422 | 425 => Cause::Rejected,
        _ => Cause::Unexplained,
    }
}

/// All that an error value says, whether it is a string or an object with causes.
pub fn text_of(error: &Value, vocabulary: &Vocabulary) -> String {
    match error {
        Value::Array(parts) => joined(parts.iter().map(|part| text_of(part, vocabulary))),
        Value::Object(members) => joined(members.iter().map(|(name, value)| match vocabulary.role(name) {
            Some(Role::Status) if value.as_u64().is_some() => format!("status {value}"),
            // A validator lists its complaints under the name of the field: `"external_id": ["is taken"]`.
            Some(Role::Key | Role::OurRef) if !is_one_word(value) => text_of(value, vocabulary),
            Some(Role::Arguments | Role::Key | Role::OurRef | Role::Ambient | Role::Time) => String::new(),
            _ if value.is_number() || ["frames", "options", "config", "locals"].contains(&name.as_str()) => {
                String::new()
            }
            _ if name == "type" && value == "text" => String::new(),
            // RFC 9457 names the problem by a URL.
            _ if name == "type" && value.as_str().is_some_and(is_url) => {
                value.as_str().and_then(|url| url.rsplit(['/', '#']).next()).unwrap_or_default().to_owned()
            }
            _ => text_of(value, vocabulary),
        })),
        Value::Bool(_) => String::new(),
        Value::String(xml) if xml.starts_with('<') && xml.ends_with('>') => xml.replace('<', " <").replace('>', "> "),
        _ => scalar(error).map(|text| prose::without_frames(&text).into_owned()).unwrap_or_default(),
    }
}

fn is_one_word(value: &Value) -> bool {
    scalar(value).is_some_and(|text| !text.contains(' '))
}

/// Joins texts, leaving out each that another already holds.
pub fn joined(texts: impl Iterator<Item = String>) -> String {
    texts.fold(String::new(), |all, text| match text.trim() {
        text if all.contains(text) => all,
        text if text.contains(&all) => text.to_owned(),
        text => format!("{all}: {text}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::vocabulary::tests::embedded;

    /// A message is looked for only where its words already suggest such a cause, so it needs a phrase too.
    #[test]
    fn each_librarys_message_proves_its_cause() {
        for (sample, cause) in messages::samples() {
            let wording = Wording { vocabulary: embedded(), tool: None, echoes: &[] };
            let (failure, _) = failure(Shown { error: sample, ..Shown::default() }, wording);
            assert_eq!((failure.cause, failure.basis), (cause, Basis::Exact), "{sample}");
        }
    }
}
