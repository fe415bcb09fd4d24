//! Events go in. Each success that names several ids comes out with its record's id first, by what the whole input shows:
//! which tool it is for, what that call sent, and which id the caller was given.

use foldhash::{HashMap, HashSet};

use crate::model::event::{Event, Facts, Named, Outcome, What};
use crate::model::place::FileId;
use crate::parse::facts::made::{Made, noun_of};
use crate::parse::facts::record::{is_named_as_receipt, is_never_a_receipt, role_of};
use crate::parse::vocabulary::{Role, Vocabulary};

/// The lines of one log statement.
type Format = (FileId, u64);

/// A success, with the ids that may be its record's.
struct Choice {
    at: usize,
    format: Format,
    /// Likeliest first.
    ids: Vec<Named>,
    /// The first is named for what was made.
    is_sure: bool,
}

pub fn choose(events: &mut [Event], vocabulary: &Vocabulary) {
    let has_receipt = |event: &Event| {
        !event.facts.exported
            && !event.facts.receipts.is_empty()
            && event.what.outcome().is_some_and(Outcome::succeeded)
    };
    if !events.iter().any(has_receipt) {
        return;
    }
    let calls = Calls::of(events, vocabulary);
    let successes = events.iter().enumerate().filter(|(_, event)| has_receipt(event));
    let mut choices = Vec::from_iter(successes.map(|(at, event)| calls.choice(at, event)));
    follow_other_logs(&mut choices);
    doubt_shared_ids(&mut choices);
    choices.into_iter().for_each(|Choice { at, ids, .. }| events[at].facts.receipts = ids);
}

struct Calls<'e> {
    /// By each of their ids, references and keys.
    starts: HashMap<&'e str, &'e Facts>,
    /// `None` for a tool that writes to several.
    endpoints: HashMap<&'e str, Option<String>>,
    /// The inner parts of the paths that are written to, such as the order's id in `/orders/17/returns`.
    parents: HashSet<&'e str>,
    vocabulary: &'e Vocabulary,
}

impl<'e> Calls<'e> {
    fn of(events: &'e [Event], vocabulary: &'e Vocabulary) -> Self {
        let mut calls =
            Self { starts: HashMap::default(), endpoints: HashMap::default(), parents: HashSet::default(), vocabulary };
        for facts in events.iter().filter(|event| event.what == What::CallSent).map(|event| &event.facts) {
            // A lookup has the reference of the write that it asks about.
            if facts.tool.as_deref().is_some_and(|tool| !vocabulary.reads_by_name(tool)) {
                facts.links().for_each(|link| _ = calls.starts.entry(link).or_insert(facts));
            }
        }
        for facts in events.iter().map(|event| &event.facts).filter(|facts| facts.writes() == Some(true)) {
            calls.parents.extend(facts.request.iter().flat_map(|request| request.parts().rev().skip(1)));
            if let Some((tool, endpoint)) = calls.tool_of(facts).zip(endpoint_of(facts)) {
                calls.endpoints.entry(tool).or_insert(Some(endpoint.clone())).take_if(|known| *known != endpoint);
            }
        }
        calls
    }

    fn start_of(&self, facts: &Facts) -> Option<&'e Facts> {
        facts.links().find_map(|link| self.starts.get(link).copied()).filter(|start| !start.tools_differ(facts))
    }

    fn tool_of(&self, facts: &'e Facts) -> Option<&'e str> {
        facts.tool.as_deref().or_else(|| self.start_of(facts)?.tool.as_deref())
    }

    fn choice(&self, at: usize, event: &'e Event) -> Choice {
        let (facts, vocabulary) = (&event.facts, self.vocabulary);
        let tool = self.tool_of(facts).unwrap_or_default();
        let endpoint = endpoint_of(facts).or_else(|| self.endpoints.get(tool).cloned()?);
        let made = Made::by(tool, endpoint.as_deref(), vocabulary);
        let is_a_parents =
            |id: &Named| self.parents.contains(&*id.value) && noun_of(&id.name).is_some() && made.rank(id).is_none();
        let start = self.start_of(facts);
        let was_sent = |id: &Named| start.is_some_and(|start| start.carries(&id.value)) || is_a_parents(id);
        // What the line is about may be a step on the way, which only mentions the write's record.
        let is_its_own = |id: &Named| {
            let noun = noun_of(&id.name);
            noun.is_none() || noun == facts.noun || role_of(&id.name, vocabulary) == Some(Role::Receipt)
        };
        let mut ids = facts.receipts.clone();
        ids.sort_by_key(was_sent);
        let fields = facts.arguments.iter().chain(facts.echo().into_iter().flat_map(|echo| &echo.arguments));
        let others =
            ids.iter().chain(fields).chain(&facts.parties).filter(|id| !was_sent(id) && !is_never_a_receipt(id));
        let named = others.filter_map(|id| Some((made.rank(id)?, id))).min_by_key(|&(rank, _)| rank);
        let keeps_its_place = is_its_own(&ids[0]) && !was_sent(&ids[0]);
        let named = named.map(|(_, id)| id.clone()).filter(|_| !keeps_its_place);
        let is_sure = keeps_its_place || named.is_some();
        if let Some(named) = named {
            ids.retain(|id| *id != named);
            ids.insert(0, named);
        }
        // A call may choose its record's id, or name the record that it changes.
        let may_be_its_record =
            |id: &Named| !vocabulary.makes_by_name(tool) || noun_of(&id.name).is_none() || made.rank(id).is_some();
        let has_new_id = !was_sent(&ids[0]);
        ids.retain(|id| {
            !was_sent(id) || (may_be_its_record(id) && (!has_new_id || is_named_as_receipt(id, tool, vocabulary)))
        });
        Choice { at, format: (event.line.place.file, event.format), ids, is_sure }
    }
}

fn endpoint_of(facts: &Facts) -> Option<String> {
    facts.request.as_ref()?.endpoint()
}

/// Where a log statement holds another log's receipt, the same field holds its receipt on every line.
fn follow_other_logs(choices: &mut [Choice]) {
    let known = choices.iter().filter(|it| it.is_sure || it.ids.len() == 1).filter_map(|it| it.ids.first());
    let known: HashSet<&str> = known.map(|id| id.value.as_str()).collect();
    let field = |it: &Choice| Some((it.format, it.ids.iter().find(|id| known.contains(&*id.value))?.name.clone()));
    let fields: HashMap<Format, String> =
        choices.iter().filter(|it| !it.is_sure && it.ids.len() > 1).filter_map(field).collect();
    for choice in choices.iter_mut().filter(|it| !it.is_sure) {
        if let Some(at) = choice.ids.iter().position(|id| fields.get(&choice.format) == Some(&id.name)) {
            choice.ids[..=at].rotate_right(1);
            choice.is_sure = true;
        }
    }
}

/// Two lines share their first id and differ in another, and nothing says which is the record's. They may tell of one
/// record or of two, so neither has a receipt.
fn doubt_shared_ids(choices: &mut [Choice]) {
    let mut by_first: HashMap<(Format, Named), Vec<&mut Choice>> = HashMap::default();
    for choice in choices.iter_mut().filter(|it| !it.is_sure && it.ids.len() > 1) {
        by_first.entry((choice.format, choice.ids[0].clone())).or_default().push(choice);
    }
    for alike in by_first.into_values().filter(|alike| alike.iter().any(|it| it.ids != alike[0].ids)) {
        alike.into_iter().for_each(|choice| choice.ids.clear());
    }
}

#[cfg(test)]
mod tests {
    use crate::correlate::examples::actions;

    /// A call times out and is made again, and the supplier logs `record` for each, with `#` as 1 and then 2.
    fn made_twice(tool: &str, record: &str) -> Vec<String> {
        let [first, second] = ["1", "2"].map(|number| record.replace('#', number));
        actions(&format!(
            "agent.log
            00:00.0 calling tool {tool} our_ref=REQ-7 sailing=SL1053
            00:30.0 tool {tool} timed out
            00:31.0 calling tool {tool} our_ref=REQ-7 sailing=SL1053
            01:01.0 tool {tool} timed out
            supplier.log
            00:05.0 {first} our_ref=REQ-7
            00:35.0 {second} our_ref=REQ-7"
        ))
    }

    #[test]
    fn the_receipt_is_the_id_of_what_the_tool_makes() {
        for (tool, record) in [
            ("book_crossing", "created vessel_id=VSL-204 crossing_id=XG-66#"),
            ("book_crossing", "created vessel_id=VSL-204 previous_crossing_id=XG-100 crossing_id=XG-66#"),
            ("book_crossing", "created sailing=SL1053 passage=XG-66#"),
            ("assign_shift", "created ward_id=WD-170 assignment_id=XG-66#"),
            ("hire_van", "station STN-180 created rental agreement XG-66# with van VN-229"),
            ("hire_van", "quote QTE-554 taken up; deal XG-66# booked"),
            ("hire_van", "POST /stations/STN-180/hires status=201 car_id=CAR-229 location=/hires/XG-66#"),
        ] {
            assert_eq!(made_twice(tool, record), [format!("{tool} duplicated 2 XG-661 XG-662")], "{record}");
        }
    }

    #[test]
    fn an_id_that_two_records_share_does_not_make_them_one() {
        let found = made_twice("hire_van", "created depot_id=DP-170 sheet_id=XG-66#");
        assert!(found[0].contains("duplicated 2") && !found[0].contains("DP-170"), "{found:?}");
    }
}
