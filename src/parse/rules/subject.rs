//! A line's signals and its outcome go in; what the line is about comes out: a call, a request, a record or nothing.

use serde_json::Value;

use super::signals::Signals;
use crate::base::text::{each_word, is_one_of};
use crate::model::event::{Body, Cause, Outcome, RuleId, What};
use crate::parse::syntax::http::Exchange;
use crate::parse::syntax::severity::Severity;
use crate::parse::vocabulary::{NamePart, Role, Sense};

struct EndRule {
    when: fn(&Signals<'_>, &Outcome) -> bool,
    gives: fn(Outcome) -> What,
}

/// What ended. The first that holds decides, and a line that meets none says nothing.
const ENDS: [EndRule; 9] = [
    // "Rejected the draft: missing evidence"
    EndRule {
        when: |line, _| line.senses.has(Sense::EvidenceMissed) && !line.names_a_tool() && line.facts.request.is_none(),
        gives: |_| What::EvidenceMissed,
    },
    // "order PO-7 created"
    EndRule {
        when: |line, outcome| {
            let is_traceable = line.has_link() || line.facts.receipt().is_some();
            made_a_record(line, outcome) && !line.speaks_of_a_call() && line.facts.status.is_none() && is_traceable
        },
        gives: What::Recorded,
    },
    // "supplier responded 201", but not "supplier catalogue loaded"
    EndRule {
        when: |line, outcome| {
            // A lone word, as in `result=success`, may be about anything. So may a debug line's count of nothing.
            let found_nothing = |body: &Body| body.empty && line.line.level > Severity::Debug;
            let has_data = |body: &Body| found_nothing(body) || !body.shape.is_empty() || body.items.len() > 1;
            let shows_result = line.facts.status.is_some()
                || line.facts.receipt().is_some()
                || line.facts.body.as_deref().is_some_and(has_data);
            let is_tied = line.has_method() || line.has_link() || line.tool.is_some();
            line.is_about_the_supplier() && (shows_result || is_tied || outcome.cause().is_some())
        },
        gives: What::RequestEnded,
    },
    // "Response 201 CREATED"
    EndRule {
        when: |line, _| line.is_unnamed_answer() && line.tool.is_none() && !line.has_link(),
        gives: What::RequestEnded,
    },
    // "tool book_van failed", "#31 << ok {...}"
    EndRule {
        when: |line, outcome| line.tool.is_some() || line.senses.has(Sense::Call) || is_bare_answer(line, outcome),
        gives: What::CallEnded,
    },
    // "status=429 request_id=c-81"
    EndRule {
        when: |line, _| {
            let is_tied = line.has_link() || line.facts.receipt().is_some() || line.facts.body.is_some();
            line.facts.status.is_some() && (is_tied || line.line.prose.contains("HTTP"))
        },
        gives: What::RequestEnded,
    },
    // "httpx.ReadTimeout"
    EndRule {
        when: |line, outcome| {
            let stands_out = line.line.level >= Severity::Unstated || line.senses.has(Sense::Failed);
            let is_tied = line.has_link() || line.facts.rpc_id.is_some();
            outcome.cause().is_some_and(|cause| is_tied || (stands_out && cause != Cause::Unexplained))
        },
        gives: What::SomethingFailed,
    },
    // "done request_id=c-81"
    EndRule {
        when: |line, outcome| {
            outcome.cause().is_none()
                && !line.facts.ids.is_empty()
                && line.senses.any(&[Sense::Finished, Sense::Succeeded])
        },
        gives: What::CallEnded,
    },
    // "our_ref=MOVE-81 receipt=VAN-310"
    EndRule {
        when: |line, outcome| {
            outcome.cause().is_none() && line.has_link() && line.facts.receipt().is_some() && !only_found(line)
        },
        gives: What::Recorded,
    },
];

struct StartRule {
    name: RuleId,
    when: fn(&Signals<'_>) -> bool,
    gives: &'static [What],
}

/// What began, likewise.
const STARTS: [StartRule; 7] = [
    StartRule {
        name: "evidence_missed",
        when: |line| line.senses.has(Sense::EvidenceMissed),
        gives: &[What::EvidenceMissed],
    },
    StartRule {
        name: "progress",
        when: |line| line.senses.has(Sense::Progress) || only_announces_a_retry(line),
        gives: &[],
    },
    StartRule {
        name: "call_forwarded",
        when: |line| sends_a_request(line) && forwards_a_call(line),
        gives: &[What::CallSent, What::RequestSent],
    },
    StartRule { name: "request_sent", when: sends_a_request, gives: &[What::RequestSent] },
    StartRule {
        name: "call_with_arguments",
        when: |line| {
            line.tool.is_some()
                && (line.has_arguments() || line.line.value(Role::Arguments).is_some_and(Value::is_array))
        },
        gives: &[What::CallSent],
    },
    StartRule { name: "start_words", when: starts_a_call, gives: &[What::CallSent] },
    StartRule {
        name: "tool_named",
        when: |line| line.tool.is_some() && (line.names_a_tool() || has_start_word(line) || has_particulars(line)),
        gives: &[What::CallMentioned],
    },
];

pub fn of_end(line: &Signals<'_>, outcome: Outcome) -> Option<What> {
    // A model's or a token's 200 ends no call, though its line names the tool that asked.
    let is_an_errand = line.exchange.as_ref().is_some_and(|it| it.incidental && !it.carries_mcp);
    if is_an_errand && line.facts.status.is_some() && outcome.cause().is_none() && line.facts.body.is_none() {
        return None;
    }
    let is_interim = line.facts.status.is_some_and(|code| code < 200);
    if is_interim || (line.tool.is_none() && line.line.structures.iter().any(is_a_models_message)) {
        return None;
    }
    // "arguments validated successfully"
    let is_only_words = line.facts.body.is_none() && line.facts.status.is_none() && line.facts.receipts.is_empty();
    let passes_a_check = line.vocabulary.has(&line.speech, NamePart::Check) && outcome.cause().is_none();
    if is_only_words && passes_a_check && !line.senses.any(&[Sense::Call, Sense::Created]) {
        return None;
    }
    // "Registered tool book_van (timeout 30s)"
    let registers = line.senses.has(Sense::Startup) && line.speech.to_ascii_lowercase().starts_with("register");
    if registers && line.line.level <= Severity::Info && line.error.is_empty() {
        return None;
    }
    if is_beside_the_point(line) {
        let has_failed = outcome.cause().is_some();
        return match line.names_a_tool() {
            true => (has_failed && line.facts.status.is_none()).then_some(What::SomethingFailed(outcome)),
            false => (has_failed && line.senses.has(Sense::Startup)).then_some(What::StartupFailed),
        };
    }
    ENDS.iter().find(|rule| (rule.when)(line, &outcome)).map(|rule| (rule.gives)(outcome))
}

pub fn of_start(line: &Signals<'_>) -> (RuleId, &'static [What]) {
    // With no host, a request that carries MCP is the server's own traffic.
    let is_outbound = |it: &Exchange| {
        it.incidental
            && it.request.method.is_some()
            && (!it.request.host.is_empty() || (!it.carries_mcp && line.line.prose.contains(" HTTP/")))
    };
    if is_beside_the_point(line) && line.exchange.as_ref().is_some_and(is_outbound) {
        return ("other_request", &[What::OtherRequestSent]);
    }
    let rule = STARTS.iter().find(|rule| (rule.when)(line)).filter(|_| !is_beside_the_point(line));
    rule.map_or(("retry_words", &[]), |rule| (rule.name, rule.gives))
}

/// Start-up, housekeeping, and the HTTP that only carries MCP.
pub fn is_beside_the_point(line: &Signals<'_>) -> bool {
    let is_linked = line.facts.our_ref.is_some() || line.facts.key.value().is_some();
    let incidental = line.exchange.as_ref().is_some_and(|exchange| exchange.incidental);
    let unrelated = line.senses.any(&[Sense::Unrelated, Sense::Startup])
        || line.vocabulary.senses(&line.line.logger).has(Sense::Unrelated);
    if line.names_a_tool() || (line.tool.is_some() && is_linked) {
        (incidental || unrelated) && !line.speaks_of_a_call() && line.line.value(Role::Arguments).is_none()
    } else {
        (incidental && !line.line.prose.contains("tools/call")) || (unrelated && !is_linked && !line.has_method())
    }
}

fn is_a_models_message(structure: &Value) -> bool {
    structure["role"] == "assistant" || structure["choices"][0]["message"]["role"] == "assistant"
}

fn made_a_record(line: &Signals<'_>, outcome: &Outcome) -> bool {
    (line.senses.has(Sense::Replayed) || (line.senses.has(Sense::Created) && !only_found(line))) && outcome.succeeded()
}

/// "Found epic OPS-88, created last week", "original receipt SR-7 found"
fn only_found(line: &Signals<'_>) -> bool {
    let reach = line.vocabulary.senses(&line.line.prose).first(&[Sense::Created]).map_or(usize::MAX, |at| at.min(1));
    each_word(&line.speech).take(reach).any(|word| is_one_of(&word, &["found", "loaded", "fetched", "retrieved"]))
}

fn is_bare_answer(line: &Signals<'_>, outcome: &Outcome) -> bool {
    let facts = &line.facts;
    let opens_as_an_answer = line.senses.first(&[Sense::Finished]).is_some_and(|at| at < 3);
    let is_tied = !facts.ids.is_empty() || facts.rpc_id.is_some() || line.line.flag(Role::ErrorFlag).is_some();
    let is_mcp_error = line.line.value(Role::Result).is_some_and(|result| result["isError"] == true);
    (line.line.value(Role::Result).is_some() && (is_tied || is_mcp_error))
        || (facts.body.is_some() && facts.status.is_none() && opens_as_an_answer && !made_a_record(line, outcome))
}

fn has_start_word(line: &Signals<'_>) -> bool {
    line.senses.any(&Sense::STARTS) || line.senses.has(Sense::Created)
}

fn has_particulars(line: &Signals<'_>) -> bool {
    line.has_link() || !line.facts.arguments.is_empty()
}

/// "Retry: calling X" is the retry itself.
fn only_announces_a_retry(line: &Signals<'_>) -> bool {
    let starts = line.tool.is_some() && (line.senses.any(&Sense::STARTS) || line.line.value(Role::Arguments).is_some());
    line.senses.any(&[Sense::Retrying, Sense::Retried]) && !sends_a_request(line) && !starts
}

fn sends_a_request(line: &Signals<'_>) -> bool {
    // In "asking the carrier bridge to run book_van", the tool is what is asked for.
    let ends_in_the_tool = || {
        let tool = line.tool.as_ref().filter(|tool| tool.in_prose && tool.certain);
        let after = tool.and_then(|tool| line.line.prose.split_once(&tool.name));
        after.is_some_and(|(_, after)| !line.vocabulary.senses(after).has(Sense::Supplier))
    };
    let goes_to_supplier = line.senses.has(Sense::Forwarded)
        || (line.senses.has(Sense::Supplier) && has_start_word(line) && !ends_in_the_tool());
    line.has_method() || (goes_to_supplier && (line.tool.is_some() || line.has_link() || line.facts.request.is_some()))
}

fn forwards_a_call(line: &Signals<'_>) -> bool {
    let says_call = line.senses.has(Sense::Call) && !line.senses.has(Sense::Supplier);
    let receives = line.senses.first(&[Sense::Received]).is_some_and(|at| at < 3);
    let names_the_method = line.line.prose.contains("tools/call");
    if line.tool.is_some() {
        says_call || receives || names_the_method
    } else {
        names_the_method && has_start_word(line)
    }
}

fn starts_a_call(line: &Signals<'_>) -> bool {
    let says_call = line.senses.has(Sense::Call);
    match &line.tool {
        Some(tool) if tool.certain => {
            has_start_word(line)
                || (says_call && (has_particulars(line) || line.speech.to_ascii_lowercase().contains("call")))
        }
        Some(_) => has_start_word(line) && (has_particulars(line) || says_call),
        None => has_start_word(line) && line.speech.contains("tools/call"),
    }
}
