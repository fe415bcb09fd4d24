//! A verdict goes in; one sentence comes out.

use crate::base::text::{singular, words};
use crate::model::codes::{Class, Effect, Escalation, Step};
use crate::model::event::Standing;
use crate::parse::{NamePart, Vocabulary};
use crate::verdict::{Attempt, Ending, Verdict, tool_name};

pub fn of(verdict: &Verdict<'_>, vocabulary: &Vocabulary) -> String {
    let tally = &verdict.tally;
    // `create_order` makes an order, while `refund_charge` makes no charge.
    let name = words(tool_name(&verdict.action));
    let makes_one_thing = name.first().is_some_and(|verb| vocabulary.is(verb, NamePart::MakingVerb))
        && !name.iter().any(|word| ["and", "or", "to", "from"].contains(&word.as_ref()));
    let noun = name.into_iter().skip(1).next_back().filter(|word| makes_one_thing && vocabulary.is_record(word));
    let thing = noun.map_or("write".to_owned(), |noun| singular(&noun).into_owned());
    let receipts = match tally.receipts.as_slice() {
        [] => String::new(),
        [first @ .., _] if first.len() > 7 => format!(": {}, and more", tally.receipts[..6].join(", ")),
        all => format!(": {}", all.join(", ")),
    };
    match verdict.effect {
        _ if verdict.is_unconfirmed => "It was answered with neither success nor failure.".to_owned(),
        Effect::None => of_read(verdict),
        _ if tally.states.values().any(|state| state.standing == Standing::PerhapsForeign) => {
            format!("The supplier holds a record that may not be this call's: {}", states(verdict))
        }
        _ if verdict.plan.escalation == Some(Escalation::RecordState) => {
            format!("The supplier holds a record that may not stand: {}", states(verdict))
        }
        _ if verdict.plan.escalation == Some(Escalation::RecordsDiffer) => {
            format!("Several records exist, and may not be duplicates{receipts}")
        }
        Effect::Executed if tally.states.values().any(|state| state.standing == Standing::Pending) => {
            format!("The {thing} exists, and is unfinished: {}", states(verdict))
        }
        Effect::Duplicated => {
            let at_least = if tally.most > tally.least { "at least " } else { "" };
            format!("One {thing} was intended and {at_least}{} exist{receipts}", spelled(tally.least))
        }
        Effect::MaybeDuplicated => format!("One {thing} exists, and another attempt may have made a second{receipts}"),
        Effect::Executed if tally.is_partly_applied => {
            format!("The call did part of its work and then failed{receipts}")
        }
        Effect::Executed if verdict.plan.escalation == Some(Escalation::ReceiptMismatch) => {
            format!("One {thing} exists, and it is not what was asked for{receipts}")
        }
        Effect::Executed if tally.is_held => format!("The {thing} went through once, and the caller knows{receipts}"),
        Effect::Executed => format!("The {thing} went through once, and the caller does not know{receipts}"),
        Effect::Unknown if verdict.plan.safe_to_retry => {
            format!("The {thing} may have gone through. Its key makes a repeat safe, for now.")
        }
        Effect::Unknown => format!("The {thing} may have gone through. The logs do not say."),
        Effect::NotExecuted if verdict.plan.escalation == Some(Escalation::MaybeReplanned) => {
            format!("This {thing} did not go through, but a later write may have replaced it.")
        }
        Effect::NotExecuted => match verdict.tries.iter().rev().find_map(Attempt::refusal) {
            Some(cause) if !verdict.tries.iter().any(|one| one.ending == Ending::RuledOut) => {
                format!("The {thing} did not go through: the call {}.", cause.phrase())
            }
            _ => format!("The {thing} did not go through: the supplier holds none."),
        },
    }
}

/// `RF-1 is "declined"`
fn states(verdict: &Verdict<'_>) -> String {
    let states = verdict.tally.states.iter().take(6).map(|(receipt, state)| match state.standing {
        Standing::PerhapsUndone => format!("another line may take {receipt} back"),
        Standing::PerhapsForeign => format!("{receipt} {}", state.word),
        _ => format!("{receipt} is \"{}\"", state.word),
    });
    states.collect::<Vec<_>>().join(", ")
}

fn of_read(verdict: &Verdict<'_>) -> String {
    let what = verdict.reasons.get(2).map_or("", |reason| reason.because.trim_start_matches("the "));
    match (verdict.class, verdict.plan.step) {
        (None, _) if verdict.found_nothing => "The read completed and found nothing.".to_owned(),
        (None, _) => "The read completed.".to_owned(),
        (_, Step::None) => "The read failed, and a later attempt completed.".to_owned(),
        (Some(Class::MissingEvidence), _) => "The read completed, and what was needed is not there.".to_owned(),
        _ => format!("The {what}. Nothing was written."),
    }
}

fn spelled(count: usize) -> String {
    ["two", "three", "four", "five"].get(count.wrapping_sub(2)).map_or(count.to_string(), |&word| word.to_owned())
}
