//! A call's result goes in; how the call ended comes out. That a result was returned confirms nothing, so this looks inside.

use serde_json::Value;

use super::body::{self, OPENING_WORDS, list, members};
use super::cause::text_of;
use super::objection::{self, Objection};
use super::payload::{WRAPPERS, unwrapped};
use super::wording::{Wording, stems, without_paths, without_quotes};
use super::{exit, failed_result, signs};
use crate::base::text::{each_word, is_one_of, plain};
use crate::model::event::{AnswerForm, Basis, Claim, Facts, Key, Named, Outcome, RuleId, Standing};
use crate::parse::facts::{receipt, tries};
use crate::parse::syntax::scan::scan;
use crate::parse::syntax::value::{self, CUT, scalar, unpacked};
use crate::parse::syntax::{markdown, quantity, token, xml};
use crate::parse::vocabulary::{NamePart, Role, Sense, Senses};

/// The most names of fields that an answer's form lists.
const FORM_FIELDS: usize = 8;
const TO_DO_TEXTS: [&str; 6] = ["title", "text", "content", "summary", "subject", "description"];

/// A result's payload, with what is known of it.
struct Payload<'a> {
    value: &'a Value,
    facts: &'a Facts,
    wording: Wording<'a>,
    subject: &'a str,
    /// Its own words: those of a text outside quotes, or those of an object's message.
    speech: String,
    senses: Senses,
    objection: Option<Objection>,
}

/// What a result's content amounts to.
#[derive(Clone, Copy)]
enum ResultKind {
    Failed,
    /// It may be a failure, or a record about one that a read returned.
    Odd(&'static str),
    Replayed,
    Pending,
    Succeeded(Basis),
}

struct Rule {
    name: RuleId,
    when: fn(&Payload<'_>) -> bool,
    finds: ResultKind,
    #[cfg_attr(not(test), expect(dead_code, reason = "the tests hold each rule to its sample"))]
    sample: &'static str,
}

/// The first that holds decides.
const RULES: [Rule; 17] = [
    Rule {
        name: "result_flags_failure",
        when: |it| it.flags(Role::SuccessFlag).any(|good| !good),
        finds: ResultKind::Failed,
        sample: r#"{"ok": false}"#,
    },
    Rule {
        name: "result_tells_of_failure",
        when: |it| it.opens_with_failure() || (it.holds_error() && !it.is_record()),
        finds: ResultKind::Failed,
        sample: "Error: no answer from the depot",
    },
    Rule {
        name: "record_with_error",
        when: |it| it.has_error_field(),
        finds: ResultKind::Odd("it holds an error"),
        sample: r#"{"id": "VAN-310", "error": {"message": "timed out"}}"#,
    },
    Rule {
        name: "result_in_doubt",
        when: |it| {
            it.senses.first_failure().is_some()
                || it.senses.any(&[Sense::Hedge, Sense::Contrast, Sense::Not])
                || it.takes_back_its_success()
        },
        finds: ResultKind::Odd("its words leave a doubt"),
        sample: "Booking VAN-310 created, but the driver may have missed it",
    },
    Rule {
        name: "result_is_replay",
        when: |it| it.flags(Role::Replayed).any(|is_replay| is_replay) || it.status_senses().has(Sense::Replayed),
        finds: ResultKind::Replayed,
        sample: r#"{"id": "VAN-310", "replayed": true}"#,
    },
    Rule {
        name: "result_holds_objection",
        when: |it| it.objection == Some(Objection::Doubt) && !it.is_judged_by_its_state(),
        finds: ResultKind::Odd("a field speaks against its success"),
        sample: r#"{"id": "VAN-310", "dry_run": true}"#,
    },
    Rule {
        name: "result_is_a_page",
        when: |it| it.value.as_str().is_some_and(is_web_page),
        finds: ResultKind::Odd("it is a web page"),
        sample: "<html><body>Please sign in</body></html>",
    },
    Rule {
        name: "result_is_pending",
        when: |it| it.is_about_a_task() || (it.is_pending() && it.facts.receipts.iter().all(is_task_handle)),
        finds: ResultKind::Pending,
        sample: r#"{"job_id": "j-1042", "status": "queued"}"#,
    },
    Rule {
        name: "receipt",
        when: |it| !it.value.is_string() && it.has_receipt(),
        finds: ResultKind::Succeeded(Basis::Exact),
        sample: r#"{"booking_id": "VAN-310"}"#,
    },
    Rule {
        name: "payload_in_doubt",
        when: |it| it.has_doubtful_payload(),
        finds: ResultKind::Odd("what it wraps is no success"),
        sample: r#"{"ok": true, "data": "Error: no answer from the depot"}"#,
    },
    Rule {
        name: "result_status_not_known",
        when: |it| it.standing().is_some_and(|standing| standing != Standing::Stands) && !it.has_done_status(),
        finds: ResultKind::Odd("its status is not one of success"),
        sample: r#"{"state": "needs_review"}"#,
    },
    Rule {
        name: "result_flags_success",
        when: |it| it.flags_success(),
        finds: ResultKind::Succeeded(Basis::Exact),
        sample: r#"{"success": true}"#,
    },
    Rule {
        name: "result_flags_work_done",
        when: |it| it.flags_work_done(),
        finds: ResultKind::Succeeded(Basis::Exact),
        sample: r#"{"deleted": true}"#,
    },
    Rule {
        name: "result_states_success",
        when: |it| it.states_success() && !it.is_pending(),
        finds: ResultKind::Succeeded(Basis::Stated),
        sample: "Booked a van for Tuesday",
    },
    Rule {
        name: "receipt_in_words",
        when: |it| {
            it.value.is_string() && !it.facts.receipts.is_empty() && it.wording.is_plain(&it.speech) && !it.is_pending()
        },
        finds: ResultKind::Succeeded(Basis::Stated),
        sample: "Your booking is VAN-310",
    },
    Rule {
        name: "receipt_is_blank",
        when: |it| {
            it.facts.receipts.is_empty() && receipt::has_blank_place(it.value, it.subject, it.wording.vocabulary)
        },
        finds: ResultKind::Odd("its place for a receipt is empty"),
        sample: r#"{"booking_id": "", "remark": "full"}"#,
    },
    Rule { name: "answered", when: |_| true, finds: ResultKind::Succeeded(Basis::Guess), sample: "Done" },
];

/// Reads a result into `facts`. `subject` is the words for what was done.
pub fn read(result: &Value, facts: &mut Facts, subject: &str, wording: Wording<'_>) -> Claim<Outcome> {
    let vocabulary = wording.vocabulary;
    let mut value = unpacked(result);
    loop {
        if let Some(outcome) = protocol_outcome(&value, facts, wording) {
            return outcome;
        }
        // Words of failure count wherever they stand in XML, so such a text is judged as one.
        let is_calm = |text: &&str| wording.senses(text).first_failure().is_none() && !is_web_page(text);
        let in_xml = || xml::read(value.as_str().filter(|text| text.starts_with('<')).filter(is_calm)?.trim());
        let Some(inner) = unwrapped(&value).or_else(in_xml) else { break };
        value = unpacked(&inner);
    }
    if let Some(plain) = value.as_str().and_then(markdown::plain) {
        value = unpacked(&plain.into());
    }
    match exit::code(&value, vocabulary) {
        Some(0) => return Claim::exact(Outcome::Succeeded, "exit_code"),
        Some(_) => return failed_result::read(&value, facts, wording),
        None => {}
    }
    let (body, mut with_body) = (body::read(&value, subject, vocabulary), facts.clone());
    if let [only] = body.items.as_slice() {
        with_body.receipts.extend(only.receipts.iter().cloned());
        if list(&value, vocabulary).is_none() {
            with_body.state = only.state.clone().filter(|_| !only.receipts.is_empty());
            with_body.our_ref = with_body.our_ref.or_else(|| only.our_ref.clone());
            if with_body.key == Key::NotShown {
                with_body.key = only.key.clone();
            }
        }
    }
    (with_body.body, with_body.tries_taken) = (Some(Box::new(body)), tries::in_result(&value, vocabulary));
    let content = Payload::of(&value, &with_body, subject, wording);
    let rule = RULES.iter().find(|rule| (rule.when)(&content)).unwrap_or(&RULES[RULES.len() - 1]);
    let (outcome, basis, oddity) = match rule.finds {
        ResultKind::Failed => return failed_result::read(&value, facts, wording),
        ResultKind::Odd(why) => (Outcome::Succeeded, Basis::Guess, Some(why)),
        ResultKind::Replayed => (Outcome::Replayed, Basis::Exact, None),
        ResultKind::Pending => (Outcome::Pending, Basis::Exact, None),
        ResultKind::Succeeded(basis) => (Outcome::Succeeded, basis, None),
    };
    let answer_form = (basis == Basis::Guess).then(|| Box::new(AnswerForm { form: content.form(), oddity }));
    *facts = Facts { answer_form, ..with_body };
    Claim::new(outcome, basis, rule.name)
}

impl<'a> Payload<'a> {
    fn of(value: &'a Value, facts: &'a Facts, subject: &'a str, wording: Wording<'a>) -> Self {
        let said = value
            .as_str()
            .or_else(|| ["message", "msg", "result", "warning"].iter().find_map(|name| value[name].as_str()));
        let speech = wording.speech(&without_paths(&without_quotes(said.unwrap_or_default())));
        // "Order 7 cancelled" is how a tool that cancels succeeds, and "already" how a replay is told.
        let senses = wording.vocabulary.senses(&speech).without(Sense::Cancelled);
        let senses = if senses.has(Sense::Replayed) { senses.without(Sense::Conflict) } else { senses };
        let mut payload = Self { value, facts, wording, subject, speech, senses, objection: None };
        payload.objection = match value.as_str() {
            Some(text) if text.contains('=') => {
                let fields = scan(&wording.without_echoes(text), wording.vocabulary).fields;
                objection::in_result(&fields.into_iter().collect(), false, wording)
            }
            _ => {
                let claims_success = facts.status.is_some() || payload.flags_success() || payload.has_receipt();
                objection::in_result(value, claims_success, wording)
            }
        };
        payload
    }

    /// A record that failed or was taken back is. A state that is not known may be meant, as that of an update is.
    fn is_judged_by_its_state(&self) -> bool {
        self.has_receipt() && self.standing().is_some_and(|it| it > Standing::Pending && it != Standing::NotKnown)
    }

    fn flags_success(&self) -> bool {
        self.flags(Role::SuccessFlag).any(|good| good) || self.has_done_status()
    }

    /// "Created 2 of 5", "0 orders created", "created, then voided", "created: false", "created?"
    fn takes_back_its_success(&self) -> bool {
        let Some(at) = self.senses.within(OPENING_WORDS).first(&Sense::SUCCESSES) else { return false };
        let sentence = self.speech.split_inclusive(". ").next().unwrap_or_default();
        let after: Vec<_> = each_word(&self.speech).skip(at + 1).collect();
        let is_undone = |word: &str| self.wording.vocabulary.state(word).standing == Standing::Undone;
        let is_undone_later = self.senses.first(&[Sense::Created]) == Some(at)
            && (after.iter().any(|word| is_undone(word)) || after.windows(2).any(|pair| is_undone(&pair.concat())));
        is_undone_later
            || after.first().is_some_and(|word| word == "false")
            || sentence.split_whitespace().take(OPENING_WORDS).any(|word| word.ends_with('?'))
            || quantity::counts_a_part(sentence)
            || quantity::counts_none(sentence)
            || quantity::affects_none(&self.speech)
    }

    fn flags(&self, role: Role) -> impl Iterator<Item = bool> {
        members(self.value, role, self.wording.vocabulary).filter_map(value::flag)
    }

    fn opens_with_failure(&self) -> bool {
        let opening = self.senses.within(OPENING_WORDS).without(Sense::Conflict);
        let good = opening.first(&[Sense::Succeeded, Sense::Created, Sense::Empty, Sense::Replayed]);
        self.value.is_string() && opening.first_failure().is_some_and(|bad| good.is_none_or(|good| bad < good))
    }

    fn has_error_field(&self) -> bool {
        let is_set = |error: &Value| {
            !text_of(error, self.wording.vocabulary).is_empty()
                && (!error.is_object() || objection::holds_a_remark(error, self.wording))
        };
        let has_status = || self.statuses().filter_map(|text| token::status_code(&text)).any(|code| code >= 400);
        ["error", "errors", "userErrors"].iter().any(|name| self.value.get(name).is_some_and(is_set)) || has_status()
    }

    /// An envelope's own success says only that the payload was delivered.
    fn has_doubtful_payload(&self) -> bool {
        let mut payloads = WRAPPERS.iter().filter_map(|name| self.value.get(name));
        payloads.find(|payload| payload.is_object() || payload.is_string()).is_some_and(|payload| {
            let mut facts = Facts::default();
            let outcome = read(payload, &mut facts, self.subject, self.wording).value;
            outcome.cause().is_some() || facts.answer_form.is_some_and(|answer| answer.oddity.is_some())
        })
    }

    fn holds_error(&self) -> bool {
        let status = self.status_senses().without(Sense::Cancelled).without(Sense::Conflict);
        self.has_error_field() || status.first_failure().is_some()
    }

    /// A record that was read may itself be about a failure.
    fn is_record(&self) -> bool {
        members(self.value, Role::Id, self.wording.vocabulary).next().is_some()
            || self.value.as_object().is_some_and(|members| members.len() > 5)
            || (self.facts.state.is_some() && self.has_receipt())
    }

    fn statuses(&self) -> impl Iterator<Item = String> {
        members(self.value, Role::Status, self.wording.vocabulary).filter_map(scalar)
    }

    fn status_senses(&self) -> Senses {
        self.wording.senses(&self.statuses().collect::<Vec<_>>().join(" "))
    }

    fn standing(&self) -> Option<Standing> {
        body::state(self.value, self.wording.vocabulary).map(|state| state.standing)
    }

    /// `completed` may be said of a call that failed, so it is none.
    fn has_done_status(&self) -> bool {
        self.statuses()
            .any(|status| self.wording.states_success(&self.wording.speech(&status)) && self.wording.is_plain(&status))
    }

    fn is_pending(&self) -> bool {
        self.objection == Some(Objection::Unfinished)
            || self.status_senses().has(Sense::Pending)
            || self.senses.within(OPENING_WORDS).has(Sense::Pending)
    }

    /// Its id is that of a job which is not done, or it says where to poll.
    fn is_about_a_task(&self) -> bool {
        let is_a_job =
            ["object", "type", "kind"].iter().any(|name| self.value[name] == "job" || self.value[name] == "operation");
        let mut names = self.value.as_object().into_iter().flatten().map(|(name, _)| name);
        let is_polled = names.any(|name| each_word(name).any(|word| word.starts_with("poll") && word != name.as_str()));
        let is_unfinished = self.is_pending() || self.statuses().any(|status| status.eq_ignore_ascii_case("accepted"));
        // A new item on a to-do list is not done either, and says what there is to do.
        let says_not_done = |(name, value): (&String, &Value)| {
            *value == false && is_one_of(plain(name).trim_start_matches("is"), &["done", "finished", "complete"])
        };
        let is_not_done = self.value.as_object().is_some_and(|members| members.iter().any(says_not_done))
            && !TO_DO_TEXTS.iter().any(|name| self.value[name].is_string())
            && list(self.value, self.wording.vocabulary).is_none();
        // `{"queued": true, "id": "q-7"}` does not say that the id is a record's.
        let is_a_place_in_a_queue =
            self.objection == Some(Objection::Unfinished) && self.facts.receipts.iter().all(|it| it.name == "id");
        is_not_done || is_a_place_in_a_queue || ((is_a_job || is_polled) && is_unfinished)
    }

    fn has_receipt(&self) -> bool {
        let is_receipt = |field: &Named| receipt::is_named_as_receipt(field, self.subject, self.wording.vocabulary);
        let items = self.facts.body.iter().flat_map(|body| &body.items);
        items.flat_map(|item| &item.receipts).any(is_receipt)
    }

    /// `{"deleted": true}`, `{"sent": 3}`
    fn flags_work_done(&self) -> bool {
        let is_set = |value: &Value| *value == true || signs::is_a_count(value);
        let is_done = |name: &str| name == "sent" || (self.wording.states_success(name) && self.wording.is_plain(name));
        self.value.as_object().into_iter().flatten().any(|(name, value)| is_set(value) && is_done(name))
    }

    fn states_success(&self) -> bool {
        let opening = self.speech.split(' ').take(OPENING_WORDS).collect::<Vec<_>>().join(" ");
        let says_sent =
            opening.to_ascii_lowercase().split(' ').take(3).any(|word| word.trim_end_matches(['.', '!']) == "sent");
        // "Successfully connected" is about a step. What succeeded must be the call, or some work.
        let vocabulary = self.wording.vocabulary;
        let is_work = |word: &str| {
            (vocabulary.senses(word).has(Sense::Created) || stems(word).any(|stem| vocabulary.names_work(&stem)))
                && !vocabulary.is(word, NamePart::Unsure)
        };
        let names_work = || {
            each_word(&opening).any(|word| is_work(&word))
                || self.wording.is_plain(opening.split(". ").next().unwrap_or_default())
        };
        // `channel_is_archived` is the code of an error.
        let is_a_code = !self.speech.contains(' ') && self.speech.matches('_').count() > 1;
        self.speech.is_ascii() && !is_a_code && ((self.wording.states_success(&opening) && names_work()) || says_sent)
    }

    fn form(&self) -> String {
        match self.value {
            Value::Object(fields) if !fields.is_empty() => {
                let field = |(name, value): (&String, &Value)| match self.wording.vocabulary.role(name) {
                    Some(Role::Status | Role::Message | Role::Result) if value.is_string() => {
                        format!("{name}={}", self.wording.form(value.as_str().unwrap_or_default()))
                    }
                    _ if value.is_boolean() => format!("{name}={value}"),
                    _ => name.clone(),
                };
                let fields = fields.iter().filter(|(name, _)| *name != CUT).take(FORM_FIELDS).map(field);
                format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
            }
            Value::String(text) if !text.trim().is_empty() => self.wording.form(text),
            Value::Array(items) if !items.is_empty() => "[#]".to_owned(),
            Value::Number(_) => "#".to_owned(),
            Value::Bool(flag) => flag.to_string(),
            _ => "(empty)".to_owned(),
        }
    }
}

fn is_web_page(text: &str) -> bool {
    let opening = text.trim_start().chars().take(14).collect::<String>().to_ascii_lowercase();
    opening.starts_with("<html") || opening == "<!doctype html"
}

fn is_task_handle(receipt: &Named) -> bool {
    ["job", "operation"].iter().any(|word| receipt.name.to_ascii_lowercase().contains(word))
}

fn protocol_outcome(content: &Value, facts: &mut Facts, wording: Wording<'_>) -> Option<Claim<Outcome>> {
    let vocabulary = wording.vocabulary;
    // A search that ran out of time still returns what it has.
    let is_cut_short = content["timed_out"] == true && list(content, vocabulary).is_some();
    let is_set = |flag: &Value| value::flag(flag) == Some(true);
    // `{"cancelled": true}` is how a tool that cancels succeeds.
    let is_work_done = content.get("cancelled").is_some() && wording.is_done("cancelled");
    if !is_cut_short && !is_work_done && members(content, Role::ErrorFlag, vocabulary).any(is_set) {
        return Some(failed_result::read(content, facts, wording));
    }
    let task =
        content["task"].get("taskId").or_else(|| content.get("taskId").filter(|_| content["resultType"] == "task"));
    if let Some(task) = task.and_then(scalar) {
        facts.ids.push(Named { name: "taskId".to_owned(), value: task });
        return Some(Claim::exact(Outcome::Pending, "task_handle"));
    }
    let outcome = match content["resultType"].as_str()? {
        "complete" => return None,
        "input_required" => Outcome::NeedsInput,
        _ => Outcome::Unclear,
    };
    Some(Claim::exact(outcome, "result_type"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::vocabulary::tests::embedded;

    #[test]
    fn each_sample_is_read_by_its_own_rule() {
        let wording = Wording { vocabulary: embedded(), tool: Some("book_van"), echoes: &[] };
        for rule in &RULES {
            let read = read(&rule.sample.into(), &mut Facts::default(), "book_van", wording);
            match rule.finds {
                ResultKind::Failed => assert!(read.value.cause().is_some(), "{}", rule.sample),
                _ => assert_eq!(read.rule, rule.name),
            }
        }
    }
}
