//! Events go in. Each success that names several ids comes out with its record's id first, by what the whole input shows:
//! which tool it is for, what that call sent, and which id the caller was given.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use crate::base::time::{Span, Stamp};
use crate::model::event::{Event, Facts, Named, Outcome, What};
use crate::model::place::FileId;
use crate::parse::facts::made::{Made, may_be_an_id, noun_of};
use crate::parse::facts::receipt::{is_named_as_receipt, is_never_a_receipt};
use crate::parse::facts::record::role_of;
use crate::parse::structures::row;
use crate::parse::vocabulary::{NamePart, Role, Vocabulary};

/// The lines of one log statement.
type Format = (FileId, u64);

/// A success, with the ids that may be its record's.
struct Choice<'e> {
    at: usize,
    format: Format,
    /// Its tool, and its reference or key.
    intent: (&'e str, Option<&'e str>),
    has_key: bool,
    /// The id of its call.
    call: Option<&'e str>,
    /// Those of its record, or else of its line.
    fields: &'e [Named],
    /// Likeliest first.
    ids: Vec<Named>,
    /// The first is named for what was made.
    is_sure: bool,
}

impl Choice<'_> {
    /// When the record was made, if it says so to the second.
    fn made_at(&self) -> Option<Stamp> {
        row::made_at(self.fields).filter(|time| time.precision <= Span::seconds(1))
    }

    fn put_first(&mut self, field: &str) {
        if let Some(at) = self.ids.iter().position(|id| id.name == field) {
            self.ids[..=at].rotate_right(1);
            self.is_sure = true;
        }
    }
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
    compare_tries(&mut choices);
    follow_other_logs(&mut choices);
    let chosen = Vec::from_iter(choices.into_iter().map(|it| (it.at, it.is_sure, it.ids)));
    for (at, is_sure, mut ids) in chosen {
        let (receipts, first) = (&mut events[at].facts.receipts, ids.first().filter(|_| is_sure).cloned());
        ids.retain(|id| receipts.contains(id) || first.as_ref() == Some(id));
        *receipts = ids;
    }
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

    fn choice(&self, at: usize, event: &'e Event) -> Choice<'e> {
        let (facts, tool) = (&event.facts, self.tool_of(&event.facts).unwrap_or_default());
        let endpoint = endpoint_of(facts).or_else(|| self.endpoints.get(tool).cloned()?);
        let made = Made::by(tool, endpoint.as_deref(), self.vocabulary);
        let fields = facts.echo().map_or(&facts.arguments, |echo| &echo.arguments);
        let start = self.start_of(facts);
        let success = Success { facts, fields, tool, made, start, calls: self };
        let mut choice = Choice {
            at,
            format: (event.line.place.file, event.format),
            intent: (tool, start.unwrap_or(facts).labels().next()),
            has_key: start.unwrap_or(facts).key.value().is_some(),
            call: facts.ids.first().map(|id| id.value.as_str()),
            fields,
            ids: success.ids(),
            is_sure: false,
        };
        if let Some(field) = success.field_of_its_record(&choice.ids) {
            choice.put_first(&field);
        }
        choice
    }
}

/// One line's success, beside what its call shows.
struct Success<'s> {
    facts: &'s Facts,
    fields: &'s [Named],
    tool: &'s str,
    made: Made<'s>,
    start: Option<&'s Facts>,
    calls: &'s Calls<'s>,
}

impl Success<'_> {
    /// Its receipts, and then its other ids, without those that cannot be the record's.
    fn ids(&self) -> Vec<Named> {
        let Self { facts, tool, made, calls: Calls { vocabulary, .. }, .. } = self;
        let is_spare = |id: &&Named| {
            may_be_an_id(id) && !is_never_a_receipt(id) && !self.was_sent(id) && !facts.receipts.contains(id)
        };
        let spare = self.fields.iter().chain(&facts.parties).filter(is_spare);
        let mut ids = Vec::from_iter(facts.receipts.iter().chain(spare).cloned());
        let is_bookkeeping = |id: &Named| {
            let is_named_so = noun_of(&id.name).is_some_and(|noun| vocabulary.is(&noun, NamePart::Bookkeeping));
            is_named_so && !self.is_its_own(id) && made.rank(id).is_none()
        };
        if facts.receipts.iter().any(|id| !is_bookkeeping(id) && !self.was_sent(id)) {
            ids.retain(|id| !is_bookkeeping(id));
        }
        // A call may choose its record's id, or name the record that it changes.
        let has_new_id = facts.receipts.iter().any(|id| !self.was_sent(id));
        let may_be_its_record = |id: &Named| {
            (!vocabulary.makes_by_name(tool) || noun_of(&id.name).is_none() || made.rank(id).is_some())
                && (!has_new_id || is_named_as_receipt(id, tool, vocabulary))
        };
        ids.retain(|id| !self.was_sent(id) || may_be_its_record(id));
        ids.sort_by_key(|id| has_new_id && self.was_sent(id));
        ids
    }

    fn field_of_its_record(&self, ids: &[Named]) -> Option<String> {
        // An answer may have an id of its own, and hold the record in `data` or under the record's name.
        let is_within = |id: &Named| {
            let outer = id.name.split_once('.').map(|(outer, _)| Named { name: outer.to_owned(), ..id.clone() });
            outer.is_some_and(|outer| outer.name == "data" || self.made.rank(&outer).is_some())
        };
        let is_the_answers = |id: &&Named| !id.name.contains('.') && ids.iter().any(is_within);
        let own = ids.first().filter(|id| self.is_its_own(id) && !self.was_sent(id) && !is_the_answers(id));
        let named = || self.made.likeliest(ids.iter().filter(|id| !self.was_sent(id)));
        own.or_else(named).map(|id| id.name.clone())
    }

    /// What the line is about may be a step on the way, which only mentions the write's record.
    fn is_its_own(&self, id: &Named) -> bool {
        let noun = noun_of(&id.name);
        noun.is_none() || noun == self.facts.noun || role_of(&id.name, self.calls.vocabulary) == Some(Role::Receipt)
    }

    fn was_sent(&self, id: &Named) -> bool {
        let is_in_a_path =
            || self.calls.parents.contains(&*id.value) && noun_of(&id.name).is_some() && self.made.rank(id).is_none();
        self.start.is_some_and(|start| start.carries(&id.value)) || is_in_a_path()
    }
}

fn endpoint_of(facts: &Facts) -> Option<String> {
    facts.request.as_ref()?.endpoint()
}

/// Where a log statement holds another log's receipt, the same field holds its receipt on every line.
fn follow_other_logs(choices: &mut [Choice<'_>]) {
    let known = choices.iter().filter(|it| it.is_sure || it.ids.len() == 1).filter_map(|it| it.ids.first());
    let known: HashSet<&str> = known.map(|id| id.value.as_str()).collect();
    let field = |it: &Choice<'_>| Some((it.format, it.ids.iter().find(|id| known.contains(&*id.value))?.name.clone()));
    let fields: HashMap<Format, String> =
        choices.iter().filter(|it| !it.is_sure && it.ids.len() > 1).filter_map(field).collect();
    for choice in choices.iter_mut().filter(|it| !it.is_sure) {
        if let Some(field) = fields.get(&choice.format) {
            choice.put_first(field);
        }
    }
}

/// Two tries of one intent may show ids that stay and ids that change. Those are two records under one parent, or one
/// record in two messages, and nothing in their names says which.
fn compare_tries(choices: &mut [Choice<'_>]) {
    let mut latest: HashMap<_, usize> = HashMap::default();
    for at in 0..choices.len() {
        let Choice { intent, ids, is_sure: false, .. } = &choices[at] else { continue };
        let names = BTreeSet::from_iter(ids.iter().map(|id| id.name.clone()));
        let Some(before) = latest.insert((*intent, names), at) else { continue };
        let (one, other) = (&choices[before], &choices[at]);
        let (staying, changing): (Vec<&Named>, Vec<&Named>) = other.ids.iter().partition(|id| one.ids.contains(id));
        let (Some(stays), Some(changes)) = (staying.first(), changing.first()) else { continue };
        let are_two_tries = one.format == other.format || one.call.zip(other.call).is_some_and(|(it, next)| it != next);
        let field = match one.made_at().zip(other.made_at()).map(|(first, second)| first == second) {
            _ if !are_two_tries => continue,
            Some(true) => Some(stays.name.clone()),
            Some(false) => Some(changes.name.clone()),
            // A record's own id usually comes first, and only a reference or a key makes a replay.
            None if (**changes == other.ids[0] && !other.has_key) || other.intent.1.is_none() => {
                Some(changes.name.clone())
            }
            None => None,
        };
        for each in [before, at] {
            match &field {
                Some(field) => choices[each].put_first(field),
                None => choices[each].ids.clear(),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::example;

    /// A call times out and is made again, and the supplier logs `record` for each, with `#` as 1 and then 2.
    fn made_twice(tool: &str, record: &str) -> String {
        let [first, second] = ["1", "2"].map(|number| record.replace('#', number));
        let logs = format!(
            "agent.log
            00:00.0 calling tool {tool} our_ref=REQ-7 sailing=SL1053
            00:30.0 tool {tool} timed out
            00:31.0 calling tool {tool} our_ref=REQ-7 sailing=SL1053
            01:01.0 tool {tool} timed out
            supplier.log
            00:05.0 {first} our_ref=REQ-7
            00:35.0 {second} our_ref=REQ-7"
        );
        let action = example::action(&logs, "");
        format!("{} {}", action.effect, action.receipts.join(" "))
    }

    #[test]
    fn the_receipt_is_the_id_of_what_the_tool_makes() {
        for (tool, record) in [
            ("book_crossing", "created vessel_id=VSL-204 crossing_id=XG-66#"),
            ("book_crossing", "created vessel_id=VSL-204 previous_crossing_id=XG-100 crossing_id=XG-66#"),
            ("book_crossing", "created sailing=SL1053 passage=XG-66#"),
            ("ship_pallet", "created depot_id=DP-170 shipment_id=XG-66#"),
            ("hire_van", "station STN-180 created rental agreement XG-66# with van VN-229"),
            ("hire_van", "route RT-554 taken up; deal XG-66# booked"),
            ("hire_van", "POST /stations/STN-180/hires status=201 car_id=CAR-229 location=/hires/XG-66#"),
        ] {
            assert_eq!(made_twice(tool, record), "duplicated XG-661 XG-662", "{record}");
        }
    }

    #[test]
    fn the_time_of_making_tells_two_records_from_two_messages_about_one() {
        let made_at = |second: &str| {
            let body =
                format!(r#"{{"change_id":"CH-99#","sheet_id":"XG-660","created_at":"2026-05-04T10:00:0{second}Z"}}"#);
            made_twice("hire_van", &format!("POST /v2 status=201 body={body}"))
        };
        assert_eq!(made_at("4"), "executed XG-660");
        assert_eq!(made_at("#"), "duplicated CH-991 CH-992");
    }

    #[test]
    fn an_id_that_two_records_share_does_not_make_them_one() {
        let found = made_twice("hire_van", "created depot_id=DP-170 sheet_id=XG-66#");
        assert!(found.contains("duplicated") && !found.contains("DP-170"), "{found:?}");
    }
}
