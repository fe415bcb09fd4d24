//! A verdict goes in; its lines come out in the order of time, each in a few words.

use foldhash::{HashMap, HashSet};

use super::Builder;
use super::action::lookup_result;
use crate::base::time::{Moment, Span};
use crate::correlate::{Level, Node, NodeId, TimedEvent};
use crate::model::codes::{Happening, Hop, Kind};
use crate::model::event::{Cause, Outcome, What};
use crate::model::report::TimelineEntry;
use crate::verdict::Verdict;

struct TimelineLine<'a> {
    line: &'a TimedEvent<'a>,
    placed_at: Option<Moment>,
    hop: Hop,
    happening: Happening,
    attempt: Option<usize>,
    summary: String,
}

impl<'a> Builder<'a> {
    pub(super) fn timeline(&self, verdict: &Verdict<'a>) -> Vec<TimelineEntry> {
        let forest = &self.correlation.forest;
        // A node that holds several attempts names none.
        let mut attempts: HashMap<NodeId, Option<usize>> = HashMap::default();
        for (number, one) in (1..).zip(&verdict.tries).filter(|(_, one)| !one.is_unseen) {
            for id in std::iter::successors(Some(one.leaf), |&id| forest[id].parent.node()) {
                attempts.entry(id).and_modify(|shared| *shared = None).or_insert(Some(number));
            }
        }
        let mut entries: Vec<TimelineLine<'a>> = Vec::new();
        for lookup in &verdict.lookups {
            let summary = format!("lookup {}", lookup_result(lookup));
            entries.extend(lookup.line.map(|line| TimelineLine {
                line,
                placed_at: line.moment(),
                hop: Hop::Supplier,
                happening: Happening::LookedUp,
                attempt: None,
                summary,
            }));
        }
        // Innermost first, since a line that is both a call and a request is told as the request.
        let ids: Vec<NodeId> = verdict.action.roots.iter().flat_map(|&root| forest.tree(root)).collect();
        for &id in ids.iter().rev().filter(|&&id| !forest[id].is_implied) {
            let (node, attempt) = (&forest[id], attempts.get(&id).copied().flatten());
            let shown = attempt.filter(|_| verdict.tries.len() > 1);
            entries.extend(node.start.into_iter().chain(node.end).chain(node.announcements.iter().copied()).map(
                |line| {
                    let (hop, happening, summary) = describe(line, node, shown, verdict.kind);
                    TimelineLine { line, placed_at: self.placed_at(line, id), hop, happening, attempt, summary }
                },
            ));
        }
        let mut told = HashSet::default();
        entries.retain(|entry| {
            told.insert((
                entry.line.event.line_id(),
                entry.line.outcome().is_some(),
                entry.happening == Happening::RetryAnnounced,
            ))
        });
        entries.sort_by_key(|entry| entry.line.order);
        // A line with no time stays after the line above it.
        let mut latest = None;
        for entry in &mut entries {
            latest = entry.placed_at.or(latest);
            entry.placed_at = latest;
        }
        entries.sort_by_key(|entry| entry.placed_at);
        entries.into_iter().map(|entry| self.entry(entry, verdict)).collect()
    }

    /// A time in whole seconds is placed within its second, so that an answer does not come before its request.
    fn placed_at(&self, line: &TimedEvent<'_>, id: NodeId) -> Option<Moment> {
        let time = line.time?;
        let outer = || self.correlation.forest.lineage(id).skip(1);
        let ends = outer().filter_map(|node| Some(node.end.filter(|_| line.outcome().is_some())?.moment()? - Span(1)));
        let starts = outer().filter_map(|node| Some(node.start?.moment()? + Span(1)));
        ends.chain(starts)
            .find(|at| (time.at..time.at + time.precision).contains(at) && time.precision >= Span::seconds(1))
            .or(Some(time.at))
    }

    fn entry(
        &self,
        TimelineLine { line, hop, happening, attempt, summary, .. }: TimelineLine<'a>,
        verdict: &Verdict<'a>,
    ) -> TimelineEntry {
        let time = line.time.filter(|time| time.is_own());
        let receipt =
            line.facts().receipts.iter().map(|field| &field.value).find(|value| verdict.tally.receipts.contains(value));
        let receipt = receipt.filter(|_| happening == Happening::Succeeded).cloned();
        let summary = receipt.iter().fold(summary, |summary, receipt| format!("{summary} {receipt}"));
        TimelineEntry {
            time: time.map(Into::into),
            moment: time.map(|time| time.at),
            hop,
            happening,
            attempt,
            receipt,
            summary,
            quote: self.quote(line.event),
        }
    }
}

fn describe(line: &TimedEvent<'_>, node: &Node<'_>, attempt: Option<usize>, kind: Kind) -> (Hop, Happening, String) {
    let own = node.writer.hop;
    let numbered =
        |text: String| attempt.map_or(text.clone(), |number| format!("attempt {number}  {text}").trim_end().to_owned());
    let outcome = node.outcome.as_ref().filter(|_| line.outcome().is_some());
    match (&line.event.what, outcome) {
        (What::RetryAnnounced, _) => (own, Happening::RetryAnnounced, "announced a retry".to_owned()),
        (What::RequestSent, _) => {
            let request = node.facts.request.as_ref().map(ToString::to_string).or(attempt.map(|_| String::new()));
            (own.max(Hop::Server), Happening::RequestSent, numbered(request.unwrap_or("request sent".to_owned())))
        }
        (_, None) if own == Hop::Client => (own, Happening::CallSent, numbered("call sent".to_owned())),
        (_, None) => (own, Happening::CallReceived, numbered("call received".to_owned())),
        (_, Some(outcome)) => {
            let status = node.facts.status.filter(|_| node.level != Level::Call || !outcome.succeeded());
            let is_answer = node.level != Level::Call && (status.is_some() || outcome.cause().is_none());
            let hop = if is_answer { Hop::Supplier } else { own };
            let (happening, words) = ending(outcome, node, kind);
            let summary = match (status, outcome) {
                (Some(status), Outcome::Succeeded) if !node.found_nothing() => status.to_string(),
                (Some(status), _) => format!("{status} {words}"),
                (None, _) => words,
            };
            (hop, happening, summary)
        }
    }
}

fn ending(outcome: &Outcome, node: &Node<'_>, kind: Kind) -> (Happening, String) {
    let (happening, words) = match outcome {
        Outcome::Failed(failure) if failure.cause.gave_up() => {
            let after = node.facts.duration.or(node.took()).map_or(String::new(), |took| format!(" after {took}"));
            let stopped = if failure.cause == Cause::Cancelled && node.writer.hop != Hop::Client {
                "cancelled"
            } else {
                "stopped waiting"
            };
            return (Happening::GaveUp, format!("{stopped}{after}"));
        }
        Outcome::Failed(failure) => match failure.cause {
            Cause::Absent | Cause::NotFound => (Happening::Failed, "not found"),
            Cause::BadReply => (Happening::Failed, "unusable reply"),
            cause => (Happening::Failed, cause.phrase().trim_start_matches("was ").trim_start_matches("got a ")),
        },
        Outcome::Succeeded if node.found_nothing() && kind == Kind::Read => (Happening::Succeeded, "empty result"),
        Outcome::Succeeded if node.level == Level::Record => (Happening::Succeeded, "recorded"),
        Outcome::Succeeded => (Happening::Succeeded, "succeeded"),
        Outcome::Replayed => (Happening::Succeeded, "replayed"),
        Outcome::Pending => (Happening::Answered, "accepted, not finished"),
        Outcome::NeedsInput => (Happening::Answered, "asked for input"),
        Outcome::Unconfirmed => (Happening::Answered, "answered, not confirmed"),
        Outcome::Unclear => (Happening::Answered, "ended, outcome unclear"),
    };
    (happening, words.to_owned())
}
