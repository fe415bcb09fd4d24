//! Events go in. A field such as `xid`, which no vocabulary lists, comes out as the call's id if it is used as one.

use foldhash::{HashMap, HashSet};

use crate::base::text::each_word;
use crate::model::event::{Event, Facts, Named, What};
use crate::parse::syntax::names::is_generated;
use crate::parse::vocabulary::{NamePart, Vocabulary};

/// Returns those that stay arguments as well. With no reference or key to say what a call is for, the field may yet be
/// what sets it apart from the next.
pub fn apply(events: &mut [Event], vocabulary: &Vocabulary) -> HashSet<Named> {
    let mut starts: HashMap<&Named, Vec<&Event>> = HashMap::default();
    for start in events.iter().filter(|event| event.what == What::CallSent && event.facts.ids.is_empty()) {
        let possible = start.facts.arguments.iter().filter(|field| may_be_an_id(field, &start.facts, vocabulary));
        possible.for_each(|field| starts.entry(field).or_default().push(start));
    }
    starts.retain(|_, starts| are_of_one_call(starts));
    let later = events.iter().filter(|event| !starts.is_empty() && event.what != What::CallSent);
    let repeated = later.flat_map(|event| &event.facts.arguments).filter(|field| starts.contains_key(field));
    let ids: HashSet<Named> = repeated.cloned().collect();
    let has_no_label = |id: &&Named| starts[id].iter().all(|start| start.facts.labels().next().is_none());
    let also_arguments = ids.iter().filter(has_no_label).cloned().collect();
    for Event { facts, .. } in events.iter_mut().filter(|_| !ids.is_empty()) {
        facts.ids.extend(facts.arguments.iter().chain(&facts.receipts).find(|field| ids.contains(field)).cloned());
    }
    also_arguments
}

/// Each hop starts a call once.
fn are_of_one_call(starts: &[&Event]) -> bool {
    starts.iter().map(|start| (start.line.place.file, start.format)).collect::<HashSet<_>>().len() == starts.len()
}

/// Its value is generated, and its name says no more than "id". From `cancel_booking`, a `bid` is the booking's.
fn may_be_an_id(field: &Named, start: &Facts, vocabulary: &Vocabulary) -> bool {
    let name = field.name.to_ascii_lowercase();
    let is_the_subjects =
        |stem: &str| each_word(start.tool.as_deref().unwrap_or_default()).skip(1).any(|word| word.starts_with(stem));
    let stem = name.strip_suffix("id").map(|stem| stem.trim_end_matches('_'));
    let is_abbreviated = stem.is_some_and(|stem| (1..=2).contains(&stem.len()) && !is_the_subjects(stem));
    (is_abbreviated || vocabulary.is(&name, NamePart::Tag)) && is_generated(&field.value)
}

#[cfg(test)]
mod tests {
    use crate::model::codes::{Effect, Step};
    use crate::testing::example;

    fn refused_then_made(tool: &str, field: &str, reference: &str) -> Vec<(Effect, Step)> {
        let logs = format!(
            "server.log
            00:00.0 calling tool {tool} {field}=k7a01x {reference} size=4
            00:00.1 POST https://shop.example/tickets status=429 {field}=k7a01x
            00:00.2 tool {tool} failed status=429 {field}=k7a01x
            00:05.0 calling tool {tool} {field}=k7b44q {reference} size=4
            00:05.2 tool {tool} succeeded ticket_id=TCK-7711 {field}=k7b44q"
        );
        let failed = example::actions(&logs, "").into_iter().filter(|action| action.class.is_some());
        failed.map(|action| (action.effect, action.step)).collect()
    }

    #[test]
    fn under_one_reference_a_new_id_is_no_new_argument() {
        assert_eq!(refused_then_made("create_ticket", "xid", "our_ref=REQ-7"), [(Effect::Executed, Step::None)]);
    }

    #[test]
    fn with_no_reference_the_later_call_may_be_the_retry_or_another() {
        assert_eq!(refused_then_made("create_ticket", "xid", ""), [(Effect::NotExecuted, Step::Escalate)]);
    }

    #[test]
    fn an_id_that_is_named_for_the_tools_subject_sets_two_calls_apart() {
        assert_eq!(refused_then_made("create_work_ticket", "wid", ""), [(Effect::NotExecuted, Step::Retry)]);
    }
}
