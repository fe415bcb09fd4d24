//! A line's fields, prose or `Location` go in; the ids that may be the supplier's come out, likeliest first.

use serde_json::Value;

use super::made::{ID_WORDS, SHORTEST_NUMBER};
use super::record::{flatten, is_placeholder, role_of};
use crate::base::secrets::is_secret_name;
use crate::base::text::{is_hidden, is_one_of, singular, words};
use crate::base::time::Stamp;
use crate::model::event::{Facts, Named};
use crate::parse::syntax::line::Line;
use crate::parse::syntax::names::looks_like_id;
use crate::parse::syntax::token::{is_url, trimmed};
use crate::parse::syntax::value::scalar;
use crate::parse::vocabulary::{NamePart, Role, Sense, Vocabulary};

/// So many words may lie between the name of a credential and its value.
const SECRET_REACH: usize = 4;
/// The name of a kind of record has at most so many words.
const LONGEST_NOUN: usize = 3;
/// A longer word that nothing introduces is likelier a line of a key.
const LONGEST_BARE_RECEIPT: usize = 48;

/// A tool's own summary of its work has fewer.
const FIELDS_OF_A_RECORD: usize = 10;

/// Moves the arguments that may be the supplier's id to `receipts`. `subject` is the words for what was done.
pub fn lift(facts: &mut Facts, subject: &str, vocabulary: &Vocabulary) {
    let mut ranked: Vec<(u8, Named)> = Vec::new();
    let is_a_whole_record = facts.arguments.len() >= FIELDS_OF_A_RECORD;
    facts.arguments.retain(|field| {
        // In a supplier's own record, a `receipt_number` is that of the customer's slip.
        let is_a_slips =
            |rank: u8| rank == 0 && is_a_whole_record && field.name.to_ascii_lowercase().contains("receipt");
        let rank = receipt_rank(field, subject, vocabulary).map(|rank| if is_a_slips(rank) { 2 } else { rank });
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

/// The answer has a field that is named as a record's id, and it holds nothing.
pub fn has_blank_place(answer: &Value, subject: &str, vocabulary: &Vocabulary) -> bool {
    answer.as_object().into_iter().flatten().any(|(name, value)| {
        let is_named = || {
            let filled = Named { name: name.clone(), value: "A-1234".to_owned() };
            words(name).last().is_some_and(|last| is_one_of(last, &["id", "number"]))
                && receipt_rank(&filled, subject, vocabulary).is_some_and(|rank| rank <= 4)
        };
        match value {
            Value::Object(members) if !members.is_empty() => has_blank_place(value, subject, vocabulary),
            Value::Array(_) | Value::Bool(_) => false,
            _ => scalar(value).is_none_or(|text| is_placeholder(&text)) && is_named(),
        }
    })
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
    let is_a_reference =
        role == Some(Role::OurRef) || parts.last().is_some_and(|it| is_one_of(it, &["ref", "reference"]));
    if role == Some(Role::Receipt) || (is_a_reference && vocabulary.has(&field.name, NamePart::Theirs)) {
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
        let is_money = || ["payment", "refund"].iter().any(|kind| vocabulary.makes(kind, noun) == Some(true));
        is_a_number && parts.len() == 1 && singular(noun) == *noun && vocabulary.is_record(noun) && !is_money()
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
pub fn in_prose(prose: &str, vocabulary: &Vocabulary) -> Vec<Named> {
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
pub fn in_location(line: &Line) -> Option<Named> {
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

#[cfg(test)]
mod tests {
    use crate::testing::example;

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
    fn a_whole_records_id_outranks_the_number_of_its_slip() {
        let result = |more: &str| format!(r#"result={{"id":"pay_7Q2M81","receipt_number":"R-4410"{more}}}"#);
        let more = String::from_iter(('a'..'k').map(|name| format!(r#","{name}{name}":"x""#)));
        assert_eq!(receipts("create_payment", &result(&more)), ["pay_7Q2M81"]);
        assert_eq!(receipts("create_payment", &result("")), ["R-4410"]);
    }

    #[test]
    fn a_time_is_no_receipt() {
        assert_eq!(receipts("create_order", "id=2026-05-04T10:00:01Z"), [""; 0]);
    }
}
