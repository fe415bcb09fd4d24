//! A line goes in; its statements come out. This applies the tables of `ending` and `subject`, and adds the tries that
//! a line lists or announces.

use super::cause::{self, Shown};
use super::signals::Signals;
use super::wording::without_values;
use super::{ending, receipts, subject, topic};
use crate::base::text::{each_word, plain};
use crate::model::codes::Hop;
use crate::model::event::{Basis, Claim, Facts, Named, Outcome, UNNAMED_ANSWER, What};
use crate::parse::facts::identifiers;
use crate::parse::layouts::layout::{Forced, Ruling};
use crate::parse::statement::Statement;
use crate::parse::syntax::line::{Field, Line};
use crate::parse::syntax::tool_names::Known;
use crate::parse::syntax::value::scalar;
use crate::parse::syntax::{dump, token};
use crate::parse::vocabulary::{NamePart, Role, Sense, Vocabulary};

pub fn read(line: &Line, ruling: &Ruling, vocabulary: &Vocabulary, known: &Known) -> Vec<Statement> {
    if ruling.event.is_none() && dump::lists_headers(line) {
        return vec![];
    }
    let mut line = Signals::of(line, ruling, vocabulary, known);
    let outcome = ending::read(&mut line);
    if outcome.is_none() {
        receipts::place_id(&mut line, false);
        identifiers::add_arguments(&mut line.facts, line.line, true, vocabulary);
    }
    let is_of_a_request = matches!(ruling.event, Some(Forced::RequestEnded | Forced::RetryAnnounced));
    if is_of_a_request && line.exchange.as_ref().is_some_and(|it| it.incidental && !it.carries_mcp) {
        return vec![];
    }
    let mut claims: Vec<Claim<What>> = match (ruling.event, outcome) {
        (Some(forced), Some(Claim { value, basis, rule })) => {
            forced.what(Some(value)).map(|what| Claim::new(what, basis, rule)).into_iter().collect()
        }
        (Some(forced), None) => forced.what(None).map(|what| Claim::exact(what, "parser_rule")).into_iter().collect(),
        (None, Some(Claim { value, basis, rule })) => {
            subject::of_end(&line, value).map(|what| Claim::new(what, basis, rule)).into_iter().collect()
        }
        (None, None) => {
            let (rule, whats) = subject::of_start(&line);
            let basis = |what: &What| {
                if *what == What::RequestSent && line.has_method() {
                    Basis::Exact
                } else {
                    line.tool_basis().min(Basis::Stated)
                }
            };
            whats.iter().map(|what| Claim::new(what.clone(), basis(what), rule)).collect()
        }
    };
    // "Processing the message", with the call's id and `receive_count=2`
    let numbers_a_later_try =
        claims.iter().all(|it| it.value == What::CallMentioned) && line.has_link() && line.facts.attempt > Some(1);
    let announces = (line.senses.has(Sense::Retrying) && !retries_nothing_of_ours(&line))
        || numbers_a_later_try
        || line.line.flag(Role::WillRetry) == Some(true)
        || (line.line.flag(Role::WillRetry).is_none() && claims.iter().any(|claim| plans_a_retry(&line, &claim.value)));
    let is_retry = announces
        && claims
            .iter()
            .any(|claim| claim.value.is_start() || claim.value.outcome().is_some_and(|end| end.cause().is_none()));
    let is_ruled =
        ruling.event.is_some_and(|forced| forced != Forced::CallEnded) && line.line.flag(Role::WillRetry).is_none();
    if announces && !is_retry && !is_ruled && !subject::is_beside_the_point(&line) {
        claims.push(Claim::guess(What::RetryAnnounced, "retry_words"));
    }
    let numbers_the_next = announces && line.senses.first(&[Sense::Retrying]) < line.senses.first_failure();
    let mut statements = earlier_proxy_tries(&line, &claims);
    let ends_a_call = claims.iter().any(|claim| matches!(claim.value, What::CallEnded(_)));
    statements.extend(claims.into_iter().map(|claim| statement(&line, claim)));
    if ends_a_call && ruling.event.is_none() {
        statements.extend(listed_requests(&line, known));
    }
    for Statement { what, facts, .. } in &mut statements {
        if is_retry && !matches!(what, What::Recorded(_)) {
            facts.attempt = facts.attempt.max(Some(2));
        } else if numbers_the_next && *what != What::RetryAnnounced {
            facts.attempt = None;
        }
    }
    statements
}

/// A model's SDK repeats its own request, or Spring's `RetryTemplate` counts a first pass.
fn retries_nothing_of_ours(line: &Signals<'_>) -> bool {
    let (vocabulary, prose) = (line.vocabulary, &line.line.prose);
    let writer = if line.line.logger.trim().is_empty() { prose.split(' ').next() } else { Some(&*line.line.logger) };
    let is_a_models_sdk = writer.is_some_and(|name| vocabulary.has(name, NamePart::OtherHost));
    line.tool.is_none() && (is_a_models_sdk || line.line.value(Role::Count).is_some_and(|count| *count == 0))
}

/// Its error promises one, or a field says when it will be.
fn plans_a_retry(line: &Signals<'_>, what: &What) -> bool {
    let says_when = |field: &Field| {
        let name = plain(&field.name);
        let is_a_wait = name.strip_prefix("retryin").is_some_and(|unit| ["", "ms", "s", "seconds"].contains(&unit));
        (is_a_wait || name.starts_with("nextretry") || name.starts_with("nextattempt"))
            && scalar(&field.value).is_some()
    };
    let has_failed = what.outcome().is_some_and(|outcome| outcome.cause().is_some());
    cause::promises_a_retry(what.outcome(), line.wording()) || (has_failed && line.line.fields.iter().any(says_when))
}

/// A calm line that says nothing we know, as the record that it may name.
pub fn as_record(line: &Line, vocabulary: &Vocabulary, known: &Known) -> Option<Statement> {
    let ruling = Ruling::default();
    let mut line = Signals::of(line, &ruling, vocabulary, known);
    let says_something = line.senses.first_failure().is_some()
        || line.senses.any(&Sense::STARTS)
        || line.senses.any(&[Sense::Unrelated, Sense::Progress, Sense::Retrying, Sense::Hedge]);
    if line.is_alarm() || says_something {
        return None;
    }
    line.facts = Facts { is_unworded: true, ..identifiers::identity(line.line, vocabulary) };
    receipts::add(&mut line);
    line.facts.noun = None;
    let claim = Claim::new(What::Recorded(Outcome::Succeeded), Basis::Stated, "receipt_after_success");
    (!line.facts.receipts.is_empty()).then(|| statement(&line, claim))
}

/// It has words that no rule accounts for.
pub fn is_not_understood(line: &Line, vocabulary: &Vocabulary, known: &Known) -> bool {
    Signals::of(line, &Ruling::default(), vocabulary, known).is_not_understood()
}

/// `504, 200` is two tries.
fn earlier_proxy_tries(line: &Signals<'_>, claims: &[Claim<What>]) -> Vec<Statement> {
    if !claims.iter().any(|claim| matches!(claim.value, What::RequestEnded(_))) {
        return vec![];
    }
    // Under a team's own name, such a list shows by ending in the line's status.
    let ends_in_its_status = |text: &&str| {
        let last = text.rsplit_once(", ").and_then(|(_, last)| token::status_code(last));
        last.is_some() && last == line.facts.status && text.split(", ").all(token::is_common_status)
    };
    let is_no_setting = |field: &&Field| field.role.is_none() && !line.vocabulary.has(&field.name, NamePart::Wait);
    let unnamed = || line.line.fields.iter().filter(is_no_setting).filter_map(|it| it.value.as_str());
    let listed = line.line.text(Role::UpstreamStatus).or_else(|| unnamed().find(ends_in_its_status).map(str::to_owned));
    let mut statuses: Vec<&str> = listed.iter().flat_map(|it| it.split([',', ':'])).map(str::trim).collect();
    statuses.pop();
    let tried = |status: u16| {
        let (failure, _) = cause::failure(Shown { status: Some(status), ..Shown::default() }, line.wording());
        let mut earlier = statement(line, Claim::exact(What::ProxyTried(Outcome::Failed(failure)), "upstream_status"));
        (earlier.facts.status, earlier.facts.body) = (Some(status), None);
        earlier.facts.receipts.clear();
        earlier
    };
    statuses.into_iter().filter_map(token::status_code).map(tried).collect()
}

/// One line for a whole call may list its requests: `"upstream": [{"method": "POST", "path": "/vans", "status": 500}]`.
fn listed_requests(line: &Signals<'_>, known: &Known) -> Vec<Statement> {
    let lists =
        line.line.fields.iter().filter(|field| matches!(field.role, None | Some(Role::Context | Role::Attempt)));
    let items = lists.filter_map(|field| field.value.as_array()).flatten().filter(|item| item.is_object());
    let told = items
        .flat_map(|item| read(&Line::of_object(item, line.vocabulary), &Ruling::default(), line.vocabulary, known));
    let is_a_request = |it: &Statement| matches!(it.what, What::RequestEnded(_)) && it.facts.writes().is_some();
    told.filter(is_a_request).map(|request| Statement { stamp: line.line.stamp, ..request }).collect()
}

/// "Lock released ok" and "job finished successfully" name something other than the call or its record.
fn is_about_a_step(line: &Signals<'_>, outcome: &Outcome) -> bool {
    let vocabulary = line.vocabulary;
    let is_a_step = |word: &String| !vocabulary.is_record(word) && !line.wording().is_done(word);
    let is_only_words = line.facts.status.is_none() && line.facts.body.is_none() && line.flagged_failure().is_none();
    let others = || vocabulary.other_words(&without_values(&line.speech), |_| true);
    let names_the_job = || vocabulary.has(&line.speech, NamePart::Handle);
    // "AMQP.Basic.publish returned :ok"
    let names_a_function =
        || line.speech.split(' ').next().is_some_and(|first| first.trim_end_matches('.').contains('.'));
    *outcome == Outcome::Succeeded
        && is_only_words
        && (names_the_job() || names_a_function() || others().iter().any(is_a_step))
}

/// "Signature OK" and "written to the error file" do not say that a record was made, and nothing names their id as a
/// record's, as "confirmed PO-7" does.
fn shows_no_record(line: &Signals<'_>) -> bool {
    let vocabulary = line.vocabulary;
    let names_a_record = |id: &Named| {
        vocabulary.role(&id.name).is_some()
            || vocabulary.senses(&id.name).any(&Sense::SUCCESSES)
            || each_word(&id.name).any(|word| vocabulary.is_record(&word))
    };
    // An id that opens the line may be the message's own code.
    let has_only_a_code = !line.facts.receipts.is_empty()
        && line.facts.receipts.iter().all(|id| id.name.is_empty())
        && line.spoken_record().is_none();
    let says_made = line.senses.has(Sense::Created);
    (if says_made { has_only_a_code } else { line.senses.any(&[Sense::Succeeded, Sense::Finished]) })
        && !line.wording().is_plain(&line.speech)
        && !line.facts.receipts.iter().any(names_a_record)
}

fn statement(line: &Signals<'_>, mut claim: Claim<What>) -> Statement {
    match &mut claim.value {
        What::CallEnded(Outcome::Failed(failure)) | What::SomethingFailed(Outcome::Failed(failure))
            if !line.is_unnamed_answer() =>
        {
            cause::weigh_as_relayed(failure, line.vocabulary);
            (claim.basis, claim.rule) = (failure.basis, failure.rule);
        }
        // A line that only says "done" under an id may follow a failure as well.
        What::CallEnded(outcome)
            if (line.facts.only_ended || is_about_a_step(line, outcome))
                && line.facts.receipts.is_empty()
                && line.tool.is_none()
                && !line.senses.has(Sense::Call) =>
        {
            *outcome = Outcome::Unconfirmed;
        }
        What::Recorded(Outcome::Succeeded) if line.ruling.event.is_none() && shows_no_record(line) => {
            (claim.basis, claim.rule) = (Basis::Guess, "step_succeeded");
        }
        // "Lookup succeeded"
        What::RequestEnded(Outcome::Succeeded)
            if line.senses.has(Sense::Lookup) && line.facts.request.is_none() && line.facts.receipts.is_empty() =>
        {
            claim.basis = Basis::Guess;
        }
        _ => {}
    }
    let may_be_anothers = match claim.value {
        What::RequestEnded(_) => line.ruling.event.is_none() && !line.has_link() && line.tool.is_none(),
        What::CallEnded(_) => true,
        _ => false,
    };
    if may_be_anothers && line.is_unnamed_answer() {
        claim.rule = UNNAMED_ANSWER;
    }
    let senses = &line.senses;
    let hop = match claim.value {
        What::CallSent if senses.any(&[Sense::Received, Sense::Forwarded]) => Some(Hop::Server),
        What::CallSent if senses.has(Sense::Sent) => Some(Hop::Client),
        What::RequestSent | What::RequestEnded(_) if senses.has(Sense::Supplier) => Some(Hop::Server),
        _ => None,
    };
    let is_start = claim.value.is_start();
    // Two ends from one log statement may go on in different words, so only the opening counts.
    let is_word = |token: &&str| !token.is_empty() && !token.contains(|letter: char| letter.is_ascii_digit());
    let opening: Vec<&str> = line.speech.split(' ').filter(is_word).take(if is_start { 3 } else { 2 }).collect();
    let logger = Some(&line.line.logger).filter(|logger| !logger.contains(|letter: char| letter.is_ascii_digit()));
    let logger: String =
        logger.into_iter().flat_map(|logger| logger.chars()).filter(|letter| letter.is_alphabetic()).take(24).collect();
    let format = (logger, opening, line.line.is_json, Sense::STARTS.map(|sense| is_start && senses.has(sense)));
    let tool_basis = line.tool_basis();
    let says_whose = line.tool.is_some() || senses.has(Sense::Call) || line.facts.rpc_id.is_some() || line.has_result();
    Statement {
        is_unattributed_end: matches!(&claim.value, What::CallEnded(end) if end.cause().is_none()) && !says_whose,
        topic: claim.value.outcome().and_then(|_| topic::of(line)),
        hop,
        tool_basis,
        names_tool: line.names_a_tool(),
        ..Statement::new(claim, line.facts.clone(), line.line.stamp, &format)
    }
}
