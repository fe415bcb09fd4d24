//! Sorts a flat list of named values into our reference, the key and arguments.

use serde_json::Value;

use crate::base::text::{is_hidden, is_masked, is_one_of, plain, words};
use crate::model::caveat::{Caveat, HeaderHint};
use crate::model::event::{Facts, Key, LISTED_ITEMS, Named};
use crate::parse::syntax::line::Line;
use crate::parse::syntax::value::{CUT, scalar};
use crate::parse::vocabulary::{NamePart, Role, Vocabulary};

/// More than a person would compare, and a bound on the work.
const MAX_FIELDS: usize = 64;

/// A value's scalars by dotted name. `None` stands for a field that is there and empty.
pub fn flatten(name: &str, value: &Value, into: &mut Vec<(String, Option<String>)>) {
    let within = |part: &str| if name.is_empty() { part.to_owned() } else { format!("{name}.{part}") };
    match value {
        Value::Object(members) => {
            members
                .iter()
                .filter(|(part, _)| *part != CUT)
                .for_each(|(part, value)| flatten(&within(part), value, into));
        }
        Value::Array(items) => {
            let shown = items.iter().take(LISTED_ITEMS).enumerate();
            shown.for_each(|(index, item)| flatten(&within(&index.to_string()), item, into));
        }
        _ => into.push((name.to_owned(), scalar(value))),
    }
}

pub fn role_of(name: &str, vocabulary: &Vocabulary) -> Option<Role> {
    let last = name.rsplit('.').next().unwrap_or(name);
    vocabulary.role(if vocabulary.lists(name) { name } else { last })
}

/// Takes in the fields of a call's arguments, or of a record.
pub fn add_fields(facts: &mut Facts, fields: Vec<(String, Option<String>)>, vocabulary: &Vocabulary) {
    for (name, value) in fields {
        match (role_of(&name, vocabulary), value) {
            (Some(Role::Key), value) => add_key(facts, &name, value),
            (Some(Role::OurRef), Some(value)) => add_reference(facts, Named { name, value }, vocabulary),
            (_, Some(value))
                if !name.is_empty() && !name.starts_with("_meta") && facts.arguments.len() < MAX_FIELDS =>
            {
                facts.arguments.push(Named { name, value });
            }
            _ => {}
        }
    }
}

pub fn add_value(facts: &mut Facts, value: &Value, vocabulary: &Vocabulary) {
    let mut fields = Vec::new();
    flatten("", value, &mut fields);
    facts.has_more_arguments |= fields.len() > MAX_FIELDS || has_more(value);
    add_fields(facts, fields, vocabulary);
}

/// Whether it has parts that [`flatten`] does not give.
fn has_more(value: &Value) -> bool {
    match value {
        Value::Object(members) => members.contains_key(CUT) || members.values().any(has_more),
        Value::Array(items) => items.len() > LISTED_ITEMS || items.iter().any(has_more),
        _ => false,
    }
}

pub fn add_key(facts: &mut Facts, name: &str, value: Option<String>) {
    match value.filter(|value| !matches!(value.as_str(), "false" | "missing" | "absent" | "unset")) {
        // A masked key, or a flag that there is one, ties nothing together.
        Some(value) if is_placeholder(&value) || is_masked(&value) => {}
        Some(value) if facts.key.value().is_none() => facts.key = Key::Sent(Named { name: name.to_owned(), value }),
        None if facts.key == Key::NotShown => facts.key = Key::Absent,
        _ => {}
    }
}

/// Of several references, the one named as ours stays, and the others are arguments.
pub fn add_reference(facts: &mut Facts, field: Named, vocabulary: &Vocabulary) {
    let rank = |field: &Named| (vocabulary.is(&plain(&field.name), NamePart::Ours), is_ours(&field.name, vocabulary));
    if is_placeholder(&field.value) {
        return;
    }
    if is_hidden(&field.value) {
        // It ties no calls together, but the digits that are left may set two apart.
        facts.arguments.extend(field.value.contains(|letter: char| letter.is_ascii_digit()).then_some(field));
    } else if is_git_ref(&field) || names_something_else(&field.name, vocabulary) {
        facts.arguments.push(field);
    } else if facts.our_ref.as_ref().is_none_or(|held| rank(&field) > rank(held)) {
        facts.arguments.extend(facts.our_ref.replace(field));
    } else if facts.reference() != Some(&field.value) {
        facts.arguments.push(field);
    }
}

/// What stands where an id is yet to be filled in: a word for that, only zeros and signs, or a template's variable.
pub fn is_placeholder(value: &str) -> bool {
    const WORDS: [&str; 16] = [
        "unknown",
        "pending",
        "tbd",
        "todo",
        "unavailable",
        "error",
        "true",
        "default",
        "string",
        "empty",
        "hidden",
        "omitted",
        "null",
        "none",
        "nan",
        "-1",
    ];
    is_one_of(value.trim_matches(['(', ')']), &WORDS)
        || value.chars().all(|letter| letter == '0' || !letter.is_alphanumeric())
        || value.starts_with("${")
}

pub fn is_ours(name: &str, vocabulary: &Vocabulary) -> bool {
    vocabulary.has(name, NamePart::Ours) || vocabulary.is(&plain(name), NamePart::Ours)
}

/// The supplier's own reference, an original's, or a party's or a product's: `customer_ref`, but not `customer_order_ref`.
fn names_something_else(name: &str, vocabulary: &Vocabulary) -> bool {
    let words = words(name);
    let subject = words.iter().rfind(|word| !is_one_of(word, &["ref", "reference", "id"]));
    let is_of_a_party = subject.is_some_and(|word| vocabulary.is(word, NamePart::Party));
    vocabulary.has(name, NamePart::Copy)
        || ((is_of_a_party || vocabulary.has(name, NamePart::Theirs)) && !is_ours(name, vocabulary))
}

fn is_git_ref(field: &Named) -> bool {
    let value = field.value.as_str();
    let is_commit = value.len() == 40 && value.chars().all(|letter| letter.is_ascii_hexdigit());
    let is_tag = value.starts_with('v') && value.contains('.');
    let is_branch = value.contains('/') || !value.contains(|letter: char| letter.is_ascii_digit() || letter == '-');
    let may_be_one = field.name == "ref" || plain(&field.name) == "sourceref";
    let is_named_like_a_branch = || !value.contains(char::is_uppercase) && field.name != "ref";
    value.starts_with("refs/") || (may_be_one && (is_commit || is_tag || is_branch || is_named_like_a_branch()))
}

/// What the logged headers of a reply say against it.
pub fn header_caveats(line: &Line) -> Vec<Caveat> {
    let mut headers = Vec::new();
    for field in line.fields.iter().filter(|field| field.name.to_ascii_lowercase().contains("header")) {
        flatten(&field.name, &field.value, &mut headers);
    }
    let caveat = |(path, value): (String, Option<String>)| {
        let name = path.rsplit('.').find(|part| part.parse::<usize>().is_err())?.to_ascii_lowercase();
        match value? {
            links if name == "link" && links.contains("next") => Some(Caveat { name, claim: HeaderHint::MorePages }),
            value => Caveat::of_header(&name, &value),
        }
    };
    let said = words(&line.prose);
    let is_cached =
        said.iter().any(|word| word == "cached") || said.windows(2).any(|pair| pair[0] == "from" && pair[1] == "cache");
    headers.extend(is_cached.then(|| ("cache".to_owned(), Some("hit".to_owned()))));
    headers.into_iter().filter_map(caveat).collect()
}

#[cfg(test)]
mod tests {
    use crate::model::codes::Effect;
    use crate::testing::example;

    const HIDDEN: [&str; 11] = [
        "PO-***",
        "****1234",
        "XXXXXX",
        "[REDACTED]",
        "<masked>",
        "PO-77...",
        "PO-77…",
        "unknown",
        "(none)",
        "0000-0000",
        "${ID}",
    ];

    fn two_orders(reference: &str, receipts: [&str; 2]) -> String {
        format!(
            "agent.log
            00:00.0 calling tool create_order our_ref={reference} sku=A-1 call_id=c81f
            00:02.0 tool create_order succeeded order_id={} call_id=c81f
            03:00.0 calling tool create_order our_ref={reference} sku=A-1 call_id=d92a
            03:02.0 tool create_order succeeded order_id={} call_id=d92a",
            receipts[0], receipts[1]
        )
    }

    #[test]
    fn hidden_references_that_look_the_same_make_no_duplicate() {
        for reference in HIDDEN {
            let actions = example::actions(&two_orders(reference, ["PO-7701", "PO-7730"]), "");
            let effects = Vec::from_iter(actions.iter().map(|action| (action.effect, action.our_ref.as_deref())));
            assert_eq!(effects, [(Effect::Executed, None); 2], "{reference}");
        }
    }

    #[test]
    fn the_reference_of_a_party_or_a_product_is_not_ours_unless_declared() {
        for (name, settings, actions) in [
            ("customer_ref", "", 2),
            ("productReference", "", 2),
            ("customer_order_ref", "", 1),
            ("merchant_reference", "", 1),
            ("customer_ref", "ref_field = 'customer_ref'", 1),
        ] {
            let logs = two_orders("K-2210", ["PO-7701", "PO-7730"]).replace("our_ref", name);
            assert_eq!(example::actions(&logs, settings).len(), actions, "{name} {settings}");
        }
    }

    #[test]
    fn a_reference_that_is_cut_off_still_sets_apart_those_that_start_otherwise() {
        for (cut, actions) in [("REQ-81...", 1), ("REQ-92...", 2)] {
            let logs = format!(
                "agent.log
                00:00.0 calling tool create_order our_ref={cut} sku=A-1 call_id=c81f
                00:30.0 tool create_order timed out call_id=c81f
                00:32.0 calling tool create_order our_ref=REQ-8104 sku=A-1 call_id=d92a
                00:33.0 tool create_order succeeded order_id=PO-7730 call_id=d92a"
            );
            assert_eq!(example::actions(&logs, "").len(), actions, "{cut}");
        }
    }

    #[test]
    fn hidden_receipts_that_look_the_same_make_no_replay() {
        for receipt in HIDDEN {
            let action = example::action(&two_orders("REQ-810", [receipt; 2]), "");
            assert!(action.effect != Effect::Executed && action.receipts.is_empty(), "{receipt}");
        }
    }
}
