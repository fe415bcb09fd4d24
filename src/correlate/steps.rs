//! Nested calls go in. A success that may be of another step than the write comes out unconfirmed, or is set aside.
//!
//! On the way to an order, programs save drafts, reserve stock and fill outboxes, all under the order's reference.

use foldhash::{HashMap, HashSet};

use super::timeline::{EventId, WriterId};
use super::tools::Tools;
use super::tree::{Forest, Level, Node, NodeId, Parent, Strength};
use crate::base::text::each_word;
use crate::model::codes::Hop;
use crate::model::event::{Facts, Outcome};
use crate::parse::NamePart;

pub fn doubt(forest: &mut Forest<'_>, tools: &Tools<'_>) {
    let first_writes = first_writes(forest);
    let usual: HashSet<_> = forest.all().filter(|node| was_returned(node, forest)).map(|it| kind(it, forest)).collect();
    let is_step = |node: &&Node<'_>| match node.level {
        _ if node.confirmed.is_none() || node.facts.exported => false,
        Level::Record => {
            (is_of_another_kind(node, forest, tools) || precedes_the_request(node, &first_writes))
                && !usual.contains(&kind(node, forest))
        }
        Level::Answer => is_another_requests_200(node, forest, tools),
        _ => false,
    };
    let steps: HashSet<NodeId> = forest.all().filter(is_step).map(|node| node.id).collect();
    let is_beside_the_write = |&id: &NodeId| {
        let is_the_write = |other: &Node<'_>| {
            other.level != Level::Call && other.confirmed.is_some() && other.facts.receipt().is_some()
        };
        forest.nodes(forest.root(id)).any(|other| !steps.contains(&other.id) && is_the_write(other))
    };
    let aside: Vec<NodeId> =
        steps.iter().copied().filter(|&id| forest.is_leaf(id)).filter(is_beside_the_write).collect();
    for &id in &steps {
        (forest[id].outcome, forest[id].confirmed) = (Some(Outcome::Unconfirmed), None);
        forest[id].facts.receipts.clear();
    }
    // With nothing left that ties it to a call, it is other traffic.
    for id in aside {
        forest.set_parent(id, Parent::None);
        forest[id].facts = Facts::default();
    }
}

fn tool<'n>(node: &'n Node<'_>, forest: &'n Forest<'_>) -> Option<&'n str> {
    forest.lineage(node.id).find_map(|outer| outer.facts.tool.as_deref())
}

/// Its call's tool, its noun and the name of its id.
fn kind<'n>(record: &'n Node<'_>, forest: &'n Forest<'_>) -> [Option<&'n str>; 3] {
    [tool(record, forest), record.facts.noun.as_deref(), record.facts.receipts.first().map(|id| id.name.as_str())]
}

/// A call or a request was answered with this record, so it is of a kind that the tool makes, whatever the words.
fn was_returned(node: &Node<'_>, forest: &Forest<'_>) -> bool {
    node.level == Level::Record && forest.lineage(node.id).skip(1).any(|outer| outer.facts.shares_receipt(&node.facts))
}

fn is_of_another_kind(record: &Node<'_>, forest: &Forest<'_>, tools: &Tools<'_>) -> bool {
    let [Some(tool), noun, id_name] = kind(record, forest) else { return false };
    let is_bookkeeping =
        |noun: &str| tools.vocabulary.is(noun, NamePart::Bookkeeping) && !each_word(tool).any(|word| word == noun);
    let is_made = [noun, id_name].into_iter().flatten().filter_map(|name| tools.vocabulary.makes(tool, name)).max();
    noun.is_some_and(is_bookkeeping) || is_made == Some(false)
}

/// For a writer and an id, a reference or a key: where it first sent a write with that.
type FirstWrites<'f> = HashMap<(WriterId, &'f str), EventId>;

fn first_writes<'f>(forest: &'f Forest<'_>) -> FirstWrites<'f> {
    let requests = forest.all().filter(|node| node.level == Level::Request && node.facts.writes() == Some(true));
    let each = |node: &'f Node<'_>| node.facts.links().map(|link| ((node.writer.id, link), node.first().order));
    requests.rev().filter(|node| node.writer.hop != Hop::Supplier).flat_map(each).collect()
}

/// A program learns of the supplier's record only after it has sent the write.
fn precedes_the_request(record: &Node<'_>, first_writes: &FirstWrites<'_>) -> bool {
    let sent = record.facts.links().filter_map(|link| first_writes.get(&(record.writer.id, link))).min();
    sent > Some(&record.first().order)
}

/// A program that logs a bare 200 and fails the call all the same may have been serving or sending something else.
fn is_another_requests_200(answer: &Node<'_>, forest: &Forest<'_>, tools: &Tools<'_>) -> bool {
    let Some(call) = answer.parent.node().map(|id| &forest[id]).filter(|it| it.level == Level::Call) else {
        return false;
    };
    let endpoint = || answer.facts.request.as_ref()?.endpoint();
    let is_its_endpoint = || tools.vocabulary.makes(tool(call, forest)?, &endpoint()?);
    answer.parent.strength() == Some(Strength::Time)
        && (answer.facts.status, answer.facts.writes()) == (Some(200), Some(true))
        && answer.facts.receipts.is_empty()
        && answer.children.is_empty()
        && answer.writer.id == call.writer.id
        && call.cause().is_some_and(|cause| !cause.gave_up())
        && is_its_endpoint() != Some(true)
}

#[cfg(test)]
mod tests {
    use crate::correlate::examples::actions;

    fn timed_out(later: &str) -> Vec<String> {
        actions(&format!(
            "agent.log
            00:00.0 calling tool create_order our_ref=W-204
            00:30.0 tool create_order timed out our_ref=W-204
            {later}"
        ))
    }

    #[test]
    fn a_record_of_another_kind_neither_closes_a_write_nor_doubles_it() {
        for step in ["quote issued quote_id=QT-881", "stock reserved reservation_id=RS-881", "draft DR-881 saved"] {
            let step = format!("supplier.log\n00:01.0 {step} our_ref=W-204");
            assert_eq!(timed_out(&step), ["create_order unknown 1"], "{step}");
            let then_the_order = format!("{step}\n00:40.0 order created order_id=SO-7710 our_ref=W-204");
            assert_eq!(timed_out(&then_the_order), ["create_order executed 1 SO-7710"], "{step}");
        }
    }

    #[test]
    fn it_is_the_tools_kind_if_another_call_was_answered_with_one() {
        let later = "01:00.0 calling tool create_order our_ref=W-305
            01:01.0 tool create_order succeeded our_ref=W-305 receipt=RS-882
            supplier.log
            00:01.0 stock reserved reservation_id=RS-881 our_ref=W-204
            01:00.5 stock reserved reservation_id=RS-882 our_ref=W-305";
        assert_eq!(timed_out(later), ["create_order executed 1 RS-881", "create_order executed 1 RS-882"]);
    }

    #[test]
    fn a_row_that_the_server_saves_before_its_request_is_its_own() {
        let later = "server.log
            00:00.1 handling tool call tool=create_order our_ref=W-204
            00:00.2 order saved id=50771 our_ref=W-204
            00:00.3 sending POST https://shop.example/orders our_ref=W-204";
        assert!(timed_out(later)[0].starts_with("create_order unknown"));
    }
}
