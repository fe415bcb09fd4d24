//! A line goes in. If it is an entry of an audit trail, what it says of a record comes out.
//!
//! Its `action` is what an actor did to a resource at the supplier, and no tool.

use serde_json::{Map, Value};

use super::row;
use crate::base::text::{each_word, is_one_of, plain};
use crate::model::event::{Claim, Facts, Named, Outcome, RuleId, Standing, State, What};
use crate::parse::rules::new_state;
use crate::parse::statement::Statement;
use crate::parse::syntax::line::{Field, Line};
use crate::parse::syntax::value::scalar;
use crate::parse::vocabulary::{NamePart, Role, Sense, Vocabulary};

const RULE: RuleId = "audit_entry";
/// These say who acted and how that ended, and are no fields of the record.
const OWN_FIELDS: [&str; 7] = ["action", "actor", "resource", "resourceid", "resourcetype", "outcome", "result"];

/// `action=invoice.create actor=svc-agent resource_id=INV-7 outcome=success`
pub fn read(line: &Line, vocabulary: &Vocabulary) -> Option<Vec<Statement>> {
    let text = |name: &str| line.fields.iter().find(|it| plain(&it.name) == name).and_then(|it| scalar(&it.value));
    let action = text("action").filter(|_| line.fields.iter().any(|it| plain(&it.name).starts_with("actor")))?;
    let is_of_a_call = [Role::Tool, Role::Arguments, Role::Error].iter().any(|&role| line.text(role).is_some());
    let (noun, verb) = action.rsplit_once('.').filter(|_| !is_of_a_call && line.value(Role::Arguments).is_none())?;
    let id = ["resource", "target", "object", "entity", noun].iter().find_map(|name| text(&(plain(name) + "id")));
    let is_praise = |word: &String| vocabulary.senses(word).has(Sense::Succeeded);
    let setback =
        text("outcome").or_else(|| text("result")).filter(|it| !is_praise(it)).map(|it| vocabulary.state(&it));
    let Some(id) = id else {
        // The general rules look further for what a failure or an undoing is about.
        let is_idle = setback.is_none_or(|it| !it.is_no_effect()) && state_after(verb, [].iter(), vocabulary).is_none();
        return is_idle.then(Vec::new);
    };

    let own = || line.fields.iter().filter(|field| !is_one_of(&plain(&field.name), &OWN_FIELDS));
    let (facts, rule) = if vocabulary.is(verb, NamePart::MakingVerb) || vocabulary.senses(verb).has(Sense::Created) {
        let fields: Map<String, Value> = own()
            .map(|it| {
                (it.name.trim_start_matches("resource.").trim_start_matches("target.").to_owned(), it.value.clone())
            })
            .collect();
        let facts = row::facts_of(&fields.into(), each_word(noun).last()?.as_ref(), vocabulary);
        (Facts { state: setback.or(facts.state.clone()), ..facts }, RULE)
    } else if let Some(state) = state_after(verb, own(), vocabulary).filter(|_| setback.is_none()) {
        (Facts { state: Some(state), ..Facts::default() }, new_state::RULE)
    } else {
        return Some(vec![]);
    };
    let facts = Facts { receipts: vec![Named { name: "resource_id".to_owned(), value: id }], ..facts };
    Some(vec![Statement::new(Claim::exact(What::Recorded(Outcome::Succeeded), rule), facts, line.stamp, &RULE)])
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
