//! A line's signals go in; how the try ended comes out, by the first rule of one ordered table that holds.

use serde_json::Value;

use super::objection::{self, Objection};
use super::signals::Signals;
use super::{answer, body, failed_line, new_state, receipts};
use crate::base::text::{each_word, is_one_of};
use crate::model::event::{AnswerForm, Basis, Body, Claim, OUTCOME_NOT_SHOWN, Outcome, RuleId, Standing, State};
use crate::parse::facts::{identifiers, receipt, record, tries};
use crate::parse::syntax::line::Field;
use crate::parse::syntax::severity::Severity;
use crate::parse::syntax::{quantity, value};
use crate::parse::vocabulary::{Role, Sense};

/// A line, and what its result said once that has been read.
struct Evidence<'e, 'a> {
    line: &'e Signals<'a>,
    result: Option<&'e Claim<Outcome>>,
}

#[derive(Clone, Copy)]
enum EndKind {
    NoEnding,
    Failed,
    /// Whatever the result said.
    AsTheResult,
    Unconfirmed,
    Unclear,
    Replayed,
    Pending,
    /// It may be a failure in other words.
    Odd(&'static str),
    Succeeded,
}

struct Rule {
    name: RuleId,
    basis: Basis,
    when: fn(&Evidence<'_, '_>) -> bool,
    finds: EndKind,
    #[cfg_attr(not(test), expect(dead_code, reason = "the tests hold each rule to its sample"))]
    sample: &'static str,
}

macro_rules! rules {
    ($($name:expr, $basis:ident, $finds:expr, $sample:literal, $when:expr;)+) => {
        &[$(Rule { name: $name, basis: Basis::$basis, finds: $finds, sample: $sample, when: $when }),+]
    };
}

/// Name, basis, finding, sample and test. The first that holds decides.
const RULES: &[Rule] = rules! {
    "start", Stated, EndKind::NoEnding, "calling tool issue_refund reason=timeout",
        |it| it.line.only_starts() && it.line.line.value(Role::Error).is_some();
    "failure_flag", Exact, EndKind::Failed, "tool=book_van is_error=true",
        |it| it.line.flagged_failure() == Some(true) || it.line.ruling.cause.is_some();
    "failure_status", Exact, EndKind::Failed, "POST /v1/vans status=503",
        |it| it.line.facts.status >= Some(400);
    "error_field", Exact, EndKind::Failed, "tool=book_van error=kaputt",
        |it| !matches!(it.line.error.as_str(), "" | "0" | "ok" | "OK");
    "failure_in_a_field", Guess, EndKind::Failed, "WARN tool=book_van why=timeout",
        |it| it.line.is_alarm() && it.line.flagged_failure().is_none() && it.line.has_failure_in_a_field();
    "failure_words", Guess, EndKind::Failed, "tool book_van timed out",
        |it| says_failed(it.line) && it.line.flagged_failure().is_none() && !it.line.is_only_a_record();
    "error_level", Guess, EndKind::Failed, "ERROR tool=book_van Abbruch",
        |it| is_bare_error(it.line);
    "no_ending", Guess, EndKind::NoEnding, "calling tool book_van",
        |it| it.line.ruling.event.is_none() && !reports_an_end(it.line) && !it.line.is_only_a_record();
    "result", Exact, EndKind::AsTheResult, r#"tool=book_van succeeded result={"ok": false}"#,
        |it| it.result.is_some_and(|result| result.value != Outcome::Succeeded) || it.is_odd_result();
    "record", Exact, EndKind::Succeeded, r#"{"id": "VAN-310", "our_ref": "MOVE-81", "status": "open", "created": 1}"#,
        |it| it.line.is_only_a_record() && !it.line.facts.receipts.is_empty();
    OUTCOME_NOT_SHOWN, Exact, EndKind::Unconfirmed, "Tool book_van returned:",
        |it| it.line.ruling.hidden || is_bare_heading(it.line) || (it.hides_its_outcome() && it.objection() != Some(Objection::Doubt));
    "no_reply_sent", Exact, EndKind::Unclear, "POST /v1/vans status=0 duration=20",
        |it| has_no_reply(it.line) || it.line.facts.status.is_some_and(|code| !(200..300).contains(&code) && code != 304);
    "words_in_doubt", Guess, EndKind::Odd("its words leave a doubt"), "tool book_van may have succeeded",
        |it| leaves_a_doubt(it.line);
    "replay", Stated, EndKind::Replayed, "tool=book_van replayed=true status=200",
        |it| it.line.senses.has(Sense::Replayed) || it.line.line.flag(Role::Replayed) == Some(true);
    "field_in_doubt", Guess, EndKind::Odd("a field speaks against its success"), "tool book_van succeeded dry_run=true",
        |it| it.objection() == Some(Objection::Doubt);
    "pending", Exact, EndKind::Pending, "POST /v1/vans status=202",
        |it| it.line.facts.status == Some(202) || (it.objection().is_some() && !it.has_receipt()) || (it.line.senses.has(Sense::Pending) && !it.line.senses.any(&Sense::SUCCESSES) && !it.has_receipt());
    "success_status", Exact, EndKind::Succeeded, "POST /v1/vans status=201",
        |it| it.line.facts.status.is_some() && (it.line.facts.status == Some(201) || !it.line.speaks_of_a_call() || it.line.is_about_the_supplier() || it.line.line.value(Role::UpstreamStatus).is_some());
    "outcome_not_known", Guess, EndKind::Odd("its outcome is not one of success"), "tool=book_van finished status=limbo",
        |it| has_unknown_outcome(it.line) && !it.has_receipt();
    "progress", Guess, EndKind::Unconfirmed, "tool=book_van heartbeat status=ok",
        |it| it.line.senses.has(Sense::Progress) && !it.line.senses.has(Sense::Finished) && it.result.is_none() && !it.has_receipt() && it.line.ruling.event.is_none() && !it.line.wording().states_success(&it.line.line.prose);
    "success_flag", Exact, EndKind::Succeeded, "tool=book_van outcome=ok",
        |it| it.line.line.flag(Role::SuccessFlag) == Some(true) || it.line.exit_code() == Some(0) || (it.line.ruling.vouches && it.result.is_none() && !it.line.is_alarm()) || outcome_words(it.line).any(|word| it.line.wording().states_success(&word));
    "states_success", Stated, EndKind::Succeeded, "tool book_van succeeded",
        |it| it.line.wording().states_success(&it.line.speech) && (it.line.wording().is_about_its_work(&it.line.speech) || !it.line.facts.receipts.is_empty());
    "result", Exact, EndKind::AsTheResult, r#"tool=book_van finished result={"booking_id": "VAN-310"}"#,
        |it| it.result.is_some_and(|result| result.basis > Basis::Guess);
    "receipt", Exact, EndKind::Succeeded, "tool=book_van finished booking_id=VAN-310",
        |it| it.result.is_none() && it.has_receipt();
    "ended_with_warning", Guess, EndKind::Odd("it came with a warning"), "WARN tool book_van finished",
        |it| it.line.is_alarm();
    "answered", Guess, EndKind::Succeeded, "tool book_van finished",
        |it| is_answered(it);
    OUTCOME_NOT_SHOWN, Guess, EndKind::Unconfirmed, "tool=book_van duration_ms=20",
        |_| true;
};

/// The outcome that the line reports, if any. Its receipts, status and result go into its facts.
pub fn read(line: &mut Signals<'_>) -> Option<Claim<Outcome>> {
    if line.ruling.is_start() {
        return None;
    }
    // The rules before the first that asks for the result need none, and most lines end there.
    let (plain, rest) = RULES.split_at(RULES.iter().position(|rule| matches!(rule.finds, EndKind::AsTheResult))?);
    let first = |rules: &'static [Rule], line: &Signals<'_>, result| {
        rules.iter().find(|rule| (rule.when)(&Evidence { line, result }))
    };
    let outcome = match first(plain, line, None) {
        Some(Rule { finds: EndKind::NoEnding, .. }) => return None,
        Some(rule) => {
            receipts::place_id(line, false);
            failed_line::read(line, rule.basis, rule.name)
        }
        None => {
            let result = read_result(line);
            let rule = first(rest, line, result.as_ref())?;
            answered(line, rule, result.clone())
        }
    };
    // An error's "timeout of 5000ms" says how long it waited. A refusal's "retry in 30s" does not.
    let waited = || outcome.value.gave_up().then(|| quantity::duration(&line.error)).flatten();
    line.facts.duration = line.facts.duration.or_else(|| quantity::duration(&line.line.prose)).or_else(waited);
    Some(outcome)
}

impl Evidence<'_, '_> {
    fn is_odd_result(&self) -> bool {
        self.line.facts.answer_form.as_ref().is_some_and(|answer| answer.oddity.is_some())
    }

    /// An RPC fails under a 200.
    fn hides_its_outcome(&self) -> bool {
        self.line.exchange.as_ref().is_some_and(|it| it.request.is_rpc)
            && self.result.is_none_or(|it| it.basis == Basis::Guess)
    }

    /// Among the line's own fields, and the query of its request. Beside a receipt, a state is the record's.
    fn objection(&self) -> Option<Objection> {
        let (line, wording) = (self.line, self.line.wording());
        let is_own = |field: &&Field| match field.role {
            Some(Role::Status) | None => !(names_a_state(field) && self.has_receipt()),
            role => role == Some(Role::ErrorFlag),
        };
        let fields = line.line.fields.iter().filter(is_own).map(|it| objection::in_field(&it.name, &it.value, wording));
        let query = line.exchange.iter().flat_map(|exchange| &exchange.query);
        let query = query.map(|it| objection::in_field(&it.name, &it.value.as_str().into(), wording));
        let is_mixed = line.facts.status == Some(207) && self.result.is_none();
        let query = query.filter(|_| line.facts.writes() == Some(true));
        let is_a_header =
            |name: &str| name.split('.').rev().skip(1).any(|it| it.to_ascii_lowercase().contains("header"));
        let headers = line.line.fields.iter().filter(|field| is_a_header(&field.name));
        let headers = headers.map(|it| objection::in_header(&it.name, &it.value, wording));
        fields.chain(query).chain(headers).flatten().chain(is_mixed.then_some(Objection::Doubt)).max()
    }

    /// A field is named as one, or the words introduce one plainly.
    fn has_receipt(&self) -> bool {
        let (line, subject) = (self.line, self.line.subject());
        let is_a_field = |value: &str| !line.line.prose.contains(value);
        line.facts.receipts.iter().any(|receipt| match is_a_field(&receipt.value) {
            true => receipt::is_named_as_receipt(receipt, &subject, line.vocabulary),
            // An id that opens the line may be the message's own code.
            false => !receipt.name.is_empty() && line.wording().is_plain(&line.speech),
        })
    }
}

/// `payment_status=declined`
fn names_a_state(field: &Field) -> bool {
    let is_word = field.value.as_str().is_some_and(|text| text.starts_with(char::is_alphabetic));
    is_word && each_word(&field.name).last().is_some_and(|last| is_one_of(&last, &["status", "state"]))
}

fn says_failed(line: &Signals<'_>) -> bool {
    let senses = line.failure_words();
    let good_at = senses.first(&Sense::SUCCESSES);
    let is_only_a_remark = line.facts.status.is_some()
        && !line.is_alarm()
        && senses.without(Sense::Failed).without(Sense::Absent).first_failure().is_none();
    !is_only_a_remark && senses.first_failure().is_some_and(|bad_at| good_at.is_none_or(|good_at| bad_at < good_at))
}

fn is_bare_error(line: &Signals<'_>) -> bool {
    let says_more =
        line.senses.any(&Sense::SUCCESSES) || line.senses.any(&Sense::STARTS) || line.senses.has(Sense::Retrying);
    line.line.level == Severity::Error && !says_more && line.facts.status.is_none() && line.flagged_failure().is_none()
}

fn is_bare_heading(line: &Signals<'_>) -> bool {
    line.line.is_heading
        && !line.senses.any(&Sense::SUCCESSES)
        && line.flagged_failure().is_none()
        && line.facts.status.is_none()
}

/// A proxy writes 0 when no answer was sent.
fn has_no_reply(line: &Signals<'_>) -> bool {
    let is_none = |status: String| ["0", "000", "-1"].contains(&status.as_str());
    line.facts.status.is_none() && line.exchange.is_some() && line.line.texts(Role::Status).any(is_none)
}

/// "Succeeded after a timeout" is a success. "Created, but the reply failed" is not yet one to the caller.
fn leaves_a_doubt(line: &Signals<'_>) -> bool {
    let senses = line.failure_words();
    let is_overcome = each_word(&line.speech).any(|word| matches!(&*word, "after" | "despite"));
    let is_denied = senses.has(Sense::Not) && !senses.any(&Sense::SUCCESSES);
    let is_shown = line.facts.status.is_some() || !line.facts.receipts.is_empty();
    senses.has(Sense::Hedge)
        || (!is_shown
            && (is_denied || senses.has(Sense::Contrast) || (senses.first_failure().is_some() && !is_overcome)))
}

/// The words in its fields of status.
fn outcome_words<'s>(line: &'s Signals<'_>) -> impl Iterator<Item = String> + 's {
    let word = |field: &Field| value::scalar(&field.value).filter(|text| body::is_a_state(&field.name, text));
    line.line.all(Role::Status).filter_map(word)
}

fn has_unknown_outcome(line: &Signals<'_>) -> bool {
    let is_known = |word: &str| {
        line.vocabulary.state(word).standing == Standing::Stands || line.vocabulary.senses(word).any(&Sense::ENDS)
    };
    outcome_words(line).any(|word| !is_known(&word) && !line.wording().is_done(&word.to_ascii_lowercase()))
}

fn is_answered(it: &Evidence<'_, '_>) -> bool {
    let line = it.line;
    let has_value = it.result.is_some() || line.line.value(Role::Count).is_some() || line.facts.status.is_some();
    has_value
        || line.senses.any(&Sense::ENDS)
        || line.senses.has(Sense::Sent)
        || line.flagged_failure().is_some()
        || line.ruling.event.is_some()
}

fn reports_an_end(signals: &Signals<'_>) -> bool {
    let (line, senses, facts) = (signals.line, &signals.senses, &signals.facts);
    let (start_at, end_at) = (senses.last(&Sense::STARTS), senses.last(&Sense::ENDS));
    let spoken_receipts = || receipt::in_prose(&line.prose, signals.vocabulary);
    let tells_of_sending =
        senses.has(Sense::Sent) && !senses.has(Sense::Call) && signals.tool.is_none() && signals.exchange.is_none();
    let names_receipt = line.text(Role::Receipt).is_some()
        || (tells_of_sending && spoken_receipts().iter().any(|receipt| signals.vocabulary.is_record(&receipt.name)));
    if facts.status.is_some() || names_receipt || line.flag(Role::ErrorFlag).or(line.flag(Role::SuccessFlag)).is_some()
    {
        return true;
    }
    let has_arguments = line.value(Role::Arguments).is_some();
    let has_value = signals.has_result() || facts.duration.is_some();
    // After "called with", a list is an argument whatever its name.
    if line.prose.trim_end().ends_with("called with") && !has_value {
        return false;
    }
    // Some logs draw a request as an arrow in either direction.
    let has_end_word = || signals.vocabulary.senses(&signals.speech.replace('<', " ")).any(&Sense::ENDS);
    if signals.has_method() && !has_value && !has_end_word() {
        return false;
    }
    // "Call accepted" and "call issued" are starts.
    let only_created = senses.has(Sense::Created) && !senses.without(Sense::Created).any(&Sense::ENDS) && !has_value;
    let is_of_the_call = has_arguments
        || senses
            .first(&[Sense::Call])
            .zip(senses.first(&[Sense::Created]))
            .is_some_and(|(call, created)| call.abs_diff(created) == 1);
    if only_created && is_of_the_call && signals.tool.is_some() && spoken_receipts().is_empty() {
        return false;
    }
    // "Tool book_van lieferte nach 120 ms: {...}", in any language.
    let follows_a_duration = || {
        let has_payload = signals.tool.is_some() && !has_arguments && signals.has_arguments();
        has_payload && line.prose.contains("s:") && quantity::duration(&line.prose).is_some()
    };
    match start_at {
        None => {
            end_at.is_some()
                || has_value
                || follows_a_duration()
                || line.value(Role::Count).is_some()
                || (senses.has(Sense::Pending) && !has_arguments)
        }
        // "Received" also greets an answer.
        Some(_) => {
            let is_reply = senses.last(&[Sense::Received, Sense::Sent]) == start_at && senses.has(Sense::Finished);
            let is_timed_reply =
                facts.duration.is_some() && senses.last(&[Sense::Received]) == start_at && !has_arguments;
            // In "payout created state=processing", the word that sounds like a start is the record's.
            let said = || signals.vocabulary.senses(&line.prose);
            let is_made = signals.tool.is_none() && said().has(Sense::Created) && !said().any(&Sense::STARTS);
            end_at > start_at || is_reply || is_timed_reply || is_made
        }
    }
}

/// Reads the result, the counts and the receipts of a line that ends a try and shows no failure.
fn read_result(signals: &mut Signals<'_>) -> Option<Claim<Outcome>> {
    let (line, senses, subject, mut facts) = (signals.line, &signals.senses, signals.subject(), signals.facts.clone());
    let payload = || line.all(Role::Payload).map(|field| &field.value).max_by_key(|value| !value.is_string());
    // Beside a status, a quoted structure is the body whatever its name.
    let is_quoted = |field: &&Field| field.role.is_none() && field.value.as_str().is_some_and(value::opens_structure);
    let quoted = facts.status.and_then(|_| line.fields.iter().find(is_quoted));
    let unpacked = quoted.map(|field| value::unpacked(&field.value));
    let result = line
        .value(Role::Result)
        .or_else(payload)
        .or(unpacked.as_ref())
        .map(|result| answer::read(result, &mut facts, &subject, signals.wording()));
    let listed = line.all(Role::Count).find(|count| count.value.as_array().is_some_and(|items| !items.is_empty()));
    if let Some(list) = listed.filter(|_| facts.body.is_none()) {
        answer::read(&list.value, &mut facts, &subject, signals.wording());
    }
    let is_none = |count: &Value| *count == 0 || *count == false || count.as_array().is_some_and(Vec::is_empty);
    let empty = line.all(Role::Count).any(|count| is_none(&count.value))
        || senses.has(Sense::Empty)
        || quantity::counts_none(&line.prose);
    let says = |role| line.texts(role).any(|text| value::flag(&Value::from(text)) != Some(false));
    let (more_pages, partial) = (says(Role::NextPage), says(Role::Partial) || senses.has(Sense::Partial));
    if empty || more_pages || partial {
        let body = facts.body.get_or_insert_with(|| Box::new(Body::default()));
        body.empty |= empty && body.items.is_empty();
        body.more_pages |= more_pages;
        body.partial |= partial;
    }
    identifiers::add_arguments(&mut facts, line, false, signals.vocabulary);
    facts.arguments.retain(|argument| quoted.is_none_or(|body| body.name != argument.name));
    facts.caveats = record::header_caveats(line);
    facts.tries_taken = facts.tries_taken.max(tries::on_line(line, signals.vocabulary));
    signals.facts = facts;
    if result.as_ref().is_none_or(|result| result.value.cause().is_none()) {
        receipts::add(signals);
    }
    receipts::place_id(signals, !signals.senses.has(Sense::Pending));
    result
}

fn answered(line: &mut Signals<'_>, rule: &Rule, result: Option<Claim<Outcome>>) -> Claim<Outcome> {
    let is_praised =
        line.senses.any(&Sense::SUCCESSES) || line.flagged_failure().is_some() || line.facts.status.is_some();
    line.facts.only_ended = !is_praised && result.is_none() && line.line.text(Role::Receipt).is_none();
    let (outcome, oddity) = match (rule.finds, result) {
        (EndKind::AsTheResult, Some(result)) => return result,
        (EndKind::Unclear, _) => (Outcome::Unclear, None),
        (EndKind::Replayed, _) => (Outcome::Replayed, None),
        (EndKind::Pending, _) => (Outcome::Pending, None),
        (EndKind::Odd(why), _) => (Outcome::Succeeded, Some(why)),
        (EndKind::Succeeded, _) => (Outcome::Succeeded, None),
        _ => (Outcome::Unconfirmed, None),
    };
    let of_result = line.facts.answer_form.take();
    if outcome == Outcome::Unconfirmed || rule.basis == Basis::Guess {
        let form = of_result.map_or_else(|| line.wording().form(&line.speech), |answer| answer.form);
        line.facts.answer_form = Some(Box::new(AnswerForm { form, oddity }));
    }
    if outcome == Outcome::Unconfirmed {
        line.facts.receipts.clear();
    }
    if line.facts.state.is_none() && !line.facts.receipts.is_empty() {
        line.facts.state = state_of_the_record(line);
    }
    Claim::new(outcome, rule.basis, rule.name)
}

/// Beside a receipt, a status that is not the call's own is the record's.
fn state_of_the_record(signals: &Signals<'_>) -> Option<State> {
    let Signals { line, vocabulary, facts, tool, .. } = signals;
    let is_within_it = |field: &&Field| {
        let holds_the_receipt = |object: &str| facts.receipts.iter().any(|it| it.name.starts_with(object));
        let is_within = field.name.rsplit_once('.').is_none_or(|(object, _)| holds_the_receipt(object));
        field.role.is_none() && !field.value.is_object() && (is_within || names_a_state(field))
    };
    let is_a_change = |field: &&Field| tool.is_none() && new_state::is_in_a_diff(field, vocabulary);
    let is_not_the_calls = |state: &State| {
        (tool.is_none() && state.standing == Standing::Stands) || !vocabulary.senses(&state.word).any(&Sense::ENDS)
    };
    let stated = |field: &Field| new_state::in_field(field, vocabulary);
    (line.fields.iter().filter(is_within_it).filter_map(stated).find(State::is_no_effect))
        .or_else(|| line.fields.iter().filter(is_a_change).find_map(stated))
        .or_else(|| outcome_words(signals).map(|word| vocabulary.state(&word)).find(is_not_the_calls))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::layouts::layout::Ruling;
    use crate::parse::syntax::line::Line;
    use crate::parse::syntax::tool_names::Known;
    use crate::parse::vocabulary::tests::embedded;

    #[test]
    fn each_sample_meets_its_own_rule_first() {
        for (at, rule) in RULES.iter().enumerate() {
            let (line, ruling) = (Line::read(rule.sample, embedded()), Ruling::default());
            let mut signals = Signals::of(&line, &ruling, embedded(), &Known::default());
            let needs_result = !matches!(rule.finds, EndKind::Failed | EndKind::NoEnding);
            let result = needs_result.then(|| read_result(&mut signals)).flatten();
            let first =
                RULES.iter().position(|rule| (rule.when)(&Evidence { line: &signals, result: result.as_ref() }));
            assert_eq!(first.map(|at| RULES[at].name), Some(rule.name), "{}", rule.sample);
            assert_eq!(first, Some(at), "{}", rule.sample);
        }
    }
}
