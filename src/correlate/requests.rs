//! Makes nodes of one writer's lines about the supplier, joining those that tell one thing twice.

use foldhash::HashMap;

use super::calls::{announces_retry, differ, is_about_a_request};
use super::{Forest, Level, Node, TimedEvent, Writer};
use crate::base::time::Span;
use crate::model::codes::Hop;
use crate::model::event::{Outcome, What};

const ECHO: Span = Span::seconds(1);
/// How far back a line looks for what it echoes or follows.
const REACH: usize = 16;

pub fn collect<'a>(lines: &'a [TimedEvent<'a>], writer: &'a Writer, forest: &mut Forest<'a>) {
    let mut nodes: Vec<usize> = Vec::new();
    // Nothing echoes across the announcement of a retry.
    let mut since = 0;
    for (at, line) in lines.iter().enumerate() {
        let level = match line.event.what {
            What::RequestSent => Level::Request,
            What::RequestEnded(_) => Level::Answer,
            What::CallEnded(_) if is_about_a_request(lines, at, writer) => Level::Answer,
            What::SomethingFailed(_) if writer.hop != Hop::Client => Level::Answer,
            What::ProxyTried(_) => Level::ProxyTry,
            What::Recorded(_) => Level::Record,
            What::RetryAnnounced => {
                since = nodes.len();
                continue;
            }
            _ => continue,
        };

        let is_loose = matches!(line.event.what, What::SomethingFailed(_)) && !announces_retry(lines, at);
        let reach = if line.time.is_some_and(|time| time.is_own()) { REACH } else { 1 };
        let is_same_kind = |id: &&usize| forest[**id].level == level;
        let is_after_the_other_end =
            |id: &&usize| forest[**id].level >= level || !forest[**id].facts.fits_intent(line.facts());
        let recent = nodes[since..].iter().rev().take(reach).take_while(is_after_the_other_end);
        match recent.filter(is_same_kind).find(|&&id| is_echo(&forest[id], line)) {
            Some(&id) => {
                forest[id].hear(line);
                forest[id].is_loose &= is_loose;
            }
            None => nodes.push(forest.add(Node { is_loose, ..Node::new(level, writer, line) })),
        }
    }
}

fn is_echo(node: &Node<'_>, line: &TimedEvent<'_>) -> bool {
    let (mine, theirs) = (&node.facts, line.facts());

    let outcomes_agree = node
        .outcome
        .as_ref()
        .zip(line.outcome())
        .is_none_or(|(one, other)| one.agrees_with(other) || [one, other].contains(&&Outcome::Unconfirmed));
    let numbers_differ = differ(&mine.attempt, &theirs.attempt) || differ(&mine.status, &theirs.status);
    let names_differ = mine.ids_differ(theirs) || mine.keys_differ(theirs) || mine.receipts_differ(theirs);
    let facts_differ = numbers_differ || names_differ || mine.requests_differ(theirs);
    let is_soon = line.since(node.last()).is_none_or(|gap| gap <= ECHO);
    is_soon
        && outcomes_agree
        && mine.fits_intent(theirs)
        && !facts_differ
        && !node.has_format(line)
        && !node.last().shares_line(line)
}

/// Gives each announced retry to the try that failed last before it. `first` is the writer's first node.
pub fn place_announcements<'a>(lines: &'a [TimedEvent<'a>], first: usize, forest: &mut Forest<'a>) {
    let mut nodes: Vec<usize> = (first..forest.len()).collect();
    nodes.sort_by_key(|&id| forest[id].last().order);
    let announcements = || lines.iter().filter(|line| line.event.what == What::RetryAnnounced);
    // In a busy log the try may be out of reach, and still share an id, a reference or a key.
    let mut linked: HashMap<&str, Vec<usize>> =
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
fn retried(line: &TimedEvent<'_>, nodes: &[usize], forest: &Forest<'_>) -> Option<usize> {
    let (before, after) = nodes.split_at(nodes.partition_point(|&id| forest[id].last().order < line.order));
    let fits = |id: usize| forest[id].facts.fits_intent(line.facts()) && !forest[id].facts.ids_differ(line.facts());
    let earlier = before.iter().rev().take(4 * REACH).filter(|&&id| !forest[id].succeeded() && fits(id));
    let in_flight = after.iter().take(4 * REACH).filter(|&&id| forest[id].first().order < line.order && fits(id));
    let is_fresh = |id: &&usize| forest[**id].announcements.is_empty() || forest[**id].outcome.is_none();
    earlier.clone().take(1).find(is_fresh).or(in_flight.chain(earlier).next()).copied()
}
