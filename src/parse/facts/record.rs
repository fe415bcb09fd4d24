//! Sorts a flat list of named values into our reference, the key, receipts and arguments.

use serde_json::Value;

use super::made::{ID_WORDS, SHORTEST_NUMBER};
use crate::base::secrets::is_secret_name;
use crate::base::text::{is_hidden, is_masked, is_one_of, plain, singular, words};
use crate::base::time::Stamp;
use crate::model::caveat::{Caveat, HeaderHint};
use crate::model::event::{Facts, Key, LISTED_ITEMS, Named};
use crate::parse::syntax::line::Line;
use crate::parse::syntax::names::looks_like_id;
use crate::parse::syntax::token::{is_url, trimmed};
use crate::parse::syntax::value::{CUT, scalar};
use crate::parse::vocabulary::{NamePart, Role, Sense, Vocabulary};

/// More than a person would compare, and a bound on the work.
const MAX_FIELDS: usize = 64;
/// So many words may lie between the name of a credential and its value.
const SECRET_REACH: usize = 4;
/// The name of a kind of record has at most so many words.
const LONGEST_NOUN: usize = 3;
/// A longer word that nothing introduces is likelier a line of a key.
const LONGEST_BARE_RECEIPT: usize = 48;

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
fn is_placeholder(value: &str) -> bool {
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
    value.starts_with("refs/") || (field.name == "ref" && (is_commit || is_tag || is_branch))
}

/// Moves the arguments that may be the supplier's id to `receipts`. `subject` is the words for what was done.
pub fn lift_receipts(facts: &mut Facts, subject: &str, vocabulary: &Vocabulary) {
    let mut ranked: Vec<(u8, Named)> = Vec::new();
    facts.arguments.retain(|field| {
        let rank = receipt_rank(field, subject, vocabulary);
        ranked.extend(rank.map(|rank| (rank, field.clone())));
        rank.is_none_or(|rank| rank > 1)
    });
    ranked.sort_by_key(|(rank, _)| *rank);
    facts.receipts.extend(ranked.into_iter().map(|(_, field)| field));
}

/// Whether the field's name says that it is a record's id, so that it shows a record to exist.
pub fn is_named_as_receipt(field: &Named, subject: &str, vocabulary: &Vocabulary) -> bool {
    let is_suppliers_reference = || role_of(&field.name, vocabulary) == Some(Role::OurRef);
    receipt_rank(field, subject, vocabulary).map_or_else(is_suppliers_reference, |rank| rank <= 3)
}

/// A credential, a time, a value that is not shown whole, or the id of a request, a tool call or a model's message.
pub fn is_never_a_receipt(field: &Named) -> bool {
    let is_of_a_model = field.value.len() > 20
        && ["msg_0", "resp_", "fc_", "chatcmpl-"].iter().any(|start| field.value.starts_with(start));
    let is_of_a_call = ["req_", "req-", "call_", "toolu_"].iter().any(|start| field.value.starts_with(start));
    let names_a_trace = words(&field.name)
        .iter()
        .any(|word| ["span", "trace", "log", "attempt", "error", "debug", "correlation"].contains(&&**word));
    let names_nothing = is_hidden(&field.value) || is_placeholder(&field.value) || is_a_time(&field.value);
    is_of_a_model || names_nothing || is_of_a_call || names_a_trace || is_secret_name(&field.name)
}

fn is_a_time(value: &str) -> bool {
    value.contains(':') && Stamp::parse(value).is_some()
}

/// Lower is likelier.
fn receipt_rank(field: &Named, subject: &str, vocabulary: &Vocabulary) -> Option<u8> {
    if is_never_a_receipt(field) {
        return None;
    }
    let mut parts = words(&field.name);
    let role = role_of(&field.name, vocabulary);
    if role == Some(Role::Receipt) || (role == Some(Role::OurRef) && vocabulary.has(&field.name, NamePart::Theirs)) {
        return Some(0);
    }
    let suffix = parts.pop_if(|last| is_one_of(last, &ID_WORDS));
    // Elsewhere a `user_id` says whose call it is. From `create_user` it is what was made.
    let is_what_it_makes = || {
        let made = words(subject).pop().filter(|_| suffix.is_some() && vocabulary.makes_by_name(subject));
        role == Some(Role::Ambient) && parts.len() == 1 && made.as_ref() == parts.last()
    };
    if parts.contains(&"#".into())
        || field.value.contains(' ')
        || !(matches!(role, None | Some(Role::Id)) || field.name == "sid" || is_what_it_makes())
    {
        return None;
    }
    let is_id = looks_like_id(&field.value);
    let noun = parts.iter().rfind(|noun| *noun != "data");
    let noun = noun.filter(|noun| !["result", "app", "new", "created"].contains(&noun.as_ref()));
    let Some(noun) = noun else {
        return suffix
            .filter(|suffix| is_id || !matches!(suffix.as_ref(), "key" | "code"))
            .map(|suffix| if suffix == "id" { 1 } else { 2 });
    };
    let named_as_id = suffix.is_some_and(|suffix| is_id || !matches!(suffix.as_ref(), "key" | "code"));
    let is_party = vocabulary.is(noun, NamePart::Party);
    // `order=4471208`. Under a name for money, a number may be the sum.
    let is_its_number = || {
        let is_a_number = field.value.len() >= SHORTEST_NUMBER && field.value.bytes().all(|it| it.is_ascii_digit());
        let is_money = ["payment", "refund"].iter().any(|kind| vocabulary.makes(kind, noun) == Some(true));
        is_a_number && parts.len() == 1 && singular(noun) == *noun && vocabulary.is_record(noun) && !is_money
    };
    match vocabulary.makes(subject, noun) {
        Some(true) | None if !is_party && !named_as_id && is_its_number() => Some(2),
        Some(true) if named_as_id || is_id => Some(if is_party { 2 } else { 1 }),
        _ if is_party => None,
        None if vocabulary.is_record(noun) && (named_as_id || is_id) => Some(2),
        Some(false) if named_as_id || is_id => Some(4),
        None if named_as_id => Some(3),
        None if is_id => Some(5),
        _ => None,
    }
}

/// The id in "Created order PO-7", and the noun before it.
pub fn receipt_in_prose(prose: &str, vocabulary: &Vocabulary) -> Vec<Named> {
    let tokens: Vec<&str> = prose.split_whitespace().collect();
    let mut found: Vec<(bool, Named)> = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let word = trimmed(token).trim_start_matches('#');
        let before = at.checked_sub(1).map(|at| trimmed(tokens[at]).to_ascii_lowercase()).unwrap_or_default();
        let introduced = vocabulary.is_record(&before)
            || matches!(before.as_str(), "id" | "number" | "as" | "->" | "confirmation" | "returning")
            || vocabulary.senses(&before).any(&[Sense::Created, Sense::Succeeded]);
        let is_number = word.parse::<u128>().is_ok() && (token.starts_with('#') || (introduced && word.len() > 3));
        let is_prefixed = introduced
            && word.split_once(['_', '-']).is_some_and(|(_, tail)| tail.len() > 3 && tail.contains(char::is_uppercase));
        let is_a_link = |word: &str| matches!(word, "for" | "to" | "by" | "from" | "on" | "of" | "x");
        // "for account AC-81", and an access log's quoted columns.
        let is_a_partys = at >= 2 && is_a_link(tokens[at - 2]) && vocabulary.is(&before, NamePart::Party);
        let is_a_column = token.starts_with('"') && at > 0 && tokens[at - 1].ends_with('"');
        // "The first password is Xk4-81"
        let is_a_secret = || !introduced && is_secret_name(&tokens[at.saturating_sub(SECRET_REACH)..at].join(" "));
        let is_aside = is_a_link(&before)
            || (!introduced && word.len() > LONGEST_BARE_RECEIPT)
            || is_a_partys
            || is_a_column
            || token.starts_with('[');
        if (looks_like_id(word) || is_number || is_prefixed)
            && !is_aside
            && !is_a_secret()
            && !word.starts_with("HTTP")
            && !is_url(word)
        {
            found.push((
                !introduced || vocabulary.is(&before, NamePart::Party),
                Named { name: before, value: word.to_owned() },
            ));
        }
    }
    // An id that opens the line may be the message's own code.
    found.sort_by_key(|(unlikely, receipt)| (*unlikely, receipt.name.is_empty()));
    let mut found = Vec::from_iter(found.into_iter().map(|(_, it)| it).filter(|it| !is_never_a_receipt(it)));
    if let Some(at) = said_to_be_made(&found, prose, vocabulary) {
        found[..=at].rotate_right(1);
    }
    found
}

/// Which of several ids is the one in "created credit note CN-7", or else in "deal FX-7 booked".
pub fn said_to_be_made(ids: &[Named], prose: &str, vocabulary: &Vocabulary) -> Option<usize> {
    if ids.len() < 2 || ids.iter().any(|id| vocabulary.role(&id.name) == Some(Role::Receipt)) {
        return None;
    }
    let tokens: Vec<&str> = prose.split_whitespace().collect();
    let says_made = |token: &str| vocabulary.senses(trimmed(token)).has(Sense::Created);
    let is_a_noun = |token: &&&str| {
        token.chars().all(char::is_alphabetic) && !vocabulary.is(&token.to_ascii_lowercase(), NamePart::Filler)
    };
    let place = |id: &Named| tokens.iter().position(|token| trimmed(token).trim_start_matches('#') == id.value);
    let follows =
        |at: usize| tokens[..at].iter().rev().take(LONGEST_NOUN + 1).take_while(is_a_noun).any(|it| says_made(it));
    let precedes =
        |at: usize| trimmed(tokens[at]) == tokens[at] && tokens.get(at + 1).is_some_and(|next| says_made(next));
    let first = |holds: &dyn Fn(usize) -> bool| ids.iter().position(|id| place(id).is_some_and(holds));
    first(&follows).or_else(|| first(&precedes))
}

/// The id at the end of the address that a 201 gives for what it made.
pub fn receipt_in_location(line: &Line) -> Option<Named> {
    let mut fields = Vec::new();
    line.fields.iter().for_each(|field| flatten(&field.name, &field.value, &mut fields));
    let is_location = |name: &str| name.to_ascii_lowercase().trim_end_matches(':').ends_with("location");
    let in_prose = || line.prose.split_whitespace().skip_while(|word| !is_location(word)).nth(1).map(str::to_owned);
    let address =
        fields.into_iter().find(|(name, _)| is_location(name)).and_then(|(_, value)| value).or_else(in_prose)?;
    let path = address.split_once("://").map_or(&*address, |(_, rest)| rest).split(['?', '#']).next()?;
    let parts: Vec<&str> = path.split('/').skip(1).collect();
    let is_an_id = |part: &str| looks_like_id(part) || (part.len() >= SHORTEST_NUMBER && part.parse::<u128>().is_ok());
    let pair = parts.windows(2).rfind(|pair| is_an_id(pair[1]))?;
    Some(Named { name: format!("{}_id", singular(pair[0])), value: pair[1].to_owned() })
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

    /// The receipts of a call of the tool that ends in these fields.
    fn receipts(tool: &str, fields: &str) -> Vec<String> {
        let logs = format!("agent.log\n00:00.0 calling tool {tool} day=4\n00:02.0 tool {tool} succeeded {fields}");
        example::action(&logs, "").receipts
    }

    #[test]
    fn a_number_is_a_receipt_under_the_name_of_a_record_that_is_no_money() {
        assert_eq!(receipts("create_order", "order=4471208"), ["4471208"]);
        for (tool, field) in
            [("create_order", "order=12"), ("create_order", "orders=44712"), ("issue_refund", "refund=125000")]
        {
            assert_eq!(receipts(tool, field), [""; 0], "{field}");
        }
    }

    #[test]
    fn a_random_id_is_a_receipt_if_its_name_says_that_it_was_made() {
        const ID: &str = "5ffd00b5-98c1-46e6-912d-5ed49ffa04f0";
        for (tool, name) in [("record_donation", "donation_id"), ("top_up_sim", "topup_id"), ("book_van", "resultId")] {
            assert_eq!(receipts(tool, &format!("{name}={ID}")), [ID], "{name}");
        }
        assert_eq!(receipts("book_van", &format!("shard_id={ID}")), [""; 0]);
    }

    #[test]
    fn a_time_is_no_receipt() {
        assert_eq!(receipts("create_order", "id=2026-05-04T10:00:01Z"), [""; 0]);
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
