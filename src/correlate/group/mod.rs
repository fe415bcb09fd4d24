//! Trees go in, and actions come out: the tries that surely are one intent's, and those that may be.

mod action;
mod attempts;
mod possible;
mod recurring;
mod trees;

pub use action::{Action, ActionId};
use foldhash::HashMap;

use super::timeline::{TimedEvent, WriterId};
use super::tools::Tools;
use super::tree::{Forest, Level, Node, NodeId, Parent};
use crate::base::text::is_of_one_series;
use crate::model::codes::Hop;
use crate::model::event::{Named, Request};
use crate::model::limits::MOST_CANDIDATES;
use attempts::Grouping;
use trees::Trees;

/// Adds to `unplaced` the failures that are no action's.
pub fn into_actions<'a>(forest: &Forest<'a>, tools: &Tools<'_>, unplaced: &mut Vec<&'a TimedEvent<'a>>) -> Vec<Action> {
    let mut roots: Vec<&Node<'a>> = forest.all().filter(|node| node.parent == Parent::None).collect();
    roots.sort_by_key(|root| (root.moment(), root.first().order));
    let any_call = roots.iter().any(|root| root.level == Level::Call);
    let (trees, tool_of) = (Trees { forest, tools }, tools_by_label(&roots, forest, tools));
    let (series, references) =
        (series_of_references(&roots, forest), references_of_writes_without_call(&roots, forest));
    let last_nodes: HashMap<_, _> = forest.all().map(|node| (node.writer.id, node.id)).collect();
    let mut grouping = Grouping::new(trees);
    for root in roots {
        let mut facts = forest.identity(root.id);
        // A failure that names no request is no read's, just because one was served at that time.
        let is_only_nearby = |&child: &NodeId| forest[child].is_tied_only_by_time();
        if root.level != Level::Call && root.facts.request.is_none() && root.children.iter().all(is_only_nearby) {
            facts.request.take_if(|request| request.writes == Some(false) && root.cause().is_some());
        }
        if facts.tool.is_none() && root.level != Level::Call && facts.writes() != Some(false) {
            let endpoint = facts.request.as_ref().and_then(Request::endpoint);
            let fits =
                |tool: &&str| endpoint.as_ref().is_none_or(|made| tools.vocabulary.makes(tool, made) != Some(false));
            // Its id may be on another line that shows the reference.
            let twin = facts.ids.iter().find_map(|id| references.get(&*id.value));
            facts.our_ref = facts.our_ref.take().or_else(|| twin.map(|&our_ref| our_ref.clone()));
            let tool = facts.labels().find_map(|value| tool_of.get(value).copied()).filter(fits);
            facts.tool = tool.map(str::to_owned);
        }
        let has_no_call = root.level != Level::Call && facts.tool.is_none();
        let is_traceable = facts.labels().next().is_some();
        let is_lookup = facts.writes() == Some(false) && !root.is_loose;
        // The supplier's refusal of a request that no call made says nothing of the tries around it.
        let is_stray_refusal =
            any_call && root.is_startless_refusal() && forest.nodes(root.id).skip(1).all(Node::is_record_in_doubt);
        let is_ours = |reference: &str| series.iter().any(|ours| is_of_one_series(ours, reference));
        let is_anothers = (root.writer.hop == Hop::Supplier || root.level == Level::Record)
            && !series.is_empty()
            && facts.reference().is_some_and(|it| !is_ours(it));
        if has_no_call && is_anothers && (root.is_loose || root.is_record_in_doubt()) {
            unplaced.extend(root.is_loose.then(|| root.last()));
        } else if has_no_call && !is_lookup && (is_stray_refusal || (!is_traceable && (any_call || root.is_loose))) {
            let is_ours = root.writer.hop != Hop::Supplier && !root.is_loose;
            let is_worrying = !any_call || is_ours || facts.writes() == Some(true);
            let has_failed = |node: &&Node<'_>| node.cause().is_some() || ends_its_log_unanswered(node, &last_nodes);
            unplaced.extend(forest.nodes(root.id).find(|node| has_failed(node) && is_worrying).map(Node::last));
        } else {
            grouping.add(Action { roots: vec![root.id], facts, ambiguous: vec![], possible: vec![], has_no_call });
        }
    }
    let mut actions: Vec<Action> =
        grouping.actions.into_iter().flat_map(|action| recurring::split(action, trees)).collect();
    possible::add(&mut actions, trees);
    actions
}

/// In a log whose calls were not understood, such a write is all that shows one to have hung.
fn ends_its_log_unanswered(node: &Node<'_>, last_nodes: &HashMap<WriterId, NodeId>) -> bool {
    (node.level == Level::Request && node.outcome.is_none() && node.children.is_empty())
        && (node.facts.writes() == Some(true) && !node.writer.starts_calls && !node.writer.ends_calls)
        && last_nodes.get(&node.writer.id) == Some(&node.id)
}

/// By their ids, for the writes that are under no call.
fn references_of_writes_without_call<'f>(
    roots: &[&'f Node<'_>],
    forest: &'f Forest<'_>,
) -> HashMap<&'f str, &'f Named> {
    let writes = roots.iter().filter(|root| root.level != Level::Call && root.is_logged_write());
    let named =
        writes.flat_map(|root| forest.nodes(root.id)).filter_map(|node| Some((node, node.facts.our_ref.as_ref()?)));
    named.flat_map(|(node, our_ref)| node.facts.ids.iter().map(move |id| (&*id.value, our_ref))).collect()
}

/// One reference of each series that the calls use. None if there are too many to tell another's by.
fn series_of_references<'f>(roots: &[&'f Node<'_>], forest: &'f Forest<'_>) -> Vec<&'f str> {
    let calls = roots.iter().filter(|root| root.level == Level::Call).flat_map(|call| forest.nodes(call.id));
    let mut found: Vec<&str> = Vec::new();
    for reference in calls.filter_map(|node| node.facts.reference()) {
        if found.len() > MOST_CANDIDATES {
            return Vec::new();
        } else if !found.iter().any(|known| is_of_one_series(known, reference)) {
            found.push(reference);
        }
    }
    found
}

/// The first tool to write under each reference or key. A request that fits under none of its calls is still its try.
fn tools_by_label<'f>(roots: &[&'f Node<'_>], forest: &'f Forest<'_>, tools: &Tools<'_>) -> HashMap<&'f str, &'f str> {
    let mut found = HashMap::default();
    for call in roots {
        let Some(tool) = call.facts.tool.as_deref().filter(|tool| (tools.may_write)(tool)) else { continue };
        let labels = forest.nodes(call.id).flat_map(|node| node.facts.labels());
        labels.for_each(|value| _ = found.entry(value).or_insert(tool));
    }
    found
}
