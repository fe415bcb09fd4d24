//! A line goes in. If it is an entry of an audit trail, what it says of a record comes out.
//!
//! Its `action` is what an actor did to a resource at the supplier, and no tool.

use serde_json::Value;

use super::row;
use crate::base::text::{each_word, is_one_of, plain, plain_name};
use crate::model::event::{Claim, Facts, Named, Outcome, RuleId, Standing, State, What};
use crate::parse::rules::new_state;
use crate::parse::statement::Statement;
use crate::parse::syntax::http;
use crate::parse::syntax::line::{Field, Line};
use crate::parse::syntax::severity::Severity;
use crate::parse::syntax::value::scalar;
use crate::parse::vocabulary::{NamePart, Role, Sense, Vocabulary};

const RULE: RuleId = "audit_entry";
/// These say who acted and how that ended, and are no fields of the record.
const OWN_FIELDS: [&str; 7] = ["action", "actor", "resource", "resourceid", "resourcetype", "outcome", "result"];

/// `action=invoice.create actor=svc-agent resource_id=INV-7 outcome=success`. `None` leaves the line to the general
/// rules, as it must be wherever it may show a failed call.
pub fn read(line: &Line, vocabulary: &Vocabulary) -> Option<Vec<Statement>> {
    let field = |name: &str| line.fields.iter().find(|it| plain_name(&it.name).eq(name.chars()));
    let text = |name: &str| scalar(&field(name)?.value);
    let action = text("action").filter(|_| line.fields.iter().any(|it| plain(&it.name).starts_with("actor")))?;
    let (noun, verb) = action.rsplit_once('.').filter(|_| !may_tell_of_a_call(line, vocabulary))?;
    let id = ["resource", "target", "object", "entity", noun].iter().find_map(|name| text(&(plain(name) + "id")));
    let outcome = text("outcome").or_else(|| text("result"));
    let setback = outcome.filter(|it| !vocabulary.senses(it).has(Sense::Succeeded)).map(|it| vocabulary.state(&it));
    let own = || line.fields.iter().filter(|field| !is_one_of(&plain(&field.name), &OWN_FIELDS));
    let makes = vocabulary.is(verb, NamePart::MakingVerb) || vocabulary.senses(verb).has(Sense::Created);
    let new_state = state_after(verb, own(), vocabulary).filter(|_| setback.is_none());
    let is_a_write = makes || (vocabulary.is(verb, NamePart::WriteVerb) && !vocabulary.is(verb, NamePart::UndoingVerb));

    let (id, facts, rule) = match (id, new_state) {
        (Some(id), _) if makes => {
            let facts = row::facts_of(&as_record(own()), each_word(noun).last()?.as_ref(), vocabulary);
            (id, Facts { state: setback.or(facts.state.clone()), ..facts }, RULE)
        }
        (Some(id), Some(state)) => (id, Facts { state: Some(state), ..Facts::default() }, new_state::RULE),
        (None, Some(_)) => return None,
        (_, None) => return (!is_a_write || !setback.is_some_and(|it| it.is_no_effect())).then(Vec::new),
    };
    let facts = Facts { receipts: vec![Named { name: "resource_id".to_owned(), value: id }], ..facts };
    Some(vec![Statement::new(Claim::exact(What::Recorded(Outcome::Succeeded), rule), facts, line.stamp, &RULE)])
}

/// A server may keep its own calls in this form. A record is "denied", and only a call "times out".
fn may_tell_of_a_call(line: &Line, vocabulary: &Vocabulary) -> bool {
    let is_a_calls = |word: String| vocabulary.senses(&word).first_failure().is_some() && !vocabulary.is_state(&word);
    [Role::Tool, Role::Arguments].iter().any(|&role| line.value(role).is_some())
        || line.value(Role::Error).is_some_and(|error| !error.is_null())
        || line.level >= Severity::Error
        || line.texts(Role::Status).chain(line.texts(Role::Result)).any(is_a_calls)
        || http::status_in_fields(line) >= Some(400)
}

fn as_record<'l>(fields: impl Iterator<Item = &'l Field>) -> Value {
    let name = |field: &Field| field.name.trim_start_matches("resource.").trim_start_matches("target.").to_owned();
    fields.map(|field| (name(field), field.value.clone())).collect()
}

fn state_after<'l>(verb: &str, fields: impl Iterator<Item = &'l Field>, vocabulary: &Vocabulary) -> Option<State> {
    if vocabulary.is(verb, NamePart::UndoingVerb) {
        return Some(State { word: verb.to_owned(), standing: Standing::Undone });
    }
    let stated = fields.filter_map(|field| new_state::in_field(field, vocabulary));
    stated.chain(Some(vocabulary.state(verb)).filter(State::is_no_effect)).max_by_key(|state| state.standing)
}

#[cfg(test)]
mod tests {
    use crate::model::codes::Effect;
    use crate::testing::example;

    #[test]
    fn a_failed_call_in_the_form_of_an_entry_is_still_reported() {
        for ending in ["outcome=timeout", "outcome=failed", "status=504"] {
            let logs = format!("server.log\n00:10.0 action=payment.charge actor=agent reference=REQ-7 {ending}");
            assert_eq!(example::action(&logs, "").effect, Effect::Unknown, "{ending}");
        }
    }

    #[test]
    fn a_trail_shows_a_record_that_was_made_and_not_taken_back() {
        let made = "action=invoice.create actor=svc resource_id=INV-7711 reference=REQ-7 outcome=success";
        let later = |rest: &str| format!("{made}\n00:40.0 actor=kim resource_id=INV-7711 {rest}");
        for (trail, effect) in [
            (made.to_owned(), Effect::Executed),
            (later("action=invoice.view outcome=denied"), Effect::Executed),
            (later("action=invoice.void outcome=denied"), Effect::Executed),
            (later("action=invoice.void outcome=success"), Effect::Unknown),
            (later(r#"action=invoice.update changes={"status":["open","held"]}"#), Effect::Unknown),
            (made.replace("success", "denied"), Effect::Unknown),
            (made.replace("invoice.create", "permission.check"), Effect::Unknown),
        ] {
            let logs = format!(
                "agent.log
                00:00.0 calling tool create_invoice reference=REQ-7
                00:10.0 tool create_invoice timed out
                audit.log
                00:11.0 {trail}"
            );
            assert_eq!(example::action(&logs, "").effect, effect, "{trail}");
        }
    }
}
