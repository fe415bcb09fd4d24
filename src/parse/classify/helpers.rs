//! All events go in. A name that only looks like a tool's comes out as none where it stands within another tool's call:
//! `post_credit` in a retry's warning, or `bank_request` on the call's own request.

use foldhash::{HashMap, HashSet};

use crate::model::event::{Basis, Event, What};
use crate::model::place::FileId;

pub fn apply(events: &mut [Event]) {
    let is_stated = |event: &&Event| event.tool_basis > Basis::Guess;
    let stated: HashSet<String> = events.iter().filter(is_stated).filter_map(|it| it.facts.tool.clone()).collect();
    let starts = events.iter().filter(|event| event.what == What::CallSent).filter(is_stated);
    let their_ids: HashSet<String> = starts.flat_map(|event| &event.facts.ids).map(|id| id.value.clone()).collect();
    let mut is_in_a_call: HashMap<FileId, bool> = HashMap::default();
    let started: HashSet<String> =
        events.iter().filter(|event| event.what == What::CallSent).filter_map(|it| it.facts.tool.clone()).collect();
    for Event { what, facts, line, .. } in events {
        let Some(tool) = &facts.tool else { continue };
        if stated.contains(tool) || started.contains(tool) {
            if matches!(what, What::CallSent | What::CallEnded(_)) {
                is_in_a_call.insert(line.place.file, *what == What::CallSent && stated.contains(tool));
            }
            continue;
        }
        let is_within = match facts.links().next() {
            Some(_) => facts.ids.iter().any(|id| their_ids.contains(&id.value)),
            None => is_in_a_call.get(&line.place.file) == Some(&true) && facts.rpc_id.is_none(),
        };
        match what {
            What::CallEnded(end) if is_within && end.cause().is_some() => *what = What::SomethingFailed(end.clone()),
            What::RequestSent | What::RequestEnded(_) | What::RetryAnnounced if is_within => {}
            _ => continue,
        }
        facts.tool = None;
    }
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
    fn nor_is_the_name_of_the_event_that_logs_its_request() {
        let logs = "server.log
            00:00.0 calling tool book_van day=4 call_id=c81f
            00:00.1 depot_request_send method=POST url=https://vans.example/bookings call_id=c81f
            00:00.3 POST https://vans.example/bookings status=429 call_id=c81f
            00:00.4 tool book_van failed status=429 call_id=c81f";
        assert_eq!(example::action(logs, "").effect, Effect::NotExecuted);
    }
}
