//! Lines go in. A success that may be of other work than a call comes out unconfirmed, or is dropped.
//!
//! "Backup completed" has the form of a call's end, and an id of its own. Only the rest of its log shows that it is none.

use foldhash::{HashMap, HashSet};

use crate::base::text::each_word;
use crate::model::event::{Basis, Cause, Outcome, Request, What, series};
use crate::parse::parsed_record::{ParsedRecord, PartId};
use crate::parse::statement::{Statement, Topic};
use crate::parse::syntax::severity::Severity;
use crate::parse::syntax::tool_names::is_verb;
use crate::parse::vocabulary::Vocabulary;

/// How a log writes of its calls.
#[derive(Default)]
struct Habits {
    tools: HashSet<String>,
    /// Those that name a tool.
    loggers: HashSet<u64>,
    /// Some line that names a tool is a debug line.
    uses_debug: bool,
    names_tools_at_ends: bool,
    /// Some start has no id.
    has_untagged_calls: bool,
    /// Those of the receipts with which its calls end.
    series: HashSet<String>,
    /// Those of the requests that name a host, and so are outbound.
    endpoints: HashSet<Option<String>>,
}

/// How a line compares with those that name a tool.
#[derive(Clone, Copy, PartialEq)]
enum Voice {
    Usual,
    AnotherLogger,
    Debug,
}

/// Returns the ids under which such work was done, so that no refusal clears their calls.
pub fn apply(kept: &mut [ParsedRecord], vocabulary: &Vocabulary) -> Vec<String> {
    let may_be_other_work = |it: &Statement| it.topic.is_some() || is_hostless(it) || may_name_an_event(it, vocabulary);
    if !kept.iter().flat_map(ParsedRecord::statements).any(may_be_other_work) {
        return vec![];
    }
    let mut by_log: HashMap<PartId, Habits> = HashMap::default();
    kept.iter().for_each(|parsed| by_log.entry(parsed.part).or_default().learn(parsed, vocabulary));
    let mut ids = Vec::new();
    for parsed in kept.iter_mut().filter(|parsed| parsed.is_general()) {
        let Some(habits) = by_log.get(&parsed.part).filter(|it| !it.tools.is_empty()) else { continue };
        let voice = habits.voice_of(parsed);
        parsed.retain(|statement| {
            let topic = statement.topic.take().filter(|topic| !habits.is_of_its_work(topic, statement, vocabulary));
            if topic.as_ref().is_some_and(|topic| habits.is_other_work(topic, statement, voice)) {
                ids.extend(statement.facts.ids.iter().map(|id| id.value.clone()));
                return false;
            }
            topic.into_iter().for_each(|topic| doubt(statement, &topic, voice));
            let is_unknown = || statement.facts.tool.as_ref().is_some_and(|tool| !habits.tools.contains(tool));
            let is_an_event = voice != Voice::Usual && may_name_an_event(statement, vocabulary) && is_unknown();
            !is_an_event && !habits.is_inbound(statement, vocabulary)
        });
    }
    ids
}

/// One thing speaks against its being a call's, so it stays, and proves nothing by itself.
fn doubt(statement: &mut Statement, topic: &Topic, voice: Voice) {
    let facts = &mut statement.facts;
    let is_foreign = voice != Voice::Usual && (!topic.words.is_empty() || facts.ids.is_empty());
    // A flag says that something went well, and not what.
    let is_only_flagged = statement.rule == "success_flag" && !topic.words.is_empty();
    match &statement.what {
        What::RequestEnded(_) => facts.is_off_topic = topic.has_subject || topic.words.len() > 1,
        What::Recorded(Outcome::Succeeded) if is_only_flagged => statement.basis = Basis::Guess,
        what if is_a_calm_end(what) && (topic.has_subject || is_foreign) => {
            statement.what = What::CallEnded(Outcome::Unconfirmed);
            (statement.basis, statement.rule) = (Basis::Guess, "other_topic");
            facts.receipts.clear();
        }
        _ => {}
    }
}

/// Only its form makes the name a tool's. It has no verb, as in `points_awarded {...}`, or nothing but an end.
fn may_name_an_event(Statement { what, facts, tool_basis, .. }: &Statement, vocabulary: &Vocabulary) -> bool {
    let guessed = facts.tool.as_deref().filter(|_| *tool_basis == Basis::Guess && facts.labels().next().is_none());
    guessed.is_some_and(|name| match what {
        What::CallSent | What::CallMentioned => !each_word(name).any(|word| is_verb(&word, vocabulary)),
        _ => is_a_calm_end(what) && facts.only_ended && facts.ids.is_empty(),
    })
}

fn is_a_calm_end(what: &What) -> bool {
    matches!(what, What::CallEnded(end) if end.cause().is_none())
}

/// The answer to a request that names no host, and no call.
fn is_hostless(Statement { what, facts, .. }: &Statement) -> bool {
    let names_no_call = facts.tool.is_none() && facts.links().next().is_none();
    matches!(what, What::RequestEnded(_))
        && names_no_call
        && facts.request.as_ref().is_some_and(|it| it.host.is_empty())
}

impl Habits {
    fn learn(&mut self, parsed: &ParsedRecord, vocabulary: &Vocabulary) {
        for statement @ Statement { what, facts, tool_basis, .. } in parsed.statements() {
            let outbound = facts.request.iter().filter(|request| !request.host.is_empty());
            self.endpoints.extend(outbound.map(Request::endpoint));
            let Some(tool) = facts.tool.as_ref().filter(|_| {
                *tool_basis > Basis::Guess || (*what == What::CallSent && !may_name_an_event(statement, vocabulary))
            }) else {
                continue;
            };
            if !self.tools.contains(tool) {
                self.tools.insert(tool.clone());
            }
            self.loggers.extend(parsed.logger.map(|logger| logger.id));
            self.uses_debug |= parsed.level == Severity::Debug;
            self.names_tools_at_ends |= is_a_calm_end(what);
            self.has_untagged_calls |= *what == What::CallSent && facts.ids.is_empty();
            self.series.extend(facts.receipt().map(series).filter(|it| !it.is_empty()).map(str::to_owned));
        }
    }

    fn voice_of(&self, parsed: &ParsedRecord) -> Voice {
        match parsed.logger {
            _ if parsed.level == Severity::Debug && !self.uses_debug => Voice::Debug,
            Some(logger) if !self.loggers.is_empty() && !self.loggers.contains(&logger.id) => Voice::AnotherLogger,
            _ => Voice::Usual,
        }
    }

    /// Two things speak against its being a call's: its words, its voice, or that it lacks what the calls' lines have.
    fn is_other_work(
        &self,
        topic: &Topic,
        statement @ Statement { what, facts, .. }: &Statement,
        voice: Voice,
    ) -> bool {
        let is_untied = facts.ids.is_empty() && facts.tags.is_empty() && facts.rpc_id.is_none();
        let lacks_an_id = is_untied && !self.has_untagged_calls;
        let has_own_words = !topic.words.is_empty();
        if is_a_calm_end(what) {
            return match voice {
                Voice::Usual => topic.has_subject && lacks_an_id,
                Voice::AnotherLogger => topic.has_subject || lacks_an_id || (has_own_words && self.names_tools_at_ends),
                Voice::Debug => has_own_words || lacks_an_id,
            };
        }
        // A library's debug line may be all that tells of a try which broke off.
        let shows_no_try = match what {
            What::Recorded(_) => !facts.ids.is_empty(),
            What::RequestEnded(end) if end.cause().is_none() => {
                return voice == Voice::Debug
                    && facts.request.is_none()
                    && (topic.has_subject || (has_own_words && facts.status.is_none()));
            }
            What::SomethingFailed(end) => {
                matches!(end.cause(), Some(Cause::RateLimited | Cause::Unavailable)) && statement.basis == Basis::Guess
            }
            _ => false,
        };
        voice == Voice::Debug && has_own_words && shows_no_try && facts.request.is_none() && facts.status.is_none()
    }

    fn makes(&self, noun: &str, vocabulary: &Vocabulary) -> bool {
        self.tools.iter().any(|tool| vocabulary.makes(tool, noun) == Some(true))
    }

    /// It holds such a receipt as a call has returned, or names what a tool makes. That is then its kind of record.
    fn is_of_its_work(&self, topic: &Topic, Statement { facts, .. }: &mut Statement, vocabulary: &Vocabulary) -> bool {
        let made = topic.words.iter().find(|noun| self.makes(noun, vocabulary));
        facts.noun = facts.noun.take().or(made.cloned());
        made.is_some()
            || facts.receipts.first().is_some_and(|receipt| self.makes(&receipt.name, vocabulary))
            || facts.receipt().is_some_and(|it| self.series.contains(series(it)))
    }

    /// The service answered it on a route of its own: its requests to others name their hosts, and go elsewhere.
    fn is_inbound(&self, statement: &Statement, vocabulary: &Vocabulary) -> bool {
        let is_elsewhere = |request: &Request| {
            let endpoint = request.endpoint();
            !self.endpoints.contains(&endpoint) && endpoint.is_some_and(|it| !self.makes(&it, vocabulary))
        };
        is_hostless(statement)
            && !self.endpoints.is_empty()
            && statement.facts.request.as_ref().is_some_and(is_elsewhere)
    }
}

#[cfg(test)]
mod tests {
    use crate::model::codes::{Class, Effect};
    use crate::testing::example;

    const OTHER_WORK: [&str; 10] = [
        r#"INFO uploads: upload.completed {"upload_id":"up_6610"}"#,
        r#"INFO loyalty: points_awarded {"points":240}"#,
        "INFO crm: Contact upserted method=PUT url=https://crm.example/contacts/8810 status=200",
        r#"INFO shop.tools: Backup completed {"snapshot_id":"SN-4410","status":"success"}"#,
        r#"INFO shop.tools: Agent run finished {"run":"r-4410"}"#,
        r#"INFO deploy: Rollout finished {"id":"dpl_8Hq2v","status":"success"}"#,
        r#"INFO sync: Directory sync finished result={"created":3}"#,
        r#"DEBUG zod: schema applied result={"success":true}"#,
        "INFO sandbox: Sandbox created sandbox_id=sbx_7710",
        "INFO web: POST /api/bookmarks 201",
    ];

    #[test]
    fn other_work_that_succeeds_after_a_timeout_proves_nothing() {
        for id in ["", "request_id=c81f"] {
            for line in OTHER_WORK {
                let logs = format!(
                    "server.log
                    00:00.0 INFO shop.tools: calling tool book_van day=4 {id}
                    00:10.0 ERROR shop.tools: tool book_van timed out {id}
                    00:11.0 {line}"
                );
                let action = example::action(&logs, "");
                assert_eq!((action.effect, action.receipts.len()), (Effect::Unknown, 0), "{line} {id}");
            }
        }
    }

    #[test]
    fn nor_does_it_end_a_call_that_hangs() {
        for line in OTHER_WORK {
            let logs = format!(
                "server.log
                00:00.0 INFO shop.tools: calling tool book_van day=4 request_id=c81f
                00:00.5 {line}"
            );
            let action = example::action(&logs, "");
            assert_eq!((action.effect, action.class), (Effect::Unknown, Some(Class::UncertainAction)), "{line}");
        }
    }

    #[test]
    fn a_line_about_what_the_tool_makes_is_its_end() {
        let logs = r#"server.log
            00:00.0 INFO shop.tools: calling tool book_van day=4
            00:00.5 INFO shop.tools: Checkout completed {"booking_id":"BK-7710"}"#;
        assert_eq!(example::action(logs, "").receipts, ["BK-7710"]);
    }

    #[test]
    fn nor_does_another_requests_refusal_clear_it() {
        let with = |path: &str| {
            let logs = format!("server.log\n00:00.0 calling tool book_van day=4\n00:00.5 POST {path} status=429");
            example::action(&logs, "").effect
        };
        assert_eq!([with("/login"), with("/bookings")], [Effect::Unknown, Effect::NotExecuted]);
    }

    #[test]
    fn other_traffic_leaves_a_healthy_call_its_one_receipt() {
        let logs = "server.log
            00:00.0 INFO calling tool book_van day=4 request_id=c81f
            00:00.1 INFO POST https://links.example/links status=201 id=LN-4410
            00:00.2 INFO POST https://vans.example/bookings status=201 request_id=c81f
            00:00.3 INFO tool book_van succeeded booking_id=BK-7710 request_id=c81f";
        let action = example::action(logs, "");
        assert_eq!((action.class, action.receipts), (None, vec!["BK-7710".to_owned()]));
    }

    #[test]
    fn the_services_own_routes_are_no_tries_of_a_call() {
        let logs = "server.log
            00:00.0 INFO calling tool book_van day=4
            00:00.1 INFO POST /api/bookmarks 201
            00:00.2 INFO POST https://vans.example/bookings status=429
            00:00.3 ERROR tool book_van failed status=429";
        assert_eq!(example::action(logs, "").effect, Effect::NotExecuted);
    }
}
