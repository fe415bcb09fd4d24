//! A node and an open parent go in. How well they fit comes out: by what they share, by what they are, and by time.

use super::parents::OpenParent;
use crate::base::time::Span;
use crate::correlate::choose::differ;
use crate::correlate::timeline::Time;
use crate::correlate::tools::Tools;
use crate::correlate::tree::{Forest, Level, Node, Parent, Strength};
use crate::model::codes::Hop;
use crate::model::event::{Cause, Named, Outcome, same_value, shared_fields};
use crate::model::limits::{AFTERMATH, AT_ONCE, ECHO, NEIGHBOURS, PROMPT, RETRY_WINDOW, SLACK, TOLERATED_SKEW};

/// `None` if the two cannot be one try.
pub fn strength(node: &Node<'_>, open: &OpenParent, forest: &Forest<'_>) -> Option<Strength> {
    let (mine, theirs) = (&node.facts, &open.known);
    let outer = &forest[open.node];
    if mine.tools_differ(theirs) || refuses_a_broken_request(node, open, forest) || answers_another_request(node, outer)
    {
        return None;
    }
    let is_child = mine.parent.as_ref().is_some_and(|parent| theirs.ids.iter().any(|id| id.value == *parent));
    let reads = mine.writes().map(|writes| !writes).or((node.level == Level::Record).then_some(false));
    let kinds_differ = node.level != Level::Call && reads.zip(open.reads).is_some_and(|(mine, theirs)| mine != theirs);
    let is_under_call = outer.level == Level::Call;
    let same = |one: &Option<String>, other: &Option<String>| one.is_some() && one == other;
    if is_child || (mine.shares_id(theirs) && (!mine.references_differ(theirs) || node.level != Level::Call)) {
        // A record under a read with no call would pass for what that read found.
        let is_in_a_call = node.level == Level::Record && forest[open.root].level == Level::Call;
        return (!kinds_differ || is_under_call || is_in_a_call).then_some(Strength::Id);
    }
    // A write under a tool that is named like a read is what proves the name wrong. A read under a write is a lookup,
    // unless its line names the tool.
    let is_own_write =
        reads == Some(false) && is_under_call && (node.level != Level::Record || mine.shares_receipt(theirs));
    let is_own_read = is_under_call && mine.tool.is_some() && node.writer.id == outer.writer.id;
    // A supplier gives each request one id.
    let is_another_request =
        node.writer.hop == Hop::Supplier && outer.writer.id == node.writer.id && mine.ids_differ(&outer.facts);
    // Within one log, a request has the JSON-RPC id of its own call.
    let has_another_rpc_id = node.level != Level::Call
        && outer.writer.id == node.writer.id
        && differ(&mine.rpc_id, &outer.facts.rpc_id)
        && !is_under_call;
    let is_another_call = node.level == Level::Call
        && mine.names_another_call_than(theirs)
        && (mine.parties_differ(theirs) || mine.keys_differ(theirs));
    if is_another_request
        || has_another_rpc_id
        || is_another_call
        || mine.references_differ(theirs)
        || (kinds_differ && !is_own_write && !is_own_read)
    {
        None
    } else if mine.shares_reference_or_key(theirs) || mine.shares_receipt(theirs) || carries_either(node, open) {
        Some(Strength::Reference)
    } else if (mine.arguments_differ(theirs) && !lacks_only_quotes(node, open))
        || (mine.trace.is_some() && theirs.trace.is_some() && mine.trace != theirs.trace)
    {
        None
    } else if (mine.arguments_match(theirs) && !(node.level == Level::Call && began_apart(node, open)))
        || same(&mine.trace, &theirs.trace)
        || same(&mine.rpc_id, &theirs.rpc_id)
        || names_in_path(node, open)
    {
        Some(Strength::Arguments)
    } else {
        // An export holds other people's records too, and so may any log that gives a reference which no call has.
        let is_foreign =
            mine.exported && (mine.our_ref.is_some() == theirs.our_ref.is_some() || node.first().time.is_none());
        let is_another_call =
            node.level == Level::Call && (began_apart(node, open) || mine.answers_about_another(theirs));
        let is_apart = is_foreign || is_another_call || has_another_caller(node, open, forest);
        (!is_apart && !open.has_guessed_child).then_some(Strength::Time)
    }
}

/// A log that prints `plate=KX21 ABF` shows only the first word of that argument.
fn lacks_only_quotes(node: &Node<'_>, open: &OpenParent) -> bool {
    let is_first_word = |word: &Named, whole: &Named| whole.value.split_once(' ').is_some_and(|it| it.0 == word.value);
    node.level == Level::Call
        && shared_fields(&node.facts.arguments, &open.known.arguments).all(|(mine, theirs)| {
            same_value(&mine.value, &theirs.value)
                || (is_first_word(mine, theirs) && node.first().event.line.text.contains(&theirs.value))
        })
        && node.facts.arguments.iter().any(|mine| open.known.arguments.iter().any(|theirs| is_first_word(mine, theirs)))
}

/// Its log puts the call's id on the call's requests. This one has another id, and goes elsewhere.
fn has_another_caller(node: &Node<'_>, open: &OpenParent, forest: &Forest<'_>) -> bool {
    if node.level == Level::Call || node.facts.ids.is_empty() || node.facts.tool.is_some() {
        return false;
    }
    let call = forest.lineage(open.node).find(|call| call.is_call_in_log_of(node));
    call.is_some_and(|call| {
        let sent = call.children.iter().take(NEIGHBOURS).map(|&id| &forest[id]);
        let mut own = sent.filter(|it| it.writer.id == node.writer.id && it.facts.shares_id(&call.facts)).peekable();
        own.peek().is_some() && own.all(|request| request.facts.requests_differ(&node.facts))
    })
}

/// Within one log, an answer from one host is not that to a request for another. Nor is another endpoint's success.
fn answers_another_request(answer: &Node<'_>, request: &Node<'_>) -> bool {
    let hosts =
        answer.facts.request.as_ref().zip(request.facts.request.as_ref()).map(|(one, other)| [&one.host, &other.host]);
    (answer.level, request.level) == (Level::Answer, Level::Request)
        && answer.writer.id == request.writer.id
        && answer.facts.requests_differ(&request.facts)
        && (hosts.is_some_and(|[one, other]| !one.is_empty() && !other.is_empty() && one != other)
            || (answer.succeeded() && answer.facts.writes() == Some(true) && !answer.facts.shares_id(&request.facts)))
}

/// A request that was refused would have come back so. Unless an id rules that out, this refusal is its retry's.
fn refuses_a_broken_request(node: &Node<'_>, open: &OpenParent, forest: &Forest<'_>) -> bool {
    let request = &forest[open.node];
    let is_one_of_several = |outer: &Node<'_>| outer.children.len() > 1 || !outer.announcements.is_empty();
    let has_waited = || request.took() > Some(ECHO);
    let may_have_broken =
        || request.facts.status.is_none() && (has_waited() || forest.lineage(open.node).any(is_one_of_several));
    let broke = request.cause().is_some_and(|cause| !cause.did_not_run() && (!cause.is_vague() || may_have_broken()));
    // A caller that was told of a refusal got it from another request than the one that broke.
    let shows_another = |outer: &Node<'_>| is_one_of_several(outer) || outer.cause().is_some_and(Cause::refused);
    let is_the_only_one = || !forest.lineage(open.node).any(shows_another);
    // A proxy that turns a refusal into another status does so at once. If it waited, it tried again.
    let did_not_wait = request.facts.status.is_some() || request.cause() == Some(Cause::Broken);
    let is_answered_later = || did_not_wait && request.last().since(node.last()) > Some(PROMPT);
    // An error in unknown words cannot have been about a refusal that was yet to come.
    let failed_earlier =
        || request.cause().is_some_and(Cause::is_vague) && node.last().since(request.last()) > Some(AT_ONCE);
    // A call's id is on each of a proxy's tries, so it names none of them.
    let is_named = || {
        request.level != Level::ProxyTry
            && node.facts.shares_id(&open.known)
            && is_the_only_one()
            && !is_answered_later()
            && !failed_earlier()
    };
    node.cause().is_some_and(Cause::refused) && request.level != Level::Call && broke && !is_named()
}

fn began_apart(node: &Node<'_>, open: &OpenParent) -> bool {
    let are_timed = node.began().zip(open.from).is_some_and(|(mine, theirs)| mine.is_own() && mine.axis == theirs.axis);
    // A server may be slow to take up a call, but its caller sends no retry while it is seen to wait.
    let waits_until = open.until.filter(|_| open.outcome.as_ref().is_some_and(Outcome::gave_up));
    let is_awaited = node.began().zip(waits_until).is_some_and(|(mine, theirs)| mine.at < theirs.at);
    are_timed && !node.writer.is_skewed && delay(node, open) > TOLERATED_SKEW && !(is_awaited && node.succeeded())
}

fn carries_either(node: &Node<'_>, open: &OpenParent) -> bool {
    node.facts.reference().is_some_and(|value| open.known.carries(value))
        || open.known.reference().is_some_and(|value| node.facts.carries(value))
}

fn names_in_path(node: &Node<'_>, open: &OpenParent) -> bool {
    let mut parts = node.facts.request.iter().flat_map(|request| request.path.split('/'));
    parts
        .any(|part| part.len() > 3 && part.contains(|letter: char| letter.is_ascii_digit()) && open.known.carries(part))
}

/// Whether the parent's tool makes what the node's request or record is about, if the names say.
pub fn is_same_subject(node: &Node<'_>, open: &OpenParent, forest: &Forest<'_>, tools: &Tools<'_>) -> Option<bool> {
    let (mine, theirs) = (node.facts.request.as_ref(), open.known.request.as_ref());
    match mine.zip(theirs) {
        _ if node.level == Level::Call => None,
        Some((mine, theirs)) if mine.may_be(theirs) => Some(true),
        // A log that breaks off at a request may end within its address.
        Some((mine, theirs)) if forest[open.node].outcome.is_none() && theirs.may_be_cut_from(mine) => Some(true),
        Some(_) if forest[open.node].level != Level::Call => Some(false),
        _ => {
            let noun = mine.and_then(|request| request.endpoint()).or_else(|| node.facts.noun.clone())?;
            tools.vocabulary.makes(open.known.tool.as_deref()?, &noun)
        }
    }
}

/// How far outside the parent's time the node lies; `None` if too far to be its try.
pub fn misfit(node: &Node<'_>, open: &OpenParent, forest: &Forest<'_>) -> Option<Span> {
    if is_its_receipt(node, open, forest) {
        return Some(Span::ZERO);
    }
    let own = forest.lineage(open.node).find(|outer| outer.writer.id == node.writer.id && outer.start.is_some());
    let latest = |time: Time| time.at + time.precision;
    let (began, ended) = (node.began(), node.end.and_then(|end| end.time));
    if let Some(own) = own {
        let is_over = open.is_concluded()
            && own.end.is_some_and(|end| end.order < node.first().order)
            && node.level != Level::Record;
        let is_early = node.last().order < own.first().order;
        let is_pasted_apart = node.first().time.is_none() && node.facts.proxied;
        // Within one second, two loggers' lines may stand in any order.
        let is_ordered =
            node.first().time.is_none_or(|time| time.is_fine()) || own.first().since(node.last()) > Some(Span::ZERO);
        if is_early && !is_pasted_apart && is_ordered {
            return None;
        } else if began.or(ended).is_none_or(|time| !time.is_own()) {
            return Some(if is_over { TOLERATED_SKEW } else { Span::ZERO });
        }
    }
    let Some(first) = began.or(ended) else { return Some(Span::ZERO) };
    let early = open.from.map_or(Span::ZERO, |from| from.at - latest(first));
    let stale = open.from.is_none() && open.until.is_some_and(|until| until.at - latest(first) > RETRY_WINDOW);
    let after = open.until.or(open.from).map_or(Span::ZERO, |until| first.at - latest(until));
    // A proxy has logged all its tries by the time that it answers.
    let has_logged_its_tries = node.level == Level::ProxyTry && open.known.status.is_some();
    // Only a record can follow a 202.
    let was_accepted = node.level == Level::Answer
        && forest[open.node].facts.status == Some(202)
        && forest[open.node].level == Level::Answer;
    let is_over = open.is_concluded() || has_logged_its_tries || was_accepted;
    let late = if is_over && open.until.is_some() { after } else { Span::ZERO };
    // After a refusal the server may try again unseen, for as long as its call lasts.
    let call =
        forest.lineage(open.node).find(|outer| outer.level == Level::Call && forest[open.node].level != Level::Call);
    let is_like_write = node.level == Level::Answer && node.facts.arguments_match(&open.known) && !node.did_not_run();
    let patience = if is_like_write { RETRY_WINDOW } else { AFTERMATH };
    let call_goes_on = call
        .is_some_and(|call| call.end.and_then(|end| end.time).map_or(after < patience, |end| first.at <= latest(end)));
    let told = open.outcome.as_ref().and_then(Outcome::cause);
    let was_refused = told.is_some_and(Cause::did_not_run);
    let late = if was_refused && call_goes_on { late.min(TOLERATED_SKEW) } else { late };
    // A supplier refuses at once, so a refusal long after the wait was over answers another request.
    let is_belated = node.is_startless_refusal() && open.until.is_some() && after > TOLERATED_SKEW && !call_goes_on;
    let has_another_id = node.facts.names_another_call_than(&open.known);
    // A refusal with no shared id, or an answer under another, speaks for an unanswered call only if the two began together.
    let needs_proof = (was_refused && !node.facts.shares_id(&open.known)) || (open.is_concluded() && has_another_id);
    let is_unproven = needs_proof && node.level == Level::Call && node.outcome.is_none() && early.max(late) > SLACK;
    // A call that came later under another id is the retry, and not this call as the server saw it. A failure that the
    // caller does not pass on may be a refusal, which would clear the call, so it gets less benefit of the doubt.
    let fails_otherwise = node.cause().is_some_and(|cause| told.is_none_or(|told| told != cause || told.is_vague()));
    let is_its_retry = node.level == Level::Call
        && ((differ(&node.facts.rpc_id, &open.known.rpc_id) && began_apart(node, open))
            || (has_another_id && fails_otherwise && delay(node, open) > Span::ZERO));
    if stale || is_its_retry || is_belated || is_unproven || early.max(late) > TOLERATED_SKEW || after > RETRY_WINDOW {
        return None;
    }
    Some(early.max(late).max(Span::ZERO))
}

/// A record goes with the try that returned its receipt, unless that can be a replay: the try had a key, and sound
/// clocks show that the record was there before it.
fn is_its_receipt(node: &Node<'_>, open: &OpenParent, forest: &Forest<'_>) -> bool {
    let is_later = || node.first().time.zip(open.until).is_some_and(|(mine, theirs)| mine.at > theirs.at);
    node.level == Level::Record
        && node.facts.shares_receipt(&open.known)
        && (open.known.key.value().is_none()
            || node.facts.exported
            || node.writer.is_skewed
            || forest[open.node].writer.is_skewed
            || is_later())
}

/// By how much an answer's duration misses the line with which its writer sent this request.
pub fn timing_error(answer: &Node<'_>, request: &Node<'_>) -> Option<Span> {
    let is_pair =
        (answer.level, request.level) == (Level::Answer, Level::Request) && answer.writer.id == request.writer.id;
    answer.began().zip(request.began()).filter(|_| is_pair).map(|(mine, theirs)| (mine.at - theirs.at).abs())
}

/// A parent that does not say why it failed agrees with any failure, and so claims none.
pub fn is_passed_on_by(failure: &Node<'_>, open: &OpenParent) -> bool {
    ends_with(failure, open.until) && !open.outcome.as_ref().and_then(Outcome::cause).is_some_and(Cause::is_vague)
}

/// Whether a failure ended about when an outer node did, as it must if that node passed it on.
pub fn ends_with(node: &Node<'_>, until: Option<Time>) -> bool {
    let ends = node.end.and_then(|end| end.time).zip(until).filter(|(mine, theirs)| mine.is_own() && theirs.is_own());
    let leeway = if node.level == Level::ProxyTry { SLACK } else { TOLERATED_SKEW };
    ends.is_none_or(|(mine, theirs)| (mine.at - theirs.at).abs() <= leeway + mine.precision.max(theirs.precision))
}

/// How much later than usual the node began, or how far from the parent's end it ended.
pub fn delay(node: &Node<'_>, open: &OpenParent) -> Span {
    let by_start = node.began().zip(open.from).map(|(mine, theirs)| mine.at - theirs.at - theirs.precision);
    let by_end = || node.end?.time.zip(open.until).map(|(mine, theirs)| (theirs.at - mine.at).abs() - mine.precision);
    by_start.or_else(by_end).map_or(Span::ZERO, |delay| (delay - PROMPT).max(Span::ZERO))
}

/// Whether an outer line's status can come from this node. A proxy answers a failed try with a gateway error.
pub fn is_passed_on_as(node: &Node<'_>, status: Option<u16>) -> bool {
    status.is_none_or(|status| match node.facts.status {
        Some(own) => own == status || own < 400,
        None => node.level != Level::ProxyTry || node.cause().is_none() || matches!(status, 502 | 504),
    })
}

/// Whether the node tells the ending that the parent already has, as its own or as an answer that came too late.
pub fn agrees<'a>(node: &Node<'a>, open: &OpenParent, forest: &Forest<'a>) -> bool {
    let is_late_too = || forest[open.node].start.is_none() && forest[open.node].parent != Parent::None;
    ends_alike(node, open) || forest.late_answer(node).is_some_and(|answer| is_late_too() && ends_alike(answer, open))
}

fn ends_alike(node: &Node<'_>, open: &OpenParent) -> bool {
    match (&node.outcome, &open.outcome) {
        (None | Some(Outcome::Unconfirmed), _) => true,
        (Some(mine), Some(Outcome::Unconfirmed)) => mine.succeeded(),
        (Some(mine), Some(theirs)) => {
            let is_relayed = |cause: Cause| matches!(cause, Cause::Unavailable | Cause::Broken | Cause::TimedOut);
            let both_broke = mine.cause().is_some_and(is_relayed)
                && theirs.cause().is_some_and(|cause| is_relayed(cause) && cause != Cause::TimedOut)
                && node.level == Level::ProxyTry;
            (mine.agrees_with(theirs) || both_broke)
                && is_passed_on_as(node, open.known.status)
                && !node.facts.is_another_record_than(&open.known)
        }
        (Some(_), None) => false,
    }
}
