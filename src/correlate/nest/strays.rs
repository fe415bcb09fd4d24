//! A layer's answers go in. One whose request has no line comes out under its call, and under no other request.

use std::collections::BTreeSet;

use super::matching;
use super::parents::OpenParents;
use crate::base::time::Span;
use crate::correlate::by_time::ByTime;
use crate::correlate::tools::Tools;
use crate::correlate::tree::{Forest, Level, Node, NodeId, Parent};
use crate::model::codes::Hop;
use crate::model::event::Facts;
use crate::model::limits::{AT_ONCE, SAME_INSTANT};

/// Where an answer's duration leads back to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Request,
    /// The start of a call that shows no request there.
    Call,
    Nothing,
}

/// The layer without the answers whose duration leads back to a call and not to a request, or to nothing where most do
/// lead back to a request.
pub fn leave_out(forest: &Forest<'_>, parents: &OpenParents, layer: &[NodeId]) -> Vec<NodeId> {
    let requests = parents.all.iter().map(|open| &forest[open.node]).filter(|node| node.level == Level::Request);
    let sent = by_start(requests);
    if sent.len() == 0 {
        return layer.to_vec();
    }
    let answered = by_start(layer.iter().map(|&id| &forest[id]));
    let calls = by_start(forest.all().filter(|node| node.level == Level::Call));
    let origin = |answer: &Node<'_>| {
        answer.began().filter(|began| is_our_answer(answer) && began.precision <= SAME_INSTANT)?;
        // A timer may start a little apart from the line, so a request that no answer claims exactly may be its own.
        let free = || beside(&sent, answer, AT_ONCE).filter(|it| beside(&answered, it, SAME_INSTANT).next().is_none());
        let shows_none = |call: &Node<'_>| !free().any(|request| forest.lineage(request.id).any(|it| it.id == call.id));
        let mut timed = beside(&calls, answer, SAME_INSTANT).peekable();
        if beside(&sent, answer, SAME_INSTANT).next().is_some() {
            Some(Origin::Request)
        } else if timed.peek().is_some() && timed.all(shows_none) {
            Some(Origin::Call)
        } else {
            free().next().is_none().then_some(Origin::Nothing)
        }
    };
    let origins: Vec<Option<Origin>> = layer.iter().map(|&id| origin(&forest[id])).collect();
    let count = |wanted: Origin| origins.iter().filter(|&&origin| origin == Some(wanted)).count();
    let are_exact = count(Origin::Request) >= count(Origin::Nothing);
    let is_stray =
        |origin: Option<Origin>| origin == Some(Origin::Call) || (are_exact && origin == Some(Origin::Nothing));
    std::iter::zip(layer, origins).filter(|&(_, origin)| !is_stray(origin)).map(|(&id, _)| id).collect()
}

/// Places the answers that are left over. Returns the calls that were given one.
pub fn place(forest: &mut Forest<'_>, placed: &[NodeId], layer: &[NodeId], tools: &Tools<'_>) -> BTreeSet<NodeId> {
    let is_left_over = |node: &Node<'_>| is_our_answer(node) && node.parent == Parent::None;
    let strays: Vec<NodeId> = layer.iter().copied().filter(|&id| is_left_over(&forest[id])).collect();
    if strays.is_empty() || !placed.iter().any(|&id| forest[id].level == Level::Request) {
        return BTreeSet::new();
    }
    let is_call = |id: NodeId| forest[id].level == Level::Call;
    let innermost = placed.iter().copied().filter(|&id| is_call(id) && !forest.sure_children(id).any(is_call));
    let mut calls = OpenParents::of(forest, innermost, tools);
    // No request can take these, not even one that hangs under a call by a guess.
    calls.all.iter_mut().for_each(|call| call.has_guessed_child = false);
    matching::place(forest, &calls, &strays, tools)
}

fn by_start<'n, 'a>(nodes: impl Iterator<Item = &'n Node<'a>>) -> ByTime<&'n Node<'a>> {
    nodes.filter_map(|node| Some((node.began()?.at, node))).collect()
}

/// Those of the node's writer that began so near to it, and that no id or address sets apart from it.
fn beside<'n, 'a>(nodes: &ByTime<&'n Node<'a>>, node: &Node<'_>, within: Span) -> impl Iterator<Item = &'n Node<'a>> {
    let near = node.began().into_iter().flat_map(move |began| nodes.around(began.at, within));
    let is_apart =
        move |other: &Facts| other.names_another_call_than(&node.facts) || other.requests_differ(&node.facts);
    near.filter(move |other| other.writer.id == node.writer.id && !is_apart(&other.facts))
}

fn is_our_answer(node: &Node<'_>) -> bool {
    node.level == Level::Answer && node.writer.hop != Hop::Supplier && !node.is_loose
}

#[cfg(test)]
mod tests {
    use crate::correlate::examples::actions;
    use crate::model::codes::Effect;
    use crate::testing::example;

    #[test]
    fn an_answer_that_is_timed_from_another_calls_start_is_not_this_requests() {
        let logs = "server.log
            00:02.000 handling tool call tool=create_order sku=A-1
            00:02.002 sending POST https://shop.example/orders
            00:02.080 handling tool call tool=create_order sku=B-2
            00:02.220 POST https://shop.example/orders status=201 duration_ms=138
            00:02.222 sending POST https://mail.example/emails
            00:02.342 POST https://mail.example/emails status=200 duration_ms=120";
        let actions = example::actions(logs, "");
        let first = actions.iter().find(|action| action.arguments["sku"] == "A-1").unwrap();
        assert_eq!(first.effect, Effect::Unknown);
    }

    #[test]
    fn times_in_whole_seconds_set_no_answer_apart_from_its_request() {
        let call = |second: u8, id: &str, millis: u16| {
            format!(
                "2026-05-04T10:00:{second}Z calling tool create_order our_ref=REQ-{second} request_id={id}
                2026-05-04T10:00:{second}Z sending POST https://shop.example/orders request_id={id}
                2026-05-04T10:00:{second}Z POST https://shop.example/orders status=201 duration_ms={millis} request_id={id}
                2026-05-04T10:00:{second}Z tool create_order succeeded order_id=PO-77{second} request_id={id}\n"
            )
        };
        let logs = format!("server.log\n{}{}", call(10, "c81f", 2), call(20, "d92a", 370));
        assert_eq!(actions(&logs), ["create_order executed 1 PO-7710", "create_order executed 1 PO-7720"]);
    }
}
