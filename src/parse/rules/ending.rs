//! Whether a line reports an ending, and which.

use serde_json::Value;

use crate::base::text::each_word;
use crate::model::event::{Body, Cause, Facts, Outcome};
use crate::parse::facts::identifiers;
use crate::parse::facts::record;
use crate::parse::layouts::layout::{Forced, Ruling};
use crate::parse::rules::answer;
use crate::parse::rules::cause::{self, text_of};
use crate::parse::rules::general::{Reading, STARTS};
use crate::parse::syntax::http;
use crate::parse::syntax::line::{Field, Severity};
use crate::parse::syntax::prose;
use crate::parse::syntax::value;
use crate::parse::vocabulary::{NamePart, Role, Sense, Senses};

const ENDS: [Sense; 5] = [Sense::Succeeded, Sense::Finished, Sense::Created, Sense::Replayed, Sense::Empty];

/// The outcome that the line reports, if any. Its receipts, status and result go into `facts`.
pub fn read(reading: &Reading<'_>, ruling: &Ruling, facts: &mut Facts) -> Option<Outcome> {
    if matches!(
        ruling.event,
        Some(Forced::CallSent | Forced::RequestSent | Forced::RetryAnnounced | Forced::OtherRpcSent)
    ) {
        return None;
    }
    let line = reading.line;
    facts.status = http::status_in_fields(line).or_else(|| http::statuses(&line.prose).first().copied());
    // Beside a request, a field that holds a well-known status is the status, whatever its name.
    let has_method = facts.request.as_ref().is_some_and(|request| request.method.is_some());
    let is_terse =
        |field: &&Field| field.role.is_none() && field.name.len() <= 4 && has_method && facts.duration.is_some();
    let mut unnamed = line.fields.iter().filter(is_terse).filter_map(|field| value::scalar(&field.value));
    facts.status = facts.status.or_else(|| http::status_code(&unnamed.find(|text| http::is_common_status(text))?));
    let error = cause::joined(line.all(Role::Error).map(|field| text_of(&field.value, reading.vocabulary)));
    let outcome = if reports_failure(reading, facts.status, &error) || ruling.cause.is_some() {
        failure(reading, &error, ruling.cause, facts)
    } else if reports_an_end(reading, facts) || ruling.event.is_some() {
        success(reading, ruling, facts)
    } else {
        return None;
    };
    facts.duration = facts.duration.or_else(|| prose::duration(&line.prose)).or_else(|| {
        // An error's "timeout of 5000ms" says how long it waited. A refusal's "retry in 30s" does not.
        outcome.gave_up().then(|| prose::duration(&error)).flatten()
    });
    identifiers::add_arguments(facts, line, false, reading.vocabulary);
    if outcome.cause().is_some() && line.value(Role::Arguments).is_none() {
        facts.arguments.retain(|field| !reading.vocabulary.has(&field.name, NamePart::Detail));
    }
    if outcome.succeeded() || outcome == Outcome::Pending {
        add_receipts(reading, facts);
    }
    Some(outcome)
}

fn reports_failure(reading: &Reading<'_>, status: Option<u16>, error: &str) -> bool {
    let line = reading.line;
    let flagged =
        line.flag(Role::ErrorFlag).or(line.flag(Role::Error)).or(line.flag(Role::SuccessFlag).map(|good| !good));
    if flagged == Some(true) || status.is_some_and(|code| code >= 400) {
        return true;
    }
    // Under a warning, a failure may be told only in a field of the team's own naming.
    let tells = |field: &&Field| match field.role {
        Some(Role::Payload) => field.value.is_string(),
        role => {
            role.is_none()
                && (reading.vocabulary.has(&field.name, NamePart::Detail)
                    || field.value.as_str().is_some_and(|value| !value.contains([' ', '-'])))
        }
    };
    let mut told = line.fields.iter().filter(tells).filter_map(|field| field.value.as_str());
    if line.level >= Severity::Warning
        && flagged.is_none()
        && told.any(|text| reading.vocabulary.senses(text).first_failure().is_some())
    {
        return true;
    }
    let senses = failure_words(reading);
    let good_at = senses.first(&[Sense::Succeeded, Sense::Created, Sense::Replayed]);
    // "Succeeded after a timeout" is a success, and "created, but the reply failed" is not yet one to the caller.
    let says_failed = senses.first_failure().is_some_and(|bad_at| good_at.is_none_or(|good_at| bad_at < good_at));
    let is_only_a_remark = status.is_some()
        && line.level < Severity::Warning
        && senses.without(Sense::Failed).without(Sense::Absent).first_failure().is_none();
    let says_failed = says_failed && !is_only_a_remark;
    let is_good = flagged == Some(false) || (status.is_some() && senses.first_failure().is_none());
    let has_error = !error.is_empty() && !matches!(error, "0" | "ok" | "OK");
    let is_alarm = line.level == Severity::Error && good_at.is_none() && !senses.any(&STARTS) && status.is_none();
    has_error || (says_failed && flagged != Some(false)) || (is_alarm && !is_good && !senses.has(Sense::Retrying))
}

/// The senses, without failure words that are not about the outcome.
fn failure_words(reading: &Reading<'_>) -> Senses {
    let senses = &reading.senses;
    let is_calm = reading.line.level < Severity::Warning && !senses.has(Sense::Failed);
    let only_names_a_limit =
        is_calm && senses.any(&STARTS) && !each_word(&reading.speech).any(|word| word == "timed" || word == "no");
    // "Calling book_van (timeout 60s)"
    let sets_a_limit = || {
        let mut after = each_word(&reading.speech).skip_while(|word| word != "timeout").skip(1);
        after.next().is_some_and(|word| word == "of" || word == "#") && !reading.speech.contains("exceeded")
    };
    let is_replay = senses.has(Sense::Replayed) || (is_calm && senses.any(&ENDS));
    let tool_cancels = reading.tool.as_ref().is_some_and(|tool| tool.name.to_lowercase().contains("cancel"));
    let unwanted = [
        (
            only_names_a_limit && senses.first(&[Sense::TimedOut]) > senses.first(&STARTS) && !senses.has(Sense::Call),
            Sense::TimedOut,
        ),
        (
            only_names_a_limit && reading.speech.contains("timeout ") && reading.line.level <= Severity::Info,
            Sense::TimedOut,
        ),
        (
            only_names_a_limit && senses.first(&[Sense::TimedOut]) > senses.first(&STARTS) && sets_a_limit(),
            Sense::TimedOut,
        ),
        (is_replay, Sense::Conflict),
        (is_calm && tool_cancels && !senses.has(Sense::Call), Sense::Cancelled),
    ];
    unwanted.iter().filter(|(applies, _)| *applies).fold(senses.clone(), |senses, &(_, sense)| senses.without(sense))
}

fn reports_an_end(reading: &Reading<'_>, facts: &Facts) -> bool {
    let (line, senses) = (reading.line, &reading.senses);
    let (start_at, end_at) = (senses.last(&STARTS), senses.last(&ENDS));
    // "Received" also greets an answer.
    let receives_an_answer =
        end_at.is_some() && senses.last(&[Sense::Received, Sense::Sent]) == start_at && senses.has(Sense::Finished);
    let has_result = line.value(Role::Result).is_some_and(|result| !result.is_null());
    let has_flag = line.flag(Role::ErrorFlag).or(line.flag(Role::SuccessFlag)).is_some();
    let names_receipt = line.text(Role::Receipt).is_some()
        || (senses.any(&[Sense::Sent])
            && !senses.has(Sense::Call)
            && reading.tool.is_none()
            && reading.exchange.is_none()
            && record::receipt_in_prose(&line.prose, reading.vocabulary)
                .iter()
                .any(|receipt| reading.vocabulary.is_record(&receipt.name)));
    let unworded = start_at.is_none() && (has_result || facts.duration.is_some() || line.value(Role::Count).is_some());
    let is_pending = senses.has(Sense::Pending) && start_at.is_none() && line.value(Role::Arguments).is_none();
    // "Call accepted" and "call issued" are starts.
    let only_created = senses.has(Sense::Created)
        && !senses.without(Sense::Created).any(&ENDS)
        && facts.duration.is_none()
        && !has_result;
    let is_of_the_call = line.value(Role::Arguments).is_some()
        || senses
            .first(&[Sense::Call])
            .zip(senses.first(&[Sense::Created]))
            .is_some_and(|(call, created)| call.abs_diff(created) == 1);
    let has_receipt = || !record::receipt_in_prose(&line.prose, reading.vocabulary).is_empty();
    if only_created
        && is_of_the_call
        && reading.tool.is_some()
        && facts.status.is_none()
        && !has_flag
        && !names_receipt
        && !has_receipt()
    {
        return false;
    }
    let is_timed_reply = facts.duration.is_some()
        && start_at.is_some()
        && senses.last(&[Sense::Received]) == start_at
        && line.value(Role::Arguments).is_none();
    is_timed_reply
        || facts.status.is_some()
        || has_flag
        || names_receipt
        || is_pending
        || unworded
        || end_at > start_at
        || receives_an_answer
}

fn failure(reading: &Reading<'_>, error: &str, ruled: Option<Cause>, facts: &mut Facts) -> Outcome {
    let (line, vocabulary) = (reading.line, reading.vocabulary);
    let results = line.all(Role::Result).chain(line.all(Role::Payload)).map(|field| text_of(&field.value, vocabulary));
    let detail = cause::joined(std::iter::once(error.to_owned()).chain(results));
    let told = [line.prose.clone()]
        .into_iter()
        .chain(line.texts(Role::Status).filter(|status| status.parse::<i64>().is_err()));
    let mut text = cause::joined(told.chain([detail.clone()]));
    let (mut outcome, mut status) = cause::failure(&text, facts.status, facts.tool.as_deref(), vocabulary);
    if outcome.cause().is_some_and(Cause::is_vague) {
        // Among loose fields, `text` or `description` may be an argument, and then its words are not the cause.
        let has_container = line.value(Role::Arguments).is_some() || line.flag(Role::ErrorFlag).is_some();
        let explains = |name: &str| {
            vocabulary.has(name, NamePart::Detail)
                && (has_container || !["text", "description", "summary"].contains(&name))
        };
        let fields = line.fields.iter().filter(|field| field.role.is_none() && explains(&field.name));
        text = cause::joined([text].into_iter().chain(fields.map(|field| text_of(&field.value, vocabulary))));
        (outcome, status) = cause::failure(&text, facts.status, facts.tool.as_deref(), vocabulary);
    }
    if let Outcome::Failed(failure) = &mut outcome {
        let is_late_failure = status.is_some_and(|code| code < 300) && failure.cause.is_vague();
        failure.cause = ruled.unwrap_or(if is_late_failure { Cause::BadReply } else { failure.cause });
    }
    facts.status = status;
    let (_, labelled) = prose::lift_labelled(&detail, vocabulary);
    let count = |wanted: &str| labelled.iter().find(|(name, _)| name == wanted)?.1.as_str()?.parse::<usize>().ok();
    facts.attempt = facts.attempt.max(count("attempt")).max(count("retries").map(|retries| retries + 1));
    let asked_wait = labelled.iter().find(|(name, _)| vocabulary.role(name) == Some(Role::RetryAfter));
    let seconds = |text: &str| prose::span(text).or_else(|| prose::span(&format!("{text}s")));
    facts.retry_after = prose::asked_wait(&line.prose)
        .or(prose::asked_wait(&detail))
        .or(facts.retry_after)
        .or_else(|| seconds(asked_wait?.1.as_str()?));
    if facts.request.is_none() {
        let exchange = http::with_method(&text, vocabulary).or_else(|| http::without_method(&text, vocabulary));
        facts.request = exchange.filter(|exchange| !exchange.incidental).map(|exchange| exchange.request);
    }
    outcome
}

fn success(reading: &Reading<'_>, ruling: &Ruling, facts: &mut Facts) -> Outcome {
    let (line, senses) = (reading.line, &reading.senses);
    let result = line
        .value(Role::Result)
        .or(line.all(Role::Payload).map(|field| &field.value).max_by_key(|value| !value.is_string()));
    let told = result.map(|result| answer::read(result, facts, &subject(reading, facts), reading.vocabulary));
    let counts_none = line
        .all(Role::Count)
        .any(|count| count.value == 0 || count.value == false || count.value == Value::Array(vec![]));
    let says = |role| line.texts(role).any(|text| value::flag(&Value::from(text)) != Some(false));
    let (empty, more_pages, partial) = (
        counts_none || senses.has(Sense::Empty) || prose::counts_none(&line.prose),
        says(Role::NextPage),
        says(Role::Partial) || senses.has(Sense::Partial),
    );
    let listed = line.all(Role::Count).find(|count| count.value.as_array().is_some_and(|items| !items.is_empty()));
    if let Some(list) = listed.filter(|_| facts.body.is_none()) {
        answer::read(&list.value, facts, &subject(reading, facts), reading.vocabulary);
    }
    if empty || more_pages || partial {
        let body = facts.body.get_or_insert_with(|| Box::new(Body::default()));
        body.empty |= empty && body.items.is_empty();
        body.more_pages |= more_pages;
        body.partial |= partial;
    }
    let has_flag = line.flag(Role::ErrorFlag).or(line.flag(Role::SuccessFlag)).is_some();
    let is_told =
        senses.any(&ENDS) || has_flag || facts.status.is_some() || told.is_some() || line.value(Role::Count).is_some();
    let is_praised =
        senses.any(&[Sense::Succeeded, Sense::Created, Sense::Replayed]) || has_flag || facts.status.is_some();
    facts.only_ended = !is_praised && told.is_none() && line.text(Role::Receipt).is_none();
    match told {
        Some(outcome) if outcome != Outcome::Succeeded => outcome,
        _ if ruling.hidden || (line.is_heading && !is_praised) => Outcome::Unconfirmed,
        // A proxy writes 0 when no answer was sent.
        _ if facts.status.is_none()
            && reading.exchange.is_some()
            && line.texts(Role::Status).any(|status| ["0", "000", "-1"].contains(&status.as_str())) =>
        {
            Outcome::Unclear
        }
        _ if senses.has(Sense::Replayed) || line.flag(Role::Replayed) == Some(true) => Outcome::Replayed,
        _ if facts.status == Some(202) || (senses.has(Sense::Pending) && !senses.any(&ENDS)) => Outcome::Pending,
        _ if facts.status.is_some_and(|code| !(200..300).contains(&code) && code != 304) => Outcome::Unclear,
        _ if is_told || ruling.event.is_some() || line.text(Role::Receipt).is_some() || senses.has(Sense::Sent) => {
            Outcome::Succeeded
        }
        _ => Outcome::Unconfirmed,
    }
}

pub fn add_receipts(reading: &Reading<'_>, facts: &mut Facts) {
    let (line, vocabulary) = (reading.line, reading.vocabulary);
    let mut loose = Facts::default();
    identifiers::add_loose_fields(&mut loose, line, vocabulary);
    loose
        .arguments
        .extend(facts.arguments.iter().filter(|field| vocabulary.role(&field.name) == Some(Role::OurRef)).cloned());
    record::lift_receipts(&mut loose, &subject(reading, facts), vocabulary);
    facts.arguments.retain(|field| loose.arguments.contains(field) || !loose.receipts.contains(field));
    let spoken = if facts.body.is_none() { record::receipt_in_prose(&line.prose, vocabulary) } else { vec![] };
    let (introduced, others): (Vec<_>, Vec<_>) =
        spoken.into_iter().partition(|receipt| vocabulary.is_record(&receipt.name));
    facts.receipts.extend(introduced.into_iter().chain(loose.receipts).chain(others));
    facts.receipts.retain(|receipt| !line.tags.contains(&receipt.value));
    facts.noun = spoken_record(reading);
}

/// The first kind of record that the line speaks of.
fn spoken_record(reading: &Reading<'_>) -> Option<String> {
    let is_record = |word: &str| reading.vocabulary.is_record(word) && word != "call" && word != "request";
    each_word(&reading.speech).find(|word| is_record(word)).map(String::from)
}

/// The words for what was done: the tool, the endpoint and the message.
fn subject(reading: &Reading<'_>, facts: &Facts) -> String {
    let endpoint = facts.request.as_ref().and_then(|request| request.endpoint());
    endpoint.or_else(|| spoken_record(reading)).or_else(|| facts.tool.clone()).unwrap_or_default()
}
