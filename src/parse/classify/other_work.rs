//! Lines go in, and what they say of other work than calls is dropped.
//!
//! While a call runs, its service polls queues, fills caches and renews secrets, often under the call's own id.

use foldhash::{HashMap, HashSet};

use super::other_topics;
use crate::model::event::{Basis, Facts, Outcome, Request, What};
use crate::parse::parsed_record::ParsedRecord;
use crate::parse::statement::Statement;
use crate::parse::vocabulary::Vocabulary;

/// Returns the ids under which such work sent a write, so that no refusal clears their calls.
pub fn apply(kept: &mut [ParsedRecord], vocabulary: &Vocabulary) -> Vec<String> {
    drop_untagged_ends(kept);
    [drop_other_loggers_work(kept, vocabulary), other_topics::apply(kept, vocabulary)].concat()
}

/// Where every call starts under an id or a trace, a bare end with neither is not a call's.
fn drop_untagged_ends(kept: &mut [ParsedRecord]) {
    let is_tagged = |facts: &Facts| !facts.ids.is_empty() || facts.trace.is_some();
    let mut tags_its_calls: HashMap<_, bool> = HashMap::default();
    for parsed in kept.iter() {
        for start in parsed.statements().iter().filter(|it| it.what == What::CallSent) {
            *tags_its_calls.entry(parsed.part).or_insert(true) &= is_tagged(&start.facts) && parsed.is_general();
        }
    }
    let is_tied = |facts: &Facts| is_tagged(facts) || facts.links().next().is_some() || facts.receipt().is_some();
    for parsed in kept.iter_mut().filter(|parsed| tags_its_calls.get(&parsed.part) == Some(&true)) {
        parsed.retain(|it| !it.is_unattributed_end || is_tied(&it.facts));
    }
}

/// That of a logger which never names a tool, in a log where another does.
fn drop_other_loggers_work(kept: &mut [ParsedRecord], vocabulary: &Vocabulary) -> Vec<String> {
    let (mut of_calls, mut tools) = (HashSet::default(), HashMap::<_, HashSet<String>>::default());
    for (parsed, logger) in kept.iter().filter_map(|parsed| Some((parsed, parsed.logger.filter(|it| it.is_sure)?))) {
        let named = parsed.statements().iter().filter(|it| it.tool_basis > Basis::Guess);
        for tool in named.filter_map(|it| it.facts.tool.as_ref()) {
            of_calls.insert((parsed.part, logger.id));
            tools.entry(parsed.part).or_default().insert(tool.clone());
        }
    }
    // From the last line back, with whether the next line under each id goes on with its call.
    let (mut goes_on, mut writing) = (HashMap::<_, bool>::default(), Vec::new());
    for parsed in kept.iter_mut().rev() {
        let part = parsed.part;
        let Some(tools) = tools.get(&part) else {
            let is_infrastructure = parsed.logger.is_some_and(|it| it.is_infrastructure) && parsed.is_general();
            let is_a_loose_failure =
                |it: &Statement| matches!(it.what, What::SomethingFailed(_)) && it.facts.links().next().is_none();
            parsed.retain(|it| !(is_infrastructure && is_a_loose_failure(it)));
            continue;
        };
        if let Some(logger) =
            parsed.logger.filter(|it| it.is_sure && !of_calls.contains(&(part, it.id)) && parsed.is_general())
        {
            let is_other_work = |it: &Statement| logger.is_infrastructure && !may_be_a_calls(it, tools, vocabulary);
            let is_last_word = |facts: &Facts| {
                let goes_on = |link: &str| goes_on.get(&(part, link.to_owned())) == Some(&true);
                facts.links().next().is_some() && !facts.links().any(goes_on)
            };
            let writes = parsed.statements().iter().filter(|it| it.facts.writes() == Some(true) && is_other_work(it));
            writing.extend(writes.flat_map(|it| &it.facts.ids).map(|id| id.value.clone()));
            parsed.retain(|it| !is_other_work(it) && (!it.is_unattributed_end || is_last_word(&it.facts)));
        }
        for Statement { what, facts, .. } in parsed.statements().iter().rev() {
            if what.is_start() || (facts.tool.is_some() && what.outcome().is_some()) {
                goes_on.extend(facts.links().map(|link| ((part, link.to_owned()), *what != What::CallSent)));
            }
        }
    }
    writing
}

/// A request that fails may have been a try all the same, and a queue's consumer may be what makes the record.
fn may_be_a_calls(Statement { what, facts, .. }: &Statement, tools: &HashSet<String>, vocabulary: &Vocabulary) -> bool {
    let is_a_failed_request = facts.request.is_some() && what.outcome().and_then(Outcome::cause).is_some();
    let is_made = |noun: String| tools.iter().any(|tool| vocabulary.makes(tool, &noun) == Some(true));
    let is_ours = facts.our_ref.is_some() || facts.key.value().is_some();
    let is_a_tools_request = || facts.request.as_ref().and_then(Request::endpoint).is_some_and(is_made);
    is_ours || is_a_failed_request || matches!(what, What::Recorded(_) | What::Unread) || is_a_tools_request()
}

#[cfg(test)]
mod tests {
    use crate::model::codes::{Class, Effect};
    use crate::testing::example;

    fn effect(between: &str, ending: &str) -> Effect {
        let logs = format!(
            "server.log
            00:00.0 INFO shop.tools: calling tool book_van day=4 request_id=c81f
            00:00.1 {between}
            00:00.2 DEBUG shop.http: sending POST https://vans.example/bookings request_id=c81f
            {ending}"
        );
        example::action(&logs, "").effect
    }

    const CHATTER: [&str; 5] = [
        "DEBUG catalog.feed: poll returned 0 messages",
        "INFO shop.audit: record delivered successfully request_id=c81f",
        "INFO vault: PUT https://secrets.example/v1/leases/renew status=200 request_id=c81f",
        "INFO sqlalchemy.engine: SELECT vans.timeout_s, vans.failed_at FROM vans request_id=c81f",
        "INFO cron: job rotate_logs finished in 211 ms",
    ];

    #[test]
    fn another_loggers_work_neither_ends_a_call_nor_proves_it() {
        for line in CHATTER {
            assert_eq!(effect(line, ""), Effect::Unknown, "{line}");
        }
    }

    #[test]
    fn a_write_that_it_sent_may_still_be_the_tools() {
        let refusal = "00:00.3 WARN shop.http: POST https://vans.example/bookings status=429 request_id=c81f
            00:00.4 ERROR shop.tools: tool book_van failed status=429 request_id=c81f";
        assert_eq!(effect(CHATTER[0], refusal), Effect::NotExecuted);
        assert_eq!(effect(CHATTER[2], refusal), Effect::Unknown);
        let booked = "INFO shop.consumer: POST https://vans.example/vans status=201 request_id=c81f";
        assert_eq!(effect(booked, refusal), Effect::Executed);
    }

    #[test]
    fn a_bare_end_without_the_calls_id_is_not_its_end() {
        let logs = "server.log
            00:00.0 calling tool book_van day=4 request_id=c81f
            00:01.0 poll returned 0 messages";
        assert_eq!(example::action(logs, "").class, Some(Class::UncertainAction));
    }

    #[test]
    fn another_loggers_work_is_no_further_try() {
        let ending = "00:00.8 INFO shop.http: POST https://vans.example/bookings status=201 request_id=c81f
            00:00.9 INFO shop.tools: tool book_van succeeded booking_id=BK-7710 request_id=c81f";
        for line in CHATTER {
            assert_eq!(effect(line, ending), Effect::Executed, "{line}");
        }
        assert_eq!(effect("WARN shop.retry: read timed out request_id=c81f", ending), Effect::MaybeDuplicated);
    }
}
