//! Lines go in, and what they say of other work than calls is dropped.
//!
//! While a call runs, its service polls queues, fills caches and renews secrets, often under the call's own id.

use foldhash::{HashMap, HashSet};

use crate::model::event::{Basis, Facts, Outcome, What};
use crate::parse::parsed_record::ParsedRecord;
use crate::parse::statement::Statement;

pub fn apply(kept: &mut [ParsedRecord]) {
    drop_untagged_ends(kept);
    drop_other_loggers_work(kept);
}

/// Where every call starts under an id or a trace, a bare end with neither is not a call's.
fn drop_untagged_ends(kept: &mut [ParsedRecord]) {
    let is_tagged = |facts: &Facts| !facts.ids.is_empty() || facts.trace.is_some();
    let mut tags_its_calls: HashMap<_, bool> = HashMap::default();
    for parsed in kept.iter() {
        for start in parsed.statements().iter().filter(|it| it.what == What::CallSent) {
            *tags_its_calls.entry(parsed.file()).or_insert(true) &= is_tagged(&start.facts) && parsed.is_general();
        }
    }
    let is_tied = |facts: &Facts| is_tagged(facts) || facts.links().next().is_some() || facts.receipt().is_some();
    for parsed in kept.iter_mut().filter(|parsed| tags_its_calls.get(&parsed.file()) == Some(&true)) {
        parsed.retain(|it| !it.is_bare_end || is_tied(&it.facts));
    }
}

/// That of a logger which never names a tool, in a file where another does.
fn drop_other_loggers_work(kept: &mut [ParsedRecord]) {
    let names_a_tool = |it: &Statement| it.facts.tool.is_some() && it.tool_basis > Basis::Guess;
    let naming = kept.iter().filter(|parsed| parsed.statements().iter().any(names_a_tool));
    let of_calls: HashSet<_> = naming.filter_map(|parsed| Some((parsed.file(), parsed.logger?.id))).collect();
    let files: HashSet<_> = of_calls.iter().map(|&(file, _)| file).collect();
    let is_apart = |parsed: &ParsedRecord| {
        let is_of_calls = parsed.logger.is_none_or(|logger| of_calls.contains(&(parsed.file(), logger.id)));
        files.contains(&parsed.file()) && !is_of_calls && parsed.is_general()
    };
    // From the last line back, with whether the next line under each id goes on with its call.
    let mut goes_on: HashMap<_, bool> = HashMap::default();
    let is_needed = kept.iter().any(is_apart);
    for parsed in kept.iter_mut().rev().filter(|_| is_needed) {
        let file = parsed.file();
        if is_apart(parsed) {
            let is_infrastructure = parsed.logger.is_some_and(|logger| logger.is_infrastructure);
            let is_last_word = |it: &Statement| {
                it.facts.links().any(|link| goes_on.get(&(file, link.to_owned())) != Some(&true))
                    && it.facts.ids.iter().all(|id| goes_on.get(&(file, id.value.clone())) != Some(&true))
            };
            parsed.retain(|it| !(is_infrastructure && is_its_own_work(it)) && (!it.is_bare_end || is_last_word(it)));
        }
        for Statement { what, facts, .. } in parsed.statements().iter().rev() {
            if what.is_start() || (facts.tool.is_some() && what.outcome().is_some()) {
                goes_on.extend(facts.links().map(|link| ((file, link.to_owned()), *what != What::CallSent)));
            }
        }
    }
}

/// A request that fails may have been a try all the same, and a queue's consumer may be what makes the record.
fn is_its_own_work(Statement { what, facts, .. }: &Statement) -> bool {
    let is_a_failed_request = facts.request.is_some() && what.outcome().and_then(Outcome::cause).is_some();
    let is_ours = facts.our_ref.is_some() || facts.key.value().is_some();
    !(is_ours || is_a_failed_request || matches!(what, What::Recorded(_) | What::Unread))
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
