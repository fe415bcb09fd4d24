//! Makes nodes of one writer's lines about the supplier, joining those that tell one thing twice.

use foldhash::HashMap;

use super::same_call::{announces_retry, is_about_a_request};
use super::unnamed::{OpenRequests, Sender};
use crate::correlate::choose::differ;
use crate::correlate::timeline::{TimedEvent, Writer};
use crate::correlate::tree::{Forest, Level, Node, NodeId};
use crate::model::codes::Hop;
use crate::model::event::{Cause, Outcome, What};
use crate::model::limits::{ECHO, NEIGHBOURS, SAME_INSTANT, TOLERATED_SKEW};

pub fn collect<'a>(lines: &'a [TimedEvent<'a>], writer: &'a Writer, forest: &mut Forest<'a>) {
    // Since the last announcement of a retry, across which no line repeats another.
    let mut nodes: Vec<NodeId> = Vec::new();
    let mut open = OpenRequests::default();
    for (at, line) in lines.iter().enumerate() {
        let sender = open.note(line.event);
        let is_a_success = line.outcome().is_some_and(Outcome::succeeded);
        let level = match line.event.what {
            _ if is_a_success && sender.is_some_and(|sender| sender != Sender::Supplier) => continue,
            What::RequestSent => Level::Request,
            What::RequestEnded(_) => Level::Answer,
            What::CallEnded(_) if is_about_a_request(lines, at, writer) => Level::Answer,
            What::SomethingFailed(_) if writer.hop != Hop::Client => Level::Answer,
            What::ProxyTried(_) => Level::ProxyTry,
            What::Recorded(_) => Level::Record,
            What::RetryAnnounced => {
                nodes.clear();
                continue;
            }
            _ => continue,
        };
        let is_unnamed = matches!(line.event.what, What::SomethingFailed(_)) || sender == Some(Sender::NotKnown);
        let is_loose = is_unnamed && !announces_retry(lines, at);
        let reach = if line.time.is_some_and(|time| time.is_own()) { NEIGHBOURS } else { 1 };
        let is_after_its_start = |node: &&Node<'_>| node.level >= level || !node.facts.fits_intent(line.facts());
        let mut recent = nodes.iter().rev().take(reach).map(|&id| &forest[id]).take_while(is_after_its_start);
        if let Some(id) = recent.find(|node| node.level == level && is_repeated_by(node, line)).map(|node| node.id) {
            forest[id].add_line(line);
            forest[id].is_loose &= is_loose;
        } else {
            let node = forest.add(level, writer, line);
            node.is_loose = is_loose;
            nodes.push(node.id);
        }
    }
}

fn is_repeated_by(node: &Node<'_>, line: &TimedEvent<'_>) -> bool {
    let (mine, theirs) = (&node.facts, line.facts());
    let outcomes_agree = node
        .outcome
        .as_ref()
        .zip(line.outcome())
        .is_none_or(|(one, other)| one.agrees_with(other) || [one, other].contains(&&Outcome::Unconfirmed));
    let numbers_differ = differ(&mine.attempt, &theirs.attempt)
        || differ(&mine.status, &theirs.status)
        || (node.did_not_run()
            && theirs.duration.zip(mine.duration).is_some_and(|(long, own)| long > own + TOLERATED_SKEW));
    let names_differ =
        || mine.names_another_call_than(theirs) || mine.keys_differ(theirs) || mine.receipts_differ(theirs);
    // By its own duration, a refusal that began after the other's end is the retry's.
    let longest_gap = theirs.duration.filter(|_| line.did_not_run()).map_or(ECHO, |took| ECHO.min(took + SAME_INSTANT));
    // A failure in unknown words after a wait is as likely a timeout, and the refusal another request's.
    let may_have_timed_out = node.cause().is_some_and(Cause::is_vague) && node.took() > Some(ECHO);
    let may_be_anothers = may_have_timed_out && line.did_not_run() && mine.duration != theirs.duration;
    line.since(node.last()).is_none_or(|gap| gap <= longest_gap)
        && !may_be_anothers
        && !node.has_format(line)
        && !node.last().shares_line(line)
        && outcomes_agree
        && mine.fits_intent(theirs)
        && !(numbers_differ || names_differ() || mine.requests_differ(theirs))
}

/// A server may show the reference only on its request. The call with that request's id is for it too.
pub fn lend_references(writer: &Writer, forest: &mut Forest<'_>) {
    let own = || forest.all().rev().take_while(|node| node.writer.id == writer.id);
    let lacks_one = |node: &&Node<'_>| node.level == Level::Call && !node.facts.states_intent();
    let mut calls: HashMap<&str, Option<NodeId>> = HashMap::default();
    for (id, call) in own().filter(lacks_one).flat_map(|call| call.facts.ids.iter().map(move |id| (id, call.id))) {
        // An id that two calls share names neither.
        calls.entry(&id.value).and_modify(|held| *held = None).or_insert(Some(call));
    }
    let lent = |request: &Node<'_>| {
        let our_ref = request.facts.our_ref.as_ref().filter(|_| request.facts.writes() == Some(true))?;
        Some((request.facts.ids.iter().find_map(|id| *calls.get(id.value.as_str())?)?, our_ref.clone()))
    };
    // Latest first, so that the first request's is the one that stays.
    for (call, our_ref) in Vec::from_iter(own().filter(|node| node.level == Level::Request).filter_map(lent)) {
        forest[call].facts.our_ref = Some(our_ref);
    }
}

/// Gives each announced retry to the try that failed last before it.
pub fn place_announcements<'a>(lines: &'a [TimedEvent<'a>], writer: &Writer, forest: &mut Forest<'a>) {
    let announcements = || lines.iter().filter(|line| line.event.what == What::RetryAnnounced);
    let own = forest.all().rev().take_while(|node| node.writer.id == writer.id);
    let mut nodes: Vec<NodeId> = own.map(|node| node.id).collect();
    nodes.sort_by_key(|&id| (forest[id].last().order, id));
    // In a busy log the try may be out of reach, and still share an id, a reference or a key.
    let mut linked: HashMap<&str, Vec<NodeId>> =
        announcements().flat_map(|line| line.facts().links()).map(|link| (link, vec![])).collect();
    for &id in &nodes {
        forest[id].facts.links().for_each(|link| linked.get_mut(link).into_iter().for_each(|nodes| nodes.push(id)));
    }
    for line in announcements() {
        let by_link = line.facts().links().map(|link| &linked[link]);
        if let Some(id) = [&nodes].into_iter().chain(by_link).find_map(|nodes| retried(line, nodes, forest)) {
            forest[id].announcements.push(line);
        }
    }
}

/// Of `nodes`, in the order of their last lines, the one whose retry `line` announces.
fn retried(line: &TimedEvent<'_>, nodes: &[NodeId], forest: &Forest<'_>) -> Option<NodeId> {
    let (before, after) = nodes.split_at(nodes.partition_point(|&id| forest[id].last().order < line.order));
    let fits = |id: NodeId| forest[id].facts.fits_intent(line.facts()) && !forest[id].facts.ids_differ(line.facts());
    let earlier = before.iter().rev().take(2 * NEIGHBOURS).filter(|&&id| !forest[id].succeeded() && fits(id));
    // Where its start is lost, its duration tells.
    let had_begun = |node: &Node<'_>| {
        node.first().order < line.order || node.began().zip(line.time).is_some_and(|(began, now)| began.at < now.at)
    };
    let in_flight = after.iter().take(2 * NEIGHBOURS).filter(|&&id| had_begun(&forest[id]) && fits(id));
    let is_fresh = |id: &&NodeId| forest[**id].announcements.is_empty() || forest[**id].outcome.is_none();
    earlier.clone().take(1).find(is_fresh).or(in_flight.chain(earlier).next()).copied()
}

#[cfg(test)]
mod tests {
    use crate::correlate::examples::actions;

    const FAILED: &str = "server.log
        00:00.0 handling tool call tool=book_van day=4
        00:00.4 upstream response method=POST url=https://vans.example/bookings status=500\n";

    #[test]
    fn a_request_in_two_loggers_is_one_attempt() {
        let again = r#"00:00.41 HTTP Request: POST https://vans.example/bookings "HTTP/1.1 500 Internal Server Error""#;
        assert_eq!(actions(&format!("{FAILED}{again}")), ["book_van unknown 1"]);
    }

    #[test]
    fn a_refusal_that_began_after_a_request_failed_does_not_explain_it() {
        let logs = "server.log
            00:00.0 calling tool book_van day=4 call_id=c81f
            00:00.1 Sending POST https://vans.example/bookings call_id=c81f
            00:04.1 ERROR POST https://vans.example/bookings failed after 4000 ms: Zeitlimit erreicht call_id=c81f
            00:04.3 POST https://vans.example/bookings status=422 duration_ms=24 call_id=c81f
            00:04.4 tool book_van failed: status 422 call_id=c81f";
        assert_eq!(actions(logs), ["book_van unknown 2"]);
    }

    #[test]
    fn an_announced_retry_is_a_further_attempt() {
        assert_eq!(actions(&format!("{FAILED}00:00.5 will retry upstream request in 200 ms")), ["book_van unknown 2"]);
    }

    #[test]
    fn a_failure_under_another_json_rpc_id_does_not_repeat_a_refusal() {
        let logs = "server.log
            00:00.0 handling tool call tool=create_order sku=A-1 rpc_id=2
            00:03.0 handling tool call tool=create_order sku=B-2 rpc_id=3
            00:03.2 POST https://shop.example/orders status=422 rpc_id=3
            00:03.3 tool create_order failed status=422 rpc_id=3
            00:04.0 ERROR request to https://shop.example/orders failed: Zeitlimit erreicht duration_ms=4000 rpc_id=2
            00:04.2 POST https://shop.example/orders status=422 duration_ms=20 rpc_id=2
            00:04.3 tool create_order failed status=422 rpc_id=2";
        assert_eq!(actions(logs), ["create_order not_executed 1", "create_order unknown 2"]);
    }
}
