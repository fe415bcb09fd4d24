//! A result that tells of a failure goes in; its cause comes out, with the records that it names.

use serde_json::Value;

use super::cause::{self, Shown, text_of};
use super::payload::innermost;
use super::wording::Wording;
use super::{exit, signs};
use crate::model::event::{Basis, Cause, Claim, Facts, Failure, Named, Outcome};
use crate::parse::facts::{receipt, record};
use crate::parse::syntax::http;

pub fn read(content: &Value, facts: &mut Facts, wording: Wording<'_>) -> Claim<Outcome> {
    if let Some(code) = exit::code(&innermost(content), wording.vocabulary).filter(|&code| code != 0) {
        let failure = Failure::new(Claim::exact(Cause::Unexplained, "exit_code"), format!("exit code {code}"));
        return Claim::exact(Outcome::Failed(failure), "exit_code");
    }
    let (mut failure, status) =
        cause::failure(Shown { error: &text_of(content, wording.vocabulary), ..Shown::default() }, wording);
    failure.remarks.receipts.extend(receipts(content, wording));
    failure.remarks.sign = failure.remarks.sign.or_else(|| signs::in_body(content, wording));
    failure.remarks.is_structured = is_structured(content);
    // A session of MCP's own fails before there is any result.
    if failure.cause == Cause::StaleSession {
        (failure.basis, failure.rule) = (Basis::Guess, "failure_words");
    }
    facts.status = status.or(facts.status);
    facts.request = facts.request.take().or_else(|| http::named_in(&failure.text, wording.vocabulary));
    Claim::new(Outcome::Failed(failure.clone()), failure.basis, failure.rule)
}

pub fn is_structured(content: &Value) -> bool {
    matches!(innermost(content), Value::Object(_) | Value::Array(_))
}

/// The ids of records that the body of an error holds.
pub fn receipts(content: &Value, wording: Wording<'_>) -> Vec<String> {
    let mut facts = Facts::default();
    record::add_value(&mut facts, &innermost(content), wording.vocabulary);
    let subject = wording.tool.unwrap_or_default();
    receipt::lift(&mut facts, subject, wording.vocabulary);
    let is_of_a_record = |field: &Named| {
        receipt::is_named_as_receipt(field, subject, wording.vocabulary) && !field.name.contains("error")
    };
    facts.receipts.into_iter().filter(is_of_a_record).map(|field| field.value).collect()
}
