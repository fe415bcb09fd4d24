//! All events go in. They come out without the 200 with which a web framework hands a call's answer to the MCP client.
//!
//! `Completed 200 OK` names no request, so it would pass for the supplier's answer, even after a refusal.

use foldhash::HashMap;

use crate::base::time::Stamp;
use crate::model::event::{Event, UNNAMED_ANSWER, What};
use crate::model::limits::AT_ONCE;

/// What one thread, or one id, has logged since its call began.
#[derive(Default)]
struct Call {
    sent: usize,
    answered: usize,
    ended: Option<Stamp>,
}

impl Call {
    /// Takes in its next event, and says whether that is the framework's answer.
    fn note(&mut self, event: &Event) -> bool {
        let ended = self.ended.take();
        let gap = event.stamp.zip(ended).map(|(now, then)| now.since_midnight - then.since_midnight);
        let awaits_nothing = self.sent > 0 && self.answered >= self.sent;
        if is_an_unnamed_200(event) && awaits_nothing && gap.is_some_and(|gap| gap.abs() <= AT_ONCE) {
            return true;
        }
        match event.what {
            What::CallSent => *self = Self::default(),
            What::RequestSent => self.sent += 1,
            What::RequestEnded(_) => self.answered += 1,
            What::CallEnded(_) if event.rule == UNNAMED_ANSWER && event.facts.tool.is_none() => self.answered += 1,
            What::CallEnded(_) if event.facts.tool.is_some() => self.ended = event.stamp,
            _ => {}
        }
        false
    }
}

fn is_an_unnamed_200(Event { what, facts, .. }: &Event) -> bool {
    let names_nothing = facts.request.is_none() && facts.tool.is_none() && facts.receipts.is_empty();
    facts.status == Some(200) && names_nothing && what.outcome().is_some_and(|outcome| outcome.cause().is_none())
}

pub fn drop(events: &mut Vec<Event>) {
    if !events.iter().any(is_an_unnamed_200) {
        return;
    }
    let mut calls: HashMap<_, Call> = HashMap::default();
    events.retain(|event| {
        let Event { line, facts, .. } = event;
        let owner = facts.ids.first().map_or_else(|| facts.tags.concat(), |id| id.value.clone());
        !calls.entry((line.place.file, line.stream.clone(), owner)).or_default().note(event)
    });
}

#[cfg(test)]
mod tests {
    use crate::model::codes::Effect::{self, Executed, NotExecuted};
    use crate::testing::example;

    fn effect(answer: &str, failure: &str) -> Effect {
        let logs = format!(
            "server.log
            00:00.0 INFO [pool-1] calling tool create_order
            00:00.1 INFO [pool-1] HTTP POST https://shop.example/orders
            00:00.2 INFO [pool-2] calling tool get_stock
            00:00.2 INFO [pool-2] HTTP GET https://shop.example/stock
            00:00.4 INFO [pool-1] {answer}
            00:00.5 ERROR [pool-1] tool create_order failed: {failure}
            00:00.5 INFO [pool-1] Response 200 OK
            00:00.9 INFO [pool-2] Response 200 OK
            00:00.9 INFO [pool-2] tool get_stock succeeded"
        );
        example::actions(&logs, "")[0].effect
    }

    #[test]
    fn a_200_just_after_the_call_is_the_suppliers_only_if_a_request_awaits_one() {
        assert_eq!(effect("Response 422 UNPROCESSABLE_ENTITY", "status=422"), NotExecuted);
        assert_eq!(effect("waiting", "timed out"), Executed);
    }
}
