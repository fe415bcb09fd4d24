//! An answer's fields go in; what they say against its success comes out. A receipt, a 200 or `ok: true` proves a
//! write only with nothing against it.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::cause::text_of;
use super::exit;
use super::wording::Wording;
use crate::base::text::{is_one_of, plain, words};
use crate::model::event::Standing;
use crate::parse::syntax::severity::Severity;
use crate::parse::syntax::token::status_code;
use crate::parse::syntax::value::{flag, scalar};
use crate::parse::vocabulary::{NamePart, Role, Sense};

const MAX_DEPTH: usize = 6;
/// Enough for the results of a batch.
const MAX_ITEMS: usize = 1000;
const OUTCOMES: [&str; 6] = ["status", "statuscode", "statustext", "resultcode", "disposition", "decision"];
const WARNINGS: [&str; 2] = ["warning", "warnings"];
/// What the caller wrote, which the supplier hands back unread, and the addresses of what can be done next.
const DATA: [&str; 8] = ["metadata", "labels", "tags", "request", "settings", "options", "links", "_links"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Objection {
    /// It was accepted, and is not finished.
    Unfinished,
    /// A field tells of a failure, a rehearsal or work left undone.
    Doubt,
}

/// The gravest within a result. A search may list records of failures, so those count only if it `claims_success`.
pub fn in_result(result: &Value, claims_success: bool, wording: Wording<'_>) -> Option<Objection> {
    within(result, &Value::Null, claims_success, wording, 0)
}

fn within(value: &Value, outer: &Value, claims_success: bool, wording: Wording<'_>, depth: usize) -> Option<Objection> {
    let deeper = |inner: &Value| within(inner, value, claims_success, wording, depth + 1);
    match value {
        _ if depth > MAX_DEPTH => None,
        Value::Array(items) => {
            // The items of a batch's answer are answers themselves, each with a status and a body.
            let is_an_answer = |item: &Value| item["body"].is_object() || item["body"].is_array();
            let is_record =
                |item: &Value| item.as_object().is_some_and(|it| it.keys().any(is_an_id)) && !is_an_answer(item);
            items.iter().take(MAX_ITEMS).filter(|item| claims_success || !is_record(item)).filter_map(deeper).max()
        }
        Value::Object(members) => {
            let is_data = |name: &str| is_one_of(name, &DATA) || wording.vocabulary.role(name) == Some(Role::Arguments);
            // `{"created": 0, "updated": 3}`
            let did_other_work =
                || members.iter().any(|(name, value)| wording.is_done(name) && holds_a_remark(value, wording));
            // A lone flag deep in a record is about its own part: `"three_d_secure": {"applied": false}`.
            let is_a_detail = depth > 1 && outer.is_object() && members.len() == 1;
            let is_moot =
                |name: &str| wording.vocabulary.is(&plain(name), NamePart::Effect) && (is_a_detail || did_other_work());
            let has_bare_warning = !claims_success && WARNINGS.iter().any(|name| holds_a_remark(&value[name], wording));
            let in_member = |(name, value): (&String, &Value)| match is_data(name) {
                true => asks_for_a_rehearsal(value, wording).then_some(Objection::Doubt),
                false => in_field(name, value, wording).max(deeper(value)),
            };
            let found = members.iter().filter(|(name, _)| !is_moot(name)).filter_map(in_member);
            let is_refusal = depth == 0 && (has_bare_warning || is_a_bare_no(members, wording));
            found.chain((is_an_error_message(members, wording) || is_refusal).then_some(Objection::Doubt)).max()
        }
        _ => None,
    }
}

pub fn in_field(name: &str, value: &Value, wording: Wording<'_>) -> Option<Objection> {
    let (vocabulary, name) = (wording.vocabulary, name.rsplit('.').next().unwrap_or(name));
    let mut parts = words(name);
    parts.retain(|word| !is_one_of(word, &["is", "has", "was", "num", "n", "total"]));
    let (first, last, joined) = (parts.first()?, parts.last()?, parts.concat());
    // `"status": {"id": 5, "name": "REJECTED"}`
    let has_failed = |it: &&Value| it.as_str().is_some_and(|it| vocabulary.is_a_failed_state(it));
    let parts_of_status = value.as_object().filter(|_| last == "status");
    let word =
        parts_of_status.and_then(|it| it.values().find(has_failed).or(it.get("code").filter(|it| it.is_string())));
    let word = word.unwrap_or(value);
    let text = scalar(word).filter(|text| !wording.echoes.contains(text));
    let (is_true, is_false) = (flag(value) == Some(true), flag(value) == Some(false));
    let is_outcome = is_one_of(last, &["status", "state", "outcome", "result", "decision"])
        || vocabulary.is(&joined, NamePart::StatusStem)
        || is_one_of(&joined, &["statuscode", "httpcode", "grpccode"]);
    let status = text.as_deref().filter(|_| is_outcome).and_then(status_code);
    let is_rehearsal = |word: &str| vocabulary.is(&plain(word), NamePart::Rehearsal);
    let is_about_it = |word: &Cow<'_, str>| vocabulary.is(word, NamePart::Aspect) || vocabulary.is_record(word);

    let tells_of_trouble = |text: &str| {
        let senses = wording.senses(text);
        senses.first_failure().is_some() || senses.any(&[Sense::Hedge, Sense::Partial]) || !text.is_ascii()
    };

    // `skipped`, `ROLLBACK_COMPLETE`
    let tells_of_no_work = |word: &str| {
        let is_one_word = !word.contains(' ');
        is_one_word && (vocabulary.senses(word).has(Sense::Hedge) || plain(word).contains("rollback"))
    };

    let doubts = [
        vocabulary.is(first, NamePart::Trouble) && parts[1..].iter().all(is_about_it) && holds_a_remark(value, wording),
        // `userErrors`, `last_payment_error`
        vocabulary.is(last, NamePart::Trouble)
            && text.is_none()
            && !value.is_string()
            && holds_a_remark(value, wording),
        // `FunctionError: "Unhandled"`, and not a setting such as `on_error: "stop"`.
        last == "error"
            && value.is_string()
            && !parts.iter().any(|word| word == "on")
            && holds_a_remark(value, wording),
        (is_outcome || joined == "action") && text.as_deref().is_some_and(tells_of_no_work),
        is_true
            && (is_rehearsal(&joined)
                || vocabulary.senses(name).any(&[Sense::Hedge, Sense::Partial]) && joined != "truncated"),
        // Kubernetes says which stages to leave out: `dryRun=All`.
        joined == "dryrun" && !is_false && text.as_deref().is_some_and(|it| it.starts_with(char::is_alphabetic)),
        // `"mode": "dry-run"`, `"source": "fallback"`
        is_one_of(last, &["mode", "source", "origin", "provider", "via"])
            && text.as_deref().is_some_and(|it| is_rehearsal(it) || it.eq_ignore_ascii_case("fallback")),
        is_false && (vocabulary.role(name) == Some(Role::SuccessFlag) || vocabulary.is(&joined, NamePart::Effect)),
        is_outcome && text.as_deref().is_some_and(|word| vocabulary.is_a_failed_state(word)),
        status.is_some_and(|code| code >= 400 || code == 207),
        is_one_of(&joined, &WARNINGS) && tells_of_trouble(&text_of(value, vocabulary)),
        // `"object": "error"`, `"type": "payment.failed"`
        is_one_of(&joined, &["type", "object", "kind"])
            && text
                .as_deref()
                .and_then(|it| words(it).pop())
                .is_some_and(|last| is_one_of(&last, &["error", "failed"])),
        joined == "outcome" && text.as_deref().is_some_and(|word| is_not_known(word, wording)),
        (vocabulary.role(name) == Some(Role::ExitCode) || (is_outcome && first == "grpc"))
            && exit::number(value).is_some_and(|code| code != 0),
    ];
    let is_unfinished = status == Some(202)
        || (is_true && (joined == "async" || is_one_of(&joined, &["queued", "enqueued", "deferred"])));
    doubts.contains(&true).then_some(Objection::Doubt).or(is_unfinished.then_some(Objection::Unfinished))
}

/// A supplier that hands back `"options": {"dry_run": true}` has obeyed it.
fn asks_for_a_rehearsal(settings: &Value, wording: Wording<'_>) -> bool {
    let mut members = settings.as_object().into_iter().flatten();
    members.any(|(name, value)| *value == true && wording.vocabulary.is(&plain(name), NamePart::Rehearsal))
}

/// A header's name begins with its vendor's: `X-Dry-Run`, `x-amz-function-error`. A cache's status is not the write's.
pub fn in_header(name: &str, value: &Value, wording: Wording<'_>) -> Option<Objection> {
    if plain(name).contains("cache") {
        return None;
    }
    let value = value.get(0).unwrap_or(value);
    let endings = name.match_indices('-').map(|(at, _)| &name[at + 1..]);
    endings.filter_map(|ending| in_field(ending, value, wording)).max()
}

/// A message, in any language, with a code or a level that marks a fault: `{"code": 50012, "msg": "..."}`.
pub fn is_an_error_message(members: &Map<String, Value>, wording: Wording<'_>) -> bool {
    let named = |ends: &'static [&str]| {
        let is_named = |name: &str| words(name).last().is_some_and(|last| is_one_of(last, ends));
        members.iter().filter(move |(name, _)| is_named(name)).filter_map(|(name, value)| Some((name, scalar(value)?)))
    };
    let messages = || named(&["msg", "message", "desc", "diagnostics"]).map(|(_, message)| message);
    // Some suppliers have a large number for success, and say so.
    let says_so = || messages().any(|it| wording.senses(&it).within(1).has(Sense::Succeeded));
    let has_a_fault_code = || {
        let mut codes =
            named(&["code"]).filter(|(name, _)| is_one_of(&plain(name), &["code", "resultcode", "returncode"]));
        codes.any(|(_, code)| code.parse::<i64>().is_ok_and(|code| !(0..=299).contains(&code))) && !says_so()
    };
    let marks_a_fault = |(name, value): (&String, &Value)| match value {
        Value::String(level) if is_one_of(name, &["type", "severity", "severitycode"]) => {
            level == "E" || Severity::named(level) == Some(Severity::Error)
        }
        _ => false,
    };
    // A small code, or a supplier's own abbreviation, means what the words beside it say.
    let explains_its_code = || {
        let mut codes = named(&["code", "status"]).map(|(_, code)| code);
        let is_odd = |code: String| code != "0" && is_not_known(&code, wording);
        let mut remarks = named(&["msg", "message", "desc", "diagnostics", "comment", "remark"]);
        codes.any(is_odd) && remarks.any(|(_, remark)| wording.senses(&remark).first_failure().is_some())
    };
    (messages().next().is_some() && (members.iter().any(marks_a_fault) || has_a_fault_code())) || explains_its_code()
}

/// A new record may well be `approved: false`, or in a state of its own. With no record, that is the whole answer.
fn is_a_bare_no(members: &Map<String, Value>, wording: Wording<'_>) -> bool {
    let says_no = |(name, value): (&String, &Value)| match value.get("code").unwrap_or(value) {
        Value::Bool(false) => {
            wording.vocabulary.senses(name).any(&[Sense::Succeeded, Sense::Created])
                && !members.values().any(|it| *it == true)
        }
        _ if !is_one_of(&plain(name), &OUTCOMES) => false,
        // 0 and 1 each mean success somewhere.
        Value::Number(code) => !matches!(code.as_i64(), Some(0 | 1 | 200..300)),
        word => scalar(word).is_some_and(|word| word.starts_with(char::is_alphabetic) && is_not_known(&word, wording)),
    };
    members.iter().any(says_no) && !members.keys().any(is_an_id)
}

fn is_an_id(name: impl AsRef<str>) -> bool {
    words(name.as_ref()).last().is_some_and(|last| is_one_of(last, &["id", "number", "reference"]))
}

fn is_not_known(outcome: &str, wording: Wording<'_>) -> bool {
    wording.vocabulary.state(outcome).standing == Standing::NotKnown
        && !wording.vocabulary.senses(outcome).any(&Sense::ENDS)
        && !wording.is_done(&outcome.to_ascii_lowercase())
        && !wording.echoes.iter().any(|echo| echo == outcome)
        && status_code(outcome).is_none()
}

/// It is neither empty, zero, false nor a word of success.
pub fn holds_a_remark(value: &Value, wording: Wording<'_>) -> bool {
    let says_something = |text: String| {
        let is_praise =
            text == "NA" || wording.vocabulary.senses(&text).within(1).any(&[Sense::Succeeded, Sense::Neutral]);
        !is_praise && !text.bytes().all(|byte| byte == b'0') && !wording.echoes.contains(&text)
    };
    match value {
        Value::Array(items) => items.iter().any(|item| holds_a_remark(item, wording)),
        Value::Object(members) => members.values().any(|member| holds_a_remark(member, wording)),
        _ => flag(value) != Some(false) && scalar(value).is_some_and(says_something),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::syntax::value::unpacked;
    use crate::parse::vocabulary::tests::embedded;

    fn objection(result: &str) -> Option<Objection> {
        let wording = Wording { vocabulary: embedded(), tool: None, echoes: &["rejected".to_owned()] };
        in_result(&unpacked(&result.into()), true, wording)
    }

    #[test]
    fn a_failure_a_rehearsal_or_undone_work_counts_under_any_spelling() {
        for result in [
            r#"{"id": "VAN-310", "failure_code": "no_driver"}"#,
            r#"{"id": "VAN-310", "Errors": [{"Code": "X"}]}"#,
            r#"{"ok": true, "failedCount": 3}"#,
            r#"{"data": {"vanBook": {"van": null, "userErrors": [{"message": "No such depot"}]}}}"#,
            r#"{"ok": true, "warnings": ["no answer from the depot"]}"#,
            r#"{"ok": true, "results": [{"status": "ok"}, {"status": "error"}]}"#,
            r#"{"ok": true, "data": {"rc": 2}}"#,
            r#"{"status": "ok", "upstream_status": 504}"#,
            r#"{"id": "88123abc", "code": 50012, "msg": "繁忙"}"#,
            r#"{"out_no": "A7713", "code": "40004", "msg": "Business Failed"}"#,
            r#"{"Result": {"ResultCode": 2001, "ResultDesc": "The caller is unknown.", "TransactionID": "NL0001"}}"#,
            r#"{"id": "pi_310", "last_payment_error": {"code": "card_declined"}}"#,
            r#"{"id": "VAN-310", "leg": {"Status": "NX", "Comment": "unable to hold a van"}}"#,
            r#"{"id": "VAN-310", "ResultCode": 1, "ResultDesc": "Payment failed."}"#,
            r#"{"id": "VAN-310", "units": [{"payments": {"captures": [{"status": "DECLINED"}]}}]}"#,
            r#"{"ok": true, "action": "skipped"}"#,
            r#"{"Stacks": [{"StackId": "ST-310", "StackStatus": "ROLLBACK_COMPLETE"}]}"#,
            r#"{"status": 17}"#,
            r#"{"ok": true, "outcome": "LIMBO_X7"}"#,
            r#"{"id": "VAN-310", "dryRun": true}"#,
            r#"{"id": "VAN-310", "mode": "dry-run"}"#,
            r#"{"id": "VAN-310", "committed": false}"#,
            r#"{"id": "VAN-310", "options": {"dry_run": true}}"#,
            r#"{"id": "local-310", "source": "fallback"}"#,
            r#"{"messages": [{"messageId": "m-310", "status": {"id": 5, "groupName": "REJECTED"}}]}"#,
        ] {
            assert_eq!(objection(result), Some(Objection::Doubt), "{result}");
        }
        assert_eq!(objection(r#"{"ok": true, "queued": true}"#), Some(Objection::Unfinished));
        assert_eq!(objection(r#"{"ok": true, "http_status": 202}"#), Some(Objection::Unfinished));
    }

    #[test]
    fn the_ordinary_fields_of_a_new_record_do_not() {
        for result in [
            r#"{"id": "VAN-310", "failure_code": null, "errors": [], "failed": 0, "errmsg": "ok", "dry_run": false}"#,
            r#"{"id": "VAN-310", "paid": false, "completed": false, "failure_url": "https://shop.example/oops"}"#,
            r#"{"id": "VAN-310", "title": "Payment failed", "metadata": {"error": "E42"}, "fail_fast": true}"#,
            r#"{"id": "VAN-310", "claim_status": "rejected"}"#,
            r#"{"id": "VAN-310", "warnings": ["v1 is deprecated"]}"#,
            r#"{"created": 0, "updated": 3}"#,
            r#"{"id": "VAN-310", "error": {"code": "NA", "reason": null}}"#,
            r#"{"id": "VAN-310", "authorization": {"three_d_secure": {"applied": false}}}"#,
            r#"{"trade_no": "A7713", "code": "10000", "msg": "Success"}"#,
        ] {
            assert_eq!(objection(result), None, "{result}");
        }
    }
}
