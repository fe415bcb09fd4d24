//! A record that carries a call's reference goes in. Why it may not be that call's effect comes out.

use super::view::ActionView;
use crate::base::time::{Stamp, TimeBasis};
use crate::model::event::{Facts, Named};
use crate::model::limits::RETRY_WINDOW;
use crate::parse::{Vocabulary, origin, row};

/// A field in which a record disowns a call.
pub struct Objection {
    pub field: String,
    /// Follows the record's id in a sentence.
    pub says: String,
}

pub fn objection(record: &Facts, call: &Facts, vocabulary: &Vocabulary) -> Option<Objection> {
    let objection = |field: &str, says: String| Some(Objection { field: field.to_owned(), says });
    // A deeper hop names its own service account as the user, and may have ids of its own for the rest.
    let named = record.parties.iter().chain(&record.arguments);
    let held = Vec::from_iter(named.filter(|field| record.exported || !field.name.starts_with("user")).cloned());
    let mut owners = origin::other_owners([&call.arguments, &call.parties], &held, vocabulary);
    if let Some((ours, theirs)) = owners.find(|(ours, theirs)| form(ours) == form(theirs) && !record.shares_id(call)) {
        objection(&theirs.name, format!("has {}={} and the call had {}", theirs.name, theirs.value, ours.value))
    } else if [record, call].map(|facts| origin::is_live(facts, vocabulary)) == [Some(false), Some(true)] {
        objection("environment", "is from a test system".to_owned())
    } else {
        let original = origin::original(record, call, vocabulary)?;
        objection(&original.name, format!("is a copy, with {}={}", original.name, original.value))
    }
}

/// `acme`, `T-42` and `Acme GmbH` may be three names for one tenant.
fn form(field: &Named) -> [bool; 3] {
    [char::is_alphabetic, char::is_numeric, char::is_whitespace].map(|is| field.value.contains(is))
}

/// By its own field, it was made well before the call.
pub fn is_older(record: &Facts, view: &ActionView<'_, '_>) -> bool {
    let Some(made) = row::made_at(&record.arguments).or_else(|| row::made_at(&record.echo()?.arguments)) else {
        return false;
    };
    let called = view.roots().find_map(|root| root.earliest()).filter(|time| time.basis != TimeBasis::TimeOfDay);
    called.is_some_and(|time| {
        let stamp = Stamp::utc(time.at - RETRY_WINDOW, time.precision);
        made.is_surely_before(Stamp { offset: stamp.offset.filter(|_| time.basis == TimeBasis::Utc), ..stamp })
    })
}

#[cfg(test)]
mod tests {
    use crate::model::codes::Effect;
    use crate::testing::example;

    #[test]
    fn an_older_record_is_known_by_its_date_within_a_result_too() {
        let logs = r#"agent.log
            00:00.0 calling tool create_order our_ref=W-204
            00:30.0 tool create_order timed out
            supplier.log
            00:02.0 order created data={"id":"SO-7710","reference":"W-204","created_at":"2026-DAYT10:00:02Z"}"#;
        let effects = ["05-04", "04-04"].map(|day| example::action(&logs.replace("DAY", day), "").effect);
        assert_eq!(effects, [Effect::Executed, Effect::Unknown]);
    }

    fn effect(sent: &str, held: &str, later: &str) -> Effect {
        let logs = format!(
            "agent.log
            00:00.0 calling tool create_order our_ref=W-204 call_id=c81f {sent}
            00:30.0 tool create_order timed out call_id=c81f
            {later}
            supplier.log
            00:02.0 order created order_id=SO-7710 our_ref=W-204 {held}"
        );
        let actions = example::actions(&logs, "");
        actions.iter().find(|action| action.our_ref.as_deref() == Some("W-204")).unwrap().effect
    }

    #[test]
    fn a_record_that_disowns_the_call_leaves_it_open() {
        assert_eq!(effect("org_id=north", "org_id=south", ""), Effect::Unknown);
        assert_eq!(effect("env=production", "env=staging", ""), Effect::Unknown);
        assert_eq!(effect("env=production", "livemode=false", ""), Effect::Unknown);
        assert_eq!(effect("", "copied_from=SO-1200", ""), Effect::Unknown);
    }

    #[test]
    fn another_name_for_the_tenant_a_service_account_and_a_drill_do_not() {
        assert_eq!(effect("org_id=north", "org_id=4471", ""), Effect::Executed);
        assert_eq!(effect("user=mara", "user=gateway", ""), Effect::Executed);
        assert_eq!(effect("org_id=north", "org_id=south call_id=c81f", ""), Effect::Executed);
        assert_eq!(effect("", "livemode=false", ""), Effect::Executed);
        assert_eq!(effect("template=SO-1200", "copied_from=SO-1200", ""), Effect::Executed);
    }

    #[test]
    fn nor_does_a_field_in_which_a_confirmed_write_differs_too() {
        let confirmed = "01:00.0 calling tool create_order our_ref=W-305 call_id=d92a org_id=north
            01:01.0 tool create_order succeeded order_id=SO-7711 call_id=d92a";
        let its_record = "org_id=south\n01:00.5 order created order_id=SO-7711 our_ref=W-305 org_id=south";
        assert_eq!(effect("org_id=north", its_record, confirmed), Effect::Executed);
    }
}
