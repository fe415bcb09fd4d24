//! The signals of a line that shows a failure go in; its cause comes out, with whatever else its fields point to.

use serde_json::Value;

use super::cause::{self, Shown, text_of};
use super::signals::Signals;
use super::{failed_result, signs};
use crate::base::text::words;
use crate::model::event::{Basis, Cause, Claim, Outcome, Request, RuleId, Sign};
use crate::parse::facts::identifiers;
use crate::parse::syntax::line::{Field, Line};
use crate::parse::syntax::{http, prose, quantity, value};
use crate::parse::vocabulary::{NamePart, Role, Vocabulary};

/// `basis` and `rule` are those of the rule that found the failure, for an error that names no cause.
pub fn read(signals: &mut Signals<'_>, basis: Basis, rule: RuleId) -> Claim<Outcome> {
    let (line, vocabulary, wording) = (signals.line, signals.vocabulary, signals.wording());
    let results = || line.all(Role::Result).chain(line.all(Role::Payload)).map(|field| &field.value);
    let mut error =
        cause::joined([signals.error.clone()].into_iter().chain(results().map(|value| text_of(value, vocabulary))));
    let words = line.texts(Role::Status).filter(|status| status.parse::<i64>().is_err());
    let remark = cause::joined([line.prose.clone()].into_iter().chain(words));
    let read = |error: &str| cause::failure(Shown { error, remark: &remark, status: signals.facts.status }, wording);
    let (mut failure, mut status) = read(&error);
    if failure.cause.is_vague() {
        error = with_details(&error, line, vocabulary);
        (failure, status) = read(&error);
    } else if failure.cause.did_not_run() {
        // The details of a refusal can only speak against it.
        let whole = with_details(&error, line, vocabulary);
        let reread = (whole != error).then(|| read(&whole).0);
        let detailed = reread.as_ref().unwrap_or(&failure);
        let conflict = (detailed.cause == Cause::Conflict).then_some(Sign::Exists);
        failure.remarks.sign = failure
            .remarks
            .sign
            .or(detailed.remarks.sign)
            .or(conflict)
            .or_else(|| signs::in_other_fields(line, wording));
    }
    if let Some(cause) = signals.ruling.cause {
        (failure.cause, failure.basis, failure.rule) = (cause, Basis::Exact, "parser_rule");
        failure.remarks.other_words.clear();
    } else if failure.cause.is_vague() {
        (failure.basis, failure.rule) = (basis, rule);
        if status.is_some_and(|code| code < 300) {
            failure.cause = Cause::BadReply;
        }
    }
    failure.remarks.receipts.extend(results().flat_map(|result| failed_result::receipts(result, wording)));
    failure.remarks.is_structured = line.value(Role::Result).is_some_and(failed_result::is_structured);
    failure.remarks.receipts.extend(line.texts(Role::Receipt).chain(ids_of_what_it_makes(signals)));
    failure.remarks.receipts.extend(signs::linked_records(line, vocabulary));
    let in_fields = || line.fields.iter().find_map(|it| signs::in_field(&it.name, it.role, &it.value, vocabulary));
    let in_bodies = || results().chain(line.value(Role::Error)).find_map(|body| signs::in_body(body, wording));
    failure.remarks.sign = failure.remarks.sign.or_else(in_fields).or_else(in_bodies);
    // What a command printed is data.
    if signals.exit_code().is_some_and(|code| code != 0)
        && failure.cause.did_not_run()
        && signals.ruling.cause.is_none()
    {
        (failure.cause, failure.basis, failure.rule) = (Cause::Unexplained, Basis::Exact, "exit_code");
    }

    let is_an_answer = signals.is_unnamed_answer() && results().next().is_some();
    let has_a_body = signals.facts.status.is_some() && line.value(Role::Payload).is_some_and(Value::is_object);
    let facts = &mut signals.facts;
    facts.status = status;
    let (_, labelled) = prose::lift_labelled(&error, vocabulary);
    let count = |wanted: &str| {
        Some(&labelled.iter().find(|(name, _)| name == wanted)?.1).and_then(value::scalar)?.parse::<usize>().ok()
    };
    facts.attempt = facts.attempt.max(count("attempt")).max(count("retries").map(|retries| retries + 1));
    let asked_wait = labelled.iter().find(|(name, _)| vocabulary.role(name) == Some(Role::RetryAfter));
    let seconds = |text: &str| quantity::span(text).or_else(|| quantity::span(&format!("{text}s")));
    facts.retry_after = (quantity::asked_wait(&line.prose).or(quantity::asked_wait(&error)).or(facts.retry_after))
        .or_else(|| seconds(asked_wait?.1.as_str()?));
    // An answer's body may link to a page about the error.
    let is_a_link = |request: &Request| is_an_answer || (has_a_body && request.method.is_none());
    let named = || http::named_in(&format!("{remark} {error}"), vocabulary).filter(|request| !is_a_link(request));
    facts.request = facts.request.take().or_else(named);
    identifiers::add_arguments(facts, line, false, vocabulary);
    if line.value(Role::Arguments).is_none() {
        facts.arguments.retain(|field| !vocabulary.has(&field.name, NamePart::Detail));
    }
    Claim::new(Outcome::Failed(failure.clone()), failure.basis, failure.rule)
}

/// The error, and then the fields that may explain it, such as a problem's `detail`.
fn with_details(error: &str, line: &Line, vocabulary: &Vocabulary) -> String {
    // Among loose fields, `text` or `description` may be an argument, and then its words are not the cause.
    let has_container = line.value(Role::Arguments).is_some() || line.flag(Role::ErrorFlag).is_some();
    let explains = |name: &str| {
        let is_a_problems = name == "title" && line.value(Role::Status).is_some();
        is_a_problems
            || vocabulary.has(name, NamePart::Detail)
                && (has_container || !["text", "description", "summary"].contains(&name))
    };
    let fields = line.fields.iter().filter(|field| field.role.is_none() && explains(&field.name));
    cause::joined([error.to_owned()].into_iter().chain(fields.map(|field| text_of(&field.value, vocabulary))))
}

/// The `payment_id` beside a failure of `create_payment`, or of a POST to `/payments`.
fn ids_of_what_it_makes(signals: &Signals<'_>) -> Vec<String> {
    let (facts, vocabulary) = (&signals.facts, signals.vocabulary);
    let posted = facts.request.as_ref().filter(|it| it.method.as_deref() == Some("POST")).and_then(|it| it.endpoint());
    let Some(maker) = posted.or_else(|| facts.tool.clone().filter(|tool| vocabulary.makes_by_name(tool))) else {
        return vec![];
    };
    let is_its_id = |field: &&Field| {
        let mut name = words(&field.name);
        field.role.is_none()
            && name.pop().is_some_and(|last| last == "id")
            && name.last().is_some_and(|noun| vocabulary.makes(&maker, noun) == Some(true))
    };
    signals.line.fields.iter().filter(is_its_id).filter_map(|field| value::scalar(&field.value)).collect()
}

#[cfg(test)]
mod tests {
    use crate::model::codes::Effect::{NotExecuted, Unknown};
    use crate::testing::example;

    #[test]
    fn an_error_names_its_request_under_any_field_name() {
        let logs = r#"server.log
            00:00.0 calling tool book_van call_id=c81f
            00:00.1 POST https://vans.example/bookings call_id=c81f
            00:00.2 ERROR tool book_van failed call_id=c81f FIELD="404 Client Error: Not Found for url: https://vans.example/PATH""#;
        for field in ["error", "detail", "explanation"] {
            let effect = |path| example::action(&logs.replace("FIELD", field).replace("PATH", path), "").effect;
            assert_eq!(["bookings", "bookings/bk_7Q2M"].map(effect), [NotExecuted, Unknown], "{field}");
        }
    }
}
