//! Events go in, with the lines that may tell of a write and have no id. A refusal comes out marked if such a line, or a
//! failure that names nothing, stands between it and its call's start.
//!
//! Libraries seldom log the call's id, so only its place ties an `INSERT` or an SDK's timeout to the call.

use std::ops::Range;

use foldhash::HashMap;

use crate::model::event::{Event, Outcome, Sign, What};
use crate::model::place::{FileId, Place};
use crate::parse::parsed_record::{ParsedRecord, StepClues};
use crate::parse::syntax::names::tokens;

pub struct NearbyStep {
    pub place: Place,
    pub stream: String,
    pub clues: StepClues,
}

impl NearbyStep {
    pub fn take_from(parsed: &mut ParsedRecord) -> Option<Self> {
        Some(Self { clues: parsed.step.take()?, place: parsed.place(), stream: parsed.stream().to_owned() })
    }
}

/// The lines of a file between a call's start and its refusal.
pub type RefusedCall = (FileId, Range<u64>);

pub fn mark_refusals(mut steps: Vec<NearbyStep>, events: &mut [Event]) -> Vec<RefusedCall> {
    let may_have_run = |event: &&Event| {
        let cause = if let What::SomethingFailed(failure) = &event.what { failure.cause() } else { None };
        cause.is_some_and(|cause| !cause.did_not_run() && !cause.is_vague()) && event.facts.links().next().is_none()
    };
    steps.extend(events.iter().filter(may_have_run).map(|Event { line, facts, .. }| NearbyStep {
        place: line.place,
        stream: line.stream.clone(),
        clues: StepClues::Line { tags: facts.tags.clone(), references: vec![] },
    }));
    steps.sort_by_key(|step| step.place);
    let mut calls = Vec::new();
    for Refusal { start, at: refusal, shows_requests } in refusals(events) {
        let (Event { line: first, facts, .. }, last) = (&events[start], events[refusal].line.place);
        // A log may run newest first.
        let (top, bottom) = (first.place.min(last), first.place.max(last));
        let below = &steps[steps.partition_point(|step| step.place <= top)..];
        let may_be_its_own = |NearbyStep { stream, clues, .. }: &NearbyStep| match clues {
            StepClues::Progress(token) => tokens(&first.text).any(|held| held == token),
            // A client's own lines tell nothing of what the tool did.
            _ if *stream != first.stream || !shows_requests => false,
            StepClues::Line { tags, references } if references.is_empty() => {
                tags.first().zip(facts.tags.first()).is_none_or(|(one, other)| one == other)
            }
            StepClues::Line { references, .. } => references.iter().any(|named| facts.reference() == Some(named)),
        };
        calls.push((last.file, top.line..bottom.line));
        if below.iter().take_while(|step| step.place < bottom).any(may_be_its_own)
            && let What::CallEnded(Outcome::Failed(failure)) | What::RequestEnded(Outcome::Failed(failure)) =
                &mut events[refusal].what
        {
            failure.remarks.sign.get_or_insert(Sign::NearbyStep);
        }
    }
    calls
}

/// The positions of a call's start and of its refusal.
struct Refusal {
    start: usize,
    at: usize,
    /// Its log shows the call's requests.
    shows_requests: bool,
}

/// Those in a log that shows the call's requests, or its frames.
fn refusals(events: &[Event]) -> Vec<Refusal> {
    let is_refusal = |event: &Event| event.what.outcome().and_then(Outcome::cause).is_some_and(|it| it.did_not_run());
    if !events.iter().any(is_refusal) {
        return vec![];
    }
    let is_a_frame = |event: &Event| event.line.text.contains("jsonrpc");
    let (mut starts, mut last_requests, mut found) = (HashMap::default(), HashMap::default(), Vec::new());
    for (at, event) in events.iter().enumerate() {
        let log = (event.line.place.file, event.line.stream.as_str());
        let links = || event.facts.links().chain(event.facts.rpc_id.as_deref().filter(|_| is_a_frame(event))).map(Some);
        match event.what {
            What::CallSent => starts.extend(links().chain([None]).map(|link| ((log, link), at))),
            What::RequestSent | What::RequestEnded(_) => _ = last_requests.insert(log, at),
            _ => {}
        }
        let start = || match links().next() {
            Some(_) => links().find_map(|link| starts.get(&(log, link))),
            None => starts.get(&(log, None)),
        };
        if let Some(&start) = is_refusal(event).then(start).flatten() {
            let shows_requests = last_requests.get(&log) > Some(&start);
            found.extend((shows_requests || is_a_frame(event)).then_some(Refusal { start, at, shows_requests }));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use crate::model::codes::Effect::{self, NotExecuted, Unknown};
    use crate::testing::example;

    fn effect(before: &str, within: &str, settings: &str) -> Effect {
        let logs = format!(
            "server.log
            00:00.0 {before}
            00:01.0 INFO [pool-1] calling tool create_order request_id=c81f
            00:01.1 {within}
            00:01.3 WARN [pool-1] POST https://shop.example/orders status=429 request_id=c81f
            00:01.4 ERROR [pool-1] tool create_order failed status=429 request_id=c81f"
        );
        example::action(&logs, settings).effect
    }

    const INSERT: &str = "DEBUG [pool-1] insert into orders (sku) values (?)";
    const IDLE: &str = "DEBUG pool is idle";

    #[test]
    fn a_write_or_a_timeout_with_no_id_keeps_the_refusal_from_clearing_the_call() {
        for within in
            [INSERT, "INFO feed.xml uploaded", "WARN Encountered httpx.ReadTimeout", "INFO far end hung up, moving on"]
        {
            assert_eq!(effect(IDLE, within, ""), Unknown, "{within}");
        }
    }

    #[test]
    fn so_does_a_notice_of_the_calls_own_progress() {
        for (token, expected) in [("p-81", Unknown), ("p-92", NotExecuted)] {
            let logs = format!(
                r#"wire.log
                00:00.0 --> {{"jsonrpc":"2.0","id":4,"method":"tools/call","params":{{"name":"book_vans","_meta":{{"progressToken":"p-81"}}}}}}
                00:00.6 <-- {{"jsonrpc":"2.0","method":"notifications/progress","params":{{"progressToken":"{token}","progress":3}}}}
                00:00.9 <-- {{"jsonrpc":"2.0","id":4,"error":{{"code":-32602,"message":"Tool book_vans not found"}}}}"#
            );
            assert_eq!(example::action(&logs, "").effect, expected, "{token}");
        }
    }

    #[test]
    fn unless_it_is_outside_the_call_on_another_thread_or_ruled_out_by_the_config() {
        assert_eq!(effect(INSERT, IDLE, ""), NotExecuted);
        assert_eq!(effect(IDLE, &INSERT.replace("pool-1", "pool-2"), ""), NotExecuted);
        assert_eq!(effect(IDLE, INSERT, "single_request = true"), NotExecuted);
    }

    #[test]
    fn a_list_of_headers_does_so_only_if_one_is_not_routine() {
        let listed =
            |more: &str| format!("DEBUG request_id=c81f headers X-RateLimit-Limit=5 Cache-Control=private {more}");
        assert_eq!(effect(IDLE, &listed(""), ""), NotExecuted);
        for more in ["X-Shelf-Stage=held", "Location=/orders/PW-7712"] {
            assert_eq!(effect(IDLE, &listed(more), ""), Unknown, "{more}");
        }
    }

    #[test]
    fn a_read_or_a_check_under_the_calls_id_does_not() {
        assert_eq!(effect(IDLE, "DEBUG SELECT bay FROM vans request_id=c81f", ""), NotExecuted);
        assert_eq!(effect(IDLE, "DEBUG input validation passed request_id=c81f", ""), NotExecuted);
    }
}
