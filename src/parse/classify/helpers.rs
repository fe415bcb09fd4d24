//! All events go in. A name that only looks like a tool's comes out as none where it stands within another tool's call:
//! a function that the tool retries, or the supplier's own name for an operation.

use foldhash::{HashMap, HashSet};

use crate::base::time::Stamp;
use crate::model::event::{Basis, Event, Facts, What};
use crate::model::limits::NEXT_STEP;
use crate::model::place::FileId;

/// A log's latest call of a tool that some line calls a tool.
struct OpenCall {
    facts: Facts,
    began: Option<Stamp>,
}

impl OpenCall {
    /// Whether a start in other words is a step of this call, and no call beside it.
    fn has_step(&self, event: &Event) -> bool {
        let gap = event.stamp.zip(self.began).map(|(step, call)| step.since_midnight - call.since_midnight);
        let is_tied = self.facts.shares_id(&event.facts) || gap.is_some_and(|gap| gap.abs() <= NEXT_STEP);
        is_tied && event.rule != "call_with_arguments" && self.fits(&event.facts)
    }

    fn is_named_by(&self, facts: &Facts) -> bool {
        self.fits(facts) && (self.facts.shares_id(facts) || self.facts.shares_reference_or_key(facts))
    }

    fn fits(&self, facts: &Facts) -> bool {
        let is_new = |link: &str| self.facts.links().all(|own| own != link);
        facts.rpc_id.is_none() && !self.facts.ids_differ(facts) && !facts.reference().is_some_and(is_new)
    }
}

/// Returns the ids and references of the calls in which such a step was done, and may have written something.
pub fn apply(events: &mut Vec<Event>) -> Vec<String> {
    let stated = events.iter().filter(|event| event.tool_basis > Basis::Guess);
    let mut tools: HashSet<String> = stated.filter_map(|event| event.facts.tool.clone()).collect();
    if events.iter().filter_map(|event| event.facts.tool.as_ref()).all(|tool| tools.contains(tool)) {
        return vec![];
    }
    let mut with_steps = Vec::new();
    let starts = events.iter().filter(|event| event.what == What::CallSent && event.tool_basis > Basis::Guess);
    let their_ids: HashSet<String> =
        starts.clone().flat_map(|event| &event.facts.ids).map(|id| id.value.clone()).collect();
    let references = starts.filter_map(|event| Some((event.facts.reference()?.to_owned(), event.line.place.file)));
    let their_references: HashMap<String, FileId> = references.collect();
    let mut suppliers_logs = HashSet::default();
    let mut open: HashMap<(FileId, String), OpenCall> = HashMap::default();
    events.retain_mut(|event| {
        let Some(tool) = event.facts.tool.clone() else { return true };
        let log = (event.line.place.file, event.line.stream.clone());
        if tools.contains(&tool) {
            match event.what {
                What::CallSent => _ = open.insert(log, OpenCall { facts: event.facts.clone(), began: event.stamp }),
                What::CallEnded(_) => _ = open.remove(&log),
                _ => {}
            }
            return true;
        }
        let has_their_id = event.facts.ids.iter().any(|id| their_ids.contains(&id.value));
        let is_within = has_their_id || open.get(&log).is_some_and(|call| call.fits(&event.facts));
        let called_in = event.facts.reference().and_then(|reference| their_references.get(reference));
        let is_for_their_call = called_in.is_some_and(|&file| file != log.0);
        match &event.what {
            What::CallEnded(end) if is_for_their_call && end.succeeded() && event.facts.status == Some(201) => {
                (event.what, event.facts.tool) = (What::RequestEnded(end.clone()), None);
                suppliers_logs.insert(log);
            }
            What::CallMentioned if is_for_their_call && suppliers_logs.contains(&log) => return false,
            What::CallSent | What::CallMentioned if open.get(&log).is_some_and(|call| call.has_step(event)) => {
                // A step's second try is the call's second try.
                (event.what, event.facts.tool) = (What::RetryAnnounced, None);
                return event.facts.attempt > Some(1);
            }
            What::CallSent => _ = tools.insert(tool),
            What::CallEnded(end) if is_within && end.cause().is_some() => {
                (event.what, event.facts.tool) = (What::SomethingFailed(end.clone()), None);
            }
            What::CallEnded(_) if open.get(&log).is_some_and(|call| call.is_named_by(&event.facts)) => {
                with_steps.extend(event.facts.links().map(str::to_owned));
                return false;
            }
            What::RequestSent | What::RequestEnded(_) | What::RetryAnnounced if is_within => event.facts.tool = None,
            _ => {}
        }
        true
    });
    with_steps
}

#[cfg(test)]
mod tests {
    use crate::model::codes::Effect;
    use crate::testing::example;

    #[test]
    fn a_function_that_a_tool_retries_is_no_tool() {
        let logs = "server.log
            00:00.0 calling tool book_van day=4
            00:01.2 Backing off post_booking(...) for 0.7s (Server disconnected)
            00:02.3 POST https://vans.example/bookings status=201 booking_id=BK-7710
            00:02.4 tool book_van succeeded booking_id=BK-7710";
        let action = example::action(logs, "");
        assert_eq!((&*action.tool, action.effect), ("book_van", Effect::MaybeDuplicated));
    }

    #[test]
    fn a_steps_second_try_proves_a_first() {
        for (attempt, effect) in [(1, Effect::Executed), (2, Effect::MaybeDuplicated)] {
            let logs = format!(
                "server.log
                00:00.0 calling tool book_van day=4 call_id=c81f
                00:41.0 Starting ReserveVehicle attempt {attempt} call_id=c81f
                00:42.0 tool book_van succeeded booking_id=BK-7710 call_id=c81f"
            );
            assert_eq!(example::action(&logs, "").effect, effect);
        }
    }

    #[test]
    fn nor_is_the_name_of_the_event_that_logs_its_request() {
        let logs = "server.log
            00:00.0 calling tool book_van day=4 call_id=c81f
            00:00.1 depot_request_send method=POST url=https://vans.example/bookings call_id=c81f
            00:00.3 POST https://vans.example/bookings status=429 call_id=c81f
            00:00.4 tool book_van failed status=429 call_id=c81f";
        assert_eq!(example::action(logs, "").effect, Effect::NotExecuted);
    }

    #[test]
    fn nor_is_the_suppliers_operation_unless_it_has_arguments_of_its_own() {
        let tools = |second: &str| {
            let logs = format!("server.log\n00:00.0 calling tool book_van our_ref=MOVE-81\n00:00.1 {second}");
            example::actions(&logs, "").into_iter().map(|action| action.tool).collect::<Vec<_>>()
        };
        assert_eq!(tools("calling depot.v1.Vans/CreateBooking for MOVE-81"), ["book_van"]);
        assert_eq!(tools(r#"calling send_invoice with {"day":4}"#).len(), 2);
    }
}
