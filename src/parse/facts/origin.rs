//! A record's fields go in, with what its call sent. Those come out by which the record may not be that call's: it is
//! another tenant's, it is from a test system, or somebody copied it.

use crate::base::text::{each_word, is_hidden, plain, yes_or_no};
use crate::model::event::{Facts, Named};
use crate::parse::vocabulary::{NamePart, Vocabulary};

/// The pairs of a sent and a held field that name different tenants, accounts or users.
pub fn other_owners<'f>(
    sent: [&'f [Named]; 2],
    held: &'f [Named],
    vocabulary: &'f Vocabulary,
) -> impl Iterator<Item = (&'f Named, &'f Named)> {
    let sent = move || sent.into_iter().flatten().filter(|field| !is_hidden(&field.value));
    let owners = held.iter().filter(|field| names_an_owner(&field.name, vocabulary) && !is_hidden(&field.value));
    owners.filter_map(move |theirs| {
        let (name, value) = (plain(&theirs.name), plain(&theirs.value));
        // A supplier calls the `stripe_account` that it was sent just `account`, unless it has another place for it.
        let is_placed = |ours: &Named| held.iter().any(|field| field.value == ours.value);
        let is_longer_name = |ours: &&Named| plain(&ours.name).ends_with(&name) && !is_placed(ours);
        let ours = sent().find(|ours| plain(&ours.name) == name).or_else(|| sent().find(is_longer_name))?;
        let was_sent = sent().any(|field| plain(&field.name).ends_with(&name) && plain(&field.value) == value);
        (!was_sent).then_some((ours, theirs))
    })
}

/// Our reference on another customer's record is a mismatch, which a person has to see.
fn names_an_owner(name: &str, vocabulary: &Vocabulary) -> bool {
    each_word(name).any(|word| word != "customer" && vocabulary.is(&word, NamePart::Caller))
}

/// `env=production` and `livemode=true` say yes; `Mode: Test` and `is_sandbox=true` say no.
pub fn says_live(name: &str, value: &str, vocabulary: &Vocabulary) -> Option<bool> {
    let name = name.rsplit('.').next()?;
    if let Some(flag) = yes_or_no(value) {
        let name = plain(name);
        let is_a_test = vocabulary.is(name.trim_start_matches("is").trim_end_matches("mode"), NamePart::TestSystem);
        return (is_a_test || name == "livemode").then_some(flag != is_a_test);
    }
    ["env", "environment", "mode"].iter().find(|known| name.eq_ignore_ascii_case(known))?;
    let is_a_test = vocabulary.has(value, NamePart::TestSystem);
    (is_a_test || vocabulary.has(value, NamePart::LiveSystem)).then_some(!is_a_test)
}

/// By its line, or else by one of its own fields.
pub fn is_live(facts: &Facts, vocabulary: &Vocabulary) -> Option<bool> {
    facts.is_live.or_else(|| facts.arguments.iter().find_map(|it| says_live(&it.name, &it.value, vocabulary)))
}

/// `copied_from=Q-27`, where the call did not ask for a copy of that.
pub fn original<'f>(record: &'f Facts, call: &Facts, vocabulary: &Vocabulary) -> Option<&'f Named> {
    let is_set = |field: &Named| field.value.contains(char::is_alphanumeric) && yes_or_no(&field.value) != Some(false);
    let asks_for_a_copy = call.tool.as_ref().is_some_and(|tool| vocabulary.has(tool, NamePart::Copy));
    let mut marks = record.arguments.iter().filter(|field| vocabulary.has(&field.name, NamePart::Copy));
    marks.find(|field| is_set(field) && !call.carries(&field.value) && !asks_for_a_copy)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::vocabulary::tests::embedded;

    fn fields(text: &str) -> Vec<Named> {
        let pairs = text.split(' ').filter_map(|pair| pair.split_once('='));
        pairs.map(|(name, value)| Named { name: name.into(), value: value.into() }).collect()
    }

    #[test]
    fn an_owner_differs_only_from_the_field_that_names_it() {
        for (sent, held, differs) in [
            ("tenant_id=north", "TenantId=south", true),
            ("tenant_id=north", "TenantId=NORTH", false),
            ("tenant_id=north", "tenant_id=so***", false),
            ("customer=C-1", "customer=C-2", false),
            ("connected_account=A-1", "account=A-2", true),
            ("to_account=A-1", "account=A-2 destination=A-1", false),
            ("from_account=A-1 to_account=A-2", "account=A-2", false),
        ] {
            let found = other_owners([&fields(sent), &[]], &fields(held), embedded()).count();
            assert_eq!(found == 1, differs, "{sent} {held}");
        }
    }

    #[test]
    fn a_system_is_named_by_a_word_or_a_flag() {
        for (field, is_live) in [
            ("env=prod-eu", Some(true)),
            ("deployment.environment=staging", Some(false)),
            ("Mode=Test", Some(false)),
            ("livemode=false", Some(false)),
            ("is_sandbox=false", Some(true)),
            ("test_mode=true", Some(false)),
            ("mode=express", None),
            ("course=test", None),
            ("live=false", None),
        ] {
            let [Named { name, value }] = &fields(field)[..] else { unreachable!() };
            assert_eq!(says_live(name, value, embedded()), is_live, "{field}");
        }
    }
}
