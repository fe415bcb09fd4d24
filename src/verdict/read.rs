//! A read goes in; what went wrong with it, and whether it recovered, comes out.

use foldhash::HashMap;

use super::view::ActionView;
use crate::correlate::{Action, EventId, Forest, Level, Node, NodeId, TimedEvent, Timeline};
use crate::model::codes::Hop;
use crate::model::event::{Cause, Outcome, What};
use crate::model::limits::RETRY_WINDOW;

/// How far back a complaint about missing evidence looks for its read.
const REACH: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Failed(Cause),
    Unanswered,
    /// The client got an empty success while a deeper hop failed.
    ShownAsEmpty(Cause),
    Partial,
    Drifted,
    /// It found nothing, and that mattered.
    Absent,
}

pub struct ReadResult<'a> {
    /// The latest thing that went wrong.
    pub fault: Option<(Fault, &'a TimedEvent<'a>)>,
    /// The last call went well.
    pub has_recovered: bool,
    pub found_nothing: bool,
}

impl<'a> ReadResult<'a> {
    pub fn of(view: &ActionView<'_, 'a>) -> Self {
        let faults: Vec<_> = view.action.roots.iter().map(|&root| view.fault(root)).collect();
        let mended = || {
            view.nodes()
                .filter(|node| !node.is_loose)
                .filter_map(|node| Some((Fault::Failed(node.cause()?), node.last())))
                .last()
        };
        let has_recovered = faults.last().is_some_and(Option::is_none);
        let found_nothing = has_recovered
            && view.action.roots.last().is_some_and(|&root| view.forest.nodes(root).any(Node::found_nothing));
        Self { fault: faults.into_iter().flatten().last().or_else(mended), has_recovered, found_nothing }
    }
}

impl<'a> ActionView<'_, 'a> {
    fn fault(&self, root: NodeId) -> Option<(Fault, &'a TimedEvent<'a>)> {
        let call = &self.forest[root];
        let seen = || self.forest.nodes(root).filter(|node| !node.is_implied);
        let innermost = seen().filter(|node| !matches!(node.outcome, None | Some(Outcome::Unconfirmed))).last();
        let deepest_failure = innermost.and_then(|node| Some((node.cause()?, node.last())));
        let is_absent = |cause: Cause| matches!(cause, Cause::NotFound | Cause::Absent);
        let failed = |(cause, line)| (if is_absent(cause) { Fault::Absent } else { Fault::Failed(cause) }, line);
        if self.drifted.contains_key(&root) {
            return Some((Fault::Drifted, call.last()));
        }
        match &call.outcome {
            Some(Outcome::Failed(own)) => {
                let deeper = deepest_failure
                    .filter(|&(cause, _)| !own.cause.gave_up() && !cause.is_vague() && own.cause != Cause::BadReply);
                let explained =
                    seen().filter_map(|node| Some((node.cause()?, node.last()))).find(|(cause, _)| !cause.is_vague());
                return Some(failed(deeper.or(explained).unwrap_or((own.cause, call.last()))));
            }
            None | Some(Outcome::Unconfirmed) if deepest_failure.is_some() && !seen().any(Node::found_nothing) => {
                return deepest_failure.map(failed);
            }
            None if call.writer.hop == Hop::Client || call.writer.ends_calls || innermost.is_none() => {
                return Some((Fault::Unanswered, call.last()));
            }
            Some(Outcome::Pending | Outcome::NeedsInput | Outcome::Unclear) => {
                return Some((Fault::Unanswered, call.last()));
            }
            _ => {}
        }
        let empty = seen().find(|node| {
            node.found_nothing()
                && (node.level == Level::Call || Some(node.last().order) == innermost.map(|node| node.last().order))
        });
        let is_required = self.settings.required == Some(true);
        let is_cut = |node: &&Node<'_>| {
            node.facts.body.as_ref().is_some_and(|body| {
                body.partial || (body.more_pages && (body.empty || is_required) && !self.is_continued(root))
            })
        };
        let missed = self.missed.get(&root).map(|&order| &self.inputs.timeline.events[order]);
        match (empty, deepest_failure, seen().find(is_cut)) {
            (Some(_), Some((cause, line)), _) if is_absent(cause) => Some((Fault::Absent, line)),
            (Some(_), Some((cause, line)), _) => Some((Fault::ShownAsEmpty(cause), line)),
            (.., Some(cut)) => Some((Fault::Partial, cut.last())),
            (Some(empty), ..) if is_required || missed.is_some() => {
                Some((Fault::Absent, missed.unwrap_or(empty.last())))
            }
            _ => None,
        }
    }

    /// The same writer went on to call the tool again, which is how a next page is fetched.
    fn is_continued(&self, root: NodeId) -> bool {
        let (call, events) = (&self.forest[root], &self.inputs.timeline.events);
        let later = events[call.last().order.next().0..]
            .iter()
            .take(REACH)
            .take_while(|line| line.writer == call.last().writer);
        later
            .filter(|line| line.event.what == What::CallSent)
            .any(|line| line.facts().tool == call.facts.tool && line.facts().arguments != call.facts.arguments)
    }
}

/// For each line that turns work down for lack of evidence, the empty read before it.
pub fn missed(timeline: &Timeline<'_>, forest: &Forest<'_>, actions: &[Action]) -> HashMap<NodeId, EventId> {
    let mut empty: Vec<NodeId> = actions
        .iter()
        .flat_map(|action| &action.roots)
        .copied()
        .filter(|&root| forest.nodes(root).any(Node::found_nothing))
        .collect();
    empty.sort_by_key(|&root| (forest[root].last().moment(), forest[root].last().order));
    let complaints = timeline.events.iter().filter(|line| line.event.what == What::EvidenceMissed);
    let read_behind = |complaint: &TimedEvent<'_>| {
        let before = empty.partition_point(|&root| forest[root].last().follows(complaint) != Some(true));
        let is_near = |&&root: &&NodeId| complaint.since(forest[root].last()).is_none_or(|gap| gap <= RETRY_WINDOW);
        let recent = || {
            empty[..before]
                .iter()
                .rev()
                .take(REACH)
                .filter(is_near)
                .filter(|&&root| forest[root].facts.fits_intent(complaint.facts()))
        };
        let is_named = |&&root: &&NodeId| {
            forest[root]
                .facts
                .arguments
                .iter()
                .any(|field| field.value.len() > 2 && complaint.event.line.text.contains(&field.value))
        };
        Some((*recent().find(is_named).or(recent().next())?, complaint.order))
    };
    complaints.filter_map(read_behind).collect()
}

#[cfg(test)]
mod tests {
    use crate::model::codes::Class;
    use crate::testing::example;

    fn class(result: &str, settings: &str) -> Option<Class> {
        let logs = format!(
            "agent.log
            00:00.0 calling tool list_orders call_id=c81f
            00:01.0 tool list_orders succeeded call_id=c81f result={result}"
        );
        example::action(&logs, settings).class
    }

    #[test]
    fn an_empty_read_is_healthy_unless_it_was_required() {
        assert_eq!(class("[]", ""), None);
        assert_eq!(class("[]", "required = true"), Some(Class::MissingEvidence));
    }

    #[test]
    fn a_read_that_was_cut_short_shows_nothing_to_be_missing() {
        assert_eq!(class(r#"{"data":[],"has_more":true}"#, "required = true"), Some(Class::TemporaryFailure));
    }
}
